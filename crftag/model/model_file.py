"""Saving and loading a model. Nothing reaches a kernel until every offset has been checked."""

from __future__ import annotations

import mmap
import os
import stat
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from crftag.corpus.layout import Layout, default_tokenizer
from crftag.corpus.tokenizer import Tokenizer
from crftag.errors import CrftagError, ModelError, SettingsError
from crftag.features.growable_array import mapped
from crftag.features.index import FeatureIndex
from crftag.features.template.template import Template
from crftag.files import FilePath, replacing
from crftag.kernels.arrays import Array, Ids, narrowed
from crftag.kernels.weights import Shape, Weights
from crftag.labels import schemes
from crftag.labels.label_set import LabelSet
from crftag.labels.parts import checked_rule
from crftag.model import container
from crftag.model.packing import pack_values, unpack_values
from crftag.model.parameters import STORAGES, Parameters, Switches, checked_beam

# Far beyond any trained weight, and small enough that sums of them stay finite in float32.
LARGEST_WEIGHT = 1e18
# The ends of sections' names. Tagging never reads the first, and the others inflate quickly.
_NAMES = ("_index/names", "_index/name_lengths")
_DEFLATED = (*_NAMES, "weights/used", "weights/rare", "sparse_sizes", "lemmas", "tokenizer/rules")


def save(parameters: Parameters, path: FilePath) -> int:
    """Write the model, and return its size in bytes."""
    with replacing(path) as file:
        return sum(map(file.write, _pieces(parameters)))


def to_bytes(parameters: Parameters) -> bytes:
    return b"".join(_pieces(parameters))


def load(path: FilePath, encoder: str | None = None, shared: bool = False) -> Parameters:
    """Return the model in a file.

    encoder: where its encoder now is.
    shared: map the file, so that processes share one copy. Writing into it then crashes them.
    """
    source = os.fspath(path)
    try:
        with open(source, "rb") as file:
            status = os.fstat(file.fileno())
            data: container.Bytes
            data = file.read(len(container.MAGIC))
            if data == container.MAGIC and not stat.S_ISREG(status.st_mode):
                data += file.read()
            elif data == container.MAGIC and shared:
                data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            elif data == container.MAGIC:
                copy = mapped((status.st_size,), np.dtype(np.uint8), huge=True).data
                file.seek(0)
                data = copy[: file.readinto(copy)].toreadonly()
    except OSError as error:
        raise ModelError(
            f"cannot read the model: {error.strerror or error}",
            "Check the name, or make a model with `crftag train`.",
            source,
        ) from None
    model = from_bytes(data, source)
    if encoder is None:
        return model
    if model.template is None or not model.template.encoders:
        raise SettingsError("the model uses no encoder", "Leave out --encoder.", source)
    return model.with_each_layer(
        lambda each: replace(
            each, template=each.template and each.template.with_encoder_at(encoder)
        )
    )


def from_bytes(data: container.Bytes, source: str | None = None) -> Parameters:
    header, stored = container.unpack(data, source)
    sections: dict[str, Any] = {
        name: each if name.endswith(_NAMES) else np.asarray(each) for name, each in stored.items()
    }
    try:
        parameters = _with_later_layers(_parameters(header, sections), header, sections)
        for layer in (parameters, *parameters.later):
            _check(layer)
    except CrftagError as error:
        raise container.damaged(error.problem, source) from None
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError):
        raise container.damaged("its header is inconsistent", source) from None
    return parameters


def _pieces(model: Parameters) -> Iterator[bytes | memoryview]:
    header, sections = _stored(model)
    storages = dict.fromkeys(sections, model.storage)
    for number, layer in enumerate(model.later, 2):
        own_header, arrays = _stored(layer)
        header.setdefault("later_layers", []).append(own_header)
        arrays = _under(f"layer{number}", arrays)
        sections.update(arrays)
        storages.update(dict.fromkeys(arrays, layer.storage))

    def deflates(name: str) -> bool:
        if storages[name] == "compact":
            return not name.endswith(".vectors")  # They would barely shrink, and load slowly.
        return storages[name] == "packed" and name.endswith(_DEFLATED)

    return container.pack(header, sections, _format_version(model), deflates)


