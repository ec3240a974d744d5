"""Phase correlation that is robust to a periodic weave.

Plain correlation of a weave peaks at every yarn. Phase correlation weighs all frequencies alike, and here the weave's
own strong ones get none, so the irregularities that make one stretch unlike the next decide.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from inspector_models.kernels import Plane, f32, kernel, kernel_loop
from inspector_models.motion.excerpts import Pixels

PEAK_WIDTH = 0.8  # pixels: high frequencies, mostly noise, are damped so that a peak is a Gaussian this wide
WEAVE_POWER = 30  # times the median: a frequency this strong has half weight, and a stronger one less
ROUNDING_POWER = 0.02  # a pixel: a frequency this weak holds only the rounding to whole grey levels


class Peak(NamedTuple):
    x: float
    y: float
    height: float  # in standard deviations of its surface


def correlate(previous: Pixels, current: Pixels, taper: int | None = None) -> Pixels:
    """The correlation at each shift, wrapped around, of two pictures or two stacks of them.

    The pictures are faded over `taper` pixels at each border, or by default all the way to their middle.
    """
    height, width = current.shape[-2:]
    size = cv2.getOptimalDFTSize(height), cv2.getOptimalDFTSize(width)
    pair = np.array((previous, current), np.float32).reshape(-1, height, width)
    remove_stripes(pair, _window(height, width, taper or max(height, width)))
    if size != (height, width):
        pair = np.pad(pair, [(0, 0), (0, size[0] - height), (0, size[1] - width)])
    cross, afters = pair.reshape(2, -1, *size)
    for before, after in zip(cross, afters, strict=True):
        cv2.mulSpectrums(cv2.dft(before), cv2.dft(after), 0, before, conjB=True)
    # Spectra are in OpenCV's packed form, where real and imaginary parts take turns.
    sample = (cross[:, ::4, 1:-1:8] ** 2 + cross[:, ::4, 2::8] ** 2).ravel()
    sample.partition(sample.size // 2)
    rounding = ROUNDING_POWER * height * width
    _whiten(cross, _damping(*size), f32(rounding), f32(WEAVE_POWER * (sample.item(sample.size // 2) ** 0.5 + rounding)))
    for spectrum in cross:
        cv2.idft(spectrum, spectrum, cv2.DFT_REAL_OUTPUT)
    return np.reshape(cross, (*current.shape[:-2], *size))


def load_motion_kernels() -> None:
    correlate(*np.ones((2, 8, 8), np.uint8))


@kernel
def remove_stripes(pictures: Plane, window: Plane) -> None:
    """Subtract column and row means, which are edges, light and sensor and do not move; then apply `window`."""
    count, height, width = pictures.shape
    columns = np.empty(width, f32)
    for each in range(count):
        for y in range(height):
            for x in range(width):
                columns[x] = pictures[each, y, x] * f32(1 / height) + (columns[x] if y else f32(0))
        for y in range(height):
            total = f32(0)
            for x in range(width):
                total += pictures[each, y, x] - columns[x]
            for x in range(width):
                pictures[each, y, x] = (pictures[each, y, x] - columns[x] - total * f32(1 / width)) * window[y, x]


@kernel_loop
def _weight(real: np.float32, imaginary: np.float32, rounding: np.float32, weave: np.float32) -> np.float32:
    power = f32(math.sqrt(real * real + imaginary * imaginary)) + rounding
    return weave / (power * (power + weave))


@kernel
def _whiten(cross: Plane, damping: Plane, rounding: np.float32, weave: np.float32) -> None:
    """Weigh packed spectra in place. In the first column, and in the last of an even number, the pairs run down."""
    count, height, width = cross.shape
    for each in range(count):
        for y in range(height):
            for half in range((width - 1) // 2):
                real, imaginary = cross[each, y, 2 * half + 1], cross[each, y, 2 * half + 2]
                weight = damping[y, 2 * half + 1] * _weight(real, imaginary, rounding, weave)
                cross[each, y, 2 * half + 1], cross[each, y, 2 * half + 2] = real * weight, imaginary * weight
        for side in range(2 - width % 2):
            x = side * (width - 1)
            cross[each, 0, x] = 0
            for y in range(1, height, 2):
                below = min(y + 1, height - 1)
                real, imaginary = cross[each, y, x], cross[each, below, x]
                weight = damping[y, x] * _weight(real, imaginary, rounding, weave)
                cross[each, y, x], cross[each, below, x] = real * weight, imaginary * weight


def find_peaks(surface: Pixels, count: int) -> Iterator[Peak]:
    """The highest peaks, highest first, each to a fraction of a pixel. They are cleared in `surface`."""
    height, width = surface.shape
    deviation = cv2.norm(surface) / surface.size**0.5 + 1e-12
    for _ in range(count):
        row, column = divmod(int(surface.argmax()), width)
        top = surface.item(row, column)
        across = _vertex(surface.item(row, column - 1), top, surface.item(row, (column + 1) % width))
        down = _vertex(surface.item(row - 1, column), top, surface.item((row + 1) % height, column))
        x, y = (column + width // 2) % width - width // 2, (row + height // 2) % height - height // 2
        yield Peak(x + across, y + down, top / deviation)
        surface[_around(row, height)[:, None], _around(column, width)] = 0


@lru_cache(maxsize=4096)
def _around(index: int, size: int) -> Pixels:
    return np.arange(index - 2, index + 3) % size


def _vertex(left: float, middle: float, right: float) -> float:
    """Where a Gaussian through three neighbouring samples has its top, from the middle one."""
    if middle <= 0:
        return 0.0
    left, right = math.log(max(left / middle, 1 / 20)), math.log(max(right / middle, 1 / 20))
    return (right - left) / (1e-9 - 2 * (left + right))


@lru_cache(maxsize=32)
def _window(height: int, width: int, taper: int) -> Pixels:
    ramps = (np.minimum(np.arange(0.5, n), np.arange(0.5, n)[::-1]) / min(taper, n / 2) for n in (height, width))
    return np.asarray(np.outer(*(np.sin(ramp.clip(0, 1) * np.pi / 2) ** 2 for ramp in ramps)), np.float32)


@lru_cache(maxsize=32)
def _damping(height: int, width: int) -> Pixels:
    """A Gaussian's packed spectrum, whose imaginary parts are zero."""
    squared = np.fft.fftfreq(height)[:, None] ** 2 + np.fft.rfftfreq(width) ** 2
    gaussian = np.fft.irfft2(np.exp(-2 * (np.pi * PEAK_WIDTH) ** 2 * squared), (height, width))
    return np.asarray(cv2.dft(gaussian), np.float32)
