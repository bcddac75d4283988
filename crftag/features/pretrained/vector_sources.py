"""Telling which kind of source a name of word vectors stands for."""

from __future__ import annotations

import os
import re

from crftag.errors import TemplateError
from crftag.features.pretrained.piece_table import read_piece_table
from crftag.features.pretrained.spacy_vectors import find_pipeline, read_pipeline
from crftag.features.pretrained.vector_files import read_vector_file
from crftag.features.pretrained.vector_table import VectorTable

_PIPELINE_NAME = re.compile(r"[a-z]{2,3}_[a-z]+_[a-z]+_(sm|md|lg|trf)")
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*(?<!\.txt|\.vec|\.bin|\.zip|\.bz2)(?<!\.gz|\.xz)")
_SOURCES = "Give a file of word2vec, GloVe or fastText, a spaCy pipeline or a Hugging Face model."


def read_source(name: str, path: str, limit: int | None) -> VectorTable:
    """Read the file or folder at `path`, or else the pipeline or Hugging Face model `name`."""
    if os.path.exists(path) and not os.path.isdir(path):
        with open(path, "rb") as file:
            return read_vector_file(file, limit, strict=False)
    is_folder = os.path.isdir(path)
    if vocab := find_pipeline(path if is_folder else name):
        table = read_pipeline(vocab)
        rows = table.rows[:limit]
        vectors = table.vectors[: rows.max() + 1]
        return VectorTable(table.words.take(slice(limit)), rows, vectors)
    if is_folder:
        if not {"tokenizer.json", "vocab.txt", "vocab.json"}.intersection(os.listdir(path)):
            raise TemplateError("the folder has no pipeline's vocab and no tokenizer", _SOURCES)
        return read_piece_table(path)
    if _PIPELINE_NAME.fullmatch(name):
        remedy = f"Run python -m spacy download {name}, or give its folder."
        raise TemplateError("no spaCy pipeline of this name is installed", remedy)
    if not _HUB_NAME.fullmatch(name):
        raise TemplateError("no such file or folder", _SOURCES)
    return read_piece_table(name)
