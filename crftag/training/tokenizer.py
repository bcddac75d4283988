"""Learning a tokenizer from the text of a treebank."""

from __future__ import annotations

import os
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, starmap

import numpy as np

from crftag.corpus import treebank
from crftag.corpus.learnt_tokenizer import (
    FIRST,
    INSIDE,
    LABELS,
    LAST,
    MULTIWORD,
    MULTIWORD_SENTENCE,
    SENTENCE,
    SINGLE,
    Characters,
    Learnt,
)
from crftag.corpus.multiwords import GAP, Expander
from crftag.corpus.reading import BLOCK_TOKENS
from crftag.corpus.sentences import Sentences
from crftag.corpus.tokenizer import Tokenizer
from crftag.corpus.treebank import WrittenSentence
from crftag.errors import CorpusError
from crftag.features.template.loading import load_template
from crftag.kernels.arrays import Array, Strings
from crftag.model import model_file
from crftag.tagging.tagger import runnable
from crftag.training.data.indexing import no_sentences
from crftag.training.events import TokenizerStarted
from crftag.training.fit import fit
from crftag.training.job import Job
from crftag.training.problem import LocalData
from crftag.training.settings import Settings

_TEMPLATE = os.path.join(os.path.dirname(__file__), "tokenizer.yaml")
MOST_CHARACTERS = 2_000_000
_LONGEST_PARAGRAPH = 50  # sentences
_SELDOM = 0.01
_NO_SPACING = (
    "The treebank does not show where tokens touch (`# text`, SpaceAfter=No), so the tokenizer"
    " learns from a guess at the spacing of punctuation."
)


def first_sentences(stream: Iterable[Sentences]) -> list[WrittenSentence]:
    """Return a corpus's sentences as they were written, up to `MOST_CHARACTERS`."""
    found, size, source = [], 0, None
    for sentences in stream:
        source = sentences.source
        if sentences.written is None and len(sentences):
            raise CorpusError(
                "a tokenizer is learnt from the text of CoNLL-U, and this corpus is not that",
                "Give another --tokenize, or `crftag convert` the corpus --to conllu.",
                source,
            )
        for sentence in sentences.written or ():
            found.append(sentence)
            if (size := size + sentence.size) >= MOST_CHARACTERS:
                return found
    if not found:
        raise no_sentences(source)
    return found


def learn(sentences: Sequence[WrittenSentence], job: Job) -> Tokenizer:
    """Return a tokenizer that is ready to run. Of the job, it uses the resources and `compact`."""
    guessing = treebank.touching_share(sentences) < _SELDOM
    if job.progress is not None:
        job.progress(TokenizerStarted(len(sentences), (_NO_SPACING,) if guessing else ()))
    if guessing:  # Some sentences stay as they are, for text that is spaced like the treebank.
        sentences = [
            each if at % 4 == 3 else treebank.with_usual_spacing(each)
            for at, each in enumerate(sentences)
        ]
    text, ends = _marked(_with_sentence_gaps(sentences))
    characters = Characters.of(text.encode("utf-8", "surrogatepass"))
    divided = _divided_scripts(characters, ends)
    units = characters.units(divided)
    labels = ends[units.tokens.ends]
    starting = np.append(True, labels[:-1] != INSIDE)
    labels[starting & (labels == INSIDE)], labels[starting & (labels == LAST)] = FIRST, SINGLE
    corpus = replace(units.sequences(), labels=Strings.from_texts(LABELS).take(labels))

    template = load_template(_TEMPLATE)
    settings = Settings.resolve(template.training, {})
    own = Job(template, settings, job.resources, interrupted=job.interrupted, compact=job.compact)
    crf = fit(LocalData(_in_blocks(corpus)), own, to_save=True).model()
    crf = replace(crf, chosen_tokenizer=None, known_words=crf.known_words[:0], training={})

    tokens = [token for sentence in sentences for token in sentence.tokens]
    expansions = Counter(
        (
            unicodedata.normalize("NFC", each.form),
            unicodedata.normalize("NFC", GAP.join(each.words)),
        )
        for each in tokens
        if each.words
    )
    spaces = bool((labels[:-1] <= INSIDE)[units.tokens.spaced[1:]].any())
    learnt = Learnt(model_file.to_bytes(crf), divided, spaces, Expander.learn(expansions))
    return runnable(Tokenizer("learnt", learnt=learnt))


def _in_blocks(corpus: Sentences) -> Iterator[Sentences]:
    """Yield a few paragraphs at a time, so that their features can be kept within a budget."""
    firsts = np.unique(corpus.offsets.searchsorted(range(0, corpus.tokens, BLOCK_TOKENS), "right"))
    return starmap(corpus.between, pairwise([*(firsts - 1).tolist(), len(corpus)]))


def _with_sentence_gaps(sentences: Sequence[WrittenSentence]) -> Iterator[WrittenSentence]:
    """Put between sentences what real text has, where the treebank's own gaps would mislead.

    Text without spaces has some between its sentences or none, whichever the treebank says. Text
    with spaces has them, even if the treebank marks every sentence's last token as having none.
    """
    unspaced = treebank.touching_share(sentences) > 0.5
    marked = 2 * sum(not each.tokens[-1].after for each in sentences) > len(sentences)
    for at, sentence in enumerate(sentences):
        *tokens, last = sentence.tokens
        if unspaced and last.after in ("", " ") and not last.form[-1:].isalnum():
            last = last._replace(after=" " * (at % 2))
        elif marked and not unspaced:
            last = last._replace(after=last.after or " ")
        yield sentence._replace(tokens=[*tokens, last])


def _marked(sentences: Iterator[WrittenSentence]) -> tuple[str, Array]:
    """Return the text with a paragraph on each line, and the label of what ends at each offset."""
    lines, places, labels, size = [], [], [], 0
    for whole in treebank.paragraphs(sentences):
        for first in range(0, len(whole), _LONGEST_PARAGRAPH):
            paragraph = whole[first : first + _LONGEST_PARAGRAPH]
            lines.append(treebank.text_of(paragraph))
            at = size
            for sentence in paragraph:
                for token in sentence.tokens:
                    places.append(at + len(token.form))
                    labels.append(MULTIWORD if token.words else LAST)
                    at += len(token.form) + len(token.after)
                labels[-1] = MULTIWORD_SENTENCE if labels[-1] == MULTIWORD else SENTENCE
            size += len(lines[-1]) + 1
    ends = np.full(size, INSIDE, np.int8)
    ends[places] = labels
    return "\n".join(lines), ends


def _divided_scripts(characters: Characters, ends: Array) -> tuple[str, ...]:
    """Return the scripts inside whose runs tokens end more than seldom."""
    joined, count = characters.in_runs(), len(characters.names)
    cut = joined & (ends[characters.tokens.starts] != INSIDE)
    runs, cuts = (np.bincount(characters.scripts[each], minlength=count) for each in (~joined, cut))
    return tuple(sorted(characters.names[at] for at in np.flatnonzero(cuts > _SELDOM * runs)))
