"""Measures how far the material has moved between two overlapping frames.

Plain correlation of a weave peaks at every yarn. Phase correlation gives each frequency one vote, and here the weave's
own strong ones get none, so the irregularities that make one stretch unlike the next decide. A view of the whole frame
proposes shifts. One is believed only if the two frames, laid over each other by it, agree there and nowhere nearby.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[Any]
Plane = NDArray[np.float32]
Pair = tuple[int, int]  # x, y

COARSE_SIDE = 160  # the coarse view is halved to this; more finds no narrower overlap, and costs four times as much
STRIP_WIDTH = 48  # of the full-resolution views, for texture too fine for the coarse one; allows some sideways wander
PATCH_SIDE = 96  # of the patch that confirms a shift
MIN_OVERLAP = 16  # pixels
TAPER = 8  # pixels faded at a view's borders: the weave leaks less, and a narrow overlap survives
PEAK_WIDTH = 0.8  # pixels: high frequencies, mostly noise, are damped so that a peak is a Gaussian this wide
WEAVE_POWER = 30  # times the median: a frequency this strong has half a vote, and a stronger one less
ROUNDING_POWER = 0.02  # a pixel: a frequency this weak holds only the rounding to whole grey levels
PROPOSALS = 3  # from each view: the true shift, the sensor's fixed pattern, and one false peak

# Heights of a peak, in standard deviations of its surface. Unrelated frames of cloth, paper and steel reach about 6.
PROPOSED, CONFIRMED, CONFIRMED_COARSELY = 4.5, 7.0, 9.0
UNIQUE = 1.5  # times the next peak; a pattern that merely repeats has many of one height
AT_REST_LIKENESS = 0.7  # a line at rest gives the same picture; the sensor's pattern over moving material does not
AT_REST_PIXELS = 0.08  # a smaller shift is the measurement's noise, which must not add up while the line stands


class Peak(NamedTuple):
    x: float
    y: float
    height: float


def measure_shift(previous: Pixels, current: Pixels) -> tuple[float, float] | None:
    """Where the corner of `current` lies in `previous`, as x and y in pixels; None if no overlap can be shown."""
    if previous.shape[:2] != current.shape[:2] or min(current.shape[:2]) < 2 * MIN_OVERLAP:
        return None
    height, width = current.shape[:2]
    for view in (_coarse, _upright_strip, _level_strip):
        (before, bins), (after, _) = view(previous), view(current)
        surface = _correlate(before, after, TAPER)
        still = None
        for peak in _peaks(surface, PROPOSALS):
            if peak.height < PROPOSED:
                break
            across = _aliases(round(peak.x * bins[0]), surface.shape[1] * bins[0], width)
            down = _aliases(round(peak.y * bins[1]), surface.shape[0] * bins[1], height)
            found = _confirm(previous, current, list(product(across, down)), bins)
            if found is None:
                continue
            if max(abs(found.x), abs(found.y)) >= 0.5:
                if still is None or found.height * UNIQUE > still.height:
                    return found.x, found.y
            elif _likeness(previous, current) >= AT_REST_LIKENESS:
                still = found
        if still:
            return (0.0, 0.0) if max(abs(still.x), abs(still.y)) < AT_REST_PIXELS else (still.x, still.y)
    return None


def _grey(pixels: Pixels) -> Pixels:
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY) if pixels.ndim == 3 else pixels


def _coarse(pixels: Pixels) -> tuple[Pixels, Pair]:
    """A view, and how many pixels each of its own stands for."""
    bin_x = bin_y = 1
    while max(pixels.shape[:2]) > COARSE_SIDE:
        height, width = pixels.shape[:2]
        x, y = 1 + (width > COARSE_SIDE), 1 + (height > COARSE_SIDE)
        pixels = cv2.resize(pixels[: height // y * y, : width // x * x], (width // x, height // y))
        bin_x, bin_y = bin_x * x, bin_y * y
    return _grey(pixels), (bin_x, bin_y)


def _upright_strip(pixels: Pixels) -> tuple[Pixels, Pair]:
    return _grey(_middle(pixels, STRIP_WIDTH, pixels.shape[0])), (1, 1)


def _level_strip(pixels: Pixels) -> tuple[Pixels, Pair]:
    return _grey(_middle(pixels, pixels.shape[1], STRIP_WIDTH)), (1, 1)


def _middle(pixels: Pixels, width: int, height: int) -> Pixels:
    left, top = max(pixels.shape[1] - width, 0) // 2, max(pixels.shape[0] - height, 0) // 2
    return pixels[top : top + height, left : left + width]


def _patch(pixels: Pixels, bins: Pair) -> tuple[Pixels, Pair]:
    """Of a constant area where the overlap is narrow, and large enough to hold the error of a view with `bins`."""
    width = max(PATCH_SIDE**2 // min(pixels.shape[0], PATCH_SIDE), 4 * bins[0])
    height = max(PATCH_SIDE**2 // min(pixels.shape[1], PATCH_SIDE), 4 * bins[1])
    return _grey(_middle(pixels, width, height)), (1, 1)


def _aliases(shift: int, span: int, size: int) -> list[int]:
    """A transform cannot tell a shift from the same shift less its whole span."""
    both = (shift, shift - span if shift > 0 else shift + span) if 2 * span > size else (shift,)
    return [each for each in both if size - abs(each) >= max(MIN_OVERLAP, size // 16)]


def _confirm(previous: Pixels, current: Pixels, shifts: list[Pair], slack: Pair) -> Peak | None:
    """The first of `shifts` that fine texture proves, or else broad texture, refined to a fraction of a pixel."""
    height, width = current.shape[:2]
    for coarsely, (x, y) in product((False, True), shifts):
        overlaps = (
            previous[max(y, 0) : height + min(y, 0), max(x, 0) : width + min(x, 0)],
            current[max(-y, 0) : height + min(-y, 0), max(-x, 0) : width + min(-x, 0)],
        )
        (before, bins), (after, _) = (_coarse(part) if coarsely else _patch(part, slack) for part in overlaps)
        peaks = [
            Peak(x + peak.x * bins[0], y + peak.y * bins[1], peak.height)
            for peak in _peaks(_correlate(before, after, max(after.shape)), 3)
        ]
        for peak in peaks[:2]:
            # The sensor's fixed pattern always peaks at no shift, and is no rival.
            rival = next((p.height for p in peaks if p is not peak and max(abs(p.x), abs(p.y)) > 1), 0.0)
            is_near = abs(peak.x - x) <= max(slack[0], bins[0]) and abs(peak.y - y) <= max(slack[1], bins[1])
            if is_near and peak.height >= max(CONFIRMED_COARSELY if coarsely else CONFIRMED, UNIQUE * rival):
                return peak
    return None


def _likeness(previous: Pixels, current: Pixels) -> float:
    """The correlation of the two frames' texture as they lie, without their shading."""
    views = (_coarse(pixels)[0].astype(np.float32) for pixels in (previous, current))
    before, after = (view - cv2.blur(view, (9, 9)) for view in views)
    return float((before * after).sum() / (np.sqrt((before**2).sum()) * np.sqrt((after**2).sum()) + 1e-6))


