"""Which frames belong together, and what passed uninspected."""

from dataclasses import replace
from itertools import pairwise
from operator import itemgetter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.errors import InspectorError
from inspector.tracking.geometry import Geometry
from inspector.tracking.tracker import Tracker
from inspector_drivers.frames import Loss
from tests.support.webs import HEIGHT, WIDTH, box, filmed, finals, of_type, places, scanned, timeless, track, verdict

SPOT = box(30, 40, 10, 10)


def black(number, **fields):
    return verdict(number, outcome="uninspected", reason="the frame is black", **fields)


def gaps(events):
    return [(gap.first_frame, gap.count, gap.along_mm, gap.length_mm) for gap in of_type(events, "gap")]


def test_each_defect_of_a_part_is_sent_once_and_at_once():
    tracker = Tracker(Geometry(motion="parts"))
    batches = [tracker.observe(verdict(number, [SPOT], shift=(0, 0))) for number in range(3)]
    assert [(defect.frame, defect.final, part.frame) for defect, part in batches] == [(n, True, n) for n in range(3)]
    assert tracker.finish() == []


@given(st.lists(st.sampled_from(["good", "spot", "edge", "black", "lost"]), max_size=8), st.sampled_from([None, 0.5]))
def test_frames_that_do_not_overlap_give_the_events_of_parts(kinds, mm_per_pixel):
    makers = {
        "good": verdict,
        "spot": lambda number: verdict(number, [SPOT]),
        "edge": lambda number: verdict(number, [box(5, 0, 4, HEIGHT), SPOT]),
        "black": black,
        "lost": lambda number: Loss(number, 1, 0, 0, "damaged"),
    }
    results = [makers[kind](number) for number, kind in enumerate(kinds)]
    parts, undecided = (
        timeless(
            [event.model_dump() for event in track(results, motion=motion, mm_per_pixel=mm_per_pixel)], "id", "defects"
        )
        for motion in ("parts", None)
    )
    if not any({"black", "lost"}.isdisjoint(pair) for pair in pairwise(kinds)):  # nothing has shown them to be parts
        parts = [event for event in parts if event["type"] != "part"]
    assert sorted(parts, key=itemgetter("type")) == sorted(undecided, key=itemgetter("type"))


def test_a_first_part_does_not_wait_for_ever_for_the_second():
    tracker = Tracker()
    assert tracker.observe(verdict(0, [SPOT])) == []
    assert [defect.final for defect in tracker.flush()] == [True]


def test_two_photographs_of_one_sample_do_not_make_a_web():
    shifts = [None, (50, 20), (-20, 60), None, None, None]
    events = track([verdict(n, [SPOT] * (n > 3), shift=shift) for n, shift in enumerate(shifts)])
    assert [defect.final for defect in of_type(events, "defect")] == [True, True]
    assert events[-1].length_mm is None


def test_a_part_in_a_fixture_does_not_inherit_an_earlier_parts_defect():
    results = [verdict(n, [SPOT] * (n != 2), shift=(0, 0) if n else None) for n in range(4)]
    assert [defect.frame for defect in finals(track(results))] == [0, 3]


def test_a_web_that_starts_at_rest():
    defects = [(30, 40, 10, 10), (90, 150, 5, 300)]
    assert places(track(filmed(defects, [0, 0, 0, *range(0, 500, 40)]))) == defects


def test_line_scan_gaps_have_a_place_and_a_length():
    results = [Loss(0, 2, 0, 0, "overload"), verdict(2), black(3), Loss(4, 3, 0, 0, "overload"), verdict(7, [SPOT])]
    events = track(results, motion="line-scan")
    assert gaps(events) == [(0, 2, None, None), (3, 1, 600, 200), (4, 3, 800, 600)]
    assert places(events) == [(30, 1440, 10, 10)]
    assert (events[-1].length_mm, events[-1].frames) == (1600, 8)


def test_a_loss_of_unknown_size_has_no_length_until_the_encoder_gives_it():
    results = [verdict(0, encoder=0), Loss(1, None, 0, 1, "the camera was lost"), verdict(1, encoder=5000)]
    assert gaps(track(results, motion="line-scan", mm_per_count=1)) == [(1, None, 200, None), (1, 0, 200, 4800)]


def test_overlap_covers_a_few_black_frames_but_not_many():
    defects = [(30, 1500, 10, 10)]
    for dark, expected in [({5}, 0), (set(range(5, 15)), 15 * 50 - (4 * 50 + HEIGHT))]:
        results = [
            black(v.frame, encoder=v.encoder) if v.frame in dark else v for v in filmed(defects, range(0, 1600, 50))
        ]
        events = track(results, mm_per_count=1)
        assert {gap.first_frame for gap in of_type(events, "gap")} == dark
        assert sum(gap.length_mm for gap in of_type(events, "gap")) == expected
        assert places(events) == defects


def test_a_web_too_fast_for_the_camera_leaves_gaps():
    events = track(filmed([], [0, 150, 400, 550]), mm_per_count=1)
    assert gaps(events) == [(2, 0, 350, 50)]


