"""Measures how far a camera has turned between two frames, as a shaken or hand-held one does."""

import math

import cv2

from inspector_models.motion.correlation import correlate, find_peaks
from inspector_models.motion.excerpts import Frames, Pair, Pixels

MIN_PEAK = 6.5  # in each half; noise reaches about 4.5
MIN_SIDE = 16  # samples of a half
MIN_PIXELS = 0.5  # a turn that moves the frame's ends by less spoils no comparison
MAX_DEGREES = 3.0


def turned_back(frames: Frames, shift: Pair) -> Pixels | None:
    """The current frame, turned about its middle to lie as the previous one does; None if no turn can be shown.

    `shift` is rough. A turn moves the two halves of the overlap by different amounts.
    """
    before, after, bins = frames.coarse_overlaps(shift)
    is_tall = before.shape[0] * bins[1] > before.shape[1] * bins[0]
    if is_tall:
        before, after, bins = before.T, after.T, bins[::-1]
    half = before.shape[1] // 2
    if min(half, len(before)) < MIN_SIDE:
        return None
    first, last = (
        next(find_peaks(correlate(before[:, part], after[:, part]), 1)) for part in (slice(half), slice(-half, None))
    )
    apart = (last.y - first.y) * bins[1]
    degrees = math.degrees(math.atan2(apart, half * bins[0])) * (1 if is_tall else -1)
    if min(first.height, last.height) < MIN_PEAK or abs(apart) < MIN_PIXELS or abs(degrees) > MAX_DEGREES:
        return None
    height, width = frames.current.shape[:2]
    turn = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, 1)
    return cv2.warpAffine(frames.current, turn, (width, height), borderMode=cv2.BORDER_REFLECT)
