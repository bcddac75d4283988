"""Scoring a model from Python."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from crftag.analysis.evaluate import read_gold, tag_gold
from crftag.api import arguments, corpora
from crftag.api.model import Model, load
from crftag.corpus.block import Block
from crftag.corpus.layout import ReadOptions
from crftag.evaluation.scores import Scores
from crftag.evaluation.scoring import Scoring, score
from crftag.files import FilePath
from crftag.tagging.tagger import Tagger


def evaluate(
    model: Model | FilePath,
    gold: corpora.Corpus,
    *,
    layer: str | None = None,
    recall_bias: float | None = None,
    beam: int | None = None,
    scheme: str | None = None,
    strict: bool = False,
    resamples: int = 1000,
    seed: int = 0,
    threads: int | None = None,
    format: str = "auto",
    encoding: str | None = None,
    word_column: int | str | None = None,
    label_column: int | str | Sequence[int | str] | None = None,
    label_names: Sequence[str] | None = None,
    text_column: str | None = None,
    tokenize: str | None = None,
) -> Scores:
    """Tag a corpus, in any form that `train` takes, and return the scores of the model's labels.

    The other arguments are the flags of `crftag eval`.
    """
    tagger = (model if isinstance(model, Model) else load(model)).tagger
    if recall_bias is not None or beam is not None:
        changed = tagger.model.with_recall_bias(recall_bias).with_beam(beam)
        tagger = Tagger(changed, layer=tagger.layer)
    if layer is not None:
        tagger = tagger.choosing(layer)
    scoring = Scoring(
        None if scheme == "auto" else scheme,
        bool(strict),
        arguments.count("resamples", resamples, 0),
        arguments.count("seed", seed, 0),
    ).for_model(tagger.scheme)
    reading = arguments.reading(
        format,
        encoding,
        word_column,
        label_column,
        tokenize=tokenize,
        text=text_column,
        names=label_names,
    )
    reading = replace(reading, tokenizer=tagger.tokenizer, scoring=True)

    def read(paths: Sequence[FilePath], options: ReadOptions) -> Iterator[Block]:
        return (block for path in paths for block in read_gold(tagger, path, options))

    stream = corpora.labelled(gold, tagger.template, reading, read)
    return score(tag_gold(tagger, stream, arguments.threads(threads)), scoring)
