"""Finds the two steps by which a print repeats, from the peaks of an image's autocorrelation."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from inspector_models.errors import ModelError
from inspector_models.kernels import Pixels, Plane

MIN_REPEAT = 14  # pixels; a finer pattern is a weave, and cancels in the texture detector
MAX_REPEAT = 2048
_STEP = 2  # pixels to each sample of an autocorrelation
_MAX_LAG, _MIN_OVERLAP = 0.7, 0.25  # of a short shift: shares of the image's side, and of its area
_MIN_OVERLAP_SIDE, _MIN_OVERLAP_AREA = 12, 160**2  # of any shift, in pixels
_LIGHT_GRID, _LEAST_LIGHT = 64, 0.25  # samples each way; and of the mean: a fit to a dark background may fall to 0
_MAX_STRETCH = 0.06  # between two images, as a share of a step
_MIN_PEAK = 0.35  # a lower correlation is chance, or a pattern too irregular to compare with its repeat
NEAR_BEST = 0.9  # of the highest peak: the shortest step that reaches this is the repeat
_MIN_SINE = 0.2  # of the angle between two steps that do not lie on one line
_RIDGE, _MIN_RIDGE_LENGTH, _MIN_RIDGE_RATIO = 0.8, 40, 5  # stripes: a share of the best peak, pixels, length to width
_STRIPE_STEP = 16  # pixels along stripes; any length would do


class NoRepeatError(ModelError):
    """The training images show no print that repeats."""


class Lattice(NamedTuple):
    steps: NDArray[np.float64]  # (2, 2); each column is a step, as x and y in pixels
    striped: bool  # nothing changes along the second step

    @property
    def area(self) -> float:
        return abs(float(np.linalg.det(self.steps)))

    def lies_on(self, steps: NDArray[np.float64]) -> bool:
        """Whether its steps are whole numbers of these, but for stretch."""
        counts = np.linalg.solve(steps, self.steps)
        return bool(np.abs(counts - np.rint(counts)).max() < _MAX_STRETCH * np.abs(counts).max())


def _shading(plane: Pixels) -> Plane:
    """A parabola each way. What a rougher fit leaves of a vignette would outweigh a few small motifs."""
    means = cv2.resize(plane, (_LIGHT_GRID, _LIGHT_GRID), interpolation=cv2.INTER_AREA)
    powers = np.vander(np.linspace(-1, 1, _LIGHT_GRID), 3)
    fit = powers @ np.linalg.pinv(powers)
    light = np.maximum(fit @ means @ fit, _LEAST_LIGHT * means.mean()).astype(np.float32)
    return np.asarray(cv2.resize(light, plane.shape[::-1]))


def autocorrelation(pixels: Pixels) -> Plane:
    """The correlation, from -1 to 1, of an image with itself at each shift. No shift is in the middle.

    The weave is blurred away first, and so is the light's shading. Each shift is judged on the part that overlaps.
    """
    reduced = cv2.resize(pixels, None, fx=1 / _STEP, fy=1 / _STEP, interpolation=cv2.INTER_AREA)
    half = cv2.GaussianBlur(reduced.astype(np.float32), (0, 0), 1)
    rows, columns = half.shape[:2]
    planes = np.array([plane / (_shading(plane) + 1) - 1 for plane in cv2.split(half)])
    planes = planes - planes.mean(axis=(1, 2), keepdims=True)
    down, across = (np.arange(1 - side, side) for side in (rows, columns))
    size = cv2.getOptimalDFTSize(rows + down[-1]), cv2.getOptimalDFTSize(columns + across[-1])
    padding = (0, size[0] - rows), (0, size[1] - columns)
    spectra = (cv2.dft(np.pad(plane, padding), nonzeroRows=rows) for plane in planes)
    power = np.sum([cv2.mulSpectrums(each, each, 0, conjB=True) for each in spectra], axis=0)
    products = np.roll(cv2.idft(power, flags=cv2.DFT_SCALE), (rows - 1, columns - 1), (0, 1))[
        : len(down), : len(across)
    ]
    sums = cv2.integral(np.square(planes).sum(axis=0), sdepth=cv2.CV_64F)
    by_rows = sums[rows + down.clip(max=0)] - sums[down.clip(min=0)]
    # Shifts to the left, and none, keep the first columns; those to the right keep the last.
    energies = np.hstack([by_rows[:, 1:], by_rows[:, -1:] - by_rows[:, 1:-1]], dtype=np.float32)
    tall, wide = ((side - abs(lags)) * _STEP for side, lags in ((rows, down), (columns, across)))
    overlap = np.outer(*(np.where(side >= _MIN_OVERLAP_SIDE, side, 0).astype(np.float32) for side in (tall, wide)))
    correlation = products / np.sqrt(np.abs(energies * energies[::-1, ::-1]) + 1e-9)
    return np.where(overlap >= min(_MIN_OVERLAP_AREA, _MIN_OVERLAP * overlap.max()), correlation, 0)


def short_lags(correlation: Plane) -> Plane:
    """An autocorrelation at the shifts that leave a wide overlap; 0 at the others."""
    down, across = (np.abs(np.linspace(-1, 1, side)) for side in correlation.shape)
    overlap = np.outer((1 - down) * (down <= _MAX_LAG), (1 - across) * (across <= _MAX_LAG))
    return np.where(overlap >= _MIN_OVERLAP, correlation, 0)


def find_lattice(correlation: Plane, near_best: float = NEAR_BEST) -> Lattice | None:
    """The shortest steps that match about as well as any; None where nothing repeats, or only a weave."""
    middle = np.array(correlation.shape[::-1]) // 2
    rows, columns = np.ogrid[: correlation.shape[0], : correlation.shape[1]]
    is_far = (columns - middle[0]) ** 2 >= (MIN_REPEAT / 2 / _STEP) ** 2 - (rows - middle[1]) ** 2
    best = correlation[is_far].max(initial=0)
    if best < _MIN_PEAK:
        return None
    labels = cv2.connectedComponents((correlation >= _RIDGE * best).view(np.uint8))[1]
    centre = labels == labels[middle[1], middle[0]]
    lags = (np.argwhere(centre)[:, ::-1] - middle) * _STEP
    variances, axes = np.linalg.eigh(lags.T @ lags / len(lags) + np.eye(2) / 3)
    if np.abs(lags).max() >= _MIN_RIDGE_LENGTH and variances[1] > _MIN_RIDGE_RATIO**2 * variances[0]:
        return _stripes(correlation, axes[:, 0])

    peaks = (correlation >= cv2.dilate(correlation, np.ones((5, 5), np.uint8))) & (correlation >= _MIN_PEAK) & ~centre
    places = np.argwhere(peaks[1:-1, 1:-1]) + 1
    steps, heights = (places[:, ::-1] - middle) * _STEP, correlation[tuple(places.T)]
    lengths = np.hypot(*steps.T)
    if (first := _shortest(lengths, heights, near_best)) is None:
        return None
    sines = np.abs(steps @ (steps[first, 1], -steps[first, 0])) / (lengths * lengths[first])
    if (second := _shortest(lengths, heights * (sines > _MIN_SINE), near_best)) is None:
        return None
    found = []
    for row, column in places[[first, second]]:
        within = _vertex(correlation[row, column - 1 : column + 2]), _vertex(correlation[row - 1 : row + 2, column])
        found.append((np.add((column, row), within) - middle) * _STEP)
    return Lattice(_reduced(*found), False)


def _shortest(lengths: NDArray[Any], heights: NDArray[Any], near_best: float = NEAR_BEST) -> int | None:
    if heights.max(initial=0) < _MIN_PEAK:
        return None
    index = int(np.where(heights >= near_best * heights.max(), lengths, np.inf).argmin())
    return index if MIN_REPEAT <= lengths[index] <= MAX_REPEAT else None


def _stripes(correlation: Plane, across: NDArray[np.float64]) -> Lattice | None:
    lags = np.arange(max(correlation.shape) // 2)
    x, y = (np.outer(across, lags) + np.array(correlation.shape[::-1])[:, None] // 2).astype(np.float32)
    profile = cv2.remap(correlation, x[None], y[None], cv2.INTER_LINEAR)[0]
    dipped = np.minimum.accumulate(profile) < _RIDGE * profile
    peaks = np.flatnonzero((profile[1:-1] >= np.maximum(profile[:-2], profile[2:])) & dipped[1:-1]) + 1
    if (index := _shortest(peaks * _STEP, profile[peaks])) is None:
        return None
    period = (peaks[index] + _vertex(profile[peaks[index] - 1 : peaks[index] + 2])) * _STEP
    return Lattice(np.column_stack([across * period, (-across[1] * _STRIPE_STEP, across[0] * _STRIPE_STEP)]), True)


def _vertex(three: Plane) -> float:
    """Where a parabola through three samples has its top, from the middle one."""
    left, middle, right = three.tolist()
    return float((right - left) / (2 * (2 * middle - left - right) + 1e-9))


def _reduced(first: NDArray[np.float64], second: NDArray[np.float64]) -> NDArray[np.float64]:
    """Steps of the same lattice that are nearer a right angle. The one that lies more across the frame comes first."""
    for _ in range(2):
        first, second = second - np.rint(first @ second / (first @ first)) * first, first
    return np.column_stack(sorted((first, second), key=lambda step: abs(step[1]) / np.hypot(*step)))
