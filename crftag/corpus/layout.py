"""How a file is read: its format, and what each of its columns is for."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from crftag.corpus.options import FORMATS
from crftag.display import counted, printable
from crftag.errors import ModelError

_TITLES = {
    "conllu": "CoNLL-U",
    "jsonl": "JSON Lines",
    "csv": "CSV",
    "slash": "word/TAG lines",
    "segmented": "segmented text",
    "text": "running text",
    "crfsuite": "CRFsuite attribute lines",
}
_SEPARATORS = {"\t": "tabs", " ": "spaces", ",": "commas", ";": "semicolons", "|": "bars"}
_PLACES = ("word", "label", "number", "weight")
_FLAGS = ("characters", "lookalike")
_NAMES = ("word_name", "label_name")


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

    def describe(self) -> str:
        """Return the one line that says how a file was read."""
        title = _TITLES.get(self.format) or counted(self.width, "column")
        if self.format in ("columns", "csv") and self.width > 1:
            title += f" separated by {_SEPARATORS[self.separator]}"
        parts = [f"{title}, {self.encoding}"]
        if self.format in ("columns", "conllu", "jsonl", "csv"):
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
            stored["format"] in FORMATS
            and type(width) is int
            and 0 <= width < 1 << 20
            and all(type(place) is int and 0 <= place < width for place in places)
            and all(isinstance(stored[key], str | None) for key in _NAMES)
            and all(isinstance(stored[key], bool) for key in _FLAGS)
        )
    except (KeyError, TypeError):
        return False
