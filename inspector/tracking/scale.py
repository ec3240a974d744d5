"""Turns places on the material into millimetres on the roll."""

from inspector.feed.messages import Position
from inspector.tracking.geometry import Geometry
from inspector.tracking.plane import Heading, Point, Rect

DECIMALS = 2  # a hundredth of a millimetre is finer than any web holds its place


class RollScale:
    """For one roll: mm = (straightened pixels - origin) * mm_per_pixel + offset, or None without a resolution."""

    def __init__(self, geometry: Geometry) -> None:
        self._geometry = geometry
        self.origin = 0.0  # where the roll starts on the material, in pixels

    def along(self, start: float, end: float) -> Point | tuple[None, None]:
        """The start and length of a stretch. What lies before the roll's start is left out."""
        if self._geometry.mm_per_pixel is None:
            return None, None
        scale = self._geometry.mm_per_pixel[1]
        start = max(start, self.origin)
        along = (start - self.origin) * scale + self._geometry.offset_along_mm
        return round(along, DECIMALS), round(max(end - start, 0) * scale, DECIMALS)

    def across(self, left: float, right: float) -> Point | tuple[None, None]:
        """The start and width of a lane of the frame."""
        if self._geometry.mm_per_pixel is None:
            return None, None
        scale = self._geometry.mm_per_pixel[0]
        return round(left * scale + self._geometry.offset_across_mm, DECIMALS), round((right - left) * scale, DECIMALS)

    def position(self, rect: Rect, view: Rect, heading: Heading) -> Position | None:
        """The position of `rect`. Across, it counts from the edge of its first frame `view`, so no drift adds up."""
        across, width = self.across(*heading.across(rect.moved(-view.left, -view.top)))
        along, length = self.along(*heading.along(rect))
        if across is None or width is None or along is None or length is None:
            return None
        return Position(across_mm=across, along_mm=along, width_mm=width, length_mm=length)
