"""Time the whole `crftag eval` command against a whole seqeval script, on a million tokens.

    python benchmarks/scoring.py [--runs N]

The input is the CoNLL-2000 test set, repeated, with predictions made by changing one gold label in
25 at random. The corpus is found through CRFTAG_SHARED (default ../shared).
"""

import argparse
import gzip
import json
import random
import sys
import tempfile
from pathlib import Path
from statistics import median

from measuring import CRFTAG, PYTHON, SHARED, machine, run, summary

TOKENS = 1_000_000
ERROR_RATE = 0.04
LEAST_SPEEDUP = 10
MOST_MEMORY_GROWTH = 1.3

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


def write_predictions(corpus, path, tokens):
    """Write whole sentences until there are enough tokens, each copy with errors of its own."""
    with gzip.open(corpus, "rt", encoding="utf-8") as file:
        lines = file.read().splitlines()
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
    corpus = SHARED / "corpora" / "conll2000" / "test.txt.gz"
    if not corpus.is_file():
        sys.exit(f"{corpus} is missing. Set CRFTAG_SHARED to the folder that holds corpora/.")
    with tempfile.TemporaryDirectory() as folder:
        large, small = Path(folder, "large.txt"), Path(folder, "small.txt")
        write_predictions(corpus, large, TOKENS)
        write_predictions(corpus, small, TOKENS // 50)
        evaluate = [*CRFTAG, "eval", "--json"]
        commands = [*evaluate, large], [PYTHON, "-c", SEQEVAL, large], [*evaluate, small]
        # The runs alternate, so that other load on the machine hits all commands alike.
        ours, theirs, short = zip(*(map(run, commands) for _ in range(runs)), strict=True)

    scores = [json.loads(done[0].output)["f1"] for done in (ours, theirs)]
    if abs(scores[0] - scores[1]) > 1e-9:
        sys.exit(f"the scores differ: F1 {scores[0]} against seqeval's {scores[1]}")

    def middle(runs, measure):
        return median(getattr(done, measure) for done in runs)

    def ratio(one, other, measure):
        return middle(one, measure) / middle(other, measure)

    print(f"Scoring {TOKENS:,} tokens, F1 {scores[0]:.4f} by both ({machine()})")
    for name, done in (("crftag", ours), ("seqeval", theirs)):
        print(f"  {name:8} {summary(done)}, {middle(done, 'cpu'):.2f} s of CPU")
    print(
        f"  {ratio(theirs, ours, 'seconds'):.1f}x as fast, {ratio(theirs, ours, 'cpu'):.1f}x by CPU"
        f" time (target: at least {LEAST_SPEEDUP}x)\n"
        f"  {ratio(ours, short, 'megabytes'):.2f}x the memory of a fiftieth of the input"
        f" (target: at most {MOST_MEMORY_GROWTH}x)"
    )


if __name__ == "__main__":
    main()
