"""Writes one camera's events to the journal with its progress, so that no frame is forgotten across a restart."""

import time
from collections.abc import Iterable
from functools import partial
from typing import Any

from pydantic import BaseModel

from inspector.feed.messages import Event, RollEvent, SettingsEvent, moment
from inspector.feed.server.feed import FeedServer
from inspector.pipeline.verdict import Verdict
from inspector.service import losses
from inspector.service.coverage_reports import CoverageReporter
from inspector.tracking.accounting import FrameAccounting
from inspector.tracking.edge_pairs import EdgePairs
from inspector.tracking.geometry import Geometry
from inspector.tracking.placement import Placement
from inspector.tracking.tracker import OnFrame, Tracker
from inspector_drivers.frames import Loss

HOLD_SECONDS = 0.5  # the longest that a gap or a frame waits for the next frame
GAP_SECONDS = 0.8  # between the gaps of a camera that stays away


class OpenRoll(BaseModel, frozen=True):
    id: str
    article: str | None = None
    grading: dict[str, Any] | None = None
    source: str | None = None  # set where the roll is one finite recording, and so ends with this run


class Progress(BaseModel):  # `roll.stored.saved_positions` reads it too
    """How far a camera has come: all before `frame` and `time` is in the journal. Saved with events and each second."""

    frame: int = 0
    time: float = 0.0
    source: str = ""
    downtime: str | None = losses.CRASHED  # the reason for the gap if the service starts from here; None for no gap
    geometry: Geometry = Geometry()
    roll: OpenRoll | None = None
    roll_frames: int = 0
    position_mm: float | None = None
    material_mm: tuple[float | None, float | None] = (None, None)


def progress_key(camera: str) -> str:
    return f"camera/{camera}"


