"""Lexicons, word classes and vectors, from their files to features."""

import gzip
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crftag.errors import ModelError, TemplateError
from crftag.features.template.loading import parse_template
from crftag.features.template.template import Template
from tests.features.extracting import extract, features


@pytest.fixture
def using(tmp_path):
    def template(operation, content, line="f[0]", source="lower", file="list.txt"):
        data = content if isinstance(content, bytes) else content.encode()
        (tmp_path / "list.txt").write_bytes(data)
        text = f"""
            fields:
              lower: {{from: word, op: lower}}
              f: {{from: {source}, op: {operation}, file: {file}}}
            state: ['{line}']
        """
        return parse_template(text, "t.yaml", tmp_path)

    return template


def values(*arguments):
    return [" ".join(name[5:] for name in names) for names in features(*arguments)]


def test_lexicon_gives_the_role_in_every_entry(using):
    cities = using("lexicon", "# places\nNew York\tcity\nNew York City\tcity\nYork\tname\nR&D\n")
    assert values(cities, "in NEW york city r&d new", "york") == [
        *["", "B-city", "I-city E-city S-name", "E-city", "S", ""],
        "S-name",
    ]


def test_lexicon_of_characters(using):
    assert values(using("lexicon, characters: true", "北京\n"), "在 北 京") == ["", "B", "E"]


phrases = st.lists(st.sampled_from("abc"), min_size=1, max_size=5)


@given(st.lists(phrases, min_size=1, max_size=6), st.lists(phrases, min_size=1, max_size=4))
def test_lexicon_finds_what_a_search_finds(using, entries, text):
    expected = []
    for sentence in text:
        roles = [set() for _ in sentence]
        for entry in entries:
            spelt = "S" if len(entry) == 1 else "B" + "I" * (len(entry) - 2) + "E"
            for start in range(len(sentence)):
                if sentence[start : start + len(entry)] == entry:
                    for step, role in enumerate(spelt):
                        roles[start + step].add(role)
        expected += [" ".join(sorted(each, key="BIES".index)) for each in roles]
    assert values(using("lexicon", "\n".join(map(" ".join, entries))), *text) == expected


@pytest.mark.parametrize(
    "content",
    [
        "The\t11\nthe\t010\nCafé\t0111\n#\t1\n",
        "# classes of words\nthe 010\nCafe\u0301 0111\n# 1\n",
        "010\tthe\t95\n0111\tcafé\t3\n1\t#\t2",
        "010\tthe\n0111\tcafé\n1\t#",
        "\ufeffthe\t010\t\r\n\r\ncafé\t0111\t\r\n#\t1\t\r\n",
        "the\t010\rcafé\t0111\r#\t1".encode("utf-16"),
        gzip.compress("the\t010\ncafé\t0111\n#\t1".encode(), mtime=0),
    ],
)
def test_map_reads_classes_as_they_are_saved(using, content):
    assert values(using("map", content), "THE café dog #") == ["010", "0111", "", "1"]


def test_only_a_folded_source_folds_the_file(using):
    assert values(using("map", "The\tx", source="word"), "the The") == ["", "x"]


@pytest.mark.parametrize(
    "content", ["3 2\nA 9 9 \na 1 2 \nb 0.5 -1e0 \n", "a 1 2\nb\t0.5\t-1\n. . . 7 7\nat 1 7 7"]
)
def test_vectors_are_dense_features(using, content):
    template = using("vectors, scale: 2", content, "f[-1..0]")
    assert template.vector_names == ("f[-1]#0", "f[-1]#1", "f[0]#0", "f[0]#1")
    extracted = extract(template, "A b", "z")
    assert extracted.vectors.dtype == np.float32 and not len(extracted.state.keys)
    assert extracted.vectors.tolist() == [[0, 0, 2, 4], [2, 4, 1, -2], [0, 0, 0, 0]]


def test_vectors_can_be_limited_and_of_unit_length(using):
    template = using("vectors, limit: 2, unit: true", "9 2\na 3 4\nb 0 0\nc 1 1")
    assert np.allclose(extract(template, "a b c").vectors, [[0.6, 0.8], [0, 0], [0, 0]])


