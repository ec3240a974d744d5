"""Scores a model on a labelled set."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inspector.errors import InspectorError
from inspector.evaluation.sets import LabelledSet
from inspector.feed.messages import Box
from inspector.pipeline.inspection import Inspector
from inspector.pipeline.parallel import map_frames
from inspector.pipeline.verdict import Verdict
from inspector_drivers.frames import Frame, Loss
from inspector_drivers.images import list_images
from inspector_drivers.listing import printable
from inspector_drivers.opening import open_source

TARGET_MARGIN = 16  # pixels by which each true defect's box is grown
ON_TARGET = 0.2  # of a reported box must lie on them
MEASURES = ("accuracy", "found", "clean", "stray", "auroc")


def true_boxes(labelled: LabelledSet, image: Path, frame: Frame) -> list[tuple[int, int, int, int]]:
    """Left, top, width and height of each defect in a defective image; the whole image where the set has no masks."""
    boxes = labelled.boxes_of(image, frame.pixels.shape)
    return [(0, 0, frame.pixels.shape[1], len(frame.pixels))] if boxes is None else boxes


def on_target(boxes: Sequence[Box], truth: Sequence[tuple[int, int, int, int]], shape: tuple[int, ...]) -> list[bool]:
    """For each box, whether ON_TARGET of it lies within TARGET_MARGIN of a true defect's box."""
    target: NDArray[np.bool_] = np.zeros(shape[:2], np.bool_)
    for x, y, width, height in truth:
        top, left = max(y - TARGET_MARGIN, 0), max(x - TARGET_MARGIN, 0)
        target[top : y + height + TARGET_MARGIN, left : x + width + TARGET_MARGIN] = True
    return [bool(target[box.y : box.y + box.height, box.x : box.x + box.width].mean() >= ON_TARGET) for box in boxes]


@dataclass(frozen=True, slots=True)
class Case:
    """One test image, and its verdict."""

    image: Path
    verdict: Verdict
    truth: list[tuple[int, int, int, int]] | None  # None for a good image
    hits: list[bool]

    @property
    def right(self) -> bool:
        return self.verdict.outcome == "good" if self.truth is None else any(self.hits)


def inspect_set(
    labelled: LabelledSet, inspector: Inspector, sensitivities: Sequence[float], skip: Collection[Path] = ()
) -> list[list[Case]]:
    """For each sensitivity, the case of each test image that is not in `skip`."""
    tuned = [replace(inspector, tuning=replace(inspector.tuning, sensitivity=value)) for value in sensitivities]
    folders = (labelled.folder / "test" / "good", *labelled.defect_folders)
    files = {printable(path): Path(path) for folder in folders for path in list_images(folder)}
    images_only = {path for folder in folders for path in labelled.images_in(folder)}
    masks = {name for name, path in files.items() if path not in images_only or path in skip}

    def cases(frame: Frame, _previous: Frame | None) -> list[Case]:
        if (image := files.get(frame.source)) is None:
            raise InspectorError(f"{frame.source}: a labelled set holds images, not videos")
        truth = None if image.parent.name == "good" else true_boxes(labelled, image, frame)
        verdicts = [each.inspect(frame) for each in tuned]
        return [Case(image, each, truth, on_target(each.boxes, truth or [], frame.pixels.shape)) for each in verdicts]

    def images() -> Iterator[list[Case]]:
        for folder in folders:
            with open_source(folder) as source:
                frames = (taken for taken in source if taken.source not in masks)
                for result in map_frames(cases, frames, tuned[-1].threads):
                    if isinstance(result, Loss):
                        raise InspectorError(f"{result.source}: {result.reason}")
                    yield result

    return [list(column) for column in zip(*images(), strict=True)]


def measure(cases: Sequence[Case]) -> dict[str, float]:
    """The `MEASURES` of one set. Accuracy is the mean of found (defective images hit) and clean (good ones passed)."""
    from sklearn.metrics import roc_auc_score

    defective = [case for case in cases if case.truth is not None]
    found, clean = fmean(case.right for case in defective), fmean(case.right for case in cases if case.truth is None)
    # An uninspected frame is held back like a defective one, so it ranks above every score.
    scores = [1e9 if case.verdict.score is None else case.verdict.score for case in cases]
    return {
        "accuracy": (found + clean) / 2,
        "found": found,
        "clean": clean,
        "stray": fmean(case.hits.count(False) for case in defective),
        "auroc": float(roc_auc_score([case.truth is not None for case in cases], scores)),
    }


def overall(rows: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """The mean over each family's sets, then over the families."""

    def mean(members: Sequence[dict[str, Any]]) -> dict[str, float]:
        return {name: fmean(member[name] for member in members) for name in MEASURES}

    by_family = groupby(sorted(rows, key=lambda row: row["family"]), key=lambda row: row["family"])
    families = {family: mean(list(members)) for family, members in by_family}
    return {"set": "overall", **mean(list(families.values())), "families": families}
