"""Everything that is learnt about good parts, and how it judges one image. `store/appearance.py` stores it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from inspector_models.appearance.completeness import Completeness
from inspector_models.appearance.envelope import Contents, Envelope, Look
from inspector_models.appearance.features import describe
from inspector_models.appearance.images import Image, Plane, for_network
from inspector_models.appearance.network import Network
from inspector_models.appearance.patch_model import PatchModel
from inspector_models.appearance.reference import Reference
from inspector_models.appearance.score_map import score_map
from inspector_models.appearance.weights import WIDTH
from inspector_models.detector import Lap
from inspector_models.errors import ModelError
from inspector_models.false_alarms import Tail


class Judgement(NamedTuple):
    """A score for each pixel, where 1 is the threshold. `missing` is the frame's fault unless they show a defect."""

    scores: Plane
    missing: str | None


@dataclass(frozen=True, slots=True)
class Model:
    colour: bool
    network: Network
    coarse: bool  # whether the network sees fewer patches
    envelope: Envelope
    patches: PatchModel
    contents: Contents
    completeness: Completeness | None  # where the part lies on a background, and does not align tightly
    patch_threshold: float
    reference: Reference | None  # where the good parts align
    pixel_threshold: float
    tail: Tail  # of good frames' scores, as multiples of those two thresholds
    threshold: float = 1.0  # a further factor on both, which calibration sets

    def judge(
        self,
        image: Image,
        lap: Lap = lambda _stage: None,
        rescore: Callable[[Plane, Plane], Plane] = lambda _, scores: scores,
    ) -> Judgement:
        """Judge an image as `for_detail` gives it. Raises ModelError if it is black, blank, defocused or empty."""
        if fault := self.envelope.fault(Look.of(image)):
            raise ModelError(fault)
        lap("exposure and focus")
        features = describe(self.network, for_network(image, self.coarse))
        lap("network")
        patch_scores, points = self.patches.score(features) / self.patch_threshold, self.patches.points(features)
        if self.completeness:
            on_part = self.patches.background.on_part(features)
            if self.completeness.is_absent(on_part):
                raise ModelError("the part is absent")
            patch_scores = self.completeness.with_missing(patch_scores, points, on_part)
        patch_scores = rescore(features[..., :WIDTH], patch_scores / self.threshold)
        missing = self.contents.fault(points.placed)
        lap("nearest good patches")
        deviations = None
        if self.reference is not None:
            deviations = self.reference.compare(image) / (self.pixel_threshold * self.threshold)
        lap("aligned comparison")
        return Judgement(score_map(patch_scores, deviations, image.shape), missing)
