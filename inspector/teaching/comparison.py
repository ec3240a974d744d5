"""Runs the old and the new model over all that was taught, over painted defects, and over good images."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from typing import NamedTuple

from inspector.training.choosing import MAX_HELD_OUT, paint_for
from inspector.training.trial import run_trial
from inspector_drivers.pixels import Pixels
from inspector_models.detector import Detector, Tuning
from inspector_models.pixels import with_channels
from inspector_models.teaching.examples import Example, overlap
from inspector_models.teaching.learning import OUTSIDE, SENSITIVITIES, Marked, Note, Teaching

# An exception is meant to pass what is like it, so a few painted defects may go. They are still named.
_MOST_PAINTED_LOST, _MOST_GOOD_LOST = 0.2, 0.15
_MOST_GOOD_IMAGES = 20
_NEAR = 16  # pixels by which a box may miss a mark, as in `evaluate`


class Check(NamedTuple):
    """How many of `total` cases each model gets right."""

    name: str
    total: int
    old: int
    new: int


@dataclass(slots=True)
class Comparison:
    checks: list[Check] = field(default_factory=list)
    missed: list[Note] = field(default_factory=list)  # by the new model
    causes: list[str] = field(default_factory=list)  # why the new model is worse; none if it is not

    def count(self, name: str, results: Iterable[Sequence[bool]]) -> Check:
        """Add a check, from whether the old and the new model are right in each case."""
        pairs = list(results)
        check = Check(name, len(pairs), sum(old for old, _ in pairs), sum(new for _, new in pairs))
        self.checks += [check] if pairs else []
        return check


def compare(old: Detector, teaching: Teaching) -> Comparison:
    """The new model is worse if it passes a taught defect that was found, many painted ones, or few good images."""
    result, models = Comparison(), (old, teaching.detector)
    result.count("dismissed alarms that pass", _passing(models, teaching.dismissals))
    _compare_defects(result, models, teaching)
    samples = old.samples()
    _compare_painted(result, models, samples[:: -(-len(samples) // MAX_HELD_OUT)])
    good = samples[:: -(-len(samples) // _MOST_GOOD_IMAGES)]
    findings = ([model.inspect(image, old.bit_depth_) for model in models] for image in good)
    check = result.count("good images that pass", ([not (f.regions or f.fault) for f in pair] for pair in findings))
    if check.old - check.new > _MOST_GOOD_LOST * check.total:
        result.causes.append(f"only {check.new} of {check.total} good images pass, and {check.old} did")
    return result


def _passing(models: Sequence[Detector], dismissals: Sequence[Marked]) -> Iterator[Sequence[bool]]:
    """For each dismissal, whether each model passes it. The dismissals in one frame share its inspections."""
    for example, own in groupby(dismissals, lambda dismissal: dismissal.example):
        pixels, marked = example.pixels(), list(own)
        yield from zip(*(_passes(model, pixels, marked) for model in models), strict=True)


def _passes(model: Detector, pixels: Pixels, dismissals: Sequence[Marked]) -> Iterator[bool]:
    """A frame is inspected at a sensitivity at which it alarmed. A crop has only the exceptions to go by."""
    inspected_at = cache(lambda sensitivity: model.inspect(pixels, model.bit_depth_, Tuning(sensitivity)))
    for dismissal in dismissals:
        box, alarm = dismissal.box, dismissal.alarms[0]
        if box is None:
            exceptions = model.taught_.exceptions
            yield exceptions is not None and exceptions.passed_by(alarm) is not None
        else:
            finding = inspected_at(next((each for each in SENSITIVITIES if each * alarm.score >= 1), SENSITIVITIES[-1]))
            yield finding.fault is None and not any(overlap(region[:4], box) for region in finding.regions)


def _found(model: Detector, example: Example, pixels: Pixels) -> list[bool]:
    """For each mark, whether it is boxed or its frame is held back. With no marks, any box counts."""
    finding = model.inspect(pixels, model.bit_depth_)
    marks = example.boxes or [(0, 0, pixels.shape[1], pixels.shape[0])]
    grown = [(x - _NEAR, y - _NEAR, width + 2 * _NEAR, height + 2 * _NEAR) for x, y, width, height in marks]
    return [bool(finding.fault) or any(overlap(region[:4], mark) for region in finding.regions) for mark in grown]


def _compare_defects(result: Comparison, models: Sequence[Detector], teaching: Teaching) -> None:
    pairs, lost, unlearnt = [], list(teaching.contradictions), []
    # A region or a mask may leave a taught defect outside. That is meant, and the defect is named as left out.
    excluded = {source for source, why in teaching.left_out if why == OUTSIDE and teaching.detector.area.has_area}
    for example in [each for each in teaching.detector.examples() if each.whole and not each.dismissed]:
        pixels = example.pixels()
        pairs += (own := list(zip(*(_found(model, example, pixels) for model in models), strict=True)))
        if example.source in excluded or any(
            note.source.startswith(example.source) for note in teaching.contradictions
        ):
            continue
        if any(before and not after for before, after in own):
            lost.append(Note(example.source, "the old model finds this taught defect"))
        elif not any(after for _, after in own):
            unlearnt.append(Note(example.source, "it is too like good material; the old model misses it too"))
    result.count("taught defects found", pairs)
    result.missed += lost + unlearnt
    result.causes += [f"it would miss {note.source}: {note.reason}" for note in lost]


def _compare_painted(result: Comparison, models: Sequence[Detector], samples: Sequence[Pixels]) -> None:
    images = [with_channels(image, models[1].colour_) for image in samples]
    defects = paint_for(models[1], images)
    old, new = ({id(each.defect) for each in run_trial(m, images, defects).outcomes if each.found} for m in models)
    check = result.count("painted defects found", ((id(each) in old, id(each) in new) for each in defects))
    lost = [each for each in defects if id(each) in old - new]
    names = [f"a painted {each.kind} of {each.size} pixels" for each in lost]
    result.missed += [Note(name, "the old model finds it") for name in dict.fromkeys(names)]
    if check.old - check.new > _MOST_PAINTED_LOST * check.old:
        result.causes.append(f"it finds {check.new} of {check.total} painted defects, and the old one {check.old}")
