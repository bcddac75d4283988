"""CRFsuite's attribute lines: a label, then `name` or `name:value`, with tabs between."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from crftag import kernels
from crftag.corpus.block import Block, Cells, assemble, weight_of
from crftag.corpus.formats import token_lines
from crftag.corpus.layout import Layout, ReadRequest
from crftag.corpus.sentences import Attributes
from crftag.corpus.source import Lines, Source
from crftag.display import quoted
from crftag.kernels.arrays import Flags, Floats, Offsets, Strings, offsets_of

_ITEM = re.compile(rb"((?:\\[:\\]|[^:])*)(?::(.*))?", re.DOTALL)
_ESCAPE = re.compile(rb"\\([:\\])")


def read(source: Source, request: ReadRequest) -> Iterator[Block]:
    """A token has no word here, so its first attribute stands in for one."""
    layout = Layout("crfsuite", 3, 1, 0, encoding=source.encoding)
    if request.labels == "scored":
        layout = replace(layout, predicted=2)
    elif request.labels != "required":
        layout = replace(layout, label=None if request.tagging else 2)
    guessed = not request.options.chosen_format and request.labels in ("required", "optional")
    for lines in source.paragraphs():
        block = _block(lines, layout, source)
        if guessed and request.known and len(block.sentences):
            guessed = False
            _refuse_words(block, request.known, source)
        yield block


def _refuse_words(block: Block, known: frozenset[str], source: Source) -> None:
    """Any text parses as attribute lines, but real ones start with a label or a placeholder."""
    assert block.sentences.attributes is not None
    ids, firsts = kernels.text.intern(block.cells.column(0))
    are_labels = np.array([first in known for first in firsts.to_texts()])[ids]
    if not len(block.sentences.attributes.names) or (len(firsts) > 1 and are_labels.mean() < 0.5):
        raise source.error(
            "the model has no template for words, and these do not look like attribute lines",
            "Give lines of a label and attributes, or --format crfsuite to read these as such.",
        )


def _block(lines: Lines, layout: Layout, source: Source) -> Block:
    content = lines.content
    declarations = token_lines.starting_with(lines, "@")
    tokens = np.flatnonzero((content.starts < content.ends) & ~declarations)
    # Spaces belong to the attributes, also at the end of a line.
    whole = Strings(lines.data, content.starts[tokens], lines.padded_ends(content.ends[tokens]))
    firsts, fields = kernels.text.split_fields(whole, True, False)
    numbers = np.repeat(tokens + lines.first, np.diff(firsts))
    kept = fields.starts < fields.ends
    kept[firsts[:-1]] = False
    names, values = _parsed(fields.take(kept), numbers[kept], source)
    attributes = Attributes(offsets_of(kept)[firsts], names, values)
    ids, labels = kernels.text.intern(fields.take(firsts[:-1]))
    labels = Strings.from_bytes([_ESCAPE.sub(rb"\1", label) for label in labels.to_bytes()])
    cells = Cells([labels.take(ids), _first_names(attributes), fields.take(firsts[1:] - 1)])
    offsets = token_lines.sentence_offsets(tokens, lines.blanks())
    weights = _weights(lines, declarations, tokens[offsets[1:] - 1], source)
    block = assemble(
        source, replace(layout, word=None), lines, cells, offsets, tokens, weights=weights
    )
    words = cells.column(1)
    sentences = replace(block.sentences, attributes=attributes, words=words, layout=layout)
    return replace(block, sentences=sentences)


def _first_names(attributes: Attributes) -> Strings:
    names, offsets = attributes.names, attributes.offsets
    starts, ends = np.append(names.starts, 0)[offsets[:-1]], np.append(names.ends, 0)[offsets[:-1]]
    return Strings(names.data, starts, np.where(np.diff(offsets) > 0, ends, starts))


def _parsed(items: Strings, numbers: Offsets, source: Source) -> tuple[Strings, Floats | None]:
    ids, distinct = kernels.text.intern(items)
    names = distinct.to_bytes()
    values = np.ones(len(names), np.float32)
    for index, item in enumerate(names):
        if b":" in item or b"\\" in item:
            match = _ITEM.fullmatch(item)
            assert match is not None
            names[index] = _ESCAPE.sub(rb"\1", match[1])
            values[index] = value = _number(match[2] or b"1")
            if math.isnan(value):
                raise source.error(
                    f"the value of the attribute {quoted(item.decode())} is not a finite number",
                    "Write a colon in a name as \\:.",
                    int(numbers[(ids == index).argmax()]),
                )
    return Strings.from_bytes(names).take(ids), None if (values == 1).all() else values[ids]


def _number(text: bytes) -> float:
    try:
        return value if abs(value := float(text)) < 1e38 else math.nan
    except ValueError:
        return math.nan


def _weights(lines: Lines, declarations: Flags, lasts: Offsets, source: Source) -> Floats | None:
    if not declarations.any():
        return None
    weights = np.ones(len(lasts) + 1, np.float32)
    for index in np.flatnonzero(declarations).tolist():
        name, _, value = lines.text(index).partition(":")
        if name != "@weight":
            problem = f"unknown declaration {quoted(name)}"
            raise source.error(problem, "Only @weight may start with @.", lines.first + index)
        weights[lasts.searchsorted(index)] = weight_of(value, source, lines.first + index)
    return weights[:-1]
