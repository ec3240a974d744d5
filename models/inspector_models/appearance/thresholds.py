"""Sets the thresholds from the peak scores of good images, each scored by a model that has not seen it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

_UPPER_PEAKS = np.arange(63, 95, 5)  # percentiles. The very highest peak is left out, since it may be a real defect
_USUAL_SPREAD = (
    0.2  # of the peaks on most materials; twenty images give only a rough spread, so it is drawn towards this
)
_LEAST_SPREAD = 0.08  # near copies of one frame show less spread than a line will
_PATCH_SPREADS = 1.2  # about 95% of good frames then pass; a higher threshold loses more defects than it saves alarms
_FAINT_SHARE, _EASY_SPREADS = 0.6, 3.0  # it may rise to this share of the faint painted defects' score, and so far
# Where something else finds the faint defects, the whole frame's patches need find only the rest.
BESIDE_CLOSE_UP, BESIDE_TIGHT_PIXELS = 3.0, 5.0  # spreads

_PIXEL_SPREADS = 3.5  # on a logarithmic scale, since glints and dust give deviations a long tail
_PIXEL_MARGIN = 2.0  # times the median peak, at least
_LOOSE_FIT = 1.5  # times more where some good images did not align, since others will then align only roughly
_LEAST_PIXEL_THRESHOLD = 3.0  # tolerances
TIGHT_PIXEL_THRESHOLD = 4.5
_LINE_MARGIN = 1.8  # times the median peak, at least. A mean along a line varies less than one pixel does
_LEAST_LINE_THRESHOLD = 2.0  # tolerances


def _spread(peaks: ArrayLike) -> float:
    """A standard deviation that a few defective or repeated images do not change."""
    low, high = np.percentile(np.asarray(peaks), [25, 85])
    return float(high - low) / 1.71  # their distance in a normal distribution


def patch_threshold(peaks: ArrayLike, painted: Sequence[float], spreads: float | None = None) -> float:
    """The threshold on patch scores. It lies `spreads` above the upper peaks.

    By default it lies a little above them, and further where even the faintest `painted` defects stand far out.
    """
    spread = np.sqrt(_USUAL_SPREAD * max(_spread(peaks), _LEAST_SPREAD))
    upper = max(np.percentile(np.asarray(peaks), _UPPER_PEAKS).mean(), 0)
    if spreads:
        return float(upper + spreads * spread)
    faint = _FAINT_SHARE * np.percentile(painted or [0], 10)
    return float(np.clip(faint, upper + _PATCH_SPREADS * spread, upper + _EASY_SPREADS * spread))


def pixel_threshold(peaks: ArrayLike, always_aligns: bool) -> float:
    """The threshold on the aligned comparison's deviations."""
    return max(_above(peaks, _PIXEL_MARGIN) * (1 if always_aligns else _LOOSE_FIT), _LEAST_PIXEL_THRESHOLD)


def line_threshold(peaks: ArrayLike) -> float:
    """The threshold on those deviations' means along lines."""
    return max(_above(peaks, _LINE_MARGIN), _LEAST_LINE_THRESHOLD)


def _above(peaks: ArrayLike, least_margin: float) -> float:
    margin = np.exp(_PIXEL_SPREADS * _spread(np.log(np.asarray(peaks) + 1e-3)))
    return float(np.median(np.asarray(peaks)) * max(margin, least_margin))
