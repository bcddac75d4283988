"""Extraction for tagging, which sums the weights of a word once and not at each of its tokens."""

from __future__ import annotations

import numpy as np

from crftag import kernels
from crftag.corpus.sentences import Sentences
from crftag.features.extraction import Extracted, Extractor
from crftag.features.growing import mapped
from crftag.features.index import FeatureIndex
from crftag.features.table import Table
from crftag.features.template import Template
from crftag.features.windows import WIDEST, Family, divide
from crftag.kernels.arrays import Floats, Offsets, offsets_of
from crftag.kernels.batch import Batch, Sums
from crftag.kernels.recipes import Padded, Tokens
from crftag.kernels.weights import Weights

SUMS_BYTES = 12 << 20  # for the words; the other columns share half as much
_WINDOW_BYTES = 4096  # With more labels than fit in this, too few windows would be remembered.
_HUGE_BYTES = 4 << 20
_ROWS_TOGETHER = 256


class SummingExtractor(Extractor):
    """Leaves out the state features that follow from a window, and gives their `sums` instead.

    A token's score is added up in the same order whatever is remembered, so it does not depend on
    what came before or on how the stream was cut.
    """

    def __init__(self, template: Template, index: FeatureIndex, weights: Weights) -> None:
        super().__init__(template)
        self._index, self._weights = index, weights
        # Runs of tags recur, and runs of words seldom do.
        widths = {
            number: 1 if source.origin == template.word_column else WIDEST
            for number, source in enumerate(self._plan.sources)
            if isinstance(source.origin, int)
        }
        most_shifts = _WINDOW_BYTES // (4 * weights.shape.stride)
        self._families, self._rest = divide(self._plan.state, widths, most_shifts)

    def _clear_cache(self) -> None:
        super()._clear_cache()
        self._known: dict[int, tuple[Table, Floats]] = {}

    def _features(self, tokens: Tokens, sentences: Sentences) -> Extracted:
        try:
            sums = tuple(self._sums(family, tokens) for family in self._families)
        except OverflowError:
            # Too many features, or too large a product. It is an error only if a token has them.
            return super()._features(tokens, sentences)
        return self._extracted(self._rest, tokens, sentences)._replace(sums=sums)

    def _sums(self, family: Family, tokens: Tokens) -> Sums:
        padded = family.padded(tokens)
        if family.source not in self._known:
            self._known[family.source] = Table(), self._room(family, 0)
        # Taken out while it changes, so that an error leaves no window without its scores.
        table, scores = self._known.pop(family.source)
        windows, new = table.add(padded.keys)
        if len(table) > len(scores):
            # Starting afresh leaves the old scores whole for any thread that still reads them.
            table = Table()
            windows, new = table.add(padded.keys)
            scores = self._room(family, len(table))
        if len(new):
            scores[len(table) - len(new) : len(table)] = self._scores(family, padded, new)
        self._known[family.source] = table, scores
        return Sums(scores, windows, padded.places, family.shifts)

    def _room(self, family: Family, least: int) -> Floats:
        shifts, stride = len(family.shifts), self._weights.shape.stride
        size = SUMS_BYTES
        if self._plan.sources[family.source].origin != self.template.word_column:
            size //= max(2, 2 * len(self._families) - 2)
        count = max(least, size // (4 * shifts * stride), 1)
        return mapped((count, shifts, stride), np.dtype(np.float32), huge=size > _HUGE_BYTES)

    def _scores(self, family: Family, padded: Padded, starts: Offsets) -> Floats:
        """Return (V, K, W): what each of some windows adds to a token's scores at each shift."""
        count, shifts = len(starts), len(family.shifts)
        inputs = family.recipes, self._pieces(self._plan.state), family.windows(padded, starts)
        offsets, keys, values = kernels.hashing.combine(*inputs, 4 * count * len(family.parts))
        if values is not None and not np.isfinite(values).all():
            raise OverflowError
        owners = (shifts * np.arange(count)).repeat(offsets[1:] - offsets[:-1])
        owners += family.parts.take(kernels.hashing.trace(*inputs, offsets))
        offsets = offsets_of(np.bincount(owners, minlength=count * shifts))
        rows = self._index.rows_of(offsets, keys, values)
        groups = np.append(np.arange(0, count * shifts, _ROWS_TOGETHER), count * shifts)
        scores = kernels.crf.state_scores(Batch(groups, rows), self._weights)
        return scores.reshape(count, shifts, -1)
