"""Corpus downloads, against a local HTTP server."""

import gzip
import re
import threading
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from benchmarks import corpora

IOB2 = "# sent_id = 1\n1\t北京\tB-LOC\n2\t很\tO\n3\t大\tO\n\n1\t#\tO\n2\t好\tO\n\n".encode()
WORDS = "北京 很 大\n# 好\n".encode()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        self.send_response(self.server.status)
        if self.server.length is not None:
            self.send_header("Content-Length", str(self.server.length))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    """Serve the corpus `toy`, which replaces the real ones, and start with an empty cache."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.body, server.length = [], 200, IOB2, len(IOB2)
        files = {
            "train.iob2": {"path": "a.iob2", "sha256": sha256(IOB2).hexdigest()},
            "test.iob2": {"path": "b.iob2", "sha256": sha256(IOB2).hexdigest()},
            "train.seg.txt": {
                "words_of": "train.iob2",
                "sha256": sha256(WORDS).hexdigest(),
            },
        }
        url = f"http://127.0.0.1:{server.server_port}/v1"
        toy = {"labelled_by": "a model", "terms": "CC0", "url": url, "files": files}
        monkeypatch.setattr(corpora, "CORPORA", {"toy": toy})
        monkeypatch.setattr(corpora, "CACHE", tmp_path / "cache")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        for variable in ("CRFTAG_CORPORA", "CRFTAG_SHARED"):
            monkeypatch.delenv(variable, raising=False)
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


def cached():
    files = (path for path in corpora.CACHE.rglob("*") if path.is_file())
    return sorted(path.relative_to(corpora.CACHE).as_posix() for path in files)


def local_copy(folder, content):
    path = folder / "toy" / "train.iob2.gz"
    path.parent.mkdir(parents=True)
    path.write_bytes(gzip.compress(content))
    return path


def test_only_the_requested_file_is_downloaded_and_only_once(server, capsys):
    path = corpora.fetch("toy", "train.iob2")
    assert gzip.decompress(path.read_bytes()) == IOB2
    out, err = capsys.readouterr()
    assert out == "" and "a model" in err and "CC0" in err
    assert corpora.fetch("toy", "train.iob2") == path
    assert server.requests == ["/v1/a.iob2"]
    assert cached() == ["toy/train.iob2.gz"]


@pytest.mark.parametrize("damaged", [b"text", gzip.compress(IOB2)[:-12], gzip.compress(b"old")])
def test_a_damaged_or_outdated_cached_file_is_downloaded_again(server, damaged):
    corpora.fetch("toy", "train.iob2").write_bytes(damaged)
    assert corpora.read_text("toy", "train.iob2") == IOB2.decode()
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"body": IOB2.replace(b"LOC", b"ORG")}, "wrong checksum"),
        ({"status": 404}, "404"),
        ({"body": IOB2[:20]}, "IncompleteRead"),
        ({"body": IOB2[:20], "length": None}, "wrong checksum"),
    ],
    ids=["changed", "missing", "truncated", "truncated without a length"],
)
def test_a_failed_download_saves_nothing_and_names_the_variable(server, fault, cause):
    vars(server).update(fault)
    with pytest.raises(SystemExit) as failure:
        corpora.fetch("toy", "train.iob2")
    for part in (cause, "/v1/a.iob2", "CRFTAG_CORPORA", "toy/train.iob2.gz"):
        assert part in failure.value.code
    assert cached() == []


def test_segmented_text_is_derived_from_the_download(server):
    assert corpora.read_text("toy", "train.seg.txt") == WORDS.decode()
    assert server.requests == ["/v1/a.iob2"]


def test_the_checksum_of_a_derived_file_is_verified(server):
    corpora.CORPORA["toy"]["files"]["train.seg.txt"]["sha256"] = "0" * 64
    with pytest.raises(SystemExit, match="wrong checksum"):
        corpora.fetch("toy", "train.seg.txt")
    assert cached() == ["toy/train.iob2.gz"]


@pytest.mark.parametrize(
    ("variable", "subfolder"), [("CRFTAG_CORPORA", ""), ("CRFTAG_SHARED", "corpora")]
)
def test_a_local_folder_replaces_the_download(
    server, monkeypatch, tmp_path, capsys, variable, subfolder
):
    path = local_copy(tmp_path / "mine" / subfolder, IOB2)
    monkeypatch.setenv(variable, str(tmp_path / "mine"))
    assert corpora.fetch("toy", "train.iob2") == path
    assert (server.requests, cached(), capsys.readouterr().err) == ([], [], "")


def test_a_different_local_file_is_used_with_a_warning(server, monkeypatch, tmp_path, capsys):
    path = local_copy(tmp_path / "mine", b"another release")
    monkeypatch.setenv("CRFTAG_CORPORA", str(tmp_path / "mine"))
    assert corpora.fetch("toy", "train.iob2") == path
    assert f"{path} differs" in capsys.readouterr().err


def test_a_file_missing_from_the_local_folder_goes_to_the_cache(server, monkeypatch, tmp_path):
    path = local_copy(tmp_path / "mine", IOB2)
    monkeypatch.setenv("CRFTAG_CORPORA", str(tmp_path / "mine"))
    corpora.fetch("toy", "test.iob2")
    assert cached() == ["toy/test.iob2.gz"]
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("name", corpora.CORPORA)
def test_each_corpus_is_pinned_and_credited_in_the_manual(name):
    entry = corpora.CORPORA[name]
    commit_or_release = r"([0-9a-f]{40}|r\d+\.\d+)"
    assert re.fullmatch(rf"https://[^/]+/[^/]+/[^/]+/{commit_or_release}(/.+)?", entry["url"])
    for source in entry["files"].values():
        assert re.fullmatch("[0-9a-f]{64}", source["sha256"])
        assert "path" in source or source["words_of"] in entry["files"]
    page = (Path(__file__).parents[2] / "docs/accuracy.md").read_text(encoding="utf-8")
    row = next(line for line in page.splitlines() if line.startswith(f"| `{name}` |"))
    assert f"| {entry['labelled_by']} | {entry['terms']} |" in row
