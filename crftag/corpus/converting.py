"""Changing the format and the label scheme of a corpus."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise

import numpy as np

from crftag import kernels
from crftag.corpus.block import Block, locate, named
from crftag.corpus.converting_texts import TextJoiner, own_texts
from crftag.corpus.formats import conllu, conllu_text
from crftag.corpus.formats.annotation_tools import keys_of
from crftag.corpus.formats.frames import frame_of, framed, text_chunk
from crftag.corpus.formats.records import Record
from crftag.corpus.formats.table import DEFAULT_FORMAT, FORMATS, Format
from crftag.corpus.formats.tagged_texts import Purpose, TaggedText
from crftag.corpus.gold_spans import OVERLAP, TRIMMED
from crftag.corpus.text_spans import single_token_spans, without_overlaps
from crftag.display import printable
from crftag.errors import CorpusError, SettingsError
from crftag.kernels.arrays import Ids, Strings
from crftag.labels import schemes

# Column names that the writers use themselves.
_RESERVED_NAMES = ("word", "form", "label", "sentence")
_HELD_CHARACTERS = 1 << 23


class Converter:
    """Turns blocks into the bytes of one file, and records what had to change.

    target: a format, or None for that of the first block.
    keep: the columns to carry over beside words and labels, or None for all.
    from_scheme: that of the input. None detects it.
    merged: how many spans were joined to a neighbour of their type, as io must.
    repaired: how many illegal label transitions were repaired.
    dropped: what the target cannot hold. Between tokens, losing a column is an error instead.
    span_repairs: how many spans of texts were changed or lost, by the kind of problem.
    left_out: how many items were not passed on, by the reason.
    """

    def __init__(
        self,
        target: str | None,
        scheme: str | None,
        keep: Sequence[int | str] | None,
        *,
        from_scheme: str | None = None,
    ) -> None:
        if from_scheme and not scheme and (target is None or FORMATS[target].dump):
            raise SettingsError("--from-scheme needs a scheme to write", "Give --scheme too.")
        self._from_scheme, self.merged = from_scheme, 0
        self.target = None if target is None else FORMATS[target]
        self._scheme, self._keep = scheme, keep
        self._first: Record | None = None
        self._count = 0
        self._pending_comments: list[str] = []  # since the last sentence; they belong to the next
        self._names: dict[str, None] = {}
        self._steps = np.zeros(schemes.STEPS, np.int64)
        self._texts = 0
        self.dropped: dict[str, None] = {}
        self.span_repairs: Counter[str] = Counter()
        self.left_out: Counter[str] = Counter()
        if self.target is not None and self.target.dump is None and (scheme or keep):
            flag = "--scheme" if scheme else "--keep"
            problem = f"the {target} format has spans, not columns of labels and values"
            raise SettingsError(problem, f"Leave out {flag}.")

    @property
    def repaired(self) -> int:
        return schemes.count_faults(self._steps, self.source_scheme)

    @property
    def source_scheme(self) -> str:
        names = list(self._names)
        detected = "io" if schemes.lack_prefixes(names) else None
        return self._from_scheme or detected or schemes.choose(names, self._steps, tolerant=True)

    def convert(self, blocks: Iterable[Block]) -> Iterator[bytes]:
        target = self.target
        if target is None or target.dump is not None:
            return self._tokens(blocks)
        chunks = (
            text_chunk(target, block, texts, Purpose()) for block, texts in self.texts(blocks)
        )
        return framed(chunks, frame_of(target, None, Purpose()))

    def texts(self, blocks: Iterable[Block]) -> Iterator[tuple[Block, list[TaggedText]]]:
        """Yield texts with their spans, for a target of offsets, and the block that ended them."""
        assert self.target is not None
        keeps, joiner, block = self.target.keeps, TextJoiner(), None
        if "keys" not in keeps:  # The target cannot tell a text with no spans from a new one.
            blocks = self._labelled_if_any(blocks)
        for block in map(_convertible, blocks):
            if _has_text(block):
                # Offsets hold a span that cuts a token as it is.
                self._note_repairs(block, (TRIMMED,))
                texts = [*joiner.finish(), *own_texts(block)]
                self._note_keys(texts, keeps)
            elif len(block.sentences):
                comments = self._comments(block)
                self._note_token_losses(block, comments)
                texts = list(joiner.texts(block, self._spans(block), comments))
            else:
                continue
            yield block, self._fitted(texts, keeps)
        if block is not None:
            yield block, self._fitted(list(joiner.finish()), keeps)

    def _fitted(self, texts: list[TaggedText], keeps: Sequence[str]) -> list[TaggedText]:
        for at, text in enumerate(texts if "overlaps" not in keeps else ()):
            texts[at] = text._replace(spans=without_overlaps(text.spans))
            self.span_repairs.update([OVERLAP] * (len(text.spans) - len(texts[at].spans)))
        return self._numbered(texts)

    def _numbered(self, texts: Sequence[TaggedText]) -> list[TaggedText]:
        first, self._texts = self._texts + 1, self._texts + len(texts)
        return [text._replace(number=number) for number, text in enumerate(texts, first)]

    def _spans(self, block: Block) -> schemes.Spans:
        assert block.sentences.labels is not None
        names, ids = self._counted(block.sentences.labels, block)
        if self.source_scheme == "none":
            return single_token_spans(names, ids)
        spans = schemes.spans(names, ids, block.sentences.offsets, self.source_scheme)
        if any(not spans.type_names[kind] for kind in set(spans.types.tolist())):
            problem = "the spans have no types, which a format of offsets needs"
            raise CorpusError(problem, "Convert to jsonl or columns.", block.sentences.source)
        return spans

    def _note_repairs(self, block: Block, kinds: Sequence[str] | None = None) -> None:
        if (whole := block.sentences.whole) is not None:
            found = (repair.kind for repair in whole.repairs)
            self.span_repairs.update(kind for kind in found if kinds is None or kind in kinds)
            self.left_out.update(item.reason for item in whole.left_out)

    def _note_keys(self, texts: Sequence[TaggedText], keeps: Sequence[str]) -> None:
        for text in texts if "keys" not in keeps else ():
            own = getattr(text.item.record, "span_keys", ())
            for key, value in keys_of(text.item).items():
                if value not in (text.item.text, None, []) and key not in own:
                    held = "values" in keeps and type(value) in (str, int, float)
                    if not held and not (key == "id" and "ids" in keeps):
                        self.dropped["the texts' other keys" if key != "id" else "ids"] = None

    def _note_token_losses(self, block: Block, comments: Sequence[Sequence[str]]) -> None:
        layout = block.layout
        for at in range(layout.width):
            if at not in (layout.word, layout.label, layout.number):
                values = kernels.text.intern(block.cells.column(at))[1].to_texts()
                if at == named("MISC", layout.names):
                    values = list(map(conllu_text.without_spacing, values))
                if set(values) - {"", "_"}:
                    self.dropped[layout.place(at)] = None
        if block.sentences.weights is not None:
            self.dropped["weights"] = None
        if not all(map(conllu_text.describes_text, chain.from_iterable(comments))):
            self.dropped["comments"] = None

    def _labelled_if_any(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """Leave out texts that have not been labelled, unless no text has."""
        held: list[Block] = []
        size, labelled = 0, False
        for block in blocks:
            whole = block.sentences.whole
            if whole is None or whole.gold is not None:
                if len(block.sentences) and block.sentences.labels is not None:
                    labelled = True
                    if size > _HELD_CHARACTERS:
                        problem = "labelled texts follow many that are not labelled"
                        remedy = "Convert the two kinds separately."
                        raise CorpusError(problem, remedy, block.sentences.source)
            else:
                held.append(block)
                size += int(whole.origins[-1]) * (not labelled)
            if labelled:
                for each in held:
                    self._note_repairs(each)
                    self.left_out["not labelled"] += len(each.records)
                held = []
            elif size > _HELD_CHARACTERS:
                yield from held
                held = []
            if whole is None or whole.gold is not None:
                yield block
        yield from held

    def _tokens(self, blocks: Iterable[Block]) -> Iterator[bytes]:
        first = None
        text = b""
        for block in self._labelled_if_any(map(_convertible, blocks)):
            origin = block.layout.file_format
            self._note_repairs(block)
            first = first or block.layout
            target = self.target = self.target or _default_target(origin)
            assert target.dump is not None
            labels = self._labels(block)
            if first.file_format is target and self._keep is None and target.relabel:
                if block.layout != first and len(block.sentences):
                    raise _columns_differ(block)
                # Where labels are overwritten, the block's prefix ends the previous file's line.
                unended = text[-1:] not in b"\r\n" and not origin.overwrites_labels
                changed = self._scheme or block.label_names
                relabelled = labels and changed and target.relabel(block, labels)
                text = block.newline * unended + block.prefix + (relabelled or block.lines.raw())
            elif records := list(self._records(block, labels, target)):
                text = "".join(target.dump(records, self._first)).encode(errors="backslashreplace")
            else:
                continue
            yield text
        if self._pending_comments:
            self.dropped["comments after the last sentence"] = None

    def _labels(self, block: Block) -> Strings | None:
        labels, offsets = block.written_labels, block.sentences.offsets
        if self._scheme is None or not len(block.sentences):
            return labels
        if labels is None:
            raise _no_spans(block, ())
        names, ids = self._counted(labels, block)
        source, target = self.source_scheme, self._scheme
        if source == "none":
            if not set(names) <= {*schemes.OUTSIDE_NAMES, "<other>"}:
                raise _no_spans(block, names)
            source = "grobid" if "<other>" in names else "iob2"
        converted, new_ids = schemes.convert(names, ids, offsets, source, target)
        if target == "io":
            self.merged += len(schemes.spans(names, ids, offsets, source))
            self.merged -= len(schemes.spans(converted, new_ids, offsets, target))
        return Strings.from_texts(converted).take(new_ids)

    def _counted(self, labels: Strings, block: Block) -> tuple[list[str], Ids]:
        """Return the distinct labels and their ids, and add them to what tells the scheme."""
        ids, distinct = kernels.text.intern(labels)
        names = distinct.to_texts()
        self._names.update(dict.fromkeys(names))
        self._steps += schemes.count_steps(names, ids, block.sentences.offsets)
        return names, ids

    def _spacing(self, block: Block, target: Format) -> list[tuple[list[str], list[str]]]:
        """Return each sentence's comments and MISC, if they are to give the block's texts back."""
        whole = block.sentences.whole
        # Running text has always become JSON Lines of its tokens alone.
        wanted = _has_text(block) if target.overwrites_labels else whole is not None
        if not wanted:
            return []
        texts = self._numbered(own_texts(block))
        kept = "spacing" in target.keeps and self._keep != []
        self._note_keys(texts, ("ids",) * kept)
        if not all(text.offsets for text in texts):
            self.dropped["empty texts"] = None
        if not kept and self._keep is None:
            self.dropped["the white space between tokens"] = None
        return [each for text in texts for each in conllu_text.described(text)] if kept else []

    def _records(self, block: Block, labels: Strings | None, target: Format) -> Iterator[Record]:
        sentences, comments = block.sentences, self._comments(block)
        spacing = self._spacing(block, target)
        if not len(sentences):
            return
        assert sentences.words is not None and sentences.lines is not None
        words, lines = sentences.words.to_texts(), sentences.lines.tolist()
        label_texts = None if labels is None else labels.to_texts()
        others = self._others(block, target)
        if spacing:
            comments = [notes for notes, _ in spacing]
            others["misc"] = [cell for _, misc in spacing for cell in misc]
        for index, (start, stop) in enumerate(pairwise(sentences.offsets.tolist())):
            self._count += 1
            weight = None if sentences.weights is None else float(str(sentences.weights[index]))
            starts_document = sentences.documents is not None and bool(sentences.documents[index])
            record = Record(
                words[start:stop],
                label_texts and label_texts[start:stop],
                {name: values[start:stop] for name, values in others.items()},
                block.layout.label_name or "",
                None if weight == 1 else weight,
                starts_document and self._count > 1,
                comments[index],
                self._count,
                sentences.source,
                lines[start:stop],
            )
            self._first = self._first or record
            if list(others) != list(self._first.others):
                raise _columns_differ(block)
            self._note_losses(record, target.keeps)
            yield record

    def _comments(self, block: Block) -> list[list[str]]:
        """Return the comments of each sentence."""
        find = block.layout.file_format.comments
        found = find(block) if find else [[] for _ in range(len(block.sentences) + 1)]
        found[0] = self._pending_comments + found[0]
        self._pending_comments = found.pop()
        return found

    def _note_losses(self, record: Record, keeps: Sequence[str]) -> None:
        held = {"weights": record.weight is not None, "documents": record.document}
        if "comments" not in keeps:
            comments, rows = conllu.split_comments(record.comments, len(record.words))
            held |= {"comments": bool(comments), "multiword ranges or empty nodes": bool(rows)}
        self.dropped.update({what: None for what in held if held[what] and what not in keeps})

    def _others(self, block: Block, target: Format) -> dict[str, list[str]]:
        layout = block.layout
        places: Iterable[int] = range(layout.width)
        if self._keep is not None:
            source = block.sentences.source
            places = [locate(which, layout.width, layout.names, source) for which in self._keep]
        roles = (
            layout.word,
            None if layout.label_key else layout.label,
            layout.number,
            layout.weight,
        )
        others: dict[str, list[str]] = {}
        for at in (at for at in places if at not in roles):
            name = layout.place(at).replace("column ", "column").lower()
            while name in others or name in _RESERVED_NAMES:
                name += "_"
            others[name] = block.cells.column(at).to_texts()
        if others and "columns" not in target.keeps:
            raise CorpusError(
                f"the {target.name} format cannot hold {printable(', '.join(others))}",
                "To leave that out, give --keep none.",
                block.sentences.source,
            )
        return others


def _convertible(block: Block) -> Block:
    if block.layout.file_format.holds_features:
        problem = "attribute lines hold features, not words, and cannot be converted"
        raise CorpusError(problem, "Convert the corpus itself.", block.sentences.source)
    return block


def _has_text(block: Block) -> bool:
    return block.layout.file_format.raw_text or block.layout.file_format.whole_texts


def _default_target(origin: Format) -> Format:
    return origin if origin.dump and not origin.segmented else DEFAULT_FORMAT


def _columns_differ(block: Block) -> CorpusError:
    return CorpusError(
        "its columns differ from those of the first file",
        "Convert the files one at a time, or pick the same columns with --keep.",
        block.sentences.source,
    )


def _no_spans(block: Block, names: Sequence[str]) -> CorpusError:
    examples = printable(", ".join(names[:5])) or "there are none"
    return CorpusError(
        f"the labels do not mark spans, so they have no scheme: {examples}",
        "Leave out --scheme, or give another --label-column. If a run of one label is a span, give"
        " --from-scheme io.",
        block.sentences.source,
    )
