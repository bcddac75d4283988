"""Validating the arguments of the Python API. On the command line, click does this."""

from __future__ import annotations

import os
from numbers import Integral
from typing import Any

from crftag.corpus.layout import ReadOptions, label_names_of
from crftag.errors import SettingsError


def count(name: str, value: Any, least: int = 1) -> int:
    if not _is_integer(value) or value < least:
        raise SettingsError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def threads(value: Any) -> int | None:
    return None if value is None else count("threads", value)


def reading(
    format: Any,
    encoding: Any,
    word: Any,
    label: Any,
    weight: Any = None,
    *,
    tokenize: Any,
    text: Any,
    names: Any = None,
) -> ReadOptions:
    if not isinstance(encoding, str | None):
        raise SettingsError(f"encoding must be a name, not {encoding!r:.60}")
    if not isinstance(text, str | None):
        raise SettingsError(f"text_column must be a name, not {text!r:.60}")
    word = _column("word_column", word)
    if isinstance(label, list | tuple) and label and None not in label:
        label = tuple(str(_column("label_column", each)) for each in label)
        label = label if len(label) > 1 else label[0]
    else:
        label = _column("label_column", label)
    weight = _column("weight_column", weight)
    return ReadOptions(
        format,
        encoding,
        word,
        label,
        tokenize,
        weight,
        text_column=text,
        label_names=_label_names(names),
    )


def _label_names(value: Any) -> tuple[str, ...]:
    if value is None or isinstance(value, str):
        return () if value is None else label_names_of(value)
    if not isinstance(value, list | tuple) or not all(isinstance(name, str) for name in value):
        raise SettingsError(f"label_names must be a list of names, not {value!r:.60}")
    return tuple(value)


def _column(name: str, value: Any) -> int | str | None:
    if value is None or isinstance(value, str):
        return value
    if not _is_integer(value):
        raise SettingsError(f"{name} must be a column's number or name, not {value!r:.60}")
    return int(value)


def _is_integer(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def optional_path(name: str, value: Any) -> str | None:
    return None if value is None else path(name, value)


def path(name: str, value: Any) -> str:
    text = os.fsdecode(value) if isinstance(value, str | os.PathLike) else None
    if text is None or "\0" in text:
        raise SettingsError(f"{name} must be a path, not {value!r:.60}")
    return text
