"""Describes a faint alarm by its cause: the texture channels that rose in it, such as those of bright upright lines.

A faint alarm has no clear outline, so two of one kind seldom look alike. Their causes agree.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inspector_models.area import Rectangle
from inspector_models.kernels import Plane
from inspector_models.teaching.cells import Cells
from inspector_models.texture.channels import feature_channels

FAINT = 1.5  # the highest score of an alarm that goes by its cause
LIKE_CAUSE, SAME_CAUSE = 0.6, 0.87  # least dot products: dark patches of any size, say; and of about one size
_NEAR_LEVELS = 1.5  # channels that differ only in scale count as alike over about so many levels
_MARGIN = 1  # cells: a box is narrower than the cells that raised it
_FEATHER = 6  # pixels over which a crop fades into a frame; less than its margin


def peak_in(cells: Cells, box: Rectangle) -> float:
    return float(cells.scores.values[cells.within([box], _MARGIN)].max(initial=0))


def cause_of(cells: Cells, box: Rectangle, least: float) -> Plane | None:
    """A unit vector, or None unless the cells in `box` score from `least` to `FAINT`."""
    if cells.from_network or not least <= peak_in(cells, box) <= FAINT:
        return None
    cause = np.square(cells.features[cells.within([box], _MARGIN)].max(axis=0)) @ _mixing(cells.features.shape[2])
    return np.asarray(cause / np.linalg.norm(cause), np.float32)


@cache
def _mixing(count: int) -> Plane:
    """The matrix M for which M @ M.T says how alike each two channels are."""
    channels = feature_channels(count == len(feature_channels(True)))
    same = [[(a.kind, a.side, a.axis) == (b.kind, b.side, b.axis) for a in channels] for b in channels]
    levels = np.array([channel.level for channel in channels])
    likeness = np.exp(-0.5 * np.square((levels[:, None] - levels) / _NEAR_LEVELS)) * same
    return np.asarray(np.linalg.cholesky(likeness), np.float32)


def laid_into(frame: NDArray[Any], crop: NDArray[Any], bit_depth: int) -> tuple[NDArray[Any], Rectangle]:
    """A copy of `frame` with `crop` in its middle, at the brightness of that place; and where the crop lies."""
    crop, frame = crop[: len(frame), : frame.shape[1]], frame.copy()
    height, width = crop.shape[:2]
    x, y = (frame.shape[1] - width) // 2, (len(frame) - height) // 2
    place = frame[y : y + height, x : x + width]
    share = np.outer(*(np.minimum(np.arange(n) + 1, n - np.arange(n)).clip(max=_FEATHER) for n in (height, width)))
    rim = share < _FEATHER**2
    gain = np.median(place[rim], axis=0) / np.maximum(np.median(crop[rim], axis=0), 1)
    share = share.reshape(height, width, *[1] * (crop.ndim - 2)) / _FEATHER**2
    place[:] = (share * gain * crop + (1 - share) * place).round().clip(0, 2**bit_depth - 1)
    return frame, (x, y, width, height)
