"""Running text, a sentence or a paragraph on each line, which can be tagged but not learnt from."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from crftag.corpus.block import Block
from crftag.corpus.formats import echo, segmented, sentence_lines
from crftag.corpus.formats.echo import Tagged
from crftag.corpus.layout import ReadRequest, tokenizer_for
from crftag.corpus.source import Source

if TYPE_CHECKING:
    from crftag.corpus.texts import AnnotatedText


def read(source: Source, request: ReadRequest) -> Iterator[Block]:
    if not (request.tagging or request.options.unlabelled):
        raise source.error(
            "running text has no labels",
            "Give a labelled corpus. To learn where words end, give --format segmented.",
        )
    tokenizer = replace(tokenizer_for(request), lines=True)
    way = tokenizer.way
    layout = replace(
        sentence_lines.layout_of("text", False, source, request),
        characters=way == "characters",
        segmenting=way == "characters" and _is_segmenter(request),
        splitting=tokenizer.describe(),
    )
    if tokenizer.learnt is not None:
        from crftag.corpus.splitting import blocks_of

        yield from blocks_of(_paragraphs(source), layout, request)
        return
    for lines in source.chunks():
        tokens, rows, _ = sentence_lines.tokens_of(lines, tokenizer, source)
        yield sentence_lines.block_of(source, layout, lines, rows, [tokens])


def _paragraphs(source: Source) -> Iterator[AnnotatedText | None]:
    """Yield the lines that are not blank as texts, each of which may have several sentences."""
    from crftag.corpus.splitting import is_blank
    from crftag.corpus.texts import AnnotatedText

    for lines in source.chunks():
        for index in range(len(lines)):
            if not is_blank(text := lines.text(index)):
                yield AnnotatedText(text, None, source.name, lines.first + index)
        yield None


def _is_segmenter(request: ReadRequest) -> bool:
    if request.trained is not None and request.trained.file_format.segmented:
        return True
    return "B" in request.known and request.known <= set("BIMES")


def write(block: Block, tagged: Tagged) -> bytes:
    """Write a column file of the tokens, or the words that a segmentation model found."""
    if block.layout.segmenting:
        return segmented.write(block, tagged)
    return echo.as_columns(block, tagged, block.cells.column(0))
