"""Whatever a file holds, only crftag's own errors come out."""

import os
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crftag.corpus.checking import CorpusCounts
from crftag.corpus.converting import Converter
from crftag.corpus.formats.table import CONVERT_FORMATS, INPUT_FORMATS
from crftag.errors import CrftagError

SEEDS = [
    "Word\tPOS\tTag\nAna\tNP\tB-PER\nva\tV\tO\n\n# weight = 2\nya\tR\tO\n",
    "-DOCSTART- O\n\n1 Ana B-PER\n2 va O\n\n",
    "# global.columns = ID FORM UPOS MISC\n1-2\tx\t_\t_\n1\ta\tN\t_\n2\tb\tV\t_\n\n",
    "1\ta\t_\tN\t_\t_\t0\t_\t_\t_\n\n",
    'sentence,word,tag\n1,Ana,B-PER\n1,",",O\n2,ya,O\n',
    '{"tokens": ["a", "b"], "labels": ["B-X", "O"], "weight": 2}\n\n' * 2,
    "a/N b/V c/N\n",
    '{"id": 1, "text": "a 😀 b", "label": [[0, 1, "X"]], "predicted_spans": []}\n' * 2,
    '[{"data": {"t": "a b"}, "annotations": [{"result": [{"value": {"start": 0, "end": 1,\n'
    '"text": "a", "labels": ["X"]}}]}]}, ["a", {"entities": [[0, 1, "X"]]}]]\n',
    "我们 住 在 北京 。\n",
    "@weight:2\nO\ta:1\tb\\:\n",
    "",
]
PIECES = [
    *' \t\n\r#",;/:@{}[]\\-_.=01OBa北\ufeff\u3000\u2028\x1c\u0301²',
    *("\n\n", "# ", '""', "null", "1e999", "-DOCSTART-", "word", "tag", "sentence", "-X- ", "[]"),
]


@st.composite
def files(draw):
    text = draw(st.sampled_from(SEEDS))
    for _ in range(draw(st.integers(0, 4))):
        start = draw(st.integers(0, len(text)))
        new = "".join(draw(st.lists(st.sampled_from(PIECES), max_size=4)))
        text = text[:start] + new + text[start + draw(st.sampled_from([0, 0, 1, 3, 10, 999])) :]
    return text.encode() + draw(st.sampled_from([b"", b"", b"", b"", b"", b"\xff", b"\0"]))


COLUMN = st.sampled_from([None] * 8 + [1, 2, -1, "word", "tag"])
OPTIONS = st.fixed_dictionaries(
    {f"{role}_column": COLUMN for role in ("word", "label", "weight", "given")}
    | {"columns": st.sampled_from([["word"], ["word"], ["word", "pos"], []])}
)


@pytest.mark.parametrize("name", ["auto", *INPUT_FORMATS])
@settings(max_examples=int(os.environ.get("CRFTAG_FUZZ", 100)))
@given(
    files(),
    st.sampled_from(["required", "optional", "scored", "predicted"]),
    st.just({}) | OPTIONS,
    st.sampled_from([None, *SEEDS[:2], *SEEDS[4:7]]),
    st.sampled_from([None, *CONVERT_FORMATS]),
)
def test_only_our_errors_come_out(corpus, name, data, labels, options, training, target):
    model = training and corpus(training, name="training")
    with suppress(CrftagError):
        read = corpus(data, format=name, labels=labels, model=model, **options)
        assert all((np.diff(block.sentences.offsets) > 0).all() for block in read.blocks)
        if labels == "optional":
            for output_format in ("same", "labels", "slash"):
                read.written(output_format, extra=target is None)
        if labels == "required":
            corpus_counts = CorpusCounts(digests=True)
            blocks = list(map(corpus_counts.add, read.blocks))
            corpus_counts.problems(corpus_counts)
            list(Converter(target, None if len(data) % 2 else "iobes", None).convert(blocks))