def _stored(model: Parameters) -> tuple[dict[str, Any], dict[str, Array]]:
    """Return the header and the sections of one layer."""
    shape = model.weights.shape
    header: dict[str, Any] = {
        "labels": model.labels.learnt,
        "corpus_labels": model.labels.corpus,
        "scheme": model.labels.scheme,
        "learnt_scheme": model.labels.learnt_scheme,
        "switches": asdict(model.switches),
        "layout": None if model.layout is None else model.layout.to_json(),
        "rows": {
            "transition": shape.transition_rows,
            "vector": shape.vector_rows,
            "full": shape.full_rows,
        },
        "training": dict(model.training),
    }
    if model.recall_bias:
        header["recall_bias"] = model.recall_bias
    if _stores_tokenizer(model):
        header["tokenizer"] = model.tokenizer.to_json()
    sections = {"known_words": model.known_words, **_sparse_sections(shape, model.storage)}
    if model.storage == "plain":
        sections["weights"] = model.weights.values
    else:
        header["storage"] = model.storage
        sections.update(_under("weights", pack_values(model.weights.values)))
    if model.beam:
        header["beam"] = model.beam
    if shape.shared:
        header["parts"] = {
            "rule": model.labels.parts_rule,
            "of_labels": model.labels.parts,
            "full_rows": shape.shared.full_rows,
        }
        sections.update(_under("parts", _sparse_sections(shape.shared, model.storage)))
    if (learnt := model.tokenizer.learnt) is not None:
        sections.update(_under("tokenizer", learnt.to_stored()))
    header["template"], arrays = (
        (None, {}) if model.template is None else model.template.to_stored()
    )
    sections.update(_under("template", arrays))
    for name in ("state_index", "transition_index"):
        header[name], arrays = getattr(model, name).to_stored(model.storage)
        sections.update(_under(name, arrays))
    if model.lemmas is not None:
        sections["lemmas"] = model.lemmas.to_stored()
    return header, sections


def _under(folder: str, sections: Mapping[str, Array]) -> dict[str, Array]:
    return {f"{folder}/{name}": array for name, array in sections.items()}


def _within(folder: str, sections: Mapping[str, Array]) -> dict[str, Array]:
    prefix = f"{folder}/"
    return {k.removeprefix(prefix): v for k, v in sections.items() if k.startswith(prefix)}


def _sparse_sections(shape: Shape, storage: str) -> dict[str, Array]:
    offsets, labels = shape.sparse_offsets, shape.sparse_labels
    if storage == "plain":
        return {"sparse_offsets": offsets, "sparse_labels": labels}
    return {"sparse_sizes": narrowed(np.diff(offsets)), "sparse_labels": narrowed(labels)}


def _stores_tokenizer(model: Parameters) -> bool:
    return model.tokenizer != default_tokenizer(model.layout)


def _format_version(model: Parameters) -> int:
    """Return the oldest format that holds the model.

    An older release then refuses only the models that it would misread, and says to upgrade.
    """
    needs_2 = (
        model.storage != "plain",
        model.layer is not None,
        model.recall_bias != 0,
        not {model.labels.scheme, model.labels.learnt_scheme}.isdisjoint(schemes.WITHOUT_LETTERS),
        schemes.is_bios(model.labels.corpus, model.labels.scheme),
        model.beam != 0,
        bool(model.labels.parts),
        model.template is not None and model.template.format_version > 1,
        _stores_tokenizer(model),
        model.layout is not None and model.layout.file_format.whole_texts,
    )
    return 2 if any(needs_2) else 1


def _with_later_layers(
    first: Parameters, header: Mapping[str, Any], sections: Mapping[str, Array]
) -> Parameters:
    names = [each.name for each in first.layout.layers] if first.layout else []
    if not names:
        _require("later_layers" not in header and first.lemmas is None, "list of layers")
        return first
    layers = [first]
    for number, own in enumerate(header.get("later_layers", ()), 2):
        layers.append(_parameters(own, _within(f"layer{number}", sections)))
    _require(len(set(names)) == len(names) == len(layers), "list of layers")
    for number, layer in enumerate(layers):
        template = layer.template
        fits = template and first.template and template.columns == first.template.columns
        _require(fits and template and len(template.earlier) == number, "list of layers")
    first, *later = (replace(each, layer=name) for each, name in zip(layers, names, strict=True))
    return replace(first, later=tuple(later))


