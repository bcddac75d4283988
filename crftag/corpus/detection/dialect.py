"""The dialect of a column file: its separator, titles, header and comments."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from crftag.corpus.detection import heuristics, refusals, roles
from crftag.corpus.detection.sample_rows import SAMPLE_ROWS, Row, Sample, rows_of, split, unquoted
from crftag.corpus.detection.widths import table_of, wrong_width
from crftag.corpus.layout import Layout, ReadRequest
from crftag.corpus.source import Source
from crftag.errors import CorpusError

MOST_TITLES = 5
_MOST_PARTS_OF_A_WORD = 4
_ROWS_BELOW_HEADER = 20
_KEYWORDS = ("newdoc", "newpar")


class Dialect(NamedTuple):
    """How a column file is written.

    header: the text of the header row, which concatenated files repeat.
    label_style: what the labels have in common, which helps to distinguish comments from tokens.
    quoted: whether every field is quoted.
    empty: whether the file has no token at all.
    """

    layout: Layout
    header: str = ""
    label_style: str = ""
    quoted: bool = False
    empty: bool = False
    sample: Sample | None = None


def detect_dialect(source: Source, request: ReadRequest) -> Dialect:
    """Detect the dialect from a sample, which is the same for every command."""
    plain: list[Row] = []
    hashed: list[Row] = []
    first_error = None
    for row in rows_of(source, request):
        if row is not None:
            (hashed if row.text.startswith("#") else plain).append(row)
            if len(plain) == SAMPLE_ROWS:
                break
        elif rows := plain or tokens_among(hashed):
            # What cannot be read as a sentence may be a title, so look a little further.
            try:
                return _dialect_of(rows, hashed, source, request)
            except CorpusError as error:
                first_error = first_error or error
                if len(rows) > MOST_TITLES:
                    raise first_error from None
    unspaced = [row for row in hashed if row.text[1:2].isalnum()]
    if rows := plain or tokens_among(hashed) or unspaced:
        return _dialect_of(rows, hashed, source, request)
    return Dialect(roles.empty_layout("columns", source, request), empty=True)


def _dialect_of(
    rows: list[Row], hashed: list[Row], source: Source, request: ReadRequest
) -> Dialect:
    skipped, header = find_titles(rows, request)
    if header is None and hashed and hashed[0].number == 1 and is_hashed_header(hashed[0]):
        skipped_lines, details = 1, "header on line 1"
    else:
        skipped_lines = rows[skipped - 1].number if skipped else 0
        details = (
            f"{'header' if header else 'title'} on line {skipped_lines}" if skipped_lines else ""
        )
    header_text = header.text if header else ""
    rows = [row for row in rows[skipped:] if row.text != header_text]
    if not rows:
        raise source.error("there is a header but no token", "Add the sentences.", skipped_lines)
    separator = separator_of(rows, request)
    if separator == " " or len(rows[0].parts) == 1 == max(len(row.parts) for row in rows):
        refusals.refuse_joined_labels(rows, source, request)
        refusals.refuse_running_text(rows, source, request)
    names = names_in(header) if header else ()
    table = table_of(rows, separator, names, source, request)
    width = len(table[0])
    quoted = width > 1 and heuristics.mostly(rows, lambda row: row.last != row.parts[-1])
    if quoted:
        table = [list(map(unquoted, fields)) for fields in table]
    if header and len(names) > width and not request.tagging:
        raise wrong_width(rows[0].text, width, len(names), source, rows[0].number)
    layout = Layout(
        "columns",
        width,
        encoding=source.encoding,
        separator=separator,
        names=names if len(names) <= width else (),
        skipped_lines=skipped_lines,
        details=details,
    )
    starts_sentence = [True, *(row.starts_sentence for row in rows[1:])]
    sample = Sample(
        source.name, rows[0].number, table, starts_sentence, [row.text for row in hashed]
    )
    layout = roles.assign(layout, sample, request)
    refusals.refuse_unlikely_roles(layout, sample, request)
    label_style = label_style_of(sample.column(-1 if layout.label is None else layout.label))
    return Dialect(layout, header_text, label_style, quoted, sample=sample)


def separator_of(rows: Sequence[Row], request: ReadRequest) -> str:
    """Prefer tabs wherever they give a table, since they allow spaces inside a token."""
    widths = {len(row.parts) for row in rows}
    tabbed = [row.fields("\t") for row in rows if row.tabbed]
    if not tabbed:
        return "\t" if widths == {1} or _is_word_list(rows, request) else " "
    if len(widths) > 1:
        return "\t"
    if len(tabbed) < len(rows) or len(set(map(len, tabbed))) > 1:
        # Tabs and spaces are mixed, unless a token with a space in it has lost its label.
        labels = {fields[-1] for fields in tabbed} | request.known
        lasts = (row.last for row in rows if not row.tabbed)
        return (
            " "
            if all(last in labels or not heuristics.is_ordinary_word(last) for last in lasts)
            else "\t"
        )
    return (
        " " if len(tabbed[0]) < min(widths) and _spaces_separate_columns(tabbed, request) else "\t"
    )


def _spaces_separate_columns(table: Sequence[Sequence[str]], request: ReadRequest) -> bool:
    """Whether spaces separate columns too, as in Wapiti's output before the added tab."""
    if len(table) >= 20 or (request.labels == "scored" and len(table[0]) == 2):
        return True
    inner = (part for fields in table for field in fields for part in field.split(" ")[1:])
    return len(table) > 1 and not any(map(heuristics.is_ordinary_word, inner))


