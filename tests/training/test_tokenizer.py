import io
import json
import pickle
import random
import unicodedata
from itertools import pairwise
from xml.etree import ElementTree

import pytest
from udtools import udeval
from udtools.validator import Validator

import crftag as api
from crftag.corpus import learnt_tokenizer, tokenizer
from crftag.errors import CorpusError, SettingsError
from crftag.training import tokenizer as training
from tests import treebanks

TRAIN, TEST = treebanks.paragraphs(200, 1), treebanks.paragraphs(30, 2)


def train(folder, text, **options):
    (folder / "train.conllu").write_text(text, "utf-8")
    return api.train(folder / "train.conllu", tokenize="learnt", max_iter=10, threads=1, **options)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tokenizer")
    train(folder, treebanks.conllu(TRAIN), label_column="upos,feats,lemma").save(folder / "m.crf")
    return folder / "m.crf"


@pytest.fixture(scope="module")
def model(path):
    return api.load(path)


def sentences_of(doc):
    return [doc.tokens[start:end] for start, end in doc.sentences]


def words_of(paragraph):
    return [[word for _, words, _ in tokens for word in words] for tokens in paragraph]


def test_unseen_text_is_split_as_the_treebank_would(model):
    docs = list(model.parse_many(map(treebanks.text_of, TEST)))
    assert [*map(sentences_of, docs)] == [*map(words_of, TEST)]
    assert docs == [model.parse(doc.text) for doc in docs]


def test_words_have_their_part_of_a_multiword_token_or_all_of_it(model):
    doc = model.parse("Hoy río del sol bañarse mar bañándolo va.")
    assert [
        (word, doc.text[a:b]) for word, (a, b) in zip(doc.tokens, doc.offsets, strict=True)
    ] == [
        *[("Hoy", "Hoy"), ("río", "río"), ("de", "del"), ("el", "del"), ("sol", "sol")],
        *[("bañar", "bañar"), ("se", "se"), ("mar", "mar")],
        *[("bañando", "bañándolo"), ("lo", "bañándolo"), ("va", "va"), (".", ".")],
    ]
    decomposed = model.parse(unicodedata.normalize("NFD", doc.text))
    assert [unicodedata.normalize("NFC", word) for word in decomposed.tokens] == doc.tokens


def test_a_word_has_no_tab_line_break_or_double_space(model):
    assert "sin embargo" in model.parse("Hoy sin embargo va.").tokens
    for gap in ("\t", "  ", "\n", "\u2028"):
        assert model.parse(f"Hoy sin{gap}embargo va.").tokens[1:3] == ["sin", "embargo"]
    assert len(model.parse("Hoy mar\r\nsol va.").sentences) == 2
    assert [doc.tokens for doc in model.parse_many(["", " \n", "va"])] == [[], [], ["va"]]


def test_a_long_paragraph_is_split_alike_in_small_batches(model, monkeypatch):
    text = " ".join(map(treebanks.text_of, TEST))
    whole = model.parse(text)
    monkeypatch.setattr(learnt_tokenizer, "_BATCH", 37)
    assert model.parse(text) == whole


def test_a_long_sentence_is_not_cut_inside_a_token(model, monkeypatch):
    monkeypatch.setattr(tokenizer, "LONGEST_SENTENCE", 6)
    doc = model.parse("Hoy " + "del " * 12 + "va.")
    assert doc.tokens.count("el") == 12 and len(doc.sentences) > 3
    assert all(words[0] != "el" for words in sentences_of(doc))


def test_it_survives_pickling_and_further_training(model, path, data):
    text = treebanks.text_of(TEST[0])
    assert pickle.loads(pickle.dumps(model)).parse(text) == model.parse(text)
    more = api.train(path.with_name("train.conllu"), init=model, max_iter=1)
    assert more.parse(text).tokens == model.parse(text).tokens


def test_a_saved_model_opens(data):
    model = api.load(data.parent / "tests/model/models/learnt-tokenizer-format-2.crf")
    doc = model.parse("Ana lives in Lima. She works there, too.")
    assert sentences_of(doc) == [
        ["Ana", "lives", "in", "Lima", "."],
        ["She", "works", "there", ",", "too", "."],
    ]


