"""What good material usually shows at a place is no defect there: a rim, a marking, a noisy column."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from inspector_models.surface.kernels import Plane

_USUAL = 3  # images that must show something at a place, so that one or two defects in training excuse nothing
_SLACK = 1.15  # over what chance gives at three places in four


@lru_cache(maxsize=256)
def _stretch_index(size: int, wanted: int) -> NDArray[np.intp]:
    """Spread the middle, and keep the two cells at either end: a rim is as wide on a large part as on a small one."""
    ends = [0, 1, wanted - 2, wanted - 1], [0, 1, size - 2, size - 1]
    return np.interp(np.arange(wanted), *np.sort(ends)).round().astype(np.intp)


def stretch(cells: Plane, shape: tuple[int, ...]) -> Plane:
    for axis in (0, 1):
        if cells.shape[axis] != shape[axis]:
            cells = cells.take(_stretch_index(cells.shape[axis], shape[axis]), axis=axis)
    return cells


def fit_places(evidence: Sequence[Plane], floors: Plane) -> tuple[Plane, list[Plane]]:
    """A weight of at most 1 for each cell and view; and each image's evidence, weighed as the others alone would."""
    grid = tuple(int(side) for side in np.median([stack.shape[:2] for stack in evidence], axis=0))
    aligned = np.array([stretch(stack, grid) for stack in evidence])
    nearby = np.array([cv2.dilate(stack, np.ones((3, 3), np.uint8)) for stack in aligned])
    excess, held_out = np.ones_like(aligned[0]), np.ones_like(aligned)
    for peaks in (nearby, aligned.max(axis=1, keepdims=True), aligned.max(axis=2, keepdims=True)):
        next_down, usual = np.sort(peaks, axis=0)[-_USUAL - 1 : -_USUAL + 1]
        chance = _SLACK * np.quantile(usual, 0.75, axis=(0, 1)).astype(np.float32)
        chance = np.maximum(chance, floors / 2)
        np.maximum(excess, usual / chance, out=excess)
        for own, weights in zip(peaks, held_out, strict=True):
            np.maximum(weights, np.where(own >= usual, next_down, usual) / chance, out=weights)
    return 1 / excess, [stack / stretch(own, stack.shape) for stack, own in zip(evidence, held_out, strict=True)]
