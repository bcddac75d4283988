"""Time whole crftag commands beside python-crfsuite, on the same features and objective.

    python benchmarks/speed.py [--runs N] [PART...]

The parts are train, sgd, predict, labels, stopping and numpy; by default all (half an hour).
The plot of objective against time goes to build/objective.png.
"""

import argparse
import gzip
import json
import re
import tempfile
from pathlib import Path
from statistics import median

from measuring import CRFTAG, PYTHON, ROOT, SHARED, machine, run, summary

PEER = [PYTHON, ROOT / "benchmarks/peer.py"]
TRAIN, TEST = (SHARED / f"corpora/conll2000/{part}.txt.gz" for part in ("train", "test"))
FEATURES = ["-t", SHARED / "interop/chunking.template", "--pairs", "seen", "--l2", "0.5"]
NEAR = 1.001
F1_TO_REACH = 0.936


def lines_of(text):
    return [json.loads(line) for line in text.splitlines()]


def train(folder, *flags, corpus=TRAIN, kernels=""):
    """Return the run, with the command's JSON as `result` and its log as `curve`."""
    log, model = folder / "log.jsonl", folder / "ours.crf"
    command = [*CRFTAG, "train", corpus, "-m", model, *FEATURES, "--json", "--log", log, *flags]
    done = run(command, {"CRFTAG_KERNELS": kernels})
    done.result, done.curve = json.loads(done.output), lines_of(log.read_text())
    return done


def peer_train(folder, algorithm, parameters, goal=0, corpus=TRAIN):
    model = folder / "peer.crfsuite"
    done = run([*PEER, "train", corpus, model, algorithm, json.dumps(parameters), goal])
    *done.curve, last = lines_of(done.output)
    done.curve += [last] * ("objective" in last)
    done.training = last["seconds"]
    return done


def ratio(name, theirs, ours, must, aim):
    times = theirs / ours
    verdict = "met, and the aim" if times >= aim else "met" if times >= must else "MISSED"
    print(f"  {name}: {times:.1f}x (must {must}x, aim {aim}x): {verdict}")


def share(name, ours, theirs, most, aim):
    times = ours / theirs
    verdict = "met, and the aim" if times <= aim else "met" if times <= most else "MISSED"
    print(f"  {name}: {times:.2f}x (at most {most}x, aim {aim}x): {verdict}")


def bench_train(folder, runs):
    print("Training on CoNLL-2000 to within 0.1% of the optimum")
    optimum = train(folder, "--tolerance", "1e-6").result["objective"]
    ways = {"1 thread": (1, ""), "2 threads": (2, ""), "1 thread, AVX2": (1, "avx2")}
    ways["1 thread, baseline"] = (1, "baseline")
    ours, theirs = {name: [] for name in ways}, []
    for _ in range(runs):
        theirs.append(peer_train(folder, "lbfgs", {}, optimum * NEAR))
        for name, (threads, kernels) in ways.items():
            ours[name].append(train(folder, "--threads", threads, kernels=kernels))
    ended = [done.result["objective"] for each in ours.values() for done in each]
    assert max(*ended, theirs[0].curve[-1]["objective"]) <= optimum * NEAR, "stopped too early"

    peer = median(done.training for done in theirs)
    print(f"  optimum {optimum:.1f}")
    print(f"  CRFsuite: {len(theirs[0].curve)} iterations, {peer:.1f} s of training alone")
    print(f"  CRFsuite's whole script: {summary(theirs)}")
    for name, each in ours.items():
        result = each[0].result
        passes = f"{result['iterations']} passes to {result['objective']:.1f}"
        print(f"  crftag, {name}: {summary(each)}, {passes}")
    one, two = (median(done.seconds for done in ours[name]) for name in ("1 thread", "2 threads"))
    ratio("one thread", peer, one, 10, 20)
    ratio("two threads", peer, two, 15, 30)
    peaks = (median(done.megabytes for done in each) for each in (ours["2 threads"], theirs))
    share("peak memory", *peaks, 1, 0.6)
    for name in ("1 thread", "2 threads"):
        where_the_time_goes(name, middle(ours[name]))
    plot(optimum, *map(middle, (theirs, ours["1 thread"], ours["2 threads"])))


