"""Reading the text and binary files of word2vec, GloVe and fastText."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import IO

import numpy as np

from crftag.display import quoted
from crftag.errors import ReadError, TemplateError
from crftag.features.pretrained.vector_table import VectorTable
from crftag.features.resource_lines import Lines, no_entries, numbered_lines
from crftag.files import CHUNK_BYTES, decode_text, open_bytes
from crftag.kernels.arrays import Array, Floats, Offsets, Strings

MAX_WIDTH = 100_000
_FASTTEXT_MAGIC = struct.pack("<i", 793712314)
_FASTTEXT_VERSION = 12
_OTHER_FILES = {
    rb"PK\x03\x04": ("a zip archive", "Unpack it, and give the file of vectors inside."),
    rb"\x80[\x02-\x05]": (
        "a pickle, which crftag does not load",
        "If it is from gensim, write the vectors with save_word2vec_format.",
    ),
}
_LINES_AT_ONCE = 1024
_WORDS_AT_ONCE = 1 << 15


def read_vector_file(file: IO[bytes], limit: int | None, strict: bool) -> VectorTable:
    """Return the first `limit` vectors of a file, whose content tells its format.

    word2vec cuts long words at a byte, also inside a character. Such words are skipped, except
    that in a text file they are an error if `strict`.
    """
    stream = _Bytes(open_bytes(file))
    try:
        start = stream.peek()
        for magic, (kind, remedy) in _OTHER_FILES.items():
            if re.match(magic, start):
                raise TemplateError(f"the file is {kind}", remedy)
        if start.startswith(_FASTTEXT_MAGIC):
            return _fasttext(stream, limit)
        if _is_binary(start):
            return _word2vec(stream, limit)
    except ReadError as error:
        raise TemplateError(error.problem, error.remedy) from None
    text = decode_text(stream.chunks(), errors="strict" if strict else "replace")
    return _text(numbered_lines(text.chunks), limit, strict)


class _Bytes:
    """Reads records from chunks. Memory grows with what the file holds, not what it declares."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._buffer = chunks, bytearray()

    def peek(self) -> bytes:
        while len(self._buffer) < CHUNK_BYTES and (chunk := next(self._chunks, None)) is not None:
            self._buffer += chunk
        return bytes(self._buffer)

    def chunks(self) -> Iterator[bytes]:
        return chain([bytes(self._buffer)], self._chunks)

    def _extend(self) -> None:
        if (chunk := next(self._chunks, None)) is None:
            raise TemplateError("the file is cut short", "Download it again.")
        self._buffer += chunk

    def read(self, size: int) -> bytearray:
        while len(self._buffer) < size:
            self._extend()
        if size > CHUNK_BYTES:  # Copy the rest, which is the smaller part.
            data, self._buffer = self._buffer, self._buffer[size:]
            del data[size:]
        else:
            data = self._buffer[:size]
            del self._buffer[:size]
        return data

    def until(self, end: bytes) -> bytes:
        while (size := self._buffer.find(end)) < 0:
            if len(self._buffer) > CHUNK_BYTES:
                raise _damaged()
            self._extend()
        return bytes(self.read(size + 1)[:-1])

    def unpack(self, layout: str) -> tuple[int, ...]:
        return struct.unpack(layout, self.read(struct.calcsize(layout)))


def _damaged() -> TemplateError:
    return TemplateError("the file is damaged", "Download it again.")


def _is_binary(start: bytes) -> bool:
    """Both of word2vec's forms start with a line of two numbers, then a word and a space."""
    found = re.match(rb"\d{1,11} +(\d{1,11}) *\r?\n[^ ]* (.*)", start, re.DOTALL)
    if found is None:
        return False
    numbers = found[2].splitlines()[0].split() if found[2] else []
    if len(numbers) == int(found[1]) and _numbers([n.decode("latin-1") for n in numbers]):
        return False
    return re.search(rb"[\0-\x08\x0e-\x1f\x80-\xff]", found[2][: 4 * int(found[1])]) is not None


