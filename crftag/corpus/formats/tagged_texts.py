"""What a format that is written a text at a time is given, by `predict` and by `convert`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from crftag.corpus.layout import Layout
from crftag.corpus.sentences import Sentences
from crftag.corpus.text_spans import whole_texts
from crftag.corpus.texts import AnnotatedText, TextSpan
from crftag.kernels.arrays import Strings


class TaggedText(NamedTuple):
    """A text with the spans to write, and its T tokens in S sentences.

    offsets: (T) where each token starts and ends. labels: (T), or none.
    sentences: (S + 1) boundaries among the tokens.
    number: its place among all the texts that were read, from 1.
    probability: of its labels, if probabilities are to be written.
    layers: (T) the labels of each layer, if the model has several.
    words: (T) the tokens, if they may differ from the text at their offsets.
    continues: (T) whether each is in one multiword token with the one before, if any is.
    paragraph: whether a learnt tokenizer found its sentences.
    """

    item: AnnotatedText
    spans: Sequence[TextSpan]
    offsets: Sequence[tuple[int, int]] = ()
    labels: Sequence[str] = ()
    sentences: Sequence[int] = (0,)
    number: int = 1
    probability: float | None = None
    layers: Mapping[str, Sequence[str]] = {}
    words: Sequence[str] = ()
    continues: Sequence[bool] = ()
    paragraph: bool = False


class Purpose(NamedTuple):
    """What holds for all the texts of an output.

    predicted: whether the spans are a model's, and not the corpus's own.
    types: the model's span types, sorted. trained: the layout of its training corpus.
    marks_spans: whether its labels do, or else each token is a span.
    """

    predicted: bool = False
    types: Sequence[str] = ()
    probabilities: bool = False
    trained: Layout | None = None
    marks_spans: bool = True


def tagged_texts(
    sentences: Sentences,
    spans: Sequence[Sequence[TextSpan]],
    labels: Strings | None,
    before: int = 0,
    layers: Mapping[str, Strings] = {},
) -> list[TaggedText]:
    """spans: as from `text_spans.spans_by_text`. before: how many texts precede these."""
    whole = whole_texts(sentences)
    starts, ends = whole.starts.tolist(), whole.ends.tolist()
    names = [] if labels is None else labels.to_texts()
    offsets, origins = sentences.offsets.tolist(), whole.origins.tolist()
    columns = {name: each.to_texts() for name, each in layers.items()}
    words: list[str] = []
    continues: list[bool] = []
    if sentences.multiwords is not None and sentences.words is not None:
        words, continues = sentences.words.to_texts(), sentences.multiwords.continues.tolist()
    texts = []
    for at, (first, last) in enumerate(pairwise(whole.sentences.tolist())):
        start, stop, origin = offsets[first], offsets[last], origins[at]
        tokens = [(starts[token] - origin, ends[token] - origin) for token in range(start, stop)]
        bounds = [offset - start for offset in offsets[first : last + 1]]
        number = before + at + 1
        own = {name: each[start:stop] for name, each in columns.items()}
        texts.append(
            TaggedText(
                whole.items[at],
                spans[at],
                tokens,
                names[start:stop],
                bounds,
                number,
                layers=own,
                words=words[start:stop],
                continues=continues[start:stop],
                paragraph=whole.tokenizer.learnt is not None,
            )
        )
    return texts
