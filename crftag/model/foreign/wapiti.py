"""Wapiti's model: patterns, labels and observations as counted strings, then `index=weight` lines.

The observations take their weights in order: L for `u`, L² for `b`, and both in turn for `*`.
"""

from __future__ import annotations

import re

import numpy as np

from crftag.errors import ModelError
from crftag.kernels.arrays import Array, offsets_of
from crftag.model.foreign.common import ForeignModel, check_labels, damaged, in_blocks

_MODEL = re.compile(rb"#mdl#(?:(\d)#)?(\d{1,18})\n")
_READER = re.compile(rb"#rdr#(\d{1,18})/\d{1,18}(?:/(\d))?\n")
_LIST = re.compile(rb"#qrk#(\d{1,18})\n")
_LENGTH = re.compile(rb"(\d{1,18}):")
# Wapiti writes hexadecimal weights and reads decimal ones too, which wapiti-ruby writes. The point
# is that of the writer's locale.
_HEXADECIMAL = rb"[-+]?0[xX][0-9a-fA-F]+(?:[.,][0-9a-fA-F]*)?(?:[pP][-+]?\d{1,4})?"
_DECIMAL = rb"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d{1,4})?"
_WEIGHT = re.compile(rb"(\d{1,18})= *(?:(%b)|(%b))[ \t]*\n" % (_HEXADECIMAL, _DECIMAL))
_MAXENT, _CRF = b"0", b"2"
_RETRAIN = "Train a CRF with `crftag train`, which takes Wapiti's patterns."


def recognises(start: bytes) -> bool:
    return start.startswith(b"#mdl#")


class _Cursor:
    def __init__(self, data: bytes) -> None:
        self.data, self.at = data, 0

    def expect(self, pattern: re.Pattern[bytes], what: str) -> re.Match[bytes]:
        if not (match := pattern.match(self.data, self.at)):
            raise self.error(f"expected {what}")
        self.at = match.end()
        return match

    def string(self, what: str) -> bytes:
        length = int(self.expect(_LENGTH, what)[1])
        start, end = self.at, self.at + length
        if self.data[end : end + 2] != b",\n":
            raise self.error(f"{what} does not have the length that it gives")
        self.at = end + 2
        return self.data[start:end]

    def strings(self, what: str) -> list[bytes]:
        return [self.string(what) for _ in range(int(self.expect(_LIST, "a #qrk# line")[1]))]

    def error(self, detail: str) -> ModelError:
        cut = self.data.find(b"\n", self.at) < 0
        return damaged("it is cut short" if cut else detail, self.data.count(b"\n", 0, self.at) + 1)


def read(data: bytes) -> ForeignModel:
    cursor = _Cursor(data.replace(b"\r\n", b"\n") if re.match(rb"[^\n]*\r\n", data) else data)
    kind, weights = cursor.expect(_MODEL, "a #mdl# line").groups()
    count, one_token_a_sentence = cursor.expect(_READER, "a #rdr# line").groups()
    # Maxent is decoded as a CRF is, but a MEMM normalises at each token.
    if kind not in (None, _MAXENT, _CRF):
        raise ModelError("the model is a MEMM, not a CRF", _RETRAIN)
    if one_token_a_sentence not in (None, b"0"):
        raise ModelError("the model was trained with --me, on tokens without sentences", _RETRAIN)
    if not int(count):
        raise ModelError("the model was trained without patterns", _RETRAIN)
    patterns = [cursor.string("a pattern") for _ in range(int(count))]
    labels = cursor.strings("a label")
    check_labels(len(labels))
    observations = cursor.strings("an observation")
    places, values = _weights(cursor, int(weights))

    kinds = np.frombuffer(b"".join(name[:1] or b"?" for name in observations), np.uint8)
    is_state, is_transition = np.isin(kinds, list(b"u*")), np.isin(kinds, list(b"b*"))
    if not (is_state | is_transition).all():
        raise damaged("an observation does not start with u, b or *")
    size = len(labels)
    starts = offsets_of(is_state * size + is_transition * size**2)
    if places.max(initial=-1) >= starts[-1]:
        raise damaged("a weight belongs to no observation")
    state, transition = (
        in_blocks(
            [observations[row] for row in np.flatnonzero(has)], at[has], width, places, values
        )
        for has, at, width in (
            (is_state, starts[:-1], size),
            (is_transition, starts[1:] - size**2, size**2),
        )
    )
    return ForeignModel("wapiti", labels, patterns, state, transition)


def _weights(cursor: _Cursor, count: int) -> tuple[Array, Array]:
    places, values = [], []
    for _ in range(count):
        place, hexadecimal, decimal = cursor.expect(_WEIGHT, "a weight").groups()
        places.append(int(place))
        text = (hexadecimal or decimal).decode().replace(",", ".")
        try:
            values.append(float.fromhex(text) if hexadecimal else float(text))
        except OverflowError:
            values.append(np.inf)
    if cursor.data[cursor.at :].strip():
        raise cursor.error(f"it has more data after its {count:,} weights")
    return np.array(places, np.int64), np.array(values, np.float64)
