"""Reading lexicons, word classes and word vectors into the arrays that a model stores."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Iterator, Mapping
from itertools import chain, islice
from typing import IO, TypeAlias

import numpy as np

from crftag.display import quoted
from crftag.errors import ReadError, TemplateError
from crftag.features.operations.registry import OPERATIONS
from crftag.features.operations.resources import MAX_ENTRY_WORDS, extend, word_keys
from crftag.features.spec import Field, locate, read_error
from crftag.files import open_text
from crftag.kernels.arrays import Array, Hashes, Offsets, offsets_of

MAX_LINE_BYTES = 4 << 20
_Lines: TypeAlias = Iterator[tuple[int, str]]
_Fold: TypeAlias = Callable[[list[str]], list[str]]


def read_tables(path: str, field: Field, fields: Mapping[str, Field]) -> dict[str, Array]:
    """Return the arrays for the file that a field names."""
    reader = {"lexicon": _lexicon, "map": _word_classes, "vectors": _vectors}[field.op]
    try:
        with open(path, "rb") as file:
            return reader(_lines(file), _folding(field, fields), field)
    except TemplateError as error:
        raise locate(error, path, None) from None
    except (OSError, ValueError) as error:
        raise TemplateError(
            f"cannot read {path}: {getattr(error, 'strerror', None) or error}",
            "A relative path starts from the template's folder.",
        ) from None


def _lines(file: IO[bytes]) -> _Lines:
    """Yield the number and the text of each line that is not blank."""
    number, rest = 0, b""
    try:
        for chunk in chain(open_text(file).chunks, [b"\n"]):
            lines = (rest + chunk).splitlines(keepends=True)
            rest = lines.pop() if lines and not lines[-1].endswith(b"\n") else b""
            for line in lines:
                number += 1
                if text := line.decode().lstrip("\ufeff").rstrip("\r\n \t"):
                    yield number, text
            if len(rest) > MAX_LINE_BYTES:
                raise TemplateError("the line is too long", "Check the file.", line=number + 1)
    except ReadError as error:
        raise read_error(error, None, number + 1 + rest.endswith(b"\r")) from None


def _empty() -> TemplateError:
    return TemplateError("the file has no entries", "Fill it, or remove its field.")


def _folding(field: Field, fields: Mapping[str, Field]) -> _Fold:
    """Return the normalisation that the template applies to this field's input."""
    functions = []
    while (source := fields.get(str(field.source))) and OPERATIONS[source.op].folds:
        field, make = source, OPERATIONS[source.op].function
        assert make is not None
        functions.append(make(field))

    def fold(words: list[str]) -> list[str]:
        words = [unicodedata.normalize("NFC", word) for word in words]
        for function in reversed(functions):
            words = function(words).items
        return words

    return fold


def _classes(keys: Hashes, names: list[str]) -> dict[str, Array]:
    numbers: dict[str, int] = {}
    classes = np.array([numbers.setdefault(name, len(numbers)) for name in names], np.int32)
    order = np.lexsort((classes, keys))
    return {
        "keys": keys[order],
        "classes": classes[order],
        "names": np.frombuffer("\n".join(numbers).encode(), np.uint8),
    }


def _lexicon(lines: _Lines, fold: _Fold, field: Field) -> dict[str, Array]:
    entries, names = [], []
    for number, line in lines:
        if line.startswith("# "):
            continue
        entry, _, name = line.strip(" \t").partition("\t")
        words = list("".join(entry.split())) if field.options["characters"] else entry.split()
        if not 0 < len(words) <= MAX_ENTRY_WORDS or "\t" in name:
            raise TemplateError(
                f"cannot read the entry {quoted(line)}",
                f"Write 1 to {MAX_ENTRY_WORDS} words with spaces between, then a tab and a class"
                " if there is one.",
                line=number,
            )
        entries.append(words)
        names.append(name.strip())
    if not entries:
        raise _empty()
    hashes = word_keys(fold(list(chain.from_iterable(entries))))
    lengths = np.array([len(entry) for entry in entries])
    starts, keys = offsets_of(lengths)[:-1], np.zeros(len(entries), np.uint64)
    beginnings = []
    for step in range(lengths.max()):
        active = lengths > step
        beginnings.append(keys[active])
        keys[active] = extend(keys[active], hashes[starts[active] + step])
    return {**_classes(keys, names), "beginnings": np.unique(np.concatenate(beginnings))}


