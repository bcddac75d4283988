"""Write the samples in this folder, and what the libraries themselves say that they hold.

Needs fasttext, gensim and spacy. The samples are from fastText 0.9.2, gensim 4.4 and spaCy 3.8.
"""

import json
import tempfile
from pathlib import Path

import fasttext
import numpy as np
from gensim.models import KeyedVectors
from spacy.vectors import Vectors
from spacy.vocab import Vocab

FOLDER = Path(__file__).parent
WORDS = [
    "the",
    "a",
    "Lima",
    "café",
    "北京",
    "🙂",
    "A&B",
    "number",
    "X",
    "exactly8",
    "uncharacteristic",
]

expected = {}
vectors = np.random.default_rng(0).normal(size=(len(WORDS), 4)).astype(np.float32)
keyed = KeyedVectors(4)
keyed.add_vectors(WORDS, vectors)
keyed.save_word2vec_format(FOLDER / "word2vec.bin", binary=True)
keyed.save_word2vec_format(FOLDER / "word2vec.txt")
keyed.save_word2vec_format(FOLDER / "glove.txt", write_header=False)
for name in ("word2vec.bin", "word2vec.txt", "glove.txt"):
    expected[name] = {word: keyed[word].tolist() for word in WORDS}

with tempfile.NamedTemporaryFile("w", encoding="utf-8") as text:
    print(f"__label__x {' '.join(WORDS)}\n" * 200, file=text, flush=True)
    options = {"dim": 4, "bucket": 61, "minCount": 1, "epoch": 1, "thread": 12, "verbose": 0}
    for name, model in {
        "fasttext.bin": fasttext.train_unsupervised(text.name, minn=1, maxn=4, **options),
        "classifier.bin": fasttext.train_supervised(text.name, **options),
    }.items():
        model.save_model(str(FOLDER / name))
        expected[name] = {word: model.get_word_vector(word).tolist() for word in model.words}

vocab = Vocab()
for word, vector in zip(WORDS, vectors, strict=True):
    vocab.set_vector(word, vector)
vocab.vectors.add(vocab.strings.add("Peru"), row=2)  # Words share rows in the _md pipelines.
(FOLDER / "pipeline").mkdir(exist_ok=True)
vocab.to_disk(FOLDER / "pipeline" / "vocab", exclude=["lookups"])
expected["pipeline"] = {word: vocab.get_vector(word).tolist() for word in [*WORDS, "Peru"]}

floret = Vocab(strings=WORDS)
table = np.random.default_rng(1).normal(size=(37, 4)).astype(np.float32)
options = {"minn": 2, "maxn": 4, "hash_count": 3, "hash_seed": 2166136261}
floret.vectors = Vectors(strings=floret.strings, data=table, mode="floret", **options)
(FOLDER / "floret").mkdir(exist_ok=True)
floret.to_disk(FOLDER / "floret" / "vocab", exclude=["lookups"])
expected["floret"] = {word: floret.get_vector(word).tolist() for word in sorted(floret.strings)}

(FOLDER / "expected.json").write_text(json.dumps(expected) + "\n")
