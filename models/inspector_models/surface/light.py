"""Takes a frame's smooth shading out of a logarithmic plane."""

from functools import lru_cache

import cv2
import numpy as np
from numpy.polynomial.legendre import legvander

from inspector_models.surface.kernels import Plane, kernel

_SHADING_GRID = 24  # shading is fitted to at most this many block means each way
_SHADING_SPAN = 60  # samples for each degree of the polynomial, so that it cannot follow a stain
_MAX_DEGREE = 4


@lru_cache(maxsize=256)
def _basis(size: int) -> tuple[int, Plane, Plane]:
    """Along one axis: the length of a block, and Legendre polynomials at the blocks' middles and at each sample."""
    block, degree = max(size // _SHADING_GRID, 1), min(max(size // _SHADING_SPAN, 2), _MAX_DEGREE)
    middles = (np.arange(size // block) + 0.5) * block
    at_blocks, at_samples = (legvander(2 * x / size - 1, degree) for x in (middles, np.arange(size) + 0.5))
    orthonormal, triangle = np.linalg.qr(at_blocks)
    return block, orthonormal.astype(np.float32), (at_samples @ np.linalg.inv(triangle)).T.astype(np.float32, order="C")


@kernel
def _block_means(plane: Plane, tall: int, wide: int, out: Plane) -> None:
    sums = np.empty(plane.shape[1], np.float32)
    for row in range(out.shape[0]):
        sums[:] = 0
        for y in range(row * tall, row * tall + tall):
            line = plane[y]
            for x in range(len(sums)):
                sums[x] += line[x]
        for column in range(out.shape[1]):
            total = np.float32(0)
            for x in range(column * wide, column * wide + wide):
                total += sums[x]
            out[row, column] = total / (tall * wide)


def block_means(plane: Plane, tall: int, wide: int) -> Plane:
    """The means of whole blocks."""
    out = np.empty((plane.shape[0] // tall, plane.shape[1] // wide), np.float32)
    _block_means(plane, tall, wide, out)
    return out


@kernel
def _subtract_product(plane: Plane, down: Plane, across: Plane) -> None:
    for y in range(plane.shape[0]):
        line = plane[y]
        for term in range(across.shape[0]):
            weight, curve = down[y, term], across[term]
            for x in range(len(line)):
                line[x] -= weight * curve[x]


def remove_shading(plane: Plane) -> None:
    """Subtract, in place, a low polynomial fitted to the plane with its outliers clipped."""
    (tall, rows, all_rows), (wide, columns, all_columns) = _basis(plane.shape[0]), _basis(plane.shape[1])
    means = block_means(plane, tall, wide)
    low = np.add.outer(np.arange(rows.shape[1]), np.arange(columns.shape[1])) <= _MAX_DEGREE
    terms = rows.T @ means @ columns * low
    for _ in range(2):
        residue = means - rows @ terms @ columns.T
        limit = 1.5 * cv2.norm(residue, cv2.NORM_L1) / residue.size
        terms += 1.3 * (rows.T @ np.minimum(np.maximum(residue, -limit), limit) @ columns) * low
    _subtract_product(plane, all_rows.T @ terms, all_columns)
