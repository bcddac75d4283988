"""A file or a pipe as a stream of whole lines of UTF-8."""

from __future__ import annotations

import codecs
import os
import stat
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np

from crftag import kernels
from crftag.corpus import limits
from crftag.errors import CorpusError, EncodingError, ReadError
from crftag.files import FilePath, is_empty_pipe, open_text
from crftag.frozen import dataclass
from crftag.kernels.arrays import Offsets, Strings

_START_BYTES = 1 << 14
_PREVIEW_LINES = 20_000
_PREVIEW_BYTES = 4 << 20
_BINARY_FORMATS = {
    b"PK\x03\x04": ("a zip archive or a workbook", "Unpack it, or save the sheet as CSV."),
    b"\xd0\xcf\x11\xe0": ("an Office document", "Save it as CSV or plain text."),
    b"\x28\xb5\x2f\xfd": ("compressed with zstd", "Unpack it, or pipe it through zstdcat."),
    b"\x89CRFTAG": ("a crftag model", "Name a model with -m, and give text here."),
    b"PAR1\x15": ("a Parquet table", "Export it as JSON Lines."),
}


@dataclass(frozen=True, eq=False)
class Lines:
    """N consecutive lines, of which the first has number `first`, counting from 1.

    offsets: (N + 1) their boundaries in the data, line ends included.
    content: each without its line end, byte order mark and trailing padding.
    """

    offsets: Offsets
    content: Strings
    first: int

    @staticmethod
    def split(data: bytes, first: int) -> Lines:
        return Lines(*kernels.text.split_lines(data), first)

    def __len__(self) -> int:
        return len(self.content)

    @property
    def data(self) -> bytes:
        return self.content.data

    def part(self, start: int, stop: int) -> Lines:
        content = self.content.take(slice(start, stop))
        return Lines(self.offsets[start : stop + 1], content, self.first + start)

    def raw(self) -> bytes:
        return self.data[self.offsets[0] : self.offsets[-1]]

    def text(self, index: int) -> str:
        return self.data[self.content.starts[index] : self.content.ends[index]].decode()

    def padded_ends(self, ends: Offsets) -> Offsets:
        """Move ends of content past any trailing padding, up to the line ends."""
        data = np.frombuffer(self.data, np.uint8)
        after = data.take(ends, mode="clip")
        padded = np.flatnonzero((after != ord("\n")) & (after != ord("\r")))
        if len(padded):
            breaks = np.append(np.flatnonzero((data == ord("\n")) | (data == ord("\r"))), len(data))
            ends = ends.copy()
            ends[padded] = breaks[breaks.searchsorted(ends[padded])]
        return ends

    def tab_counts(self) -> Offsets:
        """Return how many tabs each line has, with those that end it."""
        tabs = np.flatnonzero(np.frombuffer(self.data, np.uint8) == ord("\t"))
        return np.diff(tabs.searchsorted(self.offsets))

    def blanks(self) -> Offsets:
        return np.flatnonzero(self.content.starts == self.content.ends)


