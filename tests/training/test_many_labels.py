"""Labels with parts and pruning, from training to the commands that show a model."""

import json
import random
from dataclasses import replace
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import pycrfsuite
import pytest

import crftag
from crftag.analysis.explanation import explain
from crftag.analysis.inspection import strongest
from crftag.corpus.sentences import Sentences
from crftag.errors import ModelError, SettingsError
from crftag.kernels.arrays import Strings
from crftag.model import container, model_file
from crftag.model.foreign import crfsuite
from crftag.tagging.tagger import Tagger
from crftag.training.optimizers import lbfgs
from tests.training.runs import parameters, result, sample, train, weights

TEMPLATE = """\
fields:
  letters: {from: word, op: ngrams, n: 1}
state: [bias, 'word[0]', 'letters[0]']
"""
CELLS = list(product("abcde", "fghij", "klmno"))
SAVED = Path(__file__).parents[1] / "model/models"


def inflected(seed, sentences):
    """Each letter of a word tells one part of its label, of which there are 125."""
    rng = random.Random(seed)
    drawn = [rng.choices(CELLS, k=rng.randint(1, 6)) for _ in range(sentences)]
    return [
        (["".join(cell) + rng.choice("vwxyz") for cell in s], ["|".join(c).upper() for c in s])
        for s in drawn
    ]


CORPUS, UNSEEN = inflected(0, 100), inflected(1, 60)
WORDS = UNSEEN[0][0] + ["afq", "zzz"]


def accuracy(model, **options):
    return crftag.evaluate(model, UNSEEN, resamples=0, **options).accuracy


def version(model):
    return model_file.to_bytes(parameters(model))[12]


def reloaded(model):
    return crftag.Model(model_file.from_bytes(model_file.to_bytes(parameters(model))))


def table(model, words=WORDS):
    return np.array([[row[label] for label in sorted(row)] for row in model.marginals(words)])


def explained(model, words):
    sentences = Sentences(np.array([0, len(words)]), (Strings.from_texts(words),))
    return next(explain(model.tagger, [sentences]))


def exact(model):
    return crftag.Model(parameters(model).with_beam(0))


@pytest.fixture(scope="module")
def model():
    return reloaded(train(CORPUS, TEMPLATE))


def test_many_labels_get_parts_a_beam_and_sgd(model):
    labels, settings = parameters(model).labels, model.training["settings"]
    assert (labels.parts_rule, len(labels.part_names), parameters(model).beam) == ("|", 15, 8)
    assert (settings["optimizer"], result(model)["iterations"], version(model)) == ("sgd", 10, 2)
    plain = train(CORPUS, TEMPLATE, parts="none", beam=0, max_iter=10)
    assert version(plain) == 1 and plain.training["settings"]["optimizer"] == "lbfgs"
    known = np.mean([label in labels.learnt for _, gold in UNSEEN for label in gold])
    assert accuracy(plain) < accuracy(model) == pytest.approx(known, abs=0.02)


@pytest.mark.parametrize(
    "settings",
    [
        {"optimizer": "lbfgs"},
        {"optimizer": "perceptron"},
        {"l1": 0.1},
        {"pairs": "seen"},
        {"pairs": "all"},
        {"dev": UNSEEN},
        {"hash_bits": 12},
    ],
    ids=lambda settings: "-".join(settings),
)
def test_other_settings_learn_as_well(model, settings):
    assert accuracy(reloaded(train(CORPUS, TEMPLATE, **settings))) > accuracy(model) - 0.15


def test_lbfgs_without_sgd_is_exact_until_a_beam_means_something(model, monkeypatch):
    # As on a cluster. At first every label is equally probable, which a beam of 8 would not show.
    optimize = lbfgs.optimize
    monkeypatch.setattr(
        lbfgs, "optimize", lambda *a: optimize(*a[:2], replace(a[2], examples=None))
    )
    cold = train(CORPUS, TEMPLATE, optimizer="lbfgs")
    uniform = sum(len(words) for words, _ in CORPUS) * np.log(len(cold.labels))
    assert cold.training["curve"][0]["objective"] == pytest.approx(uniform, 1e-4)
    assert result(cold)["objective"] < result(model)["objective"]


def test_threads_and_memory_do_not_change_the_model():
    corpus, settings = inflected(2, 1300), {"optimizer": "lbfgs", "max_iter": 5}
    runs = [{"threads": 1}, {"threads": 3, "max_memory": 0}]
    one, other = (parameters(train(corpus, TEMPLATE, **settings, **run)) for run in runs)
    assert model_file.to_bytes(one) == model_file.to_bytes(other)


