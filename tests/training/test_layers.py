"""Models of several layers, on a made-up language whose grammar is the oracle."""

import csv
import json
import pickle
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import crftag
from crftag.cli.main import run
from crftag.corpus.layout import ReadOptions
from crftag.corpus.reading import read, sentences_of
from crftag.errors import CrftagError, ModelError
from crftag.features.extraction import Extractor
from crftag.model import container, model_file
from crftag.training import layers
from crftag.training.events import IterationDone
from crftag.training.job import build_job
from crftag.training.settings import Resources

NAMES = ("upos", "xpos", "feats", "lemma")
FORMS = {
    "NOUN": [("{}a", "N1", "Number=Sing", "{}a"), ("{}os", "N2", "Number=Plur", "{}a")],
    "VERB": [("{}it", "V1", "Tense=Pres", "{}en"), ("ge{}ut", "V2", "Tense=Past", "{}en")],
}


def sentences(count, seed):
    """Yield rows of word, UPOS, XPOS, features, lemma and name. No stem is likely to recur."""
    choose = random.Random(seed)
    for _ in range(count):
        rows = []
        for upos in ("NOUN", "VERB", "NOUN"):
            stem = "".join(choose.choices("bdfklmnprsv", k=4))
            word, xpos, feats, lemma = choose.choice(FORMS[upos])
            name = "B-X" if xpos == "N2" else "O"
            rows.append((word.format(stem), upos, xpos, feats, lemma.format(stem), name))
        yield [*rows, ("wuz", "AUX", "A", "_", "bi", "O")]


def conllu(corpus, blank=()):
    def line(number, word, *cells):
        own = dict(zip((*NAMES, "name"), cells, strict=True)) | dict.fromkeys(blank, "_")
        misc = "Old=1" + f"|name={own['name']}" * (own["name"] != "_")
        cells = (number, word, own["lemma"], own["upos"], own["xpos"], own["feats"], 0, "dep")
        return "\t".join(map(str, (*cells, "_", misc))) + "\n"

    return "".join(
        "# kept\n" + "".join(line(at, *row) for at, row in enumerate(rows, 1)) + "\n"
        for rows in corpus
    )


def table(corpus, *columns):
    return "".join(
        "".join("\t".join(row[at] for at in columns) + "\n" for row in rows) + "\n"
        for rows in corpus
    )


TRAIN, TEST = list(sentences(60, 1)), list(sentences(8, 2))
WORDS = [row[0] for row in TEST[0]]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("layers")
    for name, corpus in (("train", TRAIN), ("test", TEST)):
        (folder / f"{name}.conllu").write_text(conllu(corpus))
        (folder / f"{name}.txt").write_text(table(corpus, 0, 1, 5))
    crftag.train(folder / "train.conllu", label_column=NAMES, max_iter=12).save(folder / "m.crf")
    crftag.train(folder / "train.txt", label_column="pos=2,ner=3").save(folder / "two.crf")
    return folder


@pytest.fixture
def command(folder, capsysbinary, monkeypatch):
    monkeypatch.chdir(folder)

    def command(line, status=0):
        found, printed = run(line.split()), capsysbinary.readouterr()
        assert found == status, printed.err
        return (printed.err if status else printed.out).decode()

    return command


def accuracies(printed):
    return {name: each["accuracy"] for name, each in json.loads(printed)["layers"].items()}


@pytest.mark.parametrize("threads", [1, 3])
def test_conllu_is_filled_in_place_with_lemmas_of_unseen_words(command, folder, threads):
    (folder / "blank.conllu").write_text(conllu(TEST * 300, NAMES))
    assert command(f"predict -m m.crf blank.conllu --threads {threads}") == conllu(TEST * 300)


def test_gold_labels_in_the_input_change_no_probability(command, folder):
    wrong = [[(row[0], "AUX", "V2", "Tense=Past", "x", row[5]) for row in rows] for rows in TEST]
    (folder / "wrong.conllu").write_text(conllu(wrong))
    ask = "predict -m m.crf --layer feats --marginals --output-format jsonl"
    assert command(f"{ask} wrong.conllu") == command(f"{ask} test.conllu")


