"""Time `crftag eval` against a seqeval script, both end to end, on a million tokens.

    python benchmarks/scoring.py [--runs N]

The input is the CoNLL-2000 test set, repeated, with predictions made by changing one gold label in
25 at random.
"""

import argparse
import json
import random
import sys
import tempfile
from pathlib import Path
from statistics import median

from corpora import read_text
from timing import CRFTAG, PYTHON, machine, run, summary

TOKENS = 1_000_000
ERROR_RATE = 0.04

SEQEVAL = """
import json, sys
from seqeval.metrics import classification_report

gold, predicted = [[]], [[]]
for line in open(sys.argv[1], encoding="utf-8"):
    if fields := line.split():
        gold[-1].append(fields[-2])
        predicted[-1].append(fields[-1])
    else:
        gold.append([])
        predicted.append([])
report = classification_report(gold[:-1], predicted[:-1], output_dict=True, zero_division=0)
print(json.dumps({"f1": report["micro avg"]["f1-score"]}))
"""


def write_predictions(lines, path, tokens):
    """Write whole sentences until there are enough tokens, with different errors in each copy."""
    labels = [line.split()[-1] for line in lines if line]
    noise = random.Random(0)
    with open(path, "w", encoding="utf-8") as file:
        while True:
            for line in lines:
                if line:
                    wrong = noise.random() < ERROR_RATE
                    print(line, noise.choice(labels) if wrong else line.split()[-1], file=file)
                    tokens -= 1
                else:
                    print(file=file)
                    if tokens <= 0:
                        return


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=3, help="runs of each command (default 3)")
    runs = parser.parse_args().runs
    lines = read_text("conll2000", "test.txt").splitlines()
    with tempfile.TemporaryDirectory() as folder:
        large, small = Path(folder, "large.txt"), Path(folder, "small.txt")
        write_predictions(lines, large, TOKENS)
        write_predictions(lines, small, TOKENS // 50)
        evaluate = [*CRFTAG, "eval", "--json"]
        commands = [*evaluate, large], [PYTHON, "-c", SEQEVAL, large], [*evaluate, small]
        # Runs are interleaved to even out other load.
        ours, theirs, short = zip(*(map(run, commands) for _ in range(runs)), strict=True)

    scores = [json.loads(done[0].output)["f1"] for done in (ours, theirs)]
    if abs(scores[0] - scores[1]) > 1e-9:
        sys.exit(f"the scores differ: F1 {scores[0]} against seqeval's {scores[1]}")

    def median_of(runs, measure):
        return median(getattr(done, measure) for done in runs)

    def ratio(one, other, measure):
        return median_of(one, measure) / median_of(other, measure)

    print(f"Scoring {TOKENS:,} tokens, F1 {scores[0]:.4f} by both ({machine()})")
    for name, done in (("crftag", ours), ("seqeval", theirs)):
        print(f"  {name:8} {summary(done)}, {median_of(done, 'cpu'):.2f} s of CPU")
    elapsed, cpu = (ratio(theirs, ours, measure) for measure in ("seconds", "cpu"))
    print(f"  {elapsed:.1f}x as fast, {cpu:.1f}x by CPU time")
    print(f"  {ratio(ours, short, 'megabytes'):.2f}x the peak memory used for 1/50 of the input")


if __name__ == "__main__":
    main()
