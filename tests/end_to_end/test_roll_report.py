"""`report` and `export` on the state folder of a real run."""

import csv
import json
import signal

import pytest

from inspector.feed.journal import Entry, JournalWriter
from inspector.feed.settings import JournalLimits
from tests.support.rolls import AWKWARD, review
from tests.support.service import Line, select

CLOTH = "sim://?seed=1&defects=1"


def summary(cli, state, *roll):
    cli("report", *roll, "--state", state, "-o", state / "report.json")
    return json.loads((state / "report.json").read_text())["rolls"][0]["summary"]


def run(folder, model):
    with Line(folder, listen=False) as line:
        line.start(CLOTH, "-m", model, "--frames", 40, "--mm-per-pixel", 0.5)
        return line.state, line.end()


def test_a_finished_run_is_reported_reviewed_and_exported(cli, cloth_model, tmp_path):
    state, events = run(tmp_path, cloth_model)
    defects = select(events, "defect", final=True, merged_into=None)
    closed = summary(cli, state)
    assert closed == select(events, "roll", state="graded")[0].summary
    assert (closed["defects"], closed["length_mm"]) == (len(defects), 40 * 480 * 0.5)
    assert "no defect has been reviewed" in cli("export", "--state", state, "-o", tmp_path / "none", status=2).stderr

    roll, labels = closed["roll"], ["Öl/Fett", "knot"]
    reviews = [review(d.id, "relabelled", roll, label=labels[n % 2]) for n, d in enumerate(defects[2:])]
    with JournalWriter(state) as journal:
        journal.append([Entry.of(event) for event in [*reviews, *(review(d.id, roll=roll) for d in defects[:2])]])
    assert summary(cli, state, roll)["defects_by_label"].keys() == set(labels)

    crops = tmp_path / "crops"
    cli("export", "--state", state, "-o", crops)
    assert "Öl_Fett" in cli("learn", crops / "classes", "--method", "contour-bsvm", "-o", tmp_path / "c").stdout
    assert len(list((crops / "good").iterdir())) == 2
    cli("train", cloth_model, crops / "good", "-o", tmp_path / "retrained.model")
    assert "is not empty" in cli("export", "--state", state, "-o", crops, status=2).stderr


def test_a_roll_whose_events_expired_keeps_its_grade(cli, cloth_model, tmp_path):
    state, _ = run(tmp_path, cloth_model)
    closed = summary(cli, state)
    with JournalWriter(state, JournalLimits(events_mb=0.005)) as journal:
        while journal.expire():
            pass
    assert closed["grade"]["points"]
    assert summary(cli, state) == closed | {"expired": True}


def test_a_roll_that_is_still_open_is_graded_as_far_as_it_came(cli, cloth_model, tmp_path):
    with Line(tmp_path) as line:
        line.start(CLOTH, "-m", cloth_model, "--fps", 10, "--mm-per-pixel", 0.5)
        line.expect("frame")
        line.tell("start-roll", roll=AWKWARD)
        line.expect("defect", 2, roll=AWKWARD)
        line.end(signal.SIGTERM)
    found = summary(cli, line.state, AWKWARD)
    assert found["ended"] is None and found["grade"]["points"] and found["grade"]["result"] != "pass"
    cli("report", AWKWARD, "--state", line.state, "-o", tmp_path / "roll.CSV")
    with (tmp_path / "roll.CSV").open(encoding="utf-8-sig", newline="") as file:
        assert {row["roll"] for row in csv.DictReader(file)} == {f"'{AWKWARD}"}
    assert AWKWARD in cli("report", "R9", "--state", line.state, "-o", tmp_path / "r.html", status=2).stderr


@pytest.mark.parametrize(("output", "cause"), [("r.html", "holds no journal"), ("r.pdf", "must end in")])
def test_wrong_calls(cli, tmp_path, output, cause):
    assert cause in cli("report", "--state", tmp_path, "-o", tmp_path / output, status=2).stderr
