"""Checks that the part lies wholly in the frame. What a side cuts off is not seen, and the rest may look good."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from inspector_models.appearance.images import Image, Mask, Plane

SAMPLES = 512  # along the frame's four sides
_SPREADS, _LEAST_TOLERANCE = 6, 3  # median deviations of a sample, and grey levels more, within which it shows no part
_DARK_LEVEL = 10  # grey levels, so that a black belt's noise does not pass for a change of light
_OVER_HIGH = 1.5  # the limit, over the second longest touch in a good image
_LEAST_TOUCH = 0.1 / 4  # a tenth of one side of the part; a corner that touches so far has lost next to nothing


def _around(values: NDArray[Any]) -> Plane:
    """The outermost rows and columns, as (SAMPLES, channels)."""
    ring = np.concatenate([values[0], values[:, -1], values[-1], values[:, 0]]).astype(np.float32)
    samples = cv2.resize(ring.reshape(len(ring), 1, -1), (1, SAMPLES), interpolation=cv2.INTER_AREA)
    return np.asarray(samples.reshape(SAMPLES, -1), np.float32)


def _deviations(seen: Plane, usual: Plane) -> Plane:
    """Of each sample, once the light is made the same."""
    gains = np.median((usual + _DARK_LEVEL) / (seen + _DARK_LEVEL), axis=0)
    return np.asarray(np.abs((seen + _DARK_LEVEL) * gains - _DARK_LEVEL - usual).max(axis=1), np.float32)


@dataclass(frozen=True)
class Rim:
    """What the frame's outermost pixels show in good images. A patch is too coarse to tell near from over a side."""

    usual: Plane  # (SAMPLES, 3)
    tolerance: Plane  # (SAMPLES,)
    limit: float = 1.0  # the share of them that a part may cover

    @classmethod
    def fit(cls, images: Sequence[Image], on_part: Sequence[Mask]) -> Self:
        """From the good images, and which of their patches show the part."""
        rings = list(map(_around, images))
        usual = np.median(rings, axis=0)
        spread = np.median([_deviations(each, usual) for each in rings], axis=0)
        rim = cls(usual, _SPREADS * np.maximum(spread, np.median(spread)) + _LEAST_TOLERANCE)
        touches = sorted(map(rim._touch, images, on_part))
        size = np.sqrt(np.median([each.mean() for each in on_part]))
        return replace(rim, limit=float(max(_OVER_HIGH * touches[-2], _LEAST_TOUCH * size)))

    @property
    def is_crossed(self) -> bool:
        """Whether parts reach over a side in the good images too."""
        return self.limit > _LEAST_TOUCH

    def fault(self, image: Image, on_part: Mask) -> str | None:
        """Says so if a part reaches over a side further than in good images."""
        return "a part lies partly outside the frame" if self._touch(image, on_part) > self.limit else None

    def _touch(self, image: Image, on_part: Mask) -> float:
        is_odd = _deviations(_around(image), self.usual) > self.tolerance
        return float((is_odd & (_around(on_part)[:, 0] > 0)).mean())
