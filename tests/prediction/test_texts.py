"""`predict` on texts: JSON for annotation tools, and tables with a column of text."""

import csv
import io
import json
import math
import random
import subprocess
import sys
import threading

import pytest

from crftag.cli.main import run
from crftag.corpus import splitting
from crftag.corpus.reading import read
from crftag.model import model_file
from tests.tagging.models import model_of, name_finder

TOOLS = ("doccano", "prodigy", "label-studio")
ANA = {"start": 0, "end": 3, "label": "PER", "text": "Ana"}


@pytest.fixture
def model(tmp_path):
    model_file.save(name_finder(), tmp_path / "m.crf")
    return str(tmp_path / "m.crf")


@pytest.fixture
def predict(model, tmp_path, capsysbinary):
    def predict(content, *options, name="in", status=0):
        content = content if isinstance(content, str) else lines(content)
        (tmp_path / name).write_bytes(content.encode())
        assert run(["predict", "-m", model, str(tmp_path / name), *map(str, options)]) == status
        printed = capsysbinary.readouterr()
        predict.said = printed.err.decode()
        return predict.said if status else printed.out.decode()

    return predict


def lines(items):
    return "".join(json.dumps(item) + "\n" for item in items)


def parsed(text):
    is_array = text.startswith("[\n")
    return json.loads(text) if is_array else [json.loads(line) for line in text.split("\n")[:-1]]


def random_texts(seed, count=60):
    """Yield texts, and the offsets of the one name in them that the model knows."""
    rng = random.Random(seed)
    words = ["Ana", "Ana", "😀", "👩🏽‍🚒", "e\u0301te\u0301", '"', "\\n", "=", "𠮷", ","]
    for _ in range(count):
        text, spans = rng.choice(["", " ", "\r\n"]), []
        for word in rng.choices(words, k=rng.randrange(8)):
            spans += [(len(text), len(text) + 3, "PER")] * (word == "Ana")
            text += word + rng.choice([" ", "  ", "\r\n", "\t", "\n\n", " \u2028"])
        yield text, spans


def spans_for(tool, item):
    """Return the text, and the spans in code points, as the tool itself would find them."""
    if tool == "doccano":
        units = item["text"].encode("utf-16-le")
        return item["text"], [
            (*(len(units[: 2 * at].decode("utf-16-le")) for at in span[:2]), span[2])
            for span in item["label"]
        ]
    if tool == "prodigy":
        tokens = item["tokens"]
        assert "answer" not in item
        assert [token["id"] for token in tokens] == list(range(len(tokens)))
        assert all(item["text"][t["start"] : t["end"]] == t["text"] for t in tokens)
        return "".join(token["text"] + " " * token["ws"] for token in tokens), [
            (tokens[span["token_start"]]["start"], tokens[span["token_end"]]["end"], span["label"])
            for span in item["spans"]
        ]
    assert "annotations" not in item
    values = [result["value"] for result in item["predictions"][0]["result"]]
    return item["data"]["text"], [(v["start"], v["end"], *v["labels"]) for v in values]


@pytest.mark.parametrize("tool", TOOLS)
def test_each_tool_finds_the_predicted_spans_and_every_key(predict, tool, monkeypatch):
    monkeypatch.setattr(splitting, "BLOCK_CHARACTERS", 300)
    expected = list(random_texts(1))
    items = [{"id": at, "meta": {"a": [1.5]}, "text": t} for at, (t, _) in enumerate(expected)]
    for content in (lines(items), json.dumps(items, indent=1)):
        written = parsed(predict(content, "--output-format", tool))
        assert [spans_for(tool, item) for item in written] == expected
        for old, new in zip(items, written, strict=True):
            assert old.items() <= new.get("data", new).items()


@pytest.mark.parametrize("target", ["same", "jsonl", *TOOLS])
def test_output_is_scored_against_its_input(predict, target, tmp_path, capsysbinary):
    items = [{"text": text, "entities": spans} for text, spans in random_texts(2)]
    items.append({"text": "Osk met Ana", "entities": [[0, 3, "PER"], [8, 11, "PER"]]})
    items.insert(3, {"text": "Ana", "entities": [], "answer": "reject"})
    predict(items, "--output-format", target, "-o", tmp_path / "out")
    assert "Left out 1 item: 1 rejected." in predict.said
    assert run(["eval", str(tmp_path / "in"), str(tmp_path / "out"), "--json"]) == 0
    scores, gold = json.loads(capsysbinary.readouterr().out), sum(len(i["entities"]) for i in items)
    assert (scores["precision"], scores["recall"]) == (1, pytest.approx((gold - 1) / gold))
    if target == "same":
        assert run(["eval", str(tmp_path / "out"), "--json"]) == 0
        assert json.loads(capsysbinary.readouterr().out) == scores


