"""Train each shipped template on a public corpus and print its scores as a Markdown table.

The commands are those that a user would type: no flag but `-t`, and which columns to read.
"""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from measuring import CRFTAG, SHARED, machine, run

CORPORA = SHARED / "corpora"


class Task(NamedTuple):
    """The files are `folder/SPLIT.ending.gz`."""

    folder: str
    ending: str
    measure: str
    reading: tuple[str, ...] = ()

    def file(self, split: str) -> Path:
        return CORPORA / self.folder / f"{split}.{self.ending}.gz"


CHUNKS = Task("conll2000", "txt", "chunk F1")
SPANISH = Task("conll2002-es", "txt", "name F1")
WNUT = Task("wnut17", "txt", "name F1")
CHINESE = Task("uner-zh", "iob2", "name F1", ("--word-column", "2", "--label-column", "3"))
WORDS = Task("uner-zh", "seg.txt", "word F1", ("--format", "segmented"))
ENGLISH = Task("ud-ewt", "conllu", "UPOS accuracy")
LITHUANIAN = Task("ud-lt", "conllu", "UPOS accuracy")
MORPHOLOGY = Task("ud-lt", "conllu", "XPOS accuracy", ("--label-column", "xpos"))

# The template, the task, and the test score that the template should reach there.
RUNS = (
    ("chunk", CHUNKS, 94.1),
    ("ner", SPANISH, 81.4),
    ("ner", WNUT, None),
    ("ner", CHINESE, None),
    ("pos", ENGLISH, 95.0),
    ("pos", LITHUANIAN, None),
    ("pos", MORPHOLOGY, None),
    ("segment", WORDS, 92.5),
    ("default", ENGLISH, 94.5),
    ("default", SPANISH, None),
    ("default", WORDS, None),
)
HEAD = """\
| Template | Corpus | Measure | Score | 95% interval | Goal | Training | Model |
|---|---|---|--:|--:|--:|--:|--:|"""


def row(template: str, task: Task, goal: float | None, split: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.crf")
        flags = ["-m", model, *task.reading, "--threads", 1]
        seconds = run([*CRFTAG, "train", task.file("train"), "-t", template, *flags]).cpu
        scores = json.loads(run([*CRFTAG, "eval", task.file(split), "--json", *flags]).output)
        size = model.stat().st_size
    metric = "f1" if task.measure.endswith("F1") else "accuracy"
    score, (low, high) = 100 * scores[metric], scores["intervals"][metric]
    verdict = ""
    if goal is not None and split == "test":
        verdict = f"{goal:.1f}, {'met' if score >= goal else 'missed'}"
    return (
        f"| `{template}` | {task.folder} | {task.measure} | {score:.2f} "
        f"| {100 * low:.1f} to {100 * high:.1f} | {verdict} "
        f"| {seconds:.1f} s | {size / 1e6:.1f} MB |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these templates or corpora")
    parser.add_argument(
        "--split", choices=("dev", "test"), default="test", help="use dev while editing a template"
    )
    options = parser.parse_args()
    if not CORPORA.is_dir():
        sys.exit(f"There are no corpora in {CORPORA}. docs/accuracy.md says how to lay them out.")
    names = set(options.names)
    for name in names - {name for template, task, _ in RUNS for name in (template, task.folder)}:
        parser.error(f"{name!r} is neither a template nor a corpus of the table")

    print(machine(), HEAD, sep="\n\n", flush=True)
    for template, task, goal in RUNS:
        if names and not names & {template, task.folder}:
            continue
        files = [task.file(split) for split in ("train", options.split)]
        if missing := [file for file in files if not file.is_file()]:
            print(f"Skipped {template}: there is no {missing[0]}.", file=sys.stderr)
        else:
            print(row(template, task, goal, options.split), flush=True)


if __name__ == "__main__":
    main()
