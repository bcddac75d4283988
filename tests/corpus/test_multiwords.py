import json
import random
import unicodedata
from collections import Counter

import pytest

from crftag.corpus.multiwords import Expander


def learnt(*entries):
    pairs = (entry.split(" ", 1) for entry in entries)
    return Expander.learn(Counter((token, words.replace(" ", "\t")) for token, words in pairs))


EXPANDER = learnt(
    *("del de el", "won't wo n't", "don't do n't", "isn't is n't", "Ana's Ana 's", "it's it 's"),
    *("dándolo dando lo", "mirándolo mirando lo", "verlo ver lo", "darlo dar lo", "serlo ser lo"),
    *("darmelo dar me lo", "vermelo ver me lo", "ובית ו בית", "וילד ו ילד", "Zum zu dem"),
)


@pytest.mark.parametrize(
    ("token", "words"),
    [
        ("del", "de el"),
        ("Del", "De el"),
        ("DEL", "DE EL"),
        ("Zum", "zu dem"),
        ("COULDn't", "COULD n't"),
        ("McCoy's", "McCoy 's"),
        ("İzmir's", "İzmir 's"),
        ("Cantándolo", "Cantando lo"),
        ("comerlo", "comer lo"),
        ("comermelo", "comer me lo"),
        ("וספר", "ו ספר"),
        ("mesa", "mesa"),
        ("a\u00a0verlo", "a\u00a0verlo"),
        ("'s", "'s"),
        ("a" * 100 + "'s", "a" * 100 + "'s"),
    ],
)
def test_seen_and_unseen_tokens(token, words):
    for form in ("NFC", "NFD"):
        found = EXPANDER.words(unicodedata.normalize(form, token))
        assert [unicodedata.normalize("NFC", word) for word in found] == words.split(" ")


def test_the_commonest_expansion_wins():
    assert learnt("im in dem", "im i m", "im in dem").words("im") == ["in", "dem"]


@pytest.mark.parametrize("seed", range(20))
def test_every_token_of_training_comes_back_after_storing(seed):
    rng = random.Random(seed)

    def word():
        return "".join(rng.choices("abAß", k=rng.randint(1, 3)))

    known = {}
    for _ in range(40):
        words = [word() for _ in range(rng.randint(2, 3))]
        known["".join(words) if rng.random() < 0.7 else word()] = words
    expander = Expander.learn(Counter((token, "\t".join(own)) for token, own in known.items()))
    stored = Expander.from_json(json.loads(json.dumps(expander.to_json())))
    assert {token: stored.words(token) for token in known} == known
