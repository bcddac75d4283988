"""--vectors with a real table of word pieces, against the tokenizers library and transformers."""

import json
import subprocess
import sys

import numpy as np
import pytest
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

import crftag
from crftag.features.pretrained.piece_table import read_piece_table

WITHOUT_LIBRARIES = """
import sys
sys.modules.update(dict.fromkeys(sys.argv[1].split(",")))
from crftag.cli.main import run
sys.exit(run(sys.argv[2:]))
"""


def test_the_table_is_the_models_input_embeddings(small_encoder):
    import transformers

    table = read_piece_table(small_encoder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(small_encoder)
    model = transformers.AutoModel.from_pretrained(small_encoder)
    words = zip(table.words.to_texts(), table.continues.tolist(), strict=True)
    ids = tokenizer.convert_tokens_to_ids(["##" * inner + word for word, inner in words])
    assert len(set(ids)) > 29_000 and not set(ids) & set(tokenizer.all_special_ids)
    expected = model.get_input_embeddings().weight.detach().numpy()[ids]
    assert np.array_equal(table.vectors[table.rows], expected)


@pytest.mark.parametrize("kind", ["byte-level", "unigram"])
def test_a_tokenizers_pieces_join_up_to_its_text(kind, tmp_path, data):
    from safetensors.numpy import save_file

    if kind == "byte-level":
        tokenizer, alphabet = Tokenizer(models.BPE()), pre_tokenizers.ByteLevel.alphabet()
        tokenizer.pre_tokenizer, tokenizer.decoder = (
            pre_tokenizers.ByteLevel(),
            decoders.ByteLevel(),
        )
        trainer = trainers.BpeTrainer(vocab_size=600, initial_alphabet=alphabet)
    else:
        tokenizer, trainer = Tokenizer(models.Unigram()), trainers.UnigramTrainer(vocab_size=300)
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    words = [*(data / "dev.conll").read_text("utf-8").split(), "żółć", "北京", "🙂"]
    tokenizer.train_from_iterator(words, trainer)
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    ids = np.arange(tokenizer.get_vocab_size(), dtype=np.float32)[:, None]
    save_file({"wte.weight": ids}, tmp_path / "model.safetensors")
    table = read_piece_table(str(tmp_path))
    entries = zip(table.words.to_bytes(), table.continues.tolist(), strict=True)
    pieces = dict(zip(table.vectors[table.rows, 0].tolist(), entries, strict=True))
    for word in set(words):
        # The mark of a word's start is not kept when it stands alone.
        found = [pieces.get(row, (b"", False)) for row in tokenizer.encode(word).ids]
        assert b"".join(piece for piece, _ in found) == word.encode()
        assert [inner for _, inner in found] == [False] + [True] * (len(found) - 1)


def test_training_needs_no_pytorch_and_tagging_no_extra(small_encoder, data, tmp_path):
    def run(missing, *arguments):
        command = [sys.executable, "-c", WITHOUT_LIBRARIES, missing, *map(str, arguments)]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    heavy, model = "torch,transformers,tokenizers", tmp_path / "m.crf"
    run(heavy, "train", data / "dev.conll", "-t", "ner", "--vectors", small_encoder, "-m", model)
    extra = f"{heavy},huggingface_hub,safetensors,msgpack,ml_dtypes"
    scores = json.loads(run(extra, "eval", data / "test.conll", "-m", model, "--json"))
    plain = crftag.train(data / "dev.conll", "ner")
    plain.save(tmp_path / "plain.crf")
    assert scores["f1"] > crftag.evaluate(plain, data / "test.conll").f1
    assert model.stat().st_size - (tmp_path / "plain.crf").stat().st_size < 25e6
