"""XML of records whose child elements are fields, as usaddress and AnyStyle keep their corpora.

    <dataset>
      <sequence><number>12</number> <street>Old</street> <street>Ferry</street></sequence>
    </dataset>

Four additions let such a file hold any text with any spans: `xml:space="preserve"` on a record,
`<field type="...">` for a type that is no XML name, `new="true"` on a field that does not continue
its neighbour, and `<?char U+000C?>` for a character that XML forbids.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple
from xml.parsers import expat

from crftag.corpus import limits
from crftag.corpus.block import Block
from crftag.corpus.detection import heuristics
from crftag.corpus.formats.annotation_tools import keys_of
from crftag.corpus.formats.frames import Frame
from crftag.corpus.formats.sentence_lines import layout_of
from crftag.corpus.formats.tagged_texts import Purpose, TaggedText
from crftag.corpus.layout import ReadRequest
from crftag.corpus.source import Source
from crftag.corpus.splitting import blocks_of
from crftag.corpus.texts import AnnotatedSpan, AnnotatedText, LeftOut, TextSpan
from crftag.display import quoted
from crftag.errors import CorpusError

_SHAPE = (
    "crftag reads one element of records whose children are fields, such as"
    " <all><one><number>12</number> <street>Ferry Rd</street></one></all>."
)
# Elements whose type is in an attribute, and elements that are tokens with their labels there.
_GENERIC = ("field", "span", "entity", "ne", "enamex", "timex", "numex")
_TYPE_ATTRIBUTES = ("type", "label", "name")
_TOKENS = ("w", "t", "wf", "tok", "token", "word")
_USUAL_NAMES = ("dataset", "sequence")  # of the root and a record, as in AnyStyle
_XML_SPACE = " \t\r\n"
_FORBIDDEN = re.compile("[\x01-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_CHARACTER = re.compile(r"U\+([0-9A-F]{4})")
_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"})
_VALUE_ESCAPES = _ESCAPES | str.maketrans({'"': "&quot;", "\n": "&#10;", "\t": "&#9;"})


class Element(dict[str, str]):
    """A record's attributes, with the names of the root and of the record, to be written again."""

    def __init__(self, root: str, name: str, attributes: Mapping[str, str]) -> None:
        super().__init__(attributes)
        self.root, self.name = root, name


class _Piece(NamedTuple):
    """A field of a record, or without a type the text between two fields."""

    text: str
    type: str | None = None
    line: int = 0
    new: bool = False


def read(source: Source, request: ReadRequest) -> Iterator[Block]:
    return blocks_of(_items(source, request), layout_of("xml", True, source, request), request)


def _items(source: Source, request: ReadRequest) -> Iterator[AnnotatedText | LeftOut | None]:
    parser = _XmlParser(source, labelled=not request.tagging)
    for piece in source.pieces():
        yield from parser.feed(piece)
        if request.tagging:
            yield None
    yield from parser.feed(b"", last=True)


