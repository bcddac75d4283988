"""Finding a template by name or path, and detecting its language."""

from __future__ import annotations

import dataclasses
import os
import re
from importlib import import_module

from crftag.display import quoted
from crftag.errors import ReadError, TemplateError
from crftag.features.spec import locate, read_error
from crftag.features.template import crfpp
from crftag.features.template.template import Template
from crftag.files import FilePath, open_text

SHIPPED = ("default", "pos", "ner", "chunk", "segment", "fields", "ud")
MAX_LENGTH = 1 << 20
_SUFFIXES = {".yaml": "yaml", ".yml": "yaml", ".json": "yaml", ".wapiti": "wapiti"}
_YAML = r"""(?m)^[ \t]*(\{|---|["']?(columns|fields|state|transition|training|layers)["']?\s*:)"""
_PATTERNS = r"(?m)^([UBub*].*%|[UBub*]\S*\s*(#.*)?$)"
# A first letter or a command that only Wapiti allows.
_WAPITI = r"(?m)^([ub*]([^#\n]*%|\S*\s*(#.*)?$)|[UB][^#\n]*%([XtTmM]\[|x\[[-0-9,]*[@ +]))"


def shipped_path(file_name: str) -> str:
    return os.path.join(import_module("crftag.templates").__path__[0], file_name)


def load_template(name_or_path: FilePath) -> Template:
    """Load a template file, or a shipped template. A shipped name wins over a file's."""
    if name_or_path in SHIPPED:
        path = shipped_path(f"{name_or_path}.yaml")
    else:
        path = os.fspath(name_or_path)
    template = parse_template(read_text(path), path, os.path.dirname(path))
    return dataclasses.replace(template, files=(path, *template.files))


def read_text(path: str) -> str:
    """Bytes that are not UTF-8 become surrogates, which only a comment may hold."""
    data = bytearray()
    try:
        with open(path, "rb") as file:
            for chunk in open_text(file, errors="surrogateescape").chunks:
                data += chunk
                if len(data) > 4 * MAX_LENGTH:  # A character has at most 4 bytes.
                    raise _too_large(path)
    except ReadError as error:
        raise read_error(error, path, len((data + b".").splitlines())) from None
    except TemplateError:
        raise
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        remedy = f"Give a template file, or one of {', '.join(SHIPPED)}."
        raise TemplateError(f"cannot read the template: {reason}", remedy, path) from None
    return data.decode(errors="surrogateescape")


def _too_large(source: str | None) -> TemplateError:
    return TemplateError(
        f"the template is larger than {MAX_LENGTH >> 20} MB",
        "Check that it is a template, and move long word lists to a lexicon file.",
        source,
    )


def parse_template(text: str, source: str | None = None, folder: FilePath = "") -> Template:
    """Compile a YAML, CRF++ or Wapiti template. The files that it names are found in `folder`."""
    if len(text) > MAX_LENGTH:
        raise _too_large(source)
    text = re.sub(r"(?m)^\ufeff+", "", re.sub(r"\r\r\n|\r\n?", "\n", text)).rstrip("\n\x1a") + "\n"
    if found := re.search(r"[\0\ud800-\udc7f\udd00-\udfff]", text):
        line = text.count("\n", 0, found.start()) + 1
        raise TemplateError("the template is not UTF-8 text", "Save it as UTF-8.", source, line)
    dialect = _dialect(text, source or "")
    _check_encoding(text, dialect, source)
    if dialect != "yaml":
        lines = text.encode(errors="surrogateescape").split(b"\n")[:-1]
        template = Template.from_patterns(dialect, lines, source)
        notes = _ignored_lines(text, source or "template") if dialect == "crfpp" else ()
        return dataclasses.replace(template, notes=notes)
    from crftag.features.template.yaml import parse_yaml

    try:
        return parse_yaml(text, os.fspath(folder))
    except TemplateError as error:
        raise locate(error, source or "template", None) from None


def _check_encoding(text: str, dialect: str, source: str | None) -> None:
    """CRF++ and Wapiti read bytes, so their comments may be in any encoding."""
    for number, line in enumerate(text.split("\n"), 1):
        if dialect == "wapiti":
            line = line.partition("#")[0]
        elif dialect == "crfpp":
            line = line.removesuffix(crfpp.comment(line)) if line.startswith(("U", "B")) else ""
        if found := re.search(r"[\udc80-\udcff]", line):
            problem = f"byte 0x{ord(found[0]) - 0xDC00:02x} is not valid UTF-8"
            raise TemplateError(problem, "Save it as UTF-8.", source, number)


def _dialect(text: str, source: str) -> str:
    if dialect := _SUFFIXES.get(os.path.splitext(source)[1].lower()):
        return dialect
    if re.search(_YAML, text) or not re.search(_PATTERNS, text):
        return "yaml"
    return "wapiti" if re.search(_WAPITI, text) else "crfpp"


def _ignored_lines(text: str, source: str) -> tuple[str, ...]:
    """Return warnings for the lines that CRF++ ignores silently, which may be mistakes."""
    return tuple(
        f"{source}:{number}: {quoted(line)} is ignored, as CRF++ reads only U and B lines."
        for number, line in enumerate(text.split("\n"), 1)
        if line.strip() and line[0] not in "UB" and line.lstrip()[0] != "#"
    )[:10]
