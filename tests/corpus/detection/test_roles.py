"""Reading input for a model, and taggers' output for scoring."""

import pytest

from crftag.corpus.layout import Column, Layout
from crftag.errors import CorpusError, ModelError

THREE = "Ana NP B-PER\nva V O\n"
NUMBERED = "1\tAna\tB-PER\t-\t-\n2\tva\tO\t-\t-\n"
CONLLU = "1\tAna\t_\tPROPN\tNP\t_\t2\tx\t_\t_\n2\tva\t_\tVERB\tV\t_\t0\tx\t_\t_\n"


@pytest.mark.parametrize("training", [THREE, NUMBERED, CONLLU, "B-PER Ana\nO va\n"])
@pytest.mark.parametrize(
    "text",
    [
        "Ana\nva\n",
        "Ana B-PER\nva O\n",
        "B-PER Ana\nO va\n",
        "1 Ana\n2 va\n",
        THREE,
        NUMBERED,
        CONLLU,
    ],
)
def test_a_model_of_words_finds_them_in_any_layout(corpus, training, text):
    assert corpus(text, labels="optional", model=corpus(training)).text == "Ana va"


@pytest.mark.parametrize(
    "text", ["x Ana B-PER\ny va O\n", "x Ana\ny va\n", "Ana\nva\n", "Ana B-PER\nva O\n"]
)
@pytest.mark.parametrize("how", [{"word_column": 2}, {"columns": [Column("word", 2)]}])
def test_the_model_remembers_where_its_words_were(corpus, text, how):
    model = corpus("x Ana B-PER\ny va O\n", **how)
    assert corpus(text, labels="optional", model=model).text == "Ana va"


def test_a_missing_column_is_an_error(corpus):
    model = corpus(THREE, columns=["word", "pos"])
    assert corpus("Ana NP\nva V\n", labels="optional", model=model).text == "Ana/NP va/V"
    for text, options, message in (
        ("Ana\nva\n", {}, 'reads the column "pos".*1 column'),
        ("Ana B-PER\nva O\n", {}, "column 2 holds labels"),
        ("Ana va", {"format": "text"}, 'reads the column "pos"'),
    ):
        with pytest.raises(CorpusError, match=message):
            corpus(text, labels="optional", model=model, **options)


def test_an_input_column_may_look_like_the_labels_if_it_did_in_training(corpus):
    model = corpus("Ana B-PER B-PER\nva O O\n", columns=["word", "guess"])
    assert corpus("Ana B-PER\nva O\n", labels="optional", model=model).text == "Ana/B-PER va/O"


@pytest.mark.parametrize(
    "text",
    [
        "Ana lives in Lima.\n",
        "Ana lives here\n",
        "Ana lives in Lima .\nSo do I .\n",
        "Hello world\n",
        "ANA LIVES IN LIMA\n",
        "Ana lives in Lima\nWe all like it\n",
        "It rains.\n\nWe stay.\n",
        "Hello\n\nAna lives in Lima.\n",
        "我们住在北京。\n",
    ],
)
def test_running_text_is_not_read_as_columns(corpus, text):
    with pytest.raises(CorpusError, match="--format text"):
        corpus(text, labels="optional", model=corpus(THREE))


def test_bare_words_may_have_spaces(corpus):
    read = corpus("New York\nsleeps\n\nSan Jose\n", labels="optional", model=corpus(THREE))
    assert read.sentences == [[("New York",), ("sleeps",)], [("San Jose",)]]
    with pytest.raises(CorpusError, match="expected"):
        corpus("Ana B-PER\nva\n", labels="optional", model=corpus(THREE))


def test_the_given_column_is_set_aside(corpus):
    model = corpus(THREE, columns=["word", "pos"])
    read = corpus("Ana B-PER|O NP\nva ? V\n", labels="optional", model=model, given_column=2)
    assert read.text == "Ana/NP va/V"
    assert read.blocks[0].sentences.given.to_texts() == ["B-PER|O", "?"]


