"""Finding the columns of a model's layers, such as those of `--label-column upos,feats,lemma`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from crftag.corpus import limits
from crftag.corpus.block import locate, named
from crftag.corpus.detection.sample_rows import Sample
from crftag.corpus.layout import Layer, Layout, ReadRequest, column_of, layer_name, names_lemmas
from crftag.display import counted, printable, quoted
from crftag.errors import CorpusError, SettingsError
from crftag.normalization import nfc

PREDICTED = "predicted_"  # Before a layer's name, it names the column that `predict` adds.


def column_and_key(which: int | str, layout: Layout) -> tuple[int | str, str | None]:
    """Split CoNLL-U's `misc:name` or `feats:Case`. Other names may have a colon of their own."""
    column, _, key = str(which).partition(":")
    keyed = layout.file_format.keyed_columns and key and column.upper() in ("MISC", "FEATS")
    if not keyed or named(str(which), layout.names) is not None:
        return which, None
    if re.search(r"[|=\s]", key):
        raise SettingsError(f"{quoted(key)} cannot be a key", "Give one key, as in misc:name.")
    return column, key


def find(layout: Layout, sample: Sample, request: ReadRequest, needed: bool) -> tuple[Layer, ...]:
    """Return the layers that the options or the model name, or none for one plain label column.

    needed: whether a column that the options name must be there.
    """
    options, asked = request.options, _asked(request, layout.names)
    trained = request.trained.layers if request.trained else ()
    if request.labels == "predicted":
        if len(trained) > 1 or layout.file_format.overwrites_labels:
            return tuple(_predicted(each, layout, sample) for each in trained)
        return ()  # One layer is written as a plain column is.
    layers = [_layer(each, layout, sample, needed) for each in asked]
    if trained:
        return _of_model(layers, trained, layout, sample)
    defaults = options.default_layers
    if not asked:
        layers = [_layer(each, layout, sample, False) for each in defaults]
        if layers and all(each.place is None for each in layers):
            raise sample.error(
                f"there is no column named {printable(' or '.join(x.name for x in layers))}",
                "Give the layers' columns, as in --label-column 2,3.",
            )
    elif len(defaults) == len(layers) and all(each.name.isdecimal() for each in layers):
        names = (each.partition("=")[0] for each in defaults)
        layers = [each._replace(name=name) for each, name in zip(layers, names, strict=True)]
    elif len(layers) == 1:
        special = defaults or names_lemmas(layers[0].name) or _given_name(asked[0], layout.names)
        if request.trained is not None or not special:
            return ()
    _check(layers, sample, request)
    return tuple(layers)


def _asked(request: ReadRequest, names: Sequence[str]) -> Sequence[str]:
    """Split `--label-column` at its commas, except those within the name of a column."""
    asked = request.options.label_column
    if not isinstance(asked, str):
        return () if asked is None else asked if isinstance(asked, tuple) else [str(asked)]
    if named(asked, names) is not None:
        return [asked]
    pieces, found = asked.split(","), []
    if len(pieces) > 4 * limits.LAYERS:
        return pieces
    while pieces:
        joined = ((",".join(pieces[:size]).strip(), size) for size in range(len(pieces), 1, -1))
        whole = (each for each in joined if named(each[0], names) is not None)
        name, size = next(whole, (pieces[0].strip(), 1))
        found.append(name)
        del pieces[:size]
    return found


def _given_name(asked: str, names: Sequence[str]) -> str:
    """Return the NAME of `NAME=COLUMN`, or nothing."""
    found = re.match(r"([\w:-]+)=.", asked)
    return found[1] if found and named(asked, names) is None else ""


def _layer(asked: str, layout: Layout, sample: Sample, needed: bool) -> Layer:
    name = _given_name(asked, layout.names)
    which = column_of(asked.removeprefix(f"{name}=") if name else asked, "label_column")
    column, key = column_and_key(which, layout)
    try:
        place = locate(column, layout.width, layout.names, sample.source, sample.line)
    except CorpusError:
        if needed:
            raise
        return Layer(name or str(which), None, None)
    title = nfc(layout.names[place]) if place < len(layout.names) else ""
    title += f":{key}" if key else ""
    return Layer(name or layer_name(layout.format, title, place), place, title or None)


def _of_model(
    asked: Sequence[Layer], trained: Sequence[Layer], layout: Layout, sample: Sample
) -> tuple[Layer, ...]:
    """Options may give some of the model's layers by name, or else all of them in order."""
    given = {each.name.casefold(): each for each in asked}
    if not given.keys() <= {each.name.casefold() for each in trained}:
        if len(asked) != len(trained):
            raise SettingsError(
                f"the model has {counted(len(trained), 'layer')}:"
                f" {printable(', '.join(each.name for each in trained))}",
                "Give --label-column a column for each, or some as NAME=COLUMN.",
            )
        given = {own.name.casefold(): each for own, each in zip(trained, asked, strict=True)}
    found = []
    for own in trained:
        layer = given.get(own.name.casefold()) or _named(layout, sample, own.column, own.name)
        found.append(layer._replace(name=own.name))
    return tuple(found)


def _named(layout: Layout, sample: Sample, *names: str | None) -> Layer:
    """Return the first of these columns that the file has. Numbers are no names."""
    wanted = (name for name in names if name and not name.lstrip("-").isdecimal())
    layers = (_layer(name, layout, sample, False) for name in wanted)
    return next((each for each in layers if each.place is not None), Layer("", None, None))


def _predicted(gold: Layer, layout: Layout, sample: Sample) -> Layer:
    found = _named(layout, sample, PREDICTED + gold.name, gold.column, gold.name)
    return found._replace(name=gold.name)


def _check(layers: Sequence[Layer], sample: Sample, request: ReadRequest) -> None:
    if len(layers) > limits.LAYERS:
        raise SettingsError(f"more than {limits.LAYERS} layers", "Give --label-column fewer.")
    if len(layers) > 1 and request.options.label_names:
        raise SettingsError("--label-names is for one layer", "Write names in the label columns.")
    if len(layers) > 1 and request.trained is not None:
        raise SettingsError("the model has one layer", "Give --label-column one column.")
    places = [(each.place, each.column) for each in layers if each.place is not None]
    if len(set(places)) < len(places) or len({x.name.casefold() for x in layers}) < len(layers):
        raise sample.error("a layer is given twice", "Give --label-column each column once.")


def moved(layout: Layout, places: Sequence[int | None]) -> Layout:
    """Return the layout with its layers in these columns, and the labels in the first."""
    layers = (each._replace(place=at) for each, at in zip(layout.layers, places, strict=True))
    return replace(layout, layers=tuple(layers), label=places[0]) if places else layout