@pytest.mark.parametrize(
    ("operation", "content", "message"),
    [
        ("vectors", "a 1 2\nb nan 2", ':2: the vector of "b" is not finite'),
        ("vectors", "a 1 2\nb 1e39 2", ':2: the vector of "b" is not finite'),
        ("vectors", "a 1 2\n\nb 1", ":3: expected a word and 2 numbers"),
        ("vectors", "a 1 2\nb 0.1 0.2 0.3", ":2: expected a word and 2 numbers"),
        ("vectors", "a 1,5 2,5", ":1: expected a word and 2 numbers"),
        ("vectors", "3 2\na 1 2", ":1: the file declares 3 vectors and holds 1"),
        ("vectors", b"1 2\na \x80\xff\x00", ": the file is cut short"),
        ("vectors", b"a 1 2\n\xff 1 2", ":2: byte 0x.. is not valid UTF-8"),
        ("map", "a\tb\nc", ":2: cannot read the entry"),
        ("map", gzip.compress(b"a\tb\n" * 99, mtime=0)[:-9], r":\d+: the compressed data is cut"),
        ("lexicon", "a\tb\tc", ":1: cannot read the entry"),
        ("lexicon", "a " * 51, ":1: cannot read the entry"),
        ("lexicon", "a\ncaf\xe9".encode("latin-1"), ":2: byte 0x.. is not valid UTF-8"),
        ("lexicon", "\n# nothing\n", ": the file has no entries"),
        ("vectors", "", ": the file has no entries"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(using, operation, content, message):
    with pytest.raises(TemplateError, match=f"list.txt{message}"):
        using(operation, content)


def test_a_missing_file_is_refused_at_the_line_that_names_it(using):
    with pytest.raises(TemplateError, match=r"^t.yaml:4: cannot read .*absent.txt"):
        using("map", "", file="absent.txt")


@given(st.sampled_from(["lexicon", "map", "vectors"]), st.text("a0 1.\t\n#\xa0-", max_size=20))
def test_any_file_is_read_or_refused(using, operation, content):
    try:
        template = using(operation, content)
    except TemplateError as error:
        assert error.source.endswith("list.txt")
    else:
        assert len(features(template, "a 0 1")) == 3


def test_no_absolute_path_is_stored(using, tmp_path):
    template = using("map", "a\tb", file=tmp_path / "list.txt")
    assert template.files == (str(tmp_path / "list.txt"),)
    assert tmp_path.name not in json.dumps(template.to_stored()[0])
    assert values(parse_template(template.text, folder=tmp_path), "a") == ["b"]


@pytest.mark.parametrize("operation", ["lexicon", "map", "vectors"])
def test_damaged_tables_are_refused(using, operation):
    header, sections = using(operation, "a\t1\nb\t2").to_stored()
    for name, table in sections.items():
        damaged = [table.astype(np.float64), table[None]]
        if name.endswith(("classes", "vectors")):
            damaged += [table[1:], table + (np.inf if operation == "vectors" else 1)]
        for each in damaged:
            with pytest.raises(ModelError):
                Template.from_stored(header, sections | {name: each})


@pytest.mark.parametrize(
    "text",
    [
        'Lima,city\n"Peru, Republic",country\nOslo,\n,\n',
        "\ufeffLima;city\r\nPeru, Republic;country\r\nOslo;\r\n;\r\n",
        'sep=;\nLima;city;\n"Peru, Republic";country;\nOslo\n',
        "Lima\tcity\nPeru, Republic\tcountry\nOslo\n",
    ],
)
def test_a_lexicon_saved_by_a_spreadsheet(text, tmp_path):
    (tmp_path / "l.csv").write_bytes(text.encode())
    source = "fields: {x: {from: word, op: lexicon, file: l.csv}}\nstate: x"
    assert features(parse_template(source, folder=tmp_path), "Lima Peru, Republic Oslo") == [
        [f"x[0]={value}"] for value in ("S-city", "B-country", "E-country", "S")
    ]


@pytest.mark.parametrize(("entry", "warns"), [("Qwrtz", True), ("Lima", False)])
def test_training_names_a_lexicon_that_matches_nothing(entry, warns, crftag, tmp_path):
    (tmp_path / "l.txt").write_text(entry)
    (tmp_path / "t.yaml").write_text(
        "fields: {x: {from: word, op: lexicon, file: l.txt}}\nstate: x"
    )
    flags = "-t", tmp_path / "t.yaml", "-m", tmp_path / "m.crf"
    assert ("is in l.txt" in crftag("train", "-", *flags, stdin="in O\nLima B-LOC\n").err) == warns
