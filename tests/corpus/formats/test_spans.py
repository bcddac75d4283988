"""Reading JSON of texts with offsets."""

import gzip
import json
import random

import pytest

from crftag import files
from crftag.corpus import limits
from crftag.errors import CorpusError, LimitError

TEXT = "Osk left Port Elvan."
READ = [(TEXT, [("PER", "Osk"), ("LOC", "Port Elvan")])]
TRIPLES = [[0, 3, "PER"], [9, 19, "LOC"]]
PLAIN = [{"start": start, "end": end, "label": name} for start, end, name in TRIPLES]
OFFSETS = [{"start_offset": a, "end_offset": b, "label": name} for a, b, name in TRIPLES]
EDGES = [(0, 3), (4, 8), (9, 13), (14, 19), (19, 20)]
TOKENS = [{"text": TEXT[a:b], "start": a, "end": b, "id": at} for at, (a, b) in enumerate(EDGES)]
VALUES = [{"start": a, "end": b, "text": TEXT[a:b], "labels": [name]} for a, b, name in TRIPLES]


def annotation(values=VALUES, control="label", **members):
    names = {"type": "labels", "from_name": control, "to_name": "text"}
    return {"result": [names | {"value": value} for value in values], **members}


def task(*annotations, **data):
    return {"id": 1, "data": data or {"text": TEXT}, "annotations": list(annotations)}


def lines(*items):
    return "".join(json.dumps(item) + "\n" for item in items)


ITEMS = {
    "doccano": {"id": 7, "text": TEXT, "label": TRIPLES, "Comments": []},
    "doccano 1.0": {"id": 7, "text": TEXT, "meta": {}, "labels": TRIPLES},
    "doccano 1.4": {"id": 7, "data": TEXT, "label": TRIPLES},
    "typed by hand": {"text": TEXT, "label": [[0.0, 3.0, " PER "], ["9", "19", "LOC"]]},
    "doccano's annotations": {"text": TEXT, "annotations": OFFSETS},
    "doccano's relations": {"text": TEXT, "entities": OFFSETS, "relations": [{"type": "near"}]},
    "doccano's intents": {"text": TEXT, "cats": ["go"], "entities": TRIPLES, "Comments": []},
    "doccano's metadata": {"text": TEXT, "spans": PLAIN[:1], "label": TRIPLES, "Comments": []},
    "Prodigy": {"text": TEXT, "tokens": TOKENS, "spans": PLAIN, "answer": "accept"},
    "Prodigy's tokens": {
        "text": TEXT,
        "tokens": TOKENS,
        "spans": [
            {"token_start": 0, "token_end": 0, "label": "PER"},
            {"token_start": 1, "token_end": 1, "label": "ORG", "answer": "reject"},
            {"token_start": 2, "token_end": 3, "label": "LOC"},
        ],
    },
    "spaCy's pair": [TEXT, {"entities": TRIPLES}],
    "spaCy's Doc": {"text": TEXT, "ents": PLAIN, "sents": [{"start": 0, "end": 20}], "spans": {}},
    "spaCy's groups": {"text": TEXT, "spans": {"a": PLAIN[:1], "b": PLAIN[1:]}, "tokens": TOKENS},
    "Label Studio": task(annotation()) | {"predictions": [annotation(VALUES[:1])]},
    "Label Studio 0.9": {"data": {"text": TEXT}, "completions": [annotation()]},
    "any data key": task(annotation(), title="A short walk to the coast", body=TEXT),
    "text is another key": task(annotation(), text="A short walk to the coast", body=TEXT),
    "JSON-MIN": {"body": TEXT, "id": 1, "ner": VALUES, "annotation_id": 4, "created_at": "2024"},
    "JSON-MIN's controls": {"text": TEXT, "a": VALUES[:1], "b": VALUES[1:], "annotation_id": 4},
}
SHAPES = {
    "lines": lambda item: lines(item, item),
    "one line": lambda item: json.dumps([item, item]),
    "indented": lambda item: "\ufeff\n" + json.dumps([item, item], indent=2).replace("\n", "\r\n"),
    "indented values": lambda item: 2 * (json.dumps(item, indent=1) + "\n"),
    "compressed": lambda item: gzip.compress(json.dumps([item, item]).encode()),
    "UTF-16": lambda item: json.dumps([item, item]).encode("utf-16"),
}


