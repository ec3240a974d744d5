"""The part of a frame that a user's region or mask selects."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from inspector_models.errors import ModelError

Rectangle = tuple[int, int, int, int]  # x, y, width, height
Outlines = tuple[tuple[tuple[int, int], ...], ...]  # polygons of (x, y); one inside another is a hole in it
WebEdges = tuple[float | None, ...]  # the x of the left and right, and the y of the top and bottom; None if not in view
NO_WEB_EDGES: WebEdges = (None, None, None, None)


@dataclass(frozen=True, eq=False, slots=True)
class Area:
    """A rectangle of a frame, and what is inspected within it. Compared by identity, so it can be a cache key."""

    rectangle: Rectangle
    outlines: Outlines  # in the frame's pixels
    inside: NDArray[np.uint8] | None = None  # of the rectangle's size, 1 where to inspect; None for all of it


@dataclass(frozen=True, eq=False, slots=True)
class _SameMask:
    """Lets a mask be a cache key, by identity."""

    mask: NDArray[Any]

    def __hash__(self) -> int:
        return id(self.mask)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _SameMask) and other.mask is self.mask


@lru_cache(maxsize=8)
def _masked_area(key: _SameMask, region: Rectangle) -> Area:
    x, y, width, height = region
    left, top, width, height = cv2.boundingRect((key.mask[y : y + height, x : x + width] != 0).view(np.uint8))
    if not width:
        raise ModelError("the mask leaves nothing to inspect: it must be white where the material is")
    x, y = x + left, y + top
    inside = (key.mask[y : y + height, x : x + width] != 0).view(np.uint8)
    contours = cv2.findContours(inside, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=(x, y))[0]
    outlines = tuple(tuple(map(tuple, cv2.approxPolyDP(contour, 1, True)[:, 0].tolist())) for contour in contours)
    return Area((x, y, width, height), outlines, inside)


def select_area(shape: tuple[int, ...], region: Rectangle | None = None, mask: NDArray[Any] | None = None) -> Area:
    """The area in a frame of this `shape`; all of it by default. Raises ModelError if it does not fit the frame."""
    rows, columns = shape[:2]
    x, y, width, height = region = region or (0, 0, columns, rows)
    if min(x, y) < 0 or min(width, height) < 1 or x + width > columns or y + height > rows:
        raise ModelError(f"the region {x},{y},{width},{height} does not lie inside the frame of {columns}x{rows}")
    if mask is None:
        return Area(region, (((x, y), (x + width, y), (x + width, y + height), (x, y + height)),))
    if mask.shape != (rows, columns):
        raise ModelError(f"the mask is {mask.shape[1]}x{mask.shape[0]}, and the frame {columns}x{rows}")
    return _masked_area(_SameMask(mask), region)
