"""Errors for files that split into columns but would be misread as a table of tokens."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from crftag.corpus.detection import heuristics
from crftag.corpus.detection.roles import sentence_column
from crftag.corpus.detection.sample_rows import Row, Sample
from crftag.corpus.detection.widths import has_spaced_label
from crftag.corpus.layout import Layout, ReadRequest
from crftag.corpus.source import Source
from crftag.display import quoted

_STOPS = ".!?。！？"
_ENOUGH_ROWS = 20
# <PER>Osk</PER>, OpenNLP's <START:person> Osk <END>, Rasa's [Osk](person), and [PER Osk].
_MARKUP = re.compile(r"</[\w:-]+>|<END>|\w\][({]\S|\[[A-Z]{2,} [^][]+\]")


def refuse_running_text(rows: Sequence[Row], source: Source, request: ReadRequest) -> None:
    if any(row.tabbed for row in rows) or not _is_running_text(rows, request):
        return
    remedy = (
        "Give --format text, or put one token on each line."
        if request.tagging
        else "A corpus needs labels. For word/TAG, give --format slash; to learn where words end,"
        " --format segmented; text without labels can be tagged with --format text."
    )
    problem = f"this looks like running text, not columns: {quoted(rows[0].text)}"
    raise source.error(problem, remedy, rows[0].number)


def refuse_joined_labels(rows: Sequence[Row], source: Source, request: ReadRequest) -> None:
    """Refuse lines of `word_TAG` or `word|TAG`, whose last item would be mistaken for a label."""
    if request.options.chosen_format or not any(len(row.parts) > 2 for row in rows):
        return
    for mark in "_|":
        if all(mark in part[1:-1] for row in rows for part in row.parts):
            raise source.error(
                f"this looks like a sentence of word{mark}TAG, not columns: {quoted(rows[0].text)}",
                "Write each as word/TAG. If these are columns, give --format columns.",
                rows[0].number,
            )


def _is_running_text(rows: Sequence[Row], request: ReadRequest) -> bool:
    widths = Counter(len(row.parts) for row in rows)
    if len(widths) == 1 and request.options.chosen_format:
        return False
    if len(widths) > 1 and _is_table_by_sentence(rows):
        return False
    long = [row for row in rows if len(row.parts) > 1]
    if not long:
        return request.tagging and heuristics.is_unspaced_text(rows[0].text)
    if heuristics.mostly(long, lambda row: _has_label(row, request) or has_spaced_label(row)):
        return False
    rest = [part for row in long for part in row.parts[1:] if any(map(str.isalnum, part))]
    wordy = heuristics.mostly(rest, heuristics.is_ordinary_word)
    if wordy and heuristics.mostly(long, lambda row: row.last[-1] in _STOPS and len(row.text) > 5):
        return len(long[0].parts) > 2 or len(long[0].last) > 1
    if len(widths) > 1:
        return wordy and max(widths) > 3 and max(widths.values()) < 0.8 * len(rows)
    return request.tagging and _are_unexpected(rows, wordy, request)


def _is_table_by_sentence(rows: Sequence[Row]) -> bool:
    """Whether the width changes only between sentences, as with a column for each predicate."""
    steady = [len(a.parts) == len(b.parts) for a, b in pairwise(rows) if not b.starts_sentence]
    return len(steady) >= _ENOUGH_ROWS and all(steady)


def _has_label(row: Row, request: ReadRequest) -> bool:
    """Punctuation and lone letters are labels in some tag sets, but also end sentences."""
    label = (
        row.last if request.tagging or not heuristics.is_span_label(row.parts[0]) else row.parts[0]
    )
    if len(label) > 1 or label == "O" or len(row.parts) <= max(_trained_width(request), 3):
        return heuristics.is_span_label(label) or label in request.known
    return False


def _trained_width(request: ReadRequest) -> int:
    trained = request.trained
    return trained.width if trained is not None and trained.file_format.positional else 0


def _are_unexpected(rows: Sequence[Row], wordy: bool, request: ReadRequest) -> bool:
    """Whether a few lines of one length have more columns than the model can account for."""
    width, trained = len(rows[0].parts), _trained_width(request)
    options, firsts = request.options, [row.parts[0] for row in rows]
    placed = (options.word_column, options.label_column, options.given_column) != (None,) * 3
    if placed or width <= len(request.columns):
        return False
    if wordy and width != trained - 1 and all(_is_short_sentence(row, request) for row in rows):
        return True
    if len(rows) > 3:
        return False
    if len(rows) > 1 and (
        width in (trained, trained - 1) or all(map(heuristics.is_integer, firsts))
    ):
        return False
    if heuristics.are_labels(firsts, request.known) and (len(rows) > 1 or len(firsts[0]) > 2):
        return False
    return wordy or (len(rows) == 1 and width > max(trained, 3))


def _is_short_sentence(row: Row, request: ReadRequest) -> bool:
    """Whether a line starts with a capital, and continues with neither a lemma nor a label."""
    first, second = row.parts[:2]
    unlabelled = bool(request.known) and request.known.isdisjoint(row.parts)
    return first.istitle() and unlabelled and first[:2].lower() != second[:2].lower()


def refuse_unlikely_roles(layout: Layout, sample: Sample, request: ReadRequest) -> None:
    """Refuse the detected column roles if the values contradict them."""
    options = request.options
    if options.word_column is None and not any(column.place for column in request.columns):
        _refuse_ids_as_words(layout, sample, request)
    _refuse_sentences_as_tokens(layout, sample)
    _refuse_texts_as_words(layout, sample, request)
    _refuse_unread_sentence_ids(layout, sample, request)
    if layout.label is None or request.tagging or options.label_column is not None:
        return
    if options.label_names:  # Ids cannot be compared with names.
        return
    gold, place = sample.column(layout.label), layout.place(layout.label)
    enough = len(gold) >= _ENOUGH_ROWS
    if layout.predicted is not None:
        predicted = sample.column(layout.predicted)
        spans = heuristics.are_span_labels(predicted) and not any(
            map(heuristics.is_span_label, gold)
        )
        if set(gold).isdisjoint(predicted) and (enough or spans):
            raise sample.error(
                f"{place} has none of the labels of the last column, so it cannot be the gold",
                "Give the gold --label-column, or score two files: crftag eval GOLD PREDICTED.",
            )
    elif enough and request.known and request.known.isdisjoint(gold):
        raise sample.error(
            f"{place} has none of the model's labels", "Give the right --label-column."
        )


def _refuse_ids_as_words(layout: Layout, sample: Sample, request: ReadRequest) -> None:
    if layout.word is None or layout.width < 3 or len(sample.rows) < 5:
        return
    words, place = sample.column(layout.word), layout.place(layout.word)
    remedy = "Give the --word-column, or --format csv if it numbers the sentences."
    numbers = all(
        heuristics.is_integer(word) or heuristics.is_range_or_empty_node(word) for word in words
    )
    lowered = layout.word == 0 and heuristics.mostly(sample.column(1), str.islower)
    if numbers and (lowered or _has_words_elsewhere(layout, sample)):
        raise sample.error(f"{place} holds only numbers, yet does not count the tokens", remedy)
    inner = [at for at, starts_sentence in enumerate(sample.starts_sentence) if not starts_sentence]
    constant = len(inner) > 2 and all(words[at] == words[at - 1] for at in inner)
    # Input to be tagged may well start with `ha ha ha ha ha`, and scoring does without the words.
    if constant and request.labels == "required" and _has_words_elsewhere(layout, sample):
        raise sample.error(f"{place} is the same for all the tokens of a sentence", remedy)


def _has_words_elsewhere(layout: Layout, sample: Sample) -> bool:
    taken = (layout.word, layout.label, layout.predicted, layout.given)
    others = (sample.column(at) for at in range(layout.width) if at not in taken)
    return any(
        len(set(values)) > 2 and any(map(heuristics.is_word_like, values)) for values in others
    )


def _refuse_unread_sentence_ids(layout: Layout, sample: Sample, request: ReadRequest) -> None:
    """Refuse a column file without blank lines in which a column numbers the sentences."""
    unbroken = sum(sample.starts_sentence) == 1 and len(sample.rows) >= _ENOUGH_ROWS
    if not layout.file_format.line_per_token or not unbroken:
        return
    at = sentence_column(layout, sample, request)
    if at is None or at in (layout.word, layout.label, layout.number, layout.weight):
        return
    if 1 < len(set(sample.column(at))) < len(sample.rows) / 2:
        raise sample.error(
            f"no blank line ends a sentence, and {layout.place(at)} seems to number them",
            "Give --format csv, or put a blank line after each sentence.",
        )


def _refuse_sentences_as_tokens(layout: Layout, sample: Sample) -> None:
    """Refuse a table with a sentence in one cell, and its labels inline or in another."""
    word, label = layout.word, layout.label
    words = [] if word is None else sample.column(word)
    marked = next((text for text in words if " " in text and _MARKUP.search(text[:1000])), None)
    if marked and heuristics.mostly(words, lambda text: " " in text):
        raise sample.error(
            f"each row seems to hold a whole sentence, marked up inline: {quoted(marked)}",
            "Put one token on each row, or save the sentences as XML or as JSON with offsets.",
        )
    if word is None or label is None:
        return

    def is_sentence(row: Sequence[str]) -> bool:
        labels = row[label].split()
        if len(labels) < 2:
            return False
        listed = row[label][0] + row[label][-1] == "[]"
        return (
            listed
            or heuristics.mostly(labels, heuristics.is_span_label)
            or (len(labels) == len(row[word].split()) > 2)
        )

    if heuristics.mostly(sample.rows, is_sentence):
        example = next(filter(is_sentence, sample.rows))[label]
        raise sample.error(
            f"each row seems to hold a whole sentence, with the labels {quoted(example)}",
            'Put one token on each row, or save it as JSON Lines with lists "tokens" and "labels".',
        )


def _refuse_texts_as_words(layout: Layout, sample: Sample, request: ReadRequest) -> None:
    """Refuse a table with a text in each row, which would get one label for the whole cell."""
    if request.options.word_column is not None or _is_table_of_tokens(layout, sample, request):
        return
    is_csv = layout.file_format.header_row
    for at in range(layout.width):
        cells = [cell for cell in sample.column(at) if cell.strip()]
        texts = [cell for cell in cells if _is_text(cell, 2 if request.tagging and is_csv else 3)]
        if is_csv or layout.names:
            found = 2 * len(texts) >= len(cells)
        else:  # Tokens may have spaces, so only what looks like a header is a sign.
            found = texts == cells[1:] and " " not in cells[0] if len(texts) > 1 else False
        if found and texts and not len(set(cells)) == 1 < len(cells):
            name = quoted(layout.names[at]) if layout.names else "and the column's name"
            raise sample.error(
                f"{layout.place(at)} holds texts, not tokens: {quoted(texts[0])}",
                f"To tag each text, give --text-column {name}."
                " If each row is one token, give the --word-column.",
            )


def _is_table_of_tokens(layout: Layout, sample: Sample, request: ReadRequest) -> bool:
    if not {name.lower() for name in layout.names}.isdisjoint({*heuristics.WORD_NAMES} - {"text"}):
        return True
    if not layout.file_format.header_row:
        labelled = (heuristics.are_labels(sample.column(at), request.known) for at in (0, -1))
        tabbed = layout.separator == "\t" and layout.width > 1
        return not (request.tagging and tabbed and request.options.format == "auto") or any(
            labelled
        )
    sentences, trained = sum(sample.starts_sentence), request.trained
    grouped = layout.number is not None and not layout.numbers_tokens
    if trained and trained.format == layout.format and layout.names and layout.word is not None:
        alike = trained.word_name == layout.names[layout.word] and trained.number == layout.number
        if alike and not layout.numbers_tokens:
            return True
    return sentences < len(sample.rows) and (grouped or (sentences > 1 and not request.tagging))


def _is_text(cell: str, least: int) -> bool:
    return len(cell.split(None, least)) >= least or heuristics.is_unspaced_text(cell)
