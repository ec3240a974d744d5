"""Every frame is a verdict or lies in a gap."""

import random

import pytest

from inspector.pipeline.verdict import Verdict
from inspector.roll.ledger import Ledger
from inspector.tracking.accounting import FrameAccounting
from inspector.tracking.geometry import Geometry
from inspector.tracking.parts import MOST_LOST_PARTS
from inspector.tracking.tracker import Tracker
from inspector_drivers.frames import Loss
from tests.support.webs import box, of_type, track, verdict


def result(frame, kind):
    if kind == "lost":
        return Loss(frame, 1, frame, frame, kind, "sim://")
    outcome, reason = ("good", None) if kind == "good" else ("uninspected", kind)
    return Verdict(frame, frame, "sim://", outcome, 200, 100, reason)


def account(kinds, motion="line-scan"):
    accounting = FrameAccounting(Tracker(Geometry(motion=motion, mm_per_pixel=1)), deliberate=["paused"])
    assert [accounting.enter(result(*each)).frame for each in enumerate(kinds)] == list(range(len(kinds)))
    accounting.add(accounting.tracker.finish())
    accounting.release_gap()
    return accounting.totals, accounting.take()[0]


def test_paused_frames_share_a_gap_and_are_no_fault():
    totals, gaps = account(["good", "paused", "paused", "paused", "black", "black", "good"])
    assert [(gap.first_frame, gap.count, gap.length_mm) for gap in gaps] == [(1, 3, 300), (4, 1, 100), (5, 1, 100)]
    assert (totals.faults, totals.last_fault, totals.events["gap"]) == (2, "black", 3)


@pytest.mark.parametrize("motion", ["line-scan", "parts"])
def test_a_camera_counts_its_gaps_as_their_roll_does(motion):
    totals, events = account(random.Random(1).choices(["good", "paused", "black", "lost"], k=200), motion)
    [roll] = Ledger(events).rolls
    assert totals.gaps == len(roll.gaps) < totals.events["gap"]


@pytest.mark.parametrize("motion", ["line-scan", "parts"])
def test_each_uninspected_frame_lies_in_exactly_one_gap(motion):
    kinds = random.Random(0).choices(["good", "paused", "black", "lost"], k=500)
    totals, events = account(kinds, motion)
    gaps = of_type(events, "gap")
    in_gaps = [gap.first_frame + n for gap in gaps for n in range(gap.count)]
    assert in_gaps == [frame for frame, kind in enumerate(kinds) if kind != "good"]
    assert totals.frames == {"good": kinds.count("good"), "uninspected": len(in_gaps)}
    parts = [(part.frame, part.verdict == "good") for part in of_type(events, "part")]
    assert parts == [(frame, kind == "good") for frame, kind in enumerate(kinds) if motion == "parts"]


def test_paused_parts_still_share_a_gap():
    _, events = account(["paused"] * 3 + ["good"], "parts")
    assert [(gap.first_frame, gap.count) for gap in of_type(events, "gap")] == [(0, 3)]


def test_a_part_follows_its_defects_and_names_them():
    accounting = FrameAccounting(Tracker(Geometry(motion="parts")))
    for number in range(2):
        accounting.enter(verdict(number, [box(10, 10, 5, 5), box(90, 10, 5, 5)]))
        (*defects, part), _ = accounting.take()
        assert len(defects) == 2 and (part.verdict, part.defects) == ("defective", tuple(d.id for d in defects))


@pytest.mark.parametrize(
    ("count", "expected"),
    [(3, [(7, 1), (8, 1), (9, 1)]), (MOST_LOST_PARTS + 1, [(7, MOST_LOST_PARTS + 1)]), (None, []), (0, [])],
)
def test_lost_frames_are_uninspected_parts_where_they_were_counted(count, expected):
    accounting = FrameAccounting(Tracker(Geometry(motion="parts")))
    accounting.enter(Loss(7, count, 1.0, 2.0, "overload", "sim://"))
    gap, *parts = accounting.take()[0]
    assert gap.count == count and [(part.frame, part.count) for part in parts] == expected
    assert all((part.verdict, part.reason) == ("uninspected", "overload") for part in parts)


@pytest.mark.parametrize(
    ("shifts", "are_parts"),
    [
        ([None, (0, 0), None, (0, 0)], True),
        ([None, (0, 0), (0, 0)], False),  # a web at rest looks the same
        ([None, (0, 50), (0, 50), None, None], False),
    ],
)
def test_with_no_motion_set_frames_are_parts_once_two_do_not_overlap(shifts, are_parts):
    events = track(verdict(n, [box(10, 10, 5, 5)] * (n == 2), shift=shift) for n, shift in enumerate(shifts))
    parts = [(part.frame, len(part.defects)) for part in of_type(events, "part")]
    assert parts == [(n, int(n == 2)) for n in range(len(shifts)) if are_parts]
