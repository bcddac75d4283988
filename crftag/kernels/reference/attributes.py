"""Feature dicts as names and values, by python-crfsuite's rules.

{"k": "v"} is `k:v`, {"k": 0.5} is `k` with that value, and ["a", "b"] is `a` and `b`. A dict, list
or set under a key is read likewise, with `k:` before its names. Beyond those rules, a list or array
of numbers under a key is `k:0`, `k:1` and so on, with those values.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from crftag.kernels.arrays import Floats, Offsets, Strings

LARGEST = 1e18  # its square is still finite in single precision
DEEPEST = 50
Vectors = set[tuple[bytes, int]]  # the name and the length of each
_TEXT = (str, bytes)
_VALUES = "Give a string, a number, or a list, set or dict of them."


class UnreadableError(Exception):
    """Its arguments are the problem, the remedy, and from `flatten` the token's index."""


def flatten(tokens: list[Any], vectors: Vectors) -> tuple[Offsets, Strings, Floats | None]:
    """Return the (T + 1) boundaries of the tokens' features, their names, and values if not 1.

    The lists of numbers that it meets are noted in `vectors`.
    """
    features: list[tuple[bytes, float]] = []
    offsets = [0]
    for index, token in enumerate(tokens):
        try:
            features += of_token(token, vectors)
        except UnreadableError as error:
            raise UnreadableError(*error.args, index) from None
        offsets.append(len(features))
    values = np.array([value for _, value in features], np.float32)
    names = Strings.from_bytes([name for name, _ in features])
    return np.array(offsets, np.int64), names, None if (values == 1).all() else values


def dimensions(name: bytes, length: int) -> list[bytes]:
    return [b"%b:%d" % (name, index) for index in range(length)]


def of_token(token: Any, vectors: Vectors) -> Iterator[tuple[bytes, float]]:
    if isinstance(token, Mapping):
        for key, value in token.items():
            yield from of_entry(key, value, vectors)
    elif _is_names(token):
        yield from _named(b"", token)
    else:
        raise UnreadableError(
            f"expected the features of a token, found {token!r:.60}",
            "Give each token as a dict of features, or a list of their names.",
        )


def of_entry(
    key: Any, value: Any, vectors: Vectors, prefix: bytes = b"", depth: int = 0
) -> Iterator[tuple[bytes, float]]:
    name = prefix + _encoded(key)
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, _TEXT):
        yield name + b":" + _encoded(value), 1.0
    elif isinstance(value, Mapping):
        if depth == DEEPEST:
            raise UnreadableError(f"dicts are nested more than {DEEPEST} deep", "Flatten them.")
        for inner_key, inner_value in value.items():
            yield from of_entry(inner_key, inner_value, vectors, name + b":", depth + 1)
    elif isinstance(value, list) and value and not isinstance(value[0], _TEXT):
        vectors.add((name, len(value)))
        numbers = [_number(name, number) for number in value]
        yield from zip(dimensions(name, len(value)), numbers, strict=True)
    elif isinstance(value, list | set | frozenset):
        yield from _named(name + b":", value)
    else:
        yield name, _number(name, value)


def _is_names(token: Any) -> bool:
    if isinstance(token, np.ndarray):
        return token.ndim == 1
    return isinstance(token, Collection) and not isinstance(token, _TEXT)


def _named(prefix: bytes, items: Any) -> list[tuple[bytes, float]]:
    features = [(prefix + _encoded(item), 1.0) for item in items]
    # The order of a set changes from run to run, and would change the model's bytes.
    return sorted(features) if isinstance(items, set | frozenset) else features


def _encoded(name: Any) -> bytes:
    if not isinstance(name, _TEXT):
        raise UnreadableError(
            f"expected the name of a feature, found {name!r:.60}", "Give names as strings."
        )
    return name if isinstance(name, bytes) else name.encode("utf-8", "surrogatepass")


def _number(name: bytes, value: Any) -> float:
    try:
        if not isinstance(value, _TEXT) and abs(number := float(value)) <= LARGEST:
            return number
        remedy = f"Give finite numbers up to {LARGEST:g}, and no strings among them."
    except (TypeError, ValueError, OverflowError):
        remedy = _VALUES
    shown = name.decode(errors="backslashreplace")
    raise UnreadableError(f"the feature {shown!r:.60} has the value {value!r:.60}", remedy)
