"""Output that has more than its items, as a JSON array has brackets and a table a header."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from crftag.errors import CorpusError

if TYPE_CHECKING:
    from crftag.corpus.block import Block
    from crftag.corpus.formats.table import Format
    from crftag.corpus.formats.tagged_texts import Purpose, TaggedText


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


def frame_of(target: Format, block: Block | None, purpose: Purpose) -> Frame:
    """Return the frame of an output that starts with this block, or has none."""
    return target.frame(block, purpose) if target.frame else Frame()


def text_chunk(
    target: Format, block: Block, texts: Iterable[TaggedText], purpose: Purpose
) -> OutputChunk:
    assert target.write_text is not None
    items = [target.write_text(text, purpose).encode(errors="backslashreplace") for text in texts]
    return OutputChunk(items, frame_of(target, block, purpose), block.sentences.source)


def check_shape(first: Frame, chunk: OutputChunk) -> None:
    if chunk.frame.shape != first.shape:
        raise CorpusError(
            "its shape or columns differ from those of the first file",
            "Give the files one at a time, or choose another format for the output.",
            chunk.source,
        )


def framed(chunks: Iterable[OutputChunk], empty: Frame) -> Iterator[bytes]:
    """Yield each chunk at once, and at last the closing. empty: the frame if there is no chunk."""
    frame, started = None, False
    for chunk in chunks:
        opening = chunk.frame.opening if frame is None else b""
        frame = frame or chunk.frame
        check_shape(frame, chunk)
        separator = frame.separator if started and chunk.items else b""
        started |= bool(chunk.items)
        yield opening + separator + frame.separator.join(chunk.items)
    yield empty.opening + empty.closing if frame is None else frame.closing
