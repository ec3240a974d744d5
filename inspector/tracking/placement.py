"""Where one frame lay on the material, and what it showed there."""

from dataclasses import dataclass
from typing import NamedTuple

from inspector.feed.messages import Box, Interval, Outcome, Position
from inspector.pipeline.verdict import Verdict
from inspector.tracking.coverage import Coverage
from inspector.tracking.geometry import Geometry
from inspector.tracking.odometer import Odometer
from inspector.tracking.plane import Heading, Rect, Shape
from inspector.tracking.scale import RollScale


@dataclass(frozen=True, slots=True)
class Placement:
    """Lengths are millimetres of travel, which counts on across rolls, and None where frames have no places.

    With no resolution they are pixels, which still show a marker in seconds that the web has stopped.
    """

    frame: int
    time: float
    outcome: Outcome  # also `uninspected` if material passed unseen just before this frame
    is_web: bool = True  # False for separate parts
    roll: str | None = None
    measured: bool = False  # whether its distance from the frame before is a measurement, and not a guess
    travel_mm: float | None = None  # of the frame's entering edge
    doubt_mm: float = 0.0  # the error of `travel_mm` if the frame's direction was assumed, and wrongly
    roll_start_mm: float | None = None  # the travel at which the roll's `along_mm` is 0
    inspected_mm: Interval | None = None
    rejected_mm: Interval | None = None  # from its first defect or rejected item to its last
    unseen_before: str | None = None  # why material passed, or may have passed, between this frame and the one before


class FrameOnRoll(NamedTuple):
    """What it takes to give a box in a past frame its position on the roll."""

    roll: str | None
    stretch: object  # the same for frames whose places count from one start: a roll's pass, or what lies between two
    geometry: Geometry
    origin: float  # see `RollScale`
    view: Rect
    heading: Heading
    backwards: bool

    @property
    def along_mm(self) -> Interval | None:
        start, length = self._scale().along(*self.heading.along(self.view))
        return None if start is None or length is None else (start, start + length)

    def position(self, box: Box) -> Position | None:
        shape = Shape.of(box, self.view, self.geometry.calibration)
        shape = shape.mirrored(self.view, self.heading.axis) if self.backwards else shape
        return self._scale().position(shape.rect, self.view, self.heading)

    def _scale(self) -> RollScale:
        scale = RollScale(self.geometry)
        scale.origin = self.origin
        return scale


def place_frame(
    verdict: Verdict,
    unseen_before: str | None,
    roll: str | None,
    rejected: list[Rect],
    odometer: Odometer,
    coverage: Coverage,
) -> Placement:
    """The placement of the frame that the odometer has just placed."""
    view, heading, geometry = odometer.view, odometer.heading, odometer.geometry
    outcome = "uninspected" if unseen_before else verdict.outcome
    if view is None or not (coverage.measured and odometer.heading_known):
        # Frames that overlap may show parts in a fixture, or a web that has yet to move.
        may_be_web = odometer.is_web or odometer.linked
        return Placement(verdict.frame, verdict.time, outcome, may_be_web, unseen_before=unseen_before)
    scale = geometry.mm_per_pixel[1] if geometry.mm_per_pixel else 1.0
    start, end = heading.along(view)
    # An item is judged once it is wholly in view.
    items = (heading.along(Shape.of(box, view, geometry.calibration).rect) for box in verdict.items)
    judged_to = min((first for first, last in items if last >= end - 1 and first > start + 1), default=end)
    seen = coverage.seen(verdict, view)
    inspected = (seen[0] - coverage.max_spacing) * scale, min(judged_to, seen[1]) * scale
    ends = [edge * scale for rect in rejected for edge in heading.along(rect)]
    return Placement(
        verdict.frame,
        verdict.time,
        outcome,
        odometer.is_web,
        roll,
        measured=odometer.linked and not odometer.guessed,
        travel_mm=(start if odometer.backwards else end) * scale,
        doubt_mm=(2 if odometer.backwards else -2) * (end - start) * scale if odometer.direction_assumed else 0.0,
        roll_start_mm=coverage.scale.origin * scale - geometry.offset_along_mm if geometry.mm_per_pixel else None,
        inspected_mm=None if verdict.outcome == "uninspected" else inspected,
        rejected_mm=(min(ends), max(ends)) if ends else None,
        unseen_before=unseen_before,
    )
