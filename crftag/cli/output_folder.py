"""`crftag predict --output-dir`: each file into a file of its own, here or on a cluster."""

from __future__ import annotations

import os
import signal
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing, suppress

from crftag import notices
from crftag.cli import signals
from crftag.cli.messages import print_error, say
from crftag.display import counted
from crftag.errors import CrftagError
from crftag.prediction import folder
from crftag.tagging.tagger import Tagger


def tag_into(
    output_dir: str,
    paths: Sequence[str],
    model_path: str,
    tagger: Tagger,
    options: folder.PredictOptions,
    scheduler: str | None,
    threads: int | None,
) -> int:
    """Tag the files that have no output yet, and return the exit status."""
    pairs = folder.file_pairs(paths, output_dir, model_path, options)
    if any(pair.brat for pair in pairs):
        folder.write_configuration(output_dir, tagger)
    done = {pair for pair in pairs if os.path.exists(pair.target)}
    left = [pair for pair in pairs if pair not in done]
    if scheduler is None or not left:
        outcomes = folder.tag_files(tagger, options, left, threads)
    else:
        from crftag.cluster.tagging import tag_files

        outcomes = tag_files(scheduler, tagger.model, options, left, threads)
    with ExitStack() as stack:
        stack.enter_context(signals.handling(signal.default_int_handler))
        stack.callback(folder.remove_partial_files, output_dir, left)
        failed = _count_failures(stack.enter_context(closing(outcomes)), len(left))

    summary = f"Tagged {counted(len(left) - failed, 'file')} into {output_dir}"
    summary += f"; skipped {len(done):,} already there" * bool(done)
    say(summary + f"; {failed:,} failed" * bool(failed) + ".")
    if stale := sum(_is_older(target, model_path, source) for source, target, _ in done):
        say(f"Of those, {stale:,} are older than the model or their input. Delete them to retag.")
    return 1 if failed else 0


def _count_failures(outcomes: Iterable[CrftagError | None], total: int) -> int:
    """Show progress and each error, and return the number of errors."""
    from tqdm import tqdm

    failed, hidden = 0, not notices.shows_progress()
    with tqdm(outcomes, "Tagging", total, leave=False, unit=" files", disable=hidden) as bar:
        for error in bar:
            if error is not None:
                bar.clear()
                print_error(str(error))
                failed += 1
    return failed


def _is_older(target: str, *sources: str) -> bool:
    with suppress(OSError):
        return os.path.getmtime(target) < max(map(os.path.getmtime, sources))
    return False
