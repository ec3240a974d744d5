"""Calibrating a camera of the running service."""

import json
import signal

import pytest

from inspector.calibration.mapping import Calibration
from inspector.errors import InspectorError
from inspector_drivers.simulator import open_simulator
from tests.support.feed import wait_until
from tests.support.service import select

CLOTH = "sim://?width=320&height=240&mm_per_pixel=1&distortion=0.12&pan=8&defects=1&kinds=spot&seed=3"
AREA = "sim://?height=240&mm_per_pixel=1&distortion=0.03&tilt=3&motion=area-scan&defects=0"


def test_a_calibration_corrects_positions_and_outlives_a_restart_and_a_backup(line, model, cli, tmp_path):
    flags = CLOTH, "-m", model, "--fps", 20, "--mm-per-pixel", 3
    line.start(*flags).expect("frame")
    service = "--state", line.state, "--feed", line.endpoint
    reply = cli("control", "calibrate", "-o", tmp_path / "own.json", "--json", *service)
    calibration = json.loads(reply.stdout)
    assert calibration["mm_per_pixel"] == pytest.approx([1, 1], rel=0.003)
    assert Calibration.load(tmp_path / "own.json").model_dump(mode="json") == calibration

    seen = len(line.messages)
    line.expect_next("defect", 4, final=True)
    simulator = open_simulator(CLOTH)
    for defect in line.heard("defect", seen, final=True)[1:]:
        found = defect.position.across_mm + defect.position.width_mm / 2
        middles = [each.defect.across_mm + each.defect.width_mm / 2 for each in simulator.truth(defect.frame)]
        assert min(abs(middle - found) for middle in middles) < 2.5
    events = line.end(signal.SIGTERM)
    assert select(events, "settings", camera="cam0", changes={"calibration": calibration})
    assert select(events, "gap", reason="the camera was being calibrated")

    cli("backup", "-o", tmp_path / "copy", "--state", line.state)
    line.state = tmp_path / "copy"
    line.client = type(line.client)(line.endpoint, state=line.state, timeout=60)
    line.start(*flags)
    scale = line.tell("describe")["scales"]["cam0"]
    assert (scale["mm_per_pixel"], scale["calibration"]["views"]) == (calibration["mm_per_pixel"], calibration["views"])
    assert line.tell("calibrate", forget=True)["scales"]["cam0"] == {"mm_per_pixel": [3, 3], "calibration": None}


def test_a_calibration_that_sees_no_target_says_so_and_can_be_given_up(line, model):
    line.start("sim://?width=256&height=128&gain=0.02", "-m", model, "--fps", 20).expect("frame")
    with pytest.raises(InspectorError, match="no camera 'side'"):
        line.tell("calibrate", camera="side")
    line.tell("calibrate")
    wait_until(lambda: "too dark" in line.tell("describe")["calibrating"]["advice"])
    for action in "start-roll", "pause", "calibrate":
        with pytest.raises(InspectorError, match="is being calibrated"):
            line.tell(action)
    state = line.tell("resume")
    assert (state["calibrating"], state["scales"]) == (None, {})
    assert state["calibration_failed"] == "it was given up"
    assert line.tell("set-camera", camera="cam0", settings={"mm_per_pixel": 1})["calibration_failed"] is None
    line.tell("start-roll")
    with pytest.raises(InspectorError, match="is open"):
        line.tell("calibrate")


def test_one_of_two_cameras_is_calibrated_in_its_region_and_inspects_no_frame_of_another_size(line, model):
    def settings(width):
        return f"""
            cameras.top = {{ source = "{AREA}&width={width}", fps = 10, region = [40, 0, 240, 240] }}
            cameras.side = {{ source = "sim://?width=256&height=128", fps = 5 }}
            articles.cloth.model = '{model}'
        """

    line.configure(settings(320)).expect("frame", camera="top")
    with pytest.raises(InspectorError, match="say which camera"):
        line.tell("calibrate")
    line.tell("calibrate", camera="top")
    state = wait_until(lambda: not (state := line.tell("describe"))["calibrating"] and state)
    assert (list(state["scales"]), state["calibration_failed"]) == (["top"], None)
    assert state["setup"]["top"]["geometry"]["calibration"]["region"] == [40, 0, 240, 240]
    line.expect_next("frame", camera="top", verdict="good")
    assert not select(line.end(signal.SIGTERM), "gap", camera="side", reason="the camera was being calibrated")
    reason = "the frame is 400x240, and the calibration is for frames of 320x240: calibrate again"
    line.configure(settings(400)).expect("frame", verdict="uninspected", reason=reason)
