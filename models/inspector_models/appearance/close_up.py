"""Finds the part in a frame and cuts it out upright, so that the network sees it larger, and always one way round."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from inspector_models.appearance.alignment import Aligner
from inspector_models.appearance.images import (
    CLOSE_PATCHES,
    PATCHES,
    Image,
    Mask,
    Matrix,
    Plane,
    blurred,
    grey,
    patch_grid,
    resized,
    scaling,
    stretched,
)
from inspector_models.appearance.weights import PATCH

_SEARCH_PIXELS = 128 * 128  # of the image on which the part is sought
_TURN_GAIN = 0.15  # of likeness, that turning the good parts must add. Round and shapeless parts gain less
_LEAST_ZOOM = 1.25  # times larger than in the whole frame, for which a part that does not turn gets a close-up
_COVERED = 0.3  # the window holds each place that the part covers in this share of the good images
_MARGIN = 0.02  # of the part's size, on each side
_INSIDE, _FOUND_SHARE = 0.9, 0.85  # it must hold so much of the part, in this share of them
_SLANT_GAIN = 0.85  # a slanted window is taken if its area is under this share of a straight one's
_MOST_OUTSIDE = 0.25  # of what shows a part in a frame may lie over a patch away from the window
_MOST_CELLS = 64 * 64  # of the grid on which a close-up's patches are laid back on the frame

_Array = TypeVar("_Array", Image, Plane)


def _warped(values: _Array, matrix: Matrix, shape: tuple[int, ...], border: int = cv2.BORDER_CONSTANT) -> _Array:
    """`values` on a grid of `shape`. `matrix` leads from that grid to theirs."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(
        cv2.warpAffine(values, matrix[:2], (shape[1], shape[0]), flags=flags, borderMode=border), values.dtype
    )


def _shift(across: float, down: float) -> Matrix:
    return np.array([[1, 0, across], [0, 1, down], [0, 0, 1]], np.float64)


def _rigid(matrix: Matrix, shape: tuple[int, ...]) -> Matrix:
    """Only the turn, and the shift of the middle. A part that is too long or too small must still look so."""
    left, _, right = np.linalg.svd(matrix[:2, :2])
    middle, rigid = np.array([shape[1] / 2, shape[0] / 2, 1]), np.eye(3)
    rigid[:2, :2] = left @ right
    rigid[:, 2] += (matrix - rigid) @ middle
    return rigid


class Window(NamedTuple):
    """Where a close-up lies in one frame."""

    matrix: Matrix  # from its patches to the frame, which spans one unit each way
    patches: tuple[int, int]  # its rows and columns

    def cut(self, image: Image) -> Image:
        """The close-up, ready for the network. Past a side of the frame it shows the opposite side, which is belt."""
        shape = (self.patches[0] * PATCH, self.patches[1] * PATCH)
        to_pixels = scaling((1, 1), image.shape) @ self.matrix @ scaling(shape, self.patches)
        step = math.sqrt(abs(np.linalg.det(to_pixels)))
        larger = tuple(max(round(side * step), side) for side in shape)  # then reduced, which avoids aliasing
        cut = _warped(image, to_pixels @ scaling(larger, shape), larger, cv2.BORDER_WRAP)
        return resized(cut, *shape)

    def grid(self, shape: tuple[int, ...]) -> tuple[int, int]:
        """The rows and columns of a grid over a frame of `shape`, whose cells are about as large as the patches."""
        return patch_grid(shape, min(round(1 / abs(np.linalg.det(self.matrix))), _MOST_CELLS))

    def lay(self, values: Plane, around: Plane) -> Plane:
        """`around`, a grid over the frame, with the nearest patch's `values` in each cell that the window covers."""
        from_cells = np.asarray(np.linalg.inv(scaling((1, 1), around.shape) @ self.matrix), np.float64)
        rows, columns, inside = _nearest(from_cells, around.shape, self.patches)
        laid = around.copy()
        laid[inside] = values[rows[inside], columns[inside]]
        return laid

    def lay_scores(self, scores: Plane, grid: tuple[int, int]) -> Plane:
        """The patches' scores on a grid over the frame, and 0 around them. Each peak is kept, also from past a side."""
        laid = self.lay(scores, np.zeros(grid, np.float32))
        rows, columns, _ = _nearest(scaling((1, 1), grid) @ self.matrix, self.patches, grid)
        np.maximum.at(laid, (rows.clip(0, grid[0] - 1), columns.clip(0, grid[1] - 1)), scores)
        return laid

    def fault(self, part: Mask) -> str | None:
        """Says so if much of `part`, a grid over the frame, lies outside, where small defects are not seen."""
        covered = self.lay(np.ones(self.patches, np.float32), np.zeros(part.shape, np.float32))
        outside = part & (cv2.dilate(covered, np.ones((3, 3), np.uint8)) == 0)
        if outside.sum() > _MOST_OUTSIDE * part.sum():
            return "a second part is in view, or much of the part lies outside the close-up"
        return None


