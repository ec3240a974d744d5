"""Tells a part from what lies around it, since crumbs, scuffs and glints on a belt are not faults of the part."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from inspector_models.appearance.images import Plane
from inspector_models.appearance.neighbours import rows_of

BACKGROUND_WEIGHT = 0.4  # on scores away from the part, so that a gross foreign body there still alarms
_STEPS = 10
_BORDER_SHARE = 0.8  # of the patches along the frame's sides must be background
_SEPARATION = 3.6  # of the two groups, in their spreads. Cutting one even range in half gives up to 3.46
_SMALLEST_PIECE = 0.25  # of the largest; a smaller one is a crumb


@dataclass(frozen=True)
class Background:
    """A patch shows the part where features @ direction + offset is over 0. On a surface, every patch does."""

    direction: Plane
    offset: float

    @classmethod
    def none(cls, width: int) -> Self:
        return cls(np.zeros(width, np.float32), 1.0)

    @classmethod
    def fit(cls, features: Sequence[Plane]) -> Self:
        """Splits the good images' patches in two by k-means, starting from those along the frame's sides."""
        patches = np.concatenate([rows_of(each) for each in features])
        inner = np.concatenate([np.pad(np.ones_like(each[1:-1, 1:-1, 0], bool), 1).ravel() for each in features])
        on_part = inner
        for _ in range(_STEPS):
            if on_part.all() or not on_part.any():
                return cls.none(patches.shape[1])
            part, rest = (group.astype(np.float32) @ patches / int(group.sum()) for group in (on_part, ~on_part))
            found = cls(np.asarray(part - rest, np.float32), float(rest @ rest - part @ part) / 2)
            sides, earlier = patches @ found.direction + found.offset, on_part
            on_part = sides > 0
        spread = np.sqrt((sides[earlier].var() + sides[~earlier].var()) / 2)
        is_distinct = found.direction @ found.direction > _SEPARATION * spread
        return found if is_distinct and (~on_part[~inner]).mean() >= _BORDER_SHARE else cls.none(patches.shape[1])

    @property
    def exists(self) -> bool:
        return bool(self.direction.any())

    def weights(self, features: Plane) -> Plane:
        """1 on the part, in its hollows and right beside it; `BACKGROUND_WEIGHT` from two patches away."""
        on_part = (features @ self.direction + self.offset > 0).view(np.uint8)
        if not on_part.any():
            return np.ones(on_part.shape, np.float32)
        _, pieces, sizes, _ = cv2.connectedComponentsWithStats(on_part)
        areas = sizes[1:, cv2.CC_STAT_AREA]
        part = np.isin(pieces, 1 + np.flatnonzero(areas >= _SMALLEST_PIECE * areas.max())).view(np.uint8)
        cv2.fillConvexPoly(part, cv2.convexHull(cv2.findNonZero(part)), (1,))
        distances = cv2.distanceTransform(1 - part, cv2.DIST_L2, 5)
        return np.asarray(np.interp(distances, (1, 2), (1, BACKGROUND_WEIGHT)), np.float32)
