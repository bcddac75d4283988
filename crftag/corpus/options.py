"""What a user may say about how to read a corpus."""

from __future__ import annotations

from dataclasses import dataclass

from crftag.display import quoted
from crftag.errors import SettingsError

# Each is read and written by the module of its name.
FORMATS = ("columns", "conllu", "jsonl", "csv", "slash", "segmented", "text", "crfsuite")
TOKENIZERS = ("words", "spaces", "characters")
COLUMN_OPTIONS = ("word_column", "label_column", "weight_column", "given_column")


@dataclass(frozen=True)
class ReadOptions:
    """A column is a number from 1, a negative one that counts from the end, or a name."""

    format: str = "auto"
    encoding: str | None = None
    word_column: int | str | None = None
    label_column: int | str | None = None
    tokenize: str | None = None
    weight_column: int | str | None = None
    given_column: int | str | None = None

    def __post_init__(self) -> None:
        _check_choice("format", self.format, ("auto", *FORMATS))
        if self.tokenize is not None:
            _check_choice("way to tokenize", self.tokenize, TOKENIZERS)
            if self.format not in ("auto", "text"):
                raise SettingsError("only running text is tokenized", "Give --format text.")
        if self.encoding is not None:
            _check_encoding(self.encoding)
        for option in COLUMN_OPTIONS:
            if (value := getattr(self, option)) is not None:
                object.__setattr__(self, option, column_of(value, option))

    @property
    def raw(self) -> bool:
        """Whether the input is running text, which has no labels."""
        return self.format == "text" or self.tokenize is not None


def _check_choice(what: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise SettingsError(
            f"unknown {what} {quoted(str(value))}", f"Choose from {', '.join(choices)}."
        )


def _check_encoding(name: str) -> None:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise SettingsError(
            f"unknown encoding {quoted(name)}", "Give one such as utf-8, cp1252 or gbk."
        ) from None


def column_of(value: int | str, option: str) -> int | str:
    """Return a column as a number if it is written as one."""
    if isinstance(value, str) and len(value) < 10 and value.removeprefix("-").isdecimal():
        value = int(value)
    if value in (0, ""):
        raise SettingsError(
            f"--{option.replace('_', '-')} names no column", "Give a number from 1, or a name."
        )
    return value
