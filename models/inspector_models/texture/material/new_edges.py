"""Recognises an edge on a side where training saw none, so that its background is not reported as many defects."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from inspector_models.boxes.shapes import to_region
from inspector_models.detector import Finding
from inspector_models.kernels import Pixels, Plane
from inspector_models.pixels import grey_of
from inspector_models.texture.material.edges import CLEAR_EDGE, STEP, profile
from inspector_models.texture.material.layout import SIDES, FrameEdges, Layout
from inspector_models.texture.material.limits import MAX_SCORE, side_box

_NEW_EDGE = 2 * CLEAR_EDGE  # an edge that training never saw must be clearer than one that it did
_MAX_STAIN_CHANGE = np.log([3, 1.6, 1.6])  # tone, and contrast each way: material that differs by less is only stained
_MIN_STRIP = 8  # pixels; anything narrower is a line along the border, and gets a box
_PROBE = 32  # profile samples that stand for the background, and for the material
_BOXED_SHARE = 0.5  # of a side's length: an edge gets boxes along at least this much


class NewEdges(NamedTuple):
    sides: list[int]  # indices into SIDES
    located: FrameEdges  # with these sides searched too

    def reported(self, inside: Finding) -> Finding:
        """The frame's finding, given that of the material inside the edges. It is never good.

        Defects in the material are not given up: they are reported, with one box on each new background.
        """
        names = " and ".join(SIDES[side] for side in self.sides)
        fault = f"an edge is in view ({names}) where training saw none: train with it in view, or give a region"
        if not inside.regions:
            return Finding(None, fault=fault)
        rows, columns = self.located.grey.shape
        strips = [
            to_region(
                side_box(self.located, side, (0, max(self.located.edges[side].depths)), (0, 1), MAX_SCORE),
                (rows, columns),
            )
            for side in self.sides
        ]
        return replace(inside, score=max(inside.score or 0, MAX_SCORE), regions=(*strips, *inside.regions), doubt=fault)


def _runs_along(finding: Finding, rows: int, columns: int) -> bool:
    """Whether the boxes could be those of an edge. This spares most defective frames the search."""
    tall, wide = sum(region.height for region in finding.regions), sum(region.width for region in finding.regions)
    return max(tall / rows, wide / columns) >= _BOXED_SHARE


def _is_background(features: Plane, outer: int, material_profile: NDArray[np.float64]) -> bool:
    """Whether a profile is unlike the material at its start, and like it past `outer` pixels."""
    edge = outer // STEP
    outside, inside = (
        abs(np.median(part, axis=1) - material_profile) / _MAX_STAIN_CHANGE
        for part in (features[:, : min(edge, _PROBE)], features[:, edge:][:, :_PROBE])
    )
    return bool(outside.max() > max(1, 2 * inside.max()))


def find_new_edges(finding: Finding, pixels: Pixels, layout: Layout, bit_depth: int) -> NewEdges | None:
    """The sides that `layout` does not search, and where a frame that was not good shows an edge from end to end."""
    if all(layout.searched) or not (finding.fault or _runs_along(finding, *pixels.shape[:2])):
        return None
    grey, wider, new = grey_of(pixels), Layout(layout.sides.copy(), layout.material_profile), []
    for side, blocks in enumerate(side for both in layout.measure_sides(grey, bit_depth) for side in both):
        outer, inner, clearness = blocks.T
        if layout.searched[side] or clearness.min() < _NEW_EDGE or outer.min() < _MIN_STRIP:
            continue
        features = profile(cv2.transpose(grey) if side > 1 else grey)[:, :: -1 if side % 2 else 1]
        if _is_background(features, int(np.median(outer)), layout.profile_at(bit_depth, side > 1)):
            wider.sides[side] = 1, (inner - outer).min(), 1
            new.append(side)
    located = wider.locate(pixels, bit_depth) if new else None
    return NewEdges(new, located) if located else None
