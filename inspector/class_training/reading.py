"""Reads images into memory as thumbnails: a folder of classes, or unlabelled images."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from inspector.errors import InspectorError
from inspector.names import Spellings
from inspector.pipeline.depth import at_trained_depth, unknown_depth
from inspector_drivers.frames import Frame, Loss
from inspector_drivers.images import ImageSource, list_images
from inspector_drivers.listing import printable, visible_folders
from inspector_models.classifier import MAX_IMAGES, check_classes
from inspector_models.features.pictures import Thumbnail, make_thumbnail

Progress = Callable[[Iterable[Frame | Loss], str, int | None], Iterable[Frame | Loss]]

_LAST_NUMBER = re.compile(r"\d+\D*$")


@dataclass
class ThumbnailSet:
    thumbnails: list[Thumbnail] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    frames: list[int] = field(default_factory=list)
    losses: list[Loss] = field(default_factory=list)
    bit_depth: int = 8  # the greatest


def read_thumbnails(frames: Iterable[Frame | Loss], trained_depth: int | None = None) -> ThumbnailSet:
    """Read every frame. `trained_depth` is that of the classifier that will label them, if there is one."""
    images = ThumbnailSet()
    for taken in frames:
        if isinstance(taken, Loss):
            images.losses.append(taken)
        elif (frame := at_trained_depth(taken, trained_depth)) is None:
            reason = unknown_depth(trained_depth)
            images.losses.append(Loss(taken.number, 1, taken.time, taken.time, reason, taken.source))
        elif len(images.thumbnails) == MAX_IMAGES:
            raise InspectorError(f"there are over {MAX_IMAGES} images, which is the limit")
        else:
            images.thumbnails.append(make_thumbnail(frame.pixels, frame.bit_depth))
            images.sources.append(frame.source)
            images.frames.append(frame.number)
            images.bit_depth = max(images.bit_depth, frame.bit_depth)
    return images


def list_classes(folder: Path) -> dict[str, list[str]]:
    """The images of each sub-folder, by its name. Folders such as `Hole` and `hole` are one class."""
    if not folder.is_dir():
        raise InspectorError(f"{folder} is not a folder; give one that holds a sub-folder of images for each class")
    classes, spellings = dict[str, list[str]](), Spellings()
    for class_folder in visible_folders(folder):
        paths = list_images(class_folder)
        classes.setdefault(spellings.of(printable(class_folder.name)), []).extend(paths)
        if inner := [path for path in visible_folders(class_folder) if list_images(path)]:
            cure = f"move them up into {class_folder}" if paths else f"did you mean {class_folder}?"
            raise InspectorError(f"{inner[0]} holds images, but classes are read one level below {folder}; {cure}")
    if not classes:
        raise InspectorError(f"{folder} has no sub-folders; put the images of each class in one, named for the class")
    check_classes(Counter({name: len(paths) for name, paths in classes.items()}))
    return classes


def read_classes(
    classes: dict[str, list[str]], bit_depth: int | None, progress: Progress
) -> tuple[ThumbnailSet, list[str]]:
    """The images and their labels. They are one source, so that a dark class is read at the same bit depth."""
    label_of = {printable(path): name for name, paths in classes.items() for path in paths}
    with ImageSource("the classes", [path for paths in classes.values() for path in paths], bit_depth) as source:
        images = read_thumbnails(progress(source, "Reading", source.length))
    return images, [label_of[printable(path)] for path in images.sources]


def series_of(paths: Sequence[str]) -> list[str]:
    """Files whose names differ only in the last number, as tray4_17.png and tray4_18.png do, are one series."""
    return [str(path.parent / _LAST_NUMBER.sub("", path.stem)) for path in map(Path, paths)]
