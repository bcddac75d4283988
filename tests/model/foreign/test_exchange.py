"""Importing other tools' models: small ones scored by hand, and real ones against their output."""

import itertools
import json
import struct
from pathlib import Path

import numpy as np
import pycrfsuite
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crftag
from crftag.cli.main import run
from crftag.model import model_file
from crftag.model.foreign import crfsuite, exchange
from crftag.sklearn import CRF

LABELS = ["N", "V"]
SENTENCES = [
    list(words) for n in (1, 2, 3) for words in itertools.product(["é", "b", "z"], repeat=n)
]
CRFPP = """version: 100
cost-factor: 7
maxid: 14
xsize: 1

N
V

U0:%x[0,0]
U1:%x[-1,0]
B
B1:%x[0,0]

10 B
4 B1:b
2 U0:b
0 U0:é
8 U1:_B-1

""" + "".join(f"{weight:.16f}\n" for weight in np.sin(np.arange(1, 15)))


def crfpp_score(words, path, bigram_lines=1):
    w, total = np.sin(np.arange(1, 15)), 0.0
    for t, (word, y) in enumerate(zip(words, path, strict=True)):
        total += {"é": w[y], "b": w[2 + y]}.get(word, 0) + (t == 0) * w[8 + y]
        if t:
            pair = 2 * path[t - 1] + y
            total += bigram_lines * w[10 + pair] + (word == "b") * w[4 + pair]
    return total


def wapiti(patterns, labels, observations, weights, head="#mdl#2#{}\n#rdr#{}/1/0\n"):
    def strings(items):
        return "".join(f"{len(item.encode())}:{item},\n" for item in items)

    text = head.format(len(weights), len(patterns)) + strings(patterns)
    text += "".join(f"#qrk#{len(items)}\n{strings(items)}" for items in (labels, observations))
    return (text + "".join(f"{at}={weight.hex()}\n" for at, weight in weights.items())).encode()


WAPITI_WEIGHTS = {at: float(np.cos(at)) for at in range(18) if at != 3}
WAPITI_PARTS = ["u:%x[0,0]", "*", "*n:%x[1,0]"], LABELS, ["u:é", "*", "u:b,\nc", "*n:b", "u:z"]
WAPITI = wapiti(*WAPITI_PARTS, WAPITI_WEIGHTS)


def wapiti_score(words, path):
    places = []
    for t, (word, y) in enumerate(zip(words, path, strict=True)):
        places += [start + y for name, start in (("é", 0), ("z", 16)) if word == name]
        for start in [2, 10] if words[t + 1 : t + 2] == ["b"] else [2]:
            places += [start + y, start + 2 + 2 * path[t - 1] + y] if t else [start + y]
    return sum(WAPITI_WEIGHTS.get(place, 0) for place in places)


ITEMS = [[{"w": "é", "x": 0.5}, {"w": "b", "a:b\\": 2.0}], [{"w": "b"}, {"w": "c", "x": 1.5}, {}]]


@pytest.fixture(scope="module")
def crfsuite_file(tmp_path_factory):
    trainer = pycrfsuite.Trainer(params={"c2": 0.1}, verbose=False)
    for items, labels in zip(ITEMS, (["N", "V"], ["V", "Ñ", "N"]), strict=True):
        trainer.append(items, labels)
    path = tmp_path_factory.mktemp("crfsuite") / "model"
    trainer.train(str(path))
    return path


def imported(data, encoding=None):
    model = exchange.from_bytes(data, "file", encoding)
    return crftag.Model(model_file.from_bytes(model_file.to_bytes(model)))


def assert_scores_as(model, score):
    for words in SENTENCES:
        paths = itertools.product(range(2), repeat=len(words))
        odds = {tuple(LABELS[y] for y in path): np.exp(score(words, path)) for path in paths}
        found = {tuple(labels): p for labels, p in model.nbest(words, 8)}
        assert found == pytest.approx({k: v / sum(odds.values()) for k, v in odds.items()}, 1e-4)


@pytest.mark.parametrize(
    ("data", "encoding"),
    [
        (CRFPP.encode(), None),
        (CRFPP.encode(), "UTF8"),
        (CRFPP.replace("\n", "\r\n").encode(), None),
        (CRFPP.encode("gbk"), "gbk"),
    ],
    ids=["plain", "utf8", "crlf", "gbk"],
)
def test_crfpp_model_gives_every_path_its_probability(data, encoding):
    assert_scores_as(imported(data, encoding), crfpp_score)