def middle(runs):
    return sorted(runs, key=lambda done: done.seconds)[len(runs) // 2]


def where_the_time_goes(name, done):
    warm = max(point["seconds"] for point in done.curve if point["method"] == "sgd")
    passes = done.curve[-1]["seconds"]
    print(
        f"  {name}: SGD {warm:.2f} s, L-BFGS {passes - warm:.2f} s, "
        f"starting, reading and saving {done.seconds - passes:.2f} s"
    )


def plot(optimum, peer, one, two):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.subplots()
    curves = {"crftag, 2 threads": two, "crftag, 1 thread": one, "CRFsuite, training alone": peer}
    for name, done in curves.items():
        # All of crftag's time outside its passes is charged before the first.
        before = 0 if done is peer else done.seconds - done.curve[-1]["seconds"]
        gaps = [100 * (point["objective"] / optimum - 1) for point in done.curve]
        axes.loglog([before + point["seconds"] for point in done.curve], gaps, label=name)
    axes.axhline(100 * (NEAR - 1), color="grey", linestyle=":")
    axes.set(xlabel="seconds", ylabel="objective above the optimum (%)", title="CoNLL-2000")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:g}")
    axes.legend()
    (ROOT / "build").mkdir(exist_ok=True)
    figure.savefig(ROOT / "build/objective.png", dpi=110)


def bench_sgd(folder, runs):
    print(f"SGD on CoNLL-2000, with the fewest epochs that reach test F1 {100 * F1_TO_REACH:.1f}")

    def ours(epochs):
        done = train(folder, "--optimizer", "sgd", "--max-iter", epochs, "--threads", 1)
        return done.seconds, [*CRFTAG, "predict", "-m", folder / "ours.crf", TEST]

    def theirs(epochs):
        done = peer_train(folder, "l2sgd", {"max_iterations": epochs})
        return done.training, [*PEER, "tag", folder / "peer.crfsuite", TEST]

    for name, attempt in {"crftag, whole command": ours, "l2sgd, training alone": theirs}.items():
        for epochs in (2, 3, 4, 5, 7, 10, 15, 20, 30, 50):
            seconds, tagging = attempt(epochs)
            run(tagging, into=folder / "tagged.txt")
            f1 = json.loads(run([*CRFTAG, "eval", folder / "tagged.txt", "--json"]).output)["f1"]
            if f1 >= F1_TO_REACH:
                break
        seconds = median([seconds, *(attempt(epochs)[0] for _ in range(runs - 1))])
        print(f"  {name}: {epochs} epochs, {seconds:.2f} s, F1 {100 * f1:.2f}")


def million_tokens(folder):
    text = gzip.decompress(TRAIN.read_bytes()) + gzip.decompress(TEST.read_bytes())
    (folder / "million.txt").write_bytes(text * 4)
    (folder / "one.txt").write_bytes(text[: text.index(b"\n\n") + 2])
    return 4 * sum(map(bool, text.splitlines()))


def bench_predict(folder, runs):
    print(f"Tagging {million_tokens(folder):,} tokens: CoNLL-2000, four times")
    train(folder)
    peer_train(folder, "lbfgs", {"max_iterations": 10})  # all its weights are in use by then
    predict = [*CRFTAG, "predict", "-m", folder / "ours.crf"]
    million, styles = folder / "million.txt", ("plain", "unrolled")
    commands = {
        "crftag, 1 thread": [*predict, "--threads", 1, million],
        "crftag, 2 threads": [*predict, "--threads", 2, million],
        **{
            f"python-crfsuite, {style}": [*PEER, "tag", folder / "peer.crfsuite", million, style]
            for style in styles
        },
    }
    timed = {name: [] for name in commands}
    for _ in range(runs):
        for name, command in commands.items():
            timed[name].append(run(command, into=folder / "tagged.txt"))
    for name, each in timed.items():
        print(f"  {name}: {summary(each)}")
    ours, _, *theirs = (median(done.seconds for done in each) for each in timed.values())
    for style, seconds in zip(styles, theirs, strict=True):
        ratio(f"one thread, against {style} feature code", seconds, ours, 20, 30)

    commands = [[*predict, folder / "one.txt"], [PYTHON, "-c", "import numpy, click"]]
    starts = [[run(command).seconds for command in commands] for _ in range(10 * runs + 1)]
    ours, bare = map(median, zip(*starts, strict=True))
    print(f"  one sentence: {1000 * ours:.0f} ms; importing numpy and click: {1000 * bare:.0f} ms")
    share("one sentence", ours, bare, 1.5, 1.2)


