"""Reading the vectors of a spaCy pipeline from its files. Neither it nor spaCy is imported."""

from __future__ import annotations

import json
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from crftag.errors import CrftagError, TemplateError
from crftag.features.pretrained.hub import require
from crftag.features.pretrained.vector_table import VectorTable
from crftag.kernels.arrays import Hashes, Strings, offsets_of

# spaCy keys its symbols by number and not by hash. These are runs of them, from each first number.
_SYMBOLS = {
    64: """ID ORTH LOWER NORM SHAPE PREFIX SUFFIX LENGTH CLUSTER LEMMA POS TAG DEP ENT_IOB ENT_TYPE
        HEAD SENT_START SPACY PROB LANG ADJ ADP ADV AUX CONJ CCONJ DET INTJ NOUN NUM PART PRON PROPN
        PUNCT SCONJ SYM VERB X EOL SPACE""",
    380: """PERSON NORP FACILITY ORG GPE LOC PRODUCT EVENT WORK_OF_ART LANGUAGE LAW DATE TIME
        PERCENT MONEY QUANTITY ORDINAL CARDINAL acomp advcl advmod agent amod appos attr aux auxpass
        cc ccomp complm conj cop csubj csubjpass dep det dobj expl hmod hyph infmod intj iobj mark
        meta neg nmod nn npadvmod nsubj nsubjpass num number oprd obj obl parataxis partmod pcomp
        pobj poss possessive preconj prep prt punct quantmod relcl rcmod root xcomp acl ENT_KB_ID
        MORPH ENT_ID IDX _""",
}


def find_pipeline(source: str) -> Path | None:
    """Return the `vocab` folder of a pipeline that is in this folder, or installed by this name."""
    folders = [Path(source)]
    if source.isidentifier() and not folders[0].exists() and (package := find_spec(source)):
        folders = [Path(folder) for folder in package.submodule_search_locations or ()]
    for folder in folders:
        # A package has the pipeline in a folder named with its version.
        for pattern in ("", "vocab/", "*_*-[0-9]*/vocab/", "*_*/*_*-[0-9]*/vocab/"):
            if len(found := list(folder.glob(f"{pattern}key2row"))) == 1:
                return found[0].parent
    return None


def read_pipeline(vocab: Path) -> VectorTable:
    msgpack = require("msgpack", "vectors")
    try:
        path = vocab / "vectors.cfg"
        if path.exists() and (config := json.loads(path.read_bytes())).get("mode") == "floret":
            return _floret(vocab, config)
        key_rows = msgpack.unpackb((vocab / "key2row").read_bytes(), strict_map_key=False)
        if not key_rows:
            remedy = "Give one whose name ends in _md or _lg."
            raise TemplateError("the pipeline has no word vectors", remedy)
        keys = np.fromiter(key_rows.keys(), np.uint64, len(key_rows))
        rows = np.fromiter(key_rows.values(), np.int32, len(key_rows))
        vectors = np.load(vocab / "vectors", mmap_mode="r", allow_pickle=False)
        symbols = {
            number: name
            for first, names in _SYMBOLS.items()
            for number, name in enumerate(names.split(), first)
        }
        texts = [*symbols.values(), *json.loads((vocab / "strings.json").read_bytes())]
        strings = Strings.from_texts(texts)
        hashes = murmur_hashes(strings)
        hashes[: len(symbols)] = list(symbols)
        order, wanted = hashes.argsort(), keys.argsort()  # Sorted keys are found much faster.
        places = np.empty(len(keys), np.intp)
        places[wanted] = order.take(hashes[order].searchsorted(keys[wanted]), mode="clip")
        known = hashes[places] == keys
        if vectors.ndim != 2 or not known.any() or rows.min() < 0 or rows.max() >= len(vectors):
            raise ValueError("rows")
    except CrftagError:
        raise
    except (OSError, ValueError, TypeError, AttributeError, LookupError, OverflowError, EOFError):
        raise TemplateError("the pipeline's vectors are damaged", "Install it again.") from None
    return VectorTable(strings.take(places[known]), rows[known], vectors[: rows.max() + 1])


def _floret(vocab: Path, config: dict[str, Any]) -> VectorTable:
    """floret has rows for hashes of n-grams, and no words. Take those that the pipeline has met."""
    from scipy.sparse import csr_array

    digest = require("mmh3", "vectors").mmh3_x64_128_digest
    table = np.load(vocab / "vectors", allow_pickle=False)
    words = list(filter(None, json.loads((vocab / "strings.json").read_bytes())))
    sizes, digests, counts = range(config["minn"], config["maxn"] + 1), bytearray(), []
    for word in words:
        marked = config["bow"] + word + config["eow"]
        ngrams = [marked, *(marked[i : i + n] for n in sizes for i in range(len(marked) - n + 1))]
        digests += b"".join([digest(ngram.encode(), config["hash_seed"]) for ngram in ngrams])
        counts.append(len(ngrams))
    rows = np.frombuffer(digests, "<u4").reshape(-1, 4)[:, : config["hash_count"]] % len(table)
    lengths = np.array(counts) * rows.shape[1]
    shares = np.repeat(1 / lengths, lengths).astype(np.float32)
    means = csr_array((shares, rows.ravel(), offsets_of(lengths)), (len(words), len(table)))
    return VectorTable(Strings.from_texts(words), np.arange(len(words)), means @ table)


def murmur_hashes(strings: Strings) -> Hashes:
    """Return MurmurHash64A with seed 1, spaCy's key of a string. Its library has it only for C."""
    factor, shift = np.uint64(0xC6A4A7935BD1E995), np.uint64(47)
    padded = strings.data + bytes(8)
    blocks = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))  # 8 bytes from each byte
    lengths = strings.ends - strings.starts
    hashes: Hashes = np.uint64(1) ^ (lengths.astype(np.uint64) * factor)
    active, done = np.flatnonzero(lengths >= 8), 0
    while len(active):
        block = blocks[strings.starts[active] + done] * factor
        hashes[active] = (hashes[active] ^ ((block ^ (block >> shift)) * factor)) * factor
        done += 8
        active = active[lengths[active] >= done + 8]
    rest = lengths % 8
    tails = blocks[strings.ends - rest] & ((np.uint64(1) << (8 * rest).astype(np.uint64)) - 1)
    hashes = np.where(rest > 0, (hashes ^ tails) * factor, hashes)
    hashes = (hashes ^ (hashes >> shift)) * factor
    return hashes ^ (hashes >> shift)
