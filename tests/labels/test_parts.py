from itertools import product

import pytest

from crftag.labels import parts
from crftag.labels.label_set import LabelSet

CELLS = list(product("NAV", "mfn", "sp", "1234"))  # 72 tags


@pytest.mark.parametrize(
    ("spelling", "rule"),
    [
        ("Pos={}|Gender={}|Number={}|Case={}", "|"),
        ("{}kt.{}yr.{}ns.{}.", "."),
        ("{}+{}+{}+{}", "+"),
        ("subst{}:{}:{}:{}", ":"),
        ("{}-{}-{}-{}", "-"),
        ("{}{}{}{}", "positions"),
        ("{}{}--{}---{}-", "positions"),
        ("{}{}{}{}" + "x" * 20, "none"),
    ],
)
def test_the_rule_is_found_from_the_labels(spelling, rule):
    assert parts.detect([spelling.format(*cell) for cell in CELLS]) == rule


def test_few_labels_and_spans_get_no_parts_unless_asked():
    few = LabelSet.of(tuple("|".join(cell) for cell in CELLS[:64]))
    spans = LabelSet.of(tuple(f"{role}-T{n}" for n in range(40) for role in "BI"), "iob2")
    assert parts.with_parts(few, "auto") == few and parts.with_parts(spans, "auto") == spans
    assert parts.with_parts(spans, "-").parts[:2] == (("B", "T0"), ("I", "T0"))


def test_only_parts_that_labels_share_are_kept():
    labels = parts.with_parts(LabelSet.of(("Nc-s", "Np-s", "V", "N--p")), "positions")
    assert labels.parts == (("1=N", "4=s"), ("1=N", "4=s"), (), ("1=N",))
    assert [each.tolist() for each in labels.members] == [[0, 2, 4, 4, 5], [0, 1, 0, 1, 0]]
    assert parts.with_parts(LabelSet.of(("a.a.b", "a.")), ".").parts == (("a",), ("a",))
