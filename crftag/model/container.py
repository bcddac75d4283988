"""The container format of a model file: a preamble, a JSON header and named, aligned arrays.

The preamble is the same in every format version, so any release can tell a damaged file from a
newer one. docs/model-file.md gives the layout.
"""

from __future__ import annotations

import json
import math
import mmap
import struct
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from operator import index
from typing import Any, TypeAlias

import numpy as np

from crftag.errors import ModelError
from crftag.frozen import dataclass
from crftag.kernels.arrays import Array

MAGIC = b"\x89CRFTAG\n"
FORMAT_VERSION = 2  # the newest that this release reads
ALIGNMENT = 64
TYPES = frozenset(["|b1", "|u1", "|i1", "<u2", "<i2", "<u4", "<i4", "<u8", "<i8", "<f4", "<f8"])
MOST_INFLATION = 64  # A stream that is shorter than its array by more than this is padded.

_CHECKSUM = struct.Struct("<I")  # CRC-32 of everything after it
_SIZES = struct.Struct("<IQQ")  # format version, bytes in the file, bytes in the header
_CHECKED_FROM = len(MAGIC) + _CHECKSUM.size
_HEADER_FROM = _CHECKED_FROM + _SIZES.size

Bytes = bytes | memoryview | mmap.mmap


def damaged(detail: str, source: str | None) -> ModelError:
    return ModelError(f"the model is damaged: {detail}", "Copy it again, or retrain it.", source)


@dataclass(frozen=True, eq=False)
class Deflated:
    """An array as a zlib stream. It is inflated when NumPy asks for it, and only then."""

    stream: Array
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    source: str | None = None

    @staticmethod
    def of(array: Array) -> Deflated:
        stream = zlib.compress(_bytes_of(array).data)
        padded = stream.ljust(-(-array.nbytes // MOST_INFLATION), b"\0")
        return Deflated(np.frombuffer(padded, np.uint8), array.dtype, array.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return self._array.astype(dtype or self.dtype, copy=bool(copy))

    @cached_property
    def _array(self) -> Array:
        inflater = zlib.decompressobj()
        with suppress(zlib.error):
            data = inflater.decompress(self.stream.data, self.nbytes + 1)
            if inflater.eof and len(data) == self.nbytes:
                return np.frombuffer(data, self.dtype.newbyteorder("<")).reshape(self.shape)
        raise damaged("a compressed section is inconsistent", self.source)


Section: TypeAlias = "Array | Deflated"


def _bytes_of(array: Array) -> Array:
    return np.ascontiguousarray(array, array.dtype.newbyteorder("<")).reshape(-1).view(np.uint8)


def pack(
    header: Mapping[str, Any],
    sections: Mapping[str, Section],
    version: int = 1,
    deflates: Callable[[str], bool] = lambda name: False,
) -> Iterator[bytes | memoryview]:
    """Yield the pieces of a file. The arrays are not copied, and one that recurs is stored once.

    deflates: whether to compress the section of some name.
    """
    table, body, at = {}, [], 0
    placed: dict[tuple[int, int], tuple[dict[str, int], Array]] = {}
    for name, section in sorted(sections.items()):
        if isinstance(section, Deflated) and not deflates(name):
            section = np.asarray(section)
        given = section.stream if isinstance(section, Deflated) else _bytes_of(section)
        memory = given.__array_interface__["data"][0], given.nbytes
        if memory not in placed or not given.nbytes:
            if deflates(name) and not isinstance(section, Deflated):
                section = Deflated.of(section)
            place, stored = {"offset": at}, given
            if isinstance(section, Deflated):
                place["deflated"], stored = len(section.stream), section.stream
            placed[memory] = place, given  # which is kept, so that its address is not used again
            padding = bytes(-stored.nbytes % ALIGNMENT)
            body += [stored.data, memoryview(padding)]
            at += stored.nbytes + len(padding)
        kind = section.dtype.newbyteorder("<").str
        table[name] = {"type": kind, "shape": section.shape, **placed[memory][0]}
    text = json.dumps({**header, "sections": table}, allow_nan=False, sort_keys=True).encode()
    text += b" " * (-(_HEADER_FROM + len(text)) % ALIGNMENT)
    head = _SIZES.pack(version, _HEADER_FROM + len(text) + at, len(text)) + text
    checksum = zlib.crc32(head)
    for piece in body:
        checksum = zlib.crc32(piece, checksum)
    yield MAGIC + _CHECKSUM.pack(checksum) + head
    yield from body


def unpack(data: Bytes, source: str | None) -> tuple[dict[str, Any], dict[str, Section]]:
    """Check a whole file, and return its header and read-only views of its arrays."""
    view = memoryview(data)
    header_size = _check_preamble(view, source)
    body = view[_HEADER_FROM + header_size :]
    try:
        header = json.loads(bytes(view[_HEADER_FROM : _HEADER_FROM + header_size]))
        table = header.pop("sections")
        # Entries that are the same get the same object, so that it is inflated once.
        distinct = {str(entry): _section(body, source, **entry) for entry in table.values()}
        return header, {name: distinct[str(entry)] for name, entry in table.items()}
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
        raise damaged("its table of contents is inconsistent", source) from None


def _check_preamble(view: memoryview, source: str | None) -> int:
    if not view or not MAGIC.startswith(view[: len(MAGIC)]):
        raise ModelError(
            "not a crftag model" if view else "the model file is empty",
            "Make one with `crftag train`, or convert another tool's with `crftag import`.",
            source,
        )
    if len(view) < _HEADER_FROM:
        raise damaged(f"it ends after {len(view)} bytes", source)
    version, size, header_size = _SIZES.unpack_from(view, _CHECKED_FROM)
    if size != len(view):
        raise damaged(f"it has {len(view):,} bytes and should have {size:,}", source)
    intact = (zlib.crc32(view[_CHECKED_FROM:]),) == _CHECKSUM.unpack_from(view, len(MAGIC))
    if version > FORMAT_VERSION:
        raise ModelError(
            f"the model has format {version}, newer than this crftag's format {FORMAT_VERSION}"
            + ("" if intact else ", or it is damaged"),
            "Upgrade crftag." if intact else "Upgrade crftag, or copy the model again.",
            source,
        )
    if not intact:
        raise damaged("its checksum is wrong", source)
    if version < 1 or (_HEADER_FROM + header_size) % ALIGNMENT:
        raise damaged("its preamble is inconsistent", source)
    return int(header_size)


def _section(
    body: memoryview,
    source: str | None,
    type: str,
    shape: list[int],
    offset: int,
    deflated: int | None = None,
) -> Section:
    if type not in TYPES or offset < 0 or offset % ALIGNMENT or min(shape, default=0) < 0:
        raise ValueError(type, shape, offset)
    if deflated is not None:
        stream, dtype = np.frombuffer(body, np.uint8, deflated, offset), np.dtype(type)
        section = Deflated(stream, dtype.newbyteorder("="), tuple(map(index, shape)), source)
        if section.nbytes > MOST_INFLATION * deflated:
            raise ValueError(shape, deflated)
        return section
    array = np.frombuffer(body, type, math.prod(shape), offset).reshape(shape)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))
