"""The errors that crftag raises for bad input. Each says where, what, and what to do."""

from __future__ import annotations


class CrftagError(Exception):
    """Prints on one line, as `file:line: What is wrong. What to do about it.`"""

    def __init__(
        self, problem: str, remedy: str = "", source: str | None = None, line: int | None = None
    ) -> None:
        super().__init__(problem, remedy, source, line)
        self.problem = problem
        self.remedy = remedy
        self.source = source
        self.line = line

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.source, self.line) if part is not None)
        text = f"{self.problem}. {self.remedy}" if self.remedy else self.problem
        return f"{place}: {text}" if place else text


class CorpusError(CrftagError, ValueError):
    """Sentences or labels cannot be read or used."""


class TemplateError(CrftagError, ValueError):
    """A feature template, or a file that it names, is not valid."""


class ModelError(CrftagError, ValueError):
    """A model is missing, damaged, or unable to do what was asked."""


class SettingsError(CrftagError, ValueError):
    """An option is out of range or contradicts another. The command line exits with status 2."""


class ReadError(CrftagError):
    """A file cannot be decompressed or decoded. Readers raise it again with the file and line."""


class EncodingError(ReadError):
    """A file's bytes are not valid in its encoding."""


class OutputError(CrftagError):
    """A result cannot be written."""


class LimitError(CrftagError):
    """The work would exceed a documented limit or the available memory."""


class ClusterError(CrftagError):
    """A cluster cannot be reached or used."""
