"""Which column holds the words, the labels, and each input that a template reads."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from crftag.corpus import clues
from crftag.corpus.block import locate, named
from crftag.corpus.layout import Layout
from crftag.corpus.request import Request
from crftag.corpus.sentences import Column
from crftag.display import counted, printable, quoted
from crftag.errors import CorpusError

_SAMPLE_TOKENS = 200


@dataclass(frozen=True)
class Sample:
    """The first rows of a file, all of one width, and whether each opens a sentence."""

    rows: Sequence[Sequence[str]]
    opens: Sequence[bool]
    source: str
    line: int | None

    def column(self, index: int) -> list[str]:
        return [row[index] for row in self.rows]

    def error(self, problem: str, remedy: str) -> CorpusError:
        return CorpusError(problem, remedy, self.source, self.line)


def assign(layout: Layout, sample: Sample, request: Request) -> Layout:
    """Complete the layout of a table whose format does not say what each column is for."""
    layout = with_options(layout, sample, request)
    taken = (layout.number, layout.weight, layout.given)
    free = [at for at in range(layout.width) if at not in taken and any(sample.column(at))]
    if free and _ends_with_prediction(free, request):
        layout = replace(layout, predicted=free.pop())
        if request.labels == "predicted":
            layout = replace(layout, label=layout.predicted, predicted=None)
    if not free:
        raise _too_few(layout, sample, request)
    layout = _as_trained(layout, free, sample, request) or _detected(layout, free, sample, request)
    return with_clues(layout, sample)


def of_nothing(request: Request) -> Layout:
    """Return a layout for a file with no token, which has whatever columns are asked for."""
    inputs = tuple(range(len(request.columns)))
    width = max(len(inputs), 1)
    label = None if request.tagging else width
    predicted = width + 1 if request.labels == "scored" else None
    return Layout("columns", width + 2, 0, label, inputs, predicted=predicted)


def with_options(layout: Layout, sample: Sample, request: Request) -> Layout:
    """Set the roles that the user has given."""
    options = request.options

    def place(which: int | str | None, needed: bool = True) -> int | None:
        try:
            if which is not None:
                return locate(which, layout.width, layout.names, sample.source, sample.line)
        except CorpusError:
            if needed:
                raise
        return None

    # Input to be tagged may lack the labels and weights that the same flags found in training.
    labelled = request.labels in ("required", "scored") or layout.format == "conllu"
    layout = replace(
        layout,
        word=place(options.word_column, request.labels != "predicted" or layout.width > 1),
        label=place(options.label_column, labelled),
        weight=place(options.weight_column, labelled),
        given=place(options.given_column),
    )
    roles = [at for at in (layout.word, layout.label, layout.weight) if at is not None]
    if len(set(roles)) < len(roles) or (layout.word is not None and layout.word == layout.given):
        raise sample.error("one column is given two roles", "Check the --...-column flags.")
    return layout


def with_clues(layout: Layout, sample: Sample) -> Layout:
    """Note what a model must remember of its corpus to read other input rightly."""
    rows = sample.rows[:_SAMPLE_TOKENS]
    words = [] if layout.word is None else [row[layout.word] for row in rows]
    labels = set() if layout.label is None else {row[layout.label] for row in rows}
    return replace(
        layout,
        characters=len(words) >= 5
        and sum(len(word) == 1 for word in words) >= 0.98 * len(words)
        and sum(map(str.isascii, words)) * 2 < len(words),
        lookalike=any(row[at] in labels for row in rows for at in layout.inputs[1:]),
    )


def _ends_with_prediction(free: list[int], request: Request) -> bool:
    if request.labels == "predicted":
        return request.trained is not None and len(free) == request.trained.width + 1
    return request.labels == "scored"


def _as_trained(layout: Layout, free: list[int], sample: Sample, request: Request) -> Layout | None:
    """Return the training corpus's layout, if the rows have it, with or without their labels."""
    trained = request.trained
    if trained is None or trained.format != "columns" or trained.word is None:
        return None
    if layout.names or layout.word is not None or layout.label is not None:
        return None
    if request.labels == "predicted" or len(trained.inputs) != len(request.columns):
        return None
    absences: list[tuple[int | None, ...]] = [(), (trained.weight,)]
    if request.tagging:
        absences += [(trained.label,), (trained.label, trained.weight)]
    for absent in absences:
        kept = [at for at in range(trained.width) if at not in absent]
        if len(kept) != len(free) or not {trained.word, *trained.inputs} <= set(kept):
            continue
        places: dict[int | None, int] = dict(zip(kept, free, strict=True))
        found = replace(
            layout,
            word=places[trained.word],
            label=places.get(trained.label),
            number=places.get(trained.number),
            inputs=tuple(places[at] for at in trained.inputs),
        )
        weight = places.get(trained.weight)
        weighed = weight is None or all(map(_is_number, sample.column(weight)))
        if weighed and _bears_out(found, free, sample, request):
            _check_inputs_are_not_labels(found, sample, request)
            return found
    return None


