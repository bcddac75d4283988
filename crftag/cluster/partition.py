"""Cutting a corpus into shards of consecutive sentences, and reading one of them.

A file may be compressed, and its layout is settled by its start. So a shard is a range of sentence
numbers, and its worker parses the file up to there, which costs far less than extraction.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from crftag.cluster.paths import SharedPath
from crftag.corpus.layout import Layout, ReadOptions
from crftag.corpus.reading import read
from crftag.corpus.sentences import Sentences
from crftag.errors import ClusterError
from crftag.features.extraction import Extractor
from crftag.features.template.template import Template
from crftag.kernels.arrays import Ids, Offsets, offsets_of


@dataclass(frozen=True, eq=False)
class Survey:
    """size: of the file, in bytes. lengths: of its sentences. layout: None if it has none."""

    path: SharedPath
    size: int
    lengths: Ids
    layout: Layout | None


def survey(path: SharedPath, options: ReadOptions, template: Template) -> Survey:
    lengths, layout = [np.zeros(0, np.int32)], None
    with path.named_in_errors():
        for block in read(path.absolute, options, template.columns):
            if len(block.sentences):
                layout = layout or block.layout
                lengths.append(np.diff(block.sentences.offsets).astype(np.int32))
    return Survey(path, os.path.getsize(path.absolute), np.concatenate(lengths), layout)


@dataclass(frozen=True)
class Stretch:
    """The sentences of a file from `first` up to `last`, counted from 0."""

    path: SharedPath
    size: int
    first: int
    last: int


@dataclass(frozen=True, eq=False)
class Portion:
    """The text of one shard. lead_in: the text before it that its features can look back on."""

    stretches: tuple[Stretch, ...]
    lead_in: Stretch
    options: ReadOptions
    template: Template

    def extractor(self) -> Extractor:
        """Return one that is in the state in which one pass over the corpus would arrive here."""
        extractor = Extractor(self.template)
        for sentences in self._read(self.lead_in):
            extractor.extract(sentences)
        return extractor

    def __iter__(self) -> Iterator[Sentences]:
        for stretch in self.stretches:
            yield from self._read(stretch)

    def _read(self, stretch: Stretch) -> Iterator[Sentences]:
        path, passed = stretch.path, 0
        if stretch.first == stretch.last:
            return
        with suppress(OSError):  # The reader tells why.
            if os.path.getsize(path.absolute) != stretch.size:
                raise changed(path.name)
        with path.named_in_errors():
            for block in read(path.absolute, self.options, self.template.columns):
                count = len(block.sentences)
                first, last = max(stretch.first - passed, 0), min(stretch.last - passed, count)
                if first < last:
                    yield replace(block.sentences.between(first, last), source=path.name)
                if (passed := passed + count) >= stretch.last:
                    return
        raise changed(path.name)


def changed(name: str | None) -> ClusterError:
    return ClusterError(
        "the corpus has changed, or differs between workers",
        "Give every worker the same files, and leave them alone during training.",
        name,
    )


def cut(
    surveys: Sequence[Survey],
    offsets: Offsets,
    count: int,
    options: ReadOptions,
    template: Template,
) -> list[Portion]:
    """Return at most `count` portions, none empty, of about as many tokens each.

    offsets: the token boundaries of the sentences of all the files.
    """
    files = offsets_of([len(each.lengths) for each in surveys]).tolist()
    cuts = np.unique(np.searchsorted(offsets, np.arange(count + 1) * offsets[-1] // count))
    portions = []
    for first, last in pairwise(cuts.tolist()):
        stretches = tuple(
            Stretch(each.path, each.size, max(first, start) - start, min(last, end) - start)
            for each, (start, end) in zip(surveys, pairwise(files), strict=True)
            if max(first, start) < min(last, end)
        )
        reached = np.searchsorted(offsets, offsets[first] - template.look_back, "right") - 1
        opening = stretches[0]
        earliest = max(opening.first - (first - int(reached)), 0)
        lead_in = replace(opening, first=earliest, last=opening.first)
        portions.append(Portion(stretches, lead_in, options, template))
    return portions
