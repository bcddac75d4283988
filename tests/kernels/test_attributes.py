"""Reading feature dicts: python-crfsuite is the oracle, and the twins are held to each other."""

from collections import OrderedDict
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crftag import kernels
from crftag.kernels.reference import attributes as reference

NAMES = st.text("ab:é北\\ ", max_size=4)
NUMBERS = st.booleans() | st.integers(-9, 9) | st.floats(-8, 8, width=32)
VALUES = st.recursive(
    NAMES | NUMBERS | st.lists(NAMES, max_size=3) | st.sets(NAMES, max_size=3),
    lambda inner: st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=5,
)
TOKENS = st.dictionaries(NAMES, VALUES, max_size=4) | st.lists(NAMES, max_size=4)


def flattened(module, tokens):
    offsets, names, values = module.flatten(tokens, set())
    pairs = [*zip(names.to_texts(), [1] * len(names) if values is None else values, strict=True)]
    return [pairs[start:end] for start, end in pairwise(offsets)]


@given(st.lists(TOKENS, max_size=5))
def test_features_are_those_of_python_crfsuite(kernel_set, tokens):
    expected = pytest.importorskip("pycrfsuite").ItemSequence(tokens).items()
    assert [dict(pairs) for pairs in flattened(kernels.attributes, tokens)] == expected


ODD = [None, (1, 2), np.nan, -np.inf, 1e19, 10**400, "\ud800", b"\xff", np.float32(2), np.True_]
ODD += [np.str_("s"), [1.5, "a"], ["a", 1], [[1]], np.eye(2), np.arange(3), 1j, OrderedDict(a=2)]
ODD += [{"inner": {"v": [0.5], "x": np.float64(3)}, "next": {"a"}}]
ODD += [[0.5] * 12, [0.5, np.nan], np.array(2.5), np.array([np.inf]), np.zeros(0), [1, 2.5]]
ANYTHING = VALUES | st.sampled_from(ODD)
KEYS = NAMES | st.sampled_from([b"k", 3, None, np.str_("k")])


@given(st.lists(st.dictionaries(KEYS, ANYTHING) | st.lists(ANYTHING) | ANYTHING, max_size=3))
def test_twins_agree_on_anything(tokens):
    def outcome(module):
        try:
            offsets, names, values = module.flatten(tokens, vectors := set())
        except module.UnreadableError as error:
            return error.args
        values = None if values is None else values.tolist()
        return offsets.tolist(), names.to_bytes(), values, vectors

    assert outcome(pytest.importorskip("crftag.kernels.native.attributes")) == outcome(reference)


@pytest.mark.parametrize("vector", [[0.5, -2], np.array([0.5, -2]), np.float16([0.5, -2])])
def test_numbers_are_named_by_their_place(kernel_set, vector):
    found = flattened(kernels.attributes, [{"v": vector, "n": {"v": vector}}])
    assert found == [[("v:0", 0.5), ("v:1", -2), ("n:v:0", 0.5), ("n:v:1", -2)]]
    kernels.attributes.flatten([{"n": {"v": vector}, "v:0": 0.5, "k": ["a"]}], vectors := set())
    assert vectors == {(b"n:v", 2)}


def test_a_set_is_read_in_a_fixed_order(kernel_set):
    [found] = flattened(kernels.attributes, [{"k": set("qwertyuiop")}])
    assert found == [(f"k:{letter}", 1) for letter in sorted("qwertyuiop")]


@pytest.mark.parametrize("value", [None, (1, 2), np.nan, np.inf, 10**400, [1.5, "2"], np.eye(2)])
def test_a_bad_value_is_refused_with_its_token(kernel_set, value):
    with pytest.raises(kernels.attributes.UnreadableError) as caught:
        kernels.attributes.flatten([{"a": 1}, {"bad": value}], set())
    assert "'bad'" in caught.value.args[0] and caught.value.args[2] == 1


def test_a_dict_that_holds_itself_is_refused(kernel_set):
    token = {}
    token["self"] = token
    with pytest.raises(kernels.attributes.UnreadableError, match="nested"):
        kernels.attributes.flatten([token], set())
