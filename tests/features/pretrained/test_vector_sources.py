"""Each source of word vectors, against what its own library wrote and reads."""

import gzip
import json
import shutil
import struct
from pathlib import Path

import ml_dtypes
import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import save_file

from crftag.errors import CrftagError
from crftag.features.pretrained.vector_sources import read_source
from crftag.features.template.loading import load_template

SAMPLES = Path(__file__).parent / "vector_samples"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text())
FILES = [name for name in EXPECTED if "." in name]


def read(source, limit=None):
    return read_source(str(source), str(source), limit)


def assert_holds(table, expected):
    assert table.words.to_texts() == list(expected)
    np.testing.assert_allclose(table.vectors[table.rows], list(expected.values()), 1e-5, 1e-7)


def record(word, *values):
    return word + b" " + struct.pack(f"<{len(values)}f", *values) + b"\n"


@pytest.mark.parametrize("name", EXPECTED)
def test_a_source_holds_what_its_library_says(name):
    assert_holds(read(SAMPLES / name), EXPECTED[name])
    assert_holds(read(SAMPLES / name, 3), dict(list(EXPECTED[name].items())[:3]))


@pytest.mark.parametrize("name", FILES)
def test_neither_compression_nor_the_name_matters(name, tmp_path):
    (tmp_path / "v").write_bytes(gzip.compress((SAMPLES / name).read_bytes()))
    assert_holds(read(tmp_path / "v"), EXPECTED[name])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_text_as_windows_saves_it(encoding, tmp_path):
    text = (SAMPLES / "word2vec.txt").read_text("utf-8").replace("\n", " \r\n")
    (tmp_path / "v").write_bytes(text.encode(encoding))
    assert_holds(read(tmp_path / "v"), EXPECTED["word2vec.txt"])


@pytest.mark.parametrize("binary", [False, True])
def test_a_file_of_many_chunks(binary, tmp_path):
    vectors = np.random.default_rng(0).normal(size=(3000, 20)).astype("f")
    expected = {f"wörd{n}": vector.tolist() for n, vector in enumerate(vectors)}
    entries = [
        record(word.encode(), *v) if binary else f"{word} {' '.join(map(str, v))}\n".encode()
        for word, v in expected.items()
    ]
    (tmp_path / "v").write_bytes(b"3000 20\n" + b"".join(entries))
    assert_holds(read(tmp_path / "v"), expected)


@pytest.mark.parametrize(
    "content",
    [
        b"3 2\n" + record(b"caf\xc3", 5, 6) + record(b"a", 1, 2) + record(b"b", 3, -4),
        b"3 2\ncaf\xc3 5 6 \na 1 2 \nb 3 -4 \n",
        b"a 1 2\n\xff\xfe 5 6\nb 3 -4\n",
        b"3 2\na 1 2\n 5 6\nb 3 -4\n",
    ],
)
def test_a_word_of_bad_bytes_is_skipped_and_counted(content, tmp_path):
    (tmp_path / "v").write_bytes(content)
    assert_holds(read(tmp_path / "v"), {"a": [1, 2], "b": [3, -4]})
    (note,) = load_template("ner").with_vectors(str(tmp_path / "v")).notes
    assert "skipped 1 word " in note


def test_a_word_of_glove_may_hold_spaces(tmp_path):
    (tmp_path / "v").write_text("a 1 2\n. . . 3 4\nat 5 6 7\n")
    assert_holds(read(tmp_path / "v"), {"a": [1, 2], ". . .": [3, 4], "at 5": [6, 7]})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"2 2\n" + record(b"a", 1, 2), "cut short"),
        (b"99999999999 2\n" + record(b"a", 1, 2), "cut short"),
        (b"1 2\n" + record(b"a", 1, 2, 3, 4), "goes on after the 1 vectors"),
        (b"2 2\n" + record(b"a", 1, 2) + record(b"b", 1, np.nan), '"b" is not finite'),
        ((SAMPLES / "fasttext.bin").read_bytes()[:600], "cut short"),
        (b"PK\x03\x04....", "zip archive. Unpack it"),
        (b"\x80\x04\x95", "pickle"),
        (b"a 1 2\nb 1 2\n", "the same vector"),
        (b"Lima B-LOC\n", "expected a word and 1 numbers"),
        (b"", "no entries"),
    ],
)
def test_a_bad_file_is_refused_by_name(content, message, tmp_path):
    (tmp_path / "v").write_bytes(content)
    with pytest.raises(CrftagError, match=message) as caught:
        load_template("ner").with_vectors(str(tmp_path / "v"))
    assert caught.value.source == str(tmp_path / "v")


