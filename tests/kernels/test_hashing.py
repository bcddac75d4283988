"""The hashing kernels against Python's integers and dicts, and against each other."""

from functools import cache
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crftag import kernels
from crftag.kernels.arrays import Strings, offsets_of
from crftag.kernels.recipes import MAX_KEYS_PER_TOKEN, REACH, Pieces, Recipes, Tokens
from crftag.kernels.reference import hashing as reference

BASE = 0x9E3779B97F4A7C15
pytestmark = pytest.mark.usefixtures("kernel_set")
some_keys = st.lists(st.integers(0, 40) | st.integers(0, 2**64 - 1), max_size=80)
seeds = st.integers(0, 2**32)


@cache
def polynomial(text):
    return sum((byte + 1) * BASE**power for power, byte in enumerate(reversed(text))) % 2**64


def empty_table(size):
    return np.full((size, 3), -1, np.int32)


@given(st.lists(st.binary(max_size=40)))
def test_hash_is_the_polynomial(items):
    strings = Strings.from_bytes(items[::-1]).take(slice(None, None, -1))
    assert kernels.hashing.hash_strings(strings).tolist() == list(map(polynomial, items))
    assert kernels.hashing.to_pieces([(strings, None)], len(items), 0, 0).hashes.tolist() == [
        [polynomial(item), pow(BASE, len(item), 2**64)] for item in items
    ]
    assert kernels.hashing.pack(strings) == b"".join(items)


@given(st.data(), st.integers(0, 4), st.lists(st.booleans(), min_size=1, max_size=3))
def test_cells_name_the_pieces_of_each_token(data, count, several):
    def groups(many):
        values = st.lists(st.binary(max_size=4), min_size=1 - many, max_size=1 + 2 * many)
        return data.draw(st.lists(values, min_size=count, max_size=count))

    wanted = [groups(many) for many in several]
    fields = [
        (
            Strings.from_bytes([value for group in field for value in group]),
            np.array([len(group) for group in field], int) if many else None,
        )
        for field, many in zip(wanted, several, strict=True)
    ]
    pieces = kernels.hashing.to_pieces(fields, count, 7, 100)
    texts = [pieces.data[start - 100 : end - 100].tobytes() for start, end in pieces.spans]
    assert pieces.hashes[:, 0].tolist() == list(map(polynomial, texts))
    assert [texts[first - 7 : first - 7 + size] for first, size in pieces.cells] == [
        field[token] for token in range(count) for field in wanted
    ]
    assert not pieces.cells[pieces.cells[:, 1] == 0].any()


@pytest.mark.parametrize("counts", [None, [1], [2, 2], [1, 1, 1]])
def test_counts_must_fit_their_values(counts):
    field = Strings.from_texts("abc"), counts and np.array(counts)
    with pytest.raises(ValueError, match="a count for each token"):
        kernels.hashing.to_pieces([field], 2, 0, 0)


@given(some_keys)
def test_mix_is_its_formula(keys):
    expected = [(key ^ key >> 32) * 0xD6E8FEB86659FD93 % 2**64 for key in keys]
    assert kernels.hashing.mix(np.array(keys, np.uint64)).tolist() == expected


@given(some_keys, some_keys, some_keys)
def test_table_is_a_dict_laid_out_by_linear_probing(first, second, sought):
    table, known = empty_table(len(first) + len(second) + 1), {}
    for keys in (first, second):
        before = len(known)
        rows, new = kernels.hashing.insert(table, before, np.array(keys, np.uint64))
        assert rows.tolist() == [known.setdefault(key, len(known)) for key in keys]
        assert new.tolist() == [keys.index(key) for key in list(known)[before:]]
    sought = [*sought, *known, 2**64 - 1]
    found = kernels.hashing.find(table, np.array(sought, np.uint64))
    assert found.tolist() == [known.get(key, -1) for key in sought]

    layout = [-1] * len(table)
    for key, row in known.items():
        place = ((key ^ key >> 32) * 0xD6E8FEB86659FD93 % 2**64 >> 32) * len(table) >> 32
        while layout[place] >= 0:
            place = (place + 1) % len(table)
        layout[place] = row
    assert table[:, 2].tolist() == layout


def test_many_keys_give_the_same_table_on_both_twins():
    keys = np.random.default_rng(0).integers(0, 3000, 5001).astype(np.uint64)
    tables = empty_table(5002), empty_table(5002)
    rows, _ = kernels.hashing.insert(tables[0], 0, keys)
    assert np.array_equal(rows, reference.insert(tables[1], 0, keys)[0])
    assert np.array_equal(*tables)
    assert np.array_equal(kernels.hashing.find(tables[0], keys), rows)


