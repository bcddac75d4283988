"""The choices that shape a training run."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from numbers import Integral, Real
from typing import Any

from crftag.errors import SettingsError

OPTIMIZERS = ("lbfgs", "sgd", "perceptron")
PAIRS = ("auto", "seen", "all")
LEARNT_SCHEMES = ("corpus", "iob2", "ioe2", "iobes", "bilou", "bmes", "iob1", "ioe1", "none")


@dataclass(frozen=True)
class Settings:
    """All that bears on the model, which stores them.

    max_iter: the most passes over the corpus. None leaves it to the optimiser.
    tolerance: L-BFGS stops once the objective is estimated to be within this share of its minimum.
    patience: with a dev set, stop after this many iterations without a better score.
    learn_scheme: the scheme in which span labels are learnt; `corpus` keeps their own.
    unknown_label: the label of a token whose label is not known.
    """

    optimizer: str = "lbfgs"
    l1: float = 0.0
    l2: float = 0.1
    max_iter: int | None = None
    tolerance: float = 5e-4
    patience: int = 10
    pairs: str = "auto"
    min_count: int = 1
    hash_bits: int | None = None
    learn_scheme: str = "corpus"
    unknown_label: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        self._choose("optimizer", OPTIMIZERS)
        self._choose("pairs", PAIRS)
        self._choose("learn_scheme", LEARNT_SCHEMES)
        for name in ("l1", "l2", "tolerance"):
            self._bound(name, float, 0, 1e12)
        self._bound("patience", int, 1)
        self._bound("min_count", int, 1)
        self._bound("seed", int, 0)
        if self.max_iter is not None:
            self._bound("max_iter", int, 0)
        if self.hash_bits is not None:
            self._bound("hash_bits", int, 1, 30)
        if not isinstance(self.unknown_label, str | None):
            raise SettingsError(f"unknown_label must be text, not {self.unknown_label!r}")
        if self.optimizer == "perceptron" and (self.l1 or self.l2):
            raise SettingsError(
                "the perceptron takes no penalty", "Leave out l1 and l2, or use another optimizer."
            )

    @staticmethod
    def resolve(defaults: Mapping[str, Any], given: Mapping[str, Any]) -> Settings:
        """Return the settings that were given, where they are not None, over a template's."""
        known = [field.name for field in fields(Settings)]
        for name in given.keys() - set(known):
            raise SettingsError(f"there is no setting {name!r}", f"Choose from {', '.join(known)}.")
        chosen = {name: value for name, value in given.items() if value is not None}
        if {**defaults, **chosen}.get("optimizer") == "perceptron":
            defaults = {**defaults, "l1": 0.0, "l2": 0.0}
        return Settings(**{**defaults, **chosen})

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def _choose(self, name: str, choices: tuple[str, ...]) -> None:
        if (value := getattr(self, name)) not in choices:
            raise SettingsError(f"{name} cannot be {value!r}", f"Choose from {', '.join(choices)}.")

    def _bound(self, name: str, kind: type, least: float, most: float = math.inf) -> None:
        value: Any = getattr(self, name)
        is_number: bool = isinstance(value, Integral if kind is int else Real)
        if not is_number or isinstance(value, bool) or not least <= value <= most:
            noun = "a whole number" if kind is int else "a number"
            limits = f"of at least {least}" if most == math.inf else f"from {least} to {most:g}"
            raise SettingsError(f"{name} must be {noun} {limits}, not {value!r}")
        # 1, 1.0 and numpy.float64(1) must give the same model file.
        object.__setattr__(self, name, kind(value))


@dataclass(frozen=True)
class Resources:
    """What a run may use. None of it bears on the model.

    max_memory: bytes of extracted features to hold; past that they go to files in `temp_dir`.
    """

    threads: int | None = None
    max_memory: int | None = None
    temp_dir: str | None = None
