"""The release's Python API in use. `call` and `plain` note each name that they touch in `USED`."""

import inspect
import pickle
import traceback
from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path

import numpy as np

import crftag
from crftag.sklearn import CRF

USED = set()
WORDS = ["Priya", "goes", "to", "India"]
MINIMUM = {"delta": 0.0, "epsilon": 0.0, "max_iterations": 300}
ERRORS = ["CrftagError", "CorpusError", "TemplateError", "ModelError", "SettingsError"]
ERRORS += ["OutputError", "LimitError"]
# Arguments of sklearn-crfsuite that the first release held, and that its `fit` refused.
HELD = ["linesearch", "max_linesearch", "calibration_eta", "calibration_rate"]
HELD += ["calibration_samples", "calibration_candidates", "calibration_max_trials", "pa_type", "c"]
HELD += ["error_sensitive", "averaging", "variance", "gamma", "keep_tempfiles", "trainer_cls"]


def call(function, *arguments, **named):
    owner = getattr(function, "__self__", None)
    prefix = "" if owner is None else f"{getattr(owner, '__name__', type(owner).__name__)}."
    name = prefix + function.__name__
    given = inspect.signature(function).bind(*arguments, **named).arguments
    USED.update([name, *(f"{name}({argument})" for argument in given)])
    return function(*arguments, **named)


def attributes(value):
    inherited = dir(Exception) if isinstance(value, Exception) else []
    skipped = [*inherited, "tagger"]  # `Model.tagger` is for crftag's own layers
    names = (name for name in dir(value) if name[0] != "_" and name not in skipped)
    return [name for name in names if not callable(getattr(type(value), name, None))]


def plain(value):
    """Return a value as JSON: an object as its public attributes, and a named tuple both ways."""
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, Fraction | Path):
        return float(value) if isinstance(value, Fraction) else str(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple) and not hasattr(value, "_fields"):
        return [plain(item) for item in value]
    kind, names = type(value).__name__, attributes(value)
    USED.update([kind, *(f"{kind}.{name}" for name in names)])
    members = {name: plain(getattr(value, name)) for name in names}
    return {**members, "fields": " ".join(value._fields)} if isinstance(value, tuple) else members


def without(value, names):
    """Blank the values of these keys, at any depth. The keys themselves must stay."""
    if isinstance(value, dict):
        return {key: None if key in names else without(item, names) for key, item in value.items()}
    return [without(item, names) for item in value] if isinstance(value, list) else value


def signature(function):
    return {
        name: {
            "position": None if each.kind is each.KEYWORD_ONLY else position,
            "by name": each.kind is not each.POSITIONAL_ONLY,
            "default": None if each.default is each.empty else repr(each.default),
        }
        for position, (name, each) in enumerate(inspect.signature(function).parameters.items())
    }


def sentences(name):
    blocks = Path(name).read_text(encoding="utf-8").strip().split("\n\n")
    rows = [[line.split("\t") for line in block.split("\n")] for block in blocks]
    return [([row[0] for row in block], [row[-1] for row in block]) for block in rows]


def dicts(words):
    """Each kind of value that a feature dict may hold."""
    return [
        {"bias": 1.0, "title": w.istitle(), "is": {"to": str(w == "to")}, "in": ["a"]}
        | {"vector": [len(w) / 10, -0.5]}
        for w in words
    ]


def xy(name):
    """With few labels, as every weight is recorded."""
    pairs = sentences(name)
    return [dicts(words) for words, _ in pairs], [[x[0] for x in labels] for _, labels in pairs]


def fingerprint(model):
    """Stand in for a new model's file, whose format may change: how it was trained and tags."""
    tokens = [
        dict.fromkeys(model.columns, word) or ["bias", f"lower[0]={word.lower()}"]
        for word in WORDS[:2]
    ]
    settings = model.training.get("settings", {})
    return {
        "settings": {name: value for name, value in settings.items() if value},
        "marginals": model.marginals(tokens)[0],
    }


def tagging(model):
    stream = [WORDS, [], *(words for words, _ in sentences("two.conll"))]
    call(model.save, path="saved.crf")
    return [
        model,
        call(model.tag, tokens=WORDS),
        list(call(model.tag_many, sentences=iter(stream), threads=2)),
        call(model.spans, tokens=WORDS),
        call(model.marginals, tokens=WORDS),
        call(model.nbest, tokens=WORDS, n=2),
        crftag.load("saved.crf").nbest(WORDS, 1),
        pickle.loads(pickle.dumps(model)).nbest(WORDS, 1),
    ]


