"""The appearance detector's part of a model file: its schema."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from inspector_models.appearance import (
    alignment,
    envelope,
    features,
    hairlines,
    images,
    neighbours,
    patch_model,
    reference,
    rim,
)
from inspector_models.appearance.background import LEAST_WEIGHT, Background
from inspector_models.appearance.close_up import PartFinder
from inspector_models.appearance.comparison import Comparison
from inspector_models.appearance.completeness import Completeness
from inspector_models.appearance.envelope import GROUPS, Contents, Envelope
from inspector_models.appearance.features import FEATURES
from inspector_models.appearance.missing_pieces import EXEMPLARS, Exemplars
from inspector_models.appearance.model import CloseUp, Model
from inspector_models.appearance.neighbours import SEARCH_AXES, PatchBank
from inspector_models.appearance.network import BLOCKS, OUTPUT_BLOCKS, Network
from inspector_models.appearance.patch_model import MEASURES, PatchModel
from inspector_models.appearance.pretrained import REPOSITORY
from inspector_models.appearance.reference import Reference
from inspector_models.appearance.view import View
from inspector_models.appearance.weights import LAYERS, MAX_WEIGHT, NORMALISED, PATCH, POSITIONS, WIDTH
from inspector_models.errors import ModelError
from inspector_models.false_alarms import Tail
from inspector_models.store.archive import Archive
from inspector_models.store.schema import POSITIVE, ArraySpec, changed_constants, outdated, parse_header

DETECTOR = "appearance"
_CLOSE_UP = "close_up."  # before the names of the groups that a close-up has as well as the whole frame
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


def _comparison_fields(kept: str) -> dict[str, ArraySpec]:
    return {
        "codes": ArraySpec(np.int8, ("images", kept, FEATURES)),
        "centre": _floats(FEATURES),
        "step": _floats(FEATURES, low=0),
        "axes": _floats(FEATURES, SEARCH_AXES),
        "novelty": _floats(FEATURES, FEATURES),
        "damage": _floats(FEATURES + 1),
    }


_EXEMPLAR_FIELDS = {
    "sought": _floats(EXEMPLARS, "sought", SEARCH_AXES),
    "places": _floats(EXEMPLARS, "sought", 2, low=0),
    "weights": _floats(EXEMPLARS, "sought", low=0),
}

# For each group of arrays: the stored names, and what each array must be. They are listed in the order in which the
# group's class takes them. Stored names never change; attributes may.
FIELDS = {
    "network": _network_fields(),
    "envelope": dict.fromkeys(("low", "high"), ArraySpec(np.float64, (len(envelope.Look._fields),), 0, 1e9)),
    "patches": _comparison_fields("patches"),
    "areas": _comparison_fields("areas"),
    "background": {
        "direction": _floats(FEATURES),
        "offset": _floats(),
        "pieces": ArraySpec(np.int64, (), 1),
        "weight": ArraySpec(np.float64, (), LEAST_WEIGHT, 1),
    },
    "measures": {
        "usual": _floats(MEASURES),
        "span": _floats(MEASURES, low=POSITIVE),
        "threshold": ArraySpec(np.float64, (), POSITIVE, 1e6),
    },
    "contents": {"centres": _floats(GROUPS, SEARCH_AXES), "least": _floats(GROUPS, low=0)},
    "in_place": _EXEMPLAR_FIELDS,
    "anywhere": _EXEMPLAR_FIELDS,
    "completeness": {"areas": _floats(2, low=0)},
    "rim": {
        "usual": _floats(rim.SAMPLES, 3, low=0),
        "tolerance": _floats(rim.SAMPLES, low=0),
        "limit": ArraySpec(np.float64, (), 0, 1e6),
    },
    "finder": {
        "target": _floats("search rows", "search columns", low=0),
        "window": ArraySpec(np.float64, (2, 3), -1e6, 1e6),
        "patches": ArraySpec(np.int64, (2,), 2, images.CLOSE_PATCHES // 2),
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
        "thin_mean": _floats("half rows", "half columns"),
        "fine_weight": _floats("rows", "columns", low=0),
        "coarse_weight": _floats("half rows", "half columns", 3, low=0),
        "thin_weight": _floats("half rows", "half columns", low=0),
    },
}


class _CloseUpHeader(BaseModel):
    turns: bool
    completeness: bool


class _Header(BaseModel):
    colour: bool
    coarse: bool
    pixel_threshold: float = Field(gt=0, lt=1e6)
    threshold: float = Field(gt=0, lt=1e6)
    completeness: bool = False
    rim: bool = False
    close_up: _CloseUpHeader | None = None
    aligned: bool
    always_aligns: bool
    line_weight: float = Field(0, ge=0, lt=1e6)
    constants: dict[str, Any]


def constants() -> dict[str, Any]:
    """The tuned constants that give the learnt numbers their meaning. A change to one needs a migration."""
    return {
        "network": (REPOSITORY, BLOCKS, OUTPUT_BLOCKS),
        "patches": (images.PATCHES, images.COARSE_PATCHES, images.CLOSE_PATCHES),
        "detail_pixels": images.DETAIL_PIXELS,
        "neighbours": neighbours.NEIGHBOURS,
        "patch_blur": patch_model._BLURS,
        "tones": (features._SPOT_BLURS, features._DARK),
        "patch_shares": patch_model._SHARES.tolist(),
        "exemplars": EXEMPLARS,
        "pixel_blur": (reference._FINE_BLUR, reference._COARSE_BLUR),
        "lines": (hairlines._SURROUNDINGS, hairlines._LENGTH, hairlines._DIRECTIONS, hairlines._MOST),
        "alignment": (alignment._FIT_PIXELS, alignment._FIT_POINTS),
        "looks": envelope.Look._fields,
    }


def _checked(group: str, arrays: Mapping[str, Any] | Archive, sizes: dict[str, int]) -> Arrays:
    fields = FIELDS[group.removeprefix(_CLOSE_UP)]
    return {name: spec.check(f"{group}.{name}", arrays[f"{group}.{name}"], sizes) for name, spec in fields.items()}


def _comparison_arrays(comparison: Comparison) -> list[NDArray[Any]]:
    bank = comparison.bank
    return [bank.codes, bank.centre, bank.step, bank.axes, comparison.novelty_matrix, comparison.damage_weights]


def _view_groups(view: View) -> dict[str, list[Any]]:
    patches, background = view.patches, view.patches.background
    groups: dict[str, list[Any]] = {
        "patches": _comparison_arrays(patches.patches),
        "areas": _comparison_arrays(patches.areas),
        "background": [background.direction, background.offset, background.pieces, background.weight],
        "measures": [patches.usual, patches.span, view.threshold],
        "contents": [view.contents.centres, view.contents.least],
    }
    if complete := view.completeness:
        groups["completeness"] = [complete.areas]
        for group, exemplars in (("in_place", complete.in_place), ("anywhere", complete.anywhere)):
            groups[group] = [exemplars.sought, exemplars.places, exemplars.weights]
    return groups


def encode(model: Model) -> tuple[dict[str, Any], Arrays]:
    """The header entries and the arrays that store `model`. They are checked, so that what is written will open."""
    pixels, close_up = model.reference, model.close_up
    groups: dict[str, list[Any]] = {
        "network": [model.network.weights[name] for name in FIELDS["network"]],
        "envelope": [model.envelope.low, model.envelope.high],
        "tail": [model.tail.start, model.tail.share, model.tail.length, model.tail.frames],
        **_view_groups(model.whole),
    }
    if model.rim:
        groups["rim"] = [model.rim.usual, model.rim.tolerance, model.rim.limit]
    if close_up:
        groups["finder"] = [close_up.finder.target, close_up.finder.window[:2], close_up.finder.patches]
        groups |= {_CLOSE_UP + group: values for group, values in _view_groups(close_up.view).items()}
    if pixels:
        groups["reference"] = [pixels.target, *pixels.means, *pixels.weights]
    arrays = {
        f"{group}.{name}": array
        for group, values in groups.items()
        for name, array in zip(FIELDS[group.removeprefix(_CLOSE_UP)], values, strict=True)
    }
    try:
        arrays = {f"{group}.{name}": array for group in groups for name, array in _checked(group, arrays, {}).items()}
        header = _Header(
            colour=model.colour,
            coarse=model.coarse,
            pixel_threshold=model.pixel_threshold,
            threshold=model.threshold,
            completeness=model.whole.completeness is not None,
            rim=model.rim is not None,
            close_up=close_up
            and _CloseUpHeader(turns=close_up.finder.turns, completeness=close_up.view.completeness is not None),
            aligned=pixels is not None,
            always_aligns=pixels is not None and pixels.always_aligns,
            line_weight=pixels.line_weight if pixels else 0,
            constants=constants(),
        )
    except ValueError as error:
        raise ModelError(f"the model is not usable, and was not written: {error}") from error
    return header.model_dump(), arrays


def _read_view(archive: Archive, prefix: str, has_completeness: bool) -> View:
    sizes = dict[str, int]()

    def read(group: str) -> list[Any]:
        return list(_checked(prefix + group, archive, sizes).values())

    def comparison(group: str) -> Comparison:
        *bank, novelty, damage = read(group)
        return Comparison(PatchBank(*bank), novelty, damage)

    completeness = None
    if has_completeness:
        completeness = Completeness(Exemplars(*read("in_place")), Exemplars(*read("anywhere")), *read("completeness"))
    (direction, *numbers), (usual, span, threshold) = read("background"), read("measures")
    background = Background(direction, *(value.item() for value in numbers))
    patches = PatchModel(comparison("patches"), comparison("areas"), background, usual, span)
    return View(patches, Contents(*read("contents")), completeness, threshold.item())


def decode(archive: Archive, path: str | Path) -> Model:
    """The model in an open file."""
    header, sizes = parse_header(_Header, archive.header), dict[str, int]()
    if changed := changed_constants(header.constants, constants()):
        raise outdated(path, changed[0])

    def read(group: str) -> list[Any]:
        return list(_checked(group, archive, sizes).values())

    pixels, close_up, sides = None, None, None
    if header.rim:
        usual, tolerance, limit = read("rim")
        sides = rim.Rim(usual, tolerance, limit.item())
    if header.aligned:
        target, *views = read("reference")
        rows, columns = sizes["rows"], sizes["columns"]
        halves = (sizes["half rows"], sizes["half columns"]) == (-(-rows // 2), -(-columns // 2))
        if not halves or min(rows, columns) < images.MIN_SIDE:
            raise ValueError("the sizes of its reference images do not fit")
        pixels = Reference(target, views[:3], views[3:], header.always_aligns, header.line_weight)
    if header.close_up:
        target, window, patches = read("finder")
        finder = PartFinder(target, np.vstack([window, [0, 0, 1]]), tuple(patches.tolist()), header.close_up.turns)
        close_up = CloseUp(finder, _read_view(archive, _CLOSE_UP, header.close_up.completeness))
    return Model(
        header.colour,
        Network(_checked("network", archive, sizes)),
        header.coarse,
        Envelope(*read("envelope")),
        _read_view(archive, "", header.completeness),
        sides,
        close_up,
        pixels,
        header.pixel_threshold,
        Tail(*(value.item() for value in read("tail"))),
        header.threshold,
    )
