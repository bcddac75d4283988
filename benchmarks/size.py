"""Measure the size of models, by default and with `--compact`, against the first release's.

    python benchmarks/size.py

Each model is also trained without rounding, to show what rounding changes and what loading costs.
Scores are on the test sets. It takes about ten minutes.
"""

import json
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
from accuracy import ADDRESSES, CHUNKS, CITATIONS, ENGLISH, MORPHOLOGY, SPANISH, WNUT, WORDS
from accuracy import estimate as estimate_score
from corpora import fetch
from timing import CRFTAG, PYTHON, crftag_at, machine, run

RELEASE = "2ca6e01"
AGAINST_RELEASE = (("ner", SPANISH), ("pos", ENGLISH), ("chunk", CHUNKS), ("segment", WORDS))
OTHERS = (("ner", WNUT), ("pos", MORPHOLOGY), ("fields", ADDRESSES), ("fields", CITATIONS))
UNROUNDED = """
import math, sys
from crftag.cli.main import run
from crftag.training import compaction
compaction.FEWEST_ROUNDED = math.inf
sys.exit(run(sys.argv[1:]))
"""
LOAD = """
import sys, time
from crftag.model import model_file
start = time.thread_time()
model_file.load(sys.argv[1])
print(time.thread_time() - start)
"""
KINDS = {
    "unrounded": [PYTHON, "-c", UNROUNDED, "train"],
    "default": [*CRFTAG, "train"],
    "compact": [*CRFTAG, "train", "--compact"],
}


def train(command, template, task, model):
    """Return what training reports, with its CPU time."""
    corpus, flags = fetch(task.corpus, task.file("train")), ["--threads", 1, "--json"]
    done = run([*command, corpus, "-t", template, "-m", model, *task.flags, *flags])
    return {**json.loads(done.output), "cpu": done.cpu}


def probabilities(task, model):
    """Return each test token's probability of each label."""
    flags = [*task.flags, "--marginals", "--output-format", "jsonl"]
    done = run([*CRFTAG, "predict", fetch(task.corpus, task.file("test")), "-m", model, *flags])
    sentences = map(json.loads, done.output.splitlines())
    return np.array([[*token.values()] for each in sentences for token in each["marginals"]])


def score(task, model):
    gold = fetch(task.corpus, task.file("test"))
    found = run([*CRFTAG, "eval", gold, "-m", model, "--json", *task.flags]).output
    return 100 * estimate_score(json.loads(found), task.metric)[0]


def load_times(models):
    """Return the median milliseconds that each takes in a new process."""
    rounds = [[float(run([PYTHON, "-c", LOAD, each]).output) for each in models] for _ in range(7)]
    return [1000 * median(times) for times in zip(*rounds, strict=True)]


def compare(template, task, folder, release=None):
    print(f"\n{template} on {task.corpus}, {task.metric}")
    models, old = [folder / f"{kind}.crf" for kind in KINDS], folder / "release.crf"
    results = [
        train(each, template, task, path) for each, path in zip(KINDS.values(), models, strict=True)
    ]
    if release:
        train([*release, "train"], template, task, old)
        print(f"  release   {old.stat().st_size / 1e6:6.2f} MB")
    exact = probabilities(task, models[0])
    for kind, model, result, load in zip(KINDS, models, results, load_times(models), strict=True):
        size, moved = model.stat().st_size, abs(probabilities(task, model) - exact).max(axis=1)
        share = f" (1/{old.stat().st_size / size:.1f})" if release else ""
        print(
            f"  {kind:9} {size / 1e6:6.2f} MB{share}, score {score(task, model):.2f}, objective "
            f"{result['objective'] / results[0]['objective'] - 1:+.3%}, probabilities moved by "
            f"{moved.mean():.5f} (at most {moved.max():.3f}), trained in {result['cpu']:.1f} s, "
            f"loaded in {load:.0f} ms",
            flush=True,
        )


def compare_treebank(folder):
    print("\nud on ud-ewt, F1 from raw text")
    for kind in ("default", "compact"):
        train(KINDS[kind], "ud", ENGLISH, model := folder / "ud.crf")
        gold = fetch("ud-ewt", "test.conllu")
        found = json.loads(run([*CRFTAG, "eval", "--aligned", gold, "-m", model, "--json"]).output)
        scores = ", ".join(f"{name} {100 * each['f1']:.2f}" for name, each in found.items())
        print(f"  {kind:9} {model.stat().st_size / 1e6:6.2f} MB, {scores}", flush=True)


def main():
    print(machine())
    release = crftag_at(RELEASE)
    with tempfile.TemporaryDirectory() as folder:
        for template, task in AGAINST_RELEASE:
            compare(template, task, Path(folder), release)
        for template, task in OTHERS:
            compare(template, task, Path(folder))
        compare_treebank(Path(folder))


if __name__ == "__main__":
    main()
