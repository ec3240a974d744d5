"""Compares a frame as a whole with the training images. Local statistics would hide a fault that fills the frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from inspector_models.exposure import BLACK_SHARE
from inspector_models.kernels import Pixels, Plane, f32, kernel
from inspector_models.texture.features.pyramid import Pyramid
from inspector_models.texture.planes import block_means, small_median

Signature = NDArray[np.float64]
_BRIGHTNESS, _CLIPPED = 0, 1
_SHARPNESS = slice(2, 4)  # each level's energy over the next level's
_ENERGIES, _SOFT_PARTS, _HUE = slice(4, 7), 7, slice(8, 10)

# How far a frame may lie outside the range of training, mostly as the logarithm of a ratio.
_EXPOSURE = np.log(2.5)
_MORE_CLIPPED = 0.4  # share of the frame
_BLANK = np.log(2)
_TEXTURE, _SOFTNESS, _HUE_SHIFT = 0.3, 0.18, 0.06  # and further by this share of training's own range:
_RANGE_SHARE = 0.75
_CLEAR_TEXTURE, _CLEAR_HUE_SHIFT = 1.1, 0.2  # past these a frame is refused even where boxes could be drawn on it
_EVEN_FOCUS = 0.25  # patches of an evenly focused frame differ by this much
_GRID = 7


@kernel
def typical_energy(energies: Plane) -> tuple[float, float]:
    """Over a grid of patches: the median of the masks' mean, and how far the softest patches lie under it."""
    _, rows, columns = energies.shape
    down, across = min(rows, _GRID), min(columns, _GRID)
    means = np.zeros(down * across, f32)
    for mask in range(len(energies)):
        patches = block_means(energies[mask], rows // down, columns // across)
        for index in range(len(means)):
            means[index] += patches[index // across * len(patches) // down, index % across * patches.shape[1] // across]
    middle = small_median(means)
    return middle / len(energies), (middle - float(means[len(means) // 20])) / len(energies)


def signature(pyramid: Pyramid, pixels: Pixels, bit_depth: int) -> Signature:
    """A frame in 8 numbers, or 10 in colour: brightness, clipping, sharpness, energies, soft parts and hue."""
    white = (1 << bit_depth) - 1
    sample = pixels[:: 1 + len(pixels) // 48, :: 1 + pixels.shape[1] // 48] >= math.ceil(0.98 * white)
    energies, soft_parts = zip(*map(typical_energy, pyramid.energies), strict=True)
    clipped = np.count_nonzero(sample.all(axis=2) if sample.ndim == 3 else sample) / sample.shape[0] / sample.shape[1]
    sharpness = [finer - coarser for finer, coarser in pairwise(energies)]
    return np.array([math.log(pyramid.mean / white), clipped, *sharpness, *energies, soft_parts[0], *pyramid.hue])


@dataclass(frozen=True, slots=True)
class Envelope:
    """The range of the good images' signatures."""

    low: Signature
    high: Signature

    @classmethod
    def fit(cls, signatures: Sequence[Signature], trim: int = 0) -> Self:
        """The least and greatest of each number, less `trim` images at either end."""
        ordered = np.sort(signatures, axis=0)
        return cls(ordered[trim], ordered[-1 - trim])

    def fault(self, seen: Signature, clear: bool = False) -> str | None:
        """Why the frame cannot be judged by this model. With `clear`, only what no large defect could account for."""
        under, over = (self.low - seen).tolist(), (seen - self.high).tolist()
        for finest in (_SHARPNESS.start, _ENERGIES.start):  # focus that training showed in parts of the frame will do
            under[finest] -= max(self.high[_SOFT_PARTS] - _EVEN_FOCUS, 0)
        spread = _RANGE_SHARE * (self.high - self.low)
        if under[_BRIGHTNESS] > _EXPOSURE:
            return "the frame is black" if seen[_BRIGHTNESS] < np.log(BLACK_SHARE) else "the frame is far too dark"
        if over[_CLIPPED] > _MORE_CLIPPED:
            return "the frame is saturated"
        if min(under[_ENERGIES]) > _BLANK + spread[_ENERGIES].max():
            return "the frame is blank: it has none of the material's texture"
        texture = max(_TEXTURE + spread[_ENERGIES].max(), _CLEAR_TEXTURE * clear)
        hue = max(_HUE_SHIFT + spread[_HUE].max(initial=0), _CLEAR_HUE_SHIFT * clear)
        softness = math.inf if clear else _SOFTNESS + spread[_SHARPNESS].max()  # a large defect changes it
        if max(under[_SHARPNESS]) > (texture / 2 if under[_ENERGIES][0] > texture else softness):
            return "the frame is defocused, or shows a smoother material"
        if max(under[_ENERGIES] + over[_ENERGIES]) > texture or max(over[_SHARPNESS]) > softness:
            return "another material: its texture is unlike the training images"
        if max(under[_HUE] + over[_HUE], default=0) > hue:
            return "another material: its colour is unlike the training images"
        if over[_BRIGHTNESS] > _EXPOSURE:
            return "the frame is far too bright, or shows another material"
        return None
