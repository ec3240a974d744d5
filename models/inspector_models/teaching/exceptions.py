"""Exceptions: one-class SVMs around dismissed alarms. An alarm inside them passes, and nothing else changes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from inspector_models.kernels import Plane
from inspector_models.teaching.alarm_features import AlarmFeatures
from inspector_models.teaching.causes import LIKE_CAUSE, SAME_CAUSE

# Distances between the features of alarms.
_NARROW, _WIDE = 1.0, 1.7  # the reach of one dismissal, and of those of a kind that recurs
_ALIKE, _UNLIKE = 2.0, 3.0
RECURRING = 3  # dismissals that are alike make a kind; one or two may be mistakes
_MORE_CONTRAST, _MORE_SCORE = 1.2, 1.3  # an alarm that is so much stronger than all the dismissals like it stays
_MORE_UNDER_THRESHOLD = 1.5  # the same, for an alarm that only a raised sensitivity flags
_RARE, _PLAIN_CONTRAST = 0.1, 0.25  # a share of the dismissals; and the logarithm of a ratio
_FAR_OVER_FAINT = 1.3  # a ratio to the scores of faint dismissals, which harmless marks seldom reach
# The score under which a dismissal is faint, and the ratio to one that is not. A crop's score is rough, and often low.
_OF_FRAMES, _OF_CROPS = (1.0, 1.6), (0.9, 1.9)
_FEW = 0.25  # of the dismissals; more that are far stronger than the rest are no mistakes
_DOUBTFUL, _DOUBTFUL_WEIGHT = 1.1, 0.65  # a ratio to all other dismissals; the weight gives 0.6 of the narrow reach
NO_SCORE = 1e6  # a crop has none, so only its contrast limits what passes


class Alarm(NamedTuple):
    """A box as the detector draws it. One dismissal may give several, since a box changes with the sensitivity."""

    features: AlarmFeatures
    score: float
    cause: Plane | None = None  # see `causes`
    dismissal: int = 0  # which it belongs to
    rough_score: float = 0  # of a crop in a good frame; enough to compare dismissals, not to limit what passes


def _distances(first: Plane, second: Plane) -> Plane:
    squares = np.square(first).sum(axis=1)[:, None] + np.square(second).sum(axis=1) - 2 * first @ second.T
    return np.asarray(np.sqrt(squares.clip(0)), np.float32)


def _vectors(alarms: Sequence[Alarm]) -> Plane:
    return np.array([alarm.features.vector for alarm in alarms], np.float32)


def alike_counts(alarms: Sequence[Alarm], within: float = _ALIKE) -> NDArray[np.intp]:
    """For each alarm, how many dismissals are like it, its own included."""
    owners, vectors = np.array([alarm.dismissal for alarm in alarms]), _vectors(alarms)
    return np.array([len(set(owners[_distances(each[None], vectors)[0] <= within])) for each in vectors])


def stands_out(alarms: Sequence[Alarm]) -> list[int]:
    """Of alarms from one dismissal each: those that are plain to the eye and like no other, where nearly all recur."""
    if len(alarms) <= 2 * RECURRING:
        return []
    # Where a harmless mark or two do not recur either, those that are far from all others may still be rare.
    for alone in (alike_counts(alarms) < RECURRING, alike_counts(alarms, _UNLIKE) == 1):
        if alone.sum() <= max(_RARE * len(alarms), 1):
            return [n for n, alarm in enumerate(alarms) if alone[n] and alarm.features.contrast > _PLAIN_CONTRAST]
    return []


def far_stronger(scores: Sequence[float], is_crop: Sequence[bool]) -> list[int]:
    """The few dismissals that score far over all the others, of which there are two or more. A 0 does not count."""
    order = sorted((index for index, score in enumerate(scores) if score), key=lambda index: -scores[index])
    for count in range(min(max(int(_FEW * len(order)), 1), len(order) - 2), 0, -1):
        weakest, following = scores[order[count - 1]], scores[order[count]]
        faint, ratio = _OF_CROPS if is_crop[order[count - 1]] or is_crop[order[count]] else _OF_FRAMES
        if weakest > following * (_FAR_OVER_FAINT if following < faint else ratio):
            return order[:count]
    return []


def _doubtful(alarms: Sequence[Alarm], recurring: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The alarms of a dismissal that does not recur, and is the strongest of several in contrast or in score."""
    owners = np.array([alarm.dismissal for alarm in alarms])
    _, firsts = np.unique(owners, return_index=True)
    doubtful = np.zeros(len(alarms), np.bool_)
    scores = [alarms[n].rough_score if alarms[n].score == NO_SCORE else alarms[n].score for n in firsts]
    for strengths in np.array([[alarms[n].features.contrast for n in firsts], scores]):
        order = np.argsort(-strengths)
        if len(order) > 1 and strengths[order[0]] > _DOUBTFUL * strengths[order[1]] and not recurring[firsts[order[0]]]:
            doubtful |= owners == owners[firsts[order[0]]]
    return doubtful


