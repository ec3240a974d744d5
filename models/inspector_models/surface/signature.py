"""Compares a frame as a whole with the training images. Local statistics would hide a fault that fills the frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from inspector_models.surface.kernels import Pixels
from inspector_models.surface.laws import MASKS
from inspector_models.surface.pyramid import Pyramid

Signature = NDArray[np.float64]
_BRIGHTNESS, _CLIPPED, _SHARPNESS = 0, 1, 2
_ENERGIES, _HUE = slice(3, 6), slice(6, 8)

# How far a frame may lie outside the range of training, mostly as the logarithm of a ratio.
_EXPOSURE = np.log(2.5)
_MORE_CLIPPED = 0.4  # share of the frame
_BLANK = np.log(3)
_BLUR = 0.4
_OTHER_TEXTURE = 0.5
_OTHER_HUE = 0.1
CLEARLY = 1.5  # times these, a frame is refused even where boxes could be drawn on it
BLACK = 0.02  # of white


def signature(pyramid: Pyramid, pixels: Pixels, bit_depth: int) -> Signature:
    white = (1 << bit_depth) - 1
    sample = pixels[:: 1 + len(pixels) // 48, :: 1 + pixels.shape[1] // 48] >= 0.98 * white
    energies = []
    for level in pyramid.energies:
        blocks = level[:: 1 + len(level) // 16, :: 1 + level.shape[1] // 32].reshape(-1, len(MASKS))
        totals = np.sort(blocks @ np.full(len(MASKS), 1 / len(MASKS), np.float32))
        energies.append(totals[len(totals) // 2])
    clipped = np.count_nonzero(sample.all(axis=2) if sample.ndim == 3 else sample) / sample.shape[0] / sample.shape[1]
    return np.array([np.log(pyramid.mean / white), clipped, energies[0] - energies[2], *energies, *pyramid.hue])


@dataclass(frozen=True, slots=True)
class Envelope:
    low: Signature
    high: Signature

    @classmethod
    def fit(cls, signatures: Sequence[Signature], trim: int = 0) -> Self:
        ordered = np.sort(signatures, axis=0)
        return cls(ordered[trim], ordered[-1 - trim])

    def fault(self, seen: Signature, leeway: float = 1.0) -> str | None:
        """Why the frame cannot be judged by this model, if it cannot."""
        under, over = (self.low - seen).tolist(), (seen - self.high).tolist()
        if under[_BRIGHTNESS] > _EXPOSURE:
            return "the frame is black" if seen[_BRIGHTNESS] < np.log(3 * BLACK) else "the frame is far too dark"
        if over[_CLIPPED] > _MORE_CLIPPED:
            return "the frame is saturated"
        if min(under[_ENERGIES]) > _BLANK:
            return "the frame is blank: it has none of the material's texture"
        if min(under[_SHARPNESS], under[_ENERGIES][0]) > leeway * _BLUR:
            return "the frame is defocused or blurred"
        if max(under[_ENERGIES] + over[_ENERGIES]) > leeway * _OTHER_TEXTURE:
            return "another material: its texture is unlike the training images"
        if max(under[_HUE] + over[_HUE], default=0) > leeway * _OTHER_HUE:
            return "another material: its colour is unlike the training images"
        if over[_BRIGHTNESS] > _EXPOSURE:
            return "the frame is far too bright, or shows another material"
        return None
