"""The web page, as a browser shows it."""

from dataclasses import replace

import numpy as np
import pytest

import crftag
from crftag.cli.main import run
from crftag.corpus.splitting import split
from crftag.corpus.texts import AnnotatedSpan, AnnotatedText
from crftag.corpus.tokenizer import Tokenizer
from crftag.evaluation.calibration import Calibration
from crftag.evaluation.labelled import LabelIds, Labelled
from crftag.evaluation.reports import page
from crftag.evaluation.reports.page_data import EXAMPLES, ModelSummary
from crftag.evaluation.scoring import Scoring, score
from crftag.kernels.arrays import Strings
from tests.evaluation.reports.browser import find_chromium, started
from tests.evaluation.samples import labelled

MARKUP = [
    "</script><script>document.title='run'</script>",
    "<img/src=x.png/onerror=document.title='run'>",
    "<!--<script>",
    "\"'&amp;$title${data}",
    "__proto__",
]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program = find_chromium()
    if program is None:
        pytest.skip("Chromium is not installed; put it on PATH or name it in CHROMIUM")
    with started(program, tmp_path_factory.mktemp("profile")) as running:
        yield running


@pytest.fixture
def show(browser, tmp_path):
    def show(batch, model=None, title="test", **view):
        path = tmp_path / "report.html"
        scores = score([batch], Scoring(resamples=100, sample=EXAMPLES))
        path.write_text(page.of_scores(scores, title, model), encoding="utf-8")
        browser.open(path, **view)
        return scores

    yield show
    assert browser.complaints() == []


def facts(labels, feature="word[0]=a", curve=True):
    weights = np.random.default_rng(0).normal(size=(len(labels) + 2, len(labels)))
    calibration = Calibration("span")
    calibration.add(np.array([0.35, 0.95, 0.99]), np.array([False, True, True]))
    points = [{"iteration": i, "objective": 900 / i, "dev_score": 1 - 1 / i} for i in range(1, 9)]
    features = {label: ([(feature, 1.5)], [(f"not {label}", -0.5)]) for label in labels}
    return ModelSummary(labels, weights[2:], *weights[:2], features, points * curve, calibration)


def names():
    return labelled(
        "B-PER I-PER O B-LOC | B-LOC O B-ORG | B-LOC O O",
        "B-PER O O B-LOC | B-ORG O O | B-LOC O B-PER",
    )


def test_the_headline_and_sortable_scores(browser, show):
    scores = show(names())
    low, high = scores.intervals["f1"]
    assert browser.texts(".score") == ["F1 40.00"]
    assert browser.texts(".interval") == [f"95% interval {100 * low:.2f} to {100 * high:.2f}"]
    browser.click("#scores thead th:nth-child(1) button")
    browser.click("#scores thead th:nth-child(1) button")
    assert browser.texts("#scores tbody th") == ["PER", "ORG", "LOC"]
    browser.click("#scores thead th:nth-child(4) button")
    assert browser.texts("#scores tbody .bar") == ["80.00", "0.00", "0.00"]
    browser.click("#scores .tabs button:last-child")
    assert sorted(browser.texts("#scores tbody th")) == list(scores.labels)


def test_the_heat_map_leads_to_its_examples(browser, show):
    show(names())
    assert browser.texts("#confusions thead th") == ["LOC", "ORG", "PER", "boundary", "missed"]
    assert browser.texts("#confusions tbody tr:first-child td") == ["2", "1", "", "", ""]
    browser.click("#confusions tbody tr:first-child button")
    assert browser.texts(".errors mark") == ["w4LOC", "w4ORG"]


def test_errors_are_filtered_by_kind_type_and_word(browser, show):
    show(names())
    assert browser.texts(".errors p b") == ["wrong boundary", "wrong type", "missed", "spurious"]
    browser.click("#errors [value=missed]")
    assert browser.texts(".errors p small") == ["line 7"]
    browser.click("#errors .tabs button")
    browser.enter("#errors [aria-label=Predicted]", "PER")
    assert browser.texts(".errors p b") == ["wrong boundary", "spurious"]
    browser.enter("#errors input", "W9")
    assert browser.texts(".errors mark") == ["w9PER"]


def test_a_wrong_label_is_shown_with_the_right_one(browser, show):
    show(labelled("N V N", "N N V"))
    browser.click("#confusions tbody tr:last-child button")
    assert browser.texts(".errors mark:not(.other)") == ["w1V → N"]


