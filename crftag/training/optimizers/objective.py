"""The function that every optimiser minimises: Σ −log p(Y|X) + l1 · Σ|θ| + l2 · Σθ²."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from typing import Protocol, TypeVar

import numpy as np

from crftag import kernels
from crftag.kernels.arrays import Floats, Offsets
from crftag.kernels.batch import Batch
from crftag.kernels.weights import Shape, Weights
from crftag.training.optimizers.flat_directions import FlatDirections
from crftag.training.optimizers.threads import Threads

MAX_SHARDS = 64
_DENSE_SPEEDUP = 8  # about how many dense features cost as much as one sparse feature

T = TypeVar("T")


class Loss(Protocol):
    """Σ −log p(Y|X) over a corpus, wherever its sentences are. threads: this process's."""

    threads: Threads

    def __call__(
        self, weights: Weights, gradient: Floats, curvature: Floats | None, beam: int = 0
    ) -> float:
        """Return the loss, and overwrite the vectors with its gradient and its curvature."""

    def map(self, function: Callable[[Batch], T]) -> list[T]:
        """Return a function's result for each part of the corpus."""


@dataclass(frozen=True, eq=False)
class Objective:
    """trainable: 1 for each position of the vector that holds a weight, and 0 elsewhere.

    flat_directions: directions in which the loss is flat, if any are known.
    beam: how many labels of each token the loss considers; 0 is all.
    """

    loss: Loss
    shape: Shape
    trainable: Floats
    l1: float
    l2: float
    flat_directions: FlatDirections | None = None
    beam: int = 0

    @property
    def threads(self) -> Threads:
        return self.loss.threads

    def __call__(self, values: Floats, gradient: Floats, curvature: Floats | None = None) -> float:
        """Return the objective. `gradient` gets that of its smooth part, all but the L1 term."""
        loss = self.loss(Weights(self.shape, values), gradient, curvature, self.beam)
        magnitudes, squares = self.threads.over(
            kernels.vectors.penalize, gradient, values, self.l2, self.trainable
        )
        return float(max(loss, 0.0) + self.l1 * magnitudes + self.l2 * squares)

    def penalty(self, values: Floats) -> float:
        magnitudes = float(np.abs(values).sum(dtype=np.float64)) if self.l1 else 0.0
        return self.l1 * magnitudes + self.l2 * kernels.vectors.dot(values, values)


class LocalLoss:
    """The loss over sentences in this process, in threads.

    The sentences are split into shards by size alone. The shards' gradients are computed
    separately and added in order, so the result is bit-identical with any number of threads.
    """

    def __init__(self, batch: Batch, shape: Shape, threads: int, beam: int = 0) -> None:
        """beam: that of most calls, for whose cost the shards are sized."""
        self._batch, self._shape = batch, shape
        self._shards = _shards(batch, shape, beam)
        self.threads = Threads(threads)
        self._spare: list[Floats] = []

    def __call__(
        self, weights: Weights, gradient: Floats, curvature: Floats | None, beam: int = 0
    ) -> float:
        totals = [gradient] if curvature is None else [gradient, curvature]

        def evaluate(task: tuple[Offsets, list[Floats]]) -> tuple[float, list[Floats]]:
            shard, vectors = task
            for vector in vectors:
                vector.view(np.uint8).fill(0)
            curved = None if curvature is None else vectors[1]
            loss = kernels.crf.add_gradient(self._batch, shard, weights, vectors[0], curved, beam)
            return loss, vectors

        loss, own = 0.0, ([self._borrow() for _ in totals] for _ in self._shards)
        tasks = zip(self._shards, chain([totals], own), strict=False)
        for part, vectors in self.threads.map(evaluate, tasks):
            loss += part
            if vectors is not totals:
                for total, vector in zip(totals, vectors, strict=True):
                    kernels.vectors.combine(total, total, 1.0, vector)
                self._spare += vectors
        if curvature is not None:
            self._spare.clear()  # Most calls need half as many.
        return loss

    def map(self, function: Callable[[Batch], T]) -> list[T]:
        return [function(self._batch)]

    def _borrow(self) -> Floats:
        return self._spare.pop() if self._spare else self._shape.zeros()


def _shards(batch: Batch, shape: Shape, beam: int) -> list[Offsets]:
    """Split the sentences into 2^k shards, few enough that adding their gradients is cheap."""
    tokens = batch.tokens
    rows = len(batch.state.rows) / tokens + shape.vector_rows / _DENSE_SPEEDUP
    rows += beam or shape.labels
    affordable = min(tokens * rows * shape.stride / (24 * shape.size), tokens / 2000, MAX_SHARDS)
    count = 1 if tokens < 4000 else 2 ** max(1, int(np.log2(max(affordable, 1))))
    cuts = np.searchsorted(batch.offsets[1:], np.arange(1, count) * tokens / count)
    return [shard for shard in np.split(np.arange(batch.sentences), cuts) if len(shard)]
