"""`crftag features`: the features that a template extracts."""

from __future__ import annotations

import click

from crftag.cli import options
from crftag.cli.messages import say
from crftag.cli.options import reading_options
from crftag.cli.output import check_destination, write_output
from crftag.corpus.layout import ReadOptions
from crftag.errors import ModelError


@click.command("features")
@options.files("paths", metavar="[FILE]...")
@options.template
@options.optional_model("Use this model's template.")
@options.encoder_copy
@options.output
@click.option(
    "--output-format",
    type=click.Choice(["text", "jsonl", "crfsuite"]),
    default="text",
    show_default=True,
    help="Readable text, a JSON object for each sentence, or CRFsuite's attribute lines.",
)
@reading_options
@options.quiet
def command(
    paths: tuple[str, ...],
    template_name: str | None,
    model_path: str | None,
    encoder: str | None,
    output: str | None,
    output_format: str,
    reading: ReadOptions,
) -> None:
    """Show the features that a template extracts for each token.

    Reads what `predict` reads, from standard input if no FILE is given:

    \b
      echo "Ana lives in Lima." | crftag features -t ner --format text
    """
    from crftag.corpus.reading import read, sentences_of
    from crftag.features.extraction import Extractor
    from crftag.features.listing import FORMATS, listed
    from crftag.features.template.loading import load_template
    from crftag.tagging.tagger import Tagger

    if template_name is not None and model_path is not None:
        raise click.UsageError("Give -t or -m, not both.")
    paths = paths or ("-",)
    if model_path is None:
        options.refuse_without_model(encoder)
        template = load_template("default" if template_name is None else template_name)
        blocks = read(paths, reading, template.columns, labels="optional")
    else:
        tagger = Tagger.load(model_path, encoder=encoder)
        template, blocks = tagger.template, tagger.read(paths, reading)
        if template.dialect == "attributes":
            remedy = "Its input lists the features of each token."
            raise ModelError("the model has no template", remedy, model_path)
    check_destination(output, [*paths, *template.files, *filter(None, [model_path])])
    for note in template.notes:
        say(note)
    if output_format == "crfsuite" and template.recipes(transition=True):
        say("CRFsuite has no transitions that depend on the input, so those are left out.")
    extractor, write = Extractor(template), FORMATS[output_format]
    chunks = (
        write(sentence, template)
        for sentences in filter(len, sentences_of(blocks))
        for sentence in listed(template, sentences, extractor.extract(sentences))
    )
    write_output(chunks, output)
