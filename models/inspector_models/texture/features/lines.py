"""Finds faint lines by adding up their ridges: along the best path, and along whole columns and rows."""

import numpy as np

from inspector_models.kernels import MARGIN as M
from inspector_models.kernels import Plane, f32, kernel, kernel_loop, kernel_part, scratch_rows
from inspector_models.texture.channels import CELL_LEVEL
from inspector_models.texture.features.cells import finish_cell_row
from inspector_models.texture.planes import block_means, transpose, transpose_into

_LINE_MEMORY = 0.96  # evidence fades to a third over 25 samples of a line: long enough that specks do not add up
_LINE_CLIP = 8.0  # times the usual ridge: one black speck cannot pass for a line
_MIN_CLIP = 0.02  # lets lines count on material that has no ridges at all
_FLANK = 2  # samples from a line's middle to the material on either side
_BORDER_RIDGE = 0.5  # where one flank mirrors the other, noise does not average out and a step passes for a line
_STREAK_SAMPLES = 128  # a streak is averaged over at least this many half-size rows, or all of them
_STREAK_FLANK = 4  # samples on either side that it is compared with


@kernel_loop
def _ridge_row(plane: Plane, y: int, scratch: Plane) -> None:
    """How far each sample is darker, and how far brighter, than both of its flanks: into scratch rows 0 and 1.

    A plain step counts half.
    """
    height, width = plane.shape
    above, row, below = plane[max(y - 1, 0)], plane[y], plane[min(y + 1, height - 1)]
    dark, bright, smooth = scratch[0], scratch[1], scratch[2]
    for x in range(width):
        smooth[M + x] = (above[x] + below[x] + f32(2) * row[x]) * f32(1 / 8)
    for x in range(_FLANK):
        smooth[M - 1 - x], smooth[M + width + x] = smooth[M + min(x + 1, width - 1)], smooth[M + max(width - 2 - x, 0)]
    for sample in range(width):
        x = M + sample
        left, right = smooth[x - _FLANK], smooth[x + _FLANK]
        depth, lopsided = left + right - f32(2) * smooth[x], f32(0.5) * abs(left - right)
        dark[x], bright[x] = depth - lopsided, -depth - lopsided
    for x in range(min(_FLANK, width // 2)):
        for side in range(2):
            scratch[side, M + x] *= f32(_BORDER_RIDGE)
            scratch[side, M + width - 1 - x] *= f32(_BORDER_RIDGE)


@kernel_loop
def _usual_ridge(plane: Plane, scratch: Plane) -> tuple[float, float]:
    """The mean of the ridge response, and its mean magnitude, from some rows."""
    height, width = plane.shape
    dark, bright = scratch[0], scratch[1]
    mean, size, count = 0.0, 0.0, 0
    for y in range(0, height, 1 + height // 24):
        _ridge_row(plane, y, scratch)
        row_mean, row_size = f32(0), f32(0)
        for sample in range(width):
            x = M + sample
            row_mean += dark[x] + bright[x]
            row_size += abs(dark[x] - bright[x])
        mean, size, count = mean + float(row_mean), size + float(row_size), count + 2 * width
    return mean / count, size / count


@kernel_loop
def _follow_paths(
    plane: Plane, mean: float, size: float, block: int, scratch: Plane, paths: tuple[Plane, Plane, Plane], cells: Plane
) -> None:
    """Row by row, carry on the best paths that lean left, and those that lean right. `cells` is for dark and bright.

    The paths are updated in place, and those that lean right start a sample earlier in each row. With more arrays,
    the compiled loop's checks for their overlap take as long as a row; as rows of one array, it would not vectorise.
    """
    height, width = plane.shape
    highs, lefts, rights = paths
    offset, clip = f32(mean), f32(_LINE_CLIP * size + _MIN_CLIP)
    for sample in range(width):
        x = M + sample
        highs[0, x] = highs[1, x] = -1e9
    for y in range(height):
        _ridge_row(plane, y, scratch)
        for side in range(2):
            ridge, high = scratch[side], highs[side]
            left, right = lefts[side], rights[side, height - y :]
            for sample in range(width):
                x = M + sample
                gained = f32(1 - _LINE_MEMORY) * max(min(ridge[x] - offset, clip), -clip)
                one = gained + f32(_LINE_MEMORY) * max(left[x], left[x + 1])
                other = gained + f32(_LINE_MEMORY) * max(right[x], right[x + 1])
                left[x], right[x], high[x] = one, other, max(high[x], max(one, other))
            finish_cell_row(high[M : M + width], y, height, block, cells[side])


@kernel
def line_peaks(plane: Plane, mean: float, size: float, block: int, cells: Plane) -> None:
    """Fill `cells`, (2, rows, columns), with the best dark line and the best bright line that reach each from above.

    A line is a path that leans one way, by up to 45 degrees; its strength is a fading mean of the ridge along it.
    `mean` and `size` are the plane's `_usual_ridge`.
    """
    height, width = plane.shape
    paths = scratch_rows(2, width), scratch_rows(2, width), scratch_rows(2, height + width)
    _follow_paths(plane, mean, size, block, scratch_rows(3, width), paths, cells)


@kernel_part
def _streaks(plane: Plane, cells: Plane) -> Plane:
    """How far long column means depart from their neighbours, one row for each stretch of rows; and their peaks."""
    means = block_means(plane, len(plane) // max(len(plane) // _STREAK_SAMPLES, 1), 1)
    streaks, width = np.empty_like(means), means.shape[1]
    padded = np.empty(width + 2 * _STREAK_FLANK, f32)
    for row in range(len(means)):
        for x in range(-_STREAK_FLANK, width + _STREAK_FLANK):
            padded[x + _STREAK_FLANK] = means[row, max(min(x, 2 * width - 1 - x), -1 - x)]
        for x in range(width):
            total = f32(0)
            for beside in range(2 * _STREAK_FLANK + 1):
                total += padded[x + beside]
            streaks[row, x] = abs(means[row, x] - total / f32(2 * _STREAK_FLANK + 1))
    peaks = np.empty((1, cells.shape[1]), f32)
    for row in range(len(cells)):
        if row == 0 or row * len(means) // len(cells) != (row - 1) * len(means) // len(cells):
            finish_cell_row(streaks[row * len(means) // len(cells)].copy(), 0, 1, 1 << CELL_LEVEL - 1, peaks)
        for column in range(cells.shape[1]):
            cells[row, column] = peaks[0, column]
    return streaks


@kernel
def _lines(levels: tuple[Plane, ...], peaks: Plane) -> tuple[list[Plane], Plane, list[Plane]]:
    """Fill `peaks`. Returns each level's plane in both directions, their `_usual_ridge`, and the streak profiles."""
    planes, usual, streaks = [], np.empty((2 * len(levels), 2), f32), []
    turned = np.empty((3, peaks.shape[2], peaks.shape[1]), f32)
    for index in range(2 * len(levels)):
        level, axis = index // 2 + 1, index % 2
        plane = transpose(levels[level - 1]) if axis else levels[level - 1]
        planes.append(plane)
        usual[index, 0], usual[index, 1] = mean, size = _usual_ridge(plane, scratch_rows(3, plane.shape[1]))
        cells = turned if axis else peaks[2 * index :]
        line_peaks(plane, mean, size, 1 << CELL_LEVEL - level, cells)
        if level == 1:
            streaks.append(_streaks(plane, turned[2] if axis else peaks[4 * len(levels)]))
        for channel in range(axis * (3 if level == 1 else 2)):
            transpose_into(turned[channel], peaks[2 * index + channel if channel < 2 else 4 * len(levels) + 1])
    return planes, usual, streaks


class Lines:
    """The line channels of levels 1 and up. Those of axis 1, across, work on transposed planes."""

    def __init__(self, levels: tuple[Plane, ...], peaks: Plane) -> None:
        """Fills `peaks`, (channels, rows, columns), with the line channels and then the streak channels."""
        self._planes, self._usual, self.streaks = _lines(levels, peaks)

    def strength(self, level: int, axis: int, side: int, window: tuple[slice, slice]) -> Plane:
        """For each sample of a window, the best line through it, traced from both ends; transposed for axis 1."""
        part = self._planes[2 * level - 2 + axis][window[::-1] if axis else window]
        mean, size = self._usual[2 * level - 2 + axis].tolist()
        down, up = np.empty((2, 2, *part.shape), f32)
        line_peaks(part.copy(), mean, size, 1, down)
        line_peaks(part[::-1].copy(), mean, size, 1, up)
        both: Plane = down[side] + up[side, ::-1]
        return both
