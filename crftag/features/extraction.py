"""From sentences to feature keys, with no Python object for each token.

Each column's values are hashed. Field operations run once for each distinct value, and their
results are added to a pool of strings, called pieces. One kernel combines their hashes into keys.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from crftag import kernels
from crftag.corpus.sentences import Sentences
from crftag.errors import CorpusError, CrftagError, LimitError
from crftag.features.growable_array import GrowableArray
from crftag.features.keys import Keys, KeyTable, keys_of
from crftag.features.operations.context import (
    ContextFunction,
    FieldReader,
    FieldValues,
    TokenValues,
)
from crftag.features.operations.registry import OPERATIONS
from crftag.features.operations.values import (
    DenseFunction,
    Result,
    Values,
    Words,
    decode,
    encode_bytes,
    encode_text,
    unescape,
)
from crftag.features.plan import FieldGroup, Plan, Pool, Program
from crftag.features.template.template import Template
from crftag.kernels.arrays import Floats, Ids, Offsets, Strings, offsets_of
from crftag.kernels.batch import Sums
from crftag.kernels.recipes import HERE, MAX_KEYS_PER_TOKEN, Pieces, Tokens
from crftag.normalization import nfc

CACHE_BYTES = 16 << 20
MAX_CHAINED_CHARACTERS = 20_000
CACHE_VALUES = 1 << 16
_PLANS: WeakKeyDictionary[Template, Plan] = WeakKeyDictionary()
Shared: TypeAlias = dict[object, Any]
Computed = TypeVar("Computed")


class Extracted(NamedTuple):
    """offsets: (S + 1) sentence boundaries. vectors: (T, D), as in `Template.vector_names`.

    sums: in tagging, the cached scores of the features that are left out of `state`.
    """

    offsets: Offsets
    state: Keys
    transition: Keys | None
    vectors: Floats | None
    sums: tuple[Sums, ...] = ()


def plan_of(template: Template) -> Plan:
    return _PLANS.get(template) or _PLANS.setdefault(template, Plan(template))


class Extractor:
    """Extracts the features of one stream of sentences, which must come in order.

    It is for one thread at a time, but what it returns stays valid and may go to any thread.

    threads: how many an encoder may use.
    dense: False leaves out the vectors, for a caller that needs only the keys.
    """

    def __init__(self, template: Template, threads: int | None = None, dense: bool = True) -> None:
        self.template, self.threads, self.dense = template, threads, dense
        self._plan = plan_of(template)
        self._dense: dict[str, DenseFunction] = {}
        self._keys_per_token: dict[int, float] = {}
        # The lexicons and tables of word classes in which no token has been found so far.
        self.unmatched = {
            name
            for name, field in template.fields.items()
            if "file" in field.options and name in self._plan.places
        }
        self._shared: Shared | None = None
        self._clear_cache()
        self.reset()

    def reset(self) -> None:
        """Forget the preceding text, as at the start of a document. The cache stays warm."""
        self._contexts: dict[str, ContextFunction] = {}

    def _clear_cache(self) -> None:
        self._pool = Pool(self._plan.constants)
        self._caches = [
            (KeyTable(), GrowableArray(np.zeros(0, np.int32))) for _ in self._plan.sources
        ]

    def extract(self, sentences: Sentences, shared: Shared | None = None) -> Extracted:
        """shared: what the extractors of other layers have computed from these same sentences."""
        self._shared = shared
        try:
            return self._extract(sentences)
        finally:
            self._shared = None

    def _once(self, key: object, compute: Callable[[], Computed]) -> Computed:
        if self._shared is None or key is None:
            return compute()
        if key not in self._shared:
            self._shared[key] = compute()
        found: Computed = self._shared[key]
        return found

    def _extract(self, sentences: Sentences) -> Extracted:
        if self.template.dialect == "attributes":
            return Extracted(sentences.offsets, _attribute_keys(sentences), None, None)
        if sentences.attributes is not None:
            raise CorpusError(
                "attribute lines have no columns for the template to read",
                "Give it a file of words.",
                sentences.source,
            )
        values = sum(len(table) for table, _ in self._caches)
        if values > CACHE_VALUES or self._pool.size > CACHE_BYTES:
            self._clear_cache()
        cells = np.empty((len(self._plan.sources), sentences.tokens), np.int32)
        tokens = Tokens(np.ascontiguousarray(sentences.offsets, np.int64), cells)
        fields: dict[str, FieldValues] = {}

        def read(name: str) -> FieldValues:  # `functools.cache` is slow to set up for a sentence.
            return fields.get(name) or fields.setdefault(name, self._read(cells, name))

        try:
            for number in range(len(cells)):
                self._fill(number, sentences, read, cells[number])
        except BaseException:
            self._clear_cache()  # It may hold tokens whose values were never computed.
            raise
        if self.unmatched:
            self.unmatched = {name for name in self.unmatched if not read(name).present.any()}
        return self._features(tokens, sentences)

    def _features(self, tokens: Tokens, sentences: Sentences) -> Extracted:
        return self._extracted(self._plan.state, tokens, sentences)

    def _extracted(self, state: Program, tokens: Tokens, sentences: Sentences) -> Extracted:
        transition = self._plan.transition
        return Extracted(
            tokens.offsets,
            self._combine(state, tokens, sentences),
            None if transition is None else self._combine(transition, tokens, sentences),
            self._vectors(tokens) if self._plan.dense and self.dense else None,
        )

    def _fill(self, number: int, sentences: Sentences, read: FieldReader, out: Ids) -> None:
        """Set each token's first cell for one source, computing the fields of new values."""
        source, (table, firsts) = self._plan.sources[number], self._caches[number]
        token_values = self._token_values(source, sentences, read)
        rows, new = table.add(token_values.keys)
        # Chained n-grams multiply, so there one token is checked before the next is begun.
        for part in filter(len, new[:, None] if len(new) > 1 and source.chains_ngrams else [new]):
            try:
                fields = self._fields(source, token_values.values, part)
            except (CorpusError, LimitError):
                raise _first_error(source, token_values.values, part, sentences) from None
            firsts.extend(self._store(fields, len(part)))
        firsts.view.take(rows, out=out, mode="clip")

    def _fields(
        self, source: FieldGroup, values: Callable[[Offsets], Values], new: Offsets
    ) -> list[Values]:
        """Return the values of a source's fields at some tokens."""
        origin, definitions = source.origin, self._plan.definitions
        is_input = isinstance(origin, int) and origin < len(self.template.columns)
        if self._shared is None or not is_input or source.chains_ngrams:
            return [*map(Values.of, apply(source, values(new)))]
        tokens = new.tobytes(), self.template.normalize
        fields = [self._once((origin, tokens), partial(values, new))]
        for step in source.steps:
            compute = partial(fields[step.input].then, step.function)
            fields.append(self._once((definitions[step.field.name], tokens), compute))
        return fields

    def _token_values(
        self, source: FieldGroup, sentences: Sentences, read: FieldReader
    ) -> TokenValues:
        origin = source.origin
        if isinstance(origin, int):
            column, as_text = sentences.columns[origin], self.template.normalize
            if not (as_text or source.steps or self._shared is not None):
                return TokenValues(keys_of(column), lambda at: Values(_packed(column.take(at))))
            return TokenValues(keys_of(column), lambda at: Values(decode(column.take(at), as_text)))
        if origin.name not in self._contexts:
            make = OPERATIONS[origin.op].context
            assert make is not None
            self._contexts[origin.name] = make(origin)
        return self._contexts[origin.name](sentences, read)

    def _store(self, fields: list[Values], count: int) -> Offsets:
        """Add the fields of new tokens to the pool, and return the first cell of each token."""
        numbers = None
        if any(values.numbers is not None for values in fields):
            numbers = np.concatenate(
                [
                    np.ones(len(each.items)) if each.numbers is None else each.numbers
                    for each in fields
                ]
            )
        encode = encode_text if self.template.normalize else encode_bytes
        encoded = [
            (encode(items) if isinstance(items, list) else items, counts)
            for items, counts, _ in fields
        ]
        _, cell = self._pool.add(encoded, count, numbers)
        return np.arange(cell, cell + count * len(fields), len(fields))

    def _read(self, cells: Ids, name: str) -> FieldValues:
        source, field = self._plan.places[name]
        pieces = self._pool.pieces()
        firsts, counts = pieces.cells.take(cells[source] + field, axis=0).T
        plain = unescape if self.template.normalize else nfc

        def texts(tokens: Offsets) -> list[str]:
            data, spans = pieces.data.data, pieces.spans[firsts[tokens]].tolist()
            return [plain(str(data[start:end], "utf-8", "surrogatepass")) for start, end in spans]

        return FieldValues(counts > 0, pieces.hashes.take(firsts, axis=0)[:, 0].copy(), texts)

    def _pieces(self, program: Program) -> Pieces:
        pieces = self._pool.pieces()
        return pieces if program.numeric else pieces._replace(numbers=None)

    def _combine(self, program: Program, tokens: Tokens, sentences: Sentences) -> Keys:
        inputs = program.recipes, self._pieces(program), tokens
        rate = self._keys_per_token.get(id(program), 2 * len(program.lines))
        try:
            offsets, keys, values = kernels.hashing.combine(*inputs, int(rate * sentences.tokens))
        except OverflowError as error:
            raise LimitError(
                f"a token has more than {MAX_KEYS_PER_TOKEN:,} features",
                "Join fewer fields with several values in the template.",
                sentences.source,
                sentences.line(error.args[0]),
            ) from None
        self._keys_per_token[id(program)] = 1.2 * len(keys) / max(sentences.tokens, 1)
        if values is not None and not np.isfinite(values).all():
            token = np.searchsorted(offsets, np.argmin(np.isfinite(values)), "right") - 1
            raise CorpusError(
                "a product of numbers is too large",
                "Give the template's number fields a smaller scale.",
                sentences.source,
                sentences.line(int(token)),
            )
        return Keys(
            offsets,
            keys,
            values,
            lambda at: kernels.hashing.spell(*inputs, offsets, np.ascontiguousarray(at, np.int64)),
            lambda: program.lines[kernels.hashing.trace(*inputs, offsets)],
        )

    def _vectors(self, tokens: Tokens) -> Floats:
        own: dict[str, Floats] = {}
        for name in dict.fromkeys(slot.field for slot in self._plan.dense):
            compute = partial(self._dense_values, tokens, name)
            own[name] = self._once(self._plan.definitions.get(name), compute)
        first_slot = self._plan.dense[0]
        if len(self._plan.dense) == 1 and (first_slot.anchor, first_slot.offset) == (HERE, 0):
            return own[first_slot.field]
        lengths = np.diff(tokens.offsets)
        first = np.repeat(tokens.offsets[:-1], lengths)
        last = np.repeat(tokens.offsets[1:] - 1, lengths)
        bounds = offsets_of([self.template.width_of(slot) for slot in self._plan.dense])
        vectors = np.empty((len(first), bounds[-1]), np.float32)
        for slot, (start, end) in zip(self._plan.dense, pairwise(bounds), strict=True):
            if (slot.anchor, slot.offset) == (HERE, 0):
                vectors[:, start:end] = own[slot.field]
                continue
            wanted = (np.arange(len(first)), first, last)[slot.anchor] + slot.offset
            places = np.clip(wanted, first, last)
            vectors[:, start:end] = own[slot.field][places, : end - start]
            vectors[places != wanted, start:end] = 0
        return vectors

    def _dense_values(self, tokens: Tokens, name: str) -> Floats:
        return self._dense_function(name)(self._words(tokens, name))

    def _dense_function(self, name: str) -> DenseFunction:
        if name not in self._dense:
            field = self.template.fields[name]
            dense = OPERATIONS[field.op].dense
            assert dense is not None
            self._dense[name] = dense.function(field)
        return self._dense[name]

    def _words(self, tokens: Tokens, name: str) -> Words:
        """Return the input of a dense field."""
        present, hashes, texts = self._read(tokens.cells, str(self.template.fields[name].source))
        having = np.flatnonzero(present)
        ids = np.full(len(present), -1, np.int32)
        ids[having], new = KeyTable(len(having)).add(hashes[having])
        return Words(texts(having[new]), ids, tokens.offsets, self.threads)


