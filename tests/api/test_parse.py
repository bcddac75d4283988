"""Strings in, spans out: training on texts, the stored tokenizer, and `parse`."""

import json
import pickle
import random
from itertools import count, islice
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import crftag as api
from tests.corpus.random_texts import texts, written

# What it saw in one text would show in the probabilities of the next, if that leaked.
LOOKS_BACK = """
fields:
  again: {from: word, op: seen, window: 200}
state: [bias, 'word[-1..1]', 'again[0]']
transition: [bias]
"""


def address(rng):
    fields = [
        (str(rng.randint(1, 999)), "Number"),
        (
            f"{rng.choice(['Old Ferry', 'Mill', 'St. Ina'])} {rng.choice(['Rd,', 'Ave.,'])}",
            "Street",
        ),
        (rng.choice(["Dorvik", "Port Elvan"]), "Town name"),
    ]
    text, spans = "", []
    for value, kind in fields:
        spans.append((len(text), len(text) + len(value), kind))
        text += f"{value} "
    return text.strip(), spans


def story(rng):
    """Several lines. One span in ten stops short of its token's end."""
    text, spans = "", []
    for _ in range(rng.randint(1, 3)):
        name, place = rng.choice(["Osk", "Ina Tolk", "Mira"]), rng.choice(["Dorvik", "Port Elvan"])
        line = f"😀 {name} {rng.choice(['left', 'saw'])} {place}.\r\n"
        end = len(text) + len(line) - 3
        spans.append((len(text) + 2, len(text) + 2 + len(name), "PER"))
        spans.append((end - len(place), end - (rng.random() < 0.2), "LOC"))
        text += line
    return text, spans


def corpus(make, size=30, seed=0):
    rng = random.Random(seed)
    return [make(rng) for _ in range(size)]


@pytest.fixture(scope="module")
def addresses():
    return api.train(corpus(address), max_iter=20)


@pytest.fixture(scope="module")
def stories():
    with pytest.warns(UserWarning, match=r"Repaired \d+ spans with an edge inside a token"):
        return api.train([(t, {"entities": s}) for t, s in corpus(story)], LOOKS_BACK, max_iter=20)


def test_a_document(addresses):
    doc = pickle.loads(pickle.dumps(addresses)).parse(" 7 Old\nFerry Rd,\r\nDorvik")
    assert doc.tokens == ["7", "Old", "Ferry", "Rd,", "Dorvik"]
    assert doc.offsets == [(1, 2), (3, 6), (7, 12), (13, 16), (18, 24)]
    assert doc.labels == addresses.tag(doc.tokens)
    assert doc.fields == {"Number": ["7"], "Street": ["Old\nFerry Rd,"], "Town name": ["Dorvik"]}
    expected = [span.probability for span in addresses.spans(doc.tokens)]
    assert [span.probability for span in doc.spans] == expected
    assert addresses.parse(" \n") == api.Document(" \n", [], [], [], [], {"label": []}, [])


@given(st.lists(texts, max_size=5))
@example(["Osk left Dorvik.", "", "Osk left Dorvik."])
def test_each_text_is_parsed_as_if_alone(stories, strings):
    for text, doc in zip(strings, stories.parse_many(strings), strict=True):
        alone = stories.parse(text)
        assert (doc.text, doc.offsets, doc.labels) == (text, alone.offsets, alone.labels)
        assert doc.tokens == [text[start:end] for start, end in doc.offsets]
        assert [span[:4] for span in doc.spans] == [span[:4] for span in alone.spans]
        expected = pytest.approx([span.probability for span in alone.spans], rel=1e-4)
        assert [span.probability for span in doc.spans] == expected
        assert all(span.text == text[span.start : span.end] for span in doc.spans)


def test_parse_many_is_lazy(addresses):
    endless = (f"{number} Mill Rd, Dorvik" for number in count())
    found = islice(addresses.parse_many(endless, threads=1), 2)
    assert [doc.fields["Number"] for doc in found] == [["0"], ["1"]]


def test_evaluate_gives_the_figures_of_parse(stories, tmp_path):
    gold = [*corpus(story, seed=1), ("Osk left Port\nElvan.", [(0, 3, "PER"), (9, 19, "LOC")])]
    found = [{(s.start, s.end, s.type) for s in stories.parse(text).spans} for text, _ in gold]
    pairs = [(set(spans), ours) for (_, spans), ours in zip(gold, found, strict=True)]
    correct = sum(len(a & b) for a, b in pairs)
    for source in (gold, written(tmp_path / "gold.jsonl", gold)):
        scores = api.evaluate(stories, source)
        assert scores.f1 == 2 * correct / sum(len(a) + len(b) for a, b in pairs) < 1
        assert scores.sentence_accuracy == sum(a == b for a, b in pairs) / len(pairs)


