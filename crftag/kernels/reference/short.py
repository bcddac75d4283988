"""One sentence, from its tokens to its labels and spans. Only the C version caches anything."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from crftag.kernels.arrays import Floats, Ids, Strings
from crftag.kernels.batch import Batch, Rows
from crftag.kernels.lattice import Lattice
from crftag.kernels.recipes import MAX_KEYS_PER_TOKEN, Pieces, Recipes, Tokens
from crftag.kernels.reference import context, crf, hashing, paths, text
from crftag.kernels.scans import NEAREST
from crftag.kernels.sentence_model import (
    MAX_TOKEN_BYTES,
    MAX_TOKENS,
    Decoding,
    Features,
    Source,
    TokenSpan,
)


class SentenceTagger:
    """For one thread at a time. Tokens are a list or tuple of strings, or of rows of the columns.

    Each method returns None for anything else, and may do so for a sentence that is long, has a
    long token, has too many features, or has no legal path.
    """

    def __init__(self, features: Features, decoding: Decoding) -> None:
        self._features, self._decoding = features, decoding

    def labels(self, tokens: Any) -> list[str] | None:
        """Return the labels of the best path."""
        if (found := self._best_path(tokens)) is None:
            return None
        return [self._decoding.names[label] for label in self._decoding.reported[found[1]]]

    def spans(self, tokens: Any) -> tuple[list[str], list[TokenSpan]] | None:
        """Return those labels and their spans."""
        if (found := self._best_path(tokens)) is None:
            return None
        (lattice, path), own = found, self._decoding
        inside, apart = own.types[path] >= 0, ~own.continues[path[:-1], path[1:]]
        starts = np.flatnonzero(inside & np.append(True, apart))
        ends = np.flatnonzero(inside & np.append(apart, True)) + 1
        spans = starts, ends, own.types[path[starts]]
        posterior = crf.forward_backward(lattice, own.joins)
        probabilities = paths.span_probabilities(posterior, own.joins, own.types, *spans)
        types = [own.type_names[kind] for kind in spans[2]]
        rows = zip(types, starts.tolist(), ends.tolist(), probabilities.tolist(), strict=True)
        return [own.names[label] for label in own.reported[path]], list(rows)

    def scores(self, tokens: Any) -> Floats | None:
        """Return (T, W), the state scores."""
        own, rows = self._features, _rows(tokens, self._features.columns)
        if rows is None:
            return None
        pieces, offsets = own.constants, np.array([0, len(rows)])
        cells = np.zeros((len(own.sources), len(rows)), np.int32)
        for number, source in enumerate(own.sources):
            cells[number] = len(pieces.cells) + source.fields * np.arange(len(rows))
            fields = own.fields_of(number, _values(source, rows, pieces, cells))
            pieces = _extended(pieces, fields, len(rows))

        scores, first = np.zeros((len(rows), own.weights.shape.stride), np.float32), 0
        for end in own.parts[:, 0].tolist():
            heads, bounds, slots = own.recipes
            recipes = Recipes(heads[first:end], bounds[first : end + 1], slots)
            try:
                starts, keys, _ = hashing.combine(recipes, pieces, Tokens(offsets, cells))
            except OverflowError:
                return None
            if np.diff(starts).max() > MAX_KEYS_PER_TOKEN // len(own.parts):
                return None
            if own.hash_bits:
                keys = hashing.mix(keys) >> np.uint64(64 - own.hash_bits)
            found = Rows(*hashing.look_up(own.slots, starts, keys, None))
            scores, first = scores + crf.state_scores(Batch(offsets, found), own.weights), end
        return scores

    def _best_path(self, tokens: Any) -> tuple[Lattice, Ids] | None:
        if (scores := self.scores(tokens)) is None:
            return None
        own, offsets = self._decoding, np.array([0, len(scores)])
        lattice = replace(own.chain, offsets=offsets, scores=scores[:, own.learnt] + own.mask)
        if own.beam:
            lattice = replace(lattice, pruned=True)
            path, totals = crf.prune(lattice, own.beam)
        if own.bias.any() or not own.beam:
            path, totals = crf.viterbi(replace(lattice, scores=lattice.scores - own.bias))
        return (lattice, path) if totals[0] > -np.inf else None


def _rows(tokens: Any, columns: int) -> list[Any] | None:
    if type(tokens) not in (list, tuple) or not 0 < len(tokens) <= MAX_TOKENS:
        return None
    rows = [(token,) if type(token) is str else token for token in tokens]
    if any(type(row) not in (list, tuple) or len(row) != columns for row in rows):
        return None
    cells = (cell for row in rows for cell in row)
    return (
        rows if all(type(each) is str and len(each) <= MAX_TOKEN_BYTES for each in cells) else None
    )


def _values(source: Source, rows: list[Any], pieces: Pieces, cells: Ids) -> list[Any]:
    """Return a source's value at each token, given the cells of the earlier sources."""
    if isinstance(source.origin, int):
        return [row[source.origin] for row in rows]
    read = [pieces.cells[cells[earlier] + field] for earlier, field in source.marks.tolist()]
    marked = np.all([np.ones(len(rows), bool), *(each[:, 1] > 0 for each in read)], axis=0)
    numbers: list[int] = context.scan(source.origin, np.array([0, len(rows)]), marked).tolist()
    if source.origin.kind != NEAREST:
        return numbers
    spans = pieces.spans[read[0][:, 0]]
    return [pieces.data[slice(*spans[at])].tobytes() if at >= 0 else b"" for at in numbers]


def _extended(pieces: Pieces, fields: Any, count: int) -> Pieces:
    encoded = [
        (items if isinstance(items, Strings) else text.encode_values(items), counts)
        for items, counts, *_ in ((own, None) if isinstance(own, list) else own for own in fields)
    ]
    new = hashing.to_pieces(encoded, count, len(pieces.hashes), len(pieces.data))
    pairs = zip(pieces, new, strict=True)
    return Pieces._make(
        None if more is None else np.concatenate([old, more]) for old, more in pairs
    )
