"""Finding one file's tokens in the texts of another, so that both can be scored by character."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from crftag.corpus.splitting import split
from crftag.corpus.text_spans import token_spans
from crftag.corpus.texts import AnnotatedSpan, AnnotatedText
from crftag.corpus.tokenizer import is_space
from crftag.display import quoted
from crftag.errors import CorpusError
from crftag.evaluation.labelled import LabelIds, Labelled
from crftag.kernels.arrays import Strings
from crftag.labels.schemes import OUTSIDE_NAMES
from crftag.normalization import normalized

_REMEDY = "The tokens must spell out the texts, in the same order."


class _Token(NamedTuple):
    """ending_type: that of the span that ends with it, if any."""

    word: str
    starts_span: bool
    ending_type: str | None
    source: str | None
    line: int | None

    def error(self, problem: str) -> CorpusError:
        return CorpusError(problem, _REMEDY, self.source, self.line)


def as_texts(tokens: Iterable[Labelled], texts: Iterable[Labelled]) -> Iterator[Labelled]:
    """Yield the texts with the spans that the labels of the tokens mark, in place of their own."""
    stream = _Placer(token for batch in tokens for token in _tokens(batch))
    for batch in texts:
        whole = batch.sentences.whole
        assert whole is not None
        items = [stream.annotate(item) for item in whole.items]
        sentences = split(items, whole.tokenizer)
        assert sentences.labels is not None
        labels = LabelIds.of(sentences.labels)
        sentences = replace(sentences, source=items[0].source, layout=batch.sentences.layout)
        yield Labelled(sentences, labels, labels, layer=batch.layer)
    if (left := stream.token) is not None:
        raise left.error(f"{quoted(left.word)} comes after the end of the other file")


def _tokens(batch: Labelled) -> Iterator[_Token]:
    sentences, (names, ids) = batch.sentences, batch.gold
    if sentences.words is None:
        problem = "labels without their tokens cannot be placed in the texts of the other file"
        raise CorpusError(problem, "Give each label with its token.", sentences.source)
    spans = token_spans(Strings.from_texts(names).take(ids), sentences)
    if not len(spans) and (odd := [name for name in names if name not in OUTSIDE_NAMES]):
        raise CorpusError(
            f"the other file has spans, but labels such as {quoted(odd[0])} mark none",
            "Give the right --label-column, or make texts of this file with `crftag convert`.",
            sentences.source,
        )
    starts = set(spans.starts.tolist())
    types = (spans.type_names[kind] for kind in spans.types.tolist())
    ends = dict(zip(spans.ends.tolist(), types, strict=True))
    for at, word in enumerate(sentences.words.to_texts()):
        yield _Token(word, at in starts, ends.get(at + 1), sentences.source, sentences.line(at))


class _Placer:
    """token: the next one to be found in a text."""

    def __init__(self, tokens: Iterator[_Token]) -> None:
        self._tokens = tokens
        self.token = next(tokens, None)

    def annotate(self, item: AnnotatedText) -> AnnotatedText:
        text, first, place = item.text, self.token, f"{item.source}:{item.line}"
        spans: list[AnnotatedSpan] = []
        at, start = 0, None
        while at < len(text):
            token = self.token
            if token is not None and (end := _end_of(token.word, text, at)) is not None:
                start, at = at if token.starts_span else start, end
                if token.ending_type is not None and start is not None:
                    spans.append(AnnotatedSpan(start, at, token.ending_type))
                    start = None
                self.token = next(self._tokens, None)
            elif is_space(text[at]) or text[at].isspace():
                at += 1
            elif token is None:
                problem = f"{quoted(text[at:])} comes after the end of the other file"
                raise CorpusError(problem, _REMEDY, item.source, item.line)
            else:
                raise token.error(
                    f"the token is {quoted(token.word)}, but {place} has {quoted(text[at:])}"
                )
        if start is not None and self.token is not None:
            raise self.token.error(f"a span continues past the end of the text at {place}")
        origin = first or item
        return AnnotatedText(text, spans, origin.source, origin.line)


def _end_of(word: str, text: str, at: int) -> int | None:
    """Return where the word ends, if the text has it here. Some writers compose its accents."""
    if text.startswith(word, at):
        return at + len(word)
    if text[at].isspace():
        return None
    wanted, end, size = normalized("NFD", word), at, 0
    while size < len(wanted) and end < len(text):
        size, end = size + len(normalized("NFD", text[end])), end + 1
    return end if normalized("NFD", text[at:end]) == wanted else None
