"""Finds the marks of the images in a folder: masks or label files, beside them or in a folder of their own."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import cv2
import numpy as np

from inspector.dataset.formats import Labels, read_coco, read_labelme, read_voc, read_yolo, read_yolo_names
from inspector.dataset.reviewed import is_defect
from inspector.errors import InspectorError
from inspector_drivers.images import list_images, read_mask
from inspector_drivers.listing import visible_folders
from inspector_models.area import Rectangle

MARK_FOLDERS = ("ground_truth", "ground-truth", "groundtruth", "gt", "masks", "mask", "labels", "annotations")
_IMAGE_FOLDERS = ("images", "jpegimages", "img", "data")  # whose label files may lie one level up
# NAME_mask, NAME-gt, NAME.label or mask_NAME; NAME_mask1 and NAME_mask_2 where each defect has a file.
_MASK_NAME = re.compile(r"(.+)[-_. ](?:mask|gt|label|seg)(?:[-_]?\d+)?|(?:mask|gt|label|seg)[-_](.+)")
_YOLO_NAMES = ("classes.txt", "obj.names", "classes.names", "data.yaml", "dataset.yaml", "data.yml")
_LEVELS = 2  # folders above the images in which marks are looked for


class Mark(NamedTuple):
    box: Rectangle
    label: str | None = None


class MarkedFolder:
    """The images of one folder, and their marks. Each image takes them from the nearest place that has any."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        files = [Path(path) for path in list_images(folder)]
        stems = {path.stem.lower() for path in files}
        self.images = [path for path in files if _marked_stem(path) not in stems]
        self._masks_beside = [path for path in files if _marked_stem(path) in stems]

    @property
    def has_marks(self) -> bool:
        return any(self._sources.values())

    def marks(self, image: Path, shape: tuple[int, ...]) -> list[Mark] | None:
        """The marks of an image of this `shape`, or None if no file gives any."""
        source = self._sources[image]
        if isinstance(source, list):
            return _from_masks(source, shape)
        return source and _from_labels(source, image, shape)

    def named_file(self, image: Path) -> Path | None:
        """The file of its marks, if only the image's name ties the two together, as in every format but COCO."""
        source = self._sources.get(image)
        if isinstance(source, list):
            return source[0]
        return source.path if source and source.path.stem.lower() == image.stem.lower() else None

    def defect_file(self, image: Path) -> Path | None:
        """The file that marks a defect in `image`, if there is one."""
        source = self._sources.get(image)
        if isinstance(source, list):
            return next((mask for mask in source if read_mask(mask).any()), None)
        return source.path if source and any(is_defect(outline.label) for outline in source.outlines) else None

    @cached_property
    def _sources(self) -> dict[Path, Labels | list[Path] | None]:
        found: dict[Path, Labels | list[Path] | None] = dict.fromkeys(self.images)
        stems = {image.stem.lower() for image in self.images}
        for place, may_hold_masks in self._places():
            if not (open_images := [image for image in self.images if not found[image]]):
                break
            masks: dict[str | None, list[Path]] = {}
            for mask in map(Path, list_images(place)) if may_hold_masks else self._masks_beside:
                masks.setdefault(mask.stem.lower() if mask.stem.lower() in stems else _marked_stem(mask), []).append(
                    mask
                )
            files = {path.name.lower(): path for path in place.iterdir() if not path.name.startswith(".")}
            coco = _coco_entries(files, stems)
            for image in open_images:
                stem = image.stem.lower()
                found[image] = masks.get(stem) or self._own_file(files, stem) or _entry_of(image, coco.get(stem, {}))
        return found

    def _places(self) -> Iterator[tuple[Path, bool]]:
        """Where marks may lie, and whether the images there are masks: `labels/`, `../../ground_truth/KIND`..."""
        folder = Path(os.path.abspath(self.folder))  # noqa: PTH100 - a link's own place counts, not its target's
        for above in (folder, *folder.parents[:_LEVELS]):
            for root in (path for path in _listed_folders(above) if path.name.lower() in MARK_FOLDERS):
                inner = dict.fromkeys([root / folder.relative_to(above), root / folder.name, root])
                yield from ((place, True) for place in inner if place.is_dir() and place != folder)
            if above == folder:
                yield folder, False
        if folder.name.lower() in _IMAGE_FOLDERS:
            yield folder.parent, False

    def _own_file(self, files: dict[str, Path], stem: str) -> Labels | None:
        for ending, read in {"json": read_labelme, "xml": read_voc, "txt": _read_named_yolo}.items():
            if (path := files.get(f"{stem}.{ending}")) and (labels := read(path)):
                return labels
        return None


