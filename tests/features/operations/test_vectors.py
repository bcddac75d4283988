"""Standardised word vectors, from their table to a trained model."""

import itertools
import json
import pickle
import struct
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from safetensors.numpy import save_file
from sklearn.decomposition import PCA

import crftag
from crftag.cli.main import run
from crftag.errors import ModelError
from crftag.features.coverage import coverage_of
from crftag.features.extraction import Extractor
from crftag.features.operations.vectors import CONTEXT_WIDTH, word_vectors
from crftag.features.pretrained import vector_table
from crftag.features.template.loading import load_template, parse_template
from crftag.features.template.template import Template
from crftag.kernels import crf
from crftag.tagging.score_cache import SummingExtractor
from tests.features.extracting import extract, sentences_of

ROOT = Path(__file__).parents[3]
TRAIN = ROOT / "data" / "train.conll"
CITIES = [f"{a}{b}ton" for a in "bcdfg" for b in "aeiou"]
OTHERS = [f"{a}{b}ton" for a in "hjklm" for b in "aeiou"]
CORPUS = [(["in", w], ["O", "B-LOC" if w in CITIES else "O"]) for w in CITIES[:20] + OTHERS[:20]]


def write_vectors(path, words, vectors=None, width=5, seed=0):
    if vectors is None:
        vectors = np.random.default_rng(seed).normal(size=(len(words), width))
    lines = (f"{w} {' '.join(map(str, v))}\n" for w, v in zip(words, vectors, strict=True))
    path.write_text("".join(lines), "utf-8")
    return str(path)


def field_of(source):
    return load_template("default").with_vectors(str(source)).fields["vectors"]


@pytest.fixture
def cities(tmp_path):
    """Vectors whose first dimension alone tells cities from other words."""
    vectors = np.random.default_rng(0).normal(0, 0.2, size=(51, 6))
    vectors[:, 0] += [1] * 25 + [-1] * 26
    return write_vectors(tmp_path / "cities.txt", [*CITIES, *OTHERS, "in"], vectors)


