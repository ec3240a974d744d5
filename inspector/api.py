"""The Python API: what `train` and `inspect` do, on paths or on numpy arrays."""

import os
import warnings
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import numpy as np
from numpy.typing import NDArray

from inspector.calibration.mapping import Calibration
from inspector.errors import InspectorError
from inspector.feed.messages import FrameMessage, Gap, Message
from inspector.offline.local import inspect_here, messages_of
from inspector.offline.recordings import Inspected, find_recordings, inspect_frames
from inspector.pipeline.arrays import as_frames, is_one_image
from inspector.pipeline.inspection import Inspector
from inspector.pipeline.rules import parse_rules
from inspector.pipeline.tuning import Mask, make_tuning
from inspector.pipeline.verdict import Verdict, frame_message
from inspector.recipe.building import Recipe, with_geometry
from inspector.roll.grading import GradingRules
from inspector.tracking.geometry import Geometry
from inspector.training.blindness import load_checked
from inspector.training.choosing import TrainingOptions
from inspector_drivers.frames import Loss
from inspector_drivers.images import read_image
from inspector_drivers.opening import open_sources
from inspector_drivers.options import SourceOptions
from inspector_models.detector import Detector

if TYPE_CHECKING:
    from inspector_models.classifier import Classifier

PathLike = str | os.PathLike[str]
Images = PathLike | NDArray[Any] | Iterable[PathLike] | Iterable[NDArray[Any]]
Model = Detector | PathLike | None
Resolution = float | tuple[float, float] | None  # millimetres a pixel: one figure, or across and along


class Settings(TypedDict, total=False):
    """As the flags of the `inspect` command."""

    classifier: "Classifier | PathLike | None"
    sensitivity: float
    min_size: int
    region: Sequence[int]
    mask: Mask
    accept: Sequence[str]
    rules: Sequence[Mapping[str, Any]]  # as an article's in line.toml
    bit_depth: int


def train(
    good: Images,
    *,
    frames: int | None = None,
    region: Sequence[int] | None = None,
    mask: Mask | None = None,
    bit_depth: int | None = None,
    false_alarm_rate: float | None = None,
    defects: PathLike | None = None,
    detector: str | None = None,
    force: bool = False,
    weights: PathLike | None = None,
) -> Detector:
    """Learn good material. Keep the result with its `save(path)`. Raises ModelError if the model would be blind,
    or worse than an earlier one among `good`.
    """
    from inspector.teaching.examples import ExampleReader, defect_folders
    from inspector.teaching.retraining import Retraining, teach_and_compare, train_and_teach
    from inspector.training.learning import calibrate as set_threshold
    from inspector.training.learning import check_rate, learn

    check_rate(false_alarm_rate)
    training = TrainingOptions(detector, force, None if weights is None else Path(weights))
    area, options = make_tuning(region=region, mask=mask), SourceOptions(frames=frames, bit_depth=bit_depth)
    (specs, arrays), marked = _split(good), [] if defects is None else [Path(defects)]
    if specs:
        result = train_and_teach(specs, marked, options, area, false_alarm_rate, training)
    else:
        trained = learn(as_frames(islice(arrays, frames), bit_depth), area, options=training)
        if isinstance(good, Sequence | np.ndarray):
            set_threshold(trained, lambda: as_frames(islice(_split(good)[1], frames), bit_depth), false_alarm_rate)
        elif false_alarm_rate is not None:
            raise InspectorError("calibration reads the images twice: give a list of arrays, not an iterator")
        added = ExampleReader(trained.detector)
        added.add_crops(trained.crops)
        added.read(defect_folders(marked), bit_depth, dismissed=False)
        result = teach_and_compare(Retraining(trained.detector, trained), (), added, force)
    for loss in result.losses:
        _warn_unread(loss)
    for source, reason in result.left_out:
        warnings.warn(f"left out {source}: {reason}", stacklevel=2)
    return result.checked(force)


def calibrate(
    images: Images,
    *,
    square_mm: float | None = None,
    line_scan: bool | None = None,
    region: Sequence[int] | None = None,
    frames: int | None = None,
    bit_depth: int | None = None,
) -> Calibration:
    """Calibrate from views of the printed target, for `Geometry(calibration=...)`. Keep it with its `save(path)`."""
    from inspector.calibration.calibrator import Calibrator, pictures_of
    from inspector.calibration.watching import calibrate_from

    (specs, arrays), area = _split(images), make_tuning(region=region).region
    if specs:
        with open_sources(specs, SourceOptions(frames=frames, bit_depth=bit_depth)) as source:
            return calibrate_from(source, line_scan=line_scan, square_mm=square_mm, region=area, on_loss=_warn_unread)
    calibrator = Calibrator(line_scan=bool(line_scan), only_still=False, square_mm=square_mm, region=area)
    for picture in pictures_of(as_frames(islice(arrays, frames), bit_depth), bool(line_scan)):
        calibrator.look(picture)
    return calibrator.finish()


