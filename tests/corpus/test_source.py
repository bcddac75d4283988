"""Compression, encodings, pipes and limits."""

import bz2
import gzip
import io
import lzma
import os
import queue
import sys
import threading

import pytest

from crftag import files
from crftag.corpus import limits
from crftag.corpus.layout import ReadOptions
from crftag.corpus.reading import read
from crftag.corpus.source import Source
from crftag.errors import CorpusError, LimitError, SettingsError
from tests.portable import WINDOWS

TEXT = "León\tB-LOC\r\n北京\tO\r\n\r\n"
SAMPLES = {
    "columns": "# newdoc\r\n\r\n1\tLeón\tB-X\r\n2\t北\tO\r\n\r\n# weight = 2\r\n\r\n1\tc\tO\r\n",
    "conllu": "# a\n1\té\t_\tN\t_\t_\t0\t_\t_\t_\n\n1\tb\t_\tV\t_\t_\t0\t_\t_\t_\n\n",
    "csv": "sentence,word,tag\r1,é,O\r1,b,O\r\r2,c,O\r",
    "jsonl": '{"tokens": ["é"], "tags": ["O"]}\n\n{"tokens": ["b"], "tags": ["O"]}\n',
    "slash": "é/N b/V c/N\n\nd/N\n",
}


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_compressed_files(corpus, module):
    packed = module.compress(TEXT.encode() * 9000)
    assert len(corpus(packed * 2 + b"\0\0").sentences) == 18_000
    assert len(corpus(packed + bytes(16) + packed + bytes(4)).sentences) == 18_000
    for damaged in (
        packed[:-9],
        packed[:30] + bytes(20) + packed[50:],
        packed + b"junk" * 9,
        packed + packed[:1] + b"?" + packed[2:],
    ):
        with pytest.raises(CorpusError, match=r"cut short|damaged"):
            corpus(damaged)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_byte_order_mark_tells_the_encoding(corpus, encoding):
    joined = ("\ufeff" + TEXT).encode(encoding) * 2
    assert corpus(joined).text == corpus(joined, encoding="gbk").text == corpus(TEXT * 2).text


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        ("León", "latin-1"),
        ("it’s", "cp1252"),
        ("北京欢迎你", "gbk"),
        ("これは", "shift_jis"),
        ("Москва", "cp1251"),
    ],
)
def test_undeclared_bytes_get_their_line_and_no_guess(corpus, word, encoding):
    data = ("a O\n" * 40_000 + f"{word} O\n" * 3).encode(encoding)
    with pytest.raises(CorpusError, match=r":40001: .*Give the file's --encoding\.$"):
        corpus(data)
    assert corpus(data, encoding=encoding).sentences[0][-1] == (word, "O")


@pytest.mark.parametrize("size", [1, 2, 3, 5, 7, 1 << 16])
@pytest.mark.parametrize(
    ("encoding", "bad"),
    [("utf-8", b"\xe9"), ("utf-16", b"\xdc\xdc"), ("gbk", b"\xff"), ("iso2022_jp", b"\xff")],
)
def test_the_line_of_a_bad_byte_does_not_depend_on_the_reads(
    corpus, monkeypatch, encoding, bad, size
):
    monkeypatch.setattr(files, "CHUNK_BYTES", size)
    lines = ("北京 O\n" * 9).encode(encoding)
    for data in (lines + bad + lines, lines + bad):
        with pytest.raises(CorpusError, match=r":10: .*--encoding"):
            corpus(data, encoding=encoding)


@pytest.mark.parametrize("order", ["le", "be"])
def test_utf16_needs_no_mark_once_declared(corpus, order):
    assert corpus(TEXT.encode(f"utf-16-{order}"), encoding="utf-16").text == corpus(TEXT).text


def test_what_is_not_text_is_refused(corpus, tmp_path):
    for content, message in (
        ("a O\n".encode("utf-16-le"), "--encoding utf-16"),
        (b"PK\x03\x04...", "workbook"),
        (tmp_path, "cannot read"),
        (tmp_path / "absent", "cannot read"),
    ):
        with pytest.raises(CorpusError, match=message):
            corpus(content)
    for options in ({"encoding": "hex"}, {"format": "odt"}, {"label_column": "0"}):
        with pytest.raises(SettingsError):
            ReadOptions(**options)


