"""Extraction for tagging, which sums the weights of a word once and not at each of its tokens.

Whatever `suffix[-1]`, `shape[0]` and `prefix[0]` add to a score follows from one word, and what
`pos[-1] & pos[0]` adds follows from a few tags. Such windows repeat often, so their scores are
cached. So is the product of a word's vector with its weights.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from crftag import kernels
from crftag.corpus.sentences import Sentences
from crftag.features.extraction import Extracted, Extractor
from crftag.features.growable_array import mapped
from crftag.features.index import FeatureIndex
from crftag.features.keys import KeyTable
from crftag.features.operations.vectors import is_standardized, width, word_vectors
from crftag.features.plan import Plan, Program
from crftag.features.template.template import Template
from crftag.kernels.arrays import Array, Floats, Ids, Offsets, offsets_of, ranges
from crftag.kernels.batch import Batch, Rows, Sums
from crftag.kernels.recipes import HERE, REACH, Padded, Recipes, Tokens
from crftag.kernels.weights import Shape, Weights

SUMS_BYTES = 12 << 20  # for the words; the other columns share half as much
_WINDOW_BYTES = 4096  # With more labels than fit in this, too few windows would be cached.
_FEW_TOKENS = 1000
_HUGE_BYTES = 4 << 20
_ROWS_PER_CALL = 256
_WORDS_PER_CALL = 2048
_NO_LABELS = np.zeros(0, np.uint16)
MAX_WIDTH = 3
_MIN_RECIPES = 3  # With fewer, the cache is no faster than looking up the weights.


class WindowGroup(NamedTuple):
    """Recipes that read a window of `width` tokens, which starts at one of K `shifts` from theirs.

    recipes: in the order of their shifts, and made to read the tokens that `windows` returns.
    members, parts: for each recipe, its number in the program and the index of its shift.
    reads: (3, N, 1) for each slot, its place in the window, its field and its first outside cell.
    """

    source: int
    width: int
    shifts: Offsets
    recipes: Recipes
    members: Offsets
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


def group_by_window(
    template: Template, plan: Plan, stride: int
) -> tuple[list[WindowGroup], Offsets]:
    """Return the groups of a plan's state recipes, and the numbers of those that are in none."""
    # The widest window that is likely to repeat. Sequences of tags do, and those of words seldom.
    widths = {
        number: 1 if source.origin == template.word_column else MAX_WIDTH
        for number, source in enumerate(plan.sources)
        if isinstance(source.origin, int)
    }
    program, max_shifts = plan.state, _WINDOW_BYTES // (4 * stride)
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
        near = anchors == {HERE} and max(map(abs, offsets)) <= REACH - MAX_WIDTH
        if near and len(sources) == 1 and len(reach) <= widths.get(source, 0):
            reaches[source][recipe] = reach

    groups, left = [], np.ones(len(program.lines), bool)
    for source, found in reaches.items():
        width = max(map(len, found.values()), default=0)
        starts = _starts(found, width)
        if len(starts) >= _MIN_RECIPES and len(set(starts.values())) <= max_shifts:
            starts |= dict.fromkeys(constant, max(starts.values()))
            groups.append(_group(program.recipes, source, width, starts))
            left[list(starts)], constant = False, []
    return groups, np.flatnonzero(left)


def _starts(reaches: dict[int, range], width: int) -> dict[int, int]:
    """Return where each recipe's window starts, using as few different windows as possible."""
    starts: dict[int, int] = {}
    start = None
    for recipe, reach in sorted(reaches.items(), key=lambda item: item[1].start):
        if start is None or reach.stop > start + width:
            start = reach.start
        starts[recipe] = start
    return starts


def _group(recipes: Recipes, source: int, width: int, starts: dict[int, int]) -> WindowGroup:
    shifts = np.array(sorted(set(starts.values())))
    parts = shifts.searchsorted(list(starts.values()))
    members = np.array(list(starts))
    heads, bounds, slots = chosen_recipes(recipes, members)
    _, fields, _, offsets, outside, tails = slots.T
    reads = np.array([offsets - shifts[parts].repeat(np.diff(bounds)), fields, outside], np.int32)
    own = np.zeros_like(slots)
    own[:, 0], own[:, -1] = np.arange(len(slots)), tails
    rewritten = Recipes(heads, bounds, own)
    return WindowGroup(source, width, shifts, rewritten, members, parts, reads[:, :, None])


def chosen_recipes(recipes: Recipes, which: Array) -> Recipes:
    sizes = np.diff(recipes.bounds)[which]
    slots = recipes.slots[ranges(recipes.bounds[which], sizes)]
    return Recipes(recipes.heads[which], offsets_of(sizes).astype(np.int32), slots)


class VectorGroup(NamedTuple):
    """A field of word vectors that is read at K `shifts`.

    weights: the weights of each shift side by side, as those of K · W labels.
    """

    source: int
    field: str
    shifts: Offsets
    weights: Weights

    def padded(self, tokens: Tokens) -> Padded:
        before, after = max(-self.shifts[0], 0), max(self.shifts[-1], 0)
        return kernels.hashing.pad(tokens, self.source, before, after, 1)


