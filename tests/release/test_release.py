"""What the first release gave the program in this folder is contained in what it gets today."""

import json
import math
import re
import shlex
import subprocess
import sys
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).parent
RECORDED = json.loads((HERE / "expected/results.json").read_text(encoding="utf-8"))
SURFACE = json.loads((HERE / "expected/surface.json").read_text(encoding="utf-8"))
ACCEPTED = {name: result for name, result in RECORDED.items() if "refused" not in result}

# Absolute and relative. Processors round differently, and training compounds that.
SAVED, TRAINED = 1e-4, 2e-3
TRAINS = re.compile(r"crftag (train|tune) |python (train|progress|estimator)")
TIMES = {"seconds", "time", "featgen_seconds", "training_seconds"}
# A weight that is all but zero on one processor may be zero on another.
NONZERO_COUNTS = {"weights", "active_features"}
# Another version of NumPy may draw other samples from the same seed.
RESAMPLED = set() if np.__version__ == SURFACE["numpy"] else {"interval", "intervals", "p_value"}
DECIMAL = re.compile(r"(-?\d+\.\d+(?:e[-+]\d+)?|\de-\d+)")

# The release lists these flags for these commands and refuses every use: running text has no
# labels, and attribute lines have no words.
RUNNING_TEXT = {"--format text", "--tokenize words", "--tokenize spaces", "--tokenize characters"}
NEVER_ACCEPTED = {
    "crftag train": RUNNING_TEXT,
    "crftag tune": RUNNING_TEXT,
    "crftag eval": RUNNING_TEXT,
    "crftag compare": RUNNING_TEXT,
    "crftag convert": {"--format crfsuite"},
    "crftag features": {"--format crfsuite"},
}


def differences(old, new, tolerance, place=""):
    """Yield where `new` departs from `old`. Objects may gain keys, and numbers may be rounded."""
    key = place.rpartition("/")[2]
    if key in TIMES | RESAMPLED:
        tolerance = math.inf
    if key in NONZERO_COUNTS and isinstance(old, int | float) and tolerance == TRAINED:
        old, tolerance = float(old), 0.02
    if key == "iterations" and isinstance(old, int) and tolerance == TRAINED:
        old, tolerance = float(old), math.inf  # The way to the minimum may be another.
    if isinstance(old, dict) and isinstance(new, dict):
        for name, value in old.items():
            if name in new:
                yield from differences(value, new[name], tolerance, f"{place}/{name}")
            else:
                yield f"{place}/{name} is gone"
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for number, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, tolerance, f"{place}/{number}")
    elif not alike(old, new, tolerance):
        yield f"{place} was {old!r:.200}, and is {new!r:.200}"


def alike(old, new, tolerance):
    if isinstance(old, float) and type(new) in (int, float):
        return abs(old - new) <= tolerance * max(1, abs(old))
    if isinstance(old, str) and isinstance(new, str):
        olds, news = DECIMAL.split(old), DECIMAL.split(new)
        numbers = zip(olds[1::2], news[1::2], strict=True)
        return olds[::2] == news[::2] and all(
            alike(float(a), float(b), tolerance) for a, b in numbers
        )
    return type(old) is type(new) and old == new


@pytest.fixture(scope="module")
def today(tmp_path_factory):
    path = tmp_path_factory.mktemp("release") / "results.json"
    subprocess.run([sys.executable, HERE, path], check=True, timeout=600)
    return json.loads(path.read_text())


def test_the_program_gets_the_results_that_the_release_gave(today):
    faults = []
    for name, old in ACCEPTED.items():
        new = today["results"][name]
        if "--scheduler" in name and not find_spec("distributed"):
            continue
        if isinstance(new, dict) and new.keys() & {"refused", "raised"}:
            faults.append(f"{name}: {new}")
        else:
            tolerance = TRAINED if TRAINS.match(name) else SAVED
            faults += [f"{name}: {each}" for each in differences(old, new, tolerance)][:5]
    assert not faults, "\n".join(faults)


def test_the_program_uses_every_public_name(today):
    assert set(SURFACE["python"]) - set(today["used"]) == set()


def test_every_case_was_recorded_and_ran_to_its_end(today):
    assert today["results"].keys() == RECORDED.keys()
    assert [name for name, result in RECORDED.items() if "raised" in result] == []


@pytest.mark.parametrize("command", [name for name in SURFACE if name.startswith("crftag")])
def test_the_program_uses_every_flag_and_choice(command):
    used = set()
    for name in ACCEPTED:
        words = shlex.split(name)
        if command in (" ".join(words[:2]), words[0] if words[1].startswith("-") else None):
            used |= {*words, *map(" ".join, pairwise(words))}
    assert set(SURFACE[command]) - used == NEVER_ACCEPTED.get(command, set())


@pytest.mark.parametrize(
    ("old", "new", "passes"),
    [
        ({"a": [1, 0.5], "seconds": 0.1}, {"a": [1, 0.50001], "seconds": 9.0, "b": 2}, True),
        ("O\t0.999999", "O\t1.000000", True),
        ({"a": None}, {}, False),
        ({"a": 0.5}, {"a": 0.501}, False),
        ({"seconds": 0.1}, {"seconds": None}, False),
        ([1], [1, 2], False),
        (1, True, False),
        ("O\t0.5", "B\t0.5", False),
        ("O\t0.5", "O\t0.6", False),
    ],
)
def test_the_comparison_passes_only_additions_and_rounding(old, new, passes):
    assert (not list(differences(old, new, SAVED))) == passes
