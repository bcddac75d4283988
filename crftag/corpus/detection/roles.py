"""Which columns of a table hold the words, the labels, the predictions and the token numbers."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from crftag.corpus.block import first_named, locate, named
from crftag.corpus.detection import heuristics, layers
from crftag.corpus.detection.inputs import refuse_labels_as_inputs, with_inputs
from crftag.corpus.detection.sample_rows import Sample
from crftag.corpus.layout import Layout, ReadRequest
from crftag.corpus.source import Source
from crftag.display import counted, quoted
from crftag.errors import CorpusError
from crftag.normalization import nfc

# Few enough that every sample has them, however the file is spaced.
_REMEMBERED_ROWS = 200
_PROBABILITY = r"[01]\.\d{3,}"


def assign(layout: Layout, sample: Sample, request: ReadRequest) -> Layout:
    """Complete the layout of a table whose format does not say what each column is for."""
    layout = with_options(layout, sample, request)
    taken = (layout.number, layout.weight, layout.given)
    free = [at for at in range(layout.width) if at not in taken]
    # An empty column is skipped, unless its name says that it should have been filled.
    needed = None if request.tagging else _by_name(heuristics.LABEL_NAMES, layout, free)
    free = [at for at in free if at == needed or any(sample.column(at))]
    if free and request.labels in ("scored", "predicted"):
        layout, free = with_predictions(layout, free, sample, request)
    if not free:
        raise _too_few(layout, sample, request)
    layout = _as_trained(layout, free, sample, request) or _detected(layout, free, sample, request)
    refuse_labels_as_inputs(layout, sample, request)
    return with_value_properties(layout, sample)


def empty_layout(name: str, source: Source, request: ReadRequest) -> Layout:
    """Return a layout for a file with no token, with whatever columns are requested."""
    if source.preview_cut:
        raise source.error("the first lines hold no token", "Remove what precedes the corpus.", 1)
    inputs = tuple(range(len(request.columns)))
    width = max(len(inputs), 1)
    label = None if request.tagging else width
    predicted = width + 1 if request.labels == "scored" else None
    return Layout(name, width + 2, 0, label, inputs, encoding=source.encoding, predicted=predicted)


def with_options(layout: Layout, sample: Sample, request: ReadRequest) -> Layout:
    """Set the roles that the user has given."""
    options = request.options
    several = request.trained is not None and len(request.trained.layers) > 1
    if request.labels == "predicted" and layout.width == 1 and not several:
        return layout

    def place(which: int | str | None, needed: bool = True) -> int | None:
        try:
            if which is not None:
                return locate(which, layout.width, layout.names, sample.source, sample.line)
        except CorpusError:
            if needed:
                raise
        return None

    # Input to be tagged may lack the labels and weights that the same flags found in training.
    labelled = request.labels in ("required", "scored") or layout.file_format.overwrites_labels
    found, label = layers.find(layout, sample, request, labelled), options.label_column
    if found or isinstance(label, tuple):
        # In training, the first that is there.
        places = (x.place for x in found[: 1 if request.trained else None] if x.place is not None)
        at = next(places, None)
    else:
        at = None if label is None else place(layers.column_and_key(label, layout)[0], labelled)
    layout = replace(
        layout,
        word=place(options.word_column),
        label=at,
        weight=place(options.weight_column, labelled),
        given=place(options.given_column),
        layers=found,
    )
    roles = [at for at in (layout.word, *layout.label_places, layout.weight) if at is not None]
    if len(set(roles)) < len(roles) or (layout.word is not None and layout.word == layout.given):
        raise sample.error("one column is given two roles", "Check the flags that name columns.")
    return layout


def with_value_properties(layout: Layout, sample: Sample) -> Layout:
    """Record the properties of the values that a model needs in order to read other input."""
    rows = sample.rows[:_REMEMBERED_ROWS]
    words = [] if layout.word is None else [nfc(row[layout.word]) for row in rows]
    labels = set() if layout.label is None else {row[layout.label] for row in rows}
    others = [at for at in layout.inputs if at != layout.word]
    single = len(words) >= 5 and sum(len(word) == 1 for word in words) >= 0.98 * len(words)
    return replace(
        layout,
        characters=single and not heuristics.mostly(words, str.isascii),
        labels_in_inputs=any(row[at] in labels for row in rows for at in others),
    )


def sentence_column(layout: Layout, sample: Sample, request: ReadRequest) -> int | None:
    """Return a leading column of sentence ids: each has a digit and covers one run of rows."""
    for at in range(min(layout.width - (1 if request.tagging else 2), 2)):
        values = sample.column(at)
        pairs = zip(["", *values], values, strict=False)
        changes = [new for old, new in pairs if new and new != old]
        numbered = all(any(map(str.isdigit, value)) for value in changes)
        if values[0] and numbered and len(set(changes)) == len(changes) < max(len(values), 2):
            return at
    return None


def _as_trained(
    layout: Layout, free: list[int], sample: Sample, request: ReadRequest
) -> Layout | None:
    """Return the training corpus's layout, if the rows have it, with or without their labels."""
    trained = request.trained
    if trained is None or not trained.file_format.positional or trained.word is None:
        return None
    if layout.names or layout.word is not None or layout.label is not None:
        return None
    if request.labels == "predicted" or len(trained.inputs) != len(request.columns):
        return None
    absences: list[tuple[int | None, ...]] = [(), (trained.weight,)]
    if request.tagging:
        # Input may have the labels of the first few layers.
        labels = [each.place for each in trained.layers] or [trained.label]
        for first in range(len(labels)):
            absences += [(*labels[first:],), (*labels[first:], trained.weight)]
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
        if trained.layers:
            found = layers.moved(found, [places.get(each.place) for each in trained.layers])
        weights = sample.column(places[trained.weight]) if trained.weight in places else []
        if all(map(heuristics.is_number, weights)) and _fits_sample(found, free, sample, request):
            return found if layout.number is None else replace(found, number=layout.number)
    return None


