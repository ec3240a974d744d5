"""The Teach view, on a loop of ten frames of cloth, with a harmless spot and a faint defect."""

import signal

import cv2
import numpy as np
import pytest
from selenium.webdriver import ActionChains

from inspector.console.serving import serve_console
from inspector_drivers.opening import open_source
from inspector_drivers.options import SourceOptions
from tests.support.service import SMALL_CLOTH, Line, account_for_frames, select, train_model

FRAMES, FPS = 3000, 8  # the test stops the service long before they end
PERIOD, SPOT_FRAME, FAINT_FRAME = 10, 3, 7
WIDTH, HEIGHT, MM_PER_PIXEL = 256, 128, 0.5
FAINT = (150, 40, 40, 40)


def painted(pixels, number):
    darkening = np.zeros(pixels.shape, np.float32)
    x, y, width, height = FAINT
    if number % PERIOD == SPOT_FRAME:
        cv2.circle(darkening, (60, 64), 5, 0.45, -1)
    if number % PERIOD == FAINT_FRAME:
        cv2.line(darkening, (x + 5, y + 5), (x + width - 5, y + height - 5), 0.16, 3)
    return (pixels * (1 - cv2.GaussianBlur(darkening, (0, 0), 1))).astype(np.uint8)


@pytest.fixture
def line(browser, tmp_path):
    (cloth := tmp_path / "cloth").mkdir()
    for frame in open_source(f"{SMALL_CLOTH}&defects=0&seed=3", SourceOptions(frames=PERIOD)):
        cv2.imwrite(str(cloth / f"{frame.number:04}.png"), painted(frame.pixels, frame.number))
    for number in range(PERIOD, FRAMES):
        (cloth / f"{number:04}.png").hardlink_to(cloth / f"{number % PERIOD:04}.png")
    model = train_model(SMALL_CLOTH, tmp_path / "cloth.model")
    with Line(tmp_path) as line:
        yield line.start(cloth, "-m", model, "--fps", FPS, "--motion", "line-scan", "--mm-per-pixel", MM_PER_PIXEL)


def next_verdicts(line):
    """Of the next frames with the spot, and of those with the faint defect."""
    start = line.expect_next("frame", 3).frame
    line.expect("frame", frame=lambda number: number >= start + PERIOD)
    frames = line.heard("frame", frame=lambda number: start <= number < start + PERIOD)
    others = [frame.verdict for frame in frames if frame.frame % PERIOD not in (SPOT_FRAME, FAINT_FRAME)]
    assert set(others) == {"good"}
    return [{frame.verdict for frame in frames if frame.frame % PERIOD == kind} for kind in (SPOT_FRAME, FAINT_FRAME)]


def drag_box(page, x, y, width, height):
    canvas = page.box("#kept-frame")
    scale = min(canvas["width"] / WIDTH, canvas["height"] / HEIGHT)
    corner = round((x - WIDTH / 2) * scale), round((y - HEIGHT / 2) * scale)
    drag = ActionChains(page).move_to_element_with_offset(page.all("#kept-frame")[0], *corner).click_and_hold()
    drag.move_by_offset(round(width * scale), round(height * scale)).release().perform()


def test_a_miss_and_a_false_alarm_are_put_right_and_rolled_back_with_no_frame_lost(page, line):
    assert next_verdicts(line) == [{"defective"}, {"good"}]
    with serve_console(None, line.state, port=0) as url:
        page.get(url)
        spot = line.expect("defect", frame=lambda number: number % PERIOD == SPOT_FRAME, after=len(line.messages))
        page.click(f".crop[data-id='{spot.id}']")
        page.click("#review-dismiss")
        page.until(lambda: page.all(".crop.dismissed"))

        page.click("a[href='#teach']")
        along_mm = (PERIOD + FAINT_FRAME) * HEIGHT * MM_PER_PIXEL
        page.type("#find-place", f"{(along_mm + 20) / 1000}\n")
        page.until_text("#kept-facts", f"frame {PERIOD + FAINT_FRAME} ")
        drag_box(page, *FAINT)
        page.type("#mark-label", "scratch")
        page.click("#mark-submit")
        page.until_text("#mark-note", "counts in roll roll-1")
        mark = line.expect("review", label="scratch").marked
        assert (mark.box.x, mark.box.y, mark.box.width, mark.box.height) == pytest.approx(FAINT, abs=1)
        assert mark.position.along_mm == pytest.approx(along_mm + FAINT[1] * MM_PER_PIXEL, abs=1)

        (line.state / ".retraining-of-a-killed-console").mkdir()
        page.click("#retrain")
        page.until(lambda: page.text("#retrain-progress") and "Retraining" not in page.text("#retrain-progress"))
        assert "is ready" in page.text("#retrain-progress")
        assert "taught defects found 0 of 1 1 of 1" in page.text("#checks")
        assert "dismissed alarms that pass 0 of 1 1 of 1" in page.text("#checks")
        assert "may add a false alarm on about 1 good frame in" in page.text("#remarks")
        line.tell("review", id=spot.id, decision="confirmed")
        page.click("#deploy")
        page.until_text("#model-error", "has since been confirmed")
        line.tell("review", id=spot.id, decision="dismissed")
        page.click("#deploy")
        page.until_text("#model-facts", "retrained-")
        assert next_verdicts(line) == [{"good"}, {"defective"}]

        page.click("#rollback")
        page.click("#rollback-submit")
        page.until_text("#model-facts", "cloth.model")
        assert next_verdicts(line) == [{"defective"}, {"good"}]

    events = line.end(signal.SIGTERM)
    summary = line.expect("roll", state="graded").summary
    assert (summary["defects_by_label"]["scratch"], summary["dismissed"]) == (1, 1)
    assert not select(events, "gap")
    assert account_for_frames(line.messages) == summary["frames"] == len(line.heard("frame"))
    assert not list(line.state.glob(".retraining-*"))
