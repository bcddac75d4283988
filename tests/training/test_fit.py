"""What a run learns from a corpus, and the settings that change it."""

import itertools
import weakref
from dataclasses import replace

import numpy as np
import pytest

import crftag
from crftag.corpus.from_python import from_tokens
from crftag.errors import CorpusError, SettingsError
from crftag.features.template.loading import parse_template
from crftag.model import model_file
from crftag.training.fit import fit
from crftag.training.held_out import HeldOut
from crftag.training.job import Job
from crftag.training.optimizers import OPTIMIZERS
from crftag.training.problem import LocalData
from crftag.training.settings import Settings
from tests.training.runs import DATA, WORDS, parameters, result, sample, train, weights

EXAMPLES = """
fields:
  ing: {from: word, op: match, pattern: 'ing$'}
state: ['word[0]', 'ing[0]', 'word[-1]']
transition: [bias]
"""


def test_the_textbook_features_learn_positive_weights(kernel_set):
    texts = [
        "北京/NOUN 很/ADV 大/ADJ",
        "we/PRON sing/VERB",
        "they/PRON like/VERB the/DET song/NOUN",
    ]
    texts += [
        "she/PRON is/VERB walking/VERB to/ADP 北京/NOUN",
        "the/DET dog/NOUN keeps/VERB running/VERB",
    ]
    corpus = [
        tuple(map(list, zip(*(t.split("/") for t in text.split()), strict=True))) for text in texts
    ]
    found = weights(train(corpus, EXAMPLES, pairs="all"))
    ing = next(name for name, *_ in found if name.startswith("ing[0]"))
    for name, label in [("word[0]=北京", "NOUN"), (ing, "VERB"), ("word[-1]=the", "NOUN")]:
        assert found[name, label] > 0.3
        assert found[name, "ADJ"] < 0
    assert found["bigram", "PRON", "VERB"] > 0.3
    assert found["start", "PRON"] > 0 > found["end", "PRON"]


@pytest.mark.parametrize("pairs", ["auto", "seen", "all"])
def test_transitions_that_depend_on_the_input_learn_what_plain_ones_cannot(kernel_set, pairs):
    # Each label repeats the one before at "same" and changes at "flip".
    corpus = []
    for first, *moves in itertools.product("AB", *[("same", "flip")] * 3):
        path = itertools.accumulate(
            moves, lambda y, m: y if m == "same" else "AB"[y == "A"], initial=first
        )
        corpus.append(([first, *moves], list(path)))

    def errors(template):
        model = train(corpus, template, pairs=pairs)
        return sum(model.tag(tokens) != gold for tokens, gold in corpus)

    assert errors("state: [word]\ntransition: [bias, word]\n") == 0
    assert errors("state: [word]\n") > 4


def test_pairs_choose_which_weights_exist():
    corpus = sample(count=60)
    occurrences = [
        (f"word[0]={w}", y) for words, ys in corpus for w, y in zip(words, ys, strict=True)
    ]
    names, tags = [name for name, _ in occurrences], {y for _, y in occurrences}
    frequent = {(name, y) for name in set(names) if names.count(name) >= 10 for y in tags}
    expected = {
        "seen": set(occurrences),
        "auto": set(occurrences) | frequent,
        "all": set(itertools.product(names, tags)),
    }
    for pairs, wanted in expected.items():
        found = weights(train(corpus, "state: [word]\n", pairs=pairs))
        assert {key for key in found if key[0].startswith("word")} == wanted
        assert sum(key[0] == "bigram" for key in found) == len(tags) ** 2


@pytest.mark.parametrize("optimizer", ["lbfgs", "sgd"])
def test_the_objective_is_that_of_the_saved_weights(optimizer):
    corpus = [(words[:3], ys[:3]) for words, ys in sample(column=1, count=12)]
    model = train(corpus, optimizer=optimizer, l1=0.05, l2=0.2, max_iter=3)
    loss = 0.0
    for words, gold in corpus:
        paths = model.nbest(words, len(model.labels) ** 3)
        loss -= np.log(next(path.probability for path in paths if path.labels == gold))
    values = np.array(list(weights(model).values()))
    penalty = 0.05 * np.abs(values).sum() + 0.2 * values @ values
    assert result(model)["objective"] == pytest.approx(loss + penalty, rel=1e-4)
    assert (result(model)["iterations"], result(model)["weights"]) == (3, len(values))


def test_threads_do_not_change_a_byte(monkeypatch):
    monkeypatch.setattr("crftag.training.optimizers.threads.SPAN", 1000)
    corpus = sample() * 12  # enough for several shards
    models = [train(corpus, max_iter=8, threads=threads) for threads in (1, 2, 5)]
    assert len({model_file.to_bytes(parameters(model)) for model in models}) == 1


def test_a_weight_of_two_is_the_sentence_twice():
    corpus = sample(count=30)
    weighted = [(*sentence, 2 if n < 10 else 1) for n, sentence in enumerate(corpus)]
    one, other = (
        train(each, pairs="seen", tolerance=1e-7) for each in (weighted, corpus + corpus[:10])
    )
    assert result(one)["objective"] == pytest.approx(result(other)["objective"], rel=1e-5)


def test_an_unknown_label_is_summed_over(kernel_set):
    corpus = [
        (["a", "b", "c"], ["X", "?", "Y"]),
        (["b", "a"], ["Y", "X"]),
        (["c", "c"], ["?", "?"]),
    ]
    model = train(corpus, unknown_label="?", l2=0.5)
    assert model.labels == ("X", "Y")
    loss = 0.0
    for words, gold in corpus:
        fits = [
            p
            for p in model.nbest(words, 8)
            if all(g in ("?", y) for g, y in zip(gold, p.labels, strict=True))
        ]
        loss -= np.log(sum(path.probability for path in fits))
    penalty = 0.5 * sum(weight**2 for weight in weights(model).values())
    assert result(model)["objective"] == pytest.approx(loss + penalty, rel=1e-4)
    with pytest.raises(CorpusError, match="no token has a known label"):
        train(corpus[2:], unknown_label="?")


