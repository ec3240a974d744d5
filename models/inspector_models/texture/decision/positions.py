"""Weighs down the positions where good material usually shows something: a rim, a marking, a noisy column."""

from collections.abc import Sequence
from functools import lru_cache, partial

import cv2
import numpy as np
from numpy.typing import NDArray

from inspector_models.kernels import Plane
from inspector_models.threads import map_on_threads

_MIN_REPEATS = 3  # images that must show something at a place, so that one or two defects in training change no weight
_EXCESS_POWER = 1.2  # a strong feature varies more than chance does, as it shifts across the cells
_CHANCE_FACTOR = 1.15  # times the evidence that three positions in four stay under


@lru_cache(maxsize=256)
def _stretch_index(size: int, wanted: int) -> NDArray[np.intp]:
    """Indices that resample `size` cells to `wanted`. Two at either end stay, since a rim does not grow."""
    ends = [0, 1, wanted - 2, wanted - 1], [0, 1, size - 2, size - 1]
    return np.array(np.interp(np.arange(wanted), *np.sort(ends)).round(), np.intp)


def stretch(cells: Plane, shape: tuple[int, ...]) -> Plane:
    """`cells`, (..., rows, columns), resampled to the rows and columns of `shape`."""
    for axis in (-2, -1):
        if cells.shape[axis] != shape[axis]:
            cells = cells.take(_stretch_index(cells.shape[axis], shape[axis]), axis=axis)
    return cells


def _nearby(planes: Plane) -> Plane:
    """The maximum over each cell's 3 x 3 neighbourhood, for (images, rows, columns)."""
    return np.array([cv2.dilate(plane, np.ones((3, 3), np.uint8)) for plane in planes])


def fit_position_weights(evidence: Sequence[Plane], floors: Plane) -> tuple[Plane, list[Plane]]:
    """Weights, (channels, rows, columns); and each image's evidence under the weights of the other images.

    A weight is min(chance / usual, 1) ** _EXCESS_POWER, where usual is the third highest evidence among the images. It
    is found near each cell, down each column and along each row, and the three are multiplied.
    """
    grid = tuple(int(side) for side in np.median([stack.shape[1:] for stack in evidence], axis=0))

    def fit_channel(channel: int) -> tuple[Plane, Plane]:
        return _excess(np.array([stretch(stack[channel], grid) for stack in evidence]), floors[channel])

    excess, held_out = zip(*map_on_threads(fit_channel, range(len(floors))), strict=True)
    owns = (np.array(own) for own in zip(*held_out, strict=True))
    return 1 / np.array(excess), [stack / stretch(own, stack.shape) for stack, own in zip(evidence, owns, strict=True)]


def _excess(aligned: Plane, floor: float) -> tuple[Plane, Plane]:
    """For one channel, (images, rows, columns): the inverse of the weights, and that for each image held out."""
    excess, held_out = np.ones_like(aligned[0]), np.ones_like(aligned)
    for footprint in (_nearby, partial(np.max, axis=1, keepdims=True), partial(np.max, axis=2, keepdims=True)):
        peaks = footprint(aligned / held_out)  # so that a marking does not weigh down its whole row as well
        next_down, usual = np.sort(peaks, axis=0)[-_MIN_REPEATS - 1 : -_MIN_REPEATS + 1]
        chance = max(_CHANCE_FACTOR * np.float32(np.quantile(usual, 0.75)), floor / 2)
        of_usual, of_next = (np.maximum(level / chance, 1) ** _EXCESS_POWER for level in (usual, next_down))
        excess *= of_usual
        held_out *= np.where(peaks >= usual, of_next, of_usual)
    return excess, held_out