@pytest.mark.parametrize("lacking", ["text", "misc"])
def test_either_record_of_the_spacing_is_enough(lacking, model, tmp_path, recwarn):
    other = train(tmp_path, treebanks.conllu(TRAIN, **{lacking: False}))
    assert other.tagger.tokenizer == model.tagger.tokenizer
    assert not recwarn


def test_a_treebank_without_spacing_trains_and_says_so(tmp_path):
    with pytest.warns(UserWarning, match="does not show where tokens touch"):
        model = train(tmp_path, treebanks.conllu(TRAIN, text=False, misc=False))
    assert [sentences_of(model.parse(treebanks.text_of(x))) for x in TEST] == [*map(words_of, TEST)]


@pytest.mark.parametrize(
    "vocabulary", ["北京 大学 学生 我们 住在 喜欢 的 他 图书馆", "ฉัน กิน ข้าว ที่ บ้าน น้ำ มาก โรงเรียน"]
)
def test_scripts_without_spaces(vocabulary, tmp_path):
    rng = random.Random(0)
    words = [[*rng.choices(vocabulary.split(), k=6), "。"] for _ in range(210)]
    tokens = [[(word, [word], "") for word in each] for each in words[10:]]
    model = train(tmp_path, treebanks.conllu([tokens], misc=False))
    for gap in ("", " "):
        assert sentences_of(model.parse(gap.join(map("".join, words[:10])))) == words[:10]


def test_only_the_start_of_a_large_corpus_teaches_the_tokenizer(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "MOST_CHARACTERS", 2000)
    rest = [[[("Hoy", ["Hoy"], " "), ("al", ["a", "el"], " "), ("@", ["@"], " ")]]] * 3
    model = train(tmp_path, treebanks.conllu(TRAIN + rest))
    assert model.parse("Hoy al @").tokens == ["Hoy", "al", "@"]
    assert model.tag(["Hoy", "a", "el", "@"])[-1] == "PUNCT"


def test_the_smallest_treebank(tmp_path):
    model = train(tmp_path, treebanks.conllu([[[("a", ["a"], ""), (".", ["."], " ")]]]))
    assert model.parse("a.").tokens == ["a", "."]


def test_spans_over_multiword_tokens(tmp_path, crftag):
    lines = treebanks.conllu(TRAIN[:60]).replace("\tX\t", "\tO\t").replace("\tPUNCT\t", "\tO\t")
    model = train(tmp_path, lines.replace("\tel\tO\t", "\tel\tB-A\t"))
    text = "Hoy río del sol va."
    assert [span[:4] for span in model.parse(text).spans] == [("A", 8, 11, "del")]
    assert api.evaluate(model, [(text, [(8, 11, "A")])]).f1 == 1
    model.save(tmp_path / "m.crf")
    found = crftag(
        "predict", "-m", tmp_path / "m.crf", "--format=text", "--output-format=jsonl", stdin=text
    )
    (span,) = json.loads(found.out)["spans"]
    assert (span["text"], span["char_start"], span["char_end"]) == ("del", 8, 11)


def test_tune_and_standard_input_give_the_same_tokenizer(crftag, model, path, tmp_path):
    corpus, options = path.with_name("train.conllu"), ["--tokenize=learnt", "--max-iter=1"]
    crftag(
        "train",
        "-",
        *options,
        "--dev",
        corpus,
        "--max-memory=0",
        "-m",
        tmp_path / "a.crf",
        stdin=corpus.read_bytes(),
    )
    crftag("tune", corpus, *options, "--dev", corpus, "--l2=1", "-m", tmp_path / "b.crf")
    for name in ("a.crf", "b.crf"):
        assert api.load(tmp_path / name).tagger.tokenizer == model.tagger.tokenizer


