"""A web's distortion as a warp: for each corner of a frame's blocks, the shift from the frame's pixel to the print's.

A warp is (block rows + 1, block columns + 1, 2), and runs straight between the corners.
"""

import numpy as np
from numpy.typing import NDArray

from inspector_models.kernels import Plane, kernel, kernel_loop, kernel_part
from inspector_models.prints.repeat import BLOCK, MAX_SLOPE

Floats = NDArray[np.float64]
_POWERS = ((0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2))  # of x and y, in the moments of `fit_plane`
_UNMEASURED = 0.02  # the weight, in 1 / square pixels, of a shift that is only expected from other blocks


@kernel_part
def limited(slope: float) -> float:
    return min(max(slope, -MAX_SLOPE), MAX_SLOPE)


@kernel_part
def in_block(warp: Floats, row: int, column: int, axis: int) -> tuple[float, float, float]:
    """The shift at a block's middle, and its slopes across and down."""
    a, b = warp[row, column, axis], warp[row, column + 1, axis]
    c, d = warp[row + 1, column, axis], warp[row + 1, column + 1, axis]
    return (a + b + c + d) / 4, limited((b - a + d - c) / (2 * BLOCK)), limited((c - a + d - b) / (2 * BLOCK))


@kernel_loop
def solve(system: Floats, solution: Floats) -> None:
    """Gaussian elimination on six positive definite equations, (6, 7), of which only the upper triangle is read."""
    for pivot in range(6):
        for row in range(pivot + 1, 6):
            factor = system[pivot, row] / system[pivot, pivot]
            for column in range(row, 7):
                system[row, column] -= factor * system[pivot, column]
    for row in range(5, -1, -1):
        rest = system[row, 6]
        for column in range(row + 1, 6):
            rest -= system[row, column] * solution[column]
        solution[row] = rest / system[row, row]


@kernel_loop
def fit_plane(moments: Floats, ridge: float, system: Floats, solution: Floats) -> None:
    """The shift in x and its two slopes, then those of y, that fit weighted shifts best.

    `moments` is (6, 5): the sums of `weighted_shift`, times 1, x, y, xx, xy and yy. `ridge` pulls the slopes to 0.
    """
    for i in range(3):
        for j in range(3):
            power = i + j + (i > 0 and j > 0)
            system[i, j], system[i, j + 3], system[i + 3, j + 3] = (
                moments[power, 0],
                moments[power, 1],
                moments[power, 2],
            )
        system[i, 6], system[i + 3, 6] = moments[i, 3], moments[i, 4]
        system[i, i] += ridge if i else 1e-9
        system[i + 3, i + 3] += ridge if i else 1e-9
    solve(system, solution)


@kernel_loop
def weighted_shift(shift: Floats, certainty: Floats, share: float, expected: Floats, out: Floats) -> None:
    """A block's weight matrix (xx, xy, yy), and that matrix times its shift: `expected`, where it is not certain."""
    xx, xy, yy = share * certainty[0], share * certainty[1], share * certainty[2]
    out[0], out[1], out[2] = xx + _UNMEASURED, xy, yy + _UNMEASURED
    out[3] = xx * shift[0] + xy * shift[1] + _UNMEASURED * expected[0]
    out[4] = xy * shift[0] + yy * shift[1] + _UNMEASURED * expected[1]


def middles(warp: Floats) -> Floats:
    """The shift at the middle of each block."""
    rows = warp[1:] + warp[:-1]
    return (rows[:, 1:] + rows[:, :-1]) / 4


