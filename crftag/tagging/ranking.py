"""The most probable paths of each sentence."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from crftag import kernels
from crftag.errors import LimitError
from crftag.kernels.arrays import Doubles, Ids, Offsets, offsets_of
from crftag.kernels.lattice import Lattice

MOST_LABELS = 1 << 26  # in all the paths of one batch


class Ranking(NamedTuple):
    """P paths, sentence by sentence and best first. A sentence may have fewer than were asked for.

    sentences: (S + 1) boundaries among the paths. offsets: (P + 1) boundaries among the labels.
    """

    sentences: Offsets
    offsets: Offsets
    labels: Ids
    probabilities: Doubles


def rank(lattice: Lattice, best: Ids, count: int, log_partitions: Doubles, names: Ids) -> Ranking:
    """Return up to `count` legal paths of each sentence, with state k reported as `names[k]`."""
    lengths = np.diff(lattice.offsets)
    with np.errstate(over="ignore"):
        possible = float(lattice.labels) ** lengths
    counts = np.minimum(possible, min(count, MOST_LABELS + 1)).astype(np.int64)
    check_size(int((counts * lengths).sum()), count)
    states, scores = kernels.paths.nbest(lattice, best, counts)
    legal, path_lengths = scores > -np.inf, np.repeat(lengths, counts)
    log_probabilities = np.minimum(scores - np.repeat(log_partitions, counts), 0)
    # Viterbi adds in single precision, so its choice may trail a runner-up by a rounding error.
    firsts = offsets_of(counts)
    ceilings = np.repeat(log_probabilities[firsts[:-1]], counts)
    return Ranking(
        offsets_of(legal)[firsts],
        offsets_of(path_lengths[legal]),
        names.take(states[np.repeat(legal, path_lengths)]),
        np.exp(np.minimum(log_probabilities, ceilings)[legal]),
    )


def check_size(labels: int, count: int) -> None:
    if labels > MOST_LABELS:
        raise LimitError(
            f"the {count:,} best paths would hold more than {MOST_LABELS:,} labels at once",
            "Ask for fewer paths, or give fewer sentences at a time.",
        )
