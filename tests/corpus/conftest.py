"""Saving text as a file and reading it back."""

from itertools import pairwise

import pytest

from crftag.corpus.formats.echo import Tagged
from crftag.corpus.formats.table import FORMATS
from crftag.corpus.formats.tagged_texts import Purpose, tagged_texts
from crftag.corpus.layout import Column, ReadOptions
from crftag.corpus.reading import read
from crftag.corpus.text_spans import spans_by_text, token_spans
from crftag.kernels.arrays import Strings


class Corpus:
    """A file as read. `text` has word/column/label for each token, and | between sentences."""

    def __init__(self, path, columns=("word",), labels="required", model=None, known=(), **options):
        self.columns = [Column(name) if isinstance(name, str) else name for name in columns]
        trained = model and model.layout.from_json(model.layout.to_json())
        if model is not None and labels != "predicted":
            self.columns, known = model.columns, model.labels
        self.blocks = list(
            read(
                path,
                ReadOptions(**options),
                self.columns,
                labels=labels,
                trained=trained,
                known=known,
            )
        )
        self.layout = self.blocks[0].layout if self.blocks else None
        self.sentences, self.labels = [], set()
        for sentences in (block.sentences for block in self.blocks):
            gold = [] if labels == "optional" else [sentences.labels.to_texts()]
            rows = list(
                zip(*(column.to_texts() for column in sentences.columns), *gold, strict=True)
            )
            self.sentences += [rows[start:stop] for start, stop in pairwise(sentences.offsets)]
            self.labels.update(*gold)
        self.text = " | ".join(" ".join(map("/".join, rows)) for rows in self.sentences)

    def each(self, member, default):
        found = ((getattr(b.sentences, member), len(b.sentences)) for b in self.blocks)
        return [x for values, n in found for x in ([default] * n if values is None else values)]

    def written(self, output_format="same", labels=None, extra=False):
        """Return the output with every label X. `extra` adds a column P and a header."""
        pieces = []
        for block in self.blocks:
            count = block.sentences.tokens
            more = {}
            if extra:
                more["extra"], more["names"] = [Strings.from_texts(["0.5"] * count)], ["P"]
                more["headers"] = Strings.from_texts(["# h"] * len(block.sentences))
            tags = Strings.from_texts((labels or "X" * count)[:count])
            target = FORMATS.get(output_format, block.layout.file_format)
            if target.write:
                pieces.append(target.write(block, Tagged(tags, **more)))
            elif target.write_text:
                spans = spans_by_text(block.sentences, token_spans(tags, block.sentences))
                texts = tagged_texts(block.sentences, spans, tags)
                pieces += [target.write_text(text, Purpose(True)).encode() for text in texts]
        return b"".join(pieces).decode()


@pytest.fixture
def corpus(tmp_path):
    """Return a function that saves text or bytes and reads them, or reads a path."""

    def saved(content, name="a.txt", **how):
        if isinstance(content, str | bytes):
            path = tmp_path / name
            path.write_bytes(content.encode() if isinstance(content, str) else content)
            content = path
        return Corpus(content, **how)

    return saved
