"""The settings of a training run, and the resources that it may use."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from numbers import Integral, Real
from typing import Any

from crftag.errors import SettingsError
from crftag.labels import parts
from crftag.training.optimizers import OPTIMIZERS, UNPENALIZED

PRUNED_PASSES = 10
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
    parts: the rule that splits labels into parts, which share weights. None is `auto`.
    beam: how many labels of a token are considered; 0 is all. None chooses by the number of labels.
    any_optimizer: nobody chose the optimiser, so a run that is pruned may use a quicker one.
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
    parts: str | None = None
    beam: int | None = None
    any_optimizer: bool = field(default=False, compare=False)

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
        if self.beam is not None:
            from crftag.model.parameters import checked_beam

            object.__setattr__(self, "beam", checked_beam(self.beam))
        if self.parts is not None:
            try:
                parts.checked_rule(self.parts)
            except ValueError:
                problem = f"parts must be {parts.EXPECTED_RULE}, not {self.parts!r:.60}"
                raise SettingsError(problem) from None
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
        known = [each.name for each in fields(Settings) if each.compare]
        for name in given.keys() - set(known):
            raise SettingsError(f"there is no setting {name!r}", f"Choose from {', '.join(known)}.")
        chosen = {name: value for name, value in given.items() if value is not None}
        if {**defaults, **chosen}.get("optimizer") in UNPENALIZED:
            defaults = {**defaults, "l1": 0.0, "l2": 0.0}
        stated = {**defaults, **chosen}
        return Settings(
            **stated, any_optimizer=stated.keys().isdisjoint(("optimizer", "tolerance"))
        )

    def when_pruned(self) -> Settings:
        """Return the settings for a pruned run, which by default is a few passes of SGD.

        L-BFGS needs many times as many, to reach the minimum of an objective that is approximate.
        """
        if not self.any_optimizer:
            return self
        passes = PRUNED_PASSES if self.max_iter is None else self.max_iter
        return replace(self, optimizer="sgd", max_iter=passes, any_optimizer=False)

    @property
    def passes(self) -> int:
        return OPTIMIZERS[self.optimizer].passes if self.max_iter is None else self.max_iter

    @property
    def runs_to_convergence(self) -> bool:
        return OPTIMIZERS[self.optimizer].converges and self.max_iter is None

    def to_json(self) -> dict[str, Any]:
        """Leave out what the model records elsewhere, and what format 1 lacks unless it is used."""
        unsaid = ["scheme", "parts", "beam", "any_optimizer"]
        unsaid += ["recall_bias"] if self.recall_bias is None else []
        return {name: value for name, value in asdict(self).items() if name not in unsaid}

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
