"""CRF++ and Wapiti templates give the strings that those tools give."""

from collections import Counter

import pytest

from crftag.errors import TemplateError
from crftag.features.extraction import Extractor
from crftag.features.template.loading import load_template, parse_template
from crftag.features.template.template import Template
from tests.features.extracting import extract, features, names_of, sentences_of


def test_crfpp_replaces_macros_and_nothing_else():
    template = parse_template("# c\nU0:%x[-2,0]/%x[1,1] # &\\\nU\nB\nB1:%x[0,0]\nB\n")
    assert (template.dialect, len(template.columns), template.bigram_line) == ("crfpp", 2, 2)
    extracted = extract(template, [("e\u0301&", "X"), ("b", "Y")])
    assert names_of(extracted.state) == [["U0:_B-2/Y # &\\", "U"], ["U0:_B-1/_B+1 # &\\", "U"]]
    assert names_of(extracted.transition) == [["B1:e\u0301&", "B"], ["B1:b", "B"]]


def test_crfpp_counts_a_repeated_line_twice_and_has_bigrams_only_if_asked():
    template = parse_template("U:%x[8,0]\nU:%x[8,0]")
    assert features(template, "a") == [["U:_B+8"] * 2]
    assert not template.bigrams


def test_crfpp_drops_other_lines_with_a_note():
    template = parse_template("U:%x[0,0]\n U:%x[1,0]\nbigram features\nB", "t")
    assert (template.dialect, len(template.lines)) == ("crfpp", 2)
    assert [note.split(" ")[0] for note in template.notes] == ["t:2:", "t:3:"]


@pytest.mark.parametrize(
    ("command", "word", "expected"),
    [
        ("%X[0,0]", "ÉtÉ-A", "ÉtÉ-a"),
        ("%x[ -1, 0]/%x[+4,0]/%x[5,0]/%x[-99,0]", "a", "_x-1/_x+4/_x+#/_x-#"),
        (r'%t[-1,0,"\d"]', "a", "true"),
        (r'%M[5,0,"\p.$"]', "a", "+#"),
        (r'%m[0,0,"\d*"]', "ab12", ""),
        (r'%m[0,0,"\d\d*"]', "ab12", "1"),
        (r'%m[0,0,"\d*$"]', "ab12", "12"),
        (r'%m[0,0,"^.?.?.?"]', "ab", "ab"),
        (r'%M[0,0,"\u\l"]', "aBc", "bc"),
        (r'%m[0,0,".$"]', "é", "\udca9"),
        (r'%t[0,0,"^\w*$"]/%t[0,0,"\W"]/%t[0,0,"\p"]', "a_1", "false/true/true"),
        (r'%t[0,0,"\a"]/%t[0,0,"^\A\A$"]', "é", "false/true"),
        (r'%m[0,0,"(a|b)+[c]"]', "x(a|b)+[c]", "(a|b)+[c]"),
        (r'%m[0,0,"a^$\.\"\*\n"]', 'a^$."*n', 'a^$."*n'),
        (r'%t[0,0,"a$"]', "a\n", "false"),
    ],
)
def test_wapiti_command(command, word, expected):
    assert features(parse_template(f"U{command}  # why\nb"), [word]) == [[f"u{expected}"]]


def test_wapiti_offsets():
    template = parse_template("u%x[@1,0]%x[@-1,0]%x[@0,0]%x[@-2,0]%x[@010,0]%x[@0xa,0]%x[@11,0]")
    assert features(template, list("abcdefghij")) == [["uaj_x-1ihj_x+1"]] * 10


def test_a_wapiti_star_is_of_both_kinds():
    extracted = extract(template := parse_template("*\n*:%x[0,0]"), "a")
    assert template.bigrams
    assert names_of(extracted.state) == [["*", "*:a"]]
    assert names_of(extracted.transition) == [["*:a"]]


def test_patterns_may_hold_any_bytes():
    assert features(Template.from_patterns("crfpp", [b"U\xff%x[0,0]"]), "a") == [["U\udcffa"]]


@pytest.mark.parametrize(
    ("text", "dialect"),
    [
        ("U00:%x[0,0]\nB", "crfpp"),
        ("B", "crfpp"),
        ("U00:%x[ 0,0]\nB", "wapiti"),
        ("U00:%X[0,0]", "wapiti"),
        ("U00:%x[@1,0]", "wapiti"),
        ("U00:%x[0,0]\nb  # bigrams", "wapiti"),
        ("# U00:%x[0,0]\nstate: [bias]", "yaml"),
        ('{"state": ["bias"]}', "yaml"),
    ],
)
def test_the_language_is_told_from_the_text(text, dialect):
    assert parse_template(text).dialect == dialect


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("U:%x[9,0]", "row 9 is out of range"),
        ("U:%x[0]", "cannot read"),
        ("U:%x[0,-1]", "cannot read"),
        ("U:100%", "cannot read"),
        ("U:%x[0,1000]", "column 1000"),
        ("U" + "%x[0,0]" * 33, "a conjunction of more than 32"),
        ("u:%t[0,0]", "cannot read"),
        ('u:%x[0,0,"a"]', "cannot read"),
        ('u:%t[0,0,"#"]', "cannot read"),
        ('u:%t[0,0,"a**"]', "nothing comes before"),
        ("x\nu", "cannot read"),
    ],
)
def test_a_bad_pattern_is_refused_with_its_line(line, message):
    with pytest.raises(TemplateError, match=f"^t:2: {message}"):
        parse_template(f"B\n{line}", "t")


def counted_names(shared, name):
    blocks = (shared / "interop/train.txt").read_text("utf-8").strip().split("\n\n")
    text = [[tuple(line.split()[:2]) for line in block.split("\n")] for block in blocks]
    extracted = Extractor(load_template(shared / "interop" / name)).extract(sentences_of(*text))
    return extracted.offsets, names_of(extracted.state), names_of(extracted.transition)


def test_strings_equal_those_of_a_crfpp_model(shared):
    offsets, state, transition = counted_names(shared, "crfpp.template")
    inner = [names for token, names in enumerate(transition) if token not in offsets]
    counts = Counter(name for names in state + inner for name in names)
    listed = (shared / "interop/crfpp.model.txt").read_text("utf-8").split("\n\n")[3]
    expected = {line.split(" ", 1)[1] for line in listed.split("\n")}
    assert {name for name, count in counts.items() if count >= 2} | {"B"} == expected


def test_strings_cover_those_of_a_wapiti_model(shared):
    _, state, _ = counted_names(shared, "wapiti.pattern")
    model = (shared / "interop/wapiti.model").read_text("utf-8", "surrogateescape")
    count, *lines = model.split("#qrk#")[2].split("\n")
    # The model was compacted, so it lacks the strings whose weights are all zero.
    expected = {line.split(":", 1)[1][:-1] for line in lines[: int(count)]}
    assert len(expected) > 500
    assert expected - {name for names in state for name in names} == {"b"}
