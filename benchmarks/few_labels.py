"""Plot F1 against the number of labelled texts, with no pretrained model and with each kind.

The rows are those of accuracy.py on the first texts of the fashion corpus. The plot is written to
build/few-labels.png.
"""

from accuracy import ENGLISH_ENCODERS, FASHION, HEADER, measure
from matplotlib.figure import Figure
from timing import ROOT, machine

TEXTS = 1235
SIZES = (75, 150, 300, 600, TEXTS)
SOURCE = ENGLISH_ENCODERS[0]
TIERS = {"--encoder": ("encoder", SOURCE), "--vectors": ("vectors", SOURCE), "no flag": ()}


def plot(curves):
    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.subplots()
    for (name, results), marker in zip(curves.items(), "os^", strict=True):
        axes.semilogx(SIZES, [each.score for each in results], marker=marker, label=name)
        lows, highs = [each.low for each in results], [each.high for each in results]
        axes.fill_between(SIZES, lows, highs, alpha=0.12)
    axes.set(xlabel="labelled texts", ylabel="test F1, with its 95% interval", ylim=(0, 90))
    axes.set_title("Fashion brands, with -t ner")
    axes.set_xticks(SIZES, [f"{size:,}" for size in SIZES])
    axes.minorticks_off()
    axes.grid(axis="y", alpha=0.3)
    axes.legend(loc="lower right")
    (ROOT / "build").mkdir(exist_ok=True)
    figure.savefig(ROOT / "build/few-labels.png", dpi=110)


def main():
    print(machine(), HEADER, sep="\n\n")
    curves = {name: [] for name in TIERS}
    for name, flag in TIERS.items():
        for size in SIZES:
            task = FASHION if size == TEXTS else FASHION._replace(first=size)
            curves[name].append(measure("test", "ner", task, *flag))
            print(curves[name][-1].row(), flush=True)
    plot(curves)


if __name__ == "__main__":
    main()
