"""Choosing, storing and overriding the recall bias."""

import json
import pickle
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import crftag
from crftag.cli.main import run
from crftag.corpus.layout import ReadOptions
from crftag.corpus.reading import read, sentences_of
from crftag.errors import SettingsError
from crftag.features.extraction import Extractor
from crftag.features.template.loading import load_template
from crftag.kernels.weights import Weights
from crftag.model import model_file
from crftag.training import recall_bias
from crftag.training.events import FoldStarted
from crftag.training.fit import fit
from crftag.training.job import Job, build_job
from crftag.training.problem import LocalData
from crftag.training.settings import Resources, Settings
from tests.tagging.enumeration import spans_of
from tests.training.runs import DATA, WORDS, parameters, result, sample, train, weights


def rare_names(count, seed):
    """After `met` comes a new word, which is a name 4 times in 10: a plain CRF finds none."""
    random = np.random.default_rng(seed)
    return [
        (["we", "met", f"w{seed}-{n}", "."], ["O", "O", "B-X" if is_name else "O", "O"])
        for n, is_name in enumerate(random.random(count) < 0.4)
    ]


def version(model):
    return int.from_bytes(model_file.to_bytes(parameters(model))[12:16], "little")


def counts_with(found, sentences):
    """One gold span a sentence. `found` gives the rates of right and of spurious predictions."""

    def counts(bias):
        right, spurious = (np.arange(sentences) < rate * sentences for rate in found(bias))
        return np.stack([np.ones(sentences, int), right + spurious.astype(int), right], axis=1)

    return counts


def test_it_takes_the_peak_of_f1_given_enough_evidence():
    def found(bias):
        return 0.4 + 0.05 * min(bias, 2), min(1, 0.14 * max(bias - 2, 0))

    assert recall_bias.choose(counts_with(found, 1000)) == 2
    assert recall_bias.choose(counts_with(found, 10)) == 0
    assert recall_bias.choose(counts_with(found, 0)) == 0


def test_a_spike_in_the_curve_is_not_followed():
    def found(bias):
        return {1: 0.56, 2.5: 0.54, 3: 0.55, 3.5: 0.54}.get(bias, 0.5), 0

    assert recall_bias.choose(counts_with(found, 1000)) == 3


@pytest.mark.parametrize("optimizer", ["lbfgs", "sgd", "perceptron"])
@pytest.mark.parametrize("dev", [None, rare_names(200, 2)], ids=["folds", "dev"])
def test_auto_mends_a_timid_model(optimizer, dev):
    corpus, test = rare_names(300, 0), rare_names(300, 1)
    model = train(corpus, recall_bias="auto", optimizer=optimizer, dev=dev)
    assert crftag.evaluate(model, test).f1 > 0.5
    assert result(model)["recall_bias"] == model.recall_bias
    if dev:
        assert result(model)["dev_score"] == crftag.evaluate(model, dev).f1
    else:
        plain = train(corpus, optimizer=optimizer)
        assert weights(model) == weights(plain)
        assert optimizer == "perceptron" or crftag.evaluate(plain, test).f1 == 0


def test_early_stopping_goes_by_the_biased_score():
    model = train(rare_names(300, 0), recall_bias="auto", dev=rare_names(200, 2))
    assert np.median([point["dev_score"] for point in model.training["curve"]]) > 0.5


@pytest.mark.parametrize(
    ("corpus", "settings"),
    [
        ([(["in", "Lima"], ["O", "B-LOC"])] * 50, {}),
        ([(["in", "Lima"], ["O", "B-LOC"])], {}),
        ([(["in", "Lima"], ["O", "B-LOC"]), (["no"], ["O"])], {}),
        ([(["in", "Lima", "now"], ["O", "B-LOC", "?"])] * 9, {"unknown_label": "?"}),
        ([(["12", "Old", "Rd"], ["B-N", "B-S", "I-S"])] * 9, {}),
        ([(["in", "it"], ["O", "O"])] * 9, {}),
        (sample(column=1, count=20), {}),
        (sample(count=20), {"max_iter": 0}),
    ],
    ids=["easy", "one", "two", "partial", "no-outside", "no-spans", "tags", "untrained"],
)
def test_ner_has_no_bias_where_none_is_needed_or_can_be_chosen(corpus, settings):
    model = train(corpus, "ner", **settings)
    assert model.recall_bias == 0
    assert version(model) == version(train(corpus, **settings))
    assert "recall_bias" not in parameters(model).template.to_stored()[0]["training"]


