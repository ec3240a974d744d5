"""Scores each patch of a frame from the network's features: a mix of its novelty and its damage."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from inspector_models.appearance.background import Background
from inspector_models.appearance.images import Image, Plane, blurred
from inspector_models.appearance.measures import Moments, damage, fit_damage, fit_novelty, novelty
from inspector_models.appearance.neighbours import PatchBank

# In patches. Novelty is noisy, and is what finds wide defects; damage finds the small ones.
_NOVELTY_BLUR, _DAMAGE_BLUR = 1.3, 0.35
_SHARES = np.array([0.55, 0.45], np.float32)  # of novelty and damage in a patch's score
_FOLDS = 5
_MARKED_CHANGE = 10  # grey levels, as the root mean square over a patch, from which it counts as defective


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


def _measure(features: Plane, residuals: Plane, novelty_matrix: Plane, damage_weights: Plane) -> Plane:
    """Novelty and damage, (rows, columns, 2)."""
    maps = (
        blurred(novelty(residuals, novelty_matrix), _NOVELTY_BLUR),
        blurred(damage(features, damage_weights), _DAMAGE_BLUR),
    )
    return np.dstack(maps)


@dataclass(frozen=True)
class PatchModel:
    """Scores are 0 on a typical good patch, and about 1 at a typical good image's peak."""

    bank: PatchBank
    background: Background
    novelty_matrix: Plane
    damage_weights: Plane
    usual: Plane  # novelty and damage on a typical patch of a good part
    span: Plane  # and from there to their typical peaks

    @classmethod
    def fit(
        cls, good: Sequence[Plane], examples: Sequence[Example], background: Background
    ) -> tuple[Self, list[Plane], list[Plane]]:
        """The model, and the scores of `good` and of `examples`, each by a model that has not seen that image.

        The examples are scored as if they lay on the part.
        """
        bank, folds = PatchBank.fit(good), min(_FOLDS, len(good))
        residuals = [bank.residuals(features, [index]) for index, features in enumerate(good)]
        example_residuals = [bank.residuals(features, [source]) for source, features, _ in examples]
        plain = [Moments.of(good[fold::folds], residuals[fold::folds]) for fold in range(folds)]
        painted = [
            Moments.of(
                [each.features[each.marked & (each.source % folds == fold)] for each in examples],
                [
                    residual[each.marked & (each.source % folds == fold)]
                    for each, residual in zip(examples, example_residuals, strict=True)
                ],
            )
            for fold in range(folds)
        ]

        def learn(without: int | None) -> tuple[Plane, Plane]:
            kept = [fold for fold in range(folds) if fold != without]
            moments = [Moments.mean([each[fold] for fold in kept]) for each in (plain, painted)]
            return fit_novelty(*moments), fit_damage(*moments)

        held_out = [learn(fold) for fold in range(folds)]
        of_good = [_measure(each, residuals[index], *held_out[index % folds]) for index, each in enumerate(good)]
        of_examples = [
            _measure(features, residual, *held_out[source % folds])
            for (source, features, _), residual in zip(examples, example_residuals, strict=True)
        ]
        measured = list(zip(of_good, good, strict=True))
        usual = np.median(np.concatenate([each[background.away(features) == 0] for each, features in measured]), axis=0)

        def span(background: Background) -> Plane:
            peaks = [((each - usual) * background.weights(seen)[..., None]).max(axis=(0, 1)) for each, seen in measured]
            return np.asarray(np.maximum(np.median(peaks, axis=0), 1e-3), np.float32)

        # The weight compares the background with the part, so the part alone sets the scale for it.
        model = cls(bank, background, *learn(None), usual, span(replace(background, weight=0)))
        background = background.weighted_for(good, list(map(model._combine, of_good)))
        model = replace(model, background=background, span=span(background))
        scores = [model._combine(each) * background.weights(features) for each, features in measured]
        return model, scores, list(map(model._combine, of_examples))

    def score(self, features: Plane) -> Plane:
        """The score of each patch, (rows, columns)."""
        measures = _measure(features, self.bank.residuals(features), self.novelty_matrix, self.damage_weights)
        return self._combine(measures) * self.background.weights(features)

    def _combine(self, measures: Plane) -> Plane:
        return np.asarray(((measures - self.usual) / self.span) @ _SHARES, np.float32)
