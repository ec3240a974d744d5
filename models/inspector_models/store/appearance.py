"""The appearance detector's part of a model file: its schema."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from inspector_models.appearance import alignment, envelope, images, neighbours, patch_model, reference
from inspector_models.appearance.background import LEAST_WEIGHT, Background
from inspector_models.appearance.completeness import EXEMPLARS, Completeness
from inspector_models.appearance.envelope import GROUPS, Contents, Envelope
from inspector_models.appearance.model import Model
from inspector_models.appearance.neighbours import SEARCH_AXES, PatchBank
from inspector_models.appearance.network import BLENDED_BLOCK, BLOCKS, Network
from inspector_models.appearance.patch_model import PatchModel
from inspector_models.appearance.pretrained import REPOSITORY
from inspector_models.appearance.reference import Reference
from inspector_models.appearance.weights import LAYERS, MAX_WEIGHT, NORMALISED, PATCH, POSITIONS, WIDTH
from inspector_models.errors import ModelError
from inspector_models.false_alarms import Tail
from inspector_models.store.archive import Archive
from inspector_models.store.schema import POSITIVE, ArraySpec, changed_constants, outdated, parse_header

DETECTOR = "appearance"
Arrays = dict[str, NDArray[Any]]


def _floats(*shape: int | str, low: float = -1e6) -> ArraySpec:
    return ArraySpec(np.float32, shape, low, 1e6)


def _network_fields() -> dict[str, ArraySpec]:
    fields = {
        "patch.weight": _floats(3 * PATCH**2, WIDTH),
        "positions": _floats(POSITIONS, POSITIONS, WIDTH),
        "class_token": _floats(1, WIDTH),
        **dict.fromkeys(("patch.bias", "output.gain", "output.shift"), _floats(WIDTH)),
    }
    for block in range(BLOCKS):
        for layer, (inputs, outputs) in LAYERS.items():
            fields[f"{block}.{layer}.weight"] = ArraySpec(np.int8, (inputs, outputs), -MAX_WEIGHT, MAX_WEIGHT)
            fields[f"{block}.{layer}.step"] = fields[f"{block}.{layer}.bias"] = _floats(outputs)
            fields[f"{block}.{layer}.gain"] = _floats(inputs)
            if layer in NORMALISED:
                fields[f"{block}.{layer}.shift"] = _floats(inputs)
    return fields


# For each group of arrays: the stored names, and what each array must be. They are listed in the order in which the
# group's class takes them. Stored names never change; attributes may.
FIELDS = {
    "network": _network_fields(),
    "envelope": dict.fromkeys(("low", "high"), ArraySpec(np.float64, (len(envelope.Look._fields),), 0, 1e9)),
    "bank": {
        "codes": ArraySpec(np.int8, ("images", "patches", WIDTH)),
        "centre": _floats(WIDTH),
        "step": _floats(WIDTH, low=0),
        "axes": _floats(WIDTH, SEARCH_AXES),
    },
    "background": {
        "direction": _floats(WIDTH),
        "offset": _floats(),
        "pieces": ArraySpec(np.int64, (), 1),
        "weight": ArraySpec(np.float64, (), LEAST_WEIGHT, 1),
    },
    "patches": {
        "novelty": _floats(WIDTH, WIDTH),
        "damage": _floats(WIDTH + 1),
        "usual": _floats(2),
        "span": _floats(2, low=POSITIVE),
    },
    "contents": {"centres": _floats(GROUPS, SEARCH_AXES), "least": _floats(GROUPS, low=0)},
    "completeness": {
        "sought": _floats(EXEMPLARS, "sought", SEARCH_AXES),
        "weights": _floats(EXEMPLARS, "sought", low=0),
        "areas": _floats(2, low=0),
    },
    "tail": {
        "start": ArraySpec(np.float64, (), -1e6, 1e6),
        "share": ArraySpec(np.float64, (), POSITIVE, 1),
        "length": ArraySpec(np.float64, (), POSITIVE, 1e6),
        "frames": ArraySpec(np.int64, (), 1),
    },
    "reference": {
        "target": _floats("rows", "columns", low=0),
        "fine_mean": _floats("rows", "columns", low=0),
        "coarse_mean": _floats("half rows", "half columns", 3, low=0),
        "fine_weight": _floats("rows", "columns", low=0),
        "coarse_weight": _floats("half rows", "half columns", 3, low=0),
    },
}


class _Header(BaseModel):
    colour: bool
    coarse: bool
    patch_threshold: float = Field(gt=0, lt=1e6)
    pixel_threshold: float = Field(gt=0, lt=1e6)
    threshold: float = Field(gt=0, lt=1e6)
    completeness: bool = False
    aligned: bool
    always_aligns: bool
    constants: dict[str, Any]


def constants() -> dict[str, Any]:
    """The tuned constants that give the learnt numbers their meaning. A change to one needs a migration."""
    return {
        "network": (REPOSITORY, BLOCKS, BLENDED_BLOCK),
        "patches": (images.PATCHES, images.COARSE_PATCHES),
        "detail_pixels": images.DETAIL_PIXELS,
        "neighbours": neighbours.NEIGHBOURS,
        "patch_blur": (patch_model._NOVELTY_BLUR, patch_model._DAMAGE_BLUR),
        "patch_shares": patch_model._SHARES.tolist(),
        "exemplars": EXEMPLARS,
        "pixel_blur": (reference._FINE_BLUR, reference._COARSE_BLUR),
        "alignment": (alignment._FIT_PIXELS, alignment._FIT_POINTS),
        "looks": envelope.Look._fields,
    }


def _checked(group: str, arrays: Mapping[str, Any] | Archive, sizes: dict[str, int]) -> Arrays:
    return {
        name: spec.check(f"{group}.{name}", arrays[f"{group}.{name}"], sizes) for name, spec in FIELDS[group].items()
    }


def encode(model: Model) -> tuple[dict[str, Any], Arrays]:
    """The header entries and the arrays that store `model`. They are checked, so that what is written will open."""
    patches, bank, background, pixels = model.patches, model.patches.bank, model.patches.background, model.reference
    groups: dict[str, list[Any]] = {
        "network": [model.network.weights[name] for name in FIELDS["network"]],
        "envelope": [model.envelope.low, model.envelope.high],
        "bank": [bank.codes, bank.centre, bank.step, bank.axes],
        "background": [background.direction, background.offset, background.pieces, background.weight],
        "patches": [patches.novelty_matrix, patches.damage_weights, patches.usual, patches.span],
        "contents": [model.contents.centres, model.contents.least],
        "tail": [model.tail.start, model.tail.share, model.tail.length, model.tail.frames],
    }
    if model.completeness:
        groups["completeness"] = [model.completeness.sought, model.completeness.weights, model.completeness.areas]
    if pixels:
        groups["reference"] = [
            pixels.target,
            pixels.fine_mean,
            pixels.coarse_mean,
            pixels.fine_weight,
            pixels.coarse_weight,
        ]
    arrays = {
        f"{group}.{name}": array
        for group, values in groups.items()
        for name, array in zip(FIELDS[group], values, strict=True)
    }
    try:
        arrays = {f"{group}.{name}": array for group in groups for name, array in _checked(group, arrays, {}).items()}
        header = _Header(
            colour=model.colour,
            coarse=model.coarse,
            patch_threshold=model.patch_threshold,
            pixel_threshold=model.pixel_threshold,
            threshold=model.threshold,
            completeness=model.completeness is not None,
            aligned=pixels is not None,
            always_aligns=pixels is not None and pixels.always_aligns,
            constants=constants(),
        )
    except ValueError as error:
        raise ModelError(f"the model is not usable, and was not written: {error}") from error
    return header.model_dump(), arrays


def decode(archive: Archive, path: str | Path) -> Model:
    """The model in an open file."""
    header, sizes = parse_header(_Header, archive.header), dict[str, int]()
    if changed := changed_constants(header.constants, constants()):
        raise outdated(path, changed[0])

    def read(group: str) -> list[Any]:
        return list(_checked(group, archive, sizes).values())

    pixels = None
    if header.aligned:
        arguments: list[Any] = [*read("reference"), header.always_aligns]
        rows, columns = sizes["rows"], sizes["columns"]
        halves = (sizes["half rows"], sizes["half columns"]) == (-(-rows // 2), -(-columns // 2))
        if not halves or min(rows, columns) < images.MIN_SIDE:
            raise ValueError("the sizes of its reference images do not fit")
        pixels = Reference(*arguments)
    direction, *numbers = read("background")
    background = Background(direction, *(value.item() for value in numbers))
    return Model(
        header.colour,
        Network(_checked("network", archive, sizes)),
        header.coarse,
        Envelope(*read("envelope")),
        PatchModel(PatchBank(*read("bank")), background, *read("patches")),
        Contents(*read("contents")),
        Completeness(*read("completeness")) if header.completeness else None,
        header.patch_threshold,
        pixels,
        header.pixel_threshold,
        Tail(*(value.item() for value in read("tail"))),
        header.threshold,
    )
