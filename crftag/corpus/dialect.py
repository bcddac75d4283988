"""The habits of one column file, settled from its first lines: separator, header and comments."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from crftag.corpus import clues, limits, roles
from crftag.corpus.layout import Layout
from crftag.corpus.request import Request
from crftag.corpus.source import Source
from crftag.display import counted, quoted
from crftag.errors import CorpusError, LimitError

DOCUMENT_MARKER = "-DOCSTART-"
_SAMPLE_ROWS = 1000
_TITLE_ROWS = 5
_KEYWORDS = ("newdoc", "newpar")
_TEXT_HINTS = (
    "For running text, give --format text; for words between spaces that are to be learnt,"
    " --format segmented; for word/TAG, --format slash."
)


@dataclass(frozen=True)
class Row:
    number: int
    text: str
    opens: bool


@dataclass(frozen=True)
class Dialect:
    """top: the lines of titles and header. header: that row's text, which joined files repeat.

    labels: how the labels look: `spans`, `capitals` or anything.
    quoted: whether every field is in quotes.
    """

    layout: Layout
    top: int = 0
    header: str = ""
    labels: str = ""
    quoted: bool = False

    def fields(self, text: str) -> list[str]:
        return split(text, self.layout.separator)

    def is_comment(self, text: str, opens: bool) -> bool:
        """Tell a comment from a token that starts with `#`, or from a faulty row of one."""
        layout, fields = self.layout, self.fields(text)
        if layout.number == 0 or (layout.label == 0 and self.labels == "spans"):
            return True
        if "\t" not in text and _is_plainly_comment(text):
            return True
        if layout.width == 1:
            return text.startswith("# ")
        label = fields[min(len(fields) - 1, layout.width if layout.label is None else layout.label)]
        if len(fields) == layout.width:
            return opens and layout.separator == " " and not self._fits(label, fields[0] != "#")
        words = text.split()
        if (
            self.labels == "spans"
            and len(words) <= layout.width + 1
            and clues.is_span_label(words[-1])
        ):
            return False
        if len(words) == 1:
            return not text[1:].isalnum() and (opens or len(text) > 1)
        return opens or len(words) > layout.width or "\t" not in text != layout.separator == "\t"

    def _fits(self, label: str, leniently: bool) -> bool:
        if self.labels == "spans" and not leniently:
            return clues.is_span_label(label) or clues.is_placeholder(label) or label == "?"
        return (
            not self.labels
            or not (clues.is_word_like(label) or label.isdigit())
            or clues.is_span_label(label)
        )


def split(text: str, separator: str) -> list[str]:
    """Split one line as the kernel splits many."""
    if separator == "\t":
        return [field.strip(" ") or field for field in text.split("\t")]
    return [field for field in text.replace("\t", " ").split(" ") if field]


def unquoted(field: str) -> str:
    """Undo a spreadsheet's quoting, if the field is well quoted."""
    inner = field[1:-1]
    if len(field) > 2 and field[0] == field[-1] == '"' and '"' not in inner.replace('""', ""):
        return inner.replace('""', '"')
    return field


def _is_plainly_comment(text: str) -> bool:
    words = text[1:].split(None, 3)
    if text[1:2] != " ":
        return False
    return bool(words) and (words[0] in _KEYWORDS or "=" in words[1:3] or "=" in words[0][1:-1])


def settle(source: Source, request: Request) -> Dialect:
    """Look at the first sentence if that is all that may decide, and else at many."""
    rows: list[Row] = []
    hashed: list[Row] = []
    first_error = None
    for row in _rows(source, request):
        if row is not None:
            (hashed if row.text.startswith("#") else rows).append(row)
            if len(rows) == _SAMPLE_ROWS:
                break
        elif request.tagging and (rows or _tokens_among(hashed)):
            # What cannot be read as a sentence may be a title, so look a little further.
            try:
                return _settled(rows or _tokens_among(hashed), source, request)
            except CorpusError as error:
                first_error = first_error or error
                if len(rows) > _TITLE_ROWS:
                    raise first_error from None
    rows = rows or _tokens_among(hashed)
    if not rows:
        return Dialect(replace(roles.of_nothing(request), encoding=source.encoding))
    return _settled(rows, source, request)


