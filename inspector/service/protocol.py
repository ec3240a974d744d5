"""The messages between the service and a camera's process."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from inspector.calibration.mapping import Calibration
from inspector.feed.setup import TrainingFacts
from inspector.pipeline.verdict import Verdict
from inspector.settings.cameras import ArticleSettings, CameraSettings
from inspector.tracking.geometry import Geometry
from inspector_drivers.controls import Control
from inspector_drivers.frames import Loss

HEARTBEAT_SECONDS = 0.1
RECENT_FRAMES = 6000  # in a camera's memory at most: five minutes at 20 frames a second
SHOWN_FRAMES = 4  # stay in memory after an operator has looked at them, so that there is time to draw a box
FRAME_GONE = "that frame is no longer kept"


@dataclass(frozen=True)
class TrainingRequest:
    frames: int
    model: Path  # where to save what is learnt
    weights: Path | None = None  # the folder of the appearance detector's network


@dataclass(frozen=True)
class CalibrationRequest:
    id: str
    square_mm: float | None = None


@dataclass(frozen=True)
class WorkerConfig:
    """How a camera is to inspect its next frames. A replacement process gets the same."""

    recipe: ArticleSettings
    article: str | None = None
    paused: bool = False
    training: TrainingRequest | None = None
    calibrating: CalibrationRequest | None = None
    controls: dict[str, float] = field(default_factory=dict)  # the exposure and gain, where the page has set them
    region: tuple[int, int, int, int] | None = None  # likewise
    geometry: Geometry | None = None  # in place of the camera's settings; a change needs a new process
    unfit: bool = False  # the recipe has no model, since the article was taught with other controls or another region

    @property
    def inspects(self) -> bool:
        return bool(self.recipe.model or self.recipe.classifier)


@dataclass(frozen=True)
class Storage:
    """One camera's folders, and its share of the size limits."""

    recordings: Path
    recording_bytes: int
    samples: Path
    sample_bytes: int
    sample_seconds: float
    frames: Path
    frame_bytes: int
    recent_bytes: int
    recent_seconds: float


@dataclass(frozen=True)
class WorkerSetup:
    """The first message to a process. It gets ready, answers `Ready`, and waits for `Start`."""

    camera: CameraSettings
    config: WorkerConfig
    storage: Storage
    first_frame: int = 0
    other_recipes: tuple[ArticleSettings, ...] = ()  # loaded at the start, so that a bad file shows at once


@dataclass(frozen=True)
class Prepare:
    """Load what this config needs, so that a `Cut` can bring it into force at once. The answer is `Prepared`."""

    config: WorkerConfig
    trial: bool = False  # refuse a recipe that cannot inspect the latest frame, if the one in force could


@dataclass(frozen=True)
class Cut:
    """The roll changes: follow this config from the next frame on, and name that frame in a `CutAt`."""

    config: WorkerConfig
    number: int


@dataclass(frozen=True)
class Start:
    pass


@dataclass(frozen=True)
class Stop:
    """Inspect the frames that were taken, and end."""


@dataclass(frozen=True)
class SendPreview:
    pass


@dataclass(frozen=True)
class SaveFrame:
    """Put a frame that is in memory on the disk."""

    name: str


@dataclass(frozen=True)
class FrameRequest:
    """Asks for a kept frame as a JPEG or, with `copy_to`, to write it there and give the PNG crop of `box`."""

    number: int
    name: str
    copy_to: Path | None
    box: tuple[int, int, int, int]


@dataclass(frozen=True)
class FrameAnswer:
    number: int
    image: bytes = b""
    error: str | None = None


@dataclass(frozen=True)
class Ready:
    config: WorkerConfig
    labels: tuple[str, ...]
    geometry: Geometry
    live: bool
    endless: bool
    length: int | None


@dataclass(frozen=True)
class ConfigAck:
    """The answer to a `WorkerConfig`. With an `error`, the config before stays in force."""

    config: WorkerConfig
    labels: tuple[str, ...] = ()
    error: str | None = None


@dataclass(frozen=True)
class Prepared:
    error: str | None = None


@dataclass(frozen=True)
class CutAt:
    """Names the first frame after a `Cut`, and comes before that frame's result."""

    number: int
    frame: int


@dataclass(frozen=True)
class Results:
    results: tuple[Verdict | Loss, ...]


@dataclass(frozen=True)
class Heartbeat:
    hung: str | None = None  # which of its threads hangs, if one does
    taken: tuple[int, float] | None = None  # the next frame's number, and the monotonic time of reading it
    answered_at: float | None = None  # the monotonic time of the camera's last sign of life
    oldest_kept: int | None = None  # the number of the oldest frame in memory


@dataclass(frozen=True)
class Controls:
    """The source's exposure and gain. It comes before `Ready`, and after each change."""

    controls: dict[str, Control]


@dataclass(frozen=True)
class TrainingProgress:
    training: TrainingRequest
    frames: int  # gathered so far
    step: str | None = None  # of learning, once there are enough


@dataclass(frozen=True)
class TrainingResult:
    training: TrainingRequest
    error: str | None = None
    learnt: TrainingFacts | None = None


@dataclass(frozen=True)
class CalibrationProgress:
    request: CalibrationRequest
    advice: str = "lay the target flat on the material, in view of the camera"
    so_far: Calibration | None = None  # from the views so far, however poor
    outlines: tuple[tuple[tuple[int, int], ...], ...] = ()
    is_done: bool = False
    error: str | None = None


@dataclass(frozen=True)
class Preview:
    facts: dict[str, Any] | None
    jpeg: bytes = b""
    error: str | None = None


@dataclass(frozen=True)
class WorkerAlarm:
    """A failure that does not stop inspection, such as of a recording."""

    kind: str
    text: str


@dataclass(frozen=True)
class Ended:
    error: str | None = None
    wrong_setting: bool = False  # trying again will not help
    crashed: bool = False  # the process died without sending this itself


Instruction = WorkerSetup | Start | WorkerConfig | Prepare | Cut | SendPreview | SaveFrame | FrameRequest | Stop
Report = (
    Ready
    | ConfigAck
    | Prepared
    | CutAt
    | Results
    | Heartbeat
    | Controls
    | TrainingProgress
    | TrainingResult
    | CalibrationProgress
    | Preview
    | FrameAnswer
    | WorkerAlarm
    | Ended
)
