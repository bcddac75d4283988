"""Wapiti patterns. Text here holds one byte in each character, since Wapiti knows only bytes."""

from __future__ import annotations

import re

from crftag.display import quoted
from crftag.errors import TemplateError
from crftag.features.operations import patterns
from crftag.features.operations.values import Function, Values
from crftag.features.spec import MAX_OFFSET, Field, Line, Recipe, Slot
from crftag.features.template.crfpp import column_name, readable
from crftag.kernels.recipes import FIRST, HERE, LAST, REACH

PADDING = [
    f"_x{sign}{distance if distance <= 4 else '#'}"
    for sign in "-+"
    for distance in range(1, REACH + 1)
]
_SPACE = " \t\n\r\f\v"
_COMMAND = (
    r"%([xtmXTM])\[(@?)\s*([-+]?(?:0[xX][0-9a-fA-F]{1,8}|0[0-7]{0,9}|[1-9][0-9]{0,9})),"
    r'\s*\+?([0-9]{1,9})(?:,"((?:[^"\\]|\\.)*)")?\]'
)
_CLASSES = {
    "d": "0-9",
    "a": "A-Za-z",
    "w": "0-9A-Za-z",
    "l": "a-z",
    "u": "A-Z",
    "p": r"!-/:-@\[-`{-~",
    "s": _SPACE,
}


def compile_line(text: str, fields: dict[str, Field]) -> Line | None:
    """Return a pattern, and add to `fields` those that its commands need."""
    text = text.partition("#")[0].rstrip(_SPACE)
    if not text:
        return None
    if text[0] not in "ubUB*":
        raise TemplateError(
            f"cannot read {quoted(readable(text))}", "A Wapiti pattern starts with u, b or *."
        )
    text = text[0].lower() + text[1:]
    parts = re.split(_COMMAND, text, flags=re.ASCII)
    literals = parts[::6]
    commands = [parts[start : start + 5] for start in range(1, len(parts), 6)]
    if any("%" in literal for literal in literals) or any(
        (letter in "xX") != (regex is None) for letter, *_, regex in commands
    ):
        raise TemplateError(
            f"cannot read {quoted(readable(text))}",
            'Every % starts a command such as %x[-1,0], %t[0,0,"^\\u"] or %m[0,0,"..$"],'
            " and # starts a comment even inside quotes.",
        )
    slots = tuple(_slot(fields, *command) for command in commands)
    recipe = Recipe(tuple(literal.encode("latin-1") for literal in literals), slots)
    return Line(readable(text), text[0] != "b", text[0] != "u", (recipe,), pattern=text)


def _slot(
    fields: dict[str, Field], letter: str, absolute: str, place: str, column: str, regex: str | None
) -> Slot:
    digits = place.lstrip("+-").lower()
    offset = int(place, 16 if digits.startswith("0x") else 8 if digits.startswith("0") else 10)
    if abs(offset) > MAX_OFFSET:
        raise TemplateError(f"offset {place} is out of range", f"Stay within {MAX_OFFSET:,}.")
    name = source = column_name(int(column))
    if letter != "x":
        name = f"{source} {letter} {regex}"
        options = {"letter": letter, "regex": translate(regex or "")}
        fields[name] = Field(name, "wapiti", source, options)
    if not absolute:
        return Slot(name, offset, HERE)
    return Slot(name, offset + 1, LAST) if offset < 0 else Slot(name, offset - 1, FIRST)


def translate(regex: str) -> str:
    """Return Wapiti's regular expression in Python's syntax."""
    parts = [r"\A"] if regex.startswith("^") else []
    atoms = re.findall(r"(?s)(\\.|.)([*?]?)", regex.removeprefix("^"))
    for number, (atom, repeat) in enumerate(atoms, 1):
        if atom in "*?":
            raise TemplateError(
                f"nothing comes before {atom} in {quoted(readable(regex))}",
                f"Write \\{atom} for the character itself.",
            )
        if atom == "$" and not repeat and number == len(atoms):
            parts.append(r"\Z")
        elif len(atom) == 2 and atom[1].isascii() and atom[1].lower() in _CLASSES:
            parts.append(f"[{'^' if atom[1].isupper() else ''}{_CLASSES[atom[1].lower()]}]")
        else:
            parts.append("." if atom == "." else re.escape(atom[-1]))
        parts.append("*?" if repeat == "*" else repeat)
    return "".join(parts)


def command(field: Field) -> Function:
    """Return the function of a command other than %x."""
    letter = field.options["letter"]

    def apply(words: list[str]) -> Values:
        search = patterns.compiled(field.options["regex"], re.DOTALL).checked(words).search
        if letter in "tT":
            return Values(["true" if search(word) else "false" for word in words])
        if letter in "mM":
            words = [found[0] if found else "" for found in map(search, words)]
        if letter.isupper():
            words = [word.encode("latin-1").lower().decode("latin-1") for word in words]
        return Values(words)

    return apply
