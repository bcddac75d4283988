"""JSON of texts with character offsets, as doccano, Prodigy, Label Studio and spaCy write it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from crftag import notices
from crftag.corpus.block import Block
from crftag.corpus.detection import json_shape
from crftag.corpus.formats import offset_units, sentence_lines
from crftag.corpus.formats.json_items import Item, items_of
from crftag.corpus.layout import ReadRequest
from crftag.corpus.source import Source
from crftag.corpus.splitting import blocks_of
from crftag.corpus.texts import AnnotatedSpan, AnnotatedText, LeftOut
from crftag.display import printable, quoted
from crftag.errors import CorpusError

PREDICTED = "predicted_spans"
ORIGINAL = "original_"  # starts the key of a value that a writer has displaced
_SPAN_KEYS = ("spans", "label", "labels", "entities", "ents", "annotations")
_NOT_SPAN_KEYS = (PREDICTED, "tokens", "sents", "relations")
_TEXT_KEYS = ("text", "data", "content")
_NOT_TEXT_KEYS = ("id", "annotator", "annotation_id", "created_at", "updated_at", "answer")
_OFFSET_KEYS = (("char_start", "char_end"), ("start_offset", "end_offset"), ("start", "end"))
_TYPE_KEYS = ("label", "labels", "type")
_ANSWERS = {"reject": "rejected", "ignore": "ignored"}
_EXAMPLE = 'Write an item as {"text": "Hi Ana", "spans": [{"start": 3, "end": 6, "label": "PER"}]}.'

Members = dict[str, Any]


class JsonRecord(NamedTuple):
    """An item, for writers to repeat.

    members: the item, or the second half of spaCy's pair. data: those of them beside the text.
    text_key: where the text is in `data`, or None in a pair.
    span_keys: the members that hold its spans.
    """

    item: Item
    members: Members
    data: Members
    text_key: str | None
    span_keys: Sequence[str]

    @property
    def is_task(self) -> bool:
        """Whether this is a task of Label Studio."""
        return self.data is not self.members


def read(source: Source, request: ReadRequest) -> Iterator[Block]:
    shape = json_shape.shape_of(source, known=True)
    assert shape is not None
    if request.options.weight_column is not None:
        raise source.error("texts with spans have no weights", "Leave out --weight-column.")
    plain = request._replace(labels="required") if request.labels == "scored" else request
    layout = sentence_lines.layout_of("spans", not request.tagging, source, plain)
    layout = replace(layout, array=shape == "array")
    reader = _Reader(source, request)
    return blocks_of(reader.texts(items_of(source, shape)), layout, request)


class _Reader:
    def __init__(self, source: Source, request: ReadRequest) -> None:
        self._source, self._request = source, request
        column = request.options.one_label_column
        self._span_key = None if column is None or request.labels == "predicted" else str(column)
        self._item = Item(None, 1)
        self._text_key: str | None = None
        self._ids: tuple[object, object] = None, None
        self._warned = False

    def texts(self, items: Iterator[Item | None]) -> Iterator[AnnotatedText | LeftOut | None]:
        for item in items:
            if item is None:
                yield None
            else:
                self._item = item
                yield from self._read(item)

    def _error(self, problem: str, remedy: str = _EXAMPLE) -> CorpusError:
        place = f"item {self._item.number}: " if self._item.number else ""
        return self._source.error(place + problem, remedy, self._item.line)

    def _left_out(self, reason: str) -> LeftOut:
        return LeftOut(reason, self._source.name, self._item.line)

    def _read(self, item: Item) -> Iterator[AnnotatedText | LeftOut]:
        members, text, wanted = item.value, None, self._request.labels
        if isinstance(members, list) and list(map(type, members)) == [str, dict]:
            text, members = members
        elif not isinstance(members, dict):
            raise self._error(f"expected a JSON object, found {quoted(item.raw or str(members))}")
        is_task = text is None and self._is_task(members)
        if reason := self._reason_to_skip(members, is_task):
            yield self._left_out(reason)
            return
        data = members["data"] if is_task else members
        keys = [] if is_task else self._span_keys(members)
        written: list[Any] | None = None
        if is_task and (annotations := _annotations(members)):
            if wanted != "optional":
                yield from [self._left_out("superseded")] * (len(annotations) - 1)
            written = self._results(members, annotations[-1])
        elif keys or members.get("answer") == "accept" or members.get("annotation_id"):
            written = [span for key in keys for span in _spans_in(members[key])]
        utf16 = _is_doccano(members, keys, written)
        guessed = self._predictions(members, is_task) if wanted in ("predicted", "scored") else None
        if wanted == "predicted" and guessed is not None:
            written, utf16 = guessed, False
        # Spans play no part in tagging, unless they tell which of a task's data is the text.
        needed = wanted != "optional" or (is_task and self._text_key is None)
        spans = self._spans(written, members) if written is not None and needed else None
        text_key = None
        if text is None:
            text_key = self._find_text(data, spans or ())
            text = self._text(data[text_key], text_key)
        self._check_characters(text)
        record = JsonRecord(item, members, data, text_key, keys)
        found = AnnotatedText(text, None, self._source.name, item.line, record, item.number)
        if spans is not None and wanted != "optional":
            found = found._replace(spans=self._in_code_points(text, spans, utf16))
        if spans is not None and wanted == "scored":
            if guessed is None:
                remedy = "Score two files: crftag eval GOLD PREDICTED."
                raise self._error(f"the item has no {quoted(PREDICTED)}", remedy)
            predicted = self._in_code_points(text, self._spans(guessed, members), False)
            found = found._replace(predicted=predicted)
        yield found

    def _predictions(self, members: Members, is_task: bool) -> list[Any] | None:
        if PREDICTED in members:
            return listed(members, PREDICTED)
        found = [each for each in listed(members, "predictions") if isinstance(each, dict)]
        return self._results(members, found[-1]) if is_task and found else None

    def _is_task(self, members: Members) -> bool:
        key = self._request.options.text_column or "text"
        return isinstance(members.get("data"), dict) and key not in members

    def _reason_to_skip(self, members: Members, is_task: bool) -> str | None:
        if is_task and listed(members, "annotations", "completions") and not _annotations(members):
            return "cancelled"
        if members.get("annotation_id"):
            # Label Studio's JSON-MIN repeats a task for each annotation, with the newest first.
            task, annotation = self._ids
            self._ids = members.get("id"), members["annotation_id"]
            if task is not None and task == self._ids[0] and annotation != self._ids[1]:
                return "superseded"
        return _ANSWERS.get(str(members.get("answer")))

    def _span_keys(self, members: Members) -> list[str]:
        """Return the keys that hold spans: known by their shape, or if empty by their name."""
        if self._span_key is not None:
            return [self._span_key] if members.get(self._span_key) is not None else []
        if self._request.labels == "predicted" and "labels" in members and "tokens" in members:
            return ["spans"] if "spans" in members else []  # crftag's own, beside any gold spans
        keys = [
            key
            for key, value in members.items()
            if isinstance(value, list) and value
            if key not in _NOT_SPAN_KEYS and not key.startswith(ORIGINAL)
            if _is_span(value[0]) or (key in _SPAN_KEYS and isinstance(value[0], list | dict))
        ]
        usual = [key for key in keys if key in _SPAN_KEYS]
        empty = [key for key in _SPAN_KEYS if members.get(key) == []]
        if members.get("annotation_id"):  # JSON-MIN has a key for each control.
            return keys or empty
        if isinstance(members.get("spans"), dict) and not usual and "ents" not in members:
            return ["spans"]  # spaCy's groups of spans
        if "Comments" in members and (own := {"label", "entities"}.intersection(usual + empty)):
            return [max(own)]  # doccano also exports whatever else was imported.
        if len(found := usual or keys) > 1 and not self._request.tagging:
            problem = f"{printable(' and '.join(found[:5]))} all hold spans"
            raise self._error(problem, "Choose one with --label-column.")
        return found or empty

    def _results(self, task: Members, annotation: Members) -> list[Any]:
        """Return the spans of one of a task's annotations or predictions."""
        results = [each for each in listed(annotation, "result") if isinstance(each, dict)]
        if any(each.get("type") in ("hypertextlabels", "paragraphlabels") for each in results):
            problem = "its spans count within HTML or paragraphs, not in one text"
            raise self._error(problem, "Label the text with Label Studio's <Text> and <Labels>.")
        results = [each for each in results if each.get("type", "labels") == "labels"]
        if self._span_key is not None:
            results = [each for each in results if each.get("from_name") == self._span_key]
        column = self._request.options.text_column
        if any(str(each.get("to_name")) in task["data"] for each in results if column):
            results = [each for each in results if each.get("to_name") == column]
        return [each["value"] for each in results if "value" in each]

    def _spans(self, written: list[Any], members: Members) -> list[AnnotatedSpan]:
        return [span for each in written for span in self._span(each, members)]

    def _span(self, written: Any, members: Members) -> list[AnnotatedSpan]:
        """Return a span for each of the labels that one region has."""
        start = end = types = text = None
        if isinstance(written, list) and len(written) > 2:
            start, end, types = written[:3]
        elif isinstance(written, dict):
            if str(written.get("answer")) in _ANSWERS:
                return []
            start, end = _offsets(written, members)
            types = next((written[key] for key in _TYPE_KEYS if key in written), None)
            text = written.get("text")
        types = types if isinstance(types, list) else [types]
        start, end = _whole(start), _whole(end)
        if start is None or end is None or not all(type(name) in (str, int) for name in types):
            raise self._error(f"the span {quoted(str(written), 80)} lacks offsets or a label")
        self._check_characters("".join(map(str, types)))
        text = text if isinstance(text, str) else None
        return [AnnotatedSpan(start, end, str(name).strip(), text) for name in types or [""]]

    def _find_text(self, data: Members, spans: Sequence[AnnotatedSpan]) -> str:
        """Return the key of the text: the one in which the spans are found, or the usual one."""
        asked = self._request.options.text_column
        strings = [key for key, value in data.items() if isinstance(value, str)]
        if asked is not None and asked in data:
            self._text_key = asked
            return asked
        others = [key for key in strings if key not in _NOT_TEXT_KEYS and key[:1] != "_"]
        found = [key for key in (self._text_key, *_TEXT_KEYS) if key in strings][:1]
        if not found and "text" in data and not isinstance(data["text"], list):
            found = ["text"]
        if len(others) > 1 and any(span.text for span in spans):
            fitting = (key for key in found + others if offset_units.matching(data[key], spans))
            found = [key] if (key := next(fitting, None)) else found
        found = found or others
        # One file has its texts under one key, or under usual ones.
        seen = {*found, *filter(None, [self._text_key])}
        odd = len(seen) > 1 or json_shape.has_tokens(data)
        if asked is None and len(found) == 1 and (not odd or seen <= set(_TEXT_KEYS)):
            self._text_key = found[0]
            return found[0]
        if self._item.number and json_shape.has_tokens(data):
            remedy = "Put one object on each line, as jq -c '.[]' does."
            raise self._source.error("this is one JSON array, not JSON Lines", remedy, 1)
        wanted = asked or (self._text_key if self._text_key not in data else None)
        problem = f"there is no key {quoted(wanted)}" if wanted else "cannot tell which is the text"
        keys = printable(", ".join(list(data)[:30])) or "none"
        raise self._error(problem, f"Name the text's key with --text-column. The keys are {keys}.")

    def _text(self, value: object, key: str) -> str:
        if value is None:
            return ""
        if not isinstance(value, str):
            raise self._error(f"{quoted(key)} holds {quoted(str(value))}, which is not a string")
        return value

    def _check_characters(self, text: str) -> None:
        try:
            if b"\0" not in text.encode():
                return
        except UnicodeError:
            pass
        raise self._error("a string holds NUL or half a surrogate pair", "Remove it.")

    def _in_code_points(
        self, text: str, spans: list[AnnotatedSpan], utf16: bool
    ) -> list[AnnotatedSpan]:
        """Spans that fit in no way of counting stay as written, and are refused when split."""
        if any(span.text is not None for span in spans):
            return list(offset_units.matching(text, spans) or spans)
        if not utf16:
            return spans
        found, unusual = offset_units.from_utf16(text, spans)
        if unusual and not self._warned:
            self._warned = True
            notices.announce(
                f"{self._source.name}:{self._item.line}: the offsets fit code points, not doccano's"
                " UTF-16 units. They are read so here, and in any other such text."
            )
        return list(found)


