"""How a file is read: the user's options, the caller's request, and the layout that results."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from crftag.corpus.formats.table import FORMATS, INPUT_FORMATS, TOKENIZERS, Format
from crftag.display import counted, printable, quoted
from crftag.errors import ModelError, SettingsError
from crftag.frozen import dataclass

if TYPE_CHECKING:
    from crftag.corpus.tokenizer import Tokenizer

COLUMN_OPTIONS = ("word_column", "label_column", "weight_column", "given_column")
_SEPARATORS = {"\t": "tabs", " ": "spaces", ",": "commas", ";": "semicolons", "|": "bars"}
# The members of a `Layout` that a model stores, and their keys where those differ.
_PLACES = ("word", "label", "number", "weight")
_NAMES = ("word_name", "label_name")
_STORED = ("format", "width", *_PLACES, *_NAMES, "characters", "labels_in_inputs")
_KEYS = {"labels_in_inputs": "lookalike"}
Labels = Literal["required", "optional", "scored", "predicted"]


@dataclass(frozen=True)
class ReadOptions:
    """A column is a number from 1, a negative one that counts from the end, or a name.

    label_names: the names of the class ids 0, 1, 2 and so on.

    label_column: of several layers, a tuple, or one string with commas. See `detection.layers`.

    The last members are set by the caller, not by the user.
    default_layers: the `label_column` if there is none, of which the file need not have all.
    layers_as_inputs: a template's column may fall on that of a layer other than the last.
    tokenizer: that of a model. Without one, labelled texts get the one that fits them best.
    scoring: the gold spans of texts must not affect where sentences end.
    training: `tokenize` is for the model to store, so it does not make the input running text.
    unlabelled: running text, and texts without spans, are read even where labels are required.
    written: the sentences of CoNLL-U are also given as they were written. A training job then
        learns a tokenizer from them.
    """

    format: str = "auto"
    encoding: str | None = None
    word_column: int | str | None = None
    label_column: int | str | tuple[str, ...] | None = None
    tokenize: str | None = None
    weight_column: int | str | None = None
    given_column: int | str | None = None
    text_column: str | None = None
    label_names: tuple[str, ...] = ()
    tokenizer: Tokenizer | None = None
    scoring: bool = False
    training: bool = False
    unlabelled: bool = False
    default_layers: tuple[str, ...] = ()
    layers_as_inputs: bool = False
    written: bool = False

    def __post_init__(self) -> None:
        _check_choice("format", self.format, ("auto", *INPUT_FORMATS))
        if "" in self.label_names or len(set(self.label_names)) < len(self.label_names):
            raise SettingsError(
                "--label-names has an empty or a repeated name",
                "Give one name for each class id from 0, as in O,B-PER,I-PER.",
            )
        chosen = self.chosen_format
        if self.text_column is not None:
            if chosen and not (chosen.json or chosen.header_row):
                problem = f"the {chosen.name} format has no --text-column"
                raise SettingsError(problem, "It is for CSV, TSV and JSON. Leave out --format.")
            if self.word_column is not None:
                problem = "--text-column and --word-column cannot be combined"
                raise SettingsError(problem, "The first names raw text, and the second tokens.")
            column_of(self.text_column, "text_column")
        if self.tokenize is not None:
            _check_choice("tokenizer", self.tokenize, TOKENIZERS)
        if self.encoding is not None:
            _check_encoding(self.encoding)
        for option in COLUMN_OPTIONS:
            if isinstance(value := getattr(self, option), int | str):
                object.__setattr__(self, option, column_of(value, option))

    @property
    def one_label_column(self) -> int | str | None:
        """The label column, for a format that has no layers."""
        if isinstance(self.label_column, tuple):
            raise SettingsError("texts with spans have one layer", "Give one label column.")
        return self.label_column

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


def label_names_of(text: str) -> tuple[str, ...]:
    """Split names at commas. They may be pasted as a list, with brackets and quotes."""
    text = text.strip()
    if text[:2] in ("['", '["') and text.endswith("]"):
        return tuple(name.strip().strip("'\"") for name in text[1:-1].split(","))
    return tuple(name.strip() for name in text.split(","))


def column_of(value: int | str, option: str) -> int | str:
    """Return a column as a number if it is written as one."""
    if isinstance(value, str) and len(value) < 10 and value.removeprefix("-").isdecimal():
        value = int(value)
    if value in (0, ""):
        raise SettingsError(
            f"--{option.replace('_', '-')} names no column", "Give a number from 1, or a name."
        )
    return value


@dataclass(frozen=True)
class Column:
    """An input column that a template reads.

    In a format with named columns, it is found by `name`. Otherwise `place` is its number, from 1.
    Without a place, the template's columns are matched in order to those that hold neither labels
    nor token numbers. A CRF++ column has no name, and has a place only in an imported model.
    """

    name: str | None
    place: int | None = None


class Layer(NamedTuple):
    """A column of labels, which has a CRF of its own. place: None if this file lacks it.

    column: what the file calls it, such as `UPOS` or `MISC:name`, if it names its columns.
    """

    name: str
    place: int | None
    column: str | None

    @property
    def spelt(self) -> str:
        """The layer as `--label-column` takes it."""
        column = self.column or str((self.place or 0) + 1)
        return column if column == self.name else f"{self.name}={column}"


def layer_name(file_format: str, column: str | None, place: int | None) -> str:
    """Return what a layer is called if nobody names it: as its column is, or by its number."""
    if column and FORMATS[file_format].keyed_columns:
        name, colon, key = column.partition(":")
        return name.lower() + colon + key
    numbered = place is not None and FORMATS[file_format].delimited
    return column or (str((place or 0) + 1) if numbered else "label")


def layer_named(asked: object, names: Sequence[str]) -> str:
    """Return the layer that a user asks for, in any case. None is the first."""
    for name in names:
        if asked is None or name.casefold() == str(asked).casefold():
            return name
    remedy = f"Choose from {printable(', '.join(names))}."
    raise SettingsError(f"there is no layer {quoted(str(asked))}", remedy)


def names_lemmas(layer: str) -> bool:
    """Whether a layer of this name holds lemmas, as `lemma`, `LEMMAS` and `misc:Lemma` do."""
    return layer.rpartition(":")[2].casefold() in ("lemma", "lemmas")


@dataclass(frozen=True)
class Layout:
    """Which column of a file holds what. Columns count from 0, and None means there is none.

    inputs: the columns that the template reads.
    number: the column that numbers the tokens, or in CSV the sentences.
    word_name, label_name: the names of those two columns, if the format names its columns.
    characters: whether tokens are single characters, so that running text must be split likewise.
    labels_in_inputs: whether an input column has values that are also labels.
    layers: all the columns of labels, from `label` on, unless that is the only one and is plain.

    The members from `encoding` on describe one file only, and a model does not store them.
    skipped_lines: how many lines the titles and the header take.
    document: in CSV, the column that names the document, in which sentences may be numbered anew.
    numbers_tokens: in CSV, whether `number` counts tokens rather than sentences.
    segmenting: whether the labels will mark word boundaries in running text.
    array: whether the file is one JSON array.
    header: of a table of texts: its text from the file's start, its line end, and its names.
    label_doubt: why the detected label column may be the wrong one, and what to do.
    details: more text for `describe`. splitting: how text was split into tokens, likewise.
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
    labels_in_inputs: bool = False
    layers: tuple[Layer, ...] = ()
    encoding: str = field(default="utf-8", compare=False)
    separator: str = field(default="\t", compare=False)
    names: tuple[str, ...] = field(default=(), compare=False)
    given: int | None = field(default=None, compare=False)
    predicted: int | None = field(default=None, compare=False)
    skipped_lines: int = field(default=0, compare=False)
    document: int | None = field(default=None, compare=False)
    numbers_tokens: bool = field(default=False, compare=False)
    segmenting: bool = field(default=False, compare=False)
    splitting: str = field(default="", compare=False)
    array: bool = field(default=False, compare=False)
    header: tuple[str, str, tuple[str, ...]] = field(default=("", "", ()), compare=False)
    label_doubt: str = field(default="", compare=False)
    details: str = field(default="", compare=False)

    @property
    def file_format(self) -> Format:
        return FORMATS[self.format]

    @property
    def label_key(self) -> str | None:
        """The key under which a column of CoNLL-U holds the labels, as in `MISC:name`."""
        return self.key_of(self.label_name)

    def key_of(self, column: str | None) -> str | None:
        keyed = self.file_format.keyed_columns and column not in self.names
        return (column or "").partition(":")[2] or None if keyed else None

    @property
    def layer_name(self) -> str:
        """The name of the layer in the column `label`."""
        own = (x.name for x in self.layers if x.place is not None and x.place == self.label)
        return next(own, None) or layer_name(self.format, self.label_name, self.label)

    @property
    def label_places(self) -> set[int | None]:
        return {self.label, *(each.place for each in self.layers)}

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
            found = [x.column or self.place(x.place) for x in self.layers if x.place is not None]
            if len(found) > 1 and self.word is not None:
                places[1] = f"labels in {' + '.join(found)}"
            elif self.label_key:
                places[1] += f":{self.label_key}"
            parts.append(", ".join(places))
        return printable("; ".join(filter(None, [*parts, self.details, self.splitting])))

    def place(self, column: int) -> str:
        """Return what a user calls a column: `column 2`, or its name."""
        name = self.names[column] if column < len(self.names) else ""
        return name or f"column {column + 1}"

    def to_json(self) -> dict[str, Any]:
        stored = {_KEYS.get(name, name): getattr(self, name) for name in _STORED}
        layers = {"layers": self.layers} if self.layers else {}
        return {**stored, "inputs": list(self.inputs), **layers}

    @staticmethod
    def from_json(stored: Any) -> Layout:
        if not _is_valid(stored):
            raise ModelError("the model's column layout is damaged", "Train the model again.")
        members = {name: stored[_KEYS.get(name, name)] for name in _STORED}
        layers = tuple(Layer(*each) for each in stored.get("layers", ()))
        return Layout(**members, inputs=tuple(stored["inputs"]), layers=layers)


