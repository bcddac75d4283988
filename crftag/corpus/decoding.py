"""From the bytes of a file to UTF-8, a piece at a time, without reading ahead of a pipe."""

from __future__ import annotations

import codecs
from collections.abc import Callable, Iterator
from importlib import import_module
from itertools import chain
from typing import Any

from crftag.errors import CorpusError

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
