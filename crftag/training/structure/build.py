"""Settling the labels of a collected corpus, and which of its features get which weights."""

from __future__ import annotations

import numpy as np

from crftag.corpus.layout import Layout
from crftag.display import counted
from crftag.features.template.template import Template
from crftag.kernels.arrays import Flags, Floats, Offsets
from crftag.kernels.weights import Shape
from crftag.labels import encoding, schemes
from crftag.labels.label_set import LabelSet
from crftag.model.parameters import Parameters, Switches
from crftag.training.data import disk_arrays
from crftag.training.data.corpus import Collected, Features
from crftag.training.settings import Settings
from crftag.training.structure import pairs
from crftag.training.structure.structure import Structure, switches_for
from crftag.training.structure.warm_start import WarmStart

# How many vectors the size of the weights each optimiser holds at once.
_VECTORS = {"lbfgs": 23, "sgd": 7, "perceptron": 6}
_NONE: Offsets = np.zeros(0, np.int64)


def settle(
    collected: Collected,
    features: Features,
    template: Template,
    settings: Settings,
    *,
    layout: Layout | None = None,
    switches: Switches | None = None,
    init: Parameters | None = None,
) -> tuple[Structure, Floats | None]:
    """Return the design, and the weights of `init` in it. The features are put in its rows."""
    switches = switches or switches_for(template)
    labels, sets = _labels(collected, settings, init)
    features.relabel(collected.labels, sets)
    count = len(labels.learnt)
    heritage = None if init is None else WarmStart(init, collected, count)

    arrangement = _arrange(collected, features, count, template, settings, heritage)
    order, edge_order = arrangement.state_order, arrangement.transition_order
    _require_memory(arrangement.shape, int(np.diff(collected.offsets).max()), settings)
    features.renumber(
        pairs.inverse(order, len(collected.state)),
        pairs.inverse(edge_order, len(collected.transition)),
    )
    edge_counts = collected.transition.counts[edge_order]
    edges_complete = pairs.with_all_labels(edge_counts, settings.pairs, count**2)
    trainable = pairs.trainable_places(
        arrangement,
        switches.boundaries,
        _bigrams(features, switches, count),
        edges_complete,
        _NONE if edges_complete.all() else features.seen_transitions(count),
    )
    design = Structure(
        template,
        switches,
        labels,
        collected.state,
        order,
        collected.transition,
        edge_order,
        arrangement.shape,
        trainable,
        collected.words if init is None else np.union1d(collected.words, init.known_words),
        layout,
    )
    return design, heritage.weights(design) if heritage else None


def _labels(
    collected: Collected, settings: Settings, init: Parameters | None
) -> tuple[LabelSet, Flags | None]:
    names, ids, offsets = collected.label_names, collected.labels, collected.offsets
    scheme = schemes.detect(names, ids, offsets)
    if init is None:
        learnt = encoding.learnt_scheme_for(scheme, settings.learn_scheme)
        return encoding.encode(names, ids, offsets, scheme, learnt)
    return encoding.encode_after(init.labels, names, ids, offsets, scheme)


def _arrange(
    collected: Collected,
    features: Features,
    count: int,
    template: Template,
    settings: Settings,
    heritage: WarmStart | None,
) -> pairs.Arrangement:
    counts = collected.state.counts
    kept = counts >= settings.min_count
    complete = kept & pairs.with_all_labels(counts, settings.pairs, count)
    seen = features.seen_pairs(kept & ~complete, count)
    edges_kept = collected.transition.counts >= settings.min_count
    if heritage:
        seen = np.union1d(seen, heritage.pairs[~complete[heritage.pairs // count]])
        edges_kept[heritage.transition_rows] = True
    edge_order = np.flatnonzero(edges_kept).astype(np.int32)
    return pairs.arrange(counts, complete, seen, count, edge_order, len(template.vector_names))


def _bigrams(features: Features, switches: Switches, count: int) -> Offsets | None:
    if switches.bigrams == "seen":
        return features.seen_bigrams(count)
    return None if switches.bigrams == "all" else _NONE


def _require_memory(shape: Shape, longest: int, settings: Settings) -> None:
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
    disk_arrays.require(for_weights + for_lattice, reason, remedy)
