"""What the linear classifiers of matrices share."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

ClassWeight = Literal["balanced"] | dict[Any, float] | None


class MatrixClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Scores a matrix X as <W, X> + b, each class against the rest.

    Samples are (n, rows, columns); in an (n, features) array each is a matrix of one column. `coef_` holds one W a
    class, or a single one for two classes, and `intercept_` the b.
    """

    C: float
    class_weight: ClassWeight

    def _solve(
        self, matrices: NDArray[Any], signs: NDArray[Any], costs: NDArray[Any]
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """W and b for each row of `signs`, from centred matrices and each sample's cost of error."""
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        matrices, labels = validate_data(self, X, y, allow_nd=True, dtype=[np.float64, np.float32])
        check_classification_targets(labels)
        if matrices.ndim > 3 or self.C <= 0:
            raise ValueError("samples must be vectors or matrices, and C must be positive")
        self.classes_ = np.unique(labels)
        if len(self.classes_) < 2:
            raise ValueError("there is only one class; at least two are needed")
        matrices = np.atleast_3d(matrices)
        positives = self.classes_[1:] if len(self.classes_) == 2 else self.classes_
        signs = np.where(labels == positives[:, None], 1.0, -1.0)
        # The intercept is free, so centring leaves the optimum as it is, and makes it much quicker to reach.
        mean = matrices.mean(axis=0)
        self.coef_, intercept = self._solve(
            matrices - mean, signs, self.C * compute_sample_weight(self.class_weight, labels)
        )
        self.intercept_ = intercept - np.tensordot(self.coef_, mean)
        return self

    def decision_function(self, X: ArrayLike) -> NDArray[Any]:
        check_is_fitted(self)
        matrices = np.atleast_3d(validate_data(self, X, allow_nd=True, reset=False))
        scores = np.tensordot(matrices, self.coef_, axes=((1, 2), (1, 2))) + self.intercept_
        return np.asarray(scores[:, 0] if len(self.classes_) == 2 else scores)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        scores = self.decision_function(X)
        return np.asarray(self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)])
