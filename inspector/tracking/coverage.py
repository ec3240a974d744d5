"""How far one roll has come, and which stretches of it passed uninspected."""

from inspector.tracking.geometry import Geometry
from inspector.tracking.odometer import Odometer
from inspector.tracking.plane import Point, Rect
from inspector.tracking.ruler import Ruler
from inspector.tracking.tracks import JOIN_PIXELS


class Coverage:
    """Lengths are in pixels. Everything from the roll's start to `front` was inspected, or lies in a gap."""

    def __init__(self, geometry: Geometry, odometer: Odometer) -> None:
        self.ruler = Ruler(geometry)
        self.front = 0.0
        self.frames = 0  # of this roll, lost ones included
        self._geometry, self._odometer = geometry, odometer
        self._first: Rect | None = None  # the frame from which the start is reckoned, until the heading is known
        self._frames_before = 0  # of this roll, before that frame
        self._length_before = 0.0
        self._carried = 0.0  # from before a restart
        self._resumed_frames = 0
        self._edge_sums, self._edge_count = (0.0, 0.0), 0
        self._heading = odometer.heading  # at the frame before

    @property
    def measured(self) -> bool:
        """Whether the frames have places on a roll, and not only each its own."""
        odometer = self._odometer
        return odometer.view is not None and (odometer.linked or (odometer.is_web and not odometer.guessed))

    @property
    def edges(self) -> Point | None:
        """Where the material lay in the frame, on average."""
        count = self._edge_count
        return (self._edge_sums[0] / count, self._edge_sums[1] / count) if count else None

    def restart(self, along_mm: float | None = None, frames: int = 0) -> None:
        """Begin a roll where the latest frame ends, or go on with one that has come to `along_mm`."""
        odometer, geometry = self._odometer, self._geometry
        self._carried = 0.0
        if along_mm is not None and geometry.mm_per_pixel:
            self._carried = (along_mm - geometry.offset_along_mm) / geometry.mm_per_pixel[1]
        self.frames = self._resumed_frames = frames
        self._edge_sums, self._edge_count = (0.0, 0.0), 0
        if odometer.view is not None and self.measured:
            passed = odometer.missed * odometer.heading.advance(odometer.step)
            self.front = odometer.heading.along(odometer.view)[1] + passed
            self.ruler.origin, self._first = self.front - self._carried, None

    def place(self, view: Rect) -> None:
        """Take note of a frame, before it is either `inspected` or `missed`."""
        odometer = self._odometer
        if not odometer.linked:
            self._first, self._frames_before, self._length_before = view, self.frames - self._resumed_frames, 0.0
            self.front = odometer.heading.along(view)[0]
            self.ruler.origin = self.front - (self._carried if self.measured else 0)
        if self._first is not None and self.measured:
            # Frames from before the motion could be measured are taken to have moved at the first known speed.
            self._length_before += self._frames_before * max(map(abs, odometer.step))
            self._frames_before = 0 if any(odometer.step) else self._frames_before
            start, end = odometer.heading.along(self._first)
            self.ruler.origin = start - self._length_before - self._carried
            if odometer.linked:
                if self._geometry.measures_motion:
                    self.front = max(self.front, end) if odometer.heading == self._heading else end
                if odometer.heading.axis != self._heading.axis:
                    self._edge_sums, self._edge_count = (0.0, 0.0), 0
                if odometer.heading_known:
                    self._first = None
        self._heading = odometer.heading
        self.frames += 1

    def inspected(self, view: Rect, edges: tuple[int, int] | None) -> Point | None:
        """Returns the stretch, if any, that passed unseen before this frame."""
        heading = self._odometer.heading
        start, end = heading.along(view)
        skipped = (self.front, start) if start > self.front + JOIN_PIXELS / 2 else None
        self.front = max(self.front, end)
        left, right = edges if edges and heading.axis else heading.across(view.moved(-view.left, -view.top))
        self._edge_sums, self._edge_count = (
            (self._edge_sums[0] + left, self._edge_sums[1] + right),
            self._edge_count + 1,
        )
        return skipped

    def missed(self) -> Point | None:
        """The stretch that has left the view unseen by the time of the next frame. Overlap may leave it empty."""
        odometer = self._odometer
        if odometer.view is None or not self.measured:
            return None
        advance = (odometer.missed + 1) * odometer.heading.advance(odometer.step)
        start, self.front = self.front, max(self.front, odometer.heading.along(odometer.view)[0] + advance)
        return start, self.front
