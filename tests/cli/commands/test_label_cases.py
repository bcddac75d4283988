"""Labels and token files as people write them, through the shell."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

CASES = yaml.safe_load(Path(__file__).with_name("label_cases.yaml").read_text("utf-8"))
pytestmark = pytest.mark.skipif(os.name != "posix", reason="the cases are written for bash")


@pytest.fixture(scope="module")
def model(crftag, data, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "ner.crf"
    crftag("train", data / "train.conll", "-t", "ner", "-m", path, "--recall-bias", "0")
    return path


def part_of(found, wanted):
    """Return what `found` has in the places that `wanted` names."""
    if isinstance(wanted, dict):
        return {key: part_of(found[key], value) for key, value in wanted.items()}
    if isinstance(wanted, list):
        return [part_of(*pair) for pair in zip(found, wanted, strict=True)]
    return round(found, 4) if isinstance(wanted, float) else found


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["case"])
def test_case(case, model, data, tmp_path):
    shutil.copy(model, tmp_path)
    for name, text in case.get("files", {}).items():
        (tmp_path / name).write_bytes(text.encode())
    commands = 'python() { "$PYTHON" "$@"; }; crftag() { python -m crftag "$@"; }; '
    done = subprocess.run(
        ["bash", "-c", commands + case["run"]],
        cwd=tmp_path,
        env={**os.environ, "DATA": str(data), "PYTHON": sys.executable},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    said = done.stdout + done.stderr
    assert done.returncode == case.get("status", 0) and "Traceback" not in said, said
    assert done.stdout.lstrip(" ") == case.get("stdout", done.stdout.lstrip(" "))
    assert all(text in said for text in case.get("prints", [])), said
    if "json" in case:
        found = json.JSONDecoder().raw_decode(done.stdout)[0]
        assert part_of(found, case["json"]) == case["json"]
