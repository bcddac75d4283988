"""How much sooner `crftag.sklearn.CRF.fit` reaches the objective that sklearn-crfsuite's does.

Both get the same feature dicts of CoNLL-2002 Spanish and c1 = c2 = 0.1. crftag is given the fewest
iterations that take it as low as the peer ends. Each is timed over its whole `fit`, reading the
dicts included. The exit status is 1 unless crftag gets there at least four times as fast.

    python benchmarks/sklearn_fit.py [--max-iterations N] [--threads N] [--json]
"""

import argparse
import json
import sys
import time
from itertools import pairwise

import sklearn_crfsuite
from measuring import SHARED, machine

from crftag.corpus.reading import read
from crftag.sklearn import CRF

TARGET = 4.0
PENALTIES = {"c1": 0.1, "c2": 0.1}


def features(words, at):
    word = words[at]
    token = {
        "bias": 1.0,
        "lower": word.lower(),
        "prefix2": word[:2],
        "prefix3": word[:3],
        "suffix2": word[-2:],
        "suffix3": word[-3:],
        "upper": word.isupper(),
        "title": word.istitle(),
        "digit": word.isdigit(),
    }
    for offset, edge in ((-1, "BOS"), (1, "EOS")):
        if 0 <= at + offset < len(words):
            near = words[at + offset]
            token[f"{offset}:lower"] = near.lower()
            token[f"{offset}:title"] = near.istitle()
            token[f"{offset}:upper"] = near.isupper()
        else:
            token[edge] = True
    return token


def load(path):
    X, y = [], []
    for block in read(path):
        words, labels = block.sentences.columns[0].to_texts(), block.sentences.labels.to_texts()
        for start, end in pairwise(block.sentences.offsets.tolist()):
            sentence = words[start:end]
            X.append([features(sentence, at) for at in range(len(sentence))])
            y.append(labels[start:end])
    return X, y


def measure(estimator, train, test):
    wall, cpu = time.perf_counter(), time.process_time()
    estimator.fit(*train)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    return {
        "seconds": wall,
        "cpu_seconds": cpu,
        "iterations": len(estimator.training_log_.iterations),
        "objective": estimator.training_log_.last_iteration["loss"],
        "weights": len(estimator.state_features_) + len(estimator.transition_features_),
        "accuracy": float(estimator.score(*test)),
    }


def compare(folder=SHARED / "corpora" / "conll2002-es", max_iterations=100, threads=1):
    train, test = load(folder / "train.txt.gz"), load(folder / "test.txt.gz")
    peer = sklearn_crfsuite.CRF(**PENALTIES, max_iterations=max_iterations or None)
    theirs = measure(peer, train, test)
    trial = CRF(**PENALTIES, max_iterations=theirs["iterations"], delta=0, threads=threads)
    curve = trial.fit(*train).training_log_.iterations
    enough = next((point for point in curve if point["loss"] <= theirs["objective"]), curve[-1])
    ours = measure(trial.set_params(max_iterations=enough["num"]), train, test)
    # On one thread, CPU time is the same figure without the noise of other jobs.
    clock = "cpu_seconds" if threads == 1 else "seconds"
    ratio = theirs[clock] / ours[clock]
    met = ratio >= TARGET and ours["objective"] <= theirs["objective"]
    return {"crftag": ours, "sklearn-crfsuite": theirs, "ratio": ratio, "met": met}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--max-iterations", type=int, default=100, help="the peer's; 0 for no limit"
    )
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--json", action="store_true")
    given = parser.parse_args()
    if not (SHARED / "corpora" / "conll2002-es").is_dir():
        parser.error(f"no corpora/conll2002-es in {SHARED}; set CRFTAG_SHARED")
    result = compare(max_iterations=given.max_iterations, threads=given.threads)
    if given.json:
        print(json.dumps(result))
    else:
        print(machine())
        row = "{seconds:7.1f} s {cpu_seconds:7.1f} s of CPU {iterations:5} iterations  objective"
        row += " {objective:9.2f} {weights:7} weights  accuracy {accuracy:.4f}"
        for name in ("crftag", "sklearn-crfsuite"):
            print(f"{name:17}{row.format_map(result[name])}")
        verdict = "met" if result["met"] else "MISSED"
        print(f"{result['ratio']:.1f} times as fast; target {TARGET:g} and no higher: {verdict}")
    return 0 if result["met"] else 1


if __name__ == "__main__":
    sys.exit(main())
