"""Labelled sets in MVTec AD's layout: train/good, test/good, test/KIND and ground_truth/KIND/NAME_mask.png."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from natsort import natsorted

from inspector.errors import InspectorError
from inspector_drivers.listing import printable, visible_folders


@dataclass(frozen=True, slots=True)
class LabelledSet:
    folder: Path

    @property
    def name(self) -> str:
        return printable(self.folder.resolve().name)

    @property
    def family(self) -> str:
        return self.name.partition("-")[0]

    @property
    def has_masks(self) -> bool:
        return (self.folder / "ground_truth").is_dir()

    @property
    def defect_folders(self) -> list[Path]:
        kinds = [kind for kind in _sub_folders(self.folder / "test") if kind.name != "good"]
        if not kinds:
            raise InspectorError(f"{self.folder / 'test'} has no folder of defective images beside good/")
        return kinds

    def mask_of(self, image: Path) -> Path:
        return self.folder / "ground_truth" / image.parent.name / f"{image.stem}_mask.png"


def _sub_folders(folder: Path) -> list[Path]:
    return natsorted(visible_folders(folder))


def find_sets(folders: Iterable[Path]) -> list[LabelledSet]:
    """Each folder is a set, or holds sets."""
    sets = []
    for folder in folders:
        if not folder.is_dir():
            raise InspectorError(f"{folder}: no such folder")
        candidates = [folder] if (folder / "test").is_dir() else _sub_folders(folder)
        found = [LabelledSet(path) for path in candidates if (path / "test").is_dir()]
        if not found:
            raise InspectorError(f"{folder} holds no labelled set: one has train/good, test/good and test/defect")
        sets += found
    return sets