def _is_word_list(rows: Sequence[Row], request: ReadRequest) -> bool:
    """Whether input to be tagged has one word on each line, and some words have spaces."""
    phrases = [row.parts for row in rows if len(row.parts) > 1]
    if not request.tagging or len(request.columns) > 1 or len(phrases) == len(rows):
        return False
    first = rows[: next((at for at, row in enumerate(rows) if at and row.starts_sentence), None)]
    few = 2 * sum(len(row.parts) > 1 for row in first) <= len(first) or 2 * len(phrases) <= len(
        rows
    )
    few |= request.options.chosen_format is not None
    return few and all(is_one_word(parts, request) for parts in phrases)


def is_one_word(parts: Sequence[str], request: ReadRequest) -> bool:
    """Whether a line with spaces can be a word like `New York`, and not a row or a sentence."""
    last = parts[-1]
    if heuristics.is_span_label(last) or (last in request.known and any(map(str.isalpha, last))):
        return len(last) == 1 and last != "O" and last not in request.known
    if request.options.chosen_format:
        return True
    return (
        len(parts) <= _MOST_PARTS_OF_A_WORD
        and last[-1] not in ".!?"
        and heuristics.is_ordinary_word(last)
    )


def find_titles(rows: Sequence[Row], request: ReadRequest) -> tuple[int, Row | None]:
    """Return how many rows precede the tokens, and the header if it is among them."""
    for index, row in enumerate(rows[: MOST_TITLES + 1]):
        below = [other for other in rows[index + 1 :] if other.text != row.text]
        labelled = _has_label(row, below, request)
        if not labelled and _is_header(row, below, request):
            titled = all(
                len(names_in(title)) != len(names_in(row)) or row.starts_sentence
                for title in rows[:index]
            )
            return (index + 1, row) if titled else (0, None)
        if labelled or row.tabbed or (len(row.parts) > 1 and row.last.isupper()):
            return (index if _are_titles(rows[:index], rows[index:]) else 0), None
    return 0, None


def names_in(header: Row) -> tuple[str, ...]:
    return tuple(map(unquoted, header.fields("\t" if header.tabbed else " ")))


def is_hashed_header(row: Row) -> bool:
    """Whether this is a header that starts with `#`, which could be mistaken for a token."""
    return (
        heuristics.is_header([name.lstrip("# ") for name in names_in(row)])
        and not row.last.isupper()
    )


def _has_label(row: Row, below: Sequence[Row], request: ReadRequest) -> bool:
    if len(row.parts) < 2:
        return False
    if heuristics.is_span_label(row.last) or row.last in request.known:
        return True
    return any(other.last == row.last for other in below)


