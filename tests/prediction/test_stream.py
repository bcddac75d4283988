"""Tagging files a block at a time."""

from dataclasses import replace

from crftag.corpus.layout import ReadOptions
from crftag.prediction.stream import predict
from crftag.prediction.writer import Writer
from crftag.tagging.decoder import DecodeOptions
from crftag.tagging.tagger import Tagger
from tests.tagging.models import model_of, name_finder


def test_blocks_stay_small_when_each_token_has_many_marginals(tmp_path):
    model = model_of(None, [f"L{n}" for n in range(200)], {("bias", "L1"): 1.0})
    tagger = Tagger(replace(model, template=name_finder().template))
    (tmp_path / "in.txt").write_text("several\nletters\n\n" * 2000)
    writer = Writer(tagger, "jsonl", DecodeOptions(marginals=True))
    blocks = list(predict(tagger, [tmp_path / "in.txt"], ReadOptions(), writer, threads=1))
    lines = [block.count(b"\n") for block in blocks]
    assert sum(lines) == 2000
    assert max(lines) < 1000
