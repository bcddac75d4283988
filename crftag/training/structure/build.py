"""Choosing the labels of a model, and which features get which weights."""

from __future__ import annotations

import numpy as np

from crftag.display import counted
from crftag.features.template.template import Template
from crftag.kernels.arrays import Flags, Floats, Offsets
from crftag.kernels.weights import Shape
from crftag.labels import corpus_scheme, encoding, parts, schemes
from crftag.labels.label_set import LabelSet
from crftag.model.parameters import Switches
from crftag.training.data import disk_arrays
from crftag.training.data.indexing import CorpusFeatures, IndexedCorpus
from crftag.training.job import Job
from crftag.training.optimizers import OPTIMIZERS
from crftag.training.settings import Settings
from crftag.training.structure import pairs
from crftag.training.structure.structure import Structure
from crftag.training.structure.warm_start import WarmStart

MAX_EXACT_LABELS = 100  # Up to about here, exact inference is as fast.
BEAM = 8
_NONE: Offsets = np.zeros(0, np.int64)


def build_structure(
    corpus: IndexedCorpus, features: CorpusFeatures, job: Job
) -> tuple[Structure, Floats | None]:
    """Return the structure, and the weights of `job.init` laid out in it.

    The features are renumbered to the structure's rows, and the labels to the learnt ones.
    """
    template, settings, init = job.template, job.settings, job.init
    switches = job.switches or _default_switches(template)
    labels, sets = _labels(corpus, job)
    features.relabel(corpus.labels, sets)
    count = len(labels.learnt)
    # Other tools' templates and features train as they do in those tools, unless told otherwise.
    own = template.dialect == "yaml"
    rule = settings.parts or ("auto" if own else "none")
    labels = parts.with_parts(labels, rule, job.splitter, init.labels if init else None)
    beam = settings.beam
    if beam is None:
        beam = BEAM if own and count > MAX_EXACT_LABELS else 0
    warm_start = None if init is None else WarmStart(init, corpus, labels)
    corpus.state.close()

    layout = _arrange(corpus, features, labels, template, settings, warm_start)
    order, edge_order = layout.state_order, layout.transition_order
    _require_memory(layout.shape, int(np.diff(corpus.offsets).max()), settings)
    features.renumber(
        pairs.inverse(order, len(corpus.state)),
        pairs.inverse(edge_order, len(corpus.transition)),
    )
    edge_counts = corpus.transition.counts[edge_order]
    edges_complete = pairs.with_all_labels(edge_counts, settings.pairs, count**2)
    trainable = pairs.trainable_mask(
        layout,
        switches.boundaries,
        _bigrams(features, switches, count),
        edges_complete,
        _NONE if edges_complete.all() else features.seen_transitions(count),
    )
    structure = Structure(
        template,
        switches,
        labels,
        corpus.state,
        order,
        corpus.transition,
        edge_order,
        layout.shape,
        trainable,
        corpus.words if init is None else np.union1d(corpus.words, init.known_words),
        corpus.layouts[0] if corpus.layouts else None,
        corpus.survey.tokenizer(job.reading),
        beam=beam if beam < count else 0,
    )
    return structure, warm_start.weights(structure) if warm_start else None


def _default_switches(template: Template) -> Switches:
    """A CRF++ or Wapiti template behaves as it does in that tool."""
    own = template.dialect == "yaml"
    return Switches(own, template.normalize, own, "all" if template.bigrams else "none")


def _labels(corpus: IndexedCorpus, job: Job) -> tuple[LabelSet, Flags | None]:
    names, ids, offsets = corpus.label_names, corpus.labels, corpus.offsets
    settings, init, steps = job.settings, job.init, schemes.count_steps(names, ids, offsets)
    scheme = corpus_scheme.for_model(names, steps, settings.scheme, job.learns_spans)
    if init is None:
        learnt = encoding.learnt_scheme_for(scheme, settings.learn_scheme)
        if learnt == "grobid" and schemes.count_faults(steps, learnt):
            learnt = "iob2"  # A type that never has I- could not open a field otherwise.
        return encoding.encode(names, ids, offsets, scheme, learnt)
    return encoding.encode_after(init.labels, names, ids, offsets, scheme, bool(settings.scheme))


def _arrange(
    corpus: IndexedCorpus,
    features: CorpusFeatures,
    labels: LabelSet,
    template: Template,
    settings: Settings,
    warm_start: WarmStart | None,
) -> pairs.WeightLayout:
    counts, count = corpus.state.counts, len(labels.learnt)
    kept = counts >= settings.min_count
    # Under `auto` the parts of labels take over the weights that speak against a label. They have
    # none for rare features, which would learn the corpus by heart.
    by_parts = bool(labels.parts) and settings.pairs == "auto"
    complete = kept & pairs.with_all_labels(counts, "seen" if by_parts else settings.pairs, count)
    own = pairs.Pairs(complete, features.seen_pairs(kept & ~complete, count), count)
    members = labels.members if labels.parts else None
    shared = None
    if by_parts:
        frequent = kept & (counts >= pairs.FREQUENT)
        shared = pairs.Pairs(frequent, _NONE, len(labels.part_names))
    elif members:
        shared = own.of_parts(members)
    edges_kept = corpus.transition.counts >= settings.min_count
    if warm_start:
        own, shared = own.plus(warm_start.pairs), shared and shared.plus(warm_start.part_pairs)
        edges_kept[warm_start.transition_rows] = True
    edge_order = np.flatnonzero(edges_kept).astype(np.int32)
    return pairs.arrange(counts, own, edge_order, len(template.vector_names), shared, members)


def _bigrams(features: CorpusFeatures, switches: Switches, count: int) -> Offsets | None:
    if switches.bigrams == "seen":
        return features.seen_transitions(count, bigrams=True)
    return None if switches.bigrams == "all" else _NONE


def _require_memory(shape: Shape, longest: int, settings: Settings) -> None:
    for_weights, for_lattice = (
        4 * shape.size * OPTIMIZERS[settings.optimizer].vectors,
        24 * longest * shape.stride,
    )
    if for_weights >= for_lattice:
        reason = counted(shape.size, "weight")
        remedy = "Use --pairs seen, --min-count, --hash-bits or --optimizer sgd"
        remedy += ", or fewer transition features." if shape.transition_rows else "."
    else:
        reason = f"a sentence of {longest:,} tokens and {shape.labels:,} labels"
        remedy = "Split it into shorter sentences."
    disk_arrays.require_memory(for_weights + for_lattice, reason, remedy)
