"""Measure the cost of probabilities over Viterbi decoding, and the calibration of spans.

    python benchmarks/confidence.py [--runs N] [--model MODEL]

Trains `-t ner` on the Spanish CoNLL-2002 corpus and prints two Markdown tables.
"""

import argparse
import json
import statistics
import tempfile
from pathlib import Path

from corpora import fetch, read_text
from seqeval.metrics.sequence_labeling import get_entities
from timing import CRFTAG, machine, run

CORPUS = "conll2002-es"
COPIES = 20  # of the test set, for a million tokens
BINS = 10
OPTIONS = ("", "--confidence", "--decode posterior", "--nbest 5", "--marginals")
FORMATS = ("same", "jsonl")


def cpu_times(model, text, runs):
    """Return each command's median CPU time. Runs are interleaved to even out other load."""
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


def predicted_spans(model, gold):
    """Yield each span's probability, and whether a gold span has the same tokens and type."""
    flags = ["--confidence", "--output-format", "jsonl"]
    lines = run([*CRFTAG, "predict", "-m", model, fetch(CORPUS, "test.txt"), *flags]).output
    for line, sentence in zip(lines.splitlines(), gold, strict=True):
        spans = set(get_entities([row.split()[-1] for row in sentence]))
        for span in json.loads(line)["spans"]:
            yield span["probability"], (span["type"], span["start"], span["end"] - 1) in spans


def print_calibration(spans):
    """Print a reliability table, and ECE = Σ_bins share · |mean probability − precision|."""
    bins = {}
    for probability, correct in spans:
        bins.setdefault(min(int(probability * BINS), BINS - 1), []).append((probability, correct))
    print("| Probability | Spans | Mean probability | Correct |\n|---|---|---|---|")
    error = 0.0
    for index, members in sorted(bins.items()):
        probability, precision = map(statistics.fmean, zip(*members, strict=True))
        error += len(members) / len(spans) * abs(probability - precision)
        interval = f"{index / BINS:.1f} to {(index + 1) / BINS:.1f}"
        print(f"| {interval} | {len(members):,} | {probability:.3f} | {precision:.3f} |")
    print(f"\nExpected calibration error: {error:.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--model", help="a model already trained on this corpus")
    arguments = parser.parse_args()
    test = read_text(CORPUS, "test.txt").strip()
    gold = [sentence.split("\n") for sentence in test.split("\n\n")]
    with tempfile.TemporaryDirectory() as folder:
        model, text = arguments.model or Path(folder, "ner.crf"), Path(folder, "text.txt")
        if not arguments.model:
            run([*CRFTAG, "train", fetch(CORPUS, "train.txt"), "-t", "ner", "-m", model])
        text.write_text(f"{test}\n\n" * COPIES, encoding="utf-8")
        times = cpu_times(model, text, arguments.runs)
        print(machine())
        print(f"Tagging {COPIES * sum(map(len, gold)):,} tokens on one thread, in CPU time\n")
        print_times(times)
        print("\nSpans predicted on the test set\n")
        print_calibration(list(predicted_spans(model, gold)))


if __name__ == "__main__":
    main()
