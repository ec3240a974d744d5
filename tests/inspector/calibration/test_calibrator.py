"""Calibrations from pictures of another camera model, against that model's own truth."""

import json

import cv2
import numpy as np
import pytest

import inspector
from inspector.calibration.calibrator import Calibrator
from inspector.calibration.mapping import Calibration
from inspector.errors import InspectorError
from tests.support.targets import Camera, chessboard

CAMERA = Camera()
CLOSE = Camera(view_mm=220)  # the sheet fills its view
PLACES = [(0, 0, 3), (-0.6, -0.6, -8), (0.6, 0.6, 5), (0.6, -0.6, 90), (-0.6, 0.6, 170)]


def pictures(camera=CAMERA, places=PLACES, **settings):
    return [camera.photograph(place, **settings).pixels for place in places]


@pytest.fixture(scope="module")
def views():
    return pictures()


@pytest.fixture(scope="module")
def calibration(views):
    return inspector.calibrate(views)


def test_positions_hold_from_corner_to_corner_within_the_error_that_is_given(calibration):
    assert CAMERA.error_percent(calibration) <= calibration.error_percent < 0.2
    assert calibration.largest_correction_mm > 0.03 * CAMERA.view_mm, "a scale alone would be far off"
    assert (calibration.views, calibration.square_mm) == (5, 20)


@pytest.mark.parametrize(
    "camera, square_mm",
    [
        (Camera(view_mm=100, focal=3, lens=(0.9, 0, 0, 0, 0), tilt=(-4, 12, 0)), 5),
        (Camera(view_mm=200, focal=0.8, lens=(-0.3, 0.1, 0, 0, -0.015), tilt=(0, 0, 0), centre=(0.45, 0.53)), 10),
        (Camera(view_mm=600, lens=(0, 0, 0, 0, 0), tilt=(20, 0, 4)), 40),
    ],
)
def test_other_lenses_and_the_size_of_the_squares_from_the_sheet_itself(camera, square_mm):
    found = inspector.calibrate(pictures(camera, [(1.1 * x, 1.1 * y, d) for x, y, d in PLACES], square_mm=square_mm))
    assert found.square_mm == square_mm
    assert camera.error_percent(found) <= min(found.error_percent, 0.25)


def test_one_picture_is_enough_where_the_sheet_fills_it():
    assert CLOSE.error_percent(inspector.calibrate(CLOSE.photograph((0, 0, 2)).pixels)) < 0.25


def test_a_result_within_the_limit_is_taken_once_no_new_view_comes(monkeypatch):
    monkeypatch.setattr("inspector.calibration.calibrator.AIM_PERCENT", 0.0)
    calibrator = Calibrator(line_scan=False, only_still=False)
    calibrator.look(CLOSE.photograph((0, 0, 2)))
    assert calibrator.result is None
    monkeypatch.setattr("inspector.calibration.calibrator.SETTLE_SECONDS", 0.0)
    assert calibrator.result.error_percent < 0.5


def test_several_sheets_in_one_picture():
    camera = Camera((1400, 1000), 680)
    picture = camera.photograph(*[(x, y, 3 * x) for x in (-0.52, 0.52) for y in (-0.52, 0.52)])
    found = inspector.calibrate(picture.pixels)
    assert found.views == 4 and camera.error_percent(found) < 0.25


def test_a_plain_chessboard_needs_only_its_squares_size():
    picture = CLOSE.photograph((0, 0, 1), board=chessboard(19, 14), square_mm=11.5).pixels
    assert CLOSE.error_percent(inspector.calibrate(picture, square_mm=11.5)) < 0.25
    with pytest.raises(InspectorError, match="plain chessboard: give the size"):
        inspector.calibrate(picture)


def test_a_measured_square_replaces_the_printed_size(views, calibration):
    shrunk = inspector.calibrate(views, square_mm=19.4)
    assert shrunk.mm_per_pixel[0] == pytest.approx(0.97 * calibration.mm_per_pixel[0], rel=1e-4)


def test_mirrored_colour_and_deep_pictures_give_the_same_scale(views, calibration):
    changed = [cv2.cvtColor(view[:, ::-1].astype(np.uint16) * 16, cv2.COLOR_GRAY2BGR) for view in views]
    assert inspector.calibrate(changed, bit_depth=12).mm_per_pixel == pytest.approx(calibration.mm_per_pixel, rel=5e-4)


