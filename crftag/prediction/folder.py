"""Tagging each of many files into a file of its own, which is written atomically."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from crftag.corpus.detection.file_format import detect
from crftag.corpus.formats import output_names
from crftag.corpus.formats.table import COMPRESSED, FOLDER_FORMAT, FORMATS, Format
from crftag.corpus.layout import ReadOptions, ReadRequest
from crftag.corpus.source import opened
from crftag.errors import CorpusError, CrftagError, LimitError, OutputError, SettingsError
from crftag.files import check_output, replacing
from crftag.prediction import stream
from crftag.prediction.writer import Writer
from crftag.tagging.decoder import DecodeOptions
from crftag.tagging.tagger import Tagger


class FilePair(NamedTuple):
    """brat: the source is the text of a brat document, and is copied beside the target."""

    source: str
    target: str
    brat: bool = False


@dataclass(frozen=True)
class PredictOptions:
    """How to tag: the options of `crftag predict`."""

    reading: ReadOptions
    output_format: str
    decoding: DecodeOptions
    constrained: bool = True
    layer: str | None = None


def file_pairs(
    paths: Sequence[str], folder: str, model_path: str, options: PredictOptions
) -> list[FilePair]:
    """Make the folder, and name each output after its input, without `.gz`, `.bz2` or `.xz`.

    In the input's own format, each document of a brat folder gets its own files.
    """
    if not paths or "-" in paths:
        raise SettingsError(
            "--output-dir names each output after its input file", "Give FILEs, not `-`."
        )
    sources: dict[str, str] = {}
    spellings: dict[str, str] = {}
    outputs = [each for path in paths for each in _outputs(path, options)]
    documents = {name for _, name, brat in outputs if brat}
    for path, name, _ in outputs:
        name = spellings.setdefault(os.path.normcase(name), name)  # Windows ignores case.
        if os.path.abspath(sources.setdefault(name, path)) != os.path.abspath(path):
            raise SettingsError(
                f"{sources[name]} and {path} would both be written to {name}",
                "Rename one, or tag them into different folders.",
            )
    try:
        for parent in {"", *map(os.path.dirname, sources)}:
            os.makedirs(os.path.join(folder, parent), exist_ok=True)
    except OSError as error:
        problem = f"cannot make the folder: {error.strerror or error}"
        raise OutputError(problem, "Give another --output-dir.", folder) from None
    pairs = [
        FilePair(path, os.path.join(folder, name), name in documents)
        for name, path in sources.items()
    ]
    for source, target, _ in pairs:
        if os.path.lexists(target):
            check_output(target, [source, model_path])
    return pairs


def _outputs(path: str, options: PredictOptions) -> list[FilePair]:
    """Return the pairs for an input, with targets that are relative to the output folder."""
    stem, suffix = os.path.splitext(os.path.basename(path.rstrip("/" + os.sep)))
    if options.output_format == "same" and (os.path.isdir(path) or suffix == ".ann"):
        from crftag.corpus.formats.brat import documents_in

        folder = path if os.path.isdir(path) else os.path.dirname(path)
        stems = [each[:-4] for each in (documents_in(path) if folder == path else [path])]
        if stems and all(os.path.isfile(f"{each}.txt") for each in stems):
            names = (f"{os.path.relpath(each, folder or '.')}.ann" for each in stems)
            return [
                FilePair(f"{each}.txt", name, True) for each, name in zip(stems, names, strict=True)
            ]
    name = stem if suffix.lower() in COMPRESSED else stem + suffix
    written = FORMATS.get(options.output_format) or _written_instead(path, options.reading)
    return [FilePair(path, name if written is None else output_names.renamed(name, written))]


def _written_instead(path: str, reading: ReadOptions) -> Format | None:
    """Return the format of a file's output, if `predict` does not write the file's own."""
    if os.path.isfile(path):
        # A file that cannot be read is reported when it is tagged.
        with suppress(CrftagError), opened(path, reading.encoding, eager=False) as source:
            own = detect(source, ReadRequest(reading, (), "optional", None, frozenset()))
            return FORMATS.get(own.predicted_as or "")
    return None


def write_configuration(folder: str, tagger: Tagger) -> None:
    """Declare the model's types in a folder of brat documents, unless it declares its own."""
    from crftag.prediction.by_text import purpose_of

    assert FOLDER_FORMAT.configuration is not None
    for name, content in FOLDER_FORMAT.configuration(purpose_of(tagger, False).types).items():
        if not os.path.lexists(path := os.path.join(folder, name)):
            with replacing(path) as file:
                file.write(content.encode())


def tag_file(tagger: Tagger, options: PredictOptions, pair: FilePair, threads: int | None) -> None:
    writer = Writer(tagger, options.output_format, options.decoding, pair.target)
    reading = options.reading
    if pair.brat:
        reading = replace(reading, format=FOLDER_FORMAT.name)
    with replacing(pair.target) as file:
        file.writelines(stream.predict(tagger, [pair.source], reading, writer, threads))
        if pair.brat:
            _copy_text(pair, reading)


def _copy_text(pair: FilePair, reading: ReadOptions) -> None:
    """Put the text beside its annotations as they count it: in UTF-8, with no byte order mark."""
    path = f"{os.path.splitext(pair.target)[0]}.txt"
    if not (os.path.exists(path) and os.path.samefile(path, pair.source)):
        with opened(pair.source, reading.encoding, eager=False) as source, replacing(path) as file:
            file.writelines(source.pieces())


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
