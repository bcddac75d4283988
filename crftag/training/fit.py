"""Training from sentences to a model."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from crftag.corpus.layout import ReadOptions
from crftag.corpus.sentences import Sentences
from crftag.errors import SettingsError
from crftag.features.template.loading import load_template
from crftag.features.template.template import Template
from crftag.files import FilePath
from crftag.model.parameters import Parameters, Switches
from crftag.training import loop
from crftag.training.data.corpus import collect
from crftag.training.events import Ready
from crftag.training.held_out import DevSet
from crftag.training.loop import Problem, prepare
from crftag.training.settings import Resources, Settings
from crftag.training.structure.structure import Structure
from crftag.training.structure.warm_start import check_settings, inherited_settings

Corpus = Iterable[Sentences]


@dataclass(frozen=True, eq=False)
class Job:
    """init: a model to continue. switches: None takes them from the template's dialect."""

    template: Template
    settings: Settings
    resources: Resources = field(default_factory=Resources)
    watchers: loop.Watchers = field(default_factory=loop.Watchers)
    init: Parameters | None = None
    switches: Switches | None = None


def choose_template(
    name: FilePath | None, reading: ReadOptions, init: Parameters | None = None
) -> Template:
    """Return the template of that name, else that of a model to continue, else one that suits."""
    if name is None and init is not None:
        return init.template or Template.for_attributes()
    if reading.format == "crfsuite":
        if name is not None:
            raise SettingsError("CRFsuite's lines hold their own features", "Give no template.")
        return Template.for_attributes()
    return load_template("default" if name is None else name)


def settings_for(template: Template, init: Parameters | None, given: Mapping[str, Any]) -> Settings:
    """Return the given settings, over those of a model to continue, over the template's."""
    if init is None:
        return Settings.resolve(template.training, given)
    settings = Settings.resolve({**template.training, **inherited_settings(init)}, given)
    check_settings(init, settings)
    return settings


def train(corpus: Corpus, job: Job, dev: Corpus | None = None) -> Parameters:
    """Return the model. `training["result"]["stop_reason"]` tells whether the run was cut short."""
    problem, settings = read(corpus, job), job.settings
    design = problem.design
    held_out = None if dev is None else DevSet.read(design, dev, settings.unknown_label)
    announce(design, problem.batch.sentences, problem.batch.tokens, job)
    objective = loop.objective_of(problem, settings, job.resources.threads)
    steps = loop.optimize(problem, objective, settings)
    outcome = loop.follow(steps, objective, design, settings, held_out, job.watchers)
    del problem, objective
    return design.model(outcome.values, outcome.training)


def read(corpus: Corpus, job: Job) -> Problem:
    collected = collect(
        corpus, job.template, job.settings, job.resources, job.watchers.progress, job.init
    )
    return prepare(
        collected,
        job.template,
        job.settings,
        layout=collected.layout,
        switches=job.switches,
        init=job.init,
    )


def announce(design: Structure, sentences: int, tokens: int, job: Job) -> None:
    if job.watchers.progress is None:
        return
    shape, open_ended = design.shape, job.settings.optimizer == "lbfgs"
    job.watchers.progress(
        Ready(
            sentences,
            tokens,
            len(design.labels.corpus),
            design.labels.scheme,
            design.labels.learnt_scheme,
            shape.state_rows + shape.transition_rows + shape.vector_rows,
            int(np.count_nonzero(design.trainable)),
            job.settings.max_iter if open_ended else loop.most_passes(job.settings),
            design.state.collision_rate,
        )
    )
