"""The one function from a frame to its verdict."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import cv2
from numpy.typing import NDArray

from inspector.calibration.mapping import Calibration
from inspector.errors import InspectorError
from inspector.feed.messages import Box, Limits, RotatedRectangle
from inspector.names import plain
from inspector.pipeline.depth import at_stored_depth, at_trained_depth, unknown_depth, with_depth_advice
from inspector.pipeline.narrow import too_narrow
from inspector.pipeline.parallel import usable_cores
from inspector.pipeline.previous import FROZEN, is_frozen, shift_from
from inspector.pipeline.rules import RuleSet
from inspector.pipeline.tolerances import Tolerances
from inspector.pipeline.tuning import rectangle_of
from inspector.pipeline.verdict import Verdict, WidthAndShade, is_speed_sample
from inspector_drivers.frames import Frame
from inspector_models.area import Rectangle
from inspector_models.boxes.shapes import Region
from inspector_models.crops import cut_crop, mirrored_crop
from inspector_models.detector import Detector, Finding, Tuning
from inspector_models.exposure import empty_frame_fault
from inspector_models.motion import load_motion_kernels

if TYPE_CHECKING:
    from inspector_models.classifier import Classifier, Prediction
    from inspector_models.items import Item

ACCEPTED_LABELS = ("good", "ok", "sound", "healthy")  # what people call the folder of items that pass
DECIMALS = 4


@dataclass(frozen=True, slots=True)
class Inspector:
    """A model, a classifier or both, and their settings. Safe to share between threads."""

    detector: Detector | None = None
    classifier: "Classifier | None" = None
    tuning: Tuning = field(default_factory=Tuning)
    crops: bool = False  # add a PNG of each defect or item
    heat: bool = False  # add the grid of scores
    measure_motion: bool = False  # add the shift from the previous frame; see `Geometry.measures_motion`
    check_speed: bool = False  # add it to some frames only, to check `Geometry.mm_per_second`
    accept: Collection[str] = ACCEPTED_LABELS  # with no detector, the labels of items that leave a frame good
    always_moves: bool = False  # no two frames can show the same; see `Geometry.always_moves`
    rules: RuleSet | None = None  # without any, every defect rejects
    web_size: tuple[int, int] | None = None  # the rows and columns that a frame needs to show all of the web
    calibration: Calibration | None = None
    tolerances: Tolerances | None = None  # of the article
    limits: Limits | None = None  # with these, add the frame's width and shade; see `with_geometry`

    def __post_init__(self) -> None:
        if self.detector is None and self.classifier is None:
            raise InspectorError("give a model (-m), a classifier (--classifier) or both")
        if not 0 < self.tuning.sensitivity < float("inf"):
            raise InspectorError(f"the sensitivity must be a number above 0, not {self.tuning.sensitivity}")
        tuning = self.tuning
        if self.detector is None and (
            tuning.sensitivity != 1 or tuning.min_size or tuning.region or tuning.mask is not None
        ):
            raise InspectorError("a sensitivity, minimum size, region or mask has no effect without a model")
        if self.rules and self.detector is None:
            raise InspectorError("rules are for the defects that a model finds; to grade items, use `accept`")
        if self.rules:
            self.rules.check_labels([str(label) for label in self.classifier.classes_] if self.classifier else None)
        if self.accept == ACCEPTED_LABELS:
            return
        if self.detector or not self.classifier:
            raise InspectorError("accepted labels are for grading items, with a classifier and no model")
        known = {plain(label): str(label) for label in self.classifier.classes_}
        if strange := [label for label in self.accept if plain(label) not in known]:
            raise InspectorError(f"cannot accept {strange[0]}: the labels are {', '.join(known.values())}")

    @property
    def bit_depth(self) -> int | None:
        """Of the images that the model, or else the classifier, learnt from."""
        return next(part.bit_depth_ for part in (self.detector, self.classifier) if part is not None)

    @property
    def threads(self) -> int | None:
        """How many it can keep busy; None where that depends on the frames' size."""
        return usable_cores() if self.detector and self.detector.is_slow else None

    @property
    def area(self) -> Rectangle | None:
        """The rectangle around the region or mask in force."""
        return rectangle_of(self.detector.area if self.detector and not self.tuning.has_area else self.tuning)

    def calibration_fault(self, frame: Frame) -> str | None:
        """Why the calibration, if there is one, does not hold for what is inspected of `frame`."""
        if self.calibration is None:
            return None
        return self.calibration.mismatch(*frame.pixels.shape[1::-1]) or self.calibration.misses(self.area)

    def warm_up(self) -> None:
        """Load the kernels now, so that the first frame is as quick as the rest."""
        for part in (self.detector, self.classifier):
            if part is not None:
                part.warm_up()
        load_motion_kernels()
        if self.detector and self.limits:
            self.detector.warm_up_shade()

    def inspect(self, frame: Frame, previous: Frame | None = None) -> Verdict:
        """Judge `frame`. `previous`, the last frame to get a verdict, gives the shift and shows a frozen camera."""
        if reason := self.calibration_fault(frame):
            return Verdict.of(frame, outcome="uninspected", reason=reason)
        judged = self._judge(frame)
        if judged["outcome"] != "uninspected" and previous and is_frozen(frame, previous, self.always_moves):
            # A repeated buffer cannot show that the web stood still, by its pixels or by its encoder value.
            stamped = replace(frame, encoder=None) if frame.encoder == previous.encoder else frame
            return Verdict.of(stamped, outcome="uninspected", reason=FROZEN)
        measures = self.measure_motion or (self.check_speed and is_speed_sample(frame.number))
        repeat = self.detector.repeat_size if self.detector else None
        shift = shift_from(previous, frame, measures, self.calibration, repeat)
        is_web = self.always_moves or frame.encoder is not None or any(shift or ())  # and so no crop of a frame
        if is_web and judged["outcome"] == "good" and not self.tuning.has_area:
            reason = too_narrow(frame, self.web_size)
            judged = {"outcome": "uninspected", "reason": reason} if reason else judged
        return Verdict.of(frame, shift=shift, **judged)

    def try_inspect(self, frame: Frame, previous: Frame | None = None) -> Verdict:
        """As `inspect`, but an exception makes the frame `uninspected`, so that the next frames are still judged."""
        try:
            return self.inspect(frame, previous)
        except Exception as error:
            reason = f"inspection failed: {str(error) or type(error).__name__}"
            return Verdict.of(frame, outcome="uninspected", reason=reason)

    def _judge(self, taken: Frame) -> dict[str, Any]:
        frame = at_trained_depth(taken, self.bit_depth)
        if frame is None:
            return {"outcome": "uninspected", "reason": unknown_depth(self.bit_depth)}
        judged = self._find_defects(frame, self.detector) if self.detector else self._grade_items(frame)
        if judged["outcome"] == "uninspected":
            judged["reason"] = with_depth_advice(judged["reason"], frame, self.bit_depth)
        return judged

    def _find_defects(self, frame: Frame, detector: Detector) -> dict[str, Any]:
        finding = detector.inspect(frame.pixels, frame.bit_depth, self.tuning, heat=self.heat)
        regions = finding.regions
        crops = [cut_crop(frame.pixels, *region[:4]) for region in regions] if self.crops or self.classifier else []
        predictions = self._name_defects(frame, regions, crops)
        boxes = [
            _box(region, round(region.score, DECIMALS), predictions[index] if predictions else None)
            for index, region in enumerate(regions)
        ]
        rejected, passed = self._apply_rules(boxes, frame)
        if fault := finding.fault or (None if rejected else finding.doubt):
            return {"outcome": "uninspected", "reason": fault, "model": detector.hash_ or None}
        return {
            "outcome": "defective" if rejected else "good",
            "score": None if finding.score is None else round(finding.score, DECIMALS),
            "boxes": tuple(boxes[index] for index in rejected),
            "passed": tuple(boxes[index] for index in passed),
            "rules": self.rules if boxes else None,
            "crops": self._encode([crops[index] for index in rejected + passed if crops], frame.bit_depth),
            "edges": finding.edges,
            "inspected": finding.inspected,
            "area": self.area,
            "model": detector.hash_ or None,
            "heat": finding.heat,
            "sensitivity": self.tuning.sensitivity,
            "measured": self._measure(frame, detector, finding),
        }

    def _measure(self, frame: Frame, detector: Detector, finding: Finding) -> WidthAndShade | None:
        if self.limits is None:
            return None
        shade = detector.shade(frame.pixels, frame.bit_depth, finding)
        return WidthAndShade(finding.web_edges, shade, detector.colour_, self.limits)

    def _name_defects(self, frame: Frame, regions: Sequence[Region], crops: list[NDArray[Any]]) -> "list[Prediction]":
        """A piece that the frame's edge cuts off is like no whole defect, so it is tried again with its mirror image.

        A rule may let it pass on that label only where another frame will judge the rest.
        """
        if self.classifier is None:
            return []
        predictions = self.classifier.name_images(crops, frame.bit_depth)
        axes = self.rules.travel_axes if self.rules else (0, 1)
        for index, region in enumerate(regions):
            if not predictions[index].known and (whole := mirrored_crop(frame.pixels, region[:4], axes)) is not None:
                (again,) = self.classifier.name_images([whole], frame.bit_depth)
                predictions[index] = again if again.known else predictions[index]
        return predictions

    def _apply_rules(self, boxes: list[Box], frame: Frame) -> tuple[list[int], list[int]]:
        """The indices of the boxes that reject the frame, and of those that pass."""
        (height, width), rejected, passed = frame.pixels.shape[:2], list[int](), list[int]()
        for index, box in enumerate(boxes):
            passes = self.rules and self.rules.action_on_box(box, width, height) != "reject"
            (passed if passes else rejected).append(index)
        return rejected, passed

    def _grade_items(self, frame: Frame) -> dict[str, Any]:
        assert self.classifier is not None
        fault = empty_frame_fault(frame.pixels, frame.bit_depth)
        graded = [] if fault else self.classifier.grade_items(frame.pixels, frame.bit_depth)
        if not graded:
            return {"outcome": "uninspected", "reason": fault or "no item is in view"}
        items = tuple(_box(item, None, prediction) for item, prediction in graded)
        accepted = {plain(label) for label in self.accept}
        rejected = tuple(item for item in items if plain(item.label) not in accepted)
        return {
            "outcome": "defective" if rejected else "good",
            "boxes": rejected,
            "items": items,
            "crops": self._encode([item.crop for item, _ in graded], frame.bit_depth),
            "model": self.classifier.hash_ or None,
        }

    def _encode(self, crops: list[NDArray[Any]], bit_depth: int) -> tuple[bytes, ...]:
        if not self.crops:
            return ()
        return tuple(cv2.imencode(".png", at_stored_depth(crop, bit_depth))[1].tobytes() for crop in crops)


def _box(place: "Region | Item", score: float | None, prediction: "Prediction | None") -> Box:
    center_x, center_y, width, height, angle = (round(float(value), 2) for value in place.rotated)
    return Box(
        x=place.x,
        y=place.y,
        width=place.width,
        height=place.height,
        area=place.area,
        rotated=RotatedRectangle(center_x=center_x, center_y=center_y, width=width, height=height, angle=angle),
        score=score,
        label=prediction.published if prediction else None,
        confidence=round(prediction.confidence, DECIMALS) if prediction else None,
    )
