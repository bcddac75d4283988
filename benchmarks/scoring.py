"""Time the whole `crftag eval` command against a whole seqeval script, on a million tokens.

    python benchmarks/scoring.py [--runs N] [--json]

The input is the CoNLL-2000 test set, repeated, with predictions made by changing one gold label in
25 at random. The corpus is found through CRFTAG_SHARED (default ../shared).
"""

import argparse
import gzip
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parent.parent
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


def measure(*arguments):
    """Run Python, and return its seconds, its peak memory in MB and the JSON that it prints."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        sys.exit(f"a measured command ended with status {child.returncode}")
    return {
        "seconds": time.perf_counter() - start,
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "megabytes": usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6,
        "f1": json.loads(output)["f1"],
    }


def benchmark(shared, runs):
    """Return the medians of each command. The runs alternate, so that load hits all alike."""
    corpus = shared / "corpora" / "conll2000" / "test.txt.gz"
    if not corpus.is_file():
        sys.exit(f"{corpus} is missing. Set CRFTAG_SHARED to the folder that holds corpora/.")
    with tempfile.TemporaryDirectory() as folder:
        large, small = Path(folder, "large.txt"), Path(folder, "small.txt")
        write_predictions(corpus, large, TOKENS)
        write_predictions(corpus, small, TOKENS // 50)
        evaluate = ["-m", "crftag", "eval", "--json", "--quiet"]
        commands = {
            "crftag": [*evaluate, large],
            "seqeval": ["-c", SEQEVAL, large],
            "crftag_on_a_fiftieth": [*evaluate, small],
        }
        rounds = [{name: measure(*each) for name, each in commands.items()} for _ in range(runs)]
    result = {
        name: {key: median(each[name][key] for each in rounds) for key in rounds[0][name]}
        for name in commands
    }
    ours, theirs = result["crftag"], result["seqeval"]
    if abs(ours["f1"] - theirs["f1"]) > 1e-9:
        sys.exit(f"the scores differ: F1 {ours['f1']} against seqeval's {theirs['f1']}")
    return {
        **result,
        "speedup": theirs["seconds"] / ours["seconds"],
        "cpu_speedup": theirs["cpu_seconds"] / ours["cpu_seconds"],
        "memory_growth": ours["megabytes"] / result["crftag_on_a_fiftieth"]["megabytes"],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=3, help="runs of each command (default 3)")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    options = parser.parse_args()
    result = benchmark(Path(os.environ.get("CRFTAG_SHARED", ROOT.parent / "shared")), options.runs)
    if options.json:
        print(json.dumps(result))
        return
    print(f"Scoring {TOKENS:,} tokens, median of {options.runs}")
    for name in ("crftag", "seqeval"):
        row = (
            "  {name:8}{seconds:7.2f} s{cpu_seconds:7.2f} s of CPU{megabytes:6.0f} MB  F1 {f1:.4f}"
        )
        print(row.format(name=name, **result[name]))
    print(
        f"  {result['speedup']:.1f}x as fast, {result['cpu_speedup']:.1f}x by CPU time"
        f" (target: at least {LEAST_SPEEDUP}x)\n"
        f"  {result['memory_growth']:.2f}x the memory of a fiftieth of the input"
        f" (target: at most {MOST_MEMORY_GROWTH}x)"
    )


if __name__ == "__main__":
    main()
