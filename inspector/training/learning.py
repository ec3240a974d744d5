"""From frames of good material to a calibrated detector."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from heapq import nlargest
from itertools import islice
from operator import itemgetter

from inspector.errors import InspectorError
from inspector.pipeline.inspection import Inspector
from inspector.pipeline.parallel import map_frames
from inspector.training.blindness import refusal
from inspector.training.choosing import CANDIDATES, Choice, TrainingOptions, choose
from inspector.training.crops import CropFinder
from inspector.training.preparing import prepare, without_copies
from inspector.training.sampling import Sample
from inspector.training.trial import run_trial
from inspector_drivers.frames import Frame, Loss
from inspector_models.detector import Detector, Tuning
from inspector_models.errors import ModelError

Frames = Iterable[Frame | Loss]

MIN_CALIBRATION = 30  # frames besides those fitted on
NEAREST_KEPT = 6  # good frames with the highest scores, for the report
MAX_EXTRAPOLATION = 100  # a rate of 1 in N needs N / 100 frames


@dataclass(slots=True)
class TrainingResult:
    """A detector, and what there is to say about how it was learnt."""

    detector: Detector
    frames: list[Frame]  # that were offered for fitting; `detector.suspects_` indexes them
    seen: int
    choice: Choice
    losses: list[Loss] = field(default_factory=list)
    crops: list[Frame] = field(default_factory=list)  # among the images; they are not learnt from
    copies: int = 0  # frames of the sample that were left out as copies of others
    calibrated_on: int = 0
    refused: int = 0  # frames of the calibration that could not be inspected
    nearest: list[Frame] = field(default_factory=list)  # the calibration's frames that scored highest
    blinded_by_calibration: bool = False

    def checked(self, force: bool = False) -> Detector:
        """The detector. Raises ModelError if it is blind, unless `force` is set."""
        if self.detector.blindness_ and not force:
            raise refusal(self.choice, self.blinded_by_calibration)
        return self.detector


def learn(
    frames: Frames,
    area: Tuning | None = None,
    earlier: Sequence[Detector] = (),
    options: TrainingOptions | None = None,
    tell: Callable[[str], object] = lambda _step: None,
) -> TrainingResult:
    """Choose a detector, and fit it on a sample from across `frames` and on the images that `earlier` models keep.

    It may be blind: take it with `TrainingResult.checked`. `tell` is called as each step begins.
    """
    sample, losses = Sample(), []
    for taken in frames:
        if isinstance(taken, Loss):
            losses.append(taken)
        else:
            sample.add(taken)
    kept = [
        Frame(image, model.bit_depth_, -1, source="an earlier model") for model in earlier for image in model.samples()
    ]
    trained = max((model.bit_depth_ for model in earlier), default=None)
    finder = CropFinder([frame.pixels.shape for frame in kept + sample.frames])
    whole = [frame for frame in finder.frames(kept + sample.frames) if isinstance(frame, Frame)]
    try:
        chosen, images, depth = prepare(whole, trained)
        detector, choice = choose(images, depth, area, options or TrainingOptions(), next(iter(earlier), None), tell)
    except ModelError as error:
        if not losses:
            raise
        unread = f"{len(losses)} could not be read, such as {losses[0].source}: {losses[0].reason}"
        raise ModelError(f"{error}; {unread}") from error
    detector.blindness_ = choice.best.blindness
    if earlier:
        detector.keep_calibration(earlier[0])
    seen = sample.seen + len(kept) - len(finder.crops)
    return TrainingResult(detector, chosen, seen, choice, losses, finder.crops, len(whole) - len(chosen))


def check_rate(rate: float | None) -> None:
    if rate is not None and not 0 < rate < 0.5:
        raise InspectorError(f"the false-alarm rate is a share of frames between 0 and 0.5, not {rate:g}")


def _check_run(result: TrainingResult, spare: int, rate: float | None) -> None:
    if rate is not None and spare < (needed := max(MIN_CALIBRATION, round(1 / rate / MAX_EXTRAPOLATION))):
        raise InspectorError(
            f"a false-alarm rate of {rate:g} needs a longer good run: at least {needed} different frames besides the "
            f"{len(result.frames)} that are fitted on, and there are {spare}. Take a longer source, or more --frames"
        )


def calibrate(result: TrainingResult, again: Callable[[], Frames], rate: float | None = None) -> None:
    """Set the threshold on the frames that were not fitted on; `again` reads the same source once more."""
    spare = result.seen - len(result.frames) - result.copies
    _check_run(result, spare, rate)
    if spare < MIN_CALIBRATION:
        return
    unasked = CANDIDATES[result.detector.name]
    stride = 1 if rate else -(-spare // unasked.frames)
    fitted = {frame.number for frame in result.frames + result.crops}
    unseen = (frame for frame in again() if isinstance(frame, Frame) and frame.number not in fitted)
    chosen = without_copies(islice(unseen, 0, None, stride), result.frames)
    results, nearest = _score(result.detector, chosen)
    scores = [score for score in results if score is not None]
    if len(results) < MIN_CALIBRATION and rate is None:
        return
    _check_run(result, len(results), rate)
    result.nearest = nearest
    result.calibrated_on, result.refused = len(scores), len(results) - len(scores)
    if len(scores) < len(results) / 2 or not scores:
        raise InspectorError(f"{result.refused} of {len(results)} frames are unlike the rest: train on one material")
    kept_rate = result.detector.facts()["false_alarm_rate"] if result.detector.calibrated_ else None
    result.detector.calibrate(scores, rate or kept_rate or unasked.rate, may_lower=rate is not None)
    _test_again(result)


def _score(detector: Detector, frames: Frames) -> tuple[list[float | None], list[Frame]]:
    """Each frame's score, or None if it cannot be inspected; and the few frames that scored highest."""
    inspector, scores, highest = Inspector(detector), [], list[tuple[float, Frame]]()

    def score_of(frame: Frame, previous: Frame | None) -> tuple[float | None, Frame]:
        return inspector.inspect(frame, previous).score, frame

    for scored in map_frames(score_of, frames, inspector.threads):
        if not isinstance(scored, Loss):
            score, frame = scored
            scores.append(score)
            if score is not None:
                highest = nlargest(NEAREST_KEPT, [*highest, (score, frame)], key=itemgetter(0))
    return scores, [frame for _, frame in highest]


def _test_again(result: TrainingResult) -> None:
    """Repeat the trial at the calibrated threshold, and keep the worse result: this model has seen the images."""
    choice, detector = result.choice, result.detector
    trial = run_trial(detector, choice.images, choice.defects)
    if detector.blindness_ is None and trial.share() < choice.trials[detector.name].share():
        choice.trials[detector.name], detector.blindness_ = trial, trial.blindness
        result.blinded_by_calibration = trial.blindness is not None


def train(frames: Frames, area: Tuning | None = None, options: TrainingOptions | None = None) -> Detector:
    """Learn from frames that can be read only once. Raises ModelError if the model would be blind."""
    return learn(frames, area, options=options).checked(bool(options and options.force))
