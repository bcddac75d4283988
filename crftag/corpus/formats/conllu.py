"""CoNLL-U, and CoNLL-U Plus, whose first line names its columns.

Other formats carry multiword ranges and empty nodes as comments: the row `3-4 del _ ...` becomes
`row = {"ID": "3-4", "FORM": "del"}`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from crftag import kernels
from crftag.corpus.block import Block, Cells, assemble, first_named, named
from crftag.corpus.detection import heuristics, roles
from crftag.corpus.detection.heuristics import is_range_or_empty_node
from crftag.corpus.detection.inputs import with_inputs
from crftag.corpus.detection.layers import column_and_key
from crftag.corpus.detection.sample_rows import Sample, split
from crftag.corpus.formats import echo, token_lines
from crftag.corpus.formats.echo import Tagged
from crftag.corpus.formats.records import Record
from crftag.corpus.layout import Layer, Layout, ReadRequest
from crftag.corpus.source import Lines, Source
from crftag.display import printable, quoted
from crftag.errors import CorpusError
from crftag.kernels.arrays import Strings

NAMES = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
_DECLARATION = "global.columns"
_ENTRY_SUFFIX = re.compile(r"\d+$|\[.*")
_PREFIX = "row = "
# The number of the token that a row precedes, the row's ID, and its other cells by name.
ExtraRow = tuple[int, str, dict[str, str]]
# These comments become members of a `Record`, or describe the file.
_HELD_ELSEWHERE = ("weight", _DECLARATION)


def declared_names(text: str) -> tuple[str, ...] | None:
    key, _, names = text[1:].partition("=")
    return tuple(names.split()) if text[:1] == "#" and key.strip() == _DECLARATION else None


def read(source: Source, request: ReadRequest) -> Iterator[Block]:
    layout = _detect_layout(source, request)
    metadata = token_lines.MetadataReader(source)
    for lines in source.paragraphs():
        yield _block(lines, layout, metadata, source)


def _detect_layout(source: Source, request: ReadRequest) -> Layout:
    names: tuple[str, ...] = NAMES
    separator, line = "\t", None
    for line, text in enumerate(source.preview(), 1):  # noqa: B007
        names = declared_names(text) or names
        if text and not text.startswith(("#", '"#')):
            separator = "\t" if "\t" in text or len(text.split()) != len(names) else " "
            break
    if request.labels == "scored":
        raise source.error(
            "CoNLL-U has no column of predictions", "Score two files: crftag eval GOLD PREDICTED."
        )
    sample = Sample(source.name, line)
    layout = Layout(
        "conllu", len(names), encoding=source.encoding, separator=separator, names=names
    )
    layout = roles.with_options(replace(layout, number=named("ID", names)), sample, request)
    word = (
        first_named(("FORM", *heuristics.WORD_NAMES), names) if layout.word is None else layout.word
    )
    if word is None:
        raise sample.error("there is no FORM column", "Give the --word-column.")
    label, key, asked = layout.label, None, request.options.label_column
    if label is None:
        label, key = _label(layout, sample, request)
    elif layout.layers:
        key = layout.key_of(next(each.column for each in layout.layers if each.place == label))
    elif isinstance(asked, str):
        key = column_and_key(asked, layout)[1]
    taken = (layout.number, label, layout.weight, layout.given)
    rest = [at for at in range(len(names)) if at not in taken]
    layout = replace(layout, word=word, label=label, word_name=names[word])
    if label is not None:
        layout = replace(layout, label_name=names[label] + (f":{key}" if key else ""))
        if request.labels == "required" and request.trained is None and asked is not None:
            for _, place, column in layout.layers or [Layer("", label, layout.label_name)]:
                _require_key(source, layout, place or 0, layout.key_of(column))
    return with_inputs(layout, rest, sample, request)


def _require_key(source: Source, layout: Layout, place: int, key: str | None) -> None:
    """A mistyped key would make every label `_`."""
    if key is None:
        return
    keys: dict[str, None] = {}
    for text in source.preview():
        cells = split(text, layout.separator)
        if len(cells) == layout.width and not text.startswith("#"):
            entries = cells[place].split("|")
            keys |= {entry.partition("=")[0]: None for entry in entries if "=" in entry}
            if key in keys:
                return
    if not source.preview_cut:
        raise source.error(
            f"no token has the key {quoted(key)} in {layout.place(place)}",
            f"Its keys are {printable(', '.join(list(keys)[:30]))}." if keys else "It has no keys.",
        )


def _label(layout: Layout, sample: Sample, request: ReadRequest) -> tuple[int | None, str | None]:
    """Return the column of the labels, and their key in it."""
    names, trained, key = layout.names, request.trained, None
    if trained is not None and trained.file_format.overwrites_labels and trained.label_name:
        column, key = column_and_key(trained.label_name, layout)
        label = named(str(column), names)
    elif "LABEL" in names:
        label = names.index("LABEL")
    elif named("UPOS", names) is None:
        label = first_named(heuristics.LABEL_NAMES, names)
    elif len(request.known) > 1 and heuristics.are_span_labels(list(request.known)):
        label = None  # span labels must not be scored against UPOS, or overwrite it
    else:
        label = named("UPOS", names)
    if trained is not None and len(trained.layers) > 1 and label in layout.label_places:
        label = None
    if label is None and not request.tagging and not (layout.label_places - {None}):
        raise _no_label_column(names, sample.source)
    return label, key


def _no_label_column(names: Sequence[str], source: str | None) -> CorpusError:
    return CorpusError(
        "cannot detect which column holds the labels",
        f"Give the --label-column: one of {printable(', '.join(names[:30]))}, or a key such"
        " as misc:name.",
        source,
    )


def _block(
    lines: Lines, layout: Layout, metadata: token_lines.MetadataReader, source: Source
) -> Block:
    for index in token_lines.containing(lines, _DECLARATION.encode()):
        if declared_names(lines.text(index)) not in (None, layout.names):
            raise source.error(
                "the columns change here", "Keep the two parts in two files.", lines.first + index
            )
    comments = token_lines.starting_with(lines, "#")
    if layout.number is None:
        comments &= np.diff(kernels.text.split_fields(lines.content, True)[0]) != layout.width
    elif (quotes := token_lines.starting_with(lines, '"')).any():
        comments |= quotes  # a spreadsheet quotes a comment that has a quotation mark in it
    tokens = np.flatnonzero(~comments & (lines.content.starts < lines.content.ends))
    firsts, fields = kernels.text.split_fields(lines.content.take(tokens), layout.separator == "\t")
    counts = np.diff(firsts)
    if (wrong := counts != layout.width).any():
        index = int(tokens[wrong.argmax()])
        raise source.error(
            f"expected {layout.width} columns, found {counts[wrong][0]}:"
            f" {quoted(lines.text(index))}",
            "CoNLL-U separates its columns with tabs, and writes _ for an empty one."
            " For another table, give --format columns.",
            lines.first + index,
        )
    cells, restarts = Cells([fields], firsts[:-1]), None
    if layout.number is not None:
        kept, restarts = token_lines.numbered(source, lines, tokens, cells.column(layout.number))
        tokens, cells = tokens[kept], cells.take(kept)
    offsets = token_lines.sentence_offsets(tokens, lines.blanks(), restarts)
    weights, documents = metadata.read(lines, comments, (), tokens[offsets[1:] - 1])
    return assemble(
        source, layout, lines, cells, offsets, tokens, weights=weights, documents=documents
    )


def write(block: Block, tagged: Tagged) -> bytes:
    """Fill the label columns, and put any extra values in MISC, in place of an earlier run's."""
    layout, misc = block.layout, named("MISC", block.layout.names)
    filled: dict[int, Strings] = {}
    for (_, place, column), labels in _targets(block, tagged):
        assert place is not None
        cells = filled[place] if place in filled else block.cells.column(place)
        filled[place] = _label_cells(block, cells, column, labels)
    parts: dict[int, list[Strings | bytes]] = {at: [cells] for at, cells in filled.items()}
    if tagged.extra:
        whole = any(
            x.place == misc and not layout.key_of(x.column) for x, _ in _targets(block, tagged)
        )
        if misc is None or whole:
            raise CorpusError(
                "there is no free MISC column for the probabilities",
                "Give --output-format jsonl or labels.",
                block.sentences.source,
            )
        parts[misc] = _added_to(
            filled[misc] if misc in filled else block.cells.column(misc), tagged
        )
    old = {at: block.cells.column(at) for at in parts}
    edits = {at: (old[at].starts, old[at].ends, parts[at]) for at in parts}
    text = echo.spliced(block, [edits[at] for at in sorted(edits)], tagged.headers)
    if tagged.headers is not None:
        text = _without_older_comments(text, block, tagged.headers)
    return block.prefix + text