def scoring(scores):
    return without(plain([scores, call(scores.to_json)]), {"warnings"})


def estimator(crf):
    X, y = xy("one.conll")
    call(crf.save, path="saved.crf")
    tagger = crf.tagger_
    call(tagger.set, xseq=X[0])
    return {
        "attributes": without(plain(crf), {"size_", "attributes_"}),
        "attributes_": sorted(crf.attributes_),
        "size_": crf.size_ == Path("saved.crf").stat().st_size,
        "params": call(crf.get_params, deep=True),
        "predict": [call(crf.predict, X=X), call(crf.predict_single, xseq=X[0])],
        "array": [type(crf.predict(X)).__name__, type(crf.predict_marginals(X)).__name__],
        "marginals": call(crf.predict_marginals, X=X),
        "marginals_single": call(crf.predict_marginals_single, xseq=X[0][:2]),
        "nbest": call(crf.predict_nbest, X=X, n=1),
        "nbest_single": call(crf.predict_nbest_single, xseq=X[0], n=1),
        "score": call(crf.score, X=X, y=y),
        "tagger": [
            call(tagger.labels),
            call(tagger.probability, yseq=y[0]),
            call(tagger.marginal, y="O", pos=1),
            call(tagger.tag, xseq=X[0]),
            without(plain(call(tagger.info)), {"size"}),
        ],
        "loaded": call(CRF.load, path="saved.crf").predict_nbest_single(X[0], 1),
    }


def errors():
    """Return an error of each class, as the library raises it."""
    model, caught = crftag.load("small.crf"), {}
    Path("long.conll").write_text("Ana O\n" + "a" * (17 << 20) + " O\n")
    Path("ragged.conll").write_text("Ana N B-PER\nsings O\nwell R O\n")
    for name, attempt in {
        "corpus": lambda: crftag.train("ragged.conll", "small.yaml"),
        "template": lambda: crftag.train("one.conll", "state: [nothing]\n"),
        "model": lambda: crftag.load("one.conll"),
        "settings": lambda: model.nbest(WORDS, 0),
        "output": lambda: model.save("no/such/folder.crf"),
        "limit": lambda: crftag.train("long.conll", "small.yaml"),
        "not fitted": lambda: CRF().predict([]),
    }.items():
        try:
            attempt()
        except crftag.CrftagError as error:
            caught[name] = error
    Path("long.conll").unlink()
    Path("ragged.conll").unlink()
    return caught


def classes_of(error):
    classes = [*(getattr(crftag, name) for name in ERRORS), ValueError, AttributeError]
    return {each.__name__: True for each in classes if isinstance(error, each)}


def unpickled(name):
    return pickle.loads(Path(f"{name}.pickle").read_bytes())


def train(corpus, template="small.yaml", **options):
    return fingerprint(call(crftag.train, corpus, template, tolerance=1e-8, **options))


def case_version():
    USED.add("__version__")
    return [isinstance(crftag.__version__, str), dict.fromkeys(crftag.__all__, True)]


def case_signatures():
    model, crf = crftag.load("small.crf"), CRF.load("attributes.crf")
    functions = {each.__name__: each for each in (crftag.train, crftag.load, crftag.evaluate, CRF)}
    for owner in (model, crf, crf.tagger_, crftag.evaluate(model, "one.conll")):
        for name, method in inspect.getmembers(owner, inspect.ismethod):
            if name[0] != "_":
                functions[f"{type(owner).__name__}.{name}"] = method
    return {name: signature(function) for name, function in functions.items()}


def case_saved_model():
    return tagging(call(crftag.load, path=Path("operations.crf")))


def case_tokens_with_columns():
    model = crftag.load("columns.crf")
    return [model.columns, model.nbest([("Eva", "PROPN"), {"word": "sings", "pos": "VERB"}], 2)]


def case_imported_model():
    return crftag.load("crfpp.crf")


def case_train():
    pairs, text = sentences("train.conll"), Path("small.yaml").read_text()
    weighted = ((*pair, 2) for pair in pairs)
    return [
        train(pairs, text, l1=0.1, l2=0.5, pairs="all", min_count=2, threads=2),
        train(weighted, optimizer="sgd", max_iter=4, seed=3, learn_scheme="bilou"),
        train(["train.conll", Path("partial.conll")], unknown_label="?", hash_bits=6),
        train("train.conll", None, init="small.crf", max_memory=0, temp_dir="."),
        train("train.conll", None, init=crftag.load("small.crf")),
        train("two.cp1252", format="columns", encoding="cp1252"),
        train("shuffled.conll", word_column=3, label_column=1, weight_column=2),
        train([([["bias"], {"lower[0]=priya": 1}], ["A", "B"])], None, format="crfsuite"),
    ]


