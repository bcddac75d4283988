"""Importing the models of other tools, and exporting to them."""

from __future__ import annotations

import os

from crftag.errors import CrftagError, ModelError
from crftag.files import FilePath, name_of
from crftag.model import container
from crftag.model.foreign import common, crfpp, crfsuite, wapiti
from crftag.model.parameters import Parameters

READERS = (crfpp, wapiti, crfsuite)  # each has `recognises(start)` and `read(data)`
WRITERS = {"crfsuite": crfsuite.write}
TITLES = {"crfpp": "CRF++", "wapiti": "Wapiti", "crfsuite": "CRFsuite"}
_START = 16  # bytes that identify a format


def is_foreign(path: FilePath) -> bool:
    """Return whether a path is a regular file that starts as another tool's model does."""
    try:
        if not os.path.isfile(path):
            return False
        with open(path, "rb") as file:
            return _is_known(file.read(_START))
    except OSError:
        return False


def _is_known(start: bytes) -> bool:
    return any(reader.recognises(start) for reader in READERS)


def import_model(path: FilePath, encoding: str | None = None) -> Parameters:
    """Return another tool's model. `encoding` is that of its corpus. `-` is standard input."""
    source = os.fspath(path)
    try:
        with open(0 if source == "-" else source, "rb", closefd=source != "-") as file:
            data = file.read(_START)
            data += file.read() if _is_known(data) else b""
    except OSError as error:
        problem = f"cannot read the model: {error.strerror or error}"
        raise ModelError(problem, "Check the name.", source) from None
    return from_bytes(data, name_of(source), encoding)


def from_bytes(data: bytes, source: str | None = None, encoding: str | None = None) -> Parameters:
    for reader in READERS:
        if reader.recognises(data[:_START]):
            try:
                return common.parameters_of(reader.read(data), encoding)
            except CrftagError as error:
                raise type(error)(error.problem, error.remedy, source, error.line) from None
    if data.startswith(container.MAGIC):
        raise ModelError("this is already a crftag model", "Use it as it is.", source)
    raise ModelError(
        "not a model of CRF++, Wapiti or CRFsuite" if data else "the model file is empty",
        "Give the file that the tool wrote, unpacked; for CRF++, that of `crf_learn -t`.",
        source,
    )
