"""From a user's options to the detector's `Tuning`."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inspector.errors import InspectorError
from inspector_drivers.images import marked_pixels, read_mask
from inspector_models.area import Rectangle, select_area
from inspector_models.detector import Tuning

Mask = str | os.PathLike[str] | NDArray[Any]


def make_tuning(
    sensitivity: float | None = None,
    min_size: int | None = None,
    region: str | Sequence[int] | None = None,
    mask: Mask | None = None,
) -> Tuning:
    """Check and convert the options; None is the default. `mask` is a picture, white where to inspect."""
    if region is not None and mask is not None:
        raise InspectorError("give a region or a mask, not both")
    if min_size is not None and min_size < 0:
        raise InspectorError(f"the minimum size must be 0 or more, not {min_size}")
    return Tuning(
        1.0 if sensitivity is None else sensitivity,
        min_size or 0,
        None if region is None else _parse_region(region),
        None if mask is None else _read_mask(mask),
    )


def _parse_region(region: str | Sequence[int]) -> tuple[int, int, int, int]:
    try:
        x, y, width, height = map(int, region.split(",") if isinstance(region, str) else region)
        if min(x, y) >= 0 and min(width, height) > 0:
            return x, y, width, height
    except ValueError:
        pass
    raise InspectorError(f"the region must be X,Y,WIDTH,HEIGHT in whole pixels, not {region!r}")


def _read_mask(mask: Mask) -> NDArray[np.uint8]:
    if isinstance(mask, np.ndarray) and (mask.ndim not in (2, 3) or not mask.size):
        raise InspectorError(f"the mask must be a picture, not an array of shape {mask.shape}")
    inside = marked_pixels(mask) if isinstance(mask, np.ndarray) else read_mask(mask, black_marks=False)
    if not inside.any():
        raise InspectorError("the mask is all black or transparent: paint white where to inspect")
    return inside.astype(np.uint8)


def rectangle_of(area: Tuning) -> Rectangle | None:
    """The rectangle around a region or a mask. None for the whole frame."""
    return area.region if area.mask is None else select_area(area.mask.shape, area.region, area.mask).rectangle
