"""Learns the exceptions and the defect score from examples, for any detector."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from numpy.typing import NDArray

from inspector_models.area import Rectangle
from inspector_models.boxes.shapes import Region
from inspector_models.crops import cut_crop
from inspector_models.detector import Detector, Tuning
from inspector_models.kernels import Pixels
from inspector_models.pixels import with_channels
from inspector_models.teaching.alarm_features import alarm_features, looks_like_a_crack
from inspector_models.teaching.causes import cause_of, laid_into, peak_in
from inspector_models.teaching.cells import Cells
from inspector_models.teaching.defect_score import ENOUGH_IMAGES, DefectScore, TaughtImage
from inspector_models.teaching.examples import Example, overlap
from inspector_models.teaching.exceptions import (
    NO_SCORE,
    RECURRING,
    Alarm,
    Exceptions,
    alike_counts,
    far_stronger,
    stands_out,
)
from inspector_models.teaching.taught import FrameCorrections, Taught, alarm_of

SENSITIVITIES = (1.0, 1.2, 1.5)  # at which a dismissed alarm is outlined again; its box grows with them
OUTSIDE = "its marks lie outside the inspected area"
_NO_ALARM = 0.9  # the score of a marked box that the detector does not draw, or draws far larger
# A crop in a good frame shows nothing under the first score. Under the second, it alarmed at a raised sensitivity.
_LEAST_CROP_SCORE, _FAINT_CROP_SCORE = 0.4, 0.8
_CROP_TRIALS = 4  # good frames; the seam around a crop raises its score, so the lowest counts
_BACKGROUND = 1 / 3  # of the material's brightness; a darker crop has no score to compare with others
_MAX_GOOD_IMAGES = 40
# Shares of good frames that the defect score may flag: with enough marked images, and with fewer.
_MAX_ALARMS, _MAX_ALARMS_UNSURE = 0.05, 0.01
_ADDED_ALARMS = 0.25  # of a calibrated false-alarm rate, that the defect score may add
_SAME_ALARM, _MOST_GROWTH = 0.5, 4  # a box is a marked one if they overlap so much, and its crop is not far larger


class Note(NamedTuple):
    source: str
    reason: str


class Marked(NamedTuple):
    """One dismissal or defect: a box in a frame, or all of an example that has no boxes."""

    example: Example
    box: Rectangle | None
    is_crack: bool  # by its shape, which must be long if only a raised sensitivity flags it
    alarms: list[Alarm]  # the box as it was marked, then as the detector draws it
    score: float  # of the detector in the box: 0 where it measures nothing, and rough for a crop

    @property
    def name(self) -> str:
        several = self.box and len(self.example.boxes) > 1
        return (
            f"{self.example.source} (at {self.box[0]},{self.box[1]})" if self.box and several else self.example.source
        )


@dataclass(slots=True)
class Teaching:
    """A taught detector, and what there is to say of its examples."""

    detector: Detector
    dismissals: list[Marked] = field(default_factory=list)  # that became exceptions
    left_out: list[Note] = field(default_factory=list)
    contradictions: list[Note] = field(default_factory=list)  # defects that an exception passes


def teach(detector: Detector, examples: Sequence[Example], *, force: bool = False) -> Teaching:
    """A copy of `detector` that has learnt `examples`, in place of any earlier ones. It keeps them all.

    A dismissal that seems to be a mistake is left out, unless `force` is set or was set when it was first taught.
    """
    result = Teaching(taught := copy(detector))
    examples = [example.insisted_on() if force else example for example in examples]
    taught.take_teaching(Taught(), examples)
    defects = [example for example in examples if not example.dismissed]
    score = _learn_defects(taught, defects, result.left_out)
    taught.take_teaching(Taught(score), examples)

    dismissed = [each for example in examples if example.dismissed for each in _marked(taught, example, SENSITIVITIES)]
    if not detector.takes_crops:
        why = f"it is a crop, and the {detector.name} detector needs the whole frame"
        result.left_out += [Note(each.source, why) for each in examples if not each.whole]
    mistakes = _mistakes(dismissed)
    result.left_out += [Note(dismissed[index].name, reason) for index, reason in mistakes.items()]
    result.dismissals = [each for index, each in enumerate(dismissed) if index not in mistakes]
    if alarms := _numbered(result.dismissals):
        known = [each for example in defects for each in _marked(taught, example, SENSITIVITIES[:1])]
        exceptions = Exceptions.fit(alarms, [alarm for defect in known for alarm in defect.alarms])
        taught.take_teaching(Taught(score, exceptions), examples)
        for defect in known:
            passing = [exceptions.passed_by(alarm) for alarm in defect.alarms[1:] or defect.alarms]
            if passing[0] is not None and None not in passing:
                dismissal = result.dismissals[alarms[passing[0]].dismissal].name
                result.contradictions.append(Note(defect.name, f"it is like the dismissed alarm {dismissal}"))
    return result


def _numbered(dismissals: Sequence[Marked]) -> list[Alarm]:
    return [alarm._replace(dismissal=index) for index, each in enumerate(dismissals) for alarm in each.alarms]


def _marked(detector: Detector, example: Example, sensitivities: Sequence[float]) -> Iterator[Marked]:
    pixels, depth = with_channels(example.pixels(), detector.colour_), detector.bit_depth_
    if not example.whole:
        yield from [_marked_crop(detector, example, pixels)] if detector.takes_crops else []
        return
    recorder = _Recorder(detector.taught_)
    findings = [detector.inspect(pixels, depth, Tuning(value), corrections=recorder) for value in sensitivities]
    found = {region[:4]: region for each in findings for region in each.regions}
    cells, (pixels, depth) = recorder.cells(), recorder.seen or (pixels, depth)
    for box in example.boxes or list(found):
        crop = cut_crop(pixels, *box)
        alarms = [
            alarm_of(region, pixels, depth, cells)
            for own, region in found.items()
            if overlap(own, box) >= _SAME_ALARM and cut_crop(pixels, *own).size <= _MOST_GROWTH * crop.size
        ]
        first = Alarm(alarm_features(crop, depth), max((alarm.score for alarm in alarms), default=_NO_ALARM))
        if cells and not example.dismissed:  # however it is found, no dismissal may pass its cause
            first = first._replace(cause=cause_of(cells, box, _LEAST_CROP_SCORE))
        score = first.score if alarms else peak_in(cells, box) if cells else 0
        yield Marked(example, box, looks_like_a_crack(crop, depth, long=first.score < 1), [first, *alarms], score)


def _marked_crop(detector: Detector, example: Example, crop: NDArray[Any]) -> Marked:
    """A crop is measured in the middle of a good frame. That shows its cause, but only roughly its score."""
    depth = detector.bit_depth_
    frames = detector.samples(_CROP_TRIALS)
    laid = (laid_into(frame, crop, depth) for frame in frames)
    measured = [(cells, box) for frame, box in laid if isinstance(cells := _cells(detector, frame), Cells)]
    peaks = [peak_in(*each) for each in measured]
    cause = cause_of(*measured[0], _LEAST_CROP_SCORE) if measured and not looks_like_a_crack(crop, depth) else None
    is_faint = bool(peaks) and peaks[0] < _FAINT_CROP_SCORE
    score = min(peaks, default=0) if crop.mean() > _BACKGROUND * frames[0].mean() else 0
    alarm = Alarm(alarm_features(crop, depth), NO_SCORE if example.dismissed else 1, cause, rough_score=score)
    return Marked(example, None, looks_like_a_crack(crop, depth, long=is_faint), [alarm], score)


def _mistakes(dismissals: Sequence[Marked]) -> dict[int, str]:
    """The dismissals that seem to be real defects, and why. One that recurs is believed."""
    firsts = [each.alarms[0]._replace(dismissal=index) for index, each in enumerate(dismissals)]
    mistakes = dict.fromkeys(stands_out(firsts), "it was dismissed, but is a strong mark unlike the other dismissals")
    strongest = far_stronger([each.score for each in dismissals], [each.box is None for each in dismissals])
    for index, alike in enumerate(alike_counts(firsts)):
        if alike < RECURRING and index in strongest:
            mistakes[index] = "it was dismissed, but scores far higher than the other dismissals"
        if alike < RECURRING and dismissals[index].is_crack:
            mistakes[index] = "it was dismissed, but looks like a crack"
    advice = "It passes once more like it are dismissed, or with `train --force`"
    return {index: f"{why}. {advice}" for index, why in mistakes.items() if not dismissals[index].example.insisted}


class _Recorder(FrameCorrections):
    """Keeps what a detector hands to its corrections."""

    seen: tuple[Pixels, int] | None = None

    def keep(self, regions: tuple[Region, ...], pixels: Pixels, bit_depth: int) -> tuple[Region, ...]:
        self.seen = pixels, bit_depth
        return regions


def _cells(detector: Detector, pixels: NDArray[Any]) -> Cells | str:
    """What the detector measures in a frame, or why it measures nothing."""
    recorder = _Recorder(Taught())
    finding = detector.inspect(pixels, detector.bit_depth_, corrections=recorder)
    return recorder.cells() or str(finding.fault)


def _learn_defects(detector: Detector, defects: Sequence[Example], left_out: list[Note]) -> DefectScore | None:
    taught_images: list[TaughtImage] = []
    for group, example in enumerate(defects):
        if not example.whole:
            why = "it is a crop: no exception may pass it, but only whole frames teach"
            left_out += [Note(example.source, why)] if detector.takes_crops else []
        elif isinstance(cells := _cells(detector, pixels := example.pixels()), str):
            left_out.append(Note(example.source, f"it cannot be inspected: {cells}"))
        elif not len((taught := TaughtImage.of_defect(cells, example.boxes, group)).marked):
            left_out.append(Note(example.source, OUTSIDE))
        else:
            taught_images += [taught, *_mirrored(detector, pixels, example.boxes, group)]
    if not taught_images:
        return None
    samples = detector.samples()
    measured = (_cells(detector, image) for image in samples[:: -(-len(samples) // _MAX_GOOD_IMAGES)])
    rate = detector.facts()["false_alarm_rate"] * _ADDED_ALARMS if detector.calibrated_ else 1
    marked = sum(example.whole and bool(example.boxes) for example in defects)
    rate = min(rate, _MAX_ALARMS if marked >= ENOUGH_IMAGES else _MAX_ALARMS_UNSURE)
    good = [cells for cells in measured if isinstance(cells, Cells)]
    return DefectScore.fit(good, taught_images, rate, detector.usual_score())


def _mirrored(
    detector: Detector, pixels: NDArray[Any], boxes: Sequence[Rectangle], group: int
) -> Iterator[TaughtImage]:
    """The cells of an image's mirror image, for a detector that has many features to weigh."""
    if not detector.learns_from_mirror_images or detector.area.has_area:
        return
    moved = [(x, len(pixels) - y - height, width, height) for x, y, width, height in boxes]
    if isinstance(cells := _cells(detector, pixels[::-1]), Cells):
        yield TaughtImage.of_defect(cells, moved, group)
