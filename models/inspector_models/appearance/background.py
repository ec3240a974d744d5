"""Tells a part from what lies around it.

A belt cannot be told from a plain rim, or from a board round a component. So what lies around counts in full, unless
the good images themselves show marks there.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from inspector_models.appearance.images import Mask, Plane
from inspector_models.appearance.neighbours import rows_of
from inspector_models.appearance.weights import WIDTH

LEAST_WEIGHT = 0.4  # on scores away from the part, so that a gross foreign body there still alarms
_UPPER = 90  # the percentile of good images' peaks at which the background is compared with the part
_STEPS = 10
_BORDER_SHARE = 0.8  # of the patches along the frame's sides must be background
_SEPARATION = 3.6  # of the two groups, in their spreads. Cutting one even range in half gives up to 3.46
_SMALL_SEPARATION = 4.5  # for a small part, since a few odd patches stand out from any material
_SIDE_PATCHES, _LIKE_SHARE = 500, 0.02  # that are compared; a patch is like them if it is near this share
_SMALLEST_PIECE = 0.25  # of the largest; a smaller one is a crumb, unless every good image has so many pieces


def _unlike_sides(patches: Plane, inner: Mask) -> Mask:
    """The patches that are far from those along the frame's sides. Otsu's method says how far."""
    sides = patches[~inner][:: 1 + np.count_nonzero(~inner) // _SIDE_PATCHES]
    squares = np.quantile(np.vecdot(sides, sides) - 2 * patches @ sides.T, _LIKE_SHARE, axis=1)
    distances = np.sqrt((squares + np.vecdot(patches, patches)).clip(0))
    levels = np.asarray(distances * (255 / (distances.max() + 1e-6)), np.uint8)
    return np.asarray(levels > cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[0])


@dataclass(frozen=True)
class Background:
    """A patch shows the part where features @ direction + offset is over 0. On a surface, every patch does."""

    direction: Plane
    offset: float
    pieces: int = 1  # that every good image shows
    weight: float = 1.0  # on scores away from the part

    @classmethod
    def none(cls, width: int) -> Self:
        return cls(np.zeros(width, np.float32), 1.0)

    @classmethod
    def fit(cls, features: Sequence[Plane], position_axes: Plane) -> Self:
        """Splits the good images' patches in two by k-means, starting from those along the frame's sides.

        That would split the belt around a small part, so then it starts from the patches unlike any along the sides.
        """
        patches = np.concatenate([rows_of(each) for each in features])
        patches[:, WIDTH:] = 0  # the tones, by which a shadow would pass for the part
        inner = np.concatenate([np.pad(np.ones_like(each[1:-1, 1:-1, 0], bool), 1).ravel() for each in features])
        found = cls._split(patches, inner, inner, _SEPARATION) or cls._split(
            patches, _unlike_sides(patches - patches @ position_axes @ position_axes.T, inner), inner, _SMALL_SEPARATION
        )
        pieces = [cv2.connectedComponents(found.on_part(each).view(np.uint8))[0] - 1 for each in features if found]
        if found is None or np.median(pieces) < 1:  # what only a few images show is a defect, and no part
            return cls.none(patches.shape[1])
        return replace(found, pieces=max(min(pieces), 1))

    @classmethod
    def _split(cls, patches: Plane, on_part: Mask, inner: Mask, separation: float) -> Self | None:
        """None unless the two groups are distinct, and one of them lies along the sides."""
        for _ in range(_STEPS):
            if on_part.all() or not on_part.any():
                return None
            part, rest = (group.astype(np.float32) @ patches / int(group.sum()) for group in (on_part, ~on_part))
            found = cls(np.asarray(part - rest, np.float32), float(rest @ rest - part @ part) / 2)
            sides, earlier = patches @ found.direction + found.offset, on_part
            on_part = sides > 0
        spread = np.sqrt((sides[earlier].var() + sides[~earlier].var()) / 2)
        is_distinct = found.direction @ found.direction > separation * spread
        return found if is_distinct and (~on_part[~inner]).mean() >= _BORDER_SHARE else None

    def weighted_for(self, features: Sequence[Plane], scores: Sequence[Plane]) -> Self:
        """With its weight lowered until good images' `scores` reach no higher away from the part than on it."""
        peaks = [
            (each[away == 0].max(initial=0), each[away == 1].max(initial=0))
            for each, away in zip(scores, map(self.away, features), strict=True)
        ]
        on_part, around = np.percentile(peaks, _UPPER, axis=0)
        return (
            replace(self, weight=min(max(float(on_part / around), LEAST_WEIGHT), self.weight))
            if around > on_part
            else self
        )

    @property
    def exists(self) -> bool:
        return bool(self.direction.any())

    def on_part(self, features: Plane) -> Mask:
        return np.asarray(features @ self.direction + self.offset > 0)

    def away(self, features: Plane) -> Plane:
        """0 on the part, in its hollows and right beside it; 1 from two patches away."""
        on_part = self.on_part(features).view(np.uint8)
        if not on_part.any():
            return np.zeros(on_part.shape, np.float32)
        _, pieces, sizes, _ = cv2.connectedComponentsWithStats(on_part)
        areas = sizes[1:, cv2.CC_STAT_AREA]
        smallest = min(_SMALLEST_PIECE * areas.max(), np.sort(areas)[-self.pieces :][0])
        part = np.isin(pieces, 1 + np.flatnonzero(areas >= smallest)).view(np.uint8)
        cv2.fillConvexPoly(part, cv2.convexHull(cv2.findNonZero(part)), (1,))
        return np.asarray((cv2.distanceTransform(1 - part, cv2.DIST_L2, 5) - 1).clip(0, 1), np.float32)

    def without_crumbs(self, features: Plane) -> Mask:
        """The patches that show the part, and not something small beside it."""
        return np.asarray(self.on_part(features) & (self.away(features) == 0))

    def weights(self, features: Plane) -> Plane:
        """The factor on each patch's score."""
        return np.asarray(1 - (1 - self.weight) * self.away(features), np.float32)
