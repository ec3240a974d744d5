import queue
import random
import threading
import time
from itertools import count

import numpy as np
import pytest

from inspector.pipeline.parallel import RESULTS_PER_THREAD, map_frames
from inspector_drivers.frames import Frame, Loss


def frame(number):
    return Frame(np.zeros((1, 1), np.uint8), number=number)


def numbers(frame, previous):
    time.sleep(random.Random(frame.number).random() / 1000)
    return frame.number, previous and previous.number


@pytest.mark.parametrize("threads", [1, 4])
def test_results_come_in_order_each_with_the_last_delivered_frame(threads):
    loss = Loss(2, 1, 0, 0, "damaged")
    results = list(map_frames(numbers, [frame(0), frame(1), loss, *map(frame, range(3, 60))], threads))
    assert results == [(0, None), (1, 0), loss, (3, 1), *((n, n - 1) for n in range(4, 60))]


def test_threads_work_at_the_same_time():
    meeting = threading.Barrier(3, timeout=60)
    assert sorted(map_frames(lambda *_: meeting.wait(), map(frame, range(3)), 3)) == [0, 1, 2]


def test_a_result_does_not_wait_for_the_next_frame():
    camera = queue.SimpleQueue()
    results = map_frames(numbers, iter(camera.get, None), 3)
    camera.put(frame(0))
    assert next(results) == (0, None)
    camera.put(None)
    assert list(results) == []


@pytest.mark.parametrize("failing", ["source", "work"])
def test_an_error_is_raised_in_its_place(failing):
    def fail_at_five(number, stage):
        if number == 5 and stage == failing:
            raise OSError(stage)
        return number

    source = (frame(fail_at_five(number, "source")) for number in count())
    results = map_frames(lambda frame, _: fail_at_five(frame.number, "work"), source, 3)
    assert [next(results) for _ in range(5)] == [0, 1, 2, 3, 4]
    with pytest.raises(OSError, match=failing):
        next(results)


def test_reading_ahead_is_bounded_and_ends_with_the_reader():
    before, source = set(threading.enumerate()), count()
    results = map_frames(numbers, map(frame, source), 2)
    next(results)
    results.close()
    for thread in set(threading.enumerate()) - before:
        thread.join(60)
        assert not thread.is_alive()
    assert next(source) <= 2 * RESULTS_PER_THREAD + 1
