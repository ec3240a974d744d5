"""A second score for each cell, learnt from marked defects by logistic regression on the detector's own features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import cv2
import numpy as np

from inspector_models.area import Rectangle
from inspector_models.false_alarms import Tail
from inspector_models.kernels import Plane
from inspector_models.teaching.cells import Cells

_ORDINARY_CELLS, _DOUBTFUL_CELLS = 150, 60  # good cells from each image: spread over it, and those that score highest
_MARKED_SHARE, _MARKED_CELLS = 0.3, (2, 30)  # of an image's marked cells, this share is taken to show the defect
_UNPLACED_CELLS = 3  # and so many of an image that has no marks
_HALO = 3  # cells around a mark that count as neither good nor defective
_NEIGHBOUR_SHARE = 0.11  # of a cell's features comes from each neighbour, since a defect spans cells and noise does not
_SHRINKAGE, _CONSTANT = 0.7, 10.0  # of the whitening; the intercept's feature
_DEFECT_WEIGHT = 0.1  # of all defects together, against all good cells
_PLAIN = 1.3  # an unmarked cell that scores so much is likely a defect, which nobody marked since it was found
_FOLDS, _MAX_UNMARKED = 4, 20
_NOISE = 0.06  # the noise is the level that this share of good frames passes
_OPTIMISM = 1.4  # fresh frames alarm so many times more than a tail fitted to 30 peaks says, on average
_FAINT_DEFECTS = 0.15  # a quantile of the held-out defects' peaks
ENOUGH_IMAGES, _CAUTION_WITH_FEW = 5, 0.6


class _Settings(NamedTuple):
    penalty: float  # on the squared weights
    own_share: float  # of the detector's own score, which is added
    caution: float  # the share of the way from the noise to the faint defects' peaks at which the threshold lies


# A network's many features also tell one day's good parts from another's, so they get more caution.
_FOR_TEXTURE, _FOR_NETWORK = _Settings(70.0, 0.3, 0.3), _Settings(12.0, 0.1, 0.5)


class TaughtImage(NamedTuple):
    """The cells of one image that are learnt from. Each row holds the features, and then the detector's own score."""

    good: Plane
    marked: Plane  # among which the defect lies
    showing: int  # how many of those are taken to show it
    group: int  # images of one group, such as mirror images, are held out together
    unmarked: Plane | None = None  # the quiet good cells of a frame that the detector itself was not fitted on

    @classmethod
    def of_defect(cls, cells: Cells, boxes: Sequence[Rectangle], group: int) -> Self:
        """With no `boxes`, the defect may be anywhere, and no cell is known to be good."""
        rows = _rows(cells)
        if not boxes:
            doubtful = _highest(rows, rows[:, -1], _DOUBTFUL_CELLS)
            return cls(doubtful[:0], doubtful, _UNPLACED_CELLS, group)  # a view of `rows` would keep them all in memory
        marked = rows[cells.within(boxes).ravel()]
        count = int(np.clip(_MARKED_SHARE * len(marked), *_MARKED_CELLS))
        unmarked = ~cells.within(boxes, _HALO).ravel()
        alarms = cv2.dilate((cells.scores.values > _PLAIN).view(np.uint8), np.ones((2 * _HALO + 1,) * 2, np.uint8))
        quiet = rows[unmarked & (alarms.ravel() == 0)]
        kept = quiet if group < _MAX_UNMARKED and 2 * len(quiet) > len(rows) else None
        return cls(_spread(rows[unmarked]), _highest(marked, marked[:, -1], _ORDINARY_CELLS), count, group, kept)


def _rows(cells: Cells) -> Plane:
    return np.dstack([_smoothed(cells.features), cells.scores.values]).reshape(cells.scores.values.size, -1)


def _smoothed(values: Plane) -> Plane:
    """Along the first two axes."""
    for _ in range(2):
        padded = np.concatenate([values[:1], values, values[-1:]])
        values = ((1 - 2 * _NEIGHBOUR_SHARE) * values + _NEIGHBOUR_SHARE * (padded[:-2] + padded[2:])).swapaxes(0, 1)
    return values


def _highest(rows: Plane, scores: Plane, count: int) -> Plane:
    return rows[np.argsort(-scores)[:count]]


def _spread(rows: Plane) -> Plane:
    return rows[np.random.default_rng(0).permutation(len(rows))[:_ORDINARY_CELLS]]


