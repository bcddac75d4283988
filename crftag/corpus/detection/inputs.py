"""Finding the columns that a template reads among those of a file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from crftag.corpus.block import named
from crftag.corpus.detection import heuristics
from crftag.corpus.detection.sample_rows import Sample
from crftag.corpus.layout import Column, Layout, ReadRequest
from crftag.display import counted, printable, quoted
from crftag.errors import CorpusError


def with_inputs(
    layout: Layout, rest: Sequence[int], sample: Sample, request: ReadRequest
) -> Layout:
    """Set `inputs`, and `word` if it is unset. `rest` are the columns with no role yet."""
    columns, labels = request.columns, layout.label_places
    plain = [at for at in rest if at not in labels]
    if layout.layers and request.options.layers_as_inputs:
        # In training, such a column stands for the predictions of that layer.
        found = [each.place for each in layout.layers if each.place is not None]
        labels = {found[-1]}
        rest = sorted({*rest, *found} - labels)
    else:
        rest = plain
    if layout.layers and layout.word is None:
        if not plain:
            raise sample.error("there is no column of words", "Check the --label-column.")
        if not any(column.place for column in columns):
            layout = replace(layout, word=plain[0])
    if not columns:
        return replace(layout, word=rest[0] if layout.word is None else layout.word)
    if columns[0].name is None and columns[0].place is not None:
        # To CRF++ and Wapiti, token numbers are column 0. CoNLL-U has them unasked.
        own = layout.file_format
        table = own.positional or (own.keyed_columns and len(columns) > 1)
        if table and layout.number == 0 and request.options.word_column is None:
            layout = replace(layout, word=rest[0] if layout.word is None else layout.word)
        else:
            columns = (Column(None),) * len(columns)
    places = [_place(column, layout, rest, sample, request) for column in columns]
    word = next((index for index, column in enumerate(columns) if column.name == "word"), 0)
    overridden = request.options.word_column is not None and columns[word].name == "word"
    unplaced = places[word] is None and (
        columns[word].name == "word" or _is_matched_by_order(columns[word], layout)
    )
    if layout.word is not None and (overridden or unplaced):
        places[word] = layout.word
    # Under a header, what precedes the words is an index or the like, unless it is named.
    first = layout.word if layout.names and layout.word is not None else 0
    left = iter([at for at in rest if at not in places and at >= first])
    inputs = []
    for column, place in zip(columns, places, strict=True):
        if place is None and _is_matched_by_order(column, layout):
            place = next(left, None)
        if place is None:
            raise _missing_column(column, layout, sample, request)
        if place in (*labels, layout.given):
            raise sample.error(
                f"the template reads {layout.place(place)}, which holds the labels",
                "Take it out of the template's columns, or give another --label-column.",
            )
        inputs.append(place)
    word_place = inputs[word] if layout.word is None else layout.word
    return replace(layout, word=word_place, inputs=tuple(inputs))


def _is_matched_by_order(column: Column, layout: Layout) -> bool:
    return column.name is None or not layout.file_format.named_columns


def _place(
    column: Column, layout: Layout, rest: Sequence[int], sample: Sample, request: ReadRequest
) -> int | None:
    """Find a column by its name or place. None means that it must be matched by order."""
    spellings = (column.name, f"{column.name}s", f"{column.name}_tags") if column.name else ()
    found = (named(name, layout.names) for name in spellings)
    by_name = next((at for at in found if at is not None), None)
    if column.place is None or (by_name is not None and layout.file_format.named_columns):
        return by_name
    if request.trained is not None and request.trained.width:
        # A place refers to the training corpus, and does not apply to a file of another shape.
        narrower = layout.width - (layout.given is not None) < request.trained.width - 1
        if narrower or column.place - 1 not in rest:
            return by_name
    if column.place > layout.width:
        raise _missing_column(column, layout, sample, request)
    return column.place - 1


def refuse_labels_as_inputs(layout: Layout, sample: Sample, request: ReadRequest) -> None:
    """Catch input that lacks a column, and whose gold labels would take that column's place."""
    trained = request.trained
    if trained is None or trained.labels_in_inputs or not trained.width or layout.label is not None:
        return
    for column, place in zip(request.columns, layout.inputs, strict=True):
        values = sample.column(place)
        conclusive = len(values) > 1 or heuristics.is_span_label(values[0])
        if place != layout.word and conclusive and request.known.issuperset(values):
            raise sample.error(
                f"the model reads {_describe_column(column, request)},"
                f" but {layout.place(place)} holds labels",
                _as_trained(request),
            )


def _describe_column(column: Column, request: ReadRequest) -> str:
    if column.name is None:
        return counted(len(request.columns), "input column")
    where = f" at place {column.place}" if column.place else ""
    return f"the column {quoted(column.name)}{where}"


def _as_trained(request: ReadRequest) -> str:
    names = [column.name or f"%x[0,{index}]" for index, column in enumerate(request.columns)]
    return f"Give it the columns that it was trained on: {printable(', '.join(names))}."


def _missing_column(
    column: Column, layout: Layout, sample: Sample, request: ReadRequest
) -> CorpusError:
    has = printable(", ".join(layout.names[:30])) or counted(layout.width, "column")
    if layout.label is not None and not layout.names:
        has += f", with the labels in {layout.place(layout.label)}"
    if request.trained is not None or request.tagging:
        return sample.error(
            f"the model reads {_describe_column(column, request)}, but the input has {has}",
            f"{_as_trained(request)} Only a model that reads words alone can tag bare words,"
            " or --format text.",
        )
    return sample.error(
        f"the template reads {_describe_column(column, request)}, but the input has {has}",
        "A template cannot read the label column, or one that is not there. Change its columns.",
    )
