"""Checks that the whole part is there. Where a piece is missing the familiar belt shows, so no patch looks wrong."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from inspector_models.appearance.images import Mask, Plane
from inspector_models.appearance.missing_pieces import Exemplars
from inspector_models.appearance.patch_model import Points

# The part's area is wrong when it is past both limits: against that of the median good image, and of the extreme one.
_LESS_THAN_MEDIAN, _LESS_THAN_LEAST = 0.85, 0.9
_MORE_THAN_MEDIAN, _MORE_THAN_MOST = 1.5, 1.2
_ABSENT = 0.1  # of the least area, under which no part is left to box
_MOSTLY_MISSING = 1.7  # times too small. Then most matches are poor, and none stands out
_ABSENT_IN_TRAINING = 0.25  # of the median area; a rail or a crumb may pass for a little of the part


def absent_among(on_part: Mapping[int, Mask]) -> list[int]:
    """The training images that show next to nothing of the part. Each patch of an empty belt is like some good one."""
    least = _ABSENT_IN_TRAINING * np.median([each.mean() for each in on_part.values()])
    return [index for index, each in on_part.items() if each.mean() < least]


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

        A part whose area is wrong, with nothing to show where, is raised as a whole. A faint mark on it is raised
        as far, or else a higher threshold would pass that part, and not one without the mark.
        """
        wrongness = np.float32(max(self.areas[0] / on_part.mean(), on_part.mean() / self.areas[1]))
        if self.areas[0] / on_part.mean() > _MOSTLY_MISSING:
            usual = self.in_place.usual_place(on_part.shape)  # next to nothing, where parts arrive anywhere
            marked = usual & ~on_part if usual.sum() > on_part.sum() else on_part
            return np.where(marked, max(wrongness, scores.max()), scores)
        missing = self.in_place.missing(points.placed, on_part, follow_part=False)
        if missing is None:
            missing = self.anywhere.missing(points.unplaced, on_part, follow_part=True)
        if missing is not None:
            scores = np.maximum(scores, missing)
        if wrongness <= max(scores.max(), 1):
            return scores
        return np.where(scores > 1 if scores.max() > 1 else on_part, wrongness, scores)
