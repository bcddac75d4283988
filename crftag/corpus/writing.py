"""Writing a block with the labels that it was given."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module

from crftag.corpus.block import Block
from crftag.corpus.formats import echo
from crftag.corpus.formats.echo import Tagged
from crftag.kernels.arrays import Strings


def write(
    block: Block,
    labels: Strings,
    output_format: str = "same",
    extra: Sequence[Strings] = (),
    headers: Strings | None = None,
    names: Sequence[str] = (),
) -> bytes:
    """Return the block as UTF-8, in its own format (`same`), as `labels`, or as `slash` lines.

    labels: (T) a label for each token.
    extra: more columns of T strings, to follow the label.
    headers: (S) a line to put above each sentence, without its line end.
    names: what the extra columns are called, in formats that name theirs.
    """
    tagged = Tagged(labels, extra, headers, names)
    if output_format == "labels":
        return echo.listed(block, [labels, *extra], headers)
    name = block.layout.format if output_format == "same" else output_format
    text: bytes = import_module(f"crftag.corpus.formats.{name}").write(block, tagged)
    return (
        block.opening + text
        if block.opening and name in ("columns", "conllu", "crfsuite")
        else text
    )
