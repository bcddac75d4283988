"""A file or a pipe as a stream of whole lines of UTF-8."""

from __future__ import annotations

import codecs
import os
import stat
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from itertools import chain
from typing import IO, Any

import numpy as np

from crftag import kernels
from crftag.corpus import limits
from crftag.errors import CorpusError
from crftag.files import FilePath
from crftag.kernels.arrays import Offsets, Strings

_PREVIEW_LINES = 20_000
_PREVIEW_BYTES = 4 << 20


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

    def blanks(self) -> Offsets:
        return np.flatnonzero(self.content.starts == self.content.ends)


class Source:
    """With `eager`, what a pipe holds is handed on as soon as it has no more."""

    def __init__(self, file: IO[bytes], name: str, encoding: str | None, eager: bool) -> None:
        self.name = name
        self.chunk_bytes = 1 << 17
        self.newline = b"\n"
        self.preview_cut = False
        self._pipe = _pipe_of(file) if eager else None
        self._ahead: deque[Lines] = deque()
        try:
            pieces = unpacked(iter(lambda: file.read(PIECE_BYTES), b""))
            head, pieces = peek(pieces)
        except (CorpusError, OSError) as error:
            raise self._located(error, None) from None
        self.encoding = encoding_of(head, encoding)
        self.mark = codecs.BOM_UTF8 if head.startswith(codecs.BOM_UTF8) else b""
        self._chunks = self._whole_lines(transcoded(pieces, self.encoding))

    def error(self, problem: str, remedy: str, line: int | None = None) -> CorpusError:
        return CorpusError(problem, remedy, self.name, line)

    def preview(self) -> Iterator[str]:
        """Yield the first lines without consuming them, reading no further than is asked."""
        chunk = count = size = 0
        while True:
            if chunk == len(self._ahead):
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

    def _whole_lines(self, pieces: Pieces) -> Iterator[Lines]:
        held = bytearray()
        first, whole, mark = 1, 0, self.mark
        try:
            for piece in pieces:
                if piece and mark:
                    piece, mark = piece.removeprefix(mark), b""
                # A CR at the very end may be the first half of a line end.
                end = max(piece.rfind(b"\n"), piece.rstrip(b"\r").rfind(b"\r")) + 1
                unfinished = len(held) - whole
                if unfinished + len(piece) > limits.LINE_BYTES:
                    rest = (piece.splitlines() or [b""])[0]
                    if unfinished + len(rest) > limits.LINE_BYTES:
                        raise limits.long_line(self.name, first + _ends(held[:whole]))
                if end or (held.endswith(b"\r") and piece.strip(b"\r")):
                    whole = len(held) + end
                held += piece
                while whole and (whole > self.chunk_bytes or self._is_dry()):
                    cut = _cut(held, self.chunk_bytes, whole) if whole > self.chunk_bytes else whole
                    lines = self._lines(bytes(memoryview(held)[:cut]), first)
                    del held[:cut]
                    first, whole = first + len(lines), whole - cut
                    yield lines
        except (CorpusError, OSError) as error:
            raise self._located(error, first + _ends(held)) from None
        if held:
            yield self._lines(bytes(held), first)

    def _lines(self, data: bytes, first: int) -> Lines:
        lines = Lines.split(data, first)
        if first == 1:
            ending = data[: lines.offsets[1]]
            self.newline = next((end for end in (b"\r\n", b"\r") if ending.endswith(end)), b"\n")
        return lines

    def _is_dry(self) -> bool:
        if self._pipe is None:
            return False
        import select

        try:
            return not select.select([self._pipe], [], [], 0)[0]
        except (OSError, ValueError):  # Windows cannot poll a pipe
            return True

    def _located(self, error: CorpusError | OSError, line: int | None) -> CorpusError:
        if isinstance(error, OSError):
            return _unreadable(self.name, error)
        return self.error(error.problem, error.remedy, line)


