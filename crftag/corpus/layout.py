"""How a file is read: the user's options, the caller's request, and the layout that results."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from crftag.corpus.formats.table import FORMATS, INPUT_FORMATS, Format
from crftag.display import counted, printable, quoted
from crftag.errors import ModelError, SettingsError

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
        _check_choice("format", self.format, ("auto", *INPUT_FORMATS))
        if self.tokenize is not None:
            _check_choice("way to tokenize", self.tokenize, TOKENIZERS)
            if self.chosen_format and not self.chosen_format.raw_text:
                raise SettingsError("only running text is tokenized", "Give --format text.")
        if self.encoding is not None:
            _check_encoding(self.encoding)
        for option in COLUMN_OPTIONS:
            if (value := getattr(self, option)) is not None:
                object.__setattr__(self, option, column_of(value, option))

    @property
    def chosen_format(self) -> Format | None:
        """The format that the user named, or None if it is to be detected."""
        return FORMATS.get(self.format)

    @property
    def raw(self) -> bool:
        """Whether the input is running text, which has no labels."""
        chosen = self.chosen_format
        return chosen.raw_text if chosen else self.tokenize is not None

    @property
    def holds_features(self) -> bool:
        """Whether the input has its own features, so that no template applies."""
        return self.chosen_format is not None and self.chosen_format.holds_features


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


_SEPARATORS = {"\t": "tabs", " ": "spaces", ",": "commas", ";": "semicolons", "|": "bars"}
_PLACES = ("word", "label", "number", "weight")
_FLAGS = ("characters", "lookalike")
_NAMES = ("word_name", "label_name")


@dataclass(frozen=True)
class Column:
    """An input column that a template reads.

    A format that names its columns finds it by `name`. Otherwise `place` counts all the file's
    columns from 1, and without a place the column is found by its order among those wanted, in
    what is left of a row without its label and token number. A CRF++ column has no name.
    """

    name: str | None
    place: int | None = None


@dataclass(frozen=True)
class Layout:
    """Columns count from 0, and None means that the file has no such column.

    inputs: where the columns that the template reads are.
    number: the column that numbers the tokens, or in CSV the sentences.
    word_name, label_name: in a format that names its columns, the names of those two.
    characters: whether the tokens are single characters, as running text must then be split.
    lookalike: whether an input column holds values that are also labels.

    The members from `encoding` on are accidents of one file. A model does not store them.
    top: how many lines the titles and the header take.
    counting: in CSV, whether `number` counts the tokens and not the sentences.
    segmenting: whether the labels will mark the words of running text.
    """

    format: str = "columns"
    width: int = 0
    word: int | None = None
    label: int | None = None
    inputs: tuple[int, ...] = ()
    number: int | None = None
    weight: int | None = None
    word_name: str | None = None
    label_name: str | None = None
    characters: bool = False
    lookalike: bool = False
    encoding: str = field(default="utf-8", compare=False)
    separator: str = field(default="\t", compare=False)
    names: tuple[str, ...] = field(default=(), compare=False)
    given: int | None = field(default=None, compare=False)
    predicted: int | None = field(default=None, compare=False)
    top: int = field(default=0, compare=False)
    counting: bool = field(default=False, compare=False)
    segmenting: bool = field(default=False, compare=False)
    remark: str = field(default="", compare=False)

    @property
    def file_format(self) -> Format:
        return FORMATS[self.format]

    def describe(self) -> str:
        """Return the one line that says how a file was read."""
        title = self.file_format.title.format(columns=counted(self.width, "column"))
        if self.file_format.delimited and self.width > 1:
            title += f" separated by {_SEPARATORS[self.separator]}"
        parts = [f"{title}, {self.encoding}"]
        if self.file_format.delimited or self.file_format.named_columns:
            roles = {
                "words": self.word,
                "labels": self.label,
                "predictions": self.predicted,
                "weights": self.weight,
                "given labels": self.given,
            }
            places = [f"{role} in {self.place(at)}" for role, at in roles.items() if at is not None]
            parts.append(", ".join(places))
        return printable("; ".join(filter(None, [*parts, self.remark])))

    def place(self, column: int) -> str:
        """Return what a user calls a column: `column 2`, or its name."""
        name = self.names[column] if column < len(self.names) else ""
        return name or f"column {column + 1}"

    def to_json(self) -> dict[str, Any]:
        stored = {
            key: getattr(self, key) for key in ("format", "width", *_PLACES, *_NAMES, *_FLAGS)
        }
        return {**stored, "inputs": list(self.inputs)}

    @staticmethod
    def from_json(stored: Any) -> Layout:
        if not _is_valid(stored):
            raise ModelError("the model's column layout is damaged", "Train the model again.")
        members = {key: stored[key] for key in ("format", "width", *_PLACES, *_NAMES, *_FLAGS)}
        return Layout(**members, inputs=tuple(stored["inputs"]))


def _is_valid(stored: Any) -> bool:
    try:
        width = stored["width"]
        places = [stored[key] for key in _PLACES if stored[key] is not None] + stored["inputs"]
        return (
            stored["format"] in INPUT_FORMATS
            and type(width) is int
            and 0 <= width < 1 << 20
            and all(type(place) is int and 0 <= place < width for place in places)
            and all(isinstance(stored[key], str | None) for key in _NAMES)
            and all(isinstance(stored[key], bool) for key in _FLAGS)
        )
    except (KeyError, TypeError):
        return False


Labels = Literal["required", "optional", "scored", "predicted"]


class ReadRequest(NamedTuple):
    """The arguments of `reading.read`, which tells what each means."""

    options: ReadOptions
    columns: tuple[Column, ...]
    labels: Labels
    trained: Layout | None
    known: frozenset[str]

    @property
    def tagging(self) -> bool:
        """Whether labels may be absent. Only the first sentence may then settle the layout."""
        return self.labels == "optional"
