"""The settings of a training run, and the resources that it may use."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from numbers import Integral, Real
from typing import Any

from crftag.errors import SettingsError
from crftag.training.optimizers import OPTIMIZERS, UNPENALIZED

PAIRS = ("auto", "seen", "all")
LEARNT_SCHEMES = ("corpus", "iob2", "ioe2", "iobes", "bilou", "bmes", "iob1", "ioe1", "none")
CORPUS_SCHEMES = (*LEARNT_SCHEMES[1:], "io", "grobid")


@dataclass(frozen=True)
class Settings:
    """The options that affect the model. They are stored in it.

    max_iter: the maximum number of passes over the corpus. None is the optimiser's default.
    tolerance: L-BFGS stops when the estimated relative distance to the minimum is below this.
    patience: with a dev set, stop after this many iterations without a better score.
    learn_scheme: the scheme in which span labels are learnt; `corpus` keeps their own.
    scheme: that of the corpus's labels. None detects it.
    unknown_label: the label of a token whose label is not known.
    recall_bias: a number, or `auto` to choose it on held-out sentences. None is 0.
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
    scheme: str | None = None
    recall_bias: float | str | None = None

    def __post_init__(self) -> None:
        self._check_choice("optimizer", tuple(OPTIMIZERS))
        self._check_choice("pairs", PAIRS)
        self._check_choice("learn_scheme", LEARNT_SCHEMES)
        if self.scheme is not None:
            self._check_choice("scheme", CORPUS_SCHEMES)
        for name in ("l1", "l2", "tolerance"):
            self._check_range(name, float, 0, 1e12)
        self._check_range("patience", int, 1)
        self._check_range("min_count", int, 1)
        self._check_range("seed", int, 0)
        if self.max_iter is not None:
            self._check_range("max_iter", int, 0)
        if self.hash_bits is not None:
            self._check_range("hash_bits", int, 1, 30)
        if self.recall_bias not in (None, "auto"):
            from crftag.model.parameters import checked_bias

            object.__setattr__(self, "recall_bias", checked_bias(self.recall_bias))
        if not isinstance(self.unknown_label, str | None):
            raise SettingsError(f"unknown_label must be text, not {self.unknown_label!r}")
        if self.optimizer in UNPENALIZED and (self.l1 or self.l2):
            raise SettingsError(
                f"the {self.optimizer} takes no penalty",
                "Leave out l1 and l2, or use another optimizer.",
            )

    @staticmethod
    def resolve(defaults: Mapping[str, Any], given: Mapping[str, Any]) -> Settings:
        """Return the defaults, overridden by the given values that are not None."""
        known = [field.name for field in fields(Settings)]
        for name in given.keys() - set(known):
            raise SettingsError(f"there is no setting {name!r}", f"Choose from {', '.join(known)}.")
        chosen = {name: value for name, value in given.items() if value is not None}
        if {**defaults, **chosen}.get("optimizer") in UNPENALIZED:
            defaults = {**defaults, "l1": 0.0, "l2": 0.0}
        return Settings(**{**defaults, **chosen})

    @property
    def passes(self) -> int:
        return OPTIMIZERS[self.optimizer].passes if self.max_iter is None else self.max_iter

    @property
    def runs_to_convergence(self) -> bool:
        return OPTIMIZERS[self.optimizer].converges and self.max_iter is None

    def to_json(self) -> dict[str, Any]:
        settings = asdict(self)
        del settings["scheme"]  # The model's labels record it.
        if self.recall_bias is None:
            del settings["recall_bias"]  # so that such a model keeps the bytes of format 1
        return settings

    def _check_choice(self, name: str, choices: tuple[str, ...]) -> None:
        if (value := getattr(self, name)) not in choices:
            raise SettingsError(f"{name} cannot be {value!r}", f"Choose from {', '.join(choices)}.")

    def _check_range(self, name: str, kind: type, least: float, most: float = math.inf) -> None:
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
    """What a run may use. None of it affects the model.

    max_memory: bytes of extracted features to keep in memory; the rest go to files in `temp_dir`.
    """

    threads: int | None = None
    max_memory: int | None = None
    temp_dir: str | None = None
