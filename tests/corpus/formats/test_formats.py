"""Each format other than plain columns: what is read, what is refused, what is written."""

import csv
import io
import json

import pytest

from crftag.corpus import reading
from crftag.corpus.converting import Converter
from crftag.corpus.formats import conllu
from crftag.corpus.formats.echo import Tagged
from crftag.errors import CorpusError
from crftag.kernels.arrays import Strings

CONLLU = (
    "# text = del mar\n"
    "1-2\tdel\t_\t_\t_\t_\t_\t_\t_\t_\n"
    "1\tde\tde\tADP\tS\t_\t3\tcase\t_\t_\n"
    "2\tel\tel\tDET\tD\t_\t3\tdet\t_\tA=b\n"
    "2.1\tx\t_\t_\t_\t_\t_\t_\t_\t_\n"
    "3\tmar azul\tmar\tNOUN\tN\t_\t0\troot\t_\t_\n\n"
)


def test_conllu_columns_go_by_name(corpus):
    assert corpus(CONLLU).text == "de/ADP el/DET mar azul/NOUN"
    assert (
        corpus(CONLLU, columns=["lemma", "upos"], label_column="XPOS").text
        == "de/ADP/S el/DET/D mar/NOUN/N"
    )
    plus = "# global.columns = FORM NE:TYPE\n#a\tB-X\n# note\nb\tO\n"
    assert corpus(plus, label_column="NE:TYPE").text == "#a/B-X b/O"
    with pytest.raises(CorpusError, match="UPOS, which holds the labels"):
        corpus(CONLLU, columns=["word", "upos"])


def test_conllu_output_changes_only_the_label(corpus):
    text = "\ufeff" + CONLLU.replace("\n", "\r\n")
    expected = text.replace("\tADP", "\tX").replace("\tDET", "\tX").replace("\tNOUN", "\tX")
    assert corpus(text, labels="optional").written() == expected
    lines = corpus(CONLLU, labels="optional").written(extra=True).splitlines()
    assert lines[1] == "# h"
    assert [line.split("\t")[-1] for line in lines[2:7]] == [
        "_",
        "P=0.5",
        "A=b|P=0.5",
        "_",
        "P=0.5",
    ]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_tagging_conllu_again_replaces_the_values_of_the_first_run(corpus, newline):
    def written(text, names, value):
        (block,) = corpus(text.replace("\n", newline), labels="optional").blocks
        extra = [Strings.from_texts([value])] * len(names)
        headers = Strings.from_texts([f"# probability = {value}{newline}# nbest = {value}"])
        output = conllu.write(block, Tagged(Strings.from_texts(["X"]), extra, headers, names))
        return output.decode().replace(newline, "\n")

    row = "1\ta\t_\tX\t_\t_\t0\troot\t_\tBest=own|P=own"
    first = written(f"# text = a\n{row}\n\n", ["Confidence", "P[A]", "Best1", "Best2"], "0.1")
    assert written(first, ["Confidence", "P[B]", "Best1"], "0.9") == (
        "# text = a\n# probability = 0.9\n# nbest = 0.9\n"
        f"{row}|Confidence=0.9|P[B]=0.9|Best1=0.9\n\n"
    )


def test_the_latest_predictions_in_csv_are_scored(corpus):
    text = "sentence,word,Klasse,predicted,Confidence,predicted\n1,a,B-X,O,0.500,B-X\n"
    layout = corpus(text, "a.csv", labels="scored").layout
    assert (layout.label, layout.predicted) == (2, 5)


def test_names_do_not_overwrite_parts_of_speech(corpus):
    read = corpus(CONLLU, labels="optional", model=corpus("a B-X\nb O\n"))
    with pytest.raises(CorpusError, match="--label-column"):
        read.written()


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


def test_jsonl(corpus):
    text = (
        '{"tokens": [], "ner_tags": []}\n'
        '{"tokens": ["a", "b"], "pos_tags": ["N", "V"], "ner_tags": [1, 0], "weight": 2}\n'
        '{"tokens": ["c"], "pos_tags": ["N"], "ner_tags": [0]}\n'
    )
    read = corpus(text, columns=["word", "pos"])
    assert (read.text, read.each("weights", 1)) == ("a/N/1 b/V/0 | c/N/0", [2, 1])
    written = [json.loads(line) for line in corpus(text, labels="optional").written().splitlines()]
    assert written[2] == {"tokens": ["c"], "pos_tags": ["N"], "ner_tags": [0], "predicted": ["X"]}
    bare = corpus('{"tokens":["a"]}', labels="optional")
    assert bare.written() == '{"tokens":["a"], "labels": ["X"]}\n'


def test_slash(corpus):
    text = "\n\t1/2/NUM //SYM a//\n"
    assert corpus(text, format="slash").sentences == [[("1/2", "NUM"), ("/", "SYM"), ("a", "/")]]
    assert corpus(text, format="slash", labels="optional").written() == "\n1/2/X //X a/X\n"
    assert corpus("a b 1/2\n", format="slash", labels="optional").text == "a b 1/2"
    assert corpus("The/at dog/nn barks/vbz\n").layout.format == "slash"


