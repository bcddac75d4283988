"""A mistyped command does not overwrite a corpus or a template."""

import gzip
import random
import shutil
from pathlib import Path

import pytest

import crftag
from crftag.cli.main import run
from crftag.features.template.loading import SHIPPED, shipped_path

COLUMNS = "José B-PER\nvive O\nen O\nLeón B-LOC\n\n"
KEPT = {
    "columns": COLUMNS.encode(),
    "latin-1": COLUMNS.encode("latin-1"),
    "cp1251": "он мест\nел глаг\nсуп сущ\n\nмы мест\nтут нар\n".encode("cp1251"),
    "gbk": "北京/NR 欢迎/VV 你/PN\n".encode("gbk"),
    "utf-16": COLUMNS.encode("utf-16"),
    "compressed": gzip.compress(COLUMNS.encode()),
    "short row": (COLUMNS + "Ana\n" + COLUMNS).encode(),
    "comments": b"# newdoc\n# text = dogs bark\ndogs NOUN\nbark VERB\n",
    "small letters": b"the det\ndog noun\nbarks verb\n\na det\ncat noun\n",
    "spaces in tokens": b"New York\tB-LOC\nsleeps\tO\n",
    "jsonl": b'{"id": 1, "tokens": ["Ana", "sings"], "labels": ["B-PER", "O"]}\n',
    "csv": b"sentence,word,tag\n1,Ana,B-PER\n1,sings,O\n",
    "slash": b"Ana/PROPN sings/VERB well/ADV\n",
    "attributes": b"B-PER\tbias\tw=Ana\ttitle\nO\tbias\tw=sings\n",
    "yaml": b"# mine\nstate:\n  - word[0]\n",
    "unfinished yaml": b"fields:\n  lower: {from: word, op: lowr}\n",
    "json": b'{"training": {"l2": 1}, "state": ["word"]}',
    "crfpp": b"# words\nU00:%x[0,0]\nB\n",
    "wapiti": b'*:cap=%t[0,0,"^\\u"]\n',
}
REPLACED = {
    "empty": b"",
    "word": b"old",
    "pattern letter": b"backup\n",
    "phrase": b"old model\n",
    "phrases": b"old model\nkeep me\n",
    "shouted": b"OLD MODEL\n" * 100,
    "numbered": b"".join(b"line %d\n" % number for number in range(100)),
    "sentence": b"This stands in for the model.\nIt will be replaced.\n",
    "setting": b"state: pending\n",
    "object": b'{"model": "none yet"}\n',
    "zeros": bytes(1000),
    "endless line": gzip.compress(b"x" * (17 << 20)),
    "noise": random.Random(0).randbytes(20_000),
}
TRAIN = ["train", "dev.conll", "--max-iter", "1"]
WRITERS = {
    "train": [*TRAIN, "-m"],
    "log": [*TRAIN, "-m", "new.crf", "--log"],
    "tune": ["tune", "dev.conll", "--folds", "2", "--l2", "1", "--max-iter", "1", "-m"],
    "import": ["import", "m.crfsuite", "-m"],
    "export": ["export", "-m", "m.crf", "--to", "crfsuite", "-o"],
    "html": ["eval", "-m", "m.crf", "dev.conll", "--html"],
}


@pytest.fixture(autouse=True)
def _folder(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(data / "dev.conll", tmp_path)


@pytest.fixture
def refusal(capsys):
    def refusal(command, content):
        Path("target").write_bytes(content)
        assert run([*command, "target"]) == 1
        assert Path("target").read_bytes() == content
        (line,) = capsys.readouterr().err.splitlines()
        return line

    return refusal


@pytest.mark.parametrize("writer", WRITERS)
def test_each_command_keeps_a_corpus_and_replaces_its_own_product(writer, refusal, data):
    crftag.train("dev.conll", max_iter=1).save("m.crf")
    assert run([*WRITERS["export"], "m.crfsuite", "-q"]) == 0
    line = refusal(WRITERS[writer], (data / "train.conll").read_bytes())
    assert line.startswith("target: this looks like a corpus")
    assert f"{WRITERS[writer][-1]} names the file to write" in line
    assert [run([*WRITERS[writer], "product"]) for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("name", KEPT)
def test_corpora_and_templates_are_kept_whatever_their_names(name, refusal):
    is_template = name.endswith(("yaml", "json", "crfpp", "wapiti"))
    kind = "template" if is_template else "corpus"
    assert f"looks like a {kind}" in refusal(WRITERS["train"], KEPT[name])


def test_the_samples_and_the_shipped_templates_are_kept(refusal, data):
    for name in ("train.conllu", "zh.conll", "zh.seg.txt"):
        assert "a corpus" in refusal(WRITERS["train"], (data / name).read_bytes())
    for name in SHIPPED:
        content = Path(shipped_path(f"{name}.yaml")).read_bytes()
        assert "a template" in refusal(WRITERS["train"], content)


@pytest.mark.parametrize("name", REPLACED)
def test_a_placeholder_is_replaced(name):
    Path("m.crf").write_bytes(REPLACED[name])
    assert run([*TRAIN, "-m", "m.crf"]) == 0
    assert "B-PER" in crftag.load("m.crf").labels


def test_a_damaged_model_or_another_tool_s_is_replaced():
    assert run([*TRAIN, "-m", "m.crf"]) == 0
    whole = Path("m.crf").read_bytes()
    crfpp = b"version: 100\ncost-factor: 1\nmaxid: 2\nxsize: 1\n\nA\nB\n\nU0:%x[0,0]\n\n0 U0:a\n"
    for content in (whole[:5], whole[:2000], whole[200:], b"damaged" + whole[7:], crfpp):
        Path("m.crf").write_bytes(content)
        assert run([*TRAIN, "-m", "m.crf"]) == 0
        assert Path("m.crf").read_bytes() == whole
