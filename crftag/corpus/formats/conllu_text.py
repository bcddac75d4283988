"""Texts in CoNLL-U: their ids and text in comments, and the white space around tokens in MISC.

One space after a token is the default, and `SpaceAfter=No` means none. Anything else is spelt out
in `SpacesAfter` or `SpacesBefore`, with UDPipe's escapes.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import pairwise
from typing import NamedTuple

from crftag.corpus.block import Block, named
from crftag.corpus.formats import conllu
from crftag.corpus.formats.annotation_tools import keys_of
from crftag.corpus.formats.frames import Frame
from crftag.corpus.formats.records import Record
from crftag.corpus.formats.tagged_texts import Purpose, TaggedText
from crftag.corpus.treebank import WrittenSentence, WrittenToken
from crftag.normalization import nfc

# A comment on each further sentence of a text that has several.
CONTINUES = "continues_text = yes"

_ESCAPES = {" ": r"\s", "\t": r"\t", "\r": r"\r", "\n": r"\n", "|": r"\p", "\\": "\\\\"}
_UNESCAPES = {escape: char for char, escape in _ESCAPES.items()}
_ENTRIES = ("SpaceAfter", "SpacesAfter", "SpacesBefore")
_OPENING = re.compile(r"new(par|doc)\b")
# What separates tokens but cannot stand in `# text`: tabs, line ends and spaces of no width.
_UNSEEN = re.compile("\r\n|[\t\n\r\v\f\x1a\x1c-\x1f\x85\u2028\u2029\u200b\ufeff]")


class Spaced(NamedTuple):
    """A sentence's text, the offsets of its words, and what follows if the text goes on."""

    text: str
    starts: list[int]
    ends: list[int]
    after: str


def frame(block: Block | None, purpose: Purpose) -> Frame:
    _, names = conllu.columns_for(_example(purpose))
    return Frame(conllu.declaration(names).encode(), shape=names)


def write(tagged: TaggedText, purpose: Purpose) -> str:
    """Write a text's sentences with a model's labels, in NFC as the format requires."""
    example, item = _example(purpose), tagged.item
    words = tagged.words or [item.text[start:end] for start, end in tagged.offsets]
    records = [
        example._replace(
            words=words[start:stop],
            labels=example.labels and tagged.labels[start:stop],
            others=_cells(tagged, purpose, slice(start, stop), misc),
            comments=comments,
            source=item.source,
            lines=[item.line or 1] * (stop - start),
        )
        for (start, stop), (comments, misc) in zip(
            pairwise(tagged.sentences), described(tagged), strict=True
        )
    ]
    return nfc("".join(conllu.dump([*map(_sorted, records)], example)))


def _sorted(record: Record) -> Record:
    """Put features in the order that the format requires, whatever the corpus had."""
    if (features := record.others.get("FEATS")) is not None:
        return record._replace(others={**record.others, "FEATS": [*map(_in_order, features)]})
    if record.labels and record.label_name.upper() == "FEATS":
        return record._replace(labels=[*map(_in_order, record.labels)])
    return record


@lru_cache(1 << 12)
def _in_order(features: str) -> str:
    return "|".join(sorted(features.split("|"), key=str.lower))


def _cells(
    tagged: TaggedText, purpose: Purpose, tokens: slice, misc: Sequence[str]
) -> dict[str, Sequence[str]]:
    """Return MISC and, for a model of several layers, their columns in the order of `_example`."""
    cells = {"MISC": misc}
    for layer in purpose.trained.layers if purpose.trained and tagged.layers else ():
        column, labels = conllu.column_for(layer), tagged.layers[layer.name][tokens]
        name, _, key = column.partition(":")
        if key:
            fill = partial(conllu.with_entry, column, tagged.item.source)
            labels = [*map(fill, cells.get(name, ["_"] * len(labels)), labels)]
        cells[name] = labels
    return cells


