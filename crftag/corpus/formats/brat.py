"""brat's standoff format: a text in NAME.txt, and its annotations in NAME.ann.

    T1<TAB>LOC 9 19<TAB>Port Elvan

brat's server counts code points, with two for CRLF and one for a byte order mark. Its editor, and
other programs that write the format, may count otherwise. Each annotation repeats its text, so the
way of counting is the one under which all of them fit.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

from crftag import notices
from crftag.corpus import limits
from crftag.corpus.block import Block
from crftag.corpus.formats import offset_units
from crftag.corpus.formats.sentence_lines import layout_of
from crftag.corpus.formats.tagged_texts import Purpose, TaggedText
from crftag.corpus.layout import ReadRequest
from crftag.corpus.source import Source, opened
from crftag.corpus.splitting import blocks_of
from crftag.corpus.texts import AnnotatedSpan, AnnotatedText, LeftOut
from crftag.display import quoted
from crftag.errors import CorpusError
from crftag.files import sibling

_TEXT_BOUND = re.compile(r"T\d\S*\t(\S+) (\d{1,12} \d{1,12}(?:;\d{1,12} \d{1,12})*) *(?:\t(.*))?")
_OTHER = re.compile(r"(?:([REAMN#])[A-Za-z]*\d\S*|(\*))\t")
_REASONS = {
    **dict.fromkeys("R*", "marking a relation"),
    **dict.fromkeys("AM", "set as an attribute"),
    "E": "marking an event",
    "N": "linking to a database",
    "#": "holding a note",
}
# A run of text between line breaks and tabs, which an annotation's line cannot hold.
_FRAGMENT = re.compile(r"\S(?:[^\t\n\v\f\r\x1c-\x1e\x85\u2028\u2029]*\S)?")


class _Annotation(NamedTuple):
    line: int
    type: str
    fragments: list[tuple[int, int]]
    text: str  # of the fragments, with a space between them; empty if the line lacks it


def read(source: Source, request: ReadRequest) -> Iterator[Block]:
    """Read the document of which the source is either file."""
    items = _document(source, os.path.dirname(source.name), request)
    return blocks_of(items, layout_of("brat", True, source, request), request)


def read_folder(folder: str, request: ReadRequest) -> Iterator[Block]:
    """Read the documents in a folder and in those below it, in the order of their names."""
    paths = documents_in(folder)
    annotated = any(path.lower().endswith(".ann") for path in paths)
    if request.options.format not in ("auto", "brat"):
        problem = f"cannot read a folder as --format {request.options.format}"
        raise CorpusError(problem, "Name the files in it.", folder)
    if not (annotated or (paths and request.tagging)):
        wanted = ".txt" if request.tagging else ".ann"
        problem = f"cannot read a folder without brat's {wanted} files"
        raise CorpusError(problem, "Name the files in it.", folder)

    def items() -> Iterator[AnnotatedText | LeftOut]:
        for path in paths:
            with opened(path, request.options.encoding, eager=False) as source:
                yield from _document(source, folder, request)

    with opened(paths[0], request.options.encoding, eager=False) as first:
        layout = layout_of("brat", True, first, request)
    return blocks_of(items(), layout, request)


def documents_in(folder: str) -> list[str]:
    """Return the `.ann` file of each document, or else its `.txt`. Hidden files are skipped."""

    def refuse(error: OSError) -> None:
        raise CorpusError(
            f"cannot read: {error.strerror}", "Check its permissions.", error.filename
        )

    paths = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        visible = {name for name in names if not name.startswith(".")}
        annotated = {name[:-4] for name in visible if name.lower().endswith(".ann")}
        paths += [
            os.path.join(parent, name)
            for name in sorted(visible)
            if name.lower().endswith(".ann" if name[:-4] in annotated else ".txt")
        ]
    return paths


def _document(
    source: Source, folder: str, request: ReadRequest
) -> Iterator[AnnotatedText | LeftOut]:
    stem, extension = os.path.splitext(source.name)
    is_text = extension.lower() == ".txt"
    other = sibling(source.name, ".ann" if is_text else ".txt")
    record = {"id": os.path.relpath(stem, folder or ".").replace(os.sep, "/")}
    if is_text and (request.tagging or not os.path.exists(other)):
        yield AnnotatedText(_content(source), None, source.name, 1, record)
        return
    if not os.path.exists(other):
        problem = "brat's annotations need their text, but there is no"
        problem += f" {os.path.basename(other)} beside them" if extension else " file beside them"
        raise source.error(problem, "Name NAME.ann, with NAME.txt in the same folder.")
    with opened(other, request.options.encoding, eager=False) as beside:
        txt, ann = (source, beside) if is_text else (beside, source)
        text = _content(txt)
        entries = [] if request.tagging else list(_annotations(ann))
    yield from (each for each in entries if isinstance(each, LeftOut))
    annotations = [each for each in entries if isinstance(each, _Annotation)]
    spans: list[AnnotatedSpan] = []
    for annotation in _placed(annotations, text, bool(txt.mark), ann):
        parts = _spans(annotation, text)
        spans += parts
        if len(parts) > 1:
            yield LeftOut("linking the parts of a discontinuous span", ann.name, annotation.line)
    yield AnnotatedText(text, None if request.tagging else spans, ann.name, 1, record)


def _content(source: Source) -> str:
    pieces, size = [], 0
    for lines in source.chunks():
        pieces.append(lines.raw())
        size += len(pieces[-1])
        if size > limits.SENTENCE_BYTES:
            raise limits.long_sentence(source.name, 1)
    return b"".join(pieces).decode()


def _annotations(source: Source) -> Iterator[_Annotation | LeftOut]:
    for lines in source.chunks():
        for index in range(len(lines)):
            text, line = lines.text(index), lines.first + index
            if bound := _TEXT_BOUND.fullmatch(text):
                pairs = (pair.split() for pair in bound[2].split(";"))
                fragments = [(int(start), int(end)) for start, end in pairs]
                yield _Annotation(line, bound[1], fragments, bound[3] or "")
            elif other := _OTHER.match(text):
                yield LeftOut(_REASONS[other[1] or other[2]], source.name, line)
            elif text:
                raise source.error(
                    f"this is no line of a brat file: {quoted(text)}",
                    'Write an id, a tab, "TYPE START END", a tab, and the text.',
                    line,
                )


def _countings(
    annotations: Sequence[_Annotation], text: str, marked: bool
) -> Iterator[list[_Annotation]]:
    """Yield the annotations in code points for each way of counting, with brat's own first."""
    for mark in (1, 0) if marked else (0,):
        fragments = [
            AnnotatedSpan(max(start - mark, 0), end - mark, "")
            for each in annotations
            for start, end in each.fragments
        ]
        for found in offset_units.countings(text, fragments):
            offsets = ((span.start, span.end) for span in found)
            yield [
                each._replace(fragments=list(islice(offsets, len(each.fragments))))
                for each in annotations
            ]