def _is_header(row: Row, below: Sequence[Row], request: ReadRequest) -> bool:
    names = names_in(row)
    if len(names) < 2 or not below:
        return request.tagging and row.tabbed and heuristics.is_header(names)
    over_spans = all(heuristics.is_span_label(other.last) for other in below)
    # `word POS` may be a token and its tag; `word pos` and `WORD POS` are names.
    like_token = names[-1].isupper() and names[0].islower()
    if heuristics.is_header(names):
        return over_spans or not like_token
    if names[0].lower() in heuristics.WORD_NAMES and _names_inner_span_column(names, below):
        return True
    # Above span labels, a header is recognisable in any language.
    enough = request.tagging or len(below) >= _ROWS_BELOW_HEADER
    wordy = names[-1].isalpha() and len(names[-1]) > 2 and names[-1].isupper() <= names[0].isupper()
    return over_spans and enough and wordy and len(names) == len(names_in(below[0]))


def _names_inner_span_column(names: Sequence[str], below: Sequence[Row]) -> bool:
    """Whether a name stands above span labels in a column before the last.

    The rows may be wider than the header, as they are once a tagger has added to them.
    """
    table = [names_in(row) for row in below[:_ROWS_BELOW_HEADER]]
    if any(len(fields) < len(names) for fields in table):
        return False
    return any(
        len(name) > 2
        and not heuristics.is_span_label(name)
        and all(map(heuristics.is_span_label, values))
        for name, *values in list(zip(names, *table, strict=False))[1:-1]
    )


def _are_titles(titles: Sequence[Row], body: Sequence[Row]) -> bool:
    """Require titles to differ clearly from the rows, so that an unlabelled row is not skipped."""
    if all(row.tabbed for row in body):
        return all(len(title.parts) > (1 if body[0].starts_sentence else 2) for title in titles)
    width = len(body[0].parts)
    return body[0].starts_sentence and all(len(title.parts) not in (1, width) for title in titles)


def label_style_of(labels: Sequence[str]) -> str:
    """Return what all the labels have in common: `spans`, `capitals` or nothing."""
    if heuristics.are_span_labels(labels):
        return "spans"
    capitals = any(map(str.isupper, labels)) and not any(map(heuristics.is_ordinary_word, labels))
    return "capitals" if capitals else ""


def is_comment(text: str, starts_sentence: bool, layout: Layout, label_style: str) -> bool:
    """Whether a line that starts with `#` is a comment rather than a token.

    starts_sentence: whether the line is above a sentence's first token.
    """
    if layout.number == 0 or (layout.label == 0 and label_style == "spans") or is_metadata(text):
        return True
    if layout.width == 1:
        return text.startswith("# ")
    fields, parts = split(text, layout.separator), split(text, " ")
    if len(fields) == layout.width:
        label = fields[-1 if layout.label is None else layout.label]
        wordy = parts[0] in ("#", "##") or (
            len(parts) > 2 and all(map(heuristics.is_ordinary_word, parts[1:]))
        )
        return starts_sentence and wordy and not _may_be_label(label, label_style)
    if len(parts) == 1:
        return not text[1:].isalnum() and (starts_sentence or len(text) > 1)
    if (
        label_style == "spans"
        and len(parts) <= layout.width + 1
        and heuristics.is_span_label(parts[-1])
    ):
        return False
    return (
        starts_sentence
        or len(parts) > layout.width
        or (layout.separator == "\t" and "\t" not in text)
    )


def is_metadata(text: str) -> bool:
    """Whether this is `# key = value`, or a comment that CoNLL-U defines."""
    words = text[1:].split(None, 3)
    if text[1:2] != " " or "\t" in text or not words:
        return False
    return words[0] in _KEYWORDS or "=" in words[1:3] or "=" in words[0][1:-1]


def _may_be_label(value: str, label_style: str) -> bool:
    if not label_style or heuristics.is_span_label(value) or heuristics.is_placeholder(value):
        return True
    return label_style == "capitals" and not heuristics.is_ordinary_word(value)


def tokens_among(hashed: Sequence[Row]) -> list[Row]:
    """Return the tokens of a sentence in which every line starts with `#`."""

    def is_token(row: Row) -> bool:
        if len(row.parts) == 1:
            return row.text[1:].isalnum() or row.text == "#"
        labelled = row.last.isupper() or heuristics.is_span_label(row.last)
        return row.tabbed or (labelled and len(row.parts) < 5 and not is_metadata(row.text))

    tokens = list(filter(is_token, hashed))
    return tokens if tokens and tokens[-1] is hashed[-1] else []
