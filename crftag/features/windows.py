"""Recipes that read only a few adjacent tokens of one column, grouped by what they read.

Whatever `suffix[-1]`, `shape[0]` and `prefix[0]` add to a score follows from one word, and what
`pos[-1] & pos[0]` adds follows from a few tags. Such windows recur far more often than they differ.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from crftag import kernels
from crftag.features.plan import Program
from crftag.kernels.arrays import Array, Ids, Offsets, offsets_of, ranges
from crftag.kernels.recipes import HERE, REACH, Padded, Recipes, Tokens

WIDEST = 3
_FEWEST_RECIPES = 3  # Fewer are as quick to look up as their window is.


class Family(NamedTuple):
    """Recipes that read a window of `width` tokens, which starts at one of K `shifts` from theirs.

    recipes: in the order of their shifts, and made to read the tokens that `windows` returns.
    parts: for each recipe, the index of its shift.
    reads: (3, N, 1) for each slot, its place in the window, its field and its first outside cell.
    """

    source: int
    width: int
    shifts: Offsets
    recipes: Recipes
    parts: Offsets
    reads: Ids

    def padded(self, tokens: Tokens) -> Padded:
        before, after = max(-self.shifts[0], 0), max(self.shifts[-1] + self.width - 1, 0)
        return kernels.hashing.pad(tokens, self.source, before, after, self.width)

    def windows(self, padded: Padded, starts: Offsets) -> Tokens:
        """Return each of some windows as one token, which has a source for each slot."""
        places, fields, outside = self.reads
        cells = padded.cells.take(starts + places)
        cells = np.where(cells >= 0, cells + fields, outside + ~cells)
        return Tokens(np.array([0, len(starts)]), cells)


def divide(
    program: Program, widths: dict[int, int], most_shifts: int
) -> tuple[list[Family], Program]:
    """Return the families of a program's recipes, and the program of those that are in none.

    widths: for each source that may have a family, the widest window that is likely to recur.
    """
    bounds, slots = program.recipes.bounds.tolist(), program.recipes.slots.tolist()
    reaches: dict[int, dict[int, range]] = {source: {} for source in widths}
    constant = []
    for recipe in range(len(program.lines)):
        read = slots[bounds[recipe] : bounds[recipe + 1]]
        if not read:
            constant.append(recipe)
            continue
        sources, _, anchors, offsets, *_ = map(set, zip(*read, strict=True))
        source, reach = min(sources), range(min(offsets), max(offsets) + 1)
        near = anchors == {HERE} and max(map(abs, offsets)) <= REACH - WIDEST
        if near and len(sources) == 1 and len(reach) <= widths.get(source, 0):
            reaches[source][recipe] = reach

    families, left = [], np.ones(len(program.lines), bool)
    for source, found in reaches.items():
        width = max(map(len, found.values()), default=0)
        starts = _starts(found, width)
        if len(starts) >= _FEWEST_RECIPES and len(set(starts.values())) <= most_shifts:
            starts |= dict.fromkeys(constant, max(starts.values()))
            families.append(_family(program.recipes, source, width, starts))
            left[list(starts)], constant = False, []
    rest = np.flatnonzero(left)
    return families, Program(_chosen(program.recipes, rest), program.lines[rest], program.numeric)


def _starts(reaches: dict[int, range], width: int) -> dict[int, int]:
    """Return where each recipe's window starts, using as few different windows as possible."""
    starts: dict[int, int] = {}
    start = None
    for recipe, reach in sorted(reaches.items(), key=lambda item: item[1].start):
        if start is None or reach.stop > start + width:
            start = reach.start
        starts[recipe] = start
    return starts


def _family(recipes: Recipes, source: int, width: int, starts: dict[int, int]) -> Family:
    shifts = np.array(sorted(set(starts.values())))
    parts = shifts.searchsorted(list(starts.values()))
    heads, bounds, slots = _chosen(recipes, np.array(list(starts)))
    _, fields, _, offsets, outside, tails = slots.T
    reads = np.array([offsets - shifts[parts].repeat(np.diff(bounds)), fields, outside], np.int32)
    own = np.zeros_like(slots)
    own[:, 0], own[:, -1] = np.arange(len(slots)), tails
    return Family(source, width, shifts, Recipes(heads, bounds, own), parts, reads[:, :, None])


def _chosen(recipes: Recipes, which: Array) -> Recipes:
    sizes = np.diff(recipes.bounds)[which]
    slots = recipes.slots[ranges(recipes.bounds[which], sizes)]
    return Recipes(recipes.heads[which], offsets_of(sizes).astype(np.int32), slots)
