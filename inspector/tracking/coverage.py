"""How far one roll has come, and which stretches of it passed uninspected."""

from inspector.pipeline.verdict import Verdict
from inspector.tracking.geometry import Geometry
from inspector.tracking.odometer import Odometer
from inspector.tracking.plane import Point, Rect
from inspector.tracking.scale import RollScale
from inspector.tracking.tracks import JOIN_PIXELS

LENGTH_DRIFT = 0.002  # of the length: measured motion rests on each camera's own resolution, which is never set exactly
COMMAND_SECONDS = 0.05  # a command reaches the cameras' processes this far apart on a busy computer
SPEED_SECONDS = 1.0  # the least time over which a speed is averaged, since frames may arrive in bursts


class Coverage:
    """Lengths are in pixels. All from the start of the roll to `front` was inspected, is in a gap, or is in view."""

    def __init__(self, geometry: Geometry, odometer: Odometer) -> None:
        self.scale = RollScale(geometry)
        self.front = 0.0
        self._left_out = 0.0  # behind `front`, by a region or mask; the next frame must show it
        self.frames = 0  # of this roll, lost ones included
        self.unmeasured = False  # some travel on this roll was not measured, and no gap has said so yet
        self._geometry, self._odometer = geometry, odometer
        self._first: Rect | None = None  # the frame from which the start is reckoned, until the heading is known
        self._first_seen = False  # whether what that frame shows was inspected
        self._starts_after_first = False  # the roll begins where that frame ends
        self._cut_at_start = False  # the roll began between two frames
        self._times: Point | None = None  # of the roll's first frame and its latest
        self._longest_step = 0.0  # from one frame to the next
        self._frames_before = 0  # of this roll, before that frame
        self._length_before = 0.0
        self._carried = 0.0  # from before a restart
        self._resumed_frames = 0
        self._edge_sums, self._edge_count = (0.0, 0.0), 0
        self._heading = odometer.heading  # at the frame before

    @property
    def measured(self) -> bool:
        """Whether the frames have known places along a roll, unlike separate parts."""
        odometer = self._odometer
        return odometer.view is not None and (odometer.linked or (odometer.is_web and not odometer.guessed))

    @property
    def max_spacing(self) -> float:
        """The widest space between two frames that is only an error of measurement, and no gap."""
        geometry = self._geometry
        if geometry.motion == "line-scan":  # its rows always touch, even if the encoder's scale is a little off
            return JOIN_PIXELS / 2
        return 1 + (abs(geometry.mm_per_count or 0) / geometry.mm_per_pixel[1] if geometry.mm_per_pixel else 0)

    @property
    def edges(self) -> Point | None:
        """Where the material lay in the frame, on average."""
        count = self._edge_count
        return (self._edge_sums[0] / count, self._edge_sums[1] / count) if count else None

    @property
    def material_mm(self) -> Point | tuple[None, None]:
        """Where the material's left edge lies, and its width, averaged over the roll."""
        return self.scale.across(*edges) if (edges := self.edges) else (None, None)

    def restart(self, along_mm: float | None = None, frames: int = 0) -> None:
        """Begin a roll where the latest frame ends, or go on with one that has come to `along_mm`."""
        odometer, geometry = self._odometer, self._geometry
        self._carried = 0.0
        if along_mm is not None and geometry.mm_per_pixel:
            self._carried = (along_mm - geometry.offset_along_mm) / geometry.mm_per_pixel[1]
        self.frames = self._resumed_frames = frames
        self._edge_sums, self._edge_count = (0.0, 0.0), 0
        self._times = None
        self.unmeasured, self._cut_at_start = False, odometer.view is not None
        self._longest_step = max(map(abs, odometer.step))
        if odometer.view is not None and self.measured:
            start, end = odometer.heading.along(odometer.view)
            self.front = end + (odometer.missed * (end - start) if geometry.motion == "line-scan" else 0)
            self.scale.origin = self.front - self._carried
            self._first = None if odometer.heading_known else odometer.view
            self._first_seen = self._starts_after_first = True
            self._frames_before, self._length_before = 0, 0.0

    def place(self, view: Rect, time: float) -> None:
        """Count a frame, and correct the roll's origin while its heading is unsure. `inspected` or `miss` follows."""
        odometer = self._odometer
        self._times = self._times[0] if self._times else time, time
        self.unmeasured |= odometer.guessed
        if not odometer.guessed:
            start, end = odometer.heading.along(view)
            self._longest_step = max(self._longest_step, min(max(map(abs, odometer.step)), end - start))
        if not odometer.linked:
            self._first_seen = self._starts_after_first = False
            self._first, self._frames_before, self._length_before = view, self.frames - self._resumed_frames, 0.0
            self.front, self._left_out = odometer.heading.along(view)[0], 0.0
            self.scale.origin = self.front - (self._carried if self.measured else 0)
        if self._first is not None and self.measured:
            # Frames from before the motion could be measured are taken to have moved at the first known speed.
            self._length_before += self._frames_before * max(map(abs, odometer.step))
            self._frames_before = 0 if any(odometer.step) else self._frames_before
            start, end = odometer.heading.along(self._first)
            self.scale.origin = (end if self._starts_after_first else start) - self._length_before - self._carried
            if odometer.linked:
                if odometer.heading != self._heading:
                    self.front = end if self._first_seen else start
                if odometer.heading.axis != self._heading.axis:
                    self._edge_sums, self._edge_count = (0.0, 0.0), 0
                if odometer.heading_known:
                    self._first = None
        self._heading = odometer.heading
        self.frames += 1

    def seen(self, verdict: Verdict, view: Rect) -> Point:
        """The stretch of `view` that was inspected, which a region or mask may shorten."""
        odometer, (start, end) = self._odometer, self._odometer.heading.along(view)
        if verdict.area is None or not odometer.heading_known:
            return start, end
        axis = odometer.heading.axis
        length, first, extent = (verdict.width, verdict.height)[axis], verdict.area[axis], verdict.area[axis + 2]
        if (odometer.heading.sign < 0) != odometer.backwards:
            first = length - first - extent
        return start + (end - start) * first / length, end - (end - start) * (length - first - extent) / length

    def inspected(self, view: Rect, seen: Point, edges: Point | None) -> Point | None:
        """Move the front to the end of this frame. Return the stretch, if any, that passed unseen before it."""
        heading = self._odometer.heading
        start, end = heading.along(view)
        seen_to = self.front - self._left_out
        start = seen[0] if self._odometer.linked else start  # what lies before the first frame's region is no gap
        skipped = (seen_to, start) if start > seen_to + self.max_spacing else None
        self.front, self._first_seen = max(self.front, end), True
        self._left_out = self.front - max(seen_to, seen[1])
        left, right = edges or heading.across(view.moved(-view.left, -view.top))
        self._edge_sums = self._edge_sums[0] + left, self._edge_sums[1] + right
        self._edge_count += 1
        return skipped

    def miss(self, end: float) -> Point:
        """Move the front to `end`, and return the stretch that it passed uninspected. Overlap may leave it empty."""
        start = self.front - self._left_out
        end = max(start, end)
        self.front = max(self.front, end)
        self._left_out = self.front - end
        return start, end

    @property
    def length_mm(self) -> float | None:
        """The roll's length. None unless all of its frames have places, on material that is known to be a web."""
        known = self.measured and self._odometer.is_web and not self.unmeasured
        return self.scale.along(self.scale.origin, self.front)[1] if known else None

    def tolerance_mm(self, cut_at_end: bool) -> float | None:
        """By how much the length may differ from that of another camera which saw all of the same roll.

        A roll that begins or ends by command does so between two frames, and each camera's frames fall differently.
        """
        length, tolerance = self.front - self.scale.origin, JOIN_PIXELS / 2
        if self._cut_at_start or cut_at_end:
            first, last = self._times or (0.0, 0.0)
            speed = length / max(abs(last - first), SPEED_SECONDS)
            tolerance += self._longest_step + COMMAND_SECONDS * speed
        if self._geometry.measures_motion:
            tolerance += LENGTH_DRIFT * length
        return self.scale.along(self.scale.origin, self.scale.origin + tolerance)[1]
