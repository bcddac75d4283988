"""Labels as people write them: GROBID's, bare types, BIOS, and other names for outside."""

import json
import random
from collections import defaultdict
from dataclasses import replace
from itertools import groupby, pairwise

import numpy as np
import pytest

import crftag
from crftag.cli.main import run
from crftag.errors import CorpusError, SettingsError
from crftag.labels import schemes
from crftag.labels.label_set import LabelSet
from crftag.labels.states import states_of
from crftag.model import model_file
from crftag.tagging.decoder import DecodeOptions, Decoder
from tests.tagging.enumeration import labels_of, marginals_of, random_case, spans_of, spelt


def written(spans, length, style):
    """Spell spans in a style, without the code under test."""
    labels = [{"grobid": "<other>", "other": "OTHER"}.get(style, "O")] * length
    for start, end, kind in spans:
        first, rest = {"grobid": (f"I-<{kind}>", f"<{kind}>"), "io": (kind, kind)}.get(
            style, (f"B-{kind}", f"I-{kind}")
        )
        first = f"S-{kind}" if style == "bios" and end - start == 1 else first
        labels[start:end] = [first, *[rest] * (end - start - 1)]
    return tuple(labels)


def touch(spans):
    return any(a[1] == b[0] and a[2] == b[2] for a, b in pairwise(spans))


@pytest.mark.usefixtures("kernel_set")
@pytest.mark.parametrize("bias", [0, 1.5])
@pytest.mark.parametrize("learnt", ["own", "iob1", "iob2", "ioe2", "iobes"])
@pytest.mark.parametrize("style", ["io", "grobid", "bios"])
def test_decoding_matches_enumeration(style, learnt, bias):
    if style == "bios" and learnt in ("own", "iob2"):
        learnt = "bilou"
    scheme = "iob2" if style == "bios" else style
    corpus = tuple(dict.fromkeys(written([(1, 3, "X"), (3, 5, "Y"), (5, 6, "X")], 6, style)))
    plain = labels_of("iob2" if learnt == "own" else learnt)
    if (style, learnt) == ("io", "own"):
        plain = ["O", "I-X", "I-Y"]
    case = random_case(len(style) + len(learnt), plain)
    labels = LabelSet((corpus[0], *plain[1:]), corpus, scheme, learnt)
    if learnt == "own":
        labels = LabelSet.of(corpus, scheme)
    states = states_of(labels)
    found = Decoder(case.model.weights, states, labels.outside, bias).decode(
        case.batch, DecodeOptions(confidence=True, marginals=True, nbest=8)
    )
    spelling = learnt if learnt != "own" else "iob1" if style == "io" else "iob2"
    for sentence, (start, end) in enumerate(pairwise(case.batch.offsets)):
        scores, spans = {}, {}
        for path, score in case.scores(sentence).items():
            own = spans_of(path)
            if spelt(own, len(path), spelling) == path and not (style == "io" and touch(own)):
                scores[key := written(own, len(path), style)], spans[key] = score, own
        log_z = np.logaddexp.reduce(list(scores.values()))
        paths = {path: np.exp(score - log_z) for path, score in scores.items()}
        order = sorted(scores, key=lambda path: bias * path.count(corpus[0]) - scores[path])
        assert tuple(states.names[at] for at in found.labels[start:end]) == order[0]
        table = np.array([[token[name] for name in states.names] for token in marginals_of(paths)])
        assert found.marginals[start:end] == pytest.approx(table, abs=2e-5)
        ranks = range(*found.nbest.sentences[sentence : sentence + 2])
        best = [paths[path] for path in order[:8]]
        assert found.nbest.probabilities[ranks] == pytest.approx(best, abs=2e-5)
        expected = defaultdict(float)
        for path, probability in paths.items():
            for span in spans[path]:
                expected[span] += probability
        inside = (start <= found.spans.starts) & (found.spans.starts < end)
        wanted = [expected[span] for span in spans[order[0]]]
        assert found.span_probabilities[inside] == pytest.approx(wanted, abs=2e-5)


def as_iob2(labels, style):
    if style == "io":
        runs = [(kind, len(list(run))) for kind, run in groupby(labels)]
        return [
            "O" if kind == "O" else f"{'I' if at else 'B'}-{kind}"
            for kind, length in runs
            for at in range(length)
        ]
    prefixed = [f"B-{name[3:-1]}" if name[0] == "I" else f"I-{name[1:-1]}" for name in labels]
    return ["O" if name.endswith("-other") else name for name in prefixed]


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(
    ("style", "names", "flags"),
    [
        ("io", ["O", "PERSON", "other", "art-music"], ["--scheme", "io"]),
        ("grobid", ["<other>", "I-<other>", "I-<a>", "<a>", "I-<b>", "<b>"], []),
    ],
)
def test_scores_match_seqeval(tmp_path, capsys, style, names, flags, strict):
    metrics = pytest.importorskip("seqeval.metrics")
    from seqeval.scheme import IOB2

    draw = random.Random(3)
    gold = [draw.choices(names, k=draw.randint(1, 9)) for _ in range(200)]
    guess = [[draw.choice([name] * 12 + names) for name in labels] for labels in gold]
    pairs = (zip(*pair, strict=True) for pair in zip(gold, guess, strict=True))
    (tmp_path / "a").write_text("\n".join("".join(f"w {a} {b}\n" for a, b in s) for s in pairs))
    assert run(["eval", str(tmp_path / "a"), "--json", *flags, *["--strict"] * strict]) == 0
    report = json.loads(capsys.readouterr().out)
    sides = [[as_iob2(labels, style) for labels in side] for side in (gold, guess)]
    mode = {"mode": "strict", "scheme": IOB2} if strict else {}
    assert report["scheme"] == style
    assert report["f1"] == pytest.approx(metrics.f1_score(*sides, **mode))
    assert report["recall"] == pytest.approx(metrics.recall_score(*sides, **mode))


