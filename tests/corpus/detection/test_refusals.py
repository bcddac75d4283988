"""Files of real shapes that split into columns, but are not what they seem."""

import unicodedata

import pytest

from crftag.errors import CorpusError

ONTONOTES = "".join(
    f"bc/a 0 {number} {word} *\n" for number, word in enumerate(["Ana", "sings", "in", "a", "bar"])
)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "text,labels\nAna sings,B-PER O\nHe left,O O\n", "a whole sentence"),
        ("a.csv", "id,tokens,ner_tags\n0,\"['a', 'b']\",\"[3, 0]\"\n", "a whole sentence"),
        ("a.txt", "the dog barks\tDT NN VBZ\nit is old\tPRP VBZ JJ\n", "a whole sentence"),
        ("a.txt", "The_DT dog_NN ._.\nA_DT cat_NN ._.\n", "word_TAG"),
        ("a.txt", "The|O dog|O barks|O\nRex|B-X sleeps|O\n", r"word\|TAG"),
        ("a.txt", ONTONOTES, "the same for all the tokens.*\n?.*--word-column"),
        ("a.txt", "a O\n  O\nb O\n", "If the token is a space"),
        ("a.json", '[\n {"tokens": ["a"], "tags": ["O"]}\n]\n', "one JSON array"),
        ("a.json", '[{"tokens": ["a"], "tags": ["O"]}]\n', "one JSON array"),
        ("a.csv", 'sentence,word,label\n1,"\n",O\n', "cannot hold a line break"),
    ],
)
def test_what_would_be_misread_is_refused(corpus, name, text, message):
    with pytest.raises(CorpusError, match=message):
        corpus(text, name)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\tNews/nn \n\n\tThe/at jury/nn said/vbd\n", "News/nn | The/at jury/nn said/vbd"),
        ("Hi/UH ./.\nThe/DT dog/NN\n", "Hi/UH ./. | The/DT dog/NN"),
        ("#/# 5/CD won/VBD\nThe/DT dog/NN\n", "#/# 5/CD won/VBD | The/DT dog/NN"),
        ("1/2 NUM\nand/or CONJ\n", "1/2/NUM and/or/CONJ"),
        ("New York\tproper noun\n", "New York/proper noun"),
        ("ha UH O\n" * 5, " ".join(["ha/O"] * 5)),
        ('{"tokens": ["a"], "label": ["O"]}\n', "a/O"),
    ],
)
def test_what_only_resembles_it_is_read(corpus, text, expected):
    assert corpus(text).text == expected


def test_sentences_may_be_numbered_within_each_document(corpus):
    read = corpus("doc_id,sentence_id,word,label\n1,1,a,O\n,,b,O\n2,1,c,O\n2,2,d,O\n", "a.csv")
    assert read.text == "a/O b/O | c/O | d/O"
    assert read.each("documents", False) == [True, True, False]


def test_an_unread_layer_of_labels_is_pointed_out(corpus):
    nested = "1\tUni\tB-ORG\tO\n2\tKiel\tI-ORG\tB-LOC\n"
    assert "--label-column 3" in corpus(nested).layout.describe()
    assert "--label-column" not in corpus(nested, label_column=3).layout.describe()


@pytest.mark.parametrize(
    "text", ["한 B-도시\n국 I-도시\n어 O\n가 O\n나 O\n", "sentence,word,Catégorie\n1,a,B-Été\n"]
)
def test_a_decomposed_copy_has_the_same_layout_and_labels(corpus, text):
    clean, copy = corpus(text), corpus(unicodedata.normalize("NFD", text))
    assert (copy.layout.to_json(), copy.labels) == (clean.layout.to_json(), clean.labels)


def test_a_model_is_no_corpus(corpus):
    with pytest.raises(CorpusError, match="is a crftag model"):
        corpus(b"\x89CRFTAG\n\0\0\0\0")


@pytest.mark.parametrize(
    "output",
    [
        "我们 住\n",
        "我/B 们/E 住/S\n",
        "我\tB\t0.980\n们\tE\t0.980\n住\tS\t0.980\n",
        "B\t0.980\nE\t0.980\nS\t0.980\n",
    ],
)
def test_a_segmenters_output_is_read_in_every_form(corpus, output):
    gold = corpus("我们 住\n", format="segmented")
    (block,) = corpus(output, columns=(), labels="predicted", model=gold).blocks
    assert block.sentences.labels.to_texts() == ["B", "E", "S"]


@pytest.mark.parametrize(
    "text", ["Hello world\nGood day\n", "I am here\nYou are too\nHe is not\nWe all are\n"]
)
def test_sentences_of_one_length_are_not_tagged_as_columns(corpus, text):
    model = corpus("Ana B-PER\nva O\n")
    with pytest.raises(CorpusError, match="--format text"):
        corpus(text, labels="optional", model=model)
    assert corpus("New new\nYork york\n", labels="optional", model=model).text == "New York"


def test_text_to_be_segmented_may_open_with_a_hash(corpus):
    model = corpus("我们 住\n", format="segmented")
    assert corpus("# 我们\n", labels="optional", model=model).text == "# 我 们"


