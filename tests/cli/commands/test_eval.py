"""`crftag eval` on files of predictions."""

import json
import re
import subprocess
import sys

import pytest

from crftag.cli import options
from crftag.cli.main import run
from crftag.labels import schemes
from tests.evaluation.samples import noisy, write_columns, write_scored

STRICT = ["--strict", "--scheme", "iob2"]
CASES = [
    ("B-X I-X", "I-X I-X", [], {"f1": 1}),
    ("B-X I-X", "I-X I-X", STRICT, {"f1": 0, "mode": "strict"}),
    ("B-X E-X B-X E-X", "B-X I-X I-X E-X", [], {"f1": 0, "scheme": "iobes"}),
    ("U-X U-X", "U-X O", [], {"precision": 1, "recall": 0.5, "scheme": "bilou"}),
    ("B E S B M E", "B E S S B E", [], {"precision": 0.5, "recall": 2 / 3, "scheme": "bmes"}),
    ("NOUN INTJ SCONJ", "NOUN VERB SCONJ", [], {"accuracy": 2 / 3, "f1": None, "scheme": "none"}),
    ("B-A-X O B-B-X", "B-B-X O B-B-X", [], {"f1": 0.5}),
    ("B I O B", "B I O O", [], {"precision": 1, "recall": 0.5}),
    ("O O", "B-X O", [], {"accuracy": 0.5, "f1": 0}),
    ("B-X B-Z", "B-X O", [], {"f1": 2 / 3}),
    ("B-X I-X | I-X", "B-X I-X | B-X", [], {"f1": 1, "accuracy": 2 / 3}),
    ("I-X I-X B-X O", "B-X I-X B-X O", [], {"f1": 1, "scheme": "iob1"}),
    ("S S S", "B E S", [], {"f1": 0.4, "scheme": "bmes"}),
    ("B-X I-X", "B-X O", ["--scheme", "none"], {"f1": None, "accuracy": 0.5}),
]
WORDS = "Ana Ruiz saw Lima | Rain fell"
GOLD, PREDICTED = "B-PER I-PER O B-LOC | O O", "B-PER O O B-LOC | O O"


