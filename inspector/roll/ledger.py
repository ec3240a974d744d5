"""The ledger: journalled events folded into rolls. The same events always give the same rolls."""

from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

from inspector.feed.messages import Alarm, Defect, Event, Gap, Item, Part, Reading, Review, RollEvent, SettingsEvent
from inspector.pipeline.gaps import joined
from inspector.roll.defects import DefectTable
from inspector.roll.grading import METHOD, GradingRules
from inspector.roll.parts import PartTable
from inspector.roll.readings import ReadingTable
from inspector.roll.totals import RecipeInUse, Summary

OnRoll = Defect | Item | Part | Reading | Gap | Alarm | RollEvent | SettingsEvent


@dataclass(slots=True)
class CameraView:
    """What one camera saw of a roll."""

    ended: bool = False
    along_mm: float = 0.0
    length_mm: float | None = None
    across_mm: float | None = None
    width_mm: float | None = None
    tolerance_mm: float | None = None
    frames: int | None = None
    last_gap: int | None = None  # its index among the roll's gaps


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
    source: str | None = None  # where the roll is one recording
    rules: GradingRules = field(default_factory=GradingRules)
    views: dict[str | None, CameraView] = field(default_factory=dict)
    defects: DefectTable = field(default_factory=DefectTable)
    item_totals: Counter[str] = field(default_factory=Counter)
    parts: PartTable = field(default_factory=PartTable)
    readings: ReadingTable = field(default_factory=ReadingTable)
    gaps: list[Gap] = field(default_factory=list)
    alarms: list[Alarm] = field(default_factory=list)
    recipes: list[RecipeInUse] = field(default_factory=list)
    closing: Summary | None = None  # as it was journalled when it ended, or after a later review
    expired: bool = False  # some of its events are gone
    pass_number: int = 1

    @property
    def method(self) -> int:
        """The grading method: the present one, unless the roll was graded by an earlier one."""
        return self.closing.method if self.closing else METHOD

    @property
    def graded_readings(self) -> ReadingTable:
        """Like its rules for points, a roll keeps its tolerances when the article changes."""
        return self.readings if self.id is None else self.readings.by_first_limits()

    def copy(self) -> "Roll":
        """The roll as it stands, which later events leave alone."""
        parts = ("items", "defects", "item_totals", "parts", "readings", "gaps", "alarms", "recipes")
        views = {camera: replace(view) for camera, view in self.views.items()}
        return replace(self, views=views, **{name: getattr(self, name).copy() for name in parts})

    def view(self, camera: str | None) -> CameraView:
        return self.views.get(camera) or self.views.setdefault(camera, CameraView())

    def add(self, event: OnRoll) -> None:
        # Events expire oldest first, so a roll has lost some when a camera's first event is not its start.
        is_start = isinstance(event, RollEvent) and event.state == "started"
        is_first = event.camera not in self.views if event.camera else not self.views
        self.expired |= is_first and not is_start and self.id is not None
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
            case Part():
                self.parts.add(event)
            case Reading():
                self.readings.add(event)
            case Gap():
                self._add_gap(event)
            case Alarm():
                self.alarms.append(event)
                self.expired |= event.kind == "lost"  # it stands for an event that a damaged journal lost
            case SettingsEvent():
                self._add_recipe(RecipeInUse(camera=event.camera or "", time=event.time, **event.changes))
            case RollEvent(state="graded"):
                self.closing = Summary.of(event)
                self.ended, self.article = self.ended or event.time, event.article
            case RollEvent():
                self._start_or_end(event)

    def _add_recipe(self, recipe: RecipeInUse) -> None:
        """A service that starts again announces its recipe again, which is no change."""
        last = next((earlier for earlier in reversed(self.recipes) if earlier.camera == recipe.camera), None)
        if last is None or any(
            getattr(last, name) != getattr(recipe, name) for name in ("article", "model", "sensitivity")
        ):
            self.recipes.append(recipe)

    def _add_gap(self, gap: Gap) -> None:
        """A long gap is announced piece by piece, and kept as one."""
        view = self.view(gap.camera) if gap.camera else CameraView()
        if view.last_gap is not None and (whole := joined(self.gaps[view.last_gap], gap)):
            self.gaps[view.last_gap] = whole
        else:
            view.last_gap = len(self.gaps)
            self.gaps.append(gap)

    def _start_or_end(self, event: RollEvent) -> None:
        self.article, self.source = event.article or self.article, event.source or self.source
        if event.grading is not None:
            self.rules = GradingRules.model_validate(event.grading, extra="ignore")
        view = self.view(event.camera)
        view.ended, view.along_mm = event.state == "ended", event.along_mm or view.along_mm
        if view.ended:
            view.length_mm, view.across_mm, view.width_mm = event.length_mm, event.across_mm, event.width_mm
            view.frames, view.tolerance_mm = event.frames, event.tolerance_mm
        self.ended = event.time if all(view.ended for view in self.views.values()) else None