def case_progress():
    seen = []
    options = {"max_iter": 4, "dev": "test.conll", "patience": 5, "progress": seen.append}
    options["optimizer"] = "sgd"
    model = call(crftag.train, corpus="train.conll", template="small.yaml", **options)
    return [model, seen, isinstance(model, crftag.Model), isinstance(seen[0], crftag.Iteration)]


def case_evaluate():
    model = crftag.load("small.crf")
    options = {"scheme": "iob2", "strict": True, "resamples": 2000, "seed": 1, "threads": 1}
    columns = {"word_column": 3, "label_column": 1}
    return [
        scoring(call(crftag.evaluate, model=model, gold=sentences("test.conll"), **options)),
        call(crftag.evaluate, "small.crf", "two.cp1252", format="columns", encoding="cp1252").f1,
        call(crftag.evaluate, model, ["shuffled.conll"], **columns).accuracy,
        crftag.evaluate("pos.crf", "one.conllu").f1,
    ]


def case_errors():
    raised = {name: [classes_of(error), plain(error)] for name, error in errors().items()}
    made = [getattr(crftag, name)("a", remedy="b", source="c", line=1) for name in ERRORS]
    return [without(raised, {"problem", "remedy"}), made, [str(error) for error in made]]


def indicators(name):
    """Only on features without real values is each step of SGD the release's own."""
    X, y = xy(name)
    return [
        [{k: v for k, v in token.items() if k != "vector"} for token in tokens] for tokens in X
    ], y


def case_estimator_minimum_with_real_values():
    crf = CRF(c2=1.0, **MINIMUM).fit(*xy("two.conll"))
    corpus = [([["bias"], {"lower[0]=priya": 2}], ["A", "B"])]
    model = crftag.train(corpus, format="crfsuite", tolerance=0, max_iter=300)
    return [crf.state_features_, crf.transition_features_, model.marginals(corpus[0][0])]


def case_estimator():
    """The run ends before L-BFGS takes a step, and its log has a pass of each method."""
    options = {"c1": 0.1, "c2": 0.5, "max_iterations": 2, "all_possible_transitions": True}
    crf = call(CRF, "lbfgs", **options, threads=1, verbose=False, model_filename="m.crfsuite")
    (X, y), (X_dev, y_dev) = indicators("train.conll"), indicators("test.conll")
    fitted = call(crf.fit, X=X, y=y, X_dev=X_dev, y_dev=y_dev)
    written = CRF(model_filename="m.crfsuite").predict_marginals_single(X[0][:2])
    return [fitted is crf, estimator(crf), written]


def case_estimator_arguments():
    chosen = [
        {"algorithm": "l2sgd", "period": 2, "delta": 1e-9, "max_iterations": 4},
        {"algorithm": "ap", "epsilon": 0.0, "max_iterations": 4},
        {"min_freq": 2, "num_memories": 2, **MINIMUM},
        {"min_freq": float("-inf"), "all_possible_states": True, **MINIMUM},
    ]
    fitted = [call(CRF, **each).fit(*indicators("two.conll")) for each in chosen]
    held = call(CRF, **dict.fromkeys(HELD, 1))
    return [[crf.state_features_ for crf in fitted], call(held.set_params, c2=3).get_params()]


def case_pickled_model():
    return tagging(unpickled("model"))


def case_pickled_estimator():
    crf, tagger, log, info = unpickled("estimator")
    info = without(plain(info), {"size"})
    return [estimator(crf), tagger.tag(dicts(WORDS)), log, info, crf.fit(*xy("test.conll")).c2]


def case_pickled_results():
    span, labelling, iteration, scores = unpickled("results")
    classes = crftag.Span, crftag.Labelling, crftag.Iteration, crftag.Scores
    kept = list(map(isinstance, (span, labelling, iteration, scores), classes))
    return [span, labelling, iteration, scoring(scores), kept]


def case_pickled_errors():
    return {name: [classes_of(error), error] for name, error in unpickled("errors").items()}


def results():
    seen = {}
    for name, case in globals().items():
        if name.startswith("case_"):
            try:
                seen[f"python {name[5:]}"] = plain(case())
            except Exception:
                seen[f"python {name[5:]}"] = {"raised": traceback.format_exc()}
    return seen
