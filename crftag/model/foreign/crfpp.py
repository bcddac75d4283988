"""CRF++'s text model: a header, labels, templates, features and weights, with blank lines between.

A feature's line gives where its weights start: L of them for a U feature, and L² for a B feature.
"""

from __future__ import annotations

import re
from itertools import accumulate

import numpy as np

from crftag.errors import ModelError
from crftag.kernels.arrays import Doubles
from crftag.model.foreign.common import (
    ForeignModel,
    ForeignWeights,
    check_labels,
    damaged,
    in_blocks,
)

_BINARY = (100).to_bytes(4, "little")
_HEADER = rb"version: (\d{1,9})\ncost-factor: \S+\nmaxid: (\d{1,18})\nxsize: \d+"
_WEIGHTS_AT_ONCE = 1 << 22  # in bytes


def recognises(start: bytes) -> bool:
    return start.startswith((b"version: ", _BINARY))


def read(data: bytes) -> ForeignModel:
    if data.startswith(_BINARY):
        raise ModelError(
            "this looks like a binary model of CRF++",
            "Import its text form, which `crf_learn -t` writes beside it as MODEL.txt.",
        )
    if re.match(rb"[^\n]*\r\n", data):
        data = data.replace(b"\r\n", b"\n")
    *sections, weights = data.split(b"\n\n", 4)
    if len(sections) < 4 or not weights.endswith(b"\n"):
        raise damaged("it is cut short")
    # Each section starts two lines after the last line of the one before.
    lines = list(accumulate((section.count(b"\n") + 2 for section in sections), initial=1))
    if not (header := re.fullmatch(_HEADER, sections[0])):
        raise damaged("its header is not CRF++'s", 1)
    if int(header[1]) // 100 != 1:
        raise ModelError(f"the model has CRF++'s format {int(header[1])}", "crftag reads 100.")
    labels, patterns, features = (section.split(b"\n") for section in sections[1:])
    check_labels(len(labels))
    values = _weights(weights, lines[4])
    if len(values) != int(header[2]):
        raise damaged(f"it has {len(values):,} weights and should have {int(header[2]):,}")
    if not all(pattern.startswith((b"U", b"B")) for pattern in patterns):
        raise damaged("a template starts with neither U nor B", lines[2])
    return ForeignModel(
        "crfpp", labels, patterns, *_features(features, lines[3], len(labels), values)
    )


def _weights(text: bytes, line: int) -> Doubles:
    pieces, start, text = [], 0, text.rstrip() + b"\n"
    while start < len(text):
        end = text.find(b"\n", start + _WEIGHTS_AT_ONCE) + 1 or len(text)
        numbers: list[float] = []
        try:
            numbers.extend(map(float, text[start : end - 1].split(b"\n")))
        except ValueError:
            raise damaged("a weight is not a number", line + len(numbers)) from None
        pieces.append(np.array(numbers))
        start, line = end, line + len(numbers)
    return np.concatenate(pieces)


def _features(
    lines: list[bytes], first_line: int, labels: int, values: Doubles
) -> tuple[ForeignWeights, ForeignWeights]:
    """Return the state and the transition features, whose blocks must cover all the weights."""
    kinds: dict[bytes, tuple[list[bytes], list[int]]] = {b"U": ([], []), b"B": ([], [])}
    for number, line in enumerate(lines, first_line):
        start, _, name = line.partition(b" ")
        if not start.isdigit() or len(start) > 18 or name[:1] not in kinds:
            raise damaged("expected a number and a feature", number)
        kinds[name[:1]][0].append(name)
        kinds[name[:1]][1].append(int(start))
    blocks = [
        (names, np.array(starts, np.int64), size)
        for (names, starts), size in zip(kinds.values(), (labels, labels * labels), strict=True)
    ]
    starts = np.sort(np.concatenate([starts for _, starts, _ in blocks]))
    ends = np.sort(np.concatenate([starts + size for _, starts, size in blocks]))
    if not np.array_equal(np.append(starts, len(values)), np.append(0, ends)):
        raise damaged("its features do not match its weights")
    places = np.flatnonzero(values)
    state, transition = (in_blocks(*block, places, values[places]) for block in blocks)
    return state, transition
