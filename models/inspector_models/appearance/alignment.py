"""Finds how a part is shifted, turned and scaled against a reference image of it."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np
from scipy import fft

from inspector_models.appearance.images import Matrix, Plane, blurred, scaling

_SEARCH_PIXELS = 64 * 64  # of the image on which every turn and shift is tried
_TURNS, _SLIGHT_TURNS = np.arange(0, 360, 6), np.arange(-12, 13, 6)  # degrees
_CANDIDATES = 3  # turns that are refined, since a part may look nearly the same in several
_FURTHER_TURN_COST = 0.01  # of likeness, at 180 degrees: of equally good turns, the smallest wins
_FIT_PIXELS = (96 * 96, 256 * 256)  # of the images on which the pose is refined
_FIT_POINTS = 4000  # the pixels with the steepest edges, which alone are fitted
_FIT_STEPS = 12
_SETTLED = 0.02  # pixels that a step still moves the part
_MAX_STRETCH = 1.35


class Pose(NamedTuple):
    """Where the part lies, and the correlation of its edges with the reference's there."""

    matrix: Matrix  # from the reference's pixels to the frame's
    likeness: float


def _detail(plane: Plane, pixels: int) -> tuple[Plane, Matrix]:
    """The edges of `plane`, reduced to about `pixels`; and the matrix from its pixels to theirs."""
    factor = min(math.sqrt(pixels / plane.size), 1)
    rows, columns = (max(round(side * factor), 8) for side in plane.shape)
    small = np.asarray(cv2.resize(plane, (columns, rows), interpolation=cv2.INTER_AREA), np.float32)
    return blurred(small, 1) - blurred(small, 4), scaling(plane.shape, small.shape)


class _Level:
    """Refines an affine pose at one resolution, by the inverse compositional method (Baker and Matthews, 2004)."""

    def __init__(self, reference: Plane, pixels: int) -> None:
        self._pixels = pixels
        edges, self._scaling = _detail(reference, pixels)
        down, across = (slope.ravel() for slope in np.gradient(edges))
        chosen = np.sort(np.argsort(-np.hypot(down, across), kind="stable")[: min(_FIT_POINTS, edges.size // 3)])
        y, x = np.unravel_index(chosen, edges.shape)
        self._points = np.stack([x, y, np.ones_like(x)]).astype(np.float32)
        self._values = edges.ravel()[chosen]
        self._slopes = np.concatenate([across[chosen] * self._points, down[chosen] * self._points]).astype(np.float64)

    def refine(self, plane: Plane, starts: list[Matrix]) -> list[Pose]:
        edges, down, up = _detail(plane, self._pixels)[0], self._scaling, np.linalg.inv(self._scaling)
        poses = [self._fit(edges, down @ start @ up) for start in starts]
        return [Pose(up @ matrix @ down, likeness) for matrix, likeness in poses]

    def _fit(self, edges: Plane, matrix: Matrix) -> Pose:
        expected = float(np.linalg.norm(self._values)) + 1e-6
        for _ in range(_FIT_STEPS):
            x, y = (matrix[:2] @ self._points).astype(np.float32)[:, None]
            seen = cv2.remap(edges, x, y, cv2.INTER_LINEAR)[0]
            size = float(np.linalg.norm(seen)) + 1e-6
            likeness = float(seen @ self._values) / size / expected
            errors = seen * (expected / size) - self._values
            weighted = self._slopes / (1 + (errors / (3 * np.abs(errors).mean() + 1e-6)) ** 2)  # a defect pulls little
            curvature = weighted @ self._slopes.T
            damped = curvature + np.diag(1e-4 * curvature.diagonal() + 1e-6)
            step = cv2.solve(damped, (weighted @ errors)[:, None])[1].reshape(2, 3)
            moved = matrix @ cv2.invert(np.eye(3) + np.vstack([step, np.zeros(3)]))[1]
            [[most], [least]] = cv2.SVDecomp(moved[:2, :2], flags=cv2.SVD_NO_UV)[0]
            if most > _MAX_STRETCH or least < 1 / _MAX_STRETCH:
                break
            matrix = moved
            if np.abs(step @ self._points).max() < _SETTLED:
                break
        return Pose(matrix, likeness)


@dataclass
class Aligner:
    """Tries every turn and shift on a small image, then refines the best few."""

    reference: Plane  # grey
    any_turn: bool = True  # otherwise only a slight turn is found
    _levels: list[_Level] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self._levels = [_Level(self.reference, pixels) for pixels in _FIT_PIXELS]
        edges, self._scaling = _detail(self.reference, _SEARCH_PIXELS)
        rows, columns = edges.shape
        self._padded = tuple(fft.next_fast_len(side * 5 // 4, real=True) for side in edges.shape)
        self._angles = _TURNS if self.any_turn else _SLIGHT_TURNS
        middle = ((columns - 1) / 2, (rows - 1) / 2)
        self._turns = [cv2.getRotationMatrix2D(middle, angle, 1) for angle in self._angles.tolist()]
        turned = np.stack([cv2.warpAffine(edges, turn, (columns, rows)) for turn in self._turns])
        self._spectra = fft.rfft2(turned, self._padded).conj()

    def locate(self, plane: Plane) -> Pose:
        """The pose of the part in a grey image of the reference's size."""
        coarse, fine = self._levels
        poses = coarse.refine(plane, self._search(plane))
        best = max(poses, key=lambda pose: pose.likeness - _FURTHER_TURN_COST * (1 - pose.matrix[0, 0]) / 2)
        return fine.refine(plane, [best.matrix])[0]

    def _search(self, plane: Plane) -> list[Matrix]:
        spectrum = fft.rfft2(_detail(plane, _SEARCH_PIXELS)[0], self._padded)
        matches = fft.irfft2(self._spectra * spectrum, self._padded).reshape(len(self._turns), -1)
        best = matches.max(axis=1) * (1 - _FURTHER_TURN_COST * (1 - np.cos(np.radians(self._angles))) / 2)
        is_peak = (best >= np.roll(best, 1)) & (best >= np.roll(best, -1))
        starts, size = [], np.array(self._padded)
        for turn in sorted(np.flatnonzero(is_peak), key=lambda turn: -best[turn])[:_CANDIDATES]:
            shift = (np.array(np.unravel_index(matches[turn].argmax(), self._padded)) + size // 2) % size - size // 2
            matrix = np.vstack([self._turns[turn], [0, 0, 1]])
            matrix[:2, 2] += shift[::-1]
            starts.append(np.linalg.inv(self._scaling) @ matrix @ self._scaling)
        return starts
