"""Describes an alarm by its crop alone, so that a stored crop and a live alarm are measured in the same way."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from inspector_models.kernels import Plane
from inspector_models.pixels import grey_of

_SCALES = 3  # blurs of about 1, 2.5 and 5 pixels
_FAINT = 0.08  # contrasts well under this count as equal: they are the material's own
_FAINT_COLOUR = 0.04
_TINY = 3.0  # pixels; the same for a mark's sides
# A feature's unit: the ratio, as a logarithm, by which two alarms of one kind commonly differ.
_CONTRAST_UNIT, _CROP_UNIT, _MARK_UNIT, _GRAIN_UNIT, _BRIGHTNESS_UNIT = 0.3, 0.45, 0.6, 0.5, 1.0
_BLACK = 0.04  # of white; added before the logarithm, since darker pixels hold mostly noise
_CRACK_WIDTH, _CRACK_LENGTH = 15, 36  # pixels, at most and at least
_CRACK_SLENDERNESS, _CRACK_SHARE = 7, 0.35  # its length at least, over its width and over the crop's length
_CRACK_CONTRAST = 0.16  # the gaps between threads reach about 0.12
COUNT = 2 * _SCALES + 12


class AlarmFeatures(NamedTuple):
    """`vector` has `COUNT` numbers. Alarms of one kind lie about 1 apart, and unlike ones over 3."""

    vector: Plane
    contrast: float  # of the mark against the crop's median, as the logarithm of a ratio


def alarm_features(crop: NDArray[Any], bit_depth: int) -> AlarmFeatures:
    """Dark and bright contrast at three scales, colour, the sizes of crop and mark, the grain, and the brightness."""
    tones = _tones(crop, bit_depth)
    brightness = float(np.median(tones))
    fine = cv2.GaussianBlur(tones - brightness, (5, 5), 1.0)
    levels = [fine]
    for _ in range(_SCALES - 1):
        levels.append(cv2.pyrDown(levels[-1]) if min(levels[-1].shape) > 1 else levels[-1])
    middle = cv2.GaussianBlur(fine, (9, 9), 1.5)
    contrasts = np.array([(-level.min(), level.max()) for level in levels]).clip(0)
    dark = -middle.min() > middle.max()
    mark = np.asarray(-middle if dark else middle, np.float32)
    sides, _, width = _extent(mark)
    vector = np.concatenate(
        [
            np.log(np.hypot(contrasts.ravel(), _FAINT)) / _CONTRAST_UNIT,
            np.log(np.hypot(_colour_contrasts(crop, bit_depth), _FAINT_COLOUR)) / _CONTRAST_UNIT,
            np.log(crop.shape[:2]) / _CROP_UNIT,
            np.log(np.hypot([*sides, width], _TINY)) / _MARK_UNIT,
            [np.log(np.abs(tones - brightness - fine).mean() + 0.005) / _GRAIN_UNIT],
            [np.log(np.abs(fine - middle).mean() + 0.005) / _GRAIN_UNIT, brightness / _BRIGHTNESS_UNIT],
        ]
    )
    return AlarmFeatures(vector.astype(np.float32), float(mark.max()))


def looks_like_a_crack(crop: NDArray[Any], bit_depth: int, *, long: bool = False) -> bool:
    """Whether one thin dark line, well clear of the material's grain, runs along much of the crop.

    `long` asks for twice the length.
    """
    fine = cv2.GaussianBlur(_tones(crop, bit_depth), (7, 7), 1.2)
    ridges = np.asarray(cv2.morphologyEx(fine, cv2.MORPH_BLACKHAT, np.ones((_CRACK_WIDTH,) * 2)), np.float32)
    low, usual, high = np.quantile(ridges, [0.25, 0.5, 0.75])
    count, labels = cv2.connectedComponents((ridges > max(high + (high - low), 0.25 * ridges.max())).view(np.uint8))
    if count < 2:
        return False
    line = labels == 1 + np.bincount(labels.ravel(), ridges.ravel())[1:].argmax()
    _, length, width = _extent(line.astype(np.float32))
    least = 2 * _CRACK_LENGTH if long else _CRACK_LENGTH
    slender = length >= max(least, _CRACK_SLENDERNESS * width, _CRACK_SHARE * max(crop.shape[:2]))
    return bool(slender and np.median(ridges[line]) > usual + _CRACK_CONTRAST)


def _tones(crop: NDArray[Any], bit_depth: int) -> Plane:
    """The logarithm of the brightness, so that a difference is a contrast."""
    return np.asarray(np.log(grey_of(crop).astype(np.float32) / (2**bit_depth - 1) + _BLACK))


def _extent(mark: Plane) -> tuple[list[float], float, float]:
    """Of the part of `mark` over half its peak: the upright sides, the length, and the width (area over length)."""
    moments = cv2.moments((mark / max(float(mark.max()), 1e-6) - 0.4).clip(0, 0.2) * 5)
    area = max(moments["m00"], 1)
    spread = 12 / area * np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]])
    length = max(float(np.sqrt(np.linalg.eigvalsh(spread)[1])), 1)
    return np.sqrt(spread.diagonal()).tolist(), length, area / length


def _colour_contrasts(crop: NDArray[Any], bit_depth: int) -> list[float]:
    """How far red against green, and blue against yellow, go each way from their medians."""
    if crop.ndim == 2:
        return [0.0] * 4
    blue, green, red = cv2.split(np.log(cv2.blur(crop, (5, 5)).astype(np.float32) / (2**bit_depth - 1) + _BLACK))
    planes = [plane - np.median(plane) for plane in (red - green, blue - (red + green) / 2)]
    return [float(extreme) for plane in planes for extreme in (-plane.min(), plane.max())]
