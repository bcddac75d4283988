"""Directions in which the weights can move without changing any probability.

Add u_j to the start weight of label j and to each bigram that ends in j, and subtract it from the
bias of j: every path keeps its score. The same holds for v_i on the end weight, the bigrams from i
and the bias. A constant on any one of those four parts shifts all paths equally. Only the L2
penalty acts in these directions, so L-BFGS is slow there, but the minimum has a closed form.
"""

from __future__ import annotations

from dataclasses import dataclass

from crftag.kernels.arrays import Array, Floats
from crftag.kernels.weights import Shape


@dataclass(frozen=True, eq=False)
class FlatDirections:
    """bias_row: the full row of a feature that is 1 at every token."""

    shape: Shape
    bias_row: int

    def is_free(self, trainable: Floats) -> bool:
        """Return whether all the weights that it would move exist."""
        return all(part.all() for part in self._parts(trainable))

    def project(self, vector: Floats) -> None:
        """Remove a vector's components along these directions, which minimises its norm."""
        bigrams, start, end, bias = parts = self._parts(vector)
        for part in parts:
            part -= part.mean()
        # The norm is least where (L + 2) u + v = entering, and u + (L + 2) v = leaving.
        entering, leaving = bias - start - bigrams.sum(axis=0), bias - end - bigrams.sum(axis=1)
        k = self.shape.labels + 2
        u, v = (k * entering - leaving) / (k * k - 1), (k * leaving - entering) / (k * k - 1)
        bigrams += u + v[:, None]
        start += u
        end += v
        bias -= u + v

    def _parts(self, vector: Floats) -> list[Array]:
        parts = self.shape.split(vector)
        chosen = parts.bigrams, parts.start, parts.end, parts.full[self.bias_row]
        return [part[..., : self.shape.labels] for part in chosen]
