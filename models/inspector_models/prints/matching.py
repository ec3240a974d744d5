"""Matches each block of a coarse image with the print, by the method of Lucas and Kanade."""

from typing import Any

import numpy as np

from inspector_models.kernels import Pixels, Plane, f32, kernel, kernel_part
from inspector_models.prints.repeat import BLOCK, FIRST_SAMPLE, STEP, TONE_UNIT, Geometry, Table, in_table
from inspector_models.prints.warp import Floats, fit_plane, in_block, limited, weighted_shift

# What is known of a block in each channel: its mean and the print's, their variances, and their covariance.
MEAN, PRINT_MEAN, VARIANCE, PRINT_VARIANCE, COVARIANCE = range(5)
GAIN_RANGE = 2.5  # a block this many times darker or brighter than the rest of the frame is background or a defect
_NOISE, _PRINT_NOISE = 0.03**2, 0.02  # a good block's residue: shares of the squared mean, and of the print's variance
_DAMPING = 2.0  # in 1 / square pixels: a block moves only as far as its certainty outweighs this
_MAX_MOVE = 2.5  # pixels in one step
_SLOPE_RIDGE = 20.0  # the first few blocks must not set the slopes alone
_MAX_SAY = 10 * _DAMPING
_ALONE = 5 * _DAMPING  # neighbours that are less certain than this, all together, do not say where a block lies
_POOR_FIT = 3.0  # times a good block's residue
# Where a block that is alone is looked for in turn, until it fits. A match finds a motif from about 3 pixels away.
_STARTS = 4.0 * np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1), (1, -1), (-1, 1)])
_SIDE = BLOCK // STEP


@kernel_part
def _sums(samples: Plane, channel: int, count: np.uint64) -> tuple[Any, ...]:
    """The sums and products of a block's image (i), the print (t) and the print's slopes (x, y)."""
    i1 = t1 = ii = it = tt = ix = iy = tx = ty = xx = xy = yy = f32(0)
    for index in range(count):
        i, t = samples[channel, 0, index], samples[channel, 1, index]
        x, y = samples[channel, 2, index], samples[channel, 3, index]
        i1, t1, ii, it, tt = i1 + i, t1 + t, ii + i * i, it + i * t, tt + t * t
        ix, iy, tx, ty = ix + i * x, iy + i * y, tx + t * x, ty + t * y
        xx, xy, yy = xx + x * x, xy + x * y, yy + y * y
    return i1, t1, ii, it, tt, ix, iy, tx, ty, xx, xy, yy


