"""Reading lexicons, word classes and word vectors into the arrays that a model stores."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from itertools import islice, pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from crftag.display import counted, quoted
from crftag.errors import ModelError, ReadError, TemplateError
from crftag.features.keys import keys_of
from crftag.features.operations import vectors
from crftag.features.operations.registry import OPERATIONS
from crftag.features.operations.resources import MAX_ENTRY_WORDS, extend, word_keys
from crftag.features.operations.values import Values
from crftag.features.pretrained.vector_files import read_vector_file
from crftag.features.pretrained.vector_sources import read_source
from crftag.features.pretrained.vector_table import SAMPLE_ROWS, VectorTable, standardized
from crftag.features.resource_lines import Lines, csv_as_tabs, is_csv, no_entries, numbered_lines
from crftag.features.spec import Field, locate, read_error
from crftag.files import open_text
from crftag.kernels.arrays import Array, Hashes, Offsets, Strings, offsets_of
from crftag.normalization import nfc

_COMMON_WORDS = 5000
_ENTRIES_AT_ONCE = 20_000
_Fold: TypeAlias = Callable[[list[str]], list[str]]


class Resource(NamedTuple):
    """A field with its tables, the files that were read for it, and warnings about them."""

    field: Field
    files: tuple[str, ...]
    notes: tuple[str, ...]


def read_resource(field: Field, fields: Mapping[str, Field], folder: str | None) -> Resource:
    """Read what a field names. `folder` is its template's, or None for the field of a flag."""
    name, limit = field.options["file"], field.options.get("limit")
    path = os.path.join(folder or "", os.path.expanduser(name))
    table, fold = None, _folding(field, fields)
    try:
        if vectors.is_standardized(field):
            tables = _standardized_vectors(table := read_source(name, path, limit))
        else:
            with open(path, "rb") as file:
                if field.op == "vectors":
                    table = read_vector_file(file, limit, strict=True)
                    tables = _plain_vectors(table, fold, field)
                else:
                    reader = _lexicon if field.op == "lexicon" else _word_classes
                    lines = numbered_lines(open_text(file).chunks)
                    tables = reader(csv_as_tabs(lines) if is_csv(path) else lines, fold, field)
    except TemplateError as error:
        raise locate(error, path, None) from None
    except ReadError as error:
        raise read_error(error, path, 1) from None
    except ModelError:
        raise
    except (OSError, ValueError) as error:
        raise TemplateError(
            f"cannot read {path}: {getattr(error, 'strerror', None) or error}",
            "" if folder is None else "A relative path starts from the template's folder.",
        ) from None
    notes = []
    if table is not None and table.skipped:
        notes.append(
            f"{path}: skipped {counted(table.skipped, 'word')} of bytes that are not text."
        )
    files = (path,) if os.path.exists(path) else ()
    # A model must not depend on where it was trained.
    options = {**field.options, "file": os.path.basename(os.path.abspath(path)) if files else name}
    return Resource(field._replace(options=options, tables=tables), files, tuple(notes))


def _folding(field: Field, fields: Mapping[str, Field]) -> _Fold:
    """Return the normalisation that the template applies to this field's input."""
    functions = []
    while (source := fields.get(str(field.source))) and OPERATIONS[source.op].folds:
        field, make = source, OPERATIONS[source.op].function
        assert make is not None
        functions.append(make(field))

    def fold(words: list[str]) -> list[str]:
        words = [nfc(word) for word in words]
        for function in reversed(functions):
            words = Values.of(function(words)).texts
        return words

    return fold


def _classes(keys: Hashes, classes: Array, names: Iterable[str]) -> dict[str, Array]:
    order = np.lexsort((classes, keys))
    return {
        "keys": keys[order],
        "classes": classes[order],
        "names": np.frombuffer("\n".join(names).encode(), np.uint8),
    }


def _numbered(names: Iterable[str], numbers: dict[str, int]) -> Array:
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], np.int32)


def _lexicon(lines: Lines, fold: _Fold, field: Field) -> dict[str, Array]:
    """Entries are hashed in batches, so that memory holds only their keys."""
    numbers: dict[str, int] = {}
    keys, classes, beginnings = [], [], []
    entries = (_entry(number, line, field) for number, line in lines if not line.startswith("# "))
    while batch := list(islice(entries, _ENTRIES_AT_ONCE)):
        hashes = word_keys(fold([word for words, _ in batch for word in words]))
        lengths = np.array([len(words) for words, _ in batch])
        starts, whole = offsets_of(lengths)[:-1], np.zeros(len(batch), np.uint64)
        for step in range(lengths.max()):
            active = lengths > step
            beginnings.append(np.unique(whole[active]))
            whole[active] = extend(whole[active], hashes[starts[active] + step])
        keys.append(whole)
        classes.append(_numbered((name for _, name in batch), numbers))
    if not keys:
        raise no_entries()
    prefixes = np.concatenate(beginnings)
    del beginnings
    prefixes.sort()  # in place, where `np.unique` would take several times the memory
    prefixes = prefixes[np.append(True, prefixes[1:] != prefixes[:-1])]
    tables = _classes(np.concatenate(keys), np.concatenate(classes), numbers)
    return {**tables, "beginnings": prefixes}


