"""Confirms the shift of a compressed video, whose encoder copies some parts of a picture from a neighbouring yarn."""

import math

import cv2
import numpy as np

from inspector_models.motion.correlation import Peak, correlate, find_peaks
from inspector_models.motion.excerpts import Frames, Pair, Pixels

MIN_SIDE = 24  # samples of a quarter
MIN_QUARTERS = 3  # two similar defects match wherever they lie, and a scratch has two ends
MIN_PEAK = 6.5  # in a quarter; noise reaches about 4.5
OUTLIER_FACTOR = 4  # times the median detail
REACH = 2.0  # samples by which a quarter may depart from the shift of the whole


def confirm_by_quarters(frames: Frames, shift: Pair, taper: int) -> tuple[float, float] | None:
    """`shift`, refined, if most quarters of the overlap show it on their own."""
    before, after, bins = frames.coarse_overlaps(shift)
    height, width = before.shape[0] // 2, before.shape[1] // 2
    if min(height, width) < MIN_SIDE:
        return None
    quarters = (
        np.array([pixels[y : y + height, x : x + width] for y in (0, height) for x in (0, width)])
        for pixels in map(_without_outliers, (before, after))
    )
    peaks = [peak for surface in correlate(next(quarters), next(quarters), taper) if (peak := _near_peak(surface))]
    if len(peaks) < MIN_QUARTERS:
        return None
    x, y, _ = np.mean(peaks, axis=0).tolist()
    return shift[0] + x * bins[0], shift[1] + y * bins[1]


def _without_outliers(pixels: Pixels) -> Pixels:
    """The fine detail, limited so that one strong defect counts no more than its area."""
    values = pixels.astype(np.float32)
    detail = values - cv2.blur(values, (5, 5))
    limit = OUTLIER_FACTOR * np.median(abs(detail))
    return np.asarray(detail.clip(-limit, limit))


def _near_peak(surface: Pixels) -> Peak | None:
    return next((peak for peak in find_peaks(surface, 2, MIN_PEAK) if math.hypot(peak.x, peak.y) <= REACH), None)
