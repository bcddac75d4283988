"""Every decoder and probability, against the enumeration of all paths."""

from itertools import pairwise

import numpy as np
import pytest

from crftag.corpus.sentences import Sentences
from crftag.errors import CorpusError, LimitError
from crftag.kernels.arrays import Strings
from crftag.labels.states import states_of
from crftag.tagging.constraints import Constraints
from crftag.tagging.decoder import DecodeOptions, Decoder
from tests.tagging.enumeration import (
    LETTERS,
    labels_of,
    marginals_of,
    random_case,
    spans_of,
    spelt,
)

pytestmark = pytest.mark.usefixtures("kernel_set")
EVERYTHING = DecodeOptions(confidence=True, marginals=True, nbest=12)
SCHEME_PAIRS = [(scheme, scheme) for scheme in LETTERS if scheme != "bilou"] + [
    *(("iobes", scheme) for scheme in ("iob1", "iob2", "ioe1", "ioe2", "bilou")),
    *(("iob2", scheme) for scheme in ("iobes", "iob1", "ioe1")),
    ("iob1", "bmes"),
    ("ioe1", "iob1"),
]


def close(expected):
    return pytest.approx(expected, abs=2e-5)


def decode(case, request=EVERYTHING, constrained=True, given=None):
    decoder = Decoder(
        case.model.weights,
        states_of(case.model.labels, constrained, case.model.switches.well_formed),
    )
    names = decoder.states.names
    if given is not None:
        lines = np.arange(1, len(given) + 1)
        sentences = Sentences(case.batch.offsets, (), source="in.txt", lines=lines)
        given = Constraints.parse(Strings.from_texts(given), names, sentences)
    return names, decoder.decode(case.batch, request, given)


def named(names, labels):
    return tuple(names[label] for label in labels)


def check(case, constrained=True, given=None):
    names, found = decode(case, EVERYTHING, constrained, given)
    _, posterior = decode(case, DecodeOptions(posterior=True, confidence=True), constrained, given)
    assert (decode(case, DecodeOptions(), constrained, given)[1].labels == found.labels).all()
    for sentence, (start, end) in enumerate(pairwise(case.batch.offsets)):
        choices = [text.split("|") for text in (given or [])[start:end]]
        paths = case.distribution(
            sentence,
            constrained and case.model.switches.well_formed,
            lambda path, choices=choices: all(
                label in choice or choice == ["?"]
                for label, choice in zip(path, choices, strict=False)
            ),
        )
        marginals = marginals_of(paths)
        assert named(names, found.labels[start:end]) == next(iter(paths))
        table = np.array([[token[name] for name in names] for token in marginals])
        assert found.marginals[start:end] == close(table)

        gains = {path: sum(map(dict.__getitem__, marginals, path)) for path in paths}
        assert gains[named(names, posterior.labels[start:end])] == close(max(gains.values()))

        ranking = found.nbest
        ranks = range(*ranking.sentences[sentence : sentence + 2])
        listed = [named(names, ranking.labels[slice(*ranking.offsets[r : r + 2])]) for r in ranks]
        assert listed == list(paths)[:12]
        assert ranking.probabilities[ranks] == close(list(paths.values())[:12])
        for decoded in (found, posterior):
            check_confidence(case, decoded, sentence, names, paths, marginals)


def check_confidence(case, decoded, sentence, names, paths, marginals):
    start, end = case.batch.offsets[sentence : sentence + 2]
    labels = named(names, decoded.labels[start:end])
    assert np.exp(decoded.log_probabilities[sentence]) == close(paths[labels])
    assert decoded.confidence[start:end] == close(list(map(dict.__getitem__, marginals, labels)))
    spans = decoded.spans
    found = {
        (spans.starts[n] - start, spans.ends[n] - start, spans.type_names[spans.types[n]]): value
        for n, value in enumerate(decoded.span_probabilities)
        if start <= spans.starts[n] < end
    }
    expected = dict.fromkeys(spans_of(labels) if case.model.labels.scheme != "none" else [], 0)
    for path, probability in paths.items():
        for span in expected.keys() & spans_of(path):
            expected[span] += probability
    assert found == close(expected)


@pytest.mark.parametrize("seed", range(4))
def test_labels_that_are_not_spans(seed):
    check(random_case(seed, ["N", "V", "A"], lengths=(1, 6, 2, 3)))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("learnt", "scheme"), SCHEME_PAIRS)
def test_results_are_over_well_formed_paths_in_the_corpus_scheme(seed, learnt, scheme):
    check(random_case(seed + len(scheme), labels_of(learnt), learnt, scheme))


@pytest.mark.parametrize("scheme", ["iob1", "ioe1", "iob2"])
def test_long_and_touching_spans(scheme):
    check(random_case(1, labels_of("iobes", "X"), "iobes", scheme, lengths=(5, 5, 5), scale=0.7))


@pytest.mark.parametrize("seed", range(2))
def test_unconstrained_decoding_shows_learnt_labels_and_lenient_spans(seed):
    case = random_case(seed, labels_of("iobes"), "iobes", "iob2", lengths=(1, 3, 3))
    check(case, constrained=False)


@pytest.mark.parametrize("seed", range(2))
def test_other_tools_models_decode_unconstrained(seed):
    check(random_case(seed, labels_of("iob2"), "iob2", well_formed=False))


