"""Bounding the index: `--min-count` and `--hash-bits`."""

from collections import Counter

import numpy as np
import pytest

from crftag import kernels
from crftag.cli.main import run
from crftag.corpus import from_python
from crftag.corpus.layout import ReadOptions
from crftag.corpus.reading import read, sentences_of
from crftag.features.extraction import Extractor
from crftag.features.template.loading import parse_template
from crftag.features.template.template import Template
from crftag.model import model_file
from crftag.training.data import cooccurrence, min_count
from crftag.training.data.disk_arrays import MemoryBudget
from crftag.training.fit import fit
from crftag.training.job import Job
from crftag.training.problem import LocalData
from crftag.training.settings import Resources, Settings

WORDS = "state: ['word[0]']\ntransition: [bias, 'word[-1]']\n"
TWO_PASSES = Resources(1, 0)


@pytest.fixture(autouse=True)
def short_runs(monkeypatch):
    monkeypatch.setattr(min_count, "KEYS_AT_ONCE", 300)


def zipf_sentences(count):
    ranks = np.random.default_rng(0).zipf(1.3, (count, 10))
    return [([f"w{rank}" for rank in row], ["AB"[rank % 2] for rank in row]) for row in ranks]


def structure_of(sentences, settings, resources):
    template = parse_template(WORDS, "words.yaml")
    pieces = (sentences[start : start + 40] for start in range(0, len(sentences), 40))
    stream = (
        each for piece in pieces for each in from_python.from_tokens(piece, template.columns, True)
    )
    return LocalData(stream).prepare(Job(template, settings, resources)).structure


@pytest.mark.parametrize("least", [2, 3, 50, 10**6])
def test_only_features_that_reach_the_count_ever_get_a_row(least):
    sentences = zipf_sentences(600)
    counts = Counter(f"word[0]={word}" for words, _ in sentences for word in words)
    state = structure_of(sentences, Settings(min_count=least), TWO_PASSES).state
    found = list(zip(state.names().to_texts(), state.counts.tolist(), strict=True))
    assert found == [(name, count) for name, count in counts.items() if count >= least]


def test_the_keys_of_a_few_buckets_spread_over_a_whole_table():
    """Were they to crowd together, probing for them would take quadratic time."""
    template = parse_template(WORDS, "words.yaml")
    stream = from_python.from_tokens(zipf_sentences(2000), template.columns, True)
    keys = (
        min_count.FeatureCounter(stream, Extractor(template), MemoryBudget(0)).between(0, 256).keys
    )
    assert len(set((kernels.hashing.mix(keys) >> np.uint64(60)).tolist())) == 16


def test_hash_bits_bound_the_rows_and_lose_no_occurrence():
    structure = structure_of(zipf_sentences(600), Settings(hash_bits=6), Resources())
    assert len(structure.state) == len(structure.transition) == 64
    assert structure.state.counts.sum() == 6000


def test_pairs_are_the_same_when_marked_a_few_rows_at_a_time(monkeypatch):
    shapes = [structure_of(zipf_sentences(100), Settings(), Resources()).shape]
    monkeypatch.setattr(cooccurrence, "_PAIRS_AT_ONCE", 14)
    shapes.append(structure_of(zipf_sentences(100), Settings(), Resources()).shape)
    assert shapes[0].sparse_labels.tolist() == shapes[1].sparse_labels.tolist() != []
    assert shapes[0].sparse_offsets.tolist() == shapes[1].sparse_offsets.tolist()


@pytest.mark.parametrize("continued", [False, True])
def test_counting_first_gives_the_same_model(continued, data, tmp_path):
    def train(name, *arguments):
        common = ["-t", "ner", "--max-iter", 2, "-m", tmp_path / name]
        assert run(["train", *map(str, (*arguments, *common))]) == 0
        return (tmp_path / name).read_bytes()

    options = [data / "dev.conll", data / "test.conll", "--min-count", 3]
    if continued:  # Its features stay, however rare they are now.
        train("first", data / "train.conll")
        options += ["--init", tmp_path / "first"]
    assert train("filtered", *options, "--max-memory", 0) == train("whole", *options)


def test_attributes_keep_their_values_through_the_filter(tmp_path):
    (tmp_path / "a.txt").write_text("A\trare:3\tx:2\nB\ty:0.5\tonce\n\nA\tx:4\nB\ty:-1\n")
    reading = ReadOptions(format="crfsuite")
    template = Template.for_attributes()
    models = [
        fit(
            LocalData(sentences_of(read(tmp_path / "a.txt", reading, template.columns))),
            Job(template, Settings(min_count=2), resources),
        ).model()
        for resources in (TWO_PASSES, Resources())
    ]
    assert sorted(models[0].state_index.names().to_texts()) == ["x", "y"]
    assert model_file.to_bytes(models[0]) == model_file.to_bytes(models[1])
