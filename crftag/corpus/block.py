"""Sentences together with the lines that they were read from."""

from __future__ import annotations

from collections.abc import Collection, Container, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from crftag import kernels
from crftag.corpus import limits
from crftag.corpus.layout import Layer, Layout
from crftag.corpus.sentences import Sentences
from crftag.corpus.source import Lines, Source
from crftag.display import counted, printable, quoted
from crftag.errors import CorpusError
from crftag.frozen import dataclass
from crftag.kernels.arrays import Array, Flags, Floats, Offsets, Strings
from crftag.normalization import nfc

if TYPE_CHECKING:
    from crftag.corpus.texts import AnnotatedText


class Cells(NamedTuple):
    """A table of T rows, by column. With `firsts`, column c is `columns[0][firsts + c]`.

    That way a column of a wide file is extracted only when it is needed.
    """

    columns: Sequence[Strings]
    firsts: Offsets | None = None

    def column(self, index: int) -> Strings:
        if self.firsts is None:
            return self.columns[index]
        return self.columns[0].take(self.firsts + index)

    def take(self, rows: Array | slice) -> Cells:
        if self.firsts is None:
            return Cells([column.take(rows) for column in self.columns])
        return Cells(self.columns, self.firsts[rows])


@dataclass(frozen=True, eq=False)
class Block:
    """Zero or more whole sentences, with what a writer needs to reproduce their input.

    prefix: written before the lines: a byte order mark, or the gap between two files.
    label_names: those of the class ids in its columns of labels.
    position: how many texts, or else sentences, precede it in what `predict` has read.
    """

    sentences: Sentences
    cells: Cells
    lines: Lines
    newline: bytes = b"\n"
    prefix: bytes = b""
    label_names: tuple[str, ...] = ()
    position: int = 0

    @property
    def layout(self) -> Layout:
        assert self.sentences.layout is not None
        return self.sentences.layout

    @property
    def records(self) -> Sequence[AnnotatedText]:
        """The texts as their reader yielded them, empty ones too, in a format of whole texts."""
        assert self.sentences.whole is not None
        return self.sentences.whole.items

    @property
    def predicted(self) -> Strings | None:
        at = self.layout.predicted
        return None if at is None else composed(self.with_names(self.cells.column(at)))

    @property
    def written_labels(self) -> Strings | None:
        """The labels as the file spells them. Those of `sentences` are normalised to NFC."""
        if self.layout.label is None:
            return None
        return self.with_names(
            values_under(self.cells.column(self.layout.label), self.layout.label_key)
        )

    def labels_of(self, layer: Layer) -> Strings:
        """Return the labels of a layer that the file has, in NFC."""
        assert layer.place is not None
        cells = values_under(self.cells.column(layer.place), self.layout.key_of(layer.column))
        if (empty := cells.starts == cells.ends).any():
            raise CorpusError(
                f"the label is empty in {self.layout.place(layer.place)}",
                "Fill it in, with _ where there is none, or give another --label-column.",
                self.sentences.source,
                self.sentences.line(int(empty.argmax())),
            )
        return composed(self.with_names(cells))

    def with_names(self, labels: Strings) -> Strings:
        """Return (T) labels with each class id replaced by its name."""
        if not self.label_names:
            return labels
        ids, distinct = kernels.text.intern(labels)
        known = {str(number): name for number, name in enumerate(self.label_names)}
        texts = distinct.to_texts()
        # A table with an empty cell saves its other ids as 1.0.
        names = [known.get(text.removesuffix(".0"), text) for text in texts]
        for index, name in enumerate(names):
            if name not in self.label_names and name.lstrip("-").removesuffix(".0").isdecimal():
                raise CorpusError(
                    f"the class id {quoted(name)} has no name",
                    f"--label-names names the ids from 0 to {len(known) - 1}.",
                    self.sentences.source,
                    self.sentences.line(int((ids == index).argmax())),
                )
        return Strings.from_texts(names).take(ids)

    @property
    def rows(self) -> Offsets:
        """(T) the index in `lines` of each token's line."""
        assert self.sentences.lines is not None
        return self.sentences.lines - self.lines.first

    def column(self, which: int | str) -> Strings:
        """Return a column by its name, or its number from 1, or from -1 at the end."""
        layout = self.layout
        return self.cells.column(locate(which, layout.width, layout.names, self.sentences.source))

    def select(self, sentence: int) -> Block:
        """Return one sentence, with the comments above it and the blank line below it."""
        offsets = self.sentences.offsets
        start, stop = int(offsets[sentence]), int(offsets[sentence + 1])
        assert self.sentences.lines is not None
        numbers = self.sentences.lines
        top, bottom = (int(numbers[at]) - self.lines.first for at in (start, stop - 1))
        if self.layout.file_format.line_per_token:
            above = int(numbers[start - 1]) - self.lines.first if start else -1
            while top - 1 > above and self.lines.text(top - 1):
                top -= 1
            if bottom + 1 < len(self.lines) and not self.lines.text(bottom + 1):
                bottom += 1
        return replace(
            self,
            sentences=self.sentences.between(sentence, sentence + 1),
            cells=self.cells.take(slice(start, stop)),
            lines=self.lines.part(top, bottom + 1),
            prefix=b"",
        )

    def select_text(self, text: int) -> Block:
        """Return the sentences of one whole text."""
        assert self.sentences.whole is not None
        start, stop = self.sentences.offsets[self.sentences.whole.sentences[text : text + 2]]
        return replace(
            self,
            sentences=self.sentences.texts_between(text, text + 1),
            cells=self.cells.take(slice(start, stop)),
            lines=self.lines.part(text, text + 1),
            prefix=b"",
        )