def _parameters(header: Mapping[str, Any], sections: Mapping[str, Array]) -> Parameters:
    def stored(name: str) -> tuple[Any, dict[str, Array]]:
        return header[name], _within(name, sections)

    def array(name: str, *dtypes: type) -> Array:
        _require(sections[name].dtype in dtypes and sections[name].ndim == 1, f"{name} section")
        return sections[name]

    def sparse(prefix: str) -> tuple[Ids, Array]:
        labels = array(f"{prefix}sparse_labels", np.uint8, np.uint16).astype(np.uint16, copy=False)
        if storage == "plain":
            return array(f"{prefix}sparse_offsets", np.int32), labels
        sizes = array(f"{prefix}sparse_sizes", np.uint8, np.uint16)
        offsets = np.zeros(len(sizes) + 1, np.int32)
        offsets[1:] = sizes
        return np.cumsum(offsets, dtype=np.int32, out=offsets), labels

    storage = header.get("storage", "plain")
    _require(storage in STORAGES, "kind of storage")
    rows = [header["rows"][part] for part in ("transition", "vector", "full")]
    _require(all(type(count) is int and count >= 0 for count in rows), "row count")
    transition_rows, vector_rows, full_rows = rows
    labels = LabelSet(
        _names(header["labels"]),
        _names(header["corpus_labels"]),
        header["scheme"],
        header["learnt_scheme"],
    )
    shared = None
    if parts := header.get("parts"):
        of_labels = tuple(() if names == [] else _names(names) for names in parts["of_labels"])
        labels = replace(labels, parts=of_labels, parts_rule=checked_rule(parts["rule"]))
        _require(len(of_labels) == len(labels.learnt) and any(of_labels), "list of parts")
        _require(type(parts["full_rows"]) is int and parts["full_rows"] >= 0, "row count")
        shared = Shape(
            len(labels.part_names),
            0,
            vector_rows,
            parts["full_rows"],
            *sparse("parts/"),
            members=labels.members,
        )
    shape = Shape(len(labels.learnt), transition_rows, vector_rows, full_rows, *sparse(""), shared)
    if storage == "plain":
        values = array("weights", np.float32)
    else:
        values = unpack_values(_within("weights", sections), shape.size)
    tokenizer, lemmas = header.get("tokenizer"), None
    if "lemmas" in sections:
        from crftag.model.lemmas import Lemmatizer

        lemmas = Lemmatizer.from_stored(array("lemmas", np.uint8))
    return Parameters(
        template=None if header["template"] is None else Template.from_stored(*stored("template")),
        labels=labels,
        state_index=FeatureIndex.from_stored(*stored("state_index")),
        transition_index=FeatureIndex.from_stored(*stored("transition_index")),
        weights=Weights(shape, values),
        switches=Switches(**header["switches"]),
        layout=None if header["layout"] is None else Layout.from_json(header["layout"]),
        known_words=array("known_words", np.uint64),
        training=dict(header["training"]),
        beam=checked_beam(header.get("beam", 0)),
        chosen_tokenizer=None if tokenizer is None else _tokenizer(*stored("tokenizer")),
        lemmas=lemmas,
        storage=storage,
    ).with_recall_bias(header.get("recall_bias"))


def _tokenizer(stored: Any, sections: Mapping[str, Array]) -> Tokenizer:
    if stored["way"] != "learnt":
        return Tokenizer.from_json(stored)
    from crftag.corpus.learnt_tokenizer import Learnt

    return Tokenizer.from_json(stored, Learnt.from_stored(sections))


def _names(names: Any) -> tuple[str, ...]:
    are_text = isinstance(names, list) and all(isinstance(name, str) for name in names)
    _require(are_text and 0 < len(set(names)) == len(names), "list of labels")
    return tuple(names)


def _check(model: Parameters) -> None:
    shape, values = model.weights.shape, model.weights.values
    for block in filter(None, (shape, shape.shared)):
        offsets, labels = block.sparse_offsets, block.sparse_labels
        _require(
            offsets[0] == 0 and offsets[-1] == len(labels) and (offsets[:-1] <= offsets[1:]).all(),
            "list of offsets",
        )
        _require(labels.max(initial=0) < block.labels, "list of weights' labels")
        _require(len(model.state_index) == block.state_rows, "number of state features")
    _require(len(values) == shape.size, "number of weights")
    _require(values.min() >= -LARGEST_WEIGHT and values.max() <= LARGEST_WEIGHT, "range of weights")
    _require(len(model.transition_index) == shape.transition_rows, "number of transition features")
    vectors = 0 if model.template is None else len(model.template.vector_names)
    _require(model.layer or not (model.template and model.template.earlier), "list of layers")
    _require(vectors == shape.vector_rows, "number of dense features")
    _require(
        {model.labels.scheme, model.labels.learnt_scheme} <= set(schemes.SCHEMES), "label scheme"
    )
    _require(model.switches.bigrams in ("all", "seen", "none"), "choice of bigrams")
    curve = model.training.get("curve", [])
    _require(all(isinstance(point, dict) for point in curve), "learning curve")


def _require(holds: object, part: str) -> None:
    if not holds:
        raise ModelError(f"its {part} is inconsistent")
