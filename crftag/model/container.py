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
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from crftag.errors import ModelError
from crftag.kernels.arrays import Array

MAGIC = b"\x89CRFTAG\n"
FORMAT_VERSION = 2  # the newest that this release reads
ALIGNMENT = 64
TYPES = frozenset(["|b1", "|u1", "|i1", "<u2", "<i2", "<u4", "<i4", "<u8", "<i8", "<f4", "<f8"])

_CHECKSUM = struct.Struct("<I")  # CRC-32 of everything after it
_SIZES = struct.Struct("<IQQ")  # format version, bytes in the file, bytes in the header
_CHECKED_FROM = len(MAGIC) + _CHECKSUM.size
_HEADER_FROM = _CHECKED_FROM + _SIZES.size

Bytes = bytes | memoryview | mmap.mmap


def damaged(detail: str, source: str | None) -> ModelError:
    return ModelError(f"the model is damaged: {detail}", "Copy it again, or retrain it.", source)


def pack(
    header: Mapping[str, Any], sections: Mapping[str, Array], version: int = 1
) -> Iterator[bytes | memoryview]:
    """Yield the pieces of a file. The arrays are not copied, and one that recurs is stored once."""
    table, body, at = {}, [], 0
    offsets: dict[tuple[int, int], int] = {}
    for name, array in sorted(sections.items()):
        stored = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
        memory = stored.__array_interface__["data"][0], stored.nbytes
        offset = offsets.setdefault(memory, at) if stored.nbytes else at
        table[name] = {"type": stored.dtype.str, "shape": array.shape, "offset": offset}
        if offset != at:
            continue
        padding = bytes(-stored.nbytes % ALIGNMENT)
        body += [stored.reshape(-1).view(np.uint8).data, memoryview(padding)]
        at += stored.nbytes + len(padding)
    text = json.dumps({**header, "sections": table}, allow_nan=False, sort_keys=True).encode()
    text += b" " * (-(_HEADER_FROM + len(text)) % ALIGNMENT)
    head = _SIZES.pack(version, _HEADER_FROM + len(text) + at, len(text)) + text
    checksum = zlib.crc32(head)
    for piece in body:
        checksum = zlib.crc32(piece, checksum)
    yield MAGIC + _CHECKSUM.pack(checksum) + head
    yield from body


def unpack(data: Bytes, source: str | None) -> tuple[dict[str, Any], dict[str, Array]]:
    """Check a whole file, and return its header and read-only views of its arrays."""
    view = memoryview(data)
    header_size = _check_preamble(view, source)
    body = view[_HEADER_FROM + header_size :]
    try:
        header = json.loads(bytes(view[_HEADER_FROM : _HEADER_FROM + header_size]))
        table = header.pop("sections")
        return header, {name: _section(body, **entry) for name, entry in table.items()}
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


def _section(body: memoryview, type: str, shape: list[int], offset: int) -> Array:
    if type not in TYPES or offset < 0 or offset % ALIGNMENT or min(shape, default=0) < 0:
        raise ValueError(type, shape, offset)
    array = np.frombuffer(body, type, math.prod(shape), offset).reshape(shape)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))
