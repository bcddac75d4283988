"""Train each shipped template on a public corpus and print its scores as a Markdown table.

Training uses the default settings: the only flags are `-t` and those that select the columns.
"""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from corpora import CORPORA, fetch
from timing import CRFTAG, machine, run


class Task(NamedTuple):
    corpus: str
    extension: str
    metric: str
    flags: tuple[str, ...] = ()

    def file(self, split: str) -> str:
        return f"{split}.{self.extension}"


CHUNKS = Task("conll2000", "txt", "chunk F1")
SPANISH = Task("conll2002-es", "txt", "entity F1")
WNUT = Task("wnut17", "txt", "entity F1")
CHINESE = Task("uner-zh", "iob2", "entity F1", ("--word-column", "2", "--label-column", "3"))
WORDS = Task("uner-zh", "seg.txt", "word F1", ("--format", "segmented"))
ENGLISH = Task("ud-ewt", "conllu", "UPOS accuracy")
LITHUANIAN = Task("ud-lt", "conllu", "UPOS accuracy")
MORPHOLOGY = Task("ud-lt", "conllu", "XPOS accuracy", ("--label-column", "xpos"))

RUNS = (
    ("chunk", CHUNKS),
    ("ner", SPANISH),
    ("ner", WNUT),
    ("ner", CHINESE),
    ("pos", ENGLISH),
    ("pos", LITHUANIAN),
    ("pos", MORPHOLOGY),
    ("segment", WORDS),
    ("default", ENGLISH),
    ("default", SPANISH),
    ("default", WORDS),
)
HEADER = """\
| Template | Corpus | Metric | Score | 95% interval | Training | Model |
|---|---|---|--:|--:|--:|--:|"""


def row(template: str, task: Task, split: str) -> str:
    train, gold = (fetch(task.corpus, task.file(name)) for name in ("train", split))
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.crf")
        flags = ["-m", model, *task.flags, "--threads", 1]
        seconds = run([*CRFTAG, "train", train, "-t", template, *flags]).cpu
        scores = json.loads(run([*CRFTAG, "eval", gold, "--json", *flags]).output)
        size = model.stat().st_size
    key = "f1" if task.metric.endswith("F1") else "accuracy"
    score, (low, high) = 100 * scores[key], scores["intervals"][key]
    return (
        f"| `{template}` | {task.corpus} | {task.metric} | {score:.2f} "
        f"| {100 * low:.1f} to {100 * high:.1f} | {seconds:.1f} s | {size / 1e6:.1f} MB |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these templates or corpora")
    parser.add_argument(
        "--split", choices=("dev", "test"), default="test", help="use dev while editing a template"
    )
    options = parser.parse_args()
    names = set(options.names)
    for name in names - {name for template, task in RUNS for name in (template, task.corpus)}:
        parser.error(f"{name!r} is neither a template nor a corpus in this benchmark")

    print(machine(), HEADER, sep="\n\n", flush=True)
    for template, task in RUNS:
        if names and not names & {template, task.corpus}:
            continue
        if task.file(options.split) in CORPORA[task.corpus]["files"]:
            print(row(template, task, options.split), flush=True)
        else:
            print(f"Skipped {task.corpus}, which has no {options.split} set.", file=sys.stderr)


if __name__ == "__main__":
    main()
