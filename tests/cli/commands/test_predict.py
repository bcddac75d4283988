"""`crftag predict`. The mathematics is tested in tests/tagging."""

import json
import os
import subprocess
import sys
import threading

import pytest

from crftag.cli.main import run
from crftag.model import model_file
from tests.portable import needs_pty, press_ctrl_c, start_job
from tests.tagging.models import name_finder

TWO = "Ana\nsings\n\nin\nNew\nYork\n"
JSONL = ("--output-format", "jsonl")
EVERYTHING = ("--confidence", "--marginals", "--nbest", "3")


@pytest.fixture
def model(tmp_path):
    model_file.save(name_finder(), tmp_path / "m.crf")
    return str(tmp_path / "m.crf")


@pytest.fixture
def predict(model, tmp_path, capsys):
    def predict(text, *options, status=0):
        (tmp_path / "in.txt").write_bytes(text.encode())
        assert run(["predict", "-m", model, str(tmp_path / "in.txt"), *map(str, options)]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return predict


@pytest.fixture
def start(model):
    """Return a function that starts the command on pipes. It is killed if a test would hang."""
    started = []

    def start(*options):
        command = [sys.executable, "-m", "crftag", "predict", "-q", "-m", model, *options]
        pipe = subprocess.PIPE
        process = start_job(command, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0)
        started.append((process, threading.Timer(60, process.kill)))
        started[-1][1].start()
        return process

    yield start
    for process, timer in started:
        timer.cancel()
        with process:
            process.kill()


def objects(text):
    return [json.loads(line) for line in text.splitlines()]


def test_the_input_is_repeated_with_labels(predict):
    text = "# a note\r\nAna B-PER\r\nsings O\r\n\r\n\r\nLima O\r\n"
    tagged = "# a note\r\nAna B-PER B-PER\r\nsings O O\r\n\r\n\r\nLima O B-LOC\r\n"
    assert predict(text) == tagged
    assert predict(TWO, "--output-format", "labels") == "B-PER\nO\n\nO\nB-LOC\nI-LOC\n\n"


@pytest.mark.parametrize("options", [(), EVERYTHING, (*JSONL, *EVERYTHING)])
def test_no_sentences_are_no_error(predict, kernel_set, options):
    assert predict("", *options) == predict("\n", *options).strip() == ""


def test_json_lines(predict, kernel_set):
    assert objects(predict('"\\\x85é\n\n' + TWO, *JSONL)) == [
        {"tokens": ['"\\\x85é'], "labels": ["O"], "spans": []},
        {
            "tokens": ["Ana", "sings"],
            "labels": ["B-PER", "O"],
            "spans": [{"type": "PER", "start": 0, "end": 1, "text": "Ana"}],
        },
        {
            "tokens": ["in", "New", "York"],
            "labels": ["O", "B-LOC", "I-LOC"],
            "spans": [{"type": "LOC", "start": 1, "end": 3, "text": "New York"}],
        },
    ]


def test_columns_hold_the_numbers_of_json_lines(predict, kernel_set):
    text = "Lima\n\n" + TWO
    options = ("--confidence", "--marginals", "--nbest", 4)
    paragraphs = predict(text, *options).strip().split("\n\n")
    for paragraph, line in zip(paragraphs, objects(predict(text, *JSONL, *options)), strict=True):
        first, second, *rows = paragraph.split("\n")
        assert first == f"# probability = {line['probability']}"
        assert second.split() == [
            "#",
            "nbest",
            "=",
            *(str(p["probability"]) for p in line["nbest"]),
        ]
        for at, row in enumerate(rows):
            word, label, confidence, span, *rest = row.split("\t")
            assert [word, label] == [line["tokens"][at], line["labels"][at]]
            assert float(confidence) == pytest.approx(line["confidence"][at], abs=1e-6)
            inside = [s["probability"] for s in line["spans"] if s["start"] <= at < s["end"]]
            assert ([] if span == "_" else [float(span)]) == pytest.approx(inside, abs=1e-6)
            marginals = {cell.split("/")[0]: float(cell.split("/")[1]) for cell in rest[:4]}
            assert marginals == pytest.approx(line["marginals"][at], abs=1e-6)
            assert rest[4:] == [*(path["labels"][at] for path in line["nbest"]), "_"][:4]


def test_conllu_keeps_its_ten_columns(predict):
    text = "1\tAna\t_\t_\t_\t_\t0\troot\t_\tSpaceAfter=No\n\n"
    comment, row = predict(text, "--confidence", "--label-column", "xpos").split("\n")[:2]
    assert comment.startswith("# probability = 0.9")
    cells = row.split("\t")
    assert (len(cells), cells[4]) == (10, "B-PER")
    assert cells[9].startswith("SpaceAfter=No|Confidence=0.9")


def test_json_input_keeps_its_keys_and_gains_numbers(predict):
    text = '{"id": 1, "tokens": ["Ana"], "spans": "}"}\n\n{"id": 2, "tokens": ["Paris"]}'
    first, second = objects(predict(text, *EVERYTHING).replace("\n\n", "\n"))
    assert (first["spans"], first["predicted_spans"][0]["type"]) == ("}", "PER")
    assert second == {"id": 2, **objects(predict("Paris\n", *JSONL, *EVERYTHING))[0]}
    assert objects(predict(text, *EVERYTHING, "--least-confident", 1)) == [second]


def test_csv_gains_named_columns(predict):
    text = "sentence,word\n1,Ana\n1,sings\n2,Paris\n"
    options = ("--format", "csv", "--confidence", "--nbest", 2)
    header, *rows = predict(text, *options).splitlines()
    assert (
        header == "sentence,word,predicted,Confidence,SpanProbability,Best1,Best2,probability,nbest"
    )
    assert rows[0].split(",")[-2:] == rows[1].split(",")[-2:] != rows[2].split(",")[-2:]
    assert predict(text, *options, "--least-confident", 1).splitlines() == [header, rows[2]]


def test_decoders(predict):
    assert predict("Lima\n") == predict("Lima\n", "--decode", "posterior") == "Lima\tB-LOC\n"
    assert predict("Lima\n", "--unconstrained") == "Lima\tI-LOC\n"


def test_given_labels(predict):
    text = "Paris\t?\n\nParis\tO|B-LOC\n\nsan\t?\njuan\tI-LOC\n"
    labels = predict(text, "--given-column", 2, "--output-format", "labels")
    assert labels.split() == ["B-PER", "B-LOC", "B-LOC", "I-LOC"]
    error = predict(text.replace("san\t?", "san\tO"), "--given-column", 2, status=1)
    assert 'in.txt:6: the given label "I-LOC" cannot follow "O"' in error


def test_spans_of_running_text_point_into_its_line(predict):
    text = " 😀 Ané, Ana (in New  York)."
    (line,) = objects(predict(text + "\n", "--format", "text", *JSONL))
    assert line["text"] == text
    assert [span["text"] for span in line["spans"]] == ["Ana", "New  York"]
    assert [text[s["char_start"] : s["char_end"]] for s in line["spans"]] == ["Ana", "New  York"]


@needs_pty
def test_a_terminal_gets_colour_and_no_control_characters(predict, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert "\x1b[36m\x1b[1m[Ana" in predict("Ana sings\n", "--format", "text")
    monkeypatch.setenv("NO_COLOR", "1")
    marked = predict("Ana \x1b in New York.\n", "--format", "text")
    assert marked == "[Ana PER] \\x1b in [New York LOC].\n"
    assert predict("Ana\n", "--format", "text", "--confidence") == "[Ana PER 0.99]\n"
    assert predict("\x1b[2J\n") == "\\x1b[2J\tO\n"


@pytest.mark.parametrize("threads", [1, 3])
def test_least_confident_sentences_come_first(predict, threads):
    text = "# sure\nAna\n\n" * 30_000 + "# unsure\nParis\n\nAna\n\n" + "New\nParis"
    options = ("--least-confident", 3, "--threads", threads)
    assert predict(text, *options) == (
        "New\tO\nParis\tB-PER\n\n# unsure\nParis\tB-PER\n\n# sure\nAna\tB-PER\n\n"
    )
    lines = objects(predict(text, *options, *JSONL, "--confidence"))
    assert [line["tokens"] for line in lines] == [["New", "Paris"], ["Paris"], ["Ana"]]
    assert lines[0]["probability"] < lines[1]["probability"] < lines[2]["probability"]


def test_threads_do_not_change_the_output(predict):
    text = "".join(f"{n}\n{TWO}\n" for n in range(12_000))
    one, many = (predict(text, "--confidence", "--threads", threads) for threads in (1, 4))
    assert one == many
    assert one.count("York\tI-LOC") == 12_000


def test_an_output_file_is_replaced_whole_or_not_at_all(predict, tmp_path):
    output = tmp_path / "out.txt"
    assert predict("Ana\n", "-o", output) == ""
    predict("Ana O\n\n" * 30_000 + "a b c\n", "-o", output, status=1)
    assert output.read_text() == "Ana\tB-PER\n"
    assert sorted(os.listdir(tmp_path)) == ["in.txt", "m.crf", "out.txt"]


@pytest.mark.parametrize("name", ["in.txt", "m.crf"])
def test_the_output_may_not_be_an_input(predict, tmp_path, name):
    assert "the output is also an input" in predict(TWO, "-o", tmp_path / name, status=1)


def test_word_and_tag_lines_have_no_room_for_probabilities(predict):
    assert predict(TWO, "--output-format", "slash").splitlines()[0] == "Ana/B-PER sings/O"
    assert "jsonl" in predict(TWO, "--output-format", "slash", "--nbest", 2, status=2)


@pytest.mark.parametrize("threads", ["1", "3"])
def test_a_co_process_answers_each_sentence_and_reports_an_error_at_once(start, threads):
    process = start("--threads", threads, "--given-column", "2", *JSONL)
    for _ in range(5):
        process.stdin.write(b"Ana\t?\n\n")
        assert json.loads(process.stdout.readline())["labels"] == ["B-PER"]
    process.stdin.write(b"Ana\tI-LOC\n\n")
    assert process.wait() == 1
    assert process.stderr.read().startswith(b"<stdin>:11: the given label")


@pytest.mark.parametrize("ending", ["interrupt", "head"])
def test_it_ends_quietly_while_waiting_for_input(start, ending):
    process = start("--threads", "2", *JSONL)
    for _ in range(3):
        process.stdin.write(b"Ana\n\n")
        process.stdout.readline()
    if ending == "interrupt":
        press_ctrl_c(process)
    else:
        process.stdout.close()
        process.stdin.write(b"Ana\n\n")
    assert process.wait() == (130 if ending == "interrupt" else 1)
    assert process.stderr.read().strip() == b""


def test_one_sentence_imports_nothing_heavy(crftag, model):
    pytest.importorskip("crftag.kernels.native.crf")
    environment = {"PYTHONPROFILEIMPORTTIME": "1", "CRFTAG_KERNELS": ""}
    done = crftag("predict", "-m", model, stdin="Ana\n", env=environment)
    imported = {line.split("|")[-1].strip().split(".")[0] for line in done.err.splitlines()}
    assert "numpy" in imported
    assert not imported & {"scipy", "yaml", "tqdm", "concurrent", "csv", "gzip", "logging"}


def test_json_lines_that_are_tagged_again_and_again_repeat_no_key(predict):
    text = '{"tokens": ["Ana", "sings"], "note": "é"}\n'
    for _ in range(3):
        text = predict(text, "--confidence")
    pairs = json.loads(text, object_pairs_hook=list)
    assert len(pairs) == len(dict(pairs)) and '"note": "é"' in text
    assert dict(pairs)["predicted_confidence"] == dict(pairs)["confidence"]
