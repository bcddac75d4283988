import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from crftag.normalization import normalized

# Marks of several classes, characters that decompose into marks, Hangul, and compatibility forms.
CHARACTERS = "aeé\u0301\u0323\u0344\u0f73\u0f71\u05b0\u1100\u1161각ﬁ\uff9eｶ\u0b47\u0b3e\ud800"


@given(st.lists(st.sampled_from(CHARACTERS), min_size=1, max_size=12))
def test_long_words_are_normalised_as_the_standard_library_does(characters):
    text = "".join(characters) * 600
    for form in ("NFC", "NFD", "NFKC"):
        assert normalized(form, text) == unicodedata.normalize(form, text)


def test_a_long_run_of_marks_reaches_the_standard_library_in_order(monkeypatch):
    """Out of order, it would take quadratic time there."""
    seen, normalize = [], unicodedata.normalize
    monkeypatch.setattr(unicodedata, "normalize", lambda f, t: seen.append(t) or normalize(f, t))
    normalized("NFC", "a" + "\u0301\u0323" * 1000)
    assert seen[-1] == "a" + "\u0323" * 1000 + "\u0301" * 1000
