"""The Python surface, held against the command line and against enumeration."""

import inspect
import itertools
import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields
from unittest.mock import ANY

import numpy as np
import pytest

import crftag
from crftag.cli.main import run
from crftag.training.settings import Settings

TINY = [(["a", "b"], ["X", "Y"]), (["b", "c", "a"], ["Y", "Z", "X"])]


def pairs_in(path):
    sentences = path.read_text().strip().split("\n\n")
    rows = [[line.split("\t") for line in text.split("\n")] for text in sentences]
    return [([row[0] for row in each], [row[-1] for row in each]) for each in rows]


@pytest.fixture(scope="module")
def model(data):
    return crftag.train(data / "train.conll", template="ner", l2=0.1)


@pytest.fixture(scope="module")
def path(model, tmp_path_factory):
    model.save(path := tmp_path_factory.mktemp("api") / "ner.crf")
    return path


@pytest.fixture(scope="module")
def sentences(data):
    return [words for words, _ in pairs_in(data / "test.conll")]


def test_importing_the_package_imports_nothing_else():
    code = "import sys; old = {*sys.modules}; import crftag; print(*{*sys.modules} - old)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["crftag"]


def test_every_public_name_exists():
    assert all(getattr(crftag, name) for name in dir(crftag))
    assert not hasattr(crftag, "absent")


def test_train_takes_every_setting():
    assert {field.name for field in fields(Settings) if field.compare} <= {
        *inspect.signature(crftag.train).parameters
    }


def test_train_writes_the_bytes_that_the_command_does(path, data, tmp_path):
    flags = ["-m", str(tmp_path / "m"), "-t", "ner", "--l2", "0.1"]
    assert run(["train", str(data / "train.conll"), *flags]) == 0
    assert (tmp_path / "m").read_bytes() == path.read_bytes()


def test_pairs_train_and_score_as_their_file_does(model, data):
    again = crftag.train(iter(pairs_in(data / "train.conll")), "ner", l2=0.1)
    assert again.training["result"] == model.training["result"]
    gold = data / "test.conll"
    assert crftag.evaluate(again, pairs_in(gold)).f1 == crftag.evaluate(model, gold).f1 > 0.3
    assert crftag.evaluate(model, [gold, str(gold)]).sentences == 2 * len(pairs_in(gold))


def test_evaluate_gives_what_the_command_does(path, data, capsys):
    assert run(["eval", "-m", str(path), str(data / "test.conll"), "--json", "--strict"]) == 0
    printed = json.loads(capsys.readouterr().out)
    found = crftag.evaluate(path, data / "test.conll", strict=True).to_json()
    keys = ["f1", "accuracy", "mode", "intervals", "types", "unknown"]
    assert [found[key] for key in keys] == [printed[key] for key in keys]


def test_results_are_those_of_predict(path, sentences, tmp_path, capsys):
    model, text = crftag.load(path), tmp_path / "sentence"
    for words in sentences[:8]:
        text.write_text("\n".join(words))
        flags = ["--output-format", "jsonl", "--confidence", "--marginals", "--nbest", "3"]
        assert run(["predict", "-m", str(path), str(text), *flags]) == 0
        printed = json.loads(capsys.readouterr().out)
        assert model.tag(words) == printed["labels"]
        for found, key in ((model.marginals(words), "marginals"), (model.spans(words), "spans")):
            found = [each if key == "marginals" else each._asdict() for each in found]
            assert found == [pytest.approx(each, abs=1e-5) for each in printed[key]]
        assert model.nbest(words, 3) == [
            (each["labels"], pytest.approx(each["probability"], abs=1e-5))
            for each in printed["nbest"]
        ]


def test_marginals_are_sums_over_all_paths(kernel_set):
    model, words = crftag.train(TINY), ["c", "new", "a"]
    paths = model.nbest(words, 100)
    assert len(paths) == 27
    for place, marginals in enumerate(model.marginals(words)):
        sums = {y: sum(p for labels, p in paths if labels[place] == y) for y in model.labels}
        assert marginals == pytest.approx(sums, abs=1e-5)


def test_tag_many_is_lazy_and_keeps_empty_sentences(model, sentences):
    pattern = [[], sentences[0], [], [], sentences[0][:1]]
    endless = model.tag_many((iter(words) for words in itertools.cycle(pattern)), threads=2)
    lengths = map(len, itertools.islice(endless, 20_000))
    assert list(lengths) == list(map(len, pattern)) * 4000
    assert list(model.tag_many([[], sentences[0], []])) == [[], model.tag(sentences[0]), []]
    assert list(model.tag_many([[]])) == [[]] and list(model.tag_many([])) == []


def test_an_empty_sentence_has_empty_results(model):
    assert model.tag([]) == model.spans([]) == model.marginals([]) == []
    assert model.nbest([], 3) == [([], 1.0)]


def test_calls_of_tag_do_not_bear_on_each_other():
    template = "fields: {seen: {from: word, op: seen}}\nstate: [bias, 'seen[0]']\n"
    corpus = [([f"w{n}", f"w{n}"], ["NEW", "OLD"]) for n in range(20)]
    model = crftag.train(corpus, template)
    assert model.tag(["x", "x"]) == model.tag(["x", "x"]) == ["NEW", "OLD"]
    assert list(model.tag_many([["x"], ["x"]])) == [["NEW"], ["OLD"]]


