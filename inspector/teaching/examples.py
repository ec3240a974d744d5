"""Reads what is to be taught: dismissed alarms and defects, as frames with marks or as crops."""

import glob
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from inspector.dataset.folders import MarkedFolder, marked_folders
from inspector.dataset.formats import read_coco
from inspector.dataset.reading import read_marked
from inspector.dataset.reviewed import ANNOTATIONS, DEFECTS, DISMISSED, TAKEN_BACK, is_defect, is_false_alarm
from inspector.errors import InspectorError
from inspector.names import plain
from inspector.pipeline.depth import at_trained_depth, unknown_depth
from inspector.pipeline.inspection import ACCEPTED_LABELS
from inspector.training.crops import CropFinder
from inspector.training.preparing import at_depth
from inspector.training.sources import Spec
from inspector_drivers.errors import SourceError
from inspector_drivers.frames import Frame, Loss
from inspector_drivers.targets import files_of
from inspector_models.area import Rectangle
from inspector_models.detector import Detector
from inspector_models.pixels import with_channels
from inspector_models.teaching.examples import MAX_EXAMPLES, Example
from inspector_models.teaching.learning import Note

_GOOD_FOLDERS = {*ACCEPTED_LABELS, DISMISSED}


def holds_dismissals(spec: Spec) -> bool:
    """Whether `spec` is a folder with a COCO file that marks false alarms, as `export` writes it."""
    if not os.path.isfile(path := os.path.join(spec, ANNOTATIONS)):  # noqa: PTH113, PTH118 - an address may be too long
        return False
    entries, name = read_coco(Path(path)), Path(spec).resolve().name
    labels = {outline.label for entry in entries.values() for outline in entry.outlines}
    if name == DEFECTS:
        raise InspectorError(f"{spec} holds marked defects, which must not be learnt as good: give it with --defects")
    return not all(map(is_defect, labels)) or (name == DISMISSED and not labels)


def refuse_whole_export(spec: Spec) -> None:
    """All that `export` wrote, or a pattern over its folders, holds defects, which would be learnt as good."""
    root, star, rest = os.fspath(spec).partition("*")
    if not os.path.isfile(os.path.join(root, DEFECTS, ANNOTATIONS)):  # noqa: PTH113, PTH118 - an address may be too long
        return
    if rest.startswith(("*", "/*", "\\*")) if star else all(path.is_dir() for path in Path(root).iterdir()):
        dismissed, defects = Path(root, DISMISSED), Path(root, DEFECTS)
        parts = f"{dismissed} --defects {defects}" if dismissed.is_dir() else f"--defects {defects}"
        raise InspectorError(f"{spec} holds marked defects, which must not be learnt as good: give {parts}")


def refuse_marked_defects(specs: Sequence[Spec]) -> None:
    """Images with marked defects, given without `--defects`, would teach the model to pass such defects."""
    by_folder = defaultdict(list)
    for path in map(Path, files_of(specs)):
        by_folder[path.parent].append(path)
    for folder, images in by_folder.items():
        if plain(folder.resolve().name) not in _GOOD_FOLDERS and (marked := _first_marked(folder, images)):
            raise InspectorError(
                f"{marked[0]} must not be learnt as good, since {marked[1]} marks a defect in it: "
                f"give --defects {folder}. If the marks are no defects, use --force"
            )


def _first_marked(folder: Path, images: Sequence[Path]) -> tuple[Path, Path] | None:
    """An image with a defect, and the file that marks it. `masks/1.png` may be for `bad/1.png`, not `normal/1.png`."""
    with suppress(InspectorError, SourceError, OSError):  # what lies beside good images need not be a label file
        marked = MarkedFolder(folder)
        if first := next(((image, file) for image in images if (file := marked.defect_file(image))), None):
            image, file = first
            namesakes = folder.resolve().parent.glob(f"*/{glob.escape(image.name)}")
            others = (path for path in namesakes if not path.samefile(image) and not path.samefile(file))
            return None if any(MarkedFolder(path.parent).named_file(path) == file for path in others) else first
    return None


def defect_folders(roots: Iterable[Path]) -> list[MarkedFolder]:
    """The folders of images under `roots`, except those that `export` and labelled sets fill with good material."""
    folders = []
    for root in roots:
        found = marked_folders(root)
        good = {each.folder for each in found if _GOOD_FOLDERS & set(map(plain, each.folder.relative_to(root).parts))}
        if len(found) == len(good):
            raise InspectorError(f"{root} holds no images of defects")
        folders += [each for each in found if each.folder not in good]
    if sum(len(each.images) for each in folders) > MAX_EXAMPLES:
        raise InspectorError(f"there are over {MAX_EXAMPLES} images of defects, which is the limit")
    return folders


@dataclass(slots=True)
class ExampleReader:
    """Gathers examples at the bit depth, and in the colours, of `detector`."""

    detector: Detector
    examples: list[Example] = field(default_factory=list)
    taken_back: list[Example] = field(default_factory=list)
    left_out: list[Note] = field(default_factory=list)
    losses: list[Loss] = field(default_factory=list)

    def _example(self, taken: Frame, boxes: Sequence[Rectangle] = (), *, dismissed: bool, whole: bool) -> Example:
        depth = self.detector.bit_depth_
        if (frame := at_trained_depth(taken, depth)) is None:
            raise InspectorError(f"{taken.source}: {unknown_depth(depth)}")
        pixels = with_channels(at_depth(frame, depth), self.detector.colour_)
        return Example.of(taken.source, pixels, boxes, dismissed=dismissed, whole=whole)

    def add(self, taken: Frame, boxes: Sequence[Rectangle] = (), *, dismissed: bool, whole: bool) -> None:
        self.examples.append(self._example(taken, boxes, dismissed=dismissed, whole=whole))

    def add_crops(self, crops: Iterable[Frame]) -> None:
        """Crops among good images are dismissed alarms."""
        for crop in crops:
            self.add(crop, dismissed=True, whole=False)

    def read(self, folders: Sequence[MarkedFolder], bit_depth: int | None, *, dismissed: bool) -> None:
        """A box that is labelled `false alarm` is a dismissal wherever it lies, and any other box is a defect."""
        finder = CropFinder([image.shape for image in self.detector.samples()]) if folders else CropFinder([])
        for image in read_marked(folders, bit_depth):
            if isinstance(image, Loss):
                self.losses.append(image)
                continue
            frame, marks, folder = image
            # The line's frames may be shorter than those of training. Its crops have no marks.
            whole = not (finder.is_tiny if marks else finder.is_small)(frame.pixels.shape)
            for is_kind in (is_defect, is_false_alarm):
                if boxes := [mark.box for mark in marks or () if is_kind(mark.label)]:
                    self.add(frame, boxes, dismissed=is_kind is is_false_alarm, whole=whole)
            if boxes := [mark.box for mark in marks or () if mark.label == TAKEN_BACK]:
                self.taken_back.append(self._example(frame, boxes, dismissed=False, whole=whole))
            if marks:
                continue
            if whole and (dismissed or folder.has_marks):
                self.left_out.append(Note(frame.source, "it has no marks, and the images beside it have"))
            else:
                self.add(frame, dismissed=dismissed, whole=whole)
