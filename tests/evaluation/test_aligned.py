import io
import json
import random
import unicodedata
from itertools import pairwise

import pytest
from udtools import udeval

from crftag.errors import CorpusError
from crftag.evaluation.aligned import Treebank, score
from tests import treebanks

THEIR_NAMES = {
    "tokens": "Tokens",
    "sentences": "Sentences",
    "words": "Words",
    "upos": "UPOS",
    "xpos": "XPOS",
    "feats": "UFeats",
    "lemma": "Lemmas",
}
FEATURES = [
    "_",
    "Case=Nom",
    "Case=Nom|Typo=Yes",
    "Typo=Yes",
    "Case=Nom|Poss=Yes",
    "Poss=Yes|Case=Nom",
]


def pieces(items, rng, rate):
    cuts = [at for at in range(1, len(items)) if rng.random() < rate]
    return [items[start:end] for start, end in pairwise([0, *cuts, len(items)])]


def analysis(text, rng):
    """Split a text anywhere, with multiword tokens whose words may or may not spell them."""
    lines = []
    for tokens in pieces(pieces(text, rng, rng.choice([0.4, 0.8])), rng, 0.25):
        number = 1
        for form in tokens:
            words = [rng.choice([form, " ".join(form), "\u00a0".join(form)])]
            if rng.random() < 0.3:
                words = pieces(form, rng, 0.7) + rng.choices(["a", "B", "é", "a b"], k=2)
                words = words[: rng.randint(2, len(words))]
                lines.append("\t".join([f"{number}-{number + len(words) - 1}", form, *"_" * 8]))
            for word in words:
                values = [*map(rng.choice, ("_ab", "XY", "_x", FEATURES))]
                lines.append("\t".join([str(number), word, *values, *"____"]))
                number += 1
            if rng.random() < 0.05:
                lines.append("\t".join([f"{number - 1}.1", "gone", *"_" * 8]))
        lines.append("")
    return treebanks.with_heads("\n".join(lines) + "\n")


def scored(tmp_path, gold, predicted):
    for name, text in (("gold", gold), ("predicted", predicted)):
        (tmp_path / name).write_bytes(text.encode())
    return score(*(Treebank.read(str(tmp_path / name)) for name in ("gold", "predicted")))


@pytest.mark.parametrize("seed", range(10))
def test_scores_are_those_of_the_ud_scorer(seed, tmp_path):
    rng = random.Random(seed)
    for _ in range(25):
        text = "".join(rng.choices("aAbé", k=rng.randint(1, 40)))
        files = analysis(text, rng), analysis(text, rng)
        theirs = udeval.evaluate(*(udeval.load_conllu(io.StringIO(x), "", {}) for x in files))
        ours = scored(tmp_path, *files).to_json()
        assert list(ours) == list(THEIR_NAMES)
        for name, found in ours.items():
            expected = theirs[THEIR_NAMES[name]]
            assert found["correct"] == expected.correct, name
            for key in ("precision", "recall", "f1"):
                assert found[key] == pytest.approx(getattr(expected, key))


GOLD = treebanks.conllu(treebanks.paragraphs(5, 0))


def test_the_way_a_file_was_saved_changes_nothing(tmp_path):
    saved = "\ufeff" + unicodedata.normalize("NFD", GOLD).rstrip().replace("\n", "\r\n")
    assert {each.f1 for each in scored(tmp_path, GOLD, saved).counts.values()} == {1}


def rows(*forms):
    return "".join("\t".join([str(at), x, *"_" * 8]) + "\n" for at, x in enumerate(forms, 1))


@pytest.mark.parametrize(
    ("predicted", "message"),
    [
        (rows("a", "b", "cat", "!"), 'predicted:3: .* has "cat!" where .*gold:2 has "cut!"'),
        (rows("a", "b"), 'predicted:2: .* this file ends where .*gold:2 has "cut!"'),
        (rows("abcut", "!", "?"), r'predicted:3: .* has "\?" where .*gold:3 ends'),
        ("", "predicted: .* this file ends where .*gold:1 has"),
    ],
)
def test_other_characters_are_refused_with_both_places(predicted, message, tmp_path):
    with pytest.raises(CorpusError, match=message):
        scored(tmp_path, rows("ab", "cut", "!"), predicted)


def test_the_command(crftag, tmp_path):
    gold, other = tmp_path / "gold.conllu", rows("a", "b", "c")
    gold.write_text(rows("ab", "c"))
    found = json.loads(crftag("eval", gold, "-", "--aligned", "--json", stdin=other).out)
    assert [found["words"][key] for key in ("precision", "recall", "f1")] == [1 / 3, 1 / 2, 0.4]
    plain = crftag("eval", gold, "-", "--aligned", stdin=other).out
    assert "words 33.33 50.00 40.00 2 3 1" in " ".join(plain.split())
    markdown = crftag("eval", gold, "-", "--aligned", "--markdown", stdin=other).out
    assert "| words | 33.33 | 50.00 | 40.00 | 2 | 3 | 1 |" in markdown
    assert "GOLD PREDICTED" in crftag("eval", gold, "--aligned", status=2).err
    assert (
        "--errors does not" in crftag("eval", gold, gold, "--aligned", "--errors=1", status=2).err
    )


def test_a_model_of_several_columns_is_refused(crftag, data, tmp_path):
    crftag("train", data / "dev.conll", "-t", "chunk", "--max-iter=1", "-m", tmp_path / "m.crf")
    done = crftag("eval", "-m", tmp_path / "m.crf", data / "test.conllu", "--aligned", status=2)
    assert "m.crf: the model reads more than words" in done.err