class CameraJournal:
    """Publishes what one camera's accounting gives, and covers with gaps the time in which no results came.

    Use it on one thread at a time.
    """

    def __init__(
        self,
        camera: str,
        source: str,
        geometry: Geometry,
        feed: FeedServer,
        on_frame: OnFrame | None = None,
        edge_pairs: EdgePairs | None = None,
    ) -> None:
        self.camera, self._feed = camera, feed
        self._new_tracker = partial(Tracker, camera=camera, on_frame=on_frame, edge_pairs=edge_pairs)
        self.accounting = FrameAccounting(self._new_tracker(geometry), deliberate=losses.DELIBERATE)
        self.totals = self.accounting.totals
        self.progress = Progress(time=time.time(), source=source, geometry=geometry)
        self.position_time: float | None = None  # of the frame that the position belongs to
        self.neighbours: list[CameraJournal] = []  # of the line's other cameras
        self._reporter = CoverageReporter(camera, feed)
        self._placements: list[Placement] = []  # to report once their events are submitted
        self._accounted_to = self.progress.time  # on the wall clock; the times below are monotonic
        self._result_at = self._verdict_at = time.monotonic()
        self._next_gap_at = 0.0
        self._recipe: tuple[object, ...] = ()  # the latest that was announced on this roll

    @property
    def next_frame(self) -> int:
        return self.accounting.next_frame

    @property
    def length_mm(self) -> float | None:
        """The length of the roll so far."""
        progress = self.locate()
        return None if progress.position_mm is None else progress.position_mm - progress.geometry.offset_along_mm

    @property
    def _tracker(self) -> Tracker:
        return self.accounting.tracker

    def recover(self, saved: Progress) -> None:
        """Go on with the roll of an earlier run, and announce the time in between as a gap."""
        source, self.progress = self.progress.source, saved.model_copy(update={"downtime": losses.CRASHED})
        self._restart_tracker(saved.geometry)
        if saved.downtime:
            now = self.progress.time = self._accounted_to = max(time.time(), saved.time)
            self.progress.frame = 0
            self._commit(self._tracker.lose(Loss(saved.frame, None, saved.time, now, saved.downtime, saved.source)))
        self.progress.frame, self.progress.time, self.progress.source = 0, self._accounted_to, source

    def use_geometry(self, geometry: Geometry) -> None:
        if geometry != self._tracker.geometry:
            self._restart_tracker(geometry)

    def set_roll(self, roll: OpenRoll | None) -> None:
        if roll == self.progress.roll:
            return
        if self.progress.roll:
            self._end_roll()
        if roll:
            self.progress.roll, self.progress.position_mm, self._recipe = roll, None, ()
            self._commit(self._tracker.start_roll(roll.id, roll.article, roll.grading, source=roll.source))

    def miss_roll(self, roll: OpenRoll) -> None:
        """Record a roll as one gap: it starts after this camera's source has ended."""
        self.set_roll(roll)
        self.lose_time(losses.ENDED)
        self._end_roll(source_ended=True)

    def enter(self, results: Iterable[Verdict | Loss]) -> None:
        """Publish each result's `frame` message at once, and journal the events of all of them together."""
        self._result_at = time.monotonic()
        try:
            for result in results:
                self._advance(result)
                if isinstance(result, Verdict) and result.outcome != "uninspected":
                    self._note_recipe(result)
                if message := self.accounting.enter(result):
                    self._feed.publish(message)
                self._placements += self._tracker.placements
        finally:
            self._commit()

    def lose_time(self, reason: str) -> None:
        """Announce a gap up to now, in which nobody counted the frames."""
        self._commit(self._gap_until_now(reason))

    def rejoin(self, reason: str) -> None:
        """End an absence with a gap. A camera that can only count its own frames takes its length from the others."""
        own, geometry = self.locate(), self._tracker.geometry
        lengths = [other.length_mm for other in self.neighbours if other.progress.roll == own.roll]
        passed = max(filter(None, lengths), default=0.0) - (self.length_mm or 0.0)
        counts_frames = geometry.motion != "parts" and not (geometry.mm_per_count or geometry.mm_per_second)
        if not (own.roll and geometry.mm_per_pixel and counts_frames and passed > 0):
            self.lose_time(reason)
            return
        along = (self.length_mm or 0.0) + geometry.offset_along_mm
        *events, gap = self._gap_until_now(reason)
        self._add([*events, gap.model_copy(update={"along_mm": along, "length_mm": passed})])
        self._add(self._final_events())
        own.position_mm = along + passed
        self._restart_tracker(geometry)

    def note_absence(self, reason: str) -> None:
        """Announce a gap every `GAP_SECONDS`. Call it each tick while a live camera is away."""
        if (now := time.monotonic()) >= self._next_gap_at:
            self._next_gap_at = now + GAP_SECONDS
            self.lose_time(reason)

    def note_health(self) -> None:
        """Move the progress on for a live camera that is well. Without frames it waits for a trigger, and lost none."""
        if time.monotonic() - self._result_at > HOLD_SECONDS:
            self._flush()
            self._accounted_to = max(self._accounted_to, time.time() - 2 * HOLD_SECONDS)
            self.progress.frame, self.progress.time = self.next_frame, self._accounted_to

    def note_idle(self, next_frame: int, at: float) -> None:
        """Report that at this monotonic time, the camera had taken only the frames before `next_frame`."""
        if next_frame <= self.next_frame and not self._tracker.holds_frame:
            self._reporter.note_idle(at)

    def tick(self) -> None:
        """Release the gaps that have been held for `HOLD_SECONDS`."""
        self._reporter.tick()
        if self._tracker.held_loss and time.monotonic() - self._verdict_at > HOLD_SECONDS:
            self._flush()
        if self.accounting.held_gap and time.monotonic() - self.accounting.held_since > HOLD_SECONDS:
            self.accounting.release_gap()
            self.save()

    def locate(self) -> Progress:
        """Update the progress with the web's latest position, and return it."""
        progress, tracker = self.progress, self._tracker
        progress.roll_frames = tracker.roll_frames
        if (position := tracker.position_mm) is not None:
            progress.position_mm = position
        if (material := tracker.material_mm)[0] is not None:
            progress.material_mm = material
        return progress

    def save(self, *events: Event) -> None:
        """Journal the collected events, then `events`, and the progress after them."""
        (collected, crops), progress = self.accounting.take(), self.locate()
        if gap := self.accounting.held_gap:  # a crash's gap must start before the gaps that are held back
            progress = progress.model_copy(update={"frame": gap.first_frame, "time": gap.since.timestamp()})
        elif loss := self._tracker.held_loss:
            progress = progress.model_copy(update={"frame": loss.first_frame, "time": loss.since})
        self._feed.submit([*collected, *events], crops, {progress_key(self.camera): progress.model_dump(mode="json")})

    def close(self, *, for_good: bool) -> None:
        """Give each open defect its final event. Unless it is for good, the roll stays open for the next run."""
        self._flush()
        self.progress.frame, self.progress.time = self.next_frame, self._accounted_to
        self.progress.downtime = None if for_good else losses.STOPPED
        if for_good:
            self._end_roll(source_ended=True)
        self.save()
        if not for_good:
            self._feed.submit(self._final_events(), self._tracker.crops)

    def _advance(self, result: Verdict | Loss) -> None:
        """Move the progress to this result."""
        if isinstance(result, Verdict):
            # The tracker may hold this frame until the next, so a crash's gap starts with it and not after it.
            self.progress.frame, self._verdict_at = result.frame, self._result_at
            self.progress.time = self.position_time = self._accounted_to = result.time
        else:
            self.progress.frame, self.progress.time = result.first_frame + (result.count or 0), result.until
            self._accounted_to = max(self._accounted_to, result.until)
            self.position_time = result.until if result.count else self.position_time

    def _note_recipe(self, verdict: Verdict) -> None:
        """Announce the first frame of the roll that was inspected with this article, model and sensitivity."""
        recipe = verdict.article, verdict.model, verdict.sensitivity
        if (roll := self.progress.roll) is None or recipe == self._recipe:
            return
        self._recipe, time = recipe, moment(verdict.time)
        changes = {name: getattr(verdict, name) for name in ("article", "model", "model_name", "sensitivity", "frame")}
        changes["along_mm"] = self.locate().position_mm
        self.accounting.events.append(SettingsEvent(camera=self.camera, time=time, roll=roll.id, changes=changes))

    def _gap_until_now(self, reason: str) -> list[Event]:
        until = max(time.time(), self._accounted_to)
        loss = Loss(self.next_frame, None, self._accounted_to, until, reason, self.progress.source)
        self._advance(loss)
        return self._tracker.lose(loss)

    def _final_events(self) -> list[Event]:
        """End the tracker, but leave its roll open in the journal."""
        return [event for event in self._tracker.finish() if not isinstance(event, RollEvent)]

    def _end_roll(self, source_ended: bool = False) -> None:
        """End the roll. If the tracker has measured nothing of it, it has the saved length and width."""
        events, saved = self._tracker.end_roll(source_ended=source_ended), self.progress
        for index, event in enumerate(events):
            if isinstance(event, RollEvent) and event.length_mm is None and saved.position_mm is not None:
                length = saved.position_mm - saved.geometry.offset_along_mm
                across, width = saved.material_mm
                events[index] = event.model_copy(update={"length_mm": length, "across_mm": across, "width_mm": width})
        saved.roll, saved.position_mm, saved.material_mm = None, None, (None, None)
        self._commit(events)

    def _restart_tracker(self, geometry: Geometry) -> None:
        progress = self.progress
        progress.geometry, self.accounting.tracker = geometry, self._new_tracker(geometry)
        if roll := progress.roll:
            resume: dict[str, Any] = {"resume_mm": progress.position_mm, "resume_frames": progress.roll_frames}
            self._commit(self._tracker.start_roll(roll.id, roll.article, roll.grading, source=roll.source, **resume))

    def _flush(self) -> None:
        self._add(self._tracker.flush())
        self.accounting.release_gap()
        self._commit()

    def _add(self, events: list[Event]) -> None:
        self.accounting.add(events)
        self._placements += self._tracker.placements

    def _commit(self, events: list[Event] | None = None) -> None:
        """Journal all that has collected, with the tracker's latest `events`. Only then report their coverage."""
        if events is not None:
            self._add(events)
        if self.accounting.events:
            self.save()
        placements, self._placements = self._placements, []
        self._reporter.add(placements, self._tracker.geometry)
