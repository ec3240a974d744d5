"""The default method: kernel classifiers on several kinds of features, weighted by cross-validation.

One classifier on all the features learns whatever separates the training images most easily, such as the colour cast of
each photograph. Voters that are trained apart, and weighed on series that they have not seen, do not.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inspector_models.classifiers.anchors import Arrays, mean_distance
from inspector_models.classifiers.training_set import MethodFit, TrainingSet, calibrate
from inspector_models.features.groups import Groups
from inspector_models.features.pictures import FramedImage, is_colourless

_FORM = ("outline", "pose", "stretched pose")  # only items have these
# Each voter's groups of features. A voter takes part if the pictures have its first group.
VOTERS = {
    "colour": ("colour",),
    "size and colour": ("size", "colour"),
    "patches": ("patches",),
    "colour texture": ("covariance", "patches", "colour filters"),
    "grey texture": ("patterns", "filters", "relative filters", "spots"),
    "spots": ("spots", "relative filters"),
    "layout": ("layout",),
    "shape": _FORM,
    "shape and texture": (*_FORM, "filters"),
    "shape, size and colour": (*_FORM, "size", "colour"),
    "everything": ("size", "layout", "colour", "covariance", "patches", "patterns", "filters", "spots", *_FORM),
}
FOLDS = 10
RIDGES = (0.02, 0.3)  # for clean labels and for noisy ones
MIN_SHARE = 0.02  # a voter with less weight is not worth its time
KERNEL_RATE = 0.25  # the kernel is exp(-KERNEL_RATE * squared distance)
_JITTER = 2e-3  # keeps the anchors' kernel positive definite in float32, duplicates included


def _kernel(distances: Groups, names: Sequence[str]) -> NDArray[Any]:
    """exp(-KERNEL_RATE * the mean of the named groups' squared distances); 0.6 between two typical pictures."""
    return np.asarray(np.exp(mean_distance(distances, names) * np.float32(-KERNEL_RATE)))


def _fit_voter(kernel: NDArray[Any], anchors: NDArray[Any], training: TrainingSet) -> tuple[NDArray[Any], NDArray[Any]]:
    """Kernel ridge regression on the anchors, with the better ridge: its coefficients and held-out scores."""
    from scipy.linalg import cho_factor, cho_solve, cholesky, solve_triangular

    identity = np.eye(len(anchors), dtype=np.float32)
    root = cholesky(kernel[anchors] + _JITTER * identity, lower=True)
    emphasis = np.sqrt(training.weights, dtype=np.float32)[:, None]
    rows = solve_triangular(root, kernel.T, lower=True).T * emphasis
    targets = (np.eye(training.class_count, dtype=np.float32)[training.labels] - 1 / training.class_count) * emphasis
    normal, moment = rows.T @ rows, rows.T @ targets

    def solve(normal: NDArray[Any], moment: NDArray[Any], ridge: float) -> Any:
        return cho_solve(cho_factor(normal + ridge * identity, overwrite_a=True, check_finite=False), moment)

    held_out = np.zeros((len(RIDGES), *targets.shape))
    for fold in training.folds(FOLDS):
        left_out = rows[fold]
        rest = normal - left_out.T @ left_out, moment - left_out.T @ targets[fold]
        held_out[:, fold] = [left_out @ solve(*rest, ridge) for ridge in RIDGES]
    best = int(((held_out - targets) ** 2).sum(axis=(1, 2)).argmin())
    return solve_triangular(root.T, solve(normal, moment, RIDGES[best])), held_out[best] / emphasis


def _gains(votes: NDArray[Any], training: TrainingSet, among: NDArray[Any] | slice = slice(None)) -> NDArray[Any]:
    """Each voter's gain, from held-out `votes` (voter, picture, class); 0 for a voter with too little weight."""
    gains = calibrate(votes, training, among)
    return np.where(gains >= MIN_SHARE * gains.sum(), gains, 0)


def learn(training: TrainingSet) -> MethodFit:
    """Fit each voter that the pictures allow, and keep those that cross-validation gives a weight."""
    anchors, fits = training.anchors(), {}
    for voter, names in VOTERS.items():
        if f"anchors/{names[0]}" in training.comparison.arrays:
            fits[voter] = _fit_voter(_kernel(training.comparison.distances(names), names), anchors, training)
    votes = np.array([held_out for _, held_out in fits.values()])
    chosen = {voter: gain for voter, gain in zip(fits, _gains(votes, training), strict=True) if gain}

    arrays = {f"voter/{voter}": (gain * fits[voter][0]).astype(np.float32) for voter, gain in chosen.items()}
    held_out = np.zeros(votes.shape[1:])
    for fold in training.folds(FOLDS):  # gains that were chosen on a picture would overstate its result
        held_out[fold] = np.tensordot(_gains(votes, training, ~fold), votes[:, fold], axes=1)
    return MethodFit(arrays, held_out, _shares(chosen, training))


def _shares(gains: dict[str, float], training: TrainingSet) -> dict[str, float]:
    """Each voter's share of the vote, under a name that claims nothing in which the pictures do not differ."""
    is_grey = all(is_colourless(picture.pixels) for picture in training.pictures)
    is_one_size = not np.ptp(training.groups["size"], axis=0).any()
    shares = defaultdict[str, float](float)
    for voter, gain in gains.items():
        name = voter.replace("size and ", "").replace(", ", " and ") if is_one_size else voter
        if is_grey:
            name = name.replace("colour texture", "grey texture").replace("colour", "brightness")
        shares[name] += float(gain / sum(gains.values()))
    return dict(shares)


def score(arrays: Arrays, pictures: Sequence[FramedImage], distances: Groups) -> NDArray[Any]:
    """Logits, (pictures, classes): the sum over voters of kernel @ coefficients."""
    voters = [voter for voter in VOTERS if f"voter/{voter}" in arrays]
    return np.asarray(np.sum([_kernel(distances, VOTERS[voter]) @ arrays[f"voter/{voter}"] for voter in voters], 0))