class _XmlParser:
    """Collects the records of a document that is fed in pieces."""

    def __init__(self, source: Source, labelled: bool) -> None:
        self._source, self._labelled = source, labelled
        self._open: list[str] = []  # the root, a record and a field
        self._preserves = [False]
        self._record_name: str | None = None
        self._attributes: dict[str, str] = {}
        self._line = self._size = 0
        self._pieces: list[_Piece] = []
        self._current = _Piece("")
        self._characters: list[str] = []
        self._finished: list[AnnotatedText | LeftOut] = []
        # The source has already turned any declared encoding into UTF-8.
        self._expat = parser = expat.ParserCreate("utf-8")
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._text
        parser.ProcessingInstructionHandler = self._instruction
        parser.EntityDeclHandler = parser.SkippedEntityHandler = self._refuse_entity

    def feed(self, data: bytes, last: bool = False) -> list[AnnotatedText | LeftOut]:
        try:
            self._expat.Parse(data, last)
        except expat.ExpatError as error:
            problem = f"not valid XML ({expat.ErrorString(error.code)}, column {error.offset + 1})"
            remedy = "Close every element, put all records in one, and write & as &amp;."
            raise self._source.error(problem, remedy, error.lineno) from None
        finished, self._finished = self._finished, []
        return finished

    def _error(self, problem: str, remedy: str = _SHAPE) -> CorpusError:
        return self._source.error(problem, remedy, self._expat.CurrentLineNumber)

    def _refuse_entity(self, name: str, *_: object) -> None:
        raise self._error(
            f"the XML defines or uses the entity {quoted(name)}, and entities are not read",
            "Write its text in its place, and remove the definition.",
        )

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        space = attributes.pop("xml:space", None)
        self._preserves.append(self._preserves[-1] if space is None else space == "preserve")
        attributes = {key: value for key, value in attributes.items() if key[:5] != "xmlns"}
        name = name.rpartition(":")[2]
        if len(self._open) == 1:
            self._start_record(name, attributes)
        elif len(self._open) == 2:
            self._start_field(name, {key.lower(): value for key, value in attributes.items()})
        elif self._open:
            raise self._error(f"the field {quoted(self._open[2])} holds an element {quoted(name)}")
        self._open.append(name)

    def _start_record(self, name: str, attributes: dict[str, str]) -> None:
        if self._record_name not in (None, name):
            first = quoted(str(self._record_name))
            raise self._error(f"the records have different names: {first} and {quoted(name)}")
        self._record_name, self._attributes = name, attributes
        self._line, self._size, self._pieces = self._expat.CurrentLineNumber, 0, []

    def _start_field(self, name: str, attributes: dict[str, str]) -> None:
        new = attributes.pop("new", None) == "true"
        key = next((key for key in _TYPE_ATTRIBUTES if attributes.get(key)), None)
        if key and name.lower() in _GENERIC:
            name, new = attributes.pop(key), True
        elif attributes and name.lower() in _TOKENS:
            raise self._error(f"the element {quoted(name)} is a token with attributes, not a field")
        line = self._expat.CurrentLineNumber
        self._finished += [LeftOut("set as an attribute", self._source.name, line)] * len(
            attributes
        )
        self._end_piece(_Piece("", name, line, new))

    def _end(self, _: str) -> None:
        name, preserves = self._open.pop(), self._preserves.pop()
        if self._open:
            self._end_piece(_Piece(""))
        if len(self._open) == 1:
            text, spans = _joined(self._pieces if preserves else _unindented(self._pieces))
            source, record = self._source.name, Element(self._open[0], name, self._attributes)
            self._finished += [
                LeftOut("with no text in the field", source, piece.line)
                for piece in self._pieces[1::2]
                if not piece.text.strip()
            ]
            gold = spans if self._labelled else None
            self._finished.append(AnnotatedText(text, gold, source, self._line, record))

    def _end_piece(self, following: _Piece) -> None:
        self._pieces.append(self._current._replace(text="".join(self._characters)))
        self._current, self._characters = following, []
        if len(self._pieces) > 2 * limits.SENTENCE_TOKENS + 1:
            raise limits.long_sentence(self._source.name, self._line)

    def _text(self, text: str) -> None:
        if len(self._open) > 1:
            self._characters.append(text)
            self._size += len(text)
            if self._size > limits.SENTENCE_BYTES:
                raise limits.long_sentence(self._source.name, self._line)
        elif text.strip():
            raise self._error(f"there is text outside any record: {quoted(text.strip())}")

    def _instruction(self, target: str, data: str) -> None:
        code = _CHARACTER.fullmatch(data) if target == "char" else None
        if code and _FORBIDDEN.match(character := chr(int(code[1], 16))):
            self._text(character)