def _is_number(text: str) -> bool:
    return text[:1].isdigit() or text[:1] == "."


def _bears_out(layout: Layout, free: list[int], sample: Sample, request: Request) -> bool:
    assert layout.word is not None
    if layout.number is not None:
        if not clues.counts_tokens(sample.column(layout.number), sample.opens):
            return False
    elif layout.word == free[0] and _is_numbered(free, sample, request):
        return False
    if not request.tagging and request.known:
        return layout.label is not None and not request.known.isdisjoint(
            sample.column(layout.label)
        )
    labelled = [at for at in free if clues.are_labels(sample.column(at), request.known)]
    return len(sample.rows) < 2 or layout.word not in labelled or labelled == free


def _is_numbered(free: list[int], sample: Sample, request: Request) -> bool:
    least = 2 if request.tagging else 3
    if len(free) < least or not clues.counts_tokens(sample.column(free[0]), sample.opens):
        return False
    if not all(sample.opens):
        return True
    # In sentences of one token, a 1 may as well be the word.
    return len(free) > least and all(map(clues.is_word_like, sample.column(free[1])))


def _detected(layout: Layout, free: list[int], sample: Sample, request: Request) -> Layout:
    chosen = (layout.word, layout.label)
    if layout.number is None and free[0] not in chosen and _is_numbered(free, sample, request):
        layout, free = replace(layout, number=free[0]), free[1:]
    if layout.word is None and (word := _by_name(clues.WORD_NAMES, layout, free)) is not None:
        layout = replace(layout, word=word)
    if layout.label is None:
        layout = replace(layout, label=_label(layout, free, sample, request))
    rest = [at for at in free if at != layout.label]
    if not rest and request.labels in ("scored", "predicted"):
        return layout
    if not rest or (layout.label is None and not request.tagging):
        raise _too_few(layout, sample, request)
    layout = with_inputs(layout, rest, sample, request)
    _check_inputs_are_not_labels(layout, sample, request)
    return layout


def _by_name(wanted: Sequence[str], layout: Layout, free: list[int]) -> int | None:
    places = (named(name, layout.names) for name in wanted)
    return next((at for at in places if at in free and at != layout.label), None)


def _label(layout: Layout, free: list[int], sample: Sample, request: Request) -> int | None:
    others = [at for at in free if at != layout.word]
    trained = request.trained.label_name if request.trained else None
    found = _by_name(
        [trained, *clues.LABEL_NAMES] if trained else clues.LABEL_NAMES, layout, others
    )
    if found is not None or not others:
        return found
    if request.tagging and len(free) <= len(request.columns):
        return None
    last = others[-1]
    spans = [at for at in others if clues.are_span_labels(sample.column(at))]
    if spans and last not in spans:
        values = sample.column(last)
        if sum(map(clues.is_placeholder, values)) * 2 > len(values) and spans[-1] != free[0]:
            return spans[-1]
        first = sample.column(free[0])
        typed = any(len(value) > 1 for value in first)
        if spans[0] == free[0] and (typed or first.count("O") > 1):
            return free[0]
    if request.known and (len(free) > 1 or not request.tagging):
        familiar = [at for at in others if not request.known.isdisjoint(sample.column(at))]
        share = {at: sum(map(request.known.__contains__, sample.column(at))) for at in familiar}
        if last not in familiar and familiar and max(share.values()) * 2 > len(sample.rows):
            best = max(familiar, key=share.__getitem__)
            if not request.tagging or (best == free[0] and len(sample.rows) > 1):
                return best
    places = [column.place for column in request.columns]
    return None if request.tagging and last + 1 in places else last


