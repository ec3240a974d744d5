"""What `learn` tells of a classifier."""

from typing import Any

import numpy as np

from inspector_models.classifier import Classifier


def learning_figures(classifier: Classifier) -> dict[str, Any]:
    """Cross-validated figures, as plain JSON values."""
    confusion = classifier.confusion_
    images = confusion.sum(axis=1)
    recall = confusion.diagonal() / images
    precision = confusion.diagonal() / np.maximum(confusion.sum(axis=0), 1)
    caught: list[float | None] = [round(share, 3) for share in classifier.caught_]
    caught = caught or [None] * len(images)
    return {
        "method": classifier.method,
        "images": int(images.sum()),
        "items": classifier.framing_.background is not None,
        "balanced_accuracy": round(float(recall.mean()), 3),
        "classes": [
            {
                "label": label,
                "images": int(count),
                "recall": round(found, 3),
                "precision": round(right, 3),
                "unknown_if_new": new,
            }
            for label, count, found, right, new in zip(
                classifier.classes_, images, recall.tolist(), precision.tolist(), caught, strict=True
            )
        ],
        "confusion": confusion.tolist(),
        "shares": {kind: round(share, 2) for kind, share in sorted(classifier.shares_.items(), key=lambda s: -s[1])},
    }
