"""Writing a folder that has files for each text, as brat keeps a corpus."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress

from crftag.corpus.formats.annotation_tools import keys_of
from crftag.corpus.formats.table import Format
from crftag.corpus.formats.tagged_texts import TaggedText
from crftag.errors import OutputError

# What every file system takes as a name, and cannot lead out of the folder.
_PART = re.compile(
    r"(?!(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))\w(?:[\w .+,=()-]{0,48}[\w)])?", re.I
)
_DEEPEST = 8


def write_folder(folder: str, target: Format, texts: Iterable[TaggedText]) -> None:
    """Write a new or empty folder, which gets its files only once all are complete."""
    assert target.files is not None
    real = os.path.realpath(folder)
    temporary = os.path.join(os.path.dirname(real), f".crftag.{os.urandom(4).hex()}.tmp")
    taken: set[str] = set()
    types: set[str] = set()
    try:
        if os.path.exists(real) and (not os.path.isdir(real) or os.listdir(real)):
            problem = "the output is not an empty folder, and its contents could be lost"
            raise OutputError(problem, "Name a new folder.", folder)
        os.mkdir(temporary)
        for text in texts:
            stem = os.path.join(temporary, _name_of(text, taken))
            os.makedirs(os.path.dirname(stem), exist_ok=True)
            _write(stem, target.files(text))
            types.update(span.type for span in text.spans)
        if target.configuration is not None:
            _write(temporary + os.sep, target.configuration(types))
        if not os.path.isdir(real):
            os.rename(temporary, real)
        else:  # The folder itself stays, since it may be someone's working directory.
            for name in os.listdir(temporary):
                shutil.move(os.path.join(temporary, name), real)
    except OSError as error:
        remedy = "Check that its parent folder exists, and its permissions and free space."
        raise OutputError(f"cannot write: {error.strerror or error}", remedy, folder) from None
    finally:
        with suppress(OSError):
            shutil.rmtree(temporary)


def _write(prefix: str, contents: dict[str, str]) -> None:
    for ending, content in contents.items():
        with open(prefix + ending, "xb") as file:
            file.write(content.encode())


def _name_of(text: TaggedText, taken: set[str]) -> str:
    """Return the text's id if that is a file's name and is free, and otherwise its number."""
    name = str(keys_of(text.item).get("id", ""))
    parts = name.split("/")
    if len(parts) > _DEEPEST or not all(map(_PART.fullmatch, parts)):
        name = f"{text.number:06}"
    while name.casefold() in taken:
        name += f"-{text.number}"
    taken.add(name.casefold())
    return name
