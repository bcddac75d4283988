"""Reading and writing word/TAG lines."""

import pytest

from crftag.errors import CorpusError


def test_slash(corpus):
    text = "\n\t1/2/NUM //SYM a//\n"
    assert corpus(text, format="slash").sentences == [[("1/2", "NUM"), ("/", "SYM"), ("a", "/")]]
    assert corpus(text, format="slash", labels="optional").written() == "\n1/2/X //X a/X\n"
    assert corpus("a b 1/2\n", format="slash", labels="optional").text == "a b 1/2"
    assert corpus("The/at dog/nn barks/vbz\n").layout.format == "slash"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a/X\nb/X c\n", ':2: expected word/TAG, found "c"'),
    ],
    ids=lambda value: value[:20],
)
def test_a_faulty_file_is_refused(corpus, text, message):
    with pytest.raises(CorpusError, match=message):
        corpus(text, format="slash")
