"""What a user of python-crfsuite writes to train and tag with the usual chunking features.

python benchmarks/peer.py train CORPUS MODEL ALGORITHM [PARAMETERS_AS_JSON [OBJECTIVE_TO_STOP_AT]]
python benchmarks/peer.py tag MODEL FILE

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


def features(rows):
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
        trainer.append(features(rows), [row[-1] for row in rows])
    trainer.began, trainer.goal = time.perf_counter(), float(goal)
    trainer.train(model)
    trainer.report()


def tag(model, path):
    tagger = pycrfsuite.Tagger()
    tagger.open(model)
    for rows in sentences(path):
        labels = tagger.tag(features(rows))
        lines = (f"{' '.join(row)} {label}\n" for row, label in zip(rows, labels, strict=True))
        sys.stdout.write("".join(lines) + "\n")


if __name__ == "__main__":
    {"train": train, "tag": tag}[sys.argv[1]](*sys.argv[2:])
