"""Whether a picture belongs to any class, or is of a new kind.

A new kind lies either outside the classes or between them, and no one measure finds both. So a picture's misfit to a
class is a sum of two kinds of term:

- outside: the logarithm of what is left of the picture once the class's own ways of varying are taken off
  (probabilistic PCA, Tipping and Bishop, 1999);
- between: how far a kernel regression's answer is from "this class and no other" (as in the kernel null space method,
  Bodesheim et al., 2013).

A picture is known if its least misfit is within a limit, which is set on held-out training pictures.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from inspector_models.classifiers.anchors import Arrays, Comparison, mean_distance
from inspector_models.classifiers.training_set import TrainingSet
from inspector_models.features.groups import Groups, describe

# The groups of features that each view compares. A small view sees a difference that a large one would average away.
VIEWS = {
    "general": ("colour", "filters", "relative filters", "covariance", "patterns", "spots", "outline"),
    "texture": ("relative filters", "patterns", "spots"),
    **{name: (name,) for name in ("patches", "filters", "spots", "colour")},
}
GROUPS = frozenset(name for names in VIEWS.values() for name in names)
# The weight of each view in the two kinds of term.
OUTSIDE = {"patches": 0.6, "general": 0.25, "filters": 0.15}
BETWEEN = {"texture": 0.2, "spots": 0.15, "colour": 0.1, "general": 0.1}
KERNEL_RATE = 0.5  # the kernel is exp(-KERNEL_RATE * squared distance)
MIN_RESIDUE = 0.01  # of the training set's variance; for training images that are nearly copies
AXES = 128  # ways of varying that are kept for a class; bounds the time of naming and the file's size

FOLDS = 5
AXIS_RIDGE = 0.3  # an axis along which a class's squares sum to this much is half taken off
KERNEL_RIDGE = 0.02
# Of a class's usual residue is allowed for. With all of it a varied class takes in new kinds, and with none a varied
# class loses its own pictures.
ALLOWANCE = 0.25
KNOWN_SHARE = 0.985  # of held-out pictures lie within the limit
# A few strays among the training images would widen that limit for all. So it lies beyond the USUAL share of the
# misfits by at most MAX_TAIL times the distance from the median to there.
USUAL, MAX_TAIL = 0.9, 2.5
LIGHT_DRIFT = 1.1  # light drifts by this factor, however steady it was in the training images
_DRIFTED = 100  # pictures on which that is tried


class NoveltyFit(NamedTuple):
    arrays: Arrays
    caught: list[float]  # for each class, the share that is unknown when it is left out; empty with two classes


def _views(distances: Groups) -> Groups:
    return {view: mean_distance(distances, names) for view, names in VIEWS.items()}


def _fit(views: Groups, labels: NDArray[Any], kept: NDArray[Any]) -> Arrays:
    """Fit on the anchors that `kept` marks, from the anchors' own distances. The others get weights of 0."""
    from scipy.linalg import solve

    members = ((labels[:, None] == np.unique(labels[kept])) & kept[:, None]).astype(np.float32)
    arrays = {"novelty/members": members}
    for view in OUTSIDE:
        axes, centres = np.zeros((len(labels), AXES), np.float32), np.zeros(len(labels), np.float32)
        for own in map(np.flatnonzero, members.T):
            distances = views[view][np.ix_(own, own)]
            centres[own] = means = distances.mean(axis=1)
            products = (means + means[:, None] - means.mean() - distances) / 2  # of the pictures less their mean
            squares, vectors = (part[..., -AXES:] for part in np.linalg.eigh(products))
            axes[own, : len(squares)] = (vectors - vectors.mean(axis=0)) / np.sqrt(squares + AXIS_RIDGE) / 2
        arrays |= {f"novelty/axes/{view}": axes, f"novelty/centres/{view}": centres}
    for view in BETWEEN:
        kernel = np.exp(-KERNEL_RATE * views[view][np.ix_(kept, kept)])
        kernel[np.diag_indices_from(kernel)] += KERNEL_RIDGE
        arrays[f"novelty/regression/{view}"] = regression = np.zeros_like(members)
        regression[kept] = solve(kernel, members[kept], assume_a="pos", overwrite_a=True, check_finite=False)
    return arrays


