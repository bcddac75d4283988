"""Measure training and tagging with --vectors against the plain model, on the Spanish corpus.

    python benchmarks/vectors.py [--runs N] [--dev] [SOURCE...]

Times are the CPU time of whole commands on one thread, so they include reading the vectors and
loading the model. The sources are a table of word pieces, and es_core_news_md if it is installed.
"""

import argparse
import tempfile
from importlib.util import find_spec
from pathlib import Path
from statistics import median

from corpora import fetch, read_text
from timing import CRFTAG, machine, run

PIPELINE, PIECES = "es_core_news_md", "distilbert/distilbert-base-multilingual-cased"
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}
HEADER = """\
| `--vectors` | Training | Ratio | Tokens a second | Ratio | Model |
|---|--:|--:|--:|--:|--:|"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sources", nargs="*")
    parser.add_argument("--runs", type=int, default=5, help="of tagging")
    parser.add_argument("--dev", action="store_true", help="stop early, and not at convergence")
    options = parser.parse_args()
    sources = ["", *(options.sources or [*filter(find_spec, [PIPELINE]), PIECES])]
    corpus = [fetch("conll2002-es", "train.txt")]
    corpus += ["--dev", fetch("conll2002-es", "dev.txt")] if options.dev else []
    # Each text is read once, so that new words are as frequent as they are in real input.
    text = "\n".join(read_text("conll2002-es", f"{part}.txt") for part in ("train", "dev", "test"))
    words = [line.partition(" ")[0] for line in text.split("\n")]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "words.txt")
        path.write_text("\n".join(words), encoding="utf-8")
        models, training = [Path(folder, f"{n}.crf") for n in range(len(sources))], []
        for source, model in zip(sources, models, strict=True):
            flags = [
                "-t",
                "ner",
                "-m",
                model,
                "--threads",
                1,
                *["--vectors", source] * bool(source),
            ]
            training.append(run([*CRFTAG, "train", *corpus, *flags], ONE_THREAD).cpu)
        commands = [[*CRFTAG, "predict", "-m", model, "--threads", 1, path] for model in models]
        rounds = [[run(command).cpu for command in commands] for _ in range(options.runs)]
        tagging, tokens = list(map(median, zip(*rounds, strict=True))), sum(map(bool, words))
        print(machine(), HEADER, sep="\n\n")
        for source, model, trained, tagged in zip(sources, models, training, tagging, strict=True):
            print(
                f"| {source or 'none'} | {trained:.1f} s | {trained / training[0]:.1f}× "
                f"| {tokens / tagged:,.0f} | {tagging[0] / tagged:.2f}× "
                f"| {model.stat().st_size / 1e6:.1f} MB |"
            )


if __name__ == "__main__":
    main()
