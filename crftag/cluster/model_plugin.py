"""A model on every worker. The scheduler sends a plugin once to each, even if it joins later."""

from __future__ import annotations

from functools import cached_property

from distributed import WorkerPlugin

from crftag.model import model_file
from crftag.tagging.tagger import Tagger


class ModelPlugin(WorkerPlugin):  # type: ignore[misc]
    def __init__(self, model: bytes, constrained: bool) -> None:
        self._model, self._constrained = model, constrained

    @cached_property
    def tagger(self) -> Tagger:
        return Tagger(model_file.from_bytes(self._model), self._constrained)
