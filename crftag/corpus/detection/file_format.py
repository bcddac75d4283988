"""Detecting a file's format, by showing its first lines to the tests in the table of formats."""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import islice

from crftag.corpus.detection.dialect import MOST_TITLES, is_metadata, tokens_among
from crftag.corpus.detection.sample_rows import Row, rows_of
from crftag.corpus.detection.signatures import Probe
from crftag.corpus.formats.table import (
    COMPRESSED,
    DEFAULT_FORMAT,
    FORMATS,
    TEXT_FORMAT,
    Format,
    Stage,
)
from crftag.corpus.layout import ReadRequest
from crftag.corpus.source import Source
from crftag.errors import SettingsError

_SAMPLE_LINES = 30


def detect(source: Source, request: ReadRequest) -> Format:
    chosen, by_extension = request.options.chosen_format, _by_extension(source.name)
    tokenizing = request.options.tokenize is not None and not request.options.training
    if chosen and request.options.text_column is None:
        if tokenizing and not (chosen.raw_text or chosen.whole_texts):
            raise SettingsError("only running text is tokenized", "Give --format text.")
        return chosen
    for candidate in FORMATS.values():
        if (test := candidate.detect.get("start")) and test(
            source, request, chosen or by_extension
        ):
            return candidate
    if tokenizing:
        return _whole_texts(source, by_extension) or TEXT_FORMAT
    trained = FORMATS[request.trained.format] if request.trained else None
    empty = True
    for stage, lines in _stages(source, request, trained):
        empty &= stage != "first line"
        if stage == "sample" and empty and by_extension:
            return by_extension
        for candidate in FORMATS.values():
            test = candidate.detect.get(stage)
            if test and test(
                Probe(candidate, lines, source.name, by_extension, trained, request.tagging)
            ):
                return candidate
    return DEFAULT_FORMAT


def _whole_texts(source: Source, by_extension: Format | None) -> Format | None:
    """Return the format of whole texts that the first line shows. A pipe may have no more."""
    lines = list(islice(filter(None, source.preview()), 1))
    for candidate in FORMATS.values():
        stages: tuple[Stage, ...] = ("comment", "first line") if candidate.whole_texts else ()
        tests = filter(None, map(candidate.detect.get, stages))
        if lines and any(
            test(Probe(candidate, lines, source.name, by_extension, None)) for test in tests
        ):
            return candidate
    return None


def _by_extension(name: str) -> Format | None:
    stem, extension = os.path.splitext(name.lower())
    if extension in COMPRESSED:
        extension = os.path.splitext(stem)[1]
    return next((entry for entry in FORMATS.values() if extension in entry.extensions), None)


def _stages(
    source: Source, request: ReadRequest, trained: Format | None
) -> Iterator[tuple[Stage, list[str]]]:
    """Yield each leading comment, the first line, each line that may be a header, then a sample.

    A pipe that awaits the labels of a sentence is read no further.
    """
    seen = 0
    comments: list[Row] = []
    for row in rows_of(source, request):
        if row is None:
            if seen or tokens_among(comments):
                break
        elif not seen and _may_be_comment(row.text, trained, request):
            yield "comment", [row.text]
            comments.append(row)
        else:
            if not seen:
                yield "first line", [row.text]
            yield "header", [row.text]
            seen += 1
            if seen > MOST_TITLES:
                break
    yield "sample", list(islice(filter(None, source.preview(waiting=False)), _SAMPLE_LINES))


def _may_be_comment(text: str, trained: Format | None, request: ReadRequest) -> bool:
    """Where a line is expected to be a sentence, `#` may be its first character."""
    if trained is None or not trained.line_per_sentence:
        return text.startswith("#")
    return text.startswith("# ") and (is_metadata(text) or not request.tagging)
