"""`crftag convert`."""

import pytest

from crftag.cli.main import run

TRICKY = '#\tSYM\tB-X\nNew York\tN\tI-X\n"\tP\tB-X\n,\tP\tO\n1/2\tNUM\tB-Y\n\n'
NOTED = "# id = 1\n" + TRICKY + "# newdoc\n# weight = 0.1\n" + TRICKY


@pytest.fixture
def convert(capsys, tmp_path):
    def converted(text, *flags, status=0):
        (tmp_path / "in").write_bytes(text.encode())
        assert run(["convert", str(tmp_path / "in"), *map(str, flags)]) == status
        converted.out, converted.err = capsys.readouterr()
        return converted.out

    return converted


@pytest.mark.parametrize("scheme", ["iob1", "ioe1", "ioe2", "iobes", "bilou", "bmes"])
@pytest.mark.parametrize(
    ("target", "text"),
    [
        ("columns", NOTED),
        ("conllu", NOTED),
        ("jsonl", NOTED),
        ("csv", TRICKY * 2),
        ("slash", "1/2\tB-X\n/\tI-X\nc\tB-X\n\n"),
    ],
    ids=range(5),
)
def test_there_and_back_loses_nothing(convert, target, text, scheme):
    there = convert(text, "--to", target, "--scheme", scheme)
    assert there != text
    assert convert(convert(there, "--scheme", "iob2"), "--to", "columns") == text


def test_within_a_format_only_the_labels_change(convert):
    text = "\ufeff-DOCSTART- O\r\n\r\nAna   I-PER \r\nGil   I-PER\r\nva    O"
    assert convert(text, "--scheme", "bilou") == text.replace("I-PER ", "B-PER ").replace(
        "I-", "L-"
    )
    assert convert('""""\tI-X\n', "--scheme", "iob2") == '""""\tB-X\n'


def test_the_sentences_of_two_files_stay_apart(convert, tmp_path):
    assert convert("a O", tmp_path / "in") == "a O\n\na O"


def test_conllu_comes_back_from_json_lines(convert, data):
    text = (data / "test.conllu").read_text("utf-8")
    assert convert(convert(text, "--to", "jsonl"), "--to", "conllu") == text


def test_segmented_text_comes_back_from_columns(convert):
    columns = convert("我们 住\n", "--format", "segmented", "--to", "columns", "--scheme", "iob2")
    assert columns == "我\tB\n们\tI\n住\tB\n\n"
    assert convert(columns, "--to", "segmented") == "我们 住\n"


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        (TRICKY, ["--to", "slash"], "cannot hold column2"),
        (TRICKY, ["--to", "slash", "--keep", "none"], ':2: word/TAG lines cannot hold "New York"'),
        ('{"tokens": ["a\\tb"], "tags": ["O"]}', ["--to", "columns"], "cannot hold"),
        ("a NOUN\n", ["--scheme", "iobes"], "do not mark spans"),
        ("a NOUN\n", ["--to", "segmented"], 'cannot hold "NOUN"'),
    ],
)
def test_a_loss_is_refused_and_the_old_output_stays(convert, tmp_path, text, flags, message):
    (tmp_path / "out").write_text("old")
    convert(text, *flags, "-o", tmp_path / "out", status=1)
    assert message in convert.err
    assert (tmp_path / "out").read_text() == "old"


def test_what_changes_is_told(convert):
    convert("# id = 1\na B-X\n\nb B-X\n\nc I-X\n", "--to", "csv", "--scheme", "iobes")
    assert "Repaired 1 illegal transition" in convert.err
    assert "cannot hold: comments" in convert.err


def test_the_output_may_not_be_the_input(convert, tmp_path):
    convert(TRICKY, "-o", tmp_path / "in", status=1)
    assert (tmp_path / "in").read_text() == TRICKY


@pytest.mark.parametrize("target", ["jsonl", "columns"])
def test_ranges_and_empty_nodes_come_back(convert, target):
    rows = ["0.1 x _", "1-2 del _", "1 de ADP", "2 el DET", "2.1 y VERB", "", "1-2 al _", "1 a ADP"]
    rows += ["1.1 z X", "2 el DET", ""]
    cells = (row.split() for row in rows)
    text = "".join("\t".join(row and [*row[:2], "_", row[2], *"______"]) + "\n" for row in cells)
    there = convert(text, "--to", target, "--keep", "none")
    assert "Left out" not in convert.err
    assert convert(there, "--to", "conllu") == text
    convert(text, "--to", "csv")
    assert "cannot hold: multiword ranges or empty nodes." in convert.err


def test_document_starts_come_back_from_csv(convert):
    text = "a\tO\n\n# newdoc\nb\tO\n\n"
    assert convert(convert(text, "--to", "csv"), "--to", "columns") == text


def test_no_comment_is_lost_unsaid(convert):
    many = f"# a note\n\n{'a' * 1000}\tO\n\n" * 300  # blocks end between a note and its token
    assert convert(many + "# the end\n", "--to", "jsonl").count("a note") == 300
    assert "comments after the last sentence" in convert.err


@pytest.mark.parametrize("target", ["columns", "csv"])
def test_a_token_that_would_become_a_marker_is_refused(convert, target):
    convert('{"tokens": ["-DOCSTART-"], "tags": ["O"]}', "--to", target, status=1)
    assert 'cannot hold "-DOCSTART-"' in convert.err


@pytest.mark.parametrize("target", ["conllu", "csv"])
def test_a_column_named_like_the_labels_stays_apart(convert, target):
    there = convert('{"tokens": ["a"], "label": ["x"], "tags": ["O"]}', "--to", target)
    assert convert(there, "--to", "columns") == "a\tx\tO\n\n"


def test_a_range_whose_cells_have_no_column_stays_a_comment(convert):
    comment = '# row = {"ID": "1-2", "FORM": "del", "MISC": "SpaceAfter=No"}\n'
    assert comment in convert(comment + "de\tO\nel\tO\n", "--to", "conllu")