def group_vectors(template: Template, plan: Plan, weights: Weights) -> list[VectorGroup]:
    """Return a group for each dense field, or none unless all follow from words that are near."""
    if not all(
        is_standardized(template.fields[slot.field])
        and slot.anchor == HERE
        and abs(slot.offset) <= REACH - MAX_WIDTH
        for slot in plan.dense
    ):
        return []
    bounds, groups = offsets_of([template.width_of(slot) for slot in plan.dense]), []
    vectors = weights.total_vectors()
    for name in dict.fromkeys(slot.field for slot in plan.dense):
        slots = sorted((s.offset, at) for at, s in enumerate(plan.dense) if s.field == name)
        field, stride = template.fields[name], weights.shape.stride
        shape = Shape(len(slots) * stride, 0, width(field), 0, np.zeros(1, np.int32), _NO_LABELS)
        joined = Weights(shape, shape.zeros())
        for part, (_, at) in enumerate(slots):
            own = vectors[bounds[at] : bounds[at + 1]]
            joined.parts.vectors[: len(own), part * stride : (part + 1) * stride] = own
        shifts = np.array([offset for offset, _ in slots])
        groups.append(VectorGroup(plan.places[str(field.source)][0], name, shifts, joined))
    return groups


class SummingExtractor(Extractor):
    """Leaves out the state features that follow from a window, and gives their `sums` instead.

    A token's score is added up in the same order whatever is cached, so it does not depend on
    earlier input or on how the stream was split into batches.
    """

    def __init__(self, template: Template, index: FeatureIndex, weights: Weights) -> None:
        super().__init__(template)
        self._index, self._weights = index, weights
        self._groups, rest = group_by_window(template, self._plan, weights.shape.stride)
        recipes, lines, numeric = self._plan.state
        self._rest = Program(chosen_recipes(recipes, rest), lines[rest], numeric)
        self._vector_groups = group_vectors(template, self._plan, weights)
        self.dense = not self._vector_groups

    def _clear_cache(self) -> None:
        super()._clear_cache()
        self._cached: dict[int, tuple[KeyTable, Floats]] = {}

    def _features(self, tokens: Tokens, sentences: Sentences) -> Extracted:
        dense = tuple(self._sums(group, tokens) for group in self._vector_groups)
        try:
            sums = tuple(self._sums(group, tokens) for group in self._groups)
        except OverflowError:
            # Too many features, or too large a product. It is an error only if a token has them.
            return super()._features(tokens, sentences)._replace(sums=dense)
        return self._extracted(self._rest, tokens, sentences)._replace(sums=sums + dense)

    def _sums(self, group: WindowGroup | VectorGroup, tokens: Tokens) -> Sums:
        padded = group.padded(tokens)
        if id(group) not in self._cached:
            self._cached[id(group)] = KeyTable(), self._allocate(group, 0, len(padded.keys))
        # Removed while it is updated, so that an error leaves no window without its scores.
        table, scores = self._cached.pop(id(group))
        windows, new = table.add(padded.keys)
        if len(table) > len(scores):
            # A new array leaves the old scores intact for any thread that still reads them.
            table = KeyTable()
            windows, new = table.add(padded.keys)
            scores = self._allocate(group, len(table), len(padded.keys))
        if len(new):
            fresh = scores[len(table) - len(new) : len(table)]
            if isinstance(group, VectorGroup):
                self._score_vectors(group, padded.cells.take(new), fresh)
            else:
                fresh[:] = self._scores(group, padded, new)
        self._cached[id(group)] = table, scores
        return Sums(scores, windows, padded.places, group.shifts)

    def _allocate(self, group: WindowGroup | VectorGroup, least: int, tokens: int) -> Floats:
        shifts, stride = len(group.shifts), self._weights.shape.stride
        size = SUMS_BYTES
        if self._plan.sources[group.source].origin != self.template.word_column:
            size //= max(2, 2 * len(self._groups) - 2)
        count = max(least, size // (4 * shifts * stride), 1)
        # Clearing a huge page takes longer than tagging a few sentences.
        huge = size > _HUGE_BYTES and tokens > _FEW_TOKENS
        return mapped((count, shifts, stride), np.dtype(np.float32), huge)

    def _scores(self, group: WindowGroup, padded: Padded, starts: Offsets) -> Floats:
        """Return (V, K, W): what each of some windows adds to a token's scores at each shift."""
        count, shifts = len(starts), len(group.shifts)
        inputs = group.recipes, self._pieces(self._plan.state), group.windows(padded, starts)
        room, parts = 4 * count * len(group.parts), group.parts.searchsorted(np.arange(shifts + 1))
        offsets, keys, values = kernels.hashing.combine(*inputs, room, parts)
        if values is not None and not np.isfinite(values).all():
            raise OverflowError
        rows = self._index.rows_of(offsets, keys, values)
        bounds = np.append(np.arange(0, count * shifts, _ROWS_PER_CALL), count * shifts)
        scores = kernels.crf.state_scores(Batch(bounds, rows), self._weights)
        return scores.reshape(count, shifts, -1)

    def _score_vectors(self, group: VectorGroup, cells: Ids, out: Floats) -> None:
        """Set (V, K, W) to the scores of the tokens with these cells, or 0 outside a sentence."""
        out[:] = 0
        inside = np.flatnonzero(cells >= 0)
        for start in range(0, len(inside), _WORDS_PER_CALL):
            chosen = inside[start : start + _WORDS_PER_CALL]
            every_source = np.broadcast_to(cells[chosen], (group.source + 1, len(chosen)))
            words = self._words(Tokens(np.array([0, len(chosen)]), every_source), group.field)
            if count := len(words.distinct):
                vectors = word_vectors(self.template.fields[group.field], words.distinct)
                no_rows = Rows(np.zeros(count + 1, np.int64), np.zeros(0, np.int32))
                batch = Batch(np.array([0, count]), no_rows, vectors=vectors)
                scores = kernels.crf.state_scores(batch, group.weights)
                present = words.ids >= 0
                out[chosen[present]] = scores.reshape(count, *out.shape[1:])[words.ids[present]]