def _rows(source: Source, request: Request) -> Iterator[Row | None]:
    """Yield the lines that may hold a token, and None for a blank one."""
    opens = True
    for number, text in enumerate(source.preview(), 1):
        marks = (DOCUMENT_MARKER in text and DOCUMENT_MARKER in text.split(None, 3)[:3]) or (
            request.labels == "scored" and text.startswith(("-X- ", "-X-\t"))
        )
        if not text:
            yield None
        elif not marks and not text.startswith('"# '):
            yield Row(number, text, opens)
        opens = not text or marks or (opens and text.startswith(("#", '"# ')))


def _tokens_among(hashed: list[Row]) -> list[Row]:
    """Pick the rows of a sentence that has only tokens that start with `#`."""
    return [
        row
        for row in hashed
        if "\t" in row.text
        or (len(words := row.text.split()) == 1 and row.text[1:].isalnum())
        or (1 < len(words) < 5 and words[-1].isupper() and not _is_plainly_comment(row.text))
        or (1 < len(words) < 5 and clues.is_span_label(words[-1]) and "=" not in words)
    ]


def _settled(rows: list[Row], source: Source, request: Request) -> Dialect:
    top = _top(rows, request)
    header = rows[top - 1].text if top and _is_header(rows, top - 1, request) else ""
    last_skipped = rows[top - 1].number if top else 0
    rows = [row for row in rows[top:] if row.text != header]
    if not rows:
        raise source.error("there is a header but no token", "Add the sentences.", last_skipped)
    rows[0] = replace(rows[0], opens=True)
    separator = _separator(rows, request)
    table = [split(row.text, separator) for row in rows]
    width = _width(table, rows, source, request)
    quotes = all(unquoted(fields[-1]) != fields[-1] for fields in table) and width > 1
    if quotes:
        table = [list(map(unquoted, fields)) for fields in table]
    names = tuple(map(unquoted, split(header, separator))) if header else ()
    layout = Layout(
        "columns",
        width,
        encoding=source.encoding,
        separator=separator,
        names=names if len(names) <= width else (),
        remark=f"{'header' if header else 'title'} on line {last_skipped}" if top else "",
    )
    sample = roles.Sample(table, [row.opens for row in rows], source.name, rows[0].number)
    layout = roles.assign(layout, sample, request)
    if request.options.format == "auto":
        _refuse_misreadings(layout, sample, request)
    labels = [] if layout.label is None else sample.column(layout.label)
    return Dialect(layout, last_skipped, header, _look(labels), quotes)


def _look(labels: list[str]) -> str:
    if clues.are_span_labels(labels):
        return "spans"
    plain = not any(clues.is_word_like(label) or label.isdigit() for label in labels)
    return "capitals" if labels and plain and any(map(str.isupper, labels)) else ""


def _is_header(rows: list[Row], index: int, request: Request) -> bool:
    text = rows[index].text
    fields = [unquoted(field) for field in split(text, "\t" if "\t" in text else " ")]
    below = [unquoted(split(row.text, " ")[-1]) for row in rows[index + 1 :] if row.text != text]
    if len(fields) < 2 or fields[-1] in below or fields[-1] in request.known:
        return False
    if clues.is_header(fields) and not clues.is_span_label(fields[-1]):
        return (bool(below) or request.tagging) and (
            fields[0].islower() == fields[-1].islower()
            or ("\t" in text and not fields[-1].isupper())
            or clues.are_span_labels(below)
        )
    # Names in any language stand out above span labels.
    enough = len(below) >= 20 or (request.tagging and bool(below))
    alike = index + 1 < len(rows) and len(fields) == len(
        split(rows[index + 1].text, "\t" if "\t" in text else " ")
    )
    named = (
        fields[-1].isalpha()
        and len(fields[-1]) > 2
        and not (fields[-1].isupper() and not fields[0].isupper())
    )
    return enough and alike and named and all(map(clues.is_span_label, below))


