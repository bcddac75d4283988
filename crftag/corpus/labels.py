"""Refusing a label column that cannot be one."""

from __future__ import annotations

from crftag import kernels
from crftag.corpus import limits
from crftag.corpus.block import Block
from crftag.corpus.request import Request
from crftag.display import quoted
from crftag.errors import CorpusError

# Words bring a thousand distinct values within a few thousand tokens. The richest morphological
# tag sets need more than twenty tokens for each by then.
_MANY = 1000
_TOKENS_PER_LABEL = 12


class LabelWatch:
    """Counts the distinct labels of a stream of blocks."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._seen: dict[bytes, None] = {}
        self._tokens = 0

    def see(self, block: Block) -> None:
        labels = block.sentences.labels
        if labels is None or self._request.tagging:
            return
        ids, distinct = kernels.text.intern(labels)
        for index, label in enumerate(distinct.to_bytes()):
            if label not in self._seen and any(gap in label for gap in b"\t\r\n"):
                raise CorpusError(
                    f"the label {quoted(label.decode())} holds a tab or a line end",
                    "Remove it.",
                    block.sentences.source,
                    block.sentences.line(int((ids == index).argmax())),
                )
            self._seen[label] = None
        self._tokens += len(labels)
        count = len(self._seen)
        if count > limits.LABELS or (count > _MANY and count * _TOKENS_PER_LABEL > self._tokens):
            examples = ", ".join(quoted(label.decode(), 20) for label in list(self._seen)[:3])
            raise CorpusError(
                f"the labels look like words: {block.layout.place(block.layout.label or 0)} has"
                f" {count:,} distinct values in {self._tokens:,} tokens, such as {examples}",
                f"Give the right --label-column. The limit is {limits.LABELS:,} labels.",
                block.sentences.source,
                block.sentences.line(0),
            )