def marked_folders(root: Path) -> list[MarkedFolder]:
    """`root` and the folders under it that hold images, except those of marks."""
    if not root.is_dir():
        raise InspectorError(f"{root}: no such folder")
    inner = [path for path in visible_folders(root) if path.name.lower() not in MARK_FOLDERS and not path.is_symlink()]
    folders = [MarkedFolder(root), *(folder for path in inner for folder in marked_folders(path))]
    return [folder for folder in folders if folder.images]


def _listed_folders(folder: Path) -> list[Path]:
    return visible_folders(folder) if os.access(folder, os.R_OK) else []


def _marked_stem(mask: Path) -> str | None:
    """The stem, in lower case, of the image that a file of this name would be the mask of."""
    named = _MASK_NAME.fullmatch(mask.stem.lower())
    return named and (named[1] or named[2])


def _read_named_yolo(path: Path) -> Labels | None:
    lists = (above / name for above in path.parents[: _LEVELS + 1] for name in _YOLO_NAMES)
    return read_yolo(path, next((read_yolo_names(each) for each in lists if each.is_file()), {}))


def _coco_entries(files: dict[str, Path], stems: set[str]) -> dict[str, dict[tuple[Path, str], Labels]]:
    """What the COCO files among `files` hold: by an image's stem, then by the file and the name that it gives."""
    entries: dict[str, dict[tuple[Path, str], Labels]] = {}
    for path in [path for name, path in files.items() if name.endswith(".json") and path.stem.lower() not in stems]:
        for name, labels in read_coco(path).items():
            entries.setdefault(PurePosixPath(name).stem.lower(), {})[path, name] = labels
    return entries


def _entry_of(image: Path, entries: dict[tuple[Path, str], Labels]) -> Labels | None:
    """The entry whose name best fits the image's path; of equals, the one in a file named for its folder."""

    def fit(key: tuple[Path, str]) -> tuple[int, bool]:
        same = (a == b for a, b in zip(key[1].split("/")[::-1], image.absolute().parts[::-1], strict=False))
        return sum(takewhile(bool, same)), image.parent.name in key[0].stem

    def is_of_another(name: str) -> bool:
        """Each camera's or day's folder may have its own `0001.png`."""
        named = [above / name for above in image.absolute().parents[: _LEVELS + 1]]
        same = [image.samefile(path) for path in named if os.path.isfile(path)]  # noqa: PTH113 - it may be too long
        return bool(same) and not any(same)

    entries = {key: labels for key, labels in entries.items() if not is_of_another(key[1])}
    best = [key for key in entries if fit(key) == max(map(fit, entries))]
    if any(entries[key].outlines != entries[best[0]].outlines for key in best):
        raise InspectorError(f"{image} has different marks in {best[0][0]} and in {best[-1][0]}: keep one of them")
    return entries[best[0]] if best else None


def _check_size(path: Path, size: tuple[int, ...] | None, shape: tuple[int, ...]) -> None:
    if size and size != (shape[1], shape[0]):
        raise InspectorError(f"{path} is for an image of {size[0]}x{size[1]}, and its image is {shape[1]}x{shape[0]}")


def _from_masks(paths: list[Path], shape: tuple[int, ...]) -> list[Mark]:
    marked = np.zeros(shape[:2], np.uint8)
    for path in paths:
        mask = read_mask(path)
        if mask.shape != marked.shape:
            raise InspectorError(f"{path} is {mask.shape[1]}x{mask.shape[0]}, and its image {shape[1]}x{shape[0]}")
        marked |= mask
    return [Mark((x, y, w, h)) for x, y, w, h, _ in cv2.connectedComponentsWithStats(marked)[2][1:].tolist()]


def _from_labels(labels: Labels, image: Path, shape: tuple[int, ...]) -> list[Mark]:
    """Boxes of whole pixels, clipped to the image. A point or a straight line is one pixel wide."""
    _check_size(labels.path, labels.size, shape)
    sides, marks = np.array([shape[1], shape[0]]), []
    for outline in labels.outlines:
        start, end = np.reshape(outline[:4], (2, 2)) * (sides if labels.relative else 1)
        if (start > sides).any() or (end < 0).any():
            raise InspectorError(f"{labels.path} marks a place outside {image.name}, which is {shape[1]}x{shape[0]}")
        start = start.round().clip(0, sides - 1)
        x, y, width, height = map(int, (*start, *(end.round().clip(start + 1, sides) - start)))
        marks.append(Mark((x, y, width, height), outline.label))
    return marks