@pytest.fixture
def evaluate(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def evaluate(*arguments, status=0):
        returned = run(["eval", *map(str, arguments)])
        printed = capsys.readouterr()
        assert returned == status, printed.err
        return json.loads(printed.out) if "--json" in arguments and not status else printed

    return evaluate


@pytest.fixture
def scored(tmp_path):
    return write_columns(tmp_path / "scored.txt", WORDS, GOLD, PREDICTED).name


@pytest.mark.parametrize("with_words", [True, False])
@pytest.mark.parametrize(("gold", "predicted", "flags", "expected"), CASES)
def test_cases_that_trip_scorers(evaluate, tmp_path, gold, predicted, flags, expected, with_words):
    path = (write_scored if with_words else write_columns)(tmp_path / "a.txt", gold, predicted)
    result = evaluate(path, "--json", *flags)
    assert {key: result[key] for key in expected} == pytest.approx(expected)


def test_the_flag_offers_every_scheme():
    assert options.SCHEMES == schemes.SCHEMES


def test_the_table_leads_with_the_score_and_its_settings(evaluate, scored):
    lines = evaluate(scored, "--errors", 5).out.splitlines()
    assert re.fullmatch(
        r"F1 50\.00 \(95% interval [\d.]+ to 50\.00; scheme iob2, lenient\)", lines[0]
    )
    assert ["B-LOC", "100.00", "100.00", "100.00", "1", "1"] in map(str.split, lines)
    assert lines[-3:] == [
        "scored.txt:1: wrong boundary",
        "  gold       [Ana Ruiz]PER saw Lima",
        "  predicted  [Ana]PER Ruiz saw Lima",
    ]


def test_conlleval_layout(evaluate, scored):
    assert evaluate(scored, "--conlleval").out == (
        "processed 6 tokens with 2 phrases; found: 2 phrases; correct: 1.\n"
        "accuracy:  83.33%; precision:  50.00%; recall:  50.00%; FB1:  50.00\n"
        "              LOC: precision: 100.00%; recall: 100.00%; FB1: 100.00  1\n"
        "              PER: precision:   0.00%; recall:   0.00%; FB1:   0.00  1\n"
    )


def test_conlleval_layout_takes_other_labels_for_phrases_of_one_token(evaluate, tmp_path):
    out = evaluate(write_scored(tmp_path / "a.txt", "N N O", "N V O"), "--conlleval").out
    assert out.startswith("processed 3 tokens with 2 phrases; found: 2 phrases; correct: 1.\n")


def test_markdown_escapes_what_it_would_act_on(evaluate, tmp_path):
    path = write_columns(tmp_path / "a.txt", "<b> ![x](y)", [["A|B", "*C*"]], [["A|B", "_D_"]])
    out = evaluate(path, "--markdown", "--errors", 1).out
    assert "\n| A\\|B | 100.00 | 100.00 | 100.00 | 1 | 1 |\n" in out
    assert r"| &lt;b&gt; \[!\[x\](y)\]\*C\* |" in out


@pytest.mark.parametrize("flags", [["--errors=5"], ["--markdown", "--errors=5"], ["--conlleval"]])
def test_control_characters_do_not_reach_the_terminal(evaluate, tmp_path, flags):
    path = write_columns(tmp_path / "a.txt", "a\x1b[2J b\u202e", "B-\x1b[31m O", "\x9b O")
    printed = evaluate(path, *flags)
    assert "x1b" in printed.out and (printed.out + printed.err).replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("threshold", "status"),
    [("0.5", 0), ("50", 0), ("1%", 0), ("0.51", 1), ("50.1", 1), ("1", 1), ("101", 2), ("nan", 2)],
)
def test_fail_under(evaluate, scored, threshold, status):
    printed = evaluate(scored, "--fail-under", threshold, "--quiet", status=status)
    assert printed.out.startswith("F1 50.00") == (status < 2)
    assert ("F1 50% is below" in printed.err) == (status == 1)


@pytest.mark.parametrize(
    ("gold", "predicted", "flags"),
    [
        ((WORDS, GOLD), (WORDS, PREDICTED), []),
        ((WORDS, GOLD), (WORDS, GOLD, PREDICTED), []),
        ((WORDS, GOLD), (PREDICTED,), []),
        ((GOLD,), (PREDICTED,), []),
        ((GOLD,), (WORDS, PREDICTED), []),
        ((GOLD, WORDS), (GOLD, WORDS, PREDICTED), []),
        ((GOLD, WORDS), (PREDICTED, WORDS), []),
        ((WORDS, GOLD, WORDS), (WORDS, GOLD, WORDS, PREDICTED), ["--label-column", 2]),
        ((WORDS, GOLD, WORDS), (WORDS, PREDICTED, WORDS), ["--label-column", 2]),
        ((WORDS, WORDS, GOLD), (PREDICTED,), ["--label-column", 3]),
        ((WORDS, WORDS, GOLD), (WORDS, PREDICTED), ["--label-column", 3]),
    ],
)
def test_two_files(evaluate, tmp_path, gold, predicted, flags):
    paths = write_columns(tmp_path / "gold", *gold), write_columns(tmp_path / "guess", *predicted)
    result = evaluate(*paths, "--json", *flags)
    assert (result["f1"], result["accuracy"]) == (0.5, 5 / 6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\na O\nx O\n\nc O\n", 'gold:2: the token is "b", but guess:3 has "x"'),
        ("a O\n\nb O\n\nc O\n", 'gold:2: the sentence continues with "b", .* "a" at guess:1'),
        ("a O\nb O\nc O\n", 'guess:3: the sentence continues with "c", .* "b" at gold:2'),
        ("a O\nb O\n", 'gold:4: "c" comes after the end of the other file, guess:2'),
        ("a O\nb O\n\nc O\n\nd O\n", 'guess:6: "d" comes after the end of the other file, gold:4'),
        ("O\nO\nO\n", "guess:3: the sentence continues with the label .* at gold:2"),
        ("\n", "guess: no sentences"),
    ],
)
def test_files_that_differ_are_refused_with_both_lines(evaluate, tmp_path, text, message):
    (tmp_path / "gold").write_text("a O\nb B-X\n\nc O\n")
    (tmp_path / "guess").write_text(text)
    assert re.match(message, evaluate("gold", "guess", "-q", status=1).err)


