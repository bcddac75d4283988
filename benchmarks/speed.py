"""Time crftag commands against python-crfsuite, on the same features and objective.

    python benchmarks/speed.py [--runs N] [PART...]

The parts are startup, predict, labels, xpos, templates, sgd, stopping, numpy and train. By default
all run, in half an hour. The plot of objective against time is saved as build/objective.png.
"""

import argparse
import io
import json
import re
import tempfile
from collections import Counter
from pathlib import Path
from statistics import median

import chunking
from corpora import fetch, read_text
from timing import CRFTAG, PYTHON, ROOT, crftag_at, machine, run, summary, without_site

PEER = [PYTHON, ROOT / "benchmarks/peer.py"]
SETTINGS = ["--pairs", "seen", "--l2", "0.5"]
CONVERGED = 1.001  # times the optimum
EXACT_COMMIT = "2ca6e01"  # It has neither pruning nor labels with parts.
SGD_F1 = 0.936  # Both SGD trainers are timed up to this test score.


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def train(folder, *flags, corpus=None, kernels=""):
    """Return the run, with the command's JSON as `result` and its log as `curve`."""
    corpus = corpus or fetch("conll2000", "train.txt")
    log, template = folder / "log.jsonl", folder / "chunking.template"
    template.write_text(chunking.template(), encoding="utf-8")
    command = [*CRFTAG, "train", corpus, "-m", folder / "ours.crf", "-t", template, *SETTINGS]
    command += ["--json", "--log", log, *flags]
    done = run(command, {"CRFTAG_KERNELS": kernels})
    done.result, done.curve = json.loads(done.output), json_lines(log.read_text())
    return done


def peer_train(folder, algorithm, parameters, stop_at=0, corpus=None):
    corpus, model = corpus or fetch("conll2000", "train.txt"), folder / "peer.crfsuite"
    done = run([*PEER, "train", corpus, model, algorithm, json.dumps(parameters), stop_at])
    *done.curve, last = json_lines(done.output)
    done.curve += [last] * ("objective" in last)
    done.training = last["seconds"]
    return done


def print_speedup(name, theirs, ours):
    print(f"  {name}: {theirs / ours:.1f}x as fast")


def bench_train(folder, runs):
    print("Training on CoNLL-2000 to within 0.1% of the optimum")
    optimum = train(folder, "--tolerance", "1e-6").result["objective"]
    variants = {"1 thread": (1, ""), "2 threads": (2, ""), "1 thread, AVX2": (1, "avx2")}
    variants["1 thread, baseline"] = (1, "baseline")
    ours, theirs = {name: [] for name in variants}, []
    for _ in range(runs):
        theirs.append(peer_train(folder, "lbfgs", {}, optimum * CONVERGED))
        for name, (threads, kernels) in variants.items():
            ours[name].append(train(folder, "--threads", threads, kernels=kernels))
    finals = [done.result["objective"] for each in ours.values() for done in each]
    finals.append(theirs[0].curve[-1]["objective"])
    assert max(finals) <= optimum * CONVERGED, "stopped too early"

    peer = median(done.training for done in theirs)
    print(f"  optimum {optimum:.1f}")
    print(f"  CRFsuite: {len(theirs[0].curve)} iterations, {peer:.1f} s of training alone")
    print(f"  CRFsuite's script, end to end: {summary(theirs)}")
    for name, each in ours.items():
        result = each[0].result
        passes = f"{result['iterations']} passes to {result['objective']:.1f}"
        print(f"  crftag, {name}: {summary(each)}, {passes}")
    one, two = (median(done.seconds for done in ours[name]) for name in ("1 thread", "2 threads"))
    print_speedup("one thread", peer, one)
    print_speedup("two threads", peer, two)
    peaks = [median(done.megabytes for done in each) for each in (ours["2 threads"], theirs)]
    print(f"  peak memory: {peaks[0] / peaks[1]:.2f}x CRFsuite's")
    for name in ("1 thread", "2 threads"):
        print_breakdown(name, median_run(ours[name]))
    plot(optimum, *map(median_run, (theirs, ours["1 thread"], ours["2 threads"])))


