"""What the formats with a token on each line share: finding sentences and their comments."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import numpy as np

from crftag import kernels
from crftag.corpus.block import weight_of
from crftag.corpus.detection import heuristics
from crftag.corpus.source import Lines, Source
from crftag.display import quoted
from crftag.kernels.arrays import Flags, Floats, Offsets, Strings, offsets_of, ranges


def starting_with(lines: Lines, char: str) -> Flags:
    content = lines.content
    firsts = np.frombuffer(content.data, np.uint8).take(content.starts, mode="clip")
    found: Flags = (firsts == ord(char)) & (content.starts < content.ends)
    return found


def containing(lines: Lines, needle: bytes) -> Iterator[int]:
    """Yield the index of each line that contains a rare string, without visiting the others."""
    at, end = int(lines.offsets[0]), int(lines.offsets[-1])
    while (at := lines.data.find(needle, at, end)) >= 0:
        index = int(lines.offsets.searchsorted(at, "right")) - 1
        yield index
        at = int(lines.offsets[index + 1])


def with_empty_cells(
    lines: Lines, rows: Offsets, firsts: Offsets, fields: Strings, width: int
) -> tuple[Offsets, Strings]:
    """Add to the fields of lines the empty cells that end the given rows, up to `width`."""
    counts = np.diff(firsts)
    padded = counts.copy()
    padded[rows] = np.maximum(counts[rows], np.minimum(lines.tab_counts()[rows] + 1, width))
    offsets = offsets_of(padded)
    starts = np.repeat(lines.content.ends, padded)
    ends, filled = starts.copy(), ranges(offsets[:-1], counts)
    starts[filled], ends[filled] = fields.starts, fields.ends
    return offsets, Strings(fields.data, starts, ends)


def numbered(source: Source, lines: Lines, rows: Offsets, column: Strings) -> tuple[Flags, Flags]:
    """Return which rows are tokens and not ranges or empty nodes, and where the count restarts."""
    ids, distinct = kernels.text.intern(column)
    texts = distinct.to_texts()
    for index, text in enumerate(texts):
        if not heuristics.is_integer(text) and not heuristics.is_range_or_empty_node(text):
            raise source.error(
                f"expected a token number, found {quoted(text)}",
                "Number every token, or start the line with # if it is a comment.",
                lines.first + int(rows[(ids == index).argmax()]),
            )
    values = np.array([int(text) if text.isdigit() else -1 for text in texts], np.int64)[ids]
    tokens = values >= 0
    values = values[tokens]
    restarts = np.zeros(len(values), bool)
    restarts[1:] = (values[1:] <= 1) & (values[1:] <= values[:-1])
    return tokens, restarts


def sentence_offsets(rows: Offsets, breaks: Offsets, restarts: Flags | None = None) -> Offsets:
    """Return the token boundaries, from the lines of the tokens and those that end a sentence."""
    bounds = np.zeros(len(rows) + 1, bool)
    if restarts is not None:
        bounds[:-1] = restarts
    bounds[rows.searchsorted(breaks)] = True
    bounds[[0, -1]] = True
    return np.flatnonzero(bounds)


class MetadataReader:
    """Reads weights and document starts. They apply to the next sentence, even in a later block."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._document = False
        self._weight: float | None = None

    def read(
        self, lines: Lines, comments: Flags, markers: Sequence[int], lasts: Offsets
    ) -> tuple[Floats | None, Flags]:
        """Return the weights and document starts of the sentences that end on lines `lasts`."""
        count = len(lasts)
        documents = np.zeros(count + 1, bool)
        documents[0] = self._document
        weights = {} if self._weight is None else {0: self._weight}
        starts = list(markers)
        if comments.any():
            notes = np.flatnonzero(comments)
            joined = kernels.text.interleave([lines.content.take(notes), b"\n"], len(notes))
            ends = np.cumsum(lines.content.ends[notes] - lines.content.starts[notes] + 1)
            for match in re.finditer(rb"# *(?:newdoc\b|weight *= *([^\n]*))", joined):
                if match.start() and joined[match.start() - 1] != ord("\n"):
                    continue
                index = int(notes[ends.searchsorted(match.start(), "right")])
                if match[1] is None:
                    starts.append(index)
                else:
                    weight = weight_of(match[1].decode(), self._source, lines.first + index)
                    weights[int(lasts.searchsorted(index))] = weight
        documents[lasts.searchsorted(starts)] = True
        self._document, self._weight = bool(documents[count]), weights.pop(count, None)
        if not weights:
            return None, documents[:count]
        dense = np.ones(count, np.float32)
        dense[list(weights)] = list(weights.values())
        return dense, documents[:count]
