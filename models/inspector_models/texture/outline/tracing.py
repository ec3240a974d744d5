"""Outlines the defect behind one flagged cell: iterative threshold, then dilation and erosion."""

from math import ceil

import cv2
import numpy as np

from inspector_models.boxes.score_map import ScoreMap
from inspector_models.boxes.shapes import Shape
from inspector_models.boxes.threshold import close, peak_threshold
from inspector_models.kernels import Plane
from inspector_models.texture.channels import CELL, LINE_LAG, FeatureChannel
from inspector_models.texture.outline.deviation import Deviations

WEAK = 0.75  # of the threshold: cells above this join the flagged cells beside them
_FRINGE, _LINE_FRINGE = 0.65, 0.58  # of the peak's threshold: the outline is lowered to this, to take in a pale fringe
_NOISE_SPREADS = 3.0  # but it stays this many standard deviations above the material's noise
_MIN_SHARE_OF_STRONGEST = 0.15  # of the strongest feature: a finer channel that reaches this draws the outline
_CLEAR_MULTIPLE = 2.5  # times the feature that flags a cell alone: a finer channel that reaches this does so too
_SOLID_LINE_MULTIPLE = 8.0  # at this many times, the weave cannot break up a line, and no line channel need trace it
_MIN_PATCH_LENGTH, _MIN_PATCH_SHARE = 48, 0.15  # a shape this long is part of a patch that fills this share around it


def outlining_channels(features: Plane, channels: tuple[FeatureChannel, ...], alone: float) -> list[FeatureChannel]:
    """The finest channel of tone or colour that sees the cell well, and a line channel too if a faint line leads."""
    strongest = channels[int(features.argmax())]
    least = max(WEAK**2 * alone, min(_MIN_SHARE_OF_STRONGEST * float(features.max()), _CLEAR_MULTIPLE * alone))
    seeing = [channel for channel, feature in zip(channels, features.tolist(), strict=True) if feature >= least]
    fine = [channel for channel in seeing if channel.kind in ("tone", "colour")]
    if strongest.kind in ("tone", "line"):
        fine = [channel for channel in fine if channel.side == strongest.side or channel.kind == "colour"]
    chosen = sorted(fine, key=lambda channel: channel.level)[:1]
    lines = [channel for channel in seeing if channel.kind == "line"]
    if strongest.kind == "line" and not any(
        features[channels.index(channel)] > _SOLID_LINE_MULTIPLE * alone for channel in chosen
    ):
        return [*chosen, next((v for v in lines if (v.side, v.axis) == (strongest.side, strongest.axis)), strongest)]
    return chosen or lines[:1] or [strongest]


def trace(deviation: ScoreMap, channel: FeatureChannel, row: int, column: int, score: float) -> Shape | None:
    """The region of the deviation that the cell responded to."""
    values, x, y, step_x, step_y = deviation
    reach = CELL // 2 + (LINE_LAG << channel.level if channel.kind == "line" else 0)
    top, left = max(int((row * CELL - reach - y) / step_y), 0), max(int((column * CELL - reach - x) / step_x), 0)
    bottom, right = ceil((row * CELL + 1.5 * CELL - y) / step_y), ceil((column * CELL + 1.5 * CELL - x) / step_x)
    _, peak, _, (peak_column, peak_row) = cv2.minMaxLoc(values[top:bottom, left:right])
    if peak <= 0:
        return None
    body = peak_threshold(values, peak)
    some = np.abs(values[:: 1 + len(values) // 24, :: 1 + values.shape[1] // 24]).ravel()
    noise = 1.48 * float(np.partition(some, len(some) // 2)[len(some) // 2])
    fringe = _LINE_FRINGE if channel.kind == "line" else _FRINGE
    threshold = min(body, peak, max(fringe * body, _NOISE_SPREADS * noise))
    gaps = [1 + (1 << channel.level)] * 2
    if channel.kind == "line":
        gaps[channel.axis] = 8 << channel.level
    mask = close((values >= threshold).view(np.uint8), int(gaps[0] / step_y) | 1, int(gaps[1] / step_x) | 1).copy()
    return deviation.component(mask, left + peak_column, top + peak_row, score)


def patch_beside(shape: Shape, deviations: Deviations) -> Shape | None:
    """The large patch of another grey level that a long `shape` is a part of, or None."""
    left, top, right, bottom = shape.box
    if shape.length < _MIN_PATCH_LENGTH or (patches := deviations.patches) is None:
        return None
    reach = max(CELL, min(right - left, bottom - top))  # a broad shape may be the patch's halo
    row, column = max(int((top - reach) / patches.step_y), 0), max(int((left - reach) / patches.step_x), 0)
    mask = (patches.values >= 0.5).view(np.uint8)  # the map of a small frame is enlarged, and has values in between
    near = mask[row : ceil((bottom + reach) / patches.step_y), column : ceil((right + reach) / patches.step_x)]
    if near.mean() < _MIN_PATCH_SHARE:
        return None
    rows, columns = np.nonzero(near)
    middle = len(rows) // 2
    large = patches.component(mask, column + int(columns[middle]), row + int(rows[middle]), shape.score)
    return large if large.area > 2 * CELL * large.length else None
