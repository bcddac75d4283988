"""Time short inputs in Python, against python-crfsuite and usaddress.

    python benchmarks/latency.py

Each call is timed on text that repeats, and on text with words that the model has not been given
before. The peers' times include their feature code. Times are CPU time on one thread, unless a row
says otherwise. The two programs take turns, since the speed of a shared machine drifts.
"""

import random
import re
import tempfile
import time
from collections import deque
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from xml.etree import ElementTree

import pycrfsuite
import usaddress
from corpora import fetch, read_text
from timing import machine

import crftag

ROUNDS, CALLS, MANY = 21, 500, 100_000
TEMPLATE = """
fields:
  lower:   {from: word,  op: lower}
  prefix:  {from: lower, op: prefix, n: 3}
  suffix:  {from: lower, op: suffix, n: [2, 3]}
  capital: {from: word,  op: match, pattern: '^[A-Z]'}
  number:  {from: word,  op: match, pattern: '^\\d+$'}
state: [bias, "lower[-1..1]", "prefix[0]", "suffix[0]", "capital[0]", "number[0]"]
transition: [bias]
"""
# How often a word of these fields is replaced by an invented one.
INVENTED = {"StreetName": 0.5, "PlaceName": 0.25, "BuildingName": 0.5, "Recipient": 0.5}


def features(words):
    """Return the template's nine features for python-crfsuite, in its quickest form."""
    lower = ["<s>", *map(str.lower, words), "</s>"]
    return [
        [
            "bias", f"w={own}", f"b={before}", f"a={after}", f"p={own[:3]}", f"s={own[-2:]}",
            f"t={own[-3:]}", "C" if "A" <= word[0] <= "Z" else "c", "N" if word.isdigit() else "n",
        ]
        for word, before, own, after in zip(words, lower, lower[1:], lower[2:], strict=False)
    ]  # fmt: skip


def invented(rng):
    syllables = (rng.choice("bcdfghklmnprstvw") + rng.choice("aeiou") for _ in range(4))
    return "".join(syllables)[: rng.randint(6, 8)].title()


def spanish():
    blocks = read_text("conll2002-es", "train.txt").split("\n\n")[:3000]
    rows = ([line.split() for line in block.splitlines()] for block in blocks)
    return [([row[0] for row in each], [row[-1] for row in each]) for each in rows if each]


def short_sentences(corpus, fresh):
    """Yield six tokens at a time, of which `fresh` are invented."""
    rng = random.Random(0)
    for words in cycle([words[:6] for words, _ in corpus[:1000] if len(words) >= 6]):
        new = rng.sample(range(6), fresh)
        # New string objects, as a caller's tokenizer would make.
        yield " ".join(invented(rng) if at in new else words[at] for at in range(6)).split()


def addresses(fresh):
    """Yield the corpus's addresses. Fresh ones have random digits, and some invented names."""
    rng = random.Random(0)
    records = ElementTree.fromstring(read_text("usaddress", "train.xml"))

    def varied(field):
        if field.text.isalpha() and rng.random() < INVENTED.get(field.tag, 0):
            return invented(rng)
        return re.sub(r"\d", lambda _: rng.choice("0123456789"), field.text)

    while True:
        yield " ".join(varied(field) if fresh else field.text for field in rng.choice(records))


def consume(results):
    deque(results, maxlen=0)


def seconds(results, clock=time.process_time):
    start = clock()
    consume(results)
    return clock() - start


def report(name, own, peer):
    print(f"| {name} | {own * 1e6:.1f} µs | {peer * 1e6:.1f} µs | {peer / own:.1f}× |", flush=True)


def in_a_loop(name, own, peer, inputs):
    """Report the medians of rounds on further inputs, once the common words have been met."""
    consume(map(own, islice(inputs, 8 * CALLS)))
    rounds = []
    for _ in range(ROUNDS):
        chosen = list(islice(inputs, CALLS))
        rounds.append([seconds(map(call, chosen)) / CALLS for call in (own, peer)])
    report(name, *map(median, zip(*rounds, strict=True)))


def in_bulk(parse_many, texts, threads, clock):
    """Return the time for each text, and the peer's. It caches nothing, so it gets a sample."""
    documents, own, peer, step = parse_many(texts, threads=threads), 0, 0, len(texts) // 10
    for start in range(0, len(texts), step):
        own += seconds(islice(documents, step), clock)
        peer += seconds(map(usaddress.parse, texts[start : start + CALLS]), clock)
    return own / len(texts), peer / (10 * CALLS)


def tagging(folder):
    corpus, trainer = spanish(), pycrfsuite.Trainer(verbose=False)
    for words, labels in corpus:
        trainer.append(features(words), labels)
    trainer.set_params({"max_iterations": 30})
    trainer.train(str(folder / "names.crfsuite"))
    peer = pycrfsuite.Tagger()
    peer.open(str(folder / "names.crfsuite"))
    model = crftag.train(corpus, TEMPLATE, max_iter=30)
    for kind, fresh in ("repeated", 0), ("two of them fresh", 2):
        inputs = short_sentences(corpus, fresh)
        in_a_loop(f"`tag`, 6 tokens, {kind}", model.tag, lambda s: peer.tag(features(s)), inputs)


def parsing(path):
    for kind, fresh in ("repeated", False), ("varied", True):
        in_a_loop(f"`parse`, {kind}", crftag.load(path).parse, usaddress.parse, addresses(fresh))
    for kind, fresh in ("repeated", False), ("varied", True):
        texts = list(islice(addresses(fresh), MANY))
        name = f"`parse_many`, {MANY:,} {kind}"
        words = len(set(" ".join(texts).split()))
        for title, threads, clock in (
            (f"{name}, with {words:,} distinct words", 1, time.process_time),
            (f"{name}, elapsed time on all cores", None, time.perf_counter),
        ):
            rounds = [
                in_bulk(crftag.load(path).parse_many, texts, threads, clock) for _ in range(3)
            ]
            report(title, *sorted(rounds, key=lambda times: times[1] / times[0])[1])


def main():
    print(f"{machine()}\n\n| For each input | crftag | Peer | As fast |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tagging(folder)
        crftag.train(fetch("usaddress", "train.xml"), "fields").save(folder / "addresses.crf")
        parsing(folder / "addresses.crf")


if __name__ == "__main__":
    main()
