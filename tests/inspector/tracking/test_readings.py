"""From frames' width and shade to readings, alarms and a roll's result. Five frames make a metre."""

from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inspector.pipeline.tolerances import Tolerances
from inspector.pipeline.verdict import WidthAndShade
from inspector.roll.charts import draw_charts
from inspector.roll.ledger import Ledger
from inspector.roll.summary import assess
from inspector.settings.line import LineSettings
from inspector.tracking.edge_pairs import EdgePairs
from inspector.tracking.geometry import Geometry
from inspector.tracking.tracker import Tracker
from tests.support.webs import WIDTH, of_type, track, verdict

WIDE = {"width_mm": 360, "width_tolerance_mm": (2, 10)}


def frame(number, light=0.0, edges=(20, 380), **tolerances):
    thirds = tuple((value, 0.0, 0.0) for value in (light if isinstance(light, tuple) else (light,) * 3))
    measured = WidthAndShade((*edges, None, None), thirds + (None,) * 3, False, Tolerances(**tolerances).limits(0))
    return verdict(number, measured=measured)


def roll_of(metres, **tolerances):
    """The events of a roll, given each metre's (light, edges)."""
    return track((frame(n, *metres[n // 5], **tolerances) for n in range(5 * len(metres))), motion="line-scan")


def summary_of(events):
    return assess(Ledger(events).rolls[0]).summary


def alarms_of(events):
    return [(alarm.kind, alarm.state, alarm.along_mm, alarm.length_mm) for alarm in of_type(events, "alarm")]


def test_a_stretch_that_hovers_at_the_limit_is_one_alarm_with_an_end():
    events = roll_of([(light,) for light in [0] * 3 + [-6, -5, -6, -5, -5, -7] + [0] * 6])
    assert alarms_of(events) == [("shade", "raised", 3000, None), ("shade", "ended", 3000, 6000)]
    summary = summary_of(events)
    assert (summary.alarms, summary.shade.darkest, summary.shade.outside_mm) == (1, -7, 3000)
    assert summary.grade.result == "pass" and summary.grade.reason.endswith("Out of tolerance: shade on 3.0 m.")


def test_one_odd_frame_moves_nothing():
    events = track(
        [frame(n, -20.0, (90, 380), **WIDE) if n == 7 else frame(n, **WIDE) for n in range(15)], motion="line-scan"
    )
    assert {(reading.middle.dl, reading.width_mm) for reading in of_type(events, "reading")} == {(0, 360)}


def test_sides_are_compared_with_the_centre():
    events = roll_of([((-0.8, 0.8, 0.8),)], shade=1, side_to_centre=1.5)
    (alarm,) = of_type(events, "alarm")
    assert "darker on the left than in the middle" in alarm.text and summary_of(events).shade.side_to_centre == 1.6


@pytest.mark.parametrize(
    ("metre", "tolerances", "result"),
    [
        ((0, (21, 379)), WIDE, "pass"),
        ((0, (21, 378)), WIDE, "fail"),
        ((0, (14, 385)), WIDE, "fail"),
        ((0, (21, 378)), WIDE | {"fails_roll": False}, "pass"),
        ((0, (None, 378)), WIDE, "incomplete"),
        ((0, (None, 378)), {}, "pass"),
        ((-2,), {"shade": 1.5}, "fail"),
        ((-9,), WIDE, "pass"),
    ],
)
def test_only_the_tolerances_that_an_article_gives_decide_a_roll(metre, tolerances, result):
    assert summary_of(roll_of([(0,)] * 5 + [metre] * 5, **tolerances)).grade.result == result


@pytest.mark.parametrize(
    ("camera", "tolerances", "message"),
    [
        ({"mm_per_pixel": 1}, {"width_mm": 900}, "width_mm and width_tolerance_mm together"),
        ({}, WIDE, "millimetres need cameras.top.mm_per_pixel"),
        ({"mm_per_pixel": 1, "motion": "parts"}, WIDE, "no effect on separate parts"),
        ({}, {"shade": True}, "valid number"),
    ],
)
def test_tolerances_that_cannot_work_are_refused(camera, tolerances, message):
    article = {"model": __file__, "tolerances": tolerances}
    with pytest.raises(ValueError, match=message):
        LineSettings.model_validate({"cameras": {"top": {"source": "sim://", **camera}}, "articles": {"a": article}})


def roll_of_two_articles(metre, first, second, roll="R"):
    """Five good metres under the first tolerances, and five such metres under the second."""
    frames = (frame(n, **first) if n < 25 else frame(n, *metre, **second) for n in range(50))
    return [event.model_copy(update={"roll": roll}) for event in track(frames, motion="line-scan")]


@pytest.mark.parametrize(
    ("metre", "first", "second", "result"),
    [
        ((0, (20, 370)), WIDE, {}, "fail"),
        ((0, (20, None)), WIDE, {}, "incomplete"),
        ((-3,), {"shade": 2}, {"shade": 4}, "fail"),
        (((1.5, 0, 0),), {"side_to_centre": 1}, {}, "fail"),
        ((0,), WIDE, WIDE | {"width_mm": 300}, "pass"),
    ],
)
def test_a_roll_keeps_the_tolerances_that_it_began_with(metre, first, second, result):
    summary = summary_of(roll_of_two_articles(metre, first, second))
    assert summary.grade.result == result
    assert (summary.width.nominal_mm, summary.shade.limit) == (first.get("width_mm"), first.get("shade", 5.5))


def test_material_outside_any_roll_has_the_tolerances_in_force():
    assert not summary_of(roll_of_two_articles((0, (20, 370)), WIDE, {}, roll=None)).width.outside_mm


def test_parts_have_shade_and_no_width():
    events = track([frame(n, -8.0) for n in range(3)], motion="parts")
    (reading,) = of_type(events, "reading")
    assert (reading.width_mm, reading.along_mm, reading.last_frame) == (None, None, 2)
    assert alarms_of(events) == [("shade", "raised", None, None)]


def test_a_web_that_runs_sideways_has_its_edges_at_the_top_and_bottom():
    measured = WidthAndShade((None, None, 10, 190), (None,) * 3 + ((1, 0, 0),) * 3, False, Tolerances().limits(0))
    events = track([verdict(0, measured=measured)], motion="line-scan", enters="left", mm_per_pixel=(2, 1))
    assert [(reading.width_mm, reading.left.dl) for reading in of_type(events, "reading")] == [(360, 1)]


def test_no_reading_spans_material_that_was_not_inspected():
    frames = [verdict(n, outcome="uninspected") if 1010 <= n < 1020 else frame(n) for n in range(1100)]
    readings = of_type(track(frames, motion="line-scan"), "reading")
    assert sum(reading.length_mm for reading in readings) == 218_000


def test_an_even_roll_gives_few_readings_and_its_chart_still_shows_one_narrow_metre():
    events = roll_of([(0, (25, 380)) if metre == 1500 else (0,) for metre in range(2000)])
    assert len(of_type(events, "reading")) < 300
    width, _ = draw_charts(Ledger(events).rolls[0].readings, (0, 2e6), "mm")
    assert [(cell, value) for cell, value in enumerate(width.lines["width"]) if value != 360] == [(225, 355)]


@settings(max_examples=15)
@given(st.lists(st.tuples(st.floats(-8, 8), st.integers(1, 40)), min_size=1, max_size=6))
def test_readings_cover_the_roll_once_and_stay_near_each_metre(stretches):
    lights = [light for light, metres in stretches for _ in range(metres)]
    events = roll_of([(light,) for light in lights])
    readings, states = of_type(events, "reading"), [alarm.state for alarm in of_type(events, "alarm")]
    assert all(a.along_mm + a.length_mm == b.along_mm for a, b in pairwise(readings))
    seen = [reading.middle.dl for reading in readings for _ in range(round(reading.length_mm / 1000))]
    assert seen == pytest.approx(lights, abs=1)
    assert summary_of(events).shade.outside_mm == 1000 * sum(abs(light) > 5.5 for light in lights)
    assert states == (["raised", "ended"] * len(states))[: len(states)]


def side_by_side(lag, offset=WIDTH):
    """The events of two cameras over a web that wanders, and is 6 mm narrower from 4 to 6 m. The right one lags."""
    pairs, tolerances = EdgePairs(), {"width_mm": 760, "width_tolerance_mm": 3}
    left, right = (
        Tracker(Geometry(motion="line-scan", mm_per_pixel=1, offset_across_mm=across), name, edge_pairs=pairs)
        for name, across in (("left", 0), ("right", offset))
    )
    calls = [(n, left, frame(n, -1.0, (20 + n // 5, None), **tolerances)) for n in range(70)]
    calls += [
        (n + lag, right, frame(n, 1.0, (None, 380 + n // 5 - 6 * (20 <= n < 30)), **tolerances)) for n in range(70)
    ]
    events = left.start_roll("R") + right.start_roll("R")
    for _, tracker, result in sorted(calls, key=lambda call: call[0]):
        events += tracker.observe(result)
    return events + left.finish() + right.finish()


@pytest.mark.parametrize("lag", [-22, -1, 0, 1, 22])
def test_two_cameras_with_one_edge_each_give_one_width(lag):
    events = side_by_side(lag)
    summary = summary_of(events)
    assert (summary.width.least_mm, summary.width.greatest_mm, summary.width.outside_mm) == (754, 760, 2000)
    assert summary.width.measured_mm == 14_000
    assert alarms_of(events) == [("width", "raised", 4000, None), ("width", "ended", 4000, 2000)]
    _, lightness = draw_charts(Ledger(events).rolls[0].readings, (0, 14_000), "mm")
    assert (set(lightness.lines["left"]), set(lightness.lines["right"])) == ({-1}, {1})


def test_cameras_whose_offsets_are_not_set_give_no_width():
    assert summary_of(side_by_side(0, offset=0)).width is None