def _svm_weights(vectors: Plane, reach: float) -> Plane:
    """Weights c for which sum(c * 2 ** -(|x - vector| / reach) ** 2) is at least 1 on every vector: a hard margin.

    The sum then falls to one half at `reach` from a vector that is alone.
    """
    from sklearn.svm import OneClassSVM  # slow to import, and only training needs it

    weights = np.zeros(len(vectors), np.float32)
    if len(vectors) < 2:
        return weights + 1
    svm = OneClassSVM(gamma=np.log(2) / reach**2, nu=0.5 / len(vectors), tol=1e-7).fit(vectors)
    weights[svm.support_] = svm.dual_coef_[0] / svm.offset_[0]
    return weights


def _causes(alarms: Sequence[Alarm], defects: Sequence[Alarm]) -> Plane:
    """The first cause of each dismissal, unless one of `defects` has a like one."""
    known = [defect.cause for defect in defects if defect.cause is not None]
    firsts: dict[int, tuple[int, Plane]] = {}
    for index, alarm in enumerate(alarms):
        if alarm.cause is not None and all(alarm.cause @ each < LIKE_CAUSE for each in known):
            firsts.setdefault(alarm.dismissal, (index, alarm.cause))
    causes = np.zeros((len(alarms), max((len(cause) for _, cause in firsts.values()), default=1)), np.float32)
    for index, cause in firsts.values():
        causes[index] = cause
    return causes


@dataclass(frozen=True, slots=True)
class Exceptions:
    """A narrow SVM on all dismissed alarms, and a wider one on those that recur. Each array has a row an alarm."""

    vectors: Plane
    weights: Plane  # (alarms, 2): in the narrow SVM, and in the wide one
    strengths: Plane  # (alarms, 2): contrast and score
    causes: Plane  # (alarms, channels). A dismissal has one at most, and other rows are 0

    @classmethod
    def fit(cls, alarms: Sequence[Alarm], defects: Sequence[Alarm] = ()) -> Self:
        """A dismissal that is like one of the known `defects` stays narrow, however often it recurs.

        A doubtful one may be a real defect, so it passes only what is nearly the same, and nothing by its cause.
        """
        vectors, widened = _vectors(alarms), alike_counts(alarms) >= RECURRING
        doubtful = _doubtful(alarms, widened)
        widened &= ~doubtful
        if defects:
            widened &= _distances(vectors, _vectors(defects)).min(axis=1) > _ALIKE + _NARROW / 2
        weights = np.zeros((len(alarms), 2), np.float32)
        weights[~doubtful, 0] = _svm_weights(vectors[~doubtful], _NARROW)
        weights[doubtful, 0] = _DOUBTFUL_WEIGHT * _svm_weights(vectors[doubtful], _NARROW)
        weights[widened, 1] = _svm_weights(vectors[widened], _WIDE)
        strengths = np.array([(alarm.features.contrast, alarm.score) for alarm in alarms], np.float32)
        return cls(vectors, weights, strengths, _causes(alarms, defects) * ~doubtful[:, None])

    def passed_by(self, alarm: Alarm) -> int | None:
        """The index of the nearest dismissed alarm, if `alarm` is an exception."""
        distances = _distances(self.vectors, alarm.features.vector[None])
        sums = (self.weights * np.exp2(-np.square(distances / (_NARROW, _WIDE)))).sum(axis=0)
        limits = self.strengths[distances[:, 0] <= _ALIKE].max(axis=0, initial=0) * (_MORE_CONTRAST, _MORE_SCORE)
        passes = sums.max() >= 0.5 and alarm.features.contrast <= limits[0] and alarm.score <= limits[1]
        return int(distances.argmin()) if passes else self._passed_by_cause(alarm)

    def _passed_by_cause(self, alarm: Alarm) -> int | None:
        """What the trained threshold flags needs two dismissals with scores, so that one mistake passes no defects."""
        if alarm.cause is None or not self.causes.any():
            return None
        contrasts, scores = self.strengths.T
        is_crop, likeness = scores == NO_SCORE, self.causes @ alarm.cause
        if alarm.score < 1:
            # A crop's cause is measured in another frame, so an alarm that is barely like it may be no stronger.
            most_contrast = contrasts * np.interp(likeness, (LIKE_CAUSE, SAME_CAUSE), (1, _MORE_UNDER_THRESHOLD))
            is_weak = np.where(
                is_crop, alarm.features.contrast <= most_contrast, alarm.score <= _MORE_UNDER_THRESHOLD * scores
            )
            needed, covers = 1, is_weak & (likeness >= LIKE_CAUSE)
        else:
            needed, covers = 2, ~is_crop & (alarm.score <= _MORE_SCORE * scores) & (likeness >= SAME_CAUSE)
        return int(covers.argmax()) if covers.sum() >= needed else None