def test_partly_labelled_sentences_are_learnt_and_not_scored():
    corpus = [
        (words, ["?" if n % 2 else "O", *labels[1:]])
        for n, (words, labels) in enumerate(rare_names(300, 0))
    ]
    assert train(corpus, "ner", unknown_label="?").recall_bias > 0


def write(path, corpus):
    rows = ("".join(f"{w} {label}\n" for w, label in zip(*pair, strict=True)) for pair in corpus)
    path.write_text("\n".join(rows))
    return path


def test_a_split_is_the_loss_of_the_rest_and_the_counts_of_the_held_out(tmp_path):
    corpus, job = sample(count=60), Job(load_template("ner"), Settings(learn_scheme="iobes"))
    problem = LocalData(sentences_of(read(write(tmp_path / "c", corpus)))).prepare(job)
    fitted = fit(problem, replace(job, settings=replace(job.settings, max_iter=2)))
    split, shape = problem.split(range(20, 35)), problem.structure.shape

    model = crftag.Model(fitted.model())
    at = Weights(shape, fitted.values), shape.zeros(), None
    assert 0 < split.loss(*at) < problem.loss(*at)
    parts = [problem.split(run).loss(*at) for run in (range(20), range(20, 35), range(35, 60))]
    assert sum(parts) == pytest.approx(2 * problem.loss(*at), rel=1e-5)

    biased, expected = crftag.Model(parameters(model).with_recall_bias(3)), []
    for words, labels in corpus[20:35]:
        gold, found = set(spans_of(labels)), set(spans_of(biased.tag(words)))
        expected.append([len(gold), len(found), len(gold & found)])
    assert split.counts(fitted.values, 3.0).tolist() == expected


def test_features_are_extracted_once_from_a_stream_kept_on_disk(monkeypatch, tmp_path):
    tokens, extract = [], Extractor.extract
    monkeypatch.setattr(
        Extractor, "extract", lambda self, each: tokens.append(each.tokens) or extract(self, each)
    )
    model = train(iter(rare_names(300, 0)), "ner", max_memory=0, temp_dir=tmp_path)
    assert sum(tokens) == 1200
    assert model.recall_bias == train(rare_names(300, 0), "ner").recall_bias > 0


@pytest.mark.parametrize("sentences", [15_000, 1_000_000])
@pytest.mark.parametrize(
    ("optimizer", "examples", "iterations"),
    [("lbfgs", (), 40), ("lbfgs", None, 150), ("sgd", (), 50), ("perceptron", (), 20)],
)
def test_a_large_corpus_gets_few_more_passes(sentences, optimizer, examples, iterations):
    problem = SimpleNamespace(offsets=np.arange(sentences + 1) * 25, examples=examples)
    settings = Settings.resolve({}, {"optimizer": optimizer})
    folds, quick = recall_bias.plan(problem, settings, iterations)
    assert 0 < len(folds) * quick.passes <= iterations / 4
    assert all(0 < 25 * len(fold) <= 1.3 * recall_bias.HELD_OUT_TOKENS for fold in folds)


def test_an_interruption_among_the_folds_keeps_the_weights(tmp_path):
    corpus, events = rare_names(300, 0), []
    job = replace(
        build_job("ner", {}, ReadOptions(), Resources()),
        progress=events.append,
        interrupted=lambda: FoldStarted(2, 5) in events,
    )
    stream = sentences_of(read(write(tmp_path / "c", corpus)))
    model = crftag.Model(fit(LocalData(stream), job).model())
    assert (result(model)["stop_reason"], events[-1]) == ("interrupted", FoldStarted(2, 5))
    assert weights(model) == weights(train(corpus, "ner"))
    assert model.recall_bias == 0 < train(corpus, None, init=model).recall_bias


