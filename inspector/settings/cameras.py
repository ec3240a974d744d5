"""The settings of one camera, and of what each article asks of it."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from inspector.feed.commands import Sensitivity
from inspector.pipeline.rules import MAX_RULES, Rule
from inspector.pipeline.tolerances import Tolerances
from inspector.settings.paths import File, ModelFile, locate
from inspector.tracking.geometry import Geometry
from inspector_drivers.options import FeatureValue, SourceOptions


def _as_steps(value: Any) -> Any:
    """A table, or a list of tables where one feature is set twice, as selectors need."""
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, list) and all(isinstance(step, dict) for step in value):
        return [pair for step in value for pair in step.items()]
    return value


def _plain_values(steps: tuple[tuple[str, Any], ...]) -> tuple[tuple[str, Any], ...]:
    for name, value in steps:
        if not isinstance(value, FeatureValue):
            raise ValueError(f"{name} should be a number, true, false or text in quotes")
    return steps


Features = Annotated[tuple[tuple[str, Any], ...], BeforeValidator(_as_steps), AfterValidator(_plain_values)]


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    @field_validator("*", mode="before")
    @classmethod
    def _true_is_not_one(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, bool) and cls.model_fields[str(info.field_name)].annotation is not bool:
            raise ValueError("should be a value, not true or false")
        return value


class CameraSettings(Geometry, Table):
    """Where a camera's frames come from, which part of them to inspect, and how they lie on the material."""

    source: str
    fps: PositiveFloat | None = None
    frames: PositiveInt | None = None
    start: str | None = None
    end: str | None = None
    bit_depth: Annotated[int, Field(ge=8, le=16)] | None = None
    producers: tuple[File, ...] = ()
    features: Features = ()
    region: tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt] | None = None  # x, y, width, height
    mask: File | None = None
    record: bool = False
    threads: Annotated[int, Field(ge=1, le=256)] | None = None

    @field_validator("source", mode="before")
    @classmethod
    def _locate(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, AsTyped) or (isinstance(value, str) and "://" in value):
            return str(value)
        located = locate(value, info)
        return str(located) if isinstance(located, Path) else located

    @classmethod
    def _locate_file(cls, value: Any, info: ValidationInfo) -> Any:
        return locate(value, info)

    @model_validator(mode="after")
    def _source_settings_have_an_effect(self) -> Self:
        for name in ("features", "producers"):
            if getattr(self, name) and not self.is_genicam:
                raise ValueError(f"{name} has no effect on {self.source}, which is not a genicam:// camera")
        if self.region and self.mask:
            raise ValueError("give region or mask, not both")
        return self

    @property
    def is_genicam(self) -> bool:
        return self.source.lower().startswith("genicam://")

    @property
    def geometry(self) -> Geometry:
        return Geometry(**{name: getattr(self, name) for name in Geometry.model_fields})

    def source_options(self, features: Features = ()) -> SourceOptions:
        """How to open the source, with an article's `features` after the camera's own."""
        return SourceOptions(
            frames=self.frames,
            start=self.start,
            end=self.end,
            fps=self.fps,
            producers=self.producers or None,
            features=self.features + features if self.is_genicam else (),
            bit_depth=self.bit_depth,
        )


class AsTyped(str):
    """A source from the command line, which messages repeat letter for letter."""


class ArticleSettings(Table):
    """How one camera inspects one article."""

    model: ModelFile | None = None
    classifier: ModelFile | None = None
    sensitivity: Sensitivity = 1.0
    min_size: NonNegativeInt = 0
    accept: tuple[str, ...] | None = None  # with a classifier alone: the labels of items that leave a frame good
    rules: Annotated[tuple[Rule, ...], Field(max_length=MAX_RULES)] = ()
    tolerances: Tolerances | None = None
    features: Features = ()
