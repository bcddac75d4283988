"""Labelled sentences for the tests of scoring, in memory and as files."""

from itertools import chain

import numpy as np
from hypothesis import strategies as st

from crftag.corpus.sentences import Sentences
from crftag.evaluation.labelled import LabelIds, Labelled
from crftag.kernels.arrays import Strings, offsets_of


def split(text):
    """Return the sentences of `B-X O | O`."""
    return [part.split() for part in text.split("|")] if isinstance(text, str) else text


def labelled(gold, predicted):
    gold, predicted = split(gold), split(predicted)
    offsets = offsets_of(list(map(len, gold)))
    labels = (LabelIds.of(Strings.from_texts(chain(*side))) for side in (gold, predicted))
    words = Strings.from_texts(f"w{token}" for token in range(offsets[-1]))
    lines = np.arange(offsets[-1]) + 1
    return Labelled(Sentences(offsets, (), source="file", lines=lines, words=words), *labels)


def write_columns(path, *columns, separator=" "):
    sentences = zip(*map(split, columns), strict=True)
    rows = (zip(*sentence, strict=True) for sentence in sentences)
    text = "".join("".join(f"{separator.join(row)}\n" for row in each) + "\n" for each in rows)
    path.write_text(text, encoding="utf-8")
    return path


def write_scored(path, gold, predicted):
    words = [[f"w{token}" for token in range(len(sentence))] for sentence in split(gold)]
    return write_columns(path, words, gold, predicted)


def label_pairs(letters):
    """Return a strategy for (gold, predicted): any labels, the same half the time."""
    label = st.sampled_from(["O", *(f"{letter}-{kind}" for kind in "XY" for letter in letters)])
    token = st.one_of(st.tuples(label, label), label.map(lambda same: (same, same)))
    return st.lists(st.lists(token, min_size=1, max_size=8), min_size=1, max_size=8).map(
        lambda sentences: tuple(
            [[pair[side] for pair in sentence] for sentence in sentences] for side in (0, 1)
        )
    )


def noisy(sentences, error_rate, seed):
    """Return (gold, predicted) in IOB2. The gold labels do not depend on the seed."""
    source, noise = np.random.default_rng(0), np.random.default_rng(seed + 1)
    pieces = [["O"], ["O", "O"], ["B-X"], ["B-X", "I-X"], ["B-Y", "I-Y"]]
    gold = [
        [
            label
            for piece in source.integers(5, size=source.integers(1, 9))
            for label in pieces[piece]
        ]
        for _ in range(sentences)
    ]
    predicted = [
        [
            pieces[noise.integers(5)][-1] if noise.random() < error_rate else each
            for each in sentence
        ]
        for sentence in gold
    ]
    return gold, predicted
