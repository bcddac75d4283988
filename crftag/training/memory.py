"""How much memory there is, and refusing a run that would need more."""

from __future__ import annotations

import os
import sys
from contextlib import suppress

from crftag.errors import LimitError

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def available() -> int:
    """Return the least of the machine's memory, its container's and the process's limits."""
    limits = [sys.maxsize]
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError), open(path, encoding="ascii") as file:
            limits.append(int(file.read()))
    if sys.platform != "win32":
        import resource

        limits += [
            resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)
        ]
    return min(limit for limit in limits if limit > 0)


def require(needed: int, reason: str, remedy: str) -> None:
    if needed > (there := available()):
        raise LimitError(
            f"training would need about {_size(needed)} of memory for {reason}, "
            f"and {_size(there)} is available",
            remedy,
        )


def _size(count: int) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.0f} MB"
