"""Names for the array types that cross the kernel interface, and byte strings as arrays."""

from __future__ import annotations

import weakref
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from crftag.frozen import dataclass

if TYPE_CHECKING:
    from numpy.typing import NDArray

Array: TypeAlias = "NDArray[Any]"
Flags: TypeAlias = "NDArray[np.bool_]"
Ids: TypeAlias = "NDArray[np.int32]"
Offsets: TypeAlias = "NDArray[np.int64]"
Hashes: TypeAlias = "NDArray[np.uint64]"
Floats: TypeAlias = "NDArray[np.float32]"
Doubles: TypeAlias = "NDArray[np.float64]"

_widened: dict[object, Offsets] = {}


def widened(array: Array) -> Array:
    """Return 32-bit integers as 64-bit ones, in a copy that lives as long as their memory does.

    NumPy 1 on Windows makes integers 32 bits wide by default, so the C kernels accept those there.
    """
    if array.dtype != np.int32:
        return array
    owner = array.base if isinstance(array.base, np.ndarray) else array
    key = id(owner), array.ctypes.data, array.shape, array.strides
    if key not in _widened:
        weakref.finalize(owner, _widened.pop, key, None)
    copy = _widened.setdefault(key, np.empty(array.shape, np.int64))
    copy[...] = array
    return copy


def narrowed(numbers: Array) -> Array:
    """Return numbers that are not negative in the smallest type that holds them."""
    return numbers.astype(np.min_scalar_type(int(numbers.max(initial=0))))


def offsets_of(lengths: Sequence[int] | Array) -> Offsets:
    """Return the N + 1 boundaries of N consecutive runs with these lengths."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=offsets[1:])
    return offsets


def ranges(starts: Array, lengths: Array) -> Offsets:
    """Return start, start + 1, ... for the length of each range, one range after another."""
    offsets = offsets_of(lengths)
    places: Offsets = np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])
    return places


@dataclass(frozen=True, eq=False)
class Strings:
    """Byte strings without an object for each: string i is `data[starts[i]:ends[i]]`."""

    data: bytes
    starts: Offsets
    ends: Offsets

    @staticmethod
    def from_bytes(items: Sequence[bytes]) -> Strings:
        offsets = offsets_of(np.fromiter(map(len, items), np.int64, len(items)))
        return Strings(b"".join(items), offsets[:-1], offsets[1:])

    @staticmethod
    def from_texts(items: Iterable[str]) -> Strings:
        return Strings.from_bytes([item.encode("utf-8", "surrogatepass") for item in items])

    def __len__(self) -> int:
        return len(self.starts)

    def take(self, which: Array | slice) -> Strings:
        if isinstance(which, np.ndarray) and which.dtype.kind == "i":  # quicker than indexing
            which = which.astype(np.intp, copy=False)
            return Strings(self.data, self.starts.take(which), self.ends.take(which))
        return Strings(self.data, self.starts[which], self.ends[which])

    def to_bytes(self) -> list[bytes]:
        data = self.data
        return [data[a:b] for a, b in zip(self.starts.tolist(), self.ends.tolist(), strict=True)]

    def to_texts(self) -> list[str]:
        data, bounds = self.data, zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        return [data[a:b].decode("utf-8", "surrogatepass") for a, b in bounds]