def _top(rows: list[Row], request: Request) -> int:
    """Return how many rows are titles or a header."""
    for index in range(min(len(rows), _TITLE_ROWS + 1)):
        if _is_header(rows, index, request):
            return index + 1
        if (
            len(rows) > index + 1
            and rows[index].text.split()[-1:]
            and _ends_with_label(rows[index], rows[index + 1 :], request.known)
        ):
            break
    else:
        return 0
    titles, body = rows[:index], rows[index:]
    tabbed = all("\t" in row.text for row in body)
    if all(len(split(row.text, " ")) > 1 and "\t" not in row.text for row in titles):
        width = len(split(body[0].text, " "))
        apart = body[0].opens and all(len(split(row.text, " ")) != width for row in titles)
        if (
            (tabbed or apart)
            and all(
                clues.is_word_like(row.text[1:]) or not row.text.split()[-1].isupper()
                for row in titles
            )
            and width > 1
        ):
            return index
    return 0


def _ends_with_label(row: Row, below: list[Row], known: Collection[str]) -> bool:
    fields = split(row.text, " ")
    last = fields[-1]
    if "\t" in row.text or clues.is_span_label(last) or last in known:
        return True
    return len(fields) > 1 and (
        last.isupper() or any(other.text.endswith((f" {last}", f"\t{last}")) for other in below)
    )


def _separator(rows: list[Row], request: Request) -> str:
    """Tabs keep the spaces inside a token, so they win wherever they make a table."""
    spaced = [split(row.text, " ") for row in rows]
    widths = {len(fields) for fields in spaced}
    tabbed = [split(row.text, "\t") for row in rows if "\t" in row.text]
    if not tabbed:
        return "\t" if widths == {1} or _is_word_list(spaced, request) else " "
    if len(widths) > 1:
        return "\t"
    if len(tabbed) < len(rows) or len({len(fields) for fields in tabbed}) > 1:
        labels = {fields[-1] for fields in tabbed} | request.known
        others = (
            fields[-1] for fields, row in zip(spaced, rows, strict=True) if "\t" not in row.text
        )
        return (
            " " if all(last in labels or not clues.is_word_like(last) for last in others) else "\t"
        )
    if len(tabbed[0]) < len(spaced[0]):
        # A tagger has put a tab and its label after columns that spaces separate.
        inner = [part for fields in tabbed for field in fields for part in field.split()[1:]]
        if (
            len(rows) >= 20
            or (not any(map(clues.is_word_like, inner)) and not all(map(str.isdigit, inner)))
            or (request.labels == "scored" and len(tabbed[0]) == 2)
        ):
            return " "
    return "\t"


def is_one_word(parts: list[str], request: Request) -> bool:
    """Whether a line with spaces, in a file of one word a line, can be a word like `New York`."""
    last = parts[-1]
    if request.options.format == "columns":
        return True
    if len(parts) > 4 or last in request.known or clues.is_span_label(last):
        return False
    return last[-1] not in ".!?" and (clues.is_word_like(last) or last.isdigit())


def _is_word_list(spaced: list[list[str]], request: Request) -> bool:
    phrases = [parts for parts in spaced if len(parts) > 1]
    if not request.tagging or len(request.columns) > 1 or len(phrases) == len(spaced):
        return False
    if request.options.format == "columns":
        return request.known.isdisjoint(parts[-1] for parts in phrases)
    return len(phrases) * 2 <= len(spaced) and all(is_one_word(parts, request) for parts in phrases)


