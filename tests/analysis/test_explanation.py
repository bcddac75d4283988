"""An explanation's parts add up to the score, and its matrices multiply to Z(X)."""

from functools import reduce
from itertools import pairwise
from unittest.mock import patch

import numpy as np
import pytest

from crftag.analysis.explanation import explain
from crftag.corpus.sentences import Sentences
from crftag.features.extraction import Extracted, Extractor
from crftag.features.keys import Keys
from crftag.kernels.arrays import Strings
from crftag.tagging.tagger import Tagger
from tests.tagging.enumeration import labels_of, marginals_of, random_case, spans_of, spelt

pytestmark = pytest.mark.usefixtures("kernel_set")


def explained(case):
    tokens, offsets = case.batch.tokens, case.batch.offsets
    names = Strings.from_texts(name for at in range(tokens) for name in (f"token={at}", "unseen"))
    state, transition = (
        Keys.from_names(2 * np.arange(tokens + 1), names, np.full(2 * tokens, value))
        for value in (1, 0.5)
    )
    features = Extracted(offsets, state, transition, None)
    with patch.object(Extractor, "extract", return_value=features):
        return list(explain(Tagger(case.model), [Sentences(offsets, ())], matrices=True))


def log_product(matrices):
    product = reduce(np.matmul, [matrix.entries / matrix.entries.max() for matrix in matrices])
    scales = [matrix.log_scale + np.log(matrix.entries.max()) for matrix in matrices]
    return np.log(product.item()) + sum(scales)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("learnt", "scheme"), [("iob2", "iob2"), ("iobes", "iob1")])
def test_against_enumeration(seed, learnt, scheme):
    case = random_case(seed, labels_of(learnt), learnt, scheme, lengths=(1, 2, 4))
    for sentence, explanation in enumerate(explained(case)):
        choices, scores = explanation.choices, case.scores(sentence)
        paths, path = case.distribution(sentence), tuple(choice.label for choice in choices)
        reported = tuple(choice.reported for choice in choices)
        assert reported == next(iter(paths))
        assert explanation.probability == pytest.approx(paths[reported], abs=1e-5)
        total = sum(part.chosen for choice in choices for part in choice.parts)
        assert [total, explanation.score] == pytest.approx([scores[path]] * 2, abs=1e-5)
        assert log_product(explanation.matrices) == pytest.approx(
            explanation.log_partition, abs=1e-4
        )

        as_learnt = {spelt(spans_of(each), len(each), learnt): p for each, p in paths.items()}
        for at, (choice, marginals) in enumerate(
            zip(choices, marginals_of(as_learnt), strict=True)
        ):
            assert choice.probability == pytest.approx(marginals.pop(choice.label), abs=1e-5)
            assert choice.runner_up == max(marginals, key=marginals.get)
            # The runner-up's column tells exactly what swapping that one label would do.
            parts = [*choice.parts, *filter(None, [choice.outgoing])]
            swapped = (*path[:at], choice.runner_up, *path[at + 1 :])
            change = scores[swapped] - scores[path] if swapped in as_learnt else -np.inf
            assert sum(p.runner_up - p.chosen for p in parts) == pytest.approx(change, abs=1e-4)


def test_the_step_outgoing_is_the_next_token_s_transition():
    (explanation,) = explained(random_case(1, ["N", "V"], lengths=(3,)))
    for choice, following in pairwise(explanation.choices):
        steps = [part for part in following.parts if part.kind in ("transition", "bigram")]
        assert choice.outgoing.chosen == pytest.approx(sum(part.chosen for part in steps))


def test_matrices_of_huge_scores_are_scaled():
    (explanation,) = explained(random_case(0, ["N", "V"], lengths=(1,), scale=1000))
    assert all(np.isfinite(matrix.entries).all() for matrix in explanation.matrices)
    assert any(matrix.log_scale for matrix in explanation.matrices)


def test_a_model_with_one_label_has_no_runner_up():
    (explanation,) = explained(random_case(0, ["N"], lengths=(2,)))
    assert [choice.runner_up for choice in explanation.choices] == [None, None]


def test_matrices_hold_for_a_sentence_with_no_legal_path():
    for explanation in explained(random_case(0, ["B-X", "E-X"], "iobes")):
        assert log_product(explanation.matrices) == pytest.approx(
            explanation.log_partition, abs=1e-4
        )
