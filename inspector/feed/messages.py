"""The messages of the feed. Readers ignore types and fields that they don't know."""

from collections.abc import Sequence
from datetime import UTC, datetime
from math import dist, hypot
from typing import Any, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

SCHEMA = 1
DEFAULT_CAMERA = "cam0"
DEFAULT_ARTICLE = "default"  # the one that -m and --classifier make where the settings have none
Outcome = Literal["good", "defective", "uninspected"]
Action = Literal["ignore", "log", "reject"]  # on a defect, by its article's rules; the mildest first
Quantity = Literal["width", "shade", "side_to_centre"]  # that has a tolerance
Interval = tuple[float, float]  # from, to


def moment(seconds: float) -> datetime:
    """The UTC time of a count of seconds since the epoch."""
    return datetime.fromtimestamp(seconds, UTC)


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, validate_by_name=True, serialize_by_alias=True)


class RotatedRectangle(Record):
    """The rectangle of least area around a defect, in pixels; `angle` is in degrees, clockwise."""

    center_x: float
    center_y: float
    width: float
    height: float
    angle: float


class Box(Record):
    """An upright box in the source's own pixels, origin top left. `area` counts the pixels of the defect itself."""

    x: int
    y: int
    width: int
    height: int
    area: int
    rotated: RotatedRectangle
    score: float | None = None
    label: str | None = None
    confidence: float | None = None


class Position(Record):
    """A defect's whole extent, from its corner nearest the frame's left edge and the roll's start."""

    across_mm: float
    along_mm: float
    width_mm: float
    length_mm: float


class Message(Record):
    type: str
    schema_: int = Field(default=SCHEMA, alias="schema")
    camera: str | None = DEFAULT_CAMERA
    time: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))


class Event(Message):
    """A journalled message. The journal sets `journal` and `seq`; offline they are null."""

    journal: str | None = None
    seq: int | None = None


class FrameMessage(Message):
    type: Literal["frame"] = "frame"
    frame: int
    source: str
    verdict: Outcome
    reason: str | None = None
    score: float | None = None
    boxes: tuple[Box, ...] = ()
    camera_frame_id: int | None = None


class CoverageReport(Message):
    """What a camera inspected since its last report, for timing a marker. `time` is the newest frame's.

    Times in seconds are on the service's monotonic clock. Millimetres are of travel, which counts on across rolls.
    A report is repeated, with the next number, while no frame comes.
    """

    type: Literal["coverage"] = "coverage"
    run: str  # numbers, times and travel can be compared only within one run
    number: int  # from 1, so that a missed report shows
    committed: int  # the events of all reports up to this number are in the journal
    last_seq: int  # and none of them has a higher `seq`
    sent: float
    first_captured: float  # of the oldest frame in this report
    captured: float  # of the newest
    idle_until: float = 0.0  # up to this time, the camera took no further frame
    frame: int  # the newest
    verdict: Outcome  # of all its frames
    is_web: bool = True  # false for separate parts
    has_scale: bool = False  # the camera has a resolution, so a web's travel is known once it has moved
    stretch: int = 0  # changes wherever the travel since the frame before was not measured
    roll: str | None = None
    offset_mm: float = 0.0  # the camera's offset along the web
    travel_mm: float | None = None  # of the newest frame's entering edge
    doubt_mm: float = 0.0  # to add to it, if that frame's direction was assumed and is wrong
    roll_start_mm: float | None = None  # the travel at which the roll's `along_mm` is 0
    inspected_mm: Interval | None = None
    rejected_mm: Interval | None = None  # from the first defect or rejected item in these frames to the last


class Defect(Event):
    type: Literal["defect"] = "defect"
    id: str
    final: bool
    frame: int
    source: str
    box: Box
    score: float
    sensitivity: float | None = None  # at the first sighting; null in older journals
    article: str | None = None  # likewise
    model: str | None = None
    label: str | None = None
    confidence: float | None = None
    roll: str | None = None
    encoder: int | None = None
    position: Position | None = None
    media_time: float | None = None
    merged_into: str | None = None
    action: Action = "reject"  # a later event of the defect may have a stricter one


class Gap(Event):
    type: Literal["gap"] = "gap"
    first_frame: int
    count: int | None
    since: AwareDatetime
    until: AwareDatetime
    reason: str
    source: str | None = None
    roll: str | None = None
    along_mm: float | None = None
    length_mm: float | None = None


class Item(Event):
    type: Literal["item"] = "item"
    id: str
    frame: int
    source: str
    box: Box
    label: str
    confidence: float
    roll: str | None = None
    accepted: bool | None = None  # the service's own decision; null in older journals
    position: Position | None = None


class Part(Event):
    """In `parts` motion, one frame's verdict. It follows the events of its defects."""

    type: Literal["part"] = "part"
    frame: int
    count: int = 1  # more only for a very long run of lost frames, which begins with `frame`
    source: str
    verdict: Outcome
    reason: str | None = None
    defects: tuple[str, ...] = ()  # their ids
    roll: str | None = None


class Shade(Record):
    """Differences from the training material in CIELAB: lighter, redder and yellower are positive."""

    dl: float
    da: float | None = None  # null with a model in grey
    db: float | None = None