def _fits_sample(layout: Layout, free: list[int], sample: Sample, request: ReadRequest) -> bool:
    if layout.number is not None:
        if not heuristics.counts_tokens(sample.column(layout.number), sample.starts_sentence):
            return False
    elif layout.word == free[0] and _is_numbered(free, sample, request):
        return False
    if not request.tagging and request.known and layout.label is not None:
        return heuristics.mostly(sample.column(layout.label), request.known.__contains__)
    labelled = [at for at in free if heuristics.are_labels(sample.column(at), request.known)]
    return len(sample.rows) < 2 or layout.word not in labelled or labelled == free


def _is_numbered(free: list[int], sample: Sample, request: ReadRequest) -> bool:
    least = 2 if request.tagging else 3
    if len(free) < least or not heuristics.counts_tokens(
        sample.column(free[0]), sample.starts_sentence
    ):
        return False
    if request.tagging and heuristics.are_labels(sample.column(free[1]), request.known):
        return False
    # In a sentence of a token or two, the numbers could equally be the words.
    plenty = len(sample.rows) > 2 and not all(sample.starts_sentence)
    return plenty or any(map(heuristics.is_word_like, sample.column(free[1])))


def _detected(layout: Layout, free: list[int], sample: Sample, request: ReadRequest) -> Layout:
    chosen = (layout.word, *layout.label_places)
    if layout.number is None and free[0] not in chosen and _is_numbered(free, sample, request):
        layout, free = replace(layout, number=free[0]), free[1:]
    if layout.word is None:
        layout = replace(layout, word=_by_name(heuristics.WORD_NAMES, layout, free))
    if layout.label is None:
        layout = replace(layout, label=_label(layout, free, sample, request))
    rest = [at for at in free if at != layout.label]
    if not rest and (
        request.labels in ("scored", "predicted") or _are_bare_labels(sample, request)
    ):
        return layout
    if not rest or (layout.label is None and not request.tagging):
        raise _too_few(layout, sample, request)
    return with_inputs(layout, rest, sample, request)


def _are_bare_labels(sample: Sample, request: ReadRequest) -> bool:
    """A caller that reads no column can do without words."""
    return not request.columns and not request.tagging and len(sample.rows[0]) == 1


def _by_name(wanted: Sequence[str], layout: Layout, free: list[int]) -> int | None:
    return first_named(wanted, layout.names, set(free) - layout.label_places)


def _label(layout: Layout, free: list[int], sample: Sample, request: ReadRequest) -> int | None:
    others = [at for at in free if at != layout.word and at not in layout.label_places]
    trained = request.trained.label_name if request.trained else None
    found = _by_name([*filter(None, [trained]), *heuristics.LABEL_NAMES], layout, others)
    if found is not None or not others:
        return found
    numbered = layout.number == 0
    if request.tagging and len(free) <= sum(c.place != 1 or not numbered for c in request.columns):
        return None
    while len(others) > 2 - (layout.word is not None) and heuristics.are_notes(
        sample.column(others[-1])
    ):
        others.pop()
    last = others[-1]
    if heuristics.are_labels(sample.column(last), request.known):
        return last
    found = _of_spans(free, others, sample)
    if found is None:
        found = _of_known_labels(free, others, sample, request)
    if found is not None:
        return found
    read_by_model = request.tagging and any(column.place == last + 1 for column in request.columns)
    return None if read_by_model else last


