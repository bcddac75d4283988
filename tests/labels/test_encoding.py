"""Which scheme and labels a model gets from partly labelled corpora, and from continuing."""

import itertools

import numpy as np
import pytest

import crftag
from crftag.errors import CorpusError, SettingsError
from crftag.kernels.arrays import offsets_of
from crftag.labels import encoding, schemes
from tests.training.runs import parameters, train

IOB1, IOB2, BMES = "I-X I-X B-X O I-Y", "B-X I-X O B-Y I-Y", "B-X M-X E-X O S-Y"


def corpus(*sentences):
    return [([f"w{label}" for label in each.split()], each.split()) for each in sentences]


def continued(old, new, learn_scheme="corpus", **settings):
    first = train(corpus(old), learn_scheme=learn_scheme, max_iter=2)
    return parameters(crftag.train(corpus(new), init=first, max_iter=2, **settings))


@pytest.mark.parametrize(
    ("sentences", "scheme"),
    [
        (["I-X B-X O I-Y ?"], "iob1"),
        (["O O", "I-X B-X O I-Y ?"], "iob1"),
        (["? I-X O B-X ?"], "iob2"),
        (["I-X E-X I-X O ? I-Y"], "ioe1"),
    ],
)
def test_the_scheme_shows_in_partly_labelled_sentences(sentences, scheme):
    assert (
        parameters(train(corpus(*sentences), unknown_label="?", max_iter=0)).labels.scheme == scheme
    )


@pytest.mark.parametrize(
    ("old", "new", "scheme"),
    [
        (BMES, "B-Z E-Z O", "bmes"),
        (BMES, "B-X ?", "bmes"),
        (IOB2, "? I-X ? O ? I-Y", "iob2"),
        (IOB1, "I-Z O", "iob1"),
        (IOB2, "S-X B-X E-X O", "iobes"),
        ("O O", IOB2, "iob2"),
        ("NOUN VERB", IOB2, "none"),
    ],
)
@pytest.mark.parametrize("learnt", ["corpus", "iobes"])
def test_a_continued_model_keeps_its_scheme_unless_the_labels_break_it(old, new, scheme, learnt):
    assert continued(old, new, learnt, unknown_label="?").labels.scheme == scheme


@pytest.mark.parametrize("learnt", ["corpus", "iobes"])
def test_another_spelling_makes_no_new_labels(learnt):
    same, other = continued(IOB2, "B-X I-X O", learnt), continued(IOB2, "B_X I_X o", learnt)
    assert other.labels == same.labels


def test_what_cannot_be_continued_is_refused():
    with pytest.raises(CorpusError, match="no token has a known label"):
        continued(IOB2, "? ?", unknown_label="?")
    with pytest.raises(CorpusError, match=r'such as "\?"'):
        continued(IOB2, "B-X ?")
    first = train(corpus(IOB2), max_iter=2)
    for setting in ({"learn_scheme": "iobes"}, {"hash_bits": 4}):
        with pytest.raises(SettingsError, match="differs"):
            crftag.train(corpus(IOB2), init=first, **setting)
    again = crftag.train(corpus(IOB2), "ner", init=first, max_iter=2)
    assert again.training["settings"]["learn_scheme"] == "corpus"


def encoded(tags, scheme, target):
    names = sorted(set(tags) - {"?"})
    ids = np.array([encoding.UNKNOWN if tag == "?" else names.index(tag) for tag in tags], np.int32)
    found, candidates = encoding.encode(names, ids, np.array([0, len(tags)]), scheme, target)
    sets = [[found.learnt[i]] if i >= 0 else np.array(found.learnt)[candidates[~i]] for i in ids]
    return [
        "?" if tag == "?" else "|".join(sorted(each)) for tag, each in zip(tags, sets, strict=True)
    ]


def test_a_label_beside_an_unknown_one_may_or_may_not_end_its_span():
    tags = ["B-X", "?", "I-X", "O", "B-X", "I-X", "?"]
    assert encoded(tags, "iob2", "iobes") == ["B-X|S-X", "?", "E-X", "O", "B-X", "E-X|I-X", "?"]


@pytest.mark.parametrize(("source", "target"), [*itertools.permutations(schemes.SCHEMES[:5], 2)])
def test_learnt_labels_are_the_same_spans_in_another_scheme(source, target):
    rng = np.random.default_rng(0)
    offsets = offsets_of(rng.integers(1, 7, 80))
    raw = rng.integers(0, 5, offsets[-1]).astype(np.int32)
    names, ids = schemes.convert(["O", "B-X", "I-X", "B-Y", "I-Y"], raw, offsets, "iob2", source)
    expected_names, expected = schemes.convert(names, ids, offsets, source, target)
    found, _ = encoding.encode(names, ids, offsets, source, target)
    assert [found.learnt[i] for i in ids] == [expected_names[i] for i in expected]