def with_words(batch, words):
    sentences = replace(batch.sentences, words=Strings.from_texts(words.split()))
    return replace(batch, sentences=sentences)


def test_a_search_finds_whole_words_in_error_and_not_their_context(browser, show):
    batch = labelled("O B-ORG | B-LOC O | O B-LOC I-LOC", "O O | O O | O O O")
    show(with_words(batch, "la UE Bosque UE que San José"))
    for query, found in {
        "ue": ["UEORG"],
        "que": [],
        "la": [],
        " san Jose\u0301": ["San JoséLOC"],
        "josé": ["San JoséLOC"],
    }.items():
        browser.enter("#errors input", query)
        assert browser.texts(".errors mark") == found
    browser.enter("#errors input", "bo")
    assert browser.run("[...completions.options].map(e => e.value)") == ["Bosque"]


def test_a_sentence_with_wrong_labels_is_shown_whole_and_once(browser, show):
    show(labelled([["N"] * 100, ["N"], ["V"]], [["V", *["N"] * 98, "A"], ["N"], ["N"]]))
    words = " ".join(f"w{at}" for at in range(1, 99))
    assert browser.texts(".errors [dir]") == [f"w0N → V {words} w99N → A ", "w101V → N "]
    assert browser.texts("#errors .note")[0].startswith("3 of 3 errors in 2 sentences")
    browser.enter("#errors [aria-label=Predicted]", "V")
    browser.enter("#errors input", "w99")
    assert browser.texts(".errors li") == []


def test_an_endless_sentence_comes_in_parts(browser, show):
    show(labelled([["N"] * 1200], [["V", *["N"] * 1198, "V"]]))
    first, last = (text.split() for text in browser.texts(".errors [dir]"))
    assert first[-2:] == ["w499", "…"] and last[:2] == ["…", "w1000"]


def test_the_counts_follow_the_filters_and_one_button_clears_them(browser, show):
    show(names())
    assert browser.texts("#errors .tabs small") == [*"41111"] and not browser.texts(".clear")
    browser.enter("#errors [aria-label=Predicted]", "PER")
    assert browser.texts("#errors .tabs small") == [*"20101"]
    browser.click("#errors [value=spurious]")
    browser.enter("#errors input", "w0")
    assert browser.texts("#errors .tabs small") == [*"10001"] and not browser.texts(".errors li")
    browser.click(".clear")
    assert browser.texts("#errors .tabs small") == [*"41111"]
    assert len(browser.texts(".errors li")) == 4 and not browser.texts(".clear")


def test_the_filters_survive_back(browser, show, tmp_path):
    def view():
        values = "[...document.querySelectorAll('#errors :is(input, select)')].map(e => e.value)"
        return browser.run(values), browser.texts("#errors [aria-pressed=true], .errors mark")

    show(names())
    (tmp_path / "other.html").write_text("<link rel=icon href=data:,>")
    browser.click("#confusions tbody tr:first-child button")
    browser.enter("#errors input", "w4")
    browser.leave_and_come_back(tmp_path / "other.html")
    assert view() == (["w4", "LOC", "ORG"], ["wrong type1", "w4LOC", "w4ORG"])


@pytest.mark.parametrize("prefix", ["", "B-"])
def test_a_confusion_has_examples_however_late_it_comes(browser, show, prefix):
    gold, predicted = (
        [[prefix + first]] * (EXAMPLES + 50) + [[prefix + "C"]] * 5 for first in "AB"
    )
    predicted[-5:] = [[prefix + "A"]] * 5
    show(labelled(gold, predicted))
    browser.click("#confusions tbody tr:nth-child(3) button")
    assert browser.texts("#errors .note")[0].startswith("5 of 3,055 errors, 3 quoted")
    assert len(browser.texts(".errors li")) == 3


@pytest.mark.parametrize("prefix", ["", "B-"])
def test_the_sample_does_not_depend_on_the_batches(prefix):
    labels = np.random.default_rng(0).choice(["O", *(prefix + x for x in "ABC")], (2, 30, 4))
    batch, settings = labelled(*labels.tolist()), Scoring(resamples=0, sample=10)
    whole = score([batch], settings).sample
    assert whole == score([batch.between(at, at + 3) for at in range(0, 30, 3)], settings).sample
    assert 10 < len(whole) < 60


