"""Features as 64-bit hashes of their names, which are spelt only on demand."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from crftag import kernels
from crftag.kernels.arrays import Array, Floats, Hashes, Ids, Offsets, Strings


def keys_of(names: Strings) -> Hashes:
    return kernels.hashing.hash_strings(names)


@dataclass(frozen=True, eq=False)
class Keys:
    """The features of T tokens: those of token t are `keys[offsets[t]:offsets[t + 1]]`.

    values: beside `keys`; None means all ones.
    spell: returns the names of the keys at some positions.
    lines: returns for each key the index of its line in `Template.lines`.
    """

    offsets: Offsets
    keys: Hashes
    values: Floats | None
    spell: Callable[[Array], Strings]
    lines: Callable[[], Ids]

    @staticmethod
    def from_names(offsets: Offsets, names: Strings, values: Floats | None = None) -> Keys:
        """Return the keys of features that the caller has named. They all count as line 0."""
        return Keys(
            np.ascontiguousarray(offsets, np.int64),
            keys_of(names),
            None if values is None else np.ascontiguousarray(values, np.float32),
            names.take,
            lambda: np.zeros(len(names), np.int32),
        )

    def names(self) -> Strings:
        return self.spell(np.arange(len(self.keys)))
