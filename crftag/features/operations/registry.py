"""The table of field operations."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from crftag.features.operations import context, encoder, resources, vectors, words
from crftag.features.operations.values import DenseFunction, Function, Result
from crftag.features.option_types import (
    BOOLEAN,
    NAMES,
    NONEMPTY_TEXT,
    PATTERN,
    SIZES,
    TEXT,
    WINDOW,
    Option,
    choice,
    integer,
    real,
)
from crftag.features.spec import Field


class Dense(NamedTuple):
    """function: builds, for each stream, the function that gives each token a vector.

    width: the number of dimensions of those vectors.
    """

    function: Callable[[Field], DenseFunction]
    width: Callable[[Field], int]


class Operation(NamedTuple):
    """An operation that a field can name as its `op`.

    function: builds a function of one token's value, which is cached for each distinct token.
    context: or builds, for each stream, a function of whole sentences.
    dense: or, if its values are vectors, how they are computed.
    value_type: text, test, number, bag or vectors. Only text can be the input of an operation.
    multi_valued: whether one input can give several values. A list of lengths in `n` also does.
    folds: whether it normalises words, and so is also applied to the words of a resource file.
    tables: the names of the arrays that store its resource file.
    prepare: completes a new field that names no file, given the template's folder.
    check: raises ValueError if a stored field's tables are inconsistent.
    since: the version of the model file that first had this operation.
    """

    summary: str
    options: Mapping[str, Option] = {}
    function: Callable[[Field], Function] | None = None
    context: Callable[[Field], context.ContextFunction] | None = None
    dense: Dense | None = None
    value_type: str = "text"
    multi_valued: bool = False
    folds: bool = False
    tables: tuple[str, ...] = ()
    prepare: Callable[[Field, str], Field] | None = None
    check: Callable[[Field], None] = resources.check_tables
    has_source: bool = True
    since: int = 1


def _on_words(
    function: Callable[..., Result], summary: str, options: Mapping[str, Option] = {}, **traits: Any
) -> Operation:
    def bound(field: Field) -> Function:
        return partial(function, **field.options) if options else function

    return Operation(summary, options, bound, **traits)


_OFF = BOOLEAN.with_default(False)
_SIDE = choice("before", "after")
_SCALE = real(0).with_default(1.0)

OPERATIONS = {
    "lower": _on_words(words.lower, "Lower case.", folds=True),
    "casefold": _on_words(words.casefold, "Case and compatibility forms folded.", folds=True),
    "fold_digits": _on_words(words.fold_digits, "Every digit as 0.", folds=True),
    "fold_accents": _on_words(words.fold_accents, "Letters without their accents.", folds=True),
    "replace": _on_words(
        words.replace, "Every match replaced.", {"pattern": PATTERN, "by": TEXT}, folds=True
    ),
    "strip_punctuation": _on_words(
        words.strip_punctuation, "The word without punctuation at its ends.", folds=True, since=2
    ),
    "punctuation": _on_words(
        words.punctuation, "The punctuation at one end of the word.", {"side": _SIDE}, since=2
    ),
    "prefix": _on_words(words.prefix, "The first n characters.", {"n": SIZES}),
    "suffix": _on_words(words.suffix, "The last n characters.", {"n": SIZES}),
    "ngrams": _on_words(
        words.ngrams, "Every run of n characters.", {"n": SIZES, "edges": _OFF}, multi_valued=True
    ),
    "shape": _on_words(words.shape, "X, x or d for each character."),
    "short_shape": _on_words(words.short_shape, "The shape without repeats."),
    "case": _on_words(words.case, "lower, upper, title, mixed or none."),
    "length": _on_words(
        words.length, "The number of characters.", {"max": integer(1, 1000).with_default(20)}
    ),
    "class": _on_words(words.character_class, "The classes of the characters.", multi_valued=True),
    "script": _on_words(words.script, "The scripts of the letters.", multi_valued=True),
    "match": _on_words(
        words.match,
        "Whether a pattern is found.",
        {"pattern": PATTERN, "negate": _OFF},
        value_type="test",
    ),
    "capture": _on_words(words.capture, "What a pattern finds.", {"pattern": PATTERN}),
    "split": _on_words(
        words.split,
        "The parts of a list.",
        {"separator": NONEMPTY_TEXT.with_default("|")},
        multi_valued=True,
    ),
    "number": _on_words(words.number, "A real value.", {"scale": _SCALE}, value_type="number"),
    "position": Operation(
        "first, middle or last.", context=context.position, multi_valued=True, has_source=False
    ),
    "quantile": Operation(
        "Which of some equal parts of the sentence the token is in.",
        {"parts": integer(2, 100).with_default(10)},
        context=context.quantile,
        has_source=False,
        since=2,
    ),
    "count": Operation(
        "How many earlier or later tokens of the sentence have a value.",
        {"side": _SIDE, "max": integer(1, 1000).with_default(5)},
        context=context.count,
        since=2,
    ),
    "nearest": Operation(
        "The value at the nearest earlier or later token of the sentence that has one.",
        {"side": _SIDE, "where": NAMES.with_default(None)},
        context=context.nearest,
        since=2,
    ),
    "bag": Operation("The values in a window, in no order.", {"window": WINDOW}, value_type="bag"),
    "seen": Operation(
        "Whether the value occurred earlier in the document.",
        {
            "among": NONEMPTY_TEXT.with_default(None),
            "where": NAMES.with_default(None),
            "window": integer(1, 100_000).with_default(1000),
        },
        context=context.SeenBefore,
        value_type="test",
    ),
    "lexicon": Operation(
        "The token's place in the entries of a list.",
        {"file": NONEMPTY_TEXT, "characters": _OFF},
        context=resources.lexicon,
        multi_valued=True,
        tables=("keys", "beginnings", "classes", "names"),
    ),
    "map": Operation(
        "The word's class in a table, such as its Brown cluster.",
        {"file": NONEMPTY_TEXT},
        resources.word_classes,
        tables=("keys", "classes", "names"),
    ),
    "vectors": Operation(
        "The word's vector.",
        {
            "file": NONEMPTY_TEXT,
            "limit": integer(1, 10**9).with_default(None),
            "scale": _SCALE,
            "unit": _OFF,
            "standardize": BOOLEAN.with_default(None),
        },
        dense=Dense(vectors.token_vectors, vectors.width),
        check=vectors.check,
        value_type="vectors",
        tables=("keys", "vectors"),
    ),
    "encoder": Operation(
        "The token's vector in its sentence, from a pretrained encoder.",
        {
            "name": NONEMPTY_TEXT,
            "revision": NONEMPTY_TEXT.with_default(None),
            "fingerprint": NONEMPTY_TEXT.with_default(None),
            "layer": integer(1, 1000).with_default(None),
            "scale": real(0).with_default(8.0),
        },
        dense=Dense(encoder.token_vectors, encoder.width),
        value_type="vectors",
        tables=("mean", "deviation"),
        prepare=encoder.prepared,
        check=encoder.check,
        since=2,
    ),
}


def inputs_of(field: Field) -> list[str]:
    """Return the names of the columns and fields that a field reads."""
    names = [field.source, field.options.get("among"), *field.options.get("where", ())]
    return [name for name in names if name is not None]
