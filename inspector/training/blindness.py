"""Refuses to make a blind model, and warns when one is loaded."""

import warnings
from os import PathLike
from pathlib import Path

from inspector.training.choosing import Choice, paint_for
from inspector.training.trial import run_trial
from inspector_models.detector import Detector
from inspector_models.errors import ModelError

_IMAGES_ON_LOADING = 2


class BlindModelWarning(UserWarning):
    """A model misses gross defects, so its verdict `good` means little."""


def refusal(choice: Choice, calibrated: bool = False) -> ModelError:
    """The error for a blind model: the cause, and the way out."""
    causes = [f"the {name} detector {trial.blindness}" for name, trial in choice.trials.items() if trial.blindness]
    if calibrated:
        advice = "The good run raised its threshold: allow more false alarms, or take the defects out of the good run"
    elif (error := choice.errors.get("appearance")) is not None:
        advice = f"The appearance detector, which is for parts and lively surfaces, could not be tried: {error}"
    elif choice.named:
        advice = "Train on the images with no detector named, so that the others are tried too"
    else:
        advice = "Check that the images show one good material, sharp and well lit, or train on a region of it"
    return ModelError(
        f"the model would pass defective material, so none is made: {', and '.join(causes)}. {advice}. "
        "`train --report FILE` shows the misses, and `train --force` writes the model anyway"
    )


def load_checked(path: str | PathLike[str]) -> Detector:
    """Load a model, with a `BlindModelWarning` if it is blind. Format 1 records no test, so it gets one here."""
    detector = Detector.load(Path(path))
    if detector.format_ == 1:
        detector.blindness_ = _test(detector)
    if detector.blindness_:
        warnings.warn(blind_model_text(path, detector.blindness_), BlindModelWarning, stacklevel=2)
    return detector


def blind_model_text(path: object, blindness: str) -> str:
    advice = "Train again, with the model as the source: inspector train OLD.model -o NEW.model"
    return f"the model {path} is blind, and will pass defective material: it {blindness}. {advice}"


def _test(detector: Detector) -> str | None:
    """Test on a few of the model's own images. One defect of each kind is enough to clear most models."""
    images = detector.samples(_IMAGES_ON_LOADING)
    if not images:
        return None
    defects = paint_for(detector, images)
    one_of_each = list({defect.kind: defect for defect in defects}.values())
    if run_trial(detector, images, one_of_each).sees_well:
        return None
    return run_trial(detector, images, defects).blindness
