"""Texts that a Python program passes in: strings, or strings with their spans."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from numbers import Integral
from typing import Any

from crftag.corpus.layout import ReadOptions
from crftag.corpus.sentences import Sentences
from crftag.corpus.splitting import batches, is_blank, split, split_again
from crftag.corpus.texts import AnnotatedSpan, AnnotatedText, TextSpan
from crftag.corpus.tokenizer import Tokenizer
from crftag.errors import CorpusError

_PAIRS = "Give each text as (text, spans), and each span as (start, end, type)."


def is_labelled_text(item: Any) -> bool:
    """Whether an item of a corpus is `(text, spans)` rather than `(tokens, labels)`."""
    return isinstance(item, tuple | list) and len(item) > 0 and isinstance(item[0], str)


def unlabelled(texts: Iterable[Any], tokenizer: Tokenizer) -> Iterator[Sentences]:
    items = (text_of(text, f"text {number}") for number, text in enumerate(texts, 1))
    return (split(batch, tokenizer) for batch, _ in batches(items))


def text_of(text: Any, where: str | None = None) -> AnnotatedText:
    if not isinstance(text, str):
        remedy = (
            "Give tokens to tag." if isinstance(text, list | tuple) else "Give the text as str."
        )
        raise CorpusError(f"expected a string, found {type(text).__name__}", remedy, where)
    return AnnotatedText(text, None, where)


def labelled(pairs: Iterable[Any], options: ReadOptions) -> Iterator[Sentences]:
    """Yield `(text, spans)` pairs in blocks, split as `reading.read` would split a file of them."""
    from crftag.corpus.tokenizer_choice import fitted

    items = (_pair(pair, f"text {number}") for number, pair in enumerate(pairs, 1))
    if options.scoring:
        items = (item for item in items if item.spans or not is_blank(item.text))
    given = options.tokenizer or Tokenizer()
    tokenizer, joining = given.splitting(options.tokenize), not options.scoring
    stream: Iterator[Sentences] = (
        split(batch, tokenizer, 1, joining) for batch, _ in batches(items)
    )
    if options.tokenizer is None:
        best, stream = fitted(stream, lambda sentences: sentences, options.tokenize)
        stream = (split_again(sentences, best, joining) for sentences in stream)
    yield from stream


def _pair(pair: Any, where: str) -> AnnotatedText:
    if not is_labelled_text(pair) or len(pair) != 2:
        raise CorpusError(f"expected a text and its spans, found {pair!r:.60}", _PAIRS, where)
    text, spans = pair
    if isinstance(spans, Mapping) and "entities" in spans:  # as spaCy's training data has them
        spans = spans["entities"]
    if isinstance(spans, str | bytes | Mapping) or not isinstance(spans, Iterable):
        raise CorpusError(f"expected a list of spans, found {spans!r:.60}", _PAIRS, where)
    return AnnotatedText(text, [_span(span, where) for span in spans], where)


def _span(span: Any, where: str) -> AnnotatedSpan:
    if isinstance(span, TextSpan):
        return AnnotatedSpan(span.start, span.end, span.type, span.text)
    if isinstance(span, tuple | list) and len(span) == 3 and isinstance(span[2], str):
        start, end, kind = span
        if all(isinstance(at, Integral) and not isinstance(at, bool) for at in (start, end)):
            return AnnotatedSpan(int(start), int(end), kind)
    remedy = f"{_PAIRS} Labels go with a list of tokens." if isinstance(span, str) else _PAIRS
    raise CorpusError(f"expected a span, found {span!r:.60}", remedy, where)
