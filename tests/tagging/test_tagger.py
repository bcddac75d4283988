"""The tagging driver."""

import threading

import crftag
from crftag.corpus.from_python import from_tokens
from crftag.tagging.decoder import DecodeOptions
from crftag.tagging.tagger import Tagger
from tests.tagging.models import name_finder

SENTENCES = [["Ana", "sings"], ["in", "New", "York"], ["Lima"], ["Paris", "is"]]


def stream(sentences):
    return (batch for words in sentences for batch in from_tokens([words]))


def labels(tagged):
    return [decoded.labels.tolist() for _, decoded in tagged]


def test_finish_runs_in_the_decoding_threads_and_keeps_the_order():
    def finish(sentences, _):
        return sentences.words.to_texts(), threading.current_thread()

    tagged = Tagger(name_finder()).tag(stream(SENTENCES), DecodeOptions(), 2, finish)
    words, threads = zip(*tagged, strict=True)
    assert list(words) == SENTENCES
    assert threading.current_thread() not in threads[1:]


def test_interleaved_streams_of_one_tagger_are_tagged_as_by_two():
    tagger, orders = Tagger(name_finder()), (SENTENCES, SENTENCES[::-1])
    assert labels(tagger.tag(stream([["Ana"]])))  # leaves an extractor for reuse
    streams = [tagger.tag(stream(order), threads=1) for order in orders]
    interleaved = zip(*zip(*streams, strict=True), strict=True)
    for order, tagged in zip(orders, interleaved, strict=True):
        assert labels(tagged) == labels(Tagger(name_finder()).tag(stream(order)))


def test_a_reused_extractor_forgets_the_previous_document(data):
    template = "fields:\n  again: {from: word, op: seen}\nstate:\n  - word[0]\n  - again[0]\n"
    model = crftag.train(data / "train.conll", template, max_iter=5)
    words = ["Ana", "met", "Zorblat", "in", "Lima", "."]
    first = model.marginals(words)
    together = list(model.marginals_many([words, words]))
    assert together[0] == first != together[1]
    assert model.marginals(words) == first
