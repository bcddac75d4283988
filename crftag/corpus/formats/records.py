"""Sentences as plain Python objects, the intermediate form of `convert`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from crftag.corpus.detection.sample_rows import DOCUMENT_MARKER
from crftag.display import quoted
from crftag.errors import CorpusError


class Record(NamedTuple):
    """One sentence. `others` are its further columns by name; a comment lacks its `#`."""

    words: Sequence[str]
    labels: Sequence[str] | None
    others: dict[str, Sequence[str]]
    label_name: str
    weight: float | None
    document: bool
    comments: Sequence[str]
    number: int
    source: str | None
    lines: Sequence[int]

    def columns(self) -> list[Sequence[str]]:
        return [self.words, *self.others.values(), *([self.labels] if self.labels else [])]

    def comment_lines(self) -> list[str]:
        """Return the comments, with those that stand for a document's start and the weight."""
        comments = list(self.comments)
        if self.document and not any(comment.startswith("newdoc") for comment in comments):
            comments.insert(0, "newdoc")
        if self.weight is not None:
            comments.append(f"weight = {self.weight}")
        return [
            f"# {' '.join(comment.split())}" if "\t" in comment else f"# {comment}"
            for comment in comments
            if comment
        ]

    def refuse(self, separators: str, target: str, trimmed: bool = False) -> None:
        """Raise an error for a value that the target format would read back as something else."""
        for column in self.columns():
            for value, line in zip(column, self.lines, strict=True):
                padded = trimmed and value.strip(" ") not in (value, "")
                if padded or any(char in value for char in separators + "\r\n"):
                    raise self.cannot_hold(value, target, line)

    def refuse_markers(self, target: str) -> None:
        """Raise an error for a token that would be read back as the start of a document."""
        for column in self.columns():
            if DOCUMENT_MARKER in column:
                line = self.lines[column.index(DOCUMENT_MARKER)]
                raise self.cannot_hold(DOCUMENT_MARKER, target, line)

    def cannot_hold(self, value: str, target: str, line: int) -> CorpusError:
        problem = f"{target} cannot hold {quoted(value)}"
        return CorpusError(problem, "Convert to jsonl, which holds any text.", self.source, line)
