"""Reading text from files and pipes, and writing files atomically."""

from __future__ import annotations

import codecs
import errno
import os
import re
import stat
import sys
import time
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
_WINDOWS_DEVICE = r"(?i)(nul|con|conout\$):?|[\\/]{2}\.[\\/](nul|pipe[\\/].+)"
_RETRY_SECONDS = (0.01, 0.1, 0.3, 0.6)
_IN_USE = "cannot replace the file, which is open in a program or is protected"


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


def resolved(path: str) -> str:
    """Return a name that is the same for any spelling of a path, whether or not it exists."""
    return os.path.normcase(os.path.realpath(path))


def name_of(path: FilePath) -> str:
    """Return what messages call an input."""
    return "<stdin>" if path == "-" else os.fspath(path)


def check_output(path: FilePath, inputs: Iterable[FilePath] = ()) -> None:
    """Refuse, before any long work, an output that cannot be written or is one of the inputs."""
    name = os.fspath(path)
    if is_windows_device(name):
        return
    if not os.path.basename(name) or os.path.isdir(name):
        raise OutputError("the output is a folder", "Give the name of a file.", name)
    descriptor = _descriptor(name)
    if any(_is_same_file(name if descriptor is None else descriptor, each) for each in inputs):
        raise OutputError("the output is also an input", "Choose another name for it.", name)
    if _is_stream(name):
        return
    try:
        temporary, file = _open_beside(target := _target_of(name))
        file.close()
        os.unlink(temporary)
        # On Windows, a file that is open cannot even be renamed to itself.
        if sys.platform == "win32" and os.path.exists(target):
            if not (os.access(target, os.W_OK) and _replace(target, target)):
                raise OutputError(_IN_USE, "Close it, or choose another name.", name)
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
        with in_place(name) if _is_stream(name) else _renamed(name) as file:
            yield file
    except OSError as error:
        if is_broken_pipe(error) and _is_stream(name):
            raise
        raise _cannot_write(name, error) from None


def is_broken_pipe(error: OSError) -> bool:
    """Whether a write failed because nobody reads. Windows calls that an invalid argument."""
    if sys.platform == "win32" and error.errno == errno.EINVAL:
        return error.filename is None and error.winerror is None
    return isinstance(error, BrokenPipeError)


def is_empty_pipe(descriptor: int) -> bool:
    """Whether a read would wait, or that cannot be told."""
    try:
        if sys.platform == "win32":  # Its `select` takes only sockets.
            import msvcrt
            from _winapi import PeekNamedPipe

            return not PeekNamedPipe(msvcrt.get_osfhandle(descriptor))[0]
        import select

        return not select.select([descriptor], [], [], 0)[0]
    except BrokenPipeError:
        return False
    except (OSError, ValueError):
        return True


def in_place(name: str) -> BinaryIO:
    """Open a file to write. `/dev/stdout` and `/dev/fd/N` keep their current position."""
    descriptor = _descriptor(name)
    return open(name if descriptor is None else os.dup(descriptor), "wb")


def _descriptor(name: str) -> int | None:
    number = re.fullmatch(r"/(?:dev|proc/self)/fd/([0-9]{1,9})", name)
    return int(number[1]) if number else {"/dev/stdout": 1, "/dev/stderr": 2}.get(name)


@contextmanager
def _renamed(name: str) -> Iterator[BinaryIO]:
    temporary, file = _open_beside(target := _target_of(name))
    try:
        with file:
            with suppress(OSError):
                os.chmod(temporary, stat.S_IMODE(os.stat(target).st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        if not _replace(temporary, target):
            stem, extension = os.path.splitext(target)
            os.rename(temporary, kept := f"{stem}.{os.urandom(4).hex()}{extension}")
            raise OutputError(_IN_USE, f"The new file is {kept}.", name)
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


def _replace(source: str, target: str) -> bool:
    """Windows refuses while either is open, as a new file briefly is in a virus scanner."""
    for seconds in (*_RETRY_SECONDS, 0):
        with suppress(PermissionError):
            os.replace(source, target)
            return True
        time.sleep(seconds)
    return False


def _target_of(name: str) -> str:
    """Return the file that is written under this name."""
    if sys.platform == "win32":
        # Windows would take `nul.crf` for a device, and `a:b` for a hidden stream of the file `a`.
        path = os.path.abspath(name)
        if re.fullmatch(r"\\\\\.\\[^\\]+", path):
            raise OutputError("Windows keeps this name for a device", "Choose another.", name)
        if found := re.search(r'[<>:"|?*]', os.path.basename(path)):
            problem = f"Windows allows no {found[0]} in a file's name"
            raise OutputError(problem, "Choose another name.", name)
    return os.path.realpath(name)


def _open_beside(target: str) -> tuple[str, BinaryIO]:
    folder, name = os.path.split(target)
    temporary = os.path.join(folder, f".{name[:50]}.{os.urandom(4).hex()}.tmp")
    return temporary, open(temporary, "xb")


def is_windows_device(name: str) -> bool:
    """Judge by the name, since merely looking at a named pipe would connect to it."""
    return sys.platform == "win32" and bool(re.fullmatch(_WINDOWS_DEVICE, name))


def _is_stream(name: str) -> bool:
    """Whether this output is a pipe, a device or an open descriptor."""
    if sys.platform == "win32":
        return _descriptor(name) is not None or is_windows_device(name)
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
