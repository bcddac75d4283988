"""Find or download the public corpora that corpora.yaml lists.

    python benchmarks/corpora.py [CORPUS...]

prints the path of each file of these corpora (by default, all), downloading it if necessary.
"""

import argparse
import gzip
import hashlib
import os
import sys
import tempfile
import zlib
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

import yaml

CORPORA = yaml.safe_load(Path(__file__).with_name("corpora.yaml").read_bytes())
CACHE = Path(__file__).resolve().parent.parent / ".corpora_cache"
VARIABLE = "CRFTAG_CORPORA"
TIMEOUT_SECONDS = 60


def fetch(corpus: str, file: str) -> Path:
    """Return the path of a gzipped corpus file, such as `fetch("conll2000", "train.txt")`.

    A copy in the folder that CRFTAG_CORPORA names comes first, then the cache, then a download.
    """
    name, expected = Path(corpus, f"{file}.gz"), CORPORA[corpus]["files"][file]["sha256"]
    if folder := _local_folder():
        if (local := folder / name).is_file():
            if _checksum(local) != expected:
                _note(f"Warning: {local} differs from the file that the documented figures use.")
            return local
        _note(f"{local} does not exist; using the download cache.")
    cached = CACHE / name
    if _checksum(cached) != expected:
        _save(_content(corpus, file), cached)
    return cached


def read_text(corpus: str, file: str) -> str:
    return gzip.decompress(fetch(corpus, file).read_bytes()).decode()


def segmented(iob2: str) -> str:
    """Return the words of a Universal NER file, separated by spaces, one sentence per line."""
    sentences = (
        [line.split("\t")[1] for line in block.split("\n") if not line.startswith("#")]
        for block in iob2.strip("\n").split("\n\n")
    )
    return "".join(" ".join(words) + "\n" for words in sentences)


def _local_folder() -> Path | None:
    former = os.environ.get("CRFTAG_SHARED") and Path(os.environ["CRFTAG_SHARED"], "corpora")
    folder = os.environ.get(VARIABLE) or former
    return Path(folder).expanduser() if folder else None


def _content(corpus: str, file: str) -> bytes:
    """Download or derive a file, and verify its checksum."""
    entry = CORPORA[corpus]
    source = entry["files"][file]
    advice = f"Set {VARIABLE} to a folder that contains {corpus}/{file}.gz to use your own copy."
    if "words_of" in source:
        origin = f"{file}, made from {corpus}/{source['words_of']},"
        content = segmented(read_text(corpus, source["words_of"])).encode()
    else:
        origin = f"{entry['url']}/{source['path']}"
        _note(f"Downloading {origin}\n  Labelled by: {entry['labelled_by']}")
        _note(f"  Terms: {entry['terms']}")
        try:
            with urlopen(origin, timeout=TIMEOUT_SECONDS) as response:
                content = response.read()
        except (OSError, HTTPException) as error:
            sys.exit(f"Cannot download {origin}: {error}\n{advice}")
    if (found := hashlib.sha256(content).hexdigest()) != source["sha256"]:
        sys.exit(
            f"{origin} has the wrong checksum: expected SHA-256 {source['sha256']}, "
            f"found {found}\n{advice}"
        )
    return content


def _checksum(path: Path) -> str | None:
    """Return the SHA-256 of a gzipped file's content, or None if it is missing or damaged."""
    digest = hashlib.sha256()
    try:
        with gzip.open(path) as file:
            while chunk := file.read(1 << 20):
                digest.update(chunk)
    except (OSError, EOFError, zlib.error):
        return None
    return digest.hexdigest()


def _save(content: bytes, path: Path) -> None:
    """Write and then rename, so that another run never reads a partial file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        partial = Path(folder, path.name)
        partial.write_bytes(gzip.compress(content, mtime=0))
        partial.replace(path)


def _note(message: str) -> None:
    print(message, file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", nargs="*", metavar="CORPUS", help=", ".join(CORPORA))
    names = parser.parse_args().corpora or list(CORPORA)
    if unknown := [name for name in names if name not in CORPORA]:
        parser.error(f"unknown corpus {unknown[0]!r}; choose from {', '.join(CORPORA)}")
    for corpus in names:
        for file in CORPORA[corpus]["files"]:
            print(fetch(corpus, file))


if __name__ == "__main__":
    main()
