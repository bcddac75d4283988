"""Tagged sentences as JSON Lines, built a column at a time with no object for each token."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from crftag import kernels
from crftag.corpus.block import Block
from crftag.kernels.arrays import Array, Offsets, Strings, offsets_of, ranges
from crftag.tagging.decoder import Decoded

# JSON values, as the parts that `concatenated` puts together.
Values = list[Strings | bytes]
_NO_PREFIX = Strings.from_bytes([b""])


def json_lines(block: Block, decoded: Decoded, labels: Sequence[str], spaced: bool) -> Strings:
    """Return a line for each sentence. A span's tokens are joined by spaces if `spaced`."""
    return _objects(_members(block, decoded, labels, spaced), b"}\n")


def extended(
    written: bytes, block: Block, decoded: Decoded, labels: Sequence[str], spaced: bool
) -> list[bytes]:
    """Add spans and probabilities to a block of JSON Lines, `written` with its labels.

    A key that an object already has, such as `spans`, is kept, and ours is `predicted_spans`.
    """
    members = _members(block, decoded, labels, spaced)
    del members["tokens"], members["labels"]
    members.pop("layers", None)
    values = [kernels.render.concatenated(parts).to_bytes() for parts in members.values()]
    lines = written.splitlines(keepends=True)
    for row, *cells in zip(block.rows[block.sentences.offsets[:-1]].tolist(), *values, strict=True):
        lines[row] = _with_members(lines[row], dict(zip(members, cells, strict=True)))
    return lines


def _with_members(line: bytes, members: Mapping[str, bytes]) -> bytes:
    import json

    record = json.loads(line)
    new = {f"predicted_{key}" if key in record else key: value for key, value in members.items()}
    body, _, ending = line.rpartition(b"}")
    if not record.keys().isdisjoint(new):  # Replace an earlier prediction.
        text = json.dumps({k: v for k, v in record.items() if k not in new}, ensure_ascii=False)
        body = body.partition(b"{")[0] + text[:-1].encode(errors="backslashreplace")
    added = (b', "%b": %b' % (key.encode(), value) for key, value in new.items())
    return b"".join([body, *added, b"}", ending])


def _members(
    block: Block, decoded: Decoded, labels: Sequence[str], spaced: bool
) -> dict[str, Values]:
    offsets, names = block.sentences.offsets, _escaped(decoded.names or labels)
    members: dict[str, Values] = {}
    words = None if block.sentences.words is None else kernels.render.escaped(block.sentences.words)
    if block.sentences.texts is not None:
        members["text"] = _string(kernels.render.escaped(block.sentences.texts))
    if words is not None:
        members["tokens"] = _string_lists(words, offsets)
    members["labels"] = _string_lists(names.take(decoded.labels), offsets)
    if decoded.layers:
        escaped = kernels.render.escaped
        keys = (key.decode() for key in _escaped(list(decoded.layers)).to_bytes())
        columns = (_string_lists(escaped(each), offsets) for each in decoded.layers.values())
        members["layers"] = [_objects(dict(zip(keys, columns, strict=True)))]
    members["spans"] = _spans(block, decoded, words, spaced)
    if decoded.log_probabilities is not None and decoded.confidence is not None:
        members["probability"] = [_numbers(np.exp(decoded.log_probabilities))]
        members["confidence"] = _lists(_numbers(decoded.confidence), offsets)
    if decoded.marginals is not None:
        openings = Strings.from_bytes([b'{"', b', "']).take(np.arange(len(labels)).clip(max=1))
        heads = kernels.render.concatenated([openings, _escaped(labels), b'": '])
        rows = kernels.render.probabilities(decoded.marginals.astype(np.float64), heads, False)
        members["marginals"] = [b"[", kernels.render.joined(rows, offsets, b"}, "), b"}]"]
    if (ranking := decoded.nbest) is not None:
        paths: dict[str, Values] = {
            "labels": _string_lists(names.take(ranking.labels), ranking.offsets),
            "probability": [_numbers(ranking.probabilities)],
        }
        members["nbest"] = _lists(_objects(paths), ranking.sentences)
    return members


def _spans(block: Block, decoded: Decoded, words: Strings | None, spaced: bool) -> Values:
    spans, offsets = decoded.spans, block.sentences.offsets
    assert spans is not None
    bounds = spans.starts.searchsorted(offsets)
    origins = np.repeat(offsets[:-1], np.diff(bounds))
    members: dict[str, Values] = {
        "type": _string(_escaped(spans.type_names).take(spans.types)),
        "start": [kernels.render.integers(spans.starts - origins)],
        "end": [kernels.render.integers(spans.ends - origins)],
    }
    if block.sentences.texts is not None and (raw := block.sentences.surface) is not None:
        text = Strings(raw.data, raw.starts[spans.starts], raw.ends[spans.ends - 1])
        starts, ends = block.sentences.char_offsets()
        members["text"] = _string(kernels.render.escaped(text))
        members["char_start"] = [kernels.render.integers(starts[spans.starts])]
        members["char_end"] = [kernels.render.integers(ends[spans.ends - 1])]
    elif words is not None:
        lengths = spans.ends - spans.starts
        inside = words.take(ranges(spans.starts, lengths))
        members["text"] = _string(kernels.render.joined(inside, offsets_of(lengths), b" " * spaced))
    if decoded.span_probabilities is not None:
        members["probability"] = [_numbers(decoded.span_probabilities)]
    return _lists(_objects(members), bounds)


def _escaped(texts: Sequence[str]) -> Strings:
    return kernels.render.escaped(Strings.from_texts(texts))


def _numbers(values: Array) -> Strings:
    return kernels.render.probabilities(values.astype(np.float64)[:, None], _NO_PREFIX, False)


def _string(escaped: Strings) -> Values:
    return [b'"', escaped, b'"']


def _lists(items: Strings, offsets: Offsets) -> Values:
    return [b"[", kernels.render.joined(items, offsets, b", "), b"]"]


def _string_lists(escaped: Strings, offsets: Offsets) -> Values:
    """No list may be empty."""
    return [b'["', kernels.render.joined(escaped, offsets, b'", "'), b'"]']


def _objects(members: Mapping[str, Values], closing: bytes = b"}") -> Strings:
    parts: Values = []
    for key, values in members.items():
        parts += [b'%b"%b": ' % (b", " if parts else b"{", key.encode()), *values]
    return kernels.render.concatenated([*parts, closing])
