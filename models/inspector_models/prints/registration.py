"""Lays the learnt print over a frame: where it lies, and how it is distorted."""

from functools import reduce
from math import hypot
from typing import NamedTuple

import cv2
import numpy as np

from inspector_models.kernels import Pixels, Plane, f32, kernel
from inspector_models.prints.matching import COVARIANCE, PRINT_VARIANCE, VARIANCE, follow_print, match_blocks
from inspector_models.prints.repeat import BLOCK, FIRST_SAMPLE, STEP, Repeat
from inspector_models.prints.warp import Floats, fold, middles, misfits, smooth_warp

_SEEDS = ((0.5, 0.5), (0.25, 0.3), (0.75, 0.7), (0.75, 0.2), (0.25, 0.8))  # down and across, as shares of the frame
_MIN_SEED_BLOCKS = 3  # each way
_GOOD_MATCH = 0.9  # of the usual match: under this the next seed is tried, since this one may lie on a defect
_MISFIT = 0.7  # pixels from the warp at which a block keeps a quarter of its say: a shifted motif must not bend it
_STIFF = 3.0  # blocks: the smoothing of the warp that says where bare ground lies, and a straight edge along itself
_MAX_STEPS, _SETTLED = 6, 0.3  # a block is matched again while the warp moves it by more pixels than this
_BARE, _SHOWN = 0.005, 0.2  # the print's variance in a block, over the mean; and its covariance there, over that
_ABOUT_EQUAL = 0.9  # of the best correlation


class Registration(NamedTuple):
    warp: Floats
    shifts: Floats  # as each block measured them
    certainties: Floats
    statistics: Plane  # see `match_blocks`
    match: float  # the blocks' squared correlation with the print, weighted by how much print each shows


def _fold_sums(image: Plane, warp: Floats, repeat: Repeat, used: Plane) -> Plane:
    sums = np.zeros((*repeat.bins, image.shape[2] + 1), np.float32)
    fold(image, STEP, FIRST_SAMPLE, warp, repeat.geometry.inverse, used, sums)
    return sums


@kernel
def _deviations(sums: Plane) -> tuple[Plane, float]:
    """From the sums of `fold`: a plane for each channel, less its mean and 0 in empty bins; and the means' total."""
    rows, columns, channels = sums.shape[0], sums.shape[1], sums.shape[2] - 1
    planes, total = np.empty((channels, rows, columns), f32), 0.0
    for channel in range(channels):
        mean = count = 0.0
        for i in range(rows):
            for j in range(columns):
                mean, count = mean + sums[i, j, channel], count + sums[i, j, channels]
        mean /= max(count, 1)
        total += mean
        for i in range(rows):
            for j in range(columns):
                planes[channel, i, j] = sums[i, j, channel] / sums[i, j, channels] - mean if sums[i, j, channels] else 0
    return planes, total


def folded(image: Plane, warp: Floats, repeat: Repeat, used: Plane) -> tuple[Plane, Plane]:
    """The mean of a coarse image over all its repeats, as a coarse tile; and the number of samples in each bin."""
    sums = _fold_sums(image, warp, repeat, used)
    return np.asarray(sums[..., :-1] / np.maximum(sums[..., -1:], 1), np.float32), sums[..., -1:]


def _offset(image: Plane, warp: Floats, repeat: Repeat, used: Plane, *, finely: bool = False) -> tuple[Floats, float]:
    """What to add to `warp` so that the `used` blocks correlate best with the print; and their gain.

    With `finely`, the print's small details decide among the places that correlate about equally.
    """
    planes, total = _deviations(_fold_sums(image, warp, repeat, used))
    products = (
        cv2.mulSpectrums(cv2.dft(own), other, 0, conjB=True) for own, other in zip(planes, repeat.spectra, strict=True)
    )
    spectrum = reduce(cv2.add, products)
    surface = cv2.idft(spectrum)
    _, best, _, (column, row) = cv2.minMaxLoc(surface)
    if finely:
        details = cv2.idft(cv2.mulSpectrums(spectrum, repeat.detail_weights, 0))
        column, row = cv2.minMaxLoc(details, (surface >= _ABOUT_EQUAL * best).view(np.uint8))[3]
    shares = [(place / side + 0.5) % 1 - 0.5 for place, side in ((column, repeat.bins[1]), (row, repeat.bins[0]))]
    return -repeat.steps.dot(shares), total / float(repeat.means.sum()) + 1e-6


