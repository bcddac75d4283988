"""Reading text from files and pipes, and writing files atomically."""

from __future__ import annotations

import codecs
import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from itertools import chain
from typing import IO, BinaryIO, NamedTuple

from crftag.errors import EncodingError, OutputError, ReadError

FilePath = str | os.PathLike[str]

CHUNK_BYTES = 1 << 16
_DECOMPRESSORS = {
    rb"\x1f\x8b": lambda: import_module("zlib").decompressobj(wbits=31),
    rb"BZh.(1AY&SY|\x17rE8P\x90)": lambda: import_module("bz2").BZ2Decompressor(),
    rb"\xfd7zXZ\0": lambda: import_module("lzma").LZMADecompressor(),
}
# UTF-32 comes first, since its little-endian mark starts with that of UTF-16.
_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}


class TextStream(NamedTuple):
    """head: the first bytes, decompressed but not decoded.

    chunks: the text as UTF-8, without its byte order mark. A chunk may end inside a character.
    """

    encoding: str
    head: bytes
    chunks: Iterator[bytes]


def open_text(file: IO[bytes], encoding: str | None = None, errors: str = "strict") -> TextStream:
    """Read a corpus, template or resource file, which may be compressed with gzip, bzip2 or xz.

    A byte order mark overrides `encoding`. If `file` is an unbuffered pipe, each chunk is yielded
    as soon as it arrives. The text before an error is yielded first, so its line can be counted.
    """
    return decode_text(open_bytes(file), encoding, errors)


def open_bytes(file: IO[bytes]) -> Iterator[bytes]:
    """Return the chunks of a file, decompressed if need be."""
    head, chunks = _peek(iter(lambda: file.read(CHUNK_BYTES), b""))
    for magic in _DECOMPRESSORS:
        if re.match(magic, head):
            return _decompress(chain([head], chunks), magic)
    return chain([head], chunks)


def decode_text(
    chunks: Iterator[bytes], encoding: str | None = None, errors: str = "strict"
) -> TextStream:
    head, chunks = _peek(chunks)
    name = codecs.lookup(encoding or _declared_encoding(head)).name.removesuffix("-sig")
    if name in ("utf-16", "utf-32"):  # These codecs require a mark.
        name += "-be" if head.startswith(b"\0") else "-le"
    name = next((marked for bom, marked in _BOMS.items() if head.startswith(bom)), name)
    chunks = chain([head.removeprefix(codecs.BOM_UTF8)], chunks)
    return TextStream(name, head, _to_utf8(chunks, name, errors))


def _declared_encoding(head: bytes) -> str:
    """Return the encoding that an XML declaration names, or else UTF-8."""
    declared = re.match(rb"<\?xml\s[^>]*encoding\s*=\s*.([A-Za-z][\w.-]*)", head)
    name = declared[1].decode() if declared else "utf-8"
    try:
        # A file that was saved again may still declare UTF-16, but could not then be matched here.
        return name if "<?xml".encode(name) == b"<?xml" else "utf-8"
    except (LookupError, UnicodeError):
        problem = f'the file declares the unknown encoding "{name}"'
        raise EncodingError(problem, "Give the file's --encoding.") from None


