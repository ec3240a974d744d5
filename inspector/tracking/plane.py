"""Shapes on the material, in straightened pixels on the frame's own axes, fixed to the material as it moves."""

import cmath
import math
from typing import NamedTuple

from inspector.calibration.mapping import Calibration
from inspector.feed.messages import Box
from inspector.tracking.geometry import Side

Point = tuple[float, float]


class Rect(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def moved(self, x: float, y: float) -> "Rect":
        return Rect(self.left + x, self.top + y, self.right + x, self.bottom + y)

    def union(self, other: "Rect") -> "Rect":
        return Rect(
            min(self.left, other.left),
            min(self.top, other.top),
            max(self.right, other.right),
            max(self.bottom, other.bottom),
        )

    def within(self, other: "Rect") -> "Rect":
        return Rect(
            max(self.left, other.left),
            max(self.top, other.top),
            min(self.right, other.right),
            min(self.bottom, other.bottom),
        )

    def holds(self, other: "Rect", slack: float) -> bool:
        return (
            self.left - slack <= other.left
            and self.top - slack <= other.top
            and other.right <= self.right + slack
            and other.bottom <= self.bottom + slack
        )

    def distances(self, other: "Rect") -> Point:
        """The free space between the two on each axis, negative where they overlap."""
        return (
            max(self.left, other.left) - min(self.right, other.right),
            max(self.top, other.top) - min(self.bottom, other.bottom),
        )


class Heading(NamedTuple):
    """The way that the roll runs: along x (axis 0) or y (axis 1), up or down that axis."""

    axis: int
    sign: int

    def along(self, rect: Rect) -> Point:
        """Where `rect` starts and ends along the roll."""
        low, high = rect[self.axis], rect[self.axis + 2]
        return (low, high) if self.sign > 0 else (-high, -low)

    def across(self, rect: Rect) -> Point:
        return rect[1 - self.axis], rect[3 - self.axis]

    def forward(self, distance: float) -> Point:
        return (0.0, self.sign * distance) if self.axis else (self.sign * distance, 0.0)

    def advance(self, step: Point) -> float:
        """The part of `step` that goes forward."""
        return self.sign * step[self.axis]


HEADINGS: dict[Side, Heading] = {
    "bottom": Heading(1, 1),
    "top": Heading(1, -1),
    "right": Heading(0, 1),
    "left": Heading(0, -1),
}


class Shape(NamedTuple):
    """One sighting: its upright box, and its rotated one, which tells a slanted scratch from a spot beside it."""

    rect: Rect
    center: Point
    half_sides: Point
    direction: Point  # of the rotated rectangle's first side

    @classmethod
    def of(cls, box: Box, view: Rect, calibration: Calibration | None = None) -> "Shape":
        """The shape of a box in the frame that lies at `view`."""
        if calibration:
            return cls._straightened(box, calibration).moved(view.left, view.top)
        rotated, angle = box.rotated, math.radians(box.rotated.angle)
        x, y = view.left + box.x, view.top + box.y
        return cls(
            Rect(x, y, x + box.width, y + box.height),
            (view.left + rotated.center_x, view.top + rotated.center_y),
            (rotated.width / 2, rotated.height / 2),
            (math.cos(angle), math.sin(angle)),
        )

    @classmethod
    def _straightened(cls, box: Box, calibration: Calibration) -> "Shape":
        rotated, turn = box.rotated, cmath.rect(1, math.radians(box.rotated.angle))
        center = complex(rotated.center_x, rotated.center_y)

        def straight(place: complex) -> complex:
            return complex(*calibration.straight(place.real, place.imag))

        halves = turn * max(rotated.width, 1) / 2, turn * 1j * max(rotated.height, 1) / 2
        first, second = ((straight(center + half) - straight(center - half)) / 2 for half in halves)
        turn, center = first if rotated.width >= rotated.height else second / 1j, straight(center)
        direction = turn.real / abs(turn), turn.imag / abs(turn)
        return cls(Rect(*calibration.bounds(box)), (center.real, center.imag), (abs(first), abs(second)), direction)

    def moved(self, x: float, y: float) -> "Shape":
        return self._replace(rect=self.rect.moved(x, y), center=(self.center[0] + x, self.center[1] + y))

    def mirrored(self, view: Rect, axis: int) -> "Shape":
        """Flipped within `view`, along `axis`."""
        (left, top, right, bottom), (x, y), (cos, sin) = self.rect, self.center, self.direction
        far = view[axis] + view[axis + 2]
        if axis:
            return Shape(Rect(left, far - bottom, right, far - top), (x, far - y), self.half_sides, (cos, -sin))
        return Shape(Rect(far - right, top, far - left, bottom), (far - x, y), self.half_sides, (-cos, sin))

    def clearance(self, other: "Shape") -> float:
        """The widest free space between the two rotated rectangles, measured square to a side of either."""
        apart = other.center[0] - self.center[0], other.center[1] - self.center[1]
        return max(
            abs(apart[0] * x + apart[1] * y) - self._radius(x, y) - other._radius(x, y)
            for cos, sin in (self.direction, other.direction)
            for x, y in ((cos, sin), (-sin, cos))
        )

    def _radius(self, x: float, y: float) -> float:
        cos, sin = self.direction
        return self.half_sides[0] * abs(cos * x + sin * y) + self.half_sides[1] * abs(cos * y - sin * x)
