"""How a camera's frames lie on the material."""

from os import PathLike, fspath
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PositiveFloat,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from inspector.calibration.mapping import Calibration
from inspector.errors import InspectorError
from inspector_drivers.frames import Motion

Side = Literal["bottom", "top", "left", "right"]


class Geometry(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    motion: Motion | None = None  # by default the source decides, or else whether the frames overlap
    mm_per_pixel: tuple[PositiveFloat, PositiveFloat] | None = None  # across, along
    calibration: Calibration | None = None  # or its file; replaces `mm_per_pixel`
    enters: Side | None = None  # where new material appears; by default as measured, or else at the bottom
    mm_per_count: float | None = None  # of the encoder; negative if it counts down as the web goes forward
    encoder_bits: Annotated[int, Field(ge=8, le=64)] = 32  # where the counter wraps, unless the camera says less
    mm_per_second: PositiveFloat | None = None  # a set speed
    offset_across_mm: float = 0.0  # added to every position, so that several cameras share one map
    offset_along_mm: float = 0.0
    rollers: dict[str, PositiveFloat] = {}  # circumferences in millimetres, by name
    running_alarm_mm: PositiveFloat = 1000.0  # about a yard: from there on, a defect costs a whole yard's points

    @field_validator("mm_per_pixel", mode="before")
    @classmethod
    def _as_pair(cls, value: Any) -> Any:
        """Take `X` or `ACROSS,ALONG`, as a number, a list or text."""
        if isinstance(value, str):
            if value.count(",") > 1:
                raise ValueError("give one number, or ACROSS,ALONG")
            return value.split(",") if "," in value else (value, value)
        return (value, value) if isinstance(value, int | float) else value

    @field_validator("calibration", mode="before")
    @classmethod
    def _read_file(cls, value: Any, info: ValidationInfo) -> Any:
        path = cls._locate_file(value, info)
        try:
            return Calibration.load(fspath(path)) if isinstance(path, str | PathLike) else path
        except InspectorError as error:
            raise ValueError(str(error)) from None

    @classmethod
    def _locate_file(cls, value: Any, info: ValidationInfo) -> Any:
        return value

    @model_validator(mode="after")
    def _follows_the_calibration(self) -> Self:
        if self.calibration is None:
            return self
        is_line_scan = self.calibration.height is None
        if is_line_scan and self.motion not in (None, "line-scan"):
            raise ValueError(f"the calibration is a line-scan camera's, and the motion is {self.motion}")
        if is_line_scan and self.runs_sideways:
            raise ValueError("a line-scan calibration needs frames whose rows lie across the web")
        if self.motion == "line-scan" and not is_line_scan:
            raise ValueError("the calibration is an area camera's: calibrate again with --motion line-scan")
        vars(self).update(
            calibration=self.calibration.along_web(self.runs_sideways),
            mm_per_pixel=self.calibration.mm_per_pixel,
            motion="line-scan" if is_line_scan else self.motion,
        )
        return self

    @model_validator(mode="after")
    def _every_setting_has_an_effect(self) -> Self:
        if self.mm_per_count == 0:
            raise ValueError("mm_per_count must not be 0")
        if self.mm_per_count and self.mm_per_second:
            raise ValueError("give mm_per_count or mm_per_second, not both")
        for name in ("mm_per_count", "mm_per_second", "offset_across_mm", "offset_along_mm", "rollers"):
            if getattr(self, name) and self.mm_per_pixel is None:
                raise ValueError(f"{name} needs mm_per_pixel")
        for name in ("mm_per_count", "mm_per_second", "rollers", "enters"):
            if getattr(self, name) and self.motion == "parts":
                raise ValueError(f"{name} has no effect on separate parts: set motion to line-scan or area-scan")
        if self.mm_per_second and self.motion == "line-scan":
            raise ValueError("mm_per_second has no effect on line-scan frames, whose rows give the position")
        return self

    @classmethod
    def of(cls, **settings: Any) -> Self:
        """A geometry from a command's options. None takes the default, and a bad value is an `InspectorError`."""
        try:
            return cls(**{name: value for name, value in settings.items() if value is not None})
        except ValidationError as error:
            first = error.errors()[0]
            names = (name for name in map(str, first["loc"][:1]) if name != "calibration")  # its errors name the file
            place = "".join(f"{name} {settings[name]!r}: " for name in names)
            raise InspectorError(place + first["msg"].removeprefix("Value error, ")) from None

    def for_source(self, motion: Motion | None) -> Self:
        """This geometry, with the source's `motion` where the settings name none."""
        return self.of(**{**self.model_dump(), "motion": self.motion or motion})

    def straight(self, x: float, y: float) -> tuple[float, float]:
        """A place in a frame, with the lens and tilt corrected. All such pixels measure `mm_per_pixel`."""
        return self.calibration.straight(x, y) if self.calibration else (x, y)

    @property
    def runs_sideways(self) -> bool:
        return self.enters in ("left", "right")

    @property
    def always_moves(self) -> bool:
        """Whether the web is taken to have moved with every frame."""
        return self.motion == "line-scan" or self.mm_per_second is not None

    @property
    def measures_motion(self) -> bool:
        """Whether the tracker needs the shift between frames."""
        return self.motion in (None, "area-scan") and not (self.mm_per_count or self.mm_per_second)
