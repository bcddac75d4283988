"""`crftag convert` and `predict` between texts with offsets and tokens."""

import json
import shutil
from xml.etree import ElementTree

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from crftag.cli.main import run

# Each is one token, whichever way the text is split, if white space is on both its sides.
WORDS = [
    "Osk",
    "e\u0301te\u0301",
    "🙂",
    "👩\u200d🔬",
    "𝒜𝒷",
    "北",
    "&",
    "<",
    "#",
    "_",
    "\\",
    "|",
    '"',
    "7",
]
GAPS = [" ", " ", "  ", "\r\n", "\n", "\r", "\t", " \n\n ", "\f", "\u2028", "\u3000"]
TYPES = ["PER", "LOC", "a:b", "1st", "é-x", "field", "w"]
OFFSET_FORMATS = ["doccano", "prodigy", "label-studio", "xml", "brat"]
FORMATS = [*OFFSET_FORMATS, "conllu", "jsonl"]


@st.composite
def labelled_texts(draw):
    text, spans, continues = draw(st.sampled_from(["", "", *GAPS])), [], False
    for at in range(draw(st.integers(1, 6))):
        text += draw(st.sampled_from(GAPS)) * (at > 0)
        word, role = draw(st.sampled_from(WORDS)), draw(st.sampled_from("BIO"))
        if role == "I" and continues:
            spans[-1][1] = len(text + word)
        elif role != "O":
            spans.append([len(text), len(text + word), draw(st.sampled_from(TYPES))])
        text, continues = text + word, role != "O"
        if draw(st.booleans()) and not continues:
            text += "!"
    return text + draw(st.sampled_from(["", "", *GAPS])), spans


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def ran(*arguments, status=0):
        found = run(list(map(str, arguments)))
        ran.out, ran.err = capsys.readouterr()
        assert found == status, ran.err
        return ran.out

    return ran


def save(name, content):
    with open(name, "wb") as file:
        file.write(content.encode())


def load(name):
    with open(name, "rb") as file:
        return file.read().decode()


def save_texts(texts, name="in.jsonl", **keys):
    rows = [{**keys, "text": text, "entities": spans} for text, spans in texts]
    save(name, "".join(json.dumps(row) + "\n" for row in rows))


def texts_in(cli, path):
    """Prodigy's offsets count code points."""
    rows = map(json.loads, cli("convert", path, "--to", "prodigy").split("\n")[:-1])
    return [
        (row["text"], [[s["start"], s["end"], s["label"]] for s in row["spans"]]) for row in rows
    ]


@pytest.mark.parametrize("first", FORMATS)
@settings(max_examples=15)
@given(texts=st.lists(labelled_texts(), min_size=1, max_size=6), second=st.sampled_from(FORMATS))
@example(texts=[("🙂 🙂  🙂 🙂", [[0, 3, "PER"]])], second="xml")
def test_text_and_offsets_survive_any_two_formats(cli, tmp_path, first, second, texts):
    for path in tmp_path.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    save_texts(texts)
    cli("convert", "in.jsonl", "--to", first, "-o", "first")
    cli("convert", "first", "--to", second, "-o", "second")
    assert texts_in(cli, "second") == texts


@given(texts=st.lists(labelled_texts(), min_size=1, max_size=3))
def test_another_parser_finds_the_same_fields_in_the_xml(cli, texts):
    texts = [(text.replace("\f", " "), spans) for text, spans in texts]
    save_texts(texts)
    records = ElementTree.fromstring(cli("convert", "in.jsonl", "--to", "xml").encode())
    assert ["".join(record.itertext()) for record in records] == [text for text, _ in texts]
    assert [[(f.get("type", f.tag), f.text) for f in record] for record in records] == [
        [(kind, text[start:end]) for start, end, kind in spans] for text, spans in texts
    ]


def test_xml_is_well_formed_whatever_the_text_holds(cli):
    texts = [("a\x01 ]]> \uffff\x1b", [[0, 2, 'Place "<name>"'], [3, 6, "x y"]]), ("", [])]
    save_texts(texts, **{"id": "<\n>", "no name": 1, "bell": "\a"})
    cli("convert", "in.jsonl", "-o", "out.xml")
    assert ElementTree.parse("out.xml").getroot()[0].attrib == {"id": "<\n>"}
    assert texts_in(cli, "out.xml") == texts


