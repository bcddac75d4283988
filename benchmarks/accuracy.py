"""Train each shipped template on a public corpus and print its scores as a Markdown table.

Training uses the default settings: the only flags are `-t` and those that select the columns.
A second table adds `--dev`. A third adds one flag for a pretrained model, and `--dev` where the
corpus has a dev set. The last has the treebank recipe, from raw text with a paragraph on each line.
"""

from __future__ import annotations

import argparse
import json
import re
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from corpora import CORPORA, fetch, read_text
from scipy.stats import binomtest
from timing import CRFTAG, machine, run


class Task(NamedTuple):
    corpus: str
    extension: str
    metric: str
    flags: tuple[str, ...] = ()
    first: int | None = None  # train on only this many sentences or texts

    def file(self, split: str) -> str:
        return f"{split}.{self.extension}"


CHUNKS = Task("conll2000", "txt", "chunk F1")
SPANISH = Task("conll2002-es", "txt", "entity F1")
WNUT = Task("wnut17", "txt", "entity F1")
FASHION = Task("fashion", "jsonl", "entity F1")
ADDRESSES = Task("usaddress", "xml", "whole records")
CITATIONS = Task("anystyle", "xml", "whole records")
CHINESE = Task("uner-zh", "iob2", "entity F1", ("--word-column", "2", "--label-column", "3"))
WORDS = Task("uner-zh", "seg.txt", "word F1", ("--format", "segmented"))
ENGLISH = Task("ud-ewt", "conllu", "UPOS accuracy")
LITHUANIAN = Task("ud-lt", "conllu", "UPOS accuracy")
MORPHOLOGY = Task("ud-lt", "conllu", "XPOS accuracy", ("--label-column", "xpos"))
FEATURES = Task("ud-lt", "conllu", "FEATS accuracy", ("--label-column", "feats"))

RUNS = (
    ("chunk", CHUNKS),
    ("ner", SPANISH),
    ("ner", SPANISH._replace(first=500)),
    ("ner", WNUT),
    ("ner", FASHION),
    ("ner", FASHION._replace(first=300)),
    ("ner", CHINESE),
    ("pos", ENGLISH),
    ("pos", LITHUANIAN),
    ("pos", MORPHOLOGY),
    ("pos", FEATURES),
    ("segment", WORDS),
    ("fields", ADDRESSES),
    ("fields", CITATIONS),
    ("default", ENGLISH),
    ("default", SPANISH),
    ("default", WORDS),
)
DEV_RUNS = tuple(
    ("ner", task, "dev") for task in (SPANISH, SPANISH._replace(first=500), WNUT, CHINESE)
)
ENGLISH_ENCODERS = ("distilbert/distilroberta-base", "FacebookAI/roberta-base")
OTHER_ENCODERS = ("distilbert/distilbert-base-multilingual-cased", "FacebookAI/xlm-roberta-base")
# The spaCy pipelines must be installed: python -m spacy download NAME.
VECTORS_RUNS = (
    ("ner", WNUT, "vectors", "distilbert/distilroberta-base"),
    ("ner", FASHION, "vectors", "distilbert/distilroberta-base"),
    ("ner", SPANISH, "vectors", "es_core_news_md"),
    ("ner", CHINESE, "vectors", "zh_core_web_md"),
    ("pos", LITHUANIAN, "vectors", "lt_core_news_md"),
)
# The template, the task, a flag without its dashes, and its value.
PRETRAINED_RUNS = VECTORS_RUNS + tuple(
    (template, task, "encoder", name)
    for template, task, names in (
        ("ner", WNUT, ENGLISH_ENCODERS),
        ("ner", FASHION, ENGLISH_ENCODERS),
        ("ner", FASHION._replace(first=300), ENGLISH_ENCODERS),
        ("ner", SPANISH, OTHER_ENCODERS),
        ("ner", SPANISH._replace(first=500), OTHER_ENCODERS),
        ("ner", CHINESE, OTHER_ENCODERS),
        ("pos", LITHUANIAN, OTHER_ENCODERS),
    )
    for name in names
)
HEADER = """\
| Template | Corpus | Metric | Score | 95% interval | Training | Model |
|---|---|---|--:|--:|--:|--:|"""
TREEBANKS = ("ud-ewt", "ud-lt")
TREEBANK_SCORES = ("words", "sentences", "upos", "xpos", "feats", "lemma")
TREEBANK_HEADER = """\
| Corpus | Words | Sentences | UPOS | XPOS | FEATS | Lemma | Training | Model |
|---|--:|--:|--:|--:|--:|--:|--:|--:|"""


def training_file(task: Task, folder: str) -> Path:
    if task.first is None:
        return fetch(task.corpus, task.file("train"))
    path, end = Path(folder, task.file("train")), "\n" if task.extension == "jsonl" else "\n\n"
    parts = read_text(task.corpus, task.file("train")).split(end)[: task.first]
    path.write_text(end.join(parts) + end, encoding="utf-8")
    return path


