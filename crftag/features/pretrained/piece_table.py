"""Reading the input embeddings of a Hugging Face model, and the word piece of each."""

from __future__ import annotations

import json
import re
from typing import Any

import numpy as np

from crftag.errors import ModelError
from crftag.features.pretrained.hub import Repository, require
from crftag.features.pretrained.vector_table import VectorTable
from crftag.kernels.arrays import Array, Strings

# The table's name in BERT, ModernBERT, GPT-2, Llama, T5, and the static models of
# sentence-transformers and Model2Vec.
_TABLE = re.compile(
    r"(.*\.)?(word_embeddings|tok_embeddings|wte|embed_tokens|shared|embedding)\.weight|embeddings"
)
# Byte-level BPE writes these bytes as the characters of the same number, and the rest from U+0100.
_VISIBLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_TO_BYTES = dict(enumerate(sorted(set(range(256)) - set(_VISIBLE)), 0x100))


def read_piece_table(name: str) -> VectorTable:
    repository = Repository(name, "vectors")
    try:
        pieces = _pieces(repository)
    except ModelError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError):
        problem = "cannot read the word pieces of the model's tokenizer"
        raise ModelError(problem, "Give a BPE, WordPiece or Unigram model.", name) from None
    vectors = _embeddings(repository)
    if not pieces or max(pieces) >= len(vectors):
        problem = f"the tokenizer does not fit the model's table of {len(vectors):,} vectors"
        raise ModelError(problem, "Save the model with its own tokenizer.", name)
    rows = sorted(pieces)
    return VectorTable(
        Strings.from_bytes([pieces[row][0] for row in rows]),
        np.arange(len(rows)),
        vectors[rows],
        np.array([pieces[row][1] for row in rows]),
    )


def _pieces(repository: Repository) -> dict[int, tuple[bytes, bool]]:
    """Return for each row the bytes of its piece, and whether that continues a word."""
    tokenizer = _tokenizer(repository)
    model = tokenizer["model"]
    vocabulary = model["vocab"]
    if isinstance(vocabulary, list):  # Unigram lists pieces with their scores.
        vocabulary = {piece: row for row, (piece, _) in enumerate(vocabulary)}
    special = {token["id"] for token in tokenizer.get("added_tokens", ()) if token["special"]}
    steps = json.dumps([tokenizer.get("pre_tokenizer"), tokenizer.get("decoder")])
    prefix, suffix = model.get("continuing_subword_prefix"), model.get("end_of_word_suffix")
    space = "▁".encode() if any(piece.startswith("▁") for piece in vocabulary) else b""
    byte_level, pieces = '"ByteLevel"' in steps, {}
    for piece, row in vocabulary.items():
        if row in special or re.fullmatch(r"\[unused\d+]|\[(PAD|UNK|CLS|SEP|MASK)]", piece):
            continue
        piece = piece.removesuffix(suffix or "")
        if byte_level:
            data, start = piece.translate(_TO_BYTES).encode("latin-1", "ignore"), b" "
        elif model.get("byte_fallback") and re.fullmatch(r"<0x[0-9A-F]{2}>", piece):
            data, start = bytes.fromhex(piece[3:5]), space
        else:
            data, start = piece.encode(), space
        if prefix and len(piece) > len(prefix) and piece.startswith(prefix):
            pieces[row] = data.removeprefix(prefix.encode()), True
        elif prefix or not start:
            pieces[row] = data, False
        elif data != start:
            pieces[row] = data.removeprefix(start), not data.startswith(start)
    return pieces


def _tokenizer(repository: Repository) -> dict[str, Any]:
    """Return tokenizer.json, or what it would say of an older model's vocabulary."""
    if not repository.find("tokenizer.json"):
        if path := repository.find("vocab.txt"):
            lines = path.read_text("utf-8").rstrip("\n").split("\n")
            vocabulary = {piece: row for row, piece in enumerate(lines)}
            return {"model": {"vocab": vocabulary, "continuing_subword_prefix": "##"}}
        if repository.find("vocab.json"):
            return {"model": {"vocab": repository.json("vocab.json")}, "decoder": "ByteLevel"}
    return repository.json("tokenizer.json")


def _embeddings(repository: Repository) -> Array:
    safetensors = require("safetensors", "vectors")
    require("ml_dtypes", "vectors")  # It gives NumPy bfloat16.
    for path in repository.weights():
        try:
            with safetensors.safe_open(path, "numpy") as tensors:
                for name in filter(_TABLE.fullmatch, tensors.keys()):
                    if len(tensors.get_slice(name).get_shape()) == 2:
                        table: Array = tensors.get_tensor(name)
                        return table
        except (safetensors.SafetensorError, OSError):
            remedy = "Download it again. In a clone of the model, run git lfs pull."
            raise ModelError(f"{path.name} is damaged", remedy, repository.name) from None
    raise ModelError("the model has no table of word pieces", "Give a text model.", repository.name)