def test_xml_keeps_its_names_and_attributes(cli):
    record = '<Address id="7"><Number>12</Number> <Street>Old Ferry</Street></Address>'
    save("a.xml", f"<All>{record}</All>")
    assert cli("convert", "a.xml", "--to", "xml").endswith(f"<All>\n  {record}\n</All>\n")


@pytest.mark.parametrize("target", OFFSET_FORMATS)
def test_offsets_keep_a_span_that_cuts_a_token_and_if_they_can_a_nested_one(cli, target):
    spans = [[0, 14, "ORG"], [0, 6, "LOC"], [15, 18, "PER"]]
    save_texts([("Dorvik College Osks", spans)])
    cli("convert", "in.jsonl", "--to", target, "-o", "out")
    assert ("Repaired 1 " in cli.err) == (target == "xml")
    assert texts_in(cli, "out")[0][1] == (spans[::2] if target == "xml" else spans)


def test_tokens_get_the_scheme_and_the_tokenizer_that_are_asked_for(cli):
    save("a.xml", "<d><a><N>12</N> <S>Ferry Rd,</S></a></d>")
    assert cli("convert", "a.xml", "--scheme", "iobes") == "12\tS-N\nFerry\tB-S\nRd,\tE-S\n\n"
    assert cli("convert", "a.xml", "--tokenize", "words").endswith("Rd\tI-S\n,\tI-S\n\n")
    report = json.loads(cli("check", "a.xml", "--tokenize", "words", "--json"))
    assert report["labels"] == {"B-N": 1, "B-S": 1, "I-S": 2}
    cli("convert", "a.xml", "--to", "doccano", "--scheme", "iobes", status=2)


def test_repairs_are_counted(cli):
    save_texts([("Osk left Port Elvan.", [[0, 4, "PER"], [8, 19, "LOC"]])])
    assert json.loads(cli("convert", "in.jsonl", "--to", "jsonl", "--keep", "none")) == {
        "tokens": ["Osk", "left", "Port", "Elvan", "."],
        "labels": ["B-PER", "O", "B-LOC", "I-LOC", "O"],
    }
    assert "Repaired 2 " in cli.err


@pytest.mark.parametrize("target", ["columns", "xml"])
def test_a_text_that_was_not_labelled_does_not_become_one_without_spans(cli, target):
    save("a.jsonl", '{"text": "Ina"}\n{"text": "Osk", "label": [[0, 3, "P"]]}\n{"text": "Ina"}\n')
    assert "Ina" not in cli("convert", "a.jsonl", "--to", target)
    assert "Osk" in cli.out and "2 not labelled" in cli.err


def test_tokens_become_offsets_and_their_other_columns_are_named(cli):
    save("a.conll", "Mira\tN\tB-PER\nTolk\tN\tE-PER\nleft\tV\tO\nDorvik\tN\tS-LOC\n")
    assert texts_in(cli, "a.conll") == [("Mira Tolk left Dorvik", [[0, 9, "PER"], [15, 21, "LOC"]])]
    assert "cannot hold: column 2" in cli.err


def row(number, form, upos="_", misc="_"):
    return f"{number}\t{form}\t_\t{upos}\t_\t_\t_\t_\t_\t{misc}\n"


def test_conllu_gives_its_text_back(cli):
    first = (
        row("1-2", "Del")
        + row(1, "De", "A")
        + row(2, "el", "D")
        + row(3, "río", "N", "SpaceAfter=No")
    )
    second = "# text = It's  so.\n" + row(1, "It", "P") + row(2, "'s") + row(3, "so") + row(4, ".")
    save("a.conllu", first + row(4, "!") + "\n" + second)
    assert texts_in(cli, "a.conllu") == [
        ("Del río!", [[0, 3, "A"], [0, 3, "D"], [4, 7, "N"]]),
        ("It's  so.", [[0, 2, "P"]]),
    ]
    save("b.conllu", first)
    cli("convert", "b.conllu", "-o", "b.xml")
    assert "<A>Del</A> <N>río</N>" in load("b.xml") and "Repaired 1 " in cli.err


