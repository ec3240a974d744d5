"""Wheat kernels (Kang, Qing, Teng, He and Dong): a matrix of features, and a linear classifier of matrices."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inspector_models.classifiers.anchors import Arrays
from inspector_models.classifiers.training_set import MethodFit, TrainingSet, calibrate
from inspector_models.features.cascade import hashed_histograms
from inspector_models.features.groups import Groups, learn_scaling, scaled
from inspector_models.features.pictures import FramedImage, posed
from inspector_models.features.shape import outline_features, threshold_outline
from inspector_models.features.texture import cooccurrence

FOLDS = 3  # each costs a whole fit
ITEM_SIDE, SURFACE_SIDE = 32, 64  # at these sizes a 7 x 7 filter spans a kernel's germ, or a surface's pits
BLOCKS = 4
STRETCH = 0.5  # half of a slender item's width is restored: both its proportions and its markings then show
# The best in cross-validation on wheat kernels, for matrices scaled to a mean square norm of 1.
SMM_COST, TAU = 1.0, 1.0
BILINEAR_COST, RANK = 3.0, 4
TOLERANCE = 0.01  # a smaller duality gap changes hardly a label
_CONTOUR_COLUMNS = 5  # the 75 contour and co-occurrence features make a matrix of 15 x 5


def _square(picture: FramedImage) -> NDArray[Any]:
    return posed(picture, SURFACE_SIDE if picture.mask is None else ITEM_SIDE, STRETCH)


def _lenet_matrices(arrays: Arrays, pictures: Sequence[FramedImage]) -> NDArray[Any]:
    """Roots of the histograms. An item may lie either way up, so its four mirror images are counted together."""
    matrices = []
    for picture in pictures:
        square = _square(picture)
        views = [square] if picture.mask is None else [square, square[::-1], square[:, ::-1], square[::-1, ::-1]]
        counts = sum(hashed_histograms(view.copy(), arrays["first"], arrays["second"], BLOCKS) for view in views)
        matrices.append(np.sqrt(counts, dtype=np.float32))
    return np.array(matrices)


def _contour_rows(pictures: Sequence[FramedImage]) -> NDArray[Any]:
    """Contour and co-occurrence features. Where there is no item, the contour is that of Otsu's threshold."""
    rows = []
    for picture in pictures:
        outline = threshold_outline(picture) if picture.outline is None else picture.outline
        rows.append(np.concatenate([outline_features(outline), cooccurrence(picture)]))
    return np.array(rows, np.float32)


def _contour_matrices(arrays: Arrays, rows: NDArray[Any]) -> NDArray[Any]:
    return scaled(rows, arrays["scaling"]).reshape(len(rows), -1, _CONTOUR_COLUMNS)


def _apply(arrays: Arrays, matrices: NDArray[Any]) -> NDArray[Any]:
    """Scores, (pictures, classes): <weights, matrix> + intercept."""
    scores = np.tensordot(matrices, arrays["weights"], axes=((1, 2), (1, 2))) + arrays["intercepts"]
    return np.asarray(np.hstack([-scores, scores]) if scores.shape[1] == 1 else scores)


def _learn(training: TrainingSet, arrays: Arrays, matrices: NDArray[Any], machine: Any) -> MethodFit:
    """Fit `machine` on `matrices`, (pictures, rows, columns), and scale its scores into logits by cross-validation."""
    unit = np.sqrt(matrices.var(axis=0).sum()) + np.float32(1e-3)
    matrices /= unit

    def fit(chosen: Any) -> Arrays:
        machine.fit(matrices[chosen], training.labels[chosen])
        return {"weights": machine.coef_.astype(np.float32), "intercepts": machine.intercept_}

    held_out = np.zeros((len(matrices), training.class_count))
    for fold in training.folds(FOLDS):
        held_out[fold] = _apply(fit(~fold), matrices[fold])
    gain, final = float(calibrate(held_out[None], training)[0]), fit(slice(None))
    final = {"weights": final["weights"] * (gain / unit), "intercepts": final["intercepts"] * gain}
    return MethodFit(arrays | final, gain * held_out, {})


def _learn_lenet(training: TrainingSet, machine: Any, settings: dict[str, Any]) -> MethodFit:
    from inspector_models.estimators.lenet import LENet

    net = LENet(blocks=BLOCKS, **settings).fit([_square(picture) for picture in training.pictures])
    arrays = {"first": net.first_, "second": net.second_}
    return _learn(training, arrays, _lenet_matrices(arrays, training.pictures), machine)


def _bilinear() -> Any:
    from inspector_models.estimators.bilinear import BilinearSVM

    return BilinearSVM(BILINEAR_COST, RANK, class_weight="balanced")


def learn_lenet_smm(training: TrainingSet, **settings: Any) -> MethodFit:
    from inspector_models.estimators.smm import SupportMatrixMachine

    return _learn_lenet(training, SupportMatrixMachine(SMM_COST, TAU, class_weight="balanced", tol=TOLERANCE), settings)


def learn_lenet_bsvm(training: TrainingSet, **settings: Any) -> MethodFit:
    return _learn_lenet(training, _bilinear(), settings)


def learn_contour_bsvm(training: TrainingSet) -> MethodFit:
    rows = _contour_rows(training.pictures)
    arrays = {"scaling": learn_scaling("contour", rows)}
    return _learn(training, arrays, _contour_matrices(arrays, rows), _bilinear())


def score_lenet(arrays: Arrays, pictures: Sequence[FramedImage], distances: Groups) -> NDArray[Any]:
    return _apply(arrays, _lenet_matrices(arrays, pictures))


def score_contour(arrays: Arrays, pictures: Sequence[FramedImage], distances: Groups) -> NDArray[Any]:
    return _apply(arrays, _contour_matrices(arrays, _contour_rows(pictures)))
