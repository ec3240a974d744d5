"""The shift of cloth so even that only whole yarns differ, from the means of its rows and of its columns."""

from functools import lru_cache

import cv2
import numpy as np

from inspector_models.motion.excerpts import STRIP_LENGTH, Pixels, grey_middle

SHADING_REACH = 8  # pixels: what varies more slowly than this is taken for the light
STEPS = 8  # a pixel: a coarser step would leave more of the weave unmatched than the yarns differ by
MIN_SHARED = 64  # pixels; shorter profiles match by chance
PEAK_PIXELS = 2.5  # a match this near the best is the same one
MIN_MISMATCH = 0.001  # what the steps leave even between equal profiles
MIN_LEAD = 3.0  # times less mismatch than at any other shift

# The weights of a sample's neighbours at each step. cv2.resize would work them out again for every sample.
_TAPS = np.arange(-4, 5)
_IMPULSES = np.eye(len(_TAPS), dtype=np.float32)
_LANCZOS = cv2.resize(_IMPULSES, None, fx=STEPS, fy=1, interpolation=cv2.INTER_LANCZOS4)[:, 4 * STEPS : 5 * STEPS]


def shift_of_yarns(previous: Pixels, current: Pixels) -> tuple[float, float] | None:
    greys = [grey_middle(pixels, STRIP_LENGTH, STRIP_LENGTH) for pixels in (previous, current)]
    shift = {}
    for axis in (1, 0) if greys[0].shape[0] < greys[0].shape[1] else (0, 1):  # the shorter profile fails sooner
        # The frame's first and last thirds must agree, since one defect makes a profile too.
        first = _match(*(_profile(grey, axis, 0) for grey in greys))
        last = None if first is None else _match(*(_profile(grey, axis, 2) for grey in greys))
        if first is None or last is None or abs(first - last) > 1:
            return None
        shift[axis] = (first + last) / 2
    return shift[0], shift[1]


def _profile(grey: Pixels, axis: int, third: int) -> Pixels:
    start, stop = (-(-grey.shape[axis] * each // 3) for each in (third, third + 1))
    part = grey[:, start:stop] if axis else grey[start:stop]
    means = cv2.reduce(part, axis, cv2.REDUCE_AVG, dtype=cv2.CV_32F).reshape(1, -1)
    contrast = (means / (cv2.blur(means, (2 * SHADING_REACH + 1, 1)) + 1e-3) - 1)[0, SHADING_REACH:-SHADING_REACH]
    return np.asarray(contrast.take(_neighbours(len(contrast))) @ _LANCZOS).ravel()


@lru_cache(maxsize=8)
def _neighbours(size: int) -> Pixels:
    return (np.arange(size)[:, None] + _TAPS).clip(0, size - 1)


def _match(previous: Pixels, current: Pixels) -> float | None:
    """The shift at which two profiles differ far less than at any other."""
    size = len(current)
    reach = size - max(size // 5, MIN_SHARED * STEPS)
    if reach < size / 2:
        return None
    padded = np.zeros((2, cv2.getOptimalDFTSize(size + reach)), np.float32)
    padded[:, :size] = previous, current
    spectra = cv2.dft(padded, flags=cv2.DFT_ROWS)
    cross = cv2.mulSpectrums(spectra[:1], spectra[1:], 0, conjB=True)
    products = cv2.idft(cross, flags=cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE)[0]
    # The energies of the shared parts, for the shifts from -reach to reach.
    before, after = (cv2.integral((profile**2)[None], sdepth=cv2.CV_64F)[1] for profile in (previous, current))
    behind = before[size - reach : size] * (after[size] - after[reach:0:-1])
    ahead = (before[size] - before[: reach + 1]) * after[size : size - reach - 1 : -1]
    shared = np.concatenate((products[-reach:], products[: reach + 1]))
    mismatch = 1 - shared / np.sqrt(np.concatenate((behind, ahead), dtype=np.float32) + 1e-9)
    best, near = int(mismatch.argmin()), int(PEAK_PIXELS * STEPS)
    rival = min(mismatch[: max(best - near, 0)].min(initial=1), mismatch[best + near + 1 :].min(initial=1))
    return (best - reach) / STEPS if (mismatch[best] + MIN_MISMATCH) * MIN_LEAD < rival else None
