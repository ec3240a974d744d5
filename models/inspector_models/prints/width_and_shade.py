"""The shade and the edges of a printed web, which its pattern must not move."""

import cv2
import numpy as np

from inspector_models.area import Area, WebEdges
from inspector_models.kernels import Pixels, Plane
from inspector_models.pixels import grey_of
from inspector_models.prints.light import Light
from inspector_models.prints.repeat import BLOCK, Repeat
from inspector_models.shade import GRID
from inspector_models.texture.material.limits import traced_place


def print_tones(light: Light, repeat: Repeat, area: Area, shape: tuple[int, ...]) -> Plane:
    """As `cell_tones`, for a frame in which each cell held whole repeats: the print's mean times the cell's gain."""
    cell = np.array(shape[1::-1]) / GRID
    first = (cell / 2 - area.rectangle[:2]) / BLOCK + 0.5  # the first cell's middle, among the gains
    to_gains = np.column_stack([np.diag(cell / BLOCK), first])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    gains = cv2.warpAffine(light.gains, to_gains, (GRID, GRID), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(np.atleast_3d(gains) * repeat.means, np.float32)


def bare_edges(pixels: Pixels, print_edges: WebEdges) -> WebEdges:
    """Where the web ends against a plain background, given where its print ends."""
    if not any(print_edges):
        return print_edges
    grey = grey_of(pixels)
    return tuple(place and traced_place(grey, side, place) for side, place in enumerate(print_edges))