def values_under(column: Strings, key: str | None) -> Strings:
    """Return the value of a key in each cell of `a=1|b=2`, or `_`. No key gives the whole cell."""
    if key is None:
        return column
    ids, distinct = kernels.text.intern(column)
    entries = ((entry.partition("=") for entry in cell.split("|")) for cell in distinct.to_texts())
    values = (next((value for name, _, value in each if name == key), "_") for each in entries)
    return Strings.from_texts(values).take(ids)


def locate(
    which: int | str, width: int, names: Sequence[str], source: str | None, line: int | None = None
) -> int:
    """Return the index from 0 of the column that a user names."""
    if isinstance(which, int):
        if 0 < abs(which) <= width:
            return which - 1 if which > 0 else width + which
        problem = f"there is no column {which}: the file has {counted(width, 'column')}"
        raise CorpusError(problem, "Columns count from 1.", source, line)
    found = named(which, names)
    if found is not None:
        return found
    remedy = (
        f"Its columns are {printable(', '.join(names[:30]))}."
        if names
        else "This file does not name its columns; give a number from 1."
    )
    raise CorpusError(f"there is no column named {quoted(which)}", remedy, source, line)


def named(name: str, names: Sequence[str]) -> int | None:
    if name in names:
        return names.index(name)
    folded = [nfc(each).casefold() for each in names]
    name = "form" if name.casefold() == "word" and "word" not in folded else nfc(name).casefold()
    return folded.index(name) if name in folded else None


def first_named(
    wanted: Iterable[str], names: Sequence[str], among: Container[int] | None = None
) -> int | None:
    """Return the column of the first wanted name that exists, optionally only `among` some."""
    places = (named(name, names) for name in wanted)
    return next((at for at in places if at is not None and (among is None or at in among)), None)


def assemble(
    source: Source,
    layout: Layout,
    lines: Lines,
    cells: Cells,
    offsets: Offsets,
    rows: Offsets,
    *,
    weights: Floats | None = None,
    documents: Flags | None = None,
    texts: Strings | None = None,
) -> Block:
    """Build a block from a table of tokens, checking limits, empty cells and weights.

    offsets: (S + 1) token boundaries. rows: (T) the index in `lines` of each token's line.
    """
    numbers = rows + lines.first
    if len(rows) > limits.SENTENCE_TOKENS:
        longest = np.diff(offsets).argmax()
        if offsets[longest + 1] - offsets[longest] > limits.SENTENCE_TOKENS:
            raise limits.long_sentence(source.name, int(numbers[offsets[longest]]))
    used = {*layout.inputs, layout.word, layout.label, layout.weight, layout.given}
    columns = {index: cells.column(index) for index in used if index is not None}
    if layout.label is not None:
        columns[layout.label] = values_under(columns[layout.label], layout.label_key)
    words = None if layout.word is None else columns[layout.word]
    if words is not None and (empty := words.starts == words.ends).any():
        remedy = "Fill it in, or remove the token."
        raise source.error("the word is empty", remedy, int(numbers[empty.argmax()]))
    if layout.weight is not None:
        weights = _column_weights(source, columns[layout.weight], offsets, numbers)
    sentences = Sentences(
        offsets,
        tuple(columns[index] for index in layout.inputs),
        None if layout.label is None else columns[layout.label],
        weights,
        documents,
        source.name,
        numbers,
        None if layout.given is None else columns[layout.given],
        words=words,
        texts=texts,
        layout=layout,
    )
    return Block(sentences, cells, lines, source.newline)


def weight_of(value: object, source: Source, line: int) -> float:
    try:
        weight = float(value) if isinstance(value, str) or type(value) in (int, float) else -1.0  # type: ignore[arg-type]
    except (ValueError, OverflowError):
        weight = -1.0
    if not 0 <= weight <= limits.WEIGHT:
        raise source.error(
            f"the weight {quoted(str(value))} is not a number from 0 to {limits.WEIGHT:g}",
            "Write a weight such as 2 or 0.5.",
            line,
        )
    return weight


def _column_weights(source: Source, column: Strings, offsets: Offsets, numbers: Offsets) -> Floats:
    ids, distinct = kernels.text.intern(column)
    firsts = numbers[np.unique(ids, return_index=True)[1]].tolist()
    values = [
        weight_of(text, source, at) for text, at in zip(distinct.to_texts(), firsts, strict=True)
    ]
    by_token = np.array(values, np.float32)[ids]
    weights: Floats = by_token[offsets[:-1]]
    differs = by_token != np.repeat(weights, np.diff(offsets))
    if differs.any():
        raise source.error(
            "the weight changes inside a sentence",
            "Give all the tokens of a sentence the same weight.",
            int(numbers[differs.argmax()]),
        )
    return weights


def composed(labels: Strings, known: Collection[str] = ()) -> Strings:
    """Return the labels in NFC, except those that a model knows in their present form."""
    if labels.data.isascii():
        return labels
    ids, distinct = kernels.text.intern(labels)
    names = distinct.to_texts()
    plain = [name if name in known else nfc(name) for name in names]
    return labels if plain == names else Strings.from_texts(plain).take(ids)
