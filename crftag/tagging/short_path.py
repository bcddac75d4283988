"""Tagging one sentence in one call of a kernel, without the fixed costs of a batch.

It has the batch path's plan and operations, and adds scores in the same order, so the results are
equal to the last bit. Each method returns None for a model or sentence that it leaves to that path.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from crftag import kernels
from crftag.errors import CorpusError, LimitError
from crftag.features import extraction
from crftag.features.operations.context import Scanner
from crftag.features.operations.registry import OPERATIONS
from crftag.features.operations.values import Result, Values, encode_bytes, unescape
from crftag.features.plan import Plan
from crftag.features.template.template import Template
from crftag.kernels.arrays import Ids, offsets_of
from crftag.kernels.recipes import Recipes
from crftag.kernels.sentence_model import Decoding, Features, Source, TokenSpan
from crftag.model.parameters import Parameters
from crftag.normalization import nfc
from crftag.tagging import score_cache
from crftag.tagging.decoder import Decoded, DecodeOptions, Decoder

if TYPE_CHECKING:
    from crftag.kernels.reference.short import SentenceTagger

Found: TypeAlias = tuple[list[str], list[TokenSpan]]  # the labels of a sentence, and their spans


class ShortPath:
    """Threads may share it. Tokens are a list or tuple of strings, or of tuples of the columns."""

    def __init__(self, parameters: Parameters, decoder: Decoder) -> None:
        self._parameters, self._decoder = parameters, decoder
        # Each serves one sentence at a time, and is reused for the words that it has cached.
        self._idle: deque[SentenceTagger] = deque()

    def labels(self, tokens: Any) -> list[str] | None:
        found: list[str] | None = self._run("labels", tokens)
        return found

    def spans(self, tokens: Any) -> Found | None:
        found: Found | None = self._run("spans", tokens)
        return found

    def decode(self, tokens: Any, options: DecodeOptions) -> Decoded | None:
        scores = self._run("scores", tokens)
        return None if scores is None else self._decoder.decode_sentence(scores, options)

    def _run(self, method: str, tokens: Any) -> Any:
        try:
            tagger = self._idle.pop()
        except IndexError:
            if self._model is None:
                return None
            tagger = kernels.short.SentenceTagger(*self._model)
        try:
            return getattr(tagger, method)(tokens)
        except (CorpusError, LimitError):
            return None  # The batch path tells which token an operation has refused.
        finally:
            self._idle.append(tagger)

    @cached_property
    def _model(self) -> tuple[Features, Decoding] | None:
        features = _features(self._parameters)
        return features and (features, self._decoder.for_kernel())


def _features(model: Parameters) -> Features | None:
    template = model.template
    if template is None or template.dialect == "attributes" or template.earlier or model.lemmas:
        return None
    plan = extraction.plan_of(template)
    if plan.dense or plan.state.numeric or (plan.transition and len(model.transition_index)):
        return None
    sources, origins = [], []
    for group in plan.sources:
        if group.chains_ngrams or not (found := _source(group.origin, template, plan)):
            return None
        origin, marks, values = found
        sources.append(Source(origin, 1 + len(group.steps), np.array(marks, np.int32)))
        origins.append(values)

    def fields_of(source: int, values: list[Any]) -> list[Result]:
        fields = extraction.apply(plan.sources[source], origins[source](values))
        if template.normalize:
            return fields
        return [each._replace(items=encode_bytes(each.texts)) for each in map(Values.of, fields)]

    return Features(
        len(template.columns),
        sources,
        fields_of,
        plan.constants,
        *_parts(template, plan, model.weights.shape.stride),
        model.state_index.slots,
        model.state_index.hash_bits,
        model.weights,
        extraction.CACHE_VALUES,
        score_cache.SUMS_BYTES,
    )


def _source(
    origin: Any, template: Template, plan: Plan
) -> tuple[Any, list[tuple[int, int]], Callable[[list[Any]], Result]] | None:
    """Return a source's origin and marks, and what makes its own field from the kernel's values."""
    if isinstance(origin, int):
        return origin, [], _as_text if template.normalize else _as_bytes
    make = OPERATIONS[origin.op].context
    if make is None or not isinstance(scanner := make(origin), Scanner):
        return None
    return scanner.rule, [plan.places[name] for name in scanner.marks], scanner.named or _of_pieces


def _as_text(tokens: list[str]) -> Result:
    return tokens if "".join(tokens).isascii() else [*map(nfc, tokens)]


def _as_bytes(tokens: list[str]) -> Result:
    return [token.encode("utf-8", "surrogatepass").decode("latin-1") for token in tokens]


def _of_pieces(pieces: list[bytes]) -> Result:
    return [unescape(piece.decode("utf-8", "surrogatepass")) for piece in pieces]


def _parts(template: Template, plan: Plan, stride: int) -> tuple[Recipes, Ids]:
    """Return the recipes and parts of `Features`: those in no group, then each group's shifts."""
    groups, rest = score_cache.group_by_window(template, plan, stride)
    members, windows = [rest], [(0, 0, 0)]
    for group in groups:
        for part, shift in enumerate(group.shifts.tolist()):
            members.append(group.members[group.parts == part])
            windows.append((group.source, shift, group.width))
    ends = offsets_of(list(map(len, members)))[1:]
    recipes = score_cache.chosen_recipes(plan.state.recipes, np.concatenate(members))
    return recipes, np.column_stack([ends, windows]).astype(np.int32, order="C")
