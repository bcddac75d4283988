"""Making the rows of a column file equally wide, or saying why they are not."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from crftag.corpus import limits
from crftag.corpus.detection import heuristics
from crftag.corpus.detection.sample_rows import Row
from crftag.corpus.layout import ReadRequest
from crftag.corpus.source import Source
from crftag.display import counted, quoted
from crftag.errors import CorpusError


def table_of(
    rows: Sequence[Row], separator: str, names: Sequence[str], source: Source, request: ReadRequest
) -> list[list[str]]:
    """Return the cells of a sample's rows. Tabs that end a row stand for empty cells."""
    table = [row.fields(separator) for row in rows]
    widths = Counter(map(len, table))
    width = widths.most_common(1)[0][0]
    # Input to be tagged may name a label column and leave all of it for the tagger to fill.
    unfilled = request.tagging and names and names[-1].lower() in heuristics.LABEL_NAMES
    widest = max(*widths, 0 if unfilled else len(names))
    if separator == "\t" and min(widths) < widest <= limits.COLUMNS:
        tabs = source.tab_counts()
        if heuristics.mostly(rows, lambda row: tabs[row.number - 1] + 1 >= widest):
            width = widest
        for row, cells in zip(rows, table, strict=True):
            cells += [""] * (min(tabs[row.number - 1] + 1, width) - len(cells))
    elif len(widths) > 1 and any(_spaced_label(row.text, min(widths)) for row in rows):
        width = min(widths)
    if width > limits.COLUMNS:
        raise limits.wide_row(source.name, rows[0].number)
    for row, cells in zip(rows, table, strict=True):
        if len(cells) != width:
            raise wrong_width(row.text, len(cells), width, source, row.number)
    return table


def wrong_width(text: str, found: int, width: int, source: Source, line: int) -> CorpusError:
    remedy = "Every token line needs the same columns."
    if "\t" in text and "=" in text:
        remedy += " For attribute lines, give --format crfsuite."
    elif text.startswith("\t"):
        remedy += " If the token is a tab, remove the line: a column cannot hold one."
    elif found == width - 1 and text.startswith("  ") and "\t" not in text:
        remedy += " If the token is a space, separate the columns with tabs."
    elif found == 1 and len(text.split()) == width:
        remedy += " This one has spaces where the others have tabs."
    elif label := _spaced_label(text, width):
        remedy += f" If the label is {quoted(label)}, separate the columns with tabs, or write its"
        remedy += " type without spaces."
    elif found > width and "\t" not in text:
        remedy += " If tokens contain spaces, separate the columns with tabs."
        remedy += " For running text, give --format text."
    elif found == width - 1:
        remedy += " If its label is left empty, fill it in, with O outside spans."
    problem = f"expected {counted(width, 'column')}, found {found}: {quoted(text)}"
    return source.error(problem, remedy, line)


def has_spaced_label(row: Row) -> bool:
    """Whether a row ends with a label such as `B-Place name`, of up to four words."""
    return any(part[:2] in ("B-", "I-") and len(part) > 2 for part in row.parts[1:][-4:-1])


def _spaced_label(text: str, width: int) -> str:
    """Return the end of a row from its last column on, if that is a type with spaces."""
    parts = [] if "\t" in text or width < 2 else text.split()[width - 1 :]
    spaced = len(parts) > 1 and len(parts[0]) > 2 and heuristics.is_span_label(parts[0])
    return " ".join(parts) if spaced and not heuristics.is_span_label(parts[-1]) else ""
