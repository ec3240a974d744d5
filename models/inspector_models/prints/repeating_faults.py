"""Finds faults that are in every repeat, such as a blocked screen or an ink that is out of register throughout.

The texture detector judges each place against the rest of its frame, so it excuses what is everywhere. Here what is
left of a frame is averaged over its repeats. The cloth's own texture cancels, and such a fault stays.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from inspector_models.boxes.score_map import ScoreMap
from inspector_models.boxes.shapes import Shape
from inspector_models.kernels import Plane
from inspector_models.prints.registration import folded
from inspector_models.prints.removal import Unprinted
from inspector_models.prints.repeat import BLOCK, FIRST_SAMPLE, STEP, Repeat

_MIN_LIMIT = 0.04  # as a contrast; a slight drift of focus or of the ink's spread leaves less
_PEAK_SHARE = 0.7  # is boxed; fitting the light spreads a weaker trace of a fault over the rest of the repeat
_MARGIN_FACTOR = 1.8  # times the largest in the training images


class Averaged(NamedTuple):
    """What is left of a frame, as contrasts."""

    image: Plane  # coarse
    tile: Plane  # its mean over the repeats
    counts: Plane  # of the samples in each mean
    used: Plane  # 1 for each block that was averaged

    @classmethod
    def of(cls, frame: Unprinted, used: Plane, repeat: Repeat) -> Self:
        image = frame.contrasts()
        return cls(image, *folded(image, frame.warp, repeat, used), used)

    def in_use(self) -> NDArray[np.bool_]:
        """For each sample of `image`, whether it was averaged."""
        return np.asarray(self.used[np.ix_(*(np.arange(n) * STEP // BLOCK for n in self.image.shape[:2]))] > 0)

    def spots(self) -> Plane:
        """The size of each sample that was averaged, in its strongest channel."""
        return np.asarray(np.abs(self.image).max(axis=2) * self.in_use())

    def sizes(self, samples: float) -> Plane:
        """A mean of fewer than `samples` is scaled down to the same noise."""
        return np.asarray(np.abs(self.tile) * np.sqrt(np.minimum(self.counts / samples, 1)))


@dataclass(frozen=True, slots=True)
class RepeatLimit:
    contrast: float  # past which a mean over the repeats is a fault
    samples: float  # in such a mean, in the training images
    spot: float  # the contrast past which one sample is a fault
    paler: float = 0.04  # see `Light.paler`; more is a fault of the whole frame

    def raised(self, factor: float) -> Self:
        return replace(self, contrast=self.contrast * factor, paler=self.paler * factor)

    @classmethod
    def fit(cls, good: Sequence[Averaged]) -> Self:
        samples = max(float(np.median([each.counts.mean() for each in good])), 1)
        peaks = np.max([(each.sizes(samples).max(), each.spots().max()) for each in good], axis=0)
        contrast, spot = np.maximum(_MARGIN_FACTOR * peaks, _MIN_LIMIT).tolist()
        return cls(contrast, samples, spot)

    def score(self, averaged: Averaged) -> float:
        return float(averaged.sizes(self.samples).max()) / self.contrast

    def shapes(self, averaged: Averaged, frame: Unprinted, repeat: Repeat) -> list[Shape]:
        """A box around the fault in each repeat that shows at least half of its mean contrast."""
        sizes, (rows, columns) = averaged.sizes(self.samples), averaged.image.shape[:2]
        places = (np.indices((columns, rows)).T * STEP + FIRST_SAMPLE).astype(np.float32)
        shifts = cv2.remap(frame.warp.astype(np.float32), places / BLOCK, None, cv2.INTER_LINEAR)
        across, along = ((places + shifts) @ repeat.geometry.inverse.T * repeat.bins[::-1]).transpose(2, 0, 1)
        bins = np.floor(along).astype(int) % repeat.bins[0], np.floor(across).astype(int) % repeat.bins[1]
        mean = averaged.tile[bins]
        mean *= (sizes[bins] >= _PEAK_SHARE * sizes.max()) & averaged.in_use()[..., None]
        labels = np.asarray(cv2.connectedComponents(mean.any(axis=2).view(np.uint8))[1], np.intp)
        shown = np.bincount(labels.ravel(), (mean * (averaged.image - mean / 2)).sum(axis=2).ravel()) > 0
        scores = np.full((rows, columns), self.score(averaged), np.float32)
        return ScoreMap(scores, 0, 0, STEP, STEP).boxes(shown[labels])

    def spot_shapes(self, averaged: Averaged) -> list[Shape]:
        """Boxes on single samples. A fault may recur at another step than the print does, as on stripes."""
        scores = averaged.spots() / self.spot
        return ScoreMap(scores, 0, 0, STEP, STEP).boxes(scores > 1)
