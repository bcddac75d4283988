"""The functions of `sklearn_crfsuite.metrics`. Those named `flat_` score tokens with scikit-learn.

`crftag.evaluate` scores spans.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain
from typing import Any

Labels = Iterable[Iterable[Any]]  # for each sentence


def flat_accuracy_score(y_true: Labels, y_pred: Labels) -> Any:
    return _over_tokens("accuracy_score", y_true, y_pred)


def flat_precision_score(y_true: Labels, y_pred: Labels, **options: Any) -> Any:
    return _over_tokens("precision_score", y_true, y_pred, **options)


def flat_recall_score(y_true: Labels, y_pred: Labels, **options: Any) -> Any:
    return _over_tokens("recall_score", y_true, y_pred, **options)


def flat_f1_score(y_true: Labels, y_pred: Labels, **options: Any) -> Any:
    return _over_tokens("f1_score", y_true, y_pred, **options)


def flat_fbeta_score(y_true: Labels, y_pred: Labels, beta: float, **options: Any) -> Any:
    return _over_tokens("fbeta_score", y_true, y_pred, beta=beta, **options)


def flat_classification_report(
    y_true: Labels, y_pred: Labels, labels: Any = None, **options: Any
) -> Any:
    return _over_tokens("classification_report", y_true, y_pred, labels=labels, **options)


def sequence_accuracy_score(y_true: Labels, y_pred: Labels) -> float:
    """Return the fraction of sentences with every label correct, or 0 if there are none."""
    correct = [list(gold) == list(guess) for gold, guess in zip(y_true, y_pred, strict=True)]
    return sum(correct) / max(len(correct), 1)


def _over_tokens(metric: str, y_true: Labels, y_pred: Labels, **options: Any) -> Any:
    from sklearn import metrics

    gold, predicted = (list(chain.from_iterable(each)) for each in (y_true, y_pred))
    return getattr(metrics, metric)(gold, predicted, **options)
