"""Learns good material, and finds where a frame departs from it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from inspector_models.archive import read_archive, write_archive
from inspector_models.errors import ModelError
from inspector_models.surface.findings import Finding, Region, Tuning

MIN_IMAGES = 5


def _deviation(pixels: NDArray[Any]) -> NDArray[Any]:
    grey = (pixels.mean(axis=2) if pixels.ndim == 3 else pixels).astype(np.float32)
    return np.abs(cv2.blur(grey, (7, 7)) / (cv2.blur(grey, (129, 129)) + 1e-3) - 1)


class SurfaceDetector:
    threshold_: float
    hash_: str = ""

    def fit(self, images: Sequence[NDArray[Any]], bit_depth: int = 8) -> Self:
        if len(images) < MIN_IMAGES:
            raise ModelError(f"training needs at least {MIN_IMAGES} good images, and got {len(images)}")
        self.threshold_ = 1.3 * max(float(_deviation(image).max()) for image in images) + 0.01
        return self

    def inspect(
        self, pixels: NDArray[Any], bit_depth: int = 8, tuning: Tuning | None = None, *, heat: bool = False
    ) -> Finding:
        """Safe to call from several threads at once."""
        tuning = tuning or Tuning()
        if pixels.max() < 2**bit_depth / 50:
            return Finding(None, fault="the frame is black")
        scores = _deviation(pixels) / self.threshold_
        flagged = cv2.dilate((scores * tuning.sensitivity > 1).astype(np.uint8), np.ones((5, 5), np.uint8))
        regions = [
            Region(x, y, w, h, area, (x + w / 2, y + h / 2, w, h, 0.0), float(scores[y : y + h, x : x + w].max()))
            for x, y, w, h, area in cv2.connectedComponentsWithStats(flagged)[2][1:65].tolist()
            if max(w, h) >= tuning.min_size
        ]
        return Finding(float(scores.max()), tuple(regions), None, (0, pixels.shape[1]), scores if heat else None)

    def warm_up(self) -> None:
        """Load the kernels now, so that the first frame is as quick as the rest."""

    def save(self, path: str | Path) -> None:
        write_archive(path, "model", 1, {"threshold": self.threshold_}, {})

    @classmethod
    def load(cls, path: str | Path) -> Self:
        detector = cls()
        with read_archive(path, "model", 1) as archive:
            detector.threshold_, detector.hash_ = archive.header["threshold"], archive.hash
        return detector