@kernel
def _match_block(
    image: Plane,
    table: Table,
    geometry: Geometry,
    gain: float,
    row: int,
    column: int,
    plane: Floats,
    out: Floats,
    facts: Plane,
    samples: Plane,
    alone: bool,
) -> None:
    """Regress the block on the print and its slopes: image = gain * (print + slopes . move).

    `plane` is the shift in x with its slopes, then that in y. `out` gets the move, its certainty (xx, xy, yy), and
    the residue over that of a good block. `samples` is room to work in. A block that is `alone` moves however badly
    it fits, since it may have started far off.
    """
    middle_x, middle_y = (column + 0.5) * BLOCK, (row + 0.5) * BLOCK
    table_x, table_y = in_table(geometry, middle_x + plane[0], middle_y + plane[3])
    ux, uy, vx, vy = (
        f32(1 + limited(plane[1])),
        f32(limited(plane[2])),
        f32(limited(plane[4])),
        f32(1 + limited(plane[5])),
    )
    # The outermost samples are left out, since their blur holds mirrored pixels.
    top, bottom = max(row * _SIDE, 1), min(row * _SIDE + _SIDE, image.shape[0] - 1)
    left, right = max(column * _SIDE, 1), min(column * _SIDE + _SIDE, image.shape[1] - 1)
    channels, count, last_row, last_column = (
        image.shape[2],
        np.uint64(0),
        np.uint64(len(table) - 1),
        np.uint64(table.shape[1] - 1),
    )
    for y in range(top, bottom):
        down, across = f32(y * STEP + FIRST_SAMPLE - middle_y), f32(left * STEP + FIRST_SAMPLE - middle_x)
        u, v = f32(table_x) + ux * across + uy * down, f32(table_y) + vx * across + vy * down
        for x in range(left, right):
            near_u, near_v = np.rint(u), np.rint(v)
            i, j = min(np.uint64(np.int32(near_v)), last_row), min(np.uint64(np.int32(near_u)), last_column)
            for channel in range(channels):
                tone = f32(table[i, j, channel, 0]) * f32(TONE_UNIT)
                slope_x = f32(table[i, j, channel, 1]) * f32(TONE_UNIT)
                slope_y = f32(table[i, j, channel, 2]) * f32(TONE_UNIT)
                samples[channel, 0, count] = image[np.uint64(y), np.uint64(x), channel]
                samples[channel, 1, count] = tone + slope_x * (u - near_u) + slope_y * (v - near_v)
                samples[channel, 2, count], samples[channel, 3, count] = slope_x, slope_y
            u, v, count = u + ux * f32(STEP), v + vx * f32(STEP), count + np.uint64(1)
    hxx = hxy = hyy = gx = gy = residue = noise = 0.0
    share = 1 / max(float(count), 1.0)
    for channel in range(channels):
        i1, t1, ii, it, tt, ix, iy, tx, ty, xx, xy, yy = _sums(samples, channel, count)
        mean, print_mean = i1 * share, t1 * share
        facts[channel, MEAN], facts[channel, PRINT_MEAN] = mean, print_mean
        facts[channel, VARIANCE] = max(ii * share - mean * mean, 0)
        facts[channel, PRINT_VARIANCE] = max(tt * share - print_mean * print_mean, 0)
        facts[channel, COVARIANCE] = it * share - mean * print_mean
        power = tt + 1e-9
        own = min(max(it / power, gain / GAIN_RANGE), gain * GAIN_RANGE)
        hxx, hxy, hyy = hxx + xx - tx * tx / power, hxy + xy - tx * ty / power, hyy + yy - ty * ty / power
        gx, gy = gx + (ix - tx * it / power) / own, gy + (iy - ty * it / power) / own
        residue += ii / own**2 - 2 * it / own + tt
        noise += _NOISE * print_mean**2 + _PRINT_NOISE * facts[channel, PRINT_VARIANCE] + 1e-9
    # What no move explains is a defect, and such a block has little say.
    a, c = hxx + noise, hyy + noise
    explained = (c * gx * gx - 2 * hxy * gx * gy + a * gy * gy) / (a * c - hxy * hxy)
    weight = image.shape[2] * noise / (noise + max(residue - explained, 0) * share) ** 2
    out[2], out[3], out[4] = weight * hxx, weight * hxy, weight * hyy
    out[5] = (residue - explained) * share / noise
    weight = image.shape[2] / noise if alone else weight
    a, b, c = weight * hxx + _DAMPING, weight * hxy, weight * hyy + _DAMPING
    out[0] = min(max(weight * (c * gx - b * gy) / (a * c - b * b), -_MAX_MOVE), _MAX_MOVE)
    out[1] = min(max(weight * (a * gy - b * gx) / (a * c - b * b), -_MAX_MOVE), _MAX_MOVE)


@kernel
def match_blocks(
    image: Plane,
    table: Table,
    geometry: Geometry,
    gain: float,
    warp: Floats,
    wanted: Pixels,
    shifts: Floats,
    certainties: Floats,
    facts: Plane,
) -> None:
    """One step from `warp`. Sets each `wanted` block's shift (x, y), certainty (xx, xy, yy) and (channels, 5) facts."""
    plane, out, samples = np.empty(6), np.empty(6), np.empty((image.shape[2], 4, _SIDE**2), f32)
    for row in range(wanted.shape[0]):
        for column in range(wanted.shape[1]):
            if not wanted[row, column]:
                continue
            plane[0], plane[1], plane[2] = in_block(warp, row, column, 0)
            plane[3], plane[4], plane[5] = in_block(warp, row, column, 1)
            _match_block(image, table, geometry, gain, row, column, plane, out, facts[row, column], samples, False)
            shifts[row, column, 0], shifts[row, column, 1] = plane[0] + out[0], plane[3] + out[1]
            for term in range(3):
                certainties[row, column, term] = out[2 + term]


