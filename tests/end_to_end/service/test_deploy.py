"""Changing the model of a running line."""

import csv
import json
import shutil
import signal
from itertools import groupby

import pytest

from inspector.feed.client import RefusedError
from inspector_models.detector import Detector
from tests.support.service import SMALL_CLOTH, account_for_frames, check_journal, select, train_model

SETTINGS = f"""
cameras.cam0 = {{ source = "{SMALL_CLOTH}&defects=1", fps = 8, mm_per_pixel = 0.5 }}
articles.plain.model = "plain.model"
articles.twill = {{ model = "plain.model", sensitivity = 0.9 }}
"""


@pytest.fixture(scope="module")
def newer(tmp_path_factory):
    return train_model(f"{SMALL_CLOTH}&seed=5", tmp_path_factory.mktemp("model") / "newer.model")


def model_of_next_defect(line):
    frame = line.expect_next("frame", 4).frame
    return line.expect("defect", frame=lambda number: number > frame, after=len(line.messages)).model


def test_models_change_only_by_command_and_the_report_names_each(line, cli, model, newer):
    old, new = (Detector.load(path).hash_ for path in (model, newer))
    shutil.copy(model, line.folder / "plain.model")
    line.configure(SETTINGS).expect("frame")
    line.tell("start-roll", roll="R")

    shutil.copy(newer, line.folder / "plain.model")
    assert "plain.model has changed" in cli("control", "article", "twill", "--state", line.state).stderr
    assert model_of_next_defect(line) == old
    line.workers()["cam0"].kill()
    line.expect("camera", 2, state="started")
    assert model_of_next_defect(line) == old

    line.tell("start-roll", roll="S")
    line.expect("defect", roll="S")
    before = len(line.messages)
    assert new in cli("control", "reload", "--state", line.state).stdout
    assert model_of_next_defect(line) == new
    assert old in cli("control", "rollback", "--state", line.state).stdout
    assert line.tell("reload")["models"]["cam0"]["hash"] == model_of_next_defect(line) == old
    cli("control", "deploy", newer.name, "--state", line.state, cwd=newer.parent)
    assert model_of_next_defect(line) == new
    line.tell("sensitivity", sensitivity=1.1)
    model_of_next_defect(line)
    assert not line.heard("gap", after=before)

    events = line.end(signal.SIGTERM)
    check_journal(events)
    assert len(select(events, "alarm", kind="model")) == 1
    causes = [event.changes.get("cause") for event in select(events, "settings", camera=None)]
    assert list(filter(None, causes)) == ["reload", "rollback", "reload", "deploy"]
    for ending in ("json", "csv", "html"):
        cli("report", "S", "--state", line.state, "-o", line.folder / f"S.{ending}")
    recipes = json.loads((line.folder / "S.json").read_text())["rolls"][0]["summary"]["recipes"]
    used = [(recipe["article"], recipe["model"], recipe["sensitivity"]) for recipe in recipes]
    assert used == [("twill", hash, 0.9) for hash in (old, new, old, new)] + [("twill", new, 1.1)]
    defects = sorted(select(events, "defect", roll="S"), key=lambda defect: defect.frame)
    assert used == [key for key, _ in groupby((d.article, d.model, d.sensitivity) for d in defects)]
    for defect in defects:
        assert defect.model == [recipe for recipe in recipes if recipe["frame"] <= defect.frame][-1]["model"]
    with (line.folder / "S.csv").open(encoding="utf-8-sig") as table:
        assert [row["model"] for row in csv.DictReader(table) if row["kind"] == "recipe"] == [old, new, old, new, new]
    assert "newer.model" in (line.folder / "S.html").read_text(encoding="utf-8")

    line.configure(SETTINGS).expect_next("frame")
    assert line.tell("describe")["models"]["cam0"]["name"] == "newer.model"
    assert line.tell("rollback")["models"]["cam0"]["hash"] == model_of_next_defect(line) == old


def test_an_open_roll_is_told_when_a_reload_or_a_restart_changes_what_is_a_defect(line, model):
    shutil.copy(model, line.folder / "plain.model")
    line.configure(SETTINGS).expect("frame")
    line.tell("start-roll", roll="R")
    line.tell("reload")
    (line.folder / "line.toml").write_text(SETTINGS + "articles.plain.min_size = 40")
    line.tell("reload")
    line.end(signal.SIGTERM)
    line.configure(SETTINGS).expect("camera", 2, state="started")
    alarms = select(line.end(signal.SIGTERM), "alarm", kind="article", roll="R")
    assert [alarm.text.partition(" at ")[0] for alarm in alarms] == ["the min_size of 'plain' changed"] * 2


def test_a_refused_change_leaves_the_line_as_it_was(line, model):
    shutil.copy(model, line.folder / "plain.model")
    (cut := line.folder / "cut.model").write_bytes(model.read_bytes()[:-100])
    other = train_model(f"{SMALL_CLOTH}&gain=0.3", line.folder / "dark.model")
    line.configure(SETTINGS).expect("frame")
    before = line.tell("describe")

    def refused(cause, action, settings=SETTINGS, **fields):
        (line.folder / "line.toml").write_text(settings)
        with pytest.raises(RefusedError, match=cause):
            line.tell(action, **fields)
        assert line.tell("describe") == before

    refused("no earlier model", "rollback")
    refused("cut.model is damaged", "deploy", model=str(cut))
    refused("no file", "deploy", model=str(line.folder))
    refused("dark.model cannot inspect the material", "deploy", model=str(other))
    refused("no camera 'left'", "deploy", model=str(model), camera="left")
    refused("another model is in use", "deploy", model=str(model), replaces="0")
    refused("cameras.cam0.fps needs a restart", "reload", SETTINGS.replace("fps = 8", "fps = 9"))
    refused("did you mean sensitivity", "reload", SETTINGS.replace("sensitivity", "sensitivty"))
    refused("the article in use", "reload", SETTINGS.replace("articles.plain", "articles.silk"))
    refused("cut.model is damaged", "reload", SETTINGS + "articles.silk.model = 'cut.model'")

    (line.folder / "line.toml").write_text(
        SETTINGS + "articles.plain.sensitivity = 0.8\narticles.silk.model = 'dark.model'"
    )
    after = line.tell("reload")
    assert (after["articles"], after["sensitivity"]) == (["plain", "twill", "silk"], 0.8)
    line.expect_next("frame", 3)
    assert not select(line.end(signal.SIGTERM), "gap")
    line.expect("camera", state="ended")
    account_for_frames(line.messages)

    line.configure(SETTINGS).expect_next("frame")
    line.tell("pause")
    line.expect_next("gap")
    with pytest.raises(RefusedError, match="cannot inspect the material"):
        line.tell("deploy", model=str(other))
