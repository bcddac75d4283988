"""From files to tagged text, a block at a time."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from crftag import kernels, notices
from crftag.corpus.block import Block
from crftag.corpus.formats.frames import OutputChunk, check_shape, framed
from crftag.corpus.layout import ReadOptions
from crftag.corpus.reading import BLOCK_TOKENS
from crftag.prediction.writer import Writer
from crftag.tagging.decoder import Decoded, DecodeOptions
from crftag.tagging.tagger import Tagger

if TYPE_CHECKING:
    from crftag.files import FilePath

Result = TypeVar("Result")
_BYTES_AT_ONCE = 12 << 20
_MIN_BLOCK_TOKENS = 256
_MAX_THREADED_TOKENS = 8192  # each of which holds a block


def predict(
    tagger: Tagger,
    paths: Sequence[FilePath],
    options: ReadOptions,
    writer: Writer,
    threads: int | None = None,
) -> Iterator[bytes]:
    """Yield the output for each block as soon as it is ready, even while a pipe has no more."""
    pieces = _tag(tagger, paths, options, writer.decoding, threads, writer.write)
    return framed(pieces, writer.empty_frame())


def least_confident(
    count: int,
    tagger: Tagger,
    paths: Sequence[FilePath],
    options: ReadOptions,
    writer: Writer,
    threads: int | None = None,
) -> Iterator[bytes]:
    """Yield the `count` texts or sentences whose labels are least probable, lowest first.

    Only those are kept in memory. Ties are in input order.
    """
    import heapq

    from crftag.prediction.by_text import log_probabilities

    decoding = writer.decoding._replace(confidence=True)
    kept: list[tuple[float, int, bytes]] = []  # a heap, with the most probable and latest on top
    frame = None
    for block, decoded in _tag(tagger, paths, options, decoding, threads, lambda *pair: pair):
        surprisals = -log_probabilities(block, decoded)
        chosen = np.argsort(-surprisals, kind="stable")
        if (whole := block.sentences.whole) is not None:
            chosen = chosen[np.diff(whole.sentences)[chosen] > 0]
        chosen = chosen[:count]
        if len(kept) == count:
            chosen = chosen[surprisals[chosen] > kept[0][0]]
        if not writer.decoding.confidence:
            decoded = decoded._replace(
                log_probabilities=None, confidence=None, span_probabilities=None
            )
        piece = writer.write_each(block, decoded, chosen.tolist())
        check_shape(frame or piece.frame, piece)
        frame = frame if frame and frame.opening else piece.frame
        for at, text in zip(chosen, piece.items, strict=True):
            push = heapq.heappush if len(kept) < count else heapq.heappushpop
            push(kept, (float(surprisals[at]), -(block.position + int(at)), text))
    items = [text for *_, text in sorted(kept, reverse=True)]
    yield from framed([OutputChunk(items, frame)] if frame else [], writer.empty_frame())


def _tag(
    tagger: Tagger,
    paths: Sequence[FilePath],
    options: ReadOptions,
    decoding: DecodeOptions,
    threads: int | None,
    finish: Callable[[Block, Decoded], Result],
) -> Iterator[Result]:
    live = any(path == "-" or not os.path.isfile(path) for path in paths)
    threads = kernels.thread_count(threads)
    blocks = tagger.read(paths, options, block_tokens=_block_tokens(tagger, decoding, threads))
    return tagger.tag(_counted(blocks), decoding, threads, finish, live)


def _counted(blocks: Iterator[Block]) -> Iterator[Block]:
    """Give each block its position, and in the end say which items were left out."""
    position = 0
    left_out: Counter[str] = Counter()
    for block in blocks:
        yield replace(block, position=position)
        whole = block.sentences.whole
        position += len(block.sentences if whole is None else whole)
        if whole is not None:
            left_out.update(item.reason for item in whole.left_out)
    if left_out:
        from crftag.corpus.gold_spans import left_out_note

        notices.announce(left_out_note(left_out))


def _block_tokens(tagger: Tagger, decoding: DecodeOptions, threads: int) -> int:
    """Smaller blocks take less memory, and larger ones less time in Python."""
    labels = max(len(tagger.choosing(name).decoder.states) for name in tagger.layers)
    # Roughly, a token's bytes of features, scores and text.
    size = 500 + labels * (100 if decoding.marginals else 10) + 50 * decoding.nbest
    most = BLOCK_TOKENS if threads == 1 else _MAX_THREADED_TOKENS
    return max(min(_BYTES_AT_ONCE // size, most), _MIN_BLOCK_TOKENS)
