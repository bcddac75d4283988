"""What a pass over a training corpus shows of its text: how to split it, and what was changed."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from crftag.corpus import gold_spans
from crftag.corpus.layout import ReadOptions
from crftag.corpus.sentences import Sentences
from crftag.corpus.tokenizer import Tokenizer
from crftag.corpus.tokenizer_choice import TokenFit


@dataclass
class Survey:
    """split_by: the tokenizer of the corpus's texts, if it has any.
    repairs, left_out: how many spans by kind of repair, and how many items by reason.
    """

    tokens: TokenFit = field(default_factory=TokenFit)
    split_by: Tokenizer | None = None
    repairs: Counter[str] = field(default_factory=Counter)
    left_out: Counter[str] = field(default_factory=Counter)

    def add(self, sentences: Sentences) -> Sentences:
        if (whole := sentences.whole) is None:
            self.tokens.add(sentences)
        else:
            self.split_by = whole.tokenizer
            self.repairs.update(repair.kind for repair in whole.repairs)
            self.left_out.update(item.reason for item in whole.left_out)
        return sentences

    def merge(self, later: Survey) -> None:
        self.tokens.merge(later.tokens)
        self.split_by = later.split_by or self.split_by
        self.repairs += later.repairs
        self.left_out += later.left_out

    def tokenizer(self, reading: ReadOptions) -> Tokenizer:
        """Return the tokenizer for the model to store."""
        chosen = self.split_by or reading.tokenizer or self.tokens.best()
        return chosen.splitting(reading.tokenize)

    def notes(self) -> tuple[str, ...]:
        """Return a sentence on the items left out, and one on the spans, if there is need."""
        return tuple(
            filter(
                None,
                [gold_spans.left_out_note(self.left_out), gold_spans.repairs_note(self.repairs)],
            )
        )
