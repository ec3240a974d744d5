"""Seeks the patches of a few good parts in a frame, and says where those that have no like there belong."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from inspector_models.appearance.images import Mask, Plane

EXEMPLARS = 5  # good images whose patches are sought in each frame. The median of their scores counts
_USUAL = 85  # the percentile of a patch's distances to the other good images that counts as usual for it
_SLACK = 0.25  # of the median distance, added to that
_OVER_MEDIAN, _OVER_HIGH = 1.8, 1.3  # the limit, over good images' median score and their second highest
_LEAST_LIMIT = 0.4  # near copies of one frame score lower than a line will
_PIECE_SHARE = 0.6  # of the limit, from which a patch belongs to the missing piece
_VOTES = 2  # exemplars that must put the piece at a place

# Poses and places are complex numbers, x + iy, in patches.
_TURNS = np.exp(1j * np.radians(np.arange(0, 360, 10)))
_SHIFTS = (np.arange(-3, 4) + 1j * np.arange(-3, 4)[:, None]).ravel()  # a missing piece moves the part's centre
_FURTHER_TURN_COST = 0.02  # of the mismatch, at 180 degrees: of equally good turns, the smallest wins


def _squares(sought: Plane, points: Plane) -> Plane:
    """The squared distance from each of `sought`, (..., axes), to each of `points`, less the former's own square."""
    squares = np.tensordot(sought, -2 * points.T, 1)
    squares += np.vecdot(points, points)
    return squares


def _distances(sought: Plane, points: Plane) -> Plane:
    """From each of `sought` to the nearest of `points`."""
    return np.asarray(np.sqrt((np.vecdot(sought, sought) + _squares(sought, points).min(axis=-1)).clip(0)), np.float32)


def _weights(distances: Plane) -> Plane:
    """One over each patch's tolerance, from its distances to good images, (images, patches)."""
    return np.asarray(1 / (np.percentile(distances, _USUAL, axis=0) + _SLACK * np.median(distances) + 1e-3), np.float32)


def _excess(ratios: Plane) -> Plane:
    """Of (exemplars, patches). Other light worsens every match, so each exemplar's median is taken off."""
    return np.asarray(ratios - np.median(ratios, axis=1, keepdims=True))


def _score(excess: Plane) -> float:
    """Of the worst match."""
    return float(np.median(excess.max(axis=1)))


def _indices(places: NDArray[np.complexfloating], shape: tuple[int, ...]) -> NDArray[np.intp]:
    """The flat index of the patch nearest to each place."""
    rows, columns = np.rint(places.imag).astype(np.intp), np.rint(places.real).astype(np.intp)
    return np.asarray(np.ravel_multi_index((rows, columns), shape, mode="clip"))


@dataclass(frozen=True)
class Exemplars:
    """Patches of good parts, each of which must have its like in a frame."""

    sought: Plane  # (EXEMPLARS, patches, search axes)
    places: Plane  # (EXEMPLARS, patches, 2): the row and the column in which each lay
    weights: Plane  # (EXEMPLARS, patches), scaled so that a score of 1 is the limit

    @classmethod
    def fit(cls, points: Sequence[Plane], on_part: Sequence[Mask]) -> Self:
        """From each good image's patches along the search axes, and which of them show the part."""
        showing = [index for index, each in enumerate(on_part) if each.any()]
        exemplars = np.array([showing[len(showing) * step // EXEMPLARS] for step in range(EXEMPLARS)])
        count = max(int(on_part[index].sum()) for index in exemplars)
        sought = np.stack([np.resize(points[n][on_part[n].ravel()], (count, points[n].shape[1])) for n in exemplars])
        places = np.stack([np.resize(np.argwhere(on_part[n]), (count, 2)) for n in exemplars]).astype(np.float32)
        distances = np.stack([_distances(sought, each) for each in points], axis=1)

        def weights(*without: int) -> Plane:
            pairs = zip(exemplars, distances, strict=True)
            return np.stack([_weights(np.delete(each, [own, *without], axis=0)) for own, each in pairs])

        held_out = sorted(
            _score(_excess(distances[:, index] * weights(index))[exemplars != index]) for index in range(len(points))
        )
        limit = max(_OVER_MEDIAN * float(np.median(held_out)), _OVER_HIGH * held_out[-2], _LEAST_LIMIT)
        return cls(sought, places, weights() / limit)

    def missing(self, points: Plane, on_part: Mask, follow_part: bool) -> Plane | None:
        """A score over 1 for each patch where a missing piece belongs, and 0 for the others. None if none is missing.

        With `follow_part`, the piece is moved and turned with the rest of the part.
        """
        excess = _excess(_distances(self.sought, points) * self.weights)
        if (score := _score(excess)) <= 1:
            return None
        votes = np.zeros(on_part.size)
        for sought, (rows, columns), scores in zip(self.sought, self.places.swapaxes(1, 2), excess, strict=True):
            places, is_missing = columns + 1j * rows, scores >= _PIECE_SHARE
            if follow_part:
                places = _posed(places, _squares(sought, points) * ~is_missing[:, None], on_part)
            votes[_indices(places[is_missing], on_part.shape)] += 1
        return np.asarray(score * (votes >= min(_VOTES, votes.max())).reshape(on_part.shape), np.float32)

    def usual_place(self, shape: tuple[int, ...]) -> Mask:
        """The patches, on a grid of `shape`, that show the part in most exemplars."""
        votes = np.zeros(shape)
        for rows, columns in self.places.swapaxes(1, 2):
            votes.ravel()[_indices(columns + 1j * rows, shape)] += 1
        return 2 * votes > EXEMPLARS


def _posed(places: NDArray[np.complexfloating], costs: Plane, on_part: Mask) -> NDArray[np.complexfloating]:
    """`places`, turned and shifted to where the sum of their `costs`, (places, patches of the frame), is least."""
    row, column = np.argwhere(on_part).mean(axis=0)
    posed = (places - places.mean()) * _TURNS[:, None, None] + (column + 1j * row + _SHIFTS)[:, None]
    costs = costs - costs.min(axis=1, keepdims=True)
    sums = costs[np.arange(len(places)), _indices(posed, on_part.shape)].sum(axis=2)
    sums = sums * (1 + _FURTHER_TURN_COST * (1 - _TURNS.real[:, None]) / 2)
    return np.asarray(posed.reshape(-1, len(places))[sums.argmin()])