def _binary_table(words: list[bytes], vectors: Floats) -> VectorTable:
    kept = [row for row, word in enumerate(words) if word.decode(errors="ignore").encode() == word]
    if not kept:
        raise no_entries()
    if len(kept) < len(words):
        vectors = vectors[kept]
    if not (finite := np.isfinite(vectors).all(axis=1)).all():
        raise _not_finite(words[kept[finite.argmin()]].decode())
    text = Strings.from_bytes([words[row] for row in kept])
    return VectorTable(text, np.arange(len(kept)), vectors, skipped=len(words) - len(kept))


def _word2vec(stream: _Bytes, limit: int | None) -> VectorTable:
    count, width = map(int, stream.until(b"\n").split())
    if width > MAX_WIDTH:
        raise _damaged()
    words, data = [], bytearray()
    for _ in range(min(count, limit or count)):
        # word2vec ends each vector with a line break, and gensim does not.
        words.append(stream.until(b" ").lstrip(b"\n"))
        data += stream.read(4 * width)
    if len(words) == count and stream.peek().strip():
        problem = f"the file goes on after the {count:,} vectors that it declares"
        raise TemplateError(problem, "Download it again. Its numbers must be 32-bit floats.")
    return _binary_table(words, np.frombuffer(data, "<f4").reshape(-1, width))


def _fasttext(stream: _Bytes, limit: int | None) -> VectorTable:
    """A word's vector is the mean of its own row and the rows of its character n-grams."""
    from scipy.sparse import csr_array

    _, version, width, *_, model, buckets, shortest, longest, _ = stream.unpack("<14i8x")
    if version > _FASTTEXT_VERSION:
        raise TemplateError(f"fastText's format {version} is not known", "Give the .vec file.")
    if version == 11 and model == 3:  # Those classifiers have no n-grams, whatever they say.
        longest = 0
    entries, count, _, _, pruned = stream.unpack("<3i2q")
    words = []
    for _ in range(entries):
        words.append(stream.until(b"\0"))
        stream.read(9)  # its count and type
    stream.read(8 * max(pruned, 0))
    quantized, height, columns = stream.unpack("<?2q")
    if quantized:
        raise TemplateError("the model is quantized", "Give fastText's .bin or .vec file.")
    if (height, columns) != (count + buckets, width) or min(buckets, count - 1, width - 1) < 0:
        raise _damaged()
    matrix = np.frombuffer(stream.read(4 * height * width), "<f4").reshape(height, width)
    words = words[: min(count, limit or count)]
    for start in range(0, len(words) if buckets and longest > 0 else 0, _WORDS_AT_ONCE):
        block = words[start : start + _WORDS_AT_ONCE]
        owners, hashes = _ngram_hashes(block, shortest, longest)
        ngrams = csr_array(
            (np.ones(len(owners), np.float32), (owners, hashes % buckets)), (len(block), buckets)
        )
        own = matrix[start : start + len(block)]
        own += ngrams @ matrix[count:]
        own /= 1 + np.bincount(owners, minlength=len(block))[:, None]
    return _binary_table(words, matrix[: len(words)])


def _ngram_hashes(words: list[bytes], shortest: int, longest: int) -> tuple[Offsets, Array]:
    """Return the word and the FNV-1a hash of each n-gram. fastText takes bytes as signed."""
    marked = Strings.from_bytes([b"" if word == b"</s>" else b"<%b>" % word for word in words])
    data = np.frombuffer(marked.data + b"\0", np.int8)
    at = np.flatnonzero(data[:-1] >= -64)  # the first byte of each character
    owners = marked.ends.searchsorted(at, "right")
    hashes = np.full(len(at), 2166136261, np.uint32)
    found = [(owners[:0], hashes[:0])]
    for size in range(1, longest + 1):
        if not (going := at < marked.ends[owners]).any():
            break
        at, owners, hashes = at[going], owners[going], hashes[going]
        inside = np.arange(len(at))
        while len(inside):
            hashes[inside] = (hashes[inside] ^ data[at[inside]].astype(np.uint32)) * 16777619
            at[inside] += 1
            inside = inside[data[at[inside]] < -64]
        if size >= shortest:
            is_mark = (at == marked.starts[owners] + 1) | (at == marked.ends[owners])
            kept = ~is_mark | (size > 1)
            found.append((owners[kept], hashes[kept]))
    return np.concatenate([each[0] for each in found]), np.concatenate([each[1] for each in found])


