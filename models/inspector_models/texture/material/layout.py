"""Finds the material's edges in a frame, and cuts the material out, leaving background and selvedge behind."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from inspector_models.kernels import Pixels
from inspector_models.pixels import grey_of
from inspector_models.texture.material.edges import (
    CLEAR_EDGE,
    FRAY,
    STEP,
    is_shading,
    left_edge,
    mirror_outside,
    profile,
)
from inspector_models.texture.material.patch import Patch, padded_patch
from inspector_models.texture.material.search_window import learn_material_profile, search_window

_BLOCK_ROWS, _MAX_BLOCKS = 128, 8  # a slanted or wavy edge is followed block by block
_MIN_SEARCH = 64  # pixels across that a search for edges needs
_LEARNT_EDGE = 1.3 * CLEAR_EDGE  # an edge must be clearer to be learnt than to be followed
MIN_BACKGROUND = 12  # pixels; less is a rim or a stripe of the material itself, and stays in view
_PART_SHIFT = 0.25  # of the frame: on a part, a step further in than this past the edges of training is a marking
_ANY_SELVEDGE = (1 << 16, 1 << 16)
SIDES = ("left", "right", "top", "bottom")
EVERY_SIDE = (True,) * len(SIDES)


def _measure_sides(
    grey: Pixels, selvedges: Sequence[int] = _ANY_SELVEDGE, material_profile: NDArray[np.float64] | None = None
) -> NDArray[np.float64]:
    """For the left side and the right, and each block of rows: outer edge, first plain material, clearness.

    The material is what fills the middle of the frame. A web may also lie to one side: give its profile.
    """
    blocks = min(max(round(len(grey) / _BLOCK_ROWS), 1), _MAX_BLOCKS)
    found, web = np.zeros((2, blocks, 3)), material_profile is not None
    if grey.shape[1] < _MIN_SEARCH or len(grey) <= 2:
        return found
    for block in range(blocks):
        features = profile(grey[block * len(grey) // blocks : (block + 1) * len(grey) // blocks])
        start, stop = (0, features.shape[1]) if material_profile is None else search_window(features, material_profile)
        window = np.ascontiguousarray(features[:, start:stop])
        found[:, block] = left_edge(window, selvedges[0], web), left_edge(window[:, ::-1].copy(), selvedges[1], web)
        for side, skipped in enumerate((start, features.shape[1] - stop)):
            if skipped:
                found[side, block, :2] += skipped * STEP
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


class Edge(NamedTuple):
    """One side of the material, block by block. Depths are in pixels from that side of the frame."""

    outer: list[float]  # where the background ends; 0 where no edge is in view
    depths: list[float]  # where inspection begins

    def knots(self, rows: int) -> tuple[list[float], list[float]]:
        """Rows, and the depth at each, between which the cut runs straight."""
        depths, count = self.depths, len(self.depths)
        first = depths[0] + max(depths[0] - depths[min(1, count - 1)], 0) / 2
        last = depths[-1] + max(depths[-1] - depths[max(count - 2, 0)], 0) / 2
        return [0, *((block + 0.5) * rows / count for block in range(count)), rows], [first, *depths, last]


NO_EDGE = Edge([0.0], [0.0])


def _follow(found: NDArray[np.float64], selvedge: float, furthest: float) -> Edge:
    """The edge that `_measure_sides` found on one side, cut at least `selvedge` pixels inside it."""
    blocks = found.tolist()
    selvedge = max(selvedge, sorted(inner - outer for outer, inner, _ in blocks)[len(blocks) // 2])
    # Where no edge is clear, a sliver of background may still be in view.
    depths = [
        0 if outer > furthest else max(inner, outer + selvedge if clearness >= CLEAR_EDGE else FRAY)
        for outer, inner, clearness in blocks
    ]
    # A single block that departs from its neighbours holds a defect, which must stay in view.
    depths[1:-1] = [sorted(depths[block - 1 : block + 2])[1] for block in range(1, len(depths) - 1)]
    return Edge([outer for outer, _, _ in blocks], depths)


class FrameEdges(NamedTuple):
    """Where the material lies in one frame."""

    grey: Pixels  # the whole frame
    edges: tuple[Edge, ...]  # left, right, top, bottom
    rows: slice  # those over which the left and right edges were measured


@dataclass(frozen=True, slots=True)
class Layout:
    """Which sides of the frame showed an edge in training. Only those are searched, so full frames lose nothing."""

    sides: NDArray[np.float64]  # left, right, top, bottom: has an edge, selvedge in pixels, furthest as a share
    material_profile: NDArray[
        np.float64
    ]  # the material's tone as a share of white, and its contrast across and along; logarithms

    @classmethod
    def fit(cls, images: Sequence[Pixels], bit_depth: int, allowed: Sequence[bool] = EVERY_SIDE) -> Self:
        greys = [grey_of(image) for image in images]
        layout = cls(np.zeros((4, 3)), learn_material_profile(greys, bit_depth))
        layout = layout._with_sides_of(greys, bit_depth, allowed)
        # A part is searched differently.
        return layout._with_sides_of(greys, bit_depth, allowed) if layout.is_part else layout

    def _with_sides_of(self, greys: Sequence[Pixels], bit_depth: int, allowed: Sequence[bool]) -> Self:
        layout, found = type(self)(np.zeros((4, 3)), self.material_profile), []
        for grey in greys:
            sides = np.concatenate([np.median(both, axis=1) for both in self.measure_sides(grey, bit_depth)])
            found.append(np.column_stack([sides, sides[:, 0] / np.repeat(grey.shape[::-1], 2)]))
        for side, (outer, inner, clearness, share) in enumerate(np.transpose(found, (1, 2, 0))):
            seen = (clearness >= _LEARNT_EDGE) & (outer >= MIN_BACKGROUND)
            for index in [] if self.is_part else np.flatnonzero(seen).tolist():
                features = profile(_turned(greys[index]) if side > 1 else greys[index])
                seen[index] = not is_shading(features[:, :: -1 if side % 2 else 1], outer[index])
            if allowed[side] and seen.mean() >= 0.3:
                layout.sides[side] = 1, np.median((inner - outer)[seen]), share[seen].max() + _PART_SHIFT
        return layout

    @property
    def searched(self) -> list[bool]:
        return [bool(flag) for flag in self.sides[:, 0].tolist()]

    @property
    def is_part(self) -> bool:
        """Whether the material ends both across and along, as no web does."""
        searched = self.searched
        return any(searched[:2]) and any(searched[2:])

    def profile_at(self, bit_depth: int, turned: bool) -> NDArray[np.float64]:
        """The material's features in a profile of a frame of this depth, or of that frame turned on its side."""
        tone, across, along = self.material_profile.tolist()
        return np.array([tone + bit_depth * np.log(2), *((along, across) if turned else (across, along))])

    def measure_sides(self, grey: Pixels, bit_depth: int) -> list[NDArray[np.float64]]:
        """What `_measure_sides` gives for left and right, and for top and bottom, whether or not they are searched."""
        return [
            _measure_sides(plane, material_profile=None if self.is_part else self.profile_at(bit_depth, bool(turned)))
            for turned, plane in enumerate((grey, _turned(grey)))
        ]

    def _edges(self, grey: Pixels, first_side: int, bit_depth: int) -> list[Edge]:
        sides, part = self.sides[first_side : first_side + 2].tolist(), self.is_part
        material_profile = None if part else self.profile_at(bit_depth, first_side > 0)
        both = _measure_sides(grey, [int(selvedge) for _, selvedge, _ in sides], material_profile)
        return [
            _follow(found, selvedge, furthest * grey.shape[1] if part else np.inf) if searched else NO_EDGE
            for found, (searched, selvedge, furthest) in zip(both, sides, strict=True)
        ]

    def locate(self, pixels: Pixels, bit_depth: int) -> FrameEdges | None:
        """The material's edges in one frame, or None where training saw no edge."""
        if not any(searched := self.searched):
            return None
        grey, rows, across, down = grey_of(pixels), slice(0, len(pixels)), [NO_EDGE] * 2, [NO_EDGE] * 2
        if self.is_part:
            turned = _turned(grey)
            down = self._edges(turned, 2, bit_depth)
            top, bottom = (int(max(edge.knots(len(turned))[1])) for edge in down)
            top += top % 2  # even offsets keep the half-size fixed pattern aligned
            rows = slice(top, max(len(grey) - bottom, top + 1))
        elif any(searched[2:]):
            down = self._edges(cv2.transpose(grey), 2, bit_depth)
        if any(searched[:2]):
            across = self._edges(grey[rows], 0, bit_depth)
        return FrameEdges(grey, (*across, *down), rows)


