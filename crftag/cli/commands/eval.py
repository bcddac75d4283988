"""`crftag eval`: score a model, or any tagger's output."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from crftag.cli import options
from crftag.cli.messages import mention_slow_kernels, print_error, print_json, say
from crftag.cli.options import reading_options
from crftag.corpus.layout import ReadOptions
from crftag.errors import SettingsError

if TYPE_CHECKING:
    from crftag.evaluation.aligned import AlignedScores
    from crftag.evaluation.reports.page_data import ModelSummary
    from crftag.evaluation.scores import Scores
    from crftag.evaluation.scoring import Scoring
    from crftag.tagging.tagger import Tagger


def _threshold(_context: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    """Return a fraction, from `0.9`, `90` or `90%`."""
    if text is None:
        return None
    try:
        value = float(text.removesuffix("%"))
    except ValueError:
        value = -1
    if not 0 <= value <= 100:
        raise click.BadParameter("give a fraction such as 0.9, or a percentage such as 90.")
    return value / 100 if value > 1 or text.endswith("%") else value


@click.command("eval")
@options.files("files", metavar="[FILE | GOLD PREDICTED]")
@options.optional_model("Tag FILE with this model.")
@options.encoder_copy
@options.recall_bias
@options.beam
@click.option("--layer", metavar="NAME", help="The layer to score in full.  [default: the first]")
@options.scheme
@options.strict
@click.option(
    "--errors",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    help="Show the first N errors in context.",
)
@click.option(
    "--aligned",
    is_flag=True,
    help="Score CoNLL-U that may be split differently: tokens, sentences, words and their columns.",
)
@options.as_json
@options.markdown
@click.option("--conlleval", is_flag=True, help="Print in the format of the conlleval script.")
@click.option("--html", metavar="FILE", help="Also write a report as one web page.")
@click.option(
    "--fail-under",
    metavar="X",
    callback=_threshold,
    help="Exit with status 1 if F1 (without spans, accuracy) is below X: 0.9, or 90.",
)
@options.resamples(least=0)
@options.seed
@reading_options
@options.threads
@options.quiet
def command(
    files: tuple[str, ...],
    model_path: str | None,
    encoder: str | None,
    recall_bias: float | None,
    beam: int | None,
    layer: str | None,
    scheme: str | None,
    strict: bool,
    errors: int,
    aligned: bool,
    as_json: bool,
    markdown: bool,
    conlleval: bool,
    html: str | None,
    fail_under: float | None,
    resamples: int,
    seed: int,
    reading: ReadOptions,
    threads: int | None,
) -> int:
    """Score a model, or any tagger's output.

    \b
      crftag eval -m MODEL GOLD     tag the gold file, then score
      crftag eval GOLD PREDICTED    score two files of the same tokens or texts
      crftag eval [FILE]            score one whose last two columns are gold and predicted

    With --aligned the files are CoNLL-U of the same characters, and a model tags the gold file's
    raw text.
    """
    from crftag.evaluation.scoring import Scoring

    paths = files or ("-",)
    _check_usage(paths, model_path, html)
    if model_path is None:
        options.refuse_without_model(encoder, recall_bias, beam)
    options.one_output_format(json=as_json, markdown=markdown, conlleval=conlleval)
    if aligned:
        _check_aligned(paths, model_path, reading)
    if conlleval and errors:
        raise SettingsError("--conlleval cannot show examples", "Leave out --errors.")
    settings = Scoring(scheme, strict, 0 if conlleval and not html else resamples, seed, errors)
    tagger = None
    if model_path is not None:
        from crftag.tagging.tagger import Tagger

        tagger = Tagger.load(model_path, encoder=encoder, recall_bias=recall_bias, beam=beam)
        mention_slow_kernels()
    if aligned:
        found = _score_aligned(paths, tagger, model_path, reading, threads)
        _print_aligned(found, as_json, markdown)
        return 0
    if html:
        from crftag.evaluation.reports.page_data import EXAMPLES

        settings = replace(settings, sample=EXAMPLES)

    if tagger is None:
        scores, summary = _score_files(paths, reading, settings, layer), None
        others = (each.accuracy for name, each in scores.layers.items() if name != scores.layer)
        if not (as_json or reading.label_column) and set(others) == {1}:
            scores = replace(scores, layers={})  # A tagger of one column repeats the others.
    else:
        scores, summary = _score_model(
            tagger, layer, paths[0], reading, settings, threads, bool(html)
        )
    for warning in scores.warnings:
        say(warning)
    if html:
        _write_page(html, scores, summary, [*paths[1:], *filter(None, [model_path]), paths[0]])
    _print(scores, as_json, markdown, conlleval)
    return 0 if fail_under is None else _exit_status(scores, fail_under)


def _check_usage(paths: tuple[str, ...], model_path: str | None, html: str | None) -> None:
    if len(paths) > (2 if model_path is None else 1):
        raise SettingsError(
            "too many files", "Give -m MODEL GOLD, or GOLD PREDICTED, or one FILE with both."
        )
    options.one_stdin(paths)
    if html in ("", "-"):
        raise SettingsError("--html needs a file name", "Give --html report.html.")
    if html is not None:
        from crftag.cli.overwriting import check_replaceable

        check_replaceable(html, "page", "--html", [*paths, *filter(None, [model_path])])


def _score_files(
    paths: tuple[str, ...], reading: ReadOptions, settings: Scoring, layer: str | None
) -> Scores:
    from crftag.cli import predictions
    from crftag.evaluation.scoring import score

    if len(paths) == 1:
        return score(predictions.from_file(paths[0], reading, layer), settings)
    layout, gold = predictions.read_gold(paths[0], reading)
    scores = score(predictions.from_files(layout, gold, paths[1], reading, layer), settings)
    # A tagger fills one column of CoNLL-U and repeats the gold in the others.
    if scores.accuracy == 1 and layout.file_format.overwrites_labels and not reading.label_column:
        hint = "The two files agree throughout. If another column was tagged, give --label-column."
        return replace(scores, warnings=(*scores.warnings, hint))
    return scores


def _score_model(
    tagger: Tagger,
    layer: str | None,
    gold: str,
    reading: ReadOptions,
    settings: Scoring,
    threads: int | None,
    with_summary: bool,
) -> tuple[Scores, ModelSummary | None]:
    from crftag.analysis import evaluate
    from crftag.cli import predictions
    from crftag.evaluation.scoring import score

    tagger = predictions.with_layer(tagger, layer, reading)
    settings = settings.for_model(tagger.scheme)
    if tagger.parameters.storage == "compact":
        say(
            "A compact model has no list of its corpus's words. To score known and unknown words "
            "apart, train without --compact."
        )
    if not with_summary:
        return score(predictions.from_model(tagger, gold, reading, threads), settings), None
    charts = evaluate.new_calibration(tagger), evaluate.new_recall_curve(tagger, settings)
    scores = score(predictions.from_model(tagger, gold, reading, threads, *charts), settings)
    return scores, evaluate.model_summary(tagger.parameters, *charts)


def _check_aligned(paths: tuple[str, ...], model_path: str | None, reading: ReadOptions) -> None:
    if len(paths) == 1 and model_path is None:
        raise SettingsError(
            "--aligned compares two analyses of a text", "Give GOLD PREDICTED, or -m MODEL GOLD."
        )
    if reading.format not in ("auto", "conllu"):
        raise SettingsError("--aligned reads only CoNLL-U", "Leave out --format.")
    usable = {"files", "aligned", "as_json", "markdown", "format", "encoding", "threads", "quiet"}
    if model_path is not None:
        usable |= {"model_path", "encoder", "recall_bias", "tokenize"}
    context = click.get_current_context()
    for option in context.command.params:
        source = context.get_parameter_source(option.name or "")
        if option.name not in usable and source is click.core.ParameterSource.COMMANDLINE:
            raise SettingsError(f"{option.opts[-1]} does not apply to --aligned", "Leave it out.")


def _score_aligned(
    paths: tuple[str, ...],
    tagger: Tagger | None,
    model_path: str | None,
    reading: ReadOptions,
    threads: int | None,
) -> AlignedScores:
    from crftag.evaluation.aligned import Treebank, score

    gold = Treebank.read(paths[0], reading.encoding)
    if tagger is None:
        return score(gold, Treebank.read(paths[1], reading.encoding))
    from crftag.prediction import raw_text

    if not tagger.template.reads_text:
        remedy = "Leave out --aligned, to score it on the gold tokens."
        raise SettingsError(
            "the model reads more than words, so it cannot tag raw text", remedy, model_path
        )
    if tagger.tokenizer.learnt is None:
        say("The model takes each paragraph as one sentence. Train it with --tokenize learnt.")
    return score(gold, raw_text.predicted(tagger, gold, reading.tokenize, threads))


def _print_aligned(scores: AlignedScores, as_json: bool, as_markdown: bool) -> None:
    from crftag.evaluation.reports import markdown, terminal

    if as_json:
        print_json(scores.to_json())
    else:
        click.echo((markdown if as_markdown else terminal).of_aligned(scores))


def _write_page(path: str, scores: Scores, summary: ModelSummary | None, inputs: list[str]) -> None:
    from crftag.evaluation.reports import page
    from crftag.files import name_of, replacing

    title = " on ".join(os.path.basename(name_of(each)) for each in inputs)
    with replacing(path) as file:
        file.write(page.of_scores(scores, title, summary).encode())
    say(f"Wrote {path}")


def _print(scores: Scores, as_json: bool, as_markdown: bool, as_conlleval: bool) -> None:
    if as_json:
        print_json(scores.to_json())
    elif as_markdown:
        from crftag.evaluation.reports import markdown

        click.echo(markdown.of_scores(scores))
    elif as_conlleval:
        from crftag.evaluation.reports import conlleval

        click.echo(conlleval.of_scores(scores))
    else:
        from crftag.evaluation.reports import terminal

        click.echo(terminal.of_scores(scores))


def _exit_status(scores: Scores, threshold: float) -> int:
    # 57 / 100 and 57 in 100 must be equal, whatever their last bits.
    if scores.score >= threshold - 1e-12:
        return 0
    name = "Accuracy" if scores.f1 is None else "F1"
    print_error(f"{name} {100 * scores.score:.6g}% is below the required {100 * threshold:.6g}%.")
    return 1
