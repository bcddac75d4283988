"""Measure how training and tagging scale: the figures of docs/scaling.md. For Linux.

    python benchmarks/scaling.py [repeated] [streaming] [steps] [growing]

With no argument it runs them all, which needs about 6 GB of temporary files. `growing` is long.
"""

import gzip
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

import numpy as np
from measuring import CRFTAG, SHARED, machine, run

CORPUS = SHARED / "corpora/conll2000"
TEMPLATE = SHARED / "interop/chunking.template"
TRAIN = [*CRFTAG, "train", "-t", TEMPLATE, "--l2", "0.5", "--threads", "1", "--json"]
GROWING_COPIES = 95  # 20M tokens
LIMIT = 10**9


def text_of(name):
    return gzip.decompress((CORPUS / f"{name}.txt.gz").read_bytes())


def copies(folder, name, times):
    path, text = folder / f"{name}-{times}.txt", text_of(name)
    with open(path, "wb") as file:
        file.writelines([text] * times)
    return path


def compare(title, small, large):
    print(
        f"{title}: {small.cpu:.2f} s of CPU and {small.megabytes:.0f} MB, then "
        f"{large.cpu:.2f} s and {large.megabytes:.0f} MB: {large.cpu / small.cpu:.1f}× the time "
        f"({large.seconds / small.seconds:.1f}× by the clock), "
        f"{large.megabytes / small.megabytes:.2f}× the memory"
    )


def repeated(folder):
    """Train on the corpus once and ten times over. Targets: 11× the time, 3× the memory."""
    fixed = ["--pairs", "seen", "--max-iter", "20", "--tolerance", "0", "-m", folder / "model.crf"]
    runs = [run([*TRAIN, copies(folder, "train", times), *fixed]) for times in (1, 10)]
    compare("train, 20 iterations, on 1 and 10 copies", *runs)


def streaming(folder):
    """Tag and score the test set once and 50 times over. Target: 1.3× the memory."""
    model = folder / "model.crf"
    run([*TRAIN, CORPUS / "train.txt.gz", "--pairs", "seen", "--max-iter", "4", "-m", model])
    # A child's peak starts at this process's, so another one makes the inputs.
    with ProcessPoolExecutor(1) as pool:
        for make, kind in ((copies, "copies"), (generate, "copies with new words")):
            inputs = [pool.submit(make, folder, "test", times).result() for times in (1, 50)]
            for command in ("predict", "eval"):
                runs = [
                    run([*CRFTAG, command, "-m", model, path], into=os.devnull) for path in inputs
                ]
                compare(f"{command} on 1 and 50 {kind}", *runs)


def generate(folder, name, times):
    """Write the corpus's tags and labels over and over, with words drawn from Zipf's law."""
    path = folder / f"growing-{name}-{times}.txt"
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
    print(f"generated {times * len(tags):,} tokens of {len(words):,} distinct words")
    return path


def bounded(folder, *flags):
    """Train under `ulimit -d`, which counts all of a process's memory but shared mapped files."""
    # L-BFGS gets half of the passes, which is enough to fill its history.
    flags = [*flags, "--max-iter", "16"]
    corpus = generate(folder, "train", GROWING_COPIES)
    command = [*TRAIN, corpus, *flags, "--temp-dir", folder, "-m", folder / "model.crf"]
    process = subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (LIMIT, LIMIT)),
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
        f"{' '.join(flags)} in 1 GB: {outcome}, at most {peak / 1e6:.0f} MB resident besides "
        f"mapped files, {sum(after[:2]) - sum(before[:2]):.0f} s of CPU"
    )


def growing(folder):
    bounded(folder, "--pairs", "seen", "--min-count", "10")
    bounded(folder, "--hash-bits", "18")


def steps(folder):
    from scaling_steps import measure

    measure(CORPUS / "train.txt.gz", TEMPLATE)


PARTS = {part.__name__: part for part in (repeated, streaming, steps, growing)}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(PARTS):
        sys.exit(__doc__)
    sys.stdout.reconfigure(line_buffering=True)
    print(machine())
    with tempfile.TemporaryDirectory(prefix="crftag-") as scratch:
        for name in sys.argv[1:] or PARTS:
            PARTS[name](Path(scratch))
