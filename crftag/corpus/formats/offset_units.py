"""Offsets as browsers count them, and finding out which way a file counts."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from itertools import product

from crftag.corpus.texts import AnnotatedSpan

_ASTRAL = "[\U00010000-\U0010ffff]"
Spans = Sequence[AnnotatedSpan]


def to_utf16(text: str) -> Callable[[int], int]:
    """Return the function from an offset in code points to one in UTF-16 units."""
    wide = [match.start() for match in re.finditer(_ASTRAL, text)]
    return lambda offset: offset + bisect_left(wide, offset)


def _recounted(text: str, spans: Spans, utf16: bool, short_line_ends: bool) -> Spans | None:
    """Return the spans in code points, or None if an offset is inside a character."""
    pattern = "|".join([_ASTRAL] * utf16 + ["\r\n"] * short_line_ends)
    places, shifts, inside = [], [0], set()
    for match in re.finditer(pattern, text) if pattern else ():
        places.append(match.start() - shifts[-1])
        if match[0] != "\r\n":
            inside.add(places[-1] + 1)
        shifts.append(shifts[-1] + (1 if match[0] == "\r\n" else -1))
    if any(span.start in inside or span.end in inside for span in spans):
        return None
    return [
        span._replace(
            start=span.start + shifts[bisect_left(places, span.start)],
            end=span.end + shifts[bisect_left(places, span.end)],
        )
        for span in spans
    ]


def countings(text: str, spans: Spans) -> Iterator[Spans]:
    """Yield the spans in code points, for each way in which their file may count."""
    for short_line_ends, utf16 in product((False, True), repeat=2):
        if (found := _recounted(text, spans, utf16, short_line_ends)) is not None:
            yield found


def matching(text: str, spans: Spans) -> Spans | None:
    """Return the spans in code points, counted in the way that best finds their own texts."""
    for plain in (str, _bare):
        for found in countings(text, spans):
            if all(_matches(text, span, plain) for span in found):
                return [span._replace(text=None) for span in found]
    return None


def _matches(text: str, span: AnnotatedSpan, plain: Callable[[str], str]) -> bool:
    if not 0 <= span.start <= span.end <= len(text):
        return False
    return span.text is None or plain(span.text) == plain(text[span.start : span.end])


def _bare(text: str) -> str:
    """Label Studio copies a span's text from the screen, and writes a line break as `\\n`."""
    return "".join(text.replace("\\n", "").split())


def from_utf16(text: str, spans: Spans) -> tuple[Spans, bool]:
    """Return doccano's spans in code points, and whether they turned out to count those already.

    Its editor counts UTF-16 units, but scripts that write its format seldom do. Code points are
    believed if UTF-16 is impossible, or if they alone put every edge at the edge of a word.
    """
    if text.isascii():
        return spans, False
    found = _recounted(text, spans, True, False)
    if found == list(spans) or any(span.end > len(text) for span in spans):
        return found or spans, False
    if found is None or (_fit_words(text, spans) and not _fit_words(text, found)):
        return spans, True
    return found, False


def _fit_words(text: str, spans: Spans) -> bool:
    def inside_word(at: int) -> bool:
        return 0 < at < len(text) and text[at - 1 : at + 1].isalnum()

    for start, end, *_ in spans:
        covered = text[start:end]
        if covered != covered.strip() or inside_word(start) or inside_word(end):
            return False
    return True
