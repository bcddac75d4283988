"""What the formats with a token on each line share: finding sentences, and writing lines back."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import numpy as np

from crftag import kernels
from crftag.corpus import clues
from crftag.corpus.assembly import weight_of
from crftag.corpus.block import Block
from crftag.corpus.source import Lines, Source
from crftag.display import quoted
from crftag.kernels.arrays import Flags, Floats, Offsets, Strings, offsets_of


def starting_with(lines: Lines, char: str) -> Flags:
    content = lines.content
    firsts = np.frombuffer(content.data, np.uint8).take(content.starts, mode="clip")
    found: Flags = (firsts == ord(char)) & (content.starts < content.ends)
    return found


def holding(lines: Lines, needle: bytes) -> Iterator[int]:
    """Yield the index of each line that holds something rare, without visiting the others."""
    at, end = int(lines.offsets[0]), int(lines.offsets[-1])
    while (at := lines.data.find(needle, at, end)) >= 0:
        index = int(lines.offsets.searchsorted(at, "right")) - 1
        yield index
        at = int(lines.offsets[index + 1])


def numbered(source: Source, lines: Lines, rows: Offsets, column: Strings) -> tuple[Flags, Flags]:
    """Return which rows are tokens and not ranges or empty nodes, and where the count restarts."""
    ids, distinct = kernels.text.intern(column)
    texts = distinct.to_texts()
    for index, text in enumerate(texts):
        if not clues.is_whole(text) and not clues.is_between_tokens(text):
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


class Notes:
    """Comments and markers that tell of the next sentence, which may be in the next block."""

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


def spliced(
    block: Block,
    edits: Sequence[tuple[Offsets, Offsets, Sequence[Strings | bytes]]],
    headers: Strings | None,
) -> bytes:
    """Repeat the lines. In each token's line, an edit puts its parts in place of start to end."""
    lines, count = block.lines, block.sentences.tokens
    if not count:
        return lines.raw()
    if headers is not None:
        tops = lines.content.starts[block.rows]
        firsts = block.sentences.offsets[:-1]
        if block.layout.number is not None:
            tops[firsts] = lines.content.starts[_above_ranges(block)]
        edits = [(tops, tops, [header_lines(block, headers, block.newline)]), *edits]
    last = edits[-1][1]
    done = np.concatenate([lines.offsets[:1], last[:-1]])
    parts: list[Strings | bytes] = []
    for starts, ends, inserted in edits:
        parts += [Strings(lines.data, done, starts), *inserted]
        done = ends
    return kernels.text.interleave(parts, count) + lines.data[last[-1] : lines.offsets[-1]]


def _above_ranges(block: Block) -> Offsets:
    """Return each sentence's first row, which may be a range or an empty node."""
    tops = block.rows[block.sentences.offsets[:-1]]
    skipped = ~starting_with(block.lines, "#")
    skipped[block.rows] = skipped[block.lines.blanks()] = False
    while (above := (tops > 0) & skipped[tops - 1]).any():
        tops = tops - above
    return tops


def header_lines(block: Block, headers: Strings, newline: bytes) -> Strings:
    """Return (T) strings: for the first token of a sentence its header line, for others nothing."""
    lengths = np.zeros(block.sentences.tokens, np.int64)
    lengths[block.sentences.offsets[:-1]] = headers.ends - headers.starts + len(newline)
    offsets = offsets_of(lengths)
    data = kernels.text.interleave([headers, newline], len(headers))
    return Strings(data, offsets[:-1], offsets[1:])


def endings(offsets: Offsets, inside: bytes, last: bytes) -> Strings:
    """Return (T) strings: `last` for the last token of a sentence, and `inside` for the others."""
    ends = np.zeros(offsets[-1], np.int64)
    ends[offsets[1:] - 1] = 1
    return Strings.from_bytes([inside, last]).take(ends)


def between(separator: bytes, columns: Sequence[Strings]) -> list[Strings | bytes]:
    """Return the columns with the separator before each."""
    return [part for column in columns for part in (separator, column)]


def listed(block: Block, columns: Sequence[Strings], headers: Strings | None = None) -> bytes:
    """Return a new column file, with tabs."""
    parts = between(b"\t", columns)[1:]
    if headers is not None:
        parts.insert(0, header_lines(block, headers, b"\n"))
    parts.append(endings(block.sentences.offsets, b"\n", b"\n\n"))
    return kernels.text.interleave(parts, block.sentences.tokens)
