"""From flagged cells to one tight box a defect: flag coarse, outline fine.

The strongest flagged cell is outlined in the view that saw it best. The cells which that defect accounts for, its
halo in coarser views included, are struck off, and so on until none is left.
"""

from dataclasses import dataclass, field
from functools import cache, reduce
from math import ceil
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from inspector_models.surface.deviation import Deviation, Deviations
from inspector_models.surface.findings import Region
from inspector_models.surface.kernels import Plane
from inspector_models.surface.material import Patch
from inspector_models.surface.threshold import close, iterative_threshold
from inspector_models.surface.views import CELL, View

MAX_REGIONS = 64
_MAX_OUTLINES = 32  # and the pixels outlined add up to at most the frame's; further defects get their cells' boxes
_WEAK = 0.75  # of the threshold: cells that a defect may run on through
_FOOT = 0.2  # of the peak: the iterative threshold splits anything in two, so it is shown only what rises over this
_SAME_DEFECT = 12  # pixels between pieces that are one defect
_FRINGE = 0.65  # of that threshold: a defect's paler fringe belongs to it,
_NOISE_SPREADS = 3.0  # where that stands this far out of the material's own noise
_WELL = 0.15  # of the strongest view's feature: a finer view that reaches this outlines better
_HALO, _HALO_REACH = 0.25, 3.0  # a defect explains cells under this share of its score this many times further out
_LONG, _BESIDE = 48, 0.15  # a shape of this many pixels belongs to a patch that fills this share of its surroundings
_LINE_LAG = 16  # samples by which a line view's evidence trails the line


@dataclass(slots=True)
class _Shape:
    points: Plane  # on its outline, in the patch's pixels
    area: float
    score: float
    box: list[float] = field(init=False)  # left, top, right, bottom

    def __post_init__(self) -> None:
        self.box = self.points.min(axis=0).tolist() + self.points.max(axis=0).tolist()


def _rectangle(left: float, top: float, right: float, bottom: float, score: float) -> _Shape:
    corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)], np.float32)
    return _Shape(corners, (right - left) * (bottom - top), score)


