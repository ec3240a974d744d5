"""From flagged cells to one tight box a defect.

The strongest flagged cell is outlined in the channel that saw it best. The cells which that defect explains, its
halo in coarser channels included, are dropped, and so on until none is left.
"""

import cv2
import numpy as np

from inspector_models.boxes.score_map import MAX_OUTLINES, ScoreMap
from inspector_models.boxes.shapes import MAX_REGIONS, Shape, rectangle, union
from inspector_models.kernels import Plane
from inspector_models.texture.channels import CELL, LINE_LAG, FeatureChannel
from inspector_models.texture.outline.deviation import Deviations
from inspector_models.texture.outline.flagged import FlaggedCells
from inspector_models.texture.outline.tracing import WEAK, outlining_channels, patch_beside, trace

_FILLED = 0.2


def _window(group: list[int], channel: FeatureChannel, grid: tuple[int, ...]) -> tuple[int, int, int, int]:
    """The left, top, right and bottom cells in which to outline a group, given as left, top, width and height."""
    left, top, wide, tall = group
    margin = 1 + (2 * LINE_LAG if channel.kind == "line" else 4) * 2**channel.level // CELL
    return (
        max(left - margin, 0),
        max(top - margin, 0),
        min(left + wide + margin, grid[1]),
        min(top + tall + margin, grid[0]),
    )


def outline(
    scores: Plane, threshold: float, features: Plane, channels: tuple[FeatureChannel, ...], deviations: Deviations
) -> list[Shape]:
    """At most MAX_REGIONS shapes, and at least one if any of the gate's scores passes `threshold`."""
    flagged = FlaggedCells(scores, threshold, features, channels)
    flagged.keep_own(deviations.own_share)
    _, groups, extents, _ = cv2.connectedComponentsWithStats((scores > WEAK * threshold).view(np.uint8))
    shapes: list[Shape] = []
    budget = max(scores.size, 4096)  # cells: the windows that are outlined add up to about one frame
    while flagged and len(shapes) < MAX_OUTLINES and budget > 0:
        row, column = flagged.strongest()
        score, shape = float(scores[row, column]), None
        for channel in (chosen := outlining_channels(features[:, row, column], channels, threshold**2)):
            left, top, right, bottom = window = _window(
                extents[groups[row, column], :4].tolist(), channel, scores.shape
            )
            budget -= (right - left) * (bottom - top) >> 2 * max(channel.level - 1, 0)
            traced = trace(deviations.of(channel, window), channel, row, column, score)
            if shape is None:
                shape = traced
            elif traced and union(shape, traced).length > shape.length + 2 * CELL:  # a line may be longer
                shape = union(shape, traced)
        shape = shape or rectangle(column * CELL, row * CELL, (column + 1) * CELL, (row + 1) * CELL, score)
        large = patch_beside(shape, deviations)
        finely = large and chosen[0].level == 0 and chosen[0].kind == "tone" and large.area < 2 * shape.area
        shapes.append(shape if finely else large or shape)
        flagged.drop_explained(large or shape, None if large else chosen[0].side)
    if flagged:
        rest = np.zeros(scores.shape, np.uint8)
        rest[flagged.rows, flagged.columns] = 1
        shapes += ScoreMap(scores, 0, 0, CELL, CELL).boxes(rest, MAX_REGIONS - len(shapes))
    return shapes


def not_outlined(coarse: list[Shape], fine: list[Shape]) -> list[Shape]:
    """Those of `coarse` that reach more than a cell past each of `fine`. The rest would only loosen a tight box."""

    def within(a: list[float], b: list[float]) -> bool:
        return max(b[0] - a[0], b[1] - a[1], a[2] - b[2], a[3] - b[3]) <= CELL

    return [shape for shape in coarse if not any(within(shape.box, other.box) for other in fine)]


def not_filled(coarse: list[Shape], fine: list[Shape]) -> list[Shape]:
    """Those of `coarse` of whose box no box of `fine` covers as much as `_FILLED`."""

    def share(a: list[float], b: list[float]) -> float:
        wide, tall = (max(min(a[n + 2], b[n + 2]) - max(a[n], b[n]), 0) for n in (0, 1))
        return wide * tall / ((a[2] - a[0]) * (a[3] - a[1]))

    return [shape for shape in coarse if all(share(shape.box, other.box) < _FILLED for other in fine)]