def median_run(runs):
    return sorted(runs, key=lambda done: done.seconds)[len(runs) // 2]


def print_breakdown(name, done):
    sgd = max(point["seconds"] for point in done.curve if point["method"] == "sgd")
    passes = done.curve[-1]["seconds"]
    print(
        f"  {name}: SGD {sgd:.2f} s, L-BFGS {passes - sgd:.2f} s, "
        f"starting, reading and saving {done.seconds - passes:.2f} s"
    )


def plot(optimum, peer, one, two):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.subplots()
    curves = {"crftag, 2 threads": two, "crftag, 1 thread": one, "CRFsuite, training alone": peer}
    for name, done in curves.items():
        # crftag's start-up, reading and saving are all counted before its first pass.
        before = 0 if done is peer else done.seconds - done.curve[-1]["seconds"]
        gaps = [100 * (point["objective"] / optimum - 1) for point in done.curve]
        axes.loglog([before + point["seconds"] for point in done.curve], gaps, label=name)
    axes.axhline(100 * (CONVERGED - 1), color="grey", linestyle=":")
    axes.set(xlabel="seconds", ylabel="objective above the optimum (%)", title="CoNLL-2000")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:g}")
    axes.legend()
    (ROOT / "build").mkdir(exist_ok=True)
    figure.savefig(ROOT / "build/objective.png", dpi=110)


def bench_sgd(folder, runs):
    print(f"SGD on CoNLL-2000, with the fewest epochs that reach test F1 {100 * SGD_F1:.1f}")
    test = fetch("conll2000", "test.txt")

    def ours(epochs):
        done = train(folder, "--optimizer", "sgd", "--max-iter", epochs, "--threads", 1)
        return done.seconds, [*CRFTAG, "predict", "-m", folder / "ours.crf", test]

    def theirs(epochs):
        done = peer_train(folder, "l2sgd", {"max_iterations": epochs})
        return done.training, [*PEER, "tag", folder / "peer.crfsuite", test]

    for name, trainer in {"crftag, end to end": ours, "l2sgd, training alone": theirs}.items():
        for epochs in (2, 3, 4, 5, 7, 10, 15, 20, 30, 50):
            seconds, tagging = trainer(epochs)
            run(tagging, into=folder / "tagged.txt")
            f1 = json.loads(run([*CRFTAG, "eval", folder / "tagged.txt", "--json"]).output)["f1"]
            if f1 >= SGD_F1:
                break
        seconds = median([seconds, *(trainer(epochs)[0] for _ in range(runs - 1))])
        print(f"  {name}: {epochs} epochs, {seconds:.2f} s, F1 {100 * f1:.2f}")


def million_tokens(folder, fresh=False):
    """Write four copies of CoNLL-2000. Return the file, and its size in words.

    fresh: each later copy spells anew the words that the corpus has only once. Their share of the
        tokens is the Good-Turing estimate of how often further text has a new word.
    """
    text = read_text("conll2000", "train.txt") + read_text("conll2000", "test.txt")
    counts = Counter(found[0] for found in re.finditer(r"(?m)^\S+", text))
    path, words = folder / ("fresh.txt" if fresh else "repeated.txt"), Counter()
    # A line at a time, since every later child process would inherit this one's peak memory.
    with path.open("w", encoding="utf-8", newline="") as file:
        for infix in "", "ka", "ke", "ko":
            for line in io.StringIO(text):
                word, gap, rest = line.partition(" ")
                word = word[:1] + infix + word[1:] if fresh and counts[word] == 1 else word
                words[word] += bool(gap)
                file.write(word + gap + rest)
    return path, f"{sum(words.values()):,} tokens of {len(+words):,} distinct words"


def train_both(folder):
    """Train the two models that tagging is timed with, unless another part already has."""
    ours, theirs = folder / "tagging.crf", folder / "tagging.crfsuite"
    if not ours.exists():
        train(folder)
        # After ten iterations CRFsuite's model has all of its weights, and so its final size.
        peer_train(folder, "lbfgs", {"max_iterations": 10})
        (folder / "ours.crf").rename(ours)
        (folder / "peer.crfsuite").rename(theirs)
    return ours, theirs


