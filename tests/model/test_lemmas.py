"""The labels of a layer of lemmas, against trying every edit on every word."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crftag.kernels.arrays import Strings
from crftag.model.lemmas import Lemmatizer

WORD = st.text("abA1", min_size=1, max_size=4)
STEMS = st.lists(WORD, min_size=2, max_size=3)
AFFIX = st.text("ab", max_size=2)


@st.composite
def corpora(draw):
    pairs = Counter(draw(st.lists(st.tuples(WORD, WORD), max_size=4)))
    for start, old, new in draw(st.lists(st.tuples(AFFIX, AFFIX, AFFIX), min_size=1, max_size=8)):
        pairs.update((start + stem + old, stem + new) for stem in draw(STEMS))
    return pairs


@given(corpora(), corpora())
def test_every_pair_of_the_corpus_has_a_label_that_gives_it_back(pairs, more):
    first = Lemmatizer.learn(pairs)
    continued = Lemmatizer.from_stored(Lemmatizer.learn(more, first).to_stored())
    for lemmas, corpus in ((first, pairs), (continued, more)):
        for word, lemma in corpus:
            assert lemmas.lemma_of(word, lemmas.label_of(word, lemma)) == lemma
    for word, lemma in pairs:
        assert continued.lemma_of(word, first.label_of(word, lemma)) == lemma


@given(corpora(), st.lists(st.text("abA1", min_size=1, max_size=6), min_size=30, max_size=60))
def test_the_allowed_labels_are_those_that_apply(pairs, words):
    lemmas = Lemmatizer.learn(pairs)
    labels = [*lemmas.edits, "listed1", "listed2"]
    sets, choices = lemmas.allowed(Strings.from_texts(words), labels)
    for word, row in zip(words, sets[choices].tolist(), strict=True):
        listed = len(lemmas.listed.get(word.lower(), ()))
        expected = [not listed and edit.applies_to(word) for edit in lemmas.edits.values()]
        expected += [listed > 0, listed > 1]
        assert row == (expected if any(expected) else [True] * len(labels))


def test_an_irregular_word_lists_all_its_lemmas_commonest_first():
    counts = {("saw", "saw"): 1, ("Saw", "see"): 3, ("cats", "cat"): 1, ("dogs", "dog"): 1}
    lemmas = Lemmatizer.learn(Counter(counts))
    assert (list(lemmas.edits), lemmas.listed) == (["lower;-s>-"], {"saw": ["see", "saw"]})


@pytest.mark.parametrize(
    "text",
    [
        b"{",
        b'{"edits": [["sideways"]], "listed": {}}',
        b'{"edits": [["lower", 1]], "listed": {}}',
        b'{"edits": [], "listed": {"a": []}}',
        b'{"edits": [], "listed": {"a": [null]}}',
    ],
)
def test_a_damaged_section_is_refused(text):
    with pytest.raises((ValueError, TypeError)):
        Lemmatizer.from_stored(np.frombuffer(text, np.uint8))
