"""Small grey excerpts of a frame, so that the cost of a comparison hardly grows with the frame."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[Any]
Pair = tuple[int, int]  # x, y
Excerpt = tuple[Pixels, Pair]  # the picture, and how many of the frame's pixels each of its own stands for

COARSE_SIDE = 160  # a frame is halved down to this; a quarter of it still holds enough texture
STRIP_WIDTH = 48  # allows the web some sideways wander
STRIP_LENGTH = 768  # at most, which bounds the cost of finding that two large frames are unrelated
PATCH_SIDE = 48  # the least that parts a weave's frequencies from those between them
PATCH_GRIDS = ((1, 6), (2, 3), (3, 2), (6, 1))  # rows and columns


class Frames:
    """Two frames of one size. Several tests read the same coarse views, so each is made once."""

    def __init__(self, previous: Pixels, current: Pixels) -> None:
        self.previous, self.current = previous, current
        self._views: dict[Pair, tuple[Pixels, Pixels, Pair]] = {}

    def coarse_overlaps(self, shift: Pair) -> tuple[Pixels, Pixels, Pair]:
        """The coarse views of what both show at `shift`, and their bins."""
        if shift not in self._views:
            (before, bins), (after, _) = map(coarse, overlaps(self.previous, self.current, *shift))
            self._views[shift] = before, after, bins
        return self._views[shift]

    def excerpts(self) -> Iterator[tuple[Pixels, Pixels, Pair]]:
        """The coarse views; then strips down and across the middle, for texture too fine for those."""
        yield self.coarse_overlaps((0, 0))
        for size in ((STRIP_WIDTH, STRIP_LENGTH), (STRIP_LENGTH, STRIP_WIDTH)):
            yield grey_middle(self.previous, *size), grey_middle(self.current, *size), (1, 1)


def grey_middle(pixels: Pixels, width: int, height: int) -> Pixels:
    left, top = max(pixels.shape[1] - width, 0) // 2, max(pixels.shape[0] - height, 0) // 2
    part = pixels[top : top + height, left : left + width]
    return cv2.cvtColor(part, cv2.COLOR_BGR2GRAY) if part.ndim == 3 else part


def coarse(pixels: Pixels) -> Excerpt:
    """The frame in grey, halved until each side is at most COARSE_SIDE."""
    bin_x = bin_y = 1
    while max(pixels.shape[:2]) > COARSE_SIDE:
        height, width = pixels.shape[:2]
        x, y = 1 + (width > COARSE_SIDE), 1 + (height > COARSE_SIDE)
        pixels = cv2.resize(pixels[: height // y * y, : width // x * x], (width // x, height // y))
        bin_x, bin_y = bin_x * x, bin_y * y
    return grey_middle(pixels, COARSE_SIDE, COARSE_SIDE), (bin_x, bin_y)


def overlaps(previous: Pixels, current: Pixels, x: int, y: int) -> tuple[Pixels, Pixels]:
    """The parts of both that show the same material, if the corner of `current` lies at `x`, `y` in `previous`."""
    height, width = current.shape[:2]
    return (
        previous[max(y, 0) : height + min(y, 0), max(x, 0) : width + min(x, 0)],
        current[max(-y, 0) : height + min(-y, 0), max(-x, 0) : width + min(-x, 0)],
    )


def patches(pixels: Pixels, reach: Pair) -> Pixels:
    """A stack of six patches spread over `pixels`, large enough, where there is room, to show a shift of `reach`."""
    parts = [pixels[place] for place in _patch_places(*pixels.shape[:2], reach)]
    return np.array([cv2.cvtColor(part, cv2.COLOR_BGR2GRAY) for part in parts] if pixels.ndim == 3 else parts)


@lru_cache(maxsize=256)
def _patch_places(height: int, width: int, reach: Pair) -> list[tuple[slice, slice]]:
    rows, columns = min(PATCH_GRIDS, key=lambda grid: abs(math.log(height / grid[0] * grid[1] / width)))
    tall, wide = height // rows, width // columns
    patch_width = min(max(PATCH_SIDE**2 // min(tall, PATCH_SIDE), 4 * reach[0]), wide)
    patch_height = min(max(PATCH_SIDE**2 // min(wide, PATCH_SIDE), 4 * reach[1]), tall)
    tops = [row * tall + (tall - patch_height) // 2 for row in range(rows)]
    lefts = [column * wide + (wide - patch_width) // 2 for column in range(columns)]
    return [(slice(top, top + patch_height), slice(left, left + patch_width)) for top in tops for left in lefts]