def bench_startup(folder, runs):
    print("Start-up: importing, loading the CoNLL-2000 model and tagging one sentence")
    model, peer_model = train_both(folder)
    sentence = folder / "one.txt"
    first = read_text("conll2000", "train.txt").partition("\n\n")[0]
    sentence.write_text(f"{first}\n\n", encoding="utf-8")
    commands = {
        "crftag predict": [*CRFTAG, "predict", "-m", model, sentence],
        "python-crfsuite": [*PEER, "tag", peer_model, sentence],
        "import numpy, click": [PYTHON, "-c", "import numpy, click"],
    }
    compare_starts(commands, runs)

    # Each has its own model, and both are started without Python's `site`.
    release, old_model = crftag_at(EXACT_COMMIT), folder / "release.crf"
    flags = ["-m", old_model, "-t", folder / "chunking.template", *SETTINGS]
    run([*release, "train", fetch("conll2000", "train.txt"), *flags])
    commands = {
        "crftag predict, with -S": [*without_site(ROOT, *CRFTAG), "predict", "-m", model, sentence],
        f"commit {EXACT_COMMIT}": [*release, "predict", "-m", old_model, sentence],
    }
    compare_starts(commands, runs)


def compare_starts(commands, runs):
    rounds = [[run(command).seconds for command in commands.values()] for _ in range(10 * runs + 1)]
    (title, ours), *others = zip(commands, map(median, zip(*rounds, strict=True)), strict=True)
    print(f"  {title}: {1000 * ours:.0f} ms")
    for name, seconds in others:
        print(f"  {name}: {1000 * seconds:.0f} ms; crftag takes {ours / seconds:.2f}x as long")


def bench_predict(folder, runs):
    model, peer_model = train_both(folder)
    predict = [*CRFTAG, "predict", "-m", model]
    for kind, styles in ("fresh", ["unrolled"]), ("repeated", ["unrolled", "plain"]):
        text, size = million_tokens(folder, kind == "fresh")
        print(f"Tagging CoNLL-2000 four times, with {kind} words: {size}")
        ours, theirs = {1: [], 2: []}, {style: [] for style in styles}
        for _ in range(runs):
            for style, timed in theirs.items():
                timed.append(run([*PEER, "tag", peer_model, text, style], into=folder / "out.txt"))
                for threads in [*ours] * 3:  # A short run varies more.
                    command = [*predict, "--threads", threads, text]
                    ours[threads].append(run(command, into=folder / "out.txt"))
        for threads, timed in ours.items():
            print(f"  crftag, --threads {threads}: {summary(timed)}")
        for style, timed in theirs.items():
            print(f"  python-crfsuite, {style}: {summary(timed)}")
            medians = (median(done.seconds for done in each) for each in (timed, ours[1]))
            print_speedup(f"one thread, against {style} feature code", *medians)


def seconds_per_iteration(curve):
    times = [point["seconds"] for point in curve if point.get("method") != "sgd"]
    return median(map(float.__sub__, times[1:], times))


def bench_labels(folder, runs):
    print("One iteration with 523 labels: Lithuanian XPOS, from the words and UPOS")
    corpus = folder / "lithuanian.txt"
    conllu = read_text("ud-lt", "train.conllu").splitlines(keepends=True)
    rows = [line.replace(" ", "_").split("\t") for line in conllu if not line.startswith("#")]
    lines = [f"{row[1]} {row[3]} {row[4]}\n" if row[0].isdigit() else row[0] for row in rows]
    corpus.write_text("".join(line for line in lines if line.endswith("\n")), encoding="utf-8")
    peer = peer_train(folder, "lbfgs", {"max_iterations": runs + 1}, corpus=corpus)
    ours = train(folder, "--threads", 1, "--max-iter", 24, corpus=corpus)
    theirs, ours = seconds_per_iteration(peer.curve), seconds_per_iteration(ours.curve)
    print(f"  CRFsuite {theirs:.2f} s, crftag {ours:.3f} s")
    print_speedup("one thread", theirs, ours)


