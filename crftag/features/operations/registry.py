"""The table of field operations."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from crftag.features.operations import context, resources, words
from crftag.features.operations.values import Function, Values
from crftag.features.option_types import (
    FLAG,
    NAMES,
    PATTERN,
    SIZES,
    TEXT,
    WINDOW,
    WORD,
    Option,
    real,
    whole,
)
from crftag.features.spec import Field


class Operation(NamedTuple):
    """What a field's `op` stands for.

    gives: text, test, number, bag or vectors. Only text can feed another operation.
    function: makes the function of a token's own value, which is cached for each distinct token.
    context: or makes, for each stream, the function of whole sentences.
    several: whether one input can give several values. With `n`, that takes several lengths.
    folds: whether it maps spellings to one form, and so also applies to the words of a file.
    tables: the arrays that its file becomes.
    """

    summary: str
    options: Mapping[str, Option] = {}
    function: Callable[[Field], Function] | None = None
    context: Callable[[Field], context.Context] | None = None
    gives: str = "text"
    several: bool = False
    folds: bool = False
    tables: tuple[str, ...] = ()
    has_source: bool = True


def _on_words(
    function: Callable[..., Values], summary: str, options: Mapping[str, Option] = {}, **traits: Any
) -> Operation:
    return Operation(summary, options, lambda field: partial(function, **field.options), **traits)


_OFF = FLAG.otherwise(False)
_SCALE = real(0).otherwise(1.0)

OPERATIONS = {
    "lower": _on_words(words.lower, "Lower case.", folds=True),
    "casefold": _on_words(words.casefold, "Case and compatibility forms folded.", folds=True),
    "fold_digits": _on_words(words.fold_digits, "Every digit as 0.", folds=True),
    "fold_accents": _on_words(words.fold_accents, "Letters without their accents.", folds=True),
    "replace": _on_words(
        words.replace, "Every match replaced.", {"pattern": PATTERN, "by": TEXT}, folds=True
    ),
    "prefix": _on_words(words.prefix, "The first n characters.", {"n": SIZES}),
    "suffix": _on_words(words.suffix, "The last n characters.", {"n": SIZES}),
    "ngrams": _on_words(
        words.ngrams, "Every run of n characters.", {"n": SIZES, "edges": _OFF}, several=True
    ),
    "shape": _on_words(words.shape, "X, x or d for each character."),
    "short_shape": _on_words(words.short_shape, "The shape without repeats."),
    "case": _on_words(words.case, "lower, upper, title, mixed or none."),
    "length": _on_words(
        words.length, "The number of characters.", {"max": whole(1, 1000).otherwise(20)}
    ),
    "class": _on_words(words.character_class, "The classes of the characters.", several=True),
    "script": _on_words(words.script, "The scripts of the letters.", several=True),
    "match": _on_words(
        words.match,
        "Whether a pattern is found.",
        {"pattern": PATTERN, "negate": _OFF},
        gives="test",
    ),
    "capture": _on_words(words.capture, "What a pattern finds.", {"pattern": PATTERN}),
    "split": _on_words(
        words.split, "The parts of a list.", {"separator": WORD.otherwise("|")}, several=True
    ),
    "number": _on_words(words.number, "A real value.", {"scale": _SCALE}, gives="number"),
    "position": Operation(
        "first, middle or last.", context=context.position, several=True, has_source=False
    ),
    "bag": Operation("The values in a window, in no order.", {"window": WINDOW}, gives="bag"),
    "seen": Operation(
        "Whether the value occurred earlier in the document.",
        {
            "among": WORD.otherwise(None),
            "where": NAMES.otherwise(None),
            "window": whole(1, 100_000).otherwise(1000),
        },
        context=context.Seen,
        gives="test",
    ),
    "lexicon": Operation(
        "The token's place in the entries of a list.",
        {"file": WORD, "characters": _OFF},
        context=resources.lexicon,
        several=True,
        tables=("keys", "beginnings", "classes", "names"),
    ),
    "map": Operation(
        "The word's class in a table, such as its Brown cluster.",
        {"file": WORD},
        resources.word_classes,
        tables=("keys", "classes", "names"),
    ),
    "vectors": Operation(
        "The word's vector.",
        {"file": WORD, "limit": whole(1, 10**9).otherwise(None), "scale": _SCALE, "unit": _OFF},
        gives="vectors",
        tables=("keys", "vectors"),
    ),
}


def inputs_of(field: Field) -> list[str]:
    """Return the names of the columns and fields that a field reads."""
    names = [field.source, field.options.get("among"), *field.options.get("where", ())]
    return [name for name in names if name is not None]