def _example(purpose: Purpose) -> Record:
    """Return a record with the columns that a model's output has."""
    if purpose.trained and len(purpose.trained.layers) > 1:
        columns = (conllu.column_for(each).partition(":")[0] for each in purpose.trained.layers)
        others = {name: ["_"] for name in ("MISC", *columns)}
        return Record(["x"], None, {**others}, "", None, False, (), 0, None, [1])
    name = purpose.trained.label_name if purpose.trained else None
    labels = ["B-X" if purpose.marks_spans else "X"]
    return Record(["x"], labels, {"misc": ["_"]}, name or "", None, False, (), 0, None, [1])


def described(tagged: TaggedText) -> Iterator[tuple[list[str], list[str]]]:
    """Yield the comments of each of a text's sentences, and the MISC of its words.

    The line of a multiword token is among the comments, and holds the spacing of its words.
    """
    if not tagged.offsets:
        return
    text, name = tagged.item.text, keys_of(tagged.item).get("id")
    starts, ends = zip(*tagged.offsets, strict=True)
    firsts = [at for at in range(len(starts)) if not (tagged.continues and tagged.continues[at])]
    stops = [*firsts[1:], len(starts)]
    places = [(starts[first], ends[stop - 1]) for first, stop in zip(firsts, stops, strict=True)]
    spacing = _misc(text, *zip(*places, strict=True))
    bounds = [bisect_left(firsts, bound) for bound in tagged.sentences]
    several = len(bounds) > 2
    for at, (start, stop) in enumerate(pairwise(bounds)):
        comments = [f"newdoc id = {_one_line(str(name))}"] if name is not None and not at else []
        comments += ["newpar"] * (tagged.paragraph and not at)
        comments.append(f"sent_id = {tagged.number}" + f"-{at + 1}" * several)
        comments.append(f"text = {_on_one_line(text, places[start:stop])}")
        if at:
            comments.append(CONTINUES)
        elif tagged.probability is not None:
            comments.append(f"probability = {tagged.probability:.6g}")
        misc: list[str] = []
        for token in range(start, stop):
            count = stops[token] - firsts[token]
            if count == 1:
                misc.append(spacing[token])
            else:
                key, form = f"{len(misc) + 1}-{len(misc) + count}", text[slice(*places[token])]
                comments.append(
                    conllu.row_comment({"ID": key, "FORM": form, "MISC": spacing[token]})
                )
                misc += ["_"] * count
        yield comments, misc


def _on_one_line(text: str, places: Sequence[tuple[int, int]]) -> str:
    """Return the text of some tokens for the comment `text`."""
    whole = text[places[0][0] : places[-1][1]]
    if not _UNSEEN.search(whole):
        return whole
    gaps = [_UNSEEN.sub(" ", text[end:start]) for (_, end), (start, _) in pairwise(places)]
    return "".join(text[a:b] + gap for (a, b), gap in zip(places, [*gaps, ""], strict=True))


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _misc(text: str, starts: Sequence[int], ends: Sequence[int]) -> list[str]:
    """Return the MISC of each token of a whole text."""
    gaps = [text[end:start] for end, start in zip(ends, [*starts[1:], len(text)], strict=True)]
    entries = [
        [] if gap == " " else [f"SpacesAfter={_escaped(gap)}" if gap else "SpaceAfter=No"]
        for gap in gaps
    ]
    entries[-1] = [f"SpacesAfter={_escaped(gaps[-1])}"] if gaps[-1] else []
    if starts[0]:
        entries[0].append(f"SpacesBefore={_escaped(text[: starts[0]])}")
    return ["|".join(each) or "_" for each in entries]


def _escaped(gap: str) -> str:
    return "".join(_ESCAPES.get(char) or f"\\u{ord(char):04X}" for char in gap)


def _unescaped(value: str) -> str:
    return re.sub(
        r"\\u((?![Dd][89A-Fa-f]|0000)[0-9A-Fa-f]{4})|\\.",
        lambda found: chr(int(found[1], 16)) if found[1] else _UNESCAPES.get(found[0], found[0]),
        value,
    )


def without_spacing(misc: str) -> str:
    return "|".join(each for each in misc.split("|") if each.partition("=")[0] not in _ENTRIES)


