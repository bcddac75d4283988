"""Reading XML of records whose child elements are fields."""

import gzip
from xml.etree import ElementTree

import pytest

from crftag.corpus.reading import read
from crftag.errors import CorpusError

ADDRESS = "<a><n>12</n> <s>Old</s> <s>Ferry</s> <t>Åvik</t></a>"
READ = [("12 Old Ferry Åvik", [("n", "12"), ("s", "Old Ferry"), ("t", "Åvik")])]


@pytest.mark.parametrize(
    "content",
    [
        f"<all>\n{ADDRESS}\n</all>\n",
        f"\ufeff<all>\r\n  {ADDRESS}\r\n</all>",
        f"<all>{ADDRESS}</all>",
        "<all>\n <a>\n  <n>12</n>\n  <s>Old Ferry</s>\n  <t>Åvik</t>\n </a>\n</all>",
        "<all><a><n>12</n><s>Old</s><s>Ferry</s><t>Åvik</t></a></all>",
        '<p:all xmlns:p="urn:p"><a xmlns="urn:a"><p:n xmlns:q="urn:q">12</p:n> <s>Old Ferry</s>'
        " <t>&#197;vik</t></a></p:all>",
        "<!-- x --><all><a><n>1<!-- y -->2</n> <s><![CDATA[Old Ferry]]></s> <t>Åvik</t></a></all>",
        f'<!DOCTYPE all SYSTEM "all.dtd"><all>{ADDRESS}</all>',
        f"<?xml version='1.0' encoding='ISO-8859-1'?>\n<all>{ADDRESS}</all>".encode("latin-1"),
        f'<?xml version="1.0" encoding="GB18030"?><all>{ADDRESS}</all>'.encode("gb18030"),
        f'<?xml version="1.0" encoding="UTF-16"?><all>{ADDRESS}</all>'.encode("utf-16"),
        f'<?xml version="1.0" encoding="UTF-16"?><all>{ADDRESS}</all>',
        f'\ufeff<?xml version="1.0" encoding="ISO-8859-1"?><all>{ADDRESS}</all>',
        gzip.compress(f"<all>{ADDRESS}</all>".encode(), mtime=0),
    ],
    ids=range(14),
)
def test_every_way_to_save_a_record_reads_alike(texts, content):
    assert texts({"a.xml": content}).texts == READ


@pytest.mark.parametrize("head", ["", '<?xml version="1.0"?>\n'])
def test_xml_is_detected_without_its_extension(texts, head):
    assert texts({"a": f"{head}<all>\n{ADDRESS}\n</all>\n"}).texts == READ


def test_tokens_that_look_like_tags_stay_tokens(corpus):
    assert corpus("<s> O\n<b>x</b> B-X\n</s> O\n").text == "<s>/O <b>x</b>/B-X </s>/O"


@pytest.mark.parametrize(
    ("record", "text", "spans"),
    [
        ("To <p>Osk</p>, <p>Ina</p> &amp; me", "To Osk, Ina & me", [("p", "Osk"), ("p", "Ina")]),
        ("<p>Osk\n</p> <p>Tolk </p> <q>x</q>", "Osk\n Tolk  x", [("p", "Osk\n Tolk"), ("q", "x")]),
        ("<p>北京</p><n>12</n>", "北京12", [("p", "北京"), ("n", "12")]),
        ("<n>12</n><x>B</x> <s>Rd</s>", "12B Rd", [("n", "12"), ("x", "B"), ("s", "Rd")]),
        ('<ENAMEX TYPE="P">A</ENAMEX> <field type="P">B</field>', "A B", [("P", "A"), ("P", "B")]),
        ('<p>A</p> <p new="true">B</p> <p>C</p>', "A B C", [("p", "A"), ("p", "B C")]),
        ("\n  Nobody came.\n", "Nobody came.", []),
    ],
)
def test_text_and_fields_of_a_record(texts, record, text, spans):
    assert texts({"a.xml": f"<all><a>{record}</a></all>"}).texts == [(text, spans)]


def test_attributes_and_empty_fields_are_counted(texts):
    found = texts({"a.xml": '<all>\n<a><h type="main">Ice</h>\n<d/></a></all>'})
    assert found.texts == [("Ice ", [("h", "Ice")])]
    assert found.left_out == [("set as an attribute", 2), ("with no text in the field", 3)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('<!DOCTYPE d [<!ENTITY x "y">]>\n<d/>', r"a.xml:1: .* entity \"x\""),
        ('<!DOCTYPE d [\n<!ENTITY % x SYSTEM "o.txt">]><d/>', r"a.xml:2: .* entity \"x\""),
        ('<!DOCTYPE d SYSTEM "d.dtd"><d><a><t>&nbsp;</t></a></d>', 'entity "nbsp"'),
        ("<d><a>\n<t>The <i>Ice</i></t></a></d>", 'a.xml:2: the field "t" holds an element "i"'),
        ("<a><n>12</n> <s>Rd</s></a>", "the records have different names"),
        ("<d>Osk left <p>Dorvik</p></d>", "text outside any record"),
        ('<d><s><w pos="N">Osk</w></s></d>', "a token with attributes"),
        ("<d>\n<a><t>A & B</t></a></d>", "a.xml:2: not valid XML"),
        ("<d>\n<a><t>A</t></a>\n", "not valid XML"),
        ('<?xml version="1.0" encoding="x-odd"?><d/>', 'unknown encoding "x-odd"'),
    ],
)
def test_other_xml_is_refused(texts, content, message):
    with pytest.raises(CorpusError, match=message):
        texts({"a.xml": content})


def test_records_are_yielded_before_the_file_ends(tmp_path):
    path = tmp_path / "a.xml"
    path.write_text("<all>\n" + f"{ADDRESS}\n" * 20_000 + "<<", "utf-8")
    blocks = read(path, labels="optional")
    assert next(blocks).records[0].text == READ[0][0]
    with pytest.raises(CorpusError, match=":20002:"):
        list(blocks)


@pytest.mark.parametrize("name", ["usaddress", "anystyle"])
def test_public_corpora_have_the_words_that_a_tree_parser_finds(texts, shared, name):
    path = shared / "corpora" / name / "train.xml.gz"
    records = ElementTree.fromstring(gzip.decompress(path.read_bytes()))
    expected = [[(f.tag, word) for f in record for word in f.text.split()] for record in records]
    found = [spans for _, spans in texts({}, path).texts]
    assert [
        [(t, word) for t, text in spans for word in text.split()] for spans in found
    ] == expected
