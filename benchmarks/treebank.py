"""Time `-t ud` against UDPipe 1's tagger on the Lithuanian treebank, on one thread.

    python benchmarks/treebank.py [--runs N]

Times are the CPU time of whole commands. UDPipe trains once, which takes three minutes.
"""

import argparse
import json
import tempfile
from pathlib import Path
from statistics import median

from corpora import read_text
from timing import CRFTAG, PYTHON, ROOT, machine, run

PEER = [PYTHON, ROOT / "benchmarks/udpipe_peer.py"]


def without_labels(conllu):
    rows = (line.split("\t") for line in conllu.split("\n"))
    return "\n".join("\t".join(row[:2] + ["_"] * 4 * (len(row) > 6) + row[6:]) for row in rows)


def compare(title, ours, theirs):
    print(f"{title}: crftag {ours:.2f} s, UDPipe {theirs:.2f} s, {theirs / ours:.1f}x as fast")


def bench_tagging(folder, ours, theirs, runs):
    """A longer input shows the speed once the start-up is paid and most words have been met."""
    blank, gold, tagged = (folder / f"{name}.conllu" for name in ("blank", "gold", "tagged"))
    text = "".join(read_text("ud-lt", f"{split}.conllu") for split in ("train", "dev", "test"))
    commands = {
        "crftag": [*CRFTAG, "predict", "-m", ours, "--threads", 1],
        "UDPipe": [*PEER, "tag", theirs],
    }
    words = sum(line.partition("\t")[0].isdigit() for line in text.split("\n"))
    for copies in (1, 5):
        blank.write_text(without_labels(text) * copies, encoding="utf-8")
        rounds = [
            [run([*command, blank], into=tagged).cpu for command in commands.values()]
            for _ in range(runs if copies == 1 else 1)
        ]
        title = f"Tagging the treebank x {copies}, {copies * words:,} words"
        compare(title, *map(median, zip(*rounds, strict=True)))

    gold.write_text(text := read_text("ud-lt", "test.conllu"), encoding="utf-8")
    blank.write_text(without_labels(text), encoding="utf-8")
    for name, command in commands.items():
        run([*command, blank], into=tagged)
        layers = json.loads(run([*CRFTAG, "eval", gold, tagged, "--json"]).output)["layers"]
        scores = (f"{layer} {100 * each['accuracy']:.2f}" for layer, each in layers.items())
        print(f"{name} on the test set's own words: {', '.join(scores)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=3)
    runs = parser.parse_args().runs
    print(machine())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        corpus, ours, theirs = (folder / each for each in ("train.conllu", "lt.crf", "lt.udpipe"))
        corpus.write_text(read_text("ud-lt", "train.conllu"), encoding="utf-8")
        train = [*CRFTAG, "train", corpus, "-t", "ud", "-m", ours, "--threads", 1]
        seconds = median(run(train).cpu for _ in range(runs))
        compare("Training", seconds, run([*PEER, "train", corpus, theirs]).cpu)
        bench_tagging(folder, ours, theirs, runs)


if __name__ == "__main__":
    main()
