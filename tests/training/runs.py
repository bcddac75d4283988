"""Small training runs on the sample data, and their weights by name."""

from pathlib import Path

import crftag
from crftag.analysis.inspection import all_weights, label_names

DATA = Path(__file__).resolve().parents[2] / "data"
WORDS = "state: [bias, 'word[-1..1]']\n"


def sample(name="train", column=2, count=None):
    """Return (words, labels) pairs: column 1 holds parts of speech, and column 2 names."""
    blocks = (DATA / f"{name}.conll").read_text(encoding="utf-8").strip().split("\n\n")[:count]
    tables = [[line.split("\t") for line in block.split("\n")] for block in blocks]
    return [([row[0] for row in rows], [row[column] for row in rows]) for rows in tables]


def train(corpus, template=WORDS, **settings):
    return crftag.train(corpus, template, **settings)


def result(model):
    return model.training["result"]


def parameters(model):
    return model.tagger.parameters


def weights(model):
    """Return {(feature name or kind, labels...): weight}."""
    labels, found = label_names(parameters(model)), {}
    for kind, names, *arrays in all_weights(parameters(model)):
        for row, previous, label, value in zip(*arrays, strict=True):
            name = names[row] if kind in ("state", "part", "transition") else kind
            pair = (labels[each] for each in (previous, label) if each >= 0)
            found[(name, *pair)] = float(value)
    return found
