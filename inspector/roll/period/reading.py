"""Sums up a period from a journal.

A roll has one grade, so it counts whole, in the period in which it ended. Parts, gaps and whatever ran outside any roll
count at their own time. Either way, periods that follow each other count everything once.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import chain, groupby, pairwise
from operator import attrgetter

from inspector.feed.journal.search import LAST_SEQ, JournalSearch, Stretch
from inspector.feed.messages import Defect, Event, Gap, Part, Review, RollEvent, SettingsEvent, moment
from inspector.pipeline.gaps import joined
from inspector.roll.intervals import total, union
from inspector.roll.ledger import Ledger, Roll
from inspector.roll.period.figures import Cell, Figures, LaterRoll, PeriodSummary
from inspector.roll.summary import assess
from inspector.roll.times import Period, local_text
from inspector.roll.totals import Summary

SILENCE = timedelta(seconds=30)  # a running service saves its progress each second
_INSTANT = timedelta(microseconds=1)


@dataclass
class _Outline:
    """A journal without its defects, items and parts."""

    ledger: Ledger = field(default_factory=Ledger)
    articles: dict[int, str | None] = field(default_factory=lambda: {0: None})  # the line's, from each `seq` on
    reviews: list[Review] = field(default_factory=list)
    reviewed_late: set[str] = field(default_factory=set)  # ids of rolls whose closing grade may be out of date
    gaps: dict[tuple[str | None, str | None], list[Gap]] = field(default_factory=dict)  # by article and camera

    def add(self, event: Event) -> None:
        article = next(reversed(self.articles.values()))
        match event:
            case RollEvent():
                self.ledger.add(event)
            case SettingsEvent(camera=None, changes={"article": chosen}, seq=int(seq)) if chosen != article:
                self.articles[seq] = chosen
            case Review():
                self.reviews.append(event)
                if event.roll is not None and self.ledger.latest(event.roll, ended=True):
                    self.reviewed_late.add(event.roll)
            case Gap():
                roll = self.ledger.latest(event.roll)
                gaps = self.gaps.setdefault((roll.article if roll else article, event.camera), [])
                whole = joined(gaps[-1], event) if gaps else None
                gaps[-1:] = [whole] if whole else [*gaps[-1:], event]


def summarise(journal: JournalSearch, period: Period, now: datetime) -> PeriodSummary:
    outline, summary = _read_outline(journal, period), PeriodSummary(period)
    stretches = [
        (Stretch(None, period.since, period.until, after, before), outline.articles[after])
        for after, before in pairwise([*outline.articles, LAST_SEQ])
    ]
    by_id = attrgetter("id")
    for roll_id, group in groupby(sorted(outline.ledger.rolls, key=by_id), by_id):
        stretches += _count_passes(summary, journal, list(group), roll_id in outline.reviewed_late)
    _count_stretches(summary, journal, stretches, outline.reviews)
    _count_gaps(summary, outline.gaps)

    summary.rolls.sort(key=attrgetter("ended"))
    summary.later_rolls.sort(key=attrgetter("started"))
    summary.notes = _notes(journal, period, now)
    return summary


def _read_outline(journal: JournalSearch, period: Period) -> _Outline:
    """On a line that runs for weeks, the events that named the article and started the open roll may have expired."""
    events, outline = list(journal.outline(period.since, period.until)), _Outline()
    if not any(isinstance(e, SettingsEvent) and e.camera is None and "article" in e.changes for e in events):
        outline.articles[0] = journal.progress().get("articles", {}).get("choice", {}).get("article")
    for event in events:
        outline.add(event)
    for roll_id in journal.ungraded_rolls():
        latest = outline.ledger.latest(roll_id)
        if (latest is None or latest.closing) and (oldest := journal.oldest_time()):
            outline.add(RollEvent(roll=roll_id, state="started", time=oldest, article=outline.articles[0]))
    return outline


def _count_passes(
    summary: PeriodSummary, journal: JournalSearch, passes: list[Roll], reviewed_late: bool
) -> list[tuple[Stretch, str | None]]:
    """Count the passes of one roll id. Return the stretches of parts that remain to be counted, with their article."""
    period, stretches, roll_id = summary.period, [], passes[0].id
    assert roll_id is not None
    whole: list[Roll] = []  # the passes with all their events, read only where the closing grade will not do
    for index, roll in enumerate(passes):
        started, ended = roll.closing.started if roll.closing else roll.started, roll.ended
        if (started >= period.until and not (ended and ended in period)) or (ended and ended < period.since):
            continue
        is_parts = roll.closing.is_parts if roll.closing else journal.has_parts(roll_id)
        if is_parts and not _is_in_one_step(roll, started, period):
            earlier = passes[index - 1].ended if index else None
            since = max(period.since, earlier + _INSTANT) if earlier else period.since
            until = min(period.until, ended + _INSTANT) if ended and roll is not passes[-1] else period.until
            stretches.append((Stretch(roll_id, since, until), roll.article))
        elif ended is None or ended >= period.until:
            summary.later_rolls.append(LaterRoll(roll_id, roll.pass_number, roll.article, started, ended))
        elif roll.closing and (roll.expired or not reviewed_late):
            _count_roll(summary, roll.closing.model_copy(update={"pass_number": roll.pass_number}), ended)
        else:
            whole = whole or Ledger(journal.events(roll_id), items_kept=0).rolls
            same = next((other for other in reversed(whole[: index + 1]) if other.ended == ended), roll)
            _count_roll(summary, assess(same).summary, ended)
    return stretches


def _is_in_one_step(roll: Roll, started: datetime, period: Period) -> bool:
    """Whether a batch of parts can be counted from its totals. Once events have expired, those are all that is left."""
    if roll.ended is None or started not in period or roll.ended not in period:
        return False
    return roll.expired or period.step_of(started) == period.step_of(roll.ended)


def _count_roll(summary: PeriodSummary, roll: Summary, ended: datetime) -> None:
    summary.cells[Cell(roll.article, summary.period.step_of(ended))].add(Figures.of_roll(roll))
    if not roll.is_parts:
        summary.rolls.append(roll)


def _count_stretches(
    summary: PeriodSummary,
    journal: JournalSearch,
    stretches: Iterable[tuple[Stretch, str | None]],
    reviews: list[Review],
) -> None:
    """Fold each cell's events in a ledger of its own, so that reviews count as they do in a roll's report."""
    step_of = summary.period.step_of
    ledgers: dict[Cell, Ledger] = defaultdict(lambda: Ledger(items_kept=0))
    holders: dict[str, Ledger] = {}  # by the id of a defect
    marks = [(review.marked, review.seq or 0) for review in reviews if review.marked]
    for stretch, article in stretches:
        good = [
            Part(time=first, frame=0, count=count, source="", verdict="good", roll=stretch.roll)
            for first, count in journal.good_parts(stretch)
        ]
        for event in chain(good, journal.findings(stretch)):
            ledger = ledgers[Cell(article, step_of(event.time))]
            (holders.setdefault(event.id, ledger) if isinstance(event, Defect) else ledger).add(event)
        for mark, seq in marks:
            if stretch.holds(mark.roll, mark.time, seq):
                own_article = article if mark.roll else mark.article or article  # the line's may have changed since
                holders[mark.id] = ledgers[Cell(own_article, step_of(mark.time))]
    for review in reviews:
        if review.id in holders:
            holders[review.id].add(review)
    for cell, ledger in ledgers.items():
        for roll in ledger.rolls:
            summary.cells[cell].add(Figures.of_counts(assess(roll).summary))


def _count_gaps(summary: PeriodSummary, gaps: dict[tuple[str | None, str | None], list[Gap]]) -> None:
    """Add the time in which any camera had a gap, cut at the bounds of the period's steps."""
    period, spans = summary.period, defaultdict(list)
    for (article, _), of_camera in gaps.items():
        for gap in of_camera:
            since, until = max(gap.since, period.since), min(gap.until, period.until)
            for step in range(period.step_of(since), period.step_of(until - _INSTANT) + 1):
                start, end = max(since, period.bounds[step]), min(until, period.bounds[step + 1])
                spans[Cell(article, step)].append((start.timestamp(), end.timestamp()))
    for cell, of_cell in spans.items():
        summary.cells[cell].uninspected_seconds += total(union(of_cell))


def _notes(journal: JournalSearch, period: Period, now: datetime) -> list[str]:
    """Say which parts of the period the journal knows little or nothing of."""
    notes = []
    if (oldest := journal.oldest_time()) and oldest > period.since:
        notes.append(
            f"Events before {local_text(oldest)} have expired. Of that time, only rolls and whole batches are counted, "
            "from their totals; time not inspected is not."
            if journal.span().first_seq > 1
            else f"The journal begins at {local_text(oldest)}."
        )
    saved = [progress["time"] for name, progress in journal.progress().items() if name.startswith("camera/")]
    if saved and (last := moment(max(saved))) + SILENCE < min(now, period.until):
        notes.append(f"Nothing has been inspected since {local_text(last)}. That time is in none of the figures.")
    return notes
