"""Training a model from Python."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from crftag.api import arguments, corpora
from crftag.api.model import Model, load
from crftag.corpus.reading import read
from crftag.errors import SettingsError
from crftag.features.template.loading import parse_template
from crftag.features.template.template import Template
from crftag.files import FilePath
from crftag.training import layers
from crftag.training.events import (
    Event,
    IterationDone,
    LayerStarted,
    Progress,
    TokenizerStarted,
    TrainingStarted,
)
from crftag.training.job import build_job
from crftag.training.settings import Resources


@dataclass(frozen=True)
class Iteration:
    """One pass over the corpus is done.

    method: the name of an optimiser. L-BFGS starts from a few passes of SGD.
    objective: exact for `lbfgs`; otherwise summed during the pass, while the weights moved.
    dev_score: span F1 on the dev set, or accuracy where labels are not spans.
    seconds: since the first pass began.
    """

    iteration: int
    method: str
    objective: float
    dev_score: float | None
    seconds: float


@dataclass(frozen=True)
class LayerIteration(Iteration):
    """A pass for one layer of a model with layers. Each counts its passes and seconds anew."""

    layer: str


def train(
    corpus: corpora.Corpus,
    template: FilePath | None = None,
    *,
    vectors: FilePath | None = None,
    encoder: FilePath | None = None,
    l1: float | None = None,
    l2: float | None = None,
    optimizer: str | None = None,
    max_iter: int | None = None,
    tolerance: float | None = None,
    pairs: str | None = None,
    min_count: int | None = None,
    hash_bits: int | None = None,
    scheme: str | None = None,
    learn_scheme: str | None = None,
    unknown_label: str | None = None,
    seed: int | None = None,
    recall_bias: float | str | None = None,
    parts: str | Callable[[str], Iterable[str]] | None = None,
    beam: int | None = None,
    compact: bool = False,
    dev: corpora.Corpus | None = None,
    patience: int | None = None,
    init: Model | FilePath | None = None,
    progress: Callable[[Iteration], object] | None = None,
    threads: int | None = None,
    max_memory: int | None = None,
    temp_dir: FilePath | None = None,
    format: str = "auto",
    encoding: str | None = None,
    word_column: int | str | None = None,
    label_column: int | str | Sequence[int | str] | None = None,
    label_names: Sequence[str] | None = None,
    weight_column: int | str | None = None,
    text_column: str | None = None,
    tokenize: str | None = None,
) -> Model:
    """Return a model trained on a path, on several, or on pairs.

    corpus, dev: a pair is (tokens, labels) or (text, spans), with spans of (start, end, type).
    template: a shipped template's name, a path, or the text of a template, containing a newline.
    parts: as `--parts`, or a function that returns the parts of a label.
    progress: called after each pass over the corpus.

    The other arguments are the flags of `crftag train`, and None stands for a flag's default.
    """
    given = {
        "l1": l1,
        "l2": l2,
        "optimizer": optimizer,
        "max_iter": max_iter,
        "tolerance": tolerance,
        "pairs": pairs,
        "min_count": min_count,
        "hash_bits": hash_bits,
        "scheme": None if scheme == "auto" else scheme,
        "learn_scheme": learn_scheme,
        "unknown_label": unknown_label,
        "seed": seed,
        "recall_bias": recall_bias,
        "parts": None if callable(parts) else parts,
        "beam": beam,
        "patience": patience,
    }
    reading = arguments.reading(
        format,
        encoding,
        word_column,
        label_column,
        weight_column,
        tokenize=tokenize,
        text=text_column,
        names=label_names,
    )
    resources = Resources(
        arguments.threads(threads),
        None if max_memory is None else arguments.count("max_memory", max_memory, 0),
        arguments.optional_path("temp_dir", temp_dir),
    )
    start = None
    if init is not None:
        start = (init if isinstance(init, Model) else load(init)).tagger.model
    encoder = arguments.optional_path("encoder", encoder)
    vectors = arguments.optional_path("vectors", vectors)
    job = build_job(_template(template), given, reading, resources, start, encoder, vectors)
    splitter = partial(_parts_of, parts) if callable(parts) else None
    if not isinstance(compact, bool | None):
        raise SettingsError(f"compact must be True or False, not {compact!r:.60}")
    job = replace(job, progress=_reporter(progress), splitter=splitter, compact=bool(compact))
    chosen = job.template
    for note in chosen.notes:
        warnings.warn(note, stacklevel=2)
    reader = partial(read, columns=job.columns)
    held_out = None if dev is None else corpora.labelled(dev, chosen, job.dev_reading, reader)
    data = layers.LocalSentences(corpora.labelled(corpus, chosen, job.reading, reader))
    return Model(layers.train(data, job, held_out))


def _template(given: FilePath | None) -> Template | str | None:
    if isinstance(given, str) and "\n" in given:
        return parse_template(given)
    return arguments.optional_path("template", given)


def _parts_of(splitter: Callable[[str], Iterable[str]], label: str) -> list[str]:
    found: object = splitter(label)
    parts = list(found) if isinstance(found, Iterable) and not isinstance(found, str) else [None]
    if not all(isinstance(part, str) and part for part in parts):
        raise SettingsError(
            f"parts returned {found!r:.60} for the label {label!r:.60}",
            "Return a list of strings that are not empty.",
        )
    return [str(part) for part in parts]


def _reporter(progress: Callable[[Iteration], object] | None) -> Progress:
    if progress is not None and not callable(progress):
        raise SettingsError(f"progress must be a function, not {progress!r:.60}")

    def report(event: Event) -> None:
        if isinstance(event, LayerStarted) and event.note:
            warnings.warn(event.note, stacklevel=6)
        if isinstance(event, TokenizerStarted | TrainingStarted):
            for note in event.notes:
                warnings.warn(note, stacklevel=4)
        if isinstance(event, TrainingStarted):
            for coverage in event.coverage:
                if coverage.other_language:
                    warnings.warn(coverage.warning, stacklevel=4)
        # The event itself holds the run's weights, which a caller's list of them would keep alive.
        if isinstance(event, IterationDone) and progress is not None:
            fields = event.iteration, event.method, event.objective, event.dev_score, event.seconds
            progress(LayerIteration(*fields, event.layer) if event.layer else Iteration(*fields))

    return report
