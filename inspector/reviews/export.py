"""Reviews, laid out as the folders that `train` and `learn` take."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import cv2
import numpy as np

from inspector.dataset.reviewed import ANNOTATIONS, DEFECTS, DISMISSED, FALSE_ALARM, NO_LABEL, TAKEN_BACK
from inspector.names import Spellings, plain
from inspector.reviews.store import Reviewed, ReviewStore
from inspector_models.classifier import UNKNOWN

CLASSES, GOOD, UNLABELLED = "classes", "good", "unlabelled"  # folders of crops
LONGEST_NAME = 60  # characters: under 255 bytes, with room for a number, in any script

File = tuple[PurePosixPath, bytes]

_FORBIDDEN = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f]|^[. ]|[. ]$')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)  # Windows has no such files


def file_name(text: str) -> str:
    """Turn users' text into a file name that is valid on every system."""
    return ("_" if _DEVICE.match(text) else "") + _FORBIDDEN.sub("_", text[:LONGEST_NAME])


class _UniqueNames:
    """Gives different texts different names, even where a file system ignores case."""

    def __init__(self) -> None:
        self._given: dict[str, str] = {}
        self._taken: set[str] = set()

    def of(self, text: str) -> str:
        text = unicodedata.normalize("NFC", text)
        if text not in self._given:
            name = stem = file_name(text)
            number = 1
            while name.casefold() in self._taken:
                number += 1
                name = f"{stem} ({number})"
            self._given[text] = name
            self._taken.add(name.casefold())
        return self._given[text]


def exported_files(store: ReviewStore, reviews: Sequence[Reviewed]) -> Iterator[File]:
    """The relative path and content of each file. Reviews of several articles or cameras go in ARTICLE/CAMERA/."""
    groups, spellings = defaultdict(list), _spellings(reviews)
    for reviewed in reviews:
        groups[reviewed.article, reviewed.camera].append(reviewed)
    articles, cameras = _UniqueNames(), _UniqueNames()
    for (article, camera), group in groups.items():
        folder = PurePosixPath(articles.of(article), cameras.of(camera)) if len(groups) > 1 else PurePosixPath()
        dismissed = [(each, FALSE_ALARM) for each in group if each.decision == "dismissed" and not each.marked]
        taken_back = [(each, TAKEN_BACK) for each in group if each.decision == "dismissed" and each.marked]
        defects = [(reviewed, _label(reviewed, spellings)) for reviewed in group if reviewed.decision != "dismissed"]
        yield from _crops(folder, [*dismissed, *defects])
        yield from _annotated_frames(folder / DISMISSED, [*dismissed, *taken_back], store)
        yield from _annotated_frames(folder / DEFECTS, defects, store)


def write_files(folder: Path, files: Iterable[File]) -> list[PurePosixPath]:
    written = []
    for place, content in files:
        (folder / place).parent.mkdir(parents=True, exist_ok=True)
        (folder / place).write_bytes(content)
        written.append(place)
    return written


def _label(reviewed: Reviewed, spellings: Spellings) -> str | None:
    label = reviewed.label or reviewed.defect.label or UNKNOWN
    return None if plain(label) in ("", UNKNOWN) else spellings.of(label)


def _spellings(reviews: Sequence[Reviewed]) -> Spellings:
    """A label is spelt as the classifier has it, or else as an operator first typed it."""
    given = (reviewed.defect.label for reviewed in reviews if not reviewed.marked)
    return Spellings(filter(None, (*given, *(reviewed.label or reviewed.defect.label for reviewed in reviews))))


def _crops(root: PurePosixPath, labelled: Sequence[tuple[Reviewed, str | None]]) -> Iterator[File]:
    folders, files = _UniqueNames(), _UniqueNames()
    for reviewed, label in labelled:
        if reviewed.decision == "dismissed":
            folder = root / GOOD
        else:
            folder = root / CLASSES / folders.of(label) if label else root / UNLABELLED
        if reviewed.crop:
            yield folder / f"{files.of(reviewed.defect.id)}.png", reviewed.crop


def _annotated_frames(
    folder: PurePosixPath, labelled: Sequence[tuple[Reviewed, str | None]], store: ReviewStore
) -> Iterator[File]:
    """Each frame once, named after its first review, and COCO annotations. A frame that is gone leaves its crop."""
    files, categories = _UniqueNames(), dict[str, int]()
    images: dict[Path | str, dict[str, Any]] = {}
    annotations: list[dict[str, Any]] = []
    for reviewed, label in labelled:
        defect, frame = reviewed.defect, store.frame_path(reviewed.defect)
        if frame not in images:
            pixels = _load(frame)
            key = defect.id if pixels is None else frame
            if pixels is None and reviewed.crop and label != TAKEN_BACK:
                pixels = cv2.imdecode(np.frombuffer(reviewed.crop, np.uint8), cv2.IMREAD_UNCHANGED)
            if pixels is None:
                continue
            name, (height, width) = f"{files.of(defect.id)}.png", pixels.shape[:2]
            images[key] = {"id": len(images) + 1, "file_name": name, "width": width, "height": height}
            yield folder / name, cv2.imencode(".png", pixels)[1].tobytes()
        if frame in images:
            box = defect.box
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": images[frame]["id"],
                    "category_id": categories.setdefault(label or NO_LABEL, len(categories) + 1),
                    "bbox": [box.x, box.y, box.width, box.height],
                    "area": box.area,
                    "iscrowd": 0,
                    "defect": defect.id,
                    "missed": reviewed.marked,
                    "sensitivity": defect.sensitivity,
                }
            )
    if images:
        named = [{"id": id, "name": name} for name, id in categories.items()]
        coco = {"images": list(images.values()), "categories": named, "annotations": annotations}
        yield folder / ANNOTATIONS, json.dumps(coco, indent=1).encode()


def _load(frame: Path) -> Any:
    try:
        return np.load(frame, allow_pickle=False)
    except (FileNotFoundError, ValueError, EOFError):  # a power cut can damage a frame before it is reviewed
        return None
