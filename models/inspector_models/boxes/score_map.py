"""Outlines the peaks of a map of scores: iterative threshold, closing, and the connected part under each peak."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from inspector_models.boxes.shapes import MAX_REGIONS, Shape, rectangle
from inspector_models.boxes.threshold import close, peak_threshold
from inspector_models.kernels import Plane

MAX_OUTLINES = 32  # in one frame, to bound its time; further defects get plain boxes
_CORNERS = np.array([(0, 0), (1, 0), (0, 1), (1, 1)])  # of a sample


class ScoreMap(NamedTuple):
    """Scores placed on a frame: sample (row, column) covers pixels from (x + column * step_x, y + row * step_y)."""

    values: Plane
    x: float = 0
    y: float = 0
    step_x: float = 1
    step_y: float = 1

    def shapes(self, threshold: float, level: float | None = None) -> list[Shape]:
        """An outline for each peak above `threshold`: at `level`, or else at about half of that peak's height."""
        peaks = (self.values > threshold) & (self.values >= cv2.dilate(self.values, np.ones((3, 3), np.uint8)))
        shapes: list[Shape] = []
        while peaks.any() and len(shapes) < MAX_OUTLINES:
            _, peak, _, (column, row) = cv2.minMaxLoc(self.values, peaks.view(np.uint8))
            least = min(level or peak_threshold(self.values, peak), peak)
            mask = close((self.values >= least).view(np.uint8), 3, 3).copy()
            shapes.append(self.component(mask, column, row, peak))
            peaks &= mask != 2
        return shapes + self.boxes(peaks, MAX_REGIONS - len(shapes)) if peaks.any() else shapes

    def component(self, mask: NDArray[np.uint8], column: int, row: int, score: float) -> Shape:
        """The convex outline of the connected part of `mask` (0 or 1) at a sample. That part of `mask` is set to 2."""
        area, _, _, (left, top, wide, tall) = cv2.floodFill(mask, None, (column, row), (2,), flags=8)
        filled = (mask[top : top + tall, left : left + wide] == 2).view(np.uint8)
        contour = cv2.findContours(filled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(left, top))[0][0]
        points = (cv2.convexHull(contour) + _CORNERS).reshape(-1, 2) * (self.step_x, self.step_y) + (self.x, self.y)
        return Shape(points.astype(np.float32), max(area, cv2.contourArea(contour)) * self.step_x * self.step_y, score)

    def boxes(self, mask: NDArray[np.bool_] | NDArray[np.uint8], most: int = MAX_REGIONS) -> list[Shape]:
        """A box around each connected part of `mask`, with the highest score in it. Box `most` holds all the rest."""
        boxes = cv2.connectedComponentsWithStats(mask.view(np.uint8))[2][1:, :4].astype(np.intp)
        boxes[:, 2:] += boxes[:, :2]
        if len(rest := boxes[most - 1 :]) > 1:
            boxes = np.vstack([boxes[: most - 1], [*rest[:, :2].min(axis=0), *rest[:, 2:].max(axis=0)]])
        values, x, y, wide, tall = self
        return [
            rectangle(x + x0 * wide, y + y0 * tall, x + x1 * wide, y + y1 * tall, float(values[y0:y1, x0:x1].max()))
            for x0, y0, x1, y1 in boxes.tolist()
        ]
