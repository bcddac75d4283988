"""The files of an encoder, and the hashes that tell it from any other."""

from __future__ import annotations

import hashlib
import json
import re
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

from crftag.errors import ModelError
from crftag.features.pretrained.hub import Repository

# What a tokenizer is built from where there is no tokenizer.json.
_VOCABULARIES = ("vocab.txt", "vocab.json", "merges.txt", "sentencepiece.bpe.model", "spm.model")
# Heads, poolers and buffers are left out: saving a model with another class changes those.
_ENCODER_TENSOR = re.compile(r"embeddings\.(?!position_ids|token_type_ids)|layers?\.\d")
_ARCHITECTURE = ("model_type", "num_attention_heads", "n_heads", "hidden_act", "activation")
_MAX_HEADER_BYTES = 100_000_000  # the format's own limit


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Checkpoint:
    """An encoder as published. Two are equal if their files are, wherever those lie.

    files_digest: of everything that a conversion reads.
    network_digest: of the weights and architecture, and equal for a copy that was saved again.
    """

    files_digest: str
    network_digest: str
    layers: int
    name: str = field(compare=False)
    revision: str | None = field(compare=False)
    folder: Path = field(compare=False)

    @staticmethod
    def find(name: str, revision: str | None) -> Checkpoint:
        """Download the files that are missing, and hash them all."""
        repository = Repository(name, "encoder", revision)
        config, config_path = repository.json("config.json"), repository.file("config.json")
        layers = config.get("num_hidden_layers", config.get("n_layers"))
        if config.get("is_encoder_decoder") or not isinstance(layers, int):
            raise not_an_encoder(name, f"its type is {config.get('model_type')}")
        files = [config_path, *_tokenizer_files(repository)]
        tensors = sorted(
            tensor
            for path in repository.weights()
            for tensor in _tensor_hashes(name, path, path.stat().st_ctime_ns)
        )
        own = [found for tensor, found in tensors if _ENCODER_TENSOR.search(tensor)]
        return Checkpoint(
            digest([tensors, [hashlib.sha256(path.read_bytes()).hexdigest() for path in files]]),
            digest([sorted(own or dict(tensors).values()), list(map(config.get, _ARCHITECTURE))]),
            layers,
            name,
            repository.revision,
            config_path.parent,
        )


def not_an_encoder(name: str, reason: str) -> ModelError:
    return ModelError(
        f"cannot use this model as an encoder: {reason}",
        "Give a BERT-like text encoder that transformers knows, with no code of its own.",
        name,
    )


def _tokenizer_files(repository: Repository) -> list[Path]:
    names = () if repository.find("tokenizer.json") else _VOCABULARIES
    if found := list(filter(None, map(repository.find, names))):
        return [*found, *filter(None, [repository.find("tokenizer_config.json")])]
    return [repository.file("tokenizer.json")]


@lru_cache
def _tensor_hashes(name: str, path: Path, _changed_at: int) -> list[tuple[str, str]]:
    """Return each tensor's name and hash. A safetensors file is a JSON header, then the data."""
    try:
        with open(path, "rb") as file:
            start = 8 + int.from_bytes(file.read(8), "little")
            header = dict(json.loads(file.read(min(start, _MAX_HEADER_BYTES) - 8)))
            header.pop("__metadata__", None)
            return [
                (tensor, _hash_range(file, *(start + at for at in entry["data_offsets"])))
                for tensor, entry in header.items()
            ]
    except (ValueError, LookupError, TypeError):
        remedy = "Download it again. In a clone of the model, run git lfs pull."
        raise ModelError(f"{path.name} is damaged", remedy, name) from None


def _hash_range(file: IO[bytes], start: int, end: int) -> str:
    found = hashlib.sha256()
    file.seek(start)
    while file.tell() < end:
        if not (data := file.read(min(end - file.tell(), 1 << 20))):
            raise ValueError("cut short")
        found.update(data)
    return found.hexdigest()
