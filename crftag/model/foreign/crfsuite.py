"""CRFsuite's binary model. Integers are little-endian uint32.

A header, then five chunks: the weights (FEAT), the names of the labels and of the attributes
(CQDB), and for each label (LFRF) and each attribute (AFRF) the list of its weights.

A CQDB table has a header and the offsets of 256 hash tables; records of id, length and the string
with its NUL; the tables, of (hash, record) slots; and the record of each id. Its offsets count from
its own start.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence

import numpy as np

from crftag.display import quoted
from crftag.errors import LimitError, ModelError
from crftag.features.listing import END_ATTRIBUTE, START_ATTRIBUTE
from crftag.kernels.arrays import Array, Strings, offsets_of, ranges
from crftag.kernels.weights import Weights
from crftag.model.foreign.common import BIGRAMS, ForeignModel, ForeignWeights, check_labels, damaged
from crftag.model.parameters import Parameters, state_weights, total_state_weights

# Magic, size, type, version, weights (written as 0), labels, attributes, and the chunks' offsets.
_HEADER = struct.Struct("<4sI4s9I")
_CHUNK = struct.Struct("<4s2I")  # magic, size, items
_MAGIC, _TYPE, _VERSION = b"lCRF", b"FOMC", 100
_WEIGHT = np.dtype([("kind", "<u4"), ("source", "<u4"), ("label", "<u4"), ("value", "<f8")])
_STATE, _TRANSITION = 0, 1

# Magic, size, flags, byte order mark, number of strings, and the offset of the ids.
_CQDB_HEADER = struct.Struct("<4s5I")
_RECORD = struct.Struct("<2I")  # id, length
_CQDB_MAGIC, _ORDER, _TABLES = b"CQDB", 0x62445371, 256
_RECORDS_FROM = _CQDB_HEADER.size + 8 * _TABLES


def recognises(start: bytes) -> bool:
    return start.startswith(_MAGIC)


def read(data: bytes) -> ForeignModel:
    if len(data) < _HEADER.size:
        raise damaged("it is cut short")
    _, size, kind, version, _, label_count, attribute_count, *offsets = _HEADER.unpack_from(data)
    if size != len(data):
        raise damaged(f"it has {len(data):,} bytes and should have {size:,}")
    if (kind, version) != (_TYPE, _VERSION):
        raise damaged("its type or version is not one that CRFsuite writes")
    weights = _weights(_chunk(data, offsets[0], b"FEAT"))
    labels, attributes = (read_cqdb(_chunk(data, offset, b"CQDB")) for offset in offsets[1:3])
    if (len(labels), len(attributes)) != (label_count, attribute_count):
        raise damaged("its header miscounts the labels or the attributes")
    check_labels(label_count)
    kinds, sources, targets = (
        weights[name].astype(np.int64) for name in ("kind", "source", "label")
    )
    if kinds.max(initial=0) > _TRANSITION or targets.max(initial=0) >= label_count:
        raise damaged("a weight has an unknown kind or label")
    state, edges = np.flatnonzero(kinds == _STATE), np.flatnonzero(kinds == _TRANSITION)
    _check_lists(data, offsets[3], b"LFRF", label_count, edges, sources[edges])
    _check_lists(data, offsets[4], b"AFRF", attribute_count, state, sources[state])
    pairs, values = sources[edges] * label_count + targets[edges], weights["value"]
    return ForeignModel(
        "crfsuite",
        labels,
        None,
        ForeignWeights(attributes, sources[state], targets[state], values[state]),
        ForeignWeights([BIGRAMS], np.zeros_like(pairs), pairs, values[edges]),
    )


def _chunk(data: bytes, offset: int, magic: bytes) -> bytes:
    if offset + _CHUNK.size <= len(data):
        found, size, _ = _CHUNK.unpack_from(data, offset)
        if found == magic and _CHUNK.size <= size <= len(data) - offset:
            return data[offset : offset + size]
    raise damaged(f"its {magic.decode()} chunk is missing or cut short")


def _weights(chunk: bytes) -> Array:
    _, size, count = _CHUNK.unpack_from(chunk)
    if size != _CHUNK.size + count * _WEIGHT.itemsize:
        raise damaged("it miscounts its weights")
    return np.frombuffer(chunk, _WEIGHT, count, _CHUNK.size)


def _check_lists(
    data: bytes, offset: int, magic: bytes, count: int, ids: Array, sources: Array
) -> None:
    """CRFsuite tags with these lists and crftag with each weight's source, so they must agree."""
    chunk = _chunk(data, offset, magic)
    starts = _uint32s(chunk, _CHUNK.size + 4 * np.arange(count)) - offset
    lengths = _uint32s(chunk, starts)
    if lengths.sum() == len(ids):
        offsets = np.repeat(starts, lengths) + 4 * ranges(np.ones_like(lengths), lengths)
        listed, owners = _uint32s(chunk, offsets), np.repeat(np.arange(count), lengths)
        order = listed.argsort()
        if np.array_equal(listed[order], ids) and np.array_equal(owners[order], sources):
            return
    raise damaged(f"its {magic.decode()} lists do not match its weights")