@pytest.mark.parametrize("target", ["same", "doccano", "prodigy"])
def test_texts_and_offsets_survive_a_round_trip(predict, target, tmp_path):
    expected = list(random_texts(3))
    predict([{"text": t} for t, _ in expected], "--output-format", target, "-o", tmp_path / "out")
    again = [item for block in read(tmp_path / "out") for item in block.records]
    assert [(item.text, [span[:3] for span in item.spans]) for item in again] == expected


def test_same_keeps_the_shape_and_the_gold(predict):
    assert predict('{"id":1.50,"text":"Ana"}\n') == (
        f'{{"id":1.50,"text":"Ana", "spans": [{json.dumps(ANA)}]}}\n'
    )
    items = [{"text": "Ana", "label": []}, ["Ana", {"entities": []}], {"data": {"text": "Ana"}}]
    added = {"predicted_spans": [ANA]}
    expected = [items[0] | added, ["Ana", items[1][1] | added], items[2] | added]
    once = predict(json.dumps(items))
    assert json.loads(once) == expected
    assert predict(once) == once
    assert json.loads(predict("[]", name="in.json")) == []
    assert json.loads(predict("", "--output-format", "label-studio")) == []
    assert parsed(predict('{"text": NaN}\n', "--output-format", "doccano")) == [
        {"text": "", "label": []}
    ]


def test_predictions_are_not_passed_off_as_answers(predict):
    old = [{"start": 0, "end": 1, "label": "X"}]
    item = {"text": "Ana", "spans": old, "answer": "accept", "_task_hash": 1, "_input_hash": 2}
    [new] = parsed(predict([item], "--output-format", "prodigy"))
    assert new.keys() == {"text", "_input_hash", "original_spans", "tokens", "spans"}
    assert (new["original_spans"], new["spans"][0]["source"]) == (old, "crftag")
    value = {"start": 0, "end": 1, "text": "A", "labels": ["X"]}
    result = {"type": "labels", "from_name": "ner", "to_name": "body", "value": value}
    item = {"id": 4, "data": {"body": "Ana"}, "annotations": [{"result": [result]}]}
    content = json.dumps([item | {"predictions": [17]}])
    [new] = parsed(predict(content, "--output-format", "label-studio", "--confidence"))
    [prediction] = new.pop("predictions")
    assert new == item
    assert prediction["result"][0].items() >= {"from_name": "ner", "to_name": "body"}.items()
    assert 0.9 < prediction["score"] == prediction["result"][0]["score"] < 1


def test_a_displaced_value_is_kept(predict):
    item = {"body": "Ana", "text": "Title", "label": "calm"}
    [new] = parsed(predict([item], "--text-column", "body", "--output-format", "doccano"))
    moved = {"original_text": "Title", "original_label": "calm"}
    assert new == {"body": "Ana", "text": "Ana", "label": [[0, 3, "PER"]]} | moved


def test_any_input_can_be_pre_annotated(predict):
    to = ("--output-format", "doccano")
    expected = {"text": "in Lima", "label": [[3, 7, "LOC"]]}
    assert parsed(predict("in\nLima\n", *to)) == [expected]
    assert parsed(predict("in Lima\n", "--format", "text", *to)) == [expected]
    assert parsed(predict("id,text\n7,in Lima\n", "--text-column", "text", *to)) == [
        {"id": "7"} | expected
    ]


def test_labels_that_mark_no_spans_make_a_span_of_each_token(predict, model):
    weights = {("bias", "V"): 1.0, ("lower[0]=ana", "N"): 2.0}
    model_file.save(model_of(name_finder().template, ["N", "V"], weights, "none"), model)
    [new] = parsed(predict([{"text": "Ana Ana sings"}], "--output-format", "doccano"))
    assert new["label"] == [[0, 3, "N"], [4, 7, "N"], [8, 13, "V"]]