def test_raw_text_becomes_conllu(cli):
    save("a.txt", "Hi,  Osk.\n\nBye\n")
    rows = row(1, "Hi", misc="SpaceAfter=No") + row(2, ",", misc=r"SpacesAfter=\s\s")
    rows += row(3, "Osk", misc="SpaceAfter=No") + row(4, ".")
    assert cli("convert", "a.txt", "--format", "text", "--to", "conllu") == (
        f"# sent_id = 1\n# text = Hi,  Osk.\n{rows}\n# sent_id = 2\n# text = Bye\n{row(1, 'Bye')}\n"
    )
    save("a.jsonl", '{"id": "k7", "text": "Bye"}\n')
    assert cli("convert", "a.jsonl", "--to", "conllu").startswith(
        "# newdoc id = k7\n# sent_id = 1\n"
    )


def test_brat_files_are_named_by_ids_that_are_safe(cli, tmp_path):
    rows = [{"id": name, "text": "a", "label": []} for name in ("k7", "K7", "x/y", "../z", "nul")]
    save("a.jsonl", "".join(json.dumps(each) + "\n" for each in rows))
    cli("convert", "a.jsonl", "--to", "brat", "-o", "out")
    names = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.ann")}
    assert names == {f"out/{name}.ann" for name in ("k7", "K7-2", "x/y", "000004", "000005")}


def test_brat_has_a_fragment_for_each_line_of_a_span(cli):
    save_texts([("🙂 Port \r\nElvan", [[2, 14, "LOC"]])])
    cli("convert", "in.jsonl", "--to", "brat", "-o", "out")
    assert load("out/000001.ann") == "T1\tLOC 2 6;9 14\tPort Elvan\n"


def test_a_brat_folder_declares_its_types_without_spaces(cli):
    save_texts([("a b", [[0, 1, "X"], [2, 3, "Street name"]])])
    cli("convert", "in.jsonl", "--to", "brat", "-o", "out")
    assert '"Street name" is "Street_name"' in cli.err
    assert load("out/000001.ann") == "T1\tX 0 1\ta\nT2\tStreet_name 2 3\tb\n"
    assert load("out/annotation.conf").startswith("[entities]\nStreet_name\nX\n\n[relations]\n")


def test_a_brat_folder_is_written_whole_or_not_at_all(cli, tmp_path):
    save_texts([("a", [[0, 1, "Place_name"]]), ("b", [[0, 1, "Place name"]])])
    cli("convert", "in.jsonl", "--to", "brat", "-o", "out", status=1)
    assert 'cannot tell the types "Place name" and "Place_name" apart' in cli.err
    cli("convert", "in.jsonl", "--to", "brat", "-o", ".", status=1)
    assert "not an empty folder" in cli.err
    cli("convert", "in.jsonl", "--to", "brat", status=2)
    assert [path.name for path in tmp_path.iterdir()] == ["in.jsonl"]


@pytest.mark.parametrize(
    ("flags", "warns"),
    [
        (["-o", "out.conllu"], False),
        (["-o", "out.txt"], False),
        (["-o", "out.json", "--to", "label-studio"], False),
        (["-o", "out.conll", "--to", "conllu"], False),
        (["-o", "out.conllu", "--to", "columns"], True),
        (["-o", "out.json"], True),
        (["-o", "out.ann"], True),
    ],
)
def test_a_name_of_another_format_gets_a_warning(cli, flags, warns):
    save("a.conll", "Osk\tB-PER\n")
    cli("convert", "a.conll", "-q", *flags)
    assert ("though its name says" in cli.err) == warns


@pytest.fixture(scope="module")
def models(tmp_path_factory, data):
    folder = tmp_path_factory.mktemp("models")
    for name, corpus, flags in [
        ("ner", "train.conll", ["-t", "ner"]),
        ("pos", "train.conllu", ["-t", "pos"]),
    ]:
        assert run(["train", str(data / corpus), "-q", "-m", str(folder / name), *flags]) == 0
    return folder


TEXT = "Ana lives  in Lima."
TAGGED = (TEXT, [[0, 3, "PER"], [14, 18, "LOC"]])


