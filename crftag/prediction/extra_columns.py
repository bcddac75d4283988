"""Probabilities and n-best paths as extra columns, and as comments above each sentence."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from crftag import kernels
from crftag.kernels.arrays import Array, Offsets, Strings, ranges
from crftag.tagging.decoder import Decoded, check_size

ABSENT = b"_"


def columns(
    decoded: Decoded, offsets: Offsets, labels: Sequence[str], nbest: int, named: bool
) -> Iterator[tuple[str, Strings]]:
    """Yield the name and cells of each column. Marginals name their label unless `named`."""
    tokens = len(decoded.labels)
    if decoded.confidence is not None:
        yield "Confidence", _numbers(decoded.confidence)
    spans = decoded.spans
    if spans is not None and spans.type_names and decoded.span_probabilities is not None:
        lengths, owners = spans.ends - spans.starts, np.full(tokens, -1)
        owners[ranges(spans.starts, lengths)] = np.repeat(np.arange(len(spans)), lengths)
        yield "SpanProbability", _or_absent(_numbers(decoded.span_probabilities)).take(owners)
    if decoded.marginals is not None:
        for label, values in zip(labels, decoded.marginals.T, strict=True):
            # In CoNLL-U, | separates the entries of a cell and = ends an entry's name.
            name = label.replace("|", ",").replace("=", ":")
            yield f"P[{name}]", _numbers(values, "" if named else f"{label}/")
    if (ranking := decoded.nbest) is not None:
        check_size(nbest * max(tokens, 1000), nbest)
        names, lengths = _or_absent(Strings.from_texts(decoded.names or labels)), np.diff(offsets)
        for rank in range(nbest):
            paths = ranking.sentences[:-1] + rank
            places = ranges(ranking.offsets.take(paths, mode="clip"), lengths)
            listed = np.repeat(paths < ranking.sentences[1:], lengths)
            ids = np.where(listed, ranking.labels.take(places, mode="clip"), -1)
            yield f"Best{rank + 1}", names.take(ids)


def sentence_values(decoded: Decoded) -> Iterator[tuple[str, Strings]]:
    """Yield a name and a string for each sentence, for the probabilities of whole paths."""
    if decoded.log_probabilities is not None:
        yield "probability", _numbers(np.exp(decoded.log_probabilities), fixed=False)
    if (ranking := decoded.nbest) is not None:
        each = _numbers(ranking.probabilities, fixed=False)
        yield "nbest", kernels.render.joined(each, ranking.sentences, b" ")


def comments(decoded: Decoded, newline: bytes) -> Strings | None:
    """Return each sentence's values as lines `# name = value`, without the last line end."""
    parts: list[Strings | bytes] = []
    for name, values in sentence_values(decoded):
        parts += [newline, f"# {name} = ".encode(), values]
    return kernels.render.concatenated(parts[1:]) if parts else None


def _numbers(values: Array, prefix: str = "", fixed: bool = True) -> Strings:
    column = values.astype(np.float64)[:, None]
    return kernels.render.probabilities(column, Strings.from_texts([prefix]), fixed)


def _or_absent(strings: Strings) -> Strings:
    """Return the strings, with `ABSENT` appended as string −1."""
    data = strings.data + ABSENT
    starts = np.append(strings.starts, len(strings.data))
    return Strings(data, starts, np.append(strings.ends, len(data)))