@pytest.mark.parametrize(
    "rows",
    [
        "0,Ana,B-X\n1,va,O\n2,hoy,O\n0,ya,O\n1,no,O\n",
        "1,Ana,B-X\n2,va,O\n3,hoy,O\n1,ya,O\n2,no,O\n",
        "0,Ana,B-X\n1,va,O\n2,hoy,O\n,,\n3,ya,O\n4,no,O\n",
    ],
)
def test_token_numbers_in_csv_do_not_make_each_token_a_sentence(corpus, rows):
    text = "id,word,label\n" + rows
    assert corpus(text, "a.csv").text == "Ana/B-X va/O hoy/O | ya/O no/O"
    assert corpus(text, "a.csv", labels="optional").text == "Ana va hoy | ya no"


def test_an_index_of_rows_does_not_tell_where_sentences_end(corpus):
    with pytest.raises(CorpusError, match="cannot detect where a sentence ends"):
        corpus(",word,label\n" + "".join(f"{row},a,O\n" for row in range(300)), "a.csv")


@pytest.mark.parametrize("header", ["", "post_id\ttoken\tlabel\n"])
def test_sentence_numbers_without_blank_lines_point_to_csv(corpus, header):
    text = header + "".join(f"{n}\t{word}\tO\n" for n in range(7, 14) for word in "我住这")
    with pytest.raises(CorpusError, match="--format csv"):
        corpus(text)
    assert corpus(text, format="csv").text == " | ".join(["我/O 住/O 这/O"] * 7)


@pytest.mark.parametrize(
    ("row", "word"), [("1-{0}\t{0}0-{0}3\t{1}\tO\n", 3), ("O\t{0}0\t{0}3\t{1}\n", 4)]
)
def test_offsets_are_not_taken_for_words(corpus, row, word):
    text = "".join(row.format(*each) for each in enumerate(["we", "row", "to", "the", "pier"], 1))
    with pytest.raises(CorpusError, match="--word-column"):
        corpus(text)
    assert corpus(text, word_column=word).text == "we/O row/O to/O the/O pier/O"


def test_layers_of_names_under_a_header_of_their_own(corpus):
    text = "TOKEN\tCOARSE\tFINE\tNESTED\tMISC\n"
    text += "# page = 1\nKiel\tB-loc\tB-town\tO\t_\nja\tO\tO\tO\t_\n"
    read = corpus(text)
    assert read.text == "Kiel/B-loc ja/O"
    assert "--label-column 3 would" in read.layout.describe()
    output = corpus(text, labels="optional", model=read).written()
    assert corpus(output, labels="predicted", model=read).text == "Kiel/X ja/X"


def test_unread_span_labels_in_csv_are_pointed_out(corpus):
    read = corpus("sentence,word,tag,ner\n1,Kiel,NNP,B-LOC\n", "a.csv")
    assert "--label-column 4" in read.layout.describe()


def test_a_comment_may_open_with_two_hashes_and_hold_a_tab(corpus):
    text = "## s1\tsee <Kiel:LC>\nsee\tO\n##\tO\n\n##\tO\n##el\tB-LC\n"
    assert corpus(text).text == "see/O ##/O | ##/O ##el/B-LC"


def test_a_column_for_each_predicate_is_not_called_running_text(corpus):
    text = "".join(f"doc/a word lemma{' arg' * n}\n" * 8 + "\n" for n in range(4))
    with pytest.raises(CorpusError, match="expected 4 columns, found 5"):
        corpus(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("去/v  [南山/ns  小学/n]nt  看/v\n", "去/v 南山/ns 小学/n 看/v"),
        ("[南山/ns 小学/n]/nt [/w 好/a ]/w [东湖/ns]ns\n", "南山/ns 小学/n [/w 好/a ]/w 东湖/ns"),
        ("[/( a[1]/NN [sic]/FW ]/)\n", "[/( a[1]/NN [sic]/FW ]/)"),
    ],
)
def test_brackets_around_a_compound_are_no_part_of_its_words_or_labels(corpus, text, expected):
    assert corpus(text).text == expected


@pytest.mark.parametrize(
    "text",
    [
        '{"text": ["a"], "label": ["O"]}\n',
        '{"Token": ["a"], "tag": ["O"]}\n',
        '{"sentence": ["a"], "lemmas": ["b"], "slot_labels": ["O"]}\n',
        "# global.columns = ID FORM NER\n1\ta\tO\n",
        "# global.columns = text ner\na\tO\n",
    ],
)
def test_words_and_labels_are_found_by_other_usual_names(corpus, text):
    assert corpus(text).text == "a/O"


def test_a_sentence_number_is_the_same_in_full_width(corpus):
    text = "sentence,word,label\n\uff11,a,O\n1,b,O\n2,c,O\n"
    assert corpus(text, "a.csv").text == "a/O b/O | c/O"


@pytest.mark.parametrize("name", ["sentence_id", "Sentence #", "sid"])
def test_sentences_of_the_same_text_are_told_apart_by_their_ids(corpus, name):
    text = f"sentence,{name},word,label\nHi,1,Hi,O\nHi,2,Hi,O\n"
    assert corpus(text, "a.csv").text == "Hi/O | Hi/O"
