"""A corpus as a caller gives it: a path, several paths, labelled sentences, or texts with spans."""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, TypeAlias

from crftag.corpus import from_python, python_texts
from crftag.corpus.from_python import from_tokens
from crftag.corpus.layout import ReadOptions
from crftag.corpus.reading import sentences_of
from crftag.corpus.sentences import Sentences
from crftag.display import printable
from crftag.errors import CorpusError, ModelError
from crftag.features.template.template import Template
from crftag.files import FilePath

if TYPE_CHECKING:
    from crftag.corpus.block import Block

Corpus: TypeAlias = FilePath | Iterable[FilePath] | Iterable[Sequence[Any]]


def in_memory(sentences: Iterable[Any], template: Template, labelled: bool) -> Iterator[Sentences]:
    """Yield blocks of the tokens that a template reads: words, columns, or ready-made features."""
    if template.dialect == "attributes":
        return from_python.read(sentences, labelled)
    return from_tokens(sentences, template.columns, labelled)


def require_words_only(template: Template) -> None:
    if not template.reads_text:
        reads = printable(", ".join(template.column_names)) or "dicts of features"
        raise ModelError(
            f"the template reads {reads}, and a string has only words",
            "Give lists of tokens, or use a template that reads words alone.",
        )


def labelled(
    corpus: Corpus,
    template: Template,
    options: ReadOptions,
    read: Callable[[Sequence[FilePath], ReadOptions], Iterator[Block]],
) -> Iterable[Sentences]:
    """Return a corpus as a stream. Its files, if it names any, are opened by `read`."""
    if isinstance(corpus, str | os.PathLike):
        return sentences_of(read([corpus], options))
    if isinstance(corpus, bytes | io.IOBase) or not isinstance(corpus, Iterable):
        raise CorpusError(
            f"expected a corpus, found {type(corpus).__name__}",
            "Give a path, (tokens, labels) pairs, or (text, spans) pairs.",
        )
    rest: Iterator[Any] = iter(corpus)
    first = list(islice(rest, 1))
    if first and python_texts.is_labelled_text(first[0]):
        require_words_only(template)
        return python_texts.labelled(chain(first, rest), options)
    if not (first and isinstance(first[0], str | os.PathLike)):
        return in_memory(chain(first, rest), template, labelled=True)
    paths = [*first, *rest]
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise CorpusError("the corpus mixes paths and sentences", "Give one kind or the other.")
    return sentences_of(read(paths, options))
