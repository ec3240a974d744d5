"""Brings a frame to the two sizes at which it is looked at."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from inspector_models.appearance.weights import PATCH

Image = NDArray[np.uint8]  # BGR
Plane = NDArray[np.float32]

PATCHES = 24 * 24  # that the network sees of a frame, whatever its size and shape
COARSE_PATCHES = 16 * 16  # instead, where a tight aligned comparison finds the small defects; a third of the time
DETAIL_PIXELS = 512 * 512  # at most, in the aligned comparison and in the score map
MIN_SIDE = 16  # pixels of the inspected area


def resized(image: Image, rows: int, columns: int) -> Image:
    """`image` at another size, without aliasing."""
    while image.shape[0] >= 2 * rows and image.shape[1] >= 2 * columns:
        image = np.asarray(cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8)
    method = cv2.INTER_AREA if columns < image.shape[1] else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(image, (columns, rows), interpolation=method), np.uint8)


def for_detail(image: Image) -> Image:
    """`image`, reduced to at most `DETAIL_PIXELS`."""
    rows, columns = image.shape[:2]
    factor = math.sqrt(DETAIL_PIXELS / (rows * columns))
    return image if factor >= 1 else resized(image, *(max(round(side * factor), MIN_SIDE) for side in (rows, columns)))


def for_network(image: Image, coarse: bool = False) -> Image:
    """`image` as about `PATCHES` or `COARSE_PATCHES` whole patches, in nearly its own proportions."""
    patches = COARSE_PATCHES if coarse else PATCHES
    factor = math.sqrt(patches / (image.shape[0] * image.shape[1]))
    rows, columns = (min(max(round(side * factor), 2), patches // 2) for side in image.shape[:2])
    return resized(image, rows * PATCH, columns * PATCH)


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