def _fits(annotation: _Annotation, text: str) -> bool:
    if not all(start <= end <= len(text) for start, end in annotation.fragments):
        return False
    found = [text[start:end] for start, end in annotation.fragments]
    given = annotation.text.lstrip("\ufeff")
    # Writers differ in how they spell a line break, and a line may go on after a tab.
    return not given or any(
        " ".join(found).split() == each.split() or "".join(found) == each
        for each in (given, given.partition("\t")[0])
    )


def _placed(
    annotations: Sequence[_Annotation], text: str, marked: bool, source: Source
) -> list[_Annotation]:
    """Return the annotations with offsets in code points."""
    misfits = []
    for placed in _countings(annotations, text, marked):
        wrong = [at for at, each in enumerate(placed) if not _fits(each, text)]
        if not wrong:
            return placed
        misfits.append((len(wrong), annotations[wrong[0]], placed[wrong[0]]))
    _, given, moved = min(misfits, key=lambda misfit: misfit[0])
    offsets = ";".join(f"{start} {end}" for start, end in given.fragments)
    if all(start <= end <= len(text) for start, end in moved.fragments):
        found = " ".join(text[start:end] for start, end in moved.fragments)
        problem = f"the text at {offsets} is {quoted(found)}, not {quoted(given.text)}"
    else:
        problem = f"the offsets {offsets} are not in the text of {len(text):,} characters"
    remedy = "Use the .txt file as it was when it was annotated, or correct the offsets."
    raise source.error(problem, remedy, given.line)


def _spans(annotation: _Annotation, text: str) -> list[AnnotatedSpan]:
    """Fragments with only white space between them are one span, as across a line break."""
    spans: list[AnnotatedSpan] = []
    for start, end in sorted(annotation.fragments):
        if spans and not text[spans[-1].end : start].strip():
            spans[-1] = spans[-1]._replace(end=max(end, spans[-1].end))
        else:
            spans.append(AnnotatedSpan(start, end, annotation.type, line=annotation.line))
    return spans


def write(tagged: TaggedText, purpose: Purpose) -> str:
    """Write the `.ann` file of the only text."""
    if tagged.number > 1:
        remedy = "Give --output-dir, or name a .jsonl file."
        raise CorpusError("an .ann file holds the spans of one text", remedy, tagged.item.source)
    return _lines(tagged, 0)


def files(tagged: TaggedText) -> dict[str, str]:
    """Return the contents of a text's files, by their extension."""
    # A text that starts with U+FEFF needs a byte order mark before it, which brat counts.
    mark = "\ufeff" * tagged.item.text.startswith("\ufeff")
    return {".txt": mark + tagged.item.text, ".ann": _lines(tagged, len(mark))}


def configuration(types: Iterable[str]) -> dict[str, str]:
    """Return the file that declares a folder's types, without which brat marks them as errors."""
    names: dict[str, str] = {}
    for kind in sorted(types):
        if (other := names.setdefault(_type_name(kind), kind)) != kind:
            problem = f"brat cannot tell the types {quoted(other)} and {quoted(kind)} apart"
            raise CorpusError(problem, "Rename one, or write doccano's format.")
    entities = "".join(f"{name}\n" for name in names)
    overlaps = "<OVERLAP>\tArg1:<ENTITY>, Arg2:<ENTITY>, <OVL-TYPE>:<ANY>\n"
    sections = f"[entities]\n{entities}\n[relations]\n{overlaps}\n[events]\n\n[attributes]\n"
    return {"annotation.conf": sections}


@cache
def _type_name(kind: str) -> str:
    """Return a type as brat can hold it, and say once if that is another name."""
    if (name := "_".join(kind.split())) != kind:
        notices.announce(f"brat's types have no spaces, so {quoted(kind)} is {quoted(name)}.")
    return name


def _lines(tagged: TaggedText, shift: int) -> str:
    """A span is cut into fragments at line breaks. Its probability becomes a note."""
    lines = []
    for number, span in enumerate(tagged.spans, 1):
        found, at = list(_FRAGMENT.finditer(span.text)), span.start + shift
        offsets = ";".join(f"{at + each.start()} {at + each.end()}" for each in found)
        text = " ".join(each[0] for each in found)
        lines.append(f"T{number}\t{_type_name(span.type)} {offsets}\t{text}\n")
        if tagged.probability is not None:
            lines.append(f"#{number}\tAnnotatorNotes T{number}\tP = {span.probability:.6g}\n")
    return "".join(lines)
