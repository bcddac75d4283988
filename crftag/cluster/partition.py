"""Cutting a corpus into shards of consecutive sentences, and reading one of them.

A file may be compressed, and its layout is detected from its start. So a shard is a range of
sentence numbers, and its worker parses the file up to there, which costs far less than extraction.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise

import numpy as np

from crftag.cluster.paths import SharedPath
from crftag.corpus.layout import Column, Layout, ReadOptions
from crftag.corpus.reading import read
from crftag.corpus.sentences import Sentences
from crftag.corpus.tokenizer import Tokenizer
from crftag.corpus.treebank import WrittenSentence
from crftag.errors import ClusterError
from crftag.features.extraction import Extractor
from crftag.features.template.template import Template
from crftag.kernels.arrays import Ids, Offsets, offsets_of
from crftag.training.data.layer_view import LayerCounts, LayerView
from crftag.training.data.survey import Survey
from crftag.training.tokenizer import first_sentences


@dataclass(frozen=True, eq=False)
class FileScan:
    """size: of the file, in bytes. lengths: of its sentences. layout: None if it has none."""

    path: SharedPath
    size: int
    lengths: Ids
    layout: Layout | None
    survey: Survey = field(default_factory=Survey)


def scan(path: SharedPath, options: ReadOptions, columns: Sequence[Column]) -> FileScan:
    lengths, layout, survey = [np.zeros(0, np.int32)], None, Survey()
    with path.named_in_errors():
        for block in read(path.absolute, options, columns):
            if len(survey.add(block.sentences)):
                layout = layout or block.layout
                lengths.append(np.diff(block.sentences.offsets).astype(np.int32))
    return FileScan(path, os.path.getsize(path.absolute), np.concatenate(lengths), layout, survey)


def count_layers(
    path: SharedPath, options: ReadOptions, columns: Sequence[Column]
) -> LayerCounts | None:
    """Return None, having read little, for a file with one plain column of labels."""
    counts = LayerCounts()
    with path.named_in_errors():
        for block in read(path.absolute, options, columns):
            if len(block.sentences) and not block.layout.layers:
                return None
            counts.add(block.sentences)
    return counts


def written(
    paths: Sequence[SharedPath], options: ReadOptions, columns: Sequence[Column]
) -> list[WrittenSentence]:
    """Return the sentences that one machine would learn a tokenizer from."""
    blocks = read([path.absolute for path in paths], replace(options, written=True), columns)
    return first_sentences(block.sentences for block in blocks)


def tokenizer_of(
    paths: Sequence[SharedPath], options: ReadOptions, columns: Sequence[Column]
) -> Tokenizer:
    """Return the tokenizer that one machine would choose for files, some of which hold texts."""
    blocks = read([path.absolute for path in paths], options, columns)
    return next(whole for block in blocks if (whole := block.sentences.whole) is not None).tokenizer


@dataclass(frozen=True)
class SentenceRange:
    """The sentences of a file from `first` up to `last`, counted from 0."""

    path: SharedPath
    size: int
    first: int
    last: int


@dataclass(frozen=True, eq=False)
class Partition:
    """The text of one shard. context: the preceding sentences that its features depend on.

    columns: those to read. view: of a corpus with layers, from the context's first token on.
    """

    ranges: tuple[SentenceRange, ...]
    context: SentenceRange
    options: ReadOptions
    template: Template
    columns: Sequence[Column]
    view: LayerView | None = None
    context_tokens: int = 0

    def extractor(self, threads: int | None = None, dense: bool = True) -> Extractor:
        """Return an extractor in the state that it would have here in a single pass."""
        extractor = Extractor(self.template, threads, dense=False)
        for sentences in self._viewed([self.context], 0):
            extractor.extract(sentences)
        extractor.dense = dense
        return extractor

    def __iter__(self) -> Iterator[Sentences]:
        return self._viewed(self.ranges, self.context_tokens)

    def _viewed(self, ranges: Sequence[SentenceRange], first: int) -> Iterator[Sentences]:
        stream = chain.from_iterable(map(self._read, ranges))
        return stream if self.view is None else self.view.of(stream, first)

    def _read(self, sentence_range: SentenceRange) -> Iterator[Sentences]:
        path, passed = sentence_range.path, 0
        if sentence_range.first == sentence_range.last:
            return
        with suppress(OSError):  # The reader reports the error.
            if os.path.getsize(path.absolute) != sentence_range.size:
                raise corpus_changed(path.name)
        with path.named_in_errors():
            for block in read(path.absolute, self.options, self.columns):
                count = len(block.sentences)
                first, last = (
                    max(sentence_range.first - passed, 0),
                    min(sentence_range.last - passed, count),
                )
                if first < last:
                    yield replace(block.sentences.between(first, last), source=path.name)
                if (passed := passed + count) >= sentence_range.last:
                    return
        raise corpus_changed(path.name)


def corpus_changed(name: str | None) -> ClusterError:
    return ClusterError(
        "the corpus has changed, or differs between workers",
        "Give every worker the same files, and leave them alone during training.",
        name,
    )


def cut(
    scans: Sequence[FileScan],
    offsets: Offsets,
    count: int,
    options: ReadOptions,
    template: Template,
    columns: Sequence[Column],
    view: LayerView | None = None,
) -> list[Partition]:
    """Return at most `count` partitions, none empty, with about equal numbers of tokens.

    offsets: the token boundaries of the sentences of all the files.
    """
    files = offsets_of([len(each.lengths) for each in scans]).tolist()
    cuts = np.unique(np.searchsorted(offsets, np.arange(count + 1) * offsets[-1] // count))
    partitions = []
    for first, last in pairwise(cuts.tolist()):
        ranges = tuple(
            SentenceRange(each.path, each.size, max(first, start) - start, min(last, end) - start)
            for each, (start, end) in zip(scans, pairwise(files), strict=True)
            if max(first, start) < min(last, end)
        )
        reached = np.searchsorted(offsets, offsets[first] - template.look_back, "right") - 1
        first_range = ranges[0]
        earliest = max(first_range.first - (first - int(reached)), 0)
        context = replace(first_range, first=earliest, last=first_range.first)
        start, own, end = offsets[[first - (context.last - context.first), first, last]].tolist()
        seen = view and view.between(start, end)
        partitions.append(Partition(ranges, context, options, template, columns, seen, own - start))
    return partitions