def _trace(deviation: Deviation, view: View, row: int, column: int, score: float) -> _Shape | None:
    """The region of the deviation that the cell responded to."""
    values, x, y, step_x, step_y = deviation
    reach = CELL // 2 + (_LINE_LAG << view.level if view.kind == "line" else 0)
    top, left = max(int((row * CELL - reach - y) / step_y), 0), max(int((column * CELL - reach - x) / step_x), 0)
    bottom, right = ceil((row * CELL + 1.5 * CELL - y) / step_y), ceil((column * CELL + 1.5 * CELL - x) / step_x)
    _, peak, _, (peak_column, peak_row) = cv2.minMaxLoc(values[top:bottom, left:right])
    if peak <= 0:
        return None
    body = iterative_threshold(values[values > _FOOT * peak].clip(max=peak))
    some = np.abs(values[:: 1 + len(values) // 24, :: 1 + values.shape[1] // 24]).ravel()
    noise = 1.48 * float(np.partition(some, len(some) // 2)[len(some) // 2])
    threshold = min(body, max(_FRINGE * body, _NOISE_SPREADS * noise))
    gaps = [1 + (1 << view.level)] * 2
    if view.kind == "line":
        gaps[view.axis] = 8 << view.level
    mask = close((values >= threshold).view(np.uint8), int(gaps[0] / step_y) | 1, int(gaps[1] / step_x) | 1).copy()
    return _component(mask, left + peak_column, top + peak_row, deviation, score)


def _patch_beside(shape: _Shape, deviations: Deviations) -> _Shape | None:
    """The large patch of another grey level, if there is one, whose rim or middle a long shape is."""
    left, top, right, bottom = shape.box
    if max(right - left, bottom - top) < _LONG or (patches := deviations.patches) is None:
        return None
    row, column = max(int((top - CELL) / patches.step_y), 0), max(int((left - CELL) / patches.step_x), 0)
    near = patches.values[row : ceil((bottom + CELL) / patches.step_y), column : ceil((right + CELL) / patches.step_x)]
    if near.mean() < _BESIDE:
        return None
    rows, columns = np.nonzero(near)
    middle = len(rows) // 2
    return _component(
        patches.values.astype(np.uint8), column + int(columns[middle]), row + int(rows[middle]), patches, shape.score
    )


def _component(mask: NDArray[np.uint8], column: int, row: int, placed: Deviation, score: float) -> _Shape:
    _, x, y, step_x, step_y = placed
    area = cv2.floodFill(mask, None, (column, row), (2,), flags=8)[0]
    contour = cv2.findContours((mask == 2).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0][0]
    corners = cv2.convexHull(contour) + np.array([(0, 0), (1, 0), (0, 1), (1, 1)])
    points = corners.reshape(-1, 2) * (step_x, step_y) + (x, y)
    return _Shape(points.astype(np.float32), max(area, cv2.contourArea(contour)) * step_x * step_y, score)


def _reach(view: View, opposite: bool) -> tuple[float, float, float, float]:
    """How far left of, above, right of and below a defect a view still responds to it."""
    near = CELL + ((16 if opposite or view.kind == "texture" else 3) << view.level)
    if view.kind == "line":  # its memory carries on downwards or to the right, and fans out
        beside, lag = near + (_LINE_LAG // 2 << view.level), near + (2 * _LINE_LAG << view.level)
        return (near, beside, lag, beside) if view.axis else (beside, near, beside, lag)
    if view.kind == "streak":
        return (np.inf, near, np.inf, near) if view.axis else (near, np.inf, near, np.inf)
    return (5 * CELL,) * 4 if view.kind == "wide texture" else (near,) * 4


@cache
def _reaches(views: tuple[View, ...]) -> list[tuple[NDArray[np.float64], NDArray[np.intp]]]:
    """For a dark defect and a bright one: each view's reach, and the views from the shortest reach to the longest."""
    tables = np.array([[_reach(view, view.side != side) for view in views] for side in (0, 1)], np.float64)
    return [(table, table.sum(axis=1).argsort()) for table in tables]


def _outlining_views(features: Plane, views: tuple[View, ...], alone: float) -> list[View]:
    """The finest view of tone or colour that sees the cell well, and the finest such line view if a line leads."""
    strongest = views[int(features.argmax())]
    least = max(_WEAK**2 * alone, _WELL * float(features.max()))
    seeing = [view for view, feature in zip(views, features.tolist(), strict=True) if feature >= least]
    fine = [view for view in seeing if view.kind in ("tone", "colour")]
    if strongest.kind in ("tone", "line"):
        fine = [view for view in fine if view.side == strongest.side or view.kind == "colour"]
    chosen = sorted(fine, key=lambda view: view.level)[:1]
    lines = [view for view in seeing if view.kind == "line"]
    if strongest.kind == "line":
        return [*chosen, next((v for v in lines if (v.side, v.axis) == (strongest.side, strongest.axis)), strongest)]
    return chosen or lines[:1] or [strongest]


def _union(first: _Shape, second: _Shape) -> _Shape:
    """Shapes that overlap are two outlines of one thing, so their areas do not add up."""
    area = max(first.area, second.area) if _gap(first, second) < 0 else first.area + second.area
    return _Shape(np.concatenate([first.points, second.points]), area, max(first.score, second.score))


def _gap(first: _Shape, second: _Shape) -> float:
    a, b = first.box, second.box
    return max(a[0] - b[2], b[0] - a[2], a[1] - b[3], b[1] - a[3])


def _merge(shapes: list[_Shape]) -> list[_Shape]:
    merged: list[_Shape] = []
    for shape in shapes:
        while other := next((kept for kept in merged if _gap(kept, shape) <= _SAME_DEFECT), None):
            merged = [kept for kept in merged if kept is not other]
            shape = _union(other, shape)
        merged.append(shape)
    return merged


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
    """At most MAX_REGIONS regions, strongest first, and at least one if any of the gate's scores passes `threshold`."""
    rows, columns = np.nonzero(scores > threshold)
    strengths, seen = scores[rows, columns], features[rows, columns]
    flagging = seen >= np.minimum(seen.max(axis=1, keepdims=True), threshold**2)
    # A cell is accounted for only where even the shortest-reaching view that flags it could be seeing the defect.
    reaches = np.array([table[order[flagging[:, order].argmax(axis=1)]] for table, order in _reaches(views)])
    tones = np.array([view.side if view.kind == "tone" else -1 for view in views])[seen.argmax(axis=1)]
    _, groups, extents, _ = cv2.connectedComponentsWithStats((scores > _WEAK * threshold).view(np.uint8))
    shapes: list[_Shape] = []
    outlines, budget = 0, max(scores.size, 4096)
    while len(rows) and outlines < _MAX_OUTLINES and budget > 0:
        seed = int(strengths.argmax())
        row, column, score = int(rows[seed]), int(columns[seed]), float(strengths[seed])
        found = []
        for view in (chosen := _outlining_views(features[row, column], views, threshold**2)):
            left, top, wide, tall, _ = extents[groups[row, column]].tolist()
            margin = 1 + (2 * _LINE_LAG if view.kind == "line" else 4) * 2**view.level // CELL
            right, bottom = min(left + wide + margin, scores.shape[1]), min(top + tall + margin, scores.shape[0])
            left, top = max(left - margin, 0), max(top - margin, 0)
            budget -= (right - left) * (bottom - top) >> 2 * max(view.level - 1, 0)
            if shape := _trace(deviations.of(view, (left, top, right, bottom)), view, row, column, score):
                found.append(shape)
        cell = _rectangle(column * CELL, row * CELL, (column + 1) * CELL, (row + 1) * CELL, score)
        whole = reduce(_union, found) if found else cell
        shapes.append(_patch_beside(whole, deviations) or whole)
        outlines += 1

        x0, y0, x1, y1 = shapes[-1].box
        x, y = (columns + 0.5) * CELL, (rows + 0.5) * CELL
        beyond = np.column_stack([x0 - x, y0 - y, x - x1, y - y1]).astype(np.float32)
        beyond[(strengths < _HALO * score) & (tones != chosen[0].side)] /= _HALO_REACH
        left_over = (beyond > reaches[chosen[0].side]).any(axis=1)
        left_over[seed] = False
        rows, columns, strengths, tones = (kept[left_over] for kept in (rows, columns, strengths, tones))
        reaches = reaches[:, left_over]
    if len(rows):
        shapes += _leftovers(rows, columns, scores, MAX_REGIONS - len(shapes))
    return sorted((_region(shape, patch) for shape in _merge(shapes)), key=lambda region: -region.score)
