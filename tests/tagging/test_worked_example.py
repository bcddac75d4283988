"""The numbers in docs/model.md are those that the commands print."""

import json
import re
from functools import reduce
from pathlib import Path

import numpy as np
import pytest

from crftag.cli.main import run
from crftag.features.template.loading import parse_template
from crftag.model import model_file
from tests.tagging.models import model_of

PAGE = (Path(__file__).parents[2] / "docs" / "model.md").read_text(encoding="utf-8")
TEMPLATE = """
fields: {suffix: {from: word, op: suffix, n: 1}}
state:
  - word[0]
  - suffix[0]
transition: [bias]
"""


def table(heading):
    lines = PAGE[PAGE.index(f"| {heading} |") :].split("\n\n")[0].splitlines()[2:]
    return [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in lines]


def rounded(values):
    return pytest.approx(np.array(values, float), abs=5.1e-4)


@pytest.fixture
def ask(tmp_path, capsys, kernel_set):
    weights = {(name, *labels.split()): float(value) for name, labels, value, _ in table("Feature")}
    model = model_of(parse_template(TEMPLATE, "example", tmp_path), ["N", "V"], weights)
    model_file.save(model, tmp_path / "m.crf")
    (tmp_path / "in.txt").write_text("dogs\nchase\ncats\n")

    def answer(command, *options):
        assert (
            run([command, "-m", str(tmp_path / "m.crf"), str(tmp_path / "in.txt"), *options]) == 0
        )
        return json.loads(capsys.readouterr().out)

    return answer


def test_the_matrices_and_their_products(ask):
    assert np.exp([float(row[2]) for row in table("Feature")]) == rounded(
        [row[3] for row in table("Feature")]
    )
    (sentence,) = ask("explain", "--json", "--matrices")["sentences"]
    factors = [np.array(matrix["entries"]) for matrix in sentence["matrices"]]
    printed = [row.split() for row in re.findall(r"\[([\d. ]+)\](?!=)", PAGE)]
    upper, lower = [f[0] for f in factors], [f[1] for f in factors[1:]]
    assert np.concatenate(upper + lower) == rounded(np.concatenate(printed))
    for t, row in enumerate(table("Token"), 2):
        assert reduce(np.matmul, factors[:t]).ravel() == rounded(row[1:3])
        assert reduce(np.matmul, factors[t:]).ravel() == rounded(row[3:5])
    assert f"Z(X) = {np.exp(sentence['log_z']):.5g}," in PAGE


def test_the_paths_marginals_and_gradient(ask):
    line = ask("predict", "--output-format", "jsonl", "--confidence", "--marginals", "--nbest", "9")
    marginals = np.array([[token["N"], token["V"]] for token in line["marginals"]])
    assert marginals == rounded([row[5:] for row in table("Token")])
    paths = {" ".join(path["labels"]): path["probability"] for path in line["nbest"]}
    assert " ".join(line["labels"]) == table("Path")[0][0]
    assert len(paths) == len(table("Path"))
    for path, weight, probability in table("Path"):
        assert np.array([331 * paths[path], paths[path]]) == rounded([weight, probability])
    assert f"= {-np.log(line['probability']):.3f}," in PAGE
    assert f"= {marginals[[0, 2], 0].sum() - 2:.3f}," in PAGE
