"""Tagged sentences as the whole texts that they were split from."""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from crftag.corpus.block import Block
from crftag.corpus.formats.tagged_texts import Purpose, TaggedText, tagged_texts
from crftag.corpus.text_spans import NO_LABEL, single_token_spans, spans_by_text, without_overlaps
from crftag.kernels.arrays import Doubles, Offsets, Strings, offsets_of
from crftag.labels import schemes
from crftag.tagging.decoder import Decoded, Ranking
from crftag.tagging.tagger import Tagger


def purpose_of(tagger: Tagger, probabilities: bool) -> Purpose:
    """Where labels do not mark spans, as parts of speech do not, each token is a span."""
    labels, scheme = tagger.labels, tagger.scheme
    types = set(labels) - set(NO_LABEL)
    if scheme != "none":
        ids = np.arange(len(labels) + 1)
        types = set(schemes.spans(labels, ids[:-1].astype(np.int32), ids, scheme).type_names)
    return Purpose(True, sorted(types), probabilities, tagger.model.layout, scheme != "none")


def texts_of(block: Block, decoded: Decoded, tagger: Tagger, names: Strings) -> list[TaggedText]:
    spans, probabilities = decoded.spans, decoded.span_probabilities
    labels = tagger.names(decoded)
    if tagger.scheme == "none":
        spans = single_token_spans(labels, decoded.labels)
        if decoded.confidence is not None:
            probabilities = decoded.confidence[spans.starts].astype(np.float64)
    elif spans is None:
        spans = schemes.spans(labels, decoded.labels, block.sentences.offsets, tagger.scheme)
    by_text = spans_by_text(block.sentences, spans, probabilities)
    if block.sentences.multiwords is not None:  # Two words may cover the same characters.
        by_text = [without_overlaps(each) for each in by_text]
    texts = tagged_texts(
        block.sentences, by_text, names.take(decoded.labels), block.position, decoded.layers
    )
    if decoded.log_probabilities is None:
        return texts
    totals = np.exp(log_probabilities(block, decoded)).tolist()
    return [text._replace(probability=total) for text, total in zip(texts, totals, strict=True)]


def log_probabilities(block: Block, decoded: Decoded) -> Doubles:
    """Return that of each text's labels: the sum over its sentences, which are independent."""
    assert decoded.log_probabilities is not None
    whole = block.sentences.whole
    if whole is None:
        return decoded.log_probabilities
    owners = np.repeat(np.arange(len(whole)), np.diff(whole.sentences))
    return np.bincount(owners, decoded.log_probabilities, len(whole)).astype(np.float64)


def json_lines(
    block: Block, decoded: Decoded, tagger: Tagger, nbest: int, spaced: bool
) -> list[bytes]:
    """Return a line of crftag's JSON Lines for each text, with the keys that it came with."""
    from crftag.corpus.formats.annotation_tools import dumped, keys_of
    from crftag.corpus.formats.spans import ORIGINAL
    from crftag.prediction import json_output

    whole = block.sentences.whole
    assert whole is not None
    filled = np.diff(whole.sentences) > 0
    lines: Iterator[bytes] = iter(())
    if filled.any():
        joined = _as_sentences(block, decoded, np.unique(whole.sentences), nbest)
        lines = iter(json_output.json_lines(*joined, tagger.labels, spaced).to_bytes())
    own = ["tokens", "labels", *["layers"] * bool(decoded.layers), "spans"]
    optional = {"probability": decoded.confidence, "confidence": decoded.confidence}
    asked = optional | {"marginals": decoded.marginals, "nbest": decoded.nbest}
    own += [key for key, value in asked.items() if value is not None]
    written = []
    for item, has_tokens in zip(whole.items, filled.tolist(), strict=True):
        kept = {
            ORIGINAL + key if key in own or key == "text" else key: value
            for key, value in keys_of(item).items()
            if (key, value) != ("text", item.text) and (key not in own or value != [])
        }
        if has_tokens:
            line = next(lines)
        else:
            empty: dict[str, object] = {key: 1.0 if key == "probability" else [] for key in own}
            if decoded.layers:
                empty["layers"] = {name: [] for name in decoded.layers}
            line = dumped({"text": item.text} | empty).encode() + b"\n"
        opening = dumped(kept)[:-1].encode(errors="backslashreplace") + b", " * bool(kept)
        written.append(opening + line[1:])
    return written


def _as_sentences(
    block: Block, decoded: Decoded, bounds: Offsets, nbest: int
) -> tuple[Block, Decoded]:
    """Return the same tokens and labels, with the sentences between two bounds as one."""
    sentences, texts = block.sentences, block.sentences.texts
    assert texts is not None
    if len(bounds) == len(sentences.offsets):
        return block, decoded
    texts = Strings(texts.data, texts.starts[bounds[:-1]], texts.ends[bounds[1:] - 1])
    sentences = replace(sentences, offsets=sentences.offsets[bounds], texts=texts, whole=None)
    if decoded.log_probabilities is not None:
        totals = np.add.reduceat(decoded.log_probabilities, bounds[:-1])
        decoded = decoded._replace(log_probabilities=totals)
    if decoded.nbest is not None:
        decoded = decoded._replace(nbest=_joined_ranking(decoded.nbest, bounds, nbest))
    return replace(block, sentences=sentences), decoded


def _joined_ranking(ranking: Ranking, bounds: Offsets, nbest: int) -> Ranking:
    """The n best paths of a text are among the combinations of its sentences' n best."""
    logs = np.log(ranking.probabilities.clip(min=1e-300)).tolist()
    counts, labels, totals = [], [], []
    for first, last in pairwise(bounds.tolist()):
        # Each has its log probability, and its sentences' paths as a linked list.
        best: list[tuple[float, Any]] = [(0.0, ())]
        for start, stop in pairwise(ranking.sentences[first : last + 1].tolist()):
            # The combination of ranks i and j is no better than i * j - 1 others.
            longer = (
                (total + logs[path], (path, paths))
                for rank, (total, paths) in enumerate(best, 1)
                for path in range(start, min(stop, start + nbest // rank))
            )
            best = heapq.nlargest(nbest, longer, key=lambda each: each[0])
        counts.append(len(best))
        for total, paths in best:
            parts = []
            while paths:
                path, paths = paths
                parts.append(ranking.labels[ranking.offsets[path] : ranking.offsets[path + 1]])
            labels.append(np.concatenate(parts[::-1]))
            totals.append(total)
    lengths = offsets_of([len(path) for path in labels])
    return Ranking(offsets_of(counts), lengths, np.concatenate(labels), np.exp(totals))
