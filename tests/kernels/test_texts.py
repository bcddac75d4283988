"""The tokenizer's two kernels agree, and labels find their way back to their texts."""

import re
from dataclasses import fields
from itertools import product

import numpy as np
import pytest

from crftag import kernels
from crftag.api.document import Document
from crftag.corpus.texts import TextSpan
from crftag.corpus.tokenizer import Tokenizer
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
    texts = ["é bc  d", " ", np.str_("xy")]
    starts, ends = np.array([0, 2, 6, 10]), np.array([1, 4, 7, 12])
    spans = np.array([1, 3]), np.array([3, 4]), np.array([1, 0], np.int32), np.array([0.5, 0.25])
    labels = np.array([0, 1, 2, 1], np.int32)
    form, sentences = (Document, TextSpan, "ner"), np.array([0, 1, 3, 4])
    first, blank, last = kernels.texts.documents(
        form, texts, starts, ends, sentences, labels, "OBI", spans, "PQ"
    )
    tokens = ["é", "bc", "d"], [(0, 1), (2, 4), (6, 7)], ["O", "B", "I"]
    found = [TextSpan("Q", 2, 7, "bc  d", 0.5)]
    assert first == Document(texts[0], *tokens, found, {"ner": tokens[2]}, [(0, 1), (1, 3)])
    assert type(first.spans[0]) is TextSpan and first.labels is not first.layers["ner"]
    assert blank == Document(" ", [], [], [], [], {"ner": []}, [])
    found = [TextSpan("P", 0, 2, "xy", 0.25)]
    assert last == Document("xy", ["xy"], [(0, 2)], ["B"], found, {"ner": ["B"]}, [(0, 1)])
    alone = kernels.texts.document(form, "xy", ["xy"], [(0, 2)], ["B"], [("P", 0, 1, 0.25)])
    assert alone == last and vars(alone).keys() == {each.name for each in fields(Document)}


def test_the_tokens_of_a_text_have_their_offsets(kernel_set):
    text = "".join(f"{'é' * (at % 20)} " for at in range(45))
    found = [*re.finditer(r"\S+", text)]
    expected = [each[0] for each in found], [each.span() for each in found]
    assert Tokenizer("spaces").words(text) == expected
    assert Tokenizer("spaces").words("") == ([], [])