def _tokens(
    words: Sequence[str], misc: Sequence[str] | None, comments: Sequence[str], gap: str
) -> tuple[list[tuple[str, dict[str, str], Sequence[str]]], list[str]]:
    """Return each token's form, MISC and words, and the white space after each."""
    comments, rows = conllu.split_comments(comments, len(words))
    ranges = {first - 1: (key, cells) for first, key, cells in rows if "-" in key}
    tokens: list[tuple[str, dict[str, str], Sequence[str]]] = []
    at = 0
    while at < len(words):
        form, cell, stop = words[at], misc[at] if misc else "", at + 1
        if at in ranges:
            key, cells = ranges[at]
            stop = max(int(key.partition("-")[2]), stop)
            form, cell = cells.get("FORM", "".join(words[at:stop])), cells.get("MISC", "")
        entries = dict(entry.partition("=")[::2] for entry in cell.split("|"))
        tokens.append((form, entries, words[at:stop]))
        at = stop
    gaps = None
    if not any(key in entries for _, entries, _ in tokens for key in _ENTRIES):
        gaps = _gaps_in_comment([form for form, _, _ in tokens], comments)
    gaps = gaps or [_after(entries, gap) for _, entries, _ in tokens]
    return tokens, gaps


def misc_of(block: Block) -> list[str] | None:
    column = named("MISC", block.layout.names)
    return None if column is None else block.cells.column(column).to_texts()


def written(block: Block) -> list[WrittenSentence]:
    """Return the sentences of a block of CoNLL-U as they were written."""
    sentences = block.sentences
    assert sentences.words is not None
    words, misc = sentences.words.to_texts(), misc_of(block)
    found = []
    bounds = pairwise(sentences.offsets.tolist())
    for (start, stop), notes in zip(bounds, conllu.comments(block), strict=False):
        tokens, gaps = _tokens(words[start:stop], misc and misc[start:stop], notes, " ")
        own = [
            WrittenToken(form, after, parts if len(parts) > 1 else ())
            for (form, _, parts), after in zip(tokens, gaps, strict=True)
        ]
        found.append(WrittenSentence(own, any(map(_OPENING.match, notes))))
    return found


def restored(
    words: Sequence[str], misc: Sequence[str] | None, comments: Sequence[str], gap: str
) -> Spaced:
    """Return a sentence's text by its MISC, or by its comment `text`, or with `gap` between words.

    A multiword token is written as itself. If its words do not spell it, each covers all of it.
    """
    tokens, gaps = _tokens(words, misc, comments, gap)
    parts: list[str] = []
    size, starts, ends = 0, [], []
    for (form, entries, own), after in zip(tokens, gaps, strict=True):
        before = _unescaped(entries.get("SpacesBefore", ""))
        start, spelt = size + len(before), "".join(own) == form
        for word in own:
            starts.append(start)
            ends.append(start + len(word if spelt else form))
            start += len(word) * spelt
        parts += [before, form, after]
        size += len(before) + len(form) + len(after)
    # The default space after the last token belongs to the text only if that goes on.
    after = "" if "SpacesAfter" in tokens[-1][1] else parts.pop()
    return Spaced("".join(parts), starts, ends, after)


def _after(entries: dict[str, str], default: str) -> str:
    if "SpacesAfter" in entries:
        return _unescaped(entries["SpacesAfter"])
    return "" if entries.get("SpaceAfter") == "No" else default


def describes_text(comment: str) -> bool:
    """Whether a text with offsets has all that this comment says."""
    key = comment.partition("=")[0].strip()
    return key in ("text", "sent_id", "newdoc", "newdoc id") or comment == CONTINUES


def comment_value(comments: Sequence[str], name: str) -> str | None:
    pairs = (comment.partition("=") for comment in comments)
    return next((value.strip() for key, _, value in pairs if key.strip() == name), None)


def _gaps_in_comment(forms: Sequence[str], comments: Sequence[str]) -> list[str] | None:
    """Return what follows each token in the comment `text`, if that holds just these tokens."""
    text = comment_value(comments, "text") or ""
    gaps, at = [], 0
    for form in forms:
        if not text.startswith(form, at):
            return None
        start = at = at + len(form)
        while text[at : at + 1].isspace():
            at += 1
        gaps.append(text[start:at])
    return [*gaps[:-1], " "] if at == len(text) else None
