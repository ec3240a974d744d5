"""`set-camera`: what it changes, what outlives a restart, and that no model inspects a picture it was not taught on."""

import signal

import pytest

from inspector.errors import InspectorError
from inspector.service import losses
from tests.support.feed import wait_until
from tests.support.service import SMALL_CLOTH, Line

CLOTH = f"{SMALL_CLOTH}&defects=0&gain=0.25"  # too dark at the first exposure
REGION = [32, 0, 192, 128]


def set_camera(line, camera="cam0", **settings):
    return line.tell("set-camera", camera=camera, settings=settings)["setup"][camera]


def teach(line, article):
    line.tell("teach", article=article, frames=12)
    state = wait_until(lambda: not (state := line.tell("describe"))["teaching"] and state)
    assert (state["article"], state["teaching_failed"]) == (article, None)
    return state


def brightness(line):
    line.expect_next("frame", 4)
    return line.client.picture("cam0").facts["mean"]


def test_each_article_keeps_its_exposure_and_region_and_inspects_with_no_other(tmp_path):
    with Line(tmp_path) as line:
        line.start(CLOTH, "--fps", 20).expect("frame")
        dark = brightness(line)
        set_camera(line, exposure=2000, gain=6.02, region=REGION)
        assert brightness(line) == pytest.approx(4 * dark, rel=0.05)
        assert not line.heard("camera", state="started")[1:], "these changes need no new process"
        assert set_camera(line, mm_per_pixel=0.5)["geometry"]["mm_per_pixel"] == [0.5, 0.5]
        assert teach(line, "pale")["setup"]["cam0"]["learnt"]["detector"] == "texture"
        line.expect_next("frame", verdict="good")
        assert line.client.picture("cam0").facts["inspected"][0][0] == REGION[:2]
        line.tell("sensitivity", sensitivity=0.9)
        assert line.tell("end-trial", accept=True)["trial"]["accepted"]

        assert set_camera(line, exposure=1500, region=None)["changed"] == ["exposure", "region"]
        line.expect("alarm", kind="model")
        line.tell("step-sensitivity", by=0.05)
        with pytest.raises(InspectorError, match="teach it again"):
            line.tell("end-trial", accept=True)
        line.end(signal.SIGTERM)

        heard = len(line.messages)
        line.start(CLOTH, "--fps", 20).expect_next("frame", 5, reason=losses.UNFIT)
        assert not line.heard("frame", heard, verdict="good")
        assert brightness(line) == pytest.approx(3 * dark, rel=0.05)
        assert not teach(line, "dim")["trial"]["accepted"]

        state = line.tell("article", article="pale")
        camera = state["setup"]["cam0"]
        assert (camera["controls"]["exposure"]["value"], camera["region"], camera["changed"]) == (2000, REGION, [])
        assert (state["sensitivity"], state["trial"]["accepted"]) == (0.9, True)
        assert brightness(line) == pytest.approx(4 * dark, rel=0.05)
        line.expect_next("frame", verdict="good")

        set_camera(line, exposure=1800)
        assert teach(line, "pale")["earlier_models"] == 0, "the earlier model is of another exposure"


def test_what_cannot_be_set_is_refused_with_its_reason_and_changes_nothing(tmp_path, viky):
    with Line(tmp_path) as line:
        line.configure(f"""
            [cameras.cam0]
            source = "{CLOTH}"
            fps = 20
            mm_per_pixel = 0.5
            [cameras.viky]
            source = "genicam://0?PixelFormat=Mono8"
            producers = ['{viky}']
        """)
        line.expect("frame", camera="cam0")
        line.expect("frame", camera="viky")
        before = line.tell("describe")["setup"]
        assert (before["viky"]["controls"], before["cam0"]["fixed"]) == ({}, ["mm_per_pixel"])
        for camera, settings, reason in [
            ("viky", {"exposure": 100}, "viky has no exposure"),
            ("viky", {"mm_per_count": 0.1, "motion": "line-scan"}, "mm_per_count needs mm_per_pixel"),
            ("viky", {"mm_per_pixel": -1}, "greater than 0"),
            ("cam0", {"mm_per_pixel": 1}, "given by line.toml or a flag"),
            ("cam0", {"mm_per_second": 100}, "line-scan or area-scan"),
            ("cam0", {"exposure": 1e9}, "takes 10 to 20000 us"),
            ("cam0", {"gain": "much"}, "should be a number"),
            ("cam0", {"exposure": 500, "region": [200, 0, 100, 100]}, "does not lie inside the frame"),
            ("cam0", {"region": [0, 10, 100, 100]}, "must span the frame's whole length"),
            ("viky", {"region": [0, 0, 100, 400]}, "needs the motion"),
            ("cam9", {"gain": 1}, "no camera 'cam9'"),
        ]:
            with pytest.raises(InspectorError, match=reason):
                set_camera(line, camera, **settings)
        line.tell("start-roll", roll="R-1")
        with pytest.raises(InspectorError, match="end it before"):
            set_camera(line, gain=1)
        assert line.tell("describe")["setup"] == before

        line.tell("end-roll")
        assert set_camera(line, "viky", motion="parts")["geometry"]["motion"] == "parts"
        line.expect_next("part", camera="viky")
        set_camera(line, "viky", region=[10, 10, 100, 100])
        set_camera(line, "viky", motion="line-scan")
        line.expect_next("frame", camera="viky", reason=lambda reason: "whole length" in reason)
