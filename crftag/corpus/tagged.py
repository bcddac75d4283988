"""What a writer adds to a block."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from crftag.kernels.arrays import Strings


class Tagged(NamedTuple):
    """The arguments of `writing.write`, which tells what each means."""

    labels: Strings
    extra: Sequence[Strings] = ()
    headers: Strings | None = None
    names: Sequence[str] = ()

    def named_extra(self) -> list[tuple[str, Strings]]:
        names = self.names or [f"Extra{index + 1}" for index in range(len(self.extra))]
        return list(zip(names, self.extra, strict=True))
