"""From one camera's verdicts, in order, to its events."""

import uuid
from collections.abc import Callable
from typing import Any

from inspector.feed.messages import DEFAULT_CAMERA, Event, Position, RollEvent
from inspector.pipeline.verdict import Verdict
from inspector.tracking.coverage import Coverage
from inspector.tracking.edge_pairs import EdgePairs
from inspector.tracking.events import EventBuilder
from inspector.tracking.extents import judge_extents
from inspector.tracking.gaps import GapFinder
from inspector.tracking.geometry import Geometry
from inspector.tracking.items import ItemCounter
from inspector.tracking.odometer import Odometer
from inspector.tracking.parts import PartAnnouncer
from inspector.tracking.placement import FrameOnRoll, Placement, place_frame
from inspector.tracking.plane import Point, Rect, Shape
from inspector.tracking.readings import ReadingMaker
from inspector.tracking.repeats import DefectCentre, RepeatFinder
from inspector.tracking.tracks import JOIN_PIXELS, Track, Tracks
from inspector_drivers.frames import Loss

RESEND_GROWTH = 1.5  # a defect is sent again at this multiple of its size, so a kilometre takes 30 messages
STEADY_FRAMES = 50  # with known motion, before its loss raises another alarm

OnFrame = Callable[[Verdict, FrameOnRoll], None]  # hears of each frame that a model inspected, once it is placed


def default_roll(number: int) -> str:
    """The id of a roll that nobody named, such as a finite recording. Numbers count from 1."""
    return f"roll-{number}"


