"""Finds the good patches that are most like each patch of a frame."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from inspector_models.appearance.images import Plane

SEARCH_AXES = 63  # the main axes of the features, along which neighbours are sought
NEIGHBOURS = 3  # each from another image, so that one flawed training image cannot excuse a defect


def rows_of(features: Plane) -> Plane:
    """Features with one row for each patch."""
    return features.reshape(-1, features.shape[-1])


def whitener(covariance: NDArray[np.floating], shrinkage: float) -> Plane:
    """The matrix W for which |x @ W| is the Mahalanobis length of x."""
    ridge = shrinkage * np.trace(covariance) / len(covariance) + 1e-9
    lower = np.linalg.cholesky(covariance.astype(np.float64) + ridge * np.eye(len(covariance)))
    return np.linalg.inv(lower).T.astype(np.float32)


def _varied(points: Plane, count: int) -> list[int]:
    """The indices of the most central of `points`, and then each time of the one farthest from all that are chosen."""
    lengths = np.vecdot(points, points)
    squares = lengths[:, None] + lengths - 2 * points @ points.T
    chosen = [int(squares.sum(axis=1).argmin())]
    nearest = squares[chosen[0]]
    while len(chosen) < count:
        chosen.append(int(nearest.argmax()))
        nearest = np.minimum(nearest, squares[chosen[-1]])
    return chosen


@dataclass
class PatchBank:
    """The patches of the good images."""

    codes: NDArray[np.int8]  # (images, patches, features); a feature is centre + code * step
    centre: Plane
    step: Plane
    axes: Plane  # (features, SEARCH_AXES)
    _keys: Plane = field(init=False, repr=False)

    def __post_init__(self) -> None:
        points = (self.codes * self.step) @ self.axes
        # The nearest key k to a point p has the largest p.k - |k|^2 / 2, which is one product with (p, 1).
        self._keys = np.dstack([points, -0.5 * (points**2).sum(axis=2)]).swapaxes(1, 2).copy()

    @classmethod
    def fit(cls, features: Sequence[Plane], searched: Plane, kept: int | None = None) -> Self:
        """From each good image's features. Neighbours are sought by features @ searched.

        Of each image the `kept` most varied patches are kept. One with fewer than the others repeats some.
        """
        count = max(len(rows_of(each)) for each in features)
        patches = np.stack([np.resize(each, (count, each.shape[-1])) for each in features])
        centre = patches.mean(axis=(0, 1))
        patches -= centre
        covariance = searched.T @ (rows_of(patches).T @ rows_of(patches)) @ searched
        axes = searched @ np.linalg.eigh(covariance)[1][:, -SEARCH_AXES:]
        if kept:
            patches = np.stack([each[_varied(each @ axes, kept)] for each in patches])
        step = np.maximum(np.abs(patches).max(axis=(0, 1)), 1e-6) / 127
        return cls(np.rint(patches / step).astype(np.int8), centre, step, axes)

    def project(self, features: Plane) -> Plane:
        """Each patch's place along the search axes."""
        return np.asarray((rows_of(features) - self.centre) @ self.axes, np.float32)

    def residuals(self, features: Plane, without: Sequence[int] = ()) -> Plane:
        """Each patch less the mean of its neighbours, which come from no image in `without`."""
        points = np.pad(self.project(features), ((0, 0), (0, 1)), constant_values=1)
        patches = np.arange(len(points))
        nearest = np.zeros((len(self.codes), len(points)), np.intp)
        closeness = np.full(nearest.shape, -np.inf, np.float32)
        for image, keys in enumerate(self._keys):
            if image not in without:
                products = points @ keys
                nearest[image] = products.argmax(axis=1)
                closeness[image] = products[patches, nearest[image]]
        images = np.argsort(-closeness, axis=0, kind="stable")[:NEIGHBOURS]
        sums = self.codes[images, nearest[images, patches]].sum(axis=0, dtype=np.int16).reshape(features.shape)
        return np.asarray(features - self.centre - sums * (self.step / len(images)), np.float32)