@pytest.mark.parametrize("settings", [{}, {"l1": 0.3}, {"pairs": "seen"}])
def test_the_saved_weights_give_the_objective(kernel_set, settings):
    corpus = CORPUS[:25]
    model = reloaded(train(corpus, TEMPLATE, parts="|", max_iter=4, l2=0.1, **settings))
    values = np.array(list(weights(model).values()))
    total = 0.1 * values @ values + settings.get("l1", 0) * np.abs(values).sum()
    found = weights(model)
    for words, gold in corpus:
        features = [["bias", f"word[0]={w}", *(f"letters[0]={c}" for c in w)] for w in words]
        total -= found.get(("start", gold[0]), 0) + found.get(("end", gold[-1]), 0)
        total -= sum(found.get(("bigram", *pair), 0) for pair in pairwise(gold))
        for names, label in zip(features, gold, strict=True):
            total -= sum(found.get(pair, 0) for pair in product(names, [label, *label.split("|")]))
        total += explained(model, words).log_partition
    assert total == pytest.approx(result(model)["objective"], 1e-4)


def test_pruned_tagging_is_close_to_exact(model, kernel_set):
    words = UNSEEN[3][0] + UNSEEN[4][0]
    assert model.tag(words) == exact(model).tag(words)
    pruned = table(model)
    assert np.count_nonzero(pruned, axis=1).max() == 8 < np.count_nonzero(table(exact(model))[-1])
    assert pruned.sum(axis=1) == pytest.approx(1, abs=1e-4)
    paths = model.nbest(words, 3)
    assert paths[0].labels == model.tag(words)
    assert [each.labels for each in paths] == [each.labels for each in exact(model).nbest(words, 3)]


def test_a_narrow_beam_keeps_spans_well_formed_and_learns_from_partial_labels():
    corpus = [(w, [y if t % 4 else "?" for t, y in enumerate(ys)]) for w, ys in sample()]
    settings = {"learn_scheme": "iobes", "unknown_label": "?", "optimizer": "sgd", "max_iter": 10}
    narrow, whole = (train(corpus, beam=beam, **settings) for beam in (3, 0))
    scores = [crftag.evaluate(each, sample("dev"), resamples=0).f1 for each in (narrow, whole)]
    assert scores[0] > scores[1] - 0.1 > 0
    for words, _ in sample("dev"):
        labels = ["O", *narrow.tag(words)]
        pairs = pairwise(labels)
        assert all(now[0] != "I" or before[1:] == now[1:] for before, now in pairs)
        assert all(0 < span.probability <= 1 for span in narrow.spans(words))


def test_continuing_starts_from_the_same_scores(model):
    more = [*CORPUS[:5], (["apk", "bpl"], ["A|P|K", "B|P|L"])]
    same, grown = (train(corpus, None, init=model, max_iter=0) for corpus in (CORPUS[:5], more))
    assert weights(same) == weights(model) == weights(grown)
    assert parameters(grown).labels.parts[-1] == ("B", "P", "L") and parameters(grown).beam == 8
    with pytest.raises(SettingsError, match="--parts differs"):
        train(CORPUS, None, init=model, parts="none")


def test_a_caller_may_give_the_parts():
    model = reloaded(train(CORPUS, TEMPLATE, parts=lambda label: [label[:3], label[-1]]))
    labels = parameters(model).labels
    assert labels.parts[0] == (labels.learnt[0][:3], labels.learnt[0][-1])
    assert weights(train(CORPUS, None, init=model, max_iter=0)) == weights(model)
    with pytest.raises(SettingsError, match="list of strings"):
        train(CORPUS, TEMPLATE, parts=str.lower)