class Ledger:
    """All the rolls of a stream of events, oldest first. A roll that is started again after its end is a new pass."""

    def __init__(self, events: Iterable[Event] = (), *, items_kept: int | None = None) -> None:
        self.rolls: list[Roll] = []
        self._passes: dict[str | None, list[Roll]] = {}
        self._items_kept = items_kept
        for event in events:
            self.add(event)

    def latest(self, roll_id: str | None, *, ended: bool = False) -> Roll | None:
        """The latest pass of a roll, or the latest that has ended."""
        return next((roll for roll in reversed(self._passes.get(roll_id, [])) if roll.ended or not ended), None)

    def add(self, event: Event) -> Roll | None:
        """Fold in one event, and return the roll that it changed."""
        match event:
            case Review():
                return self._review(event)
            case Alarm(roll=None) | SettingsEvent(roll=None):
                return None
            case RollEvent(state="regraded"):
                return self._regrade(event)
            case RollEvent(state="graded"):
                roll = self._graded_pass(event) or self._begin(event)
            case Defect() | Item() | Part() | Reading() | Gap() | Alarm() | RollEvent() | SettingsEvent():
                latest = self.latest(event.roll)
                roll = latest if latest and not _begins_anew(latest, event) else self._begin(event)
            case _:
                return None
        roll.add(event)
        if roll.id is not None and roll.ended and (loose := self.latest(None)) and loose.started <= roll.ended:
            loose.ended = loose.ended or max(loose.started, roll.started)
        return roll

    def _begin(self, event: OnRoll) -> Roll:
        roll = Roll(event.roll, event.time, event.seq, deque(maxlen=self._items_kept))
        self.rolls.append(roll)
        self._passes.setdefault(event.roll, []).append(roll)
        if roll.id is not None:
            roll.pass_number = len(self._passes[roll.id])
        return roll

    def _graded_pass(self, graded: RollEvent) -> Roll | None:
        """Grading takes a while, so later passes may have begun or ended. The event has the time of its pass's end."""
        waiting = [roll for roll in self._passes.get(graded.roll, []) if roll.closing is None]
        exact = [roll for roll in waiting if roll.ended == graded.time]
        likely = [roll for roll in waiting if roll.ended or (roll.expired and roll.started <= graded.time)]
        return exact[0] if exact else likely[-1] if likely else None

    def _regrade(self, regraded: RollEvent) -> Roll | None:
        summary = Summary.of(regraded)
        for roll in self._passes.get(regraded.roll, []):
            if summary and roll.closing and roll.closing.started == summary.started:
                roll.closing = summary
                return roll
        return None

    def _mark(self, review: Review, defect: Defect) -> None:
        """Add a missed defect to the pass in which its frame was taken."""
        passes = self._passes.get(defect.roll, [])
        roll = next((roll for roll in reversed(passes) if roll.started <= defect.time), passes[0] if passes else None)
        if defect.roll is None and (roll is None or (roll.ended and roll.ended < defect.time)):
            roll = self._begin(defect.model_copy(update={"seq": review.seq}))
        if roll:
            roll.defects.put(defect, marked=True)

    def _review(self, review: Review) -> Roll | None:
        if review.marked:
            self._mark(review, review.marked)
        for roll in reversed(self._passes.get(review.roll, []) if review.roll else self.rolls):
            if review.id in roll.defects.rows:
                roll.defects.review(review)
                return roll
        return None


def _begins_anew(roll: Roll, event: OnRoll) -> bool:
    """A camera that starts late joins the pass that the others have ended; one that starts twice begins another."""
    if not roll.ended or isinstance(event, Alarm):
        return False
    if roll.id is None or roll.closing is not None:
        return True
    return isinstance(event, RollEvent) and event.state == "started" and event.camera in roll.views