class Tracker:
    """Makes a camera's events: defects, items, parts, readings, gaps, alarms and rolls.

    It sees no pixels, and is for one thread. Each call returns the events that are due, and `crops` then holds the PNGs
    that go with them, by id.
    """

    def __init__(
        self,
        geometry: Geometry | None = None,
        camera: str = DEFAULT_CAMERA,
        *,
        id_prefix: str | None = None,
        on_frame: OnFrame | None = None,
        edge_pairs: EdgePairs | None = None,
    ) -> None:
        self.geometry = geometry = geometry or Geometry()
        self.camera, self._on_frame = camera, on_frame
        self.crops: dict[str, bytes] = {}
        self.placements: list[Placement] = []  # of the frames that the latest call dealt with
        self._placements: list[Placement] = []
        self.judged: Verdict | None = None  # the latest frame tracked, with the rules applied to whole defects
        self._odometer = Odometer(geometry)
        self._coverage = Coverage(geometry, self._odometer)
        self._builder = EventBuilder(
            geometry, self._coverage.scale, camera, id_prefix or f"{camera}-{uuid.uuid4().hex[:10]}"
        )
        self._gaps = GapFinder(geometry, self._odometer, self._coverage, self._builder)
        self._parts = PartAnnouncer(geometry, self._odometer, self._builder, camera)
        self._readings = ReadingMaker(self._odometer, self._coverage, self._builder, camera, edge_pairs)
        self._in_frame: list[Track] = []  # the track of each box in the latest frame
        self._tracks, self._items, self._repeats = Tracks(), ItemCounter(), RepeatFinder()
        self._started: RollEvent | None = None
        self._stretch = object()  # see `FrameOnRoll`
        self._held: Verdict | None = None  # a frame that cannot be placed without the next
        self._time = 0.0
        self._steady = STEADY_FRAMES
        self._inspected_to: float | None = None

    @property
    def roll(self) -> str | None:
        return self._builder.roll

    @property
    def holds_frame(self) -> bool:
        return self._held is not None

    @property
    def held_loss(self) -> Loss | None:
        """The oldest loss whose gap waits for the next frame to give it a length."""
        return next(iter(self._gaps.waiting), None)

    @property
    def roll_frames(self) -> int:
        return self._coverage.frames + (self._held is not None)

    @property
    def position_mm(self) -> float | None:
        """Where along the roll the newest material in view lies, which is the frame's entering edge."""
        odometer = self._odometer
        if odometer.view is None or not (self._coverage.measured and odometer.is_web):
            return None
        frames_on = odometer.missed + (self._held is not None)
        end = odometer.heading.along(odometer.view)[1] + frames_on * odometer.heading.advance(odometer.step)
        return self._coverage.scale.along(end, end)[0]

    @property
    def material_mm(self) -> Point | tuple[None, None]:
        """Where the material's left edge lies, and its width, averaged over the roll."""
        return self._coverage.material_mm

    def observe(self, verdict: Verdict) -> list[Event]:
        self._release(verdict)
        undecided = self._odometer.view is None and not self._odometer.is_web and self.geometry.measures_motion
        if self._odometer.looks_ahead or (undecided and verdict.found):
            self._held = verdict
        else:
            self._track(verdict, None)
        return self._take()

    def lose(self, loss: Loss) -> list[Event]:
        self._release(None)
        self._odometer.miss(loss.count)
        self._coverage.frames += loss.count or 0
        self._gaps.lose(loss)
        self._parts.lose(loss)
        last = loss.first_frame + (loss.count or 1) - 1
        self._placements.append(Placement(last, loss.until, "uninspected", measured=loss.count is not None))
        return self._take()

    def flush(self) -> list[Event]:
        """Stop waiting for the next frame. Call it when a live source has been silent for half a second."""
        self._release(None)
        self._gaps.release()
        return self._take()

    def start_roll(
        self,
        roll: str,
        article: str | None = None,
        grading: dict[str, Any] | None = None,
        *,
        source: str | None = None,
        resume_mm: float | None = None,
        resume_frames: int = 0,
    ) -> list[Event]:
        """End the open roll, and start one. To go on after a restart, give its last `position_mm` and `roll_frames`."""
        self._end_roll()
        self._readings.start_roll()
        self._coverage.restart(resume_mm, resume_frames)
        self._builder.roll, self._builder.article = roll, article
        named = {"roll": roll, "article": article, "grading": grading, "source": source}
        along = self.geometry.offset_along_mm or None
        self._started = RollEvent.model_validate(
            {"camera": self.camera, "state": "started", "along_mm": along, **named}
        )
        self._builder.events.append(self._started)
        return self._take()

    def end_roll(self, *, source_ended: bool = False) -> list[Event]:
        self._end_roll(source_ended)
        self._coverage.restart()
        return self._take()

    def finish(self) -> list[Event]:
        """End the roll because the source has ended. Every defect gets its final event."""
        return self.end_roll(source_ended=True)

    def _take(self) -> list[Event]:
        events, self._builder.events = self._builder.events, []
        self.crops, self._builder.crops = self._builder.crops, {}
        self.placements, self._placements = self._placements, []
        return events

    def _release(self, following: Verdict | None) -> None:
        if self._held is not None:
            held, self._held = self._held, None
            self._track(held, following)

    def _track(self, verdict: Verdict, following: Verdict | None) -> None:
        odometer, coverage = self._odometer, self._coverage
        view = odometer.place(verdict, following)
        if not odometer.linked:
            self._finalise(self._tracks.close(lambda _: True))
            self._tracks.forget()
            self._items.forget()
            self._inspected_to = None
        coverage.place(view, verdict.time)
        self._check_motion(verdict)
        self._in_frame, self.judged = [], verdict
        front = coverage.front
        unseen, rejected = self._gaps.place(verdict, view, self._time or verdict.time), []
        self._readings.observe(verdict, (max(front, odometer.heading.along(view)[0]), coverage.front))
        if verdict.outcome != "uninspected":
            rejected = self._track_boxes(verdict, view, on_web=coverage.measured or bool(following and following.shift))
            is_placed = coverage.measured or not odometer.is_web or self.geometry.mm_per_pixel is None
            if self._on_frame and is_placed and not verdict.items:
                place = odometer.geometry, coverage.scale.origin, view, odometer.heading, odometer.backwards
                self._on_frame(self.judged, FrameOnRoll(self.roll, self._stretch, *place))
        verdict = self.judged
        self._parts.observe(verdict, tuple(dict.fromkeys(map(self._builder.id_of, self._in_frame))))
        self._time = verdict.time
        self._placements.append(place_frame(verdict, unseen, self.roll, rejected, odometer, coverage))

    def _track_boxes(self, verdict: Verdict, view: Rect, on_web: bool) -> list[Rect]:
        """Announce what the frame shows. Return the places of its defects, or of its newly rejected items."""
        odometer, tracks = self._odometer, self._tracks
        heading, front = odometer.heading, self._coverage.front
        start = heading.along(view)[0]
        if self._inspected_to is not None and start > self._inspected_to + JOIN_PIXELS / 2:
            tracks.bridge(heading, self._inspected_to, start)
        self._inspected_to = front

        shapes = [Shape.of(box, view, odometer.geometry.calibration) for box in verdict.items or verdict.found]
        if odometer.backwards:
            shapes = [shape.mirrored(view, heading.axis) for shape in shapes]
        rejected = []
        if verdict.items:
            for index in self._items.new_items(shapes, view, heading if on_web else None):
                box, rect = verdict.items[index], shapes[index].rect
                position = self._coverage.scale.position(rect, view, heading) if self._coverage.measured else None
                self._builder.item(verdict, box, verdict.crops[index] if verdict.crops else None, position)
                rejected += [rect] if box in verdict.boxes else []
        elif shapes:
            rejected = self._match(verdict, shapes, view)
        if not tracks.open:
            return rejected

        def is_done(track: Track) -> bool:
            if track.merged_into or not on_web:
                return True
            if not odometer.is_web:
                # Never seen to run: these may be parts in a fixture, each with its own defects.
                track.unmatchable = track.last_frame != verdict.frame
                return track.unmatchable
            if not odometer.heading_known or heading.along(track.rect)[1] >= front - JOIN_PIXELS:
                return False
            return self.geometry.motion == "line-scan" or max(track.rect.distances(view)) >= 0

        closed = tracks.close(is_done)
        for track in tracks.open.values():
            if track.last_frame == verdict.frame:
                self._update(track, verdict.time)
        self._finalise(closed)
        return rejected

    def _match(self, verdict: Verdict, shapes: list[Shape], view: Rect) -> list[Rect]:
        """Give each defect its track and its action. Return the places of those that reject."""
        heading = self._odometer.heading
        self._in_frame = tracks = self._tracks.match(verdict, shapes, view, heading)
        self.judged = judge_extents(verdict, tracks, heading)
        for track in tracks:
            if track.announced_action not in (None, track.action):
                self._builder.defect(track, self._position(track))
        return [  # under rules, earlier frames may have let the rest of a defect pass
            shape.rect.union(track.rect) if verdict.rules else shape.rect
            for shape, track in zip(shapes, tracks, strict=True)
            if track.action == "reject"
        ]

    def _position(self, track: Track) -> Position | None:
        if self._odometer.is_web and not self._coverage.measured and track.announced_size is None:
            return None
        return self._coverage.scale.position(track.rect, track.view, self._odometer.heading)

    def _update(self, track: Track, time: float) -> None:
        size = max(track.rect.right - track.rect.left, track.rect.bottom - track.rect.top)
        if track.announced_size is None or size >= RESEND_GROWTH * track.announced_size + JOIN_PIXELS:
            self._builder.defect(track, self._position(track))
            track.announced_size = size
        self._check_length(track, time)

    def _finalise(self, tracks: list[Track]) -> None:
        heading = self._odometer.heading
        for track in tracks:
            if track.merged_into and track.announced_size is None:
                continue
            self._builder.defect(track, self._position(track))
            if track.merged_into or track.action == "ignore" or not self._coverage.measured:
                continue
            self._check_length(track, self._time)
            across = heading.across(track.rect.moved(-track.view.left, -track.view.top))
            mark = DefectCentre(sum(heading.along(track.rect)) / 2, sum(across) / 2, self._builder.id_of(track))
            if repeat := self._repeats.add(mark):
                self._builder.repeating(repeat, track.first.time)

    def _check_length(self, track: Track, time: float) -> None:
        if self.geometry.mm_per_pixel is None or track.running_alarm_raised or track.action == "ignore":
            return
        start, end = self._odometer.heading.along(track.rect)
        too_long = (end - start) * self.geometry.mm_per_pixel[1] > self.geometry.running_alarm_mm
        if too_long and (position := self._position(track)):
            track.running_alarm_raised = True
            self._builder.running(track, position, time)

    def _check_motion(self, verdict: Verdict) -> None:
        odometer = self._odometer
        self._steady += 1
        if odometer.guessed and odometer.is_web:
            if self._steady > STEADY_FRAMES:
                self._builder.motion_lost(verdict, guessing=odometer.linked, stalled=odometer.encoder.stalled)
            self._steady = 0

    def _end_roll(self, source_ended: bool = False) -> None:
        self._release(None)
        self._gaps.end_roll()
        self._parts.end_roll()
        self._readings.end_roll()
        coverage, heading = self._coverage, self._odometer.heading
        closed = self._tracks.close(lambda _: True)
        for track in closed:
            # What runs on into the next roll is that roll's defect too.
            track.unmatchable = heading.along(track.rect)[1] >= coverage.front - 1
        self._finalise(closed)
        self._repeats, self._stretch = RepeatFinder(), object()
        if self._started is not None:
            across, width = self.material_mm
            totals = {
                "length_mm": coverage.length_mm,
                "across_mm": across,
                "width_mm": width,
                "frames": coverage.frames,
            }
            totals["tolerance_mm"] = coverage.length_mm and coverage.tolerance_mm(cut_at_end=not source_ended)
            named = self._started.model_dump(include={"camera", "roll", "article", "grading", "source", "along_mm"})
            self._builder.events.append(RollEvent(state="ended", **named, **totals))
        self._started = self._builder.roll = None