def _peek(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """Return enough bytes for any magic number or XML declaration, and the chunks after them."""
    head = b""
    for chunk in chunks:
        head += chunk
        if len(head) >= (200 if head.startswith(b"<?xml") else 10) or b"\n" in head:
            break
    return head, chunks


def _decompress(chunks: Iterator[bytes], magic: bytes) -> Iterator[bytes]:
    # Not the modules' `open`: bz2 and lzma silently drop a stream that is damaged or follows zero
    # padding, and gzip blocks on a pipe that already holds a whole second member.
    remedy = "Download or compress the file again."
    member = None
    for data in chunks:
        output = b""
        while output or (data := data if member else data.lstrip(b"\0")):
            member = member or _DECOMPRESSORS[magic]()
            try:
                output = member.decompress(data, CHUNK_BYTES)
            except MemoryError:
                raise
            except Exception as error:  # Each module has its own error class.
                raise ReadError(f"the compressed data is damaged ({error})", remedy) from None
            yield output
            data = getattr(member, "unconsumed_tail", b"")
            if member.eof:
                data, output, member = member.unused_data, b"", None
    if member:
        raise ReadError("the compressed data is cut short", remedy)


def _to_utf8(chunks: Iterator[bytes], encoding: str, errors: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)(errors)
    unchanged = encoding == "utf-8" and errors == "strict"

    def convert(chunk: bytes, final: bool = False) -> bytes:
        text = decoder.decode(chunk, final)
        return chunk if unchanged else text.encode("utf-8", errors)

    remedy = "Give the file's --encoding."
    state, chunk = decoder.getstate(), b""
    try:
        for chunk in chunks:
            yield chunk if unchanged and not state[0] and chunk.isascii() else convert(chunk)
            state, chunk = decoder.getstate(), b""
        remedy = "The file is cut short, or needs another --encoding."
        yield convert(b"", final=True)
    except UnicodeDecodeError as error:
        decoder.setstate(state)
        yield convert(chunk[: error.start - len(error.object)])
        problem = f"byte 0x{error.object[error.start]:02x} is not valid {encoding.upper()}"
        raise EncodingError(problem, remedy) from None
    except UnicodeError:
        raise EncodingError(f"the text is not {encoding.upper()}", remedy) from None


def sibling(path: str, extension: str) -> str:
    """Return the file of the same name with this extension, in capitals if it exists that way."""
    stem = os.path.splitext(path)[0]
    is_upper = not os.path.exists(stem + extension) and os.path.exists(stem + extension.upper())
    return stem + (extension.upper() if is_upper else extension)


def name_of(path: FilePath) -> str:
    """Return what messages call an input."""
    return "<stdin>" if path == "-" else os.fspath(path)


def check_output(path: FilePath, inputs: Iterable[FilePath] = ()) -> None:
    """Refuse, before any long work, an output that cannot be written or is one of the inputs."""
    name = os.fspath(path)
    if not os.path.basename(name) or os.path.isdir(name):
        raise OutputError("the output is a folder", "Give the name of a file.", name)
    if any(_is_same_file(name, source) for source in inputs):
        raise OutputError("the output is also an input", "Choose another name for it.", name)
    if _is_stream(name):
        return
    try:
        temporary, file = _open_beside(os.path.realpath(name))
        file.close()
        os.unlink(temporary)
    except OSError as error:
        raise _cannot_write(name, error) from None


def check_standard_output(inputs: Iterable[FilePath]) -> None:
    """Refuse to read the file that the shell has redirected the output to, which would not end."""
    for source in inputs:
        if _is_same_file(1, source):
            remedy = "Redirect the output to another file, or leave this one out."
            name = name_of(source)
            raise OutputError("this input is also the output", remedy, name)


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """Yield a file that replaces `path` only once it is complete and synced.

    A symbolic link is followed. A pipe, a device or an open descriptor is written directly.
    """
    name = os.fspath(path)
    try:
        with in_place(name) if _is_stream(name) else _renamed(os.path.realpath(name)) as file:
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise _cannot_write(name, error) from None


def in_place(name: str) -> BinaryIO:
    """Open a file to write. `/dev/stdout` and `/dev/fd/N` keep their current position."""
    descriptor = _descriptor(name)
    return open(name if descriptor is None else os.dup(descriptor), "wb")


def _descriptor(name: str) -> int | None:
    number = re.fullmatch(r"/(?:dev|proc/self)/fd/([0-9]{1,9})", name)
    return int(number[1]) if number else {"/dev/stdout": 1, "/dev/stderr": 2}.get(name)


@contextmanager
def _renamed(target: str) -> Iterator[BinaryIO]:
    temporary, file = _open_beside(target)
    try:
        with file:
            with suppress(OSError):
                os.chmod(temporary, stat.S_IMODE(os.stat(target).st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise
    # Not every system can sync a folder, and the file is already complete under either name.
    with suppress(OSError):
        folder = os.open(os.path.dirname(target), os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _open_beside(target: str) -> tuple[str, BinaryIO]:
    folder, name = os.path.split(target)
    temporary = os.path.join(folder, f".{name[:50]}.{os.urandom(4).hex()}.tmp")
    return temporary, open(temporary, "xb")


def _is_stream(name: str) -> bool:
    is_stored = _descriptor(name) is None and (os.path.isfile(name) or os.path.isdir(name))
    return os.path.exists(name) and not is_stored


def _is_same_file(output: str | int, source: FilePath) -> bool:
    try:
        status, other = os.stat(output), os.stat(0 if source == "-" else source)
        return stat.S_ISREG(status.st_mode) and os.path.samestat(status, other)
    except OSError:
        return False


def _cannot_write(name: str, error: OSError) -> OutputError:
    remedy = (
        "Create its folder first."
        if isinstance(error, FileNotFoundError)
        else "Check the folder's permissions and free space, or choose another place."
    )
    return OutputError(f"cannot write: {error.strerror or error}", remedy, name)
