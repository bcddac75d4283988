"""A list of sentences is not tagged as one sentence, and tokens may still have extra columns."""

import pytest

import crftag
from crftag.errors import CorpusError


@pytest.fixture(scope="module")
def model():
    return crftag.train([(["Ana", "lives", "in", "Lima"], ["B-PER", "O", "O", "B-LOC"])])


@pytest.mark.parametrize(
    "sentences",
    [
        [["Ana", "lives", "in", "Lima"]],
        [("Ana", "lives", "in", "Lima", ".")],
        [["Osk", "took", "that", "ferry"]],
        [["Ana", "lives"], ["Ben", "runs"]],
        [["Ana", "lives", "."], ["Ben", "runs", "."]],
        [["Ana"], ["Ben", "runs"]],
        [[("Ana", "NNP"), ("lives", "VBZ")]],
        [[{"word": "Ana"}]],
    ],
)
def test_sentences_are_refused(model, sentences):
    for method in (model.tag, model.spans, model.marginals, lambda given: model.nbest(given, 2)):
        for given in (sentences, iter(sentences)):
            with pytest.raises(CorpusError, match="tag_many"):
                method(given)


@pytest.mark.parametrize(
    "rows", [[["Osk", "left"]], [["Osk", "left"], ["Ben", "ran"]], [["9", "OAK"], ["4", "ELM"]]]
)
def test_lists_that_may_be_sentences_cause_a_warning(model, rows, recwarn):
    assert model.tag(list(map(tuple, rows))) == model.tag([row[0] for row in rows])
    assert not recwarn
    with pytest.warns(UserWarning, match="tag_many") as caught:
        assert len(model.tag(rows)) == len(rows)
    assert caught[0].filename == __file__


@pytest.mark.filterwarnings("ignore:each inner list")
@pytest.mark.parametrize("kind", [list, tuple])
@pytest.mark.parametrize(
    "rows",
    [
        [["Ana"], ["lives"]],
        [["Ana", "NNP"]],
        [["Ana", "NNP", "B-NP", "B-PER"]],
        [["Ana", "noun"], ["lives", "verb"]],
        [["Ana", "ana"], ["lives", "live"], ["in", "in"]],
        [["went", "go", "VERB"], ["in", "in", "ADP"]],
        [["Ana", 0, 3], ["lives", 4, 9]],
    ],
)
def test_tokens_with_extra_columns_are_tagged(model, kind, rows):
    assert model.tag(list(map(kind, rows))) == model.tag([row[0] for row in rows])


def test_strings_that_may_be_texts_cause_a_warning(model, recwarn):
    assert len(model.tag(["Ana", "lives", "in", "Port Elvan"])) == 4
    assert not recwarn
    with pytest.warns(UserWarning, match="parse_many"):
        model.tag(["Ana lives in Lima.", "Osk left."])
