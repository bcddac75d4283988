"""What the manual promises of the shipped templates."""

import pytest

from crftag.features.template.loading import load_template, parse_template


@pytest.mark.parametrize("name", ["default", "pos", "ner", "segment", "fields"])
def test_it_needs_the_word_alone(name):
    template = load_template(name)
    assert template.column_names == ["word"]
    assert not any(field.tables for field in template.fields.values())


@pytest.mark.parametrize("name", ["default", "pos", "chunk", "segment", "fields"])
def test_it_tags_each_sentence_on_its_own(name):
    assert load_template(name).look_back == 0


def test_only_the_was_lines_of_ner_read_earlier_text():
    def looking_back(template):
        read = {s.field for line in template.lines for each in line.recipes for s in each.slots}
        return {name for name in read & set(template.fields) if template.fields[name].op == "seen"}

    ner = load_template("ner")
    kept = [line for line in ner.text.splitlines() if not line.startswith("  - was_")]
    assert looking_back(ner)
    assert not looking_back(parse_template("\n".join(kept)))
