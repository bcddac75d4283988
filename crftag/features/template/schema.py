"""The JSON Schema of YAML templates, made from the tables that check them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from crftag.features.operations.registry import OPERATIONS, Operation
from crftag.features.option_types import REQUIRED, TOKENIZE, TRAINING, Option
from crftag.features.template.template import COLUMN_NUMBER

_NAME = {"type": "string", "minLength": 1}


def _properties(options: Mapping[str, Option]) -> dict[str, Any]:
    return {
        key: {"description": f"{option.expected[0].upper()}{option.expected[1:]}.", **option.schema}
        | ({} if option.default in (REQUIRED, None) else {"default": option.default})
        for key, option in options.items()
    }


def _operation(name: str, operation: Operation) -> dict[str, Any]:
    source = (
        {"from": {"description": "A column or field.", **_NAME}} if operation.has_source else {}
    )
    required = [key for key, option in operation.options.items() if option.default is REQUIRED]
    return {
        "if": {"properties": {"op": {"const": name}}, "required": ["op"]},
        "then": {
            "properties": {
                "op": {"description": operation.summary},
                **source,
                **_properties(operation.options),
            },
            "required": [*source, *required],
            "additionalProperties": False,
        },
    }


def _lines(description: str) -> dict[str, Any]:
    line = {**_NAME, "examples": ["bias", "word[0]", "word[-2..2]", "word[-1] & word[0]"]}
    items = {"anyOf": [line, {"type": "array"}]}
    return {"description": description, "type": ["array", "string", "null"], "items": items}


def schema() -> dict[str, Any]:
    field = {
        "type": "object",
        "properties": {"op": {"enum": list(OPERATIONS)}},
        "required": ["op"],
        "allOf": [_operation(*item) for item in OPERATIONS.items()],
    }
    own = {
        "state": _lines("Features that are paired with the label."),
        "transition": _lines("Features that are paired with the previous label and the label."),
        "training": {
            "description": "Defaults for `crftag train`; its flags override them.",
            "type": ["object", "null"],
            "properties": _properties(TRAINING),
            "additionalProperties": False,
        },
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "crftag feature template",
        "type": "object",
        "properties": {
            "columns": {
                "description": "The input columns in order, or each with its place in the file.",
                "type": ["array", "object", "string"],
                "items": _NAME,
                "additionalProperties": COLUMN_NUMBER.schema,
                "default": ["word"],
            },
            "fields": {
                "description": "Named values of a token, made from columns and other fields.",
                "type": ["object", "null"],
                "additionalProperties": field,
            },
            **own,
            "tokenize": {"description": "How the model splits raw text.", **TOKENIZE.schema},
            "layers": {
                "description": "The layers to train, in order, each with any sections of its own.",
                "type": ["object", "null"],
                "additionalProperties": {
                    "type": ["object", "null"],
                    "properties": own,
                    "additionalProperties": False,
                },
            },
        },
        "required": ["state"],
        "additionalProperties": False,
    }