@contextmanager
def opened(path: FilePath, encoding: str | None, eager: bool) -> Iterator[Source]:
    """Open a file, or standard input for `-`."""
    name = os.fspath(path)
    if name == "-":
        if sys.stdin is None:
            raise CorpusError("standard input is closed", "Name a file to read.")
        # Unbuffered, so that polling tells the truth and a waiting thread holds no lock at exit.
        yield Source(getattr(sys.stdin.buffer, "raw", sys.stdin.buffer), "<stdin>", encoding, eager)
        return
    try:
        file = open(name, "rb", buffering=0)  # noqa: SIM115
    except (OSError, ValueError) as error:
        raise _unreadable(name, error) from None
    with file:
        yield Source(file, name, encoding, eager)


def _pipe_of(file: IO[bytes]) -> int | None:
    try:
        return None if stat.S_ISREG(os.fstat(file.fileno()).st_mode) else file.fileno()
    except OSError:
        return None


def _cut(data: bytearray, size: int, whole: int) -> int:
    """Return a line end near `size`. One after a blank line spares splitting lines again."""
    for gap in (b"\n\n", b"\n\r\n", b"\n\t\n", b"\n"):
        if (at := data.rfind(gap, max(size - (1 << 14), size // 2), size)) >= 0:
            return at + len(gap)
    return data.find(b"\n", size, whole) + 1 or whole


def _ends(data: bytearray) -> int:
    return len(Lines.split(bytes(data) + b".", 1)) - 1


def _unreadable(name: str, error: Exception) -> CorpusError:
    remedy = (
        "Name the files in it."
        if isinstance(error, IsADirectoryError)
        else "Check the path and the file's permissions."
    )
    return CorpusError(f"cannot read: {getattr(error, 'strerror', None) or error}", remedy, name)


Pieces = Iterator[bytes]
PIECE_BYTES = 1 << 16

# Longer marks come first: that of UTF-32 starts with that of UTF-16.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_FOREIGN = {
    b"PK\x03\x04": ("a zip archive or a workbook", "Unpack it, or save the sheet as CSV."),
    b"\xd0\xcf\x11\xe0": ("an Office document", "Save it as CSV or plain text."),
    b"\x28\xb5\x2f\xfd": ("compressed with zstd", "Unpack it, or pipe it through zstdcat."),
    b"\x89CRFTAG": ("a crftag model", "Name a model with -m, and give text here."),
    b"PAR1\x15": ("a Parquet table", "Export it as JSON Lines."),
}


def peek(pieces: Pieces) -> tuple[bytes, Pieces]:
    """Return enough of the start to hold any signature, and all the pieces again."""
    head = b""
    for piece in pieces:
        head += piece
        if len(head) >= 10 or b"\n" in head:
            break
    return head, chain([head], pieces)


def unpacked(pieces: Pieces) -> Pieces:
    """Decompress what starts as gzip, bzip2 or xz does, whatever the file's name."""
    head, pieces = peek(pieces)
    if head.startswith(b"\x1f\x8b"):
        return _members(pieces, "gzip", lambda: import_module("zlib").decompressobj(wbits=31))
    if head.startswith(b"BZh") and head[4:10] in (b"1AY&SY", b"\x17rE8P\x90"):
        return _members(pieces, "bzip2", import_module("bz2").BZ2Decompressor)
    if head.startswith(b"\xfd7zXZ\x00"):
        return _members(pieces, "xz", import_module("lzma").LZMADecompressor)
    for signature, (kind, remedy) in _FOREIGN.items():
        if head.startswith(signature):
            raise CorpusError(f"the file is {kind}", remedy)
    return pieces


def _members(pieces: Pieces, kind: str, start: Callable[[], Any]) -> Pieces:
    """The modules' file objects would wait for a full buffer, which stalls a co-process."""
    remedy = "Fetch or compress the file again."
    member = None
    for data in pieces:
        text = b""
        while text or (data := data if member else data.lstrip(b"\0")):
            member = member or start()
            try:
                text = member.decompress(data, PIECE_BYTES)
            except MemoryError:
                raise
            except Exception as error:  # each module has a class of its own
                raise CorpusError(f"the {kind} data is damaged ({error})", remedy) from None
            yield text
            data = getattr(member, "unconsumed_tail", b"")
            if member.eof:
                data, text, member = member.unused_data, b"", None
    if member:
        raise CorpusError(f"the {kind} data is cut short", remedy)


def encoding_of(head: bytes, declared: str | None) -> str:
    """A byte order mark leaves no doubt, so it outranks what was declared for a set of files."""
    marked = next((name for mark, name in _MARKS.items() if head.startswith(mark)), None)
    name = marked or codecs.lookup(declared or "utf-8").name
    if name in ("utf-16", "utf-32") and not marked:
        return name + ("-be" if head.startswith(b"\0") else "-le")
    return "utf-8" if name == "utf-8-sig" else name


def transcoded(pieces: Pieces, encoding: str) -> Pieces:
    """Yield UTF-8. All that precedes a fault comes out first, so that its line can be counted."""
    decoder = codecs.getincrementaldecoder(encoding)()
    for piece in chain(pieces, [None]):
        state = decoder.getstate()
        data, fault = piece or b"", None
        try:
            if encoding != "utf-8":
                data = decoder.decode(data, piece is None).encode()
            elif state[0] or not data.isascii():
                data = state[0] + data
                decoder.decode(piece or b"", piece is None)
                data = data[: len(data) - len(decoder.getstate()[0])]
        except UnicodeDecodeError as error:
            fault = _undecodable(error, encoding)
            decoder.setstate((b"", state[1]))
            decoder.errors = "ignore"
            data = decoder.decode(error.object[: error.start]).encode()
        except UnicodeError:
            raise CorpusError(f"the text is not {encoding}", "Give its --encoding.") from None
        if b"\0" in data:
            data, fault = data[: data.index(b"\0")], _not_text(data)
        yield data
        if fault:
            raise fault


def _not_text(data: bytes) -> CorpusError:
    order = "be" if data[::2].count(0) > data[1::2].count(0) else "le"
    return CorpusError(
        "a NUL byte, which text does not have",
        f"If the file is UTF-16, give --encoding utf-16-{order}.",
    )


def _undecodable(error: UnicodeDecodeError, encoding: str) -> CorpusError:
    problem = f"byte 0x{error.object[error.start]:02x} is not valid {encoding.upper()}"
    if error.reason in ("unexpected end of data", "truncated data"):
        return CorpusError(problem, "The file is cut short, or needs another --encoding.")
    if b"\0" in error.object:
        return CorpusError(problem, _not_text(error.object).remedy)
    likely = _likely_encoding(error.object[error.object.rfind(b"\n", 0, error.start) + 1 :])
    if codecs.lookup(likely).name == encoding:
        return CorpusError(problem, "Give the file's own --encoding.")
    return CorpusError(problem, f"Give the file's encoding, which may be --encoding {likely}.")


def _likely_encoding(data: bytes) -> str:
    """Guess, for a message only. Nothing is ever decoded on a guess."""
    import re

    runs = re.findall(rb"[\x80-\xff]+", data[:4096])
    if sum(len(run) == 1 for run in runs) * 3 > len(runs) * 2:
        return "cp1252" if re.search(rb"[\x80-\x9f]", data) else "latin-1"
    high = b"".join(runs)
    if min(high, default=0) >= 0xA8 and sum(byte >= 0xE0 for byte in high) * 4 > len(high) * 3:
        return "cp1251"
    scripts = {"shift_jis": "[ぁ-ん]", "euc_jp": "[ぁ-ん]", "euc_kr": "^[^一-鿿]*$", "gbk": ""}
    for name, script in {**scripts, "big5": ""}.items():
        try:
            text = codecs.getincrementaldecoder(name)().decode(data[:4096])
        except UnicodeError:
            continue
        if re.search(script, text) and (name != "euc_kr" or len(runs) > 8):
            return name
    return "cp1251"
