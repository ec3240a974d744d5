"""What was set up on the line: whom it is for, what a crash leaves of it, and replaying a recording with it."""

import json
import signal

import pytest

from inspector.errors import InspectorError
from inspector.service.articles import Articles
from inspector.settings.line import LineSettings
from tests.support.feed import wait_until
from tests.support.service import SMALL_CLOTH, select

CLOTH = "sim://?width=320&height=240&mm_per_pixel=1&distortion=0.12&pan=8&defects=0.15&kinds=spot&seed=3"


def until_over(line, job):
    return wait_until(lambda: not (state := line.tell("describe"))[job] and state)


def set_camera(line, **settings):
    return line.tell("set-camera", camera="cam0", settings=settings)["setup"]["cam0"]


def test_inspect_replays_a_recording_with_the_lines_calibration_region_and_model(line, cli):
    line.configure(f"state = '{line.state}'\ncameras.cam0 = {{ source = '{CLOTH}', fps = 20, record = true }}")
    line.expect("frame")
    set_camera(line, region=[40, 0, 240, 240])
    line.tell("calibrate")
    until_over(line, "calibrating")
    with pytest.raises(InspectorError, match="forget that calibration"):
        set_camera(line, motion="area-scan")
    assert "holds only in the region" in set_camera(line, region=None)["calibration_fault"]
    assert set_camera(line, region=[60, 0, 200, 240], offset_across_mm=100)["calibration_fault"] is None
    line.tell("teach", article="a/b", frames=20)
    assert until_over(line, "teaching")["teaching_failed"] is None
    line.tell("sensitivity", sensitivity=0.9)
    line.tell("end-trial", accept=True)
    first = line.expect_next("frame", 3).frame
    line.expect_next("defect", 3, final=True)
    live = line.end(signal.SIGTERM)

    def facts(defects):
        found = [defect for defect in defects if defect["type"] == "defect" and defect["final"]]
        return {(d["frame"], d["score"], d["sensitivity"], d["article"], d["position"]["across_mm"]) for d in found}

    wanted = facts(event.model_dump() for event in select(live, "defect", frame=lambda frame: frame > first))
    for origin in ("--state", line.state), ("--config", line.folder / "line.toml"):
        replay = cli("inspect", line.state / "recordings/cam0", *origin, "--json", status=1)
        assert len(wanted) >= 2 and wanted <= facts(map(json.loads, replay.stdout.splitlines()))


def test_a_teaching_or_calibration_that_did_not_end_is_never_taken_for_done(line, model):
    flags = f"{SMALL_CLOTH}&gain=0.02", "-m", model, "--fps", 20
    line.start(*flags).expect("frame")
    line.tell("teach", article="twill", frames=1000)
    assert line.tell("resume")["teaching_failed"] == "it was given up"
    for command, key in (
        ({"action": "teach", "article": "twill", "frames": 1000}, "teaching"),
        (
            {"action": "calibrate"},
            "calibration",
        ),
    ):
        line.tell(**command)
        line.process.kill()
        line.process.wait()
        line.start(*flags).expect_next("alarm", text=lambda text: "stopped before it was over" in text)
        state = line.tell("describe")
        assert [name for name in ("teaching", "calibration") if state[f"{name}_failed"]] == [key]


def test_a_scale_is_for_the_device_that_it_was_set_for(tmp_path):
    def start(source, earlier=None):
        settings = LineSettings(state=tmp_path, cameras={"cam0": {"source": source}})
        articles = Articles(settings, earlier.progress() if earlier else {})
        return articles, articles.config(articles.choice, "cam0").geometry.mm_per_pixel

    trial, _ = start("sim://")
    trial = trial.with_setup(trial.setup.with_geometry("cam0", {"mm_per_pixel": 0.5}).with_done("cam0", "aim"))
    assert start("sim://?seed=2", trial)[1] == start("roll.mkv", trial)[1] == (0.5, 0.5)

    real, scale = start("genicam://4711", trial)
    assert (scale, real.setup.done["cam0"], real.other_devices) == (None, (), {"cam0": "sim://"})
    real = real.with_setup(real.setup.with_geometry("cam0", {"mm_per_pixel": 0.2}))
    spare, scale = start("genicam://4712", real)
    assert scale is None
    again, scale = start("genicam://4711?Gain=2", spare)
    assert (scale, again.other_devices) == ((0.2, 0.2), {})


def test_a_start_with_another_cameras_name_loses_no_taught_article(tmp_path, model):
    def start(camera, progress):
        return Articles(LineSettings(state=tmp_path, cameras={camera: {"source": "sim://"}}), progress)

    (taught := tmp_path / "twill.model").write_bytes(model.read_bytes())
    renamed = start("top", start("cam0", {}).with_taught("twill", {"cam0": taught}, {}).progress())
    assert (renamed.names, start("cam0", renamed.progress()).names) == ((), ("twill",))