def bench_xpos(folder, runs):
    print(f"Lithuanian XPOS with -t pos and one thread, against commit {EXACT_COMMIT} (one run)")
    corpus, test = (fetch("ud-lt", f"{split}.conllu") for split in ("train", "test"))
    flags = ["-m", folder / "xpos.crf", "--label-column", "xpos", "--threads", 1]
    seconds = []
    for name, program, count in (
        (EXACT_COMMIT, crftag_at(EXACT_COMMIT), 1),
        ("crftag", CRFTAG, runs),
    ):
        timed = [run([*program, "train", corpus, "-t", "pos", *flags]) for _ in range(count)]
        accuracy = json.loads(run([*program, "eval", test, "--json", *flags]).output)["accuracy"]
        seconds.append(median(done.cpu for done in timed))
        print(f"  {name}: {seconds[-1]:.1f} s of CPU, accuracy {100 * accuracy:.2f}")
    print_speedup("training", *seconds)


def bench_templates(folder, runs):
    print(f"Training with the templates of the first release, commit {EXACT_COMMIT}, against it")
    release, template = crftag_at(EXACT_COMMIT), folder / "template.yaml"
    variants = {"release": (release, 1), "1 thread": (CRFTAG, 1), "2 threads": (CRFTAG, 2)}
    for name, *source in ("ner", "conll2002-es", "train.txt"), ("pos", "ud-ewt", "train.conllu"):
        run([*release, "template", name], into=template)
        flags = ["train", fetch(*source), "-t", template, "-m", folder / "ours.crf", "--json"]
        timed = {variant: [] for variant in variants}
        for _ in range(runs):
            for variant, (program, threads) in variants.items():
                timed[variant].append(run([*program, *flags, "--threads", threads]))
        results = {variant: json.loads(each[0].output) for variant, each in timed.items()}
        for variant, result in results.items():
            passes = f"{result['iterations']} passes to {result['objective']:.1f}"
            print(f"  {name} on {source[0]}, {variant}: {summary(timed[variant])}, {passes}")
        theirs, one, two = (result["objective"] for result in results.values())
        assert one == two <= theirs * CONVERGED, "stopped too early"
        theirs, one, two = (median(done.seconds for done in each) for each in timed.values())
        print_speedup(f"{name}, one thread against the release", theirs, one)
        print(f"  {name}, two threads against one: {one / two:.2f}x as fast")


def bench_stopping(folder, _):
    print("The default stopping criterion against --tolerance 1e-5, with the default template")
    products, text = folder / "products.txt", read_text("wnut17", "train.txt")
    products.write_text(re.sub(r"\t[BI]-(?!product)\S+", "\tO", text), encoding="utf-8")
    corpora = {
        "wnut17, products only (99% O)": products,
        "wnut17": fetch("wnut17", "train.txt"),
        "ud-lt": fetch("ud-lt", "train.conllu"),
        "uner-zh entities": fetch("uner-zh", "train.iob2"),
        "ud-ewt": fetch("ud-ewt", "train.conllu"),
        "conll2002-es": fetch("conll2002-es", "train.txt"),
    }
    for name, corpus in corpora.items():
        command = [*CRFTAG, "train", corpus, "-m", folder / "ours.crf", "--json"]
        quick, long = (
            json.loads(run(command + more).output) for more in ([], ["--tolerance", 1e-5])
        )
        above = quick["objective"] / long["objective"] - 1
        print(
            f"  {name}: {quick['iterations']} passes, {above:.3%} above {long['iterations']} passes"
        )


def bench_numpy(folder, _):
    print("The NumPy kernels, as used without a compiler (one run)")
    done = train(folder, "--threads", 1, kernels="numpy")
    print(f"  training: {summary([done])}, objective {done.result['objective']:.1f}")
    text, size = million_tokens(folder)
    command = [*CRFTAG, "predict", "-m", folder / "ours.crf", "--threads", 1, text]
    done = run(command, {"CRFTAG_KERNELS": "numpy"}, into=folder / "tagged.txt")
    print(f"  tagging {size}: {summary([done])}")


PARTS = {
    "startup": bench_startup,
    "predict": bench_predict,
    "labels": bench_labels,
    "xpos": bench_xpos,
    "templates": bench_templates,
    "sgd": bench_sgd,
    "stopping": bench_stopping,
    "numpy": bench_numpy,
    # Last, because a child process inherits this one's peak memory, which matplotlib raises.
    "train": bench_train,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"unknown part {unknown.pop()!r}; choose from {', '.join(PARTS)}")
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        for name, part in PARTS.items():
            if name in (arguments.parts or PARTS):
                part(Path(folder), arguments.runs)


if __name__ == "__main__":
    main()
