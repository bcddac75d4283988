"""`crftag template`: the shipped templates, to read or to start from."""

from __future__ import annotations

import click

from crftag.display import table


@click.command("template")
@click.argument("name", required=False)
@click.option("--schema", is_flag=True, help="Print the JSON Schema of templates, for editors.")
def command(name: str | None, schema: bool) -> None:
    """List the shipped templates, or print the one called NAME.

    To make your own, save one and edit it: crftag template ner > mine.yaml
    """
    from crftag.features.option_types import unknown_name
    from crftag.features.template.loading import SHIPPED, read_text, shipped_path

    if schema and name is not None:
        raise click.UsageError("Give a NAME or --schema, not both.")
    if schema:
        import json

        from crftag.features.template import schema as templates

        click.echo(json.dumps(templates.schema(), indent=2))
    elif name is None:
        # A shipped template opens with a comment that says what it is for.
        texts = {each: read_text(shipped_path(f"{each}.yaml")) for each in SHIPPED}
        rows = [[each, text.splitlines()[0].lstrip("# ")] for each, text in texts.items()]
        click.echo(table(rows, "<<"))
    elif name in SHIPPED:
        click.echo(read_text(shipped_path(f"{name}.yaml")), nl=False)
    else:
        raise unknown_name("template", name, SHIPPED)
