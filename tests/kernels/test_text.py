"""The text kernels, held against Python's own string methods and against each other."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crftag import kernels
from crftag.kernels.arrays import Strings
from crftag.kernels.reference import text as reference

PIECES = [
    b"a",
    b"word",
    b"a long field",
    b" ",
    b"\t",
    b"\n",
    b"\r",
    b"\xef\xbb\xbf",
    b"\x0c",
    b"\1",
]
texts = st.lists(st.sampled_from(PIECES), max_size=40).map(b"".join)
items = st.lists(st.sampled_from([b"", b"\0", b"a", b"a\0", b"12345678", b"123456789", b"x" * 40]))


def plain(result):
    offsets, strings = result
    return offsets.tolist(), strings.starts.tolist(), strings.ends.tolist()


@pytest.mark.parametrize(
    ("data", "lines"),
    [
        (b"", []),
        (b"a\nb", [b"a", b"b"]),
        (b"a\r\n\r\nb\r\n", [b"a", b"", b"b"]),
        (b"a\r\rb\r", [b"a", b"", b"b"]),
        (b"a\r\r\nb\r\r\n", [b"a", b"b"]),
        (b" a \t\n \t\n\x1a", [b" a", b"", b""]),
        (b"\xef\xbb\xbfa\n\xef\xbb\xbf\n\xef\xbb\xbf\tO", [b"a", b"", b"\xef\xbb\xbf\tO"]),
    ],
)
def test_lines(kernel_set, data, lines):
    assert kernels.text.split_lines(data)[1].to_bytes() == lines


@settings(max_examples=300)
@given(texts, st.booleans(), st.booleans())
def test_the_twins_split_alike(data, tabs, trim):
    lines = reference.split_lines(data)
    assert plain(kernels.text.split_lines(data)) == plain(lines)
    fields = reference.split_fields(lines[1], tabs, trim)
    assert plain(kernels.text.split_fields(lines[1], tabs, trim)) == plain(fields)


@given(st.lists(st.text("ab \t", min_size=1).map(str.encode)))
def test_fields_are_those_of_split(kernel_set, lines):
    for tabs, separator in ((True, b"\t"), (False, None)):
        offsets, fields = kernels.text.split_fields(Strings.from_bytes(lines), tabs, False)
        expected = [line.split(separator) for line in lines]
        assert fields.to_bytes() == [field for row in expected for field in row]
        assert np.diff(offsets).tolist() == list(map(len, expected))


@given(items)
def test_intern_numbers_in_order_of_first_appearance(kernel_set, values):
    ids, distinct = kernels.text.intern(Strings.from_bytes(values))
    assert distinct.to_bytes() == list(dict.fromkeys(values))
    assert distinct.take(ids).to_bytes() == values


def test_intern_outgrows_its_table(kernel_set):
    values = [b"%d" % (n % 20_000) * (n % 4) for n in range(50_000)]
    ids, distinct = kernels.text.intern(Strings.from_bytes(values))
    assert distinct.to_bytes() == list(dict.fromkeys(values))
    assert distinct.take(ids).to_bytes() == values


@given(items)
def test_interleave_is_join(kernel_set, values):
    strings = Strings.from_bytes(values)
    joined = kernels.text.interleave(
        [strings, b"\t", strings.take(slice(None, None, -1)), b""], len(values)
    )
    assert joined == b"".join(a + b"\t" + b for a, b in zip(values, values[::-1], strict=True))


def test_the_compiled_kernels_refuse_strings_outside_their_data():
    native = pytest.importorskip("crftag.kernels.native.text")
    for start, end in ((-1, 1), (0, 3), (2, 1)):
        with pytest.raises(ValueError, match="outside"):
            native.intern(Strings(b"ab", np.array([start]), np.array([end])))


@given(st.lists(st.text(st.sampled_from("ab\\&\n\0é漢😀\ud83d\ude00"), max_size=6), max_size=5))
def test_values_are_encoded_with_escapes(words):
    spelt = ["".join("\\" * (char in "\\&") + char for char in word) for word in words]
    for text in (kernels.text, reference):
        assert text.encode_values(words).to_texts() == spelt