class Source:
    """The lines of a corpus file. With `eager`, lines are yielded whenever a pipe runs empty.

    mark: the file's UTF-8 byte order mark, if it has one. newline: the ending of its first line.
    """

    def __init__(
        self, file: IO[bytes], name: str, encoding: str | None, eager: bool, errors: str = "strict"
    ) -> None:
        self.name = name
        self.chunk_bytes = 1 << 17
        self.newline = b"\n"
        self.preview_cut = False
        self._blank_from = 1  # the line after the last that held anything
        self._pipe = _pipe_of(file) if eager else None
        self._ahead: deque[Lines] = deque()
        try:
            self.encoding, head, chunks = open_text(file, encoding, errors)
        except (ReadError, OSError) as error:
            raise self._located(error, None) from None
        for magic, (kind, remedy) in _BINARY_FORMATS.items():
            if head.startswith(magic):
                raise self.error(f"the file is {kind}", remedy)
        self.mark = codecs.BOM_UTF8 if head.startswith(codecs.BOM_UTF8) else b""
        self._unread = _without_nul(chunks)
        self._start = b""
        self._failure: ReadError | OSError | None = None  # met by `start`, and raised in its turn
        self._chunks = self._whole_lines(self._pieces())

    def error(self, problem: str, remedy: str, line: int | None = None) -> CorpusError:
        return CorpusError(problem, remedy, self.name, line)

    def start(self, undecided: Callable[[bytes], bool]) -> bytes:
        """Return the first bytes, reading on while they are `undecided`. Call it before `preview`.

        Unlike a line, this is short however long the first line is.
        """
        try:
            while len(self._start) < _START_BYTES and self._failure is None:
                if self._start and not undecided(self._start):
                    break
                if (piece := next(self._unread, None)) is None:
                    break
                self._start += piece
        except (ReadError, OSError) as error:
            self._failure = error
        return self._start

    def pieces(self) -> Iterator[bytes]:
        """Yield the text in pieces that ignore line ends, in place of any reading by lines."""
        line = 1
        try:
            for piece in self._pieces():
                yield piece
                line += piece.count(b"\n")
        except (ReadError, OSError) as error:
            raise self._located(error, line) from None

    def _pieces(self) -> Iterator[bytes]:
        yield self.start(lambda start: False)
        if self._failure is not None:
            raise self._failure
        yield from self._unread

    def preview(self, waiting: bool = True) -> Iterator[str]:
        """Yield the first lines without consuming them, reading no further than is asked.

        waiting: whether to ask an eager pipe for more than it has given so far.
        """
        chunk = count = size = 0
        while True:
            if chunk == len(self._ahead):
                if self._pipe is not None and not waiting:
                    return
                if (lines := next(self._chunks, None)) is None:
                    return
                self._ahead.append(lines)
            lines = self._ahead[chunk]
            for index in range(len(lines)):
                text = lines.text(index)
                yield text
                count, size = count + 1, size + len(text)
                if count >= _PREVIEW_LINES or size >= _PREVIEW_BYTES:
                    self.preview_cut = True
                    return
            chunk += 1

    def may_wait_after(self, line: int) -> bool:
        """Whether this previewed line is the last that an eager pipe has given so far."""
        last = self._ahead[-1]
        return self._pipe is not None and line == last.first + len(last) - 1

    def tab_counts(self) -> list[int]:
        """Return how many tabs each previewed line has."""
        return [count for lines in self._ahead for count in lines.tab_counts().tolist()]

    def chunks(self) -> Iterator[Lines]:
        """Yield all the lines, some at a time."""
        while self._ahead:
            yield self._ahead.popleft()
        yield from self._chunks

    def paragraphs(self) -> Iterator[Lines]:
        """Yield all the lines, in runs that end with a blank line or with the file."""
        held: list[bytes] = []
        first, size = 1, 0
        for lines in self.chunks():
            blanks = lines.blanks()
            cut = int(blanks[-1]) + 1 if len(blanks) else 0
            if cut:
                whole = lines.part(0, cut)
                yield Lines.split(b"".join([*held, whole.raw()]), first) if held else whole
                held, first, size = [], lines.first + cut, 0
            if cut < len(lines):
                held.append(lines.part(cut, len(lines)).raw())
                size += len(held[-1])
                count = lines.first + len(lines) - first
                # Comments are lines too; the exact count of tokens is checked once they are known.
                if count > 1.1 * limits.SENTENCE_TOKENS or size > limits.SENTENCE_BYTES:
                    raise limits.long_sentence(self.name, first)
        if held:
            yield Lines.split(b"".join(held), first)

    def _whole_lines(self, pieces: Iterator[bytes]) -> Iterator[Lines]:
        held = bytearray()
        first, whole = 1, 0  # The first `whole` bytes of `held` are complete lines.
        try:
            for piece in pieces:
                # A CR at the very end may be the first half of a line end.
                end = max(piece.rfind(b"\n"), piece.rstrip(b"\r").rfind(b"\r")) + 1
                unfinished = len(held) - whole
                if unfinished + len(piece) > limits.LINE_BYTES:
                    rest = (piece.splitlines() or [b""])[0]
                    if unfinished + len(rest) > limits.LINE_BYTES:
                        raise limits.long_line(self.name, first + _count_line_ends(held[:whole]))
                if end or (held.endswith(b"\r") and piece.strip(b"\r")):
                    whole = len(held) + end
                held += piece
                if piece.endswith(b"\r\r") and held.endswith(b"\r" * (limits.BLANK_LINES + 2)):
                    line = first + _count_line_ends(held.rstrip(b"\r")) + 1
                    raise limits.many_blank_lines(self.name, line)
                while whole and (whole > self.chunk_bytes or self._pipe_is_empty()):
                    cut = _cut(held, self.chunk_bytes, whole) if whole > self.chunk_bytes else whole
                    lines = self._lines(bytes(memoryview(held)[:cut]), first)
                    del held[:cut]
                    first, whole = first + len(lines), whole - cut
                    yield lines
        except (ReadError, OSError) as error:
            raise self._located(error, first + _count_line_ends(held)) from None
        if held:
            yield self._lines(bytes(held), first)

    def _lines(self, data: bytes, first: int) -> Lines:
        lines = Lines.split(data, first)
        if first == 1:
            ending = data[: lines.offsets[1]]
            self.newline = next((end for end in (b"\r\n", b"\r") if ending.endswith(end)), b"\n")
        filled = (lines.content.starts < lines.content.ends).tobytes()
        if first + len(filled) - len(filled.lstrip(b"\0")) - self._blank_from > limits.BLANK_LINES:
            raise limits.many_blank_lines(self.name, self._blank_from)
        if used := len(filled.rstrip(b"\0")):
            self._blank_from = first + used
        return lines

    def _pipe_is_empty(self) -> bool:
        return self._pipe is not None and is_empty_pipe(self._pipe)

    def _located(self, error: ReadError | OSError, line: int | None) -> CorpusError:
        if isinstance(error, OSError):
            return _unreadable(self.name, error)
        return self.error(error.problem, error.remedy, line)