def test_a_sheet_in_one_part_of_the_view_is_refused_but_serves_a_region(views):
    with pytest.raises(InspectorError, match=r"covered \d\d% of the frame.*also at the bottom right"):
        inspector.calibrate(views[1])
    found = inspector.calibrate(views[0], region=(200, 180, 400, 230))
    assert CAMERA.error_percent(found) < 0.25
    assert found.misses((220, 200, 300, 200)) is None
    assert "only in the region 200,180,400,230" in found.misses(None) == found.misses((220, 200, 400, 200))


def test_a_view_of_a_lifted_sheet_is_left_out(views):
    found = inspector.calibrate([*pictures(places=[(0.2, -0.2, 20)], lift=0.02), *views])
    assert found.views == 5 and CAMERA.error_percent(found) < 0.1


def test_a_creased_sheet_is_refused():
    x, y = np.meshgrid(np.arange(800, dtype=np.float32), np.arange(600, dtype=np.float32))
    creased = cv2.remap(CLOSE.photograph((0, 0, 2)).pixels, x + 3 * np.sin(x / 40), y, cv2.INTER_LINEAR)
    with pytest.raises(InspectorError, match="do not fit one flat plane"):
        inspector.calibrate(creased)


def test_a_camera_takes_no_view_of_a_sheet_that_moves():
    calibrator = Calibrator(line_scan=False, only_still=True)
    first, second = (CAMERA.photograph((x, 0, 0)) for x in (0, 0.01))
    calibrator.look(first)
    calibrator.look(second)
    assert not calibrator.sheets and "keep it still" in calibrator.advice
    calibrator.look(second)
    calibrator.look(second)
    assert len(calibrator.sheets) == len(calibrator.outlines()) == 1


@pytest.mark.parametrize(
    "settings, cause",
    [
        ({"board": np.full((80, 80), 200, np.uint8)}, "no target was found: lay it flat"),
        ({"blur": 12}, "blurred"),
        ({"gain": 9}, "glare"),
        ({"gain": 0.03, "noise": 1}, "too dark"),
    ],
)
def test_a_picture_without_a_usable_target_names_the_cause(settings, cause):
    with pytest.raises(InspectorError, match=cause):
        inspector.calibrate(CAMERA.photograph((0, 0, 3), **settings).pixels)


def test_pictures_of_two_sizes_are_refused(views):
    with pytest.raises(InspectorError, match="is 800x500, unlike the pictures before it"):
        inspector.calibrate([views[0], views[1][:500]])


def test_a_line_scan_camera_has_its_own_scale_along_the_web_whichever_way_that_runs():
    """One row of the camera model, over a web that moves 0.4 mm a row. Frames are shorter than a square."""
    camera = Camera((800, 1500), tilt=(0, -7, 1), lens=(-0.25, 0.08, 0, 0, 0), centre=(0.51, 0.5))
    line = camera.on_plane(np.column_stack([np.arange(800) + 0.5, np.full(800, 750)])) @ (1, 1j)
    vars(camera)["plane"] = (line + 0.4j * (np.arange(1500)[:, None] - 750)).astype(np.complex64)
    web = camera.photograph((-0.5, -0.52, 4), (0, 0, -3), (0.5, 0.52, 2)).pixels
    for rows in web, web[::-1]:
        found = inspector.calibrate(np.split(np.ascontiguousarray(rows), 50), line_scan=True)
        assert found.height is None and found.mm_per_pixel[1] == pytest.approx(0.4, rel=1e-3)
        across = found.straight(np.arange(800) + 0.5, 0)[0] * found.mm_per_pixel[0]
        assert np.ptp(across - line.real) < 0.002 * np.ptp(line.real)


def test_the_file_comes_back_whole_and_a_bad_one_names_its_fault(calibration, tmp_path):
    path = tmp_path / "new" / "top.json"
    calibration.save(path)
    assert Calibration.load(path) == calibration
    text, fields = path.read_text(), json.loads(path.read_text())
    for encoding in "utf-8-sig", "utf-16":  # as Notepad and PowerShell save it
        path.write_text(text, encoding)
        assert Calibration.load(path) == calibration
    for content, cause in [
        (text[:200], "is damaged, or is not"),
        ("[" * 50_000, "is damaged, or is not"),
        (json.dumps(fields | {"format": 2}), "newer calibration"),
        (json.dumps(fields | {"mm_per_pixel": [0, 1]}), "damaged: mm_per_pixel"),
        (json.dumps(fields | {"plane": [0] * 8}), "do not fit its frame"),
        (json.dumps(fields | {"lens": [1e300] * 8}), "do not fit its frame"),
        (json.dumps(fields | {"extent": [1e9, 1e9]}), "do not fit its frame"),
    ]:
        path.write_text(content)
        with pytest.raises(InspectorError, match=cause):
            Calibration.load(path)
