"""JSON Lines: an object for each sentence, whose lists are its columns."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from crftag.corpus.block import Block, Cells, assemble, weight_of
from crftag.corpus.detection import heuristics, roles
from crftag.corpus.detection.inputs import with_inputs
from crftag.corpus.detection.layers import PREDICTED
from crftag.corpus.detection.sample_rows import Sample
from crftag.corpus.formats import echo
from crftag.corpus.formats.echo import Tagged
from crftag.corpus.formats.records import Record
from crftag.corpus.layout import Layout, ReadRequest
from crftag.corpus.source import Lines, Source
from crftag.display import counted, printable, quoted
from crftag.kernels.arrays import Strings, offsets_of

_WORDS = ("tokens", "words")
_LABELS = ("labels", "tags", "ner_tags")
_LABEL_ENDINGS = ("tag", "tags", "label", "labels")
_PREDICTIONS = ("predicted", "predictions", "prediction", "pred")
_EXAMPLE = 'Write one object on each line, such as {"tokens": ["Hi"], "labels": ["O"]}.'


def read(source: Source, request: ReadRequest) -> Iterator[Block]:
    layout = _detect_layout(source, request)
    for lines in source.chunks():
        yield _block(lines, layout, source, request)


def _parsed(text: str, source: Source, line: int) -> dict[str, Any]:
    try:
        record = json.loads(text)
    except (ValueError, RecursionError) as error:
        reason = getattr(error, "msg", "too large a number, or nested too deeply")
        _refuse_array(text, source, line)
        raise source.error(f"not valid JSON ({reason}): {quoted(text)}", _EXAMPLE, line) from None
    if not isinstance(record, dict):
        _refuse_array(text, source, line)
        raise source.error(f"expected a JSON object, found {quoted(text)}", _EXAMPLE, line)
    return record


def _refuse_array(text: str, source: Source, line: int) -> None:
    if line == 1 and "".join(text[:100].split())[:2] in ("[", "[{"):
        remedy = "Put one object on each line, as jq -c '.[]' does."
        raise source.error("this is one JSON array, not JSON Lines", remedy, line)


def _detect_layout(source: Source, request: ReadRequest) -> Layout:
    keys = (*_WORDS, str(request.options.word_column))
    for line, text in enumerate(source.preview(), 1):
        if text:
            record = _parsed(text, source, line)
            if [] not in map(record.get, keys):
                return _layout(record, Sample(source.name, line), source, request)
    return roles.empty_layout("jsonl", source, request)


def _columns(record: dict[str, Any], request: ReadRequest) -> tuple[str | None, tuple[str, ...]]:
    """Return the key of the words, and those of the lists with a plain value for each of them."""
    options, trained = request.options, request.trained
    lengths = {
        key: len(value)
        for key, value in record.items()
        if isinstance(value, list) and not any(isinstance(item, list | dict) for item in value[:1])
    }
    usual = [str(options.word_column), trained.word_name if trained else None, *_WORDS]
    usual += [key for key in lengths if key.lower() in (*heuristics.WORD_NAMES, "sentence")]
    word = next((key for key in usual if key in lengths), None)
    # A list that is asked for stays whatever its length, so that a wrong one gets its own message.
    asked = {*_LABELS, *_PREDICTIONS, options.label_column, options.given_column}
    asked |= set(str(options.label_column).split(","))
    asked |= {column.name for column in request.columns}
    fitting = {key for key in lengths if word is None or lengths[key] == lengths[word]}
    wanted = asked | (fitting - {"comments", "spans"})
    return word, tuple(key for key in lengths if key in wanted)


def _layout(record: dict[str, Any], sample: Sample, source: Source, request: ReadRequest) -> Layout:
    word, names = _columns(record, request)
    layout = Layout("jsonl", len(names), encoding=source.encoding, names=names)
    plain = request._replace(options=replace(request.options, weight_column=None))
    if word is not None or request.options.word_column is not None:
        layout = roles.with_options(layout, sample, plain)
    if layout.word is None:
        if word is None:
            raise sample.error(
                'the object has no list of "tokens"',
                f"Name its list with --word-column, or its raw text with --text-column. {_EXAMPLE}",
            )
        layout = replace(layout, word=names.index(word))
    layout = _with_labels(layout, sample, request)
    rest = [at for at in range(len(names)) if at not in (layout.label, layout.given)]
    layout = with_inputs(layout, rest, sample, request)
    columns = [[str(item) for item in record[key]] for key in names]
    return replace(
        roles.with_value_properties(
            layout, sample._replace(rows=list(zip(*columns, strict=False)))
        ),
        word_name=names[layout.word or 0],
        label_name=None if layout.label is None else names[layout.label],
    )


def _with_labels(layout: Layout, sample: Sample, request: ReadRequest) -> Layout:
    names, trained = layout.names, request.trained
    predicted = next((names.index(key) for key in _PREDICTIONS if key in names), None)
    if request.labels == "predicted" and predicted is not None:
        return replace(layout, label=predicted)
    if request.labels == "scored":
        if predicted is None:
            raise sample.error(
                'the object has no list "predicted"', "Score two files: crftag eval GOLD PREDICTED."
            )
        layout = replace(layout, predicted=predicted)
    if layout.label is not None:
        return layout
    free = [key for at, key in enumerate(names) if at not in (layout.word, layout.given)]
    found = [key for key in _LABELS if key in free]
    if not found and not request.tagging:
        found = [key for key in free if key.lower() in heuristics.LABEL_NAMES]
        found = found or [key for key in free if key.lower().endswith(_LABEL_ENDINGS)]
    if trained is not None and trained.file_format.json and trained.label_name in names:
        found = [trained.label_name]
    if len(found) == 1 or request.tagging:
        return replace(layout, label=names.index(found[0]) if found else None)
    raise sample.error(
        "cannot detect which list holds the labels",
        f"Name it with --label-column. The lists are {printable(', '.join(names[:30]))}.",
    )


def _block(lines: Lines, layout: Layout, source: Source, request: ReadRequest) -> Block:
    columns: list[list[str]] = [[] for _ in range(layout.width)]
    needed = {layout.word, layout.given, layout.predicted, *layout.inputs}
    if request.tagging:
        layout = replace(layout, label=None)
    else:
        needed |= layout.label_places
    rows, lengths, weights, documents = [], [], [], []
    weight_key = str(request.options.weight_column or "weight")
    for index in np.flatnonzero(lines.content.starts < lines.content.ends).tolist():
        line = lines.first + index
        record = _parsed(lines.text(index), source, line)
        words = record.get(layout.names[layout.word or 0] if layout.names else "tokens")
        count = len(words) if isinstance(words, list) else -1
        for at, key in enumerate(layout.names):
            strict = at in needed
            columns[at] += _values(record, key, count, strict, source, line)
        if count > 0 and layout.names:
            rows.append(index)
            lengths.append(count)
            documents.append(record.get("newdoc") is True)
            default = None if request.options.weight_column and not request.tagging else 1
            weights.append(weight_of(record.get(weight_key, default), source, line))
        elif count:
            raise source.error('the object has no list of "tokens"', _EXAMPLE, line)
    return assemble(
        source,
        layout,
        lines,
        Cells([Strings.from_texts(column) for column in columns]),
        offsets_of(lengths),
        np.repeat(np.array(rows, np.int64), lengths),
        weights=np.array(weights, np.float32) if set(weights) - {1} else None,
        documents=np.array(documents, bool),
    )


def _values(
    record: dict[str, Any], key: str, count: int, strict: bool, source: Source, line: int
) -> list[str]:
    """Return a list as text. Numbers are accepted, since labels are often class ids."""
    values = record.get(key, [] if count == 0 else None)
    if not isinstance(values, list):
        problem = f"the object has no list {quoted(key)}"
    elif len(values) != count and count >= 0:
        problem = f"{counted(count, 'token')}, but {len(values)} in {quoted(key)}"
    elif not (kinds := set(map(type, values))) <= {str, int, float, bool}:
        problem = f"{quoted(key)} holds something other than text"
    else:
        texts: list[str] = values if kinds == {str} else [str(value) for value in values]
        try:
            if b"\0" not in "".join(texts).encode():
                return texts
        except UnicodeError:
            pass
        problem = f"{quoted(key)} holds NUL or half a surrogate pair"
    if strict:
        raise source.error(problem, "Give every object the same lists, of one length.", line)
    return [""] * count


def _by_sentence(block: Block, column: Strings) -> list[list[str]]:
    texts, offsets = column.to_texts(), block.sentences.offsets.tolist()
    return [texts[start:stop] for start, stop in pairwise(offsets)]


def _edited(block: Block, texts: Iterable[str]) -> bytes:
    rows = block.rows[block.sentences.offsets[:-1]].tolist()
    return echo.rewritten(block, zip(rows, texts, strict=True))


def _objects(block: Block) -> Iterator[str]:
    return map(block.lines.text, block.rows[block.sentences.offsets[:-1]].tolist())


def write(block: Block, tagged: Tagged) -> bytes:
    """Add `labels` to each object, or `predicted` if the input has gold labels.

    Each of several layers is added under its own name, or likewise as `predicted_NAME`.
    """
    layout = block.layout
    gold = layout.label_name is not None or "labels" in layout.names
    added = {"predicted" if gold else "labels": _by_sentence(block, tagged.labels)}
    if tagged.layers:
        added = {
            PREDICTED * (name in layout.names) + name: _by_sentence(block, labels)
            for name, labels in tagged.layers.items()
        }
    added |= {name: _by_sentence(block, column) for name, column in tagged.named_extra()}
    headers = None if tagged.headers is None else tagged.headers.to_texts()

    def edited(sentence: int, text: str) -> str:
        new: dict[str, Any] = {key: values[sentence] for key, values in added.items()}
        if headers is not None:
            new["header"] = headers[sentence].lstrip("# ")
        if any(f'"{key}"' in text for key in new):
            return json.dumps(json.loads(text) | new, ensure_ascii=False)
        return f"{text[:-1]}, {json.dumps(new, ensure_ascii=False)[1:]}"

    return _edited(block, (edited(*each) for each in enumerate(_objects(block))))


def relabel(block: Block, labels: Strings) -> bytes:
    pairs = zip(_objects(block), _by_sentence(block, labels), strict=True)
    key = block.layout.label_name
    return _edited(
        block,
        (json.dumps(json.loads(text) | {key: new}, ensure_ascii=False) for text, new in pairs),
    )


def comments(block: Block) -> list[list[str]]:
    """Return each sentence's comments and other keys, as `key = value`. None follow the last."""
    return [*(_comments_of(json.loads(text), block.layout) for text in _objects(block)), []]


def _comments_of(record: dict[str, Any], layout: Layout) -> list[str]:
    given = record.pop("comments", [])
    found = list(map(str, given)) if isinstance(given, list) else [f"comments = {given}"]
    for key, value in record.items():
        if key not in (*layout.names, "weight", "newdoc"):
            shown = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            found.append(f"{key} = {shown}")
    return [" ".join(comment.splitlines()) for comment in found]


def dump(records: Sequence[Record], first: Record) -> Iterator[str]:
    reserved = (*_WORDS, *_LABELS, "weight", "newdoc", "comments")
    for record in records:
        members: dict[str, Any] = {"tokens": record.words}
        members |= {
            f"{key}_" if key in reserved else key: values for key, values in record.others.items()
        }
        optional = {
            "labels": record.labels,
            "weight": record.weight,
            "newdoc": record.document or None,
            "comments": record.comments or None,
        }
        members |= {key: value for key, value in optional.items() if value is not None}
        yield json.dumps(members, ensure_ascii=False) + "\n"
