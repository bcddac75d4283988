"""The function that every optimiser minimises: Σ −log p(Y|X) + l1 · Σ|θ| + l2 · Σθ²."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol, TypeAlias, TypeVar

import numpy as np

from crftag import kernels
from crftag.kernels.arrays import Floats, Offsets
from crftag.kernels.batch import Batch
from crftag.kernels.weights import Shape, Weights
from crftag.training.optimizers.flat_directions import FlatDirections

MAX_SHARDS = 64
_DENSE_SPEEDUP = 8  # about how many dense features cost as much as one sparse feature

T = TypeVar("T")
_ShardResult: TypeAlias = (
    "tuple[float, list[Floats]]"  # a loss, its gradient and perhaps its curvature
)


class Loss(Protocol):
    """Σ −log p(Y|X) over a corpus, wherever its sentences are."""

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

    def __call__(self, values: Floats, gradient: Floats, curvature: Floats | None = None) -> float:
        """Return the objective. `gradient` gets that of its smooth part, all but the L1 term."""
        loss = self.loss(Weights(self.shape, values), gradient, curvature, self.beam)
        magnitudes, squares = kernels.vectors.penalize(gradient, values, self.l2, self.trainable)
        return max(loss, 0.0) + self.l1 * magnitudes + self.l2 * squares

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
        self._threads = min(threads, len(self._shards))
        self._spare: list[Floats] = []

    def __call__(
        self, weights: Weights, gradient: Floats, curvature: Floats | None, beam: int = 0
    ) -> float:
        totals = [gradient] if curvature is None else [gradient, curvature]

        def evaluate(number: int) -> _ShardResult:
            vectors = [self._borrow() for _ in totals] if number else totals
            for vector in vectors:
                vector.fill(0)
            shard, curved = self._shards[number], None if curvature is None else vectors[1]
            loss = kernels.crf.add_gradient(self._batch, shard, weights, vectors[0], curved, beam)
            return loss, vectors

        loss = 0.0
        for part, vectors in self._in_order(evaluate):
            loss += part
            if vectors is not totals:
                for total, vector in zip(totals, vectors, strict=True):
                    kernels.vectors.combine(total, total, 1.0, vector)
                self._spare += vectors
        return loss

    def map(self, function: Callable[[Batch], T]) -> list[T]:
        return [function(self._batch)]

    def _in_order(self, evaluate: Callable[[int], _ShardResult]) -> Iterator[_ShardResult]:
        """Yield the shards' results in order. Few run at once, which bounds the memory."""
        if self._threads == 1:
            yield from map(evaluate, range(len(self._shards)))
            return
        running = deque[Future[_ShardResult]]()
        with ThreadPoolExecutor(self._threads) as pool:
            for number in range(len(self._shards)):
                if len(running) > self._threads:
                    yield running.popleft().result()
                running.append(pool.submit(evaluate, number))
            yield from (future.result() for future in running)

    def _borrow(self) -> Floats:
        try:
            return self._spare.pop()
        except IndexError:
            return self._shape.zeros()


def _shards(batch: Batch, shape: Shape, beam: int) -> list[Offsets]:
    """Split the sentences into 2^k shards, few enough that adding their gradients is cheap."""
    tokens = batch.tokens
    rows = len(batch.state.rows) / tokens + shape.vector_rows / _DENSE_SPEEDUP
    rows += beam or shape.labels
    affordable = min(tokens * rows * shape.stride / (24 * shape.size), tokens / 2000, MAX_SHARDS)
    count = 1 if tokens < 4000 else 2 ** max(1, int(np.log2(max(affordable, 1))))
    cuts = np.searchsorted(batch.offsets[1:], np.arange(1, count) * tokens / count)
    return [shard for shard in np.split(np.arange(batch.sentences), cuts) if len(shard)]
