"""Two lines of line.toml decide the verdicts and the report, live and offline."""

import json
import tomllib

import cv2
import distributed
import numpy as np
import pytest

import inspector
from inspector.recipe.building import Recipe
from inspector.tracking.geometry import Geometry
from inspector_drivers.simulator import Defect, Scene, Simulator
from inspector_models.classifier import Classifier
from inspector_models.crops import cut_crop
from tests.support.service import select

# What each part shows, its size in millimetres, and the action on it.
PARTS = [("spot", 12, "ignore"), ("hole", 8, "log"), ("hole", 14, "reject"), (None, 0, None)]
VERDICTS = ["good", "good", "defective", "good"]
SETTINGS = """
[cameras.cam0]
source = "parts"
mm_per_pixel = 0.5

[articles.cloth]
model = '{model}'
classifier = "kinds"
rules = [
  {{ action = "ignore", label = "spot" }},
  {{ action = "reject", label = "hole", over_mm = 12 }},
]
"""


def picture(kind, size, seed):
    placed = [Defect(kind, 40 + seed, 20 + seed / 2, size, size)] if kind else []
    return Simulator(Scene(256, 128, seed, defects=0, placed=placed)).frame(0)


@pytest.fixture
def settings(model, tmp_path):
    finder, labels = Recipe(model).build(crops=True), ["spot", "hole"] * 14
    crops = [finder.inspect(picture(kind, 8 + seed // 4, seed)).crops[0] for seed, kind in enumerate(labels)]
    Classifier().fit([cv2.imdecode(np.frombuffer(png, np.uint8), -1) for png in crops], labels).save(tmp_path / "kinds")
    (tmp_path / "parts").mkdir()
    for number, (kind, size, _) in enumerate(PARTS):
        cv2.imwrite(str(tmp_path / "parts" / f"{number}.png"), picture(kind, size, 30 + number).pixels)
    return SETTINGS.format(model=model)


def test_verdicts_events_and_the_report_follow_the_rules(line, cli, model, settings, tmp_path):
    events = line.configure(settings).end()
    live = [event.model_dump(mode="json") for event in events]
    report = tmp_path / "report.json"
    printed = cli("inspect", "cam0", "--config", tmp_path / "line.toml", "--json", "--report", report).stdout
    for messages in live, [json.loads(text) for text in printed.splitlines()]:
        defects = [(each["label"], each["action"]) for each in messages if each["type"] == "defect"]
        assert defects == [(kind, action) for kind, _, action in PARTS[:3]]
        parts = [(each["verdict"], len(each["defects"])) for each in messages if each["type"] == "part"]
        assert parts == [("good", 1), ("good", 1), ("defective", 1), ("good", 0)]
    assert [frame.verdict for frame in line.heard("frame")] == [verdict for verdict, _ in parts]
    (roll,) = json.loads(report.read_text())["rolls"]
    assert [[row["frame"] for row in roll[kind]] for kind in ("ignored", "logged", "defects")] == [[0], [1], [2]]
    (recipe,), (live_recipe,) = roll["summary"]["recipes"], select(events, "roll", state="graded")[0].summary["recipes"]
    assert (recipe["article"], recipe["model_name"], recipe["sensitivity"]) == ("cloth", model.name, 1)
    assert recipe["model"] == live_recipe["model"]
    for summary in roll["summary"], select(events, "roll", state="graded")[0].summary:
        assert (summary["parts"]["yield_percent"], summary["defects"], summary["ignored"]) == (75, 1, 1)


def test_a_cluster_follows_the_rules(cli, settings, tmp_path):
    (tmp_path / "line.toml").write_text(settings)
    with distributed.LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", scheduler_port=0, dashboard_address=None
    ) as cluster:
        options = "--config", tmp_path / "line.toml", "--json", "--scheduler", cluster.scheduler_address
        messages = list(map(json.loads, cli("inspect", "cam0", *options).stdout.splitlines()))
    assert [each["action"] for each in messages if each["type"] == "defect"] == ["ignore", "log", "reject"]
    assert [each["verdict"] for each in messages if each["type"] == "frame"] == VERDICTS


def test_python_follows_the_rules_and_rejects_a_new_kind(model, settings, tmp_path):
    given = {"classifier": tmp_path / "kinds", "rules": tomllib.loads(settings)["articles"]["cloth"]["rules"]}
    parts = sorted((tmp_path / "parts").iterdir())
    assert [frame.verdict for frame in inspector.inspect(parts, model, mm_per_pixel=0.5, **given)] == VERDICTS
    assert [inspector.inspect_image(part, model, mm_per_pixel=0.5, **given).verdict for part in parts] == VERDICTS
    messages = inspector.messages(parts, model, geometry=Geometry(mm_per_pixel=0.5), **given)
    assert [message.action for message in messages if message.type == "defect"] == ["ignore", "log", "reject"]
    for kind in "line", "thread":
        frame = inspector.inspect_image(picture(kind, 10, 40).pixels, model, mm_per_pixel=0.5, **given)
        assert (frame.verdict, frame.boxes[0].label) == ("defective", "unknown")


def test_a_defect_that_two_frames_share(model):
    whole = [(kind, 8 + seed % 5, seed % 30) for seed in range(30) for kind in ("spot", "stain")]
    crops = [
        cut_crop(picture(*each).pixels, 80 + 2 * each[2], 40 + each[2], 2 * each[1], 2 * each[1]) for each in whole
    ]
    given = {
        "classifier": Classifier().fit(crops, [kind for kind, _, _ in whole]),
        "rules": [{"action": "ignore", "label": "spot"}],
    }

    def outcomes(kind, motion):
        frames = Simulator(Scene(256, 128, 50, frames=3, defects=0, placed=[Defect(kind, 50, 59, 10, 10)]))
        messages = inspector.messages([f.pixels for f in frames], model, geometry=Geometry(motion=motion), **given)
        return {(each.label, each.action) for each in messages if each.type == "defect"}

    assert outcomes("spot", "line-scan") == {("spot", "ignore")}
    assert outcomes("line", "line-scan") == {("unknown", "reject")}
    assert outcomes("spot", "parts") == {("unknown", "reject")}  # no other frame shows the rest of a part's defect


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ([{"action": "reject", "over_mm": 3}], "needs mm_per_pixel"),
        ([{"action": "skip", "label": "lint"}], r"rules\[0\].action"),
        ([{"action": "ignore", "label": "lint"}], "needs a classifier"),
        ({"action": "ignore", "label": "lint"}, "a list"),
    ],
)
def test_python_refuses_a_rule_that_cannot_work(model, rules, message):
    with pytest.raises(inspector.InspectorError, match=message):
        inspector.inspect_image(picture(None, 0, 0).pixels, model, rules=rules)
