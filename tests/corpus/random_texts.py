"""Strategies for texts that make offsets hard, and for any spans of them."""

import json

from hypothesis import strategies as st

from crftag.corpus.tokenizer import Tokenizer

PIECES = [
    *("Osk", "left", "Elvan's", "3.14", "Rd,", "e\u0301", "\u0301", "東京", "ß", ".", "-"),
    *("😀", "👩\u200d👩\u200d👧", "🇱🇹", "\ud83d"),
    *(" ", " ", " ", "  ", "\t", "\n", "\r\n", "\u00a0", "\u200b"),
]
TYPES = ("PER", "Place name")

texts = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
tokenizers = st.builds(
    Tokenizer, st.sampled_from(["words", "spaces", "characters"]), st.booleans(), st.booleans()
)


@st.composite
def spans_of(draw, text):
    """Spans that may be blank, repeated, nested, crossing or inside tokens."""
    offset = st.integers(0, len(text))
    found = draw(st.lists(st.tuples(offset, offset, st.sampled_from(TYPES)), max_size=5))
    return [(min(one, other), max(one, other), kind) for one, other, kind in found]


@st.composite
def labelled_texts(draw):
    return [(text, draw(spans_of(text))) for text in draw(st.lists(texts, min_size=1, max_size=5))]


def trimmed(text, spans):
    """Return the set of the spans without the spaces at their edges."""
    spaces, found = " \t\r\n\u00a0\u200b", set()
    for start, end, kind in spans:
        inside = text[start:end]
        if inside.strip(spaces):
            first = end - len(inside.lstrip(spaces))
            found.add((first, start + len(inside.rstrip(spaces)), kind))
    return found


def written(path, pairs):
    """Save texts as Prodigy does, whose offsets count code points."""
    with path.open("w") as file:
        for text, spans in pairs:
            listed = [{"start": start, "end": end, "label": kind} for start, end, kind in spans]
            print(json.dumps({"text": text, "spans": listed}), file=file)
    return path
