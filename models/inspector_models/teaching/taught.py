"""What a model has learnt from its examples, and how that corrects one frame."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from inspector_models.boxes.score_map import ScoreMap
from inspector_models.boxes.shapes import Region
from inspector_models.crops import cut_crop
from inspector_models.kernels import Pixels, Plane
from inspector_models.teaching.alarm_features import alarm_features, looks_like_a_crack
from inspector_models.teaching.causes import FAINT, cause_of
from inspector_models.teaching.cells import Cells
from inspector_models.teaching.corrections import Corrections
from inspector_models.teaching.defect_score import DefectScore
from inspector_models.teaching.exceptions import Alarm, Exceptions

_FROM_CELLS = 0.8  # of an alarm's score, at least. Edges, wide stains and taught defects have scores of their own


@dataclass(frozen=True, slots=True)
class Taught:
    defect_score: DefectScore | None = None
    exceptions: Exceptions | None = None


class FrameCorrections(Corrections):
    """A cell takes the higher of its two scores, so that kinds which were never taught are found as before."""

    def __init__(self, taught: Taught) -> None:
        self._taught = taught
        self._measure: Callable[[], Cells] | None = None

    def cells(self) -> Cells | None:
        """What the detector last gave to `rescore`."""
        return self._measure() if self._measure else None

    def rescore(self, features: Callable[[], Plane], scores: ScoreMap) -> Plane:
        self._measure = lambda: Cells(features(), scores)
        if self._taught.defect_score is None:
            return scores.values
        return np.maximum(scores.values, self._taught.defect_score.of(features(), scores.values))

    def keep(self, regions: tuple[Region, ...], pixels: Pixels, bit_depth: int) -> tuple[Region, ...]:
        if (exceptions := self._taught.exceptions) is None or not regions:
            return regions
        cells = self.cells() if exceptions.causes.any() else None
        kept = tuple(each for each in regions if exceptions.passed_by(alarm_of(each, pixels, bit_depth, cells)) is None)
        self.has_passed_alarms |= len(kept) < len(regions)
        return kept


def alarm_of(region: Region, pixels: Pixels, bit_depth: int, cells: Cells | None) -> Alarm:
    """It has a cause only if the detector's own score of the cells raised it, and it is not like a crack."""
    crop = cut_crop(pixels, *region[:4])
    cause = cause_of(cells, region[:4], _FROM_CELLS * region.score) if cells and region.score <= FAINT else None
    no_cause = cause is None or looks_like_a_crack(crop, bit_depth)
    return Alarm(alarm_features(crop, bit_depth), region.score, None if no_cause else cause)