def test_eval_counts_each_layer(command, folder):
    changed = [[*rows] for rows in TEST]
    changed[0][0] = (*changed[0][0][:4], "other", "O")
    changed[1][:2] = [(*row[:3], "Case=Nom", *row[4:]) for row in changed[1][:2]]
    (folder / "changed.conllu").write_text(conllu(changed))
    expected = {"upos": 1, "xpos": 1, "feats": 30 / 32, "lemma": 31 / 32}
    for files in ("-m m.crf changed.conllu", "changed.conllu test.conllu"):
        assert accuracies(command(f"eval {files} --json")) == expected
        for name in ("feats", "lemma"):
            assert (
                json.loads(command(f"eval {files} --json --layer {name}"))["score"]
                == expected[name]
            )
        assert "lemma     96.88" in command(f"eval {files}")
    command("eval -m m.crf changed.conllu --layer lemma --html report.html")
    assert "96.88" in (folder / "report.html").read_text()
    assert "Choose from upos, xpos" in command("eval -m m.crf test.conllu --layer deprel", 2)


def test_a_column_file_gains_a_column_for_each_layer(command, folder):
    for columns in ((0,), (0, 1), (0, 1, 5)):
        (folder / "in.txt").write_text(table(TEST, *columns))
        tagged = command("predict -m two.crf in.txt")
        assert tagged == table(TEST, *columns, 1, 5)
    (folder / "out.txt").write_text(tagged.replace("AUX\tO\n", "AUX\tB-X\n"))
    for files in ("test.txt out.txt", "out.txt"):
        assert accuracies(command(f"eval {files} --label-column 2,3 --json")) == {"2": 1, "3": 0.75}
    scores = json.loads(command("eval -m two.crf test.txt --json"))["layers"]
    assert scores == {"pos": {"accuracy": 1, "f1": None}, "ner": {"accuracy": 1, "f1": 1}}


def test_a_column_whose_name_has_a_comma(command, folder):
    for name, corpus in (("train", TRAIN), ("test", TEST)):
        with open(folder / f"{name}.csv", "w", newline="") as file:
            rows = ([at, row[0], row[1], row[5]] for at, rows in enumerate(corpus) for row in rows)
            csv.writer(file).writerows([["sentence", "word", "pos,coarse", "name"], *rows])
    for asked, names in (
        ("pos,coarse", ["pos,coarse"]),
        ("pos,coarse,name", ["pos,coarse", "name"]),
    ):
        command(f"train train.csv --label-column {asked} -m csv.crf")
        assert list(crftag.load(folder / "csv.crf").layers) == names
    command("predict -m csv.crf test.csv -o out.csv")
    with open(folder / "out.csv", newline="") as file:
        assert all(row["predicted_name"] == row["name"] for row in csv.DictReader(file))
    printed = command("eval test.csv out.csv --label-column pos,coarse,name --json")
    assert accuracies(printed) == {"pos,coarse": 1, "name": 1}


def test_json_lines(command, folder):
    def records(corpus):
        columns = (zip(*rows, strict=True) for rows in corpus)
        return [dict(zip(("tokens", *NAMES), each, strict=False)) for each in columns]

    (folder / "train.jsonl").write_text("\n".join(map(json.dumps, records(TRAIN))))
    (folder / "in.jsonl").write_text(json.dumps({"tokens": WORDS, "upos": ["?"] * 4}))
    command("train train.jsonl --label-column upos,lemma -m json.crf")
    gold = {key: list(values) for key, values in records(TEST)[0].items()}
    found = json.loads(command("predict -m json.crf in.jsonl"))
    assert (found["predicted_upos"], found["lemma"]) == (gold["upos"], gold["lemma"])
    found = json.loads(command("predict -m m.crf in.jsonl --output-format jsonl"))
    assert found["layers"] == {name: gold[name] for name in NAMES}


