"""Templates as people write and save them: read rightly, or refused with the line."""

import json
import re

import jsonschema
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from crftag.corpus.layout import Column
from crftag.errors import CrftagError, ModelError, TemplateError
from crftag.features.extraction import Extractor
from crftag.features.operations.registry import OPERATIONS
from crftag.features.option_types import TRAINING
from crftag.features.template.loading import SHIPPED, load_template, parse_template, shipped_path
from crftag.features.template.schema import schema
from crftag.features.template.template import Template
from crftag.labels.schemes import SCHEMES
from tests.conftest import ROOT
from tests.features.extracting import features, names_of, sentences_of

YAML = """\
# Café
columns: [word, pos]
fields:
  lower: {from: word, op: lower}
  suffix: {from: lower, op: suffix, n: [1, 2]}
  cap: {from: word, op: match, pattern: '^[A-Z]'}
  left: {from: lower, op: bag, window: -2..-1}
  again: {from: lower, op: seen, where: cap}
state:
  - bias
  - suffix[-1..0] & pos[first]
  - left[0] & again
transition:
  - cap[0]
training: {l2: 1e-5}
"""
CRFPP = "U00:%x[-1,0]/%x[0,1]\n\n# Café\nB\n"
WAPITI = 'u:%X[@1,0]/%m[0,1,"^\\u.?a*$"]\n\n# Café\nb\n'


def test_yaml_traps_do_not_bite():
    template = parse_template("""
        columns: {no: 010, on: 2}
        fields:
          010: {from: no, op: replace, pattern: null, by: ~}
          yes: {from: on, op: match, pattern: 1.0, negate: No}
        state: [010, yes]
        training: {l2: 1e-5, seed: 010, learn_scheme: none}
    """)
    assert template.columns == (Column("no", 10), Column("on", 2))
    assert template.training == {"l2": 1e-5, "seed": 10, "learn_scheme": "none"}
    assert features(template, [("anull", "1.0")]) == [["010[0]=a~", "yes[0]"]]


def test_an_anchor_can_be_redefined():
    text = "state: [&x 'word[0]', &x 'word[1]']\ntransition: [*x]"
    assert parse_template(text).lines[-1].text == "word[1]"