@given(some_keys)
def test_filling_a_table_is_inserting_into_an_empty_one(given_keys):
    keys = np.array(given_keys, np.uint64)
    filled, inserted = np.zeros((len(keys) + 1, 3), np.int32), empty_table(len(keys) + 1)
    kernels.hashing.insert(inserted, 0, keys)
    distinct = len(set(given_keys)) == len(keys)
    assert kernels.hashing.fill(filled, keys) == distinct
    assert not distinct or np.array_equal(filled, inserted)
    in_order = list(dict.fromkeys(given_keys))
    assert kernels.hashing.keys_by_row(inserted, len(in_order)).tolist() == in_order


@given(st.lists(st.tuples(st.binary(max_size=4), st.integers(0, 3))))
def test_prefixes_are_taken_from_the_string_before(items):
    tails = Strings.from_bytes([tail for tail, _ in items])
    shared, last, expected = np.array([length for _, length in items], np.uint8), b"", b""
    for tail, length in items:
        if length > len(last):
            with pytest.raises(ValueError, match="longer"):
                kernels.hashing.pack_with_prefixes(tails, shared)
            return
        expected += (last := last[:length] + tail)
    assert kernels.hashing.pack_with_prefixes(tails, shared) == expected


def test_a_table_is_never_filled():
    with pytest.raises(ValueError, match="no room"):
        kernels.hashing.fill(empty_table(3), np.arange(3, dtype=np.uint64))
    with pytest.raises(ValueError, match="no room"):
        kernels.hashing.insert(empty_table(3), 0, np.arange(3, dtype=np.uint64))


