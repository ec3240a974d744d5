"""Measures how far a frame's shade lies from that of the training material, in CIELAB units.

A frame is cut into a fixed grid of cells, and each cell is compared with the same cell in training, so that uneven
light cancels. Pixels are taken to be in step with light. The training material counts as L* 50 in its own hue, since
its level in the picture says more of the exposure than of the material.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import dist
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from inspector_models.area import Outlines
from inspector_models.boxes.shapes import Region
from inspector_models.kernels import Pixels, Plane, f32, kernel, kernel_part
from inspector_models.pixels import grey_of

GRID = 24  # cells each way
_ROWS_A_CELL = 3  # that are read
_FINE = 4  # steps to a cell, in which the material's outline is drawn
_MATERIAL, _DEFECT = 1, 2
_LEAST_SHARE = 0.25  # of a third's cells must be free of defects, and of the training images must show a cell
_MID_GREY = 0.1842  # the luminance of L* 50
# Linear sRGB, in the order blue, green, red, to X, Y and Z as shares of the D65 white's.
_TO_XYZ = np.array([[0.1899, 0.3762, 0.4339], [0.0722, 0.7152, 0.2126], [0.8729, 0.1094, 0.0177]])

Lab = tuple[float, ...]  # differences in L*, a* and b*
Thirds = tuple[Lab | None, ...]  # of the material in view; None where too little of one could be compared
Cells = NDArray[np.uint8]  # (GRID, GRID): 0, _MATERIAL or _DEFECT


@lru_cache(maxsize=8)
def _rows_to_read(height: int) -> NDArray[np.intp]:
    """Evenly spread, but at no fixed step, which could fall in with the pitch of a weave."""
    index = np.arange(GRID * _ROWS_A_CELL)
    jitter = np.random.default_rng(0).random(len(index))
    return np.asarray((index + jitter) * height / len(index), np.intp)


@kernel
def _cell_means(lines: Pixels, channels: int, white: float) -> Plane:
    """`lines` are _ROWS_A_CELL rows for each row of cells, with their channels interleaved."""
    width = lines.shape[1] // channels
    means, sums = np.empty((GRID, GRID, channels), f32), np.empty(lines.shape[1], f32)
    for row in range(GRID):
        first, second, third = lines[3 * row], lines[3 * row + 1], lines[3 * row + 2]
        for x in range(len(sums)):
            sums[x] = f32(first[x]) + f32(second[x]) + f32(third[x])
        for column in range(GRID):
            start = column * width // GRID
            count = max((column + 1) * width // GRID - start, 1)
            cell, share = sums[start * channels :], f32(1 / (count * _ROWS_A_CELL * white))
            if channels == 1:
                grey = f32(0)
                for x in range(count):
                    grey += cell[x]
                means[row, column, 0] = grey * share
                continue
            blue = green = red = f32(0)
            for x in range(count):
                blue, green, red = blue + cell[3 * x], green + cell[3 * x + 1], red + cell[3 * x + 2]
            means[row, column, 0], means[row, column, 1], means[row, column, 2] = (
                blue * share,
                green * share,
                red * share,
            )
    return means


def cell_tones(pixels: Pixels, bit_depth: int, colour: bool) -> Plane:
    """The mean of each cell as a share of white, in BGR or in grey: shape (GRID, GRID, channels)."""
    lines = pixels.take(_rows_to_read(len(pixels)), axis=0)
    tones = _cell_means(lines.reshape(len(lines), -1), 3 if pixels.ndim == 3 else 1, 2.0**bit_depth - 1)
    if colour == (pixels.ndim == 3):
        return tones
    return tones.repeat(3, axis=2) if colour else grey_of(tones)[..., None]


@lru_cache(maxsize=32)
def _cells_inside(outlines: Outlines, rows: int, columns: int) -> Cells:
    side = GRID * _FINE
    drawn, scale = np.zeros((side, side), np.uint8), (side / columns, side / rows)
    cv2.fillPoly(drawn, [np.multiply(outline, scale).astype(np.int32) for outline in outlines], _MATERIAL)
    # One more step on each side than the cell itself, since the drawing rounds outwards.
    whole = cv2.erode(drawn, np.ones((_FINE + 2, _FINE + 2), np.uint8), anchor=(1, 1))
    return np.ascontiguousarray(whole[::_FINE, ::_FINE], np.uint8)


def usable_cells(shape: tuple[int, ...], inspected: Outlines, defects: Iterable[Region]) -> Cells:
    """Which cells lie wholly on the material, and which of those are on or beside a defect."""
    rows, columns = shape[:2]
    cells = _cells_inside(inspected, rows, columns)
    for x, y, width, height, *_ in defects:
        top, left = max(y * GRID // rows - 1, 0), max(x * GRID // columns - 1, 0)
        cells = cells.copy()
        near = cells[top : (y + height) * GRID // rows + 2, left : (x + width) * GRID // columns + 2]
        near[near > 0] = _DEFECT
    return cells


@kernel_part
def _lab_difference(seen: NDArray[np.float64], usual: NDArray[np.float64], result: NDArray[np.float64]) -> None:
    """Of two sums of the same cells, in BGR."""
    scale = _MID_GREY / (_TO_XYZ[1, 0] * usual[0] + _TO_XYZ[1, 1] * usual[1] + _TO_XYZ[1, 2] * usual[2])
    for axis in range(3):
        blue, green, red = _TO_XYZ[axis]
        result[axis] = (scale * (blue * seen[0] + green * seen[1] + red * seen[2])) ** (1 / 3)
        result[axis] -= (scale * (blue * usual[0] + green * usual[1] + red * usual[2])) ** (1 / 3)
    x, y, z = result
    result[0], result[1], result[2] = 116 * y, 500 * (x - y), 200 * (y - z)


@kernel
def _compare(tones: Plane, reference: Plane, cells: Cells) -> NDArray[np.float64]:
    """For the three thirds from the left, and then those from the top: 1 if it is known, and its `Lab`."""
    last = tones.shape[2] - 1
    lanes = np.zeros((2, GRID, 8))  # cells of material, cells compared, and their BGR here and in training
    for row in range(GRID):
        for column in range(GRID):
            is_compared = cells[row, column] == _MATERIAL and reference[row, column, last // 2] > 0
            for way, lane in ((0, column), (1, row)):
                lanes[way, lane, 0] += cells[row, column] > 0
                if is_compared:
                    lanes[way, lane, 1] += 1
                    for channel in range(3):
                        lanes[way, lane, 2 + channel] += tones[row, column, min(channel, last)]
                        lanes[way, lane, 5 + channel] += reference[row, column, min(channel, last)]
    result, sums = np.zeros((6, 4)), np.zeros((6, 8))
    for way in range(2):
        first, stop = GRID, 0
        for lane in range(GRID):
            if lanes[way, lane, 0]:
                first, stop = min(first, lane), lane + 1
        for lane in range(first, stop):
            for index in range(8):
                sums[3 * way + (6 * (lane - first) + 3) // (2 * (stop - first)), index] += lanes[way, lane, index]
    for third in range(6):
        if sums[third, 1] > _LEAST_SHARE * sums[third, 0]:
            result[third, 0] = 1
            _lab_difference(sums[third, 2:5], sums[third, 5:], result[third, 1:])
    return result


def largest_difference(thirds: Thirds) -> float | None:
    """The ΔE*ab of the third that lies furthest from training."""
    return max((dist(third, (0, 0, 0)) for third in thirds if third), default=None)


@dataclass(frozen=True, slots=True)
class ShadeReference:
    """The training material's shade."""

    tones: Plane  # see `cell_tones`; 0 where training showed no material
    spread: float  # the ΔE*ab within which the training images lie, all but the furthest

    @classmethod
    def fit(cls, frames: Sequence[tuple[Plane, Cells]], channels: int) -> Self:
        total, shown = np.zeros((GRID, GRID, channels), f32), np.zeros((GRID, GRID, 1), f32)
        for tones, cells in frames:
            total += tones * (plain := cells[..., None] == _MATERIAL)
            shown += plain
        fitted = cls((total / shown.clip(1) * (shown >= _LEAST_SHARE * len(frames))).astype(f32), 0.0)
        furthest = sorted(largest_difference(fitted.compare(*frame)) or 0.0 for frame in frames)
        return cls(fitted.tones, furthest[-2] if len(furthest) > 1 else 0.0)

    @property
    def colour(self) -> bool:
        return bool(self.tones.shape[2] == 3)

    def compare(self, tones: Plane, cells: Cells) -> Thirds:
        """The frame's left, middle and right, and then its top, middle and bottom, for a web that runs sideways."""
        thirds = _compare(tones, self.tones, cells).tolist()
        return tuple([(light, a, b) if known else None for known, light, a, b in thirds])
