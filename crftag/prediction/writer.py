"""A tagged block as text, in the format that was asked for."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from crftag.corpus.block import Block
from crftag.corpus.formats import output_names
from crftag.corpus.formats.echo import Tagged
from crftag.corpus.formats.frames import Frame, OutputChunk, text_chunk
from crftag.corpus.formats.table import FORMATS, Format
from crftag.errors import SettingsError
from crftag.kernels.arrays import Offsets, Strings
from crftag.tagging.decoder import Decoded, DecodeOptions
from crftag.tagging.tagger import Tagger

if TYPE_CHECKING:
    from crftag.corpus.formats.tagged_texts import Purpose


class Writer:
    """Writes the input's own format, for `same`, or the one named. Threads may share it.

    decoding: the options to decode with for that output.
    path: of the output. For `same` and an input of texts, its extension may choose the format.
    written: the format of what has been written, if anything.
    """

    def __init__(
        self, tagger: Tagger, output_format: str, decoding: DecodeOptions, path: str | None = None
    ) -> None:
        self._path = path
        self.written: Format | None = None
        self._tagger, self._labels = tagger, tagger.labels
        self._format = None if output_format == "same" else FORMATS[output_format]
        self._as_json = self._format is not None and self._format.json
        self._label_names = Strings.from_texts(tagger.labels)
        trained = tagger.parameters.layout
        self._spaced = trained is None or not trained.characters
        self._annotates = bool(decoding.confidence or decoding.marginals or decoding.nbest)
        self.decoding = decoding._replace(spans=self._as_json or self._annotates, layers=True)

    def write(self, block: Block, decoded: Decoded) -> OutputChunk:
        if self._by_text(block):
            return self._texts(block, decoded, None)
        if self._as_json:
            text = self._json(block, decoded).data
        elif self._annotates and self._target(block).json:
            text = b"".join(self._extended(block, decoded))
        else:
            text = self._write(block, self._tagged(block, decoded))
        return OutputChunk([text], source=block.sentences.source)

    def write_each(self, block: Block, decoded: Decoded, which: list[int]) -> OutputChunk:
        """Return some texts, or sentences if the block has no whole texts, each as an item."""
        if self._by_text(block):
            return self._texts(block, decoded, which)
        items = self._each(block, decoded, which) if which else []
        return OutputChunk(items, Frame(self._heading(block, decoded)), block.sentences.source)

    def empty_frame(self) -> Frame:
        """Return the frame of an output for no input."""
        if self._format is None or self._format.frame is None:
            return Frame()
        frame: Frame = self._format.frame(None, self._purpose)
        return frame

    def _names(self, decoded: Decoded) -> Strings:
        return Strings.from_texts(decoded.names) if decoded.names else self._label_names

    def _by_text(self, block: Block) -> bool:
        target = self._target(block)
        if self._as_json:
            return block.sentences.whole is not None
        # A format that can do both repeats its own input line by line.
        repeats = target.write is not None and target is block.layout.file_format
        return not repeats and (target.write_text is not None or target.write is None)

    @cached_property
    def _purpose(self) -> Purpose:
        from crftag.prediction.by_text import purpose_of

        return purpose_of(self._tagger, self.decoding.confidence)

    def _texts(self, block: Block, decoded: Decoded, which: list[int] | None) -> OutputChunk:
        from crftag.prediction import by_text

        target, source, nbest = self._target(block), block.sentences.source, self.decoding.nbest
        if self._as_json:
            lines = by_text.json_lines(block, decoded, self._tagger, nbest, self._spaced)
            return OutputChunk(
                lines if which is None else [lines[at] for at in which], source=source
            )
        remedy = "Give --output-format jsonl."
        if target.write_text is None:
            raise SettingsError(f"{target.title} cannot be written back", remedy, source)
        if nbest or self.decoding.marginals:
            flag = "--nbest" if nbest else "--marginals"
            raise SettingsError(f"{target.title} has no place for {flag}", remedy)
        if block.sentences.words is None:
            problem = f"{target.title} needs words, and the input has only features"
            raise SettingsError(problem, remedy, source)
        purpose = self._purpose
        if "" in purpose.types and not target.line_per_token:
            raise SettingsError("the model's spans have no types, which this output needs", remedy)
        texts = by_text.texts_of(block, decoded, self._tagger, self._names(decoded))
        chosen = texts if which is None else [texts[at] for at in which]
        return text_chunk(target, block, chosen, purpose)

    def _each(self, block: Block, decoded: Decoded, which: list[int]) -> list[bytes]:
        offsets, whole = block.sentences.offsets, block.sentences.whole
        if self._as_json:
            return self._json(block, decoded).take(np.array(which)).to_bytes()
        if self._annotates and self._target(block).json:
            lines = self._extended(block, decoded)
            return [lines[row] for row in block.rows[offsets[which]]]
        tagged = self._tagged(block, decoded)
        texts = []
        for at in which:
            first, last = (at, at + 1) if whole is None else whole.sentences[at : at + 2].tolist()
            part = block.select(at) if whole is None else block.select_text(at)
            texts.append(self._write(part, _of_sentences(tagged, first, last, offsets)))
        if self._target(block).line_per_token:
            return [text.rstrip(b"\r\n") + 2 * block.newline for text in texts]
        return texts

    def _heading(self, block: Block, decoded: Decoded) -> bytes:
        """Return the header row of a table of tokens, if the block has it."""
        row = block.layout.skipped_lines - block.lines.first
        if self._target(block).header_row and block.layout.names and 0 <= row < len(block.lines):
            return self._write(block, self._tagged(block, decoded)).splitlines(keepends=True)[row]
        return b""

    def _target(self, block: Block) -> Format:
        own = block.layout.file_format
        target = self._format
        # Running text keeps its columns where they have more to say than spans and labels.
        plain_text = own.raw_text and not (self._annotates or block.layout.segmenting)
        if target is None and (own.whole_texts or plain_text):
            target = output_names.for_tagged_texts(self._path, own)
        target = self.written = target or FORMATS[own.predicted_as or own.name]
        return target

    def _json(self, block: Block, decoded: Decoded) -> Strings:
        from crftag.prediction.json_output import json_lines

        return json_lines(block, decoded, self._labels, self._spaced)

    def _extended(self, block: Block, decoded: Decoded) -> list[bytes]:
        from crftag.prediction.json_output import extended

        written = self._write(
            block, Tagged(self._names(decoded).take(decoded.labels), layers=decoded.layers)
        )
        return extended(written, block, decoded, self._labels, self._spaced)

    def _write(self, block: Block, tagged: Tagged) -> bytes:
        write = self._target(block).write
        assert write is not None
        return write(block, tagged)

    def _tagged(self, block: Block, decoded: Decoded) -> Tagged:
        labels, offsets = self._names(decoded).take(decoded.labels), block.sentences.offsets
        if not self._annotates:
            return Tagged(labels, layers=decoded.layers)
        from crftag.prediction import extra_columns

        target, headers = self._target(block), None
        named = target.named_columns or target.header_row
        columns = list(
            extra_columns.columns(decoded, offsets, self._labels, self.decoding.nbest, named)
        )
        if target.header_row:  # which has no comments
            owners = np.repeat(np.arange(len(block.sentences)), np.diff(offsets))
            values = extra_columns.sentence_values(decoded)
            columns += [(name, cells.take(owners)) for name, cells in values]
        else:
            repeated = self._format is None and target.line_per_token
            headers = extra_columns.comments(decoded, block.newline if repeated else b"\n")
        names, extra = zip(*columns, strict=True)
        return Tagged(labels, extra, headers, names, decoded.layers)


def _of_sentences(tagged: Tagged, first: int, last: int, offsets: Offsets) -> Tagged:
    tokens, own = slice(offsets[first], offsets[last]), slice(first, last)
    return tagged._replace(
        labels=tagged.labels.take(tokens),
        extra=[column.take(tokens) for column in tagged.extra],
        layers={name: labels.take(tokens) for name, labels in tagged.layers.items()},
        headers=None if tagged.headers is None else tagged.headers.take(own),
    )
