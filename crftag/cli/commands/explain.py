"""`crftag explain`: why each label was chosen."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import click

from crftag.cli import options
from crftag.cli.commands.predict import mention_typing, unconstrained
from crftag.cli.messages import mention_slow_kernels
from crftag.cli.options import given_column, reading_options
from crftag.corpus.layout import ReadOptions

if TYPE_CHECKING:
    from crftag.analysis.explanation import Explanation
    from crftag.tagging.tagger import Tagger


@click.command("explain")
@click.argument("files", nargs=-1, metavar="[FILE]...")
@options.model
@click.option(
    "--top",
    type=click.IntRange(min=0),
    metavar="N",
    help="List each token's N most decisive features, and sum the rest.  [default: all]",
)
@click.option("--matrices", is_flag=True, help="Also print the matrices whose product is Z(X).")
@unconstrained
@given_column
@reading_options
@options.as_json
@options.quiet
def command(
    files: tuple[str, ...],
    model_path: str,
    top: int | None,
    matrices: bool,
    unconstrained: bool,
    reading: ReadOptions,
    as_json: bool,
) -> None:
    """Show what each feature adds to each token's label and to the runner-up.

    Reads the FILEs, or standard input, as `predict` does.
    """
    from crftag.analysis.weights import json_text
    from crftag.cli.views import explanation as report
    from crftag.model import model_file
    from crftag.tagging.tagger import Tagger

    tagger = Tagger(model_file.load(model_path), constrained=not unconstrained)
    mention_slow_kernels()
    mention_typing(files)
    opening, printed = '{"sentences": [', False
    for words, explanation in _explained(tagger, files or ("-",), reading, matrices):
        if as_json:
            text = json_text(report.as_data(words, explanation))
            click.echo((", " if printed else opening) + text, nl=False)
        else:
            click.echo("\n" * printed + report.as_text(words, explanation, top))
        printed = True
    if as_json:
        click.echo("]}" if printed else opening + "]}")


def _explained(
    tagger: Tagger, paths: Sequence[str], reading: ReadOptions, matrices: bool
) -> Iterator[tuple[list[str], Explanation]]:
    from crftag.analysis.explanation import explain
    from crftag.features.extraction import Extractor
    from crftag.prediction.stream import read_features

    listing = Extractor(tagger.template)
    for block, summed in read_features(tagger, tagger.extractor(), paths, reading):
        sentences = block.sentences
        words = ["_"] * sentences.tokens if sentences.words is None else sentences.words.to_texts()
        parts = (words[start:end] for start, end in pairwise(sentences.offsets))
        explanations = explain(tagger, sentences, listing.extract(sentences), matrices, summed)
        yield from zip(parts, explanations, strict=True)
