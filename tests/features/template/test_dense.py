"""Adding a dense field to a template of any language, as --vectors and --encoder do."""

import numpy as np
import pytest

from crftag.errors import SettingsError
from crftag.features.operations.resources import word_keys
from crftag.features.template.loading import parse_template
from crftag.features.template.template import Template
from tests.features.extracting import extract

TEMPLATES = {
    "yaml": "state: ['word[0]']",
    "crfpp": "U00:%x[0,0]\nB",
    "wapiti": 'u:%X[0,0]/%m[0,0,"^."]\nb',
}


def with_vectors(template, vectors):
    keys = word_keys(list(vectors))
    table = np.array(list(vectors.values()), np.float32)[keys.argsort()]
    field = template.dense_field("vectors", {"file": "v.txt"})
    field = field._replace(tables={"keys": np.sort(keys), "vectors": table})
    return template.with_dense(field, "-1..0")


@pytest.mark.parametrize("dialect", TEMPLATES)
def test_any_template_takes_a_dense_field_and_stores_it(dialect):
    plain = parse_template(TEMPLATES[dialect])
    added = with_vectors(plain, {"café": [1, 2], "A\\&b": [3, 4]})
    text = "cafe\u0301 A\\&b other"
    for template in (added, Template.from_stored(*added.to_stored())):
        found = extract(template, text)
        assert template.dialect == dialect
        assert found.vectors.tolist() == [[0, 0, 1, 2], [1, 2, 3, 4], [3, 4, 0, 0]]
        assert found.state.keys.tolist() == extract(plain, text).state.keys.tolist()
    assert "# Added by --vectors: vectors[-1..0]" in added.text
    assert parse_template(added.text).lines == plain.lines


@pytest.mark.parametrize("dialect", TEMPLATES)
def test_a_second_addition_replaces_the_first(dialect):
    once = with_vectors(parse_template(TEMPLATES[dialect]), {"a": [1, 2]})
    twice = with_vectors(once, {"a": [5]})
    assert (twice.text, twice.lines) == (once.text, once.lines)
    assert extract(twice, "a").vectors.tolist() == [[0, 5]]


def test_the_field_takes_a_name_that_is_free():
    template = parse_template("fields: {vectors: {from: word, op: lower}}\nstate: [vectors]")
    assert with_vectors(template, {"a": [1]}).vector_names == ("vectors_[-1]#0", "vectors_[0]#0")


def test_attribute_lines_have_no_words_to_look_up():
    with pytest.raises(SettingsError, match="--vectors needs words"):
        Template.for_attributes().dense_field("vectors", {"file": "v.txt"})
