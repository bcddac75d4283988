"""Text built in bulk is what Python's own formatting and JSON reader say it should be."""

import json

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from crftag import kernels
from crftag.display import printable
from crftag.kernels.arrays import Strings, offsets_of
from crftag.kernels.reference import render as reference

pytestmark = pytest.mark.usefixtures("kernel_set")
items = st.lists(st.binary(max_size=40), max_size=8)


@given(st.lists(st.text()))
@example(['"\\\b\f\n\r\t\0', "\x1b[2J\x7f\x85\xa0", "\u2028\u202e\u2069€", "\ud800", "한\ud7ff😀"])
def test_escaped_strings_are_json_that_a_terminal_leaves_alone(texts):
    strings = Strings.from_texts(texts)
    escaped = kernels.render.escaped(strings).to_texts()
    assert [json.loads(f'"{text}"') for text in escaped] == texts
    assert [printable(text) for text in escaped] == escaped
    assert escaped == reference.escaped(strings).to_texts()


@given(st.lists(st.integers(0, 2**63 - 1)))
def test_integers(values):
    assert kernels.render.integers(np.array(values, np.int64)).to_texts() == list(map(str, values))


@pytest.mark.parametrize("fixed", [False, True])
def test_probabilities_are_rounded_as_printf_does(fixed):
    random = np.random.default_rng(0)
    powers = 10.0 ** -np.arange(300)
    near = np.outer(powers, [1, 0.9999996, 0.9999994, 0.99999, 0.1000001, 0.5]).ravel()[6:]
    drawn = [random.random(2000), 10 ** -random.uniform(0, 299, 2000)]
    values = np.concatenate([near[near > 1e-299], *drawn])
    values = values[values != 5e-7]  # halfway, where either neighbour is right
    texts = kernels.render.probabilities(values[:, None], Strings.from_bytes([b""]), fixed)
    assert texts.to_texts() == [format(value, ".6f" if fixed else ".6g") for value in values]


def test_probabilities_stay_floats_and_follow_their_prefixes():
    values, prefixes = np.array([[1, 0], [0.9999997, 1e-320]]), Strings.from_texts(["a=", " b="])
    assert kernels.render.probabilities(values, prefixes, False).to_texts() == ["a=1.0 b=0.0"] * 2


@given(items, st.binary(max_size=20))
def test_concatenated(first, constant):
    strings = Strings.from_bytes(first)
    result = kernels.render.concatenated([strings, constant, strings.take(slice(None, None, -1))])
    assert result.to_bytes() == [a + constant + b for a, b in zip(first, first[::-1], strict=True)]


@given(st.lists(items, max_size=5), st.binary(max_size=20))
def test_joined(runs, separator):
    strings = Strings.from_bytes([item for run in runs for item in run])
    result = kernels.render.joined(strings, offsets_of([len(run) for run in runs]), separator)
    assert result.to_bytes() == [separator.join(run) for run in runs]
