"""The one rule by which a defect is cut from its frame, for naming it and for storing it."""

from typing import Any

from numpy.typing import NDArray

MIN_SIDE = 48  # a speck is told from a pinhole by the material around it, and texture needs some area
MARGIN = 8  # pixels on each side, so that the whole outline and some good material are in view


def _span(start: int, length: int, limit: int) -> slice:
    grown = min(max(length + 2 * MARGIN, MIN_SIDE), limit)
    first = min(max(start - (grown - length) // 2, 0), limit - grown)
    return slice(first, first + grown)


def cut_crop(pixels: NDArray[Any], x: int, y: int, width: int, height: int) -> NDArray[Any]:
    """A copy of the box with its surroundings. At the frame's border the crop moves inwards; it is never padded."""
    return pixels[_span(y, height, pixels.shape[0]), _span(x, width, pixels.shape[1])].copy()
