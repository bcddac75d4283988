"""`crftag inspect`: a model's settings and weights."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from crftag.cli import options
from crftag.cli.messages import json_text, say
from crftag.corpus.layout import layer_named
from crftag.display import printable, quoted
from crftag.errors import SettingsError

if TYPE_CHECKING:
    from crftag.analysis.inspection import WeightList
    from crftag.model.parameters import Parameters

TOP = 10


@click.command("inspect")
@options.model
@options.layer
@click.option(
    "--match",
    "pattern",
    metavar="PATTERN",
    help="List the weights of features whose names contain this text or regular expression.",
)
@click.option(
    "--label",
    "labels",
    metavar="LABEL",
    multiple=True,
    help="Show only the weights of this label. May be repeated.",
)
@click.option(
    "--top",
    type=click.IntRange(min=1),
    metavar="N",
    help=f"Features to show for and against each label, or matches.  [default: {TOP}; all matches]",
)
@click.option("--tsv", is_flag=True, help="Print every weight, one per line.")
@options.as_json
@options.quiet
def command(
    model_path: str,
    layer: str | None,
    pattern: str | None,
    labels: tuple[str, ...],
    top: int | None,
    tsv: bool,
    as_json: bool,
) -> None:
    """Show a model's settings, template, size, transitions and strongest features."""
    from crftag.analysis import inspection
    from crftag.cli.views.model import as_data, as_text, weight_table
    from crftag.model import model_file

    options.one_output_format(tsv=tsv, json=as_json)
    whole = model_file.load(model_path)
    model = whole.by_layer()[layer_named(layer, list(whole.by_layer()))]
    chosen = [_label_number(model, label) for label in dict.fromkeys(labels)]
    names = inspection.label_names(model)
    if tsv:
        sys.stdout.buffer.writelines(inspection.as_tsv(_weights(model, pattern, chosen), names))
    elif as_json:
        layers = {"layer": model.layer, "layers": list(whole.by_layer())} if model.layer else {}
        report = json_text({**layers, **as_data(model, chosen, top or TOP)}, controls_only=True)
        sys.stdout.buffer.write(report.removesuffix("}").encode() + b', "weights": ')
        sys.stdout.buffer.writelines(inspection.as_json(_weights(model, pattern, chosen), names))
        sys.stdout.buffer.write(b"}\n")
    elif pattern is None:
        if whole.later:
            every = printable(", ".join(whole.by_layer()))
            click.echo(f"Layer {printable(str(model.layer))} of {every}. --layer shows another.\n")
        click.echo(as_text(model, model_path, chosen, top or TOP))
    elif table := weight_table(_weights(model, pattern, chosen), names, top):
        click.echo(table)
    else:
        say(f"No weight has a feature that matches {quoted(pattern)}.")


def _label_number(model: Parameters, label: str) -> int:
    if label not in model.labels.learnt:
        import difflib

        nearest = difflib.get_close_matches(label, model.labels.learnt, 5, cutoff=0)
        raise SettingsError(
            f"the model has no label {quoted(label)}", f"The nearest are {', '.join(nearest)}."
        )
    return model.labels.learnt.index(label)


def _weights(model: Parameters, pattern: str | None, labels: list[int]) -> list[WeightList]:
    from crftag.analysis.inspection import all_weights, with_their_parts

    found, labels = all_weights(model), with_their_parts(model, labels)
    if pattern is not None:
        found = [listed.matching(_matcher(pattern)) for listed in found]
    return [listed.with_labels(labels) for listed in found] if labels else found


def _matcher(pattern: str) -> Callable[[str], object]:
    """Names are full of brackets, so a pattern also matches as plain text."""
    import warnings

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            expression = re.compile(pattern)
    except (re.error, OverflowError, RecursionError):
        return lambda name: pattern in name
    return lambda name: pattern in name or expression.search(name)
