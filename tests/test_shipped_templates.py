"""What the manual promises of the shipped templates."""

import pytest

from crftag.features.template.loading import load_template


@pytest.mark.parametrize("name", ["default", "pos", "ner", "segment", "fields", "ud"])
def test_it_needs_the_word_alone(name):
    template = load_template(name)
    assert template.column_names == ["word"]
    assert not any(field.tables for field in template.fields.values())


@pytest.mark.parametrize("name", ["default", "pos", "ner", "chunk", "segment", "fields", "ud"])
def test_it_tags_each_sentence_on_its_own(name):
    assert load_template(name).look_back == 0
