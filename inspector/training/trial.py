"""Tests a model on good images with painted defects, and says whether it sees well, or is blind."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import NamedTuple

from inspector.training.painted import PIECES, PLANS, Kind, PaintedDefect
from inspector_drivers.pixels import Pixels
from inspector_models.boxes.shapes import Region
from inspector_models.detector import Detector, Finding
from inspector_models.threads import map_on_threads

PLAIN_KINDS = tuple(plan.kind for plan in PLANS if plan.kind != "speck")
# Shares of painted defects found. The texture detector gets 0.85 or more on cloth and paper, under 0.5 on parts.
GOOD_SHARE, GOOD_SHARE_OF_PIECES = 0.8, 0.6
LEAST_SHARE, LEAST_SHARE_OF_GROSS = 0.3, 0.6
_MIN_PIECES = 4  # fewer say little: on even material, hardly any piece shows
_MARGIN, _ON_TARGET = 16, 0.2  # this share of a box must lie within so many pixels of the defect's, as in `evaluate`


class Outcome(NamedTuple):
    defect: PaintedDefect
    finding: Finding
    found: bool


@dataclass(frozen=True, slots=True)
class Trial:
    """How one model did."""

    detector: str
    good: list[Finding]  # for each good image, before it was painted
    outcomes: list[Outcome]
    seconds: float  # that a good frame takes on one core

    def count(self, kinds: Collection[Kind] | None = None) -> tuple[int, int]:
        """How many defects of these kinds were found, and how many were painted."""
        found = [outcome.found for outcome in self.outcomes if kinds is None or outcome.defect.kind in kinds]
        return sum(found), len(found)

    def share(self, kinds: Collection[Kind] | None = None) -> float:
        found, painted = self.count(kinds)
        return found / max(painted, 1)

    @property
    def sees_shape(self) -> bool:
        """Whether it finds pieces that were removed or moved, if the material has any."""
        return self.count(PIECES)[1] < _MIN_PIECES or self.share(PIECES) >= GOOD_SHARE_OF_PIECES

    @property
    def sees_well(self) -> bool:
        return self.share(PLAIN_KINDS) >= GOOD_SHARE and self.sees_shape and self.blindness is None

    @property
    def blindness(self) -> str | None:
        """What shows that the model is blind, or None if it is not."""
        if faults := [finding.fault for finding in self.good if all(each.fault for each in self.good)]:
            return f"could not inspect good images ({faults[0]})"
        if self.share(["gross defect"]) < LEAST_SHARE_OF_GROSS:
            return "found only {} of {} gross painted defects".format(*self.count(["gross defect"]))
        if self.share(PLAIN_KINDS) < LEAST_SHARE:
            return "found only {} of {} painted defects that are plain to the eye".format(*self.count(PLAIN_KINDS))
        return None

    @property
    def smallest(self) -> PaintedDefect | None:
        """A speck or spot of the smallest size at which most were found; failing that, the smallest defect found."""
        spots = [outcome for outcome in self.outcomes if outcome.defect.kind in ("speck", "spot")]
        usual = [
            spot
            for spot in spots
            if sum(1 if other.found else -1 for other in spots if other.defect.size == spot.defect.size) > 0
        ]
        found = [outcome.defect for outcome in usual or self.outcomes if outcome.found]
        return min(found, key=lambda defect: defect.size, default=None)


def run_trial(detector: Detector, images: Sequence[Pixels], defects: Sequence[PaintedDefect]) -> Trial:
    """Inspect `images`, which are at the detector's bit depth, and then each of `defects` on its image."""
    good, seconds = [], []
    for image in images:
        began = perf_counter()
        good.append(detector.inspect(image, detector.bit_depth_))
        seconds.append(perf_counter() - began)
    # An image that the model refuses shows nothing about the defects on it.
    usable = [index for index, finding in enumerate(good) if finding.fault is None] or list(range(len(images)))

    def outcome(defect: PaintedDefect) -> Outcome:
        before, after = good[defect.image], detector.inspect(defect.on(images), detector.bit_depth_)
        boxed = _is_boxed(defect, [region for region in after.regions if not _is_among(region, before.regions)])
        return Outcome(defect, after, before.fault is None and (boxed or after.fault is not None))

    outcomes = map_on_threads(outcome, [defect for defect in defects if defect.image in usable])
    return Trial(detector.name, good, outcomes, min(seconds[index] for index in usable))


def _is_among(region: Region, others: Sequence[Region]) -> bool:
    return any(region[:4] == other[:4] for other in others)


def _is_boxed(defect: PaintedDefect, regions: Sequence[Region]) -> bool:
    x, y, width, height = defect.box
    margin = max(_MARGIN, defect.size // 2)

    def overlap(start: int, length: int, own_start: int, own_length: int) -> int:
        return max(min(start + length, own_start + own_length + margin) - max(start, own_start - margin), 0)

    return any(
        overlap(box.x, box.width, x, width) * overlap(box.y, box.height, y, height)
        >= _ON_TARGET * box.width * box.height
        for box in regions
    )
