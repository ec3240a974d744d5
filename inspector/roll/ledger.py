"""The ledger: journalled events folded into rolls. The same events always give the same rolls."""

from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple

from inspector.feed.messages import Alarm, Defect, Event, Gap, Item, Review, RollEvent
from inspector.feed.requests import RollRecord
from inspector.roll.defects import DefectTable
from inspector.roll.grading import GradingRules


@dataclass(slots=True)
class View:
    """What one camera saw of a roll."""

    started: bool = False
    ended: bool = False
    length_mm: float | None = None
    across_mm: float | None = None
    width_mm: float | None = None
    frames: int | None = None


class ItemEntry(NamedTuple):
    id: str
    camera: str | None
    time: datetime
    frame: int
    source: str
    box: tuple[int, int, int, int]
    label: str
    confidence: float


@dataclass(eq=False)
class Roll:
    """One pass of a roll through the line. Each stretch of material between rolls has the id None."""

    id: str | None
    started: datetime
    first_seq: int | None
    items: deque[ItemEntry]
    ended: datetime | None = None
    article: str | None = None
    rules: GradingRules = field(default_factory=GradingRules)
    views: dict[str | None, View] = field(default_factory=dict)
    defects: DefectTable = field(default_factory=DefectTable)
    item_totals: Counter[str] = field(default_factory=Counter)
    gaps: list[Gap] = field(default_factory=list)
    alarms: list[Alarm] = field(default_factory=list)
    closing: dict[str, Any] | None = None  # the summary that was journalled when it ended

    @property
    def expired(self) -> bool:
        """Events expire oldest first, so a roll has lost some exactly when a camera's start is missing."""
        return self.id is not None and not (self.views and all(view.started for view in self.views.values()))

    def copy(self) -> "Roll":
        """The roll as it stands, which later events leave alone."""
        parts = ("items", "defects", "item_totals", "gaps", "alarms")
        views = {camera: replace(view) for camera, view in self.views.items()}
        return replace(self, views=views, **{name: getattr(self, name).copy() for name in parts})

    def view(self, camera: str | None) -> View:
        return self.views.get(camera) or self.views.setdefault(camera, View())

    def add(self, event: Defect | Item | Gap | Alarm | RollEvent) -> None:
        if event.camera is not None:
            self.view(event.camera)
        match event:
            case Defect():
                self.defects.put(event)
            case Item(box=box):
                self.item_totals[event.label] += 1
                place = (box.x, box.y, box.width, box.height)
                origin = (event.id, event.camera, event.time, event.frame, event.source)
                self.items.append(ItemEntry(*origin, place, event.label, event.confidence))
            case Gap():
                self.gaps.append(event)
            case Alarm():
                self.alarms.append(event)
            case RollEvent(state="graded"):
                self.closing = event.summary
                self.ended = self.ended or event.time
            case RollEvent():
                self._start_or_end(event)

    def _start_or_end(self, event: RollEvent) -> None:
        self.article = event.article or self.article
        if event.grading is not None:
            self.rules = GradingRules.model_validate(event.grading, extra="ignore")
        view = self.view(event.camera)
        view.ended = event.state == "ended"
        if view.ended:
            view.length_mm, view.across_mm, view.width_mm = event.length_mm, event.across_mm, event.width_mm
            view.frames = event.frames
        else:
            view.started = True
        self.ended = event.time if all(view.ended for view in self.views.values()) else None


class Ledger:
    """All the rolls of a stream of events, oldest first. A roll that is started again after its end is a new pass."""

    def __init__(self, events: Iterable[Event] = (), *, items_kept: int | None = None) -> None:
        self.rolls: list[Roll] = []
        self._passes: dict[str | None, list[Roll]] = {}
        self._items_kept = items_kept
        for event in events:
            self.add(event)

    def latest(self, roll_id: str | None) -> Roll | None:
        passes = self._passes.get(roll_id)
        return passes[-1] if passes else None

    def add(self, event: Event) -> Roll | None:
        """Fold in one event, and return the roll that it changed."""
        match event:
            case Review():
                return self._review(event)
            case Alarm(roll=None):
                return None
            case Defect() | Item() | Gap() | Alarm() | RollEvent():
                roll = self.latest(event.roll)
                if roll is None or _begins_anew(roll, event):
                    roll = Roll(event.roll, event.time, event.seq, deque(maxlen=self._items_kept))
                    self.rolls.append(roll)
                    self._passes.setdefault(event.roll, []).append(roll)
                roll.add(event)
                if roll.id is not None and roll.ended and (loose := self.latest(None)) and not loose.ended:
                    loose.ended = max(loose.started, roll.started)
                return roll
        return None

    def recall(self, record: RollRecord) -> Roll | None:
        """Take the closing summary that the journal keeps of a roll whose events have expired."""
        roll = self.latest(record.roll)
        if not (record.expired and record.summary) or (roll and (roll.closing or not roll.expired)):
            return None
        kept = {"summary": record.summary, "time": record.summary["ended"], "seq": record.first_seq}
        return self.add(RollEvent(camera=None, roll=record.roll, state="graded", **kept))

    def _review(self, review: Review) -> Roll | None:
        for roll in reversed(self._passes.get(review.roll, []) if review.roll else self.rolls):
            if review.id in roll.defects.rows:
                roll.defects.review(review)
                return roll
        return None


def _begins_anew(roll: Roll, event: Event) -> bool:
    """A camera that starts late joins the pass that the others have ended; one that starts twice begins another."""
    if roll.id is None:
        return roll.ended is not None
    if not (isinstance(event, RollEvent) and event.state == "started" and roll.ended):
        return False
    return roll.closing is not None or event.camera in roll.views