def seconds_a_pass(curve):
    times = [point["seconds"] for point in curve if point.get("method") != "sgd"]
    return median(map(float.__sub__, times[1:], times))


def bench_labels(folder, runs):
    print("One iteration with 523 labels: Lithuanian XPOS, from the words and UPOS")
    corpus = folder / "lithuanian.txt"
    with gzip.open(SHARED / "corpora/ud-lt/train.conllu.gz", "rt", encoding="utf-8") as file:
        rows = [line.replace(" ", "_").split("\t") for line in file if not line.startswith("#")]
    lines = [f"{row[1]} {row[3]} {row[4]}\n" if row[0].isdigit() else row[0] for row in rows]
    corpus.write_text("".join(line for line in lines if line.endswith("\n")), encoding="utf-8")
    peer = peer_train(folder, "lbfgs", {"max_iterations": runs + 1}, corpus=corpus)
    ours = train(folder, "--threads", 1, "--max-iter", 24, corpus=corpus)
    theirs, ours = seconds_a_pass(peer.curve), seconds_a_pass(ours.curve)
    print(f"  CRFsuite {theirs:.2f} s, crftag {ours:.3f} s")
    ratio("one thread", theirs, ours, 10, 25)


def bench_stopping(folder, _):
    print("The default stop against a run to a tolerance of 1e-5, with the default template")
    corpora, rare = SHARED / "corpora", folder / "rare.txt"
    text = gzip.decompress((corpora / "wnut17/train.txt.gz").read_bytes()).decode()
    rare.write_text(re.sub(r"\t[BI]-(?!product)\S+", "\tO", text), encoding="utf-8")
    ways = {
        "wnut17, products only (99% O)": [rare],
        "wnut17": [corpora / "wnut17/train.txt.gz"],
        "ud-lt": [corpora / "ud-lt/train.conllu.gz"],
        "uner-zh names": [corpora / "uner-zh/train.iob2.gz"],
        "ud-ewt": [corpora / "ud-ewt/train.conllu.gz"],
        "conll2002-es": [corpora / "conll2002-es/train.txt.gz"],
    }
    for name, corpus in ways.items():
        command = [*CRFTAG, "train", *corpus, "-m", folder / "ours.crf", "--json"]
        quick, long = (
            json.loads(run(command + more).output) for more in ([], ["--tolerance", 1e-5])
        )
        above = quick["objective"] / long["objective"] - 1
        print(
            f"  {name}: {quick['iterations']} passes, {above:.3%} above {long['iterations']} passes"
        )


def bench_numpy(folder, _):
    print("Without a compiler, on NumPy (one run)")
    done = train(folder, "--threads", 1, kernels="numpy")
    print(f"  training: {summary([done])}, objective {done.result['objective']:.1f}")
    tokens = million_tokens(folder)
    command = [
        *CRFTAG,
        "predict",
        "-m",
        folder / "ours.crf",
        "--threads",
        1,
        folder / "million.txt",
    ]
    done = run(command, {"CRFTAG_KERNELS": "numpy"}, into=folder / "tagged.txt")
    print(f"  tagging {tokens:,} tokens: {summary([done])}")


PARTS = {
    "predict": bench_predict,
    "labels": bench_labels,
    "sgd": bench_sgd,
    "stopping": bench_stopping,
    "numpy": bench_numpy,
    "train": bench_train,  # last, since the plot's imports would count in later peaks of memory
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        for name, part in PARTS.items():
            if name in (arguments.parts or PARTS):
                part(Path(folder), arguments.runs)


if __name__ == "__main__":
    main()
