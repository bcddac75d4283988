import copy
import json
import tracemalloc
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crftag
from crftag.errors import CrftagError, ModelError
from crftag.model import container, model_file
from crftag.model.packing import pack_values, unpack_values
from tests.training.runs import parameters, weights

MODELS = Path(__file__).with_name("models")
WORDS = ["Ana", "lives", "in", "Lima", "."]


def stored_as(storage, name="format-1.crf"):
    model = model_file.load(MODELS / name)
    return model_file.to_bytes(model.with_each_layer(lambda each: replace(each, storage=storage)))


@pytest.mark.parametrize("size", [1, 8, 63, 64, 65, 3000])
@pytest.mark.parametrize("distinct", [1, 255, 256, 5000])
def test_any_values_are_packed_exactly(kernel_set, size, distinct):
    random = np.random.default_rng(size)
    values = random.choice(random.normal(size=distinct), size) * (random.random(size) < 0.7)
    values = values.astype(np.float32)
    assert np.array_equal(unpack_values(pack_values(values), size), values)


@pytest.mark.parametrize("name", ["used", "codes", "common", "rare"])
@pytest.mark.parametrize(
    "damage", [lambda a: a[:-1], lambda a: np.append(a, a[:1]), lambda a: a.astype(np.int64)]
)
def test_packed_values_that_do_not_fit_are_refused(kernel_set, name, damage):
    sections = pack_values(np.arange(300, dtype=np.float32))
    with pytest.raises(ModelError, match="inconsistent"):
        unpack_values({**sections, name: damage(sections[name])}, 300)


def test_a_bit_beyond_the_last_weight_is_refused(kernel_set):
    with pytest.raises(ModelError, match="inconsistent"):
        unpack_values(pack_values(np.ones(8, np.float32)), 7)


@pytest.mark.parametrize("storage", ["packed", "compact"])
@pytest.mark.parametrize("name", sorted(path.name for path in MODELS.glob("*.crf")))
def test_packing_loses_nothing(kernel_set, storage, name):
    data = stored_as(storage, name)
    loaded = model_file.from_bytes(data)
    assert data[12] == 2
    assert model_file.to_bytes(loaded) == data
    assert model_file.to_bytes(loaded.with_plain_storage()) == stored_as("plain", name)


def test_a_model_of_format_1_is_saved_again_as_it_was():
    data = (MODELS / "format-1.crf").read_bytes()
    assert model_file.to_bytes(model_file.from_bytes(data)) == data


@pytest.mark.parametrize("storage", ["packed", "compact"])
def test_a_packed_model_of_format_2_still_opens_whole(kernel_set, storage):
    model = crftag.load(MODELS / f"{storage}-format-2.crf")
    expected = json.loads((MODELS / f"{storage}-format-2.json").read_text(encoding="utf-8"))
    assert parameters(model).storage == storage
    assert len(weights(model)) == expected["weights"]
    assert weights(model)["word[0]=in", "O"] == expected["word[0]=in"]
    for words, labels, probability in expected["sentences"]:
        (best,) = model.nbest(words, 1)
        assert (best.labels, best.probability) == (labels, pytest.approx(probability, rel=1e-4))


def test_a_mappable_copy_is_the_same_model_in_plain_storage(tmp_path):
    model = crftag.load(MODELS / "packed-format-2.crf")
    model.save(tmp_path / "m.crf", mappable=True)
    assert "weights" in container.unpack((tmp_path / "m.crf").read_bytes(), None)[1]
    assert weights(crftag.load(tmp_path / "m.crf", mmap=True)) == weights(model)


def repacked(header, sections):
    def deflates(name):
        return isinstance(sections[name], container.Deflated)

    return b"".join(container.pack(header, sections, 2, deflates))


def test_names_are_inflated_only_when_they_are_read():
    header, sections = container.unpack(stored_as("packed"), None)
    names = sections["state_index/names"]
    sections["state_index/names"] = replace(names, stream=names.stream[::-1].copy())
    model = crftag.Model(model_file.from_bytes(repacked(header, sections), "m.crf"))
    assert model.tag(WORDS) == crftag.load(MODELS / "format-1.crf").tag(WORDS)
    with pytest.raises(ModelError, match=r"m\.crf: the model is damaged"):
        weights(model)


@pytest.mark.parametrize("claimed", [100, 50_000_000])
def test_a_stream_is_never_inflated_far_beyond_its_size(claimed):
    header, sections = container.unpack(stored_as("packed"), None)
    stream = np.frombuffer(zlib.compress(bytes(50_000_000), 1), np.uint8)
    sections["sparse_sizes"] = container.Deflated(stream, np.dtype(np.uint8), (claimed,))
    data = repacked(header, sections)
    tracemalloc.start()
    with pytest.raises(ModelError, match="damaged"):
        model_file.from_bytes(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5_000_000


@settings(max_examples=200)
@given(data=st.data(), storage=st.sampled_from(["packed", "compact"]))
def test_forged_packed_sections_give_only_crftag_errors(data, storage):
    header, stored = container.unpack(stored_as(storage), None)
    sections = {name: copy.copy(np.asarray(each)) for name, each in stored.items()}
    name = data.draw(st.sampled_from(sorted(key for key in sections if sections[key].size)))
    array = sections[name]
    array.flat[data.draw(st.integers(0, array.size - 1))] = data.draw(st.integers(0, 255))
    forged = [array, array[1:], array[:0], array + 0.5, array[None], array.flat[0], array * 0]
    sections[name] = np.asarray(data.draw(st.sampled_from(forged)))
    packed = container.pack(header, sections, 2, lambda name: storage == "compact")
    try:
        model = crftag.Model(model_file.from_bytes(b"".join(packed)))
        assert len(model.tag(WORDS)) == len(model.marginals(WORDS)) == len(WORDS)
        parameters(model).state_index.names()
    except CrftagError:
        pass
