"""Tagging each of many files into a file of its own, which is written atomically."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from crftag.corpus.layout import ReadOptions
from crftag.errors import CorpusError, CrftagError, LimitError, OutputError, SettingsError
from crftag.files import check_output, replacing
from crftag.prediction import stream
from crftag.prediction.writer import Writer
from crftag.tagging.decoder import DecodeOptions
from crftag.tagging.tagger import Tagger

_COMPRESSED = (".gz", ".bz2", ".xz")


class FilePair(NamedTuple):
    source: str
    target: str


@dataclass(frozen=True)
class PredictOptions:
    """How to tag: the options of `crftag predict`."""

    reading: ReadOptions
    output_format: str
    decoding: DecodeOptions
    constrained: bool = True


def file_pairs(paths: Sequence[str], folder: str, model_path: str) -> list[FilePair]:
    """Make the folder, and name each output after its input, without `.gz`, `.bz2` or `.xz`."""
    if not paths or "-" in paths:
        raise SettingsError(
            "--output-dir names each output after its input file", "Give FILEs, not `-`."
        )
    sources: dict[str, str] = {}
    for path in paths:
        stem, suffix = os.path.splitext(os.path.basename(path.rstrip("/")))
        name = stem if suffix.lower() in _COMPRESSED else stem + suffix
        if os.path.abspath(sources.setdefault(name, path)) != os.path.abspath(path):
            raise SettingsError(
                f"{sources[name]} and {path} would both be written to {name}",
                "Rename one, or tag them into different folders.",
            )
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError as error:
        problem = f"cannot make the folder: {error.strerror or error}"
        raise OutputError(problem, "Give another --output-dir.", folder) from None
    pairs = [FilePair(path, os.path.join(folder, name)) for name, path in sources.items()]
    for source, target in pairs:
        if os.path.lexists(target):
            check_output(target, [source, model_path])
    return pairs


def tag_file(tagger: Tagger, options: PredictOptions, pair: FilePair, threads: int | None) -> None:
    writer = Writer(tagger, options.output_format, options.decoding)
    with replacing(pair.target) as file:
        file.writelines(stream.predict(tagger, [pair.source], options.reading, writer, threads))


def input_error(work: Callable[[], None]) -> CrftagError | None:
    """Return an error that concerns one input file, so that the others can still be tagged."""
    try:
        work()
    except (CorpusError, LimitError) as error:
        return error
    return None


def tag_files(
    tagger: Tagger, options: PredictOptions, pairs: Sequence[FilePair], threads: int | None
) -> Generator[CrftagError | None, None, None]:
    """Tag each file, and yield its error or None."""
    for pair in pairs:
        yield input_error(partial(tag_file, tagger, options, pair, threads))


def remove_partial_files(folder: str, pairs: Sequence[FilePair]) -> None:
    """Remove the temporary files of `files.replacing` that a killed process left behind."""
    names = {os.path.basename(pair.target)[:50] for pair in pairs}
    with suppress(OSError):
        for entry in os.listdir(folder):
            match = re.fullmatch(r"(?s)\.(.*)\.[0-9a-f]{8}\.tmp", entry)
            if match and match[1] in names:
                with suppress(OSError):
                    os.unlink(os.path.join(folder, entry))