def many_types():
    """Each type is taken for the next, more often the later it is, and the last is missed."""
    labels = [*(f"B-TYPE{number:02}" for number in range(18)), "O"]
    pairs = [labels[at : at + 2] for at in range(18) for _ in range(2 * at + 1)]
    return labelled([[gold] for gold, _ in pairs], [[predicted] for _, predicted in pairs])


@pytest.mark.parametrize("width", [360, 1280])
def test_a_wide_map_shows_its_largest_cells_and_ranks_them(browser, show, width):
    show(many_types(), width=width)
    in_view = browser.run(
        "[...document.querySelectorAll('#confusions .panel:not([hidden]) td button')].filter(e => {"
        "const [cell, box] = [e, e.closest('.scroll')].map(x => x.getBoundingClientRect());"
        "return cell.right <= box.right && cell.bottom <= box.bottom }).map(e => e.textContent)"
    )
    assert {"35", "33", "31"} <= set(in_view)
    assert browser.texts(".ranked bdi")[:2] == ["TYPE17, missed", "TYPE16 taken for TYPE17"]
    browser.click(".ranked + .more")
    assert browser.texts(".ranked b") == [str(times) for times in range(35, 0, -2)]
    browser.click(".ranked li:nth-child(2) button")
    assert browser.texts("#errors .note") == ["33 of 324 errors"]


def test_the_focus_follows_the_jump_to_the_errors(browser, show):
    show(names())
    browser.run("document.querySelector('#confusions tbody button').focus()")
    browser.press("Enter", 13)
    assert browser.texts(":focus") == ["Errors"]
    browser.press("Tab", 9)
    assert browser.texts("#errors :focus") == ["all1"]


# The colour of each cell's text and that behind it, as a canvas paints them.
COLOURS = """[...document.querySelectorAll('td, .ranked .bar, mark b')].filter(e => e.textContent)
.map(cell => {
  const canvas = new OffscreenCanvas(1, 1).getContext('2d', {willReadFrequently: true});
  const paint = colour => { canvas.fillStyle = colour; canvas.fillRect(0, 0, 1, 1) };
  const pixel = () => [...canvas.getImageData(0, 0, 1, 1).data].slice(0, 3);
  const layers = e => e ? [...layers(e.parentElement), getComputedStyle(e)] : [];
  for (const style of layers(cell)) {
    paint(style.backgroundColor);
    paint(style.backgroundImage.match(/(color|rgba?)\\(.*?\\)/)?.[0] ?? 'transparent');
  }
  const behind = pixel();
  paint(getComputedStyle(cell).color);
  return [pixel(), behind];
})"""


@pytest.mark.parametrize("dark", [False, True])
def test_every_number_has_the_contrast_that_wcag_asks_for(browser, show, dark):
    show(many_types(), facts(list("ABCDEFGHIJ")), dark=dark)
    channels = np.array(browser.run(COLOURS)) / 255
    linear = np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)
    luminance = linear @ [0.2126, 0.7152, 0.0722] + 0.05
    assert len(np.unique(channels[:, 1], axis=0)) > 30
    assert (luminance.max(axis=1) / luminance.min(axis=1)).min() >= 4.5


def test_a_model_adds_its_charts(browser, show):
    model = facts(["O", "B-LOC", "B-PER"])
    show(names(), model)
    assert browser.texts("#curve .tabs button") == ["Objective", "Dev score"]
    assert browser.texts("#curve circle")[:2] == ["1: 900", "2: 450"]
    assert browser.texts("#calibration circle")[1].startswith("2 spans of mean probability 97.0%")
    titles = browser.run("[...document.querySelectorAll('#transitions td')].map(e => e.title)")
    assert f"O then B-PER: {round(model.bigrams[0, 2], 2)}" in titles
    assert f"start then B-LOC: {round(model.start[1], 2)}" in titles
    assert browser.texts("#features code") == ["word[0]=a", "not B-LOC"]


def test_a_model_without_a_curve_and_a_file_without_errors(browser, show):
    show(labelled("N V", "N V"), facts(["N", "V"], curve=False))
    assert browser.texts(".score") == ["Accuracy 100.00"]
    assert browser.texts("#recall") == []
    assert "no record" in browser.texts("#curve p")[0]
    assert "every prediction is correct" in browser.texts("#errors p")[0]


