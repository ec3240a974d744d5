"""Recognises two pictures of a web at rest, which differ only by the sensor's noise."""

import cv2
import numpy as np

from inspector_models.motion.excerpts import STRIP_LENGTH, Pixels, grey_middle, overlaps
from inspector_models.motion.shift import CREEP_PIXELS, measure_shift

GRID, BLOCK = 8, 32  # blocks each way, and the pixels a side that are read of each
SAME_TEXTURE = 0.6  # the agreement of texture that is twice the noise; a sensor's own pattern is weaker


def is_same_piece(previous: Pixels, current: Pixels) -> bool:
    """Whether both show the same irregular texture, in most of the frame and from one side of it to the other.

    Plain goods, labels and parts in a fixture also look alike in each picture, but they have plain areas.
    """
    before, after = (grey_middle(pixels, STRIP_LENGTH, STRIP_LENGTH) for pixels in (previous, current))
    shift = measure_shift(before, after)
    if shift is None or max(map(abs, shift)) > CREEP_PIXELS:
        return False
    pair = overlaps(previous, current, round(shift[0]), round(shift[1]))
    tall, wide = (side // GRID for side in pair[0].shape[:2])
    same = np.zeros((GRID, GRID), bool)
    for row, column in np.ndindex(same.shape):
        blocks = (pixels[row * tall : (row + 1) * tall, column * wide : (column + 1) * wide] for pixels in pair)
        detail = np.array([grey_middle(block, BLOCK, BLOCK) for block in blocks], np.float32)
        detail -= [cv2.blur(each, (7, 7)) for each in detail]
        same[row, column] = 2 * np.mean(detail[0] * detail[1] > 0) - 1 >= SAME_TEXTURE
    return bool(same.mean() > 0.5 and (same.all(axis=0).any() or same.all(axis=1).any()))
