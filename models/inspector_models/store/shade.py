"""The training material's shade in a model file, the same for every detector."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from inspector_models.shade import GRID, ShadeReference
from inspector_models.store.archive import Archive
from inspector_models.store.schema import ArraySpec

_ARRAYS = {
    "shade.tones": ArraySpec(np.float32, (GRID, GRID, "channels"), 0, 1e3),
    "shade.spread": ArraySpec(np.float32, (), 0, 1e4),
}


def encode(reference: ShadeReference) -> dict[str, NDArray[Any]]:
    return dict(zip(_ARRAYS, (reference.tones, np.array(reference.spread, np.float32)), strict=True))


def decode(archive: Archive, colour: bool) -> ShadeReference | None:
    """None for a file that holds none, as those of format 1."""
    if not any(name in archive.names for name in _ARRAYS):
        return None
    tones, spread = (
        spec.check(name, archive[name], {"channels": 3 if colour else 1}) for name, spec in _ARRAYS.items()
    )
    return ShadeReference(tones, float(spread))
