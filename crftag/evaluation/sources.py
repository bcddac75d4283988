"""Gold and predicted labels from the files that any tagger writes."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, tee

import numpy as np

from crftag.corpus.block import Block, composed
from crftag.corpus.formats.conllu import NAMES
from crftag.corpus.layout import Labels, Layout, ReadOptions, layer_named, names_lemmas
from crftag.corpus.reading import read
from crftag.corpus.sentences import Sentences
from crftag.corpus.source import opened
from crftag.corpus.splitting import split, split_again
from crftag.errors import CorpusError, CrftagError
from crftag.evaluation.alignment import side_by_side
from crftag.evaluation.labelled import LabelIds, Labelled
from crftag.files import FilePath, name_of

# Small, since up to three files are read at once. Larger blocks would be only a little faster.
BLOCK_TOKENS = 6144
UD_LAYERS = ("upos", "xpos", "feats", "lemma")


def read_scored(path: FilePath, options: ReadOptions) -> Iterator[Block]:
    """Read a file that holds both gold and predicted labels."""
    return _read(path, options, "scored")


def read_gold(path: FilePath, options: ReadOptions) -> Iterator[Block]:
    return _read(path, options, "required")


def _read(
    path: FilePath, options: ReadOptions, labels: Labels, gold: Layout | None = None
) -> Iterator[Block]:
    options = replace(options, scoring=True)
    blocks = read(path, options, (), labels=labels, trained=gold, block_tokens=BLOCK_TOKENS)
    return not_empty(blocks, path)


def not_empty(blocks: Iterable[Block], path: FilePath) -> Iterator[Block]:
    """Yield the blocks that hold sentences, of which there must be one."""
    found = False
    for block in blocks:
        if len(block.sentences):
            found = True
            yield block
    if not found:
        raise CorpusError("no sentences to score", "Give a file with labels.", name_of(path))


def labelled(block: Block) -> Labelled:
    """Return a block's labels. If it has no predictions, the gold labels are used for both."""
    sentences, predicted = block.sentences, block.predicted
    assert sentences.labels is not None
    gold = LabelIds.of(sentences.labels)
    whole = sentences.whole
    if whole is not None and whole.items[0].predicted is not None:
        items = [item._replace(spans=item.predicted) for item in whole.items]
        own = Labelled(sentences, gold, gold, layer=block.layout.layer_name)
        return _with_spans(own, split(items, whole.tokenizer))
    ours = gold if predicted is None else LabelIds.of(predicted)
    return Labelled(sentences, gold, ours, layer=block.layout.layer_name, layers=_layers(block))


def _layers(block: Block) -> dict[str, tuple[LabelIds, LabelIds]]:
    """Return the gold and predicted labels of several layers, in the manner of `labelled`."""
    layout, found = block.layout, {}
    for number, layer in enumerate(layout.layers if len(layout.layers) > 1 else ()):
        if layer.place is not None:
            gold = predicted = LabelIds.of(block.sentences.layers[layer.name])
            if layout.predicted is not None:
                place = layout.predicted + number
                predicted = LabelIds.of(block.labels_of(layer._replace(place=place, column=None)))
            found[layer.name] = gold, predicted
    if layout.names == NAMES and not layout.layers and layout.layer_name in UD_LAYERS:
        for name in UD_LAYERS:
            labels = LabelIds.of(composed(block.column(name)))
            found[name] = labels, labels
    return found


def of_layer(stream: Iterable[Labelled], layer: str | None) -> Iterator[Labelled]:
    """Yield the labels of the layer that is to be scored in full. None is the first."""
    for each in stream:
        if layer is not None:
            name = layer_named(layer, [*each.layers] or [str(each.layer)])
            gold, predicted = each.layers.get(name, (each.gold, each.predicted))
            each = replace(each, gold=gold, predicted=predicted, layer=name)
        yield each.as_edits() if names_lemmas(each.layer or "") else each


def read_predicted(path: FilePath, options: ReadOptions, gold: Layout) -> Iterator[Block]:
    """Read a tagger's output for a gold file with this layout.

    `predict` writes UTF-8 whatever the gold file's encoding is, and other taggers keep it. Only
    the whole file shows which, so with an encoding it is first scanned up to an invalid byte.
    """
    if options.encoding is not None and _is_utf8(path):
        options = replace(options, encoding=None)
    return _read(path, options, "predicted", gold)


def _is_utf8(path: FilePath) -> bool:
    """Whether a regular file is valid UTF-8 throughout, and not only ASCII."""
    if path == "-" or not os.path.isfile(path):
        return False
    with suppress(CrftagError), opened(path, None, False) as source:
        return sum(not lines.data.isascii() for lines in source.chunks()) > 0
    return False


def paired(gold: Iterable[Block], predicted: Iterable[Block]) -> Iterator[Labelled]:
    """Yield the gold sentences with the labels that another file gives their tokens or texts."""
    streams = _of_one_kind(map(labelled, gold), map(_predictions, predicted))
    for ours, theirs in side_by_side(*streams):
        if (whole := ours.sentences.whole) is None:
            shared = (name for name in ours.layers if name in theirs.layers)
            layers = {name: (ours.layers[name][0], theirs.layers[name][0]) for name in shared}
            yield replace(ours, predicted=theirs.gold, layers=layers)
            continue
        yield _with_spans(ours, split_again(theirs.sentences, whole.tokenizer, joining=False))


def _of_one_kind(*streams: Iterator[Labelled]) -> list[Iterator[Labelled]]:
    """If one of two streams has texts and the other tokens, give the tokens those texts."""
    firsts = [next(stream) for stream in streams]
    # A list's iterator releases the batch once it is passed, and the list itself would not.
    both: list[Iterator[Labelled]] = [
        chain(iter([first]), stream) for first, stream in zip(firsts, streams, strict=True)
    ]
    with_texts = [at for at, first in enumerate(firsts) if first.sentences.whole is not None]
    if len(with_texts) == 1:
        from crftag.evaluation.tokens_in_texts import as_texts

        (at,) = with_texts
        both[at], texts = tee(both[at])
        both[1 - at] = as_texts(both[1 - at], texts)
    return both


def _with_spans(gold: Labelled, predicted: Sentences) -> Labelled:
    """Add the predictions for the same texts, split in the same way."""
    assert predicted.labels is not None and predicted.whole is not None
    labels = LabelIds.of(predicted.labels)
    return replace(gold, predicted=labels, predicted_spans=predicted.whole.gold)


def _predictions(block: Block) -> Labelled:
    """CRFsuite prints a label, or the gold one and its own. Such lines have no words."""
    attributes = block.sentences.attributes
    if attributes is not None and np.diff(attributes.offsets).max() <= 1:
        block = replace(block, sentences=replace(block.sentences, words=None))
    return labelled(block)
