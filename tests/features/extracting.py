"""Sentences from lists, and their features as lists of names."""

import json
from itertools import pairwise

import numpy as np

from crftag.corpus.sentences import Sentences
from crftag.features.extraction import Extractor
from crftag.features.keys import keys_of
from crftag.features.template.template import Template
from crftag.kernels.arrays import Strings, offsets_of


def sentences_of(*sentences, documents=None):
    """A sentence is a string of words, or a list of words or of tuples of columns."""
    lists = [each.split() if isinstance(each, str) else each for each in sentences]
    rows = [(token,) if isinstance(token, str) else token for each in lists for token in each]
    return Sentences(
        offsets_of([len(each) for each in lists]),
        tuple(Strings.from_texts(column) for column in zip(*rows, strict=True)),
        documents=None if documents is None else np.array(documents, bool),
        source="input",
        lines=np.arange(1, len(rows) + 1),
    )


def names_of(keys):
    """Return each token's names, having checked that every key is the hash of its name."""
    names = keys.names()
    assert keys_of(names).tolist() == keys.keys.tolist()
    texts = [name.decode(errors="surrogateescape") for name in names.to_bytes()]
    return [texts[a:b] for a, b in pairwise(keys.offsets.tolist())]


def extract(template, *sentences, **options):
    """Extract with the template as a model file gives it back."""
    header, sections = template.to_stored()
    restored = Template.from_stored(json.loads(json.dumps(header)), sections)
    return Extractor(restored).extract(sentences_of(*sentences, **options))


def features(template, *sentences, **options):
    return names_of(extract(template, *sentences, **options).state)
