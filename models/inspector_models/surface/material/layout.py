"""Cuts the material out of a frame, leaving background and selvedge behind."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from inspector_models.surface.kernels import Pixels, Plane
from inspector_models.surface.material.edges import CLEAR_EDGE, left_edge, mirror_outside, profile
from inspector_models.surface.views import CELL

MIN_SIDE = 32  # a smaller picture is mirrored up to this
_BLOCK_ROWS, _MAX_BLOCKS = 128, 8  # a slanted or wavy edge is followed block by block
_MIN_SEARCH = 64  # pixels across that a search for edges needs
_LEARNT_EDGE = 1.3 * CLEAR_EDGE  # training must be surer of an edge than running has to be
_LEAST_BACKGROUND = 12  # pixels; less is a rim or a stripe of the material itself, and stays in view
_SEAM = 0.7  # a weave does not cancel where it meets its mirror image, so evidence there counts for less
_WANDER = 0.25  # of the frame: an edge further in than this past those of training is a defect, and is inspected


@dataclass(frozen=True, slots=True)
class Patch:
    """A rectangle of a frame, in which everything that is not material is replaced by mirrored material."""

    pixels: Pixels
    x: int
    y: int
    frame_shape: tuple[int, int]
    inside: NDArray[np.uint8] | None = None  # non-zero on real material; None when all of it is

    def cell_weights(self, grid: tuple[int, ...]) -> Plane:
        """For each cell: 1 on real material, less where it meets mirrored material, else 0."""
        assert self.inside is not None
        sparse = self.inside[::4, ::4] != 0
        starts = [np.arange(cells) * (CELL // 4) for cells in grid]
        some, whole = (
            combine.reduceat(combine.reduceat(sparse, starts[0], axis=0), starts[1], axis=1)
            for combine in (np.logical_or, np.logical_and)
        )
        return np.where(whole, 1, _SEAM * some).astype(np.float32)


def grey_of(pixels: Pixels) -> Pixels:
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY) if pixels.ndim == 3 else pixels


def _measure_sides(grey: Pixels, selvedges: Sequence[int] = (1 << 16, 1 << 16)) -> NDArray[np.float64]:
    """For the left side and the right, and each block of rows: outer edge, first plain material, clearness."""
    blocks = min(max(round(len(grey) / _BLOCK_ROWS), 1), _MAX_BLOCKS)
    found = np.zeros((2, blocks, 3))
    if grey.shape[1] >= _MIN_SEARCH and len(grey) > 2:
        for block in range(blocks):
            features = profile(grey[block * len(grey) // blocks : (block + 1) * len(grey) // blocks])
            mirrored = np.ascontiguousarray(features[:, ::-1])
            found[:, block] = left_edge(features, selvedges[0]), left_edge(mirrored, selvedges[1])
    return found


def _turned(grey: Pixels) -> Pixels:
    """The middle columns as rows, so that top and bottom can be searched like left and right."""
    middle = grey[:, grey.shape[1] // 3 : grey.shape[1] - grey.shape[1] // 3]
    return cv2.transpose(middle)


def find_edges(pixels: Pixels) -> tuple[int, int]:
    """The columns between which material lies, judged from this picture alone."""
    grey = np.require(grey_of(pixels), requirements=["C", "W"])
    left, right = (
        int(inner) if clearness >= CLEAR_EDGE else 0 for _, inner, clearness in np.median(_measure_sides(grey), axis=1)
    )
    return left, grey.shape[1] - right


def _follow(found: NDArray[np.float64], selvedge: float, furthest: float, rows: int) -> NDArray[np.int64]:
    """For each row, the pixels to leave out on one side."""
    outer, inner, clearness = found.T
    if not inner.any():
        return np.zeros(rows, np.int64)
    widths = np.sort(inner - outer)
    depths = np.maximum(inner, np.where(clearness >= CLEAR_EDGE, outer + max(selvedge, widths[len(widths) // 2]), 0))
    depths = np.where(outer > furthest, 0, depths)
    if len(depths) > 2:  # a single block that departs from its neighbours holds a defect, which must stay in view
        depths[1:-1] = np.sort([depths[:-2], depths[1:-1], depths[2:]], axis=0)[1]
    beside = depths[[min(1, len(depths) - 1), max(len(depths) - 2, 0)]]
    first, last = depths[[0, -1]] + np.maximum(depths[[0, -1]] - beside, 0) / 2
    middles = (np.arange(len(depths)) + 0.5) * rows / len(depths)
    return np.array(np.interp(np.arange(rows), [0, *middles, rows], [first, *depths, last]), np.int64)


@dataclass(frozen=True, slots=True)
class Layout:
    """Which sides of the frame showed an edge in training. Only those are searched, so full frames lose nothing."""

    sides: NDArray[np.float64]  # left, right, top, bottom: has an edge, selvedge in pixels, furthest as a share

    @classmethod
    def fit(cls, images: Sequence[Pixels]) -> Self:
        found = []
        for image in images:
            grey = grey_of(image)
            sides = np.concatenate([np.median(_measure_sides(view), axis=1) for view in (grey, _turned(grey))])
            found.append(np.column_stack([sides, sides[:, 0] / np.repeat(grey.shape[::-1], 2)]))
        learnt = np.zeros((4, 3))
        for side, (outer, inner, clearness, share) in enumerate(np.transpose(found, (1, 2, 0))):
            seen = (clearness >= _LEARNT_EDGE) & (outer >= _LEAST_BACKGROUND)
            if seen.mean() >= 0.3:
                learnt[side] = 1, np.median((inner - outer)[seen]), share[seen].max() + _WANDER
        return cls(learnt)

    def _depths(self, grey: Pixels, first_side: int) -> list[NDArray[np.int64]]:
        sides = self.sides[first_side : first_side + 2]
        return [
            _follow(found * searched, selvedge, furthest * grey.shape[1], len(grey))
            for found, (searched, selvedge, furthest) in zip(
                _measure_sides(grey, sides[:, 1].astype(int).tolist()), sides, strict=True
            )
        ]

    def cut(self, pixels: Pixels) -> Patch:
        shape = (pixels.shape[0], pixels.shape[1])
        top = 0
        if self.sides[2:, 0].any():
            top, bottom = (int(depth.max()) for depth in self._depths(_turned(grey_of(pixels)), 2))
            top += top % 2  # even offsets keep the half-size fixed pattern aligned
            pixels = pixels[top : max(len(pixels) - bottom, top + 1)]
        if not self.sides[:2, 0].any():
            return padded_patch(pixels, 0, top, shape)
        first, from_right = self._depths(grey_of(pixels), 0)
        last = np.maximum(shape[1] - 1 - from_right, first)
        left, right = int(first.min()) // 2 * 2, int(last.max()) + 1
        pixels, first, last = pixels[:, left:right].copy(), first - left, last - left
        for plane in pixels.reshape(*pixels.shape[:2], -1).transpose(2, 0, 1):
            mirror_outside(plane, first, last)
        inside = np.zeros(pixels.shape[:2], np.uint8)
        rows = np.arange(len(first))
        outline = np.concatenate([np.column_stack([first, rows]), np.column_stack([last, rows])[::-1]])
        cv2.fillPoly(inside, [outline.astype(np.int32)], (1,))
        return padded_patch(pixels, left, top, shape, inside)


def padded_patch(
    pixels: Pixels, x: int, y: int, shape: tuple[int, int], inside: NDArray[np.uint8] | None = None
) -> Patch:
    padding = [(0, max(MIN_SIDE - side, 0)) for side in pixels.shape[:2]]
    if any(after for _, after in padding):
        inside = np.pad(np.ones(pixels.shape[:2], np.uint8) if inside is None else inside, padding)
        pixels = np.pad(pixels, padding + [(0, 0)] * (pixels.ndim - 2), mode="symmetric")
    return Patch(np.ascontiguousarray(pixels), x, y, shape, inside)
