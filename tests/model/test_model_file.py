import copy
import json
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crftag
from crftag.cli.main import run
from crftag.errors import CrftagError, ModelError
from crftag.model import container, model_file
from tests.training.runs import DATA, parameters, sample, train, weights

RELEASED = Path(__file__).with_name("models")
WORDS = ["Ana", "lives", "in", "Lima", "."]


@pytest.fixture(scope="module")
def saved():
    return (RELEASED / "format-1.crf").read_bytes()


def test_save_then_load_gives_the_same_output(kernel_set, tmp_path):
    model = train(sample(count=30), "ner", max_iter=4)
    model.save(tmp_path / "m.crf")
    loaded = crftag.load(tmp_path / "m.crf")
    for words, _ in sample("test", count=5):
        assert loaded.marginals(words) == model.marginals(words)
    assert weights(loaded) == weights(model)
    assert model_file.to_bytes(parameters(loaded)) == (tmp_path / "m.crf").read_bytes()


def test_a_model_of_format_1_still_opens_whole(kernel_set):
    model = crftag.load(RELEASED / "format-1.crf")
    expected = json.loads((RELEASED / "format-1.json").read_text(encoding="utf-8"))
    assert len(weights(model)) == expected["weights"]
    assert model.training["settings"]["l1"] == 0.05
    for words, labels, probability in expected["sentences"]:
        (best,) = model.nbest(words, 1)
        assert (best.labels, best.probability) == (labels, pytest.approx(probability, rel=1e-4))


def test_a_model_of_format_2_with_word_vectors_still_opens_whole(kernel_set):
    found = crftag.load(RELEASED / "vectors-format-2.crf").marginals(["THE", "Limacafé", "Peru"])
    assert [each["O"] for each in found] == pytest.approx([0.999189, 0.966963, 0.837095], abs=1e-5)


@given(place=st.floats(0, 1, exclude_max=True) | st.floats(0, 0.001), bit=st.integers(0, 7))
def test_any_cut_or_flipped_bit_is_refused(saved, place, bit):
    flipped, at = bytearray(saved), int(place * len(saved))
    flipped[at] ^= 1 << bit
    for damaged in (bytes(flipped), saved[:at], saved + b"\0"):
        with pytest.raises(ModelError, match=r"^m\.crf: "):
            model_file.from_bytes(damaged, "m.crf")


def test_a_newer_format_asks_for_an_upgrade(saved):
    rest = struct.pack("<I", 99) + saved[16:]
    with pytest.raises(ModelError, match=r"format 99, newer.*Upgrade"):
        model_file.from_bytes(saved[:8] + struct.pack("<I", zlib.crc32(rest)) + rest)


def test_unknown_sections_and_keys_are_passed_over(saved):
    header, sections = container.unpack(saved, None)
    later = b"".join(container.pack({**header, "new": 1}, {**sections, "new": np.ones(3)}))
    models = [crftag.Model(model_file.from_bytes(each)) for each in (later, saved)]
    assert weights(models[0]) == weights(models[1])


@pytest.mark.parametrize(
    ("section", "value"),
    [
        ("sparse_offsets", 10**6),
        ("sparse_offsets", -1),
        ("sparse_labels", 999),
        ("weights", np.nan),
    ],
)
def test_inconsistent_arrays_are_refused_despite_a_right_checksum(saved, section, value):
    header, sections = container.unpack(saved, None)
    sections[section] = sections[section].copy()
    sections[section][1] = value
    with pytest.raises(ModelError, match="inconsistent"):
        model_file.from_bytes(b"".join(container.pack(header, sections)))


def places(value, path=()):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in list(keys)[: 3 if isinstance(value, list) else None]:
        yield (*path, key)
        yield from places(value[key], (*path, key))


ODD = [None, -1, 0, 1, 7, 2**40, 0.5, True, "", "x", "\ud800", "iob1", [], [0], ["x"], {}, {"x": 1}]


@settings(max_examples=150)
@given(data=st.data())
def test_a_forged_model_gives_only_crftag_errors(saved, data):
    header, sections = copy.deepcopy(container.unpack(saved, None))
    if data.draw(st.booleans()):
        *path, key = data.draw(st.sampled_from(list(places(header))))
        owner = header
        for step in path:
            owner = owner[step]
        owner[key] = data.draw(st.sampled_from(ODD))
    else:
        name = data.draw(st.sampled_from(sorted(key for key in sections if sections[key].size)))
        array = sections[name]
        array.flat[data.draw(st.integers(0, array.size - 1))] = data.draw(st.integers(0, 255))
        sections[name] = data.draw(st.sampled_from([array, array[1:], array[:0], array + 0.5]))
    try:
        model = crftag.Model(model_file.from_bytes(b"".join(container.pack(header, sections))))
        assert len(model.tag(WORDS)) == len(model.marginals(WORDS)) == len(WORDS)
    except CrftagError:
        pass


def test_a_damaged_model_gets_one_line(saved, tmp_path, capsys):
    (tmp_path / "m.crf").write_bytes(saved[:1000])
    assert run(["predict", "-m", str(tmp_path / "m.crf"), str(DATA / "test.conll")]) == 1
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert "m.crf: the model is damaged" in err