def test_a_key_of_misc_is_a_layer(command, folder):
    command("train train.conllu --label-column lemma,misc:name -m misc.crf")
    (folder / "blank.conllu").write_text(conllu(TEST, ("lemma", "name")))
    assert command("predict -m misc.crf blank.conllu") == conllu(TEST)
    (folder / "raw.txt").write_text(" ".join(WORDS))
    lines = command("predict -m misc.crf --format text --output-format conllu raw.txt").split("\n")
    rows = [line.split("\t") for line in lines if line[:1].isdigit()]
    assert [(row[2], row[9]) for row in rows] == [(row[4], f"name={row[5]}") for row in TEST[0]]


def test_lemmas_alone(command, folder):
    command("train train.conllu --label-column lemma -m lemma.crf")
    (folder / "blank.conllu").write_text(conllu(TEST, ["lemma"]))
    assert command("predict -m lemma.crf blank.conllu") == conllu(TEST)
    assert accuracies(command("eval -m lemma.crf test.conllu --json")) == {"lemma": 1}
    model = crftag.load(folder / "lemma.crf")
    ranked = model.nbest(["gexxut", "Wuz", "qq"], 50)
    assert ranked[0].labels == ["xxen", "bi", "qq"]
    assert {each.labels[0] for each in ranked} == {"xxen", "gexxut"}
    assert len({tuple(each.labels) for each in ranked}) == len(ranked)
    assert sum(each.probability for each in ranked) == pytest.approx(1, abs=1e-4)


def test_the_api(folder):
    model = pickle.loads(pickle.dumps(crftag.load(folder / "m.crf")))
    gold = {name: [row[at] for row in TEST[0]] for at, name in enumerate(NAMES, 1)}
    doc = model.parse(" ".join(WORDS))
    assert (model.layers, doc.layers, doc.sentences) == (NAMES, gold, [(0, 4)])
    assert model.tag(WORDS) == doc.labels == gold["upos"]
    assert pickle.loads(pickle.dumps(model.layer("lemma"))).tag(WORDS) == gold["lemma"]
    assert crftag.evaluate(model, folder / "test.conllu", layer="feats").layer == "feats"
    doc = crftag.load(folder / "two.crf").parse("bbbbos kkkkit ffffa wuz")
    assert (doc.labels[0], doc.fields) == ("NOUN", {"X": ["bbbbos"]})


def test_explain_inspect_and_tune_take_a_layer(command, folder):
    explained = json.loads(command("explain -m m.crf test.conllu --layer xpos --json"))
    assert "upos[0]=NOUN" in json.dumps(explained["sentences"][0])
    assert "upos[0]=NOUN" in command("inspect -m m.crf --layer xpos --tsv")
    assert "upos[" not in command("inspect -m m.crf --tsv")
    command("tune train.txt --label-column 2,3 --layer 3 --l2 7 --dev test.txt -m tuned.crf")
    tuned = crftag.load(folder / "tuned.crf")
    assert [tuned.layer(name).training["settings"]["l2"] for name in "23"] == [0.1, 7]
    assert "several layers" in command("export -m m.crf --to crfsuite -o out.crfsuite", 1)


def test_a_later_layer_is_trained_for_the_mistakes_of_an_earlier_one(tmp_path):
    """The first layer can only memorise its labels, and the second repeats them."""
    choose = random.Random(0)
    rows = (f"w{at}\t{label}\t{label}\n\n" for at, label in enumerate(choose.choices("AB", k=400)))
    (path := tmp_path / "noise.txt").write_text("".join(rows))
    template = "state: bias\nlayers: {one: {state: 'word[0]'}, two: {state: 'one[0]'}}"
    model = crftag.train(path, template, label_column="2,3")
    scores = crftag.evaluate(model, path)
    assert scores.layers["one"].accuracy == 1
    # Trained on gold labels, or on the first layer's own, it would be sure.
    assert max(model.layer("two").marginals(["w1"])[0].values()) < 0.7


