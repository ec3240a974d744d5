"""What every method learns from and returns, and the cross-validation that they share."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from inspector_models.classifiers.anchors import Arrays, Comparison
from inspector_models.features.groups import Groups
from inspector_models.features.pictures import FramedImage

MIN_SERIES = 4  # a class with fewer is more likely named by kind (crack_1, hole_1) than by photograph
MAX_ANCHORS = 2000  # training images that a new one is compared with; bounds the time of naming and the file's size
PRIOR_PULL = 0.1  # against the loss summed over images; keeps confidence finite when no held-out image is missed


@dataclass(frozen=True)
class TrainingSet:
    """Labelled pictures, in the order in which they were taken."""

    pictures: Sequence[FramedImage]
    groups: Groups
    labels: NDArray[Any]  # class numbers, from 0
    series: NDArray[Any]  # pictures with the same number were cut from one photograph

    @property
    def class_count(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def weights(self) -> NDArray[Any]:
        """Each picture's weight, with a mean of 1, such that every class counts the same."""
        return np.asarray(len(self.labels) / self.class_count / np.bincount(self.labels)[self.labels])

    @cached_property
    def comparison(self) -> Comparison:
        """Of these pictures with the anchors among them."""
        return Comparison.learn(self.pictures, self.groups, self.anchors())

    def folds(self, count: int) -> Iterator[NDArray[Any]]:
        """Masks of the pictures to hold out in turn. Each takes a run of every class and keeps a series whole, because
        neighbouring frames, and crops of one photograph, are alike in ways that new images will not be."""
        fold = np.zeros(len(self.labels), int)
        for label in range(self.class_count):
            members = np.flatnonzero(self.labels == label)
            _, unit, sizes = np.unique(self.series[members], return_inverse=True, return_counts=True)
            if len(sizes) < MIN_SERIES or sizes.max() > len(members) / 2:
                unit, sizes = np.arange(len(members)), np.ones(len(members), int)
            fold[members] = ((np.cumsum(sizes) - sizes / 2) * count / len(members)).astype(int)[unit]
        return (fold == number for number in np.unique(fold))

    def anchors(self) -> NDArray[Any]:
        """Indices of at most `MAX_ANCHORS` pictures, spread over each class; large classes give way first."""
        turn = np.zeros(len(self.labels), int)
        for label in range(self.class_count):
            members = self.labels == label
            turn[members] = np.random.default_rng(0).permutation(members.sum())
        return np.sort(np.argsort(turn, kind="stable")[:MAX_ANCHORS])


class MethodFit(NamedTuple):
    """What a method learnt."""

    arrays: Arrays
    held_out: NDArray[Any]  # each picture's logits, from a fit that did not see it
    shares: dict[str, float]  # of the vote, where the method chose between kinds of features


# From pictures and their distances to the anchors, to logits, one row a picture.
Score = Callable[[Arrays, Sequence[FramedImage], Groups], NDArray[Any]]


def softmax(logits: NDArray[Any]) -> NDArray[Any]:
    """exp(logits) / sum(exp(logits)) for each row of (pictures, classes)."""
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def calibrate(held_out: NDArray[Any], training: TrainingSet, among: NDArray[Any] | slice = slice(None)) -> NDArray[Any]:
    """Gains, none negative, that sum held-out scores (voter, picture, class) into the logits of least log loss.

    Only the pictures that `among` selects are counted.
    """
    from scipy.optimize import minimize

    truth, weights = np.eye(training.class_count)[training.labels[among]], training.weights[among, None]
    held_out = held_out[:, among]

    def loss(gains: NDArray[Any]) -> tuple[float, NDArray[Any]]:
        chances = softmax(np.tensordot(gains, held_out, axes=1))
        return (
            -(weights * truth * np.log(chances + 1e-30)).sum() + PRIOR_PULL * gains @ gains,
            np.tensordot(held_out, weights * (chances - truth)) + 2 * PRIOR_PULL * gains,
        )

    gains = minimize(loss, np.ones(len(held_out)), jac=True, bounds=[(0, None)] * len(held_out)).x
    # When no voter beats chance, a small equal weight still orders the classes, at a confidence near chance.
    return np.asarray(gains if gains.max() > 0.01 else np.full(len(gains), 0.01))