def _targets(block: Block, tagged: Tagged) -> Iterator[tuple[Layer, Strings]]:
    """Yield where each layer goes. One that has no column becomes a key of MISC."""
    layout, misc = block.layout, named("MISC", block.layout.names)
    if not tagged.layers:
        if layout.label is None:
            raise _no_label_column(layout.names, block.sentences.source)
        yield Layer("", layout.label, layout.label_name), tagged.labels
        return
    for number, layer in enumerate(layout.layers):
        if layer.place is None and not number and layout.label is not None:
            layer = Layer(layer.name, layout.label, layout.label_name)
        elif layer.place is None:
            if misc is None:
                raise _no_label_column(layout.names, block.sentences.source)
            layer = Layer(layer.name, misc, _misc_key(layer))
        yield layer, tagged.layers[layer.name]


def column_for(layer: Layer) -> str:
    """Return where plain CoNLL-U holds a layer: in its column, or else under a key of MISC."""
    for name in (layer.column or "", layer.name):
        column, colon, key = name.partition(":")
        if column.upper() in (("MISC", "FEATS") if key else NAMES[2:-1]):
            return column.upper() + colon + key
    return _misc_key(layer)


def _misc_key(layer: Layer) -> str:
    return "MISC:" + re.sub(r"[|=\s]", "_", layer.name.removeprefix("misc:"))


