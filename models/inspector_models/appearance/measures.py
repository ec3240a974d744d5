"""Learns a patch's two measures, novelty and damage, from the moments of good patches and of painted ones."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from inspector_models.appearance.images import Plane
from inspector_models.appearance.neighbours import rows_of, whitener

_NOVELTY_SHRINKAGE, _DAMAGE_SHRINKAGE = 0.01, 0.1  # of the mean variance, added in every direction before whitening
_LEAST_GAIN = 0.5  # of variance, so that a direction which no painted defect moved still counts


class Moments(NamedTuple):
    """Sums over patches. Those of several images add up, so leaving some images out costs little."""

    patches: int
    features: NDArray[np.float64]
    products: NDArray[np.float64]  # of the features
    residual_products: NDArray[np.float64]

    @classmethod
    def of(cls, features: Sequence[Plane], residuals: Sequence[Plane]) -> Self:
        rows, rest = (np.concatenate([rows_of(each) for each in arrays]) for arrays in (features, residuals))
        products, residual_products = ((each.T @ each).astype(np.float64) for each in (rows, rest))
        return cls(len(rows), rows.sum(axis=0, dtype=np.float64), products, residual_products)

    @classmethod
    def mean(cls, parts: Sequence[Self]) -> Self:
        """The moments of all `parts` together, for one patch."""
        patches, *sums = (np.sum(values, axis=0) for values in zip(*parts, strict=True))
        return cls(1, *(each / max(patches, 1) for each in sums))

    def mapped(self, matrix: Plane) -> Self:
        """The moments of features @ matrix."""
        products, residual_products = (matrix.T @ each @ matrix for each in (self.products, self.residual_products))
        return self._replace(features=self.features @ matrix, products=products, residual_products=residual_products)


def fit_novelty(good: Moments, painted: Moments) -> Plane:
    """The matrix W for which |residual @ W| is the novelty.

    It whitens the good residuals, so that the ways in which good patches differ, such as light and pose, count little.
    Each direction's square is then weighted by how many times wider painted defects spread along it.
    """
    whitening = whitener(good.residual_products, _NOVELTY_SHRINKAGE)
    gains, directions = np.linalg.eigh(whitening.T @ painted.residual_products @ whitening)
    return np.asarray(whitening @ directions * np.maximum(gains, _LEAST_GAIN) ** 0.25, np.float32)


def fit_damage(good: Moments, painted: Moments) -> Plane:
    """Fisher's discriminant of painted patches, in spreads of the good ones. The last weight is the intercept."""
    whitening = whitener(good.products - np.outer(good.features, good.features), _DAMAGE_SHRINKAGE)
    shift = (painted.features - good.features) @ whitening
    slopes = whitening @ shift / (np.linalg.norm(shift) + 1e-9)
    return np.append(slopes, -good.features @ slopes).astype(np.float32)


def novelty(residuals: Plane, matrix: Plane) -> Plane:
    """How far each patch lies from its nearest good patches, (rows, columns)."""
    return np.asarray(np.linalg.norm(rows_of(residuals) @ matrix, axis=1).reshape(residuals.shape[:2]), np.float32)


def damage(features: Plane, weights: Plane) -> Plane:
    """How much each patch looks like a painted defect, (rows, columns)."""
    return np.asarray(features @ weights[:-1] + weights[-1], np.float32)
