"""Checking what a caller passes, where the command line leaves that to click."""

from __future__ import annotations

import os
from numbers import Integral
from typing import Any

from crftag.errors import SettingsError


def count(name: str, value: Any, least: int = 1) -> int:
    is_whole: bool = isinstance(value, Integral) and not isinstance(value, bool)
    if not is_whole or value < least:
        raise SettingsError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def threads(value: Any) -> int | None:
    return None if value is None else count("threads", value)


def path(name: str, value: Any) -> str:
    text = os.fsdecode(value) if isinstance(value, str | os.PathLike) else None
    if text is None or "\0" in text:
        raise SettingsError(f"{name} must be a path, not {value!r:.60}")
    return text