def apply(source: FieldGroup, origin: Result) -> list[Result]:
    """Return the values of all the fields of a group, given those of its origin."""
    fields = [origin]
    for field, number, function in source.steps:
        if isinstance(given := fields[number], list):
            fields.append(function(given))
            continue
        values = Values(*given)
        chained = field.op == "ngrams" and len(values.items) > 1 and source.chains_ngrams
        if chained and sum(map(len, values.texts)) > MAX_CHAINED_CHARACTERS:
            raise LimitError(
                f"{field.name} would take the n-grams of more than"
                f" {MAX_CHAINED_CHARACTERS:,} characters for one token",
                "Take n-grams of the word, and not of other n-grams.",
            )
        fields.append(values.then(function))
    return fields


def _packed(strings: Strings) -> Strings:
    offsets = offsets_of(strings.ends - strings.starts)
    return Strings(kernels.hashing.pack(strings), offsets[:-1], offsets[1:])


def _first_error(
    source: FieldGroup, values: Callable[[Offsets], Values], tokens: Offsets, sentences: Sentences
) -> CrftagError:
    """Repeat a failed operation one token at a time, to find the line of the error."""
    for token in tokens.tolist():
        try:
            apply(source, values(np.array([token])))
        except (CorpusError, LimitError) as error:
            return type(error)(error.problem, error.remedy, sentences.source, sentences.line(token))
    raise AssertionError("an operation must treat each token alone")


def _attribute_keys(sentences: Sentences) -> Keys:
    attributes = sentences.attributes
    if attributes is None:
        raise CorpusError(
            "this model has no template, and the input names no features",
            "Give it CRFsuite's attribute lines, with --format crfsuite.",
            sentences.source,
        )
    return Keys.from_names(attributes.offsets, attributes.names, attributes.values)