@contextmanager
def opened(
    path: FilePath, encoding: str | None, eager: bool, errors: str = "strict"
) -> Iterator[Source]:
    """Open a file, or standard input for `-`. `errors` is as in `bytes.decode`."""
    name = os.fspath(path)
    if name == "-":
        if sys.stdin is None:
            raise CorpusError("standard input is closed", "Name a file to read.")
        # Unbuffered, so that polling is accurate and a waiting thread holds no lock at exit.
        stdin = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
        yield Source(stdin, "<stdin>", encoding, eager, errors)
        return
    try:
        file = open(name, "rb", buffering=0)  # noqa: SIM115
    except (OSError, ValueError) as error:
        raise _unreadable(name, error) from None
    with file:
        yield Source(file, name, encoding, eager, errors)


def _without_nul(chunks: Iterator[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        text, nul, _ = chunk.partition(b"\0")
        yield text
        if nul:
            remedy = "If it is UTF-16, give --encoding utf-16."
            raise EncodingError("the file has a NUL byte, so it is not text", remedy)


def _pipe_of(file: IO[bytes]) -> int | None:
    try:
        return None if stat.S_ISREG(os.fstat(file.fileno()).st_mode) else file.fileno()
    except OSError:
        return None


def _cut(data: bytearray, size: int, whole: int) -> int:
    """Return a line end near `size`. Prefer a blank line: `paragraphs` then copies nothing."""
    for gap in (b"\n\n", b"\n\r\n", b"\n\t\n", b"\n"):
        if (at := data.rfind(gap, max(size - (1 << 14), size // 2), size)) >= 0:
            return at + len(gap)
    return data.find(b"\n", size, whole) + 1 or whole


def _count_line_ends(data: bytearray) -> int:
    return len(Lines.split(bytes(data) + b".", 1)) - 1


def _unreadable(name: str, error: Exception) -> CorpusError:
    is_folder = os.path.isdir(name)  # Windows denies access to one.
    remedy = "Name the files in it." if is_folder else "Check the path and the file's permissions."
    return CorpusError(f"cannot read: {getattr(error, 'strerror', None) or error}", remedy, name)
