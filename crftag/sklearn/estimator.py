"""The estimator, which follows scikit-learn's conventions without importing it."""

from __future__ import annotations

import inspect
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from crftag.api import arguments
from crftag.api.evaluation import evaluate
from crftag.api.model import Labelling, Model
from crftag.display import counted
from crftag.errors import CorpusError, ModelError, SettingsError
from crftag.files import FilePath, check_output, replacing
from crftag.kernels.arrays import Array
from crftag.model import model_file
from crftag.model.foreign import crfsuite, exchange
from crftag.model.parameters import Parameters
from crftag.sklearn import fitting
from crftag.sklearn.hyperparameters import options_of, threads_of
from crftag.sklearn.tagger import Info, Pairs, Tagger
from crftag.sklearn.training_log import TrainingLog

Sentence = Iterable[Any]


class NotFittedError(ModelError, AttributeError):
    """Like scikit-learn's, it is both a ValueError and an AttributeError."""


class ModelFile(NamedTuple):
    name: FilePath | None


class CRF:
    """A linear-chain CRF over feature dicts, with the arguments of `sklearn_crfsuite.CRF`.

    None stands for an argument's default. `fit` refuses those that it does not support.

    algorithm: `lbfgs`, `l2sgd`, `ap`, `pa` or `arow`.
    c1, c2: the penalties on Σ|θ| and Σθ², by default 0 and 1.
    min_freq: a state or transition feature gets a weight if its values sum to at least this.
    all_possible_states, all_possible_transitions: also give weights to unseen pairs.
    max_iterations, num_memories, epsilon, period, delta: as in CRFsuite.
    pa_type, c, error_sensitive, averaging, variance, gamma: as in CRFsuite.
    linesearch, max_linesearch, calibration_*: checked, but crftag sizes its own steps.
    keep_tempfiles: do not delete the file that `modelfile` names.
    model_filename: `fit` writes a CRFsuite model there. Before `fit`, it is loaded from there.
    threads: how many to use, by default OMP_NUM_THREADS or else the cores available.
    """

    def __init__(
        self,
        algorithm: str | None = None,
        min_freq: float | None = None,
        all_possible_states: bool | None = None,
        all_possible_transitions: bool | None = None,
        c1: float | None = None,
        c2: float | None = None,
        max_iterations: int | None = None,
        num_memories: int | None = None,
        epsilon: float | None = None,
        period: int | None = None,
        delta: float | None = None,
        linesearch: str | None = None,
        max_linesearch: int | None = None,
        calibration_eta: float | None = None,
        calibration_rate: float | None = None,
        calibration_samples: int | None = None,
        calibration_candidates: int | None = None,
        calibration_max_trials: int | None = None,
        pa_type: int | None = None,
        c: float | None = None,
        error_sensitive: bool | None = None,
        averaging: bool | None = None,
        variance: float | None = None,
        gamma: float | None = None,
        verbose: bool = False,
        model_filename: FilePath | None = None,
        keep_tempfiles: bool = False,
        trainer_cls: type | None = None,
        *,
        threads: int | None = None,
    ) -> None:
        # scikit-learn's `clone` needs each argument kept under its own name, unchecked.
        given = locals()
        vars(self).update({name: given[name] for name in _defaults(CRF)})
        self.verbose, self.model_filename, self.threads = verbose, model_filename, threads
        self.keep_tempfiles = keep_tempfiles
        self.training_log_: TrainingLog | None = None
        self._tagger: Tagger | None = None

    def fit(
        self,
        X: Iterable[Sentence],
        y: Iterable[Iterable[str]],
        X_dev: Iterable[Sentence] | None = None,
        y_dev: Iterable[Iterable[str]] | None = None,
    ) -> CRF:
        """Train on sentences of feature dicts. The dev set is only scored, in `training_log_`."""
        options = options_of({name: getattr(self, name) for name in _defaults(CRF)})
        if (X_dev is None) != (y_dev is None):
            raise SettingsError("X_dev and y_dev go together", "Pass both, or neither.")
        if self.model_filename is not None:
            check_output(arguments.path("model_filename", self.model_filename))
        dev = None if X_dev is None else _pairs(X_dev, y_dev)
        model, self.training_log_ = fitting.fit_like_crfsuite(
            _pairs(X, y), dev, options, bool(self.verbose)
        )
        self._tagger = Tagger(Model(model))
        if self.model_filename is not None:
            with replacing(self.model_filename) as file:
                file.write(crfsuite.write(model))
        return self

    def predict(self, X: Iterable[Sentence]) -> Array:
        """Return an object array of each sentence's labels, which is 2-D if lengths are equal."""
        return np.array(list(self._model.tag_many(X, threads=threads_of(self.threads))), object)

    def predict_single(self, xseq: Sentence) -> list[str]:
        return self._model.tag(xseq)

    def predict_marginals(self, X: Iterable[Sentence]) -> Array:
        """Return, laid out as `predict` does, for each token the probability of every label."""
        found = self._model.marginals_many(X, threads=threads_of(self.threads))
        return np.array(list(found), object)

    def predict_marginals_single(self, xseq: Sentence) -> list[dict[str, float]]:
        return self._model.marginals(xseq)

    def predict_nbest(self, X: Iterable[Sentence], n: int) -> list[list[Labelling]]:
        """Return for each sentence its `n` most probable (labels, probability), best first."""
        return list(self._model.nbest_many(X, n, threads=threads_of(self.threads)))

    def predict_nbest_single(self, xseq: Sentence, n: int) -> list[Labelling]:
        return self._model.nbest(xseq, n)

    def score(self, X: Iterable[Sentence], y: Iterable[Iterable[str]]) -> float:
        """Return the token accuracy."""
        model, pairs, threads = self._model, _pairs(X, y), threads_of(self.threads)
        return evaluate(model, pairs, scheme="none", resamples=0, threads=threads).accuracy

    def save(self, path: FilePath) -> None:
        """Write a crftag model, which `CRF.load` and the command line read."""
        self._model.save(path)

    @classmethod
    def load(cls, path: FilePath) -> CRF:
        """Return an estimator that predicts with a model without a template, ours or CRFsuite's."""
        estimator = cls()
        estimator._tagger = Tagger(Model(_read(path)))
        return estimator

    @property
    def tagger_(self) -> Tagger | None:
        if self._tagger is None and self.model_filename is not None:
            self._tagger = Tagger(Model(_read(self.model_filename)))
        return self._tagger

    @property
    def modelfile(self) -> ModelFile:
        """Names the model as a file of CRFsuite's: `model_filename`, or else a temporary one."""
        if self.model_filename is not None or self._tagger is None:
            return ModelFile(self.model_filename)
        return ModelFile(self._tagger.temporary_file(bool(self.keep_tempfiles)))

    @property
    def classes_(self) -> list[str] | None:
        return None if self.tagger_ is None else self.tagger_.labels()

    @property
    def size_(self) -> int | None:
        """The size in bytes of the file that `save` writes."""
        return None if self._info is None else int(self._info.header["size"])

    @property
    def num_attributes_(self) -> int | None:
        return None if self._info is None else len(self._info.attributes)

    @property
    def attributes_(self) -> list[str] | None:
        """The features that have a weight."""
        return None if self._info is None else list(self._info.attributes)

    @property
    def state_features_(self) -> Pairs | None:
        """The weights that are not zero, by (feature, label)."""
        return None if self._info is None else self._info.state_features

    @property
    def transition_features_(self) -> Pairs | None:
        """The weights that are not zero, by (previous label, label)."""
        return None if self._info is None else self._info.transitions

    @property
    def _info(self) -> Info | None:
        return None if self.tagger_ is None else self.tagger_.info()

    @property
    def _model(self) -> Model:
        if self.tagger_ is None:
            raise NotFittedError("this CRF is not fitted", "Call fit, or use CRF.load.")
        return self.tagger_.model

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _defaults(type(self))}

    def set_params(self, **params: Any) -> CRF:
        known = _defaults(type(self))
        for name in params.keys() - known.keys():
            raise SettingsError(f"CRF has no parameter {name!r}", "See its get_params().")
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        defaults = _defaults(type(self))
        changed = (f"{k}={v!r}" for k, v in self.get_params().items() if v is not defaults[k])
        return f"{type(self).__name__}({', '.join(changed)})"

    @property  # type: ignore[misc]
    def __class__(self) -> type[CRF]:
        """eli5 dispatches on this, so here `CRF` can register in time, and only if eli5 is used."""
        explain = getattr(sys.modules.get("eli5"), "explain_weights", None)
        if explain is not None and CRF not in explain.registry:
            explain.register(CRF, _explain_weights)
        return type(self)

    def __sklearn_is_fitted__(self) -> bool:
        return self._tagger is not None or (
            self.model_filename is not None and os.path.isfile(self.model_filename)
        )

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags

        return Tags(None, TargetTags(required=True), input_tags=InputTags(two_d_array=False))


