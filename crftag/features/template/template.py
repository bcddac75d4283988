"""A checked feature template, and its form in a model file."""

from __future__ import annotations

import dataclasses
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from crftag.corpus.layout import Column
from crftag.corpus.sentences import Sentences
from crftag.errors import ModelError, SettingsError, TemplateError
from crftag.features.operations import encoder, vectors
from crftag.features.operations.registry import OPERATIONS
from crftag.features.option_types import TRAINING, as_text, integer
from crftag.features.spec import (
    MAX_COLUMNS,
    Field,
    Line,
    Recipe,
    Slot,
    check_size,
    locate,
)
from crftag.features.template import crfpp, wapiti
from crftag.features.template.fields import check_name, make_field, order_fields
from crftag.features.template.lines import compile_line
from crftag.frozen import dataclass
from crftag.kernels.arrays import Array, Strings

COLUMN_NUMBER = integer(1, MAX_COLUMNS)
_PATTERN_LANGUAGES = {"crfpp": crfpp.compile_line, "wapiti": wapiti.compile_line}


@dataclass(frozen=True, eq=False)
class Template:
    """Which features a model sees.

    dialect: yaml, crfpp, wapiti, or attributes where the input itself names each token's features.
    text: the template as written, for people to read.
    fields: by name, in dependency order.
    training: the defaults that it gives for training.
    files: the paths that were read for it. notes: warnings for its author. Neither is stored.
    earlier: what its lines call the earlier layers of a model, whose labels follow the `columns`.
    layers: the template of each layer that it names, in order. tokenize: the default
        of `--tokenize` in training. Neither is stored.
    """

    dialect: str
    text: str
    columns: tuple[Column, ...]
    fields: Mapping[str, Field]
    lines: tuple[Line, ...]
    training: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    files: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    earlier: tuple[str, ...] = ()
    layers: Mapping[str, Template] = dataclasses.field(default_factory=dict)
    tokenize: str | None = None

    @property
    def normalize(self) -> bool:
        """Whether features see NFC text. Other tools' templates see the bytes as they come."""
        return self.dialect == "yaml"

    @property
    def column_names(self) -> list[str]:
        own = (column.name or str(number) for number, column in enumerate(self.columns))
        return [*own, *self.earlier]

    @property
    def bigram_line(self) -> int | None:
        """The first constant transition line. It stands for plain bigrams and yields no keys."""
        constant = (n for n, line in enumerate(self.lines) if line.transition and line.constant)
        return next(constant, None)

    @property
    def bigrams(self) -> bool:
        return self.bigram_line is not None

    @property
    def word_column(self) -> int:
        """The index in `columns` of the one named `word`, or else of the first."""
        names = self.column_names[: len(self.columns)]
        return names.index("word") if "word" in names else 0

    @property
    def reads_text(self) -> bool:
        """Whether it needs only words, which a tokenizer can give."""
        return len(self.columns) == 1

    def words_of(self, sentences: Sentences) -> Strings | None:
        return sentences.columns[self.word_column] if sentences.columns else None

    @property
    def format_version(self) -> int:
        """The oldest version of the model file that can store this template."""
        if self.dialect != "yaml":
            return 2 if any(line.dense for line in self.lines) else 1
        if self.training.get("optimizer") in ("pa", "arow"):
            return 2
        if any("standardize" in field.options for field in self.fields.values()):
            return 2
        return max((OPERATIONS[field.op].since for field in self.fields.values()), default=1)

    @property
    def look_back(self) -> int:
        """How many tokens before a sentence can affect its features."""
        return sum(field.options["window"] for field in self.fields.values() if field.op == "seen")

    @property
    def vector_names(self) -> tuple[str, ...]:
        return tuple(
            f"{recipe.literals[0].decode()}#{dimension}"
            for _, recipe in self.recipes(dense=True)
            for dimension in range(self.width_of(recipe.slots[0]))
        )

    def width_of(self, slot: Slot) -> int:
        """Return how many dense features a slot of a dense line has."""
        field = self.fields[slot.field]
        if vectors.is_standardized(field):
            return vectors.width_at(field, slot)
        dense = OPERATIONS[field.op].dense
        assert dense is not None
        return dense.width(field)

    def dense_field(self, op: str, options: Mapping[str, str]) -> Field:
        """Return the field that the flag `--op` adds, without its tables. It reads the words."""
        if self.dialect == "attributes":
            raise SettingsError(
                f"--{op} needs words, and CRFsuite's lines hold only features",
                f"Train on a file of words with a template, or leave out --{op}.",
            )
        name = op
        while name in self.column_names or (name in self.fields and self.fields[name].op != op):
            name += "_"
        return make_field(name, {"op": op, "from": self.column_names[self.word_column], **options})

    def with_dense(self, field: Field, places: str) -> Template:
        """Return the template with a `dense_field`, and a line that reads it at these places.

        It replaces any field of the same name, such as the one in a model that is continued.
        """
        fields = {**self.fields, field.name: field}
        line = compile_line(f"{field.name}[{places}]", False, self.column_names, fields)
        lines = self.lines if line in self.lines else (*self.lines, line)
        check_size(sum(len(each.recipes) for each in lines), len(fields))
        title = f"# Added by --{field.op}: "
        text = re.sub(rf"(?m)^{title}.*\n", "", self.text)
        text += f"{title}{line.text}, where {field.name} is {json.dumps(_entries(field))}\n"
        layers = {name: each.with_dense(field, places) for name, each in self.layers.items()}
        return dataclasses.replace(self, text=text, fields=fields, lines=lines, layers=layers)

    def with_dense_of(self, other: Template) -> Template:
        """Return the template with the other's dense fields and lines, sharing their tables."""
        lines = [line for line in other.lines if line.dense and line not in self.lines]
        dense = {k: field for k, field in other.fields.items() if OPERATIONS[field.op].dense}
        return dataclasses.replace(
            self, fields={**self.fields, **dense}, lines=(*self.lines, *lines)
        )

    def with_vectors(self, source: str) -> Template:
        """Return the template with what `--vectors` adds."""
        from crftag.features.operations.resource_files import read_resource

        if not source:
            raise SettingsError("the source of the vectors is empty", "Give a name or a path.")
        field = self.dense_field("vectors", {"file": source, "standardize": "true"})
        field, files, notes = read_resource(field, {}, None)
        added = dataclasses.replace(self, files=self.files + files, notes=self.notes + notes)
        return added.with_dense(field, vectors.PLACES)

    @property
    def encoders(self) -> list[Field]:
        return [field for field in self.fields.values() if field.op == "encoder"]

    @property
    def has_pretrained_features(self) -> bool:
        return bool(self.encoders) or any(map(vectors.is_standardized, self.fields.values()))

    def with_encoder(self, name: str) -> Template:
        """Return the template with what `--encoder` adds in training."""
        if not name:
            raise SettingsError("--encoder is empty", "Give a name on the hub, or a folder.")
        if self.encoders:
            return self.with_encoder_at(name)
        return self.with_dense(encoder.prepared(self.dense_field("encoder", {"name": name})), "0")

    def with_encoder_at(self, name: str) -> Template:
        """Return the template that reads a copy of its encoder in another place."""
        moved = {field.name: encoder.relocated(field, name) for field in self.encoders}
        layers = {layer: each.with_encoder_at(name) for layer, each in self.layers.items()}
        return dataclasses.replace(self, fields={**self.fields, **moved}, layers=layers)

    def recipes(self, transition: bool = False, dense: bool = False) -> list[tuple[int, Recipe]]:
        """Return the recipes of one kind, each with its line, without that of plain bigrams.

        Where YAML lines overlap, a feature counts once. Other tools count it for each line.
        """
        chosen: list[tuple[int, Recipe]] = []
        known: set[Recipe] = set()
        skipped = self.bigram_line if transition else None
        for number, line in enumerate(self.lines):
            if (line.transition if transition else line.state) and line.dense == dense:
                if number != skipped:
                    chosen += [(number, recipe) for recipe in line.recipes if recipe not in known]
                if self.dialect == "yaml":
                    known.update(line.recipes)
        return chosen

    @staticmethod
    def for_attributes() -> Template:
        """Return the template of a model whose input lists the features."""
        state = Line("attributes", True, False, (Recipe((b"",), ()),))
        return Template("attributes", "", (), {}, (state, compile_line("bias", True, (), {})))

    @staticmethod
    def from_patterns(
        dialect: str, patterns: Iterable[bytes], source: str | None = None
    ) -> Template:
        """Compile the lines of a `crfpp` or `wapiti` template."""
        fields: dict[str, Field] = {}
        lines, texts = [], [pattern.decode("latin-1") for pattern in patterns]
        for number, text in enumerate(texts, 1):
            try:
                if line := _PATTERN_LANGUAGES[dialect](text, fields):
                    lines.append(line)
                    check_size(len(lines), len(fields), len(line.recipes[0].slots))
            except TemplateError as error:
                raise locate(error, source, number) from None
        if not lines:
            raise TemplateError("the template has no features", "Add some lines.", source)
        read = {slot.field for line in lines for slot in line.recipes[0].slots}
        width = 1 + max((int(name.split()[0]) for name in read), default=0)
        text = crfpp.readable("".join(f"{text}\n" for text in texts))
        return Template(dialect, text, (Column(None),) * width, fields, tuple(lines))

    def to_stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        header: dict[str, Any] = {"dialect": self.dialect, "text": self.text}
        fields, lines = list(self.fields.values()), list(self.lines)
        if self.earlier:
            header["earlier"] = self.earlier
        if self.dialect == "yaml":
            header["columns"] = [[column.name, column.place] for column in self.columns]
            # Format 1 has no such default, and a model's own settings say what was asked for.
            newer = ("recall_bias", "parts", "beam")
            header["training"] = {k: v for k, v in self.training.items() if k not in newer}
        else:
            if self.dialect in _PATTERN_LANGUAGES:
                header["patterns"] = [line.pattern for line in lines if line.pattern]
                if self.earlier:
                    header["inputs"] = len(self.columns)
            # What was added to the patterns is stored as in a YAML template.
            lines = [line for line in lines if line.dense or (self.earlier and not line.pattern)]
            added = {line.recipes[0].slots[0].field for line in lines if line.dense}
            fields = [field for field in fields if field.name in added]
        if lines or self.dialect == "yaml":
            header["fields"] = [[field.name, _entries(field)] for field in fields]
            header["lines"] = [["state" if x.state else "transition", x.text] for x in lines]
        return header, {
            f"{number}.{name}": table
            for number, field in enumerate(fields)
            for name, table in field.tables.items()
        }

    @staticmethod
    def from_stored(header: Mapping[str, Any], sections: Mapping[str, Array]) -> Template:
        """Rebuild a template, through the same checks as one that a user wrote."""
        try:
            dialect, text = header["dialect"], header["text"]
            text.encode()
            if dialect == "attributes":
                return Template.for_attributes()
            if dialect == "yaml":
                return _restore(header, sections)
            patterns = [pattern.encode("latin-1") for pattern in header["patterns"]]
            template = dataclasses.replace(Template.from_patterns(dialect, patterns), text=text)
            if earlier := _earlier(header):
                columns = (Column(None),) * COLUMN_NUMBER.check("inputs", str(header["inputs"]))
                template = dataclasses.replace(template, columns=columns, earlier=earlier)
                names = template.column_names
                if len(set(names)) < len(names) or not _columns_read(template) <= set(names):
                    raise ValueError("columns")
            if "fields" not in header:
                return template
            fields, lines = _restore_features(header, sections, template.column_names)
            if not all(line.dense or earlier for line in lines):
                raise ValueError("lines")
            return dataclasses.replace(
                template, fields={**template.fields, **fields}, lines=template.lines + lines
            )
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            reason = f" ({error.problem})" if isinstance(error, TemplateError) else ""
            raise ModelError(
                f"the model's template is damaged or from a newer crftag{reason}",
                "Upgrade crftag, or retrain the model.",
            ) from None