def _settled(image: Plane, repeat: Repeat, gain: float, warp: Floats, shown: Plane) -> Registration:
    """Match the blocks and fit the warp in turn. Beyond bare ground, a motif may start several pixels off."""
    shifts, certainties = np.empty((*shown.shape, 2)), np.empty((*shown.shape, 3))
    statistics, wanted = np.empty((*shown.shape, image.shape[2], 5), f32), np.ones(shown.shape, np.bool_)
    shares = np.zeros(shown.shape)
    for _ in range(_MAX_STEPS):
        match_blocks(image, repeat.coarse_table, repeat.geometry, gain, warp, wanted, shifts, certainties, statistics)
        # No block loses say, or a pale motif that the warp follows poorly would be given up step by step.
        shares = np.maximum(shares, say_of(warp, shifts, certainties))
        earlier, warp = warp, fit_warp(shifts, certainties, shares, repeat.smoothing)
        wanted = np.abs(middles(warp - earlier)).max(axis=2) > _SETTLED
        variances, covariances = (statistics[..., fact].sum(axis=2) for fact in (PRINT_VARIANCE, COVARIANCE))
        if not (wanted & (variances > _BARE * variances.mean()) & (covariances > _SHOWN * variances)).any():
            break
    statistics *= shown[..., None, None]
    return Registration(warp, shifts, certainties, statistics, match_of(statistics))


@kernel
def match_of(statistics: Plane) -> float:
    """`Registration.match`, of some blocks."""
    explained = total = 0.0
    for row in range(statistics.shape[0]):
        for column in range(statistics.shape[1]):
            variance = covariance = 0.0
            for facts in statistics[row, column]:
                variance, covariance = variance + facts[VARIANCE], covariance + facts[COVARIANCE]
                total += facts[PRINT_VARIANCE]
            explained += max(covariance, 0) ** 2 / (variance + 1e-7)
    return explained / (total + 1e-9)


def say_of(warp: Floats, shifts: Floats, certainties: Floats) -> Floats:
    """Each block's share in the next warp. One that lies far from `warp` has little."""
    return 1 / (1 + misfits(warp, shifts, certainties) / _MISFIT**2) ** 2


def fit_warp(shifts: Floats, certainties: Floats, shares: Floats, smoothing: float) -> Floats:
    """A smooth warp through the blocks' shifts. What they do not measure follows a stiffer one."""
    stiff = smooth_warp(shifts, certainties, shares, shifts, _STIFF)
    return smooth_warp(shifts, certainties, shares, middles(stiff), smoothing)


def _from_seed(image: Plane, repeat: Repeat, shown: Plane, place: tuple[float, float]) -> Registration:
    grid = shown.shape[0], shown.shape[1]
    seed, used = (int(place[0] * grid[0]), int(place[1] * grid[1])), np.zeros(grid, np.float32)
    wide, tall = np.maximum(np.ceil(repeat.extent / BLOCK), _MIN_SEED_BLOCKS).astype(int)
    top, left = max(min(seed[0] - tall // 2, grid[0] - tall), 0), max(min(seed[1] - wide // 2, grid[1] - wide), 0)
    used[top : top + tall, left : left + wide] = 1
    shift, gain = _offset(image, np.zeros((grid[0] + 1, grid[1] + 1, 2)), repeat, used)
    channel, table = repeat.clearest_channel
    clearest = np.ascontiguousarray(image[..., channel])
    for again in (False, True):
        shifts, certainties = follow_print(clearest, table, repeat.geometry, gain, grid, seed, shift)
        warp = fit_warp(shifts, certainties, np.ones(grid), repeat.smoothing)
        # Parts of a print may be alike, and one repeat too little to tell them apart. The whole frame does.
        if again or not repeat.has_like_parts:
            break
        if np.abs(offset := _offset(image, warp, repeat, shown, finely=True)[0]).max() <= STEP:
            break
        shift = shifts[seed] + offset
    return _settled(image, repeat, gain, warp, shown)


def register(image: Plane, shape: tuple[int, ...], repeat: Repeat, inside: Pixels | None = None) -> Registration:
    """Find the print in the coarse `image` of a frame of this `shape`. Only what is `inside` a mask has to match."""
    grid, tried = (-(-shape[0] // BLOCK), -(-shape[1] // BLOCK)), []
    shown = np.ones(grid, np.float32)
    if inside is not None:
        shown[:] = inside[
            np.ix_(
                *(np.minimum(np.arange(n) * BLOCK + BLOCK // 2, side - 1) for n, side in zip(grid, shape, strict=False))
            )
        ]
    for place in _SEEDS:
        tried.append(_from_seed(image, repeat, shown, place))
        if tried[-1].match >= _GOOD_MATCH * repeat.usual_match:
            break
    return max(tried, key=lambda found: found.match)


def stretch_of(warp: Floats, repeat: Repeat) -> float:
    """The largest share by which a step of the repeat is longer or shorter than usual, over the frame's middle half."""
    rows, columns = warp.shape[:2]
    top, left = rows // 4, columns // 4
    across = (warp[rows // 2, -1 - left] - warp[rows // 2, left]) / ((columns - 1 - 2 * left) * BLOCK)
    down = (warp[-1 - top, columns // 2] - warp[top, columns // 2]) / ((rows - 1 - 2 * top) * BLOCK)
    (ux, vx), (uy, vy), steps = across.tolist(), down.tolist(), repeat.steps.T.tolist()[: 1 if repeat.striped else 2]
    return max(abs(hypot(x + ux * x + uy * y, y + vx * x + vy * y) / hypot(x, y) - 1) for x, y in steps)
