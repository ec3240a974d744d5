"""Retrains one camera's model from its reviews, in a process of its own, and prints the outcome as one JSON line.

Arguments: the state folder, the article, the camera, the model in use, and the new model's path.
"""

import json
import sys
from pathlib import Path
from typing import Any

import cv2

from inspector.dataset.reviewed import DEFECTS, DISMISSED
from inspector.errors import InspectorError
from inspector.feed.journal import Journal
from inspector.folders import SAMPLES, folder_name
from inspector.pipeline.inspection import Inspector
from inspector.reviews.export import exported_files, write_files
from inspector.reviews.store import ReviewStore
from inspector.teaching.retraining import retrain
from inspector_drivers.errors import SourceError
from inspector_drivers.frames import Frame
from inspector_models.detector import Detector
from inspector_models.errors import ModelError


def retrain_from_reviews(state: Path, article: str, camera: str, old: Path, new: Path) -> dict[str, Any]:
    """Write the new model, with the exported reviews beside it, and return how it compares with the old one."""
    store = ReviewStore(state)
    with Journal(state) as journal:
        reviews = [review for review in store.all(journal) if (review.article, review.camera) == (article, camera)]
    write_files(new.parent, exported_files(store, reviews))
    dismissed, defects = ([*new.parent.glob(name)] for name in (DISMISSED, DEFECTS))
    if not dismissed and not defects:
        raise InspectorError(f"there is nothing to learn from: review or mark defects of {article} on {camera} first")
    retraining = retrain(old, dismissed, defects)
    retraining.detector.save(new)
    facts = retraining.facts()
    samples = sorted((state / SAMPLES / camera / folder_name(article)).glob("*.png"))
    facts["checks"].append(_check_on_samples(Detector.load(old), retraining.detector, samples))
    return facts | {
        "dismissed": [each.defect.id for each in reviews if each.decision == "dismissed" and not each.marked]
    }


def _check_on_samples(old: Detector, new: Detector, samples: list[Path]) -> dict[str, Any]:
    """Neither model has learnt from the frames that passed on the line, so they show new false alarms."""
    inspectors = {"old": Inspector(old), "new": Inspector(new)}
    counts = dict.fromkeys(("total", *inspectors), 0)
    for path in samples:
        if (pixels := cv2.imread(str(path), cv2.IMREAD_UNCHANGED)) is None:  # the service has just replaced it
            continue
        frame = Frame(pixels, 8 * pixels.itemsize, 0)
        counts["total"] += 1
        for name, inspector in inspectors.items():
            counts[name] += inspector.inspect(frame).outcome == "good"
    return {"name": "frames from the line that pass", **counts}


if __name__ == "__main__":
    state, article, camera, old, new = sys.argv[1:]
    try:
        outcome = {"result": retrain_from_reviews(Path(state), article, camera, Path(old), Path(new))}
        print(json.dumps(outcome))
    except (InspectorError, SourceError, ModelError, OSError) as error:
        print(json.dumps({"error": str(error)}))
