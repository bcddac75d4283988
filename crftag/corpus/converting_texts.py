"""The texts with spans that `convert` writes, from a corpus of texts or one of tokens."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

from crftag.corpus.block import Block
from crftag.corpus.formats import conllu_text
from crftag.corpus.formats.tagged_texts import TaggedText, tagged_texts
from crftag.corpus.text_spans import whole_texts
from crftag.corpus.texts import AnnotatedText, TextSpan
from crftag.labels.schemes import Spans


def own_texts(block: Block) -> list[TaggedText]:
    """Return a block's texts with their own spans, trimmed but not moved to the edges of tokens."""
    whole = whole_texts(block.sentences)
    found = [[] for _ in whole.items] if whole.gold is None else whole.by_text(whole.gold)
    return tagged_texts(block.sentences, found, None)


class TextJoiner:
    """Makes a text of each sentence of tokens, or of the sentences that were split from one."""

    def __init__(self) -> None:
        self._item: AnnotatedText | None = None
        self._parts: list[str] = []
        self._size = 0
        self._after = ""
        self._offsets: list[tuple[int, int]] = []
        self._bounds = [0]
        self._spans: list[tuple[str, int, int]] = []

    def texts(
        self, block: Block, spans: Spans, comments: Sequence[Sequence[str]]
    ) -> Iterator[TaggedText]:
        """Yield the texts that are complete. spans: of the block's tokens."""
        sentences = block.sentences
        assert sentences.words is not None
        words, misc = sentences.words.to_texts(), conllu_text.misc_of(block)
        gap = "" if block.layout.characters and misc is None else " "
        rows = [*zip(spans.types.tolist(), spans.starts.tolist(), spans.ends.tolist(), strict=True)]
        owned = pairwise(spans.starts.searchsorted(sentences.offsets).tolist())
        bounds = pairwise(sentences.offsets.tolist())
        for (start, stop), (first, last), notes in zip(bounds, owned, comments, strict=True):
            if self._item is None or conllu_text.CONTINUES not in notes:
                yield from self.finish()
                name = conllu_text.comment_value(notes, "newdoc id")
                record = {} if name is None else {"id": name}
                self._item = AnnotatedText("", (), sentences.source, sentences.line(start), record)
            self._add(
                conllu_text.restored(words[start:stop], misc and misc[start:stop], notes, gap)
            )
            shift = self._bounds[-2] - start
            for kind, opening, closing in rows[first:last]:
                begin, end = (
                    self._offsets[opening + shift][0],
                    self._offsets[closing - 1 + shift][1],
                )
                self._spans.append((spans.type_names[kind], begin, end))

    def _add(self, sentence: conllu_text.Spaced) -> None:
        origin = self._size + len(self._after)
        self._parts += [self._after, sentence.text]
        self._offsets += [
            (origin + start, origin + end)
            for start, end in zip(sentence.starts, sentence.ends, strict=True)
        ]
        self._bounds.append(len(self._offsets))
        self._size, self._after = origin + len(sentence.text), sentence.after

    def finish(self) -> Iterator[TaggedText]:
        """Yield the text that has been begun, if any."""
        if self._item is not None:
            text = "".join(self._parts)
            spans = [
                TextSpan(kind, start, end, text[start:end], 1.0)
                for kind, start, end in dict.fromkeys(self._spans)
            ]
            yield TaggedText(self._item._replace(text=text), spans, self._offsets, (), self._bounds)
        self._item, self._size, self._after = None, 0, ""
        self._parts, self._offsets, self._bounds, self._spans = [], [], [0], []
