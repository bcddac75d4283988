"""The tokenizer's two kernels agree, and labels find their way back to their texts."""

from itertools import product

import numpy as np
import pytest

from crftag import kernels
from crftag.corpus.texts import TextSpan
from crftag.kernels.characters import MID_BOTH, OPENS, SPACE, WAYS
from crftag.kernels.native import texts as native
from crftag.kernels.reference import texts as reference

CLASSES = [*range(MID_BOTH + 1), MID_BOTH + OPENS]


@pytest.mark.parametrize("way", WAYS)
def test_every_run_of_five_classes_is_split_alike(way):
    runs = np.array(list(product(CLASSES, CLASSES, CLASSES, CLASSES, CLASSES, [SPACE])), np.uint8)
    rng = np.random.default_rng(0)
    short = [rng.choice(CLASSES, size % 5).astype(np.uint8) for size in range(200)]
    for classes in runs, runs[:, :5], *short:
        given = bytearray(classes.tobytes())
        np.testing.assert_array_equal(native.split(given, way), reference.split(given, way))


def test_each_text_gets_its_own_tokens_and_spans(kernel_set):
    texts = ["é bc  d", " ", "xy"]
    starts, ends = np.array([0, 2, 6, 10]), np.array([1, 4, 7, 12])
    spans = np.array([1, 3]), np.array([3, 4]), np.array([1, 0], np.int32), np.array([0.5, 0.25])
    labels = np.array([0, 1, 2, 1], np.int32)
    found = kernels.texts.by_text(texts, starts, ends, labels, "OBI", spans, "PQ", TextSpan)
    first, blank, last = found
    assert first[:3] == (["é", "bc", "d"], [(0, 1), (2, 4), (6, 7)], ["O", "B", "I"])
    assert first[3] == [("Q", 2, 7, "bc  d", 0.5)] and type(first[3][0]) is TextSpan
    assert blank == ([], [], [], [])
    assert last == (["xy"], [(0, 2)], ["B"], [("P", 0, 2, "xy", 0.25)])
    assert kernels.texts.slices(texts[0], starts[:3], ends[:3]) == first[0]
