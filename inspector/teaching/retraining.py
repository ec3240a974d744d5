"""From all that `train` is given to a model: good frames, earlier models, dismissed alarms and marked defects."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from inspector.dataset.folders import MarkedFolder
from inspector.errors import InspectorError
from inspector.teaching.comparison import Comparison, compare
from inspector.teaching.examples import (
    ExampleReader,
    defect_folders,
    holds_dismissals,
    refuse_marked_defects,
    refuse_whole_export,
)
from inspector.training import summary
from inspector.training.choosing import TrainingOptions
from inspector.training.crops import CropFinder
from inspector.training.learning import Frames, TrainingResult, calibrate, check_rate, learn
from inspector.training.sources import Progress, Spec, is_model, no_progress, reader
from inspector_drivers.frames import Frame, Loss
from inspector_drivers.options import SourceOptions
from inspector_models.crops import whole_frames
from inspector_models.detector import Detector, Tuning
from inspector_models.errors import ModelError
from inspector_models.teaching.examples import combined
from inspector_models.teaching.learning import Note, teach


@dataclass(slots=True)
class Retraining:
    """A model, and what there is to say about how it was made."""

    detector: Detector
    trained: TrainingResult | None  # None where good material was not learnt again
    comparison: Comparison = field(default_factory=Comparison)  # with the earlier model, or else with the untaught one
    left_out: list[Note] = field(default_factory=list)
    losses: list[Loss] = field(default_factory=list)

    @property
    def worse(self) -> bool:
        return bool(self.comparison.causes)

    def checked(self, force: bool = False) -> Detector:
        """The detector. Raises ModelError if it is blind or worse than the old one, unless `force` is set."""
        if self.trained:
            self.trained.checked(force)
        if self.worse and not force:
            raise ModelError(
                f"the new model is worse, so none is made: {'; '.join(self.comparison.causes)}. "
                "Correct or remove the wrong examples, or write it anyway with --force"
            )
        return self.detector

    def facts(self) -> dict[str, Any]:
        """What `train --json` prints."""
        detector, examples = self.detector, self.detector.examples()
        score, own = detector.taught_.defect_score, {"detector": detector.name, **detector.facts()}
        return {
            **(summary.facts(self.trained) if self.trained else own),
            "model": detector.hash_,
            "unreadable": [{"source": loss.source, "reason": loss.reason} for loss in self.losses],
            "dismissals": sum(len(each.boxes) or 1 for each in examples if each.dismissed),
            "defect_images": sum(not each.dismissed for each in examples),
            "added_false_alarm_rate": score.false_alarm_rate if score else 0,
            "worse": self.worse,
            "checks": [check._asdict() for check in self.comparison.checks],
            "missed": [note._asdict() for note in self.comparison.missed],
            "left_out": [note._asdict() for note in self.left_out],
        }

    def sentences(self) -> Iterator[str]:
        """What `train` prints."""
        said = self.facts()
        if self.trained:
            yield from summary.sentences(self.trained)
        else:
            yield f"Kept what the {said['detector']} detector has learnt of good material, and its threshold."
        if said["dismissals"] or said["defect_images"]:
            yield "In the model: dismissed alarms {dismissals}, images of defects {defect_images}.".format(**said)
        if bare := [each for each in self.detector.examples() if each.whole and not (each.dismissed or each.boxes)]:
            yield f"Images of defects for which no marks were found: {len(bare)}, such as {bare[-1].source}."
        if added := said["added_false_alarm_rate"]:
            yield f"Taught defects may add a false alarm on about 1 good frame in {float(f'{1 / added:.2g}'):,.0f}."
        yield from (f"Left out {source}: {reason}." for source, reason in self.left_out)
        for name, total, old, new in self.comparison.checks:
            yield f"{name.capitalize()}: {new} of {total} (before: {old})."
        yield from (f"The new model misses {source}: {reason}." for source, reason in self.comparison.missed)


def train_and_teach(
    specs: Sequence[Spec],
    defects: Sequence[Path] = (),
    options: SourceOptions | None = None,
    area: Tuning | None = None,
    false_alarm_rate: float | None = None,
    training: TrainingOptions | None = None,
    progress: Progress = no_progress,
    tell: Callable[[str], object] = lambda _step: None,
) -> Retraining:
    """Take the result with `Retraining.checked`.

    A model among `specs` stands for the good images and the examples that it keeps. Where it gets only new examples,
    good material is not learnt again, so nothing else about it changes.
    """
    check_rate(false_alarm_rate)
    for spec in specs:
        refuse_whole_export(spec)
    options, training, of_defects = options or SourceOptions(), training or TrainingOptions(), defect_folders(defects)
    earlier = [Detector.load(os.fspath(spec), for_training=True) for spec in specs if is_model(spec)]
    dismissed = [MarkedFolder(Path(spec)) for spec in specs if holds_dismissals(spec)]
    good = [spec for spec in specs if not is_model(spec) and not holds_dismissals(spec)]
    if not training.force:
        refuse_marked_defects(good)
    read = reader(good, options, progress)
    samples = earlier[0].samples() if earlier else []
    finder = CropFinder([image.shape for image in samples])
    first, rest = _until_a_frame(finder.frames(read("Reading")))

    has_area = area is not None and area.has_area
    changes = has_area or false_alarm_rate or training.detector or any(isinstance(each, Frame) for each in first)
    # A model that holds crops among its good images was loosened for them, and is learnt again without.
    is_sound = len(earlier) == 1 and not earlier[0].outdated_ and len(whole_frames(samples)) == len(samples)
    if is_sound and not changes and (finder.crops or dismissed or of_defects):
        result = Retraining(earlier[0], None, losses=[each for each in first if isinstance(each, Loss)])
        crops = finder.crops
    else:
        trained = learn(
            chain(first, rest), earlier[0].area if earlier and not has_area else area, earlier, training, tell
        )
        crops = trained.crops + finder.crops
        calibrate(trained, lambda: finder.frames(read("Setting the threshold")), false_alarm_rate)
        result = Retraining(trained.detector, trained, losses=list(trained.losses))

    added = ExampleReader(result.detector)
    added.add_crops(crops)
    added.read(dismissed, options.bit_depth, dismissed=True)
    added.read(of_defects, options.bit_depth, dismissed=False)
    return teach_and_compare(result, earlier, added, training.force, tell)


def teach_and_compare(
    result: Retraining,
    earlier: Sequence[Detector],
    added: ExampleReader,
    force: bool = False,
    tell: Callable[[str], object] = lambda _step: None,
) -> Retraining:
    """Teach `result` the examples of the `earlier` models and the `added` ones, and compare it with the first model."""
    if any(model.examples() and model.bit_depth_ != result.detector.bit_depth_ for model in earlier):
        raise InspectorError("the taught models have different bit depths, and cannot be joined")
    kept = [example for model in earlier for example in model.examples()]
    examples = combined(kept, added.examples, added.taken_back)
    result.left_out, result.losses = added.left_out, result.losses + added.losses
    if examples or earlier:
        tell("Learning what was taught")
        teaching = teach(result.detector, examples, force=force)
        tell("Comparing the old model with the new")
        result.comparison = compare(earlier[0] if earlier and not earlier[0].outdated_ else result.detector, teaching)
        result.detector, result.left_out = teaching.detector, result.left_out + teaching.left_out
    return result


def retrain(
    model: Path, dismissed: Sequence[Path] = (), defects: Sequence[Path] = (), *, force: bool = False
) -> Retraining:
    """Teach a model the reviews in these folders. Nothing is written: save the `detector`, unless it is `worse`."""
    if not is_model(model):
        Detector.load(model)  # which says what is wrong with it
    return train_and_teach([model, *dismissed], defects, training=TrainingOptions(force=force))


def _until_a_frame(images: Frames) -> tuple[list[Frame | Loss], Frames]:
    """`images` up to the first that could be read, and the rest."""
    rest, first = iter(images), list[Frame | Loss]()
    for taken in rest:
        first.append(taken)
        if isinstance(taken, Frame):
            break
    return first, rest