def _width(table: list[list[str]], rows: list[Row], source: Source, request: Request) -> int:
    counts = Counter(map(len, table))
    width, agreeing = counts.most_common(1)[0]
    odd = next((row for row, fields in zip(rows, table, strict=True) if len(fields) != width), None)
    spaced = not any("\t" in row.text for row in rows)
    if (
        spaced
        and (odd is not None or request.options.format == "auto")
        and _is_prose(table, request, agreeing)
    ):
        raise source.error(
            f"this looks like running text, not columns: {quoted(rows[0].text)}",
            _TEXT_HINTS
            if not request.tagging
            else "Give --format text, or put one token on each line.",
            rows[0].number,
        )
    if width > limits.COLUMNS:
        problem = f"the row has more than the limit of {limits.COLUMNS:,} columns"
        raise LimitError(problem, "Give the file's --format.", source.name, rows[0].number)
    if odd is not None:
        raise wrong_width(odd.text, len(table[rows.index(odd)]), width, source, odd.number)
    return width


def _is_prose(table: list[list[str]], request: Request, agreeing: int) -> bool:
    lasts = [fields[-1] for fields in table if len(fields) > 1]
    if not lasts or sum(
        last in request.known or clues.is_span_label(last) for last in lasts
    ) * 2 > len(lasts):
        return False
    rest = [field for fields in table for field in fields[1:] if any(map(str.isalpha, field))]
    if (
        sum(map(clues.is_word_like, rest)) * 2 <= len(rest)
        or sum(clues.is_span_label(fields[0]) for fields in table) == len(table) > 1
    ):
        return False
    if agreeing < 0.8 * len(table) and max(map(len, table)) > 3:
        return True
    width = len(table[0])
    stops = sum(last[-1] in ".!?。！？" for last in lasts) * 2 > len(lasts)
    if stops and (width > 2 or len(lasts[0]) > 1):
        return True
    if not request.tagging or (clues.is_whole(table[0][0]) and len(table) > 1):
        return False
    trained = (
        request.trained.width if request.trained and request.trained.format == "columns" else 0
    )
    expected = width <= len(request.columns) or (len(table) > 1 and width in (trained, trained - 1))
    return (
        not expected
        and (len(table) < 4 or (len(set(lasts)) == len(lasts) and width > 3))
        and not clues.is_span_label(table[0][0][:3].ljust(2))
    )


def wrong_width(text: str, found: int, width: int, source: Source, line: int) -> CorpusError:
    remedy = "Every token line needs the same columns."
    if found > width or (" " in text and width == 1):
        remedy += " If tokens contain spaces, separate the columns with tabs."
    if found > width + 1 or width == 1:
        remedy += " For running text, give --format text."
    if found == 1 and len(text.split()) == width:
        remedy += " This one has spaces where the others have tabs."
    problem = f"expected {counted(width, 'column')}, found {found}: {quoted(text)}"
    return source.error(problem, remedy, line)


def _refuse_misreadings(layout: Layout, sample: roles.Sample, request: Request) -> None:
    if layout.word is None or request.options.word_column is not None:
        return
    words = sample.column(layout.word)
    if layout.width == 1 and request.tagging and re.search("[^。！？]{2}[。！？，]", words[0]):
        raise sample.error(
            f"this looks like running text, not a token: {quoted(words[0])}",
            "Give --format text, or put one token on each line.",
        )
    numbers = all(clues.is_whole(word) or clues.is_between_tokens(word) for word in words)
    if (
        layout.width > 2
        and len(words) >= 5
        and numbers
        and layout.word == 0
        and not any(column.place for column in request.columns)
        and sum(map(clues.is_word_like, sample.column(1))) * 2 > len(words)
    ):
        raise sample.error(
            "column 1 holds only numbers, yet does not count the tokens",
            "Give the --word-column, or --format csv if it numbers the sentences.",
        )
