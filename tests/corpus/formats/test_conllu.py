"""Reading and writing CoNLL-U."""

import pytest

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


def test_names_do_not_overwrite_parts_of_speech(corpus):
    read = corpus(CONLLU, labels="optional", model=corpus("a B-X\nb O\n"))
    with pytest.raises(CorpusError, match="--label-column"):
        read.written()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CONLLU + "1\ta\t_\n", ":8: expected 10 columns, found 3"),
        (CONLLU.replace("2.1", "x"), ":5: expected a token number"),
    ],
    ids=lambda value: value[:20],
)
def test_a_faulty_file_is_refused(corpus, text, message):
    with pytest.raises(CorpusError, match=message):
        corpus(text, format="conllu")
