"""Templates for models of several layers, whose lines may read the labels of earlier layers."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from crftag.errors import TemplateError
from crftag.features.operations.registry import inputs_of
from crftag.features.spec import Field, Line, check_size
from crftag.features.template.lines import compile_line
from crftag.features.template.template import Template

# What a layer reads of an earlier one that its template does not name.
ADDED_LINES = (
    "{layer}[-1..1]",
    "{layer}[-1] & {layer}[0]",
    "{layer}[0] & {layer}[1]",
    "{layer}[0] & {word}[0]",
)


def after(
    template: Template, earlier: Sequence[str], columns: Mapping[str, str] | None = None
) -> Template:
    """Return the template of a layer that follows these.

    columns: for some layers, earlier or not, the template's column that stands for their labels.

    Lines that read a layer which is not among the earlier ones are left out.
    """
    columns = {**{name: name for name in template.earlier}, **(columns or {})}
    names = template.column_names
    inputs = [at for at in range(len(template.columns)) if names[at] not in columns.values()]
    if template.dialect != "yaml" and inputs != list(range(len(inputs))):
        raise TemplateError(
            "a CRF++ or Wapiti template can read layers only in its last columns",
            "Move the labels to the end of each line, or use a YAML template.",
        )
    unnamed: dict[str, str] = {}
    for layer in earlier:
        if layer not in columns:
            unnamed[layer] = _free_name(layer, {*names, *template.fields, *unnamed.values()})
    own = tuple((columns | unnamed)[layer] for layer in earlier)
    fields, lines = _without(template, set(columns.values()) - set(own))
    kept = tuple(template.columns[at] for at in inputs)
    result = replace(template, columns=kept, earlier=own, fields=fields, lines=lines, layers={})
    if not any(line.state for line in lines):
        problem = "a layer has no state features, since all of them read later layers"
        raise TemplateError(problem, "Add a line that reads the words.")
    word = result.column_names[result.word_column]
    texts = [
        text.format(layer=name, word=word) for name in unnamed.values() for text in ADDED_LINES
    ]
    if not texts:
        return result
    lines += tuple(compile_line(text, False, result.column_names, fields) for text in texts)
    check_size(sum(len(line.recipes) for line in lines))
    note = f"# Added for earlier layers: {'; '.join(texts)}\n"
    return replace(result, lines=lines, text=result.text + note)


def _without(
    template: Template, columns: Collection[str]
) -> tuple[dict[str, Field], tuple[Line, ...]]:
    """Return the fields and the lines that do not depend on these columns."""
    absent, fields = set(columns), {}
    for name, field in template.fields.items():
        if absent.isdisjoint(inputs_of(field)):
            fields[name] = field
        else:
            absent.add(name)
    return fields, tuple(
        line
        for line in template.lines
        if absent.isdisjoint(slot.field for slot in line.recipes[0].slots)
    )


def _free_name(layer: str, taken: Collection[str]) -> str:
    """Return a name for lines to call a layer by, such as `layer2` for that of column 2."""
    name = re.sub(r"[^\w:-]", "_", layer, flags=re.ASCII)[:80]
    name = name if name[0].isalpha() else f"layer{name}"
    while name in taken or name == "bias":
        name += "_"
    return name
