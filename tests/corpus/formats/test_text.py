"""Reading and writing running text."""

import pytest

from crftag.errors import CorpusError


@pytest.mark.parametrize(
    ("way", "line", "tokens"),
    [
        ("words", "“Ana's in Lima.”", "“ Ana's in Lima . ”"),
        ("words", "It is 3.14, or 1,000 at 10:30", "It is 3.14 , or 1,000 at 10:30"),
        ("words", "cafe\u0301! हिन्दी।", "cafe\u0301 ! हिन्दी ।"),
        ("words", "住在Lima的コーヒー", "住 在 Lima 的 コーヒー"),
        ("words", "👩\u200d👧👍🏽🇩🇪🇫🇷", "👩\u200d👧 👍🏽 🇩🇪 🇫🇷"),
        ("spaces", " a,\u3000b. 1\u00a0000", "a, b. 1\u00a0000"),
        ("characters", "ae\u0301 北", "a e\u0301 北"),
    ],
)
def test_running_text(corpus, way, line, tokens):
    read = corpus(f"é\n\n{line}\n", labels="optional", tokenize=way)
    assert read.text == f"é | {tokens}"
    block = read.blocks[0]
    assert block.sentences.texts.to_texts() == ["é", line]
    starts, ends = block.sentences.char_offsets()
    assert [line[a:b] for a, b in zip(starts[1:], ends[1:], strict=True)] == tokens.split(" ")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a b\n", "has no labels"),
    ],
    ids=lambda value: value[:20],
)
def test_a_faulty_file_is_refused(corpus, text, message):
    with pytest.raises(CorpusError, match=message):
        corpus(text, format="text")