def relabel(block: Block, labels: Strings) -> bytes:
    old = block.cells.column(block.layout.label or 0)
    return echo.relabel(block, _label_cells(block, old, block.layout.label_name, labels))


def _label_cells(block: Block, cells: Strings, column: str | None, labels: Strings) -> Strings:
    """Return a label column with these labels. Under a key, its other entries stay."""
    key = block.layout.key_of(column)
    if key is None:
        return labels
    filled = cache(partial(with_entry, str(column), block.sentences.source))
    return Strings.from_texts(map(filled, cells.to_texts(), labels.to_texts()))


def with_entry(column: str, source: str | None, cell: str, label: str) -> str:
    """Return a cell with the label under the key of a column such as `MISC:name`."""
    if "|" in label:
        raise CorpusError(
            f"the label {quoted(label)} has a bar, so {column} cannot hold it",
            "Give a whole column as the --label-column.",
            source,
        )
    name, _, key = column.partition(":")
    entries = [] if cell == "_" else cell.split("|")
    keys = [entry.partition("=")[0] for entry in entries]
    at = keys.index(key) if key in keys else len(keys)
    if key not in keys and name.upper() == "FEATS":
        at = sum(other.lower() < key.lower() for other in keys)  # FEATS are sorted.
    entries[at : at + (key in keys)] = [] if label == "_" else [f"{key}={label}"]
    return "|".join(entries) or "_"


def _added_to(misc: Strings, tagged: Tagged) -> list[Strings | bytes]:
    extra = tagged.named_extra()
    replaced = {_entry_kind(name) for name, _ in extra}

    def kept(cell: str) -> str:
        entries = [] if cell == "_" else cell.split("|")
        return "".join(f"{entry}|" for entry in entries if _entry_kind(entry) not in replaced)

    ids, distinct = kernels.text.intern(misc)
    parts: list[Strings | bytes] = []
    for name, values in extra:
        parts += [b"|", f"{name}=".encode(), values]
    parts[0] = Strings.from_texts(map(kept, distinct.to_texts())).take(ids)
    return parts


def _entry_kind(entry: str) -> str:
    """Return an entry's name, made the same for `Best1` and `Best2`, or `P[X]` and `P[Y]`."""
    return _ENTRY_SUFFIX.sub("*", entry.partition("=")[0])


def _without_older_comments(text: bytes, block: Block, headers: Strings) -> bytes:
    """Drop each `# key = value` whose key recurs in the header below it."""
    for key in re.findall(rb"# \w+ =", b"".join(headers.take(slice(1)).to_bytes())):
        if key in block.lines.data:
            rest = rb"[^\r\n]*(?:\r\n?|\n)"
            text = re.sub(rb"(?<![^\r\n])%b%b(?=(?:#%b)*?%b)" % (key, rest, rest, key), b"", text)
    return text


