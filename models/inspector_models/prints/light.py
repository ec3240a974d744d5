"""How a frame is lit, compared with the learnt print: a gain for each block, and one contrast."""

from typing import NamedTuple

import cv2
import numpy as np

from inspector_models.kernels import Pixels, Plane, f32, kernel
from inspector_models.prints.matching import COVARIANCE, GAIN_RANGE, MEAN, PRINT_MEAN, PRINT_VARIANCE
from inspector_models.prints.registration import Registration
from inspector_models.prints.repeat import Repeat

_MIN_CONTRAST = 0.1
_OFF_PRINT = 0.6  # of the median match: columns at the side that reach less are selvedge or background


class Light(NamedTuple):
    """A good frame is gains * (mean + contrast * (print - mean))."""

    gains: Plane  # (rows, columns, channels), at the middles of the blocks and of one more block on each side
    contrast: float
    on_print: Plane  # for each block, 1 unless it is far too dark or bright
    paler: float  # the share by which the frame's own contrast falls short of `contrast`, which has a lower limit

    def over(self, shape: tuple[int, ...], side: int) -> Plane:
        """The gain at each sample of an image of this `shape`, which has `side` samples to a block."""
        gains = np.atleast_3d(cv2.resize(self.gains, None, fx=side, fy=side))
        return np.asarray(gains[side : side + shape[0], side : side + shape[1]], np.float32)


@kernel
def _gains(statistics: Plane, means: Plane, contrast: float) -> tuple[Plane, Plane]:
    """Each block's gain in each channel; and for those that show more print than the mean, their gains and contrast."""
    rows, columns, channels, _ = statistics.shape
    gains, each = np.empty((rows, columns, channels), f32), np.empty((rows * columns, channels + 1), f32)
    shown, total, count = np.zeros(rows * columns), 0.0, 0
    for block in range(len(each)):
        (row, column), covariance = divmod(block, columns), 0.0
        for channel in range(channels):
            facts, mean = statistics[row, column, channel], means[channel]
            gain = (facts[MEAN] + 1e-4) / max(mean + contrast * (facts[PRINT_MEAN] - mean), 1e-4)
            gains[row, column, channel] = each[block, channel] = gain
            covariance += facts[COVARIANCE] / gain
            shown[block] += facts[PRINT_VARIANCE]
        each[block, channels], total = covariance / (shown[block] + 1e-9), total + shown[block]
    for block in range(len(each)):
        if shown[block] * len(each) >= total * (1 - 1e-6):  # so that rounding cannot leave none
            for term in range(channels + 1):
                each[count, term] = each[block, term]
            count += 1
    return gains, each[:count]


@kernel
def _replace_implausible(gains: Plane, usual: Plane) -> Plane:
    """Give the `usual` gains to each block that is far too dark or bright. Returns 0 for those, and 1 for the rest."""
    rows, columns, channels = gains.shape
    on_print = np.ones((rows, columns), f32)
    for row in range(rows):
        for column in range(columns):
            for channel in range(channels):
                if not usual[channel] / GAIN_RANGE < gains[row, column, channel] < usual[channel] * GAIN_RANGE:
                    on_print[row, column] = 0
            for channel in range(0 if on_print[row, column] else channels):
                gains[row, column, channel] = usual[channel]
    return on_print


def coarse_contrast(found: Registration, repeat: Repeat) -> float:
    """The frame's contrast over the print's, in the coarse image. Blur and noise leave it a little under 1."""
    _, strong = _gains(found.statistics, repeat.means, 1.0)
    return max(_median(strong[:, -1]).item(), _MIN_CONTRAST)


def measure_light(found: Registration, repeat: Repeat) -> Light:
    """The gains are medians over five blocks each way, so that they follow the lamp and not a defect."""
    measured = coarse_contrast(found, repeat) / repeat.usual_contrast
    contrast = min(max(measured, repeat.least_contrast), repeat.most_contrast)
    gains, strong = _gains(found.statistics, repeat.means, float(contrast))
    on_print = _replace_implausible(gains, _median(strong))
    if repeat.has_margins:  # they take the gain of the nearest print
        columns = printed_span(found, on_print, 0)
        gains = gains.take(np.arange(gains.shape[1]).clip(columns.start, columns.stop - 1), axis=1)
    smooth = _carried_on(cv2.blur(_carried_on(cv2.medianBlur(gains, 5)), (3, 3))[1:-1, 1:-1])
    return Light(np.atleast_3d(np.maximum(smooth, 1e-3)), contrast, on_print, max(1 - measured / contrast, 0))


def printed_span(found: Registration, on_print: Plane, axis: int) -> slice:
    """The columns (`axis` 0) or rows of blocks that are wholly print: not those in which it ends, nor any beyond."""
    _, _, variance, print_variance, covariance = found.statistics.sum(axis=2).transpose(2, 0, 1)
    some = 0.1 * print_variance.mean() + 1e-9  # so that a block of bare ground counts as a match
    explained = on_print * (covariance.clip(0) ** 2 / (variance + 1e-7) + some)
    matches = explained.sum(axis=axis) / (print_variance + some).sum(axis=axis)
    first, last = np.flatnonzero(matches >= _OFF_PRINT * _median(matches))[[0, -1]].tolist()
    start = min(first + (first > 0), last)
    return slice(start, max(last + (last == len(matches) - 1), start + 1))


def _carried_on(grid: Pixels) -> Plane:
    """With one more sample on each side, in line with the last two: light falls off fastest at the frame's borders."""
    flat, mirrored = (
        cv2.copyMakeBorder(grid, 1, 1, 1, 1, kind) for kind in (cv2.BORDER_REPLICATE, cv2.BORDER_REFLECT_101)
    )
    return np.asarray(2 * flat - mirrored)


def _median(values: Plane) -> Plane:
    """Along the first axis. Several times quicker than numpy's, on so few."""
    return np.asarray(np.partition(values, len(values) // 2, axis=0)[len(values) // 2])
