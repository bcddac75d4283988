"""What a user of python-crfsuite writes to train and tag with the usual chunking features.

python benchmarks/peer.py train CORPUS MODEL ALGORITHM [PARAMETERS_AS_JSON [OBJECTIVE_TO_STOP_AT]]
python benchmarks/peer.py tag MODEL FILE [plain|unrolled]

Training prints a line of JSON for each iteration, with the seconds since the features were in
place, and a last one with the seconds of all training.
"""

import gzip
import json
import os
import sys
import time

import pycrfsuite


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


WORD, TAG = 0, 1
SPANS = ["a", "b", "c", "d", "e", "ab", "bc", "cd", "de", "abc", "bcd", "cde"]
LINES = [
    (f"U{'wp'[column]}{span}:", column, [ord(letter) - ord("c") for letter in span])
    for column, spans in ((WORD, [*SPANS[:5], "bc", "cd"]), (TAG, SPANS))
    for span in spans
]


def plain(rows):
    """The features as most people would write them: a loop over the template's lines."""

    def cell(at, column):
        if 0 <= at < len(rows):
            return rows[at][column]
        return f"_B{at}" if at < 0 else f"_B+{at - len(rows) + 1}"

    return [
        [name + "/".join([cell(t + k, column) for k in offsets]) for name, column, offsets in LINES]
        for t in range(len(rows))
    ]


def unrolled(rows):
    """The same features, about as fast as Python can make them."""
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
    began = goal = 0.0

    def message(self, message):
        if self.logparser.feed(message) == "iteration":
            objective = self.logparser.last_iteration["loss"]
            self.report(objective=objective)
            if objective <= self.goal:
                os._exit(0)

    def report(self, **facts):
        print(json.dumps({**facts, "seconds": time.perf_counter() - self.began}), flush=True)


def train(corpus, model, algorithm, parameters="{}", goal="0"):
    trainer = Trainer(algorithm, {"c2": 0.5, "feature.possible_transitions": True})
    trainer.set_params(json.loads(parameters))
    for rows in sentences(corpus):
        trainer.append(unrolled(rows), [row[-1] for row in rows])
    trainer.began, trainer.goal = time.perf_counter(), float(goal)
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
