"""The one step from a camera's results to its messages, for `inspect` and for the service."""

import time
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from inspector.feed.messages import Defect, Event, FrameMessage, Gap, Item, Outcome, Part, Reading
from inspector.pipeline.gaps import joined
from inspector.pipeline.verdict import Verdict, frame_message, loss_message
from inspector.tracking.tracker import Tracker
from inspector_drivers.frames import Loss


@dataclass
class Totals:
    frames: Counter[Outcome] = field(default_factory=Counter)
    items: Counter[str] = field(default_factory=Counter)  # by label
    events: Counter[str] = field(default_factory=Counter)  # by type; a rejected defect counts once, when final
    gaps: int = 0  # as a roll counts them: a long gap is one, however many events announce it
    deliberate: int = 0  # of the uninspected frames, those that were left so on purpose
    skips: int = 0  # frames before which material passed unseen, or may have
    faults: int = 0  # times that a frame or material should have been inspected, and was not
    last_fault: str | None = None

    def add_fault(self, reason: str | None) -> None:
        self.faults, self.last_fault = self.faults + 1, reason


class FrameAccounting:
    """Gives each frame a verdict or a place in a gap, and keeps totals. Events collect until they are taken.

    A frame that is uninspected for one of the `deliberate` reasons is no fault, and its neighbours share its gap.
    """

    def __init__(self, tracker: Tracker, next_frame: int = 0, deliberate: Collection[str] = ()) -> None:
        self.tracker, self.next_frame, self._deliberate = tracker, next_frame, deliberate
        self.totals = Totals()
        self.events: list[Event] = []
        self.held_gap: Gap | None = None  # a deliberate gap that may still grow
        self.held_since = 0.0  # on the monotonic clock
        self._last_gap: Gap | None = None  # whole, as far as it has been announced
        self._crops: dict[str, bytes] = {}

    def enter(self, result: Verdict | Loss) -> FrameMessage | None:
        """Count and track the next result. Return its `frame` message, which a loss of several frames lacks."""
        if isinstance(result, Loss):
            self.totals.frames["uninspected"] += result.count or 0
            self.totals.add_fault(result.reason)
            self.next_frame = max(self.next_frame, result.first_frame + (result.count or 0))
            self.add(self.tracker.lose(result))
            return loss_message(result, self.tracker.camera)
        self.next_frame = result.frame + 1
        is_deliberate = result.reason in self._deliberate
        self.totals.deliberate += is_deliberate
        if result.outcome == "uninspected" and not is_deliberate:
            self.totals.add_fault(result.reason)
        self.add(self.tracker.observe(result))
        if (judged := self.tracker.judged) and not self.tracker.holds_frame:
            result = judged
        self.totals.frames[result.outcome] += 1
        if not is_deliberate:
            self.release_gap()
        return frame_message(result, self.tracker.camera)

    def add(self, events: list[Event]) -> None:
        """Collect the events that a call of the tracker has just returned, with their crops."""
        self._crops |= self.tracker.crops
        for placement in self.tracker.placements:
            if placement.unseen_before:
                self.totals.skips += 1
                self.totals.add_fault(placement.unseen_before)
        for event in events:
            if isinstance(event, Gap) and event.reason in self._deliberate:
                self._hold(event)
            else:
                if not isinstance(event, Part | Reading):  # each paused frame has a part, and they still share a gap
                    self.release_gap()
                self._append(event)

    def release_gap(self) -> None:
        if gap := self.held_gap:
            self.held_gap = None
            self._append(gap)

    def take(self) -> tuple[list[Event], dict[str, bytes]]:
        """Hand over the events so far, and their crops by id."""
        taken = self.events, self._crops
        self.events, self._crops = [], {}
        return taken

    def _hold(self, gap: Gap) -> None:
        if not (both := self.held_gap and joined(self.held_gap, gap)):
            self.release_gap()
            self.held_since = time.monotonic()
        self.held_gap = both or gap

    def _append(self, event: Event) -> None:
        if not isinstance(event, Defect) or (event.final and not event.merged_into and event.action == "reject"):
            self.totals.events[event.type] += 1
        if isinstance(event, Gap):
            self._count_gap(event)
        if isinstance(event, Item):
            self.totals.items[event.label] += 1
        self.events.append(event)

    def _count_gap(self, gap: Gap) -> None:
        last = self._last_gap
        whole = joined(last, gap) if last and last.roll == gap.roll else None
        self._last_gap = whole or gap
        self.totals.gaps += whole is None
        if gap.count == 0:
            self.totals.add_fault(gap.reason)
