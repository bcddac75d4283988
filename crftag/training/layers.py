"""Training a whole model: `fit` for each of its layers, in order."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, tee
from typing import Protocol

import numpy as np

from crftag.corpus.layout import Layer, Layout
from crftag.corpus.sentences import Sentences
from crftag.corpus.treebank import WrittenSentence
from crftag.display import printable
from crftag.errors import CorpusError, SettingsError
from crftag.features.pretrained.sentence_cache import encoding_once
from crftag.features.template.layers import after
from crftag.labels import schemes
from crftag.labels.edits import NO_LEMMA
from crftag.model.lemmas import Lemmatizer
from crftag.model.parameters import Parameters
from crftag.tagging.tagger import Tagger
from crftag.training.data.disk_arrays import MemoryBudget
from crftag.training.data.indexing import Rereadable, with_progress
from crftag.training.data.layer_view import LayerCounts, LayerView, Predicted, check_same_layers
from crftag.training.events import Event, IterationDone, LayerDone, LayerStarted, TrainingStarted
from crftag.training.fit import fit
from crftag.training.held_out import HeldOut, empty_dev_set
from crftag.training.jackknife import jackknifed
from crftag.training.job import Job, settings_for
from crftag.training.problem import LocalData, TrainingData
from crftag.training.settings import Settings

_OF_SPANS = ("recall_bias", "learn_scheme", "scheme")


class Corpus(Protocol):
    """Files or sentences to train on: `LocalSentences` or `ClusterData`."""

    def count_layers(self, job: Job) -> LayerCounts | None:
        """Make a first pass, unless there is only one plain column of labels."""

    def data(self, view: LayerView | None = None) -> TrainingData: ...

    def written(self) -> list[WrittenSentence]:
        """Return the sentences that a tokenizer learns from. It is asked for first, if at all."""


class LocalSentences:
    """A stream, which is kept for further passes only if it has layers."""

    def __init__(self, stream: Iterable[Sentences]) -> None:
        self.stream = stream

    def written(self) -> list[WrittenSentence]:
        from crftag.training.tokenizer import first_sentences

        head, rest = tee(self.stream)
        self.stream = (replace(sentences, written=None) for sentences in rest)
        return first_sentences(head)

    def count_layers(self, job: Job) -> LayerCounts | None:
        rest, seen = iter(self.stream), []
        for sentences in rest:
            seen.append(sentences)
            if len(sentences):
                break
        layered = bool(seen and seen[-1].layers)
        # Popped, so that no block outlives its turn.
        self.stream = chain((seen.pop(0) for _ in range(len(seen))), rest)
        if not layered:
            return None
        counts = LayerCounts()
        counted = with_progress(map(counts.add, self.stream), job.progress)
        self.stream = Rereadable(counted, MemoryBudget.of(job.resources))
        return counts

    def data(self, view: LayerView | None = None) -> TrainingData:
        return LocalData(self.stream if view is None else view.of(self.stream))


def train(corpus: Corpus, job: Job, dev: Iterable[Sentences] | None = None) -> Parameters:
    """Return the model. If the job is interrupted, it has the layers that were begun."""
    job = with_tokenizer(corpus, job)
    counts = corpus.count_layers(job)
    if counts is None:
        if job.template.layers:
            raise no_columns()
        return fit(corpus.data(), job, dev, to_save=True).model()
    with encoding_once(job.resources.temp_dir):
        return LayerTrainer(corpus, counts, job, dev).finish()


def with_tokenizer(corpus: Corpus, job: Job) -> Job:
    """Learn the tokenizer, if the job asks for that, and return the job that stores it."""
    if not job.reading.written:
        return job
    from crftag.training.tokenizer import learn

    if not job.template.reads_text:
        raise SettingsError(
            "the template reads more than words, and a tokenizer gives only those",
            "Leave out --tokenize learnt, or use a template that reads words alone.",
        )
    tokenizer = learn(corpus.written(), job)
    return replace(job, reading=replace(job.reading, tokenizer=tokenizer, written=False))


def no_columns() -> SettingsError:
    return SettingsError(
        "the template trains layers, and this corpus has no columns for them",
        "Give a file with named columns, such as CoNLL-U, or a template without layers.",
    )


class LayerTrainer:
    """Trains the layers one at a time.

    names: of the layers that have labels. left_out: of those that have none.
    """

    def __init__(
        self, corpus: Corpus, counts: LayerCounts, job: Job, dev: Iterable[Sentences] | None
    ) -> None:
        assert counts.layout is not None
        self._corpus, self._counts, self._job, layout = corpus, counts, job, counts.layout
        layers = [each for each in layout.layers if counts.values(each.name) - {NO_LEMMA}]
        self.names = [each.name for each in layers]
        self.left_out = tuple(each.name for each in layout.layers if each not in layers)
        if not layers:
            raise CorpusError(
                f"the corpus has only _ for {printable(', '.join(self.left_out))}",
                "Give a --label-column that has labels.",
            )
        # A column of the template that falls on a layer stands for that layer's predictions.
        places = {each.place: each.name for each in reversed(layout.layers)}
        read = job.template.column_names
        self._columns = {places[x]: read[at] for at, x in enumerate(layout.inputs) if x in places}
        self._inputs = tuple(at for at, x in enumerate(layout.inputs) if x not in places)
        inputs = tuple(layout.inputs[at] for at in self._inputs)
        self._layout = replace(layout, inputs=inputs, layers=tuple(layers))
        self._dev = None if dev is None else _kept(dev, layout, job)
        self._done: list[Parameters] = []
        self._predicted: list[Predicted] = []
        self._dev_predicted: list[Predicted] = []

    def finish(self, settings: Settings | None = None) -> Parameters:
        """Train the remaining layers, the first of them with these settings if they are given."""
        self.train_until(None, settings)
        return self._model(self._done)

    def train_until(self, name: str | None, settings: Settings | None = None) -> None:
        """Train the layers before this one."""
        while len(self._done) < len(self.names) and self.names[len(self._done)] != name:
            if self._done and self._job.interrupted():
                last = self._done[-1]
                result = {**last.training["result"], "stop_reason": "interrupted"}
                self._done[-1] = replace(last, training={**last.training, "result": result})
                return
            job = self.next_job()
            self._train(job if settings is None else replace(job, settings=settings))
            settings = None

    def next_job(self) -> Job:
        """Return the job of the next layer."""
        job, earlier, name = self._job, self.names[: len(self._done)], self.names[len(self._done)]
        old = {} if job.init is None else job.init.by_layer()
        init, template, columns = old.get(name), job.template.layers.get(name), self._columns
        if job.continues_template and init is not None and init.template is not None:
            # It has its own lines for the layers that it followed, and its own dense features.
            columns = dict(zip(old, init.template.earlier, strict=False))
            template = init.template.with_dense_of(job.template)
        template = after(template or job.template, earlier, columns)
        given = job.given
        if not self._has_spans(name) and any(map(self._has_spans, self.names)):
            given = {key: value for key, value in given.items() if key not in _OF_SPANS}
            defaults = {k: v for k, v in template.training.items() if k not in _OF_SPANS}
            template = replace(template, training=defaults)
        if given.get("optimizer") not in (None, template.training.get("optimizer", "lbfgs")):
            # The template's number of passes is for its own optimiser.
            defaults = {k: v for k, v in template.training.items() if k != "max_iter"}
            template = replace(template, training=defaults)
        lemmas = None
        if name in self._counts.lemmas:
            known = None if init is None else init.lemmas
            lemmas, init = (
                Lemmatizer.learn(self._counts.lemmas[name], known),
                init if known else None,
            )
        reading = job.reading
        if self._done:
            reading = replace(reading, tokenize=None, tokenizer=self._done[0].tokenizer)
        settings = settings_for(template, given, init)
        rule = given.get("parts") or template.training.get("parts")
        return replace(
            job,
            template=template,
            settings=settings,
            init=init,
            reading=reading,
            lemmas=lemmas,
            splitter=lemmas.parts_of if lemmas and rule != "none" else None,
        )

    def view(self, job: Job) -> LayerView:
        """Return how the next layer sees the corpus."""
        name = self.names[len(self._done)]
        return LayerView(name, self._inputs, tuple(self._predicted), job.lemmas)

    def dev(self, job: Job) -> Iterator[Sentences] | None:
        """Return the dev set of the next layer, with the labels that the earlier ones give it."""
        if self._dev is None:
            return None
        return replace(self.view(job), earlier=tuple(self._dev_predicted)).of(self._dev)

    def _has_spans(self, name: str) -> bool:
        labels = list(self._counts.labels.get(name, ()))
        return bool(labels) and schemes.detect(labels, tolerant=True) != "none"

    def _train(self, job: Job) -> None:
        layer, report = self._layout.layers[len(self._done)], job.progress
        if report is not None:
            report(LayerStarted(layer.name, len(self._done) + 1, len(self.names), self.left_out))
            job = replace(job, progress=partial(self._report, layer, job))
        view = self.view(job)
        problem = self._corpus.data(view).prepare(job)
        fitted = fit(problem, job, self.dev(job), to_save=True)
        model = self._as_layer(fitted.model(), layer, job)
        if layer.name != self.names[-1] and not job.interrupted():
            ids = jackknifed(problem, job, fitted)
            if ids is not None:
                self._predicted.append(
                    Predicted(HeldOut(problem.structure).labels, ids, job.lemmas)
                )
                self._tag_dev(model, job)
        self._done.append(model)
        if report is not None:
            report(LayerDone(layer.name, len(self.names), model.training["result"]))

    def _tag_dev(self, model: Parameters, job: Job) -> None:
        if (dev := self.dev(job)) is None:
            return
        names: dict[str, int] = {}
        found = []
        tagger = Tagger(model)
        for _, decoded in tagger.tag(dev, threads=job.resources.threads):
            numbers = [names.setdefault(name, len(names)) for name in tagger.names(decoded)]
            found.append(np.array(numbers, np.int32)[decoded.labels])
        self._dev_predicted.append(Predicted(tuple(names), np.concatenate(found), None))

    def _report(self, layer: Layer, job: Job, event: Event) -> None:
        assert job.progress is not None
        if isinstance(event, IterationDone):
            own, done = event.snapshot, [*self._done]

            def snapshot() -> Parameters:
                return self._model([*done, self._as_layer(own(), layer, job)])

            event = replace(event, snapshot=snapshot, layer=layer.name)
        elif isinstance(event, TrainingStarted) and self._done:
            event = replace(event, layouts=(), coverage=(), tokenizer=None)
        job.progress(event)

    def _as_layer(self, model: Parameters, layer: Layer, job: Job) -> Parameters:
        layout = replace(self._layout, label=layer.place, label_name=layer.column, layers=())
        model = replace(model, layout=layout, layer=layer.name, lemmas=job.lemmas)
        if not self._done:
            return model
        return replace(model, chosen_tokenizer=None, known_words=self._done[0].known_words)

    def _model(self, layers: Sequence[Parameters]) -> Parameters:
        first, *later = layers
        assert first.layout is not None
        layout = replace(first.layout, layers=self._layout.layers[: len(layers)])
        return replace(first, layout=layout, later=tuple(later))


def _kept(dev: Iterable[Sentences], corpus: Layout, job: Job) -> Rereadable:
    def checked() -> Iterator[Sentences]:
        source, empty = None, True
        for sentences in dev:
            source = sentences.source
            if len(sentences):
                check_same_layers(corpus, sentences.layout or Layout(), source)
                empty = False
                yield sentences
        if empty:
            raise empty_dev_set(source)

    return Rereadable(checked(), MemoryBudget.of(job.resources))
