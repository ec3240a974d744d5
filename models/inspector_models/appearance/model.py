"""Everything that is learnt about good parts, and how it judges one image. `store/appearance.py` stores it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from inspector_models.appearance.close_up import PartFinder
from inspector_models.appearance.envelope import Envelope, Look
from inspector_models.appearance.features import describe
from inspector_models.appearance.images import Image, Plane, for_detail, for_network
from inspector_models.appearance.network import Network
from inspector_models.appearance.reference import Reference
from inspector_models.appearance.rim import Rim
from inspector_models.appearance.score_map import merged, score_map
from inspector_models.appearance.view import Judgement, View
from inspector_models.appearance.weights import WIDTH
from inspector_models.detector import Lap
from inspector_models.errors import ModelError
from inspector_models.false_alarms import Tail


class CloseUp(NamedTuple):
    finder: PartFinder
    view: View


@dataclass(frozen=True, slots=True)
class Model:
    colour: bool
    network: Network
    coarse: bool  # whether the network sees fewer patches of the whole frame
    envelope: Envelope
    whole: View
    rim: Rim | None  # where the part lies on a background
    close_up: CloseUp | None  # where the part is small or turns, and does not align tightly
    reference: Reference | None  # where the good parts align
    pixel_threshold: float
    tail: Tail  # of good frames' scores, as multiples of the thresholds
    threshold: float = 1.0  # a further factor on them all, which calibration sets

    def judge(
        self,
        source: Image,
        lap: Lap = lambda _stage: None,
        rescore: Callable[[Callable[[], Plane], Plane], Plane] = lambda _, scores: scores,
    ) -> Judgement:
        """Score an image as `for_close_up` gives it. Raises ModelError if it is black, blank, defocused or empty."""
        image = for_detail(source)
        if fault := self.envelope.fault(Look.of(image)):
            raise ModelError(fault)
        lap("exposure and focus")
        features = describe(self.network, for_network(image, self.coarse))
        lap("network")
        (scores, doubt), background = self.whole.judge(features), self.whole.patches.background
        if self.rim is not None:
            doubt = self.rim.fault(image, background.on_part(features)) or doubt
        if self.close_up is None:
            scores = rescore(lambda: features[..., :WIDTH], scores / self.threshold)
            lap("nearest good patches")
        else:
            lap("nearest good patches")
            window = self.close_up.finder.find(image)
            near = describe(self.network, window.cut(source))
            grid, (near_scores, near_doubt) = window.grid(image.shape), self.close_up.view.judge(near)

            def laid_features() -> Plane:
                around = cv2.resize(features[..., :WIDTH], grid[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
                return window.lay(near[..., :WIDTH], np.asarray(around, np.float32))

            scores = rescore(laid_features, merged(scores, window.lay_scores(near_scores, grid)) / self.threshold)
            doubt = doubt or window.fault(background.without_crumbs(features)) or near_doubt
            lap("close-up")
        deviations = None
        if self.reference is not None:
            deviations = self.reference.compare(image) / (self.pixel_threshold * self.threshold)
        lap("aligned comparison")
        return Judgement(score_map(scores, deviations, image.shape), doubt)
