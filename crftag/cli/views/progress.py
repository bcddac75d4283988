"""The progress bar, log and checkpoints of a training run."""

from __future__ import annotations

import io
import json
import os
import signal
import sys
import time
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Any, TextIO

from crftag import notices
from crftag.cli import signals
from crftag.cli.messages import print_error, say
from crftag.display import counted, printable
from crftag.errors import OutputError
from crftag.features.coverage import Coverage
from crftag.files import in_place
from crftag.labels.parts import described as described_parts
from crftag.model import model_file
from crftag.training.events import (
    Event,
    FoldStarted,
    IterationDone,
    LayerDone,
    LayerStarted,
    ReadProgress,
    TokenizerStarted,
    TrainingStarted,
)

if TYPE_CHECKING:
    from tqdm import tqdm

CHECKPOINT_SECONDS = 180.0
_REASONS = {
    "converged": "Converged after {iterations}",
    "max_iter": "Stopped at the limit of {iterations}",
    "dev": "Stopped after {iterations}, since the dev score stopped improving",
    "interrupted": "Interrupted after {iterations}",
}


def summary(result: Mapping[str, Any], seconds: float) -> str:
    text = _REASONS[result["stop_reason"]].format(
        iterations=counted(result["iterations"], "iteration")
    )
    text += f" ({seconds:.1f} s): objective {result['objective']:,.2f}"
    if "dev_score" in result:
        metric = "F1" if result["dev_metric"] == "f1" else "accuracy"
        score, best = 100 * result["dev_score"], result["best_iteration"]
        text += f", dev {metric} {score:.2f} at iteration {best}"
    return f"{text}."


def say_coverage(coverages: Iterable[Coverage]) -> None:
    for coverage in coverages:
        say(coverage.summary)
        if coverage.other_language:
            print_error(coverage.warning)


class Monitor(ExitStack):
    """Draws the bar, writes the log, saves checkpoints and handles Ctrl-C, SIGTERM and SIGHUP.

    Until there are weights to save, and on the second signal, a signal ends the run at once.
    """

    def __init__(self, partial_path: str, log_path: str | None = None) -> None:
        super().__init__()
        self._partial_path, self._log_path = partial_path, log_path
        self._log: TextIO | None = None
        self._bar: tqdm[Any] | None = None
        self._may_defer = self._signalled = self._saved = False
        self._saved_at = time.monotonic()
        self._layer_began = 0.0

    def __enter__(self) -> Monitor:
        self.enter_context(signals.handling(self._on_signal, signal.SIGINT))
        self.callback(self.close_bar)
        return self

    def _on_signal(self, number: int, _: object) -> None:
        # A terminal that closes may send SIGHUP twice.
        if (self._signalled and number != signals.HANGUP) or not self._may_defer:
            raise KeyboardInterrupt
        self._signalled = True

    def interrupted(self) -> bool:
        return self._signalled

    def __call__(self, event: Event) -> None:
        if isinstance(event, ReadProgress):
            bar = self._open_bar("Reading", " tokens", None) if self._bar is None else self._bar
            if bar is not None:
                bar.update(event.tokens - bar.n)
        elif isinstance(event, TrainingStarted):
            self._begin(event)
        elif isinstance(event, TokenizerStarted):
            say(f"Learning a tokenizer from {counted(event.sentences, 'sentence')}.")
            for note in event.notes:
                say(note)
        elif isinstance(event, FoldStarted):
            if self._bar is not None:
                self._bar.set_postfix_str(f"{event.purpose}, fold {event.fold} of {event.folds}")
        elif isinstance(event, LayerStarted):
            self.close_bar()
            self._layer_began = time.perf_counter()
            if event.note:
                say(event.note)
            if event.layers > 1:
                say(f"Layer {event.number} of {event.layers}: {printable(event.name)}.")
        elif isinstance(event, LayerDone):
            self.close_bar()
            if event.layers > 1 and not self._signalled:
                say(summary(event.result, time.perf_counter() - self._layer_began))
        else:
            self._advance(event)

    def _begin(self, event: TrainingStarted) -> None:
        self.close_bar()
        if self._log_path is not None and not self._may_defer:
            self._log = self._open_log(self._log_path)

        self._saved_at = self._saved_at if self._may_defer else time.monotonic()
        self._may_defer = True
        labels = event.labels
        scheme = "" if labels.scheme == "none" else f" in {labels.scheme}"
        if labels.learnt_scheme != labels.scheme:
            scheme += f", learnt as {labels.learnt_scheme}"
        layouts = f" ({' | '.join(event.layouts)})" if event.layouts else ""
        say(
            f"Read {counted(event.sentences, 'sentence')}, {counted(event.tokens, 'token')} and "
            f"{counted(len(labels.corpus), 'label')}{scheme}{layouts}."
        )
        say_coverage(event.coverage)
        for note in event.notes:
            say(note)
        if event.tokenizer is not None:
            say(f"Raw text will be {event.tokenizer.describe()}.")
        if labels.parts:
            say(f"The labels share {described_parts(labels)}.")
        if event.beam:
            say(f"Pruning to {counted(event.beam, 'label')} for each token; --beam 0 is exact.")
        rate = event.collision_rate
        collisions = f"; about {rate:.1%} of features collide" if rate else ""
        say(
            f"Learning {counted(event.weights, 'weight')} for "
            f"{counted(event.features, 'feature')}{collisions}."
        )
        self._open_bar("Training", " passes", event.passes)

    def _advance(self, event: IterationDone) -> None:
        self._write_log(event)
        status = f"objective {event.objective:,.1f}"
        if event.dev_score is not None:
            status += f", dev {100 * event.dev_score:.2f}"
        if self._bar is not None:
            self._bar.set_postfix_str(status, refresh=event.iteration == 1)
            self._bar.update()
        elif event.dev_score is not None:
            say(f"Iteration {event.iteration}: {status}")
        if time.monotonic() - self._saved_at >= CHECKPOINT_SECONDS:
            try:
                model_file.save(event.snapshot(), self._partial_path)
                self._saved = True
            except OutputError as error:
                print_error(f"{error} Training continues.")
            self._saved_at = time.monotonic()

    def discard_checkpoint(self) -> None:
        """Remove the partial model, if this run wrote it."""
        if self._saved:
            with suppress(OSError):
                os.unlink(self._partial_path)

    def _write_log(self, event: IterationDone) -> None:
        """A log that cannot be written is no reason to lose the run."""
        if self._log is None:
            return
        layer = {} if event.layer is None else {"layer": event.layer}
        line = json.dumps({**layer, **event.to_json(), "seconds": event.seconds})
        try:
            print(line, file=self._log, flush=True)
        except OSError as error:
            print_error(f"{self._log_path}: cannot write: {error.strerror}. Training continues.")
            self._log = None

    def _open_log(self, path: str) -> TextIO:
        if path == "-":
            return sys.stderr
        log = io.TextIOWrapper(in_place(path), "utf-8", newline="\n")

        @self.callback
        def close() -> None:
            with suppress(OSError):  # Closing tries again to write what could not be.
                log.close()

        return log

    def _open_bar(self, title: str, unit: str, total: int | None) -> tqdm[Any] | None:
        if notices.shows_progress():
            self._bar = notices.progress_bar(title, unit, total, scaled=title == "Reading")
        return self._bar

    def close_bar(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None