def _nearest(
    matrix: Matrix, source: tuple[int, ...], target: tuple[int, ...]
) -> tuple[NDArray[np.intp], NDArray[np.intp], Mask]:
    """For each cell of a `source` grid: the row and column to which `matrix` leads, and whether `target` has them."""
    y, x = np.indices(source[:2])
    columns, rows = np.rint(np.tensordot(matrix[:2], np.stack([x, y, np.ones_like(x)]), 1)).astype(np.intp)
    return rows, columns, (rows >= 0) & (rows < target[0]) & (columns >= 0) & (columns < target[1])


@dataclass
class PartFinder:
    """Finds the window of a close-up in each frame."""

    target: Plane  # a small grey image with a typical part in its middle
    window: Matrix  # from the close-up's patches to the target's pixels
    patches: tuple[int, int]
    turns: bool  # whether the good parts arrive at any turn
    _aligner: Aligner = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self._aligner = Aligner(self.target, self.turns)

    @classmethod
    def fit(cls, images: Sequence[Image], parts: Sequence[Plane]) -> Self | None:
        """From good images and their patches that show the part. None if a close-up would fail, or show no more."""
        typical = int(np.argsort([each.mean() for each in parts], kind="stable")[len(parts) // 2])
        shape = patch_grid(images[typical].shape, _SEARCH_PIXELS)
        planes, parts = [grey(resized(image, *shape)) for image in images], [stretched(each, shape) for each in parts]
        target = _alone_in_middle(planes[typical], parts[typical])
        poses = [list(map(Aligner(target, turns).locate, planes)) for turns in (False, True)]
        straight, turned = (np.mean([pose.likeness for pose in each]) for each in poses)
        turns = bool(turned > straight + _TURN_GAIN)
        covers = [
            _warped(part, _rigid(pose.matrix, shape), shape) for part, pose in zip(parts, poses[turns], strict=True)
        ]
        usual = np.mean(covers, axis=0) > _COVERED
        if not usual.any():
            return None
        window, patches = _window_around(usual)
        held = [
            _warped(cover, window, patches).sum() * np.linalg.det(window) / (part.sum() + 1e-6)
            for cover, part in zip(covers, parts, strict=True)
        ]
        zoom = math.sqrt(usual.size / PATCHES / np.linalg.det(window))
        if np.mean(np.greater(held, _INSIDE)) < _FOUND_SHARE or (zoom < _LEAST_ZOOM and not turns):
            return None
        return cls(target, window, patches, turns)

    def find(self, image: Image) -> Window:
        """The window in a frame. Where it shows no such part, the window lies anywhere."""
        shape = self.target.shape
        pose = self._aligner.locate(grey(resized(image, *shape)))
        return Window(scaling(shape, (1, 1)) @ _rigid(pose.matrix, shape) @ self.window, self.patches)


def _alone_in_middle(plane: Plane, part: Plane) -> Plane:
    """The part, moved to the middle of an even background, so that rails and crumbs do not pull the search."""
    left, top, width, height = cv2.boundingRect((part > 0.5).view(np.uint8))
    near = (2 * blurred(part, 2)).clip(0, 1)
    alone = np.asarray(near * plane + (1 - near) * np.median(plane[part <= part.min()]), np.float32)
    shift = _shift(left + (width - plane.shape[1]) // 2, top + (height - plane.shape[0]) // 2)
    return _warped(alone, shift, plane.shape, cv2.BORDER_REPLICATE)


def _window_around(part: Mask) -> tuple[Matrix, tuple[int, int]]:
    """The matrix from the patches of a close-up to the pixels of `part`, and its rows and columns."""
    left, top, wide, tall = cv2.boundingRect(part.view(np.uint8))
    (x, y), (width, height), slant = cv2.minAreaRect(cv2.findNonZero(part.view(np.uint8)))
    width, height = width + 1, height + 1
    if width * height > _SLANT_GAIN * wide * tall:
        x, y, width, height, slant = left + (wide - 1) / 2, top + (tall - 1) / 2, wide, tall, 0
    margin = _MARGIN * math.sqrt(width * height)
    width, height = width + 2 * margin, height + 2 * margin
    rows, columns = patch_grid((height, width), CLOSE_PATCHES)
    turn = np.vstack([cv2.getRotationMatrix2D((0, 0), -slant, 1), [0, 0, 1]])
    stretch = np.diag([width / columns, height / rows, 1])
    return _shift(x, y) @ turn @ stretch @ _shift((1 - columns) / 2, (1 - rows) / 2), (rows, columns)
