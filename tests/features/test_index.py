"""The index against a dict, and stored indexes that have been damaged."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crftag.errors import ModelError, SettingsError
from crftag.features.index import FeatureIndex, IndexBuilder
from crftag.features.keys import Keys, keys_of
from crftag.kernels.arrays import Strings

pytestmark = pytest.mark.usefixtures("kernel_set")


def one_token(names, values=None):
    return Keys.from_names(np.array([0, len(names)]), Strings.from_bytes(names), values)


def numbered(count):
    return [b"word[0]=%d" % number for number in range(count)]


@given(st.lists(st.lists(st.binary(max_size=2)), max_size=4), st.randoms())
def test_index_is_a_dict_of_names(blocks, random):
    builder, rows, counts = IndexBuilder(), {}, Counter()
    for names in blocks:
        found = builder.add(one_token(names)).rows
        assert found.tolist() == [rows.setdefault(name, len(rows)) for name in names]
        counts.update(names)
    assert builder.counts.tolist() == [counts[name] for name in rows]

    kept = random.sample(list(rows), len(rows) * 2 // 3)
    order = np.array([rows[name] for name in kept], np.int32)
    for built in (builder.build(order), builder.build().select(order)):
        index = FeatureIndex.from_stored(*built.to_stored())
        assert index.names().to_bytes() == kept
        assert np.array_equal(index.keys(), keys_of(index.names()))
        assert np.array_equal(index.slots, FeatureIndex.from_names(index.names()).slots)
        found = index.lookup(one_token(list(rows), np.arange(len(rows))))
        assert found.rows.tolist() == [kept.index(name) for name in rows if name in kept]
        assert found.values.tolist() == sorted(order)


def test_a_table_grows_past_one_step():
    names, builder = numbered(70_000), IndexBuilder()
    assert builder.add(one_token(names * 2)).rows.tolist() == [*range(70_000)] * 2
    assert builder.build().names().to_bytes() == names


def test_folding_caps_the_rows_and_estimates_collisions():
    names, builder = numbered(2000), IndexBuilder(hash_bits=12)
    rows = builder.add(one_token(names)).rows
    shared = np.mean(np.bincount(rows)[rows] > 1)
    assert builder.collision_rate == pytest.approx(shared, abs=0.05)
    assert 0.3 < shared < 0.5
    index = FeatureIndex.from_stored(*builder.build().to_stored())
    assert np.array_equal(index.lookup(one_token(names)).rows, rows)
    assert index.find(index.keys()).tolist() == list(range(len(index)))
    builder.add(one_token(numbered(50_000)))
    assert len(builder) <= 4096


@pytest.mark.parametrize("bits", [0, 31, 2.5, True])
def test_hash_bits_are_checked(bits):
    with pytest.raises(SettingsError):
        IndexBuilder(bits)


def test_a_repeated_name_is_refused():
    with pytest.raises(ValueError, match="same key"):
        FeatureIndex.from_names(Strings.from_bytes([b"a", b"b", b"a"]))


def test_twenty_thousand_features_take_under_a_megabyte():
    _, sections = FeatureIndex.from_names(Strings.from_bytes(numbered(20_000))).to_stored()
    assert sum(array.nbytes for array in sections.values()) < 1e6


@pytest.mark.parametrize("form", ["plain", "packed", "compact"])
def test_names_of_any_length_and_bytes_are_stored(form):
    names = [b"", b"\xff", b"a" * 300, b"a" * 70_000, b"a" * 62, b"a" * 63, b"a\0", b"b"]
    index = FeatureIndex.from_names(Strings.from_bytes(names))
    again = FeatureIndex.from_stored(*index.to_stored(form))
    assert again.names().to_bytes() == names
    assert again.find(index.keys()).tolist() == list(range(len(names)))


def with_rows(change):
    return lambda slots: np.c_[slots[:, :2], change(slots[:, 2])].astype(np.int32)


@pytest.mark.parametrize(
    ("section", "damage"),
    [
        ("slots", with_rows(lambda rows: np.maximum(rows, 0))),
        ("slots", with_rows(lambda rows: np.where(rows == 2, 5, rows))),
        ("slots", with_rows(lambda rows: np.where(rows < 0, -2, rows))),
        ("slots", lambda slots: slots[slots[:, 2] >= 0]),
        ("slots", lambda slots: slots[:0]),
        ("slots", lambda slots: slots.ravel()[1:]),
        ("slots", lambda slots: slots.astype(np.int64)),
        ("name_lengths", lambda lengths: lengths[1:]),
        ("name_lengths", lambda lengths: lengths + np.int32([99, -99, 0, 0, 0])),
        ("names", lambda data: data[1:]),
    ],
)
def test_a_damaged_index_is_refused(section, damage):
    header, sections = FeatureIndex.from_names(Strings.from_bytes(numbered(5))).to_stored()
    with pytest.raises(ModelError, match="damaged"):
        FeatureIndex.from_stored(header, sections | {section: damage(sections[section])}).names()