def estimate(scores: dict, metric: str) -> tuple[float, float, float]:
    """Return a score and its 95% interval."""
    if metric == "whole records":
        share, count = scores["sentence_accuracy"], scores["sentences"]
        return share, *binomtest(round(share * count), count).proportion_ci(method="wilson")
    key = "f1" if metric.endswith("F1") else "accuracy"
    return scores[key], *scores["intervals"][key]


class Result(NamedTuple):
    """A score and its 95% interval, in percent, with the CPU time and the bytes of the model."""

    setup: str
    task: Task
    score: float
    low: float
    high: float
    seconds: float
    size: int

    def row(self) -> str:
        task = self.task
        corpus = task.corpus if task.first is None else f"{task.corpus}, first {task.first}"
        return (
            f"| `{self.setup}` | {corpus} | {task.metric} | {self.score:.2f} | {self.low:.1f} to "
            f"{self.high:.1f} | {self.seconds:.1f} s | {self.size / 1e6:.1f} MB |"
        )


def measure(split: str, template: str, task: Task, flag: str = "", source: str = "") -> Result:
    added: list[object] = [f"--{flag}", source] if source else []
    if flag and split == "test" and task.file("dev") in CORPORA[task.corpus]["files"]:
        added += ["--dev", fetch(task.corpus, task.file("dev"))]
    with tempfile.TemporaryDirectory() as folder:
        train, gold = training_file(task, folder), fetch(task.corpus, task.file(split))
        model = Path(folder, "model.crf")
        flags = ["-m", model, *task.flags, "--threads", 1]
        seconds = run([*CRFTAG, "train", train, "-t", template, *added, *flags]).cpu
        scores = json.loads(run([*CRFTAG, "eval", gold, "--json", *flags]).output)
        size = model.stat().st_size
    score, low, high = estimate(scores, task.metric)
    setup = f"{template} --{flag} {source}".rstrip() if flag else template
    return Result(setup, task, 100 * score, 100 * low, 100 * high, seconds, size)


def raw_text(conllu: str) -> str:
    """Return the `# text` of the sentences, with a line for each document or paragraph."""
    parts = []
    for sentence in conllu.strip().split("\n\n"):
        opens = re.search(r"(?m)^# new(doc|par)\b", sentence)
        parts += ["\n" if opens else " ", *re.findall(r"(?m)^# text = (.*)", sentence)]
    return "".join(parts[1:]) + "\n"


def treebank_row(split: str, corpus: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        model, text, tagged = (Path(folder, name) for name in ("m.crf", "raw.txt", "out.conllu"))
        flags = ["-m", model, "--threads", 1]
        seconds = run([*CRFTAG, "train", fetch(corpus, "train.conllu"), "-t", "ud", *flags]).cpu
        text.write_text(raw_text(read_text(corpus, f"{split}.conllu")), encoding="utf-8")
        output = ["--format", "text", "--output-format", "conllu"]
        run([*CRFTAG, "predict", text, *output, *flags], into=tagged)
        gold = fetch(corpus, f"{split}.conllu")
        scores = json.loads(run([*CRFTAG, "eval", gold, tagged, "--aligned", "--json"]).output)
        size = model.stat().st_size
    cells = " | ".join(f"{100 * scores[name]['f1']:.2f}" for name in TREEBANK_SCORES)
    return f"| {corpus} | {cells} | {seconds:.1f} s | {size / 1e6:.1f} MB |"


def names_of(template: str, task: Task, flag: str = "plain", source: str = "plain") -> set[str]:
    return {template, task.corpus, flag, source}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        help="only the rows of these templates, corpora, flags or sources; plain means no flag",
    )
    parser.add_argument(
        "--split", choices=("dev", "test"), default="test", help="use dev while editing a template"
    )
    options = parser.parse_args()
    names = set(options.names)
    for name in names.difference(
        {"ud"}, *(names_of(*each) for each in RUNS + DEV_RUNS + PRETRAINED_RUNS)
    ):
        parser.error(f"no row of this benchmark has {name!r}")

    print(machine())
    for table in (RUNS, DEV_RUNS, PRETRAINED_RUNS):
        chosen = [each for each in table if not names or names & names_of(*each)]
        if chosen:
            print(f"\n{HEADER}", flush=True)
        for template, task, *pretrained in chosen:
            if pretrained[1:] and "/" not in pretrained[1] and not find_spec(pretrained[1]):
                print(f"Skipped {pretrained[1]}, which is not installed.", file=sys.stderr)
            elif task.file(options.split) in CORPORA[task.corpus]["files"]:
                print(measure(options.split, template, task, *pretrained).row(), flush=True)
            else:
                print(f"Skipped {task.corpus}, which has no {options.split} set.", file=sys.stderr)
    treebanks = [corpus for corpus in TREEBANKS if not names or names & {"ud", corpus}]
    if treebanks:
        print(f"\n{TREEBANK_HEADER}", flush=True)
    for corpus in treebanks:
        print(treebank_row(options.split, corpus), flush=True)


if __name__ == "__main__":
    main()