def listed(members: Members, *keys: str) -> list[Any]:
    """Return the first of these members that is a list, or an empty one."""
    return next((members[key] for key in keys if isinstance(members.get(key), list)), [])


def _annotations(task: Members) -> list[Members]:
    """Return those that were not cancelled. The last is the ground truth, or else the newest."""
    kept = [
        each
        for each in listed(task, "annotations", "completions")
        if isinstance(each, dict) and not (each.get("was_cancelled") or each.get("skipped"))
    ]
    return sorted(
        kept, key=lambda each: (bool(each.get("ground_truth")), str(each.get("created_at") or ""))
    )


def _spans_in(value: Any) -> list[Any]:
    if isinstance(value, dict) and all(isinstance(group, list) for group in value.values()):
        return [span for group in value.values() for span in group]
    return value if isinstance(value, list) else [value]


def _is_span(value: object) -> bool:
    if isinstance(value, list):
        return list(map(type, value[:3])) == [int, int, str]
    if not isinstance(value, dict) or not any(key in value for key in _TYPE_KEYS):
        return False
    return any(start in value and end in value for start, end in _OFFSET_KEYS)


def _is_doccano(members: Members, keys: Sequence[str], written: list[Any] | None) -> bool:
    """spaCy's `entities` are triples too, but have no `Comments` beside them."""
    first = written[0] if keys and written else None
    if isinstance(first, list):
        return keys[0] in ("label", "labels") or "Comments" in members
    return isinstance(first, dict) and "start_offset" in first


def _offsets(span: Members, members: Members) -> tuple[object, object]:
    for start, end in _OFFSET_KEYS:
        if start in span:
            return span[start], span.get(end)
    try:  # Prodigy's last token is part of the span.
        first, last = (members["tokens"][span[key]] for key in ("token_start", "token_end"))
        return first["start"], last["end"]
    except (LookupError, TypeError):
        return None, None


def _whole(value: object) -> int | None:
    """Label Studio has written offsets as strings, and pandas writes them as floats."""
    if isinstance(value, str) and value.isdecimal() and len(value) < 19:
        return int(value)
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if type(value) is int else None
