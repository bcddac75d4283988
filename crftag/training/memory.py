"""How much memory there is, and refusing a run that would need more."""

from __future__ import annotations

import os
import sys
from contextlib import suppress

from crftag.errors import LimitError

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def available() -> int:
    """Return the least of the machine's memory, its container's, and what `ulimit` leaves."""
    limits = [sys.maxsize]
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError), open(path, encoding="ascii") as file:
            limits.append(int(file.read()))
    if sys.platform != "win32":
        import resource

        for kind, line in ((resource.RLIMIT_AS, "VmSize"), (resource.RLIMIT_DATA, "VmData")):
            if (limit := resource.getrlimit(kind)[0]) > 0:
                limits.append(max(limit - _in_use(line), 1))
    return min(limit for limit in limits if limit > 0)


def _in_use(line: str) -> int:
    """Return a size from the status of this process, or 0 where the system does not tell."""
    with suppress(OSError, ValueError, IndexError), open("/proc/self/status", "rb") as file:
        return 1024 * int(file.read().partition(f"\n{line}:".encode())[2].split()[0])
    return 0


def require(needed: int, reason: str, remedy: str) -> None:
    if needed > (there := available()):
        raise LimitError(
            f"training would need about {_size(needed)} of memory for {reason}, "
            f"and {_size(there)} is available",
            remedy,
        )


def _size(count: int) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.0f} MB"
