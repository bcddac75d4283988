"""Time `crftag.sklearn.CRF.fit` against sklearn-crfsuite's, to the same objective.

Both get the same feature dicts of CoNLL-2002 Spanish and c1 = c2 = 0.1. crftag runs for the fewest
iterations that reach sklearn-crfsuite's final objective. The times include converting the dicts.

    python benchmarks/sklearn_fit.py [--max-iterations N] [--threads N] [--json]
"""

import argparse
import json
import sys
import time

import sklearn_crfsuite
from corpora import read_text
from timing import machine

from crftag.sklearn import CRF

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


def load(file):
    X, y = [], []
    for sentence in read_text("conll2002-es", file).strip().split("\n\n"):
        words, _, labels = zip(*map(str.split, sentence.split("\n")), strict=True)
        X.append([features(words, at) for at in range(len(words))])
        y.append(list(labels))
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


def compare(max_iterations, threads):
    train, test = load("train.txt"), load("test.txt")
    peer = sklearn_crfsuite.CRF(**PENALTIES, max_iterations=max_iterations or None)
    theirs = measure(peer, train, test)
    trial = CRF(**PENALTIES, max_iterations=theirs["iterations"], delta=0, threads=threads)
    curve = trial.fit(*train).training_log_.iterations
    enough = next((point for point in curve if point["loss"] <= theirs["objective"]), curve[-1])
    ours = measure(trial.set_params(max_iterations=enough["num"]), train, test)
    # On one thread, CPU time equals elapsed time without the noise of other load.
    clock = "cpu_seconds" if threads == 1 else "seconds"
    return {"crftag": ours, "sklearn-crfsuite": theirs, "ratio": theirs[clock] / ours[clock]}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--max-iterations", type=int, default=100, help="for sklearn-crfsuite; 0 for no limit"
    )
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    result = compare(max_iterations=arguments.max_iterations, threads=arguments.threads)
    if arguments.json:
        print(json.dumps(result))
    else:
        print(machine())
        row = "{seconds:7.1f} s {cpu_seconds:7.1f} s of CPU {iterations:5} iterations  objective"
        row += " {objective:9.2f} {weights:7} weights  accuracy {accuracy:.4f}"
        for name in ("crftag", "sklearn-crfsuite"):
            print(f"{name:17}{row.format_map(result[name])}")
        print(f"{result['ratio']:.1f}x as fast")
    if result["crftag"]["objective"] > result["sklearn-crfsuite"]["objective"]:
        sys.exit("The times are not comparable: crftag stopped at a higher objective.")


if __name__ == "__main__":
    main()
