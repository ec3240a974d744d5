"""The taught part of a model file, the same for every detector: the examples, and what was learnt from them."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt

from inspector_models.store.archive import Archive
from inspector_models.store.schema import ArraySpec, parse_header
from inspector_models.teaching.alarm_features import COUNT
from inspector_models.teaching.defect_score import DefectScore
from inspector_models.teaching.examples import Example
from inspector_models.teaching.exceptions import Exceptions
from inspector_models.teaching.taught import Taught

_EXCEPTIONS = {
    "exceptions.vectors": ArraySpec(np.float32, ("alarms", COUNT), -1e3, 1e3),
    "exceptions.weights": ArraySpec(np.float32, ("alarms", 2), 0, 1e3),
    "exceptions.strengths": ArraySpec(np.float32, ("alarms", 2)),
    "exceptions.causes": ArraySpec(np.float32, ("alarms", "channels"), -2, 2),
}
_WEIGHTS, _PNG = ArraySpec(np.float32, ("weights",)), ArraySpec(np.uint8, ("bytes",))


class _Example(BaseModel):
    source: str
    dismissed: bool
    whole: bool
    insisted: bool
    boxes: tuple[tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt], ...]


class _Header(BaseModel):
    examples: list[_Example] = []
    defect_score_alarms: float | None = Field(None, gt=0, le=1)


def encode(taught: Taught, examples: Sequence[Example]) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """The header entries and the arrays. An untaught model has none."""
    header = _Header(examples=[_Example.model_validate(each, from_attributes=True) for each in examples])
    arrays: dict[str, NDArray[Any]] = {f"example.{number}": each.png for number, each in enumerate(examples)}
    if score := taught.defect_score:
        header.defect_score_alarms, arrays["defect_score.weights"] = score.false_alarm_rate, score.weights
    if exceptions := taught.exceptions:
        arrays |= {name: getattr(exceptions, name.removeprefix("exceptions.")) for name in _EXCEPTIONS}
    return header.model_dump(exclude_defaults=True), arrays


def decode(archive: Archive) -> Taught:
    score, exceptions, sizes = None, None, dict[str, int]()
    if rate := parse_header(_Header, archive.header).defect_score_alarms:
        score = DefectScore(_WEIGHTS.check("defect_score.weights", archive["defect_score.weights"], {}), rate)
    if any(name in archive.names for name in _EXCEPTIONS):
        exceptions = Exceptions(*(spec.check(name, archive[name], sizes) for name, spec in _EXCEPTIONS.items()))
    return Taught(score, exceptions)


def read_examples(archive: Archive) -> Iterator[Example]:
    for number, example in enumerate(parse_header(_Header, archive.header).examples):
        yield Example(png=_PNG.check(name := f"example.{number}", archive[name], {}), **dict(example))
