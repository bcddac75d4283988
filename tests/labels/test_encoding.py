"""Which scheme and labels a model gets from partly labelled corpora, and from continuing."""

import pytest

import crftag
from crftag.errors import CorpusError, SettingsError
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