def test_a_normalised_word_is_the_same_word(evaluate, tmp_path):
    gold = write_columns(tmp_path / "gold", "Leo\u0301n", "B-LOC")
    assert evaluate(gold, write_columns(tmp_path / "guess", "León", "B-LOC"), "--json")["f1"] == 1


@pytest.mark.parametrize(
    ("word", "encoding"),
    [("Ávila", "cp1252"), ("北京", "gbk"), ("東京", "iso2022_jp"), ("León", "utf-16-le")],
)
@pytest.mark.parametrize("is_utf8", [False, True])
def test_predictions_are_in_the_gold_s_encoding_or_in_utf8(
    evaluate, tmp_path, word, encoding, is_utf8
):
    text = "a O\n\n" * 30_000 + f"{word} B-{word}\n"
    (tmp_path / "gold").write_bytes(text.encode(encoding))
    (tmp_path / "guess").write_bytes(text.encode("utf-8" if is_utf8 else encoding))
    result = evaluate("gold", "guess", "--encoding", encoding, "--json", "--resamples=0")
    assert result["types"][word]["f1"] == 1


@pytest.mark.parametrize("text", ["X\nX\n", "X\tX\nY\tX\n", "X\ta\tb\tX\nY\tc\tX\n"])
def test_attribute_lines_are_scored_against_what_their_taggers_print(evaluate, tmp_path, text):
    (tmp_path / "gold").write_text("X\ta\tb\nY\tc\n")
    (tmp_path / "guess").write_text(text)
    assert evaluate("gold", "guess", "--format", "crfsuite", "--json")["accuracy"] == 0.5
    (tmp_path / "guess").write_text("X\ta\tb\tX\nY\td\tX\n")
    assert 'guess:2 has "d"' in evaluate("gold", "guess", "--format", "crfsuite", status=1).err


def test_conllu_needs_two_files(evaluate, data):
    path = data / "test.conllu"
    assert "eval GOLD PREDICTED" in evaluate(path, status=1).err
    assert "--label-column" in evaluate(path, path).err


def test_two_long_files_score_as_one_does(evaluate, tmp_path):
    gold, predicted = noisy(6000, 0.1, 0)
    words = [[f"word{len(each)}"] * len(each) for each in gold]
    one = evaluate(write_columns(tmp_path / "both", words, gold, predicted), "--json")
    paths = write_columns(tmp_path / "a", words, gold), write_columns(tmp_path / "b", predicted)
    assert evaluate(*paths, "--json") == one


@pytest.mark.parametrize(
    "arguments",
    [
        ["a", "b", "c"],
        ["-m", "m", "a", "b"],
        ["-", "-"],
        ["--json", "--markdown"],
        ["--conlleval", "--errors", "1"],
        ["--html", "-"],
    ],
)
def test_bad_usage(evaluate, arguments):
    assert evaluate(*arguments, status=2).err.count("\n") == 1


def test_the_page_is_written_beside_the_result_and_never_over_an_input(evaluate, scored, tmp_path):
    assert evaluate(scored, "--html", "page.html", "--json")["examples"] == []
    assert '"Ruiz"' in (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "also an input" in evaluate(scored, "--html", scored, status=1).err


def test_standard_input_is_scored_with_no_needless_import():
    code = "import sys; from crftag.cli.main import run; run(['eval']); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", code],
        input="a B-X B-X\n",
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stdout.startswith("F1 100.00")
    unused = r"scipy|yaml|tqdm|html|csv|crftag\.(features|model|tagging|training|analysis)"
    loaded = done.stdout.splitlines()[-1].split()
    assert "crftag.labels.schemes" in loaded
    assert [name for name in loaded if re.match(unused, name) or "comparison" in name] == []
