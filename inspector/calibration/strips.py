"""Measures the shift between two frames on straightened strips of them.

Through a distorting lens or a tilt, each part of a frame moves by another number of pixels, and no one shift fits.
"""

from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from inspector.calibration.mapping import Calibration
from inspector_models.motion import measure_shift

STRIP_PIXELS = 384  # wide enough for a web's wander and a sure match, and a small part of a large frame
GRID_PIXELS = 8  # between the places at which the mapping is inverted; it is straight to 0.01 pixels in between
INVERSION_STEPS = 60
INVERSION_RATE = 0.6  # converges wherever a pixel measures less than three times the mean


def straight_shift(
    previous: NDArray[Any], current: NDArray[Any], calibration: Calibration, repeat: tuple[int, int] | None = None
) -> tuple[float, float] | None:
    """As `measure_shift`, in straightened pixels: from a strip down the frame's middle, or else from one across it."""
    if calibration.height is None or any(calibration.mismatch(*pixels.shape[1::-1]) for pixels in (previous, current)):
        return measure_shift(previous, current, repeat)
    for upright in (True, False):
        maps = _strip_maps(calibration, upright)
        before, now = (
            cv2.remap(pixels, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            for pixels in (previous, current)
        )
        if (shift := measure_shift(before, now, repeat)) is not None:
            return shift
    return None


@lru_cache(maxsize=4)
def _strip_maps(calibration: Calibration, upright: bool) -> tuple[NDArray[Any], NDArray[Any]]:
    """For each straightened pixel of the strip, its place in the frame, as `cv2.remap` takes it."""
    left, top = calibration.region[:2] if calibration.region else (0, 0)
    width, height = map(int, calibration.extent)
    columns, rows = (min(width, STRIP_PIXELS), height) if upright else (width, min(height, STRIP_PIXELS))
    left, top = left + (width - columns) // 2, top + (height - rows) // 2
    cells = ((np.arange(-1, size // GRID_PIXELS + 2) + 0.5) * GRID_PIXELS for size in (columns, rows))
    wanted = np.stack(np.meshgrid(*cells)) + np.reshape((left, top), (2, 1, 1))
    places = wanted.copy()
    for _ in range(INVERSION_STEPS):
        places += INVERSION_RATE * (wanted - calibration.straight(*places))
    grid = np.dstack(list(places - 0.5)).astype(np.float32)  # OpenCV counts from the first pixel's centre
    full = cv2.resize(grid, None, fx=GRID_PIXELS, fy=GRID_PIXELS)[GRID_PIXELS:, GRID_PIXELS:][:rows, :columns]
    return cv2.convertMaps(full[..., 0], full[..., 1], cv2.CV_16SC2)
