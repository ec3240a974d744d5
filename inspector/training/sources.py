"""Training on what a user names: images, recordings and cameras."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from inspector.training.choosing import TrainingOptions
from inspector.training.learning import Frames, TrainingResult, calibrate, learn
from inspector_drivers.frames import Frame, Loss
from inspector_drivers.opening import open_sources
from inspector_drivers.options import SourceOptions

ENDLESS_FRAMES = 40  # taken from a camera or the simulator when no number is given
_FIRST_NAME_AT, _FIRST_MEMBER = 30, b"header.json"

Spec = str | os.PathLike[str]
Progress = Callable[[Frames, str, int | None], Frames]


def is_model(spec: Spec) -> bool:
    """Whether `spec` is a model file, by its first ZIP member. That holds for a cut model, and for no spreadsheet."""
    if not os.path.isfile(spec) or not os.access(spec, os.R_OK):  # noqa: PTH113 - an address may be too long for a Path
        return False
    with Path(spec).open("rb") as file:
        start = file.read(_FIRST_NAME_AT + len(_FIRST_MEMBER))
    return start.startswith(b"PK") and start[_FIRST_NAME_AT:] == _FIRST_MEMBER


def reader(specs: Sequence[Spec], options: SourceOptions | None, progress: Progress) -> Callable[[str], Frames]:
    """A function that reads these sources from their start, each time that it is called with a description."""

    def read(description: str) -> Iterator[Frame | Loss]:
        if specs:
            with open_sources(specs, replace(options or SourceOptions(), training=True)) as source:
                total = ENDLESS_FRAMES if source.endless else source.length
                yield from progress(islice(source, total) if source.endless else source, description, total)

    return read


def no_progress(frames: Frames, _description: str, _total: int | None) -> Frames:
    return frames


def train_on(specs: Sequence[Spec], training: TrainingOptions | None = None) -> TrainingResult:
    """Learn and calibrate on these sources of good frames."""
    read = reader(specs, None, no_progress)
    result = learn(read("Reading"), options=training)
    calibrate(result, lambda: read("Setting the threshold"))
    return result
