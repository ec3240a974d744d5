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
_ONE = np.uintp(1)  # an unsigned index lets a loop vectorise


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
    # As real and imaginary part of one picture, both are transformed in half the time.
    both = np.empty((2, len(pair) // 2, size[0], 2 * size[1]), np.float32)
    (cross, spectra), transforms = both, list(zip(*both.reshape(2, -1, *size, 2), strict=True))
    _join(pair, cross)
    for source, result in transforms:
        cv2.dft(source, result)
    _cross_spectra(spectra, cross)
    sample = np.abs(cross.view(np.complex64)[:, : size[0] // 2 : 4, 1::4]).ravel()
    sample.partition(sample.size // 2)
    rounding = ROUNDING_POWER * height * width
    _whiten(cross, _damping(*size), f32(rounding), f32(WEAVE_POWER * (sample.item(sample.size // 2) + rounding)))
    for source, result in transforms:
        cv2.idft(source, result)
    return cv2.extractChannel(spectra.reshape(-1, size[1], 2), 0).reshape(*current.shape[:-2], *size)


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


@kernel
def _join(pair: Plane, joined: Plane) -> None:
    """Interleave the two halves of a stack, and pad with zeros. `cv2.merge` would write past the processor's cache."""
    count, (height, width) = len(joined), pair.shape[1:]
    for each in range(count):
        for y in range(joined.shape[1]):
            filled = width if y < height else 0
            for x in range(filled):
                joined[each, y, 2 * x], joined[each, y, 2 * x + 1] = pair[each, y, x], pair[count + each, y, x]
            for x in range(2 * filled, joined.shape[2]):
                joined[each, y, x] = 0


@kernel
def _cross_spectra(spectra: Plane, cross: Plane) -> None:
    """The cross spectrum of each picture's real and imaginary part, in the upper half of its rows.

    The lower half mirrors the upper, so it adds nothing to the real part of the inverse, and is left at zero.
    """
    count, height, width = spectra.shape
    for each in range(count):
        for y in range(height // 2 + 1):
            here, opposite, out = spectra[each, y], spectra[each, -y], cross[each, y]
            out[0], out[1] = _product(here[0], here[1], opposite[0], opposite[1])
            for x in range(1, width // 2):
                at = np.uintp(width - 2 * x)
                out[2 * x], out[2 * x + 1] = _product(here[2 * x], here[2 * x + 1], opposite[at], opposite[at + _ONE])
        for y in range(height // 2 + 1, height):
            for x in range(width):
                cross[each, y, x] = 0


@kernel_loop
def _product(a: np.float32, b: np.float32, c: np.float32, d: np.float32) -> tuple[np.float32, np.float32]:
    """The cross spectrum at a frequency where the joint one is a + bi, and c + di at the opposite frequency."""
    return f32(0.5) * (a * d + b * c), f32(0.25) * (a * a + b * b - c * c - d * d)


@kernel
def _whiten(cross: Plane, damping: Plane, rounding: np.float32, weave: np.float32) -> None:
    """Weigh the upper half of each spectrum in place."""
    for each in range(len(cross)):
        for y in range(len(damping)):
            for x in range(damping.shape[1]):
                real, imaginary = cross[each, y, 2 * x], cross[each, y, 2 * x + 1]
                power = f32(math.sqrt(real * real + imaginary * imaginary)) + rounding
                weight = damping[y, x] * weave / (power * (power + weave))
                cross[each, y, 2 * x], cross[each, y, 2 * x + 1] = real * weight, imaginary * weight


def find_peaks(surface: Pixels, count: int, least: float = -math.inf) -> Iterator[Peak]:
    """The highest peaks down to `least`, highest first, to a fraction of a pixel. They are cleared in `surface`."""
    height, width = surface.shape
    deviation = cv2.norm(surface) / surface.size**0.5 + 1e-12
    for _ in range(count):
        row, column = divmod(int(surface.argmax()), width)
        top = surface.item(row, column)
        if top / deviation < least:
            return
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
    """The upper half of a Gaussian's spectrum. A row that is its own mirror image counts half, and the mean nothing."""
    down = np.fft.rfftfreq(height)[:, None]
    gaussian = np.exp(-2 * (np.pi * PEAK_WIDTH) ** 2 * (down**2 + np.fft.fftfreq(width) ** 2))
    gaussian[0, 0] = 0
    return np.asarray(gaussian * np.where(down % 0.5, 2, 1), np.float32)
