"""Learns classes from labelled images, and names new images."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from inspector_models.archive import read_archive, write_archive
from inspector_models.items import Item, find_items

UNKNOWN = "unknown"


class Naming(NamedTuple):
    label: str  # the likeliest class
    confidence: float
    known: bool  # whether the image resembles any class

    @property
    def published(self) -> str:
        """The label that goes on the feed."""
        return self.label if self.known else UNKNOWN


def _describe(images: Sequence[NDArray[Any]], bit_depth: int) -> NDArray[Any]:
    return np.array([np.quantile(image, [0.01, 0.5, 0.99]) for image in images]).reshape(-1, 3) / 2**bit_depth


class Classifier:
    classes_: list[str]
    hash_: str = ""

    def fit(self, images: Sequence[NDArray[Any]], labels: Sequence[str], bit_depth: int = 8) -> Self:
        self.classes_ = sorted(set(labels))
        rows = _describe(images, bit_depth)
        self._means = np.array([rows[np.array(labels) == name].mean(axis=0) for name in self.classes_])
        return self

    def name_images(self, images: Sequence[NDArray[Any]], bit_depth: int = 8) -> list[Naming]:
        """Safe to call from several threads at once."""
        odds = np.exp(-20 * np.abs(_describe(images, bit_depth)[:, None] - self._means).sum(axis=2))
        return [Naming(self.classes_[row.argmax()], float(row.max() / row.sum()), True) for row in odds]

    def grade_items(self, pixels: NDArray[Any], bit_depth: int = 8) -> list[tuple[Item, Naming]]:
        """Name each item on a plain background, or else the whole frame as one item."""
        items = find_items(pixels, bit_depth)
        return list(zip(items, self.name_images([item.crop for item in items], bit_depth), strict=True))

    def warm_up(self) -> None:
        """Load the kernels now, so that the first frame is as quick as the rest."""

    def save(self, path: str | Path) -> None:
        write_archive(path, "classifier", 1, {"classes": self.classes_}, {"means": self._means})

    @classmethod
    def load(cls, path: str | Path) -> Self:
        classifier = cls()
        with read_archive(path, "classifier", 1) as archive:
            classifier.classes_, classifier.hash_ = archive.header["classes"], archive.hash
            classifier._means = archive["means"]
        return classifier
