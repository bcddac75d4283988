"""From files to tagged text, a block at a time."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from crftag import kernels
from crftag.corpus.block import Block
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
    return _tag(tagger, paths, options, writer.decoding, threads, writer.write)


def least_confident(
    count: int,
    tagger: Tagger,
    paths: Sequence[FilePath],
    options: ReadOptions,
    writer: Writer,
    threads: int | None = None,
) -> Iterator[bytes]:
    """Yield the output for the `count` sentences whose paths are least probable, lowest first.

    Only those are kept in memory. Ties are in input order.
    """
    import heapq

    decoding = writer.decoding._replace(confidence=True)
    kept: list[tuple[float, int, bytes]] = []  # a heap, with the most probable and latest on top
    seen, heading = 0, b""
    for block, decoded in _tag(tagger, paths, options, decoding, threads, lambda *pair: pair):
        assert decoded.log_probabilities is not None
        surprisals = -decoded.log_probabilities
        chosen = np.argsort(-surprisals, kind="stable")[:count]
        if len(kept) == count:
            chosen = chosen[surprisals[chosen] > kept[0][0]]
        if not writer.decoding.confidence:
            decoded = decoded._replace(
                log_probabilities=None, confidence=None, span_probabilities=None
            )
        heading = heading or writer.heading(block, decoded)
        texts = writer.write_each(block, decoded, chosen.tolist()) if len(chosen) else []
        for at, text in zip(chosen, texts, strict=True):
            push = heapq.heappush if len(kept) < count else heapq.heappushpop
            push(kept, (float(surprisals[at]), -(seen + int(at)), text))
        seen += len(surprisals)
    yield heading
    yield from (text for *_, text in sorted(kept, reverse=True))


def _tag(
    tagger: Tagger,
    paths: Sequence[FilePath],
    options: ReadOptions,
    decoding: DecodeOptions,
    threads: int | None,
    finish: Callable[[Block, Decoded], Result],
) -> Iterator[Result]:
    # Once glibc has freed a large array it keeps smaller ones for reuse. Otherwise it would give
    # each block's arrays back to the system and fault them in again, which can take a sixth longer.
    np.empty(30 << 20, np.uint8)
    live = any(path == "-" or not os.path.isfile(path) for path in paths)
    threads = kernels.thread_count(threads)
    blocks = tagger.read(paths, options, block_tokens=_block_tokens(tagger, decoding, threads))
    return tagger.tag(blocks, decoding, threads, finish, live)


def _block_tokens(tagger: Tagger, decoding: DecodeOptions, threads: int) -> int:
    """Smaller blocks take less memory, and larger ones less time in Python."""
    labels = len(tagger.decoder.states)
    # Roughly, a token's bytes of features, scores and text.
    size = 500 + labels * (100 if decoding.marginals else 10) + 50 * decoding.nbest
    most = BLOCK_TOKENS if threads == 1 else _MAX_THREADED_TOKENS
    return max(min(_BYTES_AT_ONCE // size, most), _MIN_BLOCK_TOKENS)
