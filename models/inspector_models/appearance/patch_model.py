"""Scores each patch of a frame from its features: a mix of its novelty, that of the area around it, and its damage."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import cv2
import numpy as np

from inspector_models.appearance.background import Background
from inspector_models.appearance.comparison import Comparison, Example
from inspector_models.appearance.features import FEATURES
from inspector_models.appearance.images import Plane, blurred, stretched
from inspector_models.appearance.neighbours import PatchBank, rows_of
from inspector_models.appearance.weights import WIDTH

# Of the three measures: a patch's novelty, its area's novelty, and its damage.
_BLURS = (0.45, 1.0, 0.35)  # patches
_SHARES = np.array([0.45, 0.35, 0.2], np.float32)
MEASURES = len(_SHARES)
_KEPT_SHARE = 0.45  # of an image's count of patches is kept, of it and its turned copies. The rest are much like these
_TURNED_MATCH = 1.05  # where a turned good part matches within this factor of an upright one, parts come at any turn
_MARKED_SHARE = 0.24  # of an area's patches, from which it counts as defective


class Points(NamedTuple):
    """A frame's patches in few numbers each, (patches, search axes)."""

    placed: Plane  # what each shows, and about where
    unplaced: Plane  # only what it shows


def _areas(values: Plane) -> Plane:
    """The means over about 2x2 patches."""
    rows, columns = (
        cv2.resize(np.eye(side, dtype=np.float32), (side, -(-side // 2)), interpolation=cv2.INTER_AREA)
        for side in values.shape[:2]
    )
    return np.asarray(columns @ np.tensordot(rows, values, 1), np.float32)


def _area_bank(good: Sequence[Plane], turned: Sequence[Sequence[Plane]], background: Background) -> PatchBank:
    """With the turned copies only if parts come at any turn. Elsewhere they would excuse a piece that lies askew."""
    searched, upright = np.eye(FEATURES, WIDTH, dtype=np.float32), list(map(_areas, good))
    bank = PatchBank.fit(upright, searched)
    if not all(turned):
        return bank
    on_part = [_areas(1 - background.away(each)[..., None])[..., 0] for each in good]

    def mismatch(bank: PatchBank) -> float:
        residuals = (bank.residuals(each, [index]) * on_part[index][..., None] for index, each in enumerate(upright))
        return float(sum(np.linalg.norm(each[..., :WIDTH], axis=2).sum() for each in residuals))

    if mismatch(PatchBank.fit([_areas(copies[0]) for copies in turned], searched)) > _TURNED_MATCH * mismatch(bank):
        return bank
    return PatchBank.fit(_joined(upright, [list(map(_areas, copies)) for copies in turned]), searched)


def _joined(good: Sequence[Plane], turned: Sequence[Sequence[Plane]]) -> list[Plane]:
    return [np.concatenate(list(map(rows_of, [own, *copies]))) for own, copies in zip(good, turned, strict=True)]


def _measures(of_patches: Plane, of_areas: Plane) -> Plane:
    """(rows, columns, MEASURES), from what the two comparisons give."""
    maps = (of_patches[..., 0], stretched(of_areas[..., 0], of_patches.shape), of_patches[..., 1])
    return np.dstack(list(map(blurred, maps, _BLURS)))


@dataclass(frozen=True)
class PatchModel:
    """Scores are 0 on a typical good patch, and about 1 at a typical good image's peak."""

    patches: Comparison  # with good patches wherever they lay, which finds small defects
    areas: Comparison  # with good areas at about the same place, which finds wide defects and misplaced pieces
    background: Background
    usual: Plane  # each measure on a typical patch of a good part
    span: Plane  # and from there to its typical peak

    @classmethod
    def fit(
        cls,
        good: Sequence[Plane],
        turned: Sequence[Sequence[Plane]],
        examples: Sequence[Example],
        background: Background,
        position_axes: Plane,
    ) -> tuple[Self, list[Plane], list[Plane]]:
        """The model, and the scores of `good` and of `examples`, each by a model that has not seen that image.

        `turned` has each good image's copies after one, two and three quarter turns, or none. The examples are scored
        as if they lay on the part.
        """
        everything = np.eye(FEATURES, dtype=np.float32)
        unplaced = everything - position_axes @ position_axes.T
        bank = PatchBank.fit(_joined(good, turned), unplaced[:, :WIDTH], round(_KEPT_SHARE * len(rows_of(good[0]))))
        patches, of_patches = Comparison.fit(bank, good, examples, unplaced)
        wide_examples = [
            Example(source, _areas(features), _areas(marked[..., None].astype(np.float32))[..., 0] > _MARKED_SHARE)
            for source, features, marked in examples
        ]
        bank = _area_bank(good, turned, background)
        areas, of_areas = Comparison.fit(bank, list(map(_areas, good)), wide_examples, everything)
        measures = list(map(_measures, of_patches, of_areas))
        of_good, of_examples = measures[: len(good)], measures[len(good) :]
        measured = list(zip(of_good, good, strict=True))
        usual = np.median(np.concatenate([each[background.away(features) == 0] for each, features in measured]), axis=0)

        def span(background: Background) -> Plane:
            peaks = [((each - usual) * background.weights(seen)[..., None]).max(axis=(0, 1)) for each, seen in measured]
            return np.asarray(np.maximum(np.median(peaks, axis=0), 1e-3), np.float32)

        # The weight compares the background with the part, so the part alone sets the scale for it.
        model = cls(patches, areas, background, usual, span(replace(background, weight=0)))
        background = background.weighted_for(good, list(map(model._combine, of_good)))
        model = replace(model, background=background, span=span(background))
        scores = [model._combine(each) * background.weights(features) for each, features in measured]
        return model, scores, list(map(model._combine, of_examples))

    def score(self, features: Plane) -> Plane:
        """The score of each patch, (rows, columns)."""
        measures = _measures(self.patches.measure(features), self.areas.measure(_areas(features)))
        return self._combine(measures) * self.background.weights(features)

    def points(self, features: Plane) -> Points:
        return Points(self.areas.bank.project(features), self.patches.bank.project(features))

    def _combine(self, measures: Plane) -> Plane:
        return np.asarray(((measures - self.usual) / self.span) @ _SHARES, np.float32)