@pytest.mark.parametrize("encoding", [None, "cp1252"])
def test_a_comment_in_another_encoding_stays_in_crfpps_names(encoding):
    data = CRFPP.encode(encoding or "utf-8")
    for line in ("U0:%x[0,0]\n", "U0:b\n", "U0:é\n"):
        line = line.encode(encoding or "utf-8")
        data = data.replace(line, line[:-1] + " # 単語\n".encode("shift_jis"))
    assert_scores_as(imported(data, encoding), crfpp_score)


def test_a_model_keeps_a_template_with_such_comments(tmp_path, capsys):
    (tmp_path / "t").write_bytes("# 単語\nU0:%x[0,0] # 単語\nB\n".encode("euc_jp"))
    crftag.train([(["a", "b"], ["X", "Y"])], tmp_path / "t").save(tmp_path / "m")
    assert crftag.load(tmp_path / "m").tag(["b"]) == ["Y"]
    assert run(["inspect", "-m", str(tmp_path / "m")]) == 0
    assert "U0:a # " in capsys.readouterr().out


@pytest.mark.parametrize(
    "spell",
    [
        "{:e}".format,
        "{:f}".format,
        "{:+.9G}".format,
        lambda weight: f"{weight:e}".replace(".", ","),
        lambda weight: weight.hex().upper().replace(".", ","),
    ],
)
def test_wapiti_weights_may_be_spelt_as_any_printf_does(spell):
    data = WAPITI
    for at, weight in WAPITI_WEIGHTS.items():
        data = data.replace(f"\n{at}={weight.hex()}".encode(), f"\n{at}={spell(weight)}".encode())
    assert b"=0x" not in data
    assert_scores_as(imported(data), wapiti_score)


