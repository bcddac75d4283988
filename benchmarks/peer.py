"""Train and tag with python-crfsuite on the chunking features: the baseline of speed.py.

python benchmarks/peer.py train CORPUS MODEL ALGORITHM [PARAMETERS_AS_JSON [OBJECTIVE_TO_STOP_AT]]
python benchmarks/peer.py tag MODEL FILE [plain|unrolled]

Training prints one JSON line per iteration, with the seconds since feature extraction ended, and
a final line with the total training time.
"""

import gzip
import json
import os
import sys
import time

import pycrfsuite
from chunking import FEATURES


def sentences(path):
    rows = []
    with (gzip.open if path.endswith(".gz") else open)(path, "rt", encoding="utf-8") as file:
        for line in file:
            if fields := line.split():
                rows.append(fields)
            elif rows:
                yield rows
                rows = []
    if rows:
        yield rows


def plain(rows):
    """Extract the features in the usual way, with a loop over the template's lines."""

    def cell(at, column):
        if 0 <= at < len(rows):
            return rows[at][column]
        return f"_B{at}" if at < 0 else f"_B+{at - len(rows) + 1}"

    return [
        [
            prefix + "/".join([cell(t + k, column) for k in offsets])
            for prefix, column, offsets in FEATURES
        ]
        for t in range(len(rows))
    ]


def unrolled(rows):
    """Extract the same features with the loop unrolled for speed."""
    words, tags = (["_B-2", "_B-1", *(row[k] for row in rows), "_B+1", "_B+2"] for k in (0, 1))
    tokens = []
    for t in range(len(rows)):
        a, b, c, d, e = words[t : t + 5]
        p, q, r, s, u = tags[t : t + 5]
        tokens.append(
            [
                f"Uwa:{a}", f"Uwb:{b}", f"Uwc:{c}", f"Uwd:{d}", f"Uwe:{e}",
                f"Uwbc:{b}/{c}", f"Uwcd:{c}/{d}",
                f"Upa:{p}", f"Upb:{q}", f"Upc:{r}", f"Upd:{s}", f"Upe:{u}",
                f"Upab:{p}/{q}", f"Upbc:{q}/{r}", f"Upcd:{r}/{s}", f"Upde:{s}/{u}",
                f"Upabc:{p}/{q}/{r}", f"Upbcd:{q}/{r}/{s}", f"Upcde:{r}/{s}/{u}",
            ]
        )  # fmt: skip
    return tokens


class Trainer(pycrfsuite.Trainer):
    start_time = stop_at = 0.0

    def message(self, message):
        if self.logparser.feed(message) == "iteration":
            objective = self.logparser.last_iteration["loss"]
            self.report(objective=objective)
            if objective <= self.stop_at:
                os._exit(0)

    def report(self, **fields):
        print(json.dumps({**fields, "seconds": time.perf_counter() - self.start_time}), flush=True)


def train(corpus, model, algorithm, parameters="{}", stop_at="0"):
    trainer = Trainer(algorithm, {"c2": 0.5, "feature.possible_transitions": True})
    trainer.set_params(json.loads(parameters))
    for rows in sentences(corpus):
        trainer.append(unrolled(rows), [row[-1] for row in rows])
    trainer.start_time, trainer.stop_at = time.perf_counter(), float(stop_at)
    trainer.train(model)
    trainer.report()


def tag(model, path, style="unrolled"):
    features = {"plain": plain, "unrolled": unrolled}[style]
    tagger = pycrfsuite.Tagger()
    tagger.open(model)
    for rows in sentences(path):
        labels = tagger.tag(features(rows))
        lines = (f"{' '.join(row)} {label}\n" for row, label in zip(rows, labels, strict=True))
        sys.stdout.write("".join(lines) + "\n")


if __name__ == "__main__":
    {"train": train, "tag": tag}[sys.argv[1]](*sys.argv[2:])