def _text(lines: Lines, limit: int | None, strict: bool) -> VectorTable:
    if not (head := list(islice(lines, 2))):
        raise no_entries()
    first = head[0][1].split()
    declared, width = None, len(first) - 1
    # word2vec and fastText start with the number of words and of dimensions; GloVe does not.
    is_header = len(first) == 2 and all(cell.isdecimal() and len(cell) < 12 for cell in first)
    if is_header and len(head) == 2 and (first[1] == "1" or len(head[1][1].split()) > 2):
        declared, width = map(int, first)
        del head[0]
    entries, words, data, count = islice(chain(head, lines), limit), [], bytearray(), 0
    while block := list(islice(entries, _LINES_AT_ONCE)):
        count += len(block)
        if not strict:
            block = [entry for entry in block if not _has_no_word(entry[1], width)]
        if block:
            found, vectors = _text_block(block, width, np.float64 if strict else np.float32)
            words += found
            data += vectors.data.cast("B")
    if declared is not None and count < min(declared, limit or declared):
        problem = f"the file declares {declared:,} vectors and holds {count:,}"
        raise TemplateError(problem, "Download it again, or correct its first line.", line=1)
    if not words:
        raise TemplateError("no word of the file is UTF-8 text", _FORMATS)
    return VectorTable(
        Strings.from_texts(words),
        np.arange(len(words)),
        np.frombuffer(data, vectors.dtype).reshape(-1, width),
        skipped=count - len(words),
    )


_FORMATS = "Give vectors as word2vec, GloVe or fastText writes them, in UTF-8."


def _has_no_word(line: str, width: int) -> bool:
    return "\ufffd" in line.partition(" ")[0] or (line[0] == " " and len(line.split()) == width)


def _text_block(block: list[tuple[int, str]], width: int, dtype: type) -> tuple[list[str], Array]:
    """Parse lines all at once, or one by one if any is unusual."""
    words, _, numbers = zip(*(line.partition(" ") for _, line in block), strict=True)
    vectors: Array = np.zeros(0)
    if all(words) and all(numbers) and "\t" not in "".join(words):
        with suppress(ValueError):
            vectors = np.loadtxt(numbers, delimiter=" ", comments=None, ndmin=2)
    if vectors.shape != (len(block), width):
        words, rows = zip(*(_entry(number, line, width) for number, line in block), strict=True)
        vectors = np.array(rows)
    if not (finite := (np.abs(vectors) <= np.finfo(np.float32).max).all(axis=1)).all():
        raise _not_finite(words[finite.argmin()], block[finite.argmin()][0])
    return list(words), vectors.astype(dtype, copy=False)


def _entry(number: int, line: str, width: int) -> tuple[str, list[float]]:
    # Some of GloVe's words contain spaces, so the numbers are counted from the end.
    cells = [cell for cell in line.replace("\t", " ").split(" ") if cell]
    word, vector = cells[:-width], _numbers(cells[-width:])
    if not word or vector is None or (len(word) > 1 and "." in word[-1] and _numbers(word[-1:])):
        problem = f"expected a word and {width or 'some'} numbers, found {quoted(line)}"
        raise TemplateError(problem, _FORMATS, line=number)
    return " ".join(word), vector


def _numbers(cells: list[str]) -> list[float] | None:
    try:
        return list(map(float, cells))
    except ValueError:
        return None


def _not_finite(word: str, line: int | None = None) -> TemplateError:
    problem = f"the vector of {quoted(word)} is not finite"
    return TemplateError(problem, "Remove the word, or correct its numbers.", line=line)