def _unindented(pieces: Sequence[_Piece]) -> list[_Piece]:
    """Return a record's pieces, of which every second is a field, without the file's layout.

    A line break between fields is one space. So is nothing at all, in a record that is only fields:
    usaddress and AnyStyle read elements as separate words, and AnyStyle may write no indentation.
    """
    gaps = [piece.text for piece in pieces[::2]]
    packed = not any(gaps) and not any(
        heuristics.is_unspaced(char)
        for piece in pieces
        if not piece.text.isascii()
        for char in piece.text
    )
    gaps = [" " if packed or _is_indentation(gap) else gap for gap in gaps]
    gaps[0] = gaps[0].lstrip(_XML_SPACE)
    gaps[-1] = gaps[-1].rstrip(_XML_SPACE)
    return [piece if at % 2 else _Piece(gaps[at // 2]) for at, piece in enumerate(pieces)]


def _is_indentation(gap: str) -> bool:
    return "\n" in gap and not gap.strip(_XML_SPACE)


def _joined(pieces: Iterable[_Piece]) -> tuple[str, list[AnnotatedSpan]]:
    """Return a record's text and spans. Neighbouring elements of one name are one field."""
    parts: list[str] = []
    spans: list[AnnotatedSpan] = []
    size, previous = 0, None
    for text, kind, line, new in pieces:
        if text.strip():
            # White space inside an element's tags is part of the text, but not of the field.
            start, end = size + len(text) - len(text.lstrip()), size + len(text.rstrip())
            if kind is not None and kind == previous and not new:
                spans[-1] = spans[-1]._replace(end=end)
            elif kind is not None:
                spans.append(AnnotatedSpan(start, end, kind, line=line))
            previous = kind
        parts.append(text)
        size += len(text)
    return "".join(parts), spans


def frame(block: Block | None, purpose: Purpose) -> Frame:
    first = block.records[0].record if block and block.sentences.whole and block.records else None
    root, name = (first.root, first.name) if isinstance(first, Element) else _USUAL_NAMES
    opening = f'<?xml version="1.0" encoding="UTF-8"?>\n<{root}>\n'
    return Frame(opening.encode(), closing=f"</{root}>\n".encode(), shape=name)


def write(tagged: TaggedText, purpose: Purpose) -> str:
    """Write a record. Its attributes are those that it had, or the plain values of its keys."""
    record = tagged.item.record
    attributes = {
        key: str(value)
        for key, value in keys_of(tagged.item).items()
        if type(value) in (str, int, float) and value != tagged.item.text
        if key != "xmlns" and _is_name(key.removeprefix("xml:")) and key != "xml:space"
        if not _FORBIDDEN.search(str(value)) and "\0" not in str(value)
    }
    if tagged.probability is not None:
        attributes["probability"] = f"{tagged.probability:.6g}"
    name = record.name if isinstance(record, Element) else _USUAL_NAMES[1]
    return _element(tagged.item.text, tagged.spans, name, attributes)


def _element(text: str, spans: Sequence[TextSpan], name: str, attributes: dict[str, str]) -> str:
    """Return a record. Its spans are in order and do not overlap."""
    pieces, done = [], 0
    for at, span in enumerate(spans):
        gap = text[done : span.start]
        new = at > 0 and spans[at - 1].type == span.type and not gap.strip()
        pieces += [_Piece(gap), _Piece(text[span.start : span.end], span.type, new=new)]
        done = span.end
    pieces.append(_Piece(text[done:]))
    if _unindented(pieces) != pieces:
        attributes = {**attributes, "xml:space": "preserve"}
    return f"  {_tagged(name, attributes, ''.join(map(_markup, pieces)))}\n"


def _markup(piece: _Piece) -> str:
    text = _FORBIDDEN.sub(
        lambda found: f"<?char U+{ord(found[0]):04X}?>", piece.text.translate(_ESCAPES)
    )
    if piece.type is None:
        return text
    if not _is_name(piece.type):
        return _tagged("field", {"type": piece.type}, text)
    return _tagged(piece.type, {"new": "true"} if piece.new else {}, text)


def _tagged(name: str, attributes: dict[str, str], content: str) -> str:
    pairs = "".join(f' {key}="{_value(value)}"' for key, value in attributes.items())
    return f"<{name}{pairs}>{content}</{name}>"


def _value(text: str) -> str:
    if _FORBIDDEN.search(text):
        raise CorpusError(f"XML cannot hold the name {quoted(text)}", "Write JSON instead.")
    return text.translate(_VALUE_ESCAPES)


@lru_cache(maxsize=limits.LABELS)
def _is_name(name: str) -> bool:
    """Which letters a name may have differs between editions of XML, so the parser is asked."""
    if not re.fullmatch(r"[\w.-]+", name):
        return False
    try:
        expat.ParserCreate().Parse(f"<{name}/>", True)
    except expat.ExpatError:
        return False
    return True
