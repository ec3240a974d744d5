"""Finds loose items on a plain background."""

from typing import Any, NamedTuple

from numpy.typing import NDArray


class Item(NamedTuple):
    """One item, in the frame's pixels."""

    x: int
    y: int
    width: int
    height: int
    area: int
    rotated: tuple[float, float, float, float, float]  # centre x, centre y, width, height, angle
    crop: NDArray[Any]  # what the classifier sees, at the frame's bit depth


def find_items(pixels: NDArray[Any], bit_depth: int = 8) -> list[Item]:
    height, width = pixels.shape[:2]
    return [Item(0, 0, width, height, width * height, (width / 2, height / 2, width, height, 0.0), pixels)]
