"""What needs none of the encoder's libraries. The rest is in tests/extras."""

import json
import sys

import pytest

import crftag
from crftag.errors import ModelError, SettingsError
from crftag.features.pretrained.checkpoint import Checkpoint

TENSORS = {"embeddings.words": b"1234", "encoder.layer.0.weight": b"5678"}


def write(folder, tensors=TENSORS, **config):
    header, data = {"__metadata__": {}}, b""
    for name, values in tensors.items():
        header[name] = {"data_offsets": [len(data), len(data) + len(values)]}
        data += values
    text = json.dumps(header).encode()
    folder.mkdir()
    (folder / "model.safetensors").write_bytes(len(text).to_bytes(8, "little") + text + data)
    (folder / "config.json").write_text(json.dumps({"num_hidden_layers": 1, **config}))
    (folder / "tokenizer.json").write_text("{}")
    return str(folder)


def test_the_digest_is_of_the_network_and_not_of_how_it_was_saved(tmp_path):
    def digest(name, *tensors, **config):
        return Checkpoint.find(write(tmp_path / name, *tensors, **config), None).network_digest

    with_head = {f"bert.{name}": TENSORS[name] for name in reversed(TENSORS)} | {"cls.bias": b"9"}
    assert digest("plain") == digest("head", with_head, transformers_version="9")
    assert digest("again") != digest("tuned", TENSORS | {"encoder.layer.0.weight": b"5679"})
    assert digest("two", num_attention_heads=2) != digest("four", num_attention_heads=4)


@pytest.mark.parametrize("damage", [lambda data: data[:-1], lambda _: b"version https://git-lfs"])
def test_damaged_weights_are_refused(tmp_path, damage):
    name = write(tmp_path / "encoder")
    path = tmp_path / "encoder" / "model.safetensors"
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ModelError, match=r"model\.safetensors is damaged"):
        Checkpoint.find(name, None)


def test_a_translation_model_is_refused(tmp_path):
    with pytest.raises(ModelError, match="as an encoder: its type is t5"):
        Checkpoint.find(write(tmp_path / "t5", model_type="t5", is_encoder_decoder=True), None)


def test_a_missing_extra_is_named(tmp_path, data, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ModelError, match=r"--encoder needs onnxruntime.*crftag\[encoder\]"):
        crftag.train(data / "dev.conll", encoder=write(tmp_path / "encoder"))


def test_a_model_without_an_encoder_takes_none(tmp_path):
    crftag.train([(["a", "b"], ["X", "Y"])]).save(tmp_path / "plain.crf")
    with pytest.raises(SettingsError, match="uses no encoder"):
        crftag.load(tmp_path / "plain.crf", encoder=tmp_path)
