import json

from crftag.cli.main import run
from crftag.features.template.loading import SHIPPED, load_template, parse_template


def test_lists_the_shipped_templates(capsys):
    assert run(["template"]) == 0
    rows = [line.split(maxsplit=1) for line in capsys.readouterr().out.splitlines()]
    assert [name for name, _ in rows] == list(SHIPPED)


def test_a_printed_template_is_the_shipped_one(capsys):
    assert run(["template", "ner"]) == 0
    assert parse_template(capsys.readouterr().out).to_stored() == load_template("ner").to_stored()


def test_an_unknown_name_gets_the_nearest(capsys):
    assert run(["template", "nre"]) == 1
    assert '"ner"' in capsys.readouterr().err


def test_prints_the_schema(capsys):
    assert run(["template", "--schema"]) == 0
    assert json.loads(capsys.readouterr().out)["required"] == ["state"]
    assert run(["template", "ner", "--schema"]) == 2