def test_a_wapiti_model_with_decimal_weights_tags(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("m").write_text(
        "#mdl#2#2\n#rdr#1/1/0\n9:u:%x[0,0],\n#qrk#2\n1:X,\n1:Y,\n#qrk#2\n3:u:a,\n3:u:b,\n"
        "0=5.000000e-01\n3=1.250000e+00\n"
    )
    Path("a.txt").write_text("a\nb\n")
    assert run(["import", "m", "-m", "m.crf", "-q"]) == 0
    assert run(["predict", "-m", "m.crf", "a.txt", "--output-format", "labels"]) == 0
    assert capsys.readouterr().out == "X\nY\n\n"


def test_a_bigram_line_written_twice_counts_twice():
    model = imported(CRFPP.replace("\nB\n", "\nB\nB\n").encode())
    assert_scores_as(model, lambda words, path: crfpp_score(words, path, 2))


@pytest.mark.parametrize(
    "head", ["#mdl#2#{}\n#rdr#{}/1/0\n", "#mdl#{}\n#rdr#{}/1\n", "#mdl#0#{}\n#rdr#{}/1/0\n"]
)
def test_wapiti_model_gives_every_path_its_probability(head):
    assert_scores_as(imported(wapiti(*WAPITI_PARTS, WAPITI_WEIGHTS, head)), wapiti_score)


def test_an_imported_model_may_give_ill_formed_spans_as_at_home():
    model = imported(wapiti(["u:%x[0,0]"], ["O", "B-X", "I-X"], ["u:a"], {2: 1.0}))
    assert model.tag(["b", "a"]) == ["O", "I-X"]


def test_crfsuite_model_tags_as_at_home(crfsuite_file):
    peer, model = pycrfsuite.Tagger(), imported(crfsuite_file.read_bytes())
    peer.open(str(crfsuite_file))
    assert list(model.labels) == peer.labels()
    for items in [*ITEMS, ITEMS[1] + ITEMS[0]]:
        assert model.tag(items) == peer.tag(items)
        for labels, probability in model.nbest(items, 5):
            assert probability == pytest.approx(peer.probability(labels), abs=1e-5)


def test_crfsuite_model_reads_attribute_lines(crfsuite_file, tmp_path, capsys):
    (lines := tmp_path / "lines").write_text("_\tw\\:b\n_\tw\\:c\tx:1.5\n_\tnew\n")
    assert run(["import", str(crfsuite_file), "-m", str(tmp_path / "m")]) == 0
    command = ["predict", "-m", str(tmp_path / "m"), str(lines), "--output-format", "labels"]
    assert run([*command, "--format", "crfsuite"]) == 0
    assert capsys.readouterr().out.split() == ["V", "Ñ", "N"]
    # Words would pass for lines without a known attribute, and be tagged blindly.
    lines.write_text("Ana\tPROPN\nsleeps\tVERB\n")
    assert run(command) == 1
    assert "--format crfsuite" in capsys.readouterr().err


@pytest.mark.parametrize("kind", ["generic", "person", "company"])
def test_the_models_that_probablepeople_ships_tag_as_at_home(kind, tmp_path):
    package = pytest.importorskip("probablepeople")
    file = str(Path(package.__file__).with_name(f"{kind}_learned_settings.crfsuite"))
    assert run(["import", file, "-m", str(tmp_path / "m")]) == 0
    ours, theirs = CRF.load(tmp_path / "m"), pycrfsuite.Tagger()
    theirs.open(file)
    parts = ["Dr.", "Ana", "Q.", "Núñez", "Jr.", '"Bo"', "&", "Sons,", "LLC", "3rd", "de la"]
    for name in itertools.permutations(parts, 2):
        tokens = package.tokens2features(package.tokenize(" ".join((*name, "Lima", name[0]))))
        (best,) = ours.predict_nbest_single(tokens, 1)
        assert best.labels == theirs.tag(tokens)
        assert best.probability == pytest.approx(theirs.probability(best.labels), abs=1e-4)


def test_lookup3_matches_its_test_vectors():
    hashes = crfsuite.hashes_of([b"", b"B-NP", b"w[0]=Confidence"])
    assert hashes.tolist() == [0x8BA9414B, 0xE10BA755, 0x647E7FF7]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b"a\tB\n", "not a model of"),
        (b"\x89CRFTAG\n", "already a crftag model"),
        (struct.pack("<Iid", 100, 0, 1.0), "crf_learn -t"),
        (CRFPP.encode("gbk"), "--encoding"),
        (CRFPP.replace("0.9092974268256817", "x").encode(), "file:21: .* not a number"),
        (CRFPP.replace("0.9092974268256817", "nan").encode(), "not a number"),
        (CRFPP.replace("0.9092974268256817", "1e300").encode(), "too large"),
        (CRFPP.replace("2 U0:b", "3 U0:b").encode(), "do not match"),
        (CRFPP.replace("2 U0:b", "U0:b").encode(), "file:16: "),
        (CRFPP.replace("U0:b", "U0:é").encode(), "feature is listed twice"),
        (CRFPP.replace("\nV\n", "\nN\n").encode(), "label is listed twice"),
        (CRFPP.replace("[-1,0]", "[-9,0]").encode(), "template"),
        (CRFPP.replace("U1:%", "X1:%").encode(), "neither U nor B"),
        (CRFPP.replace("100", "200", 1).encode(), "format 200"),
        (WAPITI.replace(b"#mdl#2", b"#mdl#1"), "MEMM"),
        (WAPITI.replace(b"/1/0", b"/1/1"), "--me"),
        (WAPITI.replace(b"\n17=", b"\n18="), "no observation"),
        (WAPITI.replace(b"\n17=", b"\n16="), "weight is listed twice"),
        (WAPITI.replace(b"3:u:z", b"3:x:z"), "not start with u, b"),
        (WAPITI + b"3=0x1p+0\n", "more data after"),
        (wapiti([], LABELS, ["ua"], {0: 1.0}), "without patterns"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_model_that_cannot_be_used_is_refused_with_the_reason(data, message):
    with pytest.raises(crftag.ModelError, match=message):
        imported(data)


def test_byte_patterns_cannot_be_recoded():
    data = wapiti(['u:%m[0,0,".$"]'], LABELS, ["u:a"], {0: 1.0})
    with pytest.raises(crftag.ModelError, match="bytes of gbk"):
        imported(data, "gbk")
    assert imported(data, "utf-8-sig").labels == imported(data).labels


def test_a_small_file_cannot_ask_for_a_huge_model():
    labels, names = [str(n) for n in range(4000)], [f"b:{n}" for n in range(100)]
    with pytest.raises(crftag.LimitError):
        imported(wapiti(["b:%x[0,0]"], labels, names, {n * 4000**2: 1.0 for n in range(100)}))


@pytest.fixture(params=["crfpp", "wapiti", "crfsuite"], scope="module")
def whole(request, crfsuite_file):
    return {"crfpp": CRFPP.encode(), "wapiti": WAPITI}.get(
        request.param, crfsuite_file.read_bytes()
    )


def test_a_file_cut_anywhere_is_refused(whole):
    for size in range(len(whole)):
        with pytest.raises(crftag.ModelError):
            exchange.from_bytes(whole[:size])


def test_damage_to_a_crfsuite_name_is_found(crfsuite_file):
    with pytest.raises(crftag.ModelError, match="hash"):
        imported(crfsuite_file.read_bytes().replace(b"w:c", b"w:d"))


PIECES = [
    b"",
    b"\n",
    b"\n\n",
    b"\0",
    b"-1",
    b"9" * 18,
    b"%",
    b"*",
    b"\xff" * 4,
    b"\xff\xff\xff\x7f",
]
EDITS = st.tuples(st.integers(0), st.sampled_from(PIECES) | st.binary(max_size=4), st.booleans())


@settings(max_examples=200)
@given(st.lists(EDITS, min_size=1, max_size=3))
def test_an_altered_file_is_refused_or_gives_a_model_that_works(whole, edits):
    data = whole
    for number, piece, overwrite in edits:
        places = np.flatnonzero(np.frombuffer(data, np.uint8))  # Hash tables are mostly zeros.
        at = places[number % len(places)]
        data = data[:at] + piece + data[at + (len(piece) if overwrite else 1) :]
    try:
        model = exchange.from_bytes(data)
    except (crftag.ModelError, crftag.LimitError):
        return
    loaded = crftag.Model(model_file.from_bytes(model_file.to_bytes(model)))
    sentence = [("é",) * len(loaded.columns)] * 2 if loaded.columns else ITEMS[0]
    assert sum(loaded.marginals(sentence)[1].values()) == pytest.approx(1, abs=1e-3)


def test_a_failed_import_leaves_the_old_model(tmp_path, capsys):
    source, model = tmp_path / "model.txt", tmp_path / "m"
    source.write_bytes(CRFPP.encode()[:-3])
    model.write_bytes(b"old")
    assert run(["import", str(source), "-m", str(model)]) == 1
    assert run(["import", str(source), "-m", str(source)]) == 1
    assert run(["import", str(tmp_path / "absent"), "-m", str(model)]) == 1
    assert run(["import", str(source), "-m", str(model), "--encoding", "nope"]) == 2
    assert capsys.readouterr().err.startswith(f"{source}: the model is damaged")
    assert model.read_bytes() == b"old"


def predicted(name, shared, tmp_path, capsys, *flags):
    model, text = str(tmp_path / "m"), str(shared / "interop" / "test.txt")
    assert run(["import", str(shared / "interop" / name), "-m", model]) == 0
    assert run(["predict", "-m", model, text, "--output-format", "jsonl", *flags]) == 0
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def last_fields(path):
    paragraphs = path.read_text().strip().split("\n\n")
    return [[line.split()[-1] for line in paragraph.split("\n")] for paragraph in paragraphs]


def test_real_wapiti_model_gives_wapitis_labels(shared, tmp_path, capsys):
    found = predicted("wapiti.model", shared, tmp_path, capsys)
    assert [each["labels"] for each in found] == last_fields(shared / "interop/wapiti.expected")


def test_real_crfpp_model_gives_its_labels_marginals_and_nbest(shared, tmp_path, capsys):
    found = predicted("crfpp.model.txt", shared, tmp_path, capsys, "--confidence", "--nbest", "6")
    expected = last_fields(shared / "interop/crfpp.expected")
    for ours, (probability, *cells) in zip(found, expected, strict=True):
        labels, marginals = zip(*(cell.split("/") for cell in cells), strict=True)
        assert ours["labels"] == list(labels)
        assert ours["confidence"] == pytest.approx(list(map(float, marginals)), abs=1e-4)
        assert ours["probability"] == pytest.approx(float(probability), abs=1e-4)
    expected = iter(last_fields(shared / "interop/crfpp.nbest.expected"))
    for paths in (each["nbest"] for each in found):
        for ours, (probability, *labels) in zip(paths[:3], expected, strict=False):
            assert ours["probability"] == pytest.approx(float(probability), abs=1e-4)
            # Some paths tie exactly, and may come in any order.
            tie = pytest.approx(ours["probability"], rel=1e-6, abs=0)
            assert labels in [path["labels"] for path in paths if path["probability"] == tie]
    assert next(expected, None) is None
