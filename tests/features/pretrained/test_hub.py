import json
import sys

import pytest

from crftag.errors import ModelError
from crftag.features.pretrained.hub import Repository


def test_a_folder_needs_no_client(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    (tmp_path / "config.json").write_text('{"layers": 2}')
    folder = Repository(str(tmp_path), "encoder", revision="abc")
    assert (folder.json("config.json"), folder.revision) == ({"layers": 2}, None)
    assert folder.find("tokenizer.json") is None
    with pytest.raises(ModelError, match=r"has no tokenizer\.json"):
        folder.file("tokenizer.json")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(ModelError, match=r"--vectors needs huggingface_hub.*crftag\[vectors\]"):
        Repository("some/model", "vectors").find("config.json")


@pytest.mark.parametrize("name", ["./missing", "/no/such/folder", "a/b/c", "two words", ""])
def test_a_missing_folder_is_not_sought_on_the_hub(name):
    with pytest.raises(ModelError, match="no such folder"):
        Repository(name, "encoder")


def test_weights_are_safetensors_and_never_a_pickle(tmp_path):
    folder = Repository(str(tmp_path), "encoder")
    (tmp_path / "pytorch_model.bin").touch()
    with pytest.raises(ModelError, match="loads no pickle"):
        folder.weights()
    shards = {"a": "2.safetensors", "b": "1.safetensors", "c": "2.safetensors"}
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    for name in shards.values():
        (tmp_path / name).touch()
    assert [path.name for path in folder.weights()] == ["1.safetensors", "2.safetensors"]
