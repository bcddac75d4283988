"""From labelled tokens back to spans of characters: the step that all writers of offsets share."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from crftag import kernels
from crftag.corpus.sentences import Sentences
from crftag.corpus.texts import AnnotatedText, TextSpan, WholeTexts
from crftag.corpus.tokenizer import Tokenizer
from crftag.kernels.arrays import Doubles, Ids, Strings, offsets_of
from crftag.labels import schemes

NO_LABEL = ("O", "_")


def whole_texts(sentences: Sentences) -> WholeTexts:
    """Return the texts of any sentences that have words.

    A line of running text is a text. Tokens that came without one are joined by spaces, or by
    nothing if they are characters.
    """
    if sentences.whole is not None:
        return sentences.whole
    if sentences.texts is None:
        sentences = _joined(sentences)
    assert sentences.texts is not None
    firsts = sentences.offsets[:-1].tolist()
    items = [
        AnnotatedText(text, None, sentences.source, sentences.line(first))
        for text, first in zip(sentences.texts.to_texts(), firsts, strict=True)
    ]
    origins = offsets_of([len(item.text) + 1 for item in items])
    shifts = np.repeat(origins[:-1], np.diff(sentences.offsets))
    starts, ends = sentences.char_offsets()
    bounds = np.arange(len(items) + 1)
    return WholeTexts(items, Tokenizer(), origins, bounds, starts + shifts, ends + shifts)


def _joined(sentences: Sentences) -> Sentences:
    words, offsets = sentences.words, sentences.offsets
    assert words is not None
    gap = b"" if sentences.layout is not None and sentences.layout.characters else b" "
    data = kernels.text.interleave([words, gap], len(words))
    bounds = offsets_of(words.ends - words.starts + len(gap))
    words = Strings(data, bounds[:-1], bounds[1:] - len(gap))
    texts = Strings(data, words.starts[offsets[:-1]], words.ends[offsets[1:] - 1])
    return Sentences(
        offsets, (), source=sentences.source, lines=sentences.lines, words=words, texts=texts
    )


def spans_by_text(
    sentences: Sentences, spans: schemes.Spans, probabilities: Doubles | None = None
) -> list[list[TextSpan]]:
    """Return spans of tokens as the spans of each of the `whole_texts`."""
    whole = whole_texts(sentences)
    return whole.by_text(whole.in_characters(spans), probabilities)


def single_token_spans(names: Sequence[str], ids: Ids) -> schemes.Spans:
    """Where labels do not mark spans, as parts of speech do not, each token is a span."""
    tokens = np.flatnonzero(np.array([name not in NO_LABEL for name in names])[ids])
    return schemes.Spans(tokens, tokens + 1, ids[tokens], tuple(names))


def without_overlaps(spans: Sequence[TextSpan]) -> list[TextSpan]:
    """Return the outer or earlier of spans that are in order of start, with the longest first."""
    kept: list[TextSpan] = []
    for span in spans:
        if not kept or kept[-1].end <= span.start:
            kept.append(span)
    return kept


def token_spans(labels: Strings, sentences: Sentences) -> schemes.Spans:
    """Return the spans that (T) labels mark in any scheme."""
    ids, distinct = kernels.text.intern(labels)
    names = distinct.to_texts()
    # Every span scheme gives the same spans. A block may hold too few labels to tell them apart.
    typed = any((schemes.parse(name, "iobes") or ("", ""))[1] for name in names)
    plain = all(name in schemes.OUTSIDE_NAMES or schemes.parse(name, "iobes") for name in names)
    scheme = schemes.detect(names, ids, sentences.offsets, True)
    if scheme != "grobid":
        scheme = "iobes" if typed and plain else "io" if schemes.lack_prefixes(names) else scheme
    return schemes.spans(names, ids, sentences.offsets, scheme)
