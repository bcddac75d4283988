"""Building text in bulk: numbers, JSON strings, and rows made of them.

The strings of a result lie end to end and fill its `data`.
"""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from itertools import pairwise

from crftag.kernels.arrays import Doubles, Offsets, Strings

# What JSON allows unescaped, but a terminal would act on or a reader of lines would split at.
_UNSAFE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def escaped(strings: Strings) -> Strings:
    """Return UTF-8 strings as they are written between the quotes of a JSON string."""
    texts = (json.dumps(text, ensure_ascii=False)[1:-1] for text in strings.to_texts())
    return Strings.from_texts(_UNSAFE.sub(lambda at: f"\\u{ord(at[0]):04x}", t) for t in texts)


def integers(values: Offsets) -> Strings:
    """Return non-negative integers in decimal."""
    return Strings.from_texts(map(str, values.tolist()))


def probabilities(values: Doubles, prefixes: Strings, fixed: bool) -> Strings:
    """Return a string for each row of (N, K) values from 0 to 1: prefix, value, prefix, value...

    A value has six decimal places if `fixed`, and otherwise six significant digits.
    """

    def spelt(value: float) -> bytes:
        if fixed:
            return b"%.6f" % value
        text = b"%.6g" % (value if value >= 1e-300 else 0)
        return text + b".0" if text in (b"0", b"1") else text

    before = prefixes.to_bytes()
    return Strings.from_bytes(
        [b"".join(map(bytes.__add__, before, map(spelt, row))) for row in values.tolist()]
    )


def concatenated(parts: Sequence[Strings | bytes]) -> Strings:
    """Return N strings, each made of its string from every part. Plain bytes are repeated."""
    count = next(len(part) for part in parts if isinstance(part, Strings))
    columns = [[part] * count if isinstance(part, bytes) else part.to_bytes() for part in parts]
    return Strings.from_bytes([b"".join(row) for row in zip(*columns, strict=True)])


def joined(strings: Strings, offsets: Offsets, separator: bytes) -> Strings:
    """Return a string for each run `strings[offsets[n]:offsets[n + 1]]`, which may be empty."""
    items = strings.to_bytes()
    return Strings.from_bytes([separator.join(items[a:b]) for a, b in pairwise(offsets.tolist())])