def write(model: Parameters) -> bytes:
    """Return a file for the learnt labels. Start and end weights become two attributes."""
    _check_exportable(model)
    model = model.with_bias_in_weights()
    labels = [label.encode("utf-8", "surrogatepass") for label in model.labels.learnt]
    attributes, state = _attributes(model)
    for name in (name for name in (*labels, *attributes) if b"\0" in name):
        shown = quoted(name.decode(errors="backslashreplace"))
        raise ModelError(f"CRFsuite cannot hold {shown}, which has a NUL", "Clean the corpus.")
    edges = _nonzero_records(_TRANSITION, model.weights.parts.bigrams)
    weights = np.concatenate([state, edges])
    max_size = 32 * len(weights) + sum(len(name) + 48 for name in (*labels, *attributes)) + 8192
    _check_size(max_size, "Train with --l1 or --pairs seen.")

    chunks = [
        _CHUNK.pack(b"FEAT", _CHUNK.size + weights.nbytes, len(weights)) + weights.tobytes(),
        write_cqdb(labels),
        write_cqdb(attributes),
    ]
    chunks[-1] += bytes(-sum(map(len, chunks)) % 4)
    for magic, count, spare, listed, first in (
        (b"LFRF", len(labels), 2, edges, len(state)),
        (b"AFRF", len(attributes), 0, state, 0),
    ):
        offset = _HEADER.size + sum(map(len, chunks))
        lengths = np.bincount(listed["source"], minlength=count)
        chunks.append(_lists(magic, offset, lengths, spare, first))
    *offsets, size = (_HEADER.size + offsets_of(list(map(len, chunks)))).tolist()
    header = _HEADER.pack(_MAGIC, size, _TYPE, _VERSION, 0, len(labels), len(attributes), *offsets)
    return b"".join([header, *chunks])


def _check_exportable(model: Parameters) -> None:
    if model.weights.shape.transition_rows:
        raise ModelError(
            "CRFsuite cannot hold transitions that depend on the input",
            "Train with plain label bigrams as the template's only transition line.",
        )
    if model.recall_bias and (model.template is None or model.template.dialect != "yaml"):
        raise ModelError(
            "CRFsuite can hold a recall bias only with a YAML template, which marks first tokens",
            "Give --recall-bias 0.",
        )
    if model.state_index.hash_bits is not None:
        raise ModelError(
            "CRFsuite cannot hold hashed features, since it finds features by name",
            "Train without --hash-bits.",
        )


def _nonzero_records(kind: int, table: Array, first: int = 0) -> Array:
    """Return the weights of a (sources, labels) table, with the sources numbered from `first`."""
    sources, labels = np.nonzero(table)
    return _records(kind, first + sources, labels, table[sources, labels])


def _records(kind: int, sources: Array, labels: Array, values: Array) -> Array:
    records = np.zeros(len(values), _WEIGHT)
    records["kind"], records["source"] = kind, sources
    records["label"], records["value"] = labels, values
    return records


def _attributes(model: Parameters) -> tuple[list[bytes], Array]:
    """Return the names of the attributes, and their weights in order."""
    names, parts = model.state_index.names().to_bytes(), model.weights.parts
    dense = () if model.template is None else model.template.vector_names
    added, rows = [name.encode() for name in dense], [model.weights.total_vectors()]
    if parts.start.any() or parts.end.any():
        added += [START_ATTRIBUTE, END_ATTRIBUTE]
        rows += [parts.start[None], parts.end[None]]
    for name in set(added).intersection(names):
        raise ModelError(
            f"the feature {quoted(name.decode())} has a name that the export needs", "Rename it."
        )
    extra = _nonzero_records(_STATE, np.vstack(rows), len(names))
    return names + added, np.concatenate([*_state_records(model.weights), extra])


def _state_records(weights: Weights) -> Iterator[Array]:
    """CRFsuite knows no parts, so each label gets the sum of its own weight and its parts'."""
    if not weights.shared:
        yield _records(_STATE, *state_weights(weights))
        return
    _check_size(
        32 * sum(int(np.count_nonzero(table)) for _, table in total_state_weights(weights)),
        "Train with --parts none.",
    )
    for first, table in total_state_weights(weights):
        yield _nonzero_records(_STATE, table, first)


def _check_size(size: int, remedy: str) -> None:
    if size >= 1 << 32:
        raise LimitError("a CRFsuite model cannot exceed 4 GB", remedy)


def _lists(magic: bytes, offset: int, lengths: Array, spare: int, first: int) -> bytes:
    """Return a chunk of lists that number the weights from `first`, with `spare` empty offsets."""
    items = len(lengths) + spare
    bounds = offsets_of(lengths)
    lists = np.insert(first + np.arange(bounds[-1]), bounds[:-1], lengths)
    starts = offset + _CHUNK.size + 4 * (items + bounds[:-1] + np.arange(len(lengths)))
    body = np.concatenate([starts, np.zeros(spare, np.int64), lists]).astype("<u4").tobytes()
    return _CHUNK.pack(magic, _CHUNK.size + len(body), items) + body


