"""The types of value that a template's keys take, each with its check and its JSON Schema."""

from __future__ import annotations

import math
import re
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from crftag.corpus.formats.table import TOKENIZERS
from crftag.display import quoted
from crftag.errors import TemplateError
from crftag.kernels.lattice import WIDEST_BEAM
from crftag.labels import parts
from crftag.normalization import nfc

REQUIRED = object()


class Option(NamedTuple):
    """`parse` takes text, or a list of texts, and returns the value or raises ValueError.

    Values come as text because what a YAML scalar means depends on what is expected of it.
    """

    expected: str
    parse: Callable[[Any], Any]
    schema: Mapping[str, Any]
    default: Any = REQUIRED

    def check(self, key: str, value: object) -> Any:
        many = isinstance(value, list) and all(isinstance(item, str) for item in value)
        try:
            if isinstance(value, str) or (many and "anyOf" in self.schema):
                return self.parse(value)
        except TemplateError:
            raise
        except ValueError:
            pass
        found = f", not {quoted(value)}" if isinstance(value, str) else ""
        raise TemplateError(f"{key} must be {self.expected}{found}")

    def with_default(self, default: object) -> Option:
        return self._replace(default=default)


def unknown_name(kind: str, name: str, valid: Iterable[str]) -> TemplateError:
    """Return the error for a name that is not valid, and suggest the closest valid one."""
    from difflib import get_close_matches

    names = list(valid)
    near = get_close_matches(name[:100].lower(), names, 1)
    remedy = f'Did you mean "{near[0]}"?' if near else f"Choose from: {', '.join(names[:40])}."
    if name.partition(":")[0] in names:
        remedy = "Put a space after the colon."
    return TemplateError(f"unknown {kind} {quoted(name)}", remedy)


def _within(value: Any, low: float, high: float) -> Any:
    if not low <= value <= high:
        raise ValueError(value)
    return value


def integer(low: int, high: int) -> Option:
    return Option(
        f"a whole number from {low:,} to {high:,}",
        lambda text: _within(int(text), low, high),
        {"type": "integer", "minimum": low, "maximum": high},
    )


def real(low: float) -> Option:
    return Option(
        f"a number that is {low} or more, such as 0.1",
        lambda text: _within(float(text), low, math.nextafter(math.inf, 0)),
        {"type": "number", "minimum": low},
    )


def choice(*names: str) -> Option:
    return Option(
        f"one of {', '.join(names)}", lambda text: names[names.index(text)], {"enum": list(names)}
    )


def parse_range(text: str, low: int, high: int) -> range:
    """Return the numbers that `3` or `-2..2` stands for."""
    first, dots, last = text.partition("..")
    start = _within(int(first), low, high)
    return range(start, _within(int(last), start, high) + 1 if dots else start + 1)


def _as_list(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def _sizes(value: str | list[str]) -> list[int]:
    sizes = sorted({size for item in _as_list(value) for size in parse_range(item, 1, 100)})
    _within(len(sizes), 1, 100)
    return sizes


def _window(text: str) -> str:
    offsets = parse_range(text, -100, 100)
    return f"{offsets[0]}..{offsets[-1]}"


def _boolean(text: str) -> bool:
    return ("false", "true", "no", "yes", "off", "on").index(text.lower()) % 2 == 1


def _nonempty(text: str) -> str:
    _within(len(text), 1, math.inf)
    return text


def _pattern(text: str) -> str:
    text = nfc(_nonempty(text))
    if len(text) > 2 and text[0] in "\u2018\u201c" and text[-1] in "\u2019\u201d":
        raise TemplateError(
            f"the pattern {quoted(text)} is between curly quotes, as a word processor types them",
            "Use straight single quotes. If the curly ones are to be matched, put ( ) around it.",
        )
    try:
        with warnings.catch_warnings():
            # Python warns about [[:alpha:]] and the like, and then reads them as something else.
            warnings.simplefilter("error", FutureWarning)
            re.compile(text)
    except (re.error, FutureWarning, OverflowError, RecursionError, ValueError) as error:
        raise TemplateError(
            f"the pattern {quoted(text)} is not a regular expression: {error}",
            "Use Python's syntax, in single quotes.",
        ) from None
    return text


def _one_or_many(item: Mapping[str, Any]) -> dict[str, Any]:
    return {"anyOf": [item, {"type": "array", "items": item}]}


_RANGE = {"type": ["integer", "string"], "pattern": r"^[-+]?\d+ *(\.\. *[-+]?\d+)?$"}
TEXT = Option("text", nfc, {"type": ["string", "number", "boolean"]})
NONEMPTY_TEXT = Option("text that is not empty", _nonempty, TEXT.schema)
NAMES = Option("a name or a list of names", _as_list, _one_or_many({"type": "string"}))
BOOLEAN = Option("true or false", _boolean, {"type": "boolean"})
PATTERN = Option("a regular expression in single quotes", _pattern, TEXT.schema)
SIZES = Option(
    "a length from 1 to 100, or several: [1, 2, 3] or 1..3", _sizes, _one_or_many(_RANGE)
)
WINDOW = Option("a range of offsets within 100 tokens, such as -4..-1", _window, _RANGE)

TOKENIZE = choice(*TOKENIZERS)
TRAINING = {
    "l1": real(0),
    "l2": real(0),
    "optimizer": choice("lbfgs", "sgd", "perceptron", "pa", "arow"),
    "max_iter": integer(1, 10**9),
    "pairs": choice("auto", "seen", "all"),
    "min_count": integer(1, 10**9),
    "hash_bits": integer(1, 30),
    "seed": integer(0, 2**32 - 1),
    "tolerance": real(0),
    "learn_scheme": choice("iob1", "iob2", "ioe1", "ioe2", "iobes", "bilou", "bmes", "none"),
    "parts": Option(
        parts.EXPECTED_RULE,
        parts.checked_rule,
        {"oneOf": [{"enum": list(parts.NAMED_RULES)}, {"type": "string", "pattern": r"^[\W_]$"}]},
    ),
    "beam": integer(0, WIDEST_BEAM),
    "recall_bias": Option(
        "auto, or a number from -1000 to 1000",
        lambda text: text if text == "auto" else _within(float(text), -1000, 1000),
        {"oneOf": [{"const": "auto"}, {"type": "number", "minimum": -1000, "maximum": 1000}]},
    ),
}


def as_text(value: object) -> object:
    """Return a checked value as `Option.check` takes it, so that a stored one is checked again."""
    if isinstance(value, list):
        return [str(item) for item in value]
    return value if isinstance(value, dict) else str(value)
