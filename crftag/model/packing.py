"""The packed form of the weights, which is exact, and small if few of their values are distinct."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from crftag import kernels
from crftag.errors import ModelError
from crftag.features.growable_array import mapped
from crftag.kernels.arrays import Array, Floats

_COMMON = 255
_TYPES = {"used": np.uint8, "codes": np.uint8, "common": np.float32, "rare": np.float32}


def pack_values(values: Floats) -> dict[str, Array]:
    """Return the arrays that `kernels.vectors.unpack` reads."""
    used = values != 0
    listed = values[used]
    distinct, places, counts = np.unique(listed, return_inverse=True, return_counts=True)
    common = np.sort(np.argsort(-counts, kind="stable")[:_COMMON])
    table = np.full(len(distinct), _COMMON, np.uint8)
    table[common] = np.arange(len(common))
    codes = table[places]
    return {
        "used": np.packbits(used, bitorder="little"),
        "codes": codes,
        "common": np.pad(distinct[common], (0, _COMMON - len(common))),
        "rare": listed[codes == _COMMON],
    }


def unpack_values(sections: Mapping[str, Array], size: int) -> Floats:
    typed = all(sections[key].dtype == _TYPES[key] and sections[key].ndim == 1 for key in _TYPES)
    if typed and size <= 8 * len(sections["used"]):
        values = mapped((size,), np.dtype(np.float32), huge=True)
        if kernels.vectors.unpack(values, *(sections[key] for key in _TYPES)):
            return values
    raise ModelError("its list of packed weights is inconsistent")