@pytest.mark.parametrize("tool", ITEMS)
@pytest.mark.parametrize("shape", SHAPES)
def test_each_export_is_detected_and_read(texts, tool, shape, monkeypatch):
    monkeypatch.setattr(files, "CHUNK_BYTES", 7)
    for name in ("a.json", "a"):
        assert texts({name: SHAPES[shape](ITEMS[tool])}).texts == 2 * READ


def test_items_that_are_left_out_are_counted(texts):
    items = [{"text": "No.", "answer": answer} for answer in ("reject", "accept", "ignore")]
    items += [task(annotation(was_cancelled=True)), task(), {"text": "Not seen."}]
    items += [task() | {"predictions": [annotation()]}, task(annotation([]))]
    read = texts({"a.jsonl": lines(*items)})
    assert read.texts == [("No.", []), (TEXT, [])]
    reasons = [("rejected", 1), ("ignored", 3), ("cancelled", 4)]
    assert read.left_out == reasons + [("not labelled", line) for line in (5, 6, 7)]


def test_of_several_annotations_the_ground_truth_or_the_newest_is_read(texts):
    old, new = annotation(VALUES[:1], created_at="2023"), annotation(created_at="2024")
    skipped = annotation([], created_at="2025", was_cancelled=True)
    read = texts({"a.json": json.dumps([task(new, skipped, old)])})
    assert (read.texts, read.left_out) == (READ, [("superseded", 1)])
    read = texts({"a.json": json.dumps([task(old | {"ground_truth": True}, new)])})
    assert read.texts == [(TEXT, [("PER", "Osk")])]
    rows = [
        {"id": 1, "text": TEXT, "label": VALUES, "annotation_id": 9},
        {"id": 1, "text": TEXT, "annotation_id": 8},
        {"id": 2, "text": "No.", "annotation_id": 7},
        {"id": 3, "text": "Not seen.", "annotation_id": None},
    ]
    read = texts({"a.json": json.dumps(rows)})
    assert read.texts == [*READ, ("No.", [])]
    assert [reason for reason, _ in read.left_out] == ["superseded", "not labelled"]


def test_flags_choose_the_text_and_the_spans(texts):
    item = {"text": "Other", "body": TEXT, "spans": [], "mine": PLAIN, "label": [[0, 1, "X"]]}
    assert texts({"a": lines(item)}, text_column="body", label_column="mine").texts == READ
    both = {"result": annotation(VALUES[:1], "who")["result"] + annotation(VALUES[1:])["result"]}
    assert texts({"a": lines(task(both))}).texts == READ
    assert texts({"a": lines(task(both))}, label_column="who").texts == [(TEXT, [("PER", "Osk")])]


def utf16(text):
    return len(text.encode("utf-16-le")) // 2


COUNTS = {
    "code points": len,
    "UTF-16": utf16,
    "short line ends": lambda text: len(text.replace("\r\n", "\n")),
    "both": lambda text: utf16(text.replace("\r\n", "\n")),
}


@pytest.mark.parametrize("count", COUNTS.values(), ids=COUNTS)
def test_a_spans_own_text_shows_how_offsets_count(texts, count):
    rng, items, expected = random.Random(3), [], []
    for _ in range(100):
        before = "".join(rng.choices(["😀", "e\u0301", "\r\n", " ", "a"], k=rng.randrange(9))) + " "
        inside = rng.choice(["Osk", "Osk😀Ina", "Port\r\nElvan"])
        shown = inside.replace("\r", "\\n").replace("\n", "\\n")
        value = {"start": count(before), "end": count(before + inside), "text": shown}
        items.append(task(annotation([value | {"labels": ["X"]}]), text=before + inside + " too"))
        expected.append((before + inside + " too", [("X", inside)]))
    assert texts({"a.json": json.dumps(items)}).texts == expected


