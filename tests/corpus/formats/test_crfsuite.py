"""Reading and writing CRFsuite attribute lines."""

import pytest

from crftag.errors import CorpusError


def test_crfsuite_attributes(corpus):
    text = "@weight:2\nB\\:X\tw=a\\:b\tn:0.5\t\tp=\\\\ \nO\n\nO\t#\n"
    read = corpus(text, format="crfsuite", columns=[])
    attributes = read.blocks[0].sentences.attributes
    assert (read.text, read.each("weights", 1)) == ("B:X O | O", [2, 1])
    assert attributes.names.to_texts() == ["w=a:b", "n", "p=\\ "]
    assert (attributes.offsets.tolist(), attributes.values.tolist()) == ([0, 3, 3], [1, 0.5, 1])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("O\ta:b\n", ":1: .*not a finite number"),
        ("@x\nO\ta\n", ":1: unknown declaration"),
    ],
    ids=lambda value: value[:20],
)
def test_a_faulty_file_is_refused(corpus, text, message):
    with pytest.raises(CorpusError, match=message):
        corpus(text, format="crfsuite")