def _terms(arrays: Arrays, views: Groups) -> NDArray[Any]:
    """The outside and the between term, (2, pictures, classes)."""
    members = arrays["novelty/members"]
    outside, between = terms = np.zeros((2, len(views["general"]), members.shape[1]))
    for label, own in enumerate(map(np.flatnonzero, members.T)):
        for view, weight in OUTSIDE.items():
            distances, centres = views[view][:, own], arrays[f"novelty/centres/{view}"][own]
            along = (distances - centres) @ arrays[f"novelty/axes/{view}"][own]
            residue = distances.mean(axis=1) - centres.mean() / 2 - (along * along).sum(axis=1)
            outside[:, label] += weight * np.log(np.maximum(residue, MIN_RESIDUE)) / 2
    for view, weight in BETWEEN.items():
        answers = np.exp(-KERNEL_RATE * views[view]) @ arrays[f"novelty/regression/{view}"]
        between += weight * np.sqrt(np.maximum((answers * answers).sum(axis=1, keepdims=True) - 2 * answers + 1, 0))
    return terms


def _drifted(training: TrainingSet, chosen: Sequence[int]) -> Groups:
    """The distances of the chosen pictures, made brighter and darker in turn."""
    pictures = [
        picture._replace(pixels=cv2.convertScaleAbs(picture.pixels, alpha=LIGHT_DRIFT ** (-1) ** turn))
        for turn, picture in enumerate(training.pictures[index] for index in chosen)
    ]
    return Comparison.of(training.comparison.arrays, pictures, describe(pictures)).distances(GROUPS)


def learn(training: TrainingSet) -> NoveltyFit:
    """Fit the terms on the anchors, and set each class's limit by cross-validation."""
    anchors = training.anchors()
    labels, classes = training.labels[anchors], range(training.class_count)
    views = _views(training.comparison.distances(GROUPS, anchors))
    tried = np.arange(0, len(anchors), len(anchors) // _DRIFTED + 1)
    # The rows are the anchors, and then those of them that are tried in other light.
    drifted, origin = _views(_drifted(training, anchors[tried].tolist())), np.r_[: len(anchors), tried]
    rows = {view: np.concatenate([views[view], drifted[view]]) for view in views}

    def held_out(left_out: NDArray[Any], asked: NDArray[Any]) -> NDArray[Any]:
        return _terms(_fit(views, labels, ~left_out), {view: each[asked] for view, each in rows.items()})

    terms = np.zeros((2, len(origin), len(classes)))
    for fold in (fold[anchors] for fold in training.folds(FOLDS)):
        terms[:, fold[origin]] = held_out(fold, fold[origin])
    usual = ALLOWANCE * np.array([np.median(terms[0, np.flatnonzero(labels == label), label]) for label in classes])
    misfits, misfits_drifted = np.split((terms.sum(axis=0) - usual).min(axis=1), [len(anchors)])
    median, high, highest = np.quantile(misfits, [0.5, USUAL, KNOWN_SHARE])
    limits = usual + max(min(highest, high + MAX_TAIL * (high - median)), np.quantile(misfits_drifted, USUAL))

    caught = []
    for label in classes if len(classes) > 2 else ():
        new = held_out(labels == label, np.flatnonzero(labels == label)).sum(axis=0)
        caught.append(float((new > np.delete(limits, label)).all(axis=1).mean()))
    arrays = _fit(views, labels, np.ones(len(labels), bool))
    return NoveltyFit(arrays | {"novelty/limits": limits.astype(np.float32)}, caught)


def are_known(arrays: Arrays, distances: Groups) -> NDArray[Any]:
    """Whether each picture's misfit to some class is within that class's limit."""
    return np.asarray((_terms(arrays, _views(distances)).sum(axis=0) <= arrays["novelty/limits"]).any(axis=1))
