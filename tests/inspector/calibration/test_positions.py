"""What the tracker and the rules make of a calibration, against the simulator's true places."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import inspector
from inspector.errors import InspectorError
from inspector.pipeline.previous import shift_from
from inspector.pipeline.verdict import Verdict
from inspector.tracking.geometry import Geometry
from inspector.tracking.tracker import Tracker
from inspector_drivers.simulator import Defect, Simulator, parse_scene
from tests.support.targets import Camera
from tests.support.webs import box, rule_set, verdict

LINE = "sim://?distortion=0.15&pan=10&defects=0"
AREA = "sim://?distortion=0.15&pan=6&tilt=-10&motion=area-scan&overlap=0.6&defects=0"
VIEW_MM = 300


@cache
def calibration_of(address):
    return inspector.calibrate(address)


def track(simulator, geometry, frames):
    """The events of a perfect detector, with the motion measured from the pictures."""
    tracker, previous = Tracker(geometry), None
    events = tracker.start_roll("roll")
    for frame in map(simulator.frame, range(frames)):
        boxes = tuple(box(seen.x, seen.y, seen.width, seen.height) for seen in simulator.truth(frame.number))
        shift = shift_from(previous, frame, geometry.measures_motion, geometry.calibration)
        events += tracker.observe(Verdict.of(frame, outcome="defective" if boxes else "good", boxes=boxes, shift=shift))
        previous = frame
    return events + tracker.finish()


@pytest.mark.parametrize("address", [LINE, AREA])
def test_each_defect_is_sent_once_at_its_true_place_and_size(address):
    scene = parse_scene(address)
    left, top = Simulator(scene).corner_mm
    placed = [Defect("spot", left + 2 + 62 * (n % 5), top + 3 + 47 * n, 6, 6) for n in range(15)]
    simulator = Simulator(replace(scene, placed=placed))
    events = track(simulator, Geometry(calibration=calibration_of(address), motion=scene.motion), 10)
    found = sorted((e.position for e in events if e.type == "defect" and e.final), key=lambda each: each.along_mm)
    assert not [event for event in events if event.type in ("gap", "alarm")]
    for position, true in zip(found, placed, strict=True):
        place = left + position.across_mm, top + position.along_mm, position.width_mm, position.length_mm
        assert place == pytest.approx((true.across_mm, true.along_mm, 6, 6), abs=0.005 * VIEW_MM)


@pytest.mark.parametrize("enters", [None, "right"])
def test_a_sideways_web_is_placed_truly_under_a_camera_that_leans_both_ways(enters):
    camera, step_mm = Camera(view_mm=220, tilt=(12, 12, 0)), 50
    calibration = inspector.calibrate(camera.photograph((0, 0, 2)).pixels)
    geometry = Geometry(calibration=calibration, motion="area-scan", enters=enters)
    assert Geometry(**geometry.model_dump()) == geometry
    assert Geometry(calibration=geometry.calibration).calibration.plane == pytest.approx(calibration.plane)
    before, after = camera.on_plane([(390, 300), (410, 300)]) @ (1, 1j)
    forward = (after - before) / abs(after - before)  # the web runs along the middle row

    def seen(place):
        """The pixel of a place that is given along and across the web."""
        return camera.project([((place * forward).real, (place * forward).imag)])[0]

    shift = tuple(np.subtract(*(geometry.straight(*seen(place)) for place in (step_mm, 0))))
    spots, tracker = [200 - 55j, 200 + 55j, 225 + 0j], Tracker(geometry)
    events = tracker.start_roll("roll")
    for number in range(8):
        places = [seen(spot - number * step_mm) for spot in spots if abs(spot.real - number * step_mm) < 80]
        boxes = tuple(box(round(x) - 4, round(y) - 4, 8, 8) for x, y in places)
        events += tracker.observe(verdict(number, boxes, width=800, height=600, shift=shift if number else None))
    positions = [event.position for event in events + tracker.finish() if event.type == "defect" and event.final]
    found = [complex(at.along_mm + at.length_mm / 2, at.across_mm + at.width_mm / 2) for at in positions]
    assert np.subtract(found, found[0]) == pytest.approx(np.subtract(spots, spots[0]), abs=0.002 * camera.view_mm)


def test_the_webs_width_is_true_through_the_lens():
    simulator, geometry = Simulator(parse_scene(f"{LINE}&margin=90")), Geometry(calibration=calibration_of(LINE))
    tracker, edges = Tracker(geometry), tuple(map(round, simulator.edges(0)))
    tracker.observe(Verdict.of(simulator.frame(0), outcome="good", edges=edges))
    assert tracker.material_mm == pytest.approx((45, 230), abs=0.6)
    assert abs((edges[1] - edges[0]) * geometry.mm_per_pixel[0] - 230) > 5


def test_rules_judge_the_size_and_zone_on_the_material():
    calibration = calibration_of(LINE)
    sizes, zone = (
        rule_set(rule, mm_per_pixel=calibration.mm_per_pixel, calibration=calibration)
        for rule in ({"action": "reject", "over_mm": 10}, {"action": "ignore", "across_mm": (0, 150)})
    )
    assert [sizes.action_on_box(box(x, 50, 19, 5), 640, 480) for x in (5, 300)] == ["reject", "log"]
    middle = Simulator(parse_scene(f"{LINE}&margin=300")).edges(0)[0]  # where 150 mm is seen
    assert abs(middle - 300) > 10
    assert [zone.action_on_box(box(round(middle) + x, 50, 5, 5), 640, 480) for x in (-7, -3)] == ["ignore", "reject"]


def test_a_calibration_replaces_the_typed_scale_and_must_suit_the_motion():
    line, area = calibration_of(LINE), calibration_of(AREA)
    geometry = Geometry.of(calibration=line, mm_per_pixel=9, offset_across_mm=5).for_source("parts")
    assert (geometry.mm_per_pixel, geometry.motion) == (line.mm_per_pixel, "line-scan")
    with pytest.raises(InspectorError, match="calibrate again with --motion line-scan"):
        Geometry(calibration=area).for_source("line-scan")
    with pytest.raises(InspectorError, match="line-scan camera's, and the motion is parts"):
        Geometry.of(calibration=line, motion="parts")