def _warn_unread(loss: Loss) -> None:
    warnings.warn(f"not read: {loss.source}: {loss.reason}", stacklevel=3)


def load_model(path: PathLike) -> Detector:
    """Read a model. A blind one gives a `BlindModelWarning`."""
    return load_checked(path)


def load_classifier(path: PathLike) -> "Classifier":
    from inspector_models.classifier import Classifier

    return Classifier.load(Path(path))


def inspect_image(
    image: PathLike | NDArray[Any],
    model: Model = None,
    *,
    mm_per_pixel: Resolution = None,
    calibration: Calibration | PathLike | None = None,
    **settings: Unpack[Settings],
) -> FrameMessage:
    """The verdict on one image, on the calling thread. A file that cannot be read raises `SourceError`."""
    geometry = Geometry.of(motion="parts", mm_per_pixel=mm_per_pixel, calibration=calibration)
    inspector = with_geometry(_inspector(model, settings, geometry), geometry)
    depth = SourceOptions(bit_depth=settings.get("bit_depth")).bit_depth
    if isinstance(image, str | os.PathLike):
        return frame_message(inspector.try_inspect(read_image(image, depth)))
    return frame_message(inspector.try_inspect(next(as_frames([image], depth, _trained_depth(inspector)))))


def inspect(
    images: Images,
    model: Model = None,
    *,
    frames: int | None = None,
    mm_per_pixel: Resolution = None,
    calibration: Calibration | PathLike | None = None,
    **settings: Unpack[Settings],
) -> Generator[FrameMessage, None, None]:
    """The verdict on each frame, in order, worked out on every core. One that is lost or damaged is `uninspected`."""
    geometry = Geometry.of(motion="parts", mm_per_pixel=mm_per_pixel, calibration=calibration)
    return _verdicts(messages(images, model, frames=frames, geometry=geometry, **settings))


def messages(
    images: Images,
    model: Model = None,
    *,
    frames: int | None = None,
    geometry: Geometry | None = None,
    **settings: Unpack[Settings],
) -> Generator[Message, None, None]:
    """All that `inspect --json` prints: verdicts, and the defects, items, gaps, alarms and rolls made of them."""
    geometry = geometry or Geometry()
    inspector = _inspector(model, settings, geometry)
    options = SourceOptions(frames=frames, bit_depth=settings.get("bit_depth"))
    specs, arrays = _split(images)
    if specs:
        recordings = find_recordings(specs, options, geometry)
        inspected = inspect_here(recordings, inspector)
    elif geometry.mm_per_second:
        raise InspectorError("a set speed needs the frames' times, and arrays have none")
    else:
        own, settled = as_frames(arrays, options.bit_depth, _trained_depth(inspector)), geometry.for_source("parts")
        inspected = [Inspected("array", settled, lambda count: inspect_frames(islice(own, count), inspector, settled))]
    return messages_of(inspected, limit=frames, grading=GradingRules().model_dump(mode="json"))


def _verdicts(stream: Generator[Message, None, None]) -> Generator[FrameMessage, None, None]:
    """The frame messages, and an `uninspected` one for each frame of a gap; a gap of unknown length gets one."""
    with closing(stream):
        for message in stream:
            if isinstance(message, FrameMessage):
                yield message
            elif isinstance(message, Gap) and message.count != 1:
                first, count = message.first_frame, 1 if message.count is None else message.count
                lost = Verdict(
                    first, message.since.timestamp(), message.source or "", "uninspected", 0, 0, message.reason
                )
                yield from (frame_message(replace(lost, frame=number)) for number in range(first, first + count))


def _inspector(model: Model, settings: Settings, geometry: Geometry) -> Inspector:
    if unknown := sorted(settings.keys() - Settings.__optional_keys__):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
    if not isinstance(model, Detector | str | os.PathLike | None):
        raise TypeError(f"model should be a model or its path, not a {type(model).__name__}")
    given: dict[str, Any] = {name: value for name, value in settings.items() if name != "bit_depth"}
    if isinstance(given.get("accept"), str):
        given["accept"] = [given["accept"]]
    given["rules"] = parse_rules(settings.get("rules", ()))
    if geometry.mm_per_pixel is None and any(rule.needs_scale for rule in given["rules"]):
        raise InspectorError("a rule in millimetres needs mm_per_pixel")
    return Recipe(model, **given).build()


def _trained_depth(inspector: Inspector) -> int:
    """The least bit depth to assume for arrays, since a dark first one would suggest too few bits."""
    return inspector.bit_depth or 8


def _split(images: Images) -> tuple[list[str], Iterable[Any]]:
    """Either the sources that are named, or the arrays."""
    if isinstance(images, str | os.PathLike):
        return [os.fspath(images)], ()
    if isinstance(images, np.ndarray) and is_one_image(images):
        return [], [images]
    rest: Iterable[Any] = iter(images)
    first = list(islice(rest, 1))
    if not first:
        raise InspectorError("no images were given")
    if isinstance(first[0], str | os.PathLike):
        return list(map(os.fspath, chain(first, rest))), ()
    return [], chain(first, rest)
