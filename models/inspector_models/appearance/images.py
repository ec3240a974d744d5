"""Brings a frame to the sizes at which it is looked at."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from inspector_models.appearance.weights import PATCH

Image = NDArray[np.uint8]  # BGR
Plane = NDArray[np.float32]
Mask = NDArray[np.bool_]
Matrix = NDArray[np.float64]  # 3x3, from the pixels of one image to those of another

PATCHES = 24 * 24  # that the network sees of a frame, whatever its size and shape
COARSE_PATCHES = 16 * 16  # instead, where something else finds the small defects; a third of the time
CLOSE_PATCHES = 20 * 20  # of a close-up
DETAIL_PIXELS = 512 * 512  # at most, in the aligned comparison and in the score map
MIN_SIDE = 16  # pixels of the inspected area


def _halved(image: Image) -> Image:
    return np.asarray(cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8)


def resized(image: Image, rows: int, columns: int) -> Image:
    """`image` at another size, without aliasing."""
    while image.shape[0] >= 2 * rows and image.shape[1] >= 2 * columns:
        image = _halved(image)
    method = cv2.INTER_AREA if columns < image.shape[1] else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(image, (columns, rows), interpolation=method), np.uint8)


def for_close_up(image: Image) -> Image:
    """`image`, halved until it has under nine times `DETAIL_PIXELS`."""
    while image.shape[0] * image.shape[1] >= 9 * DETAIL_PIXELS and min(image.shape[:2]) >= 2 * MIN_SIDE:
        image = _halved(image)
    return image


def for_detail(image: Image) -> Image:
    """`image`, reduced to at most `DETAIL_PIXELS`."""
    rows, columns = image.shape[:2]
    factor = math.sqrt(DETAIL_PIXELS / (rows * columns))
    return image if factor >= 1 else resized(image, *(max(round(side * factor), MIN_SIDE) for side in (rows, columns)))


def for_network(image: Image, coarse: bool = False) -> Image:
    """`image` as about `PATCHES` or `COARSE_PATCHES` whole patches, in nearly its own proportions."""
    rows, columns = patch_grid(image.shape, COARSE_PATCHES if coarse else PATCHES)
    return resized(image, rows * PATCH, columns * PATCH)


def patch_grid(shape: tuple[float, ...], count: int) -> tuple[int, int]:
    """The rows and columns of about `count` cells, in nearly the proportions of `shape`."""
    factor = math.sqrt(count / (shape[0] * shape[1]))
    rows, columns = (min(max(round(side * factor), 2), count // 2) for side in shape[:2])
    return rows, columns


def scaling(source: tuple[int, ...], target: tuple[int, ...]) -> Matrix:
    """From the pixels of an image of shape `source` to those of that image resized to `target`."""
    across, down = target[1] / source[1], target[0] / source[0]
    return np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])


def grey(image: Image) -> Plane:
    """The brightness of each pixel."""
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY).astype(np.float32)


def blurred(plane: Plane, sigma: float) -> Plane:
    """`plane` under a Gaussian filter, mirrored at its borders."""
    size = 2 * math.ceil(2.5 * sigma) + 1
    return np.asarray(cv2.GaussianBlur(plane, (size, size), sigma, borderType=cv2.BORDER_REFLECT), np.float32)


def stretched(plane: Plane, shape: tuple[int, ...]) -> Plane:
    """`plane`, interpolated to the rows and columns of `shape`."""
    return np.asarray(cv2.resize(plane, (shape[1], shape[0])), np.float32)