@pytest.mark.parametrize("labels", ["required", "optional"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", SAMPLES)
def test_a_trickle_reads_as_a_file_does(corpus, monkeypatch, name, encoding, labels):
    data = SAMPLES[name].encode(encoding)
    whole = corpus(data, labels=labels)
    monkeypatch.setattr(files, "CHUNK_BYTES", 1)
    monkeypatch.setattr(Source, "_pipe_is_empty", lambda _: True)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    trickled = corpus(["-"], labels=labels)
    assert trickled.layout.format == name
    assert (trickled.text, trickled.written()) == (whole.text, whole.written())
    for member, default in (("weights", 1), ("documents", False)):
        assert trickled.each(member, default) == whole.each(member, default)


@pytest.mark.parametrize(
    ("sentence", "name"),
    [
        (b"a\n\n", "auto"),
        (b"a O\r\nb O\r\n\r\n", "auto"),
        (b"#a\n\n", "auto"),
        (b"1\ta\t_\t_\t_\t_\t_\t_\t_\t_\n\n", "auto"),
        (b'{"tokens": ["a"]}\n', "auto"),
        (gzip.compress(b"a\n\n"), "auto"),
        (b"a b\n", "text"),
        (b"ab\n", "segmented"),
    ],
    ids=range(8),
)
def test_a_pipe_is_answered_sentence_by_sentence(tmp_path, sentence, name, monkeypatch):
    path = writer = tmp_path / "pipe"
    counts = queue.Queue()
    if WINDOWS:
        path, (reader, writer) = "-", os.pipe()
        monkeypatch.setattr(sys, "stdin", os.fdopen(reader))
    else:
        os.mkfifo(path)

    def count():
        for block in read(path, ReadOptions(name), labels="optional"):
            counts.put(len(block.sentences))

    threading.Thread(target=count, daemon=True).start()
    with open(writer, "wb", buffering=0) as pipe:
        for _ in range(3):
            pipe.write(sentence)
            assert counts.get(timeout=20) == 1


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_compressed_members_that_arrive_together_are_all_read(module):
    reader, writer = os.pipe()
    if not WINDOWS:  # A read that would block ends the test with an error.
        os.set_blocking(reader, False)
    with open(reader, "rb", buffering=0) as pipe, open(writer, "wb", buffering=0) as feed:
        feed.write(module.compress(b"a\n") + module.compress(b"b\n"))
        chunks = filter(None, files.open_text(pipe).chunks)
        assert [next(chunks), next(chunks)] == [b"a\n", b"b\n"]


def test_plentiful_input_comes_in_large_blocks(corpus):
    sizes = [block.sentences.tokens for block in corpus("word O\nother O\n\n" * 30_000).blocks]
    assert sum(sizes) == 60_000
    assert all(8000 < size < 40_000 for size in sizes[:-1])


@pytest.mark.parametrize("text", ["word O\n\n", "a/O b/O c/O\r\n"])
def test_blocks_can_be_smaller(tmp_path, text):
    (tmp_path / "a").write_bytes(text.encode() * 9000)
    sizes = [len(block.sentences) for block in read(tmp_path / "a", block_tokens=500)]
    assert sum(sizes) == 9000
    assert max(sizes) < 1000


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("columns", "a O\n" * 101),
        ("slash", "a/O " * 101),
        ("segmented", "ab " * 101),
        ("csv", "sent,word,tag\n" + "1,a,O\n" * 101),
    ],
    ids=range(4),
)
def test_a_long_sentence_is_refused(corpus, monkeypatch, name, text):
    monkeypatch.setattr(limits, "SENTENCE_TOKENS", 100)
    with pytest.raises(LimitError, match="limit of 100 tokens"):
        corpus(text, format=name)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on address space")
@pytest.mark.parametrize(
    ("unit", "message"),
    [(b"a", "line is longer"), (b"\r", "blank lines in a row"), (b"a O\n", "sentence is longer")],
)
def test_a_huge_input_is_refused_in_little_memory(crftag, tmp_path, unit, message):
    import resource

    path = tmp_path / "huge.gz"
    path.write_bytes(gzip.compress(unit * ((4 << 20) // len(unit))) * 1000)
    done = crftag(
        "check",
        path,
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (1 << 29,) * 2),
    )
    assert message in done.err


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", " \n"])
def test_endless_blank_lines_are_refused_where_they_start(corpus, end, monkeypatch):
    monkeypatch.setattr(limits, "BLANK_LINES", 200_000)
    line = "a\tO" + end.strip(" ")
    assert len(corpus(line + end * 200_000 + line).sentences) == 2
    with pytest.raises(LimitError, match=r":2: more than the limit of 200,000 blank lines"):
        corpus(line + end * 400_000 + line)
