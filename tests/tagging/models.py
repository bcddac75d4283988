"""Models whose weights are written out by name."""

from pathlib import Path

import numpy as np

from crftag.features.index import FeatureIndex
from crftag.features.template.loading import parse_template
from crftag.kernels.arrays import Strings
from crftag.labels.label_set import LabelSet
from crftag.model.parameters import Parameters, StateWeights, assemble


def model_of(template, labels, weights, scheme="none"):
    """`weights` maps (feature, label, ...) to a value. The chain is start, bigram and end."""
    count, number = len(labels), labels.index
    chain = {"bigram": np.zeros((count, count)), "start": np.zeros(count), "end": np.zeros(count)}
    states, transitions = {}, {}
    for (name, *named), value in weights.items():
        if name not in chain:
            features = states if len(named) == 1 else transitions
            table = features.setdefault(name, np.zeros((count,) * len(named)))
        else:
            table = chain[name]
        table[tuple(map(number, named))] = value
    table = np.array(list(states.values())).reshape(-1, count)
    rows, columns = np.nonzero(table)
    packed, state_rows, transition_rows = assemble(
        StateWeights(rows, columns, table[rows, columns]),
        *chain.values(),
        np.array(list(transitions.values())).reshape(-1, count, count),
    )

    def index(features, order):
        names = [name.encode("utf-8", "surrogateescape") for name in features]
        return FeatureIndex.from_names(Strings.from_bytes(names).take(order))

    indexes = index(states, state_rows), index(transitions, transition_rows)
    return Parameters(template, LabelSet.of(tuple(labels), scheme), *indexes, packed)


def name_finder():
    """A model of IOB2 names that is fairly sure of Ana, Lima and New York, and unsure of Paris."""
    template = parse_template(
        "fields: {lower: {from: word, op: lower}}\n"
        "state:\n  - bias\n  - lower[0]\n"
        "transition:\n  - bias\n  - lower[-1]\n",
        "names.yaml",
        Path(),
    )
    weights = {
        ("bias", "O"): 3.0,
        ("lower[0]=ana", "B-PER"): 7.0,
        ("lower[0]=ana", "O"): -0.5,
        ("lower[0]=lima", "B-LOC"): 5.0,
        ("lower[0]=lima", "I-LOC"): 8.0,
        ("lower[0]=new", "B-LOC"): 2.5,
        ("lower[0]=york", "I-LOC"): 6.0,
        ("lower[0]=paris", "B-PER"): 4.0,
        ("lower[0]=paris", "B-LOC"): 3.75,
        ("lower[-1]=in", "O", "B-LOC"): 1.5,
        ("bigram", "B-LOC", "I-LOC"): 1.0,
        ("bigram", "O", "B-LOC"): 0.125,
        ("start", "B-PER"): 0.25,
        ("end", "O"): 0.5,
    }
    return model_of(template, ["O", "B-PER", "B-LOC", "I-LOC"], weights, "iob2")