@dataclass(frozen=True, slots=True)
class DefectScore:
    """score = smoothed features @ weights[:-2] + weights[-2] * the detector's score + weights[-1]; it alarms at 1."""

    weights: Plane
    false_alarm_rate: float  # estimated on held-out good images

    def of(self, features: Plane, scores: Plane) -> Plane:
        return np.asarray(_smoothed(features @ self.weights[:-2]) + self.weights[-2] * scores + self.weights[-1])

    @classmethod
    def fit(cls, good: Sequence[Cells], defects: Sequence[TaughtImage], rate: float, usual_score: float) -> Self | None:
        """The threshold is set on held-out images, so that at most `rate` of good frames pass it.

        The detector was fitted on `good`, and so scores them too low. They are raised to its `usual_score`.
        A mark that no such threshold finds must not lower it, which would only add false alarms. Among many it is
        outvoted. Among few it is left aside, and with no other mark there is no score.
        """
        images = [_rows(cells) for cells in good]
        shortfall = max(usual_score - float(np.median([rows[:, -1].max() for rows in images])), 0)
        taught_images = [
            TaughtImage(np.vstack([_spread(rows), _highest(rows, rows[:, -1], _DOUBTFUL_CELLS)]), rows[:0], 0, index)
            for index, rows in enumerate(images)
        ]
        penalty, own_share, caution = _FOR_NETWORK if good[0].from_network else _FOR_TEXTURE
        are_few = len({each.group for each in defects}) < ENOUGH_IMAGES
        caution = _CAUTION_WITH_FEW if are_few else caution
        whole, folds = _fit_folds([*taught_images, *defects], penalty)

        def logits(rows: Plane, group: int) -> Plane:
            return np.asarray(rows[:, :-1] @ folds[group % _FOLDS][:-1] + folds[group % _FOLDS][-1])

        # On this scale a usual good cell scores 0, and a good image's usual peak 1.
        held_out = [logits(rows, index) for index, rows in enumerate(images)]
        usual = float(np.median([np.median(each) for each in held_out]))
        span = max(float(np.median([each.max() for each in held_out])) - usual, 0.1)

        def peak(rows: Plane, group: int) -> float:
            return float(((logits(rows, group) - usual) / span + own_share * rows[:, -1]).max())

        peaks = [peak(rows, index) + own_share * shortfall for index, rows in enumerate(images)]
        unseen = [peak(each.unmarked, each.group) for each in defects if each.unmarked is not None]
        tail = Tail.fit(peaks + unseen)
        noise, lowest = tail.threshold(_NOISE), tail.threshold(rate / _OPTIMISM)
        weights = np.array([*whole[:-1] / span, own_share, (whole[-1] - usual) / span], np.float32)
        if are_few:
            defects = [each for each in defects if (each.marked @ weights[:-1]).max() + weights[-1] >= lowest]
        if not defects:
            return None
        faint = float(np.quantile([peak(each.marked, each.group) for each in defects], _FAINT_DEFECTS))
        threshold = max(lowest, noise + caution * (faint - noise))
        return cls(weights / np.float32(threshold), _OPTIMISM * tail.rate(threshold))


def _fit_folds(taught_images: Sequence[TaughtImage], penalty: float) -> tuple[Plane, list[Plane]]:
    """Slopes and an intercept, from all images and without each fold.

    A box holds good cells too. The first fit takes the marked cells that the detector scores highest, and the second
    those that the first fit scores highest.
    """
    from inspector_models.appearance.neighbours import whitener  # these import SciPy, which only training needs
    from inspector_models.logistic import fit_logistic

    good = np.vstack([taught.good[:, :-1] for taught in taught_images])
    centre, whitening = good.mean(axis=0), whitener(np.cov(good, rowvar=False), _SHRINKAGE)

    def whitened(rows: Plane) -> Plane:
        return np.pad((rows[:, :-1] - centre) @ whitening, ((0, 0), (0, 1)), constant_values=_CONSTANT)

    def on_features(weights: Plane) -> Plane:
        slopes = whitening @ weights[:-1]
        return np.append(slopes, _CONSTANT * weights[-1] - centre @ slopes).astype(np.float32)

    goods, marked = [whitened(each.good) for each in taught_images], [whitened(each.marked) for each in taught_images]

    def fit(chosen: list[Plane], start: Plane, steps: int, without: int = -1) -> Plane:
        used = [index for index, taught in enumerate(taught_images) if taught.group % _FOLDS != without]
        negatives = np.vstack([goods[index] for index in used])
        if not (positives := [chosen[index] for index in used if len(chosen[index])]):
            return start
        each = _DEFECT_WEIGHT * len(negatives) / len(positives)
        importance = np.concatenate([np.ones(len(negatives)), *(np.full(len(p), each / len(p)) for p in positives)])
        samples = np.vstack([negatives, *positives])
        return fit_logistic(samples, np.arange(len(samples)) >= len(negatives), importance, penalty, start, steps)

    chosen = [rows[: taught.showing] for rows, taught in zip(marked, taught_images, strict=True)]
    weights = fit(chosen, np.zeros(len(centre) + 1, np.float32), 6)
    chosen = [
        _highest(rows, rows @ weights, taught.showing) for rows, taught in zip(marked, taught_images, strict=True)
    ]
    weights = fit(chosen, weights, 4)
    return on_features(weights), [on_features(fit(chosen, weights, 3, fold)) for fold in range(_FOLDS)]
