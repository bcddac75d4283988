"""Output that has more than its items, as a JSON array has brackets and a table a header."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from crftag.errors import CorpusError


class Frame(NamedTuple):
    """What goes before, between and after the items. Those of one output need the same `shape`."""

    opening: bytes = b""
    separator: bytes = b""
    closing: bytes = b""
    shape: object = None


class OutputChunk(NamedTuple):
    """The output for one block. Its frame is used if it is the first."""

    items: Sequence[bytes]
    frame: Frame = Frame()
    source: str | None = None


def check_shape(first: Frame, piece: OutputChunk) -> None:
    if piece.frame.shape != first.shape:
        raise CorpusError(
            "its shape or columns differ from those of the first file",
            "Give the files one at a time, or choose another format for the output.",
            piece.source,
        )


def framed(pieces: Iterable[OutputChunk], empty: Frame) -> Iterator[bytes]:
    """Yield each piece at once, and at last the closing. empty: the frame if there is no piece."""
    frame, started = None, False
    for piece in pieces:
        opening = piece.frame.opening if frame is None else b""
        frame = frame or piece.frame
        check_shape(frame, piece)
        separator = frame.separator if started and piece.items else b""
        started |= bool(piece.items)
        yield opening + separator + frame.separator.join(piece.items)
    yield empty.opening + empty.closing if frame is None else frame.closing
