"""Builds a tracker's events, with their ids, positions and texts."""

from typing import Any

from inspector.feed.messages import DEFAULT_ARTICLE, Alarm, Box, Defect, Event, Gap, Item, Position, Reading, moment
from inspector.pipeline.verdict import Verdict
from inspector.tracking.geometry import Geometry
from inspector.tracking.repeats import Repeat, roller_of
from inspector.tracking.scale import RollScale
from inspector.tracking.tracks import Track
from inspector_drivers.frames import Loss


class EventBuilder:
    """Collects events, and the crops that go with them, until they are taken."""

    def __init__(self, geometry: Geometry, scale: RollScale, camera: str, id_prefix: str) -> None:
        self.roll: str | None = None
        self.article: str | None = None  # of the roll
        self.events: list[Event] = []
        self.crops: dict[str, bytes] = {}
        self._geometry, self._scale, self._camera, self._id_prefix = geometry, scale, camera, id_prefix
        self._items = 0

    def id_of(self, track: Track) -> str:
        return f"{self._id_prefix}-{track.number}"

    def defect(self, track: Track, position: Position | None) -> None:
        first = track.first
        self._add(
            Defect,
            first.time,
            id=self.id_of(track),
            final=not track.open,
            frame=first.frame,
            source=first.source,
            box=track.box,
            score=track.score,
            sensitivity=first.sensitivity,
            article=first.article or self.article or DEFAULT_ARTICLE,
            model=first.model,
            label=track.best.box.label,
            confidence=track.best.box.confidence,
            encoder=first.encoder,
            position=position,
            media_time=first.media_time,
            merged_into=track.merged_into and self.id_of(track.survivor()),
            action=track.action,
        )
        track.announced_action = track.action
        if track.best.crop and (track.announced_size is None or not track.open):
            self.crops[self.id_of(track)], track.best = track.best.crop, track.best._replace(crop=None)

    def item(self, verdict: Verdict, box: Box, crop: bytes | None, position: Position | None) -> None:
        self._items += 1
        id = f"{self._id_prefix}-item-{self._items}"
        naming: dict[str, Any] = {"label": box.label, "confidence": box.confidence}
        naming |= {"accepted": box not in verdict.boxes, "position": position}
        self._add(Item, verdict.time, id=id, frame=verdict.frame, source=verdict.source, box=box, **naming)
        if crop:
            self.crops[id] = crop

    def gap(self, loss: Loss, start: float | None, end: float | None) -> None:
        """Add a gap. `start` and `end` are pixels along the material, or None where they are unknown."""
        along, length = (None, None) if start is None else self._scale.along(start, start if end is None else end)
        self._add(
            Gap,
            loss.since,
            first_frame=loss.first_frame,
            count=loss.count,
            since=moment(loss.since),
            until=moment(loss.until),
            reason=loss.reason,
            source=loss.source or None,
            along_mm=along,
            length_mm=None if end is None else length,
        )

    def repeating(self, repeat: Repeat, time: float) -> None:
        across = self._scale.across(repeat.across, repeat.across)[0]
        pitch = roller = None
        text = f"a defect repeats every {repeat.pitch:.0f} pixels, {repeat.across:.0f} pixels across"
        if self._geometry.mm_per_pixel:
            pitch = round(repeat.pitch * self._geometry.mm_per_pixel[1], 1)
            roller = roller_of(pitch, self._geometry.rollers)
            text = f"a defect repeats every {pitch:.0f} mm, {across:.0f} mm across"
            text += f": check the roller {roller}" if roller else ""
        details = {"defects": repeat.defects, "across_mm": across, "pitch_mm": pitch, "roller": roller}
        self._add(Alarm, time, kind="repeating", text=text, **details)

    def running(self, track: Track, position: Position, time: float) -> None:
        text = f"a defect has run on for {position.length_mm:.0f} mm, {position.across_mm:.0f} mm across"
        self._add(Alarm, time, kind="running", text=text, defects=(self.id_of(track),), across_mm=position.across_mm)

    def motion_lost(self, verdict: Verdict, guessing: bool, stalled: bool) -> None:
        if self._geometry.measures_motion:
            cause = "it shares no texture with the frame before it"
        elif self._geometry.mm_per_second:
            cause = "the pictures or their times contradict mm_per_second and enters"
        elif stalled:
            cause = "the web moves and the encoder does not count"
        elif verdict.encoder is None:
            cause = "it has no encoder value, which mm_per_count needs"
        else:
            cause = f"its encoder value {verdict.encoder} does not follow from the one before it"
        effect = "positions assume the last known speed" if guessing else "defects have no position"
        text = f"the web's motion is unknown at frame {verdict.frame}, as {cause}: {effect} until it is known again"
        self._add(Alarm, verdict.time, kind="motion", text=text)

    def reading(self, time: float, fields: dict[str, Any]) -> None:
        self._add(Reading, time, **fields)

    def out_of_tolerance(self, time: float, fields: dict[str, Any]) -> None:
        self._add(Alarm, time, **fields)

    def _add(self, event: type[Defect | Item | Gap | Alarm | Reading], time: float, **fields: Any) -> None:
        self.events.append(event(camera=self._camera, time=moment(time), roll=self.roll, **fields))
