"""`crftag check`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from itertools import groupby
from typing import TYPE_CHECKING

import click

from crftag.cli import options
from crftag.cli.messages import print_json, say
from crftag.cli.options import reading_options
from crftag.corpus.layout import Layout, ReadOptions
from crftag.display import counted, printable, table
from crftag.errors import CorpusError

if TYPE_CHECKING:
    from crftag.analysis.label_errors import LabelError
    from crftag.corpus.checking import CorpusCounts, Finding, Overlap

_SHOWN_LABELS = 40
_SHOWN_PROBLEMS = 10


@click.command()
@options.files("paths", metavar="FILE...", required=True)
@click.option(
    "--against",
    metavar="TRAIN",
    multiple=True,
    help="Compare with a training corpus: unknown words, unseen labels, shared sentences.",
)
@options.optional_model("List suspected label errors, using this model.")
@options.encoder_copy
@click.option(
    "--doubts",
    type=click.IntRange(min=1),
    default=20,
    metavar="N",
    show_default=True,
    help="How many suspected label errors to list.",
)
@options.scheme
@reading_options
@options.threads
@options.as_json
@options.quiet
def command(
    paths: tuple[str, ...],
    against: tuple[str, ...],
    model_path: str | None,
    encoder: str | None,
    doubts: int,
    scheme: str | None,
    threads: int | None,
    as_json: bool,
    reading: ReadOptions,
) -> None:
    """Show how a corpus is read, and list its problems.

    The exit status is 1 only if the corpus cannot be read; problems are listed by line.
    """
    from crftag.corpus.checking import CorpusCounts
    from crftag.labels.corpus_scheme import reading_notes

    corpus, suspects = CorpusCounts(bool(against), scheme), None
    if model_path is None:
        options.refuse_without_model(encoder)
        _count(corpus, paths, reading)
    else:
        suspects = _find_label_errors(corpus, paths, reading, model_path, encoder, doubts, threads)
    if not corpus.sentences:
        raise CorpusError(
            "there are no sentences", "Check that this is the intended file.", paths[0]
        )
    training = _count(CorpusCounts(digests=True), against, reading) if against else None
    problems = corpus.problems(training)
    if scheme is None and corpus.scheme == "none":
        for note in reading_notes(list(corpus.labels.counts), "none"):
            say(note)
    overlap = None if training is None else corpus.overlap(training)
    if as_json:
        layout = next(iter(corpus.layouts.values()))
        report = {
            "format": layout.format,
            "encoding": layout.encoding,
            "layout": layout.describe(),
            "sentences": corpus.sentences,
            "tokens": corpus.tokens,
            "labels": dict(corpus.labels.counts.most_common()),
            "scheme": corpus.scheme,
            "problems": [asdict(problem) for problem in problems],
        }
        if corpus.texts:
            types = dict(corpus.types.most_common())
            report |= {"texts": corpus.texts, "types": types, "left_out": dict(corpus.left_out)}
        if overlap is not None:
            report["against"] = asdict(overlap)
        if suspects is not None:
            report["doubts"] = [_as_json(error) for error in suspects]
        print_json(report)
    else:
        sections = [_summary(corpus), _labels(corpus), _overlap(overlap), _problems(problems)]
        click.echo("\n\n".join(filter(None, [*sections, _label_errors(suspects)])))


def _count(corpus: CorpusCounts, paths: tuple[str, ...], reading: ReadOptions) -> CorpusCounts:
    from crftag.corpus.reading import read

    for block in read(paths, replace(reading, unlabelled=reading.raw)):
        corpus.add(block)
    return corpus


def _find_label_errors(
    corpus: CorpusCounts,
    paths: tuple[str, ...],
    reading: ReadOptions,
    model_path: str,
    encoder: str | None,
    count: int,
    threads: int | None,
) -> list[LabelError]:
    """Count and tag in one pass, since a pipe can be read only once."""
    from crftag.analysis.label_errors import label_errors
    from crftag.tagging.tagger import Tagger

    tagger = Tagger.load(model_path, encoder=encoder)
    blocks = tagger.read(paths, reading, "required")
    return label_errors(tagger, (corpus.add(block).sentences for block in blocks), count, threads)


def _as_json(error: LabelError) -> dict[str, object]:
    members = error._asdict()
    return {"file": members.pop("source"), **members}


def _label_errors(suspects: list[LabelError] | None) -> str:
    if not suspects:
        return "" if suspects is None else "The model agrees with every label."
    rows = [
        [
            f"{error.source}:{error.line}",
            error.word,
            error.label,
            f"{error.probability:.4f}",
            error.suggestion,
            f"{error.suggestion_probability:.4f}",
        ]
        for error in suspects
    ]
    header = ["line", "word", "label", "p", "model's label", "p"]
    return "Suspected label errors, least probable first:\n" + table([header, *rows], "<<<><>")


def _summary(corpus: CorpusCounts) -> str:
    lines = [
        f"{printable(str(name))}: {layout.describe()}" for name, layout in _shown(corpus.layouts)
    ]
    if corpus.texts:
        from crftag.corpus.gold_spans import left_out_note

        spans, types = counted(corpus.types.total(), "span"), counted(len(corpus.types), "type")
        lines.append(f"{counted(corpus.texts, 'text')} with {spans} of {types}")
        lines += filter(None, [printable(left_out_note(corpus.left_out))])
    counts = [
        counted(corpus.sentences, "sentence"),
        counted(corpus.tokens, "token"),
        counted(len(corpus.words.counts), "distinct word"),
        counted(len(corpus.labels.counts), "label"),
    ]
    return "\n".join([*lines, f"{', '.join(counts)}; scheme: {corpus.scheme}"])


def _labels(corpus: CorpusCounts) -> str:
    counts = corpus.labels.counts
    rows = [
        [label, f"{count:,}", f"{count / corpus.tokens:.2%}"]
        for label, count in counts.most_common(_SHOWN_LABELS)
    ]
    more = len(counts) - len(rows)
    text = table([["label", "tokens", "share"], *rows], "<>>") if rows else ""
    return text + (f"\n... and {more:,} more; --json lists all" if more else "")


def _overlap(overlap: Overlap | None) -> str:
    if overlap is None:
        return ""
    return (
        f"Against the training corpus: {overlap.unknown_word_rate:.2%} unknown words,"
        f" {counted(len(overlap.unseen_labels), 'unseen label')},"
        f" {counted(overlap.shared_sentences, 'sentence')} in both"
    )


def _problems(problems: list[Finding]) -> str:
    lines = [f"{counted(len(problems), 'problem')}:" if problems else "No problems found."]
    counts: Counter[str] = Counter()
    for problem in problems:
        counts[problem.kind] += 1
        if counts[problem.kind] <= _SHOWN_PROBLEMS:
            lines.append(printable(f"{problem.file}:{problem.line}: {problem.message}"))
    for kind, count in counts.items():
        if count > _SHOWN_PROBLEMS:
            lines.append(
                f"... and {count - _SHOWN_PROBLEMS:,} more of kind {kind}; --json lists all"
            )
    return "\n".join(lines)


def _shown(layouts: Mapping[str | None, Layout]) -> Iterator[tuple[str | None, Layout]]:
    """A folder may have thousands of documents, which are all read alike, so they share a line."""
    for (of_folder, _), group in groupby(
        layouts.items(), lambda each: (each[1].file_format.read_folder, each[1].describe())
    ):
        files = list(group)
        if of_folder and len(files) > 1:
            yield f"{files[0][0]} and {len(files) - 1:,} more", files[0][1]
        else:
            yield from files