@pytest.mark.parametrize(
    ("template", "feature"),
    [
        ("columns: [word, tag]\nstate: [bias, 'word[0]', 'tag[0]']", "tag[0]=AUX"),
        ("state: 'word[0]'\n", "layer2[0] & word[0]"),
        ("U0:%x[0,0]\nU1:%x[0,1]\nB\n", "U1:AUX"),
        ("U0:%x[0,0]\nB\n", "layer2[0]=AUX"),
        ("u:%X[0,0]\nu1:%X[0,1]\n", "u1:aux"),
    ],
)
def test_any_template_reads_earlier_layers(command, folder, template, feature):
    model = crftag.train(folder / "train.txt", template, label_column=[2, 3])
    model.save(folder / "any.crf")
    loaded = crftag.load(folder / "any.crf")
    assert len(loaded.columns) == 1
    assert loaded.layer("3").marginals(WORDS) == model.layer("3").marginals(WORDS)
    feature = feature.replace("[0] &", "[0]=AUX &")
    assert feature in command("inspect -m any.crf --layer 3 --tsv")
    assert feature not in command("inspect -m any.crf --tsv")


def test_the_recipe_leaves_out_what_a_treebank_lacks(folder):
    (path := folder / "partial.conllu").write_text(conllu(TRAIN, ("upos", "lemma")))
    with pytest.warns(UserWarning, match="no upos or lemma"):
        model = crftag.train(path, "ud", tokenize="spaces")
    assert model.layers == ("xpos", "feats")
    assert crftag.evaluate(model, folder / "test.conllu").layers["feats"].accuracy == 1


def test_a_pipe_and_the_disk_give_the_same_model(crftag, folder):
    flags = ["--label-column", ",".join(NAMES), "--max-iter", 12, "--max-memory", 0]
    crftag("train", "-", *flags, "-m", folder / "piped.crf", stdin=conllu(TRAIN))
    assert (folder / "piped.crf").read_bytes() == (folder / "m.crf").read_bytes()


def test_each_layer_has_its_dev_score_and_continues_its_own_weights(folder):
    old = crftag.load(folder / "m.crf")
    same = crftag.train(folder / "train.conllu", init=old, max_iter=0)
    for name in NAMES:
        expected = [pytest.approx(row, abs=1e-5) for row in old.layer(name).marginals(WORDS)]
        assert same.layer(name).marginals(WORDS) == expected
    passes = []
    dev = folder / "test.conllu"
    crftag.train(folder / "train.conllu", init=old, max_iter=1, dev=dev, progress=passes.append)
    assert [(each.layer, each.dev_score) for each in passes] == [(name, 1) for name in NAMES]


def test_an_interrupted_run_keeps_the_layers_that_it_began(folder):
    events = []
    job = build_job(None, {}, ReadOptions(label_column=NAMES), Resources())

    def in_second_layer():
        return any(isinstance(each, IterationDone) and each.layer == "xpos" for each in events)

    job = replace(job, progress=events.append, interrupted=in_second_layer)
    corpus = layers.LocalSentences(sentences_of(read(folder / "train.conllu", job.reading)))
    model = model_file.from_bytes(model_file.to_bytes(layers.train(corpus, job)))
    assert model.later[-1].training["result"]["stop_reason"] == "interrupted"
    snapshot = [each for each in events if isinstance(each, IterationDone)][-1].snapshot()
    assert list(model.by_layer()) == list(snapshot.by_layer()) == ["upos", "xpos"]
    whole = crftag.train(folder / "train.conllu", init=crftag.Model(model), label_column=NAMES)
    assert whole.layer("lemma").tag(WORDS) == [row[4] for row in TEST[0]]


