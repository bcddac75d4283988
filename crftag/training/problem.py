"""From a collected corpus to a problem that an optimiser can solve."""

from __future__ import annotations

from dataclasses import dataclass

from crftag.corpus.layout import Layout
from crftag.features.template import Template
from crftag.kernels.arrays import Floats
from crftag.kernels.batch import Batch
from crftag.parameters import Parameters, Switches
from crftag.training import tallies
from crftag.training.gathering.collecting import LocalCorpus
from crftag.training.optimizers import sgd
from crftag.training.planning.design import Design
from crftag.training.planning.holding import LocalFeatures
from crftag.training.planning.settling import settle
from crftag.training.settings import Settings


@dataclass(frozen=True, eq=False)
class Problem:
    """start: the weights of a model that is being continued."""

    design: Design
    batch: Batch
    spread: sgd.Spread
    start: Floats | None = None


def prepare(
    corpus: LocalCorpus,
    template: Template,
    settings: Settings,
    *,
    layout: Layout | None = None,
    switches: Switches | None = None,
    init: Parameters | None = None,
) -> Problem:
    """Settle the labels and the weights. The collected arrays are reused, and so used up."""
    features = LocalFeatures(corpus.batch)
    design, start = settle(
        corpus, features, template, settings, layout=layout, switches=switches, init=init
    )
    batch = features.batch
    spread = sgd.Spread(
        tallies.moments(batch.state, corpus.state.counts[design.state_order]),
        tallies.moments(batch.transition, corpus.transition.counts[design.transition_order]),
        tallies.vector_moments(batch),
    )
    return Problem(design, batch, spread, start)
