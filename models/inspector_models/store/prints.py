"""The print detector's part of a model file. The file also holds a texture model, of the frames without their print."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from inspector_models.errors import ModelError
from inspector_models.prints import removal, repeat
from inspector_models.prints.lattice import MAX_REPEAT
from inspector_models.prints.repeat import Repeat
from inspector_models.prints.repeating_faults import RepeatLimit
from inspector_models.store.archive import Archive
from inspector_models.store.schema import ArraySpec, changed_constants, outdated, parse_header

_TILE = ("tile rows", "tile columns", "channels")
_MAX_STEP, _MIN_AREA = 2 * MAX_REPEAT, 16  # pixels and square pixels

# Stored name: the attribute, and what the array must be. Stored names never change; attributes may.
_REPEAT = {
    "print.steps": ("steps", ArraySpec(np.float64, (2, 2), -_MAX_STEP, _MAX_STEP)),
    "print.picture": ("picture", ArraySpec(np.float32, _TILE, 1e-6, 10)),
    "print.scale": ("scale", ArraySpec(np.float32, _TILE, 1e-6, 1e6)),
    "print.stretch": ("most_stretch", ArraySpec(np.float64, (), 0.01, 10)),
    "print.knee": ("knee", ArraySpec(np.float64, (), 1e-6, 1e6)),
    "print.smoothing": ("smoothing", ArraySpec(np.float64, (), 0.5, 10)),
    "print.match": ("usual_match", ArraySpec(np.float64, (), 0, 2)),
    "print.gap.left": ("left_gap", ArraySpec(np.int64, (), 0, _MAX_STEP)),
    "print.gap.right": ("right_gap", ArraySpec(np.int64, (), 0, _MAX_STEP)),
    "print.selvedge.left": ("left_selvedge", ArraySpec(np.int64, (), 0, 2**20)),
    "print.selvedge.right": ("right_selvedge", ArraySpec(np.int64, (), 0, 2**20)),
    "print.contrast.usual": ("usual_contrast", ArraySpec(np.float64, (), 0.01, 10)),
    "print.contrast.least": ("least_contrast", ArraySpec(np.float64, (), 0.1, 10)),
    "print.contrast.most": ("most_contrast", ArraySpec(np.float64, (), 0.1, 10)),
}
_LIMIT = {
    "print.limit.contrast": ("contrast", ArraySpec(np.float64, (), 1e-6, 1e6)),
    "print.limit.paler": ("paler", ArraySpec(np.float64, (), 1e-6, 1e6)),
    "print.limit.spot": ("spot", ArraySpec(np.float64, (), 1e-6, 1e6)),
    "print.limit.samples": ("samples", ArraySpec(np.float64, (), 1, 1e9)),
}


class _Header(BaseModel):
    print_constants: dict[str, Any]


def _constants() -> dict[str, Any]:
    """Those that give the learnt numbers their meaning. A change to one needs a migration."""
    return {"block": repeat.BLOCK, "coarse": (repeat.STEP, repeat.COARSE_BLUR), "level": removal.LEVEL}


def encode(learnt: Repeat, limit: RepeatLimit) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """The header entries and the arrays. They are checked, so that what is written will open."""
    sizes: dict[str, int] = {}
    try:
        arrays = {
            name: spec.check(name, getattr(owner, attribute), sizes)
            for owner, fields in ((learnt, _REPEAT), (limit, _LIMIT))
            for name, (attribute, spec) in fields.items()
        }
    except ValueError as error:
        raise ModelError(f"the model is not usable, and was not written: {error}") from error
    return _Header(print_constants=_constants()).model_dump(), arrays


def decode(archive: Archive, path: str | Path, colour: bool) -> tuple[Repeat, RepeatLimit]:
    if changed := changed_constants(parse_header(_Header, archive.header).print_constants, _constants()):
        raise outdated(path, changed[0])
    sizes = {"channels": 3 if colour else 1}

    def read(fields: dict[str, tuple[str, ArraySpec]]) -> dict[str, Any]:
        arrays = {attribute: spec.check(name, archive[name], sizes) for name, (attribute, spec) in fields.items()}
        return {attribute: array if array.ndim else array.item() for attribute, array in arrays.items()}

    learnt = Repeat(**read(_REPEAT))
    if abs(np.linalg.det(learnt.steps)) < _MIN_AREA:
        raise ValueError("print.steps do not span a repeat")
    return learnt, RepeatLimit(**read(_LIMIT))