def test_gold_labels_are_found_for_a_model(corpus):
    model = corpus(THREE, label_column=2)
    assert (
        corpus(THREE, model=model).text
        == corpus("Ana NP\nva V\n", model=model).text
        == "Ana/NP va/V"
    )
    assert corpus(CONLLU, model=corpus(CONLLU, label_column="xpos")).text == "Ana/NP va/V"
    with pytest.raises(CorpusError, match="none of the model's labels"):
        corpus("Ana NP\n" * 30, model=corpus(THREE))


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("Ana NP B-PER O\nva V O B-X\n", "Ana/B-PER va/O"),
        ("B-PER O\nO B-X\n", "B-PER O"),
        ("B-PER\tAna\tO\nO\tva\tB-X\n", "Ana/B-PER va/O"),
        ("1\tAna\tB-PER\t-\t-\tO\n2\tva\tO\t-\t-\tB-X\n", "Ana/B-PER va/O"),
        ("Word\tTag\nAna\tB-PER\tO\nva\tO\tB-X\n", "Ana/B-PER va/O"),
        ("Ana B-PER O\n-X- O O\nva O B-X\n", "Ana/B-PER | va/O"),
        (
            '{"tokens": ["Ana", "va"], "labels": ["B-PER", "O"], "predicted": ["O", "B-X"]}',
            "Ana/B-PER va/O",
        ),
    ],
)
def test_a_scored_file(corpus, text, read):
    scored = corpus(text, labels="scored")
    assert scored.text == read
    assert [label for block in scored.blocks for label in block.predicted.to_texts()] == [
        "O",
        "B-X",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Ana B-PER\nva O\n", "cannot be the gold"),
        (CONLLU, "GOLD PREDICTED"),
        ("a N N N/0.5123\n", "without -v"),
    ],
)
def test_a_file_without_gold_and_predictions_is_not_scored(corpus, text, message):
    with pytest.raises(CorpusError, match=message):
        corpus(text, labels="scored")


@pytest.mark.parametrize("output_format", ["same", "labels"])
@pytest.mark.parametrize(
    ("text", "options"),
    [
        (THREE, {"label_column": 2}),
        (NUMBERED, {"word_column": 2, "label_column": 3}),
        (CONLLU, {}),
        ("B-PER Ana\nO va\n", {}),
        ("sentence,word,tag\n1,Ana,B-PER\n1,va,O\n", {}),
        ('{"tokens": ["Ana", "va"], "labels": ["B-PER", "O"]}', {}),
    ],
)
def test_output_is_read_back_as_predictions(corpus, text, options, output_format):
    gold = corpus(text, **options)
    predicted = corpus(gold.written(output_format), labels="predicted", model=gold, **options)
    assert predicted.text == ("X X" if output_format == "labels" else "Ana/X va/X")


@pytest.mark.parametrize(
    ("header", "more"),
    [
        ("", " 0.652044"),
        ("", " 0.652044 _"),
        ("", " X/0.120000 O/0.880000"),
        ("# probability = 0.5 nbest = 0.5 0.25\n", " 0.652044 0.500000 X/0.120000 O/0.880000 Y Z"),
    ],
)
def test_probabilities_and_other_paths_are_not_predictions(corpus, header, more):
    output = f"{header}B-PER Ana O{more}\nO va B-X{more}\n"
    gold = corpus("B-PER Ana\nO va\n")
    assert corpus(output, labels="predicted", model=gold, label_column=1).text == "Ana/O va/B-X"
    scored = corpus(output, labels="scored")
    assert (scored.text, scored.blocks[0].predicted.to_texts()) == (gold.text, ["O", "B-X"])


def test_gold_may_be_labels_alone(corpus):
    assert corpus("B-X\nO\n", columns=[]).text == "B-X O"


def test_a_stored_layout_has_no_accident_of_saving(corpus):
    windows = "Word\tPOS\tTag\r\n" + THREE.replace(" ", "\t").replace("\n", "\r\n")
    stored = corpus(THREE).layout.to_json()
    assert corpus(windows.encode("utf-16")).layout.to_json() == stored
    for damage in (
        None,
        {},
        stored | {"label": 3},
        stored | {"inputs": "a"},
        stored | {"format": "x"},
    ):
        with pytest.raises(ModelError):
            Layout.from_json(damage)
