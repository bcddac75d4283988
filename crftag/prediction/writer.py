"""A tagged block as text, in the format that was asked for."""

from __future__ import annotations

import numpy as np

from crftag.corpus.block import Block
from crftag.corpus.formats.echo import Tagged
from crftag.corpus.formats.table import FORMATS, Format
from crftag.kernels.arrays import Offsets, Strings
from crftag.tagging.decoder import Decoded, DecodeOptions
from crftag.tagging.tagger import Tagger


class Writer:
    """Writes what was requested as `same`, `labels`, `slash` or `jsonl`. Threads may share it.

    decoding: the options to decode with for that output.
    """

    def __init__(self, tagger: Tagger, output_format: str, decoding: DecodeOptions) -> None:
        self._labels = tagger.labels
        self._format = None if output_format == "same" else FORMATS[output_format]
        self._as_json = self._format is not None and self._format.json
        self._names = Strings.from_texts(tagger.labels)
        trained = tagger.parameters.layout
        self._spaced = trained is None or not trained.characters
        self._annotates = bool(decoding.confidence or decoding.marginals or decoding.nbest)
        self.decoding = decoding._replace(spans=self._as_json or self._annotates)

    def write(self, block: Block, decoded: Decoded) -> bytes:
        if self._as_json:
            return self._json(block, decoded).data
        if self._annotates and self._target(block).json:
            return b"".join(self._extended(block, decoded))
        return self._write(block, self._tagged(block, decoded))

    def write_each(self, block: Block, decoded: Decoded, which: list[int]) -> list[bytes]:
        """Return the text of some sentences, each complete on its own."""
        offsets = block.sentences.offsets
        if self._as_json:
            return self._json(block, decoded).take(np.array(which)).to_bytes()
        if self._annotates and self._target(block).json:
            lines = self._extended(block, decoded)
            return [lines[row] for row in block.rows[offsets[which]]]
        tagged = self._tagged(block, decoded)
        texts = [self._write(block.select(at), _of_sentence(tagged, at, offsets)) for at in which]
        if self._target(block).line_per_token:
            return [text.rstrip(b"\r\n") + 2 * block.newline for text in texts]
        return texts

    def heading(self, block: Block, decoded: Decoded) -> bytes:
        """Return the header row of a table, if the block has it. `write_each` leaves it out."""
        row = block.layout.skipped_lines - block.lines.first
        if self._target(block).header_row and block.layout.names and 0 <= row < len(block.lines):
            return self.write(block, decoded).splitlines(keepends=True)[row]
        return b""

    def _target(self, block: Block) -> Format:
        return self._format or block.layout.file_format

    def _json(self, block: Block, decoded: Decoded) -> Strings:
        from crftag.prediction.json_output import json_lines

        return json_lines(block, decoded, self._labels, self._spaced)

    def _extended(self, block: Block, decoded: Decoded) -> list[bytes]:
        from crftag.prediction.json_output import extended

        written = self._write(block, Tagged(self._names.take(decoded.labels)))
        return extended(written, block, decoded, self._labels, self._spaced)

    def _write(self, block: Block, tagged: Tagged) -> bytes:
        write = self._target(block).write
        assert write is not None
        return write(block, tagged)

    def _tagged(self, block: Block, decoded: Decoded) -> Tagged:
        labels, offsets = self._names.take(decoded.labels), block.sentences.offsets
        if not self._annotates:
            return Tagged(labels)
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
        return Tagged(labels, extra, headers, names)


def _of_sentence(tagged: Tagged, sentence: int, offsets: Offsets) -> Tagged:
    tokens, own = slice(*offsets[sentence : sentence + 2]), slice(sentence, sentence + 1)
    return tagged._replace(
        labels=tagged.labels.take(tokens),
        extra=[column.take(tokens) for column in tagged.extra],
        headers=None if tagged.headers is None else tagged.headers.take(own),
    )
