"""`crftag export`: write a model for another tool."""

from __future__ import annotations

import sys

import click

from crftag.cli import options
from crftag.cli.messages import say
from crftag.cli.output import write_output
from crftag.display import is_terminal
from crftag.errors import ModelError, SettingsError


@click.command("export")
@options.model
@click.option(
    "--to", "tool", type=click.Choice(["crfsuite"]), required=True, help="The tool to write for."
)
@options.recall_bias
@options.output
@options.quiet
def command(model_path: str, tool: str, recall_bias: float | None, output: str | None) -> None:
    """Write a model for CRFsuite, which then tags as `crftag predict --unconstrained` does.

    Its input is what `crftag features --output-format crfsuite` prints.
    """
    from crftag.cli.overwriting import check_replaceable
    from crftag.model import model_file
    from crftag.model.foreign import exchange

    if output is not None:
        check_replaceable(output, "model", "-o", [model_path])
    elif is_terminal(sys.stdout):
        raise SettingsError("the exported model is binary", "Give -o FILE, or redirect the output.")
    model = model_file.load(model_path).with_recall_bias(recall_bias)
    if model.later or model.lemmas:
        problem = f"the model has {'several layers' if model.later else 'edits for lemmas'}"
        raise ModelError(problem, "CRFsuite holds one layer of plain labels.", model_path)
    try:
        data = exchange.WRITERS[tool](model)
    except ModelError as error:
        raise ModelError(error.problem, error.remedy, model_path) from None
    write_output([data], output)
    if model.recall_bias:
        say(
            f"Its weights include the recall bias of {model.recall_bias:g}, so it gives the same "
            "labels but other probabilities. --recall-bias 0 leaves the bias out."
        )
    learnt, scheme = model.labels.learnt_scheme, model.labels.scheme
    if learnt != scheme:
        say(f"Its labels are in {learnt}, as they were learnt, not in {scheme}.")
