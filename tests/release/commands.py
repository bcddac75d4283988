"""Command lines of the release, each with the function that picks the data out of its output.

They run among the fixtures, and write only under `out/`.
"""

import json
import re
import shutil
import traceback
from pathlib import Path

import yaml
from library import fingerprint, without
from running import run

import crftag
from crftag.sklearn import CRF

SCHEMES = ["iob1", "iob2", "ioe1", "ioe2", "iobes", "bilou", "bmes"]
PROSE = {"message", "warnings"}
# L-BFGS may take another path than it did, so its runs go to the minimum. Other runs are short,
# so that the rounding of different processors has no time to grow.
MINIMUM, SHORT = "--tolerance 1e-8", "--optimizer sgd --max-iter 4"


def lines(text):
    return text.split("\n")


def objects(text):
    return [without(json.loads(line), PROSE) for line in text.splitlines()]


def keys(*names):
    return lambda text: {name: json.loads(text)[name] for name in names}


def found(pattern):
    """A report for people may be reworded and may grow, but keeps these parts."""
    return lambda text: dict.fromkeys(re.findall(pattern, text, re.MULTILINE), True)


def checked(text):
    return without(json.loads(text), {"layout", *PROSE})


def inspected(text):
    return without(json.loads(text), {"bytes"})


def schema(text):
    sections = json.loads(text)["properties"]
    return dict.fromkeys([*sections, *sections["training"]["properties"]], True)


def help_text(text):
    return "--help" in text


CASES = {
    "--version": found(r"^crftag\b"),
    "-h": help_text,
    "--help": help_text,
    "template": found(r"^\w+"),
    "template --schema": schema,
}


def add(start, read, *ends):
    CASES.update({f"{start} {end}".strip(): read for end in ends or [""]})


COMMANDS = ["train", "tune", "predict", "eval", "compare", "explain", "inspect", "convert"]
COMMANDS += ["check", "features", "template", "import", "export"]
for command in COMMANDS:
    add(command, help_text, "-h", "--help")

# Shipped templates may improve, so only their names are promised. Copies of them must still work.
for name, corpus in [
    ("default", "test.conll"),
    ("pos", "two.conllu"),
    ("ner", "test.conll"),
    ("chunk", "test.conll"),
    ("segment", "test.seg --format segmented"),
]:
    add(f"template {name}", lambda text: "state" in yaml.safe_load(text))
    add(f"tune {corpus} -t {name} --l2 1 --folds 2 --max-iter 1 --json", keys("metric"))
    add(f"train {corpus} -t shipped-{name}.yaml -m out/m.crf {MINIMUM} --json", objects)

LEARNING = [
    "--optimizer lbfgs",
    *(f"--optimizer {name} --max-iter 4" for name in ("sgd", "perceptron")),
    *(f"--pairs {name}" for name in ("auto", "seen", "all")),
    "--l1 0.2 --l2 0.5",
    "--min-count 2 --seed 3",
    "--hash-bits 6 --learn-scheme iobes",
    "--max-memory 1K --temp-dir out --threads 2",
    "partial.conll --unknown-label ?",
    "-q",
    "--quiet",
]
add(
    f"train train.conll -t small.yaml -m out/m.crf {MINIMUM} --json",
    objects,
    *LEARNING,
    *(f"--learn-scheme {name}" for name in [*SCHEMES, "corpus", "none"]),
    f"{SHORT} --dev test.conll --patience 2 --log out/log.jsonl",
    "--scheduler local --threads 1",
)
add(
    f"train {MINIMUM} --json",
    objects,
    "train.conll --template operations.yaml --max-iter 500 --model out/m.crf",
    *(f"train.conll -t {name} -o out/m.crf" for name in ("crfpp.template", "patterns.wapiti")),
    "train.conll test.conll --init small.crf -m out/m.crf",
    "- -t columns.yaml -m out/m.crf < train.conll",
)
add(f"train train.conll -t small.yaml -m out/m.crf {MINIMUM}", lines)

