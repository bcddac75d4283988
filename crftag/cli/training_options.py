"""The options that `train` and `tune` share, and the job that they describe."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from crftag.cli import options
from crftag.cli.messages import say
from crftag.corpus.layout import ReadOptions
from crftag.files import name_of
from crftag.training.optimizers import OPTIMIZERS
from crftag.training.settings import LEARNT_SCHEMES, PAIRS, Resources

if TYPE_CHECKING:
    from crftag.corpus.sentences import Sentences
    from crftag.model.parameters import Parameters
    from crftag.training.job import Job


def _bytes(_: click.Context, __: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    match = re.fullmatch(r"(\d{1,18}(?:\.\d+)?) ?([kmgt]?)(?:i?b)?", text.strip().lower())
    if not match:
        raise click.BadParameter(f"{text!r} is not a size such as 500M or 4G.")
    return int(float(match[1]) * 1024 ** " kmgt".index(match[2] or " "))


def _recall_bias(_: click.Context, __: click.Parameter, text: str | None) -> float | str | None:
    try:
        return text if text is None or text == "auto" else float(text)
    except ValueError:
        raise click.BadParameter(f"{text!r} is not auto or a number such as 1.5.") from None


_DEFAULT_PASSES = ", ".join(
    f"{name} {'to convergence' if each.converges else each.passes}"
    for name, each in OPTIMIZERS.items()
)
_OPTIONS = (
    options.template,
    click.option(
        "--vectors",
        metavar="SOURCE",
        help="Add word vectors: a file of word2vec, GloVe or fastText, a spaCy pipeline, or the "
        "word pieces of a Hugging Face model.",
    ),
    click.option(
        "--encoder",
        metavar="NAME",
        help="Add a pretrained encoder's vectors: a name on the Hugging Face hub, or a folder.",
    ),
    click.option(
        "--optimizer",
        type=click.Choice(list(OPTIMIZERS)),
        help="The training algorithm.  [default: lbfgs; with a beam, 10 passes of sgd]",
    ),
    click.option(
        "--max-iter",
        type=int,
        metavar="N",
        help=f"The maximum number of passes over the corpus.  [default: {_DEFAULT_PASSES}]",
    ),
    click.option(
        "--tolerance",
        type=float,
        metavar="X",
        help="Stop L-BFGS at about this relative distance from the minimum.  [default: 0.0005]",
    ),
    click.option(
        "--pairs",
        type=click.Choice(PAIRS),
        help="Which labels a feature has weights for.  [default: auto]",
    ),
    click.option(
        "--min-count", type=int, metavar="N", help="Drop features that occur fewer than N times."
    ),
    click.option("--hash-bits", type=int, metavar="N", help="Hash the features into 2^N rows."),
    options.scheme,
    click.option(
        "--learn-scheme",
        type=click.Choice(LEARNT_SCHEMES),
        metavar="SCHEME",
        help="Learn spans in this scheme, such as iobes; output keeps the corpus's.  "
        "[default: the template's, else corpus]",
    ),
    click.option(
        "--recall-bias",
        callback=_recall_bias,
        metavar="X|auto",
        help="Find more spans: take X from the score of the outside label in tagging. auto chooses "
        "X on held-out sentences.  [default: the template's, else 0]",
    ),
    click.option(
        "--parts",
        metavar="RULE",
        help="Share weights between the parts of labels: a separator such as '|', positions, or "
        "none.  [default: auto]",
    ),
    click.option(
        "--beam",
        type=int,
        metavar="N",
        help="Consider only N labels for each token; 0 is exact.  "
        "[default: 8 with over 100 labels, else 0]",
    ),
    click.option("--unknown-label", metavar="LABEL", help="The label of an unlabelled token."),
    click.option(
        "--seed", type=int, metavar="N", help="Seed for the order of sentences.  [default: 0]"
    ),
    click.option(
        "--max-memory",
        metavar="SIZE",
        callback=_bytes,
        help="Keep features beyond this size, such as 500M, on disk.  [default: a quarter of RAM]",
    ),
    click.option(
        "--temp-dir",
        type=click.Path(exists=True, file_okay=False, writable=True),
        metavar="FOLDER",
        help="The folder for features on disk.  [default: the system's temporary folder]",
    ),
)


def training_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_OPTIONS):
        option(command)
    return command


def job_for(flags: Mapping[str, Any], reading: ReadOptions, init: Parameters | None = None) -> Job:
    """Return the job for the values of `training_options`, `--threads` and any other settings."""
    from crftag.training.job import build_job

    given = dict(flags)
    resources = Resources(given.pop("threads"), given.pop("max_memory"), given.pop("temp_dir"))
    encoder, vectors = given.pop("encoder"), given.pop("vectors")
    job = build_job(given.pop("template_name"), given, reading, resources, init, encoder, vectors)
    for note in job.template.notes:
        say(note)
    for field in job.template.encoders:
        say(f"Encoding with {field.options['name']}, up to layer {field.options['layer']}.")
    return job


def read_corpus(paths: Sequence[str], job: Job) -> Iterator[Sentences]:
    """Yield the blocks of a training corpus, and name its files if they hold nothing."""
    from crftag.corpus.reading import read, sentences_of
    from crftag.training.data.indexing import no_sentences

    stream = sentences_of(read(paths, job.reading, job.columns))
    blocks = (each for each in stream if len(each) or each.whole is not None)
    try:
        yield next(blocks)
    except StopIteration:
        raise no_sentences(", ".join(map(name_of, paths))) from None
    yield from blocks


def read_dev(path: str, job: Job) -> Iterator[Sentences]:
    from crftag.corpus.reading import read, sentences_of

    return sentences_of(read(path, job.dev_reading, job.columns))


def check_paths(inputs: Sequence[str], model: str | None) -> None:
    from crftag.cli.overwriting import check_model_path

    options.one_stdin(inputs)
    if model is not None:
        check_model_path(model, inputs)
