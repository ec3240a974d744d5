"""The one rule by which a defect is cut from its frame, and how such a crop is told from a frame."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

MIN_SIDE = 48  # a speck is told from a pinhole by the material around it, and texture needs some area
MARGIN = 8  # pixels on each side, so that the whole outline and some good material are in view
_MIN_FRAMES = 8  # so many of the largest images are frames, however many crops come with them
_CROP_SHARE = 1 / 8  # an image under this share of their area is a crop


def least_frame_area(shapes: Sequence[tuple[int, ...]]) -> float:
    """The pixels that a frame has at least, among images of these `shapes`. The smaller ones are crops."""
    return _CROP_SHARE * min(sorted(shape[0] * shape[1] for shape in shapes)[-_MIN_FRAMES:], default=0)


def whole_frames(images: Sequence[NDArray[Any]]) -> list[int]:
    """The indices of the images that are not crops."""
    least = least_frame_area([image.shape for image in images])
    return [index for index, image in enumerate(images) if image.shape[0] * image.shape[1] >= least]


def _span(start: int, length: int, limit: int) -> slice:
    grown = min(max(length + 2 * MARGIN, MIN_SIDE), limit)
    first = min(max(start - (grown - length) // 2, 0), limit - grown)
    return slice(first, first + grown)


def cut_crop(pixels: NDArray[Any], x: int, y: int, width: int, height: int) -> NDArray[Any]:
    """A copy of the box with its surroundings. At the frame's border the crop moves inwards; it is never padded."""
    return pixels[_span(y, height, pixels.shape[0]), _span(x, width, pixels.shape[1])].copy()


def mirrored_crop(pixels: NDArray[Any], box: Sequence[int], axes: Sequence[int]) -> NDArray[Any] | None:
    """The crop of a box (x, y, width, height) that the frame cuts off, completed by its mirror image in that edge.

    None unless the box touches exactly one edge, at an end of one of `axes`: 0 for the rows, 1 for the columns.
    """
    spans = [(box[1], box[3]), (box[0], box[2])]
    edges = [(axis, 1) for axis, (start, _) in enumerate(spans) if start <= 0]
    edges += [(axis, -1) for axis, span in enumerate(spans) if sum(span) >= pixels.shape[axis]]
    if len(edges) != 1 or edges[0][0] not in axes:
        return None
    ((axis, inwards),) = edges
    half = cut_crop(pixels, *box).swapaxes(0, axis)[::inwards][: max(spans[axis][1] + MARGIN, MIN_SIDE // 2)]
    return np.concatenate([half[::-1], half]).swapaxes(0, axis).copy()
