"""What the name of an output file says about its format."""

from __future__ import annotations

import os

from crftag.corpus.formats.table import COMPRESSED, DEFAULT_FORMAT, FORMATS, Format


def named_by(path: str | None) -> Format | None:
    """Return the format that `convert` writes to a file of this name, if the user names none."""
    return next(
        (each for each in FORMATS.values() if each.output_extension == _extension(path)), None
    )


def for_tagged_texts(path: str | None, own: Format) -> Format | None:
    """Return the format that `predict` writes to this file for texts in the format `own`."""
    extension = _extension(path)
    if extension in own.extensions:
        return own
    if own.whole_texts and extension in FORMATS["jsonl"].extensions:
        return FORMATS["spans"]
    named = named_by(path)
    return named if named is not None and named.write_text is not None else None


def renamed(name: str, written: Format) -> str:
    """Return an input's name for its output, with a fitting extension if that has texts."""
    extensions = written.extensions or FORMATS["jsonl"].extensions
    if written.write_text is None or _extension(name) in extensions:
        return name
    return os.path.splitext(name)[0] + extensions[0]


def _extension(path: str | None) -> str:
    return os.path.splitext(path or "")[1].lower()


def mismatch(path: str | None, written: Format) -> str | None:
    """Return a warning if the file's extension is that of another format than it gets."""
    extension = _extension(path)
    if extension in COMPRESSED:
        return f"{path} is not compressed, and gets the format {written.name}."
    if extension == ".tsv" and not (written.line_per_token or written.implied or written.write):
        return f"{path} gets the format {written.name}, though its name says TSV."
    owners = [
        each for each in FORMATS.values() if extension in (each.output_extension, *each.extensions)
    ]
    written = DEFAULT_FORMAT if written.raw_text else written
    # All JSON is alike here, and `.conll` is used for any file with a token on each line.
    if not owners or written in owners or (written.json and owners[0].json):
        return None
    if (owners[0].positional and written.line_per_token) or (
        owners[0].header_row and written.implied
    ):
        return None
    return f"{path} gets the format {written.name}, though its name says {owners[0].name}."
