"""From texts with spans to sentences of labelled tokens: the step that all their readers share."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from crftag.corpus import limits
from crftag.corpus.block import Block, Cells
from crftag.corpus.gold_spans import GoldSpans, labels_of
from crftag.corpus.layout import Layout, ReadRequest, tokenizer_for
from crftag.corpus.sentences import Sentences
from crftag.corpus.source import Lines
from crftag.corpus.texts import AnnotatedText, LeftOut, WholeTexts
from crftag.corpus.tokenizer import Tokenizer, is_space
from crftag.errors import CorpusError, LimitError
from crftag.kernels.arrays import Offsets, Strings, offsets_of, ranges

BLOCK_CHARACTERS = 1 << 16


def blocks_of(
    items: Iterable[AnnotatedText | LeftOut | None], layout: Layout, request: ReadRequest
) -> Iterator[Block]:
    """Yield a reader's texts in blocks. None ends a block, for a reader that may have to wait.

    layout: as from `formats.sentence_lines.layout_of`, with the words in column 0 and labels in 1.

    Where labels are required, texts without them are left out. The `lines` of a block are its
    texts, so a writer repeats the input from `Block.records`.
    """
    tokenizer = tokenizer_for(request)
    empty = True
    for texts, left_out in batches(_usable(items, request), by_source=True):
        empty = False
        source = (texts or left_out)[0].source
        sentences = split(texts, tokenizer, len(layout.inputs), request.keeps_spans_whole, left_out)
        yield block_of(replace(sentences, source=source, layout=layout))
    if empty and request.tagging:  # Its output may still have a header, or brackets.
        yield block_of(replace(split([], tokenizer, len(layout.inputs)), layout=layout))


def _usable(
    items: Iterable[AnnotatedText | LeftOut | None], request: ReadRequest
) -> Iterator[AnnotatedText | LeftOut | None]:
    unlabelled, labelled = None, False
    for item in items:
        if not isinstance(item, AnnotatedText) or request.tagging:
            yield item
        elif request.options.unlabelled:
            if labelled != (labelled := item.spans is not None):
                yield None  # A block has labels only if all its texts do.
            yield item
        elif item.spans is None:
            unlabelled = unlabelled or item
            yield LeftOut("not labelled", item.source, item.line)
        else:
            labelled = True
            if item.spans or not (request.options.scoring and is_blank(item.text)):
                yield item
    if unlabelled is not None and not labelled:
        problem = "the texts have no spans"
        raise CorpusError(problem, "Give a labelled corpus.", unlabelled.source, unlabelled.line)


def is_blank(text: str) -> bool:
    return all(map(is_space, text))


def batches(
    items: Iterable[AnnotatedText | LeftOut | None], by_source: bool = False
) -> Iterator[tuple[list[AnnotatedText], list[LeftOut]]]:
    """Yield about a block's worth of texts at a time, with the items left out among them."""
    texts: list[AnnotatedText] = []
    left_out: list[LeftOut] = []
    size = 0
    for item in items:
        if isinstance(item, AnnotatedText):
            if by_source and texts and item.source != texts[0].source:
                yield texts, left_out
                texts, left_out, size = [], [], 0
            texts.append(item)
            size += len(item.text) + 16
        elif item is not None:
            left_out.append(item)
        if size >= BLOCK_CHARACTERS or (item is None and texts):
            yield texts, left_out
            texts, left_out, size = [], [], 0
    if texts or left_out:
        yield texts, left_out


def split(
    items: Sequence[AnnotatedText],
    tokenizer: Tokenizer,
    columns: int = 1,
    joining: bool = False,
    left_out: Sequence[LeftOut] = (),
) -> Sentences:
    """Return the sentences of texts, each of which is a document, with labels if all have spans.

    columns: how many input columns to fill with the words.
    joining: no sentence may end inside a gold span.
    """
    origins = offsets_of([len(item.text) + 1 for item in items])
    encoded = [item.text.encode("utf-8", "surrogatepass") for item in items]
    byte_origins = offsets_of([len(text) + 1 for text in encoded])
    for item, text in zip(items, encoded, strict=True):
        if len(text) > limits.SENTENCE_BYTES:
            problem = f"the text is longer than the limit of {limits.SENTENCE_BYTES >> 20} MiB"
            raise LimitError(problem, "Split it into several.", item.source, item.line)
    # A learnt tokenizer takes no context from beyond a line break.
    tokens = tokenizer.tokens((b" " if tokenizer.learnt is None else b"\n").join(encoded))
    words, surface, starts, ends = tokens.words, tokens.surface, tokens.starts, tokens.ends
    bounds = starts.searchsorted(origins)
    starts_sentence = tokenizer.sentence_starts(tokens, bounds)

    gold = spans = None
    if all(item.spans is not None for item in items):
        gold = GoldSpans(items, origins)
        spans = gold.on_tokens(starts, ends)
        if joining:
            starts_sentence[ranges(spans.starts + 1, spans.ends - spans.starts - 1)] = False
    firsts = starts_sentence.nonzero()[0]
    offsets = np.concatenate([firsts, [len(words)]])
    owners = bounds.searchsorted(firsts, "right") - 1
    documents = bounds[owners] == firsts
    whole = WholeTexts(
        items,
        tokenizer,
        origins,
        offsets.searchsorted(bounds),
        starts,
        ends,
        None if gold is None else gold.spans,
        () if gold is None else gold.repairs,
        left_out,
    )
    # A text's first sentence has the spaces before it, and its last one the spaces after it.
    closing = bounds[owners + 1] == offsets[1:]
    texts = Strings(
        surface.data,
        np.where(documents, byte_origins[owners], surface.starts[firsts]),
        np.where(closing, byte_origins[owners + 1] - 1, surface.ends[offsets[1:] - 1]),
    )
    return Sentences(
        offsets,
        (words,) * columns,
        None if spans is None else labels_of(spans, offsets),
        documents=documents,
        lines=_lines(items, bounds),
        words=words,
        texts=texts,
        whole=whole,
        multiwords=tokens.multiwords,
    )


def _lines(items: Sequence[AnnotatedText], bounds: Offsets) -> Offsets | None:
    if items and items[0].line is None and items[-1].line is None:
        return None
    return np.repeat(np.array([item.line or 1 for item in items], np.int64), np.diff(bounds))


def split_again(sentences: Sentences, tokenizer: Tokenizer, joining: bool) -> Sentences:
    """Return the same texts as another tokenizer splits them. Other sentences stay as they are."""
    whole = sentences.whole
    if whole is None or whole.tokenizer == tokenizer:
        return sentences
    again = split(whole.items, tokenizer, len(sentences.columns), joining, whole.left_out)
    return replace(again, source=sentences.source, layout=sentences.layout)


def block_of(sentences: Sentences) -> Block:
    """Return the block of sentences that were split from texts, and have a source and a layout."""
    words, whole, layout = sentences.words, sentences.whole, sentences.layout
    assert words is not None and whole is not None and layout is not None
    labels = sentences.labels
    layout = replace(
        layout,
        width=1 if labels is None else 2,
        label=None if labels is None else 1,
        characters=whole.tokenizer.way == "characters",
        splitting=whole.tokenizer.describe(),
    )
    lines = np.ones(len(words), np.int64) if sentences.lines is None else sentences.lines
    texts = Strings.from_texts(item.text for item in whole.items)
    return Block(
        replace(sentences, layout=layout, lines=lines),
        Cells([words] if labels is None else [words, labels]),
        Lines(np.append(0, texts.ends), texts, 1),
    )
