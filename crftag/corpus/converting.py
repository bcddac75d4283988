"""Changing the format and the label scheme of a corpus."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from crftag import kernels
from crftag.corpus.block import Block, locate
from crftag.corpus.formats import conllu
from crftag.corpus.formats.records import Record
from crftag.corpus.formats.table import DEFAULT_FORMAT, FORMATS, Format
from crftag.display import printable
from crftag.errors import CorpusError
from crftag.kernels.arrays import Strings
from crftag.labels import schemes

# Column names that the writers use themselves.
_RESERVED_NAMES = ("word", "form", "label", "sentence")


class Converter:
    """Turns blocks into the bytes of one file, and records what had to change.

    target: a format, or None for that of the first block.
    keep: the columns to carry over beside words and labels, or None for all.
    repaired: how many illegal label transitions were repaired.
    dropped: what the target cannot hold. Losing a column is an error instead.
    """

    def __init__(
        self, target: str | None, scheme: str | None, keep: Sequence[int | str] | None
    ) -> None:
        self._target = None if target is None else FORMATS[target]
        self._scheme, self._keep = scheme, keep
        self._first: Record | None = None
        self._count = 0
        self._pending_comments: list[str] = []  # since the last sentence; they belong to the next
        self._names: dict[str, None] = {}
        self._steps = np.zeros(schemes.STEPS, np.int64)
        self.dropped: dict[str, None] = {}

    @property
    def repaired(self) -> int:
        return schemes.count_faults(self._steps, self.source_scheme)

    @property
    def source_scheme(self) -> str:
        return schemes.choose(list(self._names), self._steps, tolerant=True)

    def convert(self, blocks: Iterable[Block]) -> Iterator[bytes]:
        first = None
        text = b""
        for block in blocks:
            origin = block.layout.file_format
            if origin.holds_features:
                problem = "attribute lines hold features, not words, and cannot be converted"
                raise CorpusError(problem, "Convert the corpus itself.", block.sentences.source)
            first = first or block.layout
            target = self._target = self._target or _default_target(origin)
            assert target.dump is not None
            labels = self._labels(block)
            if first.file_format is target and self._keep is None and target.relabel:
                if block.layout != first and len(block.sentences):
                    raise _columns_differ(block)
                # Where labels are overwritten, the block's prefix ends the previous file's line.
                unended = text[-1:] not in b"\r\n" and not origin.overwrites_labels
                relabelled = labels and self._scheme and target.relabel(block, labels)
                text = block.newline * unended + block.prefix + (relabelled or block.lines.raw())
            elif records := list(self._records(block, labels, target)):
                text = "".join(target.dump(records, self._first)).encode(errors="backslashreplace")
            else:
                continue
            yield text
        if self._pending_comments:
            self.dropped["comments after the last sentence"] = None

    def _labels(self, block: Block) -> Strings | None:
        labels, offsets = block.written_labels, block.sentences.offsets
        if self._scheme is None or not len(block.sentences):
            return labels
        if labels is None:
            raise _no_spans(block, ())
        ids, distinct = kernels.text.intern(labels)
        names = distinct.to_texts()
        self._names.update(dict.fromkeys(names))
        self._steps += schemes.count_steps(names, ids, offsets)
        if set(names) <= set(schemes.OUTSIDE_NAMES):
            return labels
        if self.source_scheme == "none":
            raise _no_spans(block, names)
        converted, ids = schemes.convert(names, ids, offsets, self.source_scheme, self._scheme)
        return Strings.from_texts(converted).take(ids)

    def _records(self, block: Block, labels: Strings | None, target: Format) -> Iterator[Record]:
        sentences, comments = block.sentences, self._comments(block)
        if not len(sentences):
            return
        assert sentences.words is not None and sentences.lines is not None
        words, lines = sentences.words.to_texts(), sentences.lines.tolist()
        label_texts = None if labels is None else labels.to_texts()
        others = self._others(block, target)
        for index, (start, stop) in enumerate(pairwise(sentences.offsets.tolist())):
            self._count += 1
            weight = None if sentences.weights is None else float(str(sentences.weights[index]))
            starts_document = sentences.documents is not None and bool(sentences.documents[index])
            record = Record(
                words[start:stop],
                label_texts and label_texts[start:stop],
                {name: values[start:stop] for name, values in others.items()},
                block.layout.label_name or "",
                None if weight == 1 else weight,
                starts_document and self._count > 1,
                comments[index],
                self._count,
                sentences.source,
                lines[start:stop],
            )
            self._first = self._first or record
            if list(others) != list(self._first.others):
                raise _columns_differ(block)
            self._note_losses(record, target.keeps)
            yield record

    def _comments(self, block: Block) -> list[list[str]]:
        """Return the comments of each sentence."""
        find = block.layout.file_format.comments
        found = find(block) if find else [[] for _ in range(len(block.sentences) + 1)]
        found[0] = self._pending_comments + found[0]
        self._pending_comments = found.pop()
        return found

    def _note_losses(self, record: Record, keeps: Sequence[str]) -> None:
        held = {"weights": record.weight is not None, "documents": record.document}
        if "comments" not in keeps:
            comments, rows = conllu.split_comments(record.comments, len(record.words))
            held |= {"comments": bool(comments), "multiword ranges or empty nodes": bool(rows)}
        self.dropped.update({what: None for what in held if held[what] and what not in keeps})

    def _others(self, block: Block, target: Format) -> dict[str, list[str]]:
        layout = block.layout
        places: Iterable[int] = range(layout.width)
        if self._keep is not None:
            source = block.sentences.source
            places = [locate(which, layout.width, layout.names, source) for which in self._keep]
        roles = (layout.word, layout.label, layout.number, layout.weight)
        others: dict[str, list[str]] = {}
        for at in (at for at in places if at not in roles):
            name = layout.place(at).replace("column ", "column").lower()
            while name in others or name in _RESERVED_NAMES:
                name += "_"
            others[name] = block.cells.column(at).to_texts()
        if others and "columns" not in target.keeps:
            raise CorpusError(
                f"the {target.name} format cannot hold {printable(', '.join(others))}",
                "To leave that out, give --keep none.",
                block.sentences.source,
            )
        return others


def _default_target(origin: Format) -> Format:
    return origin if origin.dump and not origin.segmented else DEFAULT_FORMAT


def _columns_differ(block: Block) -> CorpusError:
    return CorpusError(
        "its columns differ from those of the first file",
        "Convert the files one at a time, or pick the same columns with --keep.",
        block.sentences.source,
    )


def _no_spans(block: Block, names: Sequence[str]) -> CorpusError:
    examples = printable(", ".join(names[:5])) or "there are none"
    return CorpusError(
        f"the labels do not mark spans, so they have no scheme: {examples}",
        "Leave out --scheme, or give another --label-column.",
        block.sentences.source,
    )
