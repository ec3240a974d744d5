from contextlib import closing
from queue import SimpleQueue

import numpy as np

from inspector.feed.messages import moment
from inspector.pipeline.verdict import Verdict
from inspector.reviews.store import frame_name
from inspector.service.protocol import FrameRequest, Storage
from inspector.service.worker import frame_keeper
from inspector_drivers.frames import Frame
from tests.support.rolls import defect

SIZE = 2 * 100 * 100


def keep(folder, numbers, frame_bytes):
    keeper = frame_keeper.FrameKeeper(Storage(folder, 0, folder, 0, 1, folder, frame_bytes, 3 * SIZE, 300), True, print)
    for number in numbers:
        frame = Frame(np.full((100, 100), 4095, np.uint16), 12, number, 1000.0 + number, "camera")
        keeper.add(frame, Verdict.of(frame, outcome="defective", boxes=(defect("a").box,)))
    keeper.close()
    return keeper, sorted(int(path.stem.rpartition("-")[2]) for path in folder.iterdir())


def test_the_oldest_frames_go_first_also_after_a_restart(tmp_path):
    keeper, saved = keep(tmp_path, range(10), int(4.5 * SIZE))
    assert (keeper.oldest, saved) == (7, [6, 7, 8, 9])
    assert np.load(next(tmp_path.iterdir())).max() == 4095 << 4
    saved = keep(tmp_path, [10, 11], int(4.5 * SIZE))[1]
    assert (len(saved), saved[2:]) == (4, [10, 11])


def test_a_flood_of_defects_is_not_all_written(tmp_path, monkeypatch):
    monkeypatch.setattr(frame_keeper, "BURST_BYTES", 5 * SIZE)
    monkeypatch.setattr(frame_keeper, "BYTES_PER_SECOND", 0)
    assert keep(tmp_path, range(50), 100 * SIZE)[1] == list(range(5))


def test_the_last_frames_of_a_flood_stay_in_memory_for_a_review(tmp_path, monkeypatch):
    monkeypatch.setattr(frame_keeper, "BURST_BYTES", 0)
    answers, storage = SimpleQueue(), Storage(tmp_path, 0, tmp_path, 0, 1, tmp_path, 100 * SIZE, 8 * SIZE, 300)
    with closing(frame_keeper.FrameKeeper(storage, True, answers.put)) as keeper:
        for number in range(30):
            frame = Frame(np.full((100, 100), 4095, np.uint16), 12, number, 1000.0 + number, "camera")
            boxes = (defect("a").box,) if number < 3 else ()
            keeper.add(frame, Verdict.of(frame, outcome="defective" if boxes else "good", boxes=boxes))
        for number in range(3):
            keeper.answer(FrameRequest(number, frame_name(moment(1000.0 + number), number), None, (0, 0, 1, 1)))
    assert (keeper.oldest, [answers.get().error is None for _ in range(3)]) == (24, [False, True, True])


def test_near_misses_leave_room_for_the_frames_of_defects(tmp_path, monkeypatch):
    monkeypatch.setattr(frame_keeper, "BURST_BYTES", 6 * SIZE)
    monkeypatch.setattr(frame_keeper, "BYTES_PER_SECOND", 0)
    storage = Storage(tmp_path, 0, tmp_path, 0, 1, tmp_path, 100 * SIZE, 3 * SIZE, 300)
    with closing(frame_keeper.FrameKeeper(storage, True, print)) as keeper:
        for number in range(12):
            frame = Frame(np.full((100, 100), 4095, np.uint16), 12, number, 1000.0 + number, "camera")
            if number < 10:
                keeper.add(frame, Verdict.of(frame, outcome="good"))
                keeper.save(frame_name(moment(frame.time), number))
            else:
                keeper.add(frame, Verdict.of(frame, outcome="defective", boxes=(defect("a").box,)))
    assert sorted(int(path.stem.rpartition("-")[2]) for path in tmp_path.iterdir()) == [0, 1, 2, 10, 11]


def test_memory_fills_at_a_limited_pace_and_unsaved_frames_are_still_shown(tmp_path, monkeypatch):
    monkeypatch.setattr(frame_keeper, "NEW_BYTES_PER_SECOND", SIZE / 1000)
    answers = SimpleQueue()
    storage = Storage(tmp_path, 0, tmp_path, 0, 1, tmp_path, 100 * SIZE, 100 * SIZE, 300)
    keeper = frame_keeper.FrameKeeper(storage, True, answers.put)
    for number in range(5):
        frame = Frame(np.full((100, 100), 4095, np.uint16), 12, number, 1000.0 + number, "camera")
        keeper.add(frame, Verdict.of(frame, outcome="defective", boxes=(defect("a").box,)))
    with closing(keeper):
        keeper.answer(FrameRequest(1, frame_name(moment(1002.0), 2), None, (0, 0, 1, 1)))
        assert (keeper.oldest, answers.get(timeout=30).error) == (4, None)
        assert len(list(tmp_path.glob("*-*.npy"))) <= 1
    assert len(list(tmp_path.iterdir())) == 5
