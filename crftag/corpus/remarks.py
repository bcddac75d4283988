"""What a file holds beside its tokens, as the comments that carry it to another format."""

from __future__ import annotations

import numpy as np

from crftag.corpus import jsonl, nodes
from crftag.corpus.block import Block

# A record holds these in members of its own.
_HELD_ELSEWHERE = ("weight", "global.columns")


class Remarks:
    """pending: the comments since the last sentence, which belong to the next."""

    def __init__(self) -> None:
        self.pending: list[str] = []

    def of(self, block: Block) -> list[list[str]]:
        """Return the comments of each sentence."""
        found: list[list[str]] = [self.pending, *([] for _ in range(len(block.sentences)))]
        if block.layout.format == "jsonl":
            for comments, more in zip(found, jsonl.remarks(block), strict=False):
                comments += more
        elif block.layout.format in ("columns", "conllu"):
            _gather(block, found)
        self.pending = found.pop()
        return found


def _gather(block: Block, found: list[list[str]]) -> None:
    lines = block.lines
    others = lines.content.starts < lines.content.ends
    others[block.rows] = False
    lasts = block.rows[block.sentences.offsets[1:] - 1]
    for index in np.flatnonzero(others).tolist():
        text, sentence = lines.text(index), int(lasts.searchsorted(index))
        if text.startswith("#"):
            if text[1:].partition("=")[0].strip() not in _HELD_ELSEWHERE:
                found[sentence].append(text[1:].strip())
        elif row := nodes.as_comment(text, block.layout):
            found[sentence - _ends_a_sentence(block, index, sentence)].append(row)


def _ends_a_sentence(block: Block, index: int, sentence: int) -> bool:
    """Whether a line follows the last token of the previous sentence, as an empty node may."""
    if not sentence:
        return False
    last = int(block.rows[block.sentences.offsets[sentence] - 1])
    return all(block.lines.text(at)[:1].isdigit() for at in range(last + 1, index))