@pytest.mark.parametrize("settings", [{"parts": "x"}, {"parts": 3}, {"beam": 65}, {"beam": True}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(SettingsError, match="must be"):
        train(CORPUS, TEMPLATE, **settings)


def test_a_template_may_choose_and_stays_readable_by_format_1():
    plain = train(CORPUS, TEMPLATE + "training: {parts: none, beam: 0, max_iter: 1}")
    header, _ = container.unpack(model_file.to_bytes(parameters(plain)), None)
    assert version(plain) == 1 and header["template"]["training"] == {"max_iter": 1}


def test_explanations_and_evidence_include_the_parts(model):
    found = explained(model, WORDS)
    total = sum(part.chosen for choice in found.choices for part in choice.parts)
    assert total == pytest.approx(found.score, abs=1e-3)
    listed = weights(model)
    names = {key[0] for key in listed} - {"start", "bigram", "end"}
    for label, top in list(strongest(parameters(model), 3).items())[::20]:
        sums = sorted(sum(listed.get((n, y), 0) for y in [label, *label.split("|")]) for n in names)
        assert [weight for _, weight in top.positive] == pytest.approx(sums[:-4:-1], 1e-4)
        assert [weight for _, weight in top.negative] == pytest.approx(sums[:3], 1e-4)


def test_crfsuite_gives_an_exported_model_the_same_probabilities(model, tmp_path):
    (tmp_path / "model").write_bytes(crfsuite.write(parameters(model)))
    peer = pycrfsuite.Tagger()
    peer.open(str(tmp_path / "model"))
    items = [["bias", f"word[0]={w}", *(f"letters[0]={c}" for c in set(w))] for w in WORDS[:-1]]
    items[0].append(crfsuite.START_ATTRIBUTE.decode())
    items[-1].append(crfsuite.END_ATTRIBUTE.decode())
    peer.set(items)
    theirs = [[peer.marginal(y, t) for y in sorted(peer.labels())] for t in range(len(items))]
    assert table(exact(model), WORDS[:-1]) == pytest.approx(np.array(theirs), abs=1e-4)


def test_the_vectors_of_words_have_weights_for_parts(tmp_path):
    rows = [f"{w} {' '.join(str(int(c in w)) for c in 'abcdefghijklmno')}\n" for w in
            {word for words, _ in CORPUS + UNSEEN for word in words}]  # fmt: skip
    (tmp_path / "vectors.txt").write_text("".join(sorted(rows)))
    model = reloaded(train(CORPUS, "state: [bias]\n", vectors=tmp_path / "vectors.txt"))
    assert parameters(model).weights.shared.parts.vectors.any() and accuracy(model) > 0.5
    found = explained(model, UNSEEN[0][0])
    total = sum(part.chosen for choice in found.choices for part in choice.parts)
    assert total == pytest.approx(found.score, abs=1e-3)


def test_damaged_parts_are_refused(model):
    data = model_file.to_bytes(parameters(model))
    for change in (
        lambda header, _: header["parts"]["of_labels"].pop(),
        lambda header, _: header["parts"].update(full_rows=header["parts"]["full_rows"] + 1),
        lambda header, _: header["parts"]["of_labels"][0].extend(map(str, range(9))),
        lambda header, _: header.update(beam=1000),
        lambda _, arrays: arrays.update({"parts/sparse_offsets": np.array([0, 9], np.int32)}),
    ):
        header, arrays = container.unpack(data, None)
        arrays = dict(arrays)
        change(header, arrays)
        header.pop("sections", None)
        with pytest.raises(ModelError, match="damaged"):
            model_file.from_bytes(b"".join(container.pack(header, arrays, 2)))


def test_a_saved_model_with_parts_and_a_beam_opens():
    expected = json.loads((SAVED / "parts-format-2.json").read_text(encoding="utf-8"))
    model = crftag.Model(Tagger.load(SAVED / "parts-format-2.crf").parameters)
    assert parameters(model).labels.parts and parameters(model).beam == 3
    assert table(model, expected["words"]) == pytest.approx(np.array(expected["table"]), abs=1e-4)


def test_the_commands(crftag, tmp_path):
    corpus, path, template = tmp_path / "train.txt", tmp_path / "m.crf", tmp_path / "t.yaml"
    lines = ["".join(f"{w}\t{y}\n" for w, y in zip(*each, strict=True)) for each in CORPUS]
    corpus.write_text("\n".join(lines))
    template.write_text(TEMPLATE)
    said = crftag("train", corpus, "-t", template, "-m", path).err
    assert '15 parts, separated by "|"' in said and "Pruning to 8 labels" in said
    label = CORPUS[0][1][0]
    rows = crftag("inspect", "-m", path, "--tsv", "--label", label, "--match", "bias").out
    listed = {tuple(line.split("\t")[::3]) for line in rows.splitlines()[1:]}
    assert listed == {("state", label), *(("part", part) for part in label.split("|"))}
    # The given label is far outside the beam that the word alone would have.
    flags = ["predict", "-m", path, "--given-column", 2, "--confidence", "--output-format", "jsonl"]
    for beam in ([], ["--beam", 0]):
        tagged = json.loads(crftag(*flags, *beam, stdin=f"qqq\t?\nejo\t{label}\n").out)
        assert tagged["labels"][1] == label