def test_anchors_and_merges_work():
    text = "fields:\n a: &x {from: word, op: prefix, n: 1}\n b: {<<: *x, n: 2}\nstate: [a, b]"
    assert features(parse_template(text), "xyz") == [["a[0]=x", "b[0]=xy"]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("fields:", "feilds:", '3: unknown section "feilds". Did you mean "fields"?'),
        ("op: lower", "op: lowr", '4: unknown operation "lowr". Did you mean "lower"?'),
        ("op: lower", "opp: lower", '4: unknown key "opp". Did you mean "op"?'),
        ("pattern:", "patern:", '6: unknown key "patern". Did you mean "pattern"?'),
        ("from: lower, op: s", "from: lowre, op: s", '5: unknown column or field "lowre"'),
        ("& pos", "& poss", '11: unknown column or field "poss". Did you mean "pos"?'),
        ("l2:", "max-iter:", '15: unknown setting "max-iter". Did you mean "max_iter"?'),
        ("  cap:", "  lower:", '6: "lower" is repeated from line 4'),
        ("transition:", "state:", '13: "state" is repeated from line 9'),
        ("  cap:", "  pos:", "6: pos is already a column"),
        ("  cap:", "  a b:", '6: "a b" cannot be a name'),
        ("[word, pos]", "[word, word]", "2: column word is named twice"),
        ("[word, pos]", "{word: 0}", "2: the place of word must be a whole number from 1"),
        ("[word, pos]", "[]", "2: columns must have"),
        ("from: word, op: l", "from: suffix, op: l", "4: a field reads itself: lower from suffix"),
        ("from: lower, op: s", "from: cap, op: s", "5: suffix cannot read cap"),
        ("lower, op: seen", "suffix, op: seen", "8: again needs one value for each token"),
        (", n: [1, 2]", "", '5: suffix has no "n"'),
        ("[1, 2]", "[0]", "5: n must be a length"),
        ("[1, 2]", "[[1]]", "5: n must be a length"),
        ("'^[A-Z]'", "'(a'", '6: the pattern "(a" is not a regular expression'),
        ("'^[A-Z]'", r'"\d"', "6: not valid YAML"),
        ("'^[A-Z]'", "[A-Z]", "6: pattern must be a regular expression in single quotes"),
        ("^[A-Z]", "[[:upper:]]", '6: the pattern "[[:upper:]]" is not a regular expression'),
        ("1e-5", "nan", "15: l2 must be a number"),
        ("1e-5", "-1", "15: l2 must be a number"),
        ("-1..0", "0..-1", '11: "0..-1" is not a position'),
        ("-1..0]", "-1..0", "11: cannot read"),
        ("-1..0", "-9999..9999", "11: the template expands to more than 10,000"),
        ("- bias", "- bias & pos", '10: cannot read "bias"'),
        ("  - bias", "\t- bias", "10: not valid YAML"),
        ("- bias", "- !!python/object:os.system x", "10: the tag"),
        ("- bias", "- *x", "10: not valid YAML: found undefined alias"),
        ("- bias", "- &x [*x]", "10: the template is nested too deeply"),
        ("- bias", "- " + "[" * 5000, "10: the template is nested too deeply"),
        ("\n  - cap[0]", " [cap[0]]", "13: not valid YAML"),
        ("training", "---\ntraining", "16: a second YAML document"),
        ("Café", "\x07", "1: not valid YAML"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_refused_with_its_line(old, new, message):
    with pytest.raises(TemplateError) as caught:
        parse_template(YAML.replace(old, new, 1), "t.yaml")
    assert str(caught.value).startswith(f"t.yaml:{message}")
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("text", ["", "# nothing\n", "state: []", "The DT\ndog NN\n", "- bias"])
def test_what_is_no_template_is_refused(text):
    with pytest.raises(TemplateError, match=r"^t:1: "):
        parse_template(text, "t")


def test_size_is_limited():
    laughs = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
    chain = "".join(f"  f{n}: {{from: f{n + 1}, op: lower}}\n" for n in range(900))
    for text, message in [
        (laughs, "too large once its aliases"),
        (f"a: &a {'x' * 10_000}\nb: [{'*a,' * 500}]", "too large once its aliases"),
        ("#" * 2**20 + "\nstate: bias", "larger than 1 MB"),
        ("U\n" * 10_001, "more than 10,000 features"),
        (f"columns: f900\nfields:\n{chain}state: f0", "more than 50 fields in a chain"),
    ]:
        with pytest.raises(TemplateError, match=message):
            parse_template(text)


@pytest.mark.parametrize("text", [YAML, CRFPP, WAPITI], ids=["yaml", "crfpp", "wapiti"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_a_windows_copy_is_stored_alike(tmp_path, text, encoding):
    copies = [text.replace("\n", end) for end in ("\r\n", "\r", "\r\r\n")]
    for copy in [*copies, text.rstrip(), text + "\n\n"]:
        (tmp_path / "t.txt").write_bytes(copy.encode(encoding))
        assert load_template(tmp_path / "t.txt").to_stored() == parse_template(text).to_stored()


@pytest.mark.parametrize("encoding", ["shift_jis", "euc_jp", "gbk"])
@pytest.mark.parametrize(
    "text",
    ["# 表示\nU0:%x[0,0]\nB\n", "u:%x[0,0] # 表示\nb\n", "表示\nU0:%x[0,0]\nB\n"],
    ids=["crfpp", "wapiti", "ignored line"],
)
def test_a_comment_among_patterns_may_be_in_any_encoding(tmp_path, text, encoding):
    (tmp_path / "t").write_bytes(text.encode(encoding))
    found, expected = load_template(tmp_path / "t"), parse_template(text)
    assert (found.dialect, found.lines) == (expected.dialect, expected.lines)
    assert "".join([found.text, *found.notes]).encode()


@pytest.mark.parametrize(
    "text", ["B\nU#é%x[0,0]\n", "b\nu:é%x[0,0] # a\n", "state: word\n# é\n"], ids=repr
)
def test_other_bytes_that_are_not_utf8_are_refused(tmp_path, text):
    (tmp_path / "t").write_bytes(text.encode("cp1252"))
    with pytest.raises(TemplateError, match="t:2: byte 0xe9 is not valid UTF-8"):
        load_template(tmp_path / "t")


@pytest.mark.parametrize("indent", [None, 2, "\t"])
@pytest.mark.parametrize("ensure_ascii", [False, True])
def test_json_is_read_as_any_writer_spells_it(indent, ensure_ascii):
    pattern = "[😀𠀋\x7f\x85\u2028\t]"
    given = {"fields": {"x": {"from": "word", "op": "match", "pattern": pattern}}, "state": ["x"]}
    text = json.dumps(given, indent=indent, ensure_ascii=ensure_ascii, separators=(",", ":\t"))
    assert parse_template(text).fields["x"].options["pattern"] == pattern


def test_a_file_that_cannot_be_read_is_refused(tmp_path):
    for path in ("nerr", tmp_path):
        with pytest.raises(TemplateError, match=r"cannot read the template.*one of default, pos"):
            load_template(path)


def try_out(template):
    sentences = sentences_of([("Ab",) * len(template.columns)] * 3)
    assert len(names_of(Extractor(template).extract(sentences).state)) == 3


fragments = st.sampled_from(
    [*"[]{}&*!|>'\"%#:,-\n\t \\0@", "..", "word", "bias", "<<", "9" * 30, "\x85", *OPERATIONS]
) | st.text(max_size=2)


@settings(max_examples=250)
@given(st.sampled_from([YAML, YAML, CRFPP, WAPITI]), st.data())
def test_any_text_is_a_template_or_a_template_error(text, data):
    parts = re.findall(r"\w+|\W", text)
    for _ in range(data.draw(st.integers(1, 3))):
        parts[data.draw(st.integers(0, len(parts) - 1))] = data.draw(fragments)
    try:
        template = parse_template("".join(parts), "t")
        try_out(Template.from_stored(*template.to_stored()))
    except CrftagError as error:
        assert error.source in ("t", "input") and not isinstance(error, ModelError)


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | fragments,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(fragments, inner, max_size=2),
    max_leaves=3,
)


def places_in(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places_in(value[key])


@settings(max_examples=200)
@given(st.sampled_from([YAML, YAML, CRFPP, WAPITI]), st.integers(0, 999), json_values)
def test_any_stored_header_is_a_template_or_a_model_error(text, choice, value):
    header = json.loads(json.dumps(parse_template(text).to_stored()[0]))
    places = list(places_in(header))
    holder, key = places[choice % len(places)]
    holder[key] = value
    try:
        try_out(Template.from_stored(header, {}))
    except CrftagError as error:
        assert isinstance(error, ModelError) or error.source == "input"


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_template_loads_and_fits_the_schema(name):
    template = load_template(name)
    assert template.column_names == (["word", "pos"] if name == "chunk" else ["word"])
    try_out(template)
    jsonschema.validate(yaml.safe_load(template.text), schema())


@pytest.mark.parametrize(
    ("old", "new"), [("op: lower", "op: lowr"), ("n: [1", "m: [1"), ("state", "stat"), ("l2", "c2")]
)
def test_the_schema_refuses_mistakes(old, new):
    text = YAML.replace("1e-5", "0.1")
    jsonschema.validate(yaml.safe_load(text), schema())
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load(text.replace(old, new)), schema())


def test_the_shipped_schema_is_current():
    with open(shipped_path("template.schema.json")) as file:
        assert json.load(file) == schema(), "crftag template --schema makes it anew"


def test_every_scheme_can_be_learnt():
    assert TRAINING["learn_scheme"].schema["enum"] == [
        s for s in SCHEMES if s not in ("io", "grobid")
    ]


def test_the_manual_shows_every_operation(tmp_path):
    manual = (ROOT / "docs/templates.md").read_text("utf-8")
    for name in re.findall(r"file: ([\w.]+)", manual):
        (tmp_path / name).write_text("word\t1")
    texts = re.findall(r"(?s)```yaml\n(.*?)```", manual)
    examples = [parse_template(text, folder=tmp_path) for text in texts]
    shown = {field.op for each in examples for field in each.fields.values()}
    assert shown == set(OPERATIONS) - {"encoder"}  # tests/extras checks the example of that


@pytest.mark.parametrize(
    ("field", "remedy"),
    [
        ("  a: {from: word, op: match, pattern: \u2018ing$\u2019}", "straight single quotes"),
        ("  a: {from: word, op: match, pattern: ^[A-Z]}", "the pattern in single quotes"),
        ("  a: {from: word, op:lower}", "a space after the colon"),
        ("\xa0\xa0- a", "plain spaces"),
    ],
)
def test_a_typing_mistake_gets_its_own_remedy(field, remedy):
    with pytest.raises(TemplateError, match=remedy):
        parse_template(f"fields:\n{field}\nstate: [a]\n")
