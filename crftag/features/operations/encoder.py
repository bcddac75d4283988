"""The `encoder` operation: each token's vector in its sentence, from a pretrained encoder.

A model stores which encoder it needs, and the `mean` and `deviation` of each dimension. The encoder
itself is opened when the first sentence is extracted, so a model can be inspected without it.
"""

from __future__ import annotations

import os
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from crftag import kernels
from crftag.features.operations.values import DenseFunction, Words
from crftag.features.spec import Field
from crftag.kernels.arrays import Floats

if TYPE_CHECKING:
    from crftag.features.pretrained.encoder import Encoder


def open_encoder(field: Field) -> Encoder:
    """Return a field's encoder, having checked its fingerprint if the field has one."""
    from crftag.features.pretrained.encoder import Encoder

    name, get = field.options["name"], field.options.get
    return Encoder(name, get("revision"), get("layer"), get("fingerprint"))


def prepared(field: Field, folder: str = "") -> Field:
    """Return a new field as a model stores it. folder: where a relative path starts.

    The statistics come from a fixed sample. They score as well as those of the training corpus,
    and are the same for every fold and worker.
    """
    from crftag.features.pretrained.sample import SENTENCES

    field = field._replace(options={**field.options, "name": _place(field.options["name"], folder)})
    encoder = open_encoder(field)
    vectors = encoder.encode(SENTENCES, threads=1)
    deviation = vectors.std(axis=0)
    options = {**field.options, "layer": encoder.layer, "fingerprint": encoder.fingerprint}
    return field._replace(
        options=_with_revision(options, encoder.revision),
        tables={
            "mean": vectors.mean(axis=0),
            "deviation": np.maximum(deviation, np.float32(1e-6 + deviation.mean() / 100)),
        },
    )


def relocated(field: Field, name: str) -> Field:
    """Return a stored field that reads a copy of its encoder in another place."""
    if name == field.options["name"]:
        return field
    return field._replace(options=_with_revision({**field.options, "name": _place(name)}, None))


def _place(name: str, folder: str = "") -> str:
    path = os.path.join(folder, os.path.expanduser(name))
    return os.path.abspath(path) if os.path.isdir(path) else name


def _with_revision(options: dict[str, object], revision: str | None) -> dict[str, object]:
    merged = {**options, "revision": revision}
    return {key: merged[key] for key in sorted(merged) if merged[key] is not None}


def token_vectors(field: Field) -> DenseFunction:
    """Standardise each dimension, and give each token's vector the length `scale`."""
    encoder = open_encoder(field)

    def encode(words: Words) -> Floats:
        tokens = np.array([*words.distinct, ""], object)[words.ids].tolist()
        sentences = [tokens[start:end] for start, end in pairwise(words.offsets.tolist())]
        vectors = encoder.encode(sentences, kernels.thread_count(words.threads))
        vectors -= field.tables["mean"]
        vectors /= field.tables["deviation"]
        lengths = np.sqrt(np.einsum("td,td->t", vectors, vectors))
        vectors *= (field.options["scale"] / np.maximum(lengths, 1e-6))[:, None]
        return vectors

    return encode


def width(field: Field) -> int:
    return len(field.tables["mean"])


def check(field: Field) -> None:
    """Raise ValueError for a stored field that is inconsistent."""
    mean, deviation = field.tables["mean"], field.tables["deviation"]
    if not (
        {"layer", "fingerprint"} <= field.options.keys()
        and mean.dtype == deviation.dtype == np.float32
        and mean.shape == deviation.shape == (max(mean.size, 1),)
        and np.isfinite([mean, deviation]).all()
        and deviation.min() > 0
    ):
        raise ValueError("encoder")
