"""Tuning must report what training on the same sentences, and then scoring, would give."""

from dataclasses import replace

import numpy as np
import pytest
from seqeval.metrics import f1_score

from crftag.corpus.from_python import from_tokens
from crftag.errors import CorpusError, SettingsError
from crftag.features.template.loading import parse_template
from crftag.tagging.tagger import Tagger
from crftag.training import folds, tuning
from crftag.training.fit import fit
from crftag.training.job import Job
from crftag.training.problem import LocalData
from crftag.training.settings import Resources, Settings

FIELDS = """
fields:
  lower: {from: word, op: lower}
  suffix: {from: lower, op: suffix, n: 1..3}
  short: {from: word, op: short_shape}
  length: {from: word, op: length, max: 1000}
  size: {from: length, op: number, scale: 0.1}
"""
STATE = ["bias", "lower[-1..1]", "lower[0]", "suffix[0]", "size[0]"]
TRANSITION = ["bias", "short[0]"]
QUICK = Settings(optimizer="sgd", max_iter=4)


def template_of(state=STATE, transition=TRANSITION):
    return parse_template(f"{FIELDS}state: {state}\ntransition: {transition}\n")


def stream(pairs):
    return list(from_tokens(pairs, template_of().columns, True))


@pytest.fixture(scope="module")
def pairs(data):
    blocks = (data / "train.conll").read_text(encoding="utf-8").strip().split("\n\n")
    tables = [[line.split("\t") for line in block.splitlines()] for block in blocks[:120]]
    return [([row[0] for row in rows], [row[2] for row in rows]) for rows in tables]


def predictions(learnt, held_out, job):
    tagger = Tagger(fit(LocalData(stream(learnt)), job).model())
    labels = (tagger.labels[i] for _, tagged in tagger.tag(stream(held_out)) for i in tagged.labels)
    return [[next(labels) for _ in words] for words, _ in held_out]


def gold(pairs):
    return [labels for _, labels in pairs]


@pytest.mark.parametrize(
    "changes",
    [{}, {"pairs": "seen", "min_count": 2}, {"hash_bits": 8}, {"learn_scheme": "iobes"}],
    ids=str,
)
def test_a_fold_is_the_problem_of_its_own_sentences(pairs, changes, monkeypatch):
    monkeypatch.setattr(folds, "SENTENCES_AT_ONCE", 17)
    pairs = [*pairs[:50], (["Unheard", "of"], ["B-ONLYHERE", "O"]), *pairs[51:]]
    job = Job(template_of(), replace(QUICK, **changes))
    ours = folds.ExtractedCorpus(stream(pairs), [], job).problem(folds.cut(120, 3)[1])
    theirs = LocalData(stream(pairs[:40] + pairs[80:])).prepare(job)
    assert ours.structure.labels == theirs.structure.labels
    assert np.array_equal(ours.structure.state.build().slots, theirs.structure.state.build().slots)
    assert np.array_equal(ours.structure.trainable, theirs.structure.trainable)
    assert np.array_equal(ours.examples.batch.labels, theirs.examples.batch.labels)
    assert np.array_equal(ours.examples.batch.state.rows, theirs.examples.batch.state.rows)
    assert np.array_equal(ours.examples.batch.state.values, theirs.examples.batch.state.values)
    assert np.array_equal(
        ours.examples.batch.transition.rows, theirs.examples.batch.transition.rows
    )


def test_cross_validation_scores_the_predictions_of_separate_runs(pairs):
    job = Job(template_of(), replace(QUICK, learn_scheme="iobes"), Resources(max_memory=0))
    choices = tuning.candidates(job.settings, [0], [0.01, 3])
    trials = tuning.Tuner(stream(pairs), job, None, 3).search(choices)
    for settings, trial in zip(choices, trials, strict=True):
        each = replace(job, settings=settings)
        guessed = [
            labels
            for at in (0, 40, 80)
            for labels in predictions(pairs[:at] + pairs[at + 40 :], pairs[at : at + 40], each)
        ]
        assert 0 < trial.score == pytest.approx(f1_score(gold(pairs), guessed))


def test_a_warm_start_ends_where_a_cold_one_does(pairs):
    job = Job(template_of(), Settings(tolerance=1e-6))
    tuner = tuning.Tuner(stream(pairs[:80]), job, stream(pairs[80:]), 1)
    choices = tuning.candidates(job.settings, [0], [0.5, 0.5001])
    warm, cold = tuner.search(choices)[1], tuner.search(choices[1:])[0]
    assert np.array_equal(warm.counts, cold.counts)
    assert warm.iterations < cold.iterations


def test_ablation_equals_deleting_the_line_even_where_lines_overlap(pairs):
    job, learnt, dev = Job(template_of(), QUICK), pairs[:80], pairs[80:]
    trials = tuning.Tuner(stream(learnt), job, stream(dev), 1).ablate(QUICK)
    shorter = [template_of(state=[s for s in STATE if s != line]) for line in STATE]
    shorter += [template_of(transition=[s for s in TRANSITION if s != line]) for line in TRANSITION]
    assert [trial.without.text for trial in trials] == STATE + TRANSITION
    for template, trial in zip(shorter, trials, strict=True):
        guessed = predictions(learnt, dev, replace(job, template=template))
        assert trial.score == pytest.approx(f1_score(gold(dev), guessed))


def test_partly_labelled_sentences_are_learnt_from_but_not_scored(pairs):
    partly = [(words, ["?", *labels[1:]]) for words, labels in pairs[:70]]
    job = Job(template_of(), replace(QUICK, unknown_label="?"))
    (trial,) = tuning.Tuner(stream(partly + pairs[70:]), job, None, 2).search([job.settings])
    assert len(trial.counts) == 50
    assert trial.score > 0
    with pytest.raises(CorpusError, match="none can be scored"):
        tuning.Tuner(stream(partly), job, None, 2).search([job.settings])


@pytest.mark.parametrize(("sentences", "count"), [(2, 2), (10, 3), (7, 7), (1001, 10)])
def test_each_sentence_is_held_out_once_and_otherwise_learnt(sentences, count):
    cut = folds.cut(sentences, count)
    assert [number for fold in cut for number in fold.held_out] == list(range(sentences))
    for fold in cut:
        assert sorted([*fold.training[0], *fold.training[1], *fold.held_out]) == list(
            range(sentences)
        )
        assert len(fold.held_out) - sentences // count in (0, 1)


def test_more_folds_than_sentences_are_refused():
    with pytest.raises(SettingsError, match="3 sentences into 4 folds"):
        folds.cut(3, 4)


def test_candidates_go_from_strong_to_weak_by_neighbours():
    found = [(each.l1, each.l2) for each in tuning.candidates(QUICK, [0, 1, 0], [0.1, 2])]
    assert found == [(1, 2), (1, 0.1), (0, 0.1), (0, 2)]


def test_the_interval_of_a_change_is_the_binomial_one():
    def trial(right):
        counts = np.array([(1, 1, int(number < right)) for number in range(1000)])
        return tuning.Trial(QUICK, "accuracy", counts, 0, 0)

    # 100 of 1,000 tokens change: 0.1 ± 1.96 · √(0.1 · 0.9 / 1000).
    assert trial(600).change_from(trial(500)) == pytest.approx((0.0814, 0.1186), abs=0.003)