TEMPLATE = 'state: [bias, "word[0]"]\ntraining: {learn_scheme: iobes}\n'
WORDS = ["Osk", "joined", "Brella", "Salt", "Works", "today"]
SPANS = [(0, 1, "PER"), (2, 5, "ORG")]
STYLES = {"io": "io", "grobid": "grobid", "bios": "iob2", "other": "iob2"}


def corpus_in(style, spans=SPANS):
    labels = list(written(spans, len(WORDS), style))
    if style == "grobid":
        labels[1] = "I-<other>"
    return [(WORDS, labels)] * 12


def spans_from(model):
    return [(span.start, span.end, span.type) for span in model.spans(WORDS)]


@pytest.mark.filterwarnings("ignore:.*counted as outside")
@pytest.mark.parametrize("learnt", [None, "corpus", "iob1", "iob2", "ioe2", "bilou"])
@pytest.mark.parametrize("style", STYLES)
def test_a_model_gives_spans_and_the_corpus_labels(style, learnt):
    corpus = corpus_in(style)
    first = crftag.train(corpus, TEMPLATE, learn_scheme=learnt)
    saved = model_file.to_bytes(first.tagger.parameters)
    again = crftag.train(corpus, init=crftag.Model(model_file.from_bytes(saved)))
    for model in (first, again):
        assert model.tag(WORDS) == corpus[0][1] and spans_from(model) == SPANS
        scores = crftag.evaluate(model, corpus)
        assert (model.tagger.scheme, scores.scheme, scores.f1) == (STYLES[style],) * 2 + (1,)
    assert again.tagger.parameters.labels.learnt == first.tagger.parameters.labels.learnt
    unbiased = replace(first.tagger.parameters, recall_bias=0, template=None)
    assert model_file._format_version(unbiased) == (1 if style == "other" else 2)


@pytest.mark.filterwarnings("ignore:.*counted as outside")
@pytest.mark.parametrize("new", ["iob2", *STYLES])
@pytest.mark.parametrize("old", ["iob2", *STYLES])
def test_training_continues_in_another_scheme(old, new):
    moved = [(0, 1, "PER"), (2, 4, "ORG")]
    model = crftag.train(corpus_in(new, moved), init=crftag.train(corpus_in(old), TEMPLATE))
    assert spans_from(model) == moved


def test_bare_types_are_spans_only_by_a_definite_sign():
    fields = [(["12", "Old", "Ferry"], ["Number", "Street", "Street"])] * 5
    with pytest.warns(UserWarning, match="--scheme io"):
        assert crftag.train(fields, TEMPLATE).tagger.scheme == "none"
    with pytest.warns(UserWarning, match="--scheme io"):
        assert crftag.train(corpus_in("io")).tagger.scheme == "none"
    assert crftag.train(corpus_in("io"), TEMPLATE, scheme="none").tagger.scheme == "none"
    model = crftag.train(fields, TEMPLATE, scheme="io")
    assert [span.text for span in model.spans(fields[0][0])] == ["12", "Old Ferry"]
    assert model.tag(["Old"] * 7) and model.tag(["12"])
    with pytest.raises(SettingsError, match="--scheme"):
        crftag.train(fields, init=model, scheme="none")


def test_a_field_that_never_has_its_prefix_is_still_found():
    labels = ["I-<author>", "<other>", "<title>", "<title>", "<title>", "<other>"]
    model = crftag.train([(WORDS, labels)] * 5)
    assert spans_from(model) == [(0, 1, "author"), (2, 5, "title")]


@pytest.mark.parametrize(
    ("style", "scheme"), [("io", "iob2"), ("iob2", "iobes"), ("iob2", "grobid"), ("iob2", "iob1")]
)
def test_a_scheme_that_the_labels_contradict_is_refused(style, scheme):
    with pytest.raises(CorpusError, match=f"not in {scheme}"):
        crftag.train(corpus_in(style), scheme=scheme)


@pytest.mark.parametrize(
    ("names", "scheme"),
    [
        (["I-<day>", "I-<year>"], "grobid"),
        (["I-<day>", "<day>", "O"], "grobid"),
        (["B-<day>", "I-<day>", "<other>"], "iob2"),
        (["I-<day>", "O"], "iob1"),
        (["<day>", "<year>"], "none"),
    ],
)
def test_grobid_is_told_from_types_in_brackets(names, scheme):
    assert schemes.detect(names, tolerant=True) == scheme


@pytest.mark.parametrize("target", ["iob2", "io", "grobid"])
@pytest.mark.parametrize("source", ["iob2", "io", "grobid"])
def test_convert(tmp_path, capsys, source, target):
    def text(style):
        labels = written(SPANS, len(WORDS), style)
        return "".join(f"{word} {label}\n" for word, label in zip(WORDS, labels, strict=True))

    (tmp_path / "a").write_text(text(source))
    assert run(["convert", str(tmp_path / "a"), "--scheme", target]) == 0
    assert capsys.readouterr().out == text(target)


def test_convert_says_when_io_joins_spans(tmp_path, capsys):
    (tmp_path / "a").write_text("Osk B-PER\nIna B-PER\n")
    assert run(["convert", str(tmp_path / "a"), "--scheme", "io"]) == 0
    assert "Joined 1 span" in capsys.readouterr().err
    (tmp_path / "a").write_text("12 Number\nOld Street\nFerry Street\n")
    assert run(["convert", str(tmp_path / "a"), "--scheme", "iob2", "--from-scheme", "io"]) == 0
    assert capsys.readouterr().out == "12 B-Number\nOld B-Street\nFerry I-Street\n"
