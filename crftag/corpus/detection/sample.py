"""The first rows of a table, from which the roles of its columns are settled."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from crftag.errors import CorpusError

SAMPLE_ROWS = 1000


class Sample(NamedTuple):
    """Rows of one width, whether each opens a sentence, and where the first is."""

    source: str
    line: int | None
    rows: Sequence[Sequence[str]] = ()
    opens: Sequence[bool] = ()
    comments: Sequence[str] = ()

    def column(self, index: int) -> list[str]:
        return [row[index] for row in self.rows]

    def error(self, problem: str, remedy: str) -> CorpusError:
        return CorpusError(problem, remedy, self.source, self.line)
