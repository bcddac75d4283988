"""The contents of a trained model, and compact storage of its weights."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import field, replace
from itertools import pairwise
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from crftag import kernels
from crftag.corpus.layout import Column, Layout, default_tokenizer
from crftag.corpus.tokenizer import Tokenizer
from crftag.errors import SettingsError
from crftag.frozen import dataclass
from crftag.kernels.arrays import Array, Flags, Floats, Hashes, Ids, offsets_of
from crftag.kernels.batch import Batch, Rows
from crftag.kernels.lattice import WIDEST_BEAM
from crftag.kernels.weights import Shape, Weights
from crftag.labels.label_set import LabelSet

if TYPE_CHECKING:
    from crftag.features.index import FeatureIndex
    from crftag.features.template.template import Template
    from crftag.model.lemmas import Lemmatizer

LARGEST_BIAS = 1000
# Arrays as the kernels read them; small and as quick to load; and smallest.
STORAGES = ("plain", "packed", "compact")
_CELLS_AT_ONCE = 1 << 21


@dataclass(frozen=True)
class Switches:
    """The ways in which CRF tools differ. A YAML template has all of them on.

    boundaries: the start and end states have weights.
    normalize: features see text in NFC.
    well_formed: decoding allows only the legal sequences of the label scheme.
    bigrams: which label bigrams have a weight: `all`, those `seen` in training, or `none`.
    """

    boundaries: bool = True
    normalize: bool = True
    well_formed: bool = True
    bigrams: str = "all"


@dataclass(frozen=True, eq=False)
class Parameters:
    """A model.

    template: None if the caller supplies the features.
    state_index, transition_index: feature keys to rows of the weights.
    layout: how the training corpus was laid out, if it came from a file.
    known_words: the sorted keys of the words in the training corpus.
    training: the `settings` of the run, its `result`, and its learning `curve` (for each iteration
        at least `iteration` and `objective`). An imported model has `imported_from` instead.
    recall_bias: taken from the score of the outside label when a path is chosen.
    beam: how many labels of each token inference considers; 0 is all, which is exact.
    chosen_tokenizer: None stands for the default one. See `tokenizer`.
    layer: its name, if the layout has layers. lemmas: what its labels mean, if they are edits.
    later: the model's other layers, in order. See `by_layer`.
    storage: one of `STORAGES`, the form in which it is saved. Each holds the weights exactly.
    """

    template: Template | None
    labels: LabelSet
    state_index: FeatureIndex
    transition_index: FeatureIndex
    weights: Weights
    switches: Switches = Switches()
    layout: Layout | None = None
    known_words: Hashes = field(default_factory=lambda: np.zeros(0, np.uint64))
    training: Mapping[str, Any] = field(default_factory=dict)
    recall_bias: float = 0.0
    beam: int = 0
    chosen_tokenizer: Tokenizer | None = None
    layer: str | None = None
    lemmas: Lemmatizer | None = None
    later: tuple[Parameters, ...] = ()
    storage: str = "plain"

    def by_layer(self) -> dict[str, Parameters]:
        """Return every layer by name, from this one on. All have the model's tokenizer."""
        first = self.layer or (self.layout.layer_name if self.layout else "label")
        later = (replace(each, chosen_tokenizer=self.tokenizer) for each in self.later)
        return {first: self, **{str(each.layer): each for each in later}}

    def with_each_layer(self, change: Callable[[Parameters], Parameters]) -> Parameters:
        return replace(change(self), later=tuple(map(change, self.later)))

    @property
    def tokenizer(self) -> Tokenizer:
        return self.chosen_tokenizer or default_tokenizer(self.layout)

    @property
    def columns(self) -> tuple[Column, ...]:
        """The input columns. An imported model's have the places that its own tool gives them."""
        columns = () if self.template is None else self.template.columns
        if "imported_from" not in self.training:
            return columns
        return tuple(Column(None, place) for place in range(1, len(columns) + 1))

    def with_recall_bias(self, bias: object) -> Parameters:
        """Return the model with another bias, or as it is for None."""
        if bias is None:
            return self
        if not any(each.labels.outside for each in self.later):
            return replace(self, recall_bias=checked_bias(bias, self.labels))
        return self.with_each_layer(
            lambda each: replace(each, recall_bias=checked_bias(bias) * bool(each.labels.outside))
        )

    def with_bias_in_weights(self) -> Parameters:
        """Return a model without a recall bias that chooses the same paths, for other tools."""
        if not self.recall_bias:
            return self
        weights = Weights(self.weights.shape, self.weights.shape.zeros())
        weights.values[:] = self.weights.values
        # Every token is entered once: from the start, or from the token before.
        weights.parts.start[self.labels.outside] -= self.recall_bias
        weights.parts.bigrams[:, self.labels.outside] -= self.recall_bias
        return replace(self, weights=weights, recall_bias=0.0)

    def with_compact_storage(self) -> Parameters:
        """Return this layer without its known words, and with similar names next to each other."""
        shape, shared, names = self.weights.shape, self.weights.shared, self.state_index.names()
        ends = (0, shape.full_rows, (shape.shared or shape).full_rows, shape.state_rows)
        name_of = names.to_bytes().__getitem__
        order = [row for tier in pairwise(ends) for row in sorted(range(*tier), key=name_of)]
        rows, edges = np.array(order, np.int32), np.arange(shape.transition_rows, dtype=np.int32)
        shared = shared and _with_rows(shared, rows, shared.shape.full_rows, edges[:0])
        return replace(
            self,
            weights=_with_rows(self.weights, rows, shape.full_rows, edges, shared),
            state_index=self.state_index.select(rows),
            known_words=self.known_words[:0],
            storage="compact",
        )

    def with_plain_storage(self) -> Parameters:
        return self.with_each_layer(lambda each: replace(each, storage="plain"))

    def with_beam(self, beam: object) -> Parameters:
        """Return the model with another beam, or as it is for None."""
        if beam is None:
            return self
        return self.with_each_layer(lambda each: replace(each, beam=checked_beam(beam)))


