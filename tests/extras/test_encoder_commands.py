"""`--encoder` through the commands and the Python API."""

import json
import pickle
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
import transformers

import crftag as api
from crftag.cli.main import run
from crftag.features.pretrained.checkpoint import Checkpoint
from crftag.features.pretrained.engine import Engine, cache_folder
from crftag.features.pretrained.sample import SENTENCES

TEXT = "Maria Silva flew from Lisbon to Tokyo."


@pytest.fixture(scope="module")
def model(crftag, data, small_encoder, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "ner.crf"
    crftag("train", data / "dev.conll", "-t", "ner", "--encoder", small_encoder, "-m", path)
    return path


@pytest.fixture
def copy(small_encoder, tmp_path):
    return shutil.copytree(Checkpoint.find(small_encoder, None).folder, tmp_path / "copy")


def test_the_encoder_helps_with_few_labels(model, data):
    plain = api.train(data / "dev.conll", "ner")
    scores = [api.evaluate(each, data / "test.conll").f1 for each in (plain, model)]
    assert scores[1] > scores[0] + 0.05


def test_a_compact_model_tags_as_well(model, data, small_encoder, tmp_path):
    small = tmp_path / "small.crf"
    api.train(data / "dev.conll", "ner", encoder=small_encoder, compact=True).save(small)
    scores = [api.evaluate(api.load(each), data / "test.conll").f1 for each in (model, small)]
    assert scores[1] == pytest.approx(scores[0], abs=0.01)
    assert small.stat().st_size < model.stat().st_size / 5


def test_the_model_is_the_same_however_it_is_trained(model, data, small_encoder, tmp_path):
    flags = {"threads": 1, "max_memory": 0, "encoder": small_encoder}
    api.train(data / "dev.conll", "ner", **flags).save(tmp_path / "again.crf")
    assert (tmp_path / "again.crf").read_bytes() == model.read_bytes()


def test_a_template_can_name_the_encoder(copy, tmp_path):
    (tmp_path / "own.yaml").write_text(
        "fields:\n  context: {from: word, op: encoder, name: copy}\nstate:\n  - context[-1..0]\n"
    )
    corpus = [(["dog", "red"], ["ANIMAL", "COLOUR"]), (["blue", "cat"], ["COLOUR", "ANIMAL"])]
    model = pickle.loads(pickle.dumps(api.train(corpus, tmp_path / "own.yaml")))
    assert model.tag(["green", "horse"]) == ["COLOUR", "ANIMAL"]


def test_the_manuals_template_is_what_the_flag_adds(data, small_encoder):
    manual = (data.parent / "docs/pretrained.md").read_text("utf-8")
    (text,) = re.findall(r"(?s)```text\n(fields:\n  encoder:.*?)```", manual)
    text = text.replace("distilbert/distilroberta-base", small_encoder)
    named = api.train(data / "dev.conll", text + "  - bias\n")
    flagged = api.train(data / "dev.conll", "state:\n  - bias\n", encoder=small_encoder)
    assert named.marginals(["Lima"])[0] == pytest.approx(flagged.marginals(["Lima"])[0], abs=1e-3)


def test_a_saved_model_of_format_2_still_tags(model):
    """It was trained on data/train.conll, with `bias` for a template and the small encoder."""
    saved = Path(__file__).with_name("encoder-format-2.crf")
    assert saved.read_bytes()[12] == model.read_bytes()[12] == 2
    labels = api.load(saved).tag(["Maria", "Silva", "flew", "to", "Tokyo", "."])
    assert labels == ["B-PER", "I-PER", "O", "O", "B-LOC", "O"]


def test_the_flag_extends_a_crfpp_template(crftag, data, small_encoder, tmp_path):
    (tmp_path / "template").write_text("U0:%x[0,0]\nB\n")
    flags = ["-t", tmp_path / "template", "-m", tmp_path / "m.crf", "--encoder", small_encoder]
    crftag("train", data / "dev.conll", *flags)
    assert api.load(tmp_path / "m.crf").tag(["He", "lives", "in", "Nairobi", "."])[3] == "B-LOC"


def test_probabilities_and_explanations_agree(crftag, model):
    flags = ["-m", model, "--format", "text"]
    done = crftag(
        "predict", *flags, "--output-format=jsonl", "--confidence", "--nbest=2", stdin=TEXT
    )
    tagged = json.loads(done.out)
    (explained,) = json.loads(crftag("explain", *flags, "--json", stdin=TEXT).out)["sentences"]
    assert explained["probability"] == pytest.approx(tagged["probability"], abs=1e-3)
    assert tagged["nbest"][0]["labels"] == tagged["labels"]
    assert "encoder[0]" in json.dumps(explained)


def test_parsing_gives_the_labels_and_probabilities_of_tagging(model):
    loaded = api.load(model)
    document, blank = loaded.parse_many([TEXT, ""])
    assert list(document.labels) == loaded.tag(document.tokens) and not blank.tokens
    expected = [span.probability for span in loaded.spans(document.tokens)]
    assert expected and [span.probability for span in document.spans] == pytest.approx(expected)


def test_inspect_names_the_encoder(crftag, model, small_encoder):
    assert small_encoder in crftag("inspect", "-m", model).out


def test_tagging_imports_no_pytorch(model):
    code = f"import crftag, sys; crftag.load({str(model)!r}).tag(['a']); print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert modules & {"onnxruntime", "torch", "transformers"} == {"onnxruntime"}


@pytest.mark.parametrize(
    "command",
    [
        ["train", "--min-count", "2", "--max-memory", "0"],
        ["tune", "--folds", "2", "--l2", "1,3", "--ablate"],
    ],
    ids=lambda command: command[0],
)
def test_each_sentence_is_encoded_once(command, data, small_encoder, tmp_path, monkeypatch):
    counts, original = Counter(), Engine.run

    def counted(engine, windows, threads):
        counts.update(map(tuple, windows))
        return original(engine, windows, threads)

    monkeypatch.setattr(Engine, "run", counted)
    corpus = data / "dev.conll"
    flags = ["-t", "ner", "--max-iter", 2, "--encoder", small_encoder, "-m", tmp_path / "m.crf"]
    assert run(list(map(str, [*command, corpus, *flags]))) == 0
    assert set(counts.values()) == {1}
    assert len(counts) == len(corpus.read_text("utf-8").strip().split("\n\n")) + len(SENTENCES)


def test_workers_encode_their_shares(crftag, model, data, small_encoder, tmp_path):
    test, cluster = data / "test.conll", ["--scheduler", "local", "--threads", 2]
    crftag("predict", "-m", model, test, "--confidence", "--output-dir", tmp_path, *cluster)
    alone = crftag("predict", "-m", model, test, "--confidence").stdout
    assert (tmp_path / "test.conll").read_bytes() == alone
    flags = ["-t", "ner", "--encoder", small_encoder, "-m", tmp_path / "m.crf", "--json"]
    result = json.loads(crftag("train", data / "dev.conll", *flags, *cluster).out)
    wanted = api.load(model).training["result"]["objective"]
    assert result["objective"] == pytest.approx(wanted, rel=2e-3)


def test_a_moved_encoder_is_found_with_the_flag(crftag, data, copy, tmp_path):
    path, test = tmp_path / "m.crf", data / "test.conll"
    crftag("train", data / "dev.conll", "--encoder", "copy", "-m", path, cwd=tmp_path)
    before = crftag("predict", "-m", path, test).out
    moved = copy.rename(tmp_path / "moved")
    assert "--encoder" in crftag("predict", "-m", path, test, status=1).err
    assert str(copy) in crftag("inspect", "-m", path).out
    assert crftag("predict", "-m", path, test, "--encoder", moved).out == before
    for command in (["eval", "-m", path], ["check", "-m", path], ["features", "-m", path]):
        crftag(*command, test, "--encoder", moved)
    crftag("compare", test, path, test, "--encoder", moved)
    crftag("train", test, "--init", path, "-m", tmp_path / "more.crf", "--encoder", moved)


def test_a_copy_that_was_saved_again_is_the_same_encoder(model, small_encoder, tmp_path):
    transformers.AutoModelForMaskedLM.from_pretrained(small_encoder).save_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained(small_encoder).save_pretrained(tmp_path)
    tokens = TEXT.split()
    assert api.load(model, encoder=tmp_path).marginals(tokens) == api.load(model).marginals(tokens)


def test_other_weights_are_refused(model, copy):
    api.load(model, encoder=copy)
    weights = bytearray((copy / "model.safetensors").read_bytes())
    weights[len(weights) // 2] ^= 1
    (copy / "model.safetensors").write_bytes(weights)
    with pytest.raises(api.ModelError, match="fingerprint of its weights differs"):
        api.load(model, encoder=copy)


def test_another_vocabulary_is_refused(model, copy):
    tokenizer = json.loads((copy / "tokenizer.json").read_bytes())
    tokenizer["normalizer"]["lowercase"] = False
    (copy / "tokenizer.json").write_text(json.dumps(tokenizer))
    with pytest.raises(api.ModelError, match="fingerprint of its word pieces differs"):
        api.load(model, encoder=copy)


def test_the_network_is_needed_only_for_a_download(crftag, model, small_encoder, tmp_path):
    predict = ["predict", "-m", model, "--format", "text"]
    assert crftag(*predict, stdin=TEXT, env={"HF_HUB_OFFLINE": "1"}).err == ""
    empty = {"HF_HUB_CACHE": str(tmp_path)}
    done = crftag(*predict, stdin=TEXT, env={**empty, "HF_HUB_OFFLINE": "1"}, status=1)
    assert "Check the network" in done.err
    done = crftag(*predict, stdin=TEXT, env=empty)
    assert f"Downloading model.safetensors of {small_encoder} (91 MB)." in done.err


def test_a_wrong_name_is_explained(crftag, data, small_encoder, tmp_path):
    flags = ["-m", tmp_path / "m.crf", "--encoder", f"{small_encoder}-misspelt"]
    assert "Check the name" in crftag("train", data / "dev.conll", *flags, status=1).err


def test_a_damaged_conversion_is_named(crftag, model, tmp_path):
    cache = shutil.copytree(cache_folder(), tmp_path / "encoders", ignore=lambda *_: ["sizes.json"])
    predict, env = ["predict", "-m", model, "--format", "text"], {"CRFTAG_CACHE": str(tmp_path)}
    said = crftag(*predict, stdin=TEXT, env=env, status=1).err
    assert said.startswith(str(cache)) and "Delete this folder" in said
