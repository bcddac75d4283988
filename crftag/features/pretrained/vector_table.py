"""Word vectors as their source has them, and standardised for a model to store."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from crftag.errors import TemplateError
from crftag.kernels.arrays import Array, Doubles, Flags, Strings

# Chosen on the dev sets of five corpora; docs/pretrained.md has the method.
LENGTH = 4.0
MAX_WIDTH = 300
MIN_WIDTH = 100  # of a table of words, which is stored whole even if it then exceeds MAX_BYTES
MAX_BYTES = 24_000_000
SAMPLE_ROWS = 50_000
_BLOCK_ROWS = 4096


class VectorTable(NamedTuple):
    """N words or word pieces in UTF-8, the more frequent first, and R vectors.

    rows: (N) the row of each in `vectors`, which is (R, D).
    continues: (N) in a table of pieces, whether each continues a word rather than starts one.
    skipped: how many words were left out because they are not text.
    """

    words: Strings
    rows: Array
    vectors: Array
    continues: Flags | None = None
    skipped: int = 0


def standardized(table: VectorTable, other_bytes: int) -> tuple[Array, Array]:
    """Return (R, d) 8-bit vectors, and (d) what a step of 1 stands for in each dimension.

    Each vector is scaled to length 1, centred and projected on the first d principal components.
    All are then scaled alike, so that the mean square length is LENGTH².
    """
    vectors = table.vectors
    # Words are sampled by frequency. The order of pieces may be by script or length.
    step = 1 if table.continues is None else -(-len(vectors) // SAMPLE_ROWS)
    sample = vectors[: step * SAMPLE_ROWS : step]
    mean, variances, axes = _principal_components(sample)
    width = (MAX_BYTES - other_bytes) // len(vectors)
    width = min(max(width, MIN_WIDTH if table.continues is None else 1), MAX_WIDTH)
    variances, axes = variances[:width], axes[:, :width]
    deviations = np.sqrt(variances)
    # Six deviations fill 8 bits. Values beyond that are rare, and are clipped.
    projection = axes * (127 / 6 / deviations)
    stored = np.empty((len(vectors), len(variances)), np.int8)
    for start in range(0, len(vectors), _BLOCK_ROWS):
        block = (_unit(vectors[start : start + _BLOCK_ROWS]) - mean) @ projection
        stored[start : start + _BLOCK_ROWS] = np.rint(block, out=block).clip(-127, 127, out=block)
    return stored, (deviations * LENGTH / np.linalg.norm(deviations) * 6 / 127).astype(np.float32)


def _unit(vectors: Array) -> Doubles:
    unit: Doubles = vectors.astype(np.float64)
    lengths = np.sqrt(np.einsum("rd,rd->r", unit, unit))
    if not np.isfinite(lengths).all():
        raise TemplateError("some vectors are not finite", "Download or train them again.")
    if unit.shape[1] > 2:  # In fewer dimensions, the length is much of what a vector says.
        unit /= np.maximum(lengths, 1e-30)[:, None]
    return unit


def _principal_components(sample: Array) -> tuple[Doubles, Doubles, Doubles]:
    """Return the mean, the variances in falling order, and their axes as columns.

    This is in double precision, so that what differs between builds of BLAS is far below 8 bits.
    """
    width = sample.shape[1]
    mean, products = np.zeros(width), np.zeros((width, width))
    for start in range(0, len(sample), _BLOCK_ROWS):
        block = _unit(sample[start : start + _BLOCK_ROWS])
        mean += block.sum(axis=0) / len(sample)
        products += block.T @ block / len(sample)
    variances, axes = np.linalg.eigh(products - np.outer(mean, mean))
    kept = np.flatnonzero(variances > 1e-9 * products.trace())[::-1]
    if not len(kept):
        raise TemplateError("all the words have the same vector", "Give vectors that differ.")
    axes = axes[:, kept]
    return (
        mean,
        variances[kept],
        axes * np.sign(axes[np.abs(axes).argmax(axis=0), range(len(kept))]),
    )
