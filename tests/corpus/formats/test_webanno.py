"""Reading WebAnno TSV 3."""

import pytest

from crftag.errors import CorpusError

CORE = "de.tudarmstadt.ukp.dkpro.core.api"
LAYERS = f"""#FORMAT=WebAnno TSV 3.3
#T_SP={CORE}.lexmorph.type.pos.POS|PosValue|coarseValue
#T_SP=custom.Mark|
#T_SP={CORE}.ner.type.NamedEntity|identifier|value
#T_SP=custom.Frame|ROLE_custom.Frame:roles_custom.FrameRolesLink|custom.Mark|kind
#T_CH={CORE}.coref.type.CoreferenceLink|referenceType|referenceRelation
#T_RL=custom.Near|label|BT_custom.Mark


#Sentence.id=s1
#Text=Osk left
1-1\t0-3\tOsk\tNNP\tN\t_\tQ7\tPER\t_\t_\t_\tpr[1]\t*->1-1\t_\t_\t
1-2\t4-8\tleft\tVBD\tV\t*\t_\t_\twho\t1-1\tgo\t_\t_\tby\t1-1\t
"""


def tsv(body):
    return "#FORMAT=WebAnno TSV 3.2\n#T_SP=custom.Span|label\n\n\n" + body.replace("  ", "\t")


@pytest.mark.parametrize(
    ("column", "spans"),
    [
        ("value", [("PER", "Osk")]),
        ("namedentity", [("PER", "Osk")]),
        ("NamedEntity:identifier", [("Q7", "Osk")]),
        (8, [("PER", "Osk")]),
        ("POS", [("NNP", "Osk"), ("VBD", "left")]),
        ("custom.Mark", [("Mark", "left")]),
        ("Frame", [("go", "left")]),
    ],
)
def test_a_layer_or_a_feature_is_chosen_by_name(texts, column, spans):
    assert texts({"a.tsv": LAYERS}, label_column=column).texts == [("Osk left", spans)]


@pytest.mark.parametrize("column", [None, "Near"])
def test_the_choices_are_listed_if_none_is_plain(texts, column):
    with pytest.raises(
        CorpusError, match="Mark, NamedEntity:identifier, NamedEntity:value, Frame:k"
    ):
        texts({"a.tsv": LAYERS}, label_column=column)


def test_names_are_chosen_over_parts_of_speech(texts):
    content = (
        "#FORMAT=WebAnno TSV 3.3\n#T_SP=x.POS|PosValue\n#T_SP=x.NamedEntity|identifier|value\n"
    )
    found = texts({"a.tsv": content + "\n\n#Text=Osk\n1-1\t0-3\tOsk\tNNP\t*\tPER\t\n"})
    assert found.texts == [("Osk", [("PER", "Osk")])]
    assert "not in POS:PosValue" in found.blocks[0].layout.describe()


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            "#Text=Dorvik College\n1-1  0-6  Dorvik  ORG[1]|LOC[2]\n1-2  7-14  College  ORG[1]\n",
            [("Dorvik College", [("ORG", "Dorvik College"), ("LOC", "Dorvik")])],
        ),
        (
            "#Text=🙂 Osk\n1-1  0-2  🙂  _\n1-2  3-6  Osk  P\n\n#Text=🙂Ina\n2-1  8-10  🙂  _\n"
            "2-2  10-13  Ina  P\n",
            [("🙂 Osk", [("P", "Osk")]), ("🙂Ina", [("P", "Ina")])],
        ),
        (
            "#Text=Port \\r\n#Text=\n#Text=\\tElvan\n"
            "1-1  0-4  Port  L[1]\n1-2  9-14  Elvan  L[1]\n",
            [("Port \r\n\n\tElvan", [("L", "Port \r\n\n\tElvan")])],
        ),
        (
            "#Text=a_b \\\\n _\n"
            "1-1  0-3  a\\_b  X\\_Y\\|Z\\[1\\]\n1-2  4-6  \\n  \\*\n1-3  7-8  _  _\n",
            [("a_b \\n _", [("X_Y|Z[1]", "a_b"), ("*", "\\n")])],
        ),
        (
            "#Text=ex-Port Elvans\n1-1  0-7  ex-Port  _\n1-1.1  3-7  Port  L[4]\n"
            "1-2  8-14  Elvans  _\n1-2.1  8-13  Elvan  L[4]\n",
            [("ex-Port Elvans", [("L", "Port Elvan")])],
        ),
        (
            "#Text=St.\n1-1  0-3  St.  L[1]\n\n#Text=Elvan\n2-1  5-10  Elvan  L[1]\n\n"
            "#Text=Osk\n3-1  11-14  Osk  P\n",
            [("St.  Elvan", [("L", "St.  Elvan")]), ("Osk", [("P", "Osk")])],
        ),
    ],
    ids=["stacked", "utf-16", "lines", "escapes", "sub-tokens", "across sentences"],
)
def test_texts_and_spans(texts, body, expected, end):
    assert texts({"a.tsv": tsv(body).replace("\n", end)}).texts == expected


def test_a_span_without_a_value_is_counted(texts):
    found = texts({"a.tsv": tsv("#Text=a b\n1-1  0-1  a  *[1]\n1-2  2-3  b  *[1]\n")})
    assert (found.texts, found.left_out) == ([("a b", [])], [("with no label", 6)])


def test_a_document_without_layers_has_no_spans(texts):
    content = "#FORMAT=WebAnno TSV 3.3\n\n\n#Text=Osk\n1-1\t0-3\tOsk\t\n"
    assert texts({"a.tsv": content}, label_column="value").texts == [("Osk", [])]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            tsv("#Text=🙂 Osk.\n1-1  0-2  🙂  _\n1-2  2-5  Osk  P\n"),
            'a.tsv:7: .*" Os", not to "Osk"',
        ),
        (tsv("#Text=Osk\n1-1  0-9  Osk  P\n"), "a.tsv:6: the offsets 0-9 are not in the sentence"),
        (tsv("#Text=Osk\n1-1  0-3  Osk\n"), "a.tsv:6: expected 4 columns"),
        (tsv("1-1  0-3  Osk  P\n"), "a.tsv:5: the token has no #Text"),
        (tsv("#Text=Osk\n"), "a.tsv:5: the file ends"),
        (tsv("#Text=Osk\n1-1  0-3  Osk  P\n") * 2, "a.tsv:7: a second document"),
        ("#FORMAT=WebAnno TSV 2\n", "a.tsv:1: the first line"),
    ],
    ids=range(7),
)
def test_a_damaged_file_is_refused(texts, content, message):
    with pytest.raises(CorpusError, match=message):
        texts({"a.tsv": content})
