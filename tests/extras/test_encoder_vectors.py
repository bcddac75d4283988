"""An encoder's vectors, with transformers as the oracle."""

import json
import shutil

import numpy as np
import onnxruntime
import pytest
import tokenizers
import torch
import transformers

from crftag.errors import ModelError
from crftag.features.pretrained import engine
from crftag.features.pretrained.checkpoint import Checkpoint
from crftag.features.pretrained.encoder import Encoder
from crftag.features.pretrained.sentence_cache import encoding_once

SENTENCES = [
    ["Unbelievably", ",", "Inés", "won't", "visit", "Port Elvan", "."],
    ["她", "住在", "北京", "Москва", "서울", "हिन्दी", "🙂"],
    ["Hi"],
]
SIZES = {"hidden_size": 32, "num_attention_heads": 2, "num_hidden_layers": 2}
ARCHITECTURES = {
    "distilbert": {"hidden_dim": 64},
    "xlm-roberta": {"intermediate_size": 64},  # the network of RoBERTa and CamemBERT too
    "mpnet": {"intermediate_size": 64},
    "electra": {"intermediate_size": 64, "embedding_size": 16},
    "albert": {"intermediate_size": 64, "embedding_size": 16},
    "deberta-v2": {"intermediate_size": 64, "relative_attention": True, "position_buckets": 8},
    "modernbert": {"intermediate_size": 64, "local_attention": 8, "pad_token_id": 1},
}


def expected(name, sentences, layer):
    model = transformers.AutoModel.from_pretrained(name)
    path = Checkpoint.find(str(name), None).folder / "tokenizer.json"
    tokenizer = tokenizers.Tokenizer.from_file(str(path))
    tokenizer.no_padding()
    for tokens in sentences:
        pieces = tokenizer.encode(tokens, is_pretokenized=True)
        with torch.no_grad():
            states = model(torch.tensor([pieces.ids]), output_hidden_states=True).hidden_states
        for token in range(len(tokens)):
            yield states[layer][0, [each == token for each in pieces.word_ids]].mean(0).numpy()


def cosines(found, wanted):
    wanted = np.array(list(wanted))
    return (found * wanted).sum(1) / np.linalg.norm(found, axis=1) / np.linalg.norm(wanted, axis=1)


def tiny(folder, architecture):
    """Save a random network with 40 positions and a byte-level vocabulary."""
    tokenizer = tokenizers.ByteLevelBPETokenizer(add_prefix_space=True)
    text = [" ".join(tokens) for tokens in SENTENCES]
    tokenizer.train_from_iterator(text * 2, 400, special_tokens=["<s>", "<pad>", "</s>"])
    tokenizer.post_processor = tokenizers.processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    config = transformers.AutoConfig.for_model(
        architecture,
        vocab_size=400,
        max_position_embeddings=40,
        initializer_range=0.15,  # large enough for the context to matter
        **SIZES,
        **ARCHITECTURES[architecture],
    )
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))
    return str(folder)


@pytest.fixture(scope="module")
def encoder(small_encoder):
    return Encoder(small_encoder)


def test_a_token_has_the_mean_of_its_pieces(encoder, small_encoder):
    found = encoder.encode(SENTENCES, 2)
    assert cosines(found, expected(small_encoder, SENTENCES, 4)).min() > 0.98
    assert cosines(found, expected(small_encoder, SENTENCES, 3)).mean() < 0.95


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_other_architectures(architecture, tmp_path):
    folder = tiny(tmp_path, architecture)
    encoder, longest = Encoder(folder, layer=2), [SENTENCES[0][:4] * 6]
    found = encoder.encode(SENTENCES + longest, 1)
    assert cosines(found, expected(folder, SENTENCES + longest, 2)).min() > 0.99
    assert np.isfinite(encoder.encode([SENTENCES[0] * 30], 1)).all()


@pytest.mark.filterwarnings("ignore:Duplicate provider")
def test_the_path_of_a_gpu_is_exact_in_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(engine, "_GPU_PROVIDERS", ("CPUExecutionProvider",))
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: None)
    folder, sentences = tiny(tmp_path, "distilbert"), [*SENTENCES, SENTENCES[0][::-1], ["."]]
    found = Encoder(folder, layer=1).encode(sentences, 1)
    assert found == pytest.approx(np.array(list(expected(folder, sentences, 1))), abs=1e-4)


def test_vectors_depend_on_the_sentence_alone(encoder):
    alone = np.concatenate([encoder.encode([tokens], 1) for tokens in SENTENCES])
    assert np.array_equal(encoder.encode(SENTENCES, 3), alone)
    with encoding_once():
        encoder.encode(SENTENCES[1:2], 1)
        assert np.array_equal(encoder.encode(SENTENCES * 2, 1), np.tile(alone, (2, 1)))


def test_a_long_sentence_is_read_to_its_end(encoder, small_encoder):
    tokens = [f"{number % 97}" for number in range(1100)] + ["she", "left", "Lima", "."]
    found = encoder.encode([tokens], 2)
    assert cosines(found[:4], list(expected(small_encoder, [tokens[:100]], 4))[:4]).min() > 0.8
    assert np.array_equal(found[-4:], encoder.encode([tokens[-508:]], 1)[-4:])


def test_odd_tokens_keep_their_places(encoder):
    found = encoder.encode([["\u200b", "", "\ud800", "[SEP]", "-" * 1200, "Lima"]], 1)
    plain = encoder.encode([["_", "_", "?", "[ sep ]", "-" * 1200, "Lima"]], 1)
    assert np.array_equal(found, plain) and found.any(axis=1).all()


def test_a_vocabulary_file_stands_in_for_tokenizer_json(encoder, small_encoder, tmp_path):
    source = Checkpoint.find(small_encoder, None).folder
    for name in ("config.json", "model.safetensors"):
        shutil.copy(source / name, tmp_path)
    pieces = tokenizers.Tokenizer.from_file(str(source / "tokenizer.json")).get_vocab()
    (tmp_path / "vocab.txt").write_text("\n".join(sorted(pieces, key=pieces.get)), "utf-8")
    assert Encoder(str(tmp_path), layer=1).fingerprint == encoder.fingerprint


def test_a_models_own_code_is_not_run(tmp_path):
    folder = tiny(tmp_path, "mpnet")
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = json.loads((tmp_path / "config.json").read_text())
    config |= {"model_type": "own", "auto_map": {"AutoConfig": "own.A", "AutoModel": "own.B"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(ModelError, match="no code of its own"):
        Encoder(folder)
    assert not (tmp_path / "ran").exists()


def test_missing_weights_are_not_made_up(tmp_path):
    folder = tiny(tmp_path, "mpnet")
    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"num_hidden_layers": 3}))
    with pytest.raises(ModelError, match=r"its weights lack encoder\.layer\.2"):
        Encoder(folder)