add(
    f"tune train.conll -t small.yaml {MINIMUM} --folds 2 --json",
    objects,
    *(f"{flags} --ablate" if "perceptron" in flags else f"--l2 1 {flags}" for flags in LEARNING),
)
add(
    f"tune train.conll --template small.yaml {SHORT} --json",
    objects,
    "--dev train.conll --l2 0.1,30 -m out/m.crf",
    "--dev test.conll --l2 1 --ablate -o out/m.crf",
    "--l2 1 --model out/m.crf",
)
add(
    "tune train.conll -t small.yaml --max-iter 2 --dev test.conll --l1 auto --l2 auto --json",
    lambda text: [[trial["l1"], trial["l2"]] for trial in json.loads(text)["trials"]],
)
add("tune train.conll -t small.yaml --max-iter 4 --folds 2 --l2 1", found(r"--l[12] \d+"))

MODELS = ["small.crf", "operations.crf", "columns.crf", "hashed.crf", "crfpp.crf", "wapiti.crf"]
add("predict test.conll --confidence -m", lines, *MODELS)
add("predict train.conll --output-format slash -m", lines, "operations.crf")
add(
    "predict --model small.crf",
    lines,
    "< test.conll",
    *(f"test.conll --output-format {name}" for name in ("same", "labels", "slash")),
    *(f"test.conll --decode {name}" for name in ("viterbi", "posterior")),
    *(f"{name} --confidence --marginals --nbest 2" for name in ("one.conll", "one.csv")),
    "test.conll --least-confident 2 --threads 2",
    "test.conll -o out/tagged.conll -q",
    "test.conll --output out/tagged.conll --quiet",
    "test.conll one.conll --output-dir out/tagged",
    "partial.conll --given-column 3 --confidence",
    # With nothing left to tag, this starts no second cluster.
    "one.conll --output-dir done --scheduler local",
)
add("predict -m operations.crf test.conll --unconstrained", lines)
add("predict -m pos.crf one.conllu --confidence --marginals --nbest 2", lines)
add(
    "predict --confidence --marginals --nbest 2 -m",
    objects,
    "small.crf one.jsonl",
    "operations.crf one.txt --format text --output-format jsonl",
    "segment.crf test.seg --output-format jsonl",
)

add("eval -m small.crf test.conll --json", objects, "--errors 2", "--strict --seed 3 --threads 1")
add("eval --json --resamples 0", objects, "tagged.conll", "--model pos.crf one.conllu")
add(
    "eval --json",
    keys("scheme", "mode", "score", "tokens"),
    *(f"tagged.conll --strict --scheme {name}" for name in ["auto", *SCHEMES, "none"]),
    "test.conll tagged.conll -q",
    "--quiet < tagged.conll",
    "tagged.conll --fail-under 0.1",
    "tagged.conll --fail-under 100",
    "-m small.crf test.conll --html out/report.html",
)
add("eval tagged.conll --conlleval", lines)
add("eval tagged.conll --resamples 0", found(r"\d+\.\d\d\b"), "", "--markdown")

add("compare test.conll operations.crf tagged.conll --json", objects)
add(
    "compare test.conll operations.crf small.crf --json",
    lambda text: [json.loads(text)["a"][key] for key in ("scheme", "mode", "score", "seed")],
    *(f"--strict --scheme {name}" for name in ["auto", *SCHEMES, "none"]),
    "--resamples 200 --seed 2 --threads 1 -q",
    "--quiet",
)
add("compare test.conll small.crf tagged.conll", found(r"\b0\.00\b"), "", "--markdown")

add("explain short.conll --json", objects, "-m small.crf", "-m operations.crf --top 1")
add("explain --model crfpp.crf short.conll --json --matrices -q", objects)
add(
    "explain -m operations.crf --top 0 --json --quiet",
    lambda text: [[each["score"], each["log_z"]] for each in json.loads(text)["sentences"]],
    "test.conll --unconstrained",
    "partial.conll --given-column 3",
)
add("explain -m small.crf one.conll", found(r"\w+\[-?\d\]=\w+"))

add("inspect --json --top 1", inspected, "-m columns.crf --label B-PER", "--model crfpp.crf -q")
add("inspect -m small.crf --tsv --label B-PER --label O --match short.0.=X --quiet", lines)
add("inspect -m small.crf --top 1", found(r"\w+\[-?\d\]=\w+"))

