"""The summary of a shift or a week."""

import json
from collections import Counter
from datetime import datetime, timedelta
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inspector.errors import InspectorError
from inspector.feed.journal import JournalWriter
from inspector.feed.journal.search import JournalSearch
from inspector.feed.messages import SettingsEvent
from inspector.feed.settings import JournalLimits
from inspector.roll.ledger import Ledger
from inspector.roll.period.figures import Figures
from inspector.roll.period.formats import csv_summary, html_summary, json_summary
from inspector.roll.period.reading import summarise
from inspector.roll.report import FORMATS
from inspector.roll.summary import assess
from inspector.roll.times import Period
from inspector.service.articles import PROGRESS_KEY
from inspector.service.camera_journal import progress_key
from tests.support.periods import at, csv_rows, part, time_zone, web_rolls, write
from tests.support.rolls import AWKWARD, NOON, defect, ended, gap, review, started

MINUTE = timedelta(minutes=1)
DAY = 24 * 60


@pytest.fixture(autouse=True, scope="module")
def berlin():
    with time_zone("Europe/Berlin"):
        yield


def summary_of(state, since=0, until=DAY):
    """Between two counts of minutes after NOON."""
    with JournalSearch(state) as journal:
        return summarise(journal, Period(NOON + since * MINUTE, NOON + until * MINUTE), NOON)


def own_reports(state):
    with JournalSearch(state) as journal:
        return [assess(roll).summary for roll in Ledger(journal.events()).rolls]


def expire_most(state):
    with JournalWriter(state, JournalLimits.model_construct(events_mb=0.02)) as journal:
        while journal.expire():
            pass


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """20 rolls of 10 minutes; then a part a minute: 40 outside any roll, and two passes of a batch, the last open."""
    state = tmp_path_factory.mktemp("state")

    def parts(first, last, roll):
        verdicts = {0: "defective", 3: "uninspected"}
        return [e for n in range(first, last) for e in part(NOON + n * MINUTE, n, verdicts.get(n % 10, "good"), roll)]

    write(
        state,
        *web_rolls(20, NOON, defects=4, reviewed=0.5),
        [SettingsEvent(camera=None, changes={"article": "cap"}), *parts(210, 230, None)],
        [SettingsEvent(camera=None, changes={"article": "ring"}), *parts(230, 250, None)],
        [at(NOON + 250 * MINUTE, started("B", article="ring")), *parts(250, 270, "B")],
        [at(NOON + 269 * MINUTE, ended(None, None, "B"))],
        [at(NOON + 270 * MINUTE, started("B", article="ring")), *parts(270, 330, "B")],
        [review("d210", roll=None), review("d250", roll="B"), review("d300", roll="B")],
    )
    return state


def test_it_agrees_with_the_reports_of_the_rolls(mixed):
    summary, own = summary_of(mixed), own_reports(mixed)
    total, webs = summary.total(), [roll for roll in own if not roll.is_parts]
    assert summary.rolls == webs and len(webs) == 20 and any(roll.dismissed for roll in webs)
    assert total.grades == Counter(roll.grade.result for roll in webs) and len(total.grades) == 3
    assert total.defects == sum((Counter(roll.defects_by_label) for roll in own), Counter())
    passed = sum(roll.length_mm for roll in webs if roll.grade.result == "pass")
    assert total.length_yield == pytest.approx(100 * passed / sum(roll.length_mm for roll in webs), abs=0.01)
    assert total.parts["good"] == sum(roll.parts.good for roll in own if roll.parts)
    assert total.uninspected_seconds == 4 * 90
    assert summary.of_article("cap").parts == {"good": 17, "defective": 1, "uninspected": 2}
    assert summary.of_article("ring").part_yield == 82
    assert {step: of.parts.total() for step, of in summary.trend("ring").items()} == {3: 10, 4: 60, 5: 30}


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.sets(st.integers(1, 340), min_size=1, max_size=3))
def test_periods_that_follow_each_other_count_everything_once(mixed, cuts):
    pieces = Figures.sum(summary_of(mixed, *ends).total() for ends in pairwise([0, *sorted(cuts), DAY]))
    whole = summary_of(mixed).total()
    for name in ("grades", "parts", "defects", "points", "uninspected_seconds"):
        assert getattr(pieces, name) == getattr(whole, name)
    assert pieces.length_mm == pytest.approx(whole.length_mm)


