"""`crftag explain`: why each label was chosen."""

from __future__ import annotations

import click

from crftag.cli import options
from crftag.cli.messages import json_text, mention_slow_kernels, mention_typing
from crftag.cli.options import given_column, reading_options
from crftag.cli.output import check_destination
from crftag.corpus.layout import ReadOptions


@click.command("explain")
@options.files("files", metavar="[FILE]...")
@options.model
@options.encoder_copy
@options.recall_bias
@options.beam
@click.option(
    "--top",
    type=click.IntRange(min=0),
    metavar="N",
    help="List each token's N most influential features, and sum the rest.  [default: all]",
)
@click.option("--matrices", is_flag=True, help="Also print the matrices whose product is Z(X).")
@options.layer
@options.unconstrained
@given_column
@reading_options
@options.as_json
@options.quiet
def command(
    files: tuple[str, ...],
    model_path: str,
    encoder: str | None,
    recall_bias: float | None,
    beam: int | None,
    top: int | None,
    matrices: bool,
    layer: str | None,
    unconstrained: bool,
    reading: ReadOptions,
    as_json: bool,
) -> None:
    """Show what each feature adds to each token's label and to the runner-up.

    Reads the FILEs, or standard input, as `predict` does.
    """
    from crftag.analysis.explanation import explain
    from crftag.cli.views.explanation import as_data, as_text
    from crftag.corpus.reading import sentences_of
    from crftag.features.pretrained.sentence_cache import encoding_once
    from crftag.tagging.tagger import Tagger

    check_destination(None, files or ["-"])
    tagger = Tagger.load(
        model_path,
        constrained=not unconstrained,
        encoder=encoder,
        recall_bias=recall_bias,
        beam=beam,
        layer=layer,
    )
    mention_slow_kernels()
    mention_typing(files)
    click.get_current_context().with_resource(encoding_once())
    opening, printed = '{"sentences": [', False
    for explanation in explain(tagger, sentences_of(tagger.read(files or "-", reading)), matrices):
        if as_json:
            text = json_text(as_data(explanation), controls_only=True)
            click.echo((", " if printed else opening) + text, nl=False)
        else:
            click.echo("\n" * printed + as_text(explanation, top))
        printed = True
    if as_json:
        click.echo("]}" if printed else opening + "]}")
