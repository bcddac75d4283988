"""A template compiled to arrays for extraction, once for all its extractors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crftag import kernels
from crftag.features.growable_array import GrowableArray
from crftag.features.operations.registry import OPERATIONS, inputs_of
from crftag.features.operations.values import Function, Values
from crftag.features.spec import Field, Recipe, Slot
from crftag.features.template import crfpp, wapiti
from crftag.features.template.fields import value_type
from crftag.features.template.template import Template
from crftag.kernels.arrays import Array, Ids, Strings, offsets_of
from crftag.kernels.recipes import REACH, Pieces, Recipes


class Pool:
    """The strings that feature names are made of. Append-only, so earlier `pieces()` stay valid."""

    def __init__(self, start: Pieces) -> None:
        self._hashes, self._spans = GrowableArray(start.hashes), GrowableArray(start.spans)
        self._data, self._cells = GrowableArray(start.data), GrowableArray(start.cells)
        self._numbers = None if start.numbers is None else GrowableArray(start.numbers)

    @staticmethod
    def empty(numeric: bool) -> Pool:
        pairs = np.zeros((0, 2), np.int32)
        numbers = np.zeros(0, np.float32) if numeric else None
        return Pool(Pieces(pairs.astype(np.uint64), pairs, np.zeros(0, np.uint8), numbers, pairs))

    def pieces(self) -> Pieces:
        numbers = None if self._numbers is None else self._numbers.view
        return Pieces(
            self._hashes.view, self._spans.view, self._data.view, numbers, self._cells.view
        )

    @property
    def size(self) -> int:
        """The bytes in use."""
        return sum(array.nbytes for array in self.pieces() if array is not None)

    def add(
        self,
        fields: Sequence[tuple[Strings, list[int] | Array | None]],
        count: int,
        numbers: Array | None = None,
    ) -> tuple[int, int]:
        """Append the fields of `count` tokens, and return the first new piece and cell.

        fields: the values of each, and how many of them each token has; None means one.
        """
        firsts = len(self._hashes), len(self._cells)
        new = kernels.hashing.to_pieces(fields, count, len(self._hashes), len(self._data))
        self._hashes.extend(new.hashes)
        self._spans.extend(new.spans)
        self._data.extend(new.data)
        self._cells.extend(new.cells)
        if self._numbers is not None:
            self._numbers.extend(np.ones(len(new.hashes)) if numbers is None else numbers)
        return firsts


class DerivedField(NamedTuple):
    """A field that is a function of field `input` of its group. The group's origin is field 0."""

    field: Field
    input: int
    function: Function


class FieldGroup(NamedTuple):
    """A column or a context field, with the fields that are computed from its value alone."""

    origin: int | Field
    steps: list[DerivedField]

    @property
    def chains_ngrams(self) -> bool:
        """Whether one field takes the n-grams of another's."""
        from_ngrams = [False]
        for step in self.steps:
            if step.field.op == "ngrams" and from_ngrams[step.input]:
                return True
            from_ngrams.append(step.field.op == "ngrams" or from_ngrams[step.input])
        return False


class Program(NamedTuple):
    """The recipes of the state or the transition lines, and the line of each."""

    recipes: Recipes
    lines: Ids
    numeric: bool


class Plan:
    """How to compute a template's fields and combine them into features.

    sources: the groups of fields, in dependency order.
    places: the source of each column or field in use, and its number there.
    constants: the literals, and the cells of positions outside the sentence.
    definitions: of the fields that follow from an input column alone. Those of another template
        have the same values if they have the same definition.
    """

    def __init__(self, template: Template) -> None:
        self._dialect, self._fields = template.dialect, template.fields
        self.sources: list[FieldGroup] = []
        self.places: dict[str, tuple[int, int]] = {}
        self._arrange(template)
        inputs = template.column_names[: len(template.columns)]
        self.definitions: dict[str, object] = {name: at for at, name in enumerate(inputs)}
        for name, (_, op, source, options, tables) in self._fields.items():
            if source in self.definitions and (op == "wapiti" or not OPERATIONS[op].context):
                memory = tuple(table.__array_interface__["data"][0] for table in tables.values())
                self.definitions[name] = self.definitions[source], op, repr(options), memory

        self._pool = Pool.empty(any(field.op == "number" for field in self._fields.values()))
        self._outside_cells: dict[tuple[str, ...], int] = {}
        state, transition = template.recipes(), template.recipes(transition=True)
        self.state = self._program(state)
        self.transition = self._program(transition) if transition else None
        self.constants = self._pool.pieces()
        self.dense = [recipe.slots[0] for _, recipe in template.recipes(dense=True)]

    def _arrange(self, template: Template) -> None:
        used = {s.field for line in template.lines for recipe in line.recipes for s in recipe.slots}
        for field in reversed(list(self._fields.values())):
            if field.name in used:
                used.update(inputs_of(field))
        for number, name in enumerate(template.column_names):
            if name in used:
                self._add_source(name, number)
        for name, field in self._fields.items():
            if name not in used:
                continue
            make = wapiti.command if field.op == "wapiti" else OPERATIONS[field.op].function
            if make is not None:
                source, number = self.places[str(field.source)]
                self.sources[source].steps.append(DerivedField(field, number, make(field)))
                self.places[name] = source, len(self.sources[source].steps)
            elif OPERATIONS[field.op].context is not None:
                self._add_source(name, field)

    def _add_source(self, name: str, origin: int | Field) -> None:
        self.places[name] = len(self.sources), 0
        self.sources.append(FieldGroup(origin, []))

    def _program(self, chosen: list[tuple[int, Recipe]]) -> Program:
        literals = [literal for _, recipe in chosen for literal in recipe.literals]
        piece, _ = self._pool.add([(Strings.from_bytes(literals), None)], len(literals))
        heads, slots, numeric = [], [], False
        for _, recipe in chosen:
            heads.append(piece)
            for tail, slot in enumerate(recipe.slots, piece + 1):
                place = self.places[slot.field]
                slots.append((*place, slot.anchor, slot.offset, self._outside(slot), tail))
                field = self._fields.get(slot.field)
                numeric |= field is not None and field.op == "number"
            piece += len(recipe.literals)
        bounds = offsets_of([len(recipe.slots) for _, recipe in chosen]).astype(np.int32)
        recipes = Recipes(
            np.array(heads, np.int32), bounds, np.array(slots, np.int32).reshape(-1, 6)
        )
        return Program(recipes, np.array([line for line, _ in chosen], np.int32), numeric)

    def _outside(self, slot: Slot) -> int:
        """Return the first of the cells that a slot reads outside the sentence."""
        padding = tuple(self._padding(slot))
        if padding not in self._outside_cells:
            field = Strings.from_texts(padding), np.full(2 * REACH, int(slot.padded))
            _, self._outside_cells[padding] = self._pool.add([field], 2 * REACH)
        return self._outside_cells[padding]

    def _padding(self, slot: Slot) -> list[str]:
        if self._dialect == "crfpp":
            return crfpp.PADDING
        if self._dialect == "wapiti":
            source, number = self.places[slot.field]
            if number == 0:
                return wapiti.PADDING
            return (
                Values(wapiti.PADDING).then(self.sources[source].steps[number - 1].function).texts
            )
        if not slot.padded:
            return []
        # The name of a test or a number has no = of its own.
        equals = "" if value_type(slot.field, self._fields) == "text" else "="
        return [f"{equals}\\start"] * REACH + [f"{equals}\\end"] * REACH
