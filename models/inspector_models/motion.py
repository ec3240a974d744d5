"""Measures how far the material has moved between two overlapping frames."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray


def measure_shift(previous: NDArray[Any], current: NDArray[Any]) -> tuple[float, float] | None:
    """Where the corner of `current` lies in `previous`, as x and y in pixels; None if they do not overlap."""
    if previous.shape != current.shape:
        return None
    grey = [(pixels[..., 1] if pixels.ndim == 3 else pixels).astype(np.float64) for pixels in (current, previous)]
    (x, y), response = cv2.phaseCorrelate(*grey)
    return (x, y) if response > 0.1 else None
