"""The table of corpus formats. A new format is one file in this folder and one entry here.

The table imports a function only when it is called. So every layer may consult it, `--help` loads
no NumPy, and a command loads only the formats that it reads or writes.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from importlib import import_module
from typing import Any, Literal, NamedTuple

# What a detection test is shown, in the order of trial. See `detection.file_format`.
Stage = Literal["start", "comment", "first line", "header", "sample"]


class Format(NamedTuple):
    """What crftag can do with a format, and what the rest of the package needs to know of it."""

    name: str
    title: str  # for messages; `{columns}` stands for the number of columns
    # (source, request) -> blocks. None for a format that is only written.
    read: Callable[..., Iterator[Any]] | None = None
    # (folder, request) -> blocks, for a format that has files for each text.
    read_folder: Callable[..., Iterator[Any]] | None = None
    # (block, tagged) -> the output of `predict`.
    write: Callable[..., bytes] | None = None
    # (TaggedText, Purpose) -> one text with its spans, for `predict` and `convert`.
    write_text: Callable[..., str] | None = None
    # (the first block or None, Purpose) -> the `Frame` around those texts.
    frame: Callable[..., Any] | None = None
    # (TaggedText) -> its files by extension, where `convert` writes a folder.
    files: Callable[..., dict[str, str]] | None = None
    # (the span types) -> the files that such a folder has besides, by name.
    configuration: Callable[..., dict[str, str]] | None = None
    # The format that `predict` writes for this input, if it is another.
    predicted_as: str | None = None
    # (records, the file's first record) -> the output of `convert`. None if it is no target.
    dump: Callable[..., Iterator[str]] | None = None
    # (block, labels) -> the block's own lines with these labels, for a change of scheme.
    relabel: Callable[..., bytes] | None = None
    # (block) -> each sentence's comments, then those after the last sentence.
    comments: Callable[..., list[list[str]]] | None = None
    # (block) -> its sentences as they were written, for a tokenizer to learn from.
    written: Callable[..., list[Any]] | None = None
    # (probe) -> whether the file has this format. Every file that no earlier format claims is
    # tested, so today's tests are together in `detection.signatures`, which is cheap to import.
    # A test of the `start` comes before any line is read, and takes (source, request, the format
    # that the flag or the extension names).
    detect: Mapping[Stage, Callable[..., bool]] = {}
    extensions: tuple[str, ...] = ()  # of input files, for the detection tests
    output_extension: str | None = None  # makes this the target of `convert -o`
    keeps: tuple[str, ...] = ()  # what `convert` writes besides words and labels

    line_per_token: bool = False  # and a blank line after each sentence
    line_per_sentence: bool = False  # of plain text, which may start with #
    json: bool = False  # a sentence is a JSON object
    delimited: bool = False  # a table whose separator and column roles are detected
    positional: bool = False  # a model finds its columns where they were in training
    named_columns: bool = False  # a template finds columns by name, never by order
    keyed_columns: bool = False  # names are in capitals, and labels may be under a key: `MISC:name`
    header_row: bool = False  # a header names the columns that `write` adds; there are no comments
    raw_text: bool = False  # untokenized text without labels
    whole_texts: bool = False  # texts, perhaps with spans, read through `splitting.blocks_of`
    segmented: bool = False  # the tokens are characters, and the labels mark word boundaries
    holds_features: bool = False  # in place of words, so that no template applies
    overwrites_labels: bool = False  # `write` fills the label column and changes nothing else
    implied: bool = False  # by another flag, and so no choice of `--format`
    writes_any_input: bool = False  # a choice of `predict --output-format`
    writes_probabilities: bool = True


def _lazy(path: str) -> Callable[..., Any]:
    """Return the function at this path under `crftag.corpus`, to be imported on the first call."""
    module, _, name = f"crftag.corpus.{path}".rpartition(".")
    return lambda *arguments: getattr(import_module(module), name)(*arguments)


COMPRESSED = (".gz", ".bz2", ".xz")  # may follow the extension of any format
_JSON_EXTENSIONS = (".jsonl", ".json", ".ndjson")
_EVERYTHING = ("columns", "weights", "documents", "comments")

# At each stage of detection, the first format whose test passes is chosen.
_TABLE = (
    Format(
        "spans",
        "JSON of texts",
        read=_lazy("formats.spans.read"),
        write_text=_lazy("formats.annotation_tools.write_same"),
        frame=_lazy("formats.annotation_tools.own_frame"),
        detect={"start": _lazy("detection.json_shape.holds_texts")},
        json=True,
        whole_texts=True,
    ),
    Format(
        "text-table",
        "a table of texts",
        read=_lazy("formats.text_table.read"),
        write_text=_lazy("formats.text_table.write"),
        frame=_lazy("formats.text_table.frame"),
        detect={"start": lambda source, request, named: request.options.text_column is not None},
        whole_texts=True,
        implied=True,
    ),
    Format(
        "xml",
        "XML of records with fields",
        read=_lazy("formats.xml.read"),
        write_text=_lazy("formats.xml.write"),
        frame=_lazy("formats.xml.frame"),
        detect={"start": _lazy("detection.signatures.is_xml")},
        extensions=(".xml",),
        output_extension=".xml",
        keeps=("values",),
        writes_any_input=True,
        whole_texts=True,
    ),
    Format(
        "webanno",
        "WebAnno TSV 3",
        read=_lazy("formats.webanno.read"),
        predicted_as="spans",
        detect=dict.fromkeys(("comment", "first line"), _lazy("detection.signatures.is_webanno")),
        whole_texts=True,
    ),
    Format(
        "brat",
        "brat standoff",
        read=_lazy("formats.brat.read"),
        read_folder=_lazy("formats.brat.read_folder"),
        write_text=_lazy("formats.brat.write"),
        files=_lazy("formats.brat.files"),
        configuration=_lazy("formats.brat.configuration"),
        predicted_as="spans",
        keeps=("overlaps", "ids"),
        detect={
            **dict.fromkeys(("first line", "header"), _lazy("detection.signatures.is_brat_line")),
            "sample": _lazy("detection.signatures.is_brat_text"),
        },
        extensions=(".ann",),
        whole_texts=True,
    ),
    Format(
        "jsonl",
        "JSON Lines",
        read=_lazy("formats.jsonl.read"),
        write=_lazy("formats.jsonl.write"),
        dump=_lazy("formats.jsonl.dump"),
        relabel=_lazy("formats.jsonl.relabel"),
        comments=_lazy("formats.jsonl.comments"),
        detect={"first line": _lazy("detection.signatures.is_json")},
        extensions=_JSON_EXTENSIONS,
        output_extension=".jsonl",
        keeps=(*_EVERYTHING, "spacing"),
        json=True,
        named_columns=True,
        writes_any_input=True,
    ),
    Format(
        "csv",
        "CSV",
        read=_lazy("formats.csv.read"),
        write=_lazy("formats.csv.write"),
        dump=_lazy("formats.csv.dump"),
        relabel=_lazy("formats.csv.relabel"),
        detect={
            "first line": _lazy("detection.signatures.is_csv_row"),
            "header": _lazy("detection.signatures.is_csv_header"),
            "sample": _lazy("detection.signatures.has_extension"),
        },
        extensions=(".csv",),
        output_extension=".csv",
        keeps=("columns", "documents"),
        delimited=True,
        header_row=True,
    ),
    Format(
        "conllu",
        "CoNLL-U",
        read=_lazy("formats.conllu.read"),
        write=_lazy("formats.conllu.write"),
        write_text=_lazy("formats.conllu_text.write"),
        frame=_lazy("formats.conllu_text.frame"),
        dump=_lazy("formats.conllu.dump"),
        relabel=_lazy("formats.conllu.relabel"),
        comments=_lazy("formats.conllu.comments"),
        written=_lazy("formats.conllu_text.written"),
        detect={
            "comment": _lazy("detection.signatures.declares_columns"),
            "first line": _lazy("detection.signatures.is_conllu_row"),
        },
        extensions=(".conllu", ".conllup"),
        output_extension=".conllu",
        keeps=(*_EVERYTHING, "spacing"),
        line_per_token=True,
        named_columns=True,
        keyed_columns=True,
        overwrites_labels=True,
        writes_any_input=True,
    ),
    Format(
        "crfsuite",
        "CRFsuite attribute lines",
        read=_lazy("formats.crfsuite.read"),
        write=_lazy("formats.echo.append_labels"),
        detect={"first line": _lazy("detection.signatures.was_trained_on")},
        line_per_token=True,
        holds_features=True,
    ),
    Format(
        "slash",
        "word/TAG lines",
        read=_lazy("formats.slash.read"),
        write=_lazy("formats.slash.write"),
        dump=_lazy("formats.slash.dump"),
        relabel=_lazy("formats.echo.relabel"),
        detect={
            "first line": _lazy("detection.signatures.is_slash_line"),
            "sample": _lazy("detection.signatures.are_slash_lines"),
        },
        line_per_sentence=True,
        writes_any_input=True,
        writes_probabilities=False,
    ),
    Format(
        "columns",
        "{columns}",
        read=_lazy("formats.columns.read"),
        write=_lazy("formats.echo.append_labels"),
        dump=_lazy("formats.columns.dump"),
        relabel=_lazy("formats.columns.relabel"),
        comments=_lazy("formats.conllu.comments"),
        detect={"first line": _lazy("detection.signatures.is_labelled_character")},
        output_extension=".conll",
        keeps=_EVERYTHING,
        line_per_token=True,
        delimited=True,
        positional=True,
    ),
    Format(
        "segmented",
        "segmented text",
        read=_lazy("formats.segmented.read"),
        write=_lazy("formats.segmented.write"),
        dump=_lazy("formats.segmented.dump"),
        detect={
            "first line": _lazy("detection.signatures.is_segmenter_input"),
            "sample": _lazy("detection.signatures.is_segmented_text"),
        },
        line_per_sentence=True,
        segmented=True,
    ),
    Format(
        "text",
        "running text",
        read=_lazy("formats.text.read"),
        write=_lazy("formats.text.write"),
        line_per_sentence=True,
        raw_text=True,
    ),
    Format(
        "doccano",
        "doccano's format",
        write_text=_lazy("formats.annotation_tools.write_doccano"),
        extensions=_JSON_EXTENSIONS,
        keeps=("overlaps", "keys"),
        writes_any_input=True,
    ),
    Format(
        "prodigy",
        "Prodigy's format",
        write_text=_lazy("formats.annotation_tools.write_prodigy"),
        extensions=_JSON_EXTENSIONS,
        keeps=("overlaps", "keys"),
        writes_any_input=True,
    ),
    Format(
        "label-studio",
        "Label Studio's format",
        write_text=_lazy("formats.annotation_tools.write_label_studio"),
        extensions=(".json", ".jsonl", ".ndjson"),
        keeps=("overlaps", "keys"),
        frame=_lazy("formats.annotation_tools.array_frame"),
        writes_any_input=True,
    ),
    Format("labels", "labels", write=_lazy("formats.echo.as_columns"), writes_any_input=True),
)

FORMATS = {entry.name: entry for entry in _TABLE}
# For a file that no test claims, and for converting the tokens that crftag has split from text.
DEFAULT_FORMAT = FORMATS["columns"]
# The choices of `--tokenize`, and the format that it implies.
TOKENIZERS = ("words", "spaces", "characters", "learnt")
TEXT_FORMAT = FORMATS["text"]
# What a folder holds.
FOLDER_FORMAT = FORMATS["brat"]

INPUT_FORMATS = tuple(sorted(entry.name for entry in _TABLE if entry.read and not entry.implied))
PREDICT_FORMATS = tuple(sorted(entry.name for entry in _TABLE if entry.writes_any_input))
CONVERT_FORMATS = tuple(
    sorted(
        entry.name
        for entry in _TABLE
        if entry.dump or entry.files or (entry.write_text and entry.writes_any_input)
    )
)
