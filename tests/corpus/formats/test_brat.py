"""Reading brat's standoff files."""

import pytest

from crftag.errors import CorpusError

TEXT = "Osk left.\nIna saw Port Elvan.\n"
ANN = "T1\tPER 0 3\tOsk\nT2\tLOC 18 28\tPort Elvan\n"
SPANS = [("PER", "Osk"), ("LOC", "Port Elvan")]


@pytest.mark.parametrize("paths", [["d.ann"], ["d.txt"], ["."], ["d.ann", "d.txt"]])
def test_a_document_is_read_once_however_it_is_named(texts, paths):
    assert texts({"d.ann": ANN, "d.txt": TEXT}, *paths).texts == [(TEXT, SPANS)]


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("counts_mark", [False, True])
@pytest.mark.parametrize("line_end", [1, 2])
@pytest.mark.parametrize("emoji", [1, 2])
def test_offsets_count_in_the_way_that_fits(texts, mark, counts_mark, line_end, emoji):
    text, first = "Osk 🙂\r\n🙂 e\u0301 Ina", len(mark) * counts_mark
    start = first + 4 + emoji + line_end + emoji + 4
    ann = f"{mark}T1\tPER {first} {first + 3}\tOsk\r\nT2\tPER {start} {start + 3}\tIna\r\n"
    found = texts({"d.ann": ann, "d.txt": mark + text})
    assert found.texts == [(text, [("PER", "Osk"), ("PER", "Ina")])]


def test_all_but_spans_is_counted(texts):
    others = (
        "#1\tAnnotatorNotes T1\tsure\nR1\tNear Arg1:T1 Arg2:T2\t\n*\tEquiv T1 T2\nE1\tGo:T1\n"
        "A1\tNegation E1\nM1\tGuess E1\nN1\tReference T2 Map:7\tElvan\n\n"
    )
    found = texts({"d.ann": others + ANN, "d.txt": TEXT})
    assert found.texts == [(TEXT, SPANS)]
    assert [line for _, line in found.left_out] == [1, 2, 3, 4, 5, 6, 7]
    assert len({reason for reason, _ in found.left_out}) == 5


@pytest.mark.parametrize("content", ["", "#1\tAnnotatorNotes T1\tsure\n"])
def test_a_document_may_have_no_spans(texts, content):
    assert texts({"d.ann": content, "d.txt": TEXT}).texts == [(TEXT, [])]


def test_fragments_are_one_span_only_across_white_space(texts):
    ann = "T1\tX 4 9;10 13\tleft. Ina\nT2\tY 14 17;23 28\tsaw Elvan\n"
    found = texts({"d.ann": ann, "d.txt": TEXT})
    assert found.texts == [(TEXT, [("X", "left.\nIna"), ("Y", "saw"), ("Y", "Elvan")])]
    assert found.left_out == [("linking the parts of a discontinuous span", 2)]


def test_a_folder_is_read_with_those_below_it(texts):
    files = {"b.ann": ANN, "b.txt": TEXT, "a/z.ann": "", "a/z.txt": "Z", "new.txt": "New"}
    files |= {"annotation.conf": "[entities]", "._b.ann": b"\0", ".git/c.ann": "?"}
    found = texts(files, ".")
    assert [item.record["id"] for item in found.items] == ["b", "a/z"]
    assert found.left_out == [("not labelled", 1)]
    assert [text for text, _ in texts({}, ".", labels="optional").texts] == [TEXT, "New", "Z"]


@pytest.mark.parametrize(
    ("files", "path", "message"),
    [
        ({"d.ann": ANN}, "d.ann", "no d.txt beside them"),
        ({"d.ann": ANN}, ".", "no d.txt beside them"),
        ({"d.txt": TEXT}, ".", "cannot read a folder"),
        ({"d.ann": ANN, "d.txt": TEXT.replace("saw", "sees")}, "d.ann", 'd.ann:2: .*"Port Elvan"'),
        ({"d.ann": ANN, "d.txt": "Osk"}, "d.ann", "d.ann:2: .*18.28"),
        ({"d.ann": ANN.replace("\t", " "), "d.txt": TEXT}, "d.ann", "d.ann:1: this is no line"),
        ({"d.ann": ANN + "Elvan\n", "d.txt": TEXT}, "d.ann", "d.ann:3: this is no line"),
    ],
)
def test_what_does_not_fit_is_refused(texts, files, path, message):
    with pytest.raises(CorpusError, match=message):
        texts(files, path)


def test_a_column_file_may_be_called_ann(corpus):
    assert corpus("Osk B-PER\nleft O\n", name="d.ann").text == "Osk/B-PER left/O"


def test_a_public_document_has_the_spans_that_its_lines_quote(texts, shared):
    folder = shared / "dialects" / "brat"
    rows = [line.split("\t") for line in (folder / "bleak-house.ann").read_text().splitlines()]
    [(_, spans)] = texts({}, folder).texts
    assert len(spans) == 198
    assert spans == [(middle.split()[0], text) for _, middle, text in rows]


@pytest.mark.parametrize("path", [".", "B.ANN", "B.TXT"])
def test_extensions_may_be_in_capitals(texts, path):
    ((text, spans),) = texts({"B.ANN": ANN, "B.TXT": TEXT}, path).texts
    assert text == TEXT and spans
