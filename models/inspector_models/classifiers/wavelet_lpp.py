"""Steel plate (Wu, Xu and Xu, 2009): wavelet moment invariants, LPP to 8 dimensions, and AdaBoost on trees."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inspector_models.classifiers.anchors import Arrays
from inspector_models.classifiers.training_set import MethodFit, TrainingSet, calibrate
from inspector_models.errors import ModelError
from inspector_models.features.groups import Groups
from inspector_models.features.pictures import FramedImage
from inspector_models.features.wavelets import wavelet_moments

FOLDS = 5
DIMENSIONS = 8
NEIGHBOURS = 12  # or half a class, where classes are small
MIN_POINTS, SCATTER = 900, 0.5  # the scatter is in standard deviations
TREES = 150
DEPTH = 5  # stumps cannot beat chance among many classes, which stops the boosting
_NODES = 2 ** (DEPTH + 1) - 1


def _features(pictures: Sequence[FramedImage]) -> NDArray[Any]:
    return np.array([wavelet_moments(picture.grey) for picture in pictures])


def tree_arrays(boosted: Any) -> Arrays:
    """The trees as one table each of features, thresholds, children and votes. A leaf is its own child."""
    shape = (len(boosted.estimators_), _NODES)
    features, thresholds = np.zeros(shape, np.intp), np.zeros(shape)
    children, votes = np.zeros((*shape, 2), np.intp), np.zeros((*shape, boosted.n_classes_))
    weights = boosted.estimator_weights_ / boosted.estimator_weights_.sum()
    for index, estimator in enumerate(boosted.estimators_):
        tree = estimator.tree_
        nodes = np.arange(tree.node_count)
        pairs = np.column_stack([tree.children_left, tree.children_right])
        features[index, nodes], thresholds[index, nodes] = np.maximum(tree.feature, 0), tree.threshold
        children[index, nodes] = np.where(pairs < 0, nodes[:, None], pairs)
        votes[index, nodes, tree.value[:, 0].argmax(axis=1)] = weights[index]
    return {"features": features, "thresholds": thresholds, "children": children, "votes": votes}


def vote(arrays: Arrays, rows: NDArray[Any]) -> NDArray[Any]:
    """The trees' weighted votes, (pictures, classes), for `rows` of wavelet moments."""
    points = ((rows - arrays["centre"]) @ arrays["projection"]).astype(np.float32)
    trees = np.arange(len(arrays["votes"]))
    nodes = np.zeros((len(points), len(trees)), np.intp)
    for _ in range(DEPTH):
        right = np.take_along_axis(points, arrays["features"][trees, nodes], 1) > arrays["thresholds"][trees, nodes]
        nodes = arrays["children"][trees, nodes, right.astype(np.intp)]
    return np.asarray(arrays["votes"][trees, nodes].sum(axis=1))


def _fit(rows: NDArray[Any], labels: NDArray[Any], settings: dict[str, Any]) -> Arrays:
    from sklearn.ensemble import AdaBoostClassifier
    from sklearn.preprocessing import StandardScaler
    from sklearn.tree import DecisionTreeClassifier
    from sklearn.utils.class_weight import compute_sample_weight

    from inspector_models.estimators.lpp import LocalityPreservingProjection

    scaler = StandardScaler().fit(rows)
    scale = np.maximum(scaler.scale_, 1e-6)
    # With few images for its features, LPP finds directions that keep only these neighbours together.
    ridge = max(1e-3, 0.05 * (rows.shape[1] / len(rows)) ** 2)
    neighbours = int(np.clip(np.bincount(labels).mean() // 2, 2, NEIGHBOURS))
    lpp = LocalityPreservingProjection(DIMENSIONS, n_neighbors=neighbours, ridge=ridge, **settings)
    points = lpp.fit_transform((rows - scaler.mean_) / scale)
    # A tree that makes no mistake ends the boosting, as on a few images the first would. Scattered copies avert it.
    copies = -(-MIN_POINTS // len(points))
    scatter = np.random.default_rng(0).normal(0, SCATTER, (copies, *points.shape)) * points.std(axis=0)
    scatter[0] = 0
    points, labels = np.concatenate(points + scatter), np.tile(labels, copies)
    tree = DecisionTreeClassifier(max_depth=DEPTH, min_samples_leaf=3, max_features="sqrt")
    boosted = AdaBoostClassifier(tree, n_estimators=TREES, random_state=0)
    try:
        boosted.fit(points, labels, sample_weight=compute_sample_weight("balanced", labels))
    except ValueError as error:
        raise ModelError("wavelet-lpp finds no difference in texture between the classes; try no --method") from error
    projection = {"centre": scaler.mean_ + lpp.mean_ * scale, "projection": (lpp.components_ / scale).T}
    return projection | tree_arrays(boosted)


def learn(training: TrainingSet, **settings: Any) -> MethodFit:
    """Fit the projection and the trees. `settings` are those of `LocalityPreservingProjection`."""
    rows = _features(training.pictures)
    held_out = np.zeros((len(rows), training.class_count))
    for fold in training.folds(FOLDS):
        held_out[fold] = vote(_fit(rows[~fold], training.labels[~fold], settings), rows[fold])
    gain = calibrate(held_out[None], training)
    return MethodFit(_fit(rows, training.labels, settings) | {"gain": gain}, gain * held_out, {})


def score(arrays: Arrays, pictures: Sequence[FramedImage], distances: Groups) -> NDArray[Any]:
    return np.asarray(arrays["gain"] * vote(arrays, _features(pictures)))