@given(name=st.sampled_from(FILES), at=st.integers(0, 400), byte=st.integers(0, 255))
def test_a_changed_byte_is_read_or_refused(name, at, byte, tmp_path):
    data = bytearray((SAMPLES / name).read_bytes())
    data[at % len(data)] = byte
    (tmp_path / "v").write_bytes(data)
    try:
        template = load_template("default").with_vectors(str(tmp_path / "v"))
    except CrftagError as error:
        assert error.source == str(tmp_path / "v")
    else:
        assert np.isfinite(template.fields["vectors"].tables["steps"]).all()


def test_an_installed_pipeline_is_found_without_importing_it(tmp_path, monkeypatch):
    package = tmp_path / "xx_test_web_md"
    shutil.copytree(SAMPLES / "pipeline", package / "xx_test_web_md-3.8.0")
    (package / "__init__.py").write_text("raise AssertionError")
    with pytest.raises(CrftagError, match="python -m spacy download xx_test_web_md"):
        read("xx_test_web_md")
    monkeypatch.syspath_prepend(tmp_path)
    for source in ("xx_test_web_md", package, package / "xx_test_web_md-3.8.0"):
        assert_holds(read(source), EXPECTED["pipeline"])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("key2row", msgpack.packb({}), "no word vectors"),
        ("key2row", msgpack.packb({101: 10**6}), "damaged"),
        ("vectors", b"", "damaged"),
        ("vectors.cfg", b'{"mode": "floret"}', "damaged"),
    ],
)
def test_a_pipeline_without_usable_vectors(name, content, message, tmp_path):
    shutil.copytree(SAMPLES / "pipeline", tmp_path / "p")
    (tmp_path / "p" / "vocab" / name).write_bytes(content)
    with pytest.raises(CrftagError, match=message):
        read(tmp_path / "p")


def test_what_is_no_source(tmp_path):
    for source in ("absent.txt", "absent.vec.gz", tmp_path / "absent"):
        with pytest.raises(CrftagError, match="no such file or folder"):
            read(source)
    with pytest.raises(CrftagError, match="the folder has no"):
        read(tmp_path)


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize(
    ("model", "decoder"),
    [
        ({"vocab": {"<s>": 0, "café": 1, "##s": 2}, "continuing_subword_prefix": "##"}, None),
        ({"vocab": {"<s>": 0, "ĠcafÃ©": 1, "s": 2, "Ġ": 3}}, {"type": "ByteLevel"}),
        ({"vocab": [["<s>", 0], ["▁café", -1], ["s", -2], ["▁", -3]]}, {"type": "Metaspace"}),
        ({"vocab": {"<s>": 0, "▁café": 1, "<0x73>": 2}, "byte_fallback": True}, None),
    ],
)
def test_pieces_are_read_as_plain_bytes(model, decoder, dtype, tmp_path):
    tokenizer = {"model": model, "decoder": decoder, "added_tokens": [{"id": 0, "special": True}]}
    (tmp_path / "tokenizer.json").write_text(json.dumps(tokenizer))
    table = np.arange(8).reshape(4, 2).astype(dtype)
    tensors = {"a.position_embeddings.weight": table * 2, "b.word_embeddings.weight": table}
    save_file(tensors, tmp_path / "model.safetensors")
    found = read(tmp_path)
    assert found.words.to_texts() == ["café", "s"] and found.continues.tolist() == [False, True]
    assert found.vectors[found.rows].astype(float).tolist() == [[2, 3], [4, 5]]
