"""A training job: everything about a run except its data."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from crftag.corpus.layout import Column, ReadOptions
from crftag.corpus.tokenizer import Tokenizer
from crftag.errors import SettingsError
from crftag.features.template.loading import load_template
from crftag.features.template.template import Template
from crftag.files import FilePath
from crftag.labels.encoding import learnt_scheme_for
from crftag.labels.parts import Splitter
from crftag.model.lemmas import Lemmatizer
from crftag.model.parameters import Parameters, Switches
from crftag.tagging.tagger import runnable
from crftag.training.events import Progress
from crftag.training.optimizers import LBFGS_HISTORY, UNPENALIZED
from crftag.training.optimizers.interface import MarginOptions
from crftag.training.settings import Resources, Settings


@dataclass(frozen=True, eq=False)
class Job:
    """init: a model to continue.
    switches: None takes them from the template's dialect.
    splitter: gives the parts of a label, in place of the rule in the settings.
    history: the number of corrections that L-BFGS keeps.
    interrupted: polled often. If it returns True, the run ends with the best weights so far.
    reading: how to read the corpus, which also settles the model's tokenizer.
    given: the settings that the user gave, which hold for every layer.
    continues_template: whether the template is that of `init`.
    lemmas: what the labels mean, if they are edits.
    compact: make the smallest model that tags as well.
    """

    template: Template
    settings: Settings
    resources: Resources = field(default_factory=Resources)
    init: Parameters | None = None
    switches: Switches | None = None
    splitter: Splitter | None = None
    history: int = LBFGS_HISTORY
    margin: MarginOptions = field(default_factory=MarginOptions)
    progress: Progress | None = None
    interrupted: Callable[[], bool] = lambda: False
    reading: ReadOptions = field(default_factory=ReadOptions)
    given: Mapping[str, Any] = field(default_factory=dict)
    continues_template: bool = False
    lemmas: Lemmatizer | None = None
    compact: bool = False

    @property
    def dev_reading(self) -> ReadOptions:
        """How to read a dev set. `fit` splits its texts again once the tokenizer is known."""
        tokenizer = self.reading.tokenizer or Tokenizer()
        return replace(self.reading, tokenizer=tokenizer, scoring=True, written=False)

    @property
    def columns(self) -> tuple[Column, ...]:
        """The input columns, counted as a model that is being continued counts them."""
        init = self.init
        return init.columns if init and init.template is self.template else self.template.columns

    @property
    def learns_spans(self) -> bool:
        """Whether the template or the settings name a scheme in which to learn spans."""
        wanted = self.settings.learn_scheme
        if wanted == "corpus":
            wanted = str(self.template.training.get("learn_scheme", "none"))
        return wanted != "none"


def build_job(
    template: Template | FilePath | None,
    given: Mapping[str, Any],
    reading: ReadOptions,
    resources: Resources,
    init: Parameters | None = None,
    encoder: str | None = None,
    vectors: str | None = None,
) -> Job:
    """Return the job for a user's options.

    The `given` settings override those of a model to continue, which override the template's.
    """
    continued = template is None and init is not None
    if template is None and init is not None:
        template = init.template or Template.for_attributes()
    elif reading.holds_features:
        if template is not None:
            raise SettingsError("CRFsuite's lines hold their own features", "Give no template.")
        template = Template.for_attributes()
    elif not isinstance(template, Template):
        template = load_template("default" if template is None else template)
    settings, layers = settings_for(template, given, init), tuple(template.layers)
    if not layers and init is not None and init.layout is not None:
        layers = tuple(each.spelt for each in init.layout.layers)
    if vectors is not None:
        template = template.with_vectors(vectors)
    if encoder is not None:
        template = template.with_encoder(encoder)
    tokenizer = None if init is None else runnable(init.tokenizer)
    reading = replace(reading, tokenizer=tokenizer, training=True)
    if reading.tokenize is None and (tokenizer is None or tokenizer.way != template.tokenize):
        reading = replace(reading, tokenize=template.tokenize)
    if reading.tokenize == "learnt":
        reading = replace(reading, tokenize=None, written=True)
    reading = replace(reading, default_layers=layers, layers_as_inputs=not continued)
    return Job(
        template,
        settings,
        resources,
        init,
        reading=reading,
        given=given,
        continues_template=continued,
    )


def settings_for(template: Template, given: Mapping[str, Any], init: Parameters | None) -> Settings:
    inherited = {} if init is None else _inherited_settings(init)
    settings = Settings.resolve({**template.training, **inherited}, given)
    if init is not None:
        _check_compatible(init, settings)
    return settings


def _inherited_settings(model: Parameters) -> dict[str, Any]:
    """Return the settings with which a continued run minimises the same objective."""
    stored, labels = model.training.get("settings", {}), model.labels
    names = ["pairs", "min_count", "unknown_label", "recall_bias"]
    if stored.get("optimizer") not in UNPENALIZED:
        names += ["l1", "l2"]
    return {
        **{name: stored[name] for name in names if name in stored},
        "parts": labels.parts_rule,
        "beam": model.beam,
        "hash_bits": model.state_index.hash_bits,
        "learn_scheme": "corpus" if labels.learnt_scheme == labels.scheme else labels.learnt_scheme,
    }


def _check_compatible(model: Parameters, settings: Settings) -> None:
    """Refuse settings that would change the meaning of the model's weights."""
    labels = model.labels
    learnt = learnt_scheme_for(labels.scheme, settings.learn_scheme)
    for flag, differs in (
        ("--hash-bits", settings.hash_bits != model.state_index.hash_bits),
        ("--parts", bool(labels.parts) and settings.parts != labels.parts_rule),
        ("--learn-scheme", learnt != learnt_scheme_for(labels.scheme, labels.learnt_scheme)),
    ):
        if differs:
            raise SettingsError(
                f"{flag} differs from that of the model to continue", "Leave it out."
            )