def test_a_learnt_scheme_does_not_show_in_the_output():
    corpus = sample()
    model = train(corpus, learn_scheme="iobes", l2=0.01)
    assert "S-LOC" in parameters(model).labels.learnt
    assert set(model.labels) == {label for _, gold in corpus for label in gold}
    assert crftag.evaluate(model, corpus).f1 > 0.99
    assert (
        parameters(train(sample(column=1, count=9), learn_scheme="iobes")).labels.scheme == "none"
    )


@pytest.mark.parametrize("optimizer", ["lbfgs", "sgd", "perceptron"])
def test_dev_keeps_the_best_model_and_stops(optimizer):
    model = train(sample(), "default", dev=sample("dev"), optimizer=optimizer, patience=3)
    scores = [point["dev_score"] for point in model.training["curve"]]
    assert crftag.evaluate(model, sample("dev")).f1 == max(scores) == result(model)["dev_score"]
    assert scores[result(model)["best_iteration"] - 1] == max(scores)
    assert result(model)["stop_reason"] == ("converged" if optimizer == "perceptron" else "dev")


def test_a_lucky_pass_of_sgd_does_not_stop_lbfgs_while_it_improves(monkeypatch):
    scores = iter([0.5, 0.9, *np.linspace(0.6, 0.95, 14)])
    monkeypatch.setattr(HeldOut, "score", lambda *_: next(scores, 0.7))
    model = train(sample(), "default", dev=sample("dev"), patience=3, tolerance=0)
    assert model.training["curve"][1]["method"] == "sgd"
    assert (result(model)["best_iteration"], result(model)["iterations"]) == (16, 19)


@pytest.mark.parametrize("settings", [{}, {"learn_scheme": "iobes"}, {"hash_bits": 8}, {"l1": 0.1}])
def test_init_starts_from_the_very_same_model(settings):
    template = WORDS + "transition: [bias, 'word[1]']\n"
    first = train(sample(count=40), template, **settings)
    again = crftag.train([*sample(count=9), (["new", "words"], ["O", "O"])], init=first, max_iter=0)
    assert sorted(weights(again).values()) == sorted(weights(first).values())
    for words, _ in sample("test", count=5):
        (ours,), (theirs,) = again.nbest(words, 1), first.nbest(words, 1)
        assert ours.labels == theirs.labels
        assert ours.probability == pytest.approx(theirs.probability, rel=1e-4)


def test_init_adds_features_and_labels_and_reaches_the_same_optimum():
    old, both = sample(count=100), [*sample(count=110), (["on", "Friday"], ["O", "B-DAY"])]
    first = train(old, pairs="all", l2=0.3)
    continued, fresh = crftag.train(both, init=first), train(both, pairs="all", l2=0.3)
    assert set(continued.labels) == {*first.labels, "B-DAY"}
    assert weights(continued)["word[0]=Friday", "B-DAY"] > 0
    assert result(continued)["objective"] == pytest.approx(result(fresh)["objective"], rel=1e-3)
    same = crftag.train(old, init=first)
    assert result(same)["iterations"] < result(first)["iterations"] / 2


def test_init_goes_on_treating_the_unknown_label_as_unknown():
    corpus = [(["dogs", "bark"], ["N", "V"]), (["cats", "purr"], ["N", "?"])]
    first = crftag.train(corpus, unknown_label="?")
    assert set(crftag.train(corpus, init=first).labels) == {"N", "V"}


def test_init_refuses_labels_of_another_kind():
    with pytest.raises(CorpusError, match="not spans"):
        crftag.train(DATA / "train.conllu", init=train(sample(count=20)))


@pytest.mark.parametrize(
    "settings",
    [
        {"l2": -1},
        {"l1": float("nan")},
        {"l2": float("inf")},
        {"max_iter": 1.5},
        {"pairs": "some"},
        {"hash_bits": 99},
        {"optimizer": "perceptron", "l2": 1},
    ],
)
def test_settings_out_of_range_are_refused(settings):
    with pytest.raises(SettingsError, match=next(iter(settings))):
        train(sample(count=2), **settings)


def local(**settings):
    job = Job(parse_template(WORDS), Settings(**settings))
    return LocalData(from_tokens(sample(count=30), job.template.columns, True)), job


def test_a_weight_filter_keeps_weights_at_zero():
    def no_bigrams(problem):
        problem.structure.shape.split(problem.structure.trainable).bigrams[:] = 0

    assert fit(*local()).model().weights.parts.bigrams.any()
    assert not fit(*local(), weight_filter=no_bigrams).model().weights.parts.bigrams.any()


def test_a_stopping_rule_ends_the_run():
    def at_first_lbfgs_step(steps, _):
        for step in steps:
            yield step if step.gradient is None else replace(step, stop_reason="converged")

    curve = fit(*local(), stopping_rule=at_first_lbfgs_step).training["curve"]
    assert [point["method"] for point in curve] == ["sgd"] * 8 + ["lbfgs"]


def test_the_corpus_is_freed_before_the_model_is_built():
    batches = []
    fitted = fit(*local(), weight_filter=lambda p: batches.append(weakref.ref(p.examples.batch)))
    assert batches[0]() is None
    assert fitted.values.any()


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_a_template_can_name_every_optimizer(name):
    model = train(sample(count=30), f"{WORDS}training: {{optimizer: {name}}}\n")
    assert model.training["curve"][-1]["method"] == name
