"""Reads marked images."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from inspector.dataset.folders import Mark, MarkedFolder
from inspector.errors import InspectorError
from inspector_drivers.frames import Frame, Loss
from inspector_drivers.images import ImageSource
from inspector_drivers.listing import printable


class MarkedImage(NamedTuple):
    frame: Frame
    marks: list[Mark] | None  # None where no file gives any
    folder: MarkedFolder


def read_marked(folders: Sequence[MarkedFolder], bit_depth: int | None = None) -> Iterator[MarkedImage | Loss]:
    """Each image with its marks. They are one source, so that a dark image is read at the same bit depth."""
    _refuse_shared_marks(folders)
    images = {printable(str(path)): (path, folder) for folder in folders for path in folder.images}
    with ImageSource("the marked images", [str(path) for path, _ in images.values()], bit_depth) as source:
        for taken in source:
            if isinstance(taken, Loss):
                yield taken
            elif taken.source not in images:
                raise InspectorError(f"{taken.source}: a marked image must be a file with one page")
            else:
                path, folder = images[taken.source]
                yield MarkedImage(taken, folder.marks(path, taken.pixels.shape), folder)


def _refuse_shared_marks(folders: Sequence[MarkedFolder]) -> None:
    """Each camera's or day's folder may have its own `0001.png`, and one `labels/0001.txt` is then for only one."""
    owners: dict[Path, Path] = {}
    for folder in folders:
        for image in folder.images:
            if (file := folder.named_file(image)) and not owners.setdefault(file, image).parent.samefile(image.parent):
                raise InspectorError(
                    f"{file} may be for {owners[file]} or for {image}: move it to a sub-folder named like its image's"
                )