def test_it_is_stored_inherited_and_overridden(tmp_path):
    corpus, words = rare_names(100, 0), ["we", "met", "Osk", "."]
    model = train(corpus, WORDS + "training: {recall_bias: 1.5}\n")
    plain = train(corpus)
    assert (version(model), version(plain)) == (2, 1)
    assert "recall_bias" not in {**result(plain), **plain.training["settings"]}
    model.save(tmp_path / "m")
    for copy in (crftag.load(tmp_path / "m"), pickle.loads(pickle.dumps(model))):
        assert (copy.recall_bias, copy.tag(words)[2]) == (1.5, "B-X")
        assert copy.marginals(words) == plain.marginals(words)
    assert crftag.load(tmp_path / "m", recall_bias=0).tag(words) == plain.tag(words) == ["O"] * 4
    assert train(corpus, None, init=model).recall_bias == 1.5
    assert train(corpus, None, init=model, recall_bias=-1).recall_bias == -1
    assert train(corpus, None, init=train(corpus, "ner", recall_bias=0)).recall_bias == 0


@pytest.mark.parametrize("bias", ["high", float("nan"), float("inf"), True, [1]])
def test_a_bias_is_a_number(bias):
    with pytest.raises(SettingsError, match="must be a number"):
        train(sample(count=2), recall_bias=bias)
    with pytest.raises(SettingsError, match="must be a number"):
        crftag.evaluate(train(sample(count=2)), sample(count=2), recall_bias=bias)


def test_a_bias_needs_an_outside_label():
    tags = sample(column=1, count=5)
    with pytest.raises(SettingsError, match="no such label"):
        train(tags, recall_bias=1)
    with pytest.raises(SettingsError, match="no such label"):
        crftag.evaluate(train(tags), tags, recall_bias=1)


def test_ner_tags_a_sentence_alone_as_it_does_in_a_file():
    model, sentences = train(DATA / "dev.conll", "ner"), [words for words, _ in sample("test")]
    assert list(model.marginals_many(sentences)) == list(map(model.marginals, sentences))


def test_the_commands(tmp_path, capsys):
    def command(*arguments, status=0):
        assert run(list(map(str, arguments))) == status
        return capsys.readouterr()

    corpus, model = write(tmp_path / "c", rare_names(200, 0)), tmp_path / "m"
    test, off = write(tmp_path / "t", rare_names(20, 1)), ("--recall-bias", 0)
    done = command("train", corpus, "-t", "ner", "-m", model, "--json")
    bias = json.loads(done.out)["recall_bias"]
    assert bias > 0 and f"Chose a recall bias of {bias:g} on held-out" in done.err
    assert json.loads(command("inspect", "-m", model, "--json").out)["recall_bias"] == bias

    labels = "predict", "-m", model, test, "--output-format", "labels"
    assert (command(*labels).out.count("B-X"), command(*labels, *off).out.count("B-X")) == (20, 0)
    assert json.loads(command("eval", "-m", model, test, "--json").out)["recall"] == 1
    assert json.loads(command("eval", "-m", model, test, "--json", *off).out)["recall"] == 0
    compared = command("compare", test, model, test, "--json", *off).out
    assert json.loads(compared)["a"]["score"] == 0
    assert "Give the model" in command("eval", test, test, *off, status=2).err

    explained = json.loads(command("explain", "-m", model, test, "--json").out)["sentences"][0]
    name = explained["tokens"][2]
    assert (explained["recall_bias"], name["label"], name["runner_up"]) == (bias, "B-X", "O")
    assert name["probability"] < name["runner_up_probability"]
    assert sum(each["score"] for each in explained["tokens"]) == pytest.approx(explained["score"])

    tuned = command("tune", corpus, "-t", "ner", "--l2", 0.5, "--json", "-m", tmp_path / "tuned")
    best = json.loads(tuned.out)["best"]
    assert best["score"] > 0.5
    command("train", corpus, "-t", "ner", "--recall-bias", best["recall_bias"], "-m", model)
    assert model.read_bytes() == (tmp_path / "tuned").read_bytes()