@given(st.lists(st.lists(st.integers(0, 9), max_size=5)), st.booleans())
def test_look_up_drops_unknown_keys(tokens, valued):
    table = empty_table(8)
    kernels.hashing.insert(table, 0, np.arange(0, 10, 2, dtype=np.uint64))
    keys = np.array([key for token in tokens for key in token], np.uint64)
    offsets, rows, values = kernels.hashing.look_up(
        table, offsets_of(list(map(len, tokens))), keys, keys.astype(np.float32) if valued else None
    )
    assert [rows[a:b].tolist() for a, b in pairwise(offsets)] == [
        [key // 2 for key in token if key % 2 == 0] for token in tokens
    ]
    assert values.tolist() == (2 * rows).tolist() if valued else values is None


@given(st.lists(st.tuples(st.integers(-1, 3), st.integers(-1, 3))))
def test_latest_is_the_last_earlier_match(pairs):
    rows, wanted = np.array(pairs, np.int32).reshape(-1, 2).T.copy()
    assert kernels.hashing.latest(rows, wanted, 4).tolist() == [
        max((s for s in range(t) if rows[s] == wanted[t] >= 0), default=-1)
        for t in range(len(pairs))
    ]


@given(st.lists(st.integers(-2, 3), min_size=1, max_size=5), st.integers(0, 4))
def test_a_sound_table_has_its_rows_and_an_empty_slot(rows, count):
    table = empty_table(len(rows))
    table[:, 2] = rows
    expected = set(rows) <= set(range(-1, count)) and 0 < rows.count(-1) == len(rows) - count
    assert kernels.hashing.is_sound(table, count) == expected


def test_tally_counts_repeats():
    counts = np.array([5, 0, 0], np.int64)
    kernels.hashing.tally(counts, np.array([2, 0, 2], np.int32))
    assert counts.tolist() == [6, 0, 2]
    with pytest.raises(IndexError):
        kernels.hashing.tally(counts, np.array([3], np.int32))


def random_job(seed):
    random = np.random.default_rng(seed)
    texts = [random.bytes(random.choice([0, 1, 2, 70])) for _ in range(12)]
    strings = Strings.from_bytes(texts)
    counts = random.choice([0, 1, 1, 1, 1, 2, 3], 40)
    pieces = Pieces(
        reference.to_pieces([(strings, None)], len(texts), 0, 0).hashes,
        np.stack([strings.starts, strings.ends], axis=1).astype(np.int32),
        np.frombuffer(strings.data, np.uint8),
        np.array([1, 1, *random.integers(-3, 4, 10)], np.float32) if seed % 3 == 0 else None,
        np.stack([random.integers(0, 13 - np.maximum(counts, 1)), counts], axis=1).astype(np.int32),
    )
    sizes = random.integers(0, 4, random.integers(0, 5))
    lows, highs = [0, 0, -4, -4, 0, 0], [2, 3, 3, 5, 40 - 2 * REACH, 2]
    slots = random.integers(lows, highs, (sizes.sum(), 6))
    slots[:, 2] = np.maximum(slots[:, 2], 0)
    slots[:, 3] *= random.choice([1, 1, 1, 25], len(slots))
    recipes = Recipes(
        random.integers(0, 2, len(sizes), np.int32),
        offsets_of(sizes).astype(np.int32),
        slots.astype(np.int32),
    )
    offsets = offsets_of(random.choice([1, 2, 3, 11, 100], random.integers(0, 8)))
    return texts, (recipes, pieces, Tokens(offsets, random.integers(0, 38, (2, offsets[-1]), "i4")))


def spelt_out(texts, recipes, pieces, tokens):
    """Yield token, recipe, name and value, from the definition."""
    for start, end in pairwise(tokens.offsets.tolist()):
        for token, recipe in product(range(start, end), range(len(recipes.heads))):
            choices = [[recipes.heads[recipe]]]
            for slot in recipes.slots[recipes.bounds[recipe] : recipes.bounds[recipe + 1]].tolist():
                source, field, anchor, offset, outside, tail = slot
                at = (token, start, end - 1)[anchor] + offset
                if at < start:
                    cell = outside + min(start - at, REACH) - 1
                elif at >= end:
                    cell = outside + REACH + min(at - end, REACH - 1)
                else:
                    cell = tokens.cells[source, at] + field
                choices += [range(pieces.cells[cell, 0], pieces.cells[cell].sum()), [tail]]
            for parts in product(*choices):
                value = 1 if pieces.numbers is None else pieces.numbers[list(parts)].prod()
                yield token, recipe, b"".join(texts[part] for part in parts), value


@given(seeds, st.sampled_from([0, 7, 100_000]))
def test_keys_are_the_hashes_of_the_names(seed, guess):
    texts, job = random_job(seed)
    owners, origins, names, numbers = list(zip(*spelt_out(texts, *job), strict=True)) or [()] * 4
    offsets, keys, values = kernels.hashing.combine(*job, guess)
    assert np.repeat(np.arange(len(offsets) - 1), np.diff(offsets)).tolist() == list(owners)
    assert keys.tolist() == list(map(polynomial, names))
    assert values is None if job[1].numbers is None else values.tolist() == list(numbers)
    assert kernels.hashing.trace(*job, offsets).tolist() == list(origins)
    parts = np.array([0, *sorted(np.array([seed, seed // 5]) % (len(job[0].heads) + 1))])
    parts = np.append(parts, len(job[0].heads))
    bounds, same, _ = kernels.hashing.combine(*job, guess, parts)
    assert np.array_equal(same, keys) and np.array_equal(bounds[::3], offsets)
    assert np.array_equal(
        np.repeat(np.arange(len(bounds) - 1) % 3, np.diff(bounds)),
        parts.searchsorted(origins, "right") - 1,
    )
    some = np.random.default_rng(seed).permutation(len(keys))[:50]
    for positions in (np.arange(len(keys)), some, np.sort(some).repeat(2)):
        spelt = kernels.hashing.spell(*job, offsets, positions)
        assert spelt.to_bytes() == [names[position] for position in positions]


def test_a_token_with_too_many_keys_is_named():
    _, (_, pieces, _) = random_job(1)
    pieces = pieces._replace(cells=np.array([[0, 1], [0, 12]], np.int32))
    assert MAX_KEYS_PER_TOKEN < 2**64 < 12**32
    recipes = Recipes(np.zeros(1, "i4"), np.array([0, 32], "i4"), np.zeros((32, 6), "i4"))
    with pytest.raises(OverflowError) as caught:
        kernels.hashing.combine(
            recipes, pieces, Tokens(np.array([0, 3]), np.array([[0, 0, 1]], "i4"))
        )
    assert caught.value.args == (2,)


@given(st.lists(st.integers(1, 4)), st.integers(0, REACH), st.integers(0, REACH), st.integers(1, 3))
def test_padding_marks_the_distance_from_the_sentence(lengths, before, after, width):
    offsets = offsets_of(lengths)
    cells = np.arange(2 * offsets[-1], dtype=np.int32).reshape(2, -1) % 3
    padded = kernels.hashing.pad(Tokens(offsets, cells), 1, before, after, width)
    left, right = [~k for k in range(before)][::-1], [~(REACH + k) for k in range(after)]
    flat = [cell for a, b in pairwise(offsets) for cell in (*left, *cells[1, a:b], *right)]
    assert padded.cells.tolist() == flat
    assert padded.places.tolist() == [at for at, cell in enumerate(flat) if cell >= 0]
    windows = [tuple(flat[at : at + width]) for at in range(len(flat) - width + 1)]
    pairs = set(zip(windows, padded.keys.tolist(), strict=True))
    assert len(pairs) == len(set(windows)) == len(set(padded.keys.tolist()))
