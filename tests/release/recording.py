"""What only the release itself runs: making the fixtures, and listing what is public in it."""

import json
import pickle
import re
from pathlib import Path

import library
import numpy as np
from running import run

import crftag
from crftag.sklearn import CRF

FIXTURES = [
    *(f"convert {size}.conll -o {size}.{to}" for size in ("one", "two") for to in ("csv", "jsonl")),
    "convert two.conll --to slash --keep none -o two.slash",
    "train train.conll -t small.yaml -m small.crf",
    "train train.conll -t operations.yaml -m operations.crf",
    "train train.conll -t columns.yaml -m columns.crf --max-iter 8",
    "train train.conll -t small.yaml -m hashed.crf --hash-bits 6 --optimizer sgd --max-iter 8",
    "train two.conllu -t small.yaml -m pos.crf",
    "train test.seg --format segmented -t small.yaml -m segment.crf",
    "features two.conll -t small.yaml --output-format crfsuite -o two.lines",
    "train two.lines --format crfsuite -m attributes.crf",
    "import crfpp-model.txt -m crfpp.crf",
    "import wapiti-model.txt -m wapiti.crf",
    "export -m attributes.crf --to crfsuite -o small.crfsuite",
    "predict -m small.crf test.conll -o tagged.conll",
    "predict -m small.crf one.conll --output-dir done",
]


def make_fixtures(data):
    _make_corpora(data)
    for line in FIXTURES:
        done = run(line)
        assert done.status == 0, (line, done.err)
    model, iterations = crftag.load("operations.crf"), []
    crftag.train("two.conll", "small.yaml", dev="two.conll", progress=iterations.append)
    crf = CRF(c2=0.5, max_iterations=3).fit(*library.xy("train.conll"), *library.xy("test.conll"))
    words, scores = library.WORDS, crftag.evaluate(model, "test.conll")
    for name, value in {
        "model": model,
        "estimator": (crf, crf.tagger_, crf.training_log_, crf.tagger_.info()),
        "results": (model.spans(words)[0], model.nbest(words, 1)[0], iterations[0], scores),
        "errors": library.errors(),
    }.items():
        Path(f"{name}.pickle").write_bytes(pickle.dumps(value))


def _make_corpora(data):
    def first(name, count, end="\n\n"):
        parts = (data / name).read_text(encoding="utf-8").split(end)
        return "".join(part + end for part in parts[:count])

    two = first("test.conll", 2)
    for name, text in {
        "train.conll": first("dev.conll", 50),
        "test.conll": first("test.conll", 8),
        "two.conll": two,
        "one.conll": first("test.conll", 1),
        "short.conll": "Priya\tPROPN\tB-PER\ngoes\tVERB\tO\nto\tADP\tO\nIndia\tPROPN\tB-LOC\n",
        "two.conllu": first("test.conllu", 2),
        "one.conllu": first("test.conllu", 1),
        "test.seg": first("zh.seg.txt", 2, "\n"),
        "one.txt": "Priya goes to India, at 10:30.\n",
        "partial.conll": two.replace("VERB\tO", "VERB\t?").replace("B-LOC", "?"),
        "faulty.conll": two.replace("B-LOC", "I-LOC").replace("B-MISC", "B-Per") + two,
        "shuffled.conll": re.sub(r"(.+)\t(.+)\t(.+)", r"\3\t2\t\1\t\2", two),
    }.items():
        Path(name).write_text(text, encoding="utf-8")
    Path("two.cp1252").write_text(two.replace("Priya", "Inés"), encoding="cp1252")


def surface():
    """Return each command with its flags and their choices, and each public name in Python."""
    listed = re.findall(r"^  (\w+)  ", run("--help").out, re.MULTILINE)
    flags = {f"crftag {name}".strip(): _flags(name) for name in ["", *listed]}
    return {**flags, "python": _names(), "numpy": np.__version__}


def _flags(command):
    pattern = r"^  (-[\w-]+(?:, -[\w-]+)*)(?: \[([\w|]+)\])?"
    options = run(f"{command} --help").out.partition("\nOptions:")[2]
    return [
        f"{flag} {choice}".strip()
        for flags, choices in re.findall(pattern, options, re.MULTILINE)
        for flag in flags.split(", ")
        for choice in choices.split("|")
    ]


def _names():
    names = [*crftag.__all__]
    for function, arguments in library.case_signatures().items():
        names += [function, *(f"{function}({argument})" for argument in arguments)]
    crf, _, log, info = library.unpickled("estimator")
    error = crftag.CrftagError("")
    for value in (library.unpickled("model"), *library.unpickled("results"), crf, log, info, error):
        names += [f"{type(value).__name__}.{name}" for name in library.attributes(value)]
    return sorted(set(names))


def write(path, entries):
    """Write an object with an entry on each line, and without the digits that no test reads."""
    entries = json.loads(json.dumps(entries), parse_float=lambda text: float(f"{float(text):.7g}"))
    lines = (json.dumps({key: value}, ensure_ascii=False)[1:-1] for key, value in entries.items())
    path.parent.mkdir(exist_ok=True)
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
