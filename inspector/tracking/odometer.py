"""Says where on the material each frame lies."""

from inspector.pipeline.verdict import Verdict
from inspector.tracking.encoder import StallCheck, encoder_travel_mm, seconds_between
from inspector.tracking.geometry import Geometry
from inspector.tracking.plane import HEADINGS, Heading, Point, Rect
from inspector.tracking.set_speed import SpeedCheck

MOVING_PIXELS = 1.0  # a smaller shift is a line at rest, or parts in a fixture
MIN_WEB_EVIDENCE = 2  # frames with a measured shift, less those without; one may be two photographs of one sample
RUN_SHARE = 0.125  # of a frame: travel in one direction that tells a web from parts that each lie a little differently
HEADING_SHARE = 0.25  # of a frame: travel that tells the web's direction from its shaking


class Odometer:
    """Follows the frames from line-scan rows, an encoder, a set speed or measured shifts."""

    def __init__(self, geometry: Geometry) -> None:
        self._geometry = geometry
        self._sideways, self._turn = geometry, 1 + 0j  # for a web that is found to run sideways
        if calibration := geometry.calibration:
            self._sideways = geometry.model_copy(update={"calibration": calibration.along_web(sideways=True)})
            self._turn = calibration.turn_to(sideways=True) if calibration.height else 1
        self.heading = HEADINGS[geometry.enters or "bottom"]
        self.heading_known = geometry.enters is not None or not geometry.measures_motion
        self.view: Rect | None = None  # of the latest frame
        self.step: Point = (0.0, 0.0)  # from one frame to the next
        self.linked = False  # whether the latest frame's place is known from the frame before it
        self.guessed = False  # whether the travel to it is unknown; a linked place then rests on the last known speed
        self.missed = 0  # frames lost since the latest one
        self.backwards = False  # whether it is a line-scan frame taken in reverse, which shows the web mirrored
        self._corner: Point = (0.0, 0.0)
        self.latest: Verdict | None = None
        self._web_evidence = 0
        self._run, self._longest_step = 0j, 0.0  # the travel since the direction last changed
        self._has_run = False
        self.encoder = StallCheck(geometry)
        self._speed = SpeedCheck()
        self.direction_assumed = False  # of the latest line-scan frame, which was placed without the next
        self._counted = True  # whether `missed` holds all the frames that were lost

    @property
    def geometry(self) -> Geometry:
        """The camera's geometry, with its calibration turned to the way that the web runs."""
        return self._geometry if self.heading.axis else self._sideways

    @property
    def is_web(self) -> bool:
        """Whether the material is known to be continuous."""
        if self._geometry.measures_motion and self._geometry.motion is None:
            return self._has_run and self._web_evidence >= MIN_WEB_EVIDENCE
        return self._geometry.motion != "parts"

    @property
    def looks_ahead(self) -> bool:
        """Whether a frame needs the next for its direction: a line-scan frame's encoder value is of its first row."""
        return self._geometry.motion == "line-scan" and self._geometry.mm_per_count is not None

    def miss(self, count: int | None) -> None:
        """Record lost frames. `count` is None if nobody counted them."""
        self.missed += count or 0
        self._counted &= count is not None

    def place(self, verdict: Verdict, following: Verdict | None = None) -> Rect:
        """Return the frame's rectangle on the material. A frame that is not `linked` starts again at the origin."""
        frame = self._frame(verdict)
        frames = self.missed + 1
        travel = None
        if self.latest and self._geometry.motion != "parts":
            can_guess = self.linked or (self._geometry.motion == "line-scan" and not self.guessed)
            self.encoder.update(self.latest, verdict)
            if not self.encoder.stalled:
                travel = self._travel(self.latest, verdict, frame, frames if self._counted else None)
            self.guessed = travel is None or self._contradicts_direction(travel, frames)
            if self.guessed and "uninspected" not in (self.latest.outcome, verdict.outcome):
                self._web_evidence -= 1
            if travel is None and self.is_web and can_guess:
                travel = self.step[0] * frames, self.step[1] * frames
        elif self._geometry.mm_per_count:
            self.guessed = verdict.encoder is None
        self.linked = travel is not None
        if travel is None:
            self._corner, self.step, self._web_evidence = (0.0, 0.0), (0.0, 0.0), 0
            self._run, self._longest_step, self._has_run = 0j, 0.0, False
        else:
            self._corner = self._corner[0] + travel[0], self._corner[1] + travel[1]
            self.step = travel[0] / frames, travel[1] / frames
            self._learn_heading(frame.moved(*self._corner), travel)
        self.view = frame.moved(*self._corner)
        if self._geometry.motion == "line-scan":
            length = self._length(frame)
            onward = following and self._travel(verdict, following, frame, 1)
            self.direction_assumed = self.looks_ahead and not onward
            if onward:
                self.backwards = abs(self.heading.advance(onward) + length) < length / 2
            self.step = self.heading.forward(-length if self.backwards else length)
            if self.backwards:
                self.view = self.view.moved(*self.step)
        self.latest, self.missed, self._counted = verdict, 0, True
        return self.view

    def _contradicts_direction(self, travel: Point, frames: int) -> bool:
        """Whether the frame before was placed on the wrong side of its first row, or may have been."""
        step, went = self.heading.advance(self.step), self.heading.advance(travel)
        return self.direction_assumed and went * step < (frames - 0.5) * step**2

    def _travel(self, before: Verdict, now: Verdict, frame: Rect, frames: int | None) -> Point | None:
        geometry = self._geometry
        if geometry.measures_motion:
            if now.shift is None or self.heading.axis:
                return now.shift
            shift = complex(*now.shift) * self._turn
            return shift.real, shift.imag
        along_mm = geometry.mm_per_pixel[1] if geometry.mm_per_pixel else 1.0
        if geometry.mm_per_count:
            travel_mm = encoder_travel_mm(before, now, frames, self._length(frame) * along_mm, geometry)
            return None if travel_mm is None else self.heading.forward(travel_mm / along_mm)
        if geometry.mm_per_second and geometry.motion != "line-scan":
            distance = seconds_between(before, now) * geometry.mm_per_second / along_mm
            self._speed.update(before, now, self.heading, distance, self._length(frame))
            return None if distance < 0 or self._speed.contradicted else self.heading.forward(distance)
        # Frames may differ in length, and a frame's corner is its first row only when material enters at the far side.
        earlier = self._length(self._frame(before))
        joint = earlier if self.heading.sign > 0 else self._length(frame)
        return self.heading.forward(joint + ((frames or self.missed + 1) - 1) * max(earlier, self._length(frame)))

    def _frame(self, verdict: Verdict) -> Rect:
        calibration, size = self.geometry.calibration, (verdict.width, verdict.height)
        return Rect(0, 0, *calibration.straight_size(*size) if calibration else size)

    def _length(self, frame: Rect) -> float:
        start, end = self.heading.along(frame)
        return end - start

    def _extend_run(self, step: complex, view: Rect) -> None:
        """The longest step does not count, since a pattern under a part can match one repeat away."""
        turn = step * self._run.conjugate()
        if turn.real <= abs(turn.imag):  # by 45 degrees or more
            self._run, self._longest_step = 0j, 0.0
        self._run, self._longest_step = self._run + step, max(self._longest_step, abs(step))
        side = min(view.right - view.left, view.bottom - view.top)
        self._has_run |= abs(self._run) - self._longest_step >= RUN_SHARE * side

    def _learn_heading(self, view: Rect, travel: Point) -> None:
        if max(map(abs, travel)) >= MOVING_PIXELS:
            self._web_evidence += 1
            self._extend_run(complex(*travel), view)
        axis = int(abs(view.top) >= abs(view.left))
        if not self.heading_known and abs(view[axis]) >= MOVING_PIXELS:
            self.heading = Heading(axis, 1 if view[axis] > 0 else -1)
            self.heading_known = self.is_web and abs(view[axis]) >= HEADING_SHARE * self._length(view)
