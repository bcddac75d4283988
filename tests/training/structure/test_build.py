"""Refusing, before it starts, a run that memory cannot hold."""

import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems ignore the limits")


def limited(name):
    def apply():
        import resource

        resource.setrlimit(getattr(resource, name), (1 << 30, 1 << 30))

    return apply


@pytest.fixture
def train(crftag, tmp_path):
    """300 labels and 60,000 features: 18 million pairs, of which few are seen."""
    lines = (f"w{n}\tL{n % 300}\n" + "\n" * (n % 20 == 19) for n in range(60_000))
    (tmp_path / "wide.conll").write_text("".join(lines))
    (tmp_path / "t.yaml").write_text("state: ['word[0]']\n")
    arguments = [tmp_path / "wide.conll", "-t", tmp_path / "t.yaml", "-m", tmp_path / "m.crf"]
    arguments += ["--max-iter", 0, "--threads", 1]
    return lambda *options, **how: crftag("train", *arguments, *options, **how)


@pytest.mark.parametrize("limit", ["RLIMIT_AS", "RLIMIT_DATA"], ids=["ulimit -v", "ulimit -d"])
def test_too_many_weights_are_refused_with_a_remedy(limit, train, tmp_path):
    message = train("--pairs", "all", status=1, preexec_fn=limited(limit)).err
    assert "training would need about 1." in message
    assert "--pairs seen" in message
    assert not (tmp_path / "m.crf").exists()


def test_the_remedy_works(train, tmp_path):
    train("--pairs", "seen", preexec_fn=limited("RLIMIT_AS"))
    assert (tmp_path / "m.crf").exists()