@pytest.mark.filterwarnings("ignore:Repaired")
def test_the_dev_score_is_that_of_evaluate():
    dev = corpus(story, seed=1)
    model = api.train(corpus(story), dev=dev, max_iter=5, tokenize="spaces")
    assert model.training["result"]["dev_score"] == api.evaluate(model, dev).f1 < 0.6


def test_a_continued_model_keeps_its_tokenizer(addresses):
    continued = api.train([(["Dorvik", ","], ["B-Town name", "O"])], init=addresses, max_iter=1)
    assert continued.parse("Mill Rd, Dorvik").tokens == ["Mill", "Rd,", "Dorvik"]


@pytest.mark.parametrize(
    ("tokenize", "version", "tokens"), [(None, 1, ["Rd", ","]), ("spaces", 2, ["Rd,"])]
)
def test_only_a_tokenizer_that_differs_needs_format_2(data, tmp_path, tokenize, version, tokens):
    api.train(data / "dev.conll", max_iter=1, tokenize=tokenize).save(tmp_path / "m.crf")
    assert (tmp_path / "m.crf").read_bytes()[12] == version
    assert api.load(tmp_path / "m.crf").parse("Rd,").tokens == tokens


def test_a_saved_tokenizer_opens():
    model = api.load(Path(__file__).parents[1] / "model" / "models" / "tokenizer-format-2.crf")
    assert model.parse("Ana lives in Lima.").tokens == ["Ana", "lives", "in", "Lima."]


def test_labels_that_are_not_typed_spans():
    doc = api.train([(["Ana", "sings", "."], ["N", "V", "P"])]).parse("Ana sings.")
    assert (doc.labels, doc.spans, doc.fields) == (["N", "V", "P"], [], {})
    doc = api.train([(list("他住在北京"), list("SBEBE"))] * 3, "segment").parse("他住在北 京")
    assert [span[1:4] for span in doc.spans] == [
        (0, 1, "他"),
        (1, 3, "住在"),
        (3, 4, "北"),
        (5, 6, "京"),
    ]
    assert doc.fields == {}


def test_errors_say_what_to_call(addresses):
    for call, argument, remedy in [
        (addresses.tag, "7 Mill Rd", "call parse"),
        (addresses.parse, ["7", "Mill"], "Give tokens to tag"),
        (addresses.parse_many, "7 Mill Rd", "one string to parse"),
        (api.train, [("7 Mill", ["B-A", "O"])], "text 1: expected a span"),
        (api.train, [("7", []), ("7", [(0, 2, "A")])], "text 2: the span from 0 to 2 is outside"),
    ]:
        with pytest.raises(api.CorpusError, match=remedy):
            call(argument)
    template = "columns: [word, pos]\nstate: ['pos[0]']\n"
    with pytest.raises(api.ModelError, match="reads word, pos"):
        api.train([([("a", "b")], ["X"])], template).parse("a")


def test_the_commands_share_the_tokenizer(crftag, tmp_path):
    train = written(tmp_path / "train.jsonl", [*corpus(address), ("7 Mill", [(0, 2, "Number")])])
    with train.open("a") as file:
        file.write('{"text": "No", "spans": [], "answer": "reject"}\n')
    gold, model = written(tmp_path / "gold.jsonl", corpus(address, seed=1)), tmp_path / "m.crf"
    said = crftag("train", train, "-m", model, "--max-iter", 20).err
    assert "Raw text will be split at spaces" in said
    assert "Left out 1 item: 1 rejected." in said
    assert "Repaired 1 span with a space at an edge" in said
    facts = json.loads(crftag("inspect", "-m", model, "--json").out)
    assert facts["tokenizer"] == {"way": "spaces", "lines": False, "possessives": False}
    tagged = crftag("predict", "-m", model, "--format", "text", stdin="7 Mill Rd, Dorvik\n").out
    assert "Rd,\tI-Street\n" in tagged
    other = tmp_path / "other.crf"
    crftag("train", train, "-m", other, "--max-iter", 20, "--tokenize", "words")
    comparison = json.loads(crftag("compare", gold, model, other, "--json").out)
    assert comparison["a"]["tokens"] < comparison["b"]["tokens"]
    assert comparison["a"]["texts"] == comparison["b"]["texts"] == 30


def test_tune_scores_whole_texts_by_character(crftag, tmp_path):
    pairs = corpus(story, 12)
    train = written(tmp_path / "train.jsonl", pairs)
    done = crftag("tune", train, "--folds", 2, "--l2", 0.1, "--json")
    with pytest.warns(UserWarning, match="Repaired"):
        counts = [
            each
            for rest, held_out in ((pairs[6:], pairs[:6]), (pairs[:6], pairs[6:]))
            for each in api.evaluate(api.train(rest, l2=0.1), held_out).types.values()
        ]
    f1 = 2 * sum(c.correct for c in counts) / sum(c.support + c.predicted for c in counts)
    assert json.loads(done.out)["best"]["score"] == pytest.approx(f1) and f1 < 1