def _is_valid(stored: Any) -> bool:
    try:
        width = stored["width"]
        places = [stored[key] for key in _PLACES if stored[key] is not None] + stored["inputs"]
        layers = [Layer(*each) for each in stored.get("layers", ())]
        places += [each.place for each in layers]
        return (
            all(
                isinstance(x.name, str) and x.name and isinstance(x.column, str | None)
                for x in layers
            )
            and stored["format"] in INPUT_FORMATS
            and type(width) is int
            and 0 <= width < 1 << 20
            and all(type(place) is int and 0 <= place < width for place in places)
            and all(isinstance(stored[key], str | None) for key in _NAMES)
            and all(isinstance(stored[key], bool) for key in ("characters", "lookalike"))
        )
    except (KeyError, TypeError):
        return False


class ReadRequest(NamedTuple):
    """The arguments of `reading.read`, which documents them."""

    options: ReadOptions
    columns: tuple[Column, ...]
    labels: Labels
    trained: Layout | None
    known: frozenset[str]

    @property
    def tagging(self) -> bool:
        """Whether labels may be absent. A pipe is then not waited for after its first sentence."""
        return self.labels == "optional"

    @property
    def keeps_spans_whole(self) -> bool:
        """Whether no sentence may end inside a gold span, as in training."""
        return not (self.tagging or self.options.scoring)


def default_tokenizer(trained: Layout | None) -> Tokenizer:
    """Return the tokenizer of a model that stores none, and whose corpus had this layout."""
    from crftag.corpus.tokenizer import Tokenizer  # Not at the top, since `--help` needs no NumPy.

    return Tokenizer("characters" if trained is not None and trained.characters else "words")


def tokenizer_for(request: ReadRequest) -> Tokenizer:
    """Return the model's tokenizer, splitting in the way that the user gave, if any."""
    tokenizer = request.options.tokenizer or default_tokenizer(request.trained)
    return tokenizer.splitting(request.options.tokenize)
