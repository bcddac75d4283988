"""What probabilities cost beside plain Viterbi, and how well those of spans are calibrated.

    python benchmarks/confidence.py [--runs N] [--model MODEL]

Trains `-t ner` on the Spanish CoNLL-2002 corpus in $CRFTAG_SHARED, and prints two Markdown tables.
The exit status is 1 if `--confidence` takes more than three times as long as plain tagging.
"""

import argparse
import gzip
import json
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
from measuring import CRFTAG, SHARED, machine, run
from seqeval.metrics.sequence_labeling import get_entities

from crftag.evaluation.calibration import Calibration

CORPUS = SHARED / "corpora" / "conll2002-es"
COPIES = 20  # of the test set, for a million tokens
TARGET = 3
OPTIONS = ("", "--confidence", "--decode posterior", "--nbest 5", "--marginals")
FORMATS = ("same", "jsonl")


def seconds(model, text, runs):
    """Return each command's median CPU time. They take turns, so that all meet the same noise."""
    times = {(options, form): [] for options in OPTIONS for form in FORMATS}
    for _ in range(runs):
        for (options, form), measured in times.items():
            flags = ["--threads", 1, "--output-format", form, *options.split()]
            command = [*CRFTAG, "predict", "-m", model, text, *flags]
            measured.append(run(command, into=text.with_name("output")).cpu)
    return {key: statistics.median(measured) for key, measured in times.items()}


def print_times(times):
    print("| Option | Columns | JSON Lines |\n|---|---|---|")
    for options in OPTIONS:
        cells = [
            f"{times[options, form]:.2f} s, {times[options, form] / times['', form]:.1f}×"
            for form in FORMATS
        ]
        print(f"| {f'`{options}`' if options else 'none'} | {' | '.join(cells)} |")


def calibration(model, gold):
    """A predicted span is right if the gold labels have one with the same tokens and type."""
    flags = ["--confidence", "--output-format", "jsonl"]
    lines = run([*CRFTAG, "predict", "-m", model, CORPUS / "test.txt.gz", *flags]).output
    probabilities, right = [], []
    for line, sentence in zip(lines.splitlines(), gold, strict=True):
        spans = set(get_entities([row.split()[-1] for row in sentence]))
        for span in json.loads(line)["spans"]:
            probabilities.append(span["probability"])
            right.append((span["type"], span["start"], span["end"] - 1) in spans)
    diagram = Calibration("spans")
    diagram.add(np.array(probabilities), np.array(right))
    return diagram


def print_calibration(diagram):
    print("| Probability | Spans | Mean probability | Right |\n|---|---|---|---|")
    for low, high, count, probability, accuracy in diagram.bins():
        print(f"| {low:.1f} to {high:.1f} | {count:,} | {probability:.3f} | {accuracy:.3f} |")
    print(f"\nExpected calibration error: {diagram.error():.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--model", help="one already trained on this corpus")
    arguments = parser.parse_args()
    if not CORPUS.is_dir():
        sys.exit(f"no corpus in {CORPUS}; set CRFTAG_SHARED")
    test = gzip.decompress((CORPUS / "test.txt.gz").read_bytes()).decode().strip()
    gold = [sentence.split("\n") for sentence in test.split("\n\n")]
    with tempfile.TemporaryDirectory() as folder:
        model, text = arguments.model or Path(folder, "ner.crf"), Path(folder, "text.txt")
        if not arguments.model:
            run([*CRFTAG, "train", CORPUS / "train.txt.gz", "-t", "ner", "-m", model])
        text.write_text(f"{test}\n\n" * COPIES, encoding="utf-8")
        times = seconds(model, text, arguments.runs)
        print(machine())
        print(f"Tagging {COPIES * sum(map(len, gold)):,} tokens on one thread, in CPU time\n")
        print_times(times)
        print("\nSpans predicted on the test set\n")
        print_calibration(calibration(model, gold))
    if max(times["--confidence", form] / times["", form] for form in FORMATS) > TARGET:
        sys.exit(f"--confidence took more than {TARGET} times as long as plain tagging")


if __name__ == "__main__":
    main()