def test_probabilities_of_a_text_are_products_over_its_sentences(predict):
    parts = ["Paris sings", "in New York", "Paris"]
    asked = ("--output-format", "jsonl", "--confidence", "--nbest")
    each = parsed(predict([{"text": part} for part in parts], *asked, 1000))
    [whole] = parsed(predict([{"id": 1, "text": "\n".join(parts)}], *asked, 9))
    assert whole["id"] == 1
    assert whole["labels"] == [label for part in each for label in part["labels"]]
    assert whole["probability"] == pytest.approx(math.prod(p["probability"] for p in each), 1e-4)
    assert all(whole["text"][s["char_start"] : s["char_end"]] == s["text"] for s in whole["spans"])
    paths = {(): 1.0}
    for part in each:
        paths = {
            (*labels, *path["labels"]): so_far * path["probability"]
            for labels, so_far in paths.items()
            for path in part["nbest"]
        }
    found = [path["probability"] for path in whole["nbest"]]
    assert found == pytest.approx(sorted(paths.values())[::-1][:9], 1e-4)
    assert found == pytest.approx([paths[tuple(path["labels"])] for path in whole["nbest"]], 1e-4)


@pytest.mark.parametrize("target", ["same", "jsonl", *TOOLS])
def test_the_least_confident_are_whole_texts(predict, target, monkeypatch):
    monkeypatch.setattr(splitting, "BLOCK_CHARACTERS", 30)
    texts = ["Ana", "Paris\nParis", "", "Paris", "Ana\nAna"]
    content = json.dumps([{"id": at, "text": text} for at, text in enumerate(texts)])
    chosen = parsed(predict(content, "--least-confident", 9, "--output-format", target))
    kept = [item.get("data", item) for item in chosen]
    assert [(item["id"], item["text"]) for item in kept] == [(at, texts[at]) for at in (1, 3, 4, 0)]
    assert predict(content, "--least-confident", 1, "--output-format", "slash") == (
        "Paris/B-PER\nParis/B-PER\n"
    )


def test_what_a_format_cannot_hold_is_refused(predict):
    for target in ("same", *TOOLS):
        said = predict([{"text": "Ana"}], "--nbest", 2, "--output-format", target, status=2)
        assert "no place for --nbest. Give --output-format jsonl" in said
    assert "no --text-column" in predict("a", "--text-column", "a", "--format", "slash", status=2)


def test_several_files_make_one_output_or_one_each(predict, tmp_path):
    (other := tmp_path / "b.json").write_text('[{"text": "Lima"}]')
    assert [item["text"] for item in json.loads(predict('[{"text": "Ana"}]', other))] == [
        "Ana",
        "Lima",
    ]
    assert "b.json: its shape" in predict([{"text": "Ana"}], other, status=1)
    predict([{"text": "Ana"}], other, "--output-dir", tmp_path / "out")
    assert parsed((tmp_path / "out/in").read_text()) == [{"text": "Ana", "spans": [ANA]}]
    assert len(json.loads((tmp_path / "out/b.json").read_text())) == 1


@pytest.mark.parametrize(
    ("options", "asked", "answers"),
    [((), b'{"text": "Ana"}\n', 1), (("--text-column", "t"), b"id,t\n1,Ana\n", 2)],
)
def test_a_pipe_is_answered_at_once(model, options, asked, answers):
    command = [sys.executable, "-m", "crftag", "predict", "-m", model, *options]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        deadline = threading.Timer(60, process.kill)
        deadline.start()
        process.stdin.write(asked)
        process.stdin.flush()
        lines = [process.stdout.readline() for _ in range(answers)]
        deadline.cancel()
    assert lines[-1].count(b"Ana") == 2


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("id,text\n1,Ana in Lima.\n2,\n", "id,text,LOC,PER\n1,Ana in Lima.,Lima,Ana\n2,,,\n"),
        ("text\nAna or Ana", "text,LOC,PER\nAna or Ana,,Ana; Ana\n"),
        (
            '\ufeffsep=;\r\nMy list;\r\n\r\n"id"; Text \r\n=1;"Ana\r\nAna, ""x"" "\r\n\r\n007\r\n',
            '\ufeffsep=;\r\nMy list;\r\n\r\n"id"; Text ;LOC;PER\r\n'
            '=1;"Ana\r\nAna, ""x"" ";;"Ana; Ana"\r\n\r\n007;;;\r\n',
        ),
        ("per,text\nx,Ana,,\n", "per,text,LOC,predicted_PER\nx,Ana,,Ana\n"),
        (
            'id\ttext\n1\t"Ana\n2\t5" Ana\n3\t"x" Ana\n4\t"x\nAna"\n',
            'id\ttext\tLOC\tPER\n1\t"Ana\t\tAna\n2\t5" Ana\t\tAna\n3\t"x" Ana\t\tAna\n'
            '4\t"x\nAna"\t\tAna\n',
        ),
        ('"a\nb",text\n', '"a\nb",text,LOC,PER\n'),
    ],
)
def test_a_table_gains_a_column_for_each_type(predict, table, expected):
    assert predict(table, "--text-column", "text") == expected


