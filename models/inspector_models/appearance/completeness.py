"""Checks that the whole part is there. Where a piece is missing the familiar belt shows, so no patch looks wrong."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from inspector_models.appearance.images import Plane

EXEMPLARS = 5  # good images whose patches are sought in each frame. The median of their scores counts
_USUAL = 85  # the percentile of a patch's distances to the other good images that counts as usual for it
_SLACK = 0.25  # of the median distance, added to that
_OVER_MEDIAN, _OVER_HIGH = 1.8, 1.3  # the limit, over good images' median score and their second highest
_LEAST_LIMIT = 0.4  # near copies of one frame score lower than a line will
# The part's area is wrong when it is past both limits: against that of the median good image, and of the extreme one.
_LESS_THAN_MEDIAN, _LESS_THAN_LEAST = 0.85, 0.9
_MORE_THAN_MEDIAN, _MORE_THAN_MOST = 1.5, 1.2


def _distances(sought: Plane, points: Plane) -> Plane:
    """From each of `sought`, (..., axes), to the nearest of `points`."""
    squares = np.vecdot(sought, sought) + (np.vecdot(points, points) - 2 * sought @ points.T).min(axis=-1)
    return np.asarray(np.sqrt(squares.clip(0)), np.float32)


def _weights(distances: Plane) -> Plane:
    """One over each patch's tolerance, from its distances to good images, (images, patches)."""
    return np.asarray(1 / (np.percentile(distances, _USUAL, axis=0) + _SLACK * np.median(distances) + 1e-3), np.float32)


def _score(ratios: Plane) -> float:
    """Of the worst match, from (exemplars, patches). Other light worsens every match, so the median is taken off."""
    return float(np.median(ratios.max(axis=1) - np.median(ratios, axis=1)))


@dataclass(frozen=True)
class Completeness:
    """Patches of good parts, each of which must have its like somewhere in a frame; and the part's area."""

    sought: Plane  # (EXEMPLARS, patches, search axes)
    weights: Plane  # (EXEMPLARS, patches), scaled so that a score of 1 is the limit
    areas: Plane  # the least and the most of a frame that the part may cover

    @classmethod
    def fit(cls, points: Sequence[Plane], on_part: Sequence[NDArray[np.bool_]]) -> Self:
        """From each good image's patches along the search axes, and which of them show the part."""
        showing = [index for index, each in enumerate(on_part) if each.any()]
        exemplars = np.array([showing[len(showing) * step // EXEMPLARS] for step in range(EXEMPLARS)])
        shape = (max(int(on_part[index].sum()) for index in exemplars), points[0].shape[1])
        sought = np.stack([np.resize(points[index][on_part[index].ravel()], shape) for index in exemplars])
        distances = np.stack([_distances(sought, each) for each in points], axis=1)

        def weights(*without: int) -> Plane:
            pairs = zip(exemplars, distances, strict=True)
            return np.stack([_weights(np.delete(each, [own, *without], axis=0)) for own, each in pairs])

        held_out = sorted(
            _score((distances[:, index] * weights(index))[exemplars != index]) for index in range(len(points))
        )
        limit = max(_OVER_MEDIAN * float(np.median(held_out)), _OVER_HIGH * held_out[-2], _LEAST_LIMIT)
        low, usual, high = np.percentile([each.mean() for each in on_part], (0, 50, 100))
        areas = (
            min(_LESS_THAN_MEDIAN * usual, _LESS_THAN_LEAST * low),
            max(_MORE_THAN_MEDIAN * usual, _MORE_THAN_MOST * high),
        )
        return cls(sought, weights() / limit, np.array(areas, np.float32))

    def fault(self, points: Plane, on_part: NDArray[np.bool_]) -> str | None:
        """What is wrong with the part in a frame, if anything."""
        if _score(_distances(self.sought, points) * self.weights) > 1:
            return "a piece of the part is missing"
        if on_part.mean() < self.areas[0]:
            return "the part is smaller than in any good image, so a piece may be missing"
        if on_part.mean() > self.areas[1]:
            return "the part is far larger than in any good image, so there may be a second one"
        return None
