"""From flagged cells to one tight box a defect: flag coarse, outline fine.

The strongest flagged cell is outlined in the view that saw it best. The cells which that defect accounts for, its
halo in coarser views included, are struck off, and so on until none is left.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from inspector_models.surface.deviation import Deviation, Deviations
from inspector_models.surface.findings import Region
from inspector_models.surface.kernels import Plane
from inspector_models.surface.material import Patch
from inspector_models.surface.threshold import close, iterative_threshold
from inspector_models.surface.views import CELL, Kind, View

MAX_REGIONS = 64
_MAX_OUTLINES = 32  # and the pixels outlined add up to at most the frame's; further defects get their cells' boxes
_WEAK = 0.75  # of the threshold: cells that a defect may run on through
_FOOT = 0.2  # of the peak: the iterative threshold splits anything in two, so it is shown only what rises over this
_SAME_DEFECT = 12  # pixels between pieces that are one defect
_HALO = 0.6  # a cell under this share of a defect's score may be its halo
_LOOSE: dict[Kind, float] = {"texture": 0.3, "wide texture": 0.1, "streak": 0.5}  # these outline coarsely: last resort


@dataclass(slots=True)
class _Shape:
    points: Plane  # on its outline, in the patch's pixels
    area: float
    score: float

    @property
    def box(self) -> tuple[float, float, float, float]:
        (left, top), (right, bottom) = self.points.min(axis=0).tolist(), self.points.max(axis=0).tolist()
        return left, top, right, bottom


def _rectangle(left: float, top: float, right: float, bottom: float, score: float) -> _Shape:
    corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)], np.float32)
    return _Shape(corners, (right - left) * (bottom - top), score)


def _trace(deviation: Deviation, view: View, row: int, column: int, score: float) -> _Shape | None:
    """The region of the deviation that the cell responded to."""
    values, x, y, step_x, step_y = deviation
    reach = CELL + (24 << view.level if view.kind == "line" else 0)
    top, left = max(int((row * CELL - reach - y) / step_y), 0), max(int((column * CELL - reach - x) / step_x), 0)
    near = values[
        top : int((row * CELL + CELL + reach - y) / step_y), left : int((column * CELL + CELL + reach - x) / step_x)
    ]
    _, peak, _, (peak_column, peak_row) = cv2.minMaxLoc(near)
    if peak <= 0:
        return None
    threshold = min(iterative_threshold(values[values > _FOOT * peak].clip(max=peak)), 0.6 * peak)
    gap = (8 << view.level if view.kind == "line" else max(_SAME_DEFECT / 2, 2 << view.level)) / min(step_x, step_y)
    mask = np.ascontiguousarray(close((values >= threshold).view(np.uint8), int(gap) | 1))
    area = cv2.floodFill(mask, None, (left + peak_column, top + peak_row), (2,), flags=8)[0]
    contour = cv2.findContours((mask == 2).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0][0]
    corners = cv2.convexHull(contour) + np.array([(0, 0), (1, 0), (0, 1), (1, 1)])
    points = corners.reshape(-1, 2) * (step_x, step_y) + (x, y)
    return _Shape(points.astype(np.float32), area * step_x * step_y, score)


def _reaches(view: View) -> tuple[float, float, float, float]:
    """How far from a defect a view still responds to it, across and down; then how far its halo reaches."""
    own, halo = CELL + (3 << view.level), CELL + (16 << view.level)
    if view.kind == "line":
        own, halo = CELL + (24 << view.level), CELL + (40 << view.level)
    elif view.kind == "texture":
        own = CELL + (16 << view.level)
    elif view.kind == "wide texture":
        own = halo = 4 * CELL
    elif view.kind == "streak":
        return (np.inf, own, np.inf, halo) if view.axis else (own, np.inf, halo, np.inf)
    return own, own, halo, halo


def _merge(shapes: list[_Shape]) -> list[_Shape]:
    merged: list[_Shape] = []
    for shape in shapes:
        while other := next((kept for kept in merged if _touch(kept, shape)), None):
            merged = [kept for kept in merged if kept is not other]
            shape = _Shape(
                np.concatenate([other.points, shape.points]), max(other.area, shape.area), max(other.score, shape.score)
            )
        merged.append(shape)
    return merged


def _touch(first: _Shape, second: _Shape) -> bool:
    a, b = first.box, second.box
    return max(a[0] - b[2], b[0] - a[2], a[1] - b[3], b[1] - a[3]) <= _SAME_DEFECT


def _region(shape: _Shape, patch: Patch) -> Region:
    height, width = patch.frame_shape
    points = (shape.points + np.array([patch.x, patch.y], np.float32)).clip(0, np.array([width, height], np.float32))
    left, top, right, bottom = (round(side) for side in _Shape(points, 0, 0).box)
    left, top = min(left, width - 1), min(top, height - 1)
    wide, tall = max(right - left, 1), max(bottom - top, 1)
    centre, size, angle = cv2.minAreaRect(points)
    rotated = (centre[0], centre[1], size[0], size[1], angle)
    return Region(left, top, wide, tall, min(max(round(shape.area), 1), wide * tall), rotated, shape.score)


def _leftovers(rows: NDArray[Any], columns: NDArray[Any], scores: Plane, room: int) -> list[_Shape]:
    """Boxes around the groups of cells that there was no time to outline; past `room`, one box holds the rest."""
    flagged = np.zeros(scores.shape, np.uint8)
    flagged[rows, columns] = 1
    boxes = cv2.connectedComponentsWithStats(flagged)[2][1:, :4].astype(np.intp)
    boxes[:, 2:] += boxes[:, :2]
    if len(boxes) > room:
        boxes = np.vstack([boxes[: room - 1], [*boxes[room - 1 :, :2].min(axis=0), *boxes[room - 1 :, 2:].max(axis=0)]])
    return [
        _rectangle(left * CELL, top * CELL, right * CELL, bottom * CELL, float(scores[top:bottom, left:right].max()))
        for left, top, right, bottom in boxes.tolist()
    ]


def outline(
    scores: Plane, threshold: float, features: Plane, views: tuple[View, ...], deviations: Deviations, patch: Patch
) -> list[Region]:
    """At most MAX_REGIONS regions, strongest first, and at least one if any score passes `threshold`."""
    rows, columns = np.nonzero(scores > threshold)
    strengths = scores[rows, columns]
    preference = np.array([_LOOSE.get(view.kind, 1) for view in views], np.float32)
    strongest_views = features[rows, columns].argmax(axis=1)
    reaches = np.array([_reaches(view) for view in views])[strongest_views]
    _, groups, extents, _ = cv2.connectedComponentsWithStats((scores > _WEAK * threshold).view(np.uint8))
    shapes: list[_Shape] = []
    budget = max(scores.size, 4096)
    while len(rows) and len(shapes) < _MAX_OUTLINES and budget > 0:
        seed = int(strengths.argmax())
        row, column, score = int(rows[seed]), int(columns[seed]), float(strengths[seed])
        view = views[(features[row, column] * preference).argmax()]
        left, top, wide, tall, _ = extents[groups[row, column]].tolist()
        margin = 1 + (32 << view.level if view.kind == "line" else 4 << view.level) // CELL
        right, bottom = min(left + wide + margin, scores.shape[1]), min(top + tall + margin, scores.shape[0])
        left, top = max(left - margin, 0), max(top - margin, 0)
        budget -= (right - left) * (bottom - top) >> 2 * max(view.level - 1, 0)
        shape = _trace(deviations.of(view, (left, top, right, bottom)), view, row, column, score)
        shapes.append(shape or _rectangle(column * CELL, row * CELL, (column + 1) * CELL, (row + 1) * CELL, score))
        x0, y0, x1, y1 = shapes[-1].box
        across = np.maximum(x0 - (columns + 0.5) * CELL, (columns + 0.5) * CELL - x1)
        down = np.maximum(y0 - (rows + 0.5) * CELL, (rows + 0.5) * CELL - y1)
        reach = np.where((strengths < _HALO * score)[:, None], reaches[:, 2:], reaches[:, :2])
        left_over = (across > reach[:, 0]) | (down > reach[:, 1])
        left_over[seed] = False
        rows, columns, strengths, reaches = (
            rows[left_over],
            columns[left_over],
            strengths[left_over],
            reaches[left_over],
        )
    if len(rows):
        shapes += _leftovers(rows, columns, scores, MAX_REGIONS - len(shapes))
    return sorted((_region(shape, patch) for shape in _merge(shapes)), key=lambda region: -region.score)