def test_a_roll_counts_where_it_ends_and_its_gap_where_it_was(mixed):
    before, after = summary_of(mixed, 35, 41), summary_of(mixed, 41, 51)
    assert [roll.roll for roll in before.rolls] == ["R-3"] and [roll.roll for roll in before.later_rolls] == ["R-4"]
    assert [roll.roll for roll in after.rolls] == ["R-4"]
    assert (before.total().uninspected_seconds, after.total().uninspected_seconds) == (60, 30)
    assert after.total().points_per_100 == (pytest.approx(after.rolls[0].grade.points_per_100), "yards")


def test_a_marked_defect_counts_when_its_part_was_photographed(tmp_path):
    def mark(n, roll):
        missed = defect(f"m{n}", roll=roll, time=NOON + n * MINUTE, frame=n, article="cap")
        return review(missed.id, "confirmed", roll, marked=missed)

    loose = [SettingsEvent(camera=None, changes={"article": "cap"}), *part(NOON, 0), *part(NOON + MINUTE, 1)]
    batch = [started("B", article="ring"), *(part(NOON + n * MINUTE, n, roll="B")[0] for n in range(2, 6))]
    write(
        tmp_path, loose, [SettingsEvent(camera=None, changes={"article": "ring"})], batch, [mark(1, None), mark(4, "B")]
    )
    first, second = summary_of(tmp_path, 0, 4), summary_of(tmp_path, 4, 8)
    assert first.of_article("cap").parts == second.of_article("ring").parts == {"good": 1, "defective": 1}
    assert first.of_article("ring").parts == {"good": 2}


def test_labels_that_are_spelt_alike_count_as_one_in_a_roll_and_in_the_period(tmp_path):
    def roll(name, *labels):
        found = [defect(f"{name}{n}", roll=name, time=NOON, label=label) for n, label in enumerate(labels)]
        return [at(NOON, started(name)), *found, at(NOON + timedelta(minutes=1), ended(5000, roll=name))]

    write(tmp_path, roll("a", "oil spot", "Oil  Spot"), roll("b", "OIL SPOT"))
    with JournalSearch(tmp_path) as journal:
        summary = summarise(journal, Period(NOON, NOON + timedelta(hours=1)), NOON)
    assert [each.defects_by_label for each in summary.rolls] == [{"oil spot": 2}, {"OIL SPOT": 1}]
    assert summary.total().defects == {"oil spot": 3}


def test_cameras_that_miss_the_same_time_count_it_once(tmp_path):
    gaps = [gap(camera=name, since=NOON + n * MINUTE, until=NOON + (n + 2) * MINUTE) for n, name in enumerate("ab")]
    write(tmp_path, [started(), *gaps])
    assert summary_of(tmp_path).total().uninspected_seconds == 180


def test_rolls_count_after_their_events_expire_and_the_summary_says_so(tmp_path):
    write(tmp_path, *web_rolls(12, NOON, defects=4, reviewed=0))
    rolls = summary_of(tmp_path).rolls
    expire_most(tmp_path)
    after = summary_of(tmp_path)
    assert after.rolls == rolls and "have expired" in after.notes[0]


def test_parts_count_in_a_batch_whose_start_has_expired(tmp_path):
    write(tmp_path, [started("B"), *(part(NOON + n * MINUTE, n, roll="B")[0] for n in range(200))])
    with JournalWriter(tmp_path) as journal:
        journal.append([], {PROGRESS_KEY: '{"choice": {"article": "cap"}}'})
    expire_most(tmp_path)
    last_hour = summary_of(tmp_path, 170, 230)
    assert last_hour.of_article("cap").parts == {"good": 30} and not last_hour.notes


