"""Measure how training and tagging scale: the figures of docs/scaling.md. For Linux.

    python benchmarks/scaling.py [training] [streaming] [steps] [memory]

By default all parts run, which needs about 6 GB of temporary files. `memory` takes the longest.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path

import chunking
import numpy as np
from corpora import fetch, read_text
from timing import CRFTAG, machine, run

GENERATED_COPIES = 95  # 20M tokens
MEMORY_LIMIT = 10**9


def template(folder):
    path = folder / "chunking.template"
    path.write_text(chunking.template(), encoding="utf-8")
    return path


def train_command(folder, corpus, *flags):
    files = [corpus, "-t", template(folder), "-m", folder / "model.crf"]
    return [*CRFTAG, "train", *files, "--l2", "0.5", "--threads", "1", "--json", *flags]


def text_of(name):
    return read_text("conll2000", f"{name}.txt").encode()


def copies(folder, name, times):
    path, text = folder / f"{name}-{times}.txt", text_of(name)
    with open(path, "wb") as file:
        file.writelines([text] * times)
    return path


def compare(title, small, large):
    print(
        f"{title}: {small.cpu:.2f} s of CPU and {small.megabytes:.0f} MB, then "
        f"{large.cpu:.2f} s and {large.megabytes:.0f} MB: {large.cpu / small.cpu:.1f}× the time "
        f"({large.seconds / small.seconds:.1f}× elapsed), "
        f"{large.megabytes / small.megabytes:.2f}× the memory"
    )


def training(folder):
    """Train on one and on ten copies of the corpus."""
    flags = ["--pairs", "seen", "--max-iter", "20", "--tolerance", "0"]
    runs = [run(train_command(folder, copies(folder, "train", times), *flags)) for times in (1, 10)]
    compare("train, 20 iterations, on 1 and 10 copies", *runs)


def streaming(folder):
    """Tag and score one and 50 copies of the test set."""
    corpus, model = fetch("conll2000", "train.txt"), folder / "model.crf"
    run(train_command(folder, corpus, "--pairs", "seen", "--max-iter", "4"))
    # A child process inherits this one's peak memory, so the inputs are made in another.
    with ProcessPoolExecutor(1) as pool:
        for make, kind in ((copies, "copies"), (generate, "copies with new words")):
            inputs = [pool.submit(make, folder, "test", times).result() for times in (1, 50)]
            for command in ("predict", "eval"):
                runs = [
                    run([*CRFTAG, command, "-m", model, path], into=os.devnull) for path in inputs
                ]
                compare(f"{command} on 1 and 50 {kind}", *runs)


def generate(folder, name, times):
    """Repeat the corpus's tags and labels, with words drawn from a Zipf distribution."""
    path = folder / f"generated-{name}-{times}.txt"
    rows = [line.split() for line in text_of(name).splitlines()]
    lines = [b"%s%%d %s %s" % (row[1], row[1], row[2]) if row else b"" for row in rows]
    pattern, random = b"\n".join(lines) + b"\n", np.random.default_rng(0)
    tags = np.unique([row[1] for row in rows if row], return_inverse=True)[1]
    words = set()
    with open(path, "wb") as file:
        for _ in range(times):
            ranks = random.zipf(1.35, len(tags)) % 10**12
            file.write(pattern % tuple(ranks.tolist()))
            words.update(np.unique(ranks * 100 + tags).tolist())
    print(f"generated {times * len(tags):,} tokens with {len(words):,} distinct words")
    return path


def train_with_limit(folder, *flags):
    """Train under `ulimit -d`, which counts all memory except shared mapped files."""
    # L-BFGS gets half of the passes, which is enough to fill its history.
    flags = [*flags, "--max-iter", "16"]
    corpus = generate(folder, "train", GENERATED_COPIES)
    command = train_command(folder, corpus, *flags, "--temp-dir", folder)
    process = subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT, MEMORY_LIMIT)),
    )
    peak, before = 0, resource.getrusage(resource.RUSAGE_CHILDREN)
    while process.poll() is None:
        with suppress(OSError, IndexError):
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max(peak, 1024 * int(status.partition("RssAnon:")[2].split()[0]))
        time.sleep(0.02)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    outcome = "FAILED"
    if process.returncode == 0:
        result = json.load(process.stdout)
        outcome = f"{result['features']:,} features, {result['weights']:,} weights"
    print(
        f"{' '.join(flags)} in 1 GB: {outcome}, peak {peak / 1e6:.0f} MB resident excluding "
        f"mapped files, {sum(after[:2]) - sum(before[:2]):.0f} s of CPU"
    )


def memory(folder):
    """Train on 20M generated tokens within 1 GB."""
    train_with_limit(folder, "--pairs", "seen", "--min-count", "10")
    train_with_limit(folder, "--hash-bits", "18")


def steps(folder):
    # Imported here, because Dask would raise the peak memory that the earlier parts inherit.
    from scaling_steps import measure

    measure(fetch("conll2000", "train.txt"), template(folder))


PARTS = {part.__name__: part for part in (training, streaming, steps, memory)}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(PARTS):
        sys.exit(__doc__)
    sys.stdout.reconfigure(line_buffering=True)
    print(machine())
    with tempfile.TemporaryDirectory(prefix="crftag-") as scratch:
        for name in sys.argv[1:] or PARTS:
            PARTS[name](Path(scratch))