def with_inputs(layout: Layout, rest: list[int], sample: Sample, request: Request) -> Layout:
    """Find the columns that the template reads. `rest` are those that have no other role."""
    columns = request.columns
    if not columns:
        return replace(layout, word=rest[0] if layout.word is None else layout.word)
    word = next((i for i, column in enumerate(columns) if column.name == "word"), 0)
    places = [_place(column, layout, rest, sample, request) for column in columns]
    if layout.word is not None and (
        (columns[word].name == "word" and (request.options.word_column or places[word] is None))
        or (places[word] is None and columns[word].name is None)
        or (places[word] is None and layout.format in ("columns", "csv"))
    ):
        places[word] = layout.word
    left = iter([at for at in rest if at not in places])
    inputs = []
    for column, place in zip(columns, places, strict=True):
        by_order = column.name is None or layout.format in ("columns", "csv")
        if place is None and (not by_order or (place := next(left, None)) is None):
            raise _lacks(column, layout, sample, request)
        if place == layout.label:
            raise sample.error(
                f"the template reads {layout.place(place)}, which holds the labels",
                "Take it out of the template's columns, or give another --label-column.",
            )
        inputs.append(place)
    word_place = inputs[word] if layout.word is None else layout.word
    return replace(layout, word=word_place, inputs=tuple(inputs))


def _place(
    column: Column, layout: Layout, rest: list[int], sample: Sample, request: Request
) -> int | None:
    by_name = None
    if column.name is not None:
        spellings = (column.name, f"{column.name}s", f"{column.name}_tags")
        by_name = next(
            (at for name in spellings if (at := named(name, layout.names)) is not None), None
        )
    if column.place is None or (by_name is not None and layout.format in ("conllu", "jsonl")):
        return by_name
    if request.trained is not None and request.trained.width:
        # A place tells of the training corpus. In a file of another shape only the order is left.
        same = layout.width - (layout.given is not None) >= request.trained.width - 1
        if not same or column.place > layout.width or column.place - 1 not in rest:
            return by_name
    if column.place > layout.width:
        raise _lacks(column, layout, sample, request)
    return column.place - 1


def _check_inputs_are_not_labels(layout: Layout, sample: Sample, request: Request) -> None:
    """Catch input that lacks a column, and whose gold labels would take that column's place."""
    trained = request.trained
    if trained is None or trained.lookalike or not trained.width or layout.label is not None:
        return
    for column, place in zip(request.columns, layout.inputs, strict=True):
        values = sample.column(place)
        if (
            place != layout.word
            and request.known.issuperset(values)
            and max(values).isalnum() | (len(max(values)) > 2)
        ):
            raise sample.error(
                f"the model reads {_called(column, request)},"
                f" but {layout.place(place)} holds labels",
                f"Give it the columns that it was trained on: {_listed(request)}.",
            )


def _called(column: Column, request: Request) -> str:
    if column.name is None:
        return counted(len(request.columns), "input column")
    where = f" at place {column.place}" if column.place else ""
    return f"the column {quoted(column.name)}{where}"


def _listed(request: Request) -> str:
    names = [column.name or f"%x[0,{i}]" for i, column in enumerate(request.columns)]
    return printable(", ".join(names))


def _lacks(column: Column, layout: Layout, sample: Sample, request: Request) -> CorpusError:
    has = printable(", ".join(layout.names[:30])) or counted(layout.width, "column")
    if layout.label is not None and not layout.names:
        has += f", with the labels in {layout.place(layout.label)}"
    if request.trained is not None:
        return sample.error(
            f"the model reads {_called(column, request)}, but the input has {has}",
            f"Give it the columns that it was trained on: {_listed(request)}."
            " Only a model that reads words alone can tag bare words, or --format text.",
        )
    return sample.error(
        f"the template reads {_called(column, request)}, but the input has {has}",
        "A template cannot read the label column, or one that is not there. Change its columns.",
    )


def _too_few(layout: Layout, sample: Sample, request: Request) -> CorpusError:
    needed = "a gold and a predicted label" if request.labels == "scored" else "a word and a label"
    return sample.error(
        f"expected {'a word' if request.tagging else needed},"
        f" found {counted(layout.width, 'column')}: {quoted(' '.join(sample.rows[0]))}",
        "Separate the columns with tabs or spaces, or give the file's --format.",
    )
