"""How far a line has been set up, as the reply to a command gives it."""

from typing import Any, Literal

from pydantic import AwareDatetime, BaseModel

Step = Literal["aim", "exposure", "motion", "region", "scale", "position"]


class ControlState(BaseModel):
    """A camera's exposure or gain, as the camera gives it."""

    value: float
    least: float
    most: float
    unit: str
    automatic: bool  # the camera changes it by itself, until it is set


class TrainingFacts(BaseModel, frozen=True):
    """What teaching found on one camera."""

    detector: str
    reason: str  # why that detector was chosen
    frames: int
    fitted_on: int  # the others were copies, or unlike the rest
    smallest_pixels: int | None  # the side of the smallest painted defect that was found
    smallest_contrast: float | None
    frames_per_second: float  # that one core inspects
    camera_rate: float | None  # frames a second that a live camera gave meanwhile
    false_alarm_rate: float  # a rough estimate, as a share of good frames


class TeachingProgress(BaseModel):
    frames: int  # gathered so far
    wanted: int
    step: str | None = None  # of learning, once there are enough frames


class CameraSetup(BaseModel):
    done: tuple[Step, ...] = ()
    controls: dict[str, ControlState] = {}  # `exposure` and `gain`, if the source has them
    region: tuple[int, int, int, int] | None = None
    geometry: dict[str, Any] = {}  # in force; `motion` is the source's own where nothing else names one
    fixed: tuple[str, ...] = ()  # the keys that the settings give, and `set-camera` cannot change
    changed: tuple[str, ...] = ()  # the keys that differ from teaching; with any, no frame is inspected
    calibration_fault: str | None = None  # why the calibration does not hold for the region; no frame is then inspected
    learnt: TrainingFacts | None = None  # of the article in force, if it was taught on the line
    progress: TeachingProgress | None = None  # while an article is being taught


class TrialState(BaseModel):
    """Counts start again whenever the article, its model or the sensitivity changes."""

    since: AwareDatetime
    frames_before: dict[str, dict[str, int]]  # each camera's counts in `status` at that time, by verdict
    dismissed: int  # defects that have been dismissed since then
    accepted: bool  # whether a trial of the models in use has been accepted


class CalibrationState(BaseModel):
    """A calibration that is going on."""

    camera: str
    advice: str  # what to do next
    views: int = 0
    covered: float = 0.0  # the share of the frame
    error_percent: float | None = None  # to expect from the views so far
    outlines: tuple[tuple[tuple[int, int], ...], ...] = ()  # around each view, in the frame's pixels


class CalibrationFacts(BaseModel):
    time: AwareDatetime
    square_mm: float
    views: int
    covered: float
    error_percent: float
    error_mm: float


class CameraScale(BaseModel):
    mm_per_pixel: tuple[float, float]  # across, along
    calibration: CalibrationFacts | None = None  # None for a typed number
