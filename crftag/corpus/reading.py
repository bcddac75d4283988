"""Reading corpora of any format as a stream of blocks."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from importlib import import_module

import numpy as np

from crftag.corpus.block import Block
from crftag.corpus.composing import composed
from crftag.corpus.detection.formats import detect
from crftag.corpus.labels import LabelWatch
from crftag.corpus.layout import Layout
from crftag.corpus.options import ReadOptions
from crftag.corpus.request import Labels, Request
from crftag.corpus.sentences import Column
from crftag.corpus.source import Source, opened
from crftag.files import FilePath

BLOCK_TOKENS = 16_384
Reader = Callable[[Source, Request], Iterator[Block]]


def read(
    paths: FilePath | Iterable[FilePath],
    options: ReadOptions | None = None,
    columns: Sequence[Column] = (Column("word"),),
    *,
    labels: Labels = "required",
    trained: Layout | None = None,
    known: Collection[str] = (),
    block_tokens: int = BLOCK_TOKENS,
) -> Iterator[Block]:
    """Yield the files' sentences in blocks of about `block_tokens`. `-` is standard input.

    columns: the input columns that are wanted.
    labels: `required` for a corpus. `optional` for input to be tagged, whose layout is settled by
        its first sentence, and of which a pipe's complete sentences are yielded without waiting.
        `scored` for a file with gold and predicted labels. `predicted` for a tagger's output,
        whose predictions become the labels. The last two may have no words, and then no columns.
    trained: the layout of the model's training corpus; for `predicted`, that of the gold file.
    known: the model's labels, which tell a gold column from an input column or from running text.
    """
    request = Request(options or ReadOptions(), tuple(columns), labels, trained, frozenset(known))
    watch = LabelWatch(request)
    gap = b""
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        with opened(path, request.options.encoding, eager=request.tagging) as source:
            source.chunk_bytes = 8 * block_tokens
            opening, opens_document = gap or source.mark, True
            reader: Reader = import_module(f"crftag.corpus.{detect(source, request)}").read
            for block in reader(source, request):
                if opens_document and len(block.sentences):
                    block, opens_document = _opening_a_document(block), False
                block = _with_composed_labels(block, request)
                watch.see(block)
                _resize(source, block, block_tokens)
                yield replace(block, opening=opening) if opening else block
                opening, gap = b"", _gap_after(block)


def _opening_a_document(block: Block) -> Block:
    sentences = block.sentences
    documents = (
        np.zeros(len(sentences), bool) if sentences.documents is None else sentences.documents
    )
    documents[0] = True
    return replace(block, sentences=replace(sentences, documents=documents))


def _with_composed_labels(block: Block, request: Request) -> Block:
    sentences = block.sentences
    if sentences.labels is not None and not request.tagging:
        sentences = replace(sentences, labels=composed(sentences.labels, request.known))
    if sentences.given is not None:
        sentences = replace(sentences, given=composed(sentences.given, request.known))
    return block if sentences is block.sentences else replace(block, sentences=sentences)


def _resize(source: Source, block: Block, tokens: int) -> None:
    if block.sentences.tokens > min(100, tokens // 4):
        size = int(block.lines.offsets[-1] - block.lines.offsets[0])
        source.chunk_bytes = min(size * tokens // block.sentences.tokens, 4 << 20)


def _gap_after(block: Block) -> bytes:
    """Return what keeps the last sentence of one file apart from the first of the next."""
    lines = block.lines
    if block.layout.format not in ("columns", "conllu", "crfsuite") or not lines.text(
        len(lines) - 1
    ):
        return b""
    ended = block.layout.format != "conllu" or lines.data[lines.offsets[-1] - 1] in b"\r\n"
    return block.newline * (1 if ended else 2)
