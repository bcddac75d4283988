"""Small exports of annotation tools and tables of texts, with their right results."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from crftag.cli.main import run

CASES = yaml.safe_load(Path(__file__).with_name("text_cases.yaml").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def model(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "ner.crf"
    assert run(["train", str(data / "train.conll"), "-t", "ner", "-m", str(path), "-q"]) == 0
    return path


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["case"])
def test_case(case, model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(model, tmp_path)
    for name, content in case["files"].items():
        (tmp_path / name).write_bytes(content.encode())
    assert run(case["run"].split()[1:]) == case.get("status", 0)
    out, err = capsys.readouterr()
    assert all(text in out + err for text in case.get("prints", ()))
    if "stdout" in case:
        assert out == case["stdout"]
    if "json" in case:
        assert json.loads(out).items() >= case["json"].items()
