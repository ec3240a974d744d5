"""A classifier's file: its schema for each method, and the migrations from older formats."""

import json
from collections.abc import Collection, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, NonNegativeInt

from inspector_models.classifiers import novelty
from inspector_models.classifiers.blend import VOTERS
from inspector_models.errors import ModelError
from inspector_models.store.archive import Archive, write_archive
from inspector_models.store.classifier_constants import constants
from inspector_models.store.schema import POSITIVE, ArraySpec, changed_constants, parse_header

KIND, FORMAT = "classifier", 2

Arrays = dict[str, NDArray[Any]]
NoveltyTest = Literal["nearest", "misfit"]  # the test for `unknown`: that of format 1, or the one that is learnt
_Level = Annotated[float, Field(ge=0, le=255)]
_LIMIT = 1e12  # far above any learnt number, and small enough that squares fit in float32

# The number of features in each group: of any picture, and those that only items have.
_GROUPS = {
    **{"colour": 66, "colour filters": 56, "covariance": 198, "filters": 140, "layout": 288, "patches": 2208},
    **{"patterns": 300, "relative filters": 143, "size": 3, "spots": 30},
}
_ITEM_GROUPS = {"outline": 60, "pose": 144, "stretched pose": 256}


class StoredFraming(BaseModel):
    grey: bool
    background: tuple[_Level, _Level, _Level] | None  # BGR; None unless the images showed single items
    convex: bool


class Header(BaseModel):
    method: Literal["blend", "wavelet-lpp", "lenet-smm", "lenet-bsvm", "contour-bsvm"]
    settings: dict[str, str]
    classes: list[str] = Field(min_length=2)  # the order along every axis of classes
    framing: StoredFraming
    confusion: list[list[NonNegativeInt]]
    shares: dict[str, float]
    bit_depth: int | None = Field(ge=8, le=16)  # of the training images; None where it is not known
    novelty: NoveltyTest = "nearest"
    caught: list[Annotated[float, Field(ge=0, le=1)]] = []


class _Constants(BaseModel):
    constants: dict[str, Any]


def _floats(*shape: int | str, dtype: type = np.float32, low: float = -_LIMIT) -> ArraySpec:
    return ArraySpec(dtype, shape, low, _LIMIT)


def _voters(header: Header, names: Collection[str]) -> list[str]:
    """A file holds the voters that have a weight."""
    return [voter for voter in VOTERS if header.method == "blend" and f"voter/{voter}" in names]


def _anchor_fields(header: Header, names: Collection[str]) -> dict[str, ArraySpec]:
    """The groups of features that the voters and the test for `unknown` use."""
    used = {group for voter in _voters(header, names) for group in VOTERS[voter]}
    if header.novelty == "misfit":
        used |= novelty.GROUPS
    if not used:
        return {}
    fields: dict[str, ArraySpec] = {}
    for group, size in (_GROUPS if header.framing.background is None else _GROUPS | _ITEM_GROUPS).items():
        if group in used:
            fields |= {f"scaling/{group}": _floats(3, size), f"anchors/{group}": _floats("anchors", size + 1)}
    return fields | {
        "vocabulary/projections": _floats(3, 75, 20),
        "vocabulary/priors": _floats(3, 16, low=POSITIVE),
        "vocabulary/means": _floats(3, 16, 23),
        "vocabulary/variances": _floats(3, 16, 23, low=POSITIVE),
    }


def _method_fields(header: Header, names: Collection[str]) -> dict[str, ArraySpec]:
    classes = len(header.classes)
    machines = 1 if classes == 2 else classes
    intercepts = {"intercepts": _floats(machines, dtype=np.float64)}
    match header.method:
        case "blend":
            if not (voters := _voters(header, names)):
                raise ValueError("it has no voter")
            return {f"voter/{voter}": _floats("anchors", classes) for voter in voters}
        case "wavelet-lpp":
            return {
                "centre": _floats(77, dtype=np.float64),
                "projection": ArraySpec(np.float64, (77, "dimensions")),
                "features": ArraySpec(np.int64, ("trees", 63), 0, 7),
                "thresholds": ArraySpec(np.float64, ("trees", 63)),
                "children": ArraySpec(np.int64, ("trees", 63, 2), 0, 62),
                "votes": ArraySpec(np.float64, ("trees", 63, classes), 0, 1),
                "gain": _floats(1, dtype=np.float64, low=POSITIVE),
            }
        case "lenet-smm" | "lenet-bsvm":
            filters = {"first": _floats(8, 7, 7), "second": _floats(6, 7, 7)}
            return filters | {"weights": _floats(machines, 64, 128)} | intercepts
        case "contour-bsvm":
            return {"scaling": _floats(3, 75), "weights": _floats(machines, 15, 5)} | intercepts