@lru_cache(maxsize=32)
def _window(height: int, width: int, taper: int) -> Plane:
    ramps = (np.minimum(np.arange(0.5, n), np.arange(0.5, n)[::-1]) / min(taper, n / 3) for n in (height, width))
    return np.outer(*(np.sin(ramp.clip(0, 1) * np.pi / 2) ** 2 for ramp in ramps)).astype(np.float32)


@lru_cache(maxsize=32)
def _votes(height: int, width: int) -> Plane:
    down, across = np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width)
    votes = np.exp(-2 * (np.pi * PEAK_WIDTH) ** 2 * (down**2 + across**2))
    # Whole rows and columns are the web's edges, the light and the sensor's stripes, which stay where they are.
    votes[(np.abs(down) * height < 1.5) | (across * width < 1.5)] = 0
    return np.asarray(votes, np.float32)


def _correlate(previous: Pixels, current: Pixels, taper: int) -> Plane:
    """The evidence for each shift, in standard deviations."""
    size = cv2.getOptimalDFTSize(current.shape[0]), cv2.getOptimalDFTSize(current.shape[1])
    pair = np.array((previous, current), np.float32)
    pair -= pair.mean(axis=(1, 2), keepdims=True)
    pair *= _window(*current.shape, taper)
    before, after = np.fft.rfft2(pair, size)
    cross = before * after.conj()
    power = np.abs(cross) + np.float32(ROUNDING_POWER * current.size)
    sample = power[::4, ::4].ravel()
    median = np.partition(sample, sample.size // 2)[sample.size // 2]
    cross *= _votes(*size) / (power * (1 + power / (WEAVE_POWER * median)))
    surface: Plane = np.fft.irfft2(cross, size)
    return surface / np.float32(cv2.norm(surface) / surface.size**0.5 + 1e-12)


def _peaks(surface: Plane, count: int) -> Iterator[Peak]:
    """The highest peaks, highest first. They are wiped from `surface`."""
    height, width = surface.shape
    for _ in range(count):
        row, column = divmod(int(surface.argmax()), width)
        rows, columns = np.arange(row - 2, row + 3)[:, None] % height, np.arange(column - 2, column + 3) % width
        around = surface[rows, columns]
        x = (column + width // 2) % width - width // 2 + _vertex(*around[2, 1:4].tolist())
        y = (row + height // 2) % height - height // 2 + _vertex(*around[1:4, 2].tolist())
        yield Peak(x, y, float(around[2, 2]))
        surface[rows, columns] = 0


def _vertex(left: float, middle: float, right: float) -> float:
    """Where a Gaussian through three neighbouring samples has its top, from the middle one."""
    if middle <= 0:
        return 0.0
    left, middle, right = (math.log(max(value, middle / 20)) for value in (left, middle, right))
    return (right - left) / (2 * (2 * middle - left - right) + 1e-9)
