"""The bilateral filter and Laws' texture energies, fused row by row so that a frame is read once.

The masks are outer products of L = [1 4 6 4 1] / 16, E = [-1 -2 0 2 1] / 6 and S = [-1 0 2 0 -1] / 4.
"""

import numpy as np

from inspector_models.surface.kernels import Pixels, Plane, kernel

MASKS = ("EL", "LE", "ES", "SE", "EE")  # down the columns, then along the rows
BLOCK = 8  # an energy is a mean over this many samples each way; the last block takes the remainder
SPACE_SIGMA = 1.0
_NEIGHBOUR = float(np.exp(-0.5 / SPACE_SIGMA**2))
f32 = np.float32


@kernel
def _reflect(index: int, size: int) -> int:
    return -index if index < 0 else min(index, 2 * size - 2 - index)


@kernel
def _pad(row: Plane) -> None:
    """Fill the two spare places at each end of a row by reflection."""
    row[0], row[1], row[-2], row[-1] = row[4], row[3], row[-4], row[-5]


@kernel
def _widen(source: Pixels, padded: Plane) -> None:
    inner = padded[2:]
    for x in range(len(source)):
        inner[x] = source[x]
    _pad(padded)


@kernel
def _likeness(difference: np.float32, falloff: np.float32) -> np.float32:
    """A neighbour's weight: the Gaussian exp(-t) as (1 - t / 8)^8, which vectorises."""
    root = max(f32(1) - difference * difference * falloff, f32(0.01))
    root *= root
    root *= root
    return f32(_NEIGHBOUR) * root * root


@kernel
def bilateral_row(above: Plane, row: Plane, below: Plane, range_sigma: float, out: Plane) -> None:
    """The bilateral filter of diameter 3, on padded rows."""
    falloff = f32(1 / (16 * range_sigma**2))
    for x in range(len(row) - 4):
        centre = row[x + 2]
        a, b, c, d = above[x + 2] - centre, below[x + 2] - centre, row[x + 1] - centre, row[x + 3] - centre
        wa, wb, wc, wd = _likeness(a, falloff), _likeness(b, falloff), _likeness(c, falloff), _likeness(d, falloff)
        out[x + 2] = centre + (wa * a + wb * b + wc * c + wd * d) / (f32(1) + wa + wb + wc + wd)
    _pad(out)


@kernel
def _add_laws_row(ring: Plane, y: int, height: int, columns: Plane, sums: Plane) -> None:
    """Filter padded rows y-2 to y+2 down the columns into `columns`, and add the masks' magnitudes to `sums`."""
    a, b, c = ring[_reflect(y - 2, height) % 5], ring[_reflect(y - 1, height) % 5], ring[y % 5]
    d, e = ring[_reflect(y + 1, height) % 5], ring[_reflect(y + 2, height) % 5]
    level, edge, spot = columns[0], columns[1], columns[2]
    for x in range(len(c)):
        level[x] = (a[x] + e[x] + f32(4) * (b[x] + d[x]) + f32(6) * c[x]) * f32(1 / 16)
    for x in range(len(c)):
        edge[x] = (e[x] - a[x] + f32(2) * (d[x] - b[x])) * f32(1 / 6)
    for x in range(len(c)):
        spot[x] = (f32(2) * c[x] - a[x] - e[x]) * f32(1 / 4)
    el, es = sums[0], sums[2]
    for x in range(len(el)):
        ends, middle = edge[x] + edge[x + 4], edge[x + 2]
        el[x] += abs(ends + f32(4) * (edge[x + 1] + edge[x + 3]) + f32(6) * middle) * f32(1 / 16)
        es[x] += abs(f32(2) * middle - ends) * f32(1 / 4)
    for line, total in ((level, sums[1]), (spot, sums[3]), (edge, sums[4])):
        for x in range(len(total)):
            total[x] += abs(line[x + 4] - line[x] + f32(2) * (line[x + 3] - line[x + 1])) * f32(1 / 6)


@kernel
def _close_block(sums: Plane, y: int, height: int, energies: Plane) -> None:
    """If row y ends a block, turn `sums` into that block's mean energies and clear them."""
    rows, columns = energies.shape[:2]
    block = min(y // BLOCK, rows - 1)
    if y != (height - 1 if block == rows - 1 else block * BLOCK + BLOCK - 1):
        return
    share = f32(1 / (y + 1 - block * BLOCK))
    for mask in range(5):
        line, out = sums[mask], energies[block]
        for column in range(columns - 1):
            total = f32(0)
            for x in range(BLOCK):
                total += line[column * BLOCK + x]
            out[column, mask] = total * share * f32(1 / BLOCK)
        total = f32(0)
        for x in range((columns - 1) * BLOCK, len(line)):
            total += line[x]
        out[columns - 1, mask] = total * share / (len(line) - (columns - 1) * BLOCK)
        for x in range(len(line)):
            line[x] = 0


@kernel
def _add_halved_row(level: Plane, first: bool, smooth: Plane, out: Plane) -> None:
    """Finish the LL mask along a row, and add it to a row of 2x2 means."""
    for x in range(len(smooth)):
        smooth[x] = level[x] + level[x + 4] + f32(4) * (level[x + 1] + level[x + 3]) + f32(6) * level[x + 2]
    for x in range(len(out)):
        pair = (smooth[2 * x] + smooth[2 * x + 1]) * f32(1 / 64)
        out[x] = pair if first else out[x] + pair


@kernel
def _filter(image: Pixels, range_sigma: float, energies: Plane, half: Plane) -> None:
    height, width = image.shape
    raw, ring = np.empty((3, width + 4), f32), np.empty((5, width + 4), f32)
    columns, sums, smooth = np.empty((3, width + 4), f32), np.zeros((5, width), f32), np.empty(width, f32)
    _widen(image[0], raw[0])
    for y in range(height + 2):
        if y < height and range_sigma == 0:
            _widen(image[y], ring[y % 5])
        elif y < height:
            if y + 1 < height:
                _widen(image[y + 1], raw[(y + 1) % 3])
            above, below = raw[_reflect(y - 1, height) % 3], raw[_reflect(y + 1, height) % 3]
            bilateral_row(above, raw[y % 3], below, range_sigma, ring[y % 5])
        if y >= 2:
            _add_laws_row(ring, y - 2, height, columns, sums)
            _close_block(sums, y - 2, height, energies)
            if (y - 2) // 2 < len(half):
                _add_halved_row(columns[0], y % 2 == 0, smooth, half[(y - 2) // 2])


def laws_level(image: Pixels, range_sigma: float = 0.0) -> tuple[Plane, Plane]:
    """One level of the pyramid, for an image of at least BLOCK samples each way.

    With `range_sigma`, a bilateral filter comes first. Returns the mean magnitude of each of MASKS in each block,
    (rows // BLOCK, columns // BLOCK, 5), and the next level: the LL response in 2x2 means.
    """
    height, width = image.shape
    energies = np.empty((height // BLOCK, width // BLOCK, len(MASKS)), f32)
    half = np.empty((height // 2, width // 2), f32)
    _filter(image, float(range_sigma), energies, half)
    return energies, half
