"""Checks that the whole part is there. Where a piece is missing the familiar belt shows, so no patch looks wrong."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from inspector_models.appearance.images import Plane
from inspector_models.appearance.missing_pieces import Exemplars, Mask
from inspector_models.appearance.patch_model import Points

# The part's area is wrong when it is past both limits: against that of the median good image, and of the extreme one.
_LESS_THAN_MEDIAN, _LESS_THAN_LEAST = 0.85, 0.9
_MORE_THAN_MEDIAN, _MORE_THAN_MOST = 1.5, 1.2
_ABSENT = 0.1  # of the least area, under which no part is left to box
_MOSTLY_MISSING = 1.7  # times too small. Then most matches are poor, and none stands out


@dataclass(frozen=True)
class Completeness:
    """The pieces of a good part, and its area."""

    in_place: Exemplars  # sought near their own place, which finds one missing piece among like ones
    anywhere: Exemplars  # which suits parts that arrive in any pose
    areas: Plane  # the least and the most of a frame that the part may cover

    @classmethod
    def fit(cls, points: Sequence[Points], on_part: Sequence[Mask]) -> Self:
        """From each good image's patches, and which of them show the part."""
        low, usual, high = np.percentile([each.mean() for each in on_part], (0, 50, 100))
        areas = (
            min(_LESS_THAN_MEDIAN * usual, _LESS_THAN_LEAST * low),
            max(_MORE_THAN_MEDIAN * usual, _MORE_THAN_MOST * high),
        )
        in_place, anywhere = (Exemplars.fit(each, on_part) for each in zip(*points, strict=True))
        return cls(in_place, anywhere, np.array(areas, np.float32))

    def is_absent(self, on_part: Mask) -> bool:
        """Whether a frame shows next to nothing of the part."""
        return bool(on_part.mean() <= _ABSENT * self.areas[0])

    def with_missing(self, scores: Plane, points: Points, on_part: Mask) -> Plane:
        """The patches' `scores` of a part that is not absent, raised over 1 where a missing piece belongs.

        A part whose area is wrong, with nothing to show where, is raised as a whole.
        """
        wrongness = np.float32(max(self.areas[0] / on_part.mean(), on_part.mean() / self.areas[1]))
        if self.areas[0] / on_part.mean() > _MOSTLY_MISSING:
            level = max(wrongness, scores.max())
            return np.where(self.in_place.usual_place(on_part.shape) & ~on_part, level, scores)
        missing = self.in_place.missing(points.placed, on_part, follow_part=False)
        if missing is None:
            missing = self.anywhere.missing(points.unplaced, on_part, follow_part=True)
        if missing is not None:
            return np.maximum(scores, missing)
        return np.where(on_part, wrongness, scores) if scores.max() <= 1 < wrongness else scores