def checked_beam(beam: Any) -> int:
    is_whole: bool = isinstance(beam, Integral) and not isinstance(beam, bool)
    if not is_whole or not 0 <= beam <= WIDEST_BEAM:
        raise SettingsError(
            f"the beam must be a whole number from 0 to {WIDEST_BEAM}, not {beam!r:.60}",
            "Give 0 for exact inference.",
        )
    return int(beam)


def checked_bias(bias: Any, labels: LabelSet | None = None) -> float:
    """Return a recall bias as a float, if it is one and the labels can take it."""
    is_number: bool = isinstance(bias, Real) and not isinstance(bias, bool)
    if not is_number or not abs(bias) <= LARGEST_BIAS:
        raise SettingsError(
            f"the recall bias must be a number from -{LARGEST_BIAS} to {LARGEST_BIAS}, "
            f"not {bias!r:.60}",
            "Give one such as 1.5. Training also takes auto.",
        )
    if bias and labels is not None and not labels.outside:
        raise SettingsError(
            "a recall bias lowers the score of the outside label, O, and there is no such label",
            "Give a recall bias of 0.",
        )
    return float(bias) + 0.0  # not −0


class StateWeights(NamedTuple):
    """State weights as a list, in order of row and then label."""

    rows: Array
    labels: Array
    values: Floats


def rows_of_sparse(shape: Shape) -> Array:
    """Return the state row of each sparse weight."""
    return np.repeat(np.arange(shape.full_rows, shape.state_rows), np.diff(shape.sparse_offsets))


def state_weights(weights: Weights) -> StateWeights:
    """Return the state weights that are not zero."""
    shape, parts = weights.shape, weights.parts
    rows, labels = np.nonzero(parts.full)
    kept = np.flatnonzero(parts.sparse)
    return StateWeights(
        np.concatenate([rows, rows_of_sparse(shape)[kept]]),
        np.concatenate([labels, shape.sparse_labels[kept]]),
        np.concatenate([parts.full[rows, labels], parts.sparse[kept]]),
    )


def total_state_weights(weights: Weights) -> Iterator[tuple[int, Floats]]:
    """Yield a row's number, and (N, L) from that row on: the labels' weights plus their parts'."""
    shape = weights.shape
    step = 1 + _CELLS_AT_ONCE // shape.stride
    for first in range(0, shape.state_rows, step):
        # A feature's weights are the scores of a token that has it alone.
        rows = np.arange(first, min(first + step, shape.state_rows), dtype=np.int32)
        batch = Batch(
            np.append(np.arange(0, len(rows), 64), len(rows)), Rows(np.arange(len(rows) + 1), rows)
        )
        yield first, kernels.crf.state_scores(batch, weights)[:, : shape.labels]


