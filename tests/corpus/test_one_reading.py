"""Tagging reads a file as checking and training do, and as it was written."""

import os
import random
import threading
from itertools import pairwise

import pytest

from crftag.corpus.layout import Layout, ReadOptions
from crftag.corpus.reading import read
from crftag.errors import CorpusError

WORDS = ["Ana", "sings", "well", "in", "Lima", "the", "ferry", "left", "12", ",", ".", "Osk"]
LABELS = [["O", "O", "B-PER", "B-LOC"], ["NOUN", "VERB", "DET"]]
TRAINED = Layout("columns", 2, 0, 1, (0,))


def random_file(seed):
    """Return a file's name, its text, its labels, and the words of its sentences."""
    draw = random.Random(seed)
    labels = draw.choice(LABELS)
    sentences = [draw.choices(WORDS, k=draw.randint(1, 7)) for _ in range(draw.choice([12, 50]))]
    gap = draw.choice(["\t", "\t", ",", ";", " "])
    sentences = [[word.replace(gap, "-") for word in words] for words in sentences]
    numbers = draw.choice(["", "tokens"] if gap == " " else ["", "tokens", "sentences", "files"])
    header = numbers == "files" or draw.random() < 0.5
    notes = header and gap != " " and draw.random() < 0.3
    first = {"": [], "tokens": ["id"], "sentences": ["sentence_id"], "files": ["source", "sent"]}
    names = [*first[numbers], "word", "tag", *["notes"] * notes]
    rows = []
    if header and draw.random() < 0.5:
        padding = len(names) - 1 if gap != " " else 0
        rows += [["Names of the spring export", *[""] * padding], [""] * (padding + 1)]
    rows += [names] * header
    for count, words in enumerate(sentences):
        for at, word in enumerate(words):
            ids = {"tokens": [at + 1], "sentences": [count + 1], "files": [f"f{count}.txt", 0]}
            note = [draw.choice([""] * 9 + ["check"])] * notes
            rows.append([*map(str, ids.get(numbers, [])), word, draw.choice(labels), *note])
        rows += [[]] * (numbers in ("", "tokens"))
    newline = draw.choice(["\n", "\r\n"])
    text = "".join(gap.join(row) + newline for row in rows)
    return "a.csv" if gap in ",;" else "a.txt", text, labels, sentences


def sentences_in(path, **request):
    found = []
    try:
        for block in read(path, ReadOptions(), **request):
            if len(block.sentences):
                words = block.sentences.words.to_texts()
                found += [words[a:b] for a, b in pairwise(block.sentences.offsets.tolist())]
    except CorpusError as error:
        return str(error)
    return found


@pytest.mark.parametrize("seed", range(200))
def test_every_command_reads_the_sentences_that_were_written(tmp_path, seed):
    name, text, labels, sentences = random_file(seed)
    (path := tmp_path / name).write_bytes(text.encode())
    checked = sentences_in(path)
    if isinstance(checked, str):  # The one layout here that has no definite sign.
        assert "seems to number them" in checked or "only numbers" in checked
        assert name == "a.txt" and text.startswith("1\t")
    else:
        assert checked == sentences
    for mode in ("required", "optional"):
        for trained in (None, TRAINED):
            assert sentences_in(path, labels=mode, trained=trained, known=labels) == checked


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a named pipe")
@pytest.mark.parametrize(
    "sent",
    [
        "Ana\nsings\n\n",
        "Ana\nsings\n\nBen\nru",
        "Names export\t\t\n\t\t\nsentence_id\tword\ttag\n1\tAna\tO\n1\tsings\tO\n2\tBen\tO\n",
        "1,Ana,O\n1,sings,O\n2,Ben,O\n",
    ],
)
def test_a_finished_sentence_leaves_a_pipe_that_stays_open(tmp_path, sent):
    os.mkfifo(path := tmp_path / "pipe")
    pipe = os.open(path, os.O_RDWR)
    os.write(pipe, sent.encode())
    found = []

    def read_first():
        blocks = read(path, labels="optional", trained=TRAINED, known=["O"])
        found.append(next(block for block in blocks if len(block.sentences)).sentences)

    reader = threading.Thread(target=read_first, daemon=True)
    reader.start()
    reader.join(60)
    early = [sentences.words.to_texts() for sentences in found]
    os.close(pipe)
    assert early == [["Ana", "sings"]]
