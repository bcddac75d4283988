"""From a collected corpus to a problem that an optimiser can solve."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from crftag.corpus.layout import Layout
from crftag.display import counted
from crftag.features.template import Template
from crftag.kernels.arrays import Array, Floats, Offsets
from crftag.kernels.batch import Batch
from crftag.kernels.weights import Shape
from crftag.parameters import Parameters, Switches
from crftag.training import labels, memory, pairs, sgd, tallies
from crftag.training.collecting import Collected
from crftag.training.continuing import Heritage
from crftag.training.design import Design, switches_for
from crftag.training.settings import Settings

# How many vectors the size of the weights each optimiser holds at once.
_VECTORS = {"lbfgs": 23, "sgd": 7, "perceptron": 6}


@dataclass(frozen=True, eq=False)
class Problem:
    """start: the weights of a model that is being continued."""

    design: Design
    batch: Batch
    spread: sgd.Spread
    start: Floats | None = None


def prepare(
    collected: Collected,
    template: Template,
    settings: Settings,
    *,
    layout: Layout | None = None,
    switches: Switches | None = None,
    init: Parameters | None = None,
) -> Problem:
    """Settle the labels and the weights. The collected arrays are reused, and so used up."""
    switches = switches or switches_for(template)
    names = _labels(collected, settings, init)
    batch, count = replace(collected.batch, label_sets=names.sets), len(names.names)
    heritage = None if init is None else Heritage(init, collected, count)

    counts = collected.state.counts
    kept = counts >= settings.min_count
    complete = kept & pairs.with_all_labels(counts, settings.pairs, count)
    seen = tallies.seen_pairs(batch, kept & ~complete, count)
    edge_counts = collected.transition.counts
    edges_kept = edge_counts >= settings.min_count
    if heritage:
        seen = np.union1d(seen, heritage.pairs[~complete[heritage.pairs // count]])
        edges_kept[heritage.transition_rows] = True
    edge_order = np.flatnonzero(edges_kept).astype(np.int32)
    vectors = len(template.vector_names)
    arrangement = pairs.arrange(counts, complete, seen, count, edge_order, vectors)
    shape, order = arrangement.shape, arrangement.state_order
    _require_memory(shape, batch, settings)

    batch = replace(batch, state=tallies.renumber(batch.state, pairs.inverse(order, len(counts))))
    edges_complete = pairs.with_all_labels(edge_counts[edge_order], settings.pairs, count**2)
    edges_seen: Offsets = np.zeros(0, np.int64)
    if batch.transition is not None:
        rows = tallies.renumber(batch.transition, pairs.inverse(edge_order, len(edge_counts)))
        batch = replace(batch, transition=rows if len(rows.rows) else None)
        if not edges_complete.all():
            edges_seen = tallies.seen_transitions(batch, rows, count)
    trainable = pairs.trainable_places(
        arrangement,
        switches.boundaries,
        _bigrams(batch, switches, count),
        edges_complete,
        edges_seen,
    )
    design = Design(
        template,
        switches,
        names,
        collected.state,
        order,
        collected.transition,
        edge_order,
        shape,
        trainable,
        collected.words if init is None else np.union1d(collected.words, init.known_words),
        layout,
    )
    spread = sgd.Spread(
        tallies.moments(batch.state, counts[order]),
        tallies.moments(batch.transition, edge_counts[edge_order]),
        tallies.vector_moments(batch),
    )
    return Problem(design, batch, spread, heritage.weights(design) if heritage else None)


def _labels(collected: Collected, settings: Settings, init: Parameters | None) -> labels.Labels:
    names, ids, offsets = collected.label_names, collected.batch.labels, collected.batch.offsets
    assert ids is not None
    scheme = labels.detect_scheme(names, ids, offsets)
    if init is None:
        learnt = labels.learnt_scheme_for(scheme, settings.learn_scheme)
        return labels.encode(names, ids, offsets, scheme, learnt)
    return labels.encode_after(init, names, ids, offsets, scheme)


def _bigrams(batch: Batch, switches: Switches, count: int) -> Array | None:
    if switches.bigrams == "seen":
        return tallies.seen_transitions(batch, None, count)
    return None if switches.bigrams == "all" else np.zeros(0, np.int64)


def _require_memory(shape: Shape, batch: Batch, settings: Settings) -> None:
    longest = int(np.diff(batch.offsets).max())
    for_weights, for_lattice = (
        4 * shape.size * _VECTORS[settings.optimizer],
        24 * longest * shape.stride,
    )
    if for_weights >= for_lattice:
        reason = counted(shape.size, "weight")
        remedy = "Use --pairs seen, --min-count, --hash-bits or --optimizer sgd"
        remedy += ", or fewer transition features." if shape.transition_rows else "."
    else:
        reason = f"a sentence of {longest:,} tokens and {shape.labels:,} labels"
        remedy = "Split it into shorter sentences."
    memory.require(for_weights + for_lattice, reason, remedy)
