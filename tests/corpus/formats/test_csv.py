"""Reading and writing CSV."""

import csv
import io

import pytest

from crftag.corpus import reading
from crftag.corpus.converting import Converter
from crftag.errors import CorpusError


def test_the_latest_predictions_in_csv_are_scored(corpus):
    text = "sentence,word,Klasse,predicted,Confidence,predicted\n1,a,B-X,O,0.500,B-X\n"
    layout = corpus(text, "a.csv", labels="scored").layout
    assert (layout.label, layout.predicted) == (2, 5)


@pytest.mark.parametrize(
    "text",
    [
        "sentence_id,word,label\n1,Ana,B-PER\n1,va,O\n2,ya,O\n",
        "sep=;\nLabel;Token;Sent\nB-PER;Ana;a\n;;\nO;va;a\nO;ya;b\n",
        '"","sentence","word","tag"\n0,"1","Ana","B-PER"\n1,"1","va","O"\n2,"2","ya","O"\n',
        "word, tag\nAna, B-PER\nva, O\n,\nya, O\n",
        "Satz;Wort;Klasse\n1;Ana;B-PER\n1;va;O\n2;ya;O\n",
        "1,Ana,B-PER\n1,va,O\n2,ya,O\n",
        "Ana,B-PER\nva,O\n\nya,O\n",
        "Export, March\n\nsentence,word,tag,\n1,Ana,B-PER,\n1,va,O,\nsentence,word,tag,\n1,ya,O,\n",
    ],
)
def test_csv(corpus, text):
    assert corpus(text, name="a.csv").text == "Ana/B-PER va/O | ya/O"
    assert corpus(text, name="a.csv", labels="optional").text == "Ana va | ya"


def test_csv_output_has_one_more_column(corpus):
    read = corpus('sentence,word\r\n1,","\r\n2,b\r\n', labels="optional")
    assert read.written(labels=",,") == 'sentence,word,predicted\r\n1,",",","\r\n2,b,","\r\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('sentence,word,tag\n1,",O\n', ":2: a quote is not closed"),
        ("sentence,word,tag\n1,,,O\n", ":2: expected 3 columns, found 4"),
        ("sentence,word,tag\n1,a,O\n1,,O\n", ":3: the word is empty"),
        ("sentence,word,pos,tag\n1,a,N,\n", ":2: the label is empty"),
        ("word,tag\n" + "a,O\n" * 300, "where a sentence ends"),
    ],
    ids=lambda value: value[:20],
)
def test_a_faulty_file_is_refused(corpus, text, message):
    with pytest.raises(CorpusError, match=message):
        corpus(text, format="csv")


NOTED = 'sentence,note,word,label\n1,"a, b\n\n""c""",Ana,B-X\n1,,va,O\n2,"d\ne",ya,O\n'


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_cell_that_is_not_read_may_hold_line_breaks(corpus, newline):
    read = corpus(NOTED.replace("\n", newline), "a.csv")
    assert read.text == "Ana/B-X va/O | ya/O"
    rows = list(csv.reader(io.StringIO(read.written().replace(newline, "\n"))))
    assert [row[:-1] for row in rows] == list(csv.reader(io.StringIO(NOTED)))
    assert [row[-1] for row in rows] == ["predicted", "X", "X", "X"]


@pytest.mark.parametrize("block_tokens", range(1, 9))
@pytest.mark.parametrize(
    "text", [NOTED, "word,note,label\n" + 'a,"b\nc\nd",B-X\n\ne,"f\ng",O\n\n' * 3]
)
def test_rows_of_several_lines_are_converted_wherever_a_block_ends(tmp_path, text, block_tokens):
    path = tmp_path / "a.csv"
    path.write_text(text)
    blocks = reading.read(path, block_tokens=block_tokens)
    converted = b"".join(Converter(None, "iobes", None).convert(blocks))
    assert converted.decode() == text.replace("B-X", "S-X")


@pytest.mark.parametrize(
    "rows",
    [
        '1,a,",O\n1,b,X,O\n1,c,",O\n',
        '1,"a\nb",X,O\n',
        '1,a,"X\n',
        '1,a,"X"Y,O\n1,b,X,O\n',
        '1,a,"' + "\n" * 100 + '",O\n',
    ],
)
def test_a_stray_quote_swallows_no_row(corpus, rows):
    with pytest.raises(CorpusError, match=":3: a quote is not closed"):
        corpus("sentence,word,pos,label\n1,z,X,O\n" + rows, "a.csv")
