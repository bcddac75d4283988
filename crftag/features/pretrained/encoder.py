"""A frozen pretrained encoder, which gives each token a vector in the context of its sentence."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, pairwise

import numpy as np

from crftag import notices
from crftag.errors import ModelError
from crftag.features.pretrained import sentence_cache
from crftag.features.pretrained.checkpoint import Checkpoint, digest
from crftag.features.pretrained.engine import Engine
from crftag.features.pretrained.pieces import add_by_token, windows
from crftag.kernels.arrays import Floats, offsets_of

# Their pieces are part of the fingerprint in saved models, so they must not change.
_PROBES = ("Élan", "STRASSE", "don't", "3.14", "北京", "Київ")
_opening = threading.Lock()


@lru_cache(maxsize=2)
def _engine(checkpoint: Checkpoint, layer: int) -> tuple[Engine, str]:
    """Return an engine, which all of a process's streams share, and its vocabulary's digest."""
    engine = Engine(checkpoint, layer)
    vocabulary = sorted(engine.tokenizer.get_vocab().items())
    return engine, digest([vocabulary, engine.splitter.split(_PROBES)])


class Encoder:
    """layer: whose output is taken, counted from 1. By default it is two thirds of the way up.

    fingerprint: hashes of the network and the vocabulary. If one is given, they must match it.
    """

    def __init__(
        self,
        name: str,
        revision: str | None = None,
        layer: int | None = None,
        fingerprint: str | None = None,
    ) -> None:
        with _opening:
            try:
                checkpoint = Checkpoint.find(name, revision)
            except ModelError as error:
                if fingerprint is None or error.source is None:
                    raise
                problem = f"cannot open the model's encoder: {error.problem}"
                remedy = f"{error.remedy} Give a copy in another place with --encoder."
                raise ModelError(problem, remedy, name) from None
            if fingerprint and not fingerprint.startswith(checkpoint.network_digest):
                raise _differs(name, "weights")
            self.revision = checkpoint.revision
            self.layer = layer or max(round(checkpoint.layers * 2 / 3), 1)
            if self.layer > checkpoint.layers:
                problem = f"the encoder has no layer {layer}"
                raise ModelError(problem, f"Choose from 1 to {checkpoint.layers}.", name)
            self._engine, vocabulary = _engine(checkpoint, self.layer)
        self.fingerprint = f"{checkpoint.network_digest}-{vocabulary}"
        if fingerprint not in (None, self.fingerprint):
            raise _differs(name, "word pieces")
        self.width = self._engine.width

    def encode(self, sentences: Sequence[Sequence[str]], threads: int) -> Floats:
        """Return (T, D): for each token, the mean of the vectors of its pieces."""
        cache = sentence_cache.active()
        if cache is None:
            return self._encode(sentences, threads)
        keys = [digest([self.fingerprint, self.layer, tokens]) for tokens in sentences]
        new = {key: tokens for key, tokens in zip(keys, sentences, strict=True) if key not in cache}
        vectors = self._encode(list(new.values()), threads)
        bounds = offsets_of([len(tokens) for tokens in new.values()])
        for key, (start, end) in zip(new, pairwise(bounds), strict=True):
            cache.add(key, vectors[start:end])
        return cache.read(keys).reshape(-1, self.width)

    def _encode(self, sentences: Sequence[Sequence[str]], threads: int) -> Floats:
        engine = self._engine
        pieces = engine.splitter.split(list(chain.from_iterable(sentences)))
        counts = np.array([len(each) for each in pieces], np.int64)
        ids, owners = list(chain.from_iterable(pieces)), np.repeat(np.arange(len(pieces)), counts)
        bounds = offsets_of(counts)[offsets_of([len(each) for each in sentences])].tolist()
        places = [
            window
            for start, end in pairwise(bounds)
            for window in windows(start, end, engine.window)
        ]
        sums = np.zeros((len(pieces), self.width), np.float32)
        with notices.progress_bar("Encoding", " pieces", len(ids), scaled=True, delay=1) as bar:
            for number, vectors in engine.run([ids[w.start : w.stop] for w in places], threads):
                start, _, first, last = places[number]
                add_by_token(sums, owners[first:last], vectors[first - start : last - start])
                bar.update(last - first)
        sums /= np.maximum(counts, 1).astype(np.float32)[:, None]
        return sums


def _differs(name: str, part: str) -> ModelError:
    return ModelError(
        f"this is not the encoder that the model was trained with: the fingerprint of its {part} "
        "differs",
        "Give that encoder with --encoder; `crftag inspect` names it.",
        name,
    )