def _distinct(words: list[str], fold: _Fold) -> tuple[Hashes, Offsets]:
    """Return the sorted keys of the folded words, and the entry that is kept for each.

    That is the first one that needs no folding (`the` before `The`), or else the first.
    """
    keys = word_keys(fold(words))
    order = np.argsort(keys != word_keys(words), kind="stable")
    distinct, firsts = np.unique(keys[order], return_index=True)
    return distinct, order[firsts]


def _word_classes(lines: _Lines, fold: _Fold, _: Field) -> dict[str, Array]:
    words, names, width = [], [], 0
    for number, line in lines:
        cells = [cell.strip(" ") for cell in line.split("\t" if "\t" in line else " ") if cell]
        if line.startswith("# ") and len(cells) != 2:
            continue
        width = width or len(cells)
        is_brown = len(cells) == 3 and not cells[0].strip("01") and cells[2].isdecimal()
        if len(cells) != width or not (width == 2 or is_brown):
            raise TemplateError(
                f"cannot read the entry {quoted(line)}",
                "Write a word, a tab and its class on every line; or Brown's bits, word and count.",
                line=number,
            )
        words.append(cells[is_brown])
        names.append(cells[not is_brown])
    if not words:
        raise _empty()
    if _are_bits(words) and not _are_bits(names):
        words, names = names, words  # Brown clusters without their counts.
    keys, chosen = _distinct(words, fold)
    return _classes(keys, [names[entry] for entry in chosen.tolist()])


def _are_bits(cells: list[str]) -> bool:
    return len(cells) > 2 and not any(cell.strip("01") for cell in cells)


def _vectors(lines: _Lines, fold: _Fold, field: Field) -> dict[str, Array]:
    if not (head := list(islice(lines, 2))):
        raise _empty()
    first = head[0][1].split()
    declared, width = None, len(first) - 1
    # word2vec and fastText start with the number of words and of dimensions; GloVe does not.
    is_header = len(first) == 2 and all(cell.isdecimal() and len(cell) < 12 for cell in first)
    if is_header and len(head) == 2 and (first[1] == "1" or len(head[1][1].split()) > 2):
        declared, width = map(int, first)
        del head[0]
    words, data = [], bytearray()
    for number, line in islice(chain(head, lines), field.options.get("limit")):
        word, vector = _vector(number, line, width, field)
        words.append(word)
        data += vector.tobytes()
    if declared is not None and len(words) < min(declared, field.options.get("limit", declared)):
        problem = f"the file declares {declared:,} vectors and holds {len(words):,}"
        raise TemplateError(problem, "Download it again, or correct its first line.", line=1)
    keys, chosen = _distinct(words, fold)
    return {"keys": keys, "vectors": np.frombuffer(data, np.float32).reshape(-1, width)[chosen]}


def _vector(number: int, line: str, width: int, field: Field) -> tuple[str, Array]:
    # Some of GloVe's words contain spaces, so the numbers are counted from the end.
    cells = [cell for cell in line.replace("\t", " ").split(" ") if cell]
    word, vector = cells[:-width], _numbers(cells[-width:])
    if not word or vector is None or (len(word) > 1 and "." in word[-1] and _numbers(word[-1:])):
        raise TemplateError(
            f"expected a word and {width or 'some'} numbers, found {quoted(line)}",
            "Give vectors in the text form of word2vec, GloVe or fastText.",
            line=number,
        )
    with np.errstate(all="ignore"):
        values = np.array(vector)
        if field.options["unit"]:
            values /= np.linalg.norm(values) or 1
        values = (values * field.options["scale"]).astype(np.float32)
    if not np.isfinite(values).all():
        problem = f"the vector of {quoted(' '.join(word))} is not finite"
        raise TemplateError(problem, "Remove the line, or correct its numbers.", line=number)
    return " ".join(word), values


def _numbers(cells: list[str]) -> list[float] | None:
    try:
        return list(map(float, cells))
    except ValueError:
        return None