def assemble(
    state: StateWeights,
    bigrams: Array,
    start: Array | None = None,
    end: Array | None = None,
    transitions: Array | None = None,
) -> tuple[Weights, Ids, Ids]:
    """Like `compact`, from a list of state weights and arrays without padding.

    bigrams: (L, L). start, end: (L). transitions: (E, L, L).
    """
    labels = len(bigrams)
    offsets = offsets_of(np.bincount(state.rows)).astype(np.int32)
    rows = 0 if transitions is None else len(transitions)
    shape = Shape(labels, rows, 0, 0, offsets, state.labels.astype(np.uint16))
    weights = Weights(shape, shape.zeros())
    parts = weights.parts
    parts.sparse[:] = state.values
    for part, given in zip(parts, (bigrams, start, end, transitions), strict=False):
        if given is not None:
            part[..., :labels] = given
    return compact(weights)


def compact(weights: Weights) -> tuple[Weights, Ids, Ids]:
    """Return the same weights without storing zeros, except in rows that are mostly non-zero.

    Also returns the old row of each new state row and of each new transition row, since features
    that have no weight left are dropped.
    """
    shared = weights.shared
    is_full, is_used = _full_and_used(weights)
    is_shared_full = is_full
    if shared:
        full, used = _full_and_used(shared)
        is_shared_full, is_used = is_full | full, is_used | used
    tiers = is_full, is_shared_full & ~is_full, is_used & ~is_shared_full
    state_rows = np.concatenate([np.flatnonzero(tier) for tier in tiers]).astype(np.int32)
    transition_rows = np.flatnonzero(weights.parts.transitions.any(axis=(1, 2))).astype(np.int32)
    if shared:
        shared = _with_rows(shared, state_rows, int(is_shared_full.sum()), transition_rows[:0])
    result = _with_rows(weights, state_rows, int(is_full.sum()), transition_rows, shared)
    return result, state_rows, transition_rows


def _full_and_used(weights: Weights) -> tuple[Flags, Flags]:
    """Return which state rows are best stored in full, and which have any weight."""
    shape, parts = weights.shape, weights.parts
    sparse_sizes = np.diff(offsets_of(parts.sparse != 0)[shape.sparse_offsets])
    sizes = np.concatenate([np.count_nonzero(parts.full, axis=1), sparse_sizes])
    # A full row takes 4 bytes per label. A sparse one takes 6 per weight, and is much slower.
    is_full = 3 * sizes >= shape.stride
    # Training puts the most frequent features first. For those, speed matters more than size.
    hot = min(shape.full_rows, int(sizes.sum()) // (2 * shape.stride))
    is_full[:hot] = 8 * sizes[:hot] >= shape.stride
    return is_full, sizes > 0


def _with_rows(
    weights: Weights,
    rows: Ids,
    full_rows: int,
    transition_rows: Ids,
    shared: Weights | None = None,
) -> Weights:
    """Return the weights with these state rows, of which the first are full. No other has any."""
    old, parts = weights.shape, weights.parts
    places = np.full(old.state_rows, len(rows))
    places[rows] = np.arange(len(rows))
    moving = np.flatnonzero(places[: old.full_rows] >= full_rows)
    rest = Shape(old.labels, 0, 0, len(moving), old.sparse_offsets, old.sparse_labels)
    others = Weights(rest, rest.zeros())
    others.parts.full[:], others.parts.sparse[:] = parts.full[moving], parts.sparse
    listed = state_weights(others)
    listed_rows = np.concatenate([places[moving], places[old.full_rows :]])[listed.rows]
    filling = listed_rows < full_rows
    order = np.argsort(listed_rows[~filling], kind="stable")

    shape = Shape(
        old.labels,
        len(transition_rows),
        old.vector_rows,
        full_rows,
        offsets_of(np.bincount(listed_rows, minlength=len(rows))[full_rows:]).astype(np.int32),
        listed.labels[~filling].astype(np.uint16)[order],
        shared.shape if shared else None,
        old.members,
    )
    result = Weights(shape, shape.zeros())
    new = result.parts
    new.bigrams[:], new.start[:], new.end[:] = parts.bigrams, parts.start, parts.end
    new.transitions[:], new.vectors[:] = parts.transitions[transition_rows], parts.vectors
    if old.full_rows:
        np.take(parts.full, rows[:full_rows], axis=0, out=new.full, mode="clip")
        new.full[rows[:full_rows] >= old.full_rows] = 0
    new.full[listed_rows[filling], listed.labels[filling]] = listed.values[filling]
    new.sparse[:] = listed.values[~filling][order]
    if shared:
        new.shared[:] = shared.values
    return result