def test_it_needs_conllu(data):
    with pytest.raises(CorpusError, match=r"dev\.conll: a tokenizer is learnt from the text of"):
        api.train(data / "dev.conll", tokenize="learnt")
    plain = api.train([("Ana sings", [(0, 3, "PER")])], max_iter=1)
    with pytest.raises(SettingsError, match="no learnt tokenizer"):
        api.evaluate(plain, [("Ana sings", [(0, 3, "PER")])], tokenize="learnt")


def awkward_texts():
    rng = random.Random(0)
    parts = ["Hoy", "del", "cortarse", "va", "1-2", "sin embargo", "n\u0303", *".,#_|=\\\u0301😀北"]
    gaps = [
        "",
        "",
        " ",
        " ",
        " ",
        "  ",
        "\t",
        "\u00a0",
        "\u200b",
        "\ufeff",
        "\u2028",
        "\x0c",
        "\u3000",
    ]
    return [
        "".join(rng.choice(gaps) + rng.choice(parts) for _ in range(rng.randint(0, 12)))
        + rng.choice(gaps)
        for _ in range(300)
    ]


@pytest.mark.parametrize("way", ["learnt", "words"])
def test_output_passes_the_ud_validator(way, crftag, path, tmp_path):
    lines = [*map(treebanks.text_of, TEST), "", "Hoy mar del, sol va.", *awkward_texts()]
    lines.append("Hoy\tsin\u00a0embargo va.")
    options = ["--format", "text", "--output-format", "conllu", "--tokenize", way]
    output = crftag("predict", "-m", path, *options, stdin="\n".join(lines)).out
    (tmp_path / "out.conllu").write_text(treebanks.with_heads(output), "utf-8")
    log = io.StringIO()
    state = Validator(lang="ud", level=2, output=log).validate_files([str(tmp_path / "out.conllu")])
    assert state.passed(), log.getvalue()[:3000]
    assert "\tNumber=Sing|NumType=Card\t" in output
    if way == "learnt":
        assert "\tdel\t_\t_\t_\t_\t_\t_\t_\tSpaceAfter=No\n" in output
        assert output.count("# newpar\n") == sum(not all(map(tokenizer.is_space, x)) for x in lines)


def test_eval_scores_what_predict_writes_for_the_raw_text(crftag, path, tmp_path):
    strange = [[[("Hoy", ["Hoy"], " "), ("del", ["del"], " ")], [("mar", ["m", "ar"], " ")]]]
    gold = treebanks.with_heads(treebanks.conllu(TEST + strange))
    (tmp_path / "gold.conllu").write_text(gold, "utf-8")
    text = "\n".join(map(treebanks.text_of, TEST + strange))
    output = crftag("predict", "-m", path, "--format=text", "--output-format=conllu", stdin=text)
    files = (io.StringIO(each) for each in (gold, treebanks.with_heads(output.out)))
    theirs = udeval.evaluate(*(udeval.load_conllu(file, "", {}) for file in files))
    ours = json.loads(
        crftag("eval", "-m", path, tmp_path / "gold.conllu", "--aligned", "--json").out
    )
    for key, name in {"words": "Words", "sentences": "Sentences", "upos": "UPOS"}.items():
        assert 0.9 < ours[key]["f1"] == pytest.approx(theirs[name].f1)
        assert ours[key]["f1"] < 1


def test_other_outputs_keep_the_text_once(crftag, path):
    text = "Hoy mar del sol va. Hoy cortarse va?"

    def predict(*options, stdin=text):
        return crftag("predict", "-m", path, *options, stdin=stdin).out

    xml = ElementTree.fromstring(predict("--format=text", "--output-format=xml"))
    assert "".join(xml.itertext()).strip() == text
    spans = json.loads(predict("--format=text", "--output-format=doccano"))["label"]
    assert all(a[1] <= b[0] for a, b in pairwise(spans))
    item = json.dumps({"id": 7, "text": text})
    found = json.loads(predict("--text-column=text", "--output-format=jsonl", stdin=item))
    assert (found["id"], found["text"], found["tokens"][2:4]) == (7, text, ["de", "el"])
    assert "del\t" in predict("--tokenize=spaces")
