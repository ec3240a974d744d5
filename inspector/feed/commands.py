"""What a running service can be told and asked. Importing this module loads no numerics."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, TypeAdapter, model_validator

from inspector.feed.setup import CalibrationState, CameraScale, CameraSetup, Step, TrialState

# One line of text that fits a label; anything else is the user's own business.
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200, pattern=r"^[^\p{Cc}]*$")]
MOST_SENSITIVITY = 100
Sensitivity = Annotated[float, Field(gt=0, le=MOST_SENSITIVITY, allow_inf_nan=False)]
CameraKey = Literal[
    "exposure",
    "gain",
    "region",
    "mm_per_pixel",
    "motion",
    "enters",
    "mm_per_count",
    "mm_per_second",
    "offset_across_mm",
    "offset_along_mm",
]


class Payload(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class LineChange(Payload):
    """Refused unless each key of `expect` has that value in the `LineState`, where null is none."""

    expect: dict[Literal["roll", "roll_started", "article"], Name | None] = {}


class StartRoll(LineChange):
    """End the open roll, if there is one, and start the next. Without `roll`, it is numbered: roll-1, roll-2...."""

    action: Literal["start-roll"] = "start-roll"
    roll: Name | None = None
    article: Name | None = None


class EndRoll(LineChange):
    action: Literal["end-roll"] = "end-roll"


class ChangeArticle(LineChange):
    action: Literal["article"] = "article"
    article: Name


class SetSensitivity(LineChange):
    """Give every camera this sensitivity, until the article changes."""

    action: Literal["sensitivity"] = "sensitivity"
    sensitivity: Sensitivity


class StepSensitivity(LineChange):
    """Add `by` to each camera's sensitivity, until the article changes. Cameras that are set apart stay apart."""

    action: Literal["step-sensitivity"] = "step-sensitivity"
    by: float = Field(allow_inf_nan=False)


class Deploy(LineChange):
    """Give the article in force another model. Without `camera`, the cameras must share one, and all get the new."""

    action: Literal["deploy"] = "deploy"
    model: str = Field(min_length=1, pattern=r"^[^\x00]*$")  # a path on the service's computer, from its state folder
    camera: Name | None = None
    replaces: str | None = None  # refused unless the model in use has this hash
    force: bool = False  # even if it cannot be tried on the camera's latest frame, or cannot inspect it


class Rollback(LineChange):
    """Undo the last change of the article's models. With `replaces`, only while the model of that hash is in use."""

    action: Literal["rollback"] = "rollback"
    replaces: str | None = None


class Reload(LineChange):
    """Read the settings and their model files again."""

    action: Literal["reload"] = "reload"
    force: bool = False  # even if the article cannot then inspect the camera's latest frame


class Pause(Payload):
    """Frames go on being counted, as gaps."""

    action: Literal["pause"] = "pause"


class Resume(Payload):
    """Ends a pause, or gives up teaching or calibrating."""

    action: Literal["resume"] = "resume"


class Teach(Payload):
    """Learn a new article from each camera's next `frames` frames, which must show good material, and change to it."""

    action: Literal["teach"] = "teach"
    article: Name
    frames: int = Field(default=30, ge=10, le=1000)


class SetCamera(LineChange):
    """Change how a camera is set up, between rolls, and note a step as `done`. In `settings`, null unsets a key."""

    action: Literal["set-camera"] = "set-camera"
    camera: Name
    settings: dict[CameraKey, Any] = {}
    done: Step | None = None


class Calibrate(LineChange):
    """Have a camera watch for the printed target until it has seen enough, and then use the result. Between rolls."""

    action: Literal["calibrate"] = "calibrate"
    camera: Name | None = None  # needed where there are several
    square_mm: float | None = Field(default=None, ge=0.01, le=2000)  # as measured; needed for a plain chessboard
    forget: bool = False  # drop the camera's calibration instead


class EndTrial(LineChange):
    """Start the trial's counts again. With `accept`, a taught article also keeps the sensitivity as its own."""

    action: Literal["end-trial"] = "end-trial"
    accept: bool = False


class ReviewDefect(Payload):
    action: Literal["review"] = "review"
    id: Name
    decision: Literal["confirmed", "dismissed", "relabelled"]
    label: Name | None = None

    @model_validator(mode="after")
    def _relabelling_has_a_label(self) -> "ReviewDefect":
        if self.decision == "relabelled" and self.label is None:
            raise ValueError("relabelling needs a label")
        return self


class MarkMiss(Payload):
    """Add a defect that the model missed, in a kept frame."""

    action: Literal["mark"] = "mark"
    camera: Name
    frame: Name  # the `name` among the facts of its picture
    box: tuple[int, int, int, int]  # x, y, width and height, in the frame's pixels
    label: Name | None = None


class Describe(Payload):
    """Changes nothing."""

    action: Literal["describe"] = "describe"


ModelChange = Deploy | Rollback | Reload
Command = (
    StartRoll
    | EndRoll
    | ChangeArticle
    | SetSensitivity
    | StepSensitivity
    | ModelChange
    | Pause
    | Resume
    | Teach
    | SetCamera
    | Calibrate
    | EndTrial
    | ReviewDefect
    | MarkMiss
    | Describe
)
COMMAND: TypeAdapter[Command] = TypeAdapter(Annotated[Command, Field(discriminator="action")])


class ModelInUse(BaseModel, frozen=True):
    name: str  # of its file
    hash: str
    path: str  # of the service's copy, inside the state folder


class LineState(BaseModel):
    """The reply to every command: the line as the command left it."""

    roll: str | None = None
    roll_started: str | None = None  # a time in ISO 8601, which tells one pass of a roll from the next
    article: str | None = None
    articles: tuple[str, ...] = ()
    sensitivity: float = 1.0  # the first camera's
    sensitivities: dict[str, float] = {}  # of each camera that has a model
    models: dict[str, ModelInUse] = {}  # by camera
    earlier_models: int = 0  # how many times the article can be rolled back
    replaced_files: tuple[str, ...] = ()  # of the article, changed on the disk and not in use until a reload
    paused: bool = False
    teaching: str | None = None  # the article being taught
    teaching_failed: str | None = None  # why the last teaching gave no article
    cameras: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()  # the classes of the article's classifiers
    setup: dict[str, CameraSetup] = {}  # by camera
    trial: TrialState | None = None
    scales: dict[str, CameraScale] = {}  # of each camera that has one
    calibrating: CalibrationState | None = None
    calibration_failed: str | None = None  # why the last calibration gave no result


def replaced_notice(path: str) -> str:
    return f"{path} has changed, but the line goes on with what it held before; `inspector control reload` takes it"
