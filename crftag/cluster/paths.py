"""Paths for workers, which have their own working directory and may be on other machines."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from crftag.errors import CrftagError, SettingsError


@dataclass(frozen=True)
class SharedPath:
    """name: as the user gave it. absolute: where every worker must find it."""

    name: str
    absolute: str

    @staticmethod
    def of(name: str) -> SharedPath:
        is_stream = os.path.exists(name) and not (os.path.isfile(name) or os.path.isdir(name))
        if name == "-" or is_stream or name.startswith(("/dev/stdin", "/dev/fd/")):
            raise SettingsError(
                "with --scheduler the workers read the input, so it cannot be a pipe",
                "Save it to a file that they can read.",
                None if name == "-" else name,
            )
        return SharedPath(name, os.path.join(os.getcwd(), name))

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        """On a worker, make errors about the file read as they would on the user's machine."""
        try:
            yield
        except CrftagError as error:
            if error.source != self.absolute:
                raise
            remedy = error.remedy
            if not os.path.exists(self.absolute):
                remedy = f"Every worker must find it as {self.absolute}."
            raise type(error)(error.problem, remedy, self.name, error.line) from None
