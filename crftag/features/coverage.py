"""How much of a corpus a table of word vectors covers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from crftag import kernels
from crftag.corpus.sentences import Sentences
from crftag.features.keys import keys_of
from crftag.features.operations import vectors
from crftag.features.operations.values import decode
from crftag.features.spec import Field
from crftag.features.template.template import Template
from crftag.kernels.arrays import Array, Strings

SAMPLE_TOKENS = 200_000
# The language is judged on the commonest words of letters, if there are enough of them.
_COMMON_WORDS, _FEWEST_WORDS = 100, 30
_LEAST_LISTED = 0.6
_LEAST_COMMON = 0.4
_LARGE_TABLE, _LEAST_LISTED_IF_LARGE = 300_000, 0.93  # of ten times as many words
_END_OF_LATIN = "\u0250"


@dataclass(frozen=True)
class Coverage:
    """listed: the share of tokens that have a vector of their own, in some case.

    split: the share that have one only from their pieces.
    """

    source: str
    listed: float
    split: float
    other_language: bool

    @property
    def summary(self) -> str:
        return (
            f"The vectors of {self.source} cover {self.listed:.1%} of the tokens, "
            f"and {self.split:.1%} more by their pieces."
        )

    @property
    def warning(self) -> str:
        return (
            f"The vectors of {self.source} seem to be for another language: the corpus's "
            "commonest words are rare in them or missing. Check the source and the word column."
        )


def add_to_sample(sample: Counter[str], template: Template, sentences: Sentences) -> None:
    """Count the words at the start of a corpus, if the template has vectors to report on."""
    words = template.words_of(sentences)
    if words is not None and _fields(template) and sample.total() < SAMPLE_TOKENS:
        ids, distinct = kernels.text.intern(words)
        for word, count in zip(decode(distinct, True), np.bincount(ids).tolist(), strict=True):
            sample[word] += count


def _fields(template: Template) -> list[Field]:
    return list(filter(vectors.is_standardized, template.fields.values()))


def coverage_of(template: Template, sample: Counter[str]) -> tuple[Coverage, ...]:
    return tuple(_coverage(field, sample) for field in _fields(template)) if sample else ()


def _coverage(field: Field, sample: Counter[str]) -> Coverage:
    words, counts = map(list, zip(*sample.most_common(), strict=True))
    listed = vectors.whole_word_rows(field.tables, words) >= 0
    unknown, split = np.flatnonzero(~listed), np.zeros(len(words), bool)
    for pieces in vectors.split_words(field.tables, [words[at] for at in unknown]):
        split[unknown[pieces.words]] = True
    common = [word for word in words if word.isalpha()]
    return Coverage(
        field.options["file"],
        float(np.average(listed, weights=counts)),
        float(np.average(split, weights=counts)),
        len(common) >= _FEWEST_WORDS and _is_other_language(field.tables, common),
    )


def _is_other_language(tables: Mapping[str, Array], words: list[str]) -> bool:
    """A large table lists the common words of many languages, but ranks only its own highly."""
    if not len(tables["common"]) and len(tables["keys"]) >= _LARGE_TABLE:
        listed = vectors.whole_word_rows(tables, words[: 10 * _COMMON_WORDS]) >= 0
        return bool(listed.mean() < _LEAST_LISTED_IF_LARGE)
    words = words[:_COMMON_WORDS]
    if len(tables["common"]):
        keys = keys_of(Strings.from_texts(word.lower() for word in words))
        if np.isin(keys, tables["common"]).mean() < _LEAST_COMMON:
            return True
    # Outside the Latin script, tables of pieces spell even common words by syllables.
    count, covered = np.zeros(len(words)), np.zeros(len(words))
    for pieces in vectors.split_words(tables, words):
        count[pieces.words] += 1
        covered[pieces.words] += pieces.sizes
    sizes = np.array([len(word.encode()) for word in words])
    spelled = (covered >= sizes) & (sizes >= 3 * count) & [max(w) >= _END_OF_LATIN for w in words]
    return bool(((vectors.whole_word_rows(tables, words) >= 0) | spelled).mean() < _LEAST_LISTED)
