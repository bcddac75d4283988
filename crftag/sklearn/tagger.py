"""`CRF.tagger_`: a model behind the methods of `pycrfsuite.Tagger`."""

from __future__ import annotations

import tempfile
import threading
import weakref
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from crftag import kernels
from crftag.analysis import inspection
from crftag.api.model import Model
from crftag.corpus import from_python
from crftag.display import counted, quoted
from crftag.errors import CorpusError
from crftag.kernels.arrays import Floats, Ids
from crftag.model import model_file
from crftag.model.foreign import crfsuite
from crftag.tagging.decoder import Decoded, DecodeOptions

Pairs = dict[tuple[str, str], float]


@dataclass(frozen=True)
class Info:
    """What `pycrfsuite.Tagger.info` returns, which gives counts and ids as text."""

    header: dict[str, str]
    labels: dict[str, str]
    attributes: dict[str, str]
    transitions: Pairs
    state_features: Pairs


class _Sentence:
    """The lattice and marginals of a non-empty sentence."""

    def __init__(self, decoded: Decoded) -> None:
        assert decoded.lattice is not None
        self.lattice, self.best = decoded.lattice, decoded.labels
        posterior = kernels.crf.forward_backward(self.lattice, None)
        self.log_partition = float(posterior.log_partitions[0])
        self.marginals: Floats = posterior.marginals


class Tagger:
    """Each thread has its own current sentence, which `set` or `tag` chooses."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._ids = {label: number for number, label in enumerate(model.labels)}
        self._current = threading.local()
        self._file: str | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles name this class, so it has to stay here."""
        return Tagger, (self.model,)

    def labels(self) -> list[str]:
        return list(self.model.labels)

    def set(self, xseq: Iterable[Any]) -> None:
        tagged = self.model.tagger.tag(from_python.read([xseq]), DecodeOptions(lattice=True), 1)
        sentences = [_Sentence(decoded) for _, decoded in tagged]
        self._current.sentence = sentences[0] if sentences else None

    def tag(self, xseq: Iterable[Any] | None = None) -> list[str]:
        if xseq is not None:
            self.set(xseq)
        sentence = self._sentence
        return [] if sentence is None else [self.model.labels[label] for label in sentence.best]

    def probability(self, yseq: Sequence[str]) -> float:
        """Return the probability of these labels for the current sentence."""
        sentence, path = self._sentence, np.array([self._id(label) for label in yseq], np.int32)
        if len(path) != self._length:
            problem = f"{counted(self._length, 'token')} but {counted(len(path), 'label')}"
            raise CorpusError(problem, "Give one label for each token of the sentence that is set.")
        if sentence is None:
            return 1.0
        score = kernels.paths.scores(sentence.lattice, path)[0]
        return float(np.exp(min(score - sentence.log_partition, 0.0)))

    def marginal(self, y: str, pos: int) -> float:
        """Return the probability that the current sentence has label `y` at a position."""
        if self._sentence is None or not 0 <= pos < self._length:
            problem = f"there is no position {pos} among {counted(self._length, 'token')}"
            raise CorpusError(problem, "Set the sentence first, and count from 0.")
        return min(float(self._sentence.marginals[pos, self._id(y)]), 1.0)

    def info(self) -> Info:
        return self._info

    def temporary_file(self, keep: bool) -> str:
        """Return the name of a CRFsuite model, which is deleted with this tagger unless kept."""
        if self._file is None:
            with tempfile.NamedTemporaryFile(suffix=".crfsuite", delete=False) as file:
                if not keep:
                    weakref.finalize(self, Path(file.name).unlink, missing_ok=True)
                file.write(crfsuite.write(self.model.tagger.parameters))
            self._file = file.name
        return self._file

    @property
    def _sentence(self) -> _Sentence | None:
        return getattr(self._current, "sentence", None)

    @property
    def _length(self) -> int:
        return 0 if self._sentence is None else len(self._sentence.best)

    def _id(self, label: str) -> int:
        if label not in self._ids:
            raise CorpusError(f"the model has no label {quoted(str(label))}", "See its labels().")
        return self._ids[label]

    @cached_property
    def _info(self) -> Info:
        model, labels = self.model.tagger.parameters, self.model.labels
        lists = {listed.kind: listed for listed in inspection.all_weights(model)}
        state, bigrams = lists["state"], lists["bigram"]
        header = {
            "size": len(model_file.to_bytes(model)),
            "num_features": len(state.values) + len(bigrams.values),
            "num_labels": len(labels),
            "num_attrs": len(state.names),
        }

        def pairs(names: Sequence[str], sources: Ids, listed: inspection.WeightList) -> Pairs:
            columns = sources.tolist(), listed.labels.tolist(), listed.values.tolist()
            return {(names[a], labels[b]): weight for a, b, weight in zip(*columns, strict=True)}

        return Info(
            {key: str(value) for key, value in header.items()},
            {label: str(number) for number, label in enumerate(labels)},
            {name: str(number) for number, name in enumerate(state.names)},
            pairs(labels, bigrams.previous, bigrams),
            pairs(state.names, state.rows, state),
        )
