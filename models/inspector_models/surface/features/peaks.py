"""Kernels that reduce a plane to its strongest responses, cell by cell.

A cell is `block` samples each way, and the last of each row and column takes the remainder.
"""

import numpy as np

from inspector_models.surface.kernels import Plane, kernel

_LINE_MEMORY = 0.96  # evidence fades to a third over 25 samples of a line: long enough that specks do not add up
_LINE_CLIP = 8.0  # times the usual ridge: one black speck cannot pass for a line
_LEAST_CLIP = 0.02  # lets lines count on material that has no ridges at all
_FLANK = 2  # samples from a line's middle to the material on either side
_BORDER = (0.76, 0.94)  # padding by reflection counts the outermost samples twice, which widens their spread by this
_BORDER_RIDGE = 0.5  # where one flank mirrors the other, noise does not average out and a step passes for a line
f32 = np.float32


@kernel
def _border_weights(size: int) -> Plane:
    weights = np.ones(size, f32)
    for depth in range(min(len(_BORDER), size // 2)):
        weights[depth] = weights[size - 1 - depth] = _BORDER[depth]
    return weights


@kernel
def _close_cells(highs: Plane, y: int, height: int, block: int, out: Plane) -> None:
    """If row y ends a row of cells, move the maxima of both rows of `highs` into `out`."""
    rows, columns = out.shape[:2]
    row = min(y // block, rows - 1)
    if y != (height - 1 if row == rows - 1 else row * block + block - 1):
        return
    for side in range(2):
        line, cells = highs[side], out[row]
        for column in range(columns):
            start = np.uint64(column * block)
            peak = line[start]
            for x in range(1, block):
                peak = max(peak, line[start + np.uint64(x)])
            cells[column, side] = peak
        for x in range(columns * block, len(line)):
            cells[columns - 1, side] = max(cells[columns - 1, side], line[x])
        for x in range(len(line)):
            line[x] = -1e9


@kernel
def _contrast(centre: Plane, surround: Plane, block: int, out: Plane) -> None:
    height, width = centre.shape
    highs = np.full((2, width), -1e9, f32)
    dark, bright = highs[0], highs[1]
    down, across = _border_weights(height), _border_weights(width)
    for y in range(height):
        here, around, weight = centre[y], surround[y], down[y]
        for x in range(width):
            difference = (here[x] - around[x]) * across[x] * weight
            dark[x], bright[x] = max(dark[x], -difference), max(bright[x], difference)
        _close_cells(highs, y, height, block, out)


@kernel
def _ridge_row(plane: Plane, y: int, smooth: Plane, ridges: Plane) -> None:
    """How far each sample is darker, and how far brighter, than both of its flanks. A plain step counts half."""
    height, width = plane.shape
    above, row, below, inner = plane[max(y - 1, 0)], plane[y], plane[min(y + 1, height - 1)], smooth[_FLANK:]
    for x in range(width):
        inner[x] = (above[x] + below[x] + f32(2) * row[x]) * f32(1 / 8)
    for x in range(_FLANK):
        smooth[_FLANK - 1 - x], inner[width + x] = inner[min(x + 1, width - 1)], inner[max(width - 2 - x, 0)]
    dark, bright = ridges[0], ridges[1]
    for x in range(width):
        left, right = smooth[x], smooth[x + 2 * _FLANK]
        depth, lopsided = left + right - f32(2) * smooth[x + _FLANK], f32(0.5) * abs(left - right)
        dark[x], bright[x] = depth - lopsided, -depth - lopsided
    for x in range(min(_FLANK, width // 2)):
        for side in range(2):
            ridges[side, x] *= _BORDER_RIDGE
            ridges[side, width - 1 - x] *= _BORDER_RIDGE


@kernel
def usual_ridge(plane: Plane) -> tuple[float, float]:
    """The mean of the ridge response, and its mean magnitude, from some rows."""
    height, width = plane.shape
    smooth, ridges = np.empty(width + 2 * _FLANK, f32), np.empty((2, width), f32)
    dark, bright = ridges[0], ridges[1]
    mean, size, count = 0.0, 0.0, 0
    for y in range(0, height, 1 + height // 24):
        _ridge_row(plane, y, smooth, ridges)
        row_mean, row_size = f32(0), f32(0)
        for x in range(width):
            row_mean += dark[x] + bright[x]
            row_size += abs(dark[x] - bright[x])
        mean, size, count = mean + float(row_mean), size + float(row_size), count + 2 * width
    return mean / count, size / count


@kernel
def _extend(
    ridge: Plane,
    offset: np.float32,
    clip: np.float32,
    left: Plane,
    right: Plane,
    to_left: Plane,
    to_right: Plane,
    high: Plane,
) -> None:
    """Carry the best paths that lean left, and those that lean right, on by one row. Paths are padded by one place."""
    for x in range(len(ridge)):
        gained = f32(1 - _LINE_MEMORY) * max(min(ridge[x] - offset, clip), -clip)
        one = gained + f32(_LINE_MEMORY) * max(left[x + 1], left[x + 2])
        other = gained + f32(_LINE_MEMORY) * max(right[x], right[x + 1])
        to_left[x + 1], to_right[x + 1], high[x] = one, other, max(high[x], max(one, other))


@kernel
def _trace(plane: Plane, mean: float, size: float, block: int, out: Plane) -> None:
    height, width = plane.shape
    smooth, ridges = np.empty(width + 2 * _FLANK, f32), np.empty((2, width), f32)
    paths, highs = np.zeros((2, 4, width + 2), f32), np.full((2, width), -1e9, f32)
    offset, clip = f32(mean), f32(_LINE_CLIP * size + _LEAST_CLIP)
    for y in range(height):
        _ridge_row(plane, y, smooth, ridges)
        for side in range(2):
            before, now = paths[y % 2], paths[1 - y % 2]
            left, right = 2 * side, 2 * side + 1
            _extend(ridges[side], offset, clip, before[left], before[right], now[left], now[right], highs[side])
        _close_cells(highs, y, height, block, out)


def _cells(plane: Plane, block: int) -> Plane:
    return np.empty((max(plane.shape[0] // block, 1), max(plane.shape[1] // block, 1), 2), f32)


def contrast_peaks(centre: Plane, surround: Plane, block: int) -> Plane:
    """How far each cell's darkest sample lies under `surround`, and its brightest over it: (rows, columns, 2)."""
    out = _cells(centre, block)
    _contrast(centre, surround, block, out)
    return out


def line_peaks(plane: Plane, usual: tuple[float, float], block: int) -> Plane:
    """The best dark line and the best bright line that reach each cell from above: (rows, columns, 2).

    A line is a path that leans one way, by up to 45 degrees; its strength is a fading mean of the ridge along it.
    """
    out = _cells(plane, block)
    _trace(plane, *usual, block, out)
    return out
