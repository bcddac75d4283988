"""`crftag features`: what a template makes of sentences."""

from __future__ import annotations

import sys
from contextlib import nullcontext
from typing import TYPE_CHECKING

import click

from crftag.cli import options
from crftag.cli.messages import say
from crftag.cli.options import reading_options
from crftag.errors import ModelError
from crftag.files import check_output, replacing

if TYPE_CHECKING:
    from crftag.corpus.layout import Layout, ReadOptions
    from crftag.features.template.template import Template


@click.command("features")
@click.argument("paths", metavar="[FILE]...", nargs=-1)
@click.option(
    "-t",
    "--template",
    "template_name",
    metavar="TEMPLATE",
    help="A template file, or the name of a shipped one.  [default: default]",
)
@click.option("-m", "--model", "model_path", metavar="MODEL", help="Use this model's template.")
@click.option("-o", "--output", metavar="FILE", help="Write here and not to standard output.")
@click.option(
    "--output-format",
    type=click.Choice(["text", "jsonl", "crfsuite"]),
    default="text",
    show_default=True,
    help="For reading, a JSON object for each sentence, or CRFsuite's attribute lines.",
)
@reading_options
@options.quiet
def command(
    paths: tuple[str, ...],
    template_name: str | None,
    model_path: str | None,
    output: str | None,
    output_format: str,
    reading: ReadOptions,
) -> None:
    """Show the features that a template makes of each token.

    Reads what `predict` reads, from standard input if no FILE is given:

    \b
      echo "Ana lives in Lima." | crftag features -t ner --format text
    """
    from crftag.corpus.reading import read
    from crftag.features.extraction import Extractor
    from crftag.features.listing import FORMATS, listed

    if template_name is not None and model_path is not None:
        raise click.UsageError("Give -t or -m, not both.")
    template, trained, known = _template(template_name, model_path)
    paths, output = paths or ("-",), None if output == "-" else output
    if output is not None:
        check_output(output, [*paths, *template.files, *filter(None, [model_path])])
    for note in template.notes:
        say(note)
    if output_format == "crfsuite" and template.recipes(transition=True):
        say("CRFsuite has no transitions that depend on the input, so those are left out.")
    extractor, write = Extractor(template), FORMATS[output_format]
    blocks = read(paths, reading, template.columns, labels="optional", trained=trained, known=known)
    with nullcontext(sys.stdout.buffer) if output is None else replacing(output) as file:
        for block in blocks:
            if len(sentences := block.sentences):
                for sentence in listed(template, sentences, extractor.extract(sentences)):
                    file.write(write(sentence, template))
                file.flush()


def _template(
    name: str | None, model_path: str | None
) -> tuple[Template, Layout | None, tuple[str, ...]]:
    """Return the template, and a model's layout and labels."""
    from crftag.features.template.loading import load_template
    from crftag.model.model_file import load

    if model_path is None:
        return load_template("default" if name is None else name), None, ()
    model = load(model_path)
    if model.template is None or model.template.dialect == "attributes":
        remedy = "Its features come named in the input."
        raise ModelError("the model has no template", remedy, model_path)
    return model.template, model.layout, model.corpus_labels