def test_doccano_counts_utf16_unless_only_code_points_fit(texts, capsys):
    def read(text, key, start, end):
        return texts({"a": lines({"text": text, key: [[start, end, "X"]]})}).texts[0][1][0][1]

    assert read("😀😀 a b c", "label", 5, 6) == "a"
    assert read("😀😀 a b c", "entities", 5, 6) == "b"
    assert read("😀 Osk", "label", 3, 6) == "Osk"
    assert capsys.readouterr().err == ""
    assert read("😀 Osk left", "label", 2, 5) == "Osk"
    assert "a:1: the offsets fit code points" in capsys.readouterr().err


GOOD = json.dumps({"text": TEXT, "spans": PLAIN})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lines({"text": "Osk left.", "label": [[0, 30, "PER"]]}), ":1: the span from 0 to 30 is"),
        (
            lines({"text": TEXT, "spans": [{"start": 7, "end": 17, "text": "Port", "label": "L"}]}),
            ':1: the span from 7 to 17 should be "Port"',
        ),
        (f'[{GOOD}, {{"text": "a", "label": [[0, 9, "X"]]}}]', ":1: item 2: the span from 0 to 9"),
        (f'[\n{GOOD},\n{{"text": "a",\n"label": [[0, 1]]}}]', ":3: item 2: the span .* lacks"),
        (lines({"text": "a", "spans": [{"start": 0, "end": 1.5, "label": "X"}]}), "lacks offsets"),
        (f"[{GOOD},\n{GOOD}", r":2: item 3: not valid JSON \(premature EOF"),
        (f"[{GOOD},\n{{'text'}}]", ":2: item 2: not valid JSON"),
        (f"{GOOD}\n\n{GOOD[:-3]}\n", ":3: not valid JSON"),
        (f"[{GOOD}, 3]", "item 2: expected a JSON object"),
        (f"[{GOOD}] {GOOD}", "other than an array"),
        (f'[{GOOD}, {{"text": "a\\ud83d\\u0041"}}]', "half a surrogate pair"),
        ('{"text": "a\\ud83d", "spans": []}', "half a surrogate pair"),
        (f'[{GOOD}, {{"a": {"[" * 100_000}', "nested over 200 deep"),
        (lines({"text": 5, "spans": []}), "not a string"),
        (lines({"title": "a", "body": "b", "spans": []}), "--text-column. The keys are title"),
        (lines({"text": TEXT, "spans": PLAIN, "label": TRIPLES}), "with --label-column"),
        (lines({"text": TEXT, "label": ["calm"]}), "the texts have no spans"),
        (lines(task({"result": [{"type": "hypertextlabels"}]})), "within HTML"),
        (f'[{GOOD},\n"\xe9"]'.encode("latin-1"), ":2: byte 0xe9"),
    ],
    ids=lambda value: value[:20],
)
def test_errors_say_where(texts, content, message):
    with pytest.raises(CorpusError, match=message):
        texts({"a.json": content})


def test_an_array_may_be_longer_than_a_line_but_an_item_is_limited(texts, monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 100_000)
    monkeypatch.setattr(limits, "SENTENCE_BYTES", 100_000)
    assert texts({"a": json.dumps([ITEMS["doccano"]] * 3000)}).texts == READ * 3000
    with pytest.raises(LimitError, match="an item is over the limit"):
        texts({"a": json.dumps([{"text": "Osk " * 100_000}])})


def test_a_first_pair_with_a_long_text_is_detected(texts):
    assert len(texts({"a": json.dumps([["Osk " * 30_000, {"entities": []}]])}).texts) == 1


def test_lists_of_tokens_and_columns_of_brackets_are_read_as_before(corpus):
    own = {"text": "a b", "tokens": ["a", "b"], "labels": ["B-X", "O"], "spans": PLAIN}
    assert corpus(lines({"text": "", "tokens": [], "labels": []}, own)).text == "a/B-X b/O"
    assert corpus(lines({"id": "x", "text": ["a"], "tags": ["N"]})).text == "a/N"
    assert corpus(lines({"text": "a", "w": ["a"], "tags": ["N"]}), word_column="w").text == "a/N"
    assert corpus('[\n{\n"\na\n', labels="optional").text == '[ { " a'
    assert corpus("[\tO\n{\tO\n").text == "[/O {/O"
