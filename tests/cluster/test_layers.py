"""Several layers on workers."""

import crftag
from tests.training.test_layers import NAMES, TEST, TRAIN, conllu


def test_workers_train_and_tag_every_layer(cluster, command, tmp_path):
    (train := tmp_path / "train.conllu").write_text(conllu(TRAIN))
    (blank := tmp_path / "blank.conllu").write_text(conllu(TEST, NAMES))
    model, on_workers = tmp_path / "m.crf", ("--scheduler", cluster.address)
    # A later layer sees only the earlier one, so a shard with another's labels would show.
    (template := tmp_path / "t.yaml").write_text(
        "fields: {end: {from: word, op: suffix, n: 1..2}}\nstate: bias\n"
        "layers: {xpos: {state: 'end[0]'}, feats: {state: 'xpos[0]'}, lemma: {state: 'xpos[0]'}}\n"
        "training: {optimizer: sgd, max_iter: 1, tolerance: 0.05}"
    )
    command("train", train, "-t", template, "-m", model, *on_workers)
    assert crftag.load(model).layers == NAMES[1:]
    command("predict", blank, "-m", model, "--output-dir", tmp_path / "out", *on_workers)
    assert (tmp_path / "out" / blank.name).read_text() == conllu(TEST, ["upos"])