def _entries(field: Field) -> dict[str, Any]:
    source = {} if field.source is None else {"from": field.source}
    return {"op": field.op, **source, **field.options}


def _earlier(header: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple(map(check_name, header.get("earlier", ())))


def _columns_read(template: Template) -> set[str]:
    """Return the columns that the patterns of a CRF++ or Wapiti template read."""
    slots = (slot for line in template.lines for slot in line.recipes[0].slots)
    return {slot.field.split()[0] for slot in slots}


def _restore(header: Mapping[str, Any], sections: Mapping[str, Array]) -> Template:
    columns = tuple(
        Column(
            check_name(name), None if place is None else COLUMN_NUMBER.check("a place", str(place))
        )
        for name, place in header["columns"]
    )
    earlier = _earlier(header)
    names: Sequence[str] = [*(str(column.name) for column in columns), *earlier]
    if not columns or not len(set(names)) == len(names) <= MAX_COLUMNS:
        raise ValueError("columns")
    fields, lines = _restore_features(header, sections, names)
    training = {
        key: TRAINING[key].check(key, as_text(value)) for key, value in header["training"].items()
    }
    return Template("yaml", header["text"], columns, fields, lines, training, earlier=earlier)


def _restore_features(
    header: Mapping[str, Any], sections: Mapping[str, Array], columns: Sequence[str]
) -> tuple[dict[str, Field], tuple[Line, ...]]:
    tables: dict[str, dict[str, Array]] = {}
    for key, table in sections.items():
        owner, _, name = key.partition(".")
        tables.setdefault(owner, {})[name] = table
    fields = {}
    for number, (name, entries) in enumerate(header["fields"]):
        field = make_field(name, {key: as_text(value) for key, value in entries.items()})
        fields[name] = field._replace(tables=tables.get(str(number), {}))
        operation = OPERATIONS[field.op]
        if not fields[name].tables.keys() >= set(operation.tables):
            raise ValueError("tables")
        operation.check(fields[name])
    check_size(fields=len(fields))
    fields = order_fields(columns, fields)
    lines, recipes = [], 0
    for kind, text in header["lines"]:
        lines.append(compile_line(text, bool(("state", "transition").index(kind)), columns, fields))
        check_size(recipes := recipes + len(lines[-1].recipes))
    return fields, tuple(lines)