def columns_for(first: Record) -> tuple[list[str], tuple[str, ...]]:
    """Return the names of a record's columns, and those of the file's.

    The file is plain CoNLL-U if every column fits it, and otherwise CoNLL-U Plus.
    """
    others = ["_".join(name.upper().split()) for name in first.others]
    label = first.label_name.upper()
    if label not in NAMES[2:] or label in others:
        spans = heuristics.are_span_labels(first.labels or ())
        label = "LABEL" if spans or "UPOS" in others else "UPOS"
    given = ["FORM", *others, *([label] if first.labels else [])]
    return given, NAMES if set(given) <= set(NAMES[1:]) else ("ID", *given)


def declaration(names: tuple[str, ...]) -> str:
    return "" if names == NAMES else f"# {_DECLARATION} = {' '.join(names)}\n"


def dump(records: Sequence[Record], first: Record) -> Iterator[str]:
    given, names = columns_for(first)
    for record in records:
        record.refuse("\t", "CoNLL-U", trimmed=True)
        if record is first:
            yield declaration(names)
        comments, table = split_comments(record.comments, len(record.words), names)
        yield from (f"{line}\n" for line in record._replace(comments=comments).comment_lines())
        for number, row in enumerate(zip(*record.columns(), strict=True), 1):
            table.append((number, str(number), dict(zip(given, row, strict=True))))
        # The sort is stable, so a range or an empty node stays ahead of the token that follows it.
        for _, key, cells in sorted(table, key=lambda entry: entry[0]):
            yield "\t".join([key, *(cells.get(name) or "_" for name in names[1:])]) + "\n"
        yield "\n"


def comments(block: Block) -> list[list[str]]:
    """Return each sentence's comments, ranges and empty nodes, then those after the last one."""
    found: list[list[str]] = [[] for _ in range(len(block.sentences) + 1)]
    lines = block.lines
    others = lines.content.starts < lines.content.ends
    others[block.rows] = False
    lasts = block.rows[block.sentences.offsets[1:] - 1]
    for index in np.flatnonzero(others).tolist():
        text, sentence = lines.text(index), int(lasts.searchsorted(index))
        if text.startswith("#"):
            if text[1:].partition("=")[0].strip() not in _HELD_ELSEWHERE:
                found[sentence].append(text[1:].strip())
        elif row := _as_comment(text, block.layout):
            found[sentence - _ends_a_sentence(block, index, sentence)].append(row)
    return found


def _ends_a_sentence(block: Block, index: int, sentence: int) -> bool:
    """Whether a line follows the last token of the previous sentence, as an empty node may."""
    if not sentence:
        return False
    last = int(block.rows[block.sentences.offsets[sentence] - 1])
    return all(block.lines.text(at)[:1].isdigit() for at in range(last + 1, index))


def _as_comment(text: str, layout: Layout) -> str | None:
    """Return the comment for a line, or None if it is no range or empty node."""
    cells = split(text, layout.separator)
    if layout.number is None or len(cells) != layout.width:
        return None
    if not is_range_or_empty_node(cells[layout.number]):
        return None
    roles = {layout.number: "ID", layout.word: "FORM"}
    names = [roles.get(at) or layout.place(at).replace(" ", "").upper() for at in range(len(cells))]
    return row_comment(dict(zip(names, cells, strict=True)))


def row_comment(cells: dict[str, str]) -> str:
    """Return the comment that stands for a range or an empty node."""
    import json

    filled = {name: cell for name, cell in cells.items() if cell != "_"}
    return _PREFIX + json.dumps(filled, ensure_ascii=False)


def split_comments(
    comments: Sequence[str], tokens: int, names: Sequence[str] | None = None
) -> tuple[list[str], list[ExtraRow]]:
    """Separate a sentence's ordinary comments from those that encode a range or an empty node.

    A row with a cell outside the columns `names` stays a comment.
    """
    plain, rows = [], []
    for comment in comments:
        row = _row(comment) if comment.startswith(_PREFIX) else None
        if row is not None and row[0] <= tokens + 1 and set(row[2]) <= set(names or row[2]):
            rows.append(row)
        else:
            plain.append(comment)
    return plain, rows


def _row(comment: str) -> ExtraRow | None:
    import json

    try:
        cells = json.loads(comment.removeprefix(_PREFIX))
        key, text = cells["ID"], "".join(cells.values())
    except (ValueError, TypeError, KeyError, RecursionError):
        return None
    if not is_range_or_empty_node(key) or any(gap in text for gap in "\t\r\n"):
        return None
    return int(key.replace(".", "-").partition("-")[0]) + ("." in key), key, cells