@kernel
def smooth_warp(shifts: Floats, certainties: Floats, shares: Floats, expected: Floats, sigma: float) -> Floats:
    """Local linear regression of the blocks' shifts, with Gaussian weights of `sigma` blocks.

    Each block also has a matrix of certainties, since a straight edge fixes its shift in one direction only.
    """
    rows, columns, _ = shifts.shape
    reach = int(3 * sigma) + 1
    offsets = np.arange(-reach, reach) + 0.5
    bell = np.exp(-0.5 * (offsets / sigma) ** 2)
    # Each row holds the five terms of its blocks side by side, so that the sums along it vectorise.
    length = 5 * (columns + 1)
    terms, across, sums = np.zeros(length + 10 * reach), np.zeros((rows, 3, length)), np.empty((6, length))
    for row in range(rows):
        for column in range(columns):
            block, out = (row, column), terms[5 * (column + reach) :]
            weighted_shift(shifts[block], certainties[block], shares[block], expected[block], out)
        for tap in range(2 * reach):
            weight, x, first = bell[tap], offsets[tap], np.uint64(5 * tap)
            for at in range(np.uint64(length)):
                term = weight * terms[first + at]
                across[row, 0, at] += term
                across[row, 1, at] += term * x
                across[row, 2, at] += term * x * x
    warp, moments = np.empty((rows + 1, columns + 1, 2)), np.empty((6, 5))
    system, solution = np.empty((6, 7)), np.empty(6)
    for corner_row in range(rows + 1):
        sums[:] = 0
        for row in range(max(corner_row - reach, 0), min(corner_row + reach, rows)):
            weight, y = bell[row - corner_row + reach], offsets[row - corner_row + reach]
            for moment, (of_x, of_y) in enumerate(_POWERS):
                factor = weight * y**of_y
                for at in range(length):
                    sums[moment, at] += factor * across[row, of_x, at]
        for corner in range(columns + 1):
            for moment in range(6):
                for at in range(5):
                    moments[moment, at] = sums[moment, 5 * corner + at]
            fit_plane(moments, 1e-6, system, solution)
            warp[corner_row, corner, 0], warp[corner_row, corner, 1] = solution[0], solution[3]
    return warp


@kernel
def misfits(warp: Floats, shifts: Floats, certainties: Floats) -> Floats:
    """The square of how far each block's shift lies from the warp, in the directions in which it is certain."""
    rows, columns, _ = shifts.shape
    out = np.empty((rows, columns))
    for row in range(rows):
        for column in range(columns):
            x = shifts[row, column, 0] - in_block(warp, row, column, 0)[0]
            y = shifts[row, column, 1] - in_block(warp, row, column, 1)[0]
            xx, xy, yy = certainties[row, column]
            out[row, column] = (xx * x * x + 2 * xy * x * y + yy * y * y) / (xx + yy + 1e-9)
    return out


@kernel
def fold(image: Plane, step: int, first: float, warp: Floats, inverse: Floats, used: Plane, sums: Plane) -> None:
    """Add each sample of the `used` blocks of an image to its place in a tile. The last channel of `sums` counts them.

    The samples lie `step` pixels apart, from the pixel `first` on. `inverse` is that of the repeat's steps.
    """
    (tall, wide, channels), (rows, columns), side = sums.shape, used.shape, BLOCK // step
    for row in range(rows):
        for column in range(columns):
            if not used[row, column]:
                continue
            (u, ux, uy), (v, vx, vy) = in_block(warp, row, column, 0), in_block(warp, row, column, 1)
            for y in range(row * side, min(row * side + side, image.shape[0])):
                down = y * step + first - (row + 0.5) * BLOCK
                for x in range(column * side, min(column * side + side, image.shape[1])):
                    right = x * step + first - (column + 0.5) * BLOCK
                    print_x, print_y = (
                        x * step + first + u + ux * right + uy * down,
                        y * step + first + v + vx * right + vy * down,
                    )
                    a = inverse[0, 0] * print_x + inverse[0, 1] * print_y
                    b = inverse[1, 0] * print_x + inverse[1, 1] * print_y
                    i = min(np.uint64((b - np.floor(b)) * tall), np.uint64(tall - 1))
                    j = min(np.uint64((a - np.floor(a)) * wide), np.uint64(wide - 1))
                    for channel in range(channels - 1):
                        sums[i, j, channel] += image[y, x, channel]
                    sums[i, j, channels - 1] += 1
