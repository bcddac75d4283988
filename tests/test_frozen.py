"""The quick frozen dataclasses behave as the standard library's do."""

import copy
import dataclasses

import pytest

from crftag import frozen


@pytest.mark.parametrize("module", [frozen, dataclasses])
@pytest.mark.parametrize("eq", [True, False])
def test_they_compare_print_and_refuse_changes_alike(module, eq):
    @module.dataclass(frozen=True, eq=eq)
    class Pair:
        first: int
        second: str = "b"
        note: list = dataclasses.field(default_factory=list, compare=False, repr=False)

    pair = Pair(1)
    assert repr(pair) == f"{Pair.__qualname__}(first=1, second='b')"
    assert (pair == Pair(1, note=[2])) == (Pair(1) in {pair}) == eq
    assert pair == pair != Pair(1, "c") and pair != (1, "b")
    assert dataclasses.astuple(dataclasses.replace(copy.copy(pair), second="c")) == (1, "c", [])
    for name in "first", "second", "other":
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(pair, name, 2)
    with pytest.raises(dataclasses.FrozenInstanceError):
        del pair.first
