"""Measure tagging with --encoder against the whole encoder in transformers, and its memory.

    python benchmarks/encoder.py [--runs N] [--encoder NAME]

Tags the dev set of WNUT-17 on one thread, in CPU time. transformers only encodes it, in batches
sorted by length. Each is timed as a whole command, and without its imports and loading.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from corpora import read_text
from timing import CRFTAG, PYTHON, ROOT, machine, run

ENCODER = "distilbert/distilroberta-base"
SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"  # for the long inputs
BATCH = 32


def transformers_seconds(name: str, sentences: list[list[str]]) -> float:
    import torch
    import transformers

    torch.set_num_threads(1)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModel.from_pretrained(name)
    began = time.process_time()
    pieces = sorted(tokenizer([" " + " ".join(tokens) for tokens in sentences]).input_ids, key=len)
    with torch.inference_mode():
        for start in range(0, len(pieces), BATCH):
            batch = {"input_ids": pieces[start : start + BATCH]}
            model(**tokenizer.pad(batch, return_tensors="pt"))
    return time.process_time() - began


def predict_command(name: str, folder: str) -> list[object]:
    model = Path(folder, f"{Path(name).name}.crf")
    run([*CRFTAG, "train", ROOT / "data/dev.conll", "-t", "ner", "--encoder", name, "-m", model])
    return [*CRFTAG, "predict", "-m", model, "--threads", 1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--encoder", default=ENCODER)
    parser.add_argument("--peer", action="store_true", help="only print transformers' seconds")
    options = parser.parse_args()
    blocks = read_text("wnut17", "dev.txt").strip().split("\n\n")
    sentences = [[line.split("\t")[0] for line in block.split("\n")] for block in blocks]
    if options.peer:
        print(transformers_seconds(options.encoder, sentences))
        return
    text = "".join("\n".join(tokens) + "\n\n" for tokens in sentences)
    tokens = sum(map(len, sentences))
    with tempfile.TemporaryDirectory() as folder:
        path, predict = Path(folder, "words.txt"), predict_command(options.encoder, folder)
        path.write_text(text, encoding="utf-8")
        peer = [PYTHON, __file__, "--peer", "--encoder", options.encoder]
        word = Path(folder, "word.txt")
        word.write_text("word\n")
        times = []
        for _ in range(options.runs):
            whole, start_up, other = run([*predict, path]), run([*predict, word]), run(peer)
            times.append((whole.cpu, whole.cpu - start_up.cpu, other.cpu, float(other.output)))
        medians = list(map(statistics.median, zip(*times, strict=True)))
        print(f"{machine()}\n\nTokens a second with {options.encoder}\n")
        print("| | `crftag predict` | transformers | Ratio |\n|---|--:|--:|--:|")
        titles = ("Whole command", "Without start-up")
        for title, ours, theirs in zip(titles, medians[:2], medians[2:], strict=True):
            speeds = f"{tokens / ours:,.0f} | {tokens / theirs:,.0f}"
            print(f"| {title} | {speeds} | {theirs / ours:.1f}× |")

        print(f"\n| Tokens, with {SMALL_ENCODER} | Peak memory |\n|--:|--:|")
        predict = predict_command(SMALL_ENCODER, folder)
        for copies in (3, 12):
            path.write_text(text * copies, encoding="utf-8")
            print(f"| {tokens * copies:,} | {run([*predict, path]).megabytes:.0f} MB |")


if __name__ == "__main__":
    main()
