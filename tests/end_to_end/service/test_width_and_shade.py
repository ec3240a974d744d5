"""Width and shade from the simulator to alarms and reports, live and offline."""

import csv
import json

import cv2
import pytest

from inspector_drivers.simulator import Scene, Simulator
from inspector_models.detector import create_detector
from tests.support.service import select, train_model
from tests.support.webs import printed, timeless, write_video

WEB = "sim://?width=256&height=128&mm_per_pixel=2&margin=32&shading=0.3"  # 384 mm wide; four frames to a metre
ROLL = f"{WEB}&wander=8&frames=60&defects=0&shade=2:1,2.5:0.7,5.5:0.7,6:1&narrowing=11:0,12:10"
SETTINGS = """
[cameras.cam0]
source = "{source}"
mm_per_pixel = 2

[articles.cloth]
model = '{model}'
tolerances = {{ width_mm = 384, width_tolerance_mm = 6 }}
"""


def test_alarms_readings_and_reports_are_the_same_live_and_offline(line, cli, tmp_path):
    model = train_model(WEB, tmp_path / "web.model")
    events = line.configure(SETTINGS.format(source=ROLL, model=model)).end()
    live = [event.model_dump(mode="json") for event in events if event.type in ("reading", "alarm")]
    offline = printed(cli("inspect", "cam0", "--config", tmp_path / "line.toml", "--json"))
    offline = [message for message in offline if message["type"] in ("reading", "alarm")]
    assert timeless(live, "journal", "seq") == timeless(offline, "journal", "seq")
    alarms = [(alarm.kind, alarm.state, round(alarm.along_mm / 1000)) for alarm in select(events, "alarm")]
    assert alarms == [("shade", "raised", 2), ("shade", "ended", 2), ("width", "raised", 12)]

    for name in ("roll.json", "roll.csv"):
        cli("report", "--state", line.state, "-o", tmp_path / name)
    (roll,) = json.loads((tmp_path / "roll.json").read_text())["rolls"]
    summary = roll["summary"]
    assert summary == select(events, "roll", state="graded")[0].summary
    assert (summary["width"]["least_mm"], summary["width"]["greatest_mm"]) == pytest.approx((374, 384), abs=2)
    assert summary["grade"]["result"] == "fail" and summary["grade"]["reason"].startswith("Out of tolerance: width")
    with (tmp_path / "roll.csv").open(encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if row["kind"] == "reading"]
    assert [float(row["left_dl"]) for row in rows] == [reading["left_dl"] for reading in roll["readings"]]
    assert min(reading["left_dl"] for reading in roll["readings"]) == pytest.approx(-7.4, abs=0.5)


def test_paper_that_is_30_percent_darker_raises_one_alarm_and_good_paper_none(cli, data, tmp_path):
    paper, model = data / "surfaces" / "paper-brg03", tmp_path / "paper.model"
    cli("train", paper / "train" / "good", "--detector", "texture", "-o", model)
    for file in (paper / "test" / "good").iterdir():
        cv2.imwrite(str(tmp_path / f"{file.stem}.png"), cv2.convertScaleAbs(cv2.imread(str(file)), alpha=0.7))
    assert "alarm" not in cli("inspect", paper / "test" / "good", "-m", model).stdout
    lines = cli("inspect", *sorted(tmp_path.glob("*.png")), "-m", model).stdout.splitlines()
    (alarm,) = (line for line in lines if line.startswith("alarm"))
    assert "darker than in training from side to side" in alarm


def test_two_cameras_that_see_one_edge_each_give_the_width(line, tmp_path):
    scene = Scene(512, 128, mm_per_pixel=2, margin=32, wander=8, defects=0, narrowing=((2, 0), (3, 10)))
    frames, settings = [Simulator(scene).frame(number).pixels for number in range(20)], ""
    for name, start in (("left", 0), ("right", 256)):
        halves = [pixels[:, start : start + 256] for pixels in frames]
        create_detector().fit(halves[:8]).save(tmp_path / f"{name}.model")
        write_video(tmp_path / f"{name}.mkv", halves)
        settings += f"""
[cameras.{name}]
source = "{name}.mkv"
motion = "line-scan"
mm_per_pixel = 2
offset_across_mm = {2 * start}
[articles.cloth.cameras.{name}]
model = "{name}.model"
"""
    events = line.configure(
        settings + "[articles.cloth]\ntolerances = { width_mm = 896, width_tolerance_mm = 8 }"
    ).end()
    width = select(events, "roll", state="graded")[0].summary["width"]
    assert (width["least_mm"], width["greatest_mm"], width["measured_mm"]) == pytest.approx((886, 896, 5120), abs=2)
    assert [alarm.kind for alarm in select(events, "alarm")] == ["width"]