def _of_spans(free: list[int], others: list[int], sample: Sample) -> int | None:
    """Find span labels that come first, or before columns that are mostly blank."""
    spans = [at for at in others if heuristics.are_span_labels(sample.column(at))]
    inner = [at for at in spans if at != free[0]]
    if inner and heuristics.mostly(sample.column(others[-1]), heuristics.is_placeholder):
        return inner[0]  # later ones are finer or nested layers
    first = sample.column(free[0])
    plain = first.count("O") > 1 or any(len(value) > 1 for value in first)
    return free[0] if free[0] in spans and plain else None


def _of_known_labels(
    free: list[int], others: list[int], sample: Sample, request: ReadRequest
) -> int | None:
    """Find the model's labels. Input to be tagged has them only first or last."""
    if request.tagging:
        others = [at for at in others if at in (free[0], others[-1]) and len(sample.rows) > 1]
    familiar = (
        at
        for at in reversed(others)
        if heuristics.mostly(sample.column(at), request.known.__contains__)
    )
    return next(familiar, None)


def _too_few(layout: Layout, sample: Sample, request: ReadRequest) -> CorpusError:
    needed = "a gold and a predicted label" if request.labels == "scored" else "a word and a label"
    return sample.error(
        f"expected {'a word' if request.tagging else needed},"
        f" found {counted(layout.width, 'column')}: {quoted(' '.join(sample.rows[0]))}",
        "Separate the columns with tabs or spaces, or give the file's --format.",
    )


def with_predictions(
    layout: Layout, free: list[int], sample: Sample, request: ReadRequest
) -> tuple[Layout, list[int]]:
    """Return the layout, and the columns that are still free for words and gold labels."""
    count = len(layout.layers)
    if request.labels == "predicted" and count > 1 and layout.label is not None:
        return layout, free  # They have been found by name.
    free = _up_to_predictions(layout, free, sample)
    if count > 1:
        return _with_predicted_layers(layout, free, sample, request)
    if request.labels == "scored":
        return replace(layout, predicted=free[-1]), free[:-1]
    gold = request.trained
    if gold is not None and gold.format == layout.format and free[-1] == gold.width:
        # The gold file is repeated, so what the flags name is the gold and not the prediction.
        layout = replace(layout, word=gold.word, number=gold.number, label=gold.width)
        return layout, [at for at in free if at not in (gold.label, gold.number)]
    return layout, free


def _with_predicted_layers(
    layout: Layout, free: list[int], sample: Sample, request: ReadRequest
) -> tuple[Layout, list[int]]:
    """The last columns are the predictions of the layers, in order."""
    count, gold = len(layout.layers), request.trained
    free, last = free[:-count], free[-count:]
    if len(last) < count or (request.labels == "scored" and layout.label_places & set(last)):
        raise sample.error(
            f"expected the predictions of {count} layers in the last columns",
            "Give --label-column the layers that were predicted.",
        )
    if request.labels == "scored":
        return replace(layout, predicted=last[0]), free
    if gold is not None and gold.format == layout.format and layout.width >= gold.width:
        layout = replace(layout, word=gold.word, number=gold.number)
        if layout.width == gold.width:
            last = [at or 0 for _, at, _ in gold.layers]
    return layers.moved(layout, last), [at for at in free if at != layout.number] or last[:1]


def _up_to_predictions(layout: Layout, free: list[int], sample: Sample) -> list[int]:
    by_name = named("predicted", layout.names)
    if by_name is not None and layout.file_format.header_row and by_name in free:
        # Each run of the tagger adds its own columns, and the last one counts.
        latest = max(at for at in free if layout.names[at] == layout.names[by_name])
        return [*free[: free.index(by_name)], latest]
    notes = (re.search(r"\bnbest = ([\d. ]+)", comment) for comment in sample.comments)
    paths = max((len(note[1].split()) for note in notes if note), default=0)
    free = free[: max(len(free) - paths, 1)]

    def holds(at: int, pattern: str) -> bool:
        return all(re.fullmatch(pattern, value) for value in sample.column(at))

    marginals = 0
    while marginals + 1 < len(free) and holds(free[-1 - marginals], f".+/{_PROBABILITY}"):
        marginals += 1
    if marginals == 1:
        raise sample.error(
            "the predictions have probabilities attached, as crf_test -v1 writes them",
            "Tag again without -v.",
        )
    free = free[: len(free) - marginals]
    if len(free) > 2 and holds(free[-1], f"_|{_PROBABILITY}") and holds(free[-2], _PROBABILITY):
        return free[:-2]
    return free[:-1] if len(free) > 1 and holds(free[-1], _PROBABILITY) else free
