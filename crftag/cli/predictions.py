"""Where `eval` and `compare` get predictions: one file, two files, or a model."""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING

from crftag.cli.messages import announced
from crftag.corpus.layout import ReadOptions
from crftag.evaluation import sources

if TYPE_CHECKING:
    from crftag.corpus.block import Block
    from crftag.corpus.layout import Layout
    from crftag.evaluation.calibration import Calibration
    from crftag.evaluation.labelled import Labelled
    from crftag.evaluation.recall_curve import RecallCurve
    from crftag.tagging.tagger import Tagger


def read_gold(path: str, reading: ReadOptions) -> tuple[Layout, Iterator[Block]]:
    blocks = announced(sources.read_gold(path, reading))
    first = next(blocks)
    # A list's iterator releases the block once it is passed, and the list itself would not.
    return first.layout, chain(iter([first]), blocks)


def from_file(path: str, reading: ReadOptions, layer: str | None = None) -> Iterator[Labelled]:
    stream = map(sources.labelled, announced(sources.read_scored(path, reading)))
    return sources.of_layer(stream, layer)


def from_files(
    layout: Layout,
    gold: Iterator[Block],
    predicted: str,
    reading: ReadOptions,
    layer: str | None = None,
) -> Iterator[Labelled]:
    stream = sources.paired(gold, announced(sources.read_predicted(predicted, reading, layout)))
    return sources.of_layer(stream, layer)


def with_layer(tagger: Tagger, layer: str | None, reading: ReadOptions) -> Tagger:
    """Choose the layer to score, which a `--label-column` of its name also does."""
    column = str(reading.label_column).casefold()
    named = (name for name in tagger.layers if name.casefold() == column)
    return tagger.choosing(layer or next(named, None))


def is_model(path: str) -> bool:
    from crftag.model.container import MAGIC

    if path == "-" or not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def from_model(
    tagger: Tagger,
    gold: str,
    reading: ReadOptions,
    threads: int | None,
    calibration: Calibration | None = None,
    recall_curve: RecallCurve | None = None,
) -> Iterator[Labelled]:
    from crftag.analysis import evaluate

    blocks = announced(evaluate.read_gold(tagger, gold, reading))
    return evaluate.tag_gold(
        tagger, (block.sentences for block in blocks), threads, calibration, recall_curve
    )
