"""The items of a JSON file, one at a time: its lines, or the members of its array."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from crftag.corpus import limits
from crftag.corpus.detection.json_shape import Shape
from crftag.corpus.source import Source
from crftag.display import quoted
from crftag.errors import CorpusError, LimitError

_DECODER = json.JSONDecoder(parse_constant=lambda name: None)  # pandas leaves NaN for no value
_MOST_DEPTH = 200
_REMEDY = "Export the file again, or correct it."
# The parser would silently read half a surrogate pair as another character.
_ESCAPES = re.compile(rb"(?i)\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)")
_ESCAPE_BYTES = b"\\u0123456789abcdefABCDEF"


class Item(NamedTuple):
    """line: where it starts. number: its place in an array, from 1. raw: its line of JSON Lines."""

    value: Any
    line: int
    number: int | None = None
    raw: str | None = None


def items_of(source: Source, shape: Shape) -> Iterator[Item | None]:
    """Yield the items, and None where reading may have to wait."""
    return _lines(source) if shape == "lines" else _JsonParser(source, shape == "array").items()


def _lines(source: Source) -> Iterator[Item | None]:
    for lines in source.chunks():
        for line, text in enumerate(lines.content.to_texts(), lines.first):
            if not text:
                continue
            try:
                value = _DECODER.decode(text)
            except (ValueError, RecursionError) as error:
                reason = getattr(error, "msg", "too large a number, or nested too deeply")
                problem = f"not valid JSON ({reason}): {quoted(text)}"
                raise source.error(problem, "Write one object on each line.", line) from None
            yield Item(value, line, raw=text)
        yield None


class _JsonParser:
    """Builds items from ijson's events. Its own `items` takes memory by the square of the depth."""

    def __init__(self, source: Source, array: bool) -> None:
        self._source, self._top = source, int(array)
        self._line, self._first_line, self._count, self._size = 1, 1, 0, 0
        self._open: list[Any] = []  # the containers that have not ended, outermost first
        self._key = ""

    def items(self) -> Iterator[Item | None]:
        import ijson

        events = ijson.sendable_list()
        parser = ijson.basic_parse_coro(events, multiple_values=True)
        try:
            for piece in self._pieces():
                suspect = b"\\ud" in piece or b"\\uD" in piece
                for text in piece.splitlines(keepends=True):
                    if suspect and any(_ESCAPES.findall(text)):
                        raise self._error("a string holds half a surrogate pair", _REMEDY)
                    parser.send(text)
                    yield from self._built(events)
                    self._line += text.endswith((b"\n", b"\r"))
                self._size += len(piece)
                if self._size > limits.SENTENCE_BYTES:
                    problem = f"an item is over the limit of {limits.SENTENCE_BYTES >> 20} MiB"
                    raise LimitError(problem, "Split it.", self._source.name, self._line)
                yield None
            parser.close()
        except (ijson.JSONError, ValueError, ArithmeticError) as error:
            if isinstance(error, CorpusError):
                raise
            yield from self._built(events)
            reason = error.args[0] if error.args else ""
            reason = reason.decode(errors="replace") if isinstance(reason, bytes) else str(reason)
            reason = reason.partition("\n")[0].rpartition("error: ")[2].rstrip(".")
            raise self._error(f"not valid JSON ({reason})", _REMEDY) from None
        yield from self._built(events)

    def _pieces(self) -> Iterator[bytes]:
        """Yield the file in pieces that end neither inside an escape nor inside CRLF."""
        held = b""
        for piece in self._source.pieces():
            held += piece
            cut = len(held.rstrip(_ESCAPE_BYTES + b"\r"))
            if not cut and len(held) > limits.LINE_BYTES:
                raise limits.long_line(self._source.name, self._line)
            yield held[:cut]
            held = held[cut:]
        yield held

    def _built(self, events: list[tuple[str, Any]]) -> Iterator[Item]:
        stack, top = self._open, self._top
        for event, value in events:
            if event == "map_key":
                self._key = value
                continue
            if event in ("end_map", "end_array"):
                value = stack.pop()
            else:
                is_container = event in ("start_map", "start_array")
                if is_container:
                    value = {} if event == "start_map" else []
                elif type(value) is Decimal:
                    value = float(value)
                if len(stack) == top:
                    self._first_line = self._line
                elif len(stack) < top:
                    if event != "start_array":
                        raise self._error("something other than an array follows", _REMEDY)
                elif type(stack[-1]) is dict:
                    stack[-1][self._key] = value
                else:
                    stack[-1].append(value)
                if is_container:
                    stack.append(value)
                    if len(stack) > _MOST_DEPTH:
                        raise self._error(f"JSON is nested over {_MOST_DEPTH} deep", _REMEDY)
                    continue
            if len(stack) == top:
                self._count, self._size = self._count + 1, 0
                yield Item(value, self._first_line, self._count if top else None)
        events.clear()

    def _error(self, problem: str, remedy: str) -> CorpusError:
        place = f"item {self._count + 1}: " if self._top and self._open else ""
        return self._source.error(place + problem, remedy, self._line)
