"""Kept frames, marks and reviews, from a running line to the exported folders."""

import json
import signal
import sqlite3
from contextlib import closing
from datetime import timedelta
from itertools import islice

import cv2
import numpy as np
import pytest

from inspector.feed.client import RefusedError
from inspector.feed.journal import Entry, Journal, JournalWriter
from inspector.feed.messages import Alarm
from inspector.feed.settings import JournalLimits
from inspector.roll.stored import read_roll
from inspector.roll.summary import assess
from inspector_drivers.opening import open_source
from inspector_drivers.options import SourceOptions
from tests.support.feed import wait_until
from tests.support.service import SMALL_CLOTH, select

CLOTH = f"{SMALL_CLOTH}&defects=0.3"
FRAME_MB = 256 * 128 / 1e6


def pixels_of(number):
    return next(islice(open_source(CLOTH, SourceOptions()), number, None)).pixels


def test_a_mark_counts_in_the_grade_and_reviews_outlive_the_journal(line, cli, model):
    line.start(CLOTH, "-m", model, "--fps", 10, "--mm-per-pixel", 0.5).expect("frame")
    line.tell("start-roll", roll="R")
    first, second = (line.expect("defect", n, roll="R", final=True, merged_into=None) for n in (1, 2))

    def kept(**query):
        return line.client.picture(kept=query).facts

    middle = first.position.along_mm + 1
    assert kept(along_mm=middle)["frame"] == kept(time=first.time.isoformat())["frame"] == first.frame
    assert kept(name=kept(along_mm=middle)["name"], step=1)["frame"] == first.frame + 1
    for query in ({"along_mm": 1e9}, {"time": (first.time - timedelta(hours=1)).isoformat()}, {"name": "../x-1"}):
        with pytest.raises(RefusedError, match="kept"):
            kept(**query)

    frame = kept(along_mm=middle)
    box = [first.box.x, first.box.y, first.box.width, first.box.height]
    with pytest.raises(RefusedError, match="inside the frame"):
        line.tell("mark", camera="cam0", frame=frame["name"], box=[250, 0, 10, 10])
    for _ in range(2):
        line.tell("mark", camera="cam0", frame=frame["name"], box=box, label="Hole")
    mark = line.expect("review").marked
    assert (mark.position.across_mm, mark.position.along_mm) == (first.position.across_mm, first.position.along_mm)
    assert line.client.crop(mark.id)
    line.tell("review", id=first.id, decision="dismissed")
    line.tell("end-roll")
    found = len(select(line.end(signal.SIGTERM), "defect", roll="R", final=True, merged_into=None))
    with Journal(line.state) as journal:
        summary = assess(read_roll(journal, "R")).summary
    assert (summary.defects, summary.dismissed, summary.defects_by_label["Hole"]) == (found, 1, 1)

    cli("control", "review", second.id, "relabelled", "--label", "hole", "--state", line.state)
    with JournalWriter(line.state, JournalLimits(events_mb=0.001, crops_mb=0)) as journal:
        assert journal.reviews()[-1].id == second.id
        while journal.expire():
            pass
        assert journal.defect(first.id) is None
    cli("backup", "--state", line.state, "-o", line.folder / "backup")
    cli("export", "--state", line.folder / "backup", "-o", out := line.folder / "out.d")
    assert [(folder.name, len(list(folder.iterdir()))) for folder in (out / "classes").iterdir()] == [("Hole", 2)]
    coco = json.loads((out / "defects" / "annotations.json").read_text())
    assert (coco["annotations"][0]["bbox"], coco["categories"]) == (box, [{"id": 1, "name": "Hole"}])
    for path, defect in [("defects", mark), ("dismissed", first)]:
        exported = cv2.imread(str(out / path / f"{defect.id}.png"), cv2.IMREAD_UNCHANGED)
        assert np.array_equal(exported, pixels_of(defect.frame))


def test_recent_frames_stay_within_their_limit_and_near_misses_outlast_the_rest(line, model):
    limits = {"INSPECTOR_LIMITS__RECENT_MB": str(30.5 * FRAME_MB)}
    line.start(f"{SMALL_CLOTH}&defects=0", "-m", model, "--fps", 20, **limits).expect("frame", 30)
    shown = line.client.picture(kept={}).facts
    wait_until(lambda: line.client.picture(kept={"near_miss": 1}).facts["kept"]["since"] > shown["time"])
    line.tell("mark", camera="cam0", frame=shown["name"], box=[0, 0, 5, 5])
    line.tell("pause")
    wait_until(lambda: line.client.picture(kept={}).facts["kept"]["frames"] <= 30)
    count = line.client.picture(kept={}).facts["kept"]["near_misses"]
    misses = [line.client.picture(kept={"near_miss": rank + 1}).facts for rank in range(count)]
    assert [miss["score"] for miss in misses] == sorted((miss["score"] for miss in misses), reverse=True)
    assert min(miss["time"] for miss in misses) < misses[0]["kept"]["since"]
    newest = max(miss["frame"] for miss in misses)
    assert misses[0]["score"] == max(
        frame.score for frame in line.heard("frame", verdict="good") if frame.frame <= newest
    )


def test_a_grade_that_late_reviews_have_changed_outlives_the_rolls_events(line, cli, model):
    line.start(f"{SMALL_CLOTH}&defects=0", "-m", model, "--fps", 20, "--mm-per-pixel", 0.5).expect("frame")
    for number in (1, 2):  # two passes of one roll
        line.tell("start-roll", roll="R")
        line.expect_next("frame", 3)
        frame = line.client.picture(kept={}).facts["name"]
        line.tell("end-roll")
        assert line.expect("roll", number, state="graded").summary["grade"]["result"] == "pass"
    for x in (10, 100):
        line.tell("mark", camera="cam0", frame=frame, box=[x, 10, 10, 10])
    line.expect("roll", state="regraded", summary=lambda summary: summary["defects"] == 2)
    mark = select(line.end(signal.SIGTERM), "review")[0]
    cli("control", "review", mark.id, "dismissed", "--state", line.state)

    with JournalWriter(line.state) as journal:
        journal.append([Entry.of(Alarm(kind="disk", text="the newest event, which never expires"))])
        events = list(journal.events())
    for last in (select(events, "roll", state="started")[1], events[-2]):  # some of the roll expires, and then all
        with closing(sqlite3.connect(journal.path)) as database, database:
            database.execute("DELETE FROM events WHERE seq <= ?", [last.seq])
        with Journal(line.state) as left:
            passes = [assess(read_roll(left, "R", number)).summary for number in (1, 2)]
        assert [(each.grade.result, each.defects) for each in passes] == [("pass", 0), ("fail", 1)]
        cli("report", "--since", "1h", "--state", line.state, "-o", out := line.folder / "hour.json")
        total = json.loads(out.read_text())["rows"][0]
        assert (total["pass"], total["fail"], total["defects"]) == (1, 1, 1)