def test_tokens_labels_and_features_stay_text(browser, show):
    gold = [f"B-{text}" for text in MARKUP]
    words = Strings.from_texts([*MARKUP[:-1], "a\u202eb\x1b"])
    batch = labelled([gold], [[*gold[1:], MARKUP[1]]])
    batch = replace(batch, sentences=replace(batch.sentences, words=words))
    show(batch, facts(gold, MARKUP[0] + "\udcff"), MARKUP[0])
    assert browser.texts("h1") == [MARKUP[0]] and browser.run("document.title").endswith(MARKUP[0])
    assert browser.run("document.querySelectorAll('script, img').length") == 2
    assert sorted(browser.texts("#scores tbody th")) == sorted(MARKUP)
    assert set(browser.texts(".errors mark b")) == set(MARKUP)
    assert browser.texts(".errors mark")[-1] == "a\\u202eb\\x1b__proto__"
    assert browser.texts("#features code")[0] == MARKUP[0] + "\\udcff"


@pytest.mark.parametrize("width", [360, 1280])
def test_hundreds_of_labels_fit_the_screen(browser, show, width):
    labels = [f"noun.masculine.plural.genitive.{number}." for number in range(523)]
    chosen = np.random.default_rng(0).choice(labels, (2, 400, 10)).tolist()
    chosen[0].append(labels), chosen[1].append(labels)
    show(labelled(*chosen), facts(labels), width=width)
    assert browser.run("document.documentElement.scrollWidth") == width
    assert browser.run("document.documentElement.scrollHeight") < 8000
    assert browser.run("document.querySelectorAll('*').length") < 10_000
    assert "errors in 400 sentences" in browser.texts("#errors .note")[0]
    for section in ("#scores", "#confusions"):
        browser.enter(f"{section} input", ".522.")
        assert labels[522] in browser.texts(f"{section} tbody th")
    assert browser.texts("#scores tbody th") == [labels[522]]


def test_light_and_dark(browser, show):
    def brightness(dark):
        show(names(), dark=dark)
        style = "getComputedStyle(document.body)"
        colours = browser.run(f"[{style}.backgroundColor, {style}.color]")
        return [sum(map(int, colour[4:-1].split(","))) / 765 for colour in colours]

    (paper, ink), (dark_paper, dark_ink) = brightness(False), brightness(True)
    assert max(ink, dark_paper) < 0.2 and min(paper, dark_ink) > 0.8


def test_a_text_is_shown_as_it_was_written(browser, show):
    text = AnnotatedText("See Dorvik-Elvan (north).", [AnnotatedSpan(4, 7, "LOC")])
    sentences = split([text], Tokenizer())
    labels = LabelIds.of(sentences.labels)
    show(Labelled(sentences, labels, labels))
    shown = ["See DorLOCvik-Elvan (north).", "See DorvikLOC-Elvan (north)."]
    assert browser.texts(".errors dd") == shown
    browser.enter("#errors input", "dorvik")
    assert browser.texts(".errors dd") == shown


def test_precision_against_recall_is_what_each_bias_scores(browser, data, tmp_path):
    model, test = crftag.train(data / "dev.conll", "ner", recall_bias=0.75), data / "test.conll"
    model.save(tmp_path / "m")
    path = tmp_path / "report.html"
    assert run(["eval", "-m", str(tmp_path / "m"), str(test), "--html", str(path)]) == 0
    browser.open(path)
    titles = browser.texts("#recall circle")
    for bias in (-2, 0, 0.75, 4):
        scores = crftag.evaluate(model, test, recall_bias=bias, resamples=0)
        rates = (100 * rate for rate in (scores.precision, scores.recall, scores.f1))
        assert "Bias {}: precision {:.2f}, recall {:.2f}, F1 {:.2f}".format(bias, *rates) in titles
    (in_use,) = browser.texts("#recall circle[r='8']")
    assert in_use.startswith("Bias 0.75:") and browser.texts("#recall b") == ["0.75"]
    places = browser.run(
        "[...document.querySelectorAll('#recall circle')].map(e => e.getBBox())"
        ".map(box => [box.x, box.y])"
    )
    assert places[0][0] < places[-1][0] and places[0][1] < places[-1][1]
    assert browser.complaints() == []