@pytest.mark.parametrize("output", ["out.conllu", "out.xml"])
@pytest.mark.parametrize("name", ["a.txt", "a.jsonl", "a.xml", "folder"])
def test_predict_writes_texts_as_the_name_says(cli, models, tmp_path, name, output):
    (tmp_path / "folder").mkdir()
    save("folder/a.txt", TEXT)
    save("a.txt", TEXT)
    save("a.jsonl", json.dumps({"text": TEXT}))
    save("a.xml", f"<d><s>{TEXT}</s></d>")
    cli("predict", "-m", models / "ner", name, "-o", output, *["--format=text"] * (name == "a.txt"))
    assert load(output).startswith("<?xml" if output == "out.xml" else "# global.columns")
    assert texts_in(cli, output) == [TAGGED]


def test_predict_writes_tokens_as_conllu_only_if_asked(cli, models):
    save("a.txt", "Ana\nlives\n")
    cli("predict", "-m", models / "pos", "a.txt", "-q", "-o", "out.conllu")
    assert load("out.conllu") == "Ana\tPROPN\nlives\tVERB\n" and "--output-format" in cli.err
    assert cli("predict", "-m", models / "pos", "a.txt", "--output-format", "conllu") == (
        f"# sent_id = 1\n# text = Ana lives\n{row(1, 'Ana', 'PROPN')}{row(2, 'lives', 'VERB')}\n"
    )


def test_predict_annotates_a_folder_for_brat(cli, models, tmp_path):
    (tmp_path / "in/sub").mkdir(parents=True)
    save("in/sub/a.txt", "\ufeff" + TEXT)
    save("in/b.txt", "")
    cli("predict", "-m", models / "ner", "in", "--output-dir", "out")
    assert load("out/sub/a.ann") == "T1\tPER 0 3\tAna\nT2\tLOC 14 18\tLima\n"
    assert texts_in(cli, "out") == [("", []), TAGGED]
    rows = map(json.loads, cli("predict", "-m", models / "ner", "out").splitlines())
    assert [(each["id"], len(each["spans"])) for each in rows] == [("b", 0), ("sub/a", 2)]
    cli("predict", "-m", models / "ner", "in", "-o", "all.ann", status=1)


WEBANNO = (
    "#FORMAT=WebAnno TSV 3.3\n#T_SP=custom.Span|label\n\n\n#Text=Mira Tolk met Osk Ina\n"
    "1-1\t0-4\tMira\tPER[1]\t\n1-2\t5-9\tTolk\tPER[1]\t\n1-3\t10-13\tmet\t_\t\n"
    "1-4\t14-17\tOsk\tPER\t\n1-5\t18-21\tIna\tPER\t\n"
)
ADDRESS = (
    "<Addresses>\n<Address><Number>12</Number> <Street>Old</Street> <Street>Ferry</Street>"
    " <Type>Rd,</Type> <Town>Dorvik</Town></Address>\n</Addresses>\n"
)
ANN = "T1\tPER 0 3\tOsk\nT2\tLOC 19 29\tPort Elvan\nR1\tNear Arg1:T1 Arg2:T2\n"
ANN += "#1\tAnnotatorNotes T1\tsure\n"


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("d.ann", ANN, {"texts": 1, "types": {"PER": 1, "LOC": 1}}),
        ("a.tsv", WEBANNO, {"labels": {"B-PER": 3, "I-PER": 1, "O": 1}}),
        ("a.xml", ADDRESS, {"texts": 1, "types": {"Number": 1, "Street": 1, "Type": 1, "Town": 1}}),
    ],
    ids=["brat", "webanno", "xml"],
)
def test_every_command_reads_the_format_with_no_flag(cli, name, content, expected):
    save("d.txt", "Osk left.\r\nIna saw Port Elvan.\r\n")
    save(name, content)
    report = json.loads(cli("check", name, "--json"))
    assert {key: report[key] for key in expected} == expected
    cli("train", name, "-m", "m.crf", "--l2", "0.01")
    cli("predict", "-m", "m.crf", name, "-o", "tagged")
    assert texts_in(cli, "tagged") == texts_in(cli, name)
    assert "100.00" in cli("eval", "-m", "m.crf", name)


def test_xml_that_defines_entities_is_refused(cli):
    save("other.txt", "Dorvik\n")
    declaration = '<?xml version="1.0"?>\n<!DOCTYPE d [<!ENTITY x SYSTEM "other.txt">]>\n'
    save("a.xml", declaration + "<d><s><town>&x;</town></s></d>\n")
    assert "Dorvik" not in cli("check", "a.xml", status=1)
    assert "a.xml:2" in cli.err and "entit" in cli.err
