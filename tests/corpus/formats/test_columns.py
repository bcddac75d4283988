"""The dialects of column files."""

import pytest

from crftag.corpus.layout import Column
from crftag.errors import CorpusError

CLEAN = "Ana\tB-PER\nva\tO\n\nya\tO\n"
READ = "Ana/B-PER va/O | ya/O"


@pytest.mark.parametrize(
    "text",
    [
        "Ana\tB-PER\rva\tO\r\rya\tO\r",
        "Ana\tB-PER\r\r\nva\tO\r\r\n\r\r\nya\tO\r\r\n",
        "Ana\tB-PER\t\nva\tO\t\n\t\t\nya\tO\t\n\x1a",
        "Ana \t B-PER\nva\tO\n\nya\tO\n",
        "Ana\t\tB-PER\nva\t\t\tO\n\nya\t\tO\n",
        "Ana\tB-PER\nva O\n\nya\tO\n",
        "  Ana B-PER\n  va  O\n\n  ya  O\n",
        '"Ana"\t"B-PER"\n"va"\t"O"\n\n"ya"\t"O"\n',
        "My corpus\t\n\t\nAna\tB-PER\nva\tO\n\nya\tO\n",
        "Export of March\n\nAna B-PER\nva O\n\nya O\n",
        "Export of March\nToken\tLabel\nAna\tB-PER\nva\tO\n\nya\tO\n",
        "word tag\n\nAna B-PER\nva O\nword tag\nya O\n",
        "#word\ttag\nAna\tB-PER\nva\tO\n\nya\tO\n",
        "Tag\tWord\nB-PER\tAna\nO\tva\n\nO\tya\n",
        "# sentence\nAna B-PER\nva O\n\n# 2\nya O\n\n# the end\n",
        "#begin document (a); part 0\nAna B-PER\nva O\n\nya O\n\n#end of it\n",
        '"# text = ""Ana"""\t\nAna\tB-PER\n# a note\nva\tO\n\nya\tO\n',
        "# id 1\tdomain=es\nAna\tB-PER\nva\tO\n\n#\tsource\nya\tO\n",
        "Ana;B-PER\nva;O\n\nya;O\n",
        "1 Ana B-PER\n2 va O\n\n1 ya O\n",
        "0\tAna\tB-PER\n1\tva\tO\n0\tya\tO\n",
        "1\tAna\tB-PER\n2\tva\tO\n\n3\tya\tO\n",
        "1-2\tAnava\t_\n1\tAna\tB-PER\n2\tva\tO\n\n1\tya\tO\n",
        "1\tAna\tB-PER\t-\tkim\n2\tva\tO\t-\t-\n\n1\tya\tO\t-\t-\n",
        "B-PER Ana\nO va\nO -DOCSTART-\nO ya\n",
        "sentence_id\tword\tlabel\n1\tAna\tB-PER\n1\tva\tO\n2\tya\tO\n",
    ],
)
def test_a_dialect_reads_as_the_clean_file(corpus, text):
    model = corpus(CLEAN)
    assert corpus(text).text == model.text == READ
    assert corpus(text, labels="optional", model=model).text == "Ana va | ya"


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("1 NUM\n2 NUM\n3 NUM\n", "1/NUM 2/NUM 3/NUM"),
        ("1 CD B-NP\n\nhe PRP B-NP\n", "1/B-NP | he/B-NP"),
        ("word POS\nhere ADV\n", "word/POS here/ADV"),
        ("I PRON\n\nO INTJ\n", "I/PRON | O/INTJ"),
        ("# # B-NP\n200 CD I-NP\n", "#/B-NP 200/I-NP"),
        ("#a B-X\n#b O\n", "#a/B-X #b/O"),
        (" \tO\na\tO\n", " /O a/O"),
        ("a\tO\n\ufeff\tO\n", "a/O \ufeff/O"),
        ('""""\tO\n""\tO\n"hi"\tO\n', '"/O ""/O "hi"/O'),
        ("New York\tB-LOC\nSan Jose\tB-LOC\n", "New York/B-LOC San Jose/B-LOC"),
        ("How WRB ADV\tADV\nis VBZ AUX\tVERB\n", "How/ADV is/VERB"),
        ("the at\ndog nn\n. .\n", "the/at dog/nn ./."),
    ],
)
def test_tokens_that_look_like_something_else(corpus, text, read):
    assert corpus(text).text == read


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\nb O\nc O\n", ":1: expected 2 columns, found 1"),
        ("New York\nb\tO\nc\tO\n", ":1: expected 2 columns, found 1"),
        ("a O\n\n#rain\nc O\n", ":3: expected 2 columns, found 1"),
        ("a N O\n\n# O\nc N O\n", ":3: expected 3 columns, found 2"),
        ("a O\nNew York B-LOC\nc O\n", ":2: .*separate the columns with tabs"),
        ("a\tO\n\tO\n", ":2: the word is empty"),
        ("a O\n" * 2000 + "b\n", ":2001: expected 2 columns"),
        ("word\tpos\ttag\na\tN\t\nb\tV\t\n", ":2: the label is empty"),
        ("\n" * 30_000 + "a N O\n", "hold no token"),
        ("a\nb\n", ":1: expected a word and a label"),
        ("Ana lives in Lima.\n", ":1: this looks like running text.*--format text"),
        ("the dog barks at us\nit rains\nwe all go home\n", "running text"),
        ("".join(f"{n // 3} word O\n" for n in range(9)), "does not count the tokens"),
        ("".join(f"N w{n}\n" for n in range(1200)), "look like words.*--label-column"),
    ],
    ids=lambda value: value[:20],
)
def test_a_faulty_file_is_refused(corpus, text, message):
    with pytest.raises(CorpusError, match=message):
        corpus(text)


