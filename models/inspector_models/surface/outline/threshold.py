"""The iterative threshold, and the closing that follows it."""

import cv2
import numpy as np
from numpy.typing import NDArray

from inspector_models.surface.kernels import Plane


def iterative_threshold(values: Plane, tolerance: float = 0.01) -> float:
    """Start at the mean, and move to the midpoint of the two sides' means until the move is under `tolerance` of it."""
    total = float(values.sum())
    threshold = total / values.size
    while 0 < len(above := values[values > threshold]) < values.size:
        high = float(above.sum())
        previous, threshold = threshold, (high / len(above) + (total - high) / (values.size - len(above))) / 2
        if abs(threshold - previous) <= tolerance * abs(threshold):
            break
    return threshold


def close(mask: NDArray[np.uint8], rows: int, columns: int) -> NDArray[np.uint8]:
    """Dilate, then erode, with a rectangle of odd sides. Shapes near the border do not grow to meet it."""
    element, margin = np.ones((rows, columns), np.uint8), max(rows, columns) // 2
    padded = cv2.copyMakeBorder(mask, margin, margin, margin, margin, cv2.BORDER_CONSTANT)
    closed = cv2.erode(cv2.dilate(padded, element), element)
    return np.asarray(closed[margin : margin + mask.shape[0], margin : margin + mask.shape[1]], np.uint8)