def test_unmeasured_motion_is_announced_once_and_assumes_the_last_speed():
    defects = [(30, 900, 10, 10)]
    results = [replace(v, shift=None) if 8 < v.frame < 20 else v for v in filmed(defects, range(0, 1200, 50))]
    events = track(results, motion="area-scan")
    assert [(alarm.kind, "frame 9" in alarm.text) for alarm in of_type(events, "alarm")] == [("motion", True)]
    assert gaps(events) == [(9, 0, 600, None)]
    assert places(events) == defects


def test_motion_that_was_never_measured_gives_no_position_and_no_length():
    events = track([verdict(n, [SPOT] * (n > 0)) for n in range(3)], motion="area-scan")
    assert [defect.position for defect in finals(events)] == [None, None]
    assert events[-1].length_mm is None
    assert [alarm.kind for alarm in of_type(events, "alarm")] == ["motion"]


@pytest.mark.parametrize("motion", [None, "area-scan"])
def test_a_blank_start_is_a_gap_and_is_taken_to_have_moved_at_the_first_known_speed(motion):
    defects = [(30, 700, 10, 10)]
    results = [replace(v, shift=None) if v.frame < 4 else v for v in filmed(defects, range(0, 800, 50))]
    events = track(results, motion=motion)
    assert places(events) == defects
    assert [gap.length_mm for gap in of_type(events, "gap")] == [None]


def test_frames_of_different_lengths():
    results = [verdict(0), verdict(1, height=50), verdict(2, [SPOT])]
    assert places(track(results, motion="line-scan")) == [(30, 290, 10, 10)]


def test_the_rolls_width_is_that_of_the_material():
    ended = track([replace(each, edges=(50, 350)) for each in scanned([], 3)], motion="line-scan")[-1]
    assert (ended.across_mm, ended.width_mm) == (50, 300)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"mm_per_pixel": "0"}, "greater than 0"),
        ({"mm_per_pixel": "nan"}, "mm_per_pixel"),
        ({"mm_per_pixel": "fine"}, "valid number"),
        ({"mm_per_pixel": "1,2,3"}, "ACROSS,ALONG"),
        ({"mm_per_count": 0.1}, "needs mm_per_pixel"),
        ({"mm_per_count": 0.1, "mm_per_second": 3, "mm_per_pixel": 1}, "not both"),
        ({"motion": "line-scan", "mm_per_second": 3, "mm_per_pixel": 1}, "no effect"),
        ({"enters": "top", "motion": "parts"}, "no effect"),
    ],
)
def test_bad_settings_name_their_cause(settings, cause):
    with pytest.raises(InspectorError, match=cause):
        Geometry.of(**settings)


def test_a_setting_wins_over_the_sources_word():
    assert Geometry(motion="line-scan").for_source("parts").motion == "line-scan"
    assert Geometry().for_source("parts").motion == "parts"


@given(st.integers(1, HEIGHT), st.sampled_from([None, "area-scan"]))
def test_frames_that_overlap_by_any_amount_leave_no_gap(step, motion):
    events = track(filmed([], range(0, 60 * step, step)), motion=motion)
    assert (gaps(events), events[-1].length_mm) == ([], 59 * step + HEIGHT)


@pytest.mark.parametrize("enters", ["bottom", "top"])
def test_what_passes_between_the_regions_of_line_scan_frames_is_a_gap(enters):
    frames = [verdict(number, area=(0, 20, WIDTH, 150)) for number in range(3)]
    first = 170 if enters == "bottom" else 180
    assert gaps(track(frames, motion="line-scan", enters=enters)) == [(1, 0, first, 50), (2, 0, first + HEIGHT, 50)]
    lanes = [verdict(number, area=(30, 0, 100, HEIGHT)) for number in range(3)]
    assert gaps(track(lanes, motion="line-scan", enters=enters)) == []


@pytest.mark.parametrize("enters", ["left", "right"])
def test_a_sideways_web_is_graded_by_its_own_width_and_not_the_frames(enters):
    web = (((0, 30), (WIDTH, 30), (WIDTH, 150), (0, 150)),)
    frames = [verdict(number, edges=(0, WIDTH), inspected=web) for number in range(3)]
    end = track(frames, motion="line-scan", enters=enters)[-1]
    assert (end.across_mm, end.width_mm) == (30, 120)


@given(st.lists(st.integers(10, 150), min_size=1, max_size=8), st.integers(0, 100))
def test_a_short_region_covers_the_web_only_while_the_steps_are_shorter(steps, top):
    tops = [0, 50, *(50 + sum(steps[: count + 1]) for count in range(len(steps)))]
    frames = [replace(each, area=(0, top, WIDTH, 100)) for each in filmed([], tops)]
    tracker, unseen, seen = Tracker(Geometry(mm_per_pixel=1, enters="bottom")), [], []
    for frame in frames:
        unseen += [(along, length) for _, _, along, length in gaps(tracker.observe(frame))]
        seen += [placement.inspected_mm for placement in tracker.placements]
    assert unseen == [(a + top + 100, b - a - 100) for a, b in pairwise(tops) if b - a > 101]
    assert seen[-1] == pytest.approx((tops[-1] + top - 1, tops[-1] + top + 100))