def test_a_model_is_pickled_and_shared_between_threads(path, sentences):
    model = crftag.load(path)
    expected = [model.marginals(words) for words in sentences]
    copy = pickle.loads(pickle.dumps(model))
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(copy.marginals, sentences * 10)) == expected * 10


def test_tokens_may_have_columns():
    template = "columns: [pos, word]\nstate: ['pos[0]']\n"
    model = crftag.train([([("N", "a")], ["B-X"]), ([("V", "b")], ["O"])] * 3, template)
    assert model.columns == ("pos", "word")
    assert model.tag([("V", "x"), {"word": "y", "pos": "N"}]) == ["O", "B-X"]
    assert model.spans(np.array([["N", "x"]]))[0][:4] == ("X", 0, 1, "x")
    with pytest.raises(crftag.CorpusError, match="pos, word"):
        model.tag(["x"])


def test_feature_dicts_need_no_template():
    model = crftag.train([([{"w": "a"}, {"w": "b"}], ["X", "Y"])], format="crfsuite")
    assert model.tag([["w:b"]]) == ["Y"]


def test_progress_is_a_callback_and_nothing_is_printed(data, capfd):
    events = []
    model = crftag.train(data / "train.conll", dev=data / "dev.conll", progress=events.append)
    curve = model.training["curve"]
    assert [vars(event) for event in events] == [{**point, "seconds": ANY} for point in curve]
    assert crftag.evaluate(model, data / "dev.conll").f1 == max(e.dev_score for e in events)
    assert capfd.readouterr() == ("", "")


def test_a_model_is_continued(model, path, data):
    for init in (model, path):
        again = crftag.train(data / "train.conll", init=init, max_iter=0)
        reached = again.training["result"]["objective"]
        assert reached == pytest.approx(model.training["result"]["objective"], 1e-4)


@pytest.mark.parametrize(
    "call",
    [
        lambda model: model.tag("Ana lives here"),
        lambda model: model.tag(""),
        lambda model: model.spans("Ana"),
        lambda model: model.marginals("Ana"),
        lambda model: model.nbest("Ana", 2),
        lambda model: model.tag_many("Ana"),
        lambda model: list(model.tag_many(["Ana", "lives"])),
        lambda model: crftag.train([("ab", ["X", "Y"])]),
        lambda model: crftag.evaluate(model, [(["a", "b"], "XY")]),
    ],
)
def test_a_string_is_not_a_list_of_tokens(model, call):
    with pytest.raises(crftag.CorpusError, match="list of"):
        call(model)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda model: model.tag([None]), crftag.CorpusError),
        (lambda model: model.tag(None), crftag.CorpusError),
        (lambda model: model.nbest(["a"], 0), crftag.SettingsError),
        (lambda model: model.tag_many([], threads=0), crftag.SettingsError),
        (lambda model: model.save("absent/folder/m"), crftag.OutputError),
        (lambda model: crftag.load("absent"), crftag.ModelError),
        (lambda model: crftag.load(0), crftag.SettingsError),
        (lambda model: crftag.train("absent"), crftag.CorpusError),
        (lambda model: crftag.train([]), crftag.CorpusError),
        (lambda model: crftag.train(None), crftag.CorpusError),
        (lambda model: crftag.train(["path", *TINY]), crftag.CorpusError),
        (lambda model: crftag.train([(["a"], ["X", "Y"])]), crftag.CorpusError),
        (lambda model: crftag.train(TINY, "absent"), crftag.TemplateError),
        (lambda model: crftag.train(TINY, l2=-1), crftag.SettingsError),
        (lambda model: crftag.train(TINY, progress=True), crftag.SettingsError),
        (lambda model: crftag.evaluate(model, []), crftag.CorpusError),
        (lambda model: crftag.evaluate(model, TINY, scheme="x"), crftag.SettingsError),
    ],
)
def test_bad_arguments_raise_crftags_errors(model, call, error):
    with pytest.raises(error):
        call(model)


def test_several_sentences_are_not_taken_for_one(model):
    for method in (model.tag, model.spans, model.marginals):
        with pytest.raises(crftag.CorpusError, match="tag_many"):
            method([["Ana", "sleeps"], ["Ben"]])
    assert model.tag([("Ana", "PROPN"), ("sleeps", "VERB")]) == model.tag(["Ana", "sleeps"])


@pytest.mark.parametrize("option", [{"encoding": 8}, {"word_column": 1.5}, {"label_column": True}])
def test_a_reading_option_of_the_wrong_type_is_refused_by_name(option, model, data):
    for call in (crftag.train, lambda gold, **options: crftag.evaluate(model, gold, **options)):
        with pytest.raises(crftag.SettingsError, match=next(iter(option))):
            call(data / "test.conll", **option)


def test_nothing_to_score_is_an_error(model):
    with pytest.raises(crftag.CorpusError, match="no sentences"):
        crftag.evaluate(model, [([], [])])


def test_the_lines_of_an_open_file_are_not_taken_for_paths(model, data):
    for call in (crftag.train, lambda gold: crftag.evaluate(model, gold)):
        with open(data / "dev.conll") as file, pytest.raises(crftag.CorpusError, match="a path"):
            call(file)