def test_vectors_serve_all_layers_and_are_stored_once(folder):
    words, values = sorted({row[0] for rows in TRAIN for row in rows}), np.random.default_rng(0)
    lines = (f"{word} {' '.join(map(str, values.normal(size=8)))}\n" for word in words)
    (folder / "vectors.txt").write_text("".join(lines))
    model = crftag.train(folder / "train.txt", label_column="2,3", vectors=folder / "vectors.txt")
    whole = model.tagger.model
    assert all(each.weights.parts.vectors.any() for each in whole.by_layer().values())
    table = whole.template.fields["vectors"].tables["vectors"]
    data = model_file.to_bytes(whole)
    assert data.count(table.tobytes()) == 1
    assert model_file.to_bytes(model_file.from_bytes(data)) == data


def test_dense_features_are_computed_once_for_all_layers(folder, monkeypatch):
    (folder / "plain.txt").write_text("wuz 1 0\nx 0 1\n")
    field = f"{{from: word, op: vectors, file: '{folder / 'plain.txt'}'}}"
    template = f"fields: {{v: {field}}}\nstate: ['v[0]', 'word[0]']"
    model = crftag.train(folder / "train.txt", template, label_column="2,3").layer("3")
    calls, compute = [], Extractor._dense_values
    monkeypatch.setattr(Extractor, "_dense_values", lambda *x: calls.append(1) or compute(*x))
    shared = model.marginals(WORDS)
    assert len(calls) == 1
    monkeypatch.setattr(Extractor, "_once", lambda _, key, compute: compute())
    assert (model.marginals(WORDS), len(calls)) == (shared, 3)


def test_the_recipe_goes_from_raw_text_to_conllu(command, folder):
    command("train train.conllu -t ud -m ud.crf")
    (folder / "raw.txt").write_text(" ".join(row[0] for rows in TEST for row in rows))
    command("predict -m ud.crf --format text --output-format conllu raw.txt -o out.conllu")
    scores = json.loads(command("eval test.conllu out.conllu --aligned --json"))
    assert {scores[name]["f1"] for name in ("sentences", "words", *NAMES)} == {1}


def test_a_saved_model_of_format_2_keeps_its_layers():
    model = crftag.load(Path(__file__).parent.parent / "model/models/layers-format-2.crf")
    doc = model.parse("She was reading letters.")
    assert doc.layers == {
        "upos": ["PRON", "AUX", "VERB", "NOUN", "PUNCT"],
        "lemma": ["she", "be", "read", "letter", "."],
    }


@pytest.mark.parametrize(
    ("corpus", "flags", "message"),
    [
        ("train.conllu", "--label-column upos,upos", "given twice"),
        ("train.conllu", "--label-column upos,lema", 'no column named "lema"'),
        ("train.conllu", "--label-column upos,", "names no column"),
        ("train.conllu", "--label-column upos,misc:nam", 'no token has the key "nam"'),
        ("train.conllu", "--label-column deps,x=deps", "given twice"),
        ("train.conllu", "--label-column lemma=deps", "only _"),
        ("test.txt", "--format segmented --label-column 1,2", "has one layer"),
        ("train.txt", "--tokenize words -t ud", "no column named upos"),
        ("train.txt", "--label-column 1,2,3", "no column of words"),
        ("train.txt", "--label-column 2,3 --dev test.conllu", "it has the layers form"),
    ],
)
def test_refusals(command, corpus, flags, message):
    said = command(f"train {corpus} {flags} -m refused.crf", 1 + ("names no" in message))
    assert message in said


@pytest.mark.parametrize(
    "damage",
    [
        lambda header: header["later_layers"].pop(),
        lambda header: header["later_layers"].reverse(),
        lambda header: header["layout"].pop("layers"),
        lambda header: header["later_layers"][0]["template"]["earlier"].append("more"),
    ],
)
def test_an_inconsistent_list_of_layers_is_refused(folder, damage):
    header, sections = container.unpack((folder / "m.crf").read_bytes(), None)
    damage(header)
    with pytest.raises(ModelError, match="damaged"):
        model_file.from_bytes(b"".join(container.pack(header, sections, 2)))


def test_sentences_from_python_have_no_columns_for_a_recipe():
    with pytest.raises(CrftagError, match="no columns"):
        crftag.train([(["a"], ["X"])], "ud", tokenize="words")
