"""Threads change neither the order of results nor how much is read ahead."""

import threading
import weakref
from itertools import islice
from queue import Queue

import pytest

from crftag.tagging.threads import in_order

MODES = pytest.mark.parametrize(("threads", "live"), [(1, False), (3, False), (3, True)])


@MODES
@pytest.mark.parametrize("count", [0, 1, 2, 50])
def test_results_come_in_order(threads, live, count):
    assert list(in_order(str, range(count), threads, live)) == [str(n) for n in range(count)]


@pytest.mark.parametrize("live", [False, True])
def test_items_are_worked_on_together(live):
    meeting = threading.Barrier(2, timeout=20)
    results = list(in_order(lambda n: meeting.wait() if n else -1, range(3), 2, live))
    assert sorted(results) == [-1, 0, 1]


@MODES
@pytest.mark.parametrize("failing", ["reading", "working"])
def test_an_error_comes_after_the_results_before_it(threads, live, failing):
    def share(n):
        return 60 // (5 - n)

    steps = (int, map(share, range(9))) if failing == "reading" else (share, range(9))
    results = []
    with pytest.raises(ZeroDivisionError):
        results.extend(in_order(*steps, threads, live))
    assert results == [12, 15, 20, 30, 60]


@MODES
def test_little_is_read_ahead(threads, live):
    drawn = []
    items = (drawn.append(n) or n for n in range(300))
    assert max(len(drawn) - n for n in in_order(int, items, threads, live)) <= threads + 2


@pytest.mark.parametrize("threads", [1, 3])
def test_a_live_result_does_not_wait_for_the_next_item(threads):
    questions = Queue()
    answers = in_order(str, iter(lambda: questions.get(timeout=20), None), threads, live=True)
    for n in range(6):
        questions.put(n)
        assert next(answers) == str(n)
    questions.put(None)
    assert list(answers) == []


@MODES
def test_no_early_item_is_kept(threads, live):
    freed = [threading.Event() for _ in range(200)]

    def items():
        for number in range(200):
            item = threading.Event()
            item.number = number
            weakref.finalize(item, freed[number].set)
            yield item

    results = in_order(lambda item: item.number, items(), threads, live)
    assert list(islice(results, 100)) == list(range(100))
    # A worker holds its item a moment past its result, which on a busy machine may be long.
    assert freed[0].wait(20) and freed[1].wait(20)
