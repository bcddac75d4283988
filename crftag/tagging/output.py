"""A tagged block as text, in the format that was asked for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from crftag.corpus import writing
from crftag.corpus.block import Block
from crftag.kernels.arrays import Strings
from crftag.tagging.decoding import Decoded, Request
from crftag.tagging.tagger import Tagger

_NAMING_COLUMNS = ("conllu", "csv", "jsonl")


class _Added(NamedTuple):
    """What a writer adds to the input: the arguments of `writing.write`."""

    labels: Strings
    extra: Sequence[Strings] = ()
    headers: Strings | None = None
    names: Sequence[str] = ()

    def of_sentence(self, sentence: int, tokens: slice) -> _Added:
        return _Added(
            self.labels.take(tokens),
            [column.take(tokens) for column in self.extra],
            None if self.headers is None else self.headers.take(slice(sentence, sentence + 1)),
            self.names,
        )


class Writer:
    """Writes what was requested as `same`, `labels`, `slash` or `jsonl`. Threads may share it.

    request: what decoding has to find for that.
    """

    def __init__(self, tagger: Tagger, output_format: str, request: Request) -> None:
        self._labels, self._format = tagger.labels, output_format
        self._names = Strings.from_texts(tagger.labels)
        trained = tagger.parameters.layout
        self._spaced = trained is None or not trained.characters
        self.request = request._replace(spans=output_format == "jsonl")

    def write(self, block: Block, decoded: Decoded) -> bytes:
        if self._format == "jsonl":
            return self._json(block, decoded).data
        return self._write(block, self._added(block, decoded))

    def write_each(self, block: Block, decoded: Decoded, which: list[int]) -> list[bytes]:
        """Return the text of some sentences, each complete on its own."""
        if self._format == "jsonl":
            lines = self._json(block, decoded)
            return [lines.data[lines.starts[at] : lines.ends[at]] for at in which]
        added, offsets = self._added(block, decoded), block.sentences.offsets
        texts = [
            self._write(block.select(at), added.of_sentence(at, slice(*offsets[at : at + 2])))
            for at in which
        ]
        if self._format == "same" and block.layout.format in ("columns", "conllu", "crfsuite"):
            return [text.rstrip(b"\r\n") + 2 * block.newline for text in texts]
        return texts

    def _json(self, block: Block, decoded: Decoded) -> Strings:
        from crftag.tagging.json_lines import json_lines

        return json_lines(block, decoded, self._labels, self._spaced)

    def _write(self, block: Block, added: _Added) -> bytes:
        return writing.write(block, added.labels, self._format, *added[1:])

    def _added(self, block: Block, decoded: Decoded) -> _Added:
        labels, request = self._names.take(decoded.labels), self.request
        if not (request.confidence or request.marginals or request.nbest):
            return _Added(labels)
        from crftag.tagging.annotations import columns, comments

        same = self._format == "same"
        named = same and block.layout.format in _NAMING_COLUMNS
        offsets = block.sentences.offsets
        names, extra = zip(
            *columns(decoded, offsets, self._labels, request.nbest, named), strict=True
        )
        return _Added(labels, extra, comments(decoded, block.newline if same else b"\n"), names)