def _explain_weights(estimator: CRF, **options: Any) -> Any:
    from eli5.sklearn_crfsuite import explain_weights_sklearn_crfsuite

    return explain_weights_sklearn_crfsuite(estimator, **options)


def _defaults(estimator: type) -> dict[str, Any]:
    """Return the default of each named argument of a class, as scikit-learn finds them."""
    return {
        name: parameter.default
        for name, parameter in inspect.signature(estimator).parameters.items()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }


def _pairs(X: Any, y: Any) -> Iterator[tuple[Any, Any]]:
    for items in (X, y):
        if isinstance(items, str | bytes) or not isinstance(items, Iterable):
            problem = f"expected sentences, found {items!r:.60}"
            raise CorpusError(problem, "Give X and y as lists with a list for each sentence.")
    missing = object()
    for number, (tokens, labels) in enumerate(zip_longest(X, y, fillvalue=missing)):
        if tokens is missing or labels is missing:
            raise CorpusError(
                f"{'X' if tokens is missing else 'y'} has only {counted(number, 'sentence')}",
                "Give a list of labels for each sentence.",
            )
        yield tokens, _texts(labels)


def _texts(labels: Any) -> Any:
    """python-crfsuite takes labels in UTF-8 too, and a string as labels of one character each.

    Anything else is left unchanged, so that the reader reports it with its position.
    """
    if isinstance(labels, str | list | tuple | np.ndarray):
        with suppress(UnicodeError, TypeError):
            return [label.decode() if isinstance(label, bytes) else label for label in labels]
    return labels


def _read(path: FilePath) -> Parameters:
    name = arguments.path("the model", path)
    model = exchange.import_model(name) if exchange.is_foreign(name) else model_file.load(name)
    if model.template is not None:
        raise ModelError(
            "the model has a template, so it reads words and not feature dicts",
            "Use crftag.load, after `crftag import` if it is another tool's.",
            name,
        )
    return model
