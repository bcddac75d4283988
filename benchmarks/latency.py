"""Time short inputs in Python, against python-crfsuite and usaddress.

    python benchmarks/latency.py

Each call is timed on text that repeats, and on text with words that the model has not been given
before. The peers' times include their feature code. Times are CPU time on one thread, the median
of interleaved rounds, unless a row says otherwise.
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

ROUNDS, CALLS, MANY = 5, 4000, 100_000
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


def seconds(work, inputs, clock=time.process_time):
    start = clock()
    consume(work(inputs))
    return (clock() - start) / len(inputs)


def report(name, own, peer):
    print(f"| {name} | {own * 1e6:.1f} µs | {peer * 1e6:.1f} µs | {peer / own:.1f}× |", flush=True)


def in_a_loop(name, own, peer, inputs):
    """Time calls on new inputs in each round, after one round that is not timed."""
    rounds = []
    for _ in range(1 + ROUNDS):
        chosen = list(islice(inputs, CALLS))
        rounds.append([seconds(lambda items, f=f: map(f, items), chosen) for f in (own, peer)])
    report(name, *map(median, zip(*rounds[1:], strict=True)))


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
        texts, rounds = list(islice(addresses(fresh), MANY)), []
        for part in range(3):
            # The peer caches nothing, so it gets a third of the texts in each round.
            peer = seconds(lambda items: map(usaddress.parse, items), texts[part::3])
            one, every = crftag.load(path).parse_many, crftag.load(path).parse_many
            alone = seconds(lambda items, parse=one: parse(items, threads=1), texts)
            rounds.append((peer, alone, seconds(every, texts, time.perf_counter)))
        peer, alone, together = map(median, zip(*rounds, strict=True))
        name = f"`parse_many`, {MANY:,} {kind}"
        report(f"{name}, with {len(set(' '.join(texts).split())):,} distinct words", alone, peer)
        report(f"{name}, elapsed time on all cores", together, peer)


def main():
    print(f"{machine()}\n\n| For each input | crftag | Peer | As fast |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tagging(folder)
        crftag.train(fetch("usaddress", "train.xml"), "fields").save(folder / "addresses.crf")
        parsing(folder / "addresses.crf")


if __name__ == "__main__":
    main()
