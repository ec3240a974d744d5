"""Finds stains so wide and soft that they are taken out with the frame's shading.

Uneven light is a tilt, or falls off from a bright place. It leaves no place darker than the mean of its two sides, and
a stain does. That difference is the place's dip.
"""

from collections.abc import Sequence

import numpy as np

from inspector_models.boxes.shapes import Shape, rectangle
from inspector_models.kernels import Plane, f32, kernel
from inspector_models.texture.features.pyramid import Pyramid
from inspector_models.texture.planes import block_means

_GRID = 8  # blocks each way; a patch has at least as many samples
_SAMPLE = 4  # pixels each way, of `Pyramid.shaded`
_MIN_DIP = 0.06  # as the logarithm of a ratio: lamps side by side leave less between them
_LEFT_OUT = -1e3  # so dark that nothing lies under it
_MARGIN_FACTOR = 2.0  # times the deepest dip of training


@kernel
def block_dips(means: Plane) -> Plane:
    """For each block, the most by which it lies under the mean of two at equal distances across or along."""
    rows, columns = means.shape
    dips = np.zeros((rows, columns), f32)
    for y in range(rows):
        for x in range(columns):
            for far in range(1, min(x, columns - 1 - x) + 1):
                dips[y, x] = max(dips[y, x], (means[y, x - far] + means[y, x + far]) / 2 - means[y, x])
            for far in range(1, min(y, rows - 1 - y) + 1):
                dips[y, x] = max(dips[y, x], (means[y - far, x] + means[y + far, x]) / 2 - means[y, x])
    return dips


def _blocks(pyramid: Pyramid) -> tuple[Plane, int, int]:
    """The mean of each block, and a block's height and width in pixels."""
    tall, wide = (max(side // _GRID, 1) for side in pyramid.shaded.shape)
    return block_means(pyramid.shaded, tall, wide), _SAMPLE * tall, _SAMPLE * wide


def deepest_dip(pyramid: Pyramid) -> float:
    return float(block_dips(_blocks(pyramid)[0]).max())


def dip_limit(deepest: Sequence[float]) -> float:
    """The dip past which a frame alarms, given the `deepest_dip` of each good image."""
    return max(_MARGIN_FACTOR * max(deepest), _MIN_DIP)


def wide_stains(pyramid: Pyramid, limit: float, sensitivity: float, outlined: Sequence[Shape] = ()) -> list[Shape]:
    """One box in the patch's pixels, around the blocks that dip at least half as much as the deepest; or none.

    Blocks under the `outlined` shapes do not count: a dark spot makes its block dip, and a bright one the others.
    """
    means, tall, wide = _blocks(pyramid)
    for x0, y0, x1, y1 in (np.maximum(shape.box, 0) for shape in outlined):
        means[int(y0 / tall) : int(y1 / tall) + 1, int(x0 / wide) : int(x1 / wide) + 1] = _LEFT_OUT
    dips = block_dips(means) * (means != _LEFT_OUT)
    if (score := float(dips.max()) / limit) * sensitivity <= 1:
        return []
    rows, columns = np.nonzero(dips >= dips.max() / 2)
    left, top, right, bottom = int(columns.min()), int(rows.min()), int(columns.max()) + 1, int(rows.max()) + 1
    return [rectangle(left * wide, top * tall, right * wide, bottom * tall, score)]