def _entry(number: int, line: str, field: Field) -> tuple[list[str], str]:
    """Return the words and the class of a line of a lexicon."""
    entry, _, name = line.strip(" \t").partition("\t")
    words = list("".join(entry.split())) if field.options["characters"] else entry.split()
    if not 0 < len(words) <= MAX_ENTRY_WORDS or "\t" in name:
        raise TemplateError(
            f"cannot read the entry {quoted(line)}",
            f"Write 1 to {MAX_ENTRY_WORDS} words with spaces between, then a tab (in CSV, a second"
            " column) and a class if there is one.",
            line=number,
        )
    return words, name.strip()


def _distinct(words: list[str], fold: _Fold) -> tuple[Hashes, Offsets]:
    """Return the sorted keys of the folded words, and the entry that is kept for each.

    That is the first one that needs no folding (`the` before `The`), or else the first.
    """
    keys = word_keys(fold(words))
    order = np.argsort(keys != word_keys(words), kind="stable")
    distinct, firsts = np.unique(keys[order], return_index=True)
    return distinct, order[firsts]


def _word_classes(lines: Lines, fold: _Fold, _: Field) -> dict[str, Array]:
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
        raise no_entries()
    if _are_bits(words) and not _are_bits(names):
        words, names = names, words  # Brown clusters without their counts.
    keys, chosen = _distinct(words, fold)
    numbers: dict[str, int] = {}
    return _classes(keys, _numbered((names[at] for at in chosen.tolist()), numbers), numbers)


def _are_bits(cells: list[str]) -> bool:
    return len(cells) > 2 and not any(cell.strip("01") for cell in cells)


def _plain_vectors(table: VectorTable, fold: _Fold, field: Field) -> dict[str, Array]:
    words = table.words.to_texts()
    keys, chosen = _distinct(words, fold)
    stored = np.empty((len(keys), table.vectors.shape[1]), np.float32)
    with np.errstate(all="ignore"):
        for vector, row in zip(stored, chosen.tolist(), strict=True):
            values = table.vectors[row].astype(np.float64)
            if field.options["unit"]:
                values /= np.linalg.norm(values) or 1
            vector[:] = values * field.options["scale"]
    if not (finite := np.isfinite(stored).all(axis=1)).all():
        problem = f"the vector of {quoted(words[chosen[finite.argmin()]])} is too large"
        raise TemplateError(problem, "Give the field a smaller scale.")
    return {"keys": keys, "vectors": stored}


def _standardized_vectors(table: VectorTable) -> dict[str, Array]:
    """Return the tables that `operations.vectors` describes."""
    first = table.words.take(slice(SAMPLE_ROWS)).to_bytes()
    sample = [word.decode(errors="ignore") for word in first]
    uncased = 100 * sum(word != word.lower() for word in sample) < len(sample)
    plain = uncased and all(vectors.without_accents(word) == word for word in sample)
    keys, continues = keys_of(table.words), table.continues
    distinct, firsts = np.unique(keys, return_index=True)
    columns = [firsts]
    if continues is not None:
        # A piece that the table has in only one position stands for itself in both.
        columns = [np.lexsort((later, keys)) for later in (continues, ~continues)]
        columns = [order[np.sort(keys).searchsorted(distinct)] for order in columns]
    rows = table.rows[np.stack(columns, axis=1)].astype(np.int32)
    stored, steps = standardized(table, distinct.nbytes + rows.nbytes)
    folds = np.array([uncased, plain])
    return {
        "keys": distinct,
        "rows": rows,
        "vectors": stored,
        "steps": steps,
        "folds": folds,
        "common": _common_words(sample if continues is None else []),
    }


def _common_words(words: list[str]) -> Hashes:
    """Return the keys of the first words, if they are in order of frequency. Those are shorter."""
    sizes = np.array([len(word.encode()) for word in words if word.isalpha()])
    ranked = len(sizes) > 2 * _COMMON_WORDS and sizes[:100].mean() < 0.8 * sizes.mean()
    alphabetical = sum(a < b for a, b in pairwise(words[:1000])) > 800
    common = words[:_COMMON_WORDS] if ranked and not alphabetical else []
    return np.unique(keys_of(Strings.from_texts(word.lower() for word in common)))
