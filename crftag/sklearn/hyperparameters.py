"""sklearn-crfsuite's constructor arguments, translated to crftag's settings."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from crftag.api import arguments
from crftag.errors import SettingsError
from crftag.model.parameters import Switches
from crftag.training.optimizers.interface import MarginOptions
from crftag.training.settings import Settings

_SHARED = {
    "algorithm": "lbfgs",
    "min_freq": 0.0,
    "all_possible_states": False,
    "all_possible_transitions": False,
    "verbose": False,
    "model_filename": None,
    "keep_tempfiles": False,
    "threads": None,
}
_ONLINE = {"max_iterations": 100, "epsilon": 0.0}
_CALIBRATION = {
    "calibration_eta": 0.1,
    "calibration_rate": 2.0,
    "calibration_samples": 1000,
    "calibration_candidates": 10,
    "calibration_max_trials": 20,
}
# For each algorithm, its optimiser and the arguments that it takes, with CRFsuite's defaults.
# Without max_iterations, L-BFGS keeps to crftag's own limit. SGD plans its steps for all its
# passes, and with 200 it ends about as near the minimum as CRFsuite's.
_ALGORITHMS: dict[str, tuple[str, dict[str, Any]]] = {
    "lbfgs": (
        "lbfgs",
        {
            "c1": 0.0,
            "c2": 1.0,
            "max_iterations": None,
            "num_memories": 6,
            "epsilon": 1e-5,
            "period": 10,
            "delta": 1e-5,
            "linesearch": "MoreThuente",
            "max_linesearch": 20,
        },
    ),
    "l2sgd": (
        "sgd",
        {"c2": 1.0, "max_iterations": 200, "period": 10, "delta": 1e-6, **_CALIBRATION},
    ),
    "ap": ("perceptron", _ONLINE),
    "pa": ("pa", {**_ONLINE, "pa_type": 1, "c": 1.0, "error_sensitive": True, "averaging": True}),
    "arow": ("arow", {**_ONLINE, "variance": 1.0, "gamma": 1.0}),
}
_ALIASES = {"averaged-perceptron": "ap", "passive-aggressive": "pa"}
_LINE_SEARCHES = ("MoreThuente", "Backtracking", "StrongBacktracking")


@dataclass(frozen=True)
class FitOptions:
    """min_freq: a (feature, label) pair gets a weight if its values sum to at least this.

    epsilon, period, delta: CRFsuite's rules for stopping. history: L-BFGS's corrections.
    """

    settings: Settings
    switches: Switches
    min_freq: float
    epsilon: float
    period: int
    delta: float
    history: int
    margin: MarginOptions
    threads: int | None


def options_of(params: Mapping[str, Any]) -> FitOptions:
    """Return what an estimator's parameters ask for, and refuse those of other algorithms."""
    given = {name: value for name, value in params.items() if value is not None}
    algorithm = str(given.get("algorithm", "lbfgs")).lower()
    algorithm = _ALIASES.get(algorithm, algorithm)
    if algorithm not in _ALGORITHMS:
        raise SettingsError(
            f"algorithm={given['algorithm']!r} is not supported",
            f"Choose from {', '.join(_ALGORITHMS)}.",
        )
    if "trainer_cls" in given:
        raise SettingsError(
            "trainer_cls is not supported, since it would have python-crfsuite do the training",
            "Leave it out. verbose=True and training_log_ report the progress.",
        )
    optimizer, defaults = _ALGORITHMS[algorithm]
    if refused := [name for name in given if name not in defaults and name not in _SHARED]:
        named = " and ".join(f"{name}={given[name]!r}" for name in refused)
        raise SettingsError(
            f"{named} {'is' if len(refused) == 1 else 'are'} not supported with {algorithm}",
            f"It takes {', '.join(defaults)}.",
        )
    chosen = {**_SHARED, **defaults, **given}
    _flag(chosen, "keep_tempfiles")
    _check_step_sizes(chosen)
    if (passes := chosen["max_iterations"]) is not None:
        passes = _whole(chosen, "max_iterations", 0)
        if optimizer == "lbfgs":
            passes = passes or None  # To CRFsuite, 0 means no limit.
    period, delta = _whole(chosen, "period", 0), _number(chosen, "delta", 0, 1e12)
    settings = Settings(
        optimizer,
        l1=_number(chosen, "c1", 0, 1e12),
        l2=_number(chosen, "c2", 0, 1e12),
        max_iter=passes,
        # Once less than delta is left to gain, no period could gain more.
        tolerance=delta if period else 0.0,
        pairs="all" if _flag(chosen, "all_possible_states") else "seen",
        learn_scheme="corpus",
    )
    bigrams = "all" if _flag(chosen, "all_possible_transitions") else "seen"
    return FitOptions(
        settings,
        Switches(boundaries=False, normalize=False, well_formed=False, bigrams=bigrams),
        _number(chosen, "min_freq", -math.inf),
        _number(chosen, "epsilon", 0),
        period,
        delta,
        _whole(chosen, "num_memories", 1),
        _margin_options({**MarginOptions()._asdict(), **chosen}),
        threads_of(chosen["threads"]),
    )


def _check_step_sizes(chosen: Mapping[str, Any]) -> None:
    """These steer CRFsuite's way to the minimum, and not the minimum. crftag takes its own way."""
    if chosen.get("linesearch", _LINE_SEARCHES[0]) not in _LINE_SEARCHES:
        raise SettingsError(
            f"linesearch cannot be {chosen['linesearch']!r}",
            f"Choose from {', '.join(_LINE_SEARCHES)}.",
        )
    for name in ("max_linesearch", *_CALIBRATION):
        _number(chosen, name, 0)


def _margin_options(chosen: Mapping[str, Any]) -> MarginOptions:
    if (pa_type := _whole(chosen, "pa_type", 0)) > 2:
        raise SettingsError(f"pa_type must be 0, 1 or 2, not {pa_type}")
    c, variance, gamma = (_number(chosen, name, 1e-12, 1e12) for name in ("c", "variance", "gamma"))
    flags = _flag(chosen, "error_sensitive"), _flag(chosen, "averaging")
    return MarginOptions(pa_type, c, *flags, variance, gamma)


def threads_of(given: Any) -> int | None:
    """joblib gives each worker of a search its share of the cores in OMP_NUM_THREADS."""
    share = os.environ.get("OMP_NUM_THREADS", "")
    if given is None and share.isdecimal():
        return int(share) or None
    return arguments.threads(given)


def _value(chosen: Mapping[str, Any], name: str, default: float) -> Any:
    """python-crfsuite passes every argument on as text, so a number may be given as text."""
    value = chosen.get(name, default)
    try:
        return float(value) if isinstance(value, str) else value
    except ValueError:
        return value


def _number(chosen: Mapping[str, Any], name: str, least: float, most: float = math.inf) -> float:
    value = _value(chosen, name, least)
    if not isinstance(value, Real) or not least <= float(value) <= most:
        limits = "" if least == -math.inf else f" from {least:g} to {most:g}"
        raise SettingsError(f"{name} must be a number{limits}, not {value!r}")
    return float(value)


def _whole(chosen: Mapping[str, Any], name: str, least: int) -> int:
    value = _value(chosen, name, least)
    # Searches over parameters often give whole numbers as floats.
    whole = isinstance(value, float) and value.is_integer()
    return arguments.count(name, int(value) if whole else value, least)


def _flag(chosen: Mapping[str, Any], name: str) -> bool:
    if chosen[name] not in (False, True):
        raise SettingsError(f"{name} must be True or False, not {chosen[name]!r}")
    return bool(chosen[name])
