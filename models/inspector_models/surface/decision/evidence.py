"""Turns a pyramid's responses into evidence: each is judged against the material around it in the same frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Self

import cv2
import numpy as np

from inspector_models.surface.features.laws import MASKS
from inspector_models.surface.features.pyramid import Pyramid
from inspector_models.surface.kernels import Plane, blur, resize
from inspector_models.surface.views import View, views

_TEXTURE_WINDOWS = (25, 13, 9)  # blocks over which focus and weave may drift, at each texture level
_LEAST_TEXTURE_SPREAD = 0.02  # of a log energy: whitening must not blow up what noiseless material never varied in
_WIDE_WINDOW = 5  # cells over which the wide texture view averages
_WINDOW = 25  # cells that count as "around": wide enough that a defect does not hide itself
_TRUSTED_SAMPLES = 100  # with this many independent samples, the frame's own spread counts as much as training's
_CHANCE = 0.4  # with that many samples, a frame is believed for all by which its log spread rises past this
_LEAST_RATIO = 0.7  # smooth material makes the detector keener, but only so far


class Measurement(NamedTuple):
    """The small part of a pyramid that scoring needs."""

    responses: Plane
    textures: list[Plane]  # for each level, log Laws energies less their local means
    wide: Plane  # how far the local energy departs from the whole frame's
    colour: bool

    @classmethod
    def of(cls, pyramid: Pyramid) -> Self:
        textures = [level - blur(level, size) for level, size in zip(pyramid.energies, _TEXTURE_WINDOWS, strict=True)]
        total = pyramid.energies[0] @ np.full(len(MASKS), 1 / len(MASKS), np.float32)
        wide = blur(resize(total, pyramid.responses.shape), _WIDE_WINDOW)
        return cls(pyramid.responses, textures, np.abs(wide - cv2.mean(wide)[0]), bool(pyramid.colours))


def _cells_per_sample(view: View) -> float:
    """How many cells it takes to make one independent sample of a view."""
    if view.kind == "wide texture":
        return np.inf
    if view.kind == "streak":
        return 16
    return 4.0 ** max(view.level - (view.kind != "texture"), 0)


@lru_cache(maxsize=64)
def _trust(colour: bool, cells: int) -> Plane:
    samples = np.array([cells / _cells_per_sample(view) for view in views(colour)], np.float32)
    return samples / (samples + _TRUSTED_SAMPLES)


def texture_distance(texture: Plane, whitener: Plane) -> Plane:
    """The length of each block's whitened Laws energies."""
    white = texture.reshape(-1, len(MASKS)) @ whitener
    lengths: Plane = np.sqrt(np.square(white, out=white) @ np.ones(len(MASKS), np.float32))
    return lengths.reshape(texture.shape[:2])


def _all_views(measurement: Measurement, whiteners: Plane) -> Plane:
    grid = measurement.responses.shape
    fine, *coarse = map(texture_distance, measurement.textures, whiteners)
    fine = np.asarray(cv2.dilate(fine, np.ones((2, 2), np.uint8)), np.float32)[1::2, 1::2]
    planes = [fine, *(resize(plane, grid) for plane in coarse), measurement.wide]
    return np.concatenate([measurement.responses, *(plane[..., None] for plane in planes)], axis=2)


@dataclass(frozen=True, slots=True)
class Baseline:
    """How good material usually responds."""

    whiteners: Plane  # (levels, masks, masks)
    usual: Plane  # the mean size of each view's response

    @classmethod
    def fit(cls, measurements: Sequence[Measurement]) -> Self:
        whiteners = []
        for level in zip(*(measurement.textures for measurement in measurements), strict=True):
            blocks = [texture.reshape(-1, len(MASKS)).astype(np.float64) for texture in level]
            covariances = sorted((block.T @ block / len(block) for block in blocks), key=np.trace)
            covariance = np.mean(covariances[:-2], axis=0)  # the two liveliest images may hold a defect
            floor = _LEAST_TEXTURE_SPREAD**2 * np.eye(len(MASKS))
            whiteners.append(np.linalg.cholesky(np.linalg.inv(covariance + floor)))
        stacked = np.array(whiteners, np.float32)
        sizes = [np.abs(_all_views(measurement, stacked)).mean(axis=(0, 1)) for measurement in measurements]
        return cls(stacked, np.median(sizes, axis=0).astype(np.float32) + 5e-4)

    def responses(self, measurement: Measurement) -> Plane:
        """Each view's response, (rows, columns, views)."""
        return _all_views(measurement, self.whiteners)

    def evidence(self, measurement: Measurement) -> Plane:
        """The responses, scaled down where the frame, or the material around a cell, is livelier than usual."""
        stack = self.responses(measurement)
        rows, columns, count = stack.shape
        sizes = np.abs(stack[::2, ::2])
        sizes /= self.usual
        means = np.full(sizes.size // count, count / sizes.size, np.float32) @ sizes.reshape(-1, count)
        np.minimum(sizes, 2 * np.maximum(means, 1), out=sizes)
        means = np.full(sizes.size // count, count / sizes.size, np.float32) @ sizes.reshape(-1, count)
        livelier, trust = np.log(np.maximum(means, 1)), _trust(measurement.colour, rows * columns)
        whole = np.maximum(livelier * trust, livelier - _CHANCE * np.sqrt((1 - trust) / (trust + 1e-6)))
        ratios = whole - np.log(np.maximum(blur(sizes, _WINDOW // 2 | 1), _LEAST_RATIO))
        ratios *= _trust(measurement.colour, min(rows, _WINDOW) * min(columns, _WINDOW))
        ratios -= whole
        stack *= np.exp(ratios, out=ratios).repeat(2, axis=1)[:, :columns].repeat(2, axis=0)[:rows]
        return stack
