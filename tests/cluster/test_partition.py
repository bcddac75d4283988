"""Shards, read apart, give the features of one pass over the corpus. No cluster is needed."""

import gzip

import numpy as np
import pytest

from crftag.cluster import partition
from crftag.cluster.paths import SharedPath
from crftag.corpus.layout import ReadOptions
from crftag.corpus.reading import read
from crftag.errors import ClusterError
from crftag.features.extraction import Extractor
from crftag.features.template.loading import parse_template
from crftag.features.template.template import Template
from crftag.kernels.arrays import offsets_of

LOOKING_BACK = """
fields:
  again:  {from: word, op: seen, window: 40}
  thrice: {from: word, op: seen, where: [again], window: 25}
state: ['word[-1]', 'again[0]', 'thrice[0]']
"""


def partitions_of(paths, count, options, template):
    scans = [partition.scan(SharedPath.of(str(path)), options, template.columns) for path in paths]
    offsets = offsets_of(np.concatenate([each.lengths for each in scans]))
    return partition.cut(scans, offsets, count, options, template, template.columns)


def listed(stream, extractor):
    found = {name: [] for name in ("lengths", "keys", "values", "labels", "weights", "lines")}
    for sentences in filter(len, stream):
        keys = extractor.extract(sentences).state
        found["lengths"] += np.diff(sentences.offsets).tolist()
        found["keys"] += keys.keys.tolist()
        found["values"] += [] if keys.values is None else keys.values.tolist()
        found["labels"] += sentences.labels.to_bytes()
        found["weights"] += [] if sentences.weights is None else sentences.weights.tolist()
        found["lines"] += sentences.lines.tolist()
    return found


def assert_adds_up(paths, count, options, template):
    partitions = partitions_of(paths, count, options, template)
    parts = [listed(part, part.extractor()) for part in partitions]
    blocks = read(paths, options, template.columns)
    for name, whole in listed((block.sentences for block in blocks), Extractor(template)).items():
        assert [item for part in parts for item in part[name]] == whole, name
    return [sum(part["lengths"]) for part in parts]


def weighted_text(sentences, seed):
    random, lines = np.random.default_rng(seed), []
    for number in range(sentences):
        lines += ["-DOCSTART- 1 O", ""] * (number % 97 == 50)
        words = random.integers(30, size=random.integers(1, 9))
        lines += [*(f"w{word} {1 + number % 3} {'AB'[word % 2]}" for word in words), ""]
    return "\n".join(lines).encode()


@pytest.mark.parametrize("count", [1, 2, 7])
def test_files_are_shared_evenly_with_weights_and_look_back(count, tmp_path):
    paths = [tmp_path / name for name in ("big.gz", "empty", "small")]
    for path, text in zip(
        paths, (gzip.compress(weighted_text(6000, 1)), b"", weighted_text(1500, 2)), strict=True
    ):
        path.write_bytes(text)
    template = parse_template(LOOKING_BACK, "t.yaml")
    sizes = assert_adds_up(paths, count, ReadOptions(weight_column=2), template)
    assert len(sizes) == count
    assert max(sizes) - min(sizes) <= 16


def test_attribute_lines_are_cut_and_no_shard_is_empty(tmp_path):
    (tmp_path / "a").write_text("A\tx:2\ty\nB\tz:3\n\nB\tx:4\n\nA\nB\ty:5\tz\n")
    options, template = ReadOptions(format="crfsuite"), Template.for_attributes()
    assert assert_adds_up([tmp_path / "a"], 10, options, template) == [2, 1, 2]


def test_a_file_that_has_changed_is_refused(tmp_path):
    (tmp_path / "a").write_bytes(weighted_text(20, 1))
    partitions = partitions_of(
        [tmp_path / "a"], 2, ReadOptions(), parse_template(LOOKING_BACK, "t")
    )
    (tmp_path / "a").write_bytes(weighted_text(21, 1))
    with pytest.raises(ClusterError, match="has changed"):
        list(partitions[0])
