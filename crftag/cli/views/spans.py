"""Tagged text for a person at a terminal."""

from __future__ import annotations

import os
from itertools import pairwise

import click

from crftag.cli.output import escape_controls
from crftag.corpus.block import Block
from crftag.corpus.formats.frames import OutputChunk
from crftag.display import printable
from crftag.prediction.writer import Writer
from crftag.tagging.decoder import Decoded, DecodeOptions
from crftag.tagging.tagger import Tagger

_COLOURS = ("cyan", "green", "magenta", "yellow", "blue", "red")


def _escaped(piece: OutputChunk) -> OutputChunk:
    opening, closing = map(escape_controls, (piece.frame.opening, piece.frame.closing))
    frame = piece.frame._replace(opening=opening, closing=closing)
    return piece._replace(items=list(map(escape_controls, piece.items)), frame=frame)


class TerminalWriter(Writer):
    """Escapes control characters. If no format was chosen, it marks spans in running text."""

    def __init__(self, tagger: Tagger, output_format: str | None, decoding: DecodeOptions) -> None:
        super().__init__(tagger, output_format or "same", decoding)
        self._marks = output_format is None and not (decoding.marginals or decoding.nbest)
        self._coloured = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        self.decoding = self.decoding._replace(spans=True)

    def write(self, block: Block, decoded: Decoded) -> OutputChunk:
        if self._marking(block, decoded):
            return OutputChunk(self._marked(block, decoded))
        return _escaped(super().write(block, decoded))

    def write_each(self, block: Block, decoded: Decoded, which: list[int]) -> OutputChunk:
        if self._marking(block, decoded):
            lines, whole = self._marked(block, decoded), block.sentences.whole
            bounds = range(len(lines) + 1) if whole is None else whole.sentences.tolist()
            return OutputChunk([b"".join(lines[bounds[at] : bounds[at + 1]]) for at in which])
        return _escaped(super().write_each(block, decoded, which))

    def _marking(self, block: Block, decoded: Decoded) -> bool:
        # Spans without types are words, which their own writer shows better.
        typed = decoded.spans is not None and any(decoded.spans.type_names)
        return self._marks and typed and block.layout.file_format.raw_text

    def _marked(self, block: Block, decoded: Decoded) -> list[bytes]:
        """Return each sentence's line, with a span as `[Lima LOC]` or `[Lima LOC 0.98]`."""
        spans, probabilities = decoded.spans, decoded.span_probabilities
        assert spans is not None and block.sentences.texts is not None
        starts, ends = block.sentences.char_offsets()
        bounds = spans.starts.searchsorted(block.sentences.offsets).tolist()
        lines = []
        for text, (first, last) in zip(
            block.sentences.texts.to_texts(), pairwise(bounds), strict=True
        ):
            line, done = [], 0
            for span in range(first, last):
                start, end, kind = (
                    starts[spans.starts[span]],
                    ends[spans.ends[span] - 1],
                    spans.types[span],
                )
                if start < done:  # a later word of a multiword token that is already marked
                    start = done
                    if start == end:
                        continue
                sure = "" if probabilities is None else f" {probabilities[span]:.2f}"
                mark = self._mark(text[start:end], spans.type_names[kind] + sure, int(kind))
                line += [printable(text[done:start].replace("\t", " ")), mark]
                done = end
            lines.append("".join([*line, printable(text[done:].replace("\t", " ")), "\n"]).encode())
        return lines

    def _mark(self, text: str, note: str, kind: int) -> str:
        text, note, colour = printable(text), printable(note), _COLOURS[kind % len(_COLOURS)]
        if not self._coloured:
            return f"[{text} {note}]"
        return click.style(f"[{text}", colour, bold=True) + click.style(f" {note}]", colour)