@pytest.mark.parametrize("separator", ",;\t")
def test_cells_survive(predict, separator):
    texts = list(random_texts(4))
    rows = [["note", "address", "n"], *([f"{text},;", text, "1"] for text, _ in texts)]
    csv.writer(table := io.StringIO(), delimiter=separator).writerows(rows)
    written = predict(table.getvalue(), "--text-column", "address")
    found = list(csv.reader(io.StringIO(written, newline=""), delimiter=separator))
    assert [row[:3] for row in found] == rows
    assert [row[4] for row in found[1:]] == ["; ".join(["Ana"] * len(spans)) for _, spans in texts]


def test_no_added_cell_is_a_formula(predict, model):
    tagger = model_of(name_finder().template, ["B-=X", "I-=X"], {("bias", "I-=X"): 1.0}, "iob2")
    model_file.save(tagger, model)
    cells = ["=1+1", "+44 20", "-2+3", "@a", "＝1"]
    written = predict("\n".join(["text", *cells, "a=1"]), "--text-column", "1")
    assert written.split("\n") == ["text,'=X", *(f"{c},'{c}" for c in cells), "a=1,a=1", ""]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("id,body\n1,Ana\n", 'no column named "text". Its columns are id, body'),
        ("text,text\na,b\n", "in:1: several columns"),
        ("id,text\n1,Ana\n2,Ana, Lima\n", "in:3: expected 2 columns, found 3"),
        ('id,text\n1,"Ana\n2,Lima\n', "in:2: a quote is not closed"),
        ('{"body": "Ana"}\n', 'in:1: there is no key "text"'),
    ],
)
def test_a_bad_table_is_refused(predict, table, message):
    assert message in predict(table, "--text-column", "text", status=1)


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("a.csv", "id,text\n1,Ana lives in Lima.\n2,Ben sings in Paris.\n"),
        ("a.csv", "address\n12 Main St\n4 High Rd\n"),
        ("a.csv", 'name,address\nAna,"12 Main St, Lima"\nBen,4 High Rd\n'),
        ("a.csv", "sentence,source\nAna lives here.,web\nBen too.,web\n"),
        ("a.csv", "id,text\n1,我们住在北京。\n"),
        ("a.tsv", "id\ttext\n1\tAna lives in Lima.\n2\tBen sings.\n"),
        ("a.tsv", "name\taddress\nAna\t12 Main St\nBen\t4 High Rd\n"),
    ],
)
def test_a_text_in_each_cell_is_refused_without_the_flag(predict, name, table):
    assert "--text-column" in predict(table, name=name, status=1)


def test_tokens_may_still_have_spaces(predict):
    for table in ("sentence,word\n1,New York\n1,is so big\n", "sentence,text\n1,a b c\n1,d e f\n"):
        assert predict(table, name="a.csv").count("\n") == 3
    assert predict("id,text\n1,a b c\n", "--word-column", "text", name="a.csv").count("\n") == 2


def test_a_table_is_converted_to_tasks_without_annotations(tmp_path, capsys):
    (path := tmp_path / "a.csv").write_text("id,body\n1,Ana\n")
    assert run(["convert", str(path), "--text-column", "body", "--to", "label-studio"]) == 0
    assert json.loads(capsys.readouterr().out) == [
        {"data": {"id": "1", "body": "Ana", "text": "Ana"}}
    ]
