"""Reading corpora of any format as a stream of blocks."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from crftag import kernels
from crftag.corpus import limits
from crftag.corpus.block import Block, composed
from crftag.corpus.detection.file_format import detect
from crftag.corpus.formats.table import FOLDER_FORMAT
from crftag.corpus.layout import Column, Labels, Layout, ReadOptions, ReadRequest, names_lemmas
from crftag.corpus.sentences import Sentences
from crftag.corpus.source import Source, opened
from crftag.display import quoted
from crftag.errors import CorpusError
from crftag.files import FilePath
from crftag.kernels.arrays import Strings

BLOCK_TOKENS = 16_384
# Even the richest morphological tag sets have more tokens per label than this in a whole corpus.
# A column of words has fewer, or else soon passes the limit on labels.
_MANY_LABELS = 1000
_TOKENS_PER_LABEL = 12


def read(
    paths: FilePath | Iterable[FilePath],
    options: ReadOptions | None = None,
    columns: Sequence[Column] = (Column("word"),),
    *,
    labels: Labels = "required",
    trained: Layout | None = None,
    known: Collection[str] = (),
    block_tokens: int = BLOCK_TOKENS,
) -> Iterator[Block]:
    """Yield the files' sentences in blocks of about `block_tokens`. `-` is standard input.

    columns: the input columns that are wanted.
    labels: `required` for a corpus. `optional` for input to be tagged, whose complete
        sentences from a pipe are yielded without waiting for more.
        `scored` for a file with gold and predicted labels. `predicted` for a tagger's output,
        whose predictions become the labels. The last two may have no words, and then no columns.
    trained: the layout of the model's training corpus; for `predicted`, that of the gold file.
    known: the model's labels, to distinguish gold labels from an input column or running text.
    """
    options = options or ReadOptions()
    ids = [str(number) for number, name in enumerate(options.label_names) if name in known]
    request = ReadRequest(options, tuple(columns), labels, trained, frozenset([*known, *ids]))
    blocks = _read(paths, request, block_tokens)
    if request.options.tokenizer is not None or trained is not None:
        return blocks
    from crftag.corpus.tokenizer_choice import with_best_tokenizer

    return with_best_tokenizer(blocks, request)


def _read(
    paths: FilePath | Iterable[FilePath], request: ReadRequest, block_tokens: int
) -> Iterator[Block]:
    validator = LabelValidator(request)
    gap = b""
    for path in _each_document_once(paths, request.options):
        if path != "-" and os.path.isdir(path):
            assert FOLDER_FORMAT.read_folder is not None
            for block in FOLDER_FORMAT.read_folder(path, request):
                validator.check(block)
                yield block
            continue
        with opened(path, request.options.encoding, eager=request.tagging) as source:
            source.chunk_bytes = 8 * block_tokens
            prefix, starts_document = gap or source.mark, True
            reader = detect(source, request).read
            assert reader is not None
            for block in reader(source, request):
                if starts_document and len(block.sentences):
                    block, starts_document = _with_document_start(block), False
                block = _with_layers(_with_composed_labels(block, request), request)
                validator.check(block)
                _resize(source, block, block_tokens)
                if request.options.written and (written := block.layout.file_format.written):
                    sentences = replace(block.sentences, written=written(block))
                    block = replace(block, sentences=sentences)
                yield replace(block, prefix=prefix) if prefix else block
                prefix, gap = b"", _gap_after(block)
    validator.finish()


def _each_document_once(paths: FilePath | Iterable[FilePath], options: ReadOptions) -> list[str]:
    """Return the paths without a `.txt` whose `.ann` is among them, as `folder/*` gives both."""
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    names = [os.fspath(path) for path in given]
    if options.chosen_format not in (None, FOLDER_FORMAT):
        return names
    texts = {f"{name[:-4]}.txt" for name in names if name.endswith(".ann")}
    return [name for name in names if name not in texts]


def sentences_of(blocks: Iterable[Block]) -> Iterator[Sentences]:
    """Yield the sentences alone, for a caller that does not write the input back."""
    return (block.sentences for block in blocks)


def _with_document_start(block: Block) -> Block:
    sentences = block.sentences
    documents = (
        np.zeros(len(sentences), bool) if sentences.documents is None else sentences.documents
    )
    documents[0] = True
    return replace(block, sentences=replace(sentences, documents=documents))


def _with_composed_labels(block: Block, request: ReadRequest) -> Block:
    sentences, names = block.sentences, request.options.label_names
    if names:
        block = replace(block, label_names=names)
    if sentences.labels is not None and (names or not request.tagging):
        labels = composed(block.with_names(sentences.labels), request.known)
        sentences = replace(sentences, labels=labels)
    if sentences.given is not None:
        given = composed(block.with_names(sentences.given), request.known)
        sentences = replace(sentences, given=given)
    return block if sentences is block.sentences else replace(block, sentences=sentences)


def _with_layers(block: Block, request: ReadRequest) -> Block:
    own = block.layout.file_format
    has_columns = own.delimited or own.named_columns or own.whole_texts
    if not (has_columns or request.tagging) and "," in str(request.options.label_column):
        problem = f"the {own.name} format has one layer of labels"
        raise CorpusError(problem, "Leave out --label-column.", block.sentences.source)
    if request.tagging or not block.layout.layers:
        return block
    layers = {x.name: block.labels_of(x) for x in block.layout.layers if x.place is not None}
    return replace(block, sentences=replace(block.sentences, layers=layers))


def _resize(source: Source, block: Block, tokens: int) -> None:
    if block.sentences.tokens > min(100, tokens // 4):
        size = int(block.lines.offsets[-1] - block.lines.offsets[0])
        source.chunk_bytes = min(size * tokens // block.sentences.tokens, 4 << 20)


def _gap_after(block: Block) -> bytes:
    """Return what separates the last sentence of one file from the first of the next."""
    lines, file_format = block.lines, block.layout.file_format
    if not file_format.line_per_token or not lines.text(len(lines) - 1):
        return b""
    # A writer that only overwrites labels leaves the last line without an end if the input did.
    ended = not file_format.overwrites_labels or lines.data[lines.offsets[-1] - 1] in b"\r\n"
    return block.newline * (1 if ended else 2)


class LabelValidator:
    """Refuses labels that are empty, contain tabs or line ends, or are so many as to be words.

    Input to be tagged may have any, as when only its first sentences have been labelled.
    """

    def __init__(self, request: ReadRequest) -> None:
        self._request = request
        self._layers: defaultdict[str, _LabelCount] = defaultdict(_LabelCount)

    def check(self, block: Block) -> None:
        sentences, layout = block.sentences, block.layout
        if sentences.labels is None or self._request.tagging:
            return
        if not layout.layers:
            self._layers[""].add(block, sentences.labels, layout.label or 0)
        for name, place, _ in layout.layers:
            if place is not None and not names_lemmas(name):
                self._layers[name].add(block, sentences.layers[name], place)

    def finish(self) -> None:
        for each in self._layers.values():
            each.finish()


class _LabelCount:
    def __init__(self) -> None:
        self._seen: dict[bytes, None] = {}
        self._tokens = 0
        self._last: tuple[str, str | None, int | None] = "", None, None

    def add(self, block: Block, labels: Strings, column: int) -> None:
        ids, distinct = kernels.text.intern(labels)
        for index, label in enumerate(distinct.to_bytes()):
            if label in self._seen:
                continue
            if not label or any(gap in label for gap in b"\t\r\n"):
                where = block.sentences.source, block.sentences.line(int((ids == index).argmax()))
                if label:
                    problem = f"the label {quoted(label.decode())} contains a tab or a line end"
                    raise CorpusError(problem, "Remove it.", *where)
                remedy = "Fill it in, with O outside spans, or give another --label-column."
                raise CorpusError("the label is empty", remedy, *where)
            self._seen[label] = None
        self._tokens += len(labels)
        if len(labels):
            place = block.layout.place(column)
            self._last = place, block.sentences.source, block.sentences.line(0)
        if len(self._seen) > limits.LABELS:
            self.finish()

    def finish(self) -> None:
        count, (place, source, line) = len(self._seen), self._last
        if count > limits.LABELS or (
            count > _MANY_LABELS and count * _TOKENS_PER_LABEL > self._tokens
        ):
            examples = ", ".join(quoted(label.decode(), 20) for label in list(self._seen)[:3])
            raise CorpusError(
                f"the labels look like words: {place} has"
                f" {count:,} distinct values in {self._tokens:,} tokens, such as {examples}",
                "Give the right --label-column, or if they are lemmas, say so, as in lemma=3."
                f" The limit is {limits.LABELS:,} labels.",
                source,
                line,
            )
