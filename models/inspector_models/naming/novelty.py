"""Whether a picture resembles any class: its distance to the nearest training picture, against that class's reach."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from inspector_models.features.groups import Groups, squared_distances, with_lengths
from inspector_models.naming.lessons import Arrays, Lesson

_GROUPS = ("colour", "filters", "relative filters", "covariance", "outline")
FOLDS = 5
MIN_SPREAD = 0.1  # a tenth in a logarithm: light and focus drift this much, however steady the training images were
MARGIN = 1.3
MIN_REACH = 0.5


def _rows(groups: Groups) -> list[NDArray[Any]]:
    return [groups[name] for name in _GROUPS if name in groups]


def learn(lesson: Lesson) -> Arrays:
    parts = _rows(lesson.groups)
    gain = np.concatenate(
        [1 / (np.hypot(rows.std(axis=0), MIN_SPREAD) * (rows.shape[1] * len(parts)) ** 0.5) for rows in parts]
    )
    centre = np.hstack(parts).mean(axis=0)
    rows = (np.hstack(parts) - centre) * gain
    chosen = lesson.anchors()
    anchors, labels = with_lengths(rows[chosen]), lesson.labels[chosen]
    nearest = np.zeros(len(rows))
    for fold in lesson.folds(FOLDS):
        nearest[fold] = np.sqrt(squared_distances(rows[fold], anchors[~fold[chosen]]).min(axis=1))
    reach = np.array([np.quantile(nearest[lesson.labels == label], 0.95) for label in range(lesson.class_count)])
    reach = np.maximum(MARGIN * np.maximum(reach, np.quantile(nearest, 0.95)), MIN_REACH)
    return {"novelty/scaling": np.array([centre, gain]), "novelty/anchors": anchors, "novelty/reach": reach[labels]}


def strangeness(arrays: Arrays, groups: Groups) -> NDArray[Any]:
    """Over 1 for a picture that is beyond the reach of every training picture."""
    centre, gain = arrays["novelty/scaling"]
    distances = squared_distances((np.hstack(_rows(groups)) - centre) * gain, arrays["novelty/anchors"])
    return np.asarray((np.sqrt(distances) / arrays["novelty/reach"]).min(axis=1))
