"""`crftag import`: convert a model of CRF++, Wapiti or CRFsuite."""

from __future__ import annotations

import click

from crftag.cli import options
from crftag.cli.messages import say
from crftag.corpus.layout import ReadOptions
from crftag.display import counted


@click.command("import")
@click.argument("file", metavar="FILE")
@options.new_model
@click.option(
    "--encoding",
    metavar="NAME",
    help="The encoding of the corpus that FILE was trained on.  [default: utf-8]",
)
@options.quiet
def command(file: str, model_path: str, encoding: str | None) -> None:
    """Convert FILE: a text model of CRF++, a model of Wapiti, or a binary model of CRFsuite."""
    from crftag.analysis.inspection import summary
    from crftag.cli.overwriting import check_model_path
    from crftag.model import model_file
    from crftag.model.foreign import exchange

    check_model_path(model_path, [file])
    model = exchange.import_model(file, ReadOptions(encoding=encoding).encoding)
    model_file.save(model, model_path)
    say(
        f"Saved a {exchange.TITLES[model.training['imported_from']]} model of "
        f"{counted(len(model.labels.learnt), 'label')} and "
        f"{counted(summary(model)['size']['weights'], 'weight')} in {model_path}."
    )
    if model.template is None:
        say("It has no template: give it lines of --format crfsuite, or feature dicts in Python.")
