"""What is learnt from the network's features of one view: the whole frame, or a close-up of the part."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import cv2
import numpy as np

from inspector_models.appearance.background import LEAST_WEIGHT, Background
from inspector_models.appearance.completeness import Completeness
from inspector_models.appearance.describing import Described
from inspector_models.appearance.envelope import Contents
from inspector_models.appearance.features import FEATURES
from inspector_models.appearance.images import Plane
from inspector_models.appearance.patch_model import PatchModel
from inspector_models.appearance.thresholds import BESIDE_CLOSE_UP, BESIDE_TIGHT_PIXELS, patch_threshold
from inspector_models.errors import ModelError


class Judgement(NamedTuple):
    """Scores, where 1 is the threshold. `doubt` is the frame's fault unless they show a defect."""

    scores: Plane
    doubt: str | None


class Role(NamedTuple):
    """What a view is for, which depends on what else looks at the frame."""

    spreads: float | None = None  # see `patch_threshold`
    background_weight: float = 1.0  # at most
    seeks_missing_pieces: bool = True


ALONE = Role()
OF_CLOSE_UP = Role(background_weight=LEAST_WEIGHT)  # the view of the whole frame inspects the background
AROUND_CLOSE_UP = Role(BESIDE_CLOSE_UP)
# A tight aligned comparison inspects the background in full, and the network has stray peaks in its corners.
WITH_TIGHT_PIXELS = Role(BESIDE_TIGHT_PIXELS, LEAST_WEIGHT, seeks_missing_pieces=False)


def peak(scores: Plane, inside: Plane | None) -> float:
    """The highest score that touches the inspected pixels, on which `inside` is 1."""
    if inside is not None:
        scores = scores * (cv2.resize(inside, scores.shape[::-1], interpolation=cv2.INTER_AREA) > 0)
    return float(scores.max())


@dataclass(frozen=True, slots=True)
class View:
    patches: PatchModel
    contents: Contents
    completeness: Completeness | None  # where the part lies on a background, and does not align tightly
    threshold: float

    @classmethod
    def fit(
        cls, described: Mapping[int, Described], position_axes: Plane, role: Role, inside: Plane | None = None
    ) -> tuple[Self, Plane]:
        """The view, and each image's score against the others."""
        good = [each.features for each in described.values()]
        examples = [
            example._replace(source=source)
            for source, each in enumerate(described.values())
            for example in each.painted
        ]
        # Where there is a mask, it says what is background.
        background = Background.fit(good, position_axes) if inside is None else Background.none(FEATURES)
        background = replace(background, weight=role.background_weight)
        turned = [each.turned for each in described.values()]
        patches, of_good, of_examples = PatchModel.fit(good, turned, examples, background, position_axes)
        peaks = np.array([peak(scores, inside) for scores in of_good], np.float32)
        painted = [
            each for example, scores in zip(examples, of_examples, strict=True) for each in example.peaks(scores)
        ]
        threshold = patch_threshold(peaks, painted, role.spreads)

        points, completeness = list(map(patches.points, good)), None
        if background.exists and role.seeks_missing_pieces:
            completeness = Completeness.fit(points, list(map(background.on_part, good)))
        return cls(patches, Contents.fit([each.placed for each in points]), completeness, threshold), peaks / threshold

    def judge(self, features: Plane) -> Judgement:
        """The score of each patch. Raises ModelError if the part is absent."""
        scores, points = self.patches.score(features) / self.threshold, self.patches.points(features)
        if self.completeness:
            on_part = self.patches.background.on_part(features)
            if self.completeness.is_absent(on_part):
                raise ModelError("the part is absent")
            scores = self.completeness.with_missing(scores, points, on_part)
        return Judgement(scores, self.contents.fault(points.placed))
