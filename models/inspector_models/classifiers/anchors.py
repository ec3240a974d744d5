"""Compares pictures with the anchors: the training pictures whose features a classifier keeps."""

from collections.abc import Collection, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from inspector_models.features.groups import Groups, learn_scaling, scaled, squared_distances, with_lengths
from inspector_models.features.patches import Vocabulary, fisher_vectors, learn_vocabulary
from inspector_models.features.pictures import FramedImage

Arrays = dict[str, NDArray[Any]]

_VOCABULARY = ("vocabulary/projections", "vocabulary/priors", "vocabulary/means", "vocabulary/variances")


class Comparison:
    """The squared distances from some pictures to the anchors, in each group of features.

    `arrays` holds the vocabulary of patches, and each group's scaling and anchors.
    """

    def __init__(self, arrays: Arrays, groups: Groups) -> None:
        self.arrays = arrays
        self._rows = {
            name: scaled(rows, arrays[f"scaling/{name}"])
            for name, rows in groups.items()
            if f"anchors/{name}" in arrays
        }

    @classmethod
    def learn(cls, pictures: Sequence[FramedImage], groups: Groups, anchors: NDArray[Any]) -> Self:
        """Of the training pictures, among which `anchors` gives indices."""
        vocabulary = learn_vocabulary(pictures)
        groups = groups | {"patches": fisher_vectors(pictures, vocabulary)}
        arrays = dict(zip(_VOCABULARY, vocabulary, strict=True))
        for name, rows in groups.items():
            arrays[f"scaling/{name}"] = scaling = learn_scaling(name, rows)
            arrays[f"anchors/{name}"] = with_lengths(scaled(rows[anchors], scaling))
        return cls(arrays, groups)

    @classmethod
    def of(cls, arrays: Arrays, pictures: Sequence[FramedImage], groups: Groups) -> Self:
        """Of new pictures."""
        if "anchors/patches" in arrays:
            groups = groups | {"patches": fisher_vectors(pictures, Vocabulary(*map(arrays.__getitem__, _VOCABULARY)))}
        return cls(arrays, groups)

    def distances(self, names: Collection[str] | None = None, among: NDArray[Any] | slice = slice(None)) -> Groups:
        """(pictures, anchors) for each of the named groups that the pictures have; by default for all."""
        return {
            name: squared_distances(rows[among], self.arrays[f"anchors/{name}"])
            for name, rows in self._rows.items()
            if names is None or name in names
        }


def mean_distance(distances: Groups, names: Sequence[str]) -> NDArray[Any]:
    """The mean over those of the named groups that are present; about 2 between two typical pictures."""
    present = [distances[name] for name in names if name in distances]
    return np.asarray(sum(present) / np.float32(len(present)))