@kernel
def follow_print(
    image: Plane,
    table: Table,
    geometry: Geometry,
    gain: float,
    grid: tuple[int, int],
    seed: tuple[int, int],
    shift: Floats,
) -> tuple[Floats, Floats]:
    """Each block's shift and certainty, in rings outwards from the block `seed`, whose `shift` is roughly known.

    A block starts from the mean of its matched neighbours, carried on by the slopes of all blocks so far. No step is
    longer than a block, so the match cannot slip by a repeat however far the web is stretched. A motif that lies
    alone on bare ground is searched for, since nothing near it was measured.
    """
    (rows, columns), (seed_row, seed_column) = grid, seed
    shifts, certainties, says = np.zeros((rows, columns, 2)), np.zeros((rows, columns, 3)), np.zeros((rows, columns))
    moments, system, whole, plane = np.zeros((6, 5)), np.empty((6, 7)), np.zeros(6), np.zeros(6)
    out, terms, facts = np.empty(6), np.empty(5), np.empty((image.shape[2], 5), f32)
    samples = np.empty((image.shape[2], 4, _SIDE**2), f32)
    for ring in range(max(seed_row, rows - 1 - seed_row, seed_column, columns - 1 - seed_column) + 1):
        for row in range(max(seed_row - ring, 0), min(seed_row + ring + 1, rows)):
            for column in range(
                seed_column - ring, seed_column + ring + 1, 1 if abs(row - seed_row) == ring else 2 * ring
            ):
                if not 0 <= column < columns:
                    continue
                total, certain, x, y = 1e-9, 0.0, 1e-9 * shift[0], 1e-9 * shift[1]
                for i in range(max(row - 1, 0), min(row + 2, rows)):
                    for j in range(max(column - 1, 0), min(column + 2, columns)):
                        total, certain = total + says[i, j], certain + max(says[i, j] - 1, 0)
                        x += says[i, j] * (shifts[i, j, 0] + whole[1] * (column - j) + whole[2] * (row - i))
                        y += says[i, j] * (shifts[i, j, 1] + whole[4] * (column - j) + whole[5] * (row - i))
                for term in range(6):
                    plane[term] = whole[term] / BLOCK
                alone, least = certain < _ALONE, 0.0
                for start in range(len(_STARTS) if alone else 1):
                    plane[0], plane[3] = x / total + _STARTS[start, 0], y / total + _STARTS[start, 1]
                    for _ in range(3):
                        _match_block(image, table, geometry, gain, row, column, plane, out, facts, samples, alone)
                        plane[0], plane[3] = plane[0] + out[0], plane[3] + out[1]
                        if abs(out[0]) + abs(out[1]) < 1:
                            break
                    if start == 0 or out[5] < least:
                        least, shifts[row, column, 0], shifts[row, column, 1] = out[5], plane[0], plane[3]
                        for term in range(3):
                            certainties[row, column, term] = out[2 + term]
                    if least < _POOR_FIT or facts[0, PRINT_VARIANCE] < _NOISE * facts[0, PRINT_MEAN] ** 2:
                        break
                if alone and least >= _POOR_FIT:  # a defect, or background: it must not lead the next blocks astray
                    shifts[row, column, 0], shifts[row, column, 1] = x / total, y / total
                says[row, column] = 1 + min(certainties[row, column, 0] + certainties[row, column, 2], _MAX_SAY)
                weighted_shift(shifts[row, column], certainties[row, column], 1.0, shifts[row, column], terms)
                across, down = float(column - seed_column), float(row - seed_row)
                for power, factor in enumerate((1.0, across, down, across * across, across * down, down * down)):
                    for term in range(5):
                        moments[power, term] += factor * terms[term]
        fit_plane(moments, _SLOPE_RIDGE, system, whole)
    return shifts, certainties
