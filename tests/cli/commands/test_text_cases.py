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


@pytest.mark.parametrize(
    ("arguments", "names"),
    [
        ("a.tsv", {"a.jsonl"}),
        ("a.tsv --output-format xml", {"a.xml"}),
        ("b.txt --format text", {"b.txt"}),
        ("b.txt --format text --output-format conllu", {"b.conllu"}),
        ("b.ann", {"b.ann", "b.txt", "annotation.conf"}),
    ],
)
def test_outputs_in_a_folder_are_named_for_their_format(
    arguments, names, model, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    webanno = "#FORMAT=WebAnno TSV 3.3\n#T_SP=x.Name|value\n\n\n#Text=Ana\n1-1\t0-3\tAna\t_\t\n"
    for name, content in {"a.tsv": webanno, "b.txt": "Ana sings.", "b.ann": ""}.items():
        (tmp_path / name).write_text(content)
    assert run(["predict", "-m", str(model), *arguments.split(), "--output-dir", "out"]) == 0
    assert {path.name for path in (tmp_path / "out").iterdir()} == names