def test_columns_are_found_by_order_place_name_and_flag(corpus):
    text = "1 Ana x NP B-PER\n2 va y V O\n"
    assert corpus(text, columns=["word", "pos"]).text == "Ana/x/B-PER va/y/O"
    assert corpus(text, columns=[Column("word", 2), Column("pos", 4)]).text == "Ana/NP/B-PER va/V/O"
    assert corpus(text, columns=[Column(None)] * 2, label_column=3).text == "Ana/NP/x va/V/y"
    assert corpus(text, word_column="3", label_column="-2").text == "x/NP y/V"
    assert corpus("pos word tag\nNP Ana O\n", columns=["word", "pos"]).text == "Ana/NP/O"
    assert corpus(text).blocks[0].column(-2).to_texts() == ["NP", "V"]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (["word", "pos"], 'reads the column "pos", but the input has 2 columns'),
        ([Column("word", 1), Column("tag", 2)], "holds the labels"),
        ([Column("word", 3)], "at place 3"),
        ([Column(None)] * 2, "2 input columns"),
    ],
)
def test_a_template_may_read_neither_the_label_nor_a_missing_column(corpus, columns, message):
    with pytest.raises(CorpusError, match=message):
        corpus(CLEAN, columns=columns)


def test_weights_and_documents(corpus):
    read = corpus("a O\n\n# weight = 2.5\n\nb O\n\n-DOCSTART- O\n\nc O\n\n# newdoc\nd O\n")
    assert read.each("weights", 1) == [1, 2.5, 1, 1]
    assert read.each("documents", False) == [True, False, True, True]
    weighted = corpus("a O 2\nb O 2\n\nc O 0\n", weight_column=3)
    assert (weighted.text, weighted.each("weights", 1)) == ("a/O b/O | c/O", [2, 0])
    for text, message in (("a O 2\nb O 1\n", ":2: the weight changes"), ("a O nan\n", ":1: .*nan")):
        with pytest.raises(CorpusError, match=message):
            corpus(text, weight_column=3)


def test_output_repeats_the_input(corpus):
    read = corpus("\ufeff# a = 1\r\nAna  B-PER \r\n\r\n-DOCSTART- O\r\nva O", labels="optional")
    assert read.written() == "\ufeff# a = 1\r\nAna  B-PER X\r\n\r\n-DOCSTART- O\r\nva O X\r\n"
    assert read.written("labels") == "X\n\nX\n\n"
    assert read.written("slash") == "Ana/X\nva/X\n"
    words = corpus("a\nb\n\nc\n", labels="optional")
    assert words.written(extra=True) == "# h\na\tX\t0.5\nb\tX\t0.5\n\n# h\nc\tX\t0.5\n"


def test_the_sentences_of_two_files_stay_apart(corpus, tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("a")
    assert corpus([path, path], labels="optional").written() == "a\tX\n\na\tX\n"


def test_one_sentence_can_be_picked(corpus):
    read = corpus("a O\n\n# id = 2\nb O\nc O\n\nd O\n\n")
    read.blocks = [read.blocks[0].select(1)]
    assert read.written() == "# id = 2\nb O X\nc O X\n\n"
