"""A model's analysis of a treebank's raw text, for `eval --aligned`."""

from __future__ import annotations

import tempfile
from dataclasses import replace
from pathlib import Path

from crftag.corpus.layout import ReadOptions
from crftag.corpus.treebank import paragraphs, text_of
from crftag.evaluation.aligned import Treebank
from crftag.prediction.stream import predict
from crftag.prediction.writer import Writer
from crftag.tagging.decoder import DecodeOptions
from crftag.tagging.tagger import Tagger


def predicted(
    tagger: Tagger, gold: Treebank, tokenize: str | None, threads: int | None
) -> Treebank:
    """Return what `predict` writes for the gold file's text, with a paragraph on each line."""
    writer = Writer(tagger, "conllu", DecodeOptions())
    options = ReadOptions("text", "utf-8", tokenize=tokenize)
    with tempfile.TemporaryDirectory(prefix="crftag-") as folder:
        text, tagged = Path(folder, "text.txt"), Path(folder, "tagged.conllu")
        lines = (f"{text_of(each)}\n" for each in paragraphs(gold.written))
        text.write_bytes("".join(lines).encode())
        with tagged.open("wb") as file:
            file.writelines(predict(tagger, [text], options, writer, threads))
        return replace(Treebank.read(str(tagged)), source="the model's output")
