"""What the models of other tools have in common, and their conversion to crftag's parameters."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from crftag.corpus import limits
from crftag.errors import LimitError, ModelError, TemplateError
from crftag.features.index import FeatureIndex
from crftag.features.template import crfpp
from crftag.features.template.template import Template
from crftag.kernels.arrays import Array, Strings
from crftag.kernels.weights import stride_of
from crftag.labels import corpus_scheme
from crftag.labels.label_set import LabelSet
from crftag.model.model_file import LARGEST_WEIGHT
from crftag.model.parameters import Parameters, StateWeights, Switches, assemble

MAX_TRANSITION_WEIGHTS = 1 << 28  # including zeros, which a file need not list
BIGRAMS = b""  # the transition feature of a model without a template


class ForeignWeights(NamedTuple):
    """Weight n belongs to `names[rows[n]]`. Its place is y, or for a transition p · L + y."""

    names: Sequence[bytes]
    rows: Array
    places: Array
    values: Array


@dataclass(frozen=True, eq=False)
class ForeignModel:
    """A model as its tool stores it, in bytes of whatever encoding it was trained on.

    tool: `crfpp`, `wapiti` or `crfsuite`. patterns: the lines of the template, if the tool has one.
    """

    tool: str
    labels: Sequence[bytes]
    patterns: Sequence[bytes] | None
    state: ForeignWeights
    transition: ForeignWeights


def damaged(detail: str, line: int | None = None) -> ModelError:
    remedy = "Copy it again, or save it again with its own tool."
    return ModelError(f"the model is damaged: {detail}", remedy, None, line)


def check_labels(count: int) -> None:
    if count < 1:
        raise damaged("it has no labels")
    if count > limits.LABELS:
        raise LimitError(f"the model has {count:,} labels, and the limit is {limits.LABELS:,}")


def in_blocks(
    names: Sequence[bytes], starts: Array, size: int, places: Array, values: Array
) -> ForeignWeights:
    """Return the weights in blocks of `size`, where `names[i]` has the block at `starts[i]`."""
    order = np.argsort(starts)
    blocks = np.searchsorted(starts, places, "right", order) - 1
    kept = np.flatnonzero(blocks >= 0)
    rows = order[blocks[kept]]
    within = places[kept] - starts[rows]
    inside = within < size
    return ForeignWeights(names, rows[inside], within[inside], values[kept[inside]])


def parameters_of(model: ForeignModel, encoding: str | None = None) -> Parameters:
    """Return a model that tags as this one does: no start or end weights, and no constraints."""
    model = _in_utf8(model, encoding)
    labels = tuple(label.decode() for label in model.labels)
    if len(set(labels)) < len(labels):
        raise damaged("a label is listed twice")
    count, template = len(labels), _template(model)
    state, state_index = _checked(model.state, count)
    transition, transition_index = _checked(model.transition, count * count)
    bigrams, used, transitions = _transitions(transition, template, count)
    listed = StateWeights(state.rows, state.places, state.values)
    weights, state_rows, transition_rows = assemble(listed, bigrams, transitions=transitions)
    return Parameters(
        template,
        LabelSet.of(labels, corpus_scheme.for_model(labels, None)),
        state_index.select(state_rows),
        transition_index.select(used[transition_rows]),
        weights,
        Switches(False, False, False, _kind_of_bigrams(template)),
        training={"imported_from": model.tool},
    )


def _kind_of_bigrams(template: Template | None) -> str:
    return "seen" if template is None else "all" if template.bigrams else "none"


def _in_utf8(model: ForeignModel, encoding: str | None) -> ForeignModel:
    """crftag reads every corpus into UTF-8, so a name in other bytes would never be found."""
    # Wapiti's expressions count bytes: they can split a character and change meaning if recoded.
    patterns = b"\n".join(model.patterns or ()).lower()
    counts_bytes = model.tool == "wapiti" and (b"%m" in patterns or b"%t" in patterns)
    recoding = encoding is not None and "é".encode().decode(encoding, "replace") != "é"
    if recoding and counts_bytes:
        raise ModelError(
            f"the model's %m and %t patterns work on bytes of {encoding}, and crftag's on UTF-8",
            "Train it again with `crftag train`, which takes the same patterns.",
        )

    # A comment is not matched against the corpus, so one in another encoding can keep its bytes.
    comments = {crfpp.comment(each.decode("latin-1")) for each in model.patterns or ()}
    kept = tuple(
        comment
        for comment in (each.encode("latin-1") for each in sorted(comments, key=len, reverse=True))
        if "\ufffd" in comment.decode(encoding or "utf-8", "replace")
    )

    def recode(name: bytes) -> bytes:
        end = next(filter(name.endswith, kept)) if name.endswith(kept) else b""
        return name.removesuffix(end).decode(encoding or "utf-8").encode() + end

    def recoded(names: Sequence[bytes]) -> list[bytes]:
        try:
            return list(map(recode, names))
        except UnicodeError:
            raise ModelError(
                f"the model is not in {encoding or 'UTF-8'}, or it is damaged",
                "Give the --encoding of the corpus that it was trained on.",
            ) from None

    model = replace(model, labels=recoded(model.labels))
    if not recoding and (counts_bytes or model.patterns is None):
        return model
    return replace(
        model,
        patterns=None if model.patterns is None else recoded(model.patterns),
        state=model.state._replace(names=recoded(model.state.names)),
        transition=model.transition._replace(names=recoded(model.transition.names)),
    )


def _template(model: ForeignModel) -> Template | None:
    try:
        return (
            None if model.patterns is None else Template.from_patterns(model.tool, model.patterns)
        )
    except TemplateError as error:
        raise ModelError(f"in the model's template, {error.problem}", error.remedy) from None


def _checked(features: ForeignWeights, size: int) -> tuple[ForeignWeights, FeatureIndex]:
    """Return the weights that are not zero, in order, and the index of all the names."""
    names, rows, places, values = features
    if not (np.abs(values) <= LARGEST_WEIGHT).all():
        raise damaged("a weight is not a number, or is far too large")
    codes, order = np.unique(rows.astype(np.int64) * size + places, return_index=True)
    if len(codes) < len(rows):
        raise damaged("a weight is listed twice")
    try:
        index = FeatureIndex.from_names(Strings.from_bytes(names))
    except ValueError:
        raise damaged("a feature is listed twice") from None
    order = order[values[order] != 0]
    return ForeignWeights(
        names, rows[order], places[order], values[order].astype(np.float32)
    ), index


def _transitions(
    features: ForeignWeights, template: Template | None, labels: int
) -> tuple[Array, Array, Array]:
    """Return the (L, L) plain bigrams, the rows of the other features, and their (E, L, L)."""
    used, rows = np.unique(features.rows, return_inverse=True)
    if len(used) * labels * stride_of(labels) > MAX_TRANSITION_WEIGHTS:
        raise LimitError(
            f"the model has {len(used):,} transition features for {labels:,} labels, and the limit"
            f" is {MAX_TRANSITION_WEIGHTS:,} weights",
            "Train it again with fewer of them.",
        )
    tables = np.zeros((len(used), labels, labels), np.float32)
    tables[rows, features.places // labels, features.places % labels] = features.values
    constants = [BIGRAMS]
    if template is not None:
        lines = [line for line in template.lines if line.transition and line.constant]
        constants = [line.recipes[0].literals[0] for line in lines]
    bigrams = np.zeros((labels, labels), np.float32)
    for table, row in zip(tables, used.tolist(), strict=True):
        if [features.names[row]] == constants[:1]:
            bigrams += table
            # A line that is written twice counts twice, and its repeat is an ordinary feature.
            table *= constants[0] in constants[1:]
    return bigrams, used, tables
