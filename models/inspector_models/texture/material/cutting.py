"""From a frame to the material in it: by a region or mask where one is given, else by its edges."""

from functools import lru_cache

import cv2
import numpy as np

from inspector_models.area import NO_WEB_EDGES, Area, WebEdges, select_area
from inspector_models.boxes.shapes import Shape
from inspector_models.detector import Tuning
from inspector_models.kernels import Pixels, Plane
from inspector_models.texture.material.layout import Layout, cut
from inspector_models.texture.material.limits import EdgeLimits
from inspector_models.texture.material.patch import Patch, padded_patch


@lru_cache(maxsize=8)
def _mirror_map(area: Area) -> Plane:
    """For each pixel of a masked area, the (x, y) to copy from: itself, or its mirror image in the mask's border."""
    inside = area.inside
    assert inside is not None
    labels = cv2.distanceTransformWithLabels(1 - inside, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)[1]
    nearest = np.argwhere(inside).astype(np.int32)[np.asarray(labels, np.int32) - 1]
    mirrored = (2 * nearest - np.indices(inside.shape, np.int32).transpose(1, 2, 0)).clip(0, np.array(inside.shape) - 1)
    origin = np.where(inside[mirrored[..., 0], mirrored[..., 1], None], mirrored, nearest)
    return np.ascontiguousarray(origin[..., ::-1], np.float32)


def _cut_area(pixels: Pixels, area: Area) -> Patch:
    x, y, width, height = area.rectangle
    part = pixels[y : y + height, x : x + width]
    if area.inside is not None:
        part = cv2.remap(part, _mirror_map(area), None, cv2.INTER_NEAREST)
    return padded_patch(part, x, y, (pixels.shape[0], pixels.shape[1]), area.inside, area.outlines)


def cut_material(
    pixels: Pixels, bit_depth: int, layout: Layout, limits: EdgeLimits, tuning: Tuning
) -> tuple[Patch, list[Shape], WebEdges]:
    """The material to inspect; the defects of its edges in the frame's pixels; and those edges, if it is a web."""
    if tuning.has_area:
        return _cut_area(pixels, select_area(pixels.shape, tuning.region, tuning.mask)), [], NO_WEB_EDGES
    located = layout.locate(pixels, bit_depth)
    located, at_edges, places = limits.apply(located, tuning.sensitivity) if located else (None, [], NO_WEB_EDGES)
    return cut(pixels, located), at_edges, NO_WEB_EDGES if layout.is_part else places
