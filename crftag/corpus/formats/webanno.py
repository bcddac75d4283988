"""WebAnno TSV 3, as WebAnno and INCEpTION export it. Its offsets count UTF-16 units.

Each sentence is a text, except that sentences which share a span are one.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import NamedTuple

from crftag.corpus import limits
from crftag.corpus.block import Block
from crftag.corpus.formats.sentence_lines import layout_of
from crftag.corpus.layout import ReadRequest
from crftag.corpus.source import Source
from crftag.corpus.splitting import blocks_of
from crftag.corpus.texts import AnnotatedSpan, AnnotatedText, LeftOut
from crftag.display import printable, quoted

_HEADER = re.compile(r"#FORMAT=WebAnno TSV 3(\.\d+)?\s*")
_LAYER = re.compile(r"#T_(SP|CH|RL)=(.+)")
_ROW = re.compile(r"\d+-\d+(\.\d+)?\t(\d{1,12})-(\d{1,12})\t(.*)")
# One of a cell's stacked annotations, and the id that it has in each of its rows.
_ANNOTATION = re.compile(r"((?:\\.|[^\\|])+?)(?:\[(\d+)\])?(?:\||$)")
_ESCAPE = re.compile(r"\\(.)")
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "b": "\b"}
_FIRST_FEATURE = 4  # after the token's number, offsets and text
# Built-in layers that describe every token, and so are not what a file of spans is about.
_TOKEN_LAYERS = ("POS", "Lemma", "Stem", "MorphologicalFeatures", "SurfaceForm")
_WIDEST_GAP = 1000
_AGAIN = "Export the document again as WebAnno TSV 3."


class _Column(NamedTuple):
    """A feature of a span layer. number: from 1. feature: empty if the layer has none."""

    number: int
    layer: str
    feature: str

    @property
    def short_layer(self) -> str:
        return self.layer.rpartition(".")[2]

    @property
    def name(self) -> str:
        return f"{self.short_layer}:{self.feature}".rstrip(":")

    def is_named(self, name: int | str) -> bool:
        layers = (self.layer, self.short_layer)
        full = [f"{layer}{gap}{self.feature}" for layer in layers for gap in ":.|"]
        names = (str(self.number), self.feature, *layers, *full)
        return str(name).casefold() in map(str.casefold, names)


class _Row(NamedTuple):
    """A token or a part of one. word: None for a part."""

    line: int
    start: int
    end: int
    word: str | None
    annotations: list[tuple[str, str]]  # each value, and its id or ""


@dataclass
class _TsvSentence:
    line: int
    text_lines: list[str] = field(default_factory=list)
    rows: list[_Row] = field(default_factory=list)
    id: str | None = None

    @property
    def span_ids(self) -> set[str]:
        return {key for row in self.rows for _, key in row.annotations if key}


def read(source: Source, request: ReadRequest) -> Iterator[Block]:
    columns, width = _columns(source)
    layout = layout_of("webanno", True, source, request)
    column = None if request.tagging else _chosen(columns, request.options.one_label_column, source)
    if column is not None:
        others = ", ".join(each.name for each in columns if each is not column)
        details = f"spans in {column.name}" + f", not in {others}" * bool(others)
        layout = replace(layout, details=details)
    groups = _groups(_sentences(source, column, width))
    items = (item for group in groups for item in _text(group, column, source))
    if request.tagging:
        items = (item._replace(spans=None) for item in items if isinstance(item, AnnotatedText))
    return blocks_of(items, layout, request)


def _groups(sentences: Iterable[_TsvSentence]) -> Iterator[list[_TsvSentence]]:
    """Yield the runs of sentences that spans join."""
    group: list[_TsvSentence] = []
    for sentence in sentences:
        if group and not group[-1].span_ids & sentence.span_ids:
            yield group
            group = []
        group.append(sentence)
    if group:
        yield group


def _text(
    group: Sequence[_TsvSentence], column: _Column | None, source: Source
) -> Iterator[AnnotatedText | LeftOut]:
    parts: list[str] = []
    size, end = 0, group[0].rows[0].start  # so far, in code points and in the file's offsets
    spans: dict[object, AnnotatedSpan] = {}
    for sentence in group:
        # The format does not record what lies between sentences, only its length.
        gap = " " * min(sentence.rows[0].start - end, _WIDEST_GAP)
        text = "\n".join(sentence.text_lines)
        size += len(gap)
        for row, start, stop in _placed(sentence.rows, text, source):
            for value, key in row.annotations:
                first = spans.get(key, AnnotatedSpan(size + start, 0, value, line=row.line))
                spans[key or len(spans)] = first._replace(end=max(first.end, size + stop))
        parts += [gap, text]
        size, end = size + len(text), sentence.rows[0].start + len(text.encode("utf-16-le")) // 2
    typed = []
    for span in spans.values():
        assert column is not None
        if span.type != "*":
            typed.append(span._replace(type=_unescaped(span.type)))
        elif column.feature:
            yield LeftOut(f"with no {column.feature}", source.name, span.line)
        else:
            typed.append(span._replace(type=column.short_layer))
    record = None if group[0].id is None else {"id": group[0].id}
    yield AnnotatedText("".join(parts), typed, source.name, group[0].line, record)


def _placed(rows: Sequence[_Row], text: str, source: Source) -> Iterator[tuple[_Row, int, int]]:
    """Yield each row with its offsets in the code points of its sentence."""
    units = accumulate((1 + (char > "\uffff") for char in text), initial=rows[0].start)
    places = {unit: place for place, unit in enumerate(units)}
    for row in rows:
        start, end = places.get(row.start), places.get(row.end)
        found = None if start is None or end is None or start > end else text[start:end]
        # Only some versions escape the token.
        fits = row.word is None or found in (row.word, _unescaped(row.word))
        if start is None or end is None or found is None or not fits:
            problem = "are not in the sentence"
            if found is not None:
                problem = f"point to {quoted(found)}, not to {quoted(row.word or '')}"
            remedy = f"Offsets count UTF-16 units from the start of the document. {_AGAIN}"
            raise source.error(f"the offsets {row.start}-{row.end} {problem}", remedy, row.line)
        yield row, start, end


def _columns(source: Source) -> tuple[list[_Column], int]:
    """Return the columns that hold types of spans, and the number of all columns."""
    lines = source.preview()
    if not _HEADER.fullmatch(next(lines, "")):
        raise source.error('the first line is not "#FORMAT=WebAnno TSV 3..."', _AGAIN, 1)
    columns, number = [], _FIRST_FEATURE
    for text in lines:
        if text.startswith(("#Text=", "#Sentence.")):
            break
        if declared := _LAYER.match(text):
            layer, *features = filter(None, declared[2].split("|"))
            for feature in features or [""]:
                # A link to another span takes two columns: its role, and the type of its target.
                if declared[1] == "SP" and "." not in feature and not feature.startswith("ROLE_"):
                    columns.append(_Column(number, layer, feature))
                number += 1
    return columns, number - 1


def _chosen(columns: Sequence[_Column], name: int | str | None, source: Source) -> _Column | None:
    if not columns:  # INCEpTION declares only the layers that a document uses.
        return None
    if name is None:
        found = [each for each in columns if each.short_layer not in _TOKEN_LAYERS] or list(columns)
    else:
        found = [each for each in columns if each.is_named(name)]
    if len({each.layer for each in found}) == 1 < len(found):
        usual = ("value", "label", "PosValue")
        found = [each for each in found if each.feature in usual] or found
    if len(found) == 1:
        return found[0]
    unknown = name is not None and not found
    raise source.error(
        f"there is no span layer or feature {quoted(str(name))}"
        if unknown
        else "cannot detect which layer and feature hold the labels",
        f"Give the --label-column: one of {printable(', '.join(each.name for each in columns))}.",
    )


def _sentences(source: Source, column: _Column | None, width: int) -> Iterator[_TsvSentence]:
    sentence = None
    for line, text in _lines(source):
        if text.startswith(("#Text=", "#Sentence.id=")):
            if sentence is not None and sentence.rows:
                yield sentence
                sentence = None
            sentence = sentence or _TsvSentence(line)
            key, _, value = text.partition("=")
            if key == "#Text":
                sentence.text_lines.append(_unescaped(value))
            else:
                sentence.id = _unescaped(value)
        elif text.startswith("#FORMAT=") and line > 1:
            raise source.error("a second document starts here", "Keep each in its own file.", line)
        elif text.strip() and not text.startswith("#"):
            if sentence is None or not sentence.text_lines:
                raise source.error("the token has no #Text= line above it", _AGAIN, line)
            sentence.rows.append(_row(text, line, column, width, source))
            if len(sentence.rows) > limits.SENTENCE_TOKENS:
                raise limits.long_sentence(source.name, sentence.line)
    if sentence is not None:
        if not sentence.rows:
            raise source.error("the file ends before the sentence's tokens", _AGAIN, sentence.line)
        yield sentence


def _lines(source: Source) -> Iterator[tuple[int, str]]:
    """Yield each line with its number. Spaces at the end of a `#Text=` line are text."""
    for lines in source.chunks():
        for line, data in enumerate(lines.raw().splitlines(), lines.first):
            yield line, data.decode().removeprefix("\ufeff")


def _row(text: str, line: int, column: _Column | None, width: int, source: Source) -> _Row:
    row = _ROW.fullmatch(text)
    cells = text.rstrip("\t ").split("\t")
    if row is None or len(cells) < width:
        raise source.error(
            f"expected {width} columns, starting with a token's number and offsets: {quoted(text)}",
            _AGAIN,
            line,
        )
    # A token may hold a tab, so the features are counted from the end.
    after_word = len(cells) - (width - _FIRST_FEATURE + 1)
    cell = "_" if column is None else cells[after_word + column.number - _FIRST_FEATURE].strip()
    word = None if row[1] else "\t".join(cells[2:after_word])
    annotations = [] if cell == "_" else _ANNOTATION.findall(cell)
    return _Row(line, int(row[2]), int(row[3]), word, annotations)


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda found: _CONTROLS.get(found[1], found[1]), text)
