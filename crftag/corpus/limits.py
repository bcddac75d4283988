"""Limits on input, far above real use, so that a wrong file is refused before memory fills."""

from __future__ import annotations

from crftag.errors import LimitError

LINE_BYTES = 16 << 20
SENTENCE_BYTES = 128 << 20
SENTENCE_TOKENS = 1_000_000
BLANK_LINES = 2_000_000  # in a row. A spreadsheet may save a million.
COLUMNS = 10_000
LAYERS = 32
LABELS = 4096
WEIGHT = 1e12  # of a sentence. Sums of much larger ones overflow single precision.


def long_line(source: str, line: int) -> LimitError:
    return LimitError(
        f"the line is longer than the limit of {LINE_BYTES >> 20} MiB",
        "Check that this is a corpus, with a token or a sentence on each line.",
        source,
        line,
    )


def long_sentence(source: str | None, line: int | None) -> LimitError:
    return LimitError(
        f"the sentence is longer than the limit of {SENTENCE_TOKENS:,} tokens"
        f" or {SENTENCE_BYTES >> 20} MiB",
        "Split it. In a column file, a blank line ends a sentence.",
        source,
        line,
    )


def many_blank_lines(source: str, line: int) -> LimitError:
    problem = f"more than the limit of {BLANK_LINES:,} blank lines in a row start here"
    return LimitError(problem, "Remove them, or check the program that writes them.", source, line)


def wide_row(source: str, line: int) -> LimitError:
    problem = f"the row has more than the limit of {COLUMNS:,} columns"
    return LimitError(problem, "Give the file's --format.", source, line)
