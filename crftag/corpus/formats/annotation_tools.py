"""Writing texts with spans as JSON: in the input's own shape, or for an annotation tool."""

from __future__ import annotations

import json
from itertools import pairwise
from typing import Any

from crftag.corpus.block import Block
from crftag.corpus.formats.frames import Frame
from crftag.corpus.formats.json_items import Item
from crftag.corpus.formats.offset_units import to_utf16
from crftag.corpus.formats.spans import ORIGINAL, PREDICTED, JsonRecord, Members, listed
from crftag.corpus.formats.tagged_texts import Purpose, TaggedText
from crftag.corpus.formats.text_table import TextRow
from crftag.corpus.texts import AnnotatedText, TextSpan

_ARRAY = Frame(b"[\n", b",\n", b"\n]\n", "array")
# Prodigy sets these itself. An old hash would make it skip the task, as one that has been done.
_PRODIGY_KEYS = ("tokens", "answer", "_task_hash", "_session_id", "_annotator_id", "_timestamp")


def dumped(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def array_frame(block: Block | None, purpose: Purpose) -> Frame:
    return _ARRAY


def own_frame(block: Block, purpose: Purpose) -> Frame:
    return _ARRAY if block.layout.array else Frame(shape="lines")


def write_same(tagged: TaggedText, purpose: Purpose) -> str:
    """Add `spans` to the item, or `predicted_spans` if it has any of its own."""
    record = tagged.item.record
    if not isinstance(record, JsonRecord):  # The text came from a format that is not JSON.
        members = _merged(keys_of(tagged.item), {"text": tagged.item.text})
        record = JsonRecord(Item(members, 1), members, members, "text", ())
    item, members = record.item, record.members
    taken = record.span_keys or record.is_task or {"spans", "answer"} & members.keys()
    spans = [_span(span) | _probability(tagged, span, "probability") for span in tagged.spans]
    added: Members = {PREDICTED if taken else "spans": spans}
    for key, value in _probability(tagged, None, "probability").items():
        added[f"predicted_{key}" if key in members else key] = value
    if item.raw is not None and item.value is members and members.keys().isdisjoint(added):
        return f"{item.raw[:-1]}, {dumped(added)[1:]}\n"
    value = members | added if item.value is members else [tagged.item.text, members | added]
    return dumped(value) + "\n" * (item.number is None)


def write_doccano(tagged: TaggedText, purpose: Purpose) -> str:
    units = to_utf16(tagged.item.text)
    spans = [[units(span.start), units(span.end), span.type] for span in tagged.spans]
    added = {"text": tagged.item.text, "label": spans} | _probability(tagged, None, "probability")
    return dumped(_merged(_without_spans(tagged.item, purpose), added)) + "\n"


def write_prodigy(tagged: TaggedText, purpose: Purpose) -> str:
    """With its tokens given, Prodigy does not refuse spans that its own tokenizer would cut."""
    tokens = _prodigy_tokens(tagged)
    firsts = {token["start"]: token["id"] for token in tokens}
    lasts = {token["end"]: token["id"] for token in tokens}
    spans = [
        _span(span)
        | {"token_start": firsts[span.start], "token_end": lasts[span.end]}
        | ({"source": "crftag"} if purpose.predicted else {})
        | _probability(tagged, span, "score")
        for span in tagged.spans
    ]
    added = {"text": tagged.item.text, "tokens": tokens, "spans": spans}
    added |= _probability(tagged, None, "probability")
    if _is_gold(tagged, purpose):
        added["answer"] = "accept"
    kept = _without_spans(tagged.item, purpose)
    if "_task_hash" in kept or kept.get("answer") == "accept":
        kept = {key: value for key, value in kept.items() if key not in _PRODIGY_KEYS}
    elif "answer" in kept:
        kept[ORIGINAL + "answer"] = kept.pop("answer")
    return dumped(_merged(kept, added)) + "\n"


def _prodigy_tokens(tagged: TaggedText) -> list[Members]:
    """As in spaCy, a token may have one space after it, and other white space is a token."""
    text = tagged.item.text
    edges = {0, len(text), *(edge for token in tagged.offsets for edge in token)}
    own = {edge for span in tagged.spans for edge in (span.start, span.end)}
    tokens: list[Members] = []
    for start, end in pairwise(sorted(edges | own)):
        if tokens and text[start] == " ":
            tokens[-1]["ws"], start = True, start + 1
        if start < end:
            token = {"text": text[start:end], "start": start, "end": end, "id": len(tokens)}
            tokens.append(token | {"ws": False})
    return tokens


def write_label_studio(tagged: TaggedText, purpose: Purpose) -> str:
    record = tagged.item.record
    if isinstance(record, JsonRecord) and record.is_task:
        task = {key: value for key, value in record.members.items() if key != PREDICTED}
    else:
        task = {"data": _merged(_without_spans(tagged.item, purpose), {"text": tagged.item.text})}
    names = _control_names(task)
    results = [
        {"id": f"crftag-{tagged.number}-{at}", **names, "type": "labels"}
        | {
            "value": {
                "start": span.start,
                "end": span.end,
                "text": span.text,
                "labels": [span.type],
            }
        }
        | _probability(tagged, span, "score")
        for at, span in enumerate(tagged.spans, 1)
    ]
    # An export may list its predictions by their ids alone, which cannot be imported.
    earlier = [each for each in listed(task, "predictions") if isinstance(each, dict)]
    task.pop("predictions", None)
    if purpose.predicted:
        earlier = [each for each in earlier if each.get("model_version") != "crftag"]
        prediction = {"model_version": "crftag", "result": results}
        earlier.append(prediction | _probability(tagged, None, "score"))
    elif _is_gold(tagged, purpose) and not task.keys() & {"annotations", "completions"}:
        task["annotations"] = [{"result": results}]
    return dumped(task | {"predictions": earlier} if earlier else task)


def _control_names(task: Members) -> Members:
    """Return the names that the task's own spans use, or those of Label Studio's NER template."""
    for key in ("annotations", "completions", "predictions"):
        for each in listed(task, key):
            for result in listed(each, "result") if isinstance(each, dict) else ():
                if isinstance(result, dict) and result.get("type") == "labels":
                    return {
                        "from_name": result.get("from_name", "label"),
                        "to_name": result.get("to_name", "text"),
                    }
    return {"from_name": "label", "to_name": "text"}


def _is_gold(tagged: TaggedText, purpose: Purpose) -> bool:
    return not purpose.predicted and bool(tagged.labels or tagged.item.spans is not None)


def _span(span: TextSpan) -> Members:
    return {"start": span.start, "end": span.end, "label": span.type, "text": span.text}


def _probability(tagged: TaggedText, span: TextSpan | None, key: str) -> dict[str, Any]:
    if tagged.probability is None:
        return {}
    return {key: float(f"{tagged.probability if span is None else span.probability:.6g}")}


def keys_of(item: AnnotatedText) -> Members:
    """Return the keys of the JSON item, or the cells or attributes, that a text came with."""
    record = item.record
    if isinstance(record, TextRow):
        return record.named()
    if not isinstance(record, JsonRecord):
        return dict(record or {})
    task_id = {"id": record.members["id"]} if "id" in record.members else {}
    return task_id | {key: value for key, value in record.data.items() if key != PREDICTED}


def _without_spans(item: AnnotatedText, purpose: Purpose) -> Members:
    """Set the item's own spans aside, so that nothing reads them in place of the new ones."""
    kept = keys_of(item)
    for key in item.record.span_keys if isinstance(item.record, JsonRecord) else ():
        if (spans := kept.pop(key, None)) and purpose.predicted:
            kept[ORIGINAL + key] = spans
    return kept


def _merged(kept: Members, added: Members) -> Members:
    """A value that is displaced moves to a key that starts with `original_`."""
    moved = {
        ORIGINAL + key: kept[key] for key in added if kept.get(key) not in (None, [], added[key])
    }
    return kept | moved | added
