"""Compares the bare material between a print's motifs, which differs from one repeat to the next."""

import cv2
import numpy as np

from inspector_models.motion.excerpts import Pixels, grey_middle, overlaps

_SAMPLES = 256**2  # about the most that are read of the overlap
_MIN_SIDE, _MIN_BARE = 16, 2000  # pixels
_BLUR, _SURROUNDINGS = 1.2, (9, 9)  # pixels; the texture between these sizes is compared
_EDGE = 3.0  # times the median slope of the blurred picture
_CLEARANCE = np.ones((13, 13), np.uint8)  # around an edge
_REACH, _OWN_PEAK = 14, 2  # pixels: the coarsest weave, and how far any texture is like itself
_MIN_LEAD = 2.0  # times less mismatch than a few yarns away, where a weave matches as well as in another repeat


def ground_agrees(previous: Pixels, current: Pixels, x: float, y: float) -> bool:
    """Whether the texture away from the print's edges matches at the shift `x`, `y`, and not merely by its weave."""
    shared = overlaps(previous, current, round(x), round(y))
    height, width = shared[0].shape[:2]
    if min(height, width) < _MIN_SIDE:
        return False
    share = (_SAMPLES / (height * width)) ** 0.5
    width, height = (max(round(side * share), 4 * _MIN_SIDE) for side in (width, height))
    half = np.array((x - round(x), y - round(y))) / 2  # both move, so that both are smoothed alike
    pictures = [_blurred(grey_middle(each, width, height), by) for each, by in zip(shared, (half, -half), strict=True)]
    both = cv2.blur(pictures[0] + pictures[1], (5, 5))
    slopes = cv2.magnitude(cv2.Sobel(both, -1, 1, 0), cv2.Sobel(both, -1, 0, 1))
    edges = cv2.dilate((slopes > _EDGE * np.median(slopes[::3, ::3])).view(np.uint8), _CLEARANCE)
    if (bare := (edges == 0).astype(np.float32)).sum() < _MIN_BARE:
        return False
    before, after = (_textures(each, bare) for each in pictures)
    energies = _products(before**2, bare) + _products(bare, after**2)
    mismatch = 1 - 2 * _products(before, after) / (energies + 1e-3)
    own = mismatch[_REACH - _OWN_PEAK : _REACH + _OWN_PEAK + 1, _REACH - _OWN_PEAK : _REACH + _OWN_PEAK + 1]
    named = float(own[_OWN_PEAK, _OWN_PEAK])
    own[:] = 1
    return bool(mismatch.min() > _MIN_LEAD * named)


def _blurred(grey: Pixels, moved: Pixels) -> Pixels:
    size = np.array(grey.shape[::-1])
    blurred = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), _BLUR)
    return cv2.getRectSubPix(blurred, size.tolist(), ((size - 1) / 2 + moved).tolist())


def _textures(picture: Pixels, bare: Pixels) -> Pixels:
    """The details of the `bare` pixels, with a spread of 1; and 0 at the others."""
    details = (picture - cv2.blur(picture, _SURROUNDINGS)) * bare
    return np.asarray(details * np.float32(bare.sum() ** 0.5 / (cv2.norm(details) + 1e-9)))


def _products(first: Pixels, second: Pixels) -> Pixels:
    """The sum of their products at each shift within _REACH."""
    return cv2.matchTemplate(np.pad(first, _REACH), second, cv2.TM_CCORR)