def test_segmented_text_is_learnt_by_character_and_written_as_words(corpus):
    model = corpus("我们 住 在\u3000北京市\n\ne\u0301a\n", format="segmented")
    assert model.text == "我/B 们/E 住/S 在/S 北/B 京/M 市/E | e\u0301/B a/E"
    for text in ("\n我们住在\r\n", "\n我 们住 在\r\n"):
        assert (
            corpus(text, labels="optional", model=model).written(labels="BESS")
            == "\n我们 住 在\r\n"
        )
    text = corpus("a b我们", labels="optional", model=model, format="text")
    assert text.written(labels="BEBE") == "a b 我们\n"
    assert corpus("我们 住 在 北京 。\n他 喜欢 喝 茶 ， 不 喝 酒 。\n").layout.format == "segmented"
    assert corpus("北京 名词\n欢迎 动词\n").layout.format == "columns"


@pytest.mark.parametrize(
    ("way", "line", "tokens"),
    [
        ("words", "“Ana's in Lima.”", "“ Ana's in Lima . ”"),
        ("words", "It is 3.14, or 1,000 at 10:30", "It is 3.14 , or 1,000 at 10:30"),
        ("words", "cafe\u0301! हिन्दी।", "cafe\u0301 ! हिन्दी ।"),
        ("words", "住在Lima的コーヒー", "住 在 Lima 的 コーヒー"),
        ("words", "👩\u200d👧👍🏽🇩🇪🇫🇷", "👩\u200d👧 👍🏽 🇩🇪 🇫🇷"),
        ("spaces", " a,\u3000b. 1\u00a0000", "a, b. 1\u00a0000"),
        ("characters", "ae\u0301 北", "a e\u0301 北"),
    ],
)
def test_running_text(corpus, way, line, tokens):
    read = corpus(f"é\n\n{line}\n", labels="optional", tokenize=way)
    assert read.text == f"é | {tokens}"
    block = read.blocks[0]
    assert block.sentences.texts.to_texts() == ["é", line]
    starts, ends = block.sentences.char_offsets()
    assert [line[a:b] for a, b in zip(starts[1:], ends[1:], strict=True)] == tokens.split(" ")


def test_crfsuite_attributes(corpus):
    text = "@weight:2\nB\\:X\tw=a\\:b\tn:0.5\t\tp=\\\\ \nO\n\nO\t#\n"
    read = corpus(text, format="crfsuite", columns=[])
    attributes = read.blocks[0].sentences.attributes
    assert (read.text, read.each("weights", 1)) == ("B:X O | O", [2, 1])
    assert attributes.names.to_texts() == ["w=a:b", "n", "p=\\ "]
    assert (attributes.offsets.tolist(), attributes.values.tolist()) == ([0, 3, 3], [1, 0.5, 1])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("conllu", CONLLU + "1\ta\t_\n", ":8: expected 10 columns, found 3"),
        ("conllu", CONLLU.replace("2.1", "x"), ":5: expected a token number"),
        ("csv", 'sentence,word,tag\n1,",O\n', ":2: a quote is not closed"),
        ("csv", "sentence,word,tag\n1,,,O\n", ":2: expected 3 columns, found 4"),
        ("csv", "sentence,word,tag\n1,a,O\n1,,O\n", ":3: the word is empty"),
        ("csv", "sentence,word,pos,tag\n1,a,N,\n", ":2: the label is empty"),
        ("jsonl", '{"tokens": ["a"], "labels": ["O\\n"]}', "a tab or a line end"),
        ("csv", "word,tag\n" + "a,O\n" * 300, "where a sentence ends"),
        ("jsonl", '[\n{"tokens": []}]', ":1: this is one JSON array"),
        ("jsonl", "[" * 100_000, "nested too deeply"),
        ("jsonl", '{"tokens": "a b", "labels": ["O"]}', 'no list of "tokens"'),
        ("jsonl", '{"tokens": ["a"], "labels": [null]}', "something other than text"),
        ("jsonl", '{"tokens": ["\\ud800"], "labels": ["O"]}', "surrogate"),
        ("jsonl", '{"tokens": ["a"], "tags": ["O"], "ner_tags": ["O"]}', "--label-column"),
        ("slash", "a/X\nb/X c\n", ':2: expected word/TAG, found "c"'),
        ("text", "a b\n", "has no labels"),
        ("crfsuite", "O\ta:b\n", ":1: .*not a finite number"),
        ("crfsuite", "@x\nO\ta\n", ":1: unknown declaration"),
    ],
    ids=lambda value: value[:20],
)
def test_a_faulty_file_is_refused(corpus, name, text, message):
    with pytest.raises(CorpusError, match=message):
        corpus(text, format=name)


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