def test_a_service_that_has_stopped_is_noted(tmp_path):
    with JournalWriter(tmp_path) as journal:
        journal.append([], {progress_key("top"): json.dumps({"time": (NOON - 30 * MINUTE).timestamp()})})
    assert "Nothing has been inspected since 2026-03-02 12:30:00 CET" in summary_of(tmp_path, -60, 0).notes[0]
    assert not summary_of(tmp_path, -60, -30).notes


def test_files_are_in_local_time_and_users_text_stays_text(tmp_path):
    write(tmp_path, [started(AWKWARD, article=AWKWARD), defect(1, 5, roll=AWKWARD, label=AWKWARD), ended(roll=AWKWARD)])
    summary = summary_of(tmp_path)
    [row] = csv_rows(csv_summary(summary), "roll")
    assert (row["roll"], row["article"], row["until"]) == (f"'{AWKWARD}", f"'{AWKWARD}", "2026-03-02T13:00:00+01:00")
    assert json.loads(json_summary(summary))["rows"][1]["article"] == AWKWARD
    with JournalSearch(tmp_path) as journal:
        rolls = Ledger(journal.events()).rolls
    for html in (html_summary(summary), "".join(FORMATS[".html"](rolls, lambda _: None))):
        assert "2026-03-02 13:00:00 CET (UTC+01:00)" in html and "<script>" not in html
    assert csv_rows("".join(FORMATS[".csv"](rolls, None)), "roll")[0]["time"] == "2026-03-02T13:00:00+01:00"


@pytest.mark.parametrize(
    ("since", "until", "start", "hours"),
    [
        ("2026-03-28 22:00", "06:00", "2026-03-28T21:00Z", 7),
        ("2026-10-24T22:00", "6:00", "2026-10-24T20:00Z", 9),
        ("2026-03-29", "2026-03-29 24:00", "2026-03-28T23:00Z", 23),
        ("2026-03-29 02:00", "2026-03-29 04:00", "2026-03-29T01:00Z", 1),
        ("2026-10-25T02:00+02:00", "2026-10-25T02:00:00.000Z", "2026-10-25T00:00Z", 2),
        ("22:00", "06:00", "2026-03-01T21:00Z", 8),
        (" Yesterday  06:00", "TODAY", "2026-03-01T05:00Z", 18),
        ("8h", None, "2026-03-02T04:00:01Z", 8),
    ],
)
def test_times_are_read_on_the_local_clock(since, until, start, hours):
    period = Period.parse(since, until, NOON)
    assert (period.since, period.until - period.since) == (datetime.fromisoformat(start), timedelta(hours=hours))


@pytest.mark.parametrize(
    ("since", "until", "message"),
    [
        ("2026-10-25 02:30", None, r"comes twice; write 2026-10-25T02:30\+02:00 or 2026-10-25T02:30\+01:00"),
        ("2026-03-02", "2026-03-02", "a date alone means 00:00"),
        ("today", "yesterday", "must end after"),
        *(
            (text, None, "is not a time")
            for text in ("", "t", "03/02/2026", "2026-02-30", "25:00", "0001-01-01", "99999d")
        ),
    ],
)
def test_an_unclear_time_is_refused(since, until, message):
    with pytest.raises(InspectorError, match=message):
        Period.parse(since, until, NOON)


@pytest.mark.parametrize(("zone", "hours"), [("Europe/Berlin", [24, 23, 24]), ("Asia/Beirut", [24, 23, 24])])
def test_days_begin_at_local_midnight(zone, hours):
    with time_zone(zone):
        bounds = Period.parse("2026-03-28", "2026-03-31", NOON).bounds
    assert [(end - start) / (60 * MINUTE) for start, end in pairwise(bounds)] == hours