class Limits(Record):
    """The tolerances in force. Those of shade are in delta E*ab."""

    nominal_width_mm: float | None = None
    width_mm: Interval | None = None
    shade: float
    side_to_centre: float
    failing: tuple[Quantity, ...] = ()  # a roll fails that is outside one of these

    def exceeded(self, width_mm: float | None, thirds: Sequence[Sequence[float] | None]) -> tuple[Quantity, ...]:
        """Those that a width, and the shade at the left, middle and right, do not meet. None is unknown."""
        known, middle, allowed = list(filter(None, thirds)), thirds[1], self.width_mm
        faults: dict[Quantity, bool] = {
            "width": width_mm is not None and allowed is not None and not allowed[0] <= width_mm <= allowed[1],
            "shade": any(hypot(*lab) > self.shade for lab in known),
            "side_to_centre": middle is not None and any(dist(lab, middle) > self.side_to_centre for lab in known),
        }
        return tuple(name for name, is_outside in faults.items() if is_outside)


class Reading(Event):
    """Width and shade over a stretch in which they hardly changed. Null is unknown."""

    type: Literal["reading"] = "reading"
    frame: int
    last_frame: int
    roll: str | None = None
    along_mm: float | None = None
    length_mm: float | None = None
    across_mm: float | None = None  # where the material that this camera sees begins
    span_mm: float | None = None  # and how wide that is: `left`, `middle` and `right` are its thirds
    width_mm: float | None = None  # of the whole web, from edge to edge
    left: Shade | None = None
    middle: Shade | None = None
    right: Shade | None = None
    limits: Limits
    outside: tuple[Quantity, ...] = ()  # the limits that it does not meet


class CameraEvent(Event):
    type: Literal["camera"] = "camera"
    state: Literal["started", "lost", "ended"]
    reason: str | None = None


class RollEvent(Event):
    """Each camera reports its own view of a roll: its start, and at its end the length and width that it saw."""

    type: Literal["roll"] = "roll"
    roll: str
    # `graded` is for the whole line, once every camera has ended. `regraded` follows if a review changes its summary.
    state: Literal["started", "ended", "graded", "regraded"]
    article: str | None = None
    source: str | None = None  # where the roll is one recording
    along_mm: float | None = None  # where this camera's view of the roll begins on the map, if not at 0
    length_mm: float | None = None
    across_mm: float | None = None  # where the material's left edge lay
    width_mm: float | None = None
    tolerance_mm: float | None = None  # by how much `length_mm` may differ from another camera's, with nothing missed
    frames: int | None = None
    grading: dict[str, Any] | None = None  # the buyer's rules in force
    summary: dict[str, Any] | None = None  # with `graded` and `regraded`: the roll's totals and grade


class SettingsEvent(Event):
    """A change to the whole line or, with a `camera`, the first frame of a roll that it inspected in a new way."""

    type: Literal["settings"] = "settings"
    changes: dict[str, Any]
    roll: str | None = None


class Review(Event):
    type: Literal["review"] = "review"
    id: str  # of the defect
    decision: Literal["confirmed", "dismissed", "relabelled"]
    label: str | None = None
    roll: str | None = None
    marked: Defect | None = None  # a defect that the model missed, and that this review adds to the roll


class Alarm(Event):
    type: Literal["alarm"] = "alarm"
    kind: str  # "repeating", "running", "disk", ...
    text: str
    roll: str | None = None
    defects: tuple[str, ...] = ()
    across_mm: float | None = None
    pitch_mm: float | None = None
    roller: str | None = None
    state: Literal["raised", "ended"] = "raised"  # the kinds `width` and `shade` are sent again when they end
    along_mm: float | None = None  # of those kinds: where the stretch begins
    length_mm: float | None = None  # and once it has ended, its length


class CameraStatus(Record):
    state: Literal["starting", "running", "paused", "teaching", "setup", "lost", "ended"]
    frames_per_second: float = 0.0
    good: int = 0
    defective: int = 0
    uninspected: int = 0
    deliberate: int = 0  # of the uninspected frames, those taken while paused, teaching or without a model
    skips: int = 0  # frames before which material passed unseen, or may have, though no frame was lost
    items: dict[str, int] = Field(default_factory=dict)  # graded since the service started, by label
    position_mm: float | None = None  # of the web, along the roll
    roll_frames: int | None = None  # taken since the roll began
    position_time: AwareDatetime | None = None  # the capture time of the frame that `position_mm` is of
    roll: str | None = None  # the roll that `position_mm` is on
    speed_mm_per_second: float | None = None
    across_mm: float | None = None  # where the material's left edge lies
    width_mm: float | None = None
    sensitivity: float | None = None  # null without a model


class Status(Message):
    type: Literal["status"] = "status"
    camera: str | None = None
    journal: str
    last_seq: int
    seq_at_start: int = 0  # the last event from before this run of the service
    uptime_seconds: float = 0.0
    healthy: bool = True
    faults: tuple[str, ...] = ()  # why it is not healthy, such as a full disk
    ended: bool = False  # the service is about to exit, and `last_seq` is its last event
    roll: str | None = None
    article: str | None = None
    cameras: dict[str, CameraStatus] = {}


KnownMessage = (
    FrameMessage
    | Defect
    | Gap
    | Item
    | Part
    | Reading
    | CameraEvent
    | RollEvent
    | SettingsEvent
    | Review
    | Alarm
    | Status
)
