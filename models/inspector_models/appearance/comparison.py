"""Compares patches with those of the good images, in the ways in which painted defects differ from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from inspector_models.appearance.images import Image, Plane
from inspector_models.appearance.measures import Moments, damage, fit_damage, fit_novelty, novelty
from inspector_models.appearance.neighbours import PatchBank
from inspector_models.appearance.weights import WIDTH

_FOLDS = 5
_MARKED_CHANGE = 10  # grey levels, as the root mean square over a patch, from which it counts as defective
_TONE_WEIGHT = 2.0  # a tone's residuals are scaled to spread so many times wider than those of the network's features
_LEAST_TONE_SPREAD = 0.01  # since grey images have no spread of colour


class Example(NamedTuple):
    """A defective version of one of the good images."""

    source: int  # the index of that image
    features: Plane
    marked: NDArray[np.bool_]  # (rows, columns): the defective patches

    def peaks(self, scores: Plane) -> list[float]:
        """The highest of `scores` on each defect."""
        count, labels = cv2.connectedComponents(self.marked.view(np.uint8))
        return [float(scores[labels == label].max()) for label in range(1, count)]


def changed_patches(good: Image, defective: Image, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """The patches, on a grid of `shape`, in which two images plainly differ."""
    squares = cv2.absdiff(good, defective).max(axis=2).astype(np.float32) ** 2
    return np.asarray(cv2.resize(squares, (shape[1], shape[0]), interpolation=cv2.INTER_AREA) > _MARKED_CHANGE**2)


@dataclass(frozen=True)
class Comparison:
    """Measures each patch's novelty and damage; see `measures`."""

    bank: PatchBank
    novelty_matrix: Plane
    damage_weights: Plane

    @classmethod
    def fit(
        cls, bank: PatchBank, good: Sequence[Plane], examples: Sequence[Example], heeded: Plane
    ) -> tuple[Self, list[Plane]]:
        """The comparison; and the measures of `good` and then of `examples`, each by one that has not seen that image.

        `bank` holds the patches of `good`. Only features @ heeded count.
        """
        folds = min(_FOLDS, len(good))
        sources = [*range(len(good)), *(each.source for each in examples)]
        features = [*good, *(each.features for each in examples)]
        residuals = [bank.residuals(each, [source]) for source, each in zip(sources, features, strict=True)]
        plain = [Moments.of(good[fold::folds], residuals[fold : len(good) : folds]) for fold in range(folds)]
        defects = [
            (each.source % folds, each.features[each.marked], residual[each.marked])
            for each, residual in zip(examples, residuals[len(good) :], strict=True)
        ]
        painted = [
            Moments.of(*zip(*(each[1:] for each in defects if each[0] == fold), strict=True)) for fold in range(folds)
        ]
        spreads = np.sqrt(Moments.mean(plain).residual_products.diagonal(), dtype=np.float32)
        scaling = heeded.copy()
        scaling[:, WIDTH:] *= _TONE_WEIGHT * spreads[:WIDTH].mean() / (spreads[WIDTH:] + _LEAST_TONE_SPREAD)

        def learn(without: int | None) -> tuple[Plane, Plane]:
            kept = [fold for fold in range(folds) if fold != without]
            moments = [Moments.mean([each[fold] for fold in kept]).mapped(scaling) for each in (plain, painted)]
            weights = fit_damage(*moments)
            return scaling @ fit_novelty(*moments), np.append(scaling @ weights[:-1], weights[-1])

        held_out = [cls(bank, *learn(fold)) for fold in range(folds)]
        return cls(bank, *learn(None)), [
            held_out[source % folds]._measure(each, residual)
            for source, each, residual in zip(sources, features, residuals, strict=True)
        ]

    def measure(self, features: Plane) -> Plane:
        """Novelty and damage, (rows, columns, 2)."""
        return self._measure(features, self.bank.residuals(features))

    def _measure(self, features: Plane, residuals: Plane) -> Plane:
        return np.dstack([novelty(residuals, self.novelty_matrix), damage(features, self.damage_weights)])