@pytest.mark.parametrize(("learnt", "scheme"), [("iob2", "iob2"), ("iobes", "iob2")])
def test_given_labels_condition_everything(learnt, scheme):
    given = ["B-X|B-Y", "?", "I-Y", "O|B-X", "?", "?", "?", "?", "I-X", "O|I-X"]
    check(random_case(3, labels_of(learnt), learnt, scheme), given=given)


def test_given_labels_of_iob1_depend_on_their_neighbours():
    case = random_case(2, labels_of("iobes"), "iobes", "iob1", lengths=(4,))
    check(case, given=["?", "?", "B-X", "?"])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("O O I-X O", 'in.txt:3: the given label "I-X" cannot follow "O"'),
        ("O E-X|I-Y ? ?", r'in.txt:2: the given label "E-X\|I-Y" cannot follow'),
        ("E-X ? ? ?", "in.txt:1: .* cannot start a sentence"),
        ("? ? ? B-X", "in.txt:4: .* cannot end a sentence"),
        ("? O|B-Z ? ?", 'in.txt:2: the model has no label "B-Z"'),
    ],
)
def test_impossible_demands_name_their_line(given, message):
    with pytest.raises(CorpusError, match=message):
        decode(random_case(0, labels_of("iobes"), "iobes", lengths=(4,)), given=given.split())


def test_given_labels_may_hold_bars():
    case = random_case(0, ["a|b", "a", "b", "c|d", "_"], lengths=(4,))
    _, found = decode(case, given=["a|b", "b|a", "a|b|c|d", "_"])
    allowed = [[1, 0, 0, 0, 0], [0, 1, 1, 0, 0], [1, 0, 0, 1, 0], [0, 0, 0, 0, 1]]
    assert (found.marginals > 0).tolist() == allowed


@pytest.mark.parametrize("labels", [["B-X", "E-X"], ["B-X"], ["I-X", "E-X"]])
def test_a_sentence_with_no_legal_path_still_gets_well_formed_labels(labels):
    case = random_case(0, labels, "iobes")
    names, found = decode(case)
    assert found.marginals.sum(axis=1) == close(np.ones(10))
    for start, end in pairwise(case.batch.offsets):
        path = named(names, found.labels[start:end])
        assert spelt(spans_of(path), len(path), "iobes") == path
    if labels == ["B-X", "E-X"]:
        assert np.exp(found.log_probabilities[[1, 3]]) == close([1, 1])


def test_asking_for_more_paths_than_exist_gives_them_all():
    case = random_case(1, ["N", "V", "A"], lengths=(5, 1))
    ranking = decode(case, DecodeOptions(nbest=10**30))[1].nbest
    assert ranking.sentences.tolist() == [0, 243, 246]
    assert ranking.probabilities[:243] == close(list(case.distribution(0).values()))


def test_too_many_paths_are_refused():
    with pytest.raises(LimitError, match="smaller --nbest"):
        decode(random_case(0, ["N", "V"], lengths=(2000,)), DecodeOptions(nbest=10**6))


def test_huge_scores_give_probabilities():
    case = random_case(1, labels_of("iobes"), "iobes", "iob1", scale=1000)
    _, found = decode(case)
    assert np.exp(found.log_probabilities) == pytest.approx(np.ones(4), abs=1e-2)
    assert found.span_probabilities == pytest.approx(np.ones(len(found.spans)), abs=1e-2)


@pytest.mark.parametrize("bias", [1.5, -2.0])
@pytest.mark.parametrize(("learnt", "scheme"), [("iob2", "iob2"), ("iobes", "iob1"), ("none",) * 2])
def test_a_recall_bias_chooses_the_paths_and_changes_no_probability(learnt, scheme, bias):
    case = random_case(1, labels_of(learnt.replace("none", "iob2")), learnt, scheme)
    labels = case.model.labels
    decoder = Decoder(case.model.weights, states_of(labels), labels.outside, bias)
    names, plain = decode(case)
    found = decoder.decode(case.batch, EVERYTHING._replace(biases=(0.0, bias)))
    posterior = decoder.decode(case.batch, DecodeOptions(posterior=True, confidence=True))
    assert (found.marginals == plain.marginals).all()
    assert [each.tolist() for each in found.by_bias] == [
        plain.labels.tolist(),
        found.labels.tolist(),
    ]
    assert (found.nbest.labels != plain.nbest.labels).any()
    for sentence, (start, end) in enumerate(pairwise(case.batch.offsets)):
        paths = case.distribution(sentence)
        tilted = {path: p * np.exp(-bias * path.count("O")) for path, p in paths.items()}
        best = sorted(tilted, key=tilted.get, reverse=True)[:12]
        assert named(names, found.labels[start:end]) == best[0]

        ranking = found.nbest
        ranks = range(*ranking.sentences[sentence : sentence + 2])
        listed = [named(names, ranking.labels[slice(*ranking.offsets[r : r + 2])]) for r in ranks]
        assert listed == best
        assert ranking.probabilities[ranks] == close([paths[path] for path in best])

        marginals = marginals_of(tilted)
        gains = {path: sum(map(dict.__getitem__, marginals, path)) for path in paths}
        assert named(names, posterior.labels[start:end]) == max(gains, key=gains.get)
        for decoded in (found, posterior):
            check_confidence(case, decoded, sentence, names, paths, marginals_of(paths))