add(
    "convert test.conll",
    lines,
    *(f"--scheme {name}" for name in SCHEMES),
    "-o out/test.jsonl -q",
    "--output out/test.csv --quiet",
)
for flag in ("--to", "--output-format"):
    add(f"convert one.conll {flag}", lines, "columns", "conllu", "jsonl", "csv")
    add(f"convert one.conll {flag} slash --keep none", lines)
    add(f"convert test.seg --format segmented {flag} segmented", lines)
add("convert one.conllu --to columns --keep lemma", lines)

add(
    "check --json",
    checked,
    "faulty.conll --against train.conll -q",
    "test.conll -m small.crf --doubts 2 --threads 1",
    "one.conll --model small.crf --quiet",
)
add("check test.conll", found(r"\bB-\w+"))

add("features one.conll -t small.yaml", lines, "", "--output-format text -o out/features.txt -q")
add("features one.conll --model small.crf --output-format crfsuite --output out/f --quiet", lines)
add(
    "features short.conll --output-format jsonl",
    objects,
    "-m operations.crf",
    *(f"--template {name}" for name in ("operations.yaml", "crfpp.template", "patterns.wapiti")),
)

add(
    "import",
    lines,
    "crfpp-model.txt -m out/m.crf --encoding latin-1 -q",
    "wapiti-model.txt -o out/m.crf --quiet",
    "small.crfsuite --model out/m.crf",
)
add(
    "export --to crfsuite",
    lines,
    "-m small.crf -o out/m.crfsuite -q",
    "--model attributes.crf --output out/m.crfsuite --quiet",
)

# Each way to read a file, under each command that reads. `{model}` is one that suits the file.
READING = [
    ("two.conll", "--format auto", "small"),
    ("two.conll", "--format columns", "small"),
    ("two.conllu", "--format conllu", "pos"),
    ("two.jsonl", "--format jsonl", "small"),
    ("two.csv", "--format csv", "small"),
    ("two.slash", "--format slash", "small"),
    ("test.seg", "--format segmented", "segment"),
    ("two.lines", "--format crfsuite", "attributes"),
    ("two.cp1252", "--encoding cp1252", "small"),
    ("shuffled.conll", "--word-column 3 --label-column 1 --weight-column 2", "small"),
    ("one.txt", "--format text", "small"),
    *(("one.txt", f"--tokenize {name}", "small") for name in ("words", "spaces", "characters")),
]
READERS = {
    "train {file} {template} -m out/m.crf --max-iter 1 --json": keys("objective", "features"),
    "tune {file} {template} --dev {file} --l2 1 --max-iter 2 --json": keys("sentences", "metric"),
    "predict -m {model} {file}": lines,
    "eval -m {model} {file} --json": keys("tokens", "score"),
    "compare {file} {model} {model} --json": lambda text: json.loads(text)["a"]["accuracy"],
    "explain -m {model} {file} --json": lambda text: json.loads(text)["sentences"][0]["score"],
    "convert {file} --to jsonl": objects,
    "check {file} --json": keys("format", "encoding", "sentences", "tokens", "labels"),
    "features -m {model} {file} --output-format jsonl": lambda text: objects(text)[0]["state"][0],
}
for pattern, read in READERS.items():
    for file, flags, model in READING:
        template = "" if model == "attributes" else "-t small.yaml"
        add(pattern.format(file=file, model=f"{model}.crf", template=template), read, flags)


def written(path):
    if path.suffix == ".crf":
        return fingerprint(crftag.load(path))
    if path.suffix == ".crfsuite":
        return CRF.load(path).predict_marginals_single([["bias", "lower[0]=to"], ["bias"]])
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".html":
        return "<html" in text
    return objects(text) if path.suffix == ".jsonl" else lines(text)


def result(line, read):
    done = run(line)
    # A later release may accept what this one refuses, so a refusal is not compared.
    if done.status and not done.out:
        return {"refused": done.err}
    files = {path.as_posix(): written(path) for path in Path("out").rglob("*") if path.is_file()}
    seen = {"status": done.status, "stdout": read(done.out), **files}
    return {**seen, "stderr": done.err} if {"-q", "--quiet"} & {*line.split()} else seen


def results():
    seen = {}
    for line, read in CASES.items():
        Path("out").mkdir()
        try:
            seen[f"crftag {line}"] = result(line, read)
        except Exception:
            seen[f"crftag {line}"] = {"raised": traceback.format_exc()}
        shutil.rmtree("out")
    return seen