@pytest.mark.parametrize("scale", [1e-4, 1, 1e4])
def test_vectors_are_their_principal_components_at_any_scale(scale, tmp_path):
    vectors = np.random.default_rng(1).normal(size=(400, 6)) * np.arange(1, 7) + 2
    words = [f"w{n}" for n in range(400)]
    found = word_vectors(field_of(write_vectors(tmp_path / "v", words, vectors * scale)), words)
    expected = PCA().fit_transform(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
    expected *= vector_table.LENGTH / np.sqrt(np.square(expected).sum(axis=1).mean())
    expected *= np.sign((expected * found).sum(axis=0))
    assert (np.abs(found - expected) < 0.025 * expected.std(axis=0)).all()


def test_case_falls_back_to_lower_and_then_capitalised(tmp_path):
    field = field_of(write_vectors(tmp_path / "v", ["us", "US", "Lima", "the"]))
    us, upper, lima, the = word_vectors(field, ["us", "US", "Lima", "the"])
    assert (us != upper).any()
    found = word_vectors(field, ["Us", "THE", "LIMA", "lima", "?", ""])
    assert np.array_equal(found, [us, the, lima, lima, 0 * us, 0 * us])


def test_a_table_without_case_or_accents_is_searched_without_them(tmp_path):
    field = field_of(write_vectors(tmp_path / "v", ["cafe", "bar", "x"]))
    cafe, bar = word_vectors(field, ["cafe", "bar"])
    assert_allclose(
        word_vectors(field, ["CAFÉ", "CaféBar"]), [cafe, (4 * cafe + 3 * bar) / 7], 1e-5
    )


@given(
    entries=st.sets(st.text("abé", min_size=1, max_size=4), min_size=3),
    words=st.lists(st.text("abéc", max_size=12)),
)
def test_an_unknown_word_is_the_mean_of_its_longest_pieces(entries, words, tmp_path):
    entries = sorted({*entries, "ééé"})
    field = field_of(write_vectors(tmp_path / "v", entries))
    known = dict(zip(entries, word_vectors(field, entries), strict=True))
    for word, found in zip(words, word_vectors(field, words), strict=True):
        pieces = []
        while word:
            piece = max(filter(word.startswith, entries), key=len, default="")
            pieces += [known.get(piece)] * len(piece.encode())
            word = word[max(len(piece), 1) :]
        assert_allclose(found, np.mean(pieces, axis=0) if pieces else 0, atol=1e-5)


def test_a_piece_inside_a_word_has_a_row_of_its_own(tmp_path, monkeypatch):
    pieces = ["[PAD]", "ab", "##ab", "cd", "##ef", *(f"w{n}" for n in range(95))]
    (tmp_path / "vocab.txt").write_text("\n".join(pieces))
    table = np.random.default_rng(0).normal(size=(100, 50)).astype("f")
    save_file({"word_embeddings.weight": table}, tmp_path / "model.safetensors")
    monkeypatch.setattr(vector_table, "MAX_BYTES", 4000)
    field = field_of(tmp_path)
    assert sum(field.tables[name].nbytes for name in ("keys", "rows", "vectors")) <= 4000
    ab, inner_ab, cd, ef = field.tables["vectors"][:4] * field.tables["steps"]
    expected = [ab, (cd + inner_ab) / 2, (ab + cd) / 2, ef]
    assert_allclose(word_vectors(field, ["ab", "cdab", "abcd", "ef"]), expected, atol=1e-5)


def test_neighbours_see_the_leading_dimensions(tmp_path):
    words = [f"w{n}" for n in range(200)]
    template = load_template("ner").with_vectors(write_vectors(tmp_path / "v", words, width=80))
    first, second = word_vectors(template.fields["vectors"], words[:2])
    none = np.zeros(CONTEXT_WIDTH)
    expected = [[*none, *first, *second[:CONTEXT_WIDTH]], [*first[:CONTEXT_WIDTH], *second, *none]]
    assert np.array_equal(extract(template, "w0 w1").vectors, expected)


def test_damaged_tables_are_refused(cities):
    header, sections = parse_template("state: word").with_vectors(cities).to_stored()
    for name, table in sections.items():
        damaged = [table.astype(np.float64), table[None]] + [table[:1]] * bool(len(table))
        for each in damaged + ([table + 51, table - 51] if name.endswith("rows") else []):
            with pytest.raises(ModelError):
                Template.from_stored(header, sections | {name: each})


@pytest.mark.parametrize("optimizer", ["lbfgs", "sgd", "perceptron"])
@pytest.mark.parametrize("template", ["state: ['word[0]']\n", "U00:%x[0,0]\nB\n", "u:%X[0,0]\nb\n"])
def test_a_saved_model_knows_words_that_only_the_vectors_had(template, optimizer, cities, tmp_path):
    crftag.train(CORPUS, template, vectors=cities, optimizer=optimizer).save(tmp_path / "m")
    Path(cities).unlink()
    data = (tmp_path / "m").read_bytes()
    assert struct.unpack_from("<I", data, 12) == (2,) and tmp_path.name.encode() not in data
    model = pickle.loads(pickle.dumps(crftag.load(tmp_path / "m")))
    labels = [model.tag(["in", word])[1] for word in CITIES[20:] + OTHERS[20:]]
    assert labels == ["B-LOC"] * 5 + ["O"] * 5


@pytest.mark.parametrize("places", ["-1..1", "2, -3", "first, 0", "40"])
def test_cached_scores_equal_the_product_with_the_weights(places, cities):
    template = f"""
        fields:
          part: {{from: word, op: capture, pattern: '[a-k].*'}}
          v: {{from: part, op: vectors, file: '{cities}', standardize: true, scale: 2}}
        state: ['word[0]', 'v[{places}]']
    """
    tagger = crftag.train(CORPUS * 2 + [(CITIES * 2, ["O"] * 50)], template).tagger
    weights = tagger.parameters.weights
    extractor = SummingExtractor(tagger.template, tagger.parameters.state_index, weights)
    for text in ("in baton zzz bato", "haton", " ".join(OTHERS + CITIES), "zzz"):
        batch = tagger.batch(extractor.extract(sentences_of(text)))
        assert (batch.vectors is None) == (places in ("-1..1", "2, -3"))
        scores = crf.state_scores(batch, weights)
        for sums in batch.sums:
            crf.add_sums(scores, sums)
        whole = tagger.batch(Extractor(tagger.template).extract(sentences_of(text)))
        assert_allclose(scores, crf.state_scores(whole, weights), atol=1e-5)


def test_a_continued_model_keeps_its_weights_only_with_the_same_vectors(cities, tmp_path):
    def weights(model):
        return model.tagger.parameters.weights.parts.vectors

    first = crftag.train(CORPUS, vectors=cities)
    assert weights(first).any()
    for vectors in (None, cities):
        again = crftag.train(CORPUS, init=first, vectors=vectors, max_iter=0)
        assert np.array_equal(weights(again), weights(first))
    other = write_vectors(tmp_path / "other", CITIES + OTHERS, width=6, seed=1)
    assert not weights(crftag.train(CORPUS, init=first, vectors=other, max_iter=0)).any()
    assert weights(crftag.train(CORPUS, init=crftag.train(CORPUS), vectors=cities)).any()


@pytest.fixture
def english(tmp_path):
    words = [line.split()[0] for line in TRAIN.read_text("utf-8").splitlines() if line.strip()]
    words = [word for word in words if word != "-DOCSTART-"]
    source = write_vectors(tmp_path / "english.txt", sorted({w.lower() for w in words} - {"."}))
    return source, 1 - words.count(".") / len(words)


def test_the_model_does_not_depend_on_threads_or_memory(english, tmp_path):
    for name, options in {"a": {"threads": 1}, "b": {"threads": 3, "max_memory": 0}}.items():
        crftag.train(TRAIN, vectors=english[0], max_iter=6, **options).save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize("command", [["train"], ["tune", "--l2", "1", "--folds", "2"]])
def test_coverage_is_reported_and_another_language_warned_of(command, english, cities, capsys):
    source, share = english
    arguments = [*command, str(TRAIN), "--max-iter", "2", "-m", f"{source}.crf", "--vectors"]
    assert run([*arguments, source]) == 0
    said = capsys.readouterr().err
    assert f"english.txt cover {share:.1%} of the tokens" in said and "language" not in said
    assert run([*arguments, cities]) == 0
    assert "to be for another language" in capsys.readouterr().err


def test_python_warns_of_another_language(cities):
    with pytest.warns(UserWarning, match="another language"):
        crftag.train(TRAIN, vectors=cities, max_iter=1)


def test_the_vectors_are_not_overwritten_by_the_model(cities):
    before = Path(cities).read_bytes()
    assert run(["train", str(TRAIN), "--vectors", cities, "-m", cities]) != 0
    assert Path(cities).read_bytes() == before


@pytest.mark.parametrize("order", ["own first", "own last", "alphabetical"])
def test_a_table_that_lists_the_words_but_as_rare_ones_is_for_another_language(order, tmp_path):
    short, long = (
        ["".join(letters) for letters in itertools.product("klmnopqrstu", repeat=size)]
        for size in (2, 4)
    )
    own, rare = short[:60], [word + "x" for word in long]
    np.random.default_rng(0).shuffle(rare)
    words = {
        "own first": own + short[60:] + rare,
        "own last": short[60:] + [w.upper() + "A" for w in short[60:]] + rare + own,
        "alphabetical": sorted([w.upper() + "A" for w in short] + [w.title() for w in rare] + own),
    }[order]
    template = load_template("ner").with_vectors(write_vectors(tmp_path / "v", words, width=3))
    (coverage,) = coverage_of(template, Counter(own))
    assert coverage.listed == 1 and coverage.other_language == (order == "own last")


@pytest.mark.parametrize("optimizer", ["lbfgs", "sgd"])
def test_dev_keeps_the_last_weights_within_a_standard_error_of_the_best(optimizer, english):
    dev = TRAIN.with_name("dev.conll")
    model = crftag.train(
        TRAIN, vectors=english[0], dev=dev, optimizer=optimizer, patience=1, max_iter=30
    )
    result, scores = model.training["result"], [p["dev_score"] for p in model.training["curve"]]
    spans = dev.read_text("utf-8").count("\tB-")
    error = (max(scores) * (1 - max(scores)) / spans) ** 0.5
    near = [number for number, score in enumerate(scores, 1) if score >= max(scores) - error]
    assert result["best_iteration"] == near[-1] > scores.index(max(scores)) + 1
    assert crftag.evaluate(model, dev).f1 == result["dev_score"] == scores[near[-1] - 1]


def test_parsing_probabilities_and_explanations_agree(cities, tmp_path, capfd):
    path, text = tmp_path / "model.crf", tmp_path / "text.txt"
    crftag.train(CORPUS, vectors=cities).save(path)
    text.write_text(f"in {CITIES[-1]}\n")
    model, tokens = crftag.load(path), ["in", CITIES[-1]]
    (span,), paths = model.parse(" ".join(tokens)).spans, model.nbest(tokens, 4)
    assert (span.text, paths[0].labels) == (CITIES[-1], ["O", "B-LOC"])
    expected = sum(each.probability for each in paths if each.labels[1] == "B-LOC")
    assert span.probability == pytest.approx(expected, abs=1e-4)
    assert run(["explain", "-m", str(path), "--format", "text", "--json", str(text)]) == 0
    (explained,) = json.loads(capfd.readouterr().out)["sentences"]
    assert explained["probability"] == pytest.approx(paths[0].probability, abs=1e-3)
    assert "vectors[0]" in json.dumps(explained)
    assert run(["inspect", "-m", str(path)]) == 0
    assert "vectors" in capfd.readouterr().out
