"""Where the labels are: class ids, keys of CoNLL-U, empty cells, and columns that look wrong."""

import json

import pytest

import crftag
from crftag.cli.main import run


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Return a function that saves files, runs a command, and returns what it printed."""
    monkeypatch.chdir(tmp_path)

    def ran(line, status=0, **files):
        for name, text in files.items():
            (tmp_path / name).write_text(text, "utf-8")
        code, printed = run(line.split()), capsys.readouterr()
        assert code == status, printed.err
        return printed

    return ran


def treebank(*rows):
    lines = (
        f"{at}\t{word}\t_\tX\t_\t{feats}\t0\troot\t_\t{misc}\n"
        for at, (word, feats, misc) in enumerate(rows, 1)
    )
    return "".join(lines) + "\n"


GOLD = treebank(
    ("Osk", "Case=Nom|Number=Sing", "name=B-PER"),
    ("left", "Mood=Ind", "SpaceAfter=No|name=O"),
    ("Lima", "Animacy=Inan|Case=Acc", "name=B-LOC"),
)


def test_predict_fills_one_key_of_misc(cli):
    cli("train gold -m m --label-column misc:name", gold=GOLD * 5)
    bare = GOLD.replace("name=B-PER", "_").replace("|name=O", "").replace("B-LOC", "B-ORG")
    assert cli("predict -m m bare", bare=bare).out == GOLD
    assert "name=B-PER|" in cli("predict -m m bare --confidence").out
    assert json.loads(cli("eval -m m gold --json").out)["f1"] == 1
    assert json.loads(cli("eval bare one --label-column misc:name --json", one=GOLD).out)["f1"] == 0


def test_predict_keeps_feats_sorted_and_removes_a_key(cli):
    cli("train gold -m m --label-column feats:Case", gold=GOLD * 5)
    wrong = GOLD.replace("Case=Nom|", "").replace("|Case=Acc", "").replace("Mood", "Case=X|Mood")
    assert cli("predict -m m wrong", wrong=wrong).out == GOLD


def test_convert_keeps_the_other_keys(cli):
    flags = "--label-column misc:name"
    assert cli(f"convert a {flags} --scheme iobes", a=GOLD).out == GOLD.replace("=B-", "=S-")
    record = json.loads(cli(f"convert a {flags} --to jsonl").out)
    assert record["labels"] == ["B-PER", "O", "B-LOC"] and "SpaceAfter=No" in record["misc"][1]


def test_a_key_that_no_token_has_is_refused(cli):
    assert "name, SpaceAfter" in cli("check a --label-column misc:Name", 1, a=GOLD).err


NAMES = "--label-names O,B-PER,I-PER"


@pytest.mark.parametrize(
    "text",
    [
        "Mira\t1\nTolk\t2\nleft\t0\n\n",
        '{"tokens": ["Mira", "Tolk", "left"], "ner_tags": [1, 2, 0]}\n',
        "Mira,1.0\nTolk,2.0\nleft,0.0\n,\n",
    ],
)
def test_class_ids_are_named_by_every_command(cli, text):
    cli(f"train a -m m {NAMES}", a="word,label\n" * (".0" in text) + text * 8)
    assert json.loads(cli(f"eval -m m a {NAMES} --json").out)["f1"] == 1
    tagged = cli(f"predict -m m a {NAMES}").out
    assert json.loads(cli(f"eval b {NAMES} --json", b=tagged).out)["f1"] == 1
    named = cli(f"convert a {NAMES}").out
    assert json.loads(cli("check c --json", c=named).out)["labels"]["I-PER"] == 8
    assert '"2' in cli("check a --label-names O,B-PER", 1).err
    model = crftag.train("a", label_names=["O", "B-PER", "I-PER"])
    assert crftag.evaluate(model, "a", label_names="O,B-PER,I-PER").f1 == 1


@pytest.mark.parametrize("header", ["", "word\ttag\tnotes\n"])
def test_labels_follow_the_empty_cells_of_a_row(cli, header):
    text = header + "Ana\tB-PER\t\nsings\tO\tcheck\nwell\tO\t\n"
    cli("train a -m m", a=(text + "\n") * 5)
    rows = cli("predict -m m b", b=text).out.splitlines()[-3:]
    assert rows == ["Ana\tB-PER\t\tB-PER", "sings\tO\tcheck\tO", "well\tO\t\tO"]


def test_a_mostly_empty_column_is_not_the_labels(cli):
    report = json.loads(cli("check a --json", a="Ana\tN\t\nsings\tV\tcheck\nsongs\tN\t\n").out)
    assert report["labels"] == {"N": 2, "V": 1}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Ana\tB-PER\n\t\tO\nsings\tO\n", "is a tab"),
        ("Ana B-PER\n\t O\nsings O\n", "is a tab"),
        ("Ana\tB-NP\tB-PER\nlives\tB-VP\t\nwell\tO\t\n", "a:2: the label is empty"),
        ("Ana\tB-PER\nlives\nin\tO\n", "left empty"),
        ("Port B-Place name\nElvan I-Place name\n. O\n", '"B-Place name"'),
        ("I met [Osk](person) there\tgreet\nGo to [Lima](city) now\ttravel\n", "inline"),
        ("<START:person> Osk <END> left .\t1\nNobody else did .\t2\n", "inline"),
    ],
)
def test_a_refusal_names_the_cause(cli, text, cause):
    assert cause in cli("check a", 1, a=text).err


@pytest.mark.parametrize(
    ("rows", "doubted"),
    [
        (["Osk B-PER +", "left O -"], True),
        (["Dorvik B-ORG B-LOC", "Salt I-ORG O", "Works I-ORG O", "shut O O"], True),
        (["Dorvik B-LOC B-ORG", "Salt O I-ORG", "Works O I-ORG", "shut O O"], False),
        (["Osk B-NP B-PER", "took B-VP O", "the B-NP O", "ferry I-NP O"], False),
        (["Osk B-person B-actor", "left O O"], False),
        (["good +", "bad -"], False),
    ],
)
def test_a_doubtful_label_column(cli, rows, doubted):
    report = json.loads(cli("check a --json", a=("\n".join(rows) + "\n\n") * 4).out)
    assert [problem["kind"] for problem in report["problems"]] == ["label-column"] * doubted
    assert ("may be the wrong ones" in cli("train a -m m").err) == doubted
    assert "may be the wrong ones" not in cli("train a -m m --label-column -1").err


@pytest.mark.parametrize("rest", ["", " N X"])
def test_an_imported_model_reads_token_numbers_as_column_0(cli, rest):
    # In Wapiti, the word `a` scores 1 for X, and the token number 2 scores 2 for Y.
    model = (
        "#mdl#2#2\n#rdr#2/1/0\n9:u:%x[0,1],\n10:un:%x[0,0],\n#qrk#2\n1:X,\n1:Y,\n"
        "#qrk#2\n3:u:a,\n4:un:2,\n0=0x1p+0\n3=0x1p+1\n"
    )
    cli("import w -m m", w=model)
    text = "".join(f"{number} a{rest}\n" for number in (1, 2, 3))
    assert cli("predict -m m a --output-format labels", a=text).out == "X\nY\nX\n\n"
