import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from inspector.service.worker.pacing import drop_late_frames
from inspector_drivers.frames import Frame, Loss


def play(read_seconds, fps=100):
    """Which frames are kept and which lost, when each takes so long to read."""
    now = 0.0

    def frames():
        nonlocal now
        for number, seconds in enumerate(read_seconds):
            now = max(now + seconds, number / fps)
            yield Frame(np.zeros((1, 1), np.uint8), number=number, time=now)

    kept = []
    for taken in drop_late_frames(frames(), fps, lambda: now):
        assert len(kept) == (taken.first_frame if isinstance(taken, Loss) else taken.number)
        kept += [False] * taken.count if isinstance(taken, Loss) else [True]
    return kept


@given(st.lists(st.sampled_from([0, 0.001, 0.05, 2]), max_size=300))
def test_every_frame_is_kept_or_lost_in_order(read_seconds):
    assert len(play(read_seconds)) == len(read_seconds)


def test_a_hiccup_costs_nothing_and_a_stall_costs_its_length():
    assert all(play([0] * 10 + [0.5] + [0] * 300))
    assert 198 <= play([0] * 10 + [2.0] + [0] * 300).count(False) <= 200


def test_a_reader_at_a_third_of_the_pace_keeps_a_third_to_the_end():
    kept = play([0.03] * 3000)
    assert 0.3 < np.mean(kept[1500:]) < 0.37
