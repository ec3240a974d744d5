"""Chooses the detector for a material: the quickest one that finds defects painted on held-out good images."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from inspector.errors import InspectorError
from inspector.training.painted import PaintedDefect, paint_defects
from inspector.training.trial import Trial, run_trial
from inspector_drivers.pixels import Pixels
from inspector_models.detector import MIN_IMAGES, Detector, Tuning, check_image_count, create_detector
from inspector_models.errors import ModelError
from inspector_models.pixels import with_channels

MAX_HELD_OUT, HELD_OUT_SHARE = 4, 0.2


class Candidate(NamedTuple):
    """How a detector is compared with the others, and how it is calibrated where no false-alarm rate is named."""

    handicap: float  # the share of the painted defects that it must find in addition, to make up for its slowness
    rate: float  # the threshold rises to hold this one
    frames: int  # that are scored, at most
    always_tried: bool = False  # even where a quicker one sees well


# In order of speed. The texture detector passes a missing motif, so prints win a near tie; plain webs rule them out.
# Parts vary more than webs do, so on them a rarer alarm would cost many defects.
CANDIDATES = {
    "texture": Candidate(handicap=0, rate=0.002, frames=1000),
    "prints": Candidate(handicap=-0.05, rate=0.002, frames=1000, always_tried=True),
    "appearance": Candidate(handicap=0.1, rate=0.05, frames=60),
}


@dataclass(frozen=True, slots=True)
class TrainingOptions:
    """As the flags of `train`."""

    detector: str | None = None  # None to choose
    force: bool = False  # keep a model even if it is blind
    weights: Path | None = None  # the folder of the appearance detector's network; None to download it

    def __post_init__(self) -> None:
        if self.detector is not None and self.detector not in CANDIDATES:
            raise InspectorError(f"there is no detector {self.detector!r}; there are: {', '.join(CANDIDATES)}")
        if self.weights is not None and not self.weights.exists():
            raise InspectorError(f"the network's weights are not at {self.weights}: no such folder")


@dataclass(slots=True)
class Choice:
    """What was tried on a material, and with what result."""

    named: bool  # whether the user, or an earlier model, named the detector
    tested: list[int] = field(default_factory=list)  # the indices of the good images that were painted
    held_out: bool = True  # False where there were too few images to leave any out
    images: list[Pixels] = field(default_factory=list)  # those images
    defects: list[PaintedDefect] = field(default_factory=list)
    trials: dict[str, Trial] = field(default_factory=dict)  # by detector
    errors: dict[str, ModelError] = field(default_factory=dict)  # of the detectors that could not be fitted

    @property
    def best(self) -> Trial:
        """The trial with most found, less the handicap. A detector that is blind, or blind to shape, comes last."""

        def merit(trial: Trial) -> tuple[bool, bool, float]:
            return trial.blindness is None, trial.sees_shape, trial.share() - CANDIDATES[trial.detector].handicap

        return max(self.trials.values(), key=merit)


def choose(
    images: Sequence[Pixels],
    bit_depth: int,
    area: Tuning | None,
    options: TrainingOptions,
    earlier: Detector | None = None,
    tell: Callable[[str], object] = lambda _step: None,
) -> tuple[Detector, Choice]:
    """The best detector, fitted on all of `images`, and the trials that show it. It may still be blind.

    Each candidate is fitted without a few of the images, and tested on those. A slow one is tried only if no
    quicker one sees well. An `earlier` model keeps its detector, unless that was texture, which may be blind.
    """
    check_image_count(len(images))
    named = options.detector or (earlier.name if earlier and earlier.name != "texture" else None)
    fitter, choice = _Fitter(bit_depth, area, options.weights, earlier), Choice(named is not None)
    whole: dict[str, Detector] = {}
    for name in [named] if named else CANDIDATES:
        if not CANDIDATES[name].always_tried and any(trial.sees_well for trial in choice.trials.values()):
            break
        tell(f"Trying the {name} detector")
        try:
            if not choice.tested:
                whole[name] = fitter.fit(name, images)
                _paint(choice, whole[name], images)
            others = [image for index, image in enumerate(images) if not (choice.held_out and index in choice.tested)]
            tried = whole[name] if name in whole and not choice.held_out else fitter.fit(name, others)
        except ModelError as error:
            if name == "texture" and not _shows_part(images, bit_depth):
                raise  # a web that is black or saturated, which no other detector could inspect
            choice.errors[name] = error
            continue
        choice.trials[name] = run_trial(tried, choice.images, choice.defects)
    while choice.trials:
        name = choice.best.detector
        tell(f"Fitting the {name} detector")
        try:
            return whole.get(name) or fitter.fit(name, images), choice
        except ModelError as error:  # the held-out images can tip the balance, as to whether there is a print
            choice.errors[name] = error
            del choice.trials[name]
    raise next(iter(choice.errors.values()))


def _shows_part(images: Sequence[Pixels], bit_depth: int) -> bool:
    """Whether the material has edges all round. What lies within them may then be only a hole in the part."""
    from inspector_models.texture.material.layout import Layout

    return all(Layout.fit(images[:MIN_IMAGES], bit_depth).searched)


def _paint(choice: Choice, detector: Detector, images: Sequence[Pixels]) -> None:
    """Pick the images to test on, and paint them. `detector` says which images are sound, and where the material is."""
    usual = sorted(image.size for image in images)[-MIN_IMAGES]
    frames = [index for index, image in enumerate(images) if 2 * image.size >= usual]
    sound = [index for index in frames if index not in detector.suspects_] or frames
    spare = min(MAX_HELD_OUT, round(HELD_OUT_SHARE * len(frames)), len(frames) - MIN_IMAGES)
    count = min(spare or MAX_HELD_OUT, len(sound))
    choice.held_out = spare > 0
    choice.tested = [sound[len(sound) * (2 * step + 1) // (2 * count)] for step in range(count)]
    choice.images = [with_channels(images[index], detector.colour_) for index in choice.tested]
    choice.defects = paint_for(detector, choice.images)


def paint_for(detector: Detector, images: Sequence[Pixels]) -> list[PaintedDefect]:
    """Defects on the material that `detector` finds in `images`, which are at its bit depth."""
    inspected = [detector.inspect(image, detector.bit_depth_).inspected for image in images]
    return paint_defects(images, detector.bit_depth_, inspected, chosen_by_user=detector.area.has_area)


class _Fitter:
    """Fits detectors. The appearance detector's network is prepared once, or taken from an earlier model."""

    def __init__(self, bit_depth: int, area: Tuning | None, weights: Path | None, earlier: Detector | None) -> None:
        self._bit_depth, self._area = bit_depth, area
        self._settings: dict[str, dict[str, Any]] = {"appearance": {"weights": weights, "known": {}}}
        if earlier is not None and not earlier.outdated_:
            self._settings.setdefault(earlier.name, {}).update(earlier.reusable())

    def fit(self, name: str, images: Sequence[Pixels]) -> Detector:
        detector = create_detector(name, self._area, **self._settings.get(name, {})).fit(images, self._bit_depth)
        self._settings.setdefault(name, {}).update(detector.reusable())
        return detector