def _novelty_fields(header: Header) -> dict[str, ArraySpec]:
    if header.novelty == "nearest":
        features = 603 if header.framing.background is None else 607
        return {
            "novelty/scaling": _floats(2, features),
            "novelty/anchors": _floats("anchors", features + 1),
            "novelty/reach": _floats("anchors", dtype=np.float64, low=POSITIVE),
        }
    classes = len(header.classes)
    return {
        "novelty/members": ArraySpec(np.float32, ("anchors", classes), 0, 1),
        "novelty/limits": _floats(classes),
        **{f"novelty/axes/{view}": _floats("anchors", novelty.AXES) for view in novelty.OUTSIDE},
        **{f"novelty/centres/{view}": _floats("anchors") for view in novelty.OUTSIDE},
        **{f"novelty/regression/{view}": _floats("anchors", classes) for view in novelty.BETWEEN},
    }


def _checked(header: Header, names: Collection[str], arrays: Archive | Mapping[str, NDArray[Any]]) -> Arrays:
    """The arrays that `header` calls for. Raises ValueError on any that is missing or does not fit."""
    classes = len(header.classes)
    if len(set(header.classes)) < classes or [len(row) for row in header.confusion] != [classes] * classes:
        raise ValueError("its classes are not distinct, or do not match its confusion matrix")
    fields = _method_fields(header, names) | _anchor_fields(header, names) | _novelty_fields(header)
    sizes: dict[str, int] = {}
    checked = {name: spec.check(name, arrays[name], sizes) for name, spec in fields.items()}
    if header.novelty == "misfit" and not checked["novelty/members"].any(axis=0).all():
        raise ValueError("novelty/members has a class with no anchor")
    if header.novelty == "nearest" and checked["novelty/scaling"][1].min() < POSITIVE:
        raise ValueError("novelty/scaling holds a unit that is not above 0")
    if header.method == "wavelet-lpp" and checked["features"].max() >= sizes["dimensions"]:
        raise ValueError("a tree asks for a dimension that the projection does not have")
    return checked


def _from_format_1(archive: Archive) -> None:
    """Add the constants that format 1 left unsaid. It did not keep the bit depth."""
    implied = json.loads(files(__package__).joinpath("classifier_format_1.json").read_bytes())
    archive.header |= {"bit_depth": None, "constants": implied["shared"] | implied.get(archive.header["method"], {})}


MIGRATIONS = {1: _from_format_1}


def usable_arrays(header: Header, arrays: Arrays) -> Arrays:
    """Those of the learnt `arrays` that a file holds, checked as they would be on opening it."""
    try:
        return _checked(header, arrays, arrays)
    except ValueError as error:
        raise ModelError(f"the classifier is not usable, and was not written: {error}") from error


def write_classifier(path: str | Path, header: Header, arrays: Arrays) -> str:
    """Write a classifier and return its hash. It is checked first, so that what is written will open."""
    entries = header.model_dump() | {"constants": constants(header.method, header.novelty)}
    return write_archive(path, KIND, FORMAT, entries, usable_arrays(header, arrays))


def decode(archive: Archive, path: str | Path) -> tuple[Header, Arrays]:
    """The classifier in an open file of any format."""
    archive.migrate(MIGRATIONS, FORMAT)
    header = parse_header(Header, archive.header)
    stored = parse_header(_Constants, archive.header).constants
    if changed := changed_constants(stored, constants(header.method, header.novelty)):
        raise ModelError(f"{path} was learnt by a version that measures differently ({changed[0]!r}): learn it again")
    return header, _checked(header, archive.names, archive)
