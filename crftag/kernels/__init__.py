"""The hot loops: arrays in, arrays out, no state and no policy.

Each module of `reference` (NumPy and SciPy) has a C version in `native`. Callers write
`kernels.text.intern(...)` and get the active one, imported on first use. `CRFTAG_KERNELS=numpy`
forces the reference, and `baseline`, `avx2` or `avx512` picks an instruction set.
"""

from __future__ import annotations

import os
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING

MODULES = (
    "attributes", "context", "crf", "hashing", "paths", "render", "short", "tallies", "text",
    "texts", "vectors", "words",
)  # fmt: skip
REQUESTED = os.environ.get("CRFTAG_KERNELS", "")
COMPILED = REQUESTED != "numpy" and all(
    find_spec(f"{__name__}.native.{module}") for module in MODULES
)

if TYPE_CHECKING:
    from crftag.kernels.reference import attributes as attributes
    from crftag.kernels.reference import context as context
    from crftag.kernels.reference import crf as crf
    from crftag.kernels.reference import hashing as hashing
    from crftag.kernels.reference import paths as paths
    from crftag.kernels.reference import render as render
    from crftag.kernels.reference import short as short
    from crftag.kernels.reference import tallies as tallies
    from crftag.kernels.reference import text as text
    from crftag.kernels.reference import texts as texts
    from crftag.kernels.reference import vectors as vectors
    from crftag.kernels.reference import words as words
else:

    def __getattr__(module: str) -> ModuleType:
        if module not in MODULES:
            raise AttributeError(module)
        package = "native" if COMPILED else "reference"
        globals()[module] = loaded = import_module(f"{__name__}.{package}.{module}")
        return loaded


def name() -> str:
    """Return `numpy`, or the instruction set of the C kernels."""
    from crftag import kernels

    return kernels.crf.instruction_set()


def thread_count(threads: int | None = None) -> int:
    """Return `threads`, or by default the number of cores that this process may use."""
    if threads is not None:
        return threads
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