def hashes_of(names: Sequence[bytes]) -> Array:
    """Return Jenkins' lookup3 (`hashlittle`, seed 0) of each name with its NUL."""
    lengths = np.fromiter(map(len, names), np.int64, len(names)) + 1
    sizes = -(-lengths // 12)
    padded = b"".join(name.ljust(12 * size, b"\0") for name, size in zip(names, sizes, strict=True))
    blocks, firsts = np.frombuffer(padded, "<u4").reshape(-1, 3), offsets_of(sizes)[:-1]
    state = np.tile((lengths + 0xDEADBEEF).astype(np.uint32), (3, 1)) + blocks[firsts].T
    longer, block = np.arange(len(names)), 1
    while len(longer := longer[sizes[longer] > block]):
        v = state[:, longer]
        for i, bits in enumerate((4, 6, 8, 16, 19, 4)):
            v[i % 3] = (v[i % 3] - v[(i + 2) % 3]) ^ _rotated(v[(i + 2) % 3], bits)
            v[(i + 2) % 3] += v[(i + 1) % 3]
        state[:, longer] = v + blocks[firsts[longer] + block].T
        block += 1
    for i, bits in enumerate((14, 11, 25, 16, 4, 14, 24)):
        other = state[(i + 1) % 3]
        state[(i + 2) % 3] = (state[(i + 2) % 3] ^ other) - _rotated(other, bits)
    hashes: Array = state[2]
    return hashes


def _rotated(words: Array, bits: int) -> Array:
    rotated: Array = (words << np.uint32(bits)) | (words >> np.uint32(32 - bits))
    return rotated


def _uint32s(data: bytes, offsets: Array) -> Array:
    """Return the integers that start at these bytes, which need not be aligned."""
    if len(offsets) and not 0 <= offsets.min() <= offsets.max() <= len(data) - 4:
        raise damaged("an offset points outside it")
    return np.ndarray(max(len(data) - 3, 0), "<u4", data, strides=(1,))[offsets].astype(np.int64)


def write_cqdb(names: Sequence[bytes]) -> bytes:
    """Return the table in which `names[i]` has id i."""
    records = [_RECORD.pack(id_, len(name) + 1) + name + b"\0" for id_, name in enumerate(names)]
    offsets = _RECORDS_FROM + offsets_of(list(map(len, records)))
    hashes = hashes_of(names)
    # CRFsuite infers the number of strings from that of the slots, so it must be just twice that.
    sizes = 2 * np.bincount(hashes % _TABLES, minlength=_TABLES)
    tables = [[0] * size for size in sizes.tolist()]
    for number, hashed in enumerate(hashes.tolist(), 1):
        table = tables[hashed % _TABLES]
        slot = (hashed >> 8) % len(table)
        while table[slot]:
            slot = (slot + 1) % len(table)
        table[slot] = number
    slots = np.array([number for table in tables for number in table], np.int64)
    entries = np.stack([np.append(0, hashes)[slots], np.append(0, offsets[:-1])[slots]], axis=1)
    starts = offsets[-1] + 8 * offsets_of(sizes)
    index = np.stack([starts[:-1] * (sizes > 0), sizes], axis=1)
    size = starts[-1] + 4 * len(names)
    header = _CQDB_HEADER.pack(_CQDB_MAGIC, size, 0, _ORDER, len(names), starts[-1] * bool(names))
    pieces = [array.astype("<u4").tobytes() for array in (index, entries, offsets[:-1])]
    return b"".join([header, pieces[0], *records, *pieces[1:]])


def read_cqdb(data: bytes) -> list[bytes]:
    """Return the strings by id. The hashes are checked too, which shows damage to a string."""
    if len(data) < _RECORDS_FROM:
        raise damaged("a table of names is cut short")
    magic, _, _, order, count, ids = _CQDB_HEADER.unpack_from(data)
    starts, sizes = _uint32s(data, np.arange(_CQDB_HEADER.size, _RECORDS_FROM, 4)).reshape(-1, 2).T
    if (magic, order) != (_CQDB_MAGIC, _ORDER) or not sizes.sum() == 2 * count <= len(data):
        raise damaged("the header of a table of names is inconsistent")
    offsets = _uint32s(data, ids + 4 * np.arange(count))
    lengths = _uint32s(data, offsets + 4)
    if (_uint32s(data, offsets) != np.arange(count)).any() or lengths.sum() > len(data):
        raise damaged("a table of names is out of order")
    names = Strings(data, offsets + _RECORD.size, offsets + _RECORD.size + lengths - 1).to_bytes()
    slots = np.repeat(starts, sizes) + 8 * ranges(np.zeros_like(sizes), sizes)
    records = _uint32s(data, slots + 4)
    stored = np.stack([records, _uint32s(data, slots)])[:, records > 0]
    wanted = np.stack([offsets, hashes_of(names)])
    if not np.array_equal(stored[:, stored[0].argsort()], wanted[:, offsets.argsort()]):
        raise damaged("a name does not match its hash")
    return names