def cut(pixels: Pixels, located: FrameEdges | None) -> Patch:
    """The material between the edges."""
    shape = (pixels.shape[0], pixels.shape[1])
    if located is None:
        return padded_patch(pixels, 0, 0, shape)
    sideways = located.edges[0] is NO_EDGE and located.edges[1] is NO_EDGE
    pixels, top = pixels[located.rows], located.rows.start
    length, width = pixels.shape[1::-1] if sideways else pixels.shape[:2]
    near, far = (edge.knots(length) for edge in (located.edges[2:] if sideways else located.edges[:2]))
    # An edge that is carried on past its last block may leave the frame.
    first, from_far = (np.interp(np.arange(length), *at).astype(np.int64).clip(0, width - 1) for at in (near, far))
    last = np.maximum(width - 1 - from_far, first)
    start, stop = int(first.min()) // 2 * 2, int(last.max()) + 1
    pixels, first, last = (
        (pixels[start:stop] if sideways else pixels[:, start:stop]).copy(),
        first - start,
        last - start,
    )
    inside = np.ones(pixels.shape[:2], np.uint8)
    for plane in pixels.reshape(*pixels.shape[:2], -1).transpose(2, 0, 1):
        mirror_outside(*((plane.T, inside.T) if sideways else (plane, inside)), first, last)
    corners = [(int(depth), int(row)) for row, depth in zip(*near, strict=True)]
    corners += [(width - int(depth), int(row)) for row, depth in zip(*far, strict=True)][::-1]
    outline = tuple((row, depth) if sideways else (depth, row + top) for depth, row in corners)
    x, y = (0, start) if sideways else (start, top)
    return padded_patch(pixels, x, y, shape, inside, (outline,))
