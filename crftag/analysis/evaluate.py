"""Tagging gold sentences with a model, so that they can be scored."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from crftag.corpus.block import Block
from crftag.corpus.layout import ReadOptions
from crftag.corpus.sentences import Sentences
from crftag.evaluation.calibration import Calibration
from crftag.evaluation.labelled import LabelIds, Labelled
from crftag.evaluation.mistakes import found_in
from crftag.evaluation.recall_curve import RecallCurve
from crftag.evaluation.scoring import Scoring
from crftag.evaluation.sources import not_empty
from crftag.files import FilePath
from crftag.labels import schemes
from crftag.model.known_words import are_known
from crftag.model.parameters import Parameters
from crftag.tagging.decoder import Decoded, DecodeOptions
from crftag.tagging.tagger import Tagger

if TYPE_CHECKING:
    from crftag.evaluation.reports.page_data import ModelSummary

# Features take far more memory than text, and several blocks are being tagged at once.
BLOCK_TOKENS = 3072


def read_gold(tagger: Tagger, path: FilePath, options: ReadOptions) -> Iterator[Block]:
    return not_empty(tagger.read(path, options, "required", BLOCK_TOKENS), path)


def new_calibration(tagger: Tagger) -> Calibration:
    return Calibration("token" if tagger.scheme == "none" else "span")


def new_recall_curve(tagger: Tagger, scoring: Scoring) -> RecallCurve | None:
    """Return None where a bias has no spans to trade."""
    model, scheme = tagger.parameters, scoring.scheme or tagger.scheme
    if scheme == "none" or not model.labels.has_spans_and_gaps:
        return None
    return RecallCurve(model.recall_bias, scheme, scoring.strict)


def tag_gold(
    tagger: Tagger,
    gold: Iterable[Sentences],
    threads: int | None = None,
    calibration: Calibration | None = None,
    recall_curve: RecallCurve | None = None,
) -> Iterator[Labelled]:
    """Yield the sentences with the model's labels, and add them to the charts that are given."""
    biases = () if recall_curve is None else recall_curve.biases
    options = DecodeOptions(confidence=calibration is not None, biases=biases, layers=True)
    for sentences, decoded in tagger.tag(filter(len, gold), options, threads):
        labels = LabelIds.of(tagger.gold(sentences))
        if sentences.whole is not None and tagger.scheme not in ("none", "iob2"):
            # A text's labels are crftag's own, so they are spelt as the model spells its.
            spans = schemes.spans(*labels, sentences.offsets, "iob2")
            labels = LabelIds(
                *schemes.encode(
                    spans, sentences.tokens, sentences.offsets, tagger.scheme, tagger.labels
                )
            )
        labelled = Labelled(
            sentences,
            labels,
            LabelIds(tagger.names(decoded), decoded.labels),
            are_known(tagger.template.words_of(sentences), tagger.parameters),
            layer=tagger.layer,
            layers={
                name: (LabelIds.of(own), LabelIds.of(predicted))
                for name, predicted in decoded.layers.items()
                if (own := tagger.gold_of(sentences, name)) is not None
            },
        )
        if tagger.parameters.lemmas is not None:
            labelled = labelled.as_edits()
        if calibration is not None:
            _calibrate(calibration, labelled, decoded, tagger.scheme)
        if recall_curve is not None:
            recall_curve.add(labelled, decoded.by_bias)
        yield labelled


def _calibrate(calibration: Calibration, labelled: Labelled, decoded: Decoded, scheme: str) -> None:
    if scheme == "none":
        assert decoded.confidence is not None
        calibration.add(decoded.confidence, labelled.predicted.matches(labelled.gold))
    else:
        assert decoded.span_probabilities is not None
        gold_spans, predicted = labelled.spans(scheme, False, {})
        calibration.add(decoded.span_probabilities, found_in(predicted, gold_spans))


def model_summary(
    model: Parameters, calibration: Calibration, recall_curve: RecallCurve | None
) -> ModelSummary:
    """Return what a report shows of a model."""
    from crftag.analysis.inspection import strongest
    from crftag.evaluation.reports.page_data import FEATURES, ModelSummary

    parts = model.weights.parts
    features = strongest(model, FEATURES)
    curve = model.training.get("curve", [])
    labels = model.labels
    learnt_as = None if labels.learnt_scheme == labels.scheme else labels.learnt_scheme
    chain = parts.bigrams, parts.start, parts.end
    return ModelSummary(
        labels.learnt, *chain, features, curve, calibration, learnt_as, recall_curve
    )
