"""From files to tagged text, a block at a time."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from crftag import kernels
from crftag.corpus.block import Block
from crftag.corpus.options import ReadOptions
from crftag.corpus.reading import read
from crftag.features.extraction import Extracted, Extractor
from crftag.tagging.decoding import Decoded
from crftag.tagging.output import Writer
from crftag.tagging.pipeline import in_order
from crftag.tagging.tagger import Tagger

if TYPE_CHECKING:
    from crftag.files import FilePath

Result = TypeVar("Result")


def read_features(
    tagger: Tagger, paths: Sequence[FilePath], options: ReadOptions
) -> Iterator[tuple[Block, Extracted]]:
    """Yield blocks of input with their features. `-` is standard input."""
    extractor, trained = Extractor(tagger.template), tagger.parameters.layout
    known = (*tagger.parameters.corpus_labels, *tagger.labels)
    for block in read(
        paths, options, tagger.columns, labels="optional", trained=trained, known=known
    ):
        yield block, extractor.extract(block.sentences)


def predict(
    tagger: Tagger,
    paths: Sequence[FilePath],
    options: ReadOptions,
    writer: Writer,
    threads: int | None = None,
) -> Iterator[bytes]:
    """Yield the output for each block as soon as it is ready, even while a pipe has no more."""

    def tag(block: Block, features: Extracted) -> bytes:
        return writer.write(block, tagger.decode(block.sentences, features, writer.request))

    return _each_block(tag, tagger, paths, options, threads)


def least_confident(
    count: int,
    tagger: Tagger,
    paths: Sequence[FilePath],
    options: ReadOptions,
    writer: Writer,
    threads: int | None = None,
) -> Iterator[bytes]:
    """Yield the output for the `count` sentences whose labels are least probable, the least first.

    Only those are held, however long the input is. Of two that tie, the earlier comes first.
    """
    import heapq

    request = writer.request._replace(confidence=True)

    def tag(block: Block, features: Extracted) -> tuple[Block, Decoded]:
        return block, tagger.decode(block.sentences, features, request)

    kept: list[tuple[float, int, bytes]] = []  # a heap, with the most probable and latest on top
    seen, heading = 0, b""
    for block, decoded in _each_block(tag, tagger, paths, options, threads):
        assert decoded.log_probabilities is not None
        doubts = -decoded.log_probabilities
        chosen = np.argsort(-doubts, kind="stable")[:count]
        if len(kept) == count:
            chosen = chosen[doubts[chosen] > kept[0][0]]
        if not writer.request.confidence:
            decoded = decoded._replace(
                log_probabilities=None, confidence=None, span_probabilities=None
            )
        heading = heading or writer.heading(block, decoded)
        texts = writer.write_each(block, decoded, chosen.tolist()) if len(chosen) else []
        for at, text in zip(chosen, texts, strict=True):
            push = heapq.heappush if len(kept) < count else heapq.heappushpop
            push(kept, (float(doubts[at]), -(seen + int(at)), text))
        seen += len(doubts)
    yield heading
    yield from (text for *_, text in sorted(kept, reverse=True))


def _each_block(
    work: Callable[[Block, Extracted], Result],
    tagger: Tagger,
    paths: Sequence[FilePath],
    options: ReadOptions,
    threads: int | None,
) -> Iterator[Result]:
    live = any(path == "-" or not os.path.isfile(path) for path in paths)
    blocks = read_features(tagger, paths, options)
    return in_order(lambda item: work(*item), blocks, kernels.thread_count(threads), live)
