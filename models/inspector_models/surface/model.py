"""Everything that is learnt about good material, and how it is stored."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, TypeVar, get_type_hints

import numpy as np
from numpy.typing import NDArray

from inspector_models.archive import Archive
from inspector_models.surface.decision.alarms import Tail
from inspector_models.surface.decision.evidence import Baseline
from inspector_models.surface.decision.gate import Gate
from inspector_models.surface.decision.signature import Envelope
from inspector_models.surface.features.pattern import FixedPattern
from inspector_models.surface.kernels import Plane
from inspector_models.surface.material.layout import Layout

FORMAT = 1
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Model:
    colour: bool
    layout: Layout
    pattern: FixedPattern
    envelope: Envelope
    baseline: Baseline
    places: Plane
    gate: Gate
    tail: Tail
    threshold: float  # on the gate's distance


def flatten(record: Any, prefix: str = "") -> Iterator[tuple[str, NDArray[Any]]]:
    """Nested dataclasses as arrays with dotted names."""
    for field in fields(record):
        value = getattr(record, field.name)
        if is_dataclass(value):
            yield from flatten(value, f"{prefix}{field.name}.")
        else:
            yield prefix + field.name, np.asarray(value)


def rebuild(kind: type[T], archive: Archive, prefix: str = "") -> T:
    """The inverse of `flatten`."""
    values: dict[str, Any] = {}
    for name, annotation in get_type_hints(kind).items():
        if isinstance(annotation, type) and is_dataclass(annotation):
            values[name] = rebuild(annotation, archive, f"{prefix}{name}.")
        else:
            array = archive[prefix + name]
            if not np.isfinite(array).all():
                raise ValueError(f"{prefix}{name} holds a value that is not a number")
            values[name] = array if array.ndim else array.item()
    return kind(**values)
