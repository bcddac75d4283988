"""`crftag compare` on files of predictions."""

import json

import pytest

from crftag.cli.main import run
from tests.evaluation.samples import noisy, write_columns


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compare")
    (gold, worse), (_, better) = noisy(3000, 0.2, 0), noisy(3000, 0.1, 1)
    words = [["word"] * len(sentence) for sentence in gold]
    files = {"gold": (words, gold), "worse": (words, gold, worse), "better": (better,)}
    return [str(write_columns(folder / name, *columns)) for name, columns in files.items()]


def printed(capsys, *arguments):
    assert run(list(arguments)) == 0
    return capsys.readouterr().out


def test_each_tagger_scores_as_in_eval(capsys, paths):
    result = json.loads(printed(capsys, "compare", *paths, "--json"))
    a, b = (json.loads(printed(capsys, "eval", paths[0], path, "--json")) for path in paths[1:])
    assert (result["a"], result["b"], result["difference"]) == (a, b, b["f1"] - a["f1"])
    assert 0 < result["interval"][0] < result["difference"] < result["interval"][1]
    assert result["p_value"] == 1 / 1001


def test_the_verdict(capsys, paths):
    gold, worse, better = paths
    assert printed(capsys, "compare", gold, worse, better).startswith("B is better than A: F1")
    assert "p <= 0.001" in printed(capsys, "compare", gold, better, worse, "--strict")
    assert printed(capsys, "compare", gold, better, worse, "--markdown").startswith("**A is better")
    assert printed(capsys, "compare", gold, worse, worse).startswith("No significant difference")


def test_each_way_to_read_a_file_is_told_once(capsys, paths):
    assert run(["compare", paths[0], paths[1], paths[1]]) == 0
    assert [line.partition(": ")[0] for line in capsys.readouterr().err.splitlines()] == paths[:2]


def test_gold_may_come_from_a_pipe(crftag, paths):
    with open(paths[0], "rb") as gold:
        assert crftag("compare", "-", *paths[1:], stdin=gold.read()).out.startswith("B is better")
