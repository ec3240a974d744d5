"""What inspection says of one frame."""

from dataclasses import dataclass, field
from typing import Any, Self

from inspector.feed.messages import DEFAULT_CAMERA, Box, FrameMessage, Limits, Outcome, moment
from inspector.pipeline.rules import RuleSet
from inspector_drivers.frames import Frame, Loss
from inspector_models.area import Outlines, Rectangle, WebEdges

SPEED_SAMPLE_FRAMES = 8  # a set speed is checked on one frame in so many, which keeps the cost small


def is_speed_sample(frame: int) -> bool:
    """Whether, at a set speed, this frame's verdict has a measured shift."""
    return frame % SPEED_SAMPLE_FRAMES == 0


@dataclass(frozen=True, slots=True)
class WidthAndShade:
    """What one frame shows of them, for either direction of the web."""

    edges: WebEdges
    shade: tuple[tuple[float, ...] | None, ...]  # see `ShadeReference.compare`
    colour: bool
    limits: Limits


@dataclass(frozen=True, slots=True)
class Verdict:
    """The result for one frame. It holds no pixels, so it is cheap to pass between processes."""

    frame: int
    time: float
    source: str
    outcome: Outcome
    width: int
    height: int
    reason: str | None = None
    score: float | None = None  # 1 is the trained threshold
    boxes: tuple[Box, ...] = ()  # defects; with a classifier and no detector, the items that are not accepted
    items: tuple[Box, ...] = ()  # graded items, with a classifier and no detector
    crops: tuple[bytes, ...] = ()  # where asked for: a PNG for each of `items`, or else of `found`
    edges: tuple[int, int] | None = None  # the columns between which material was inspected
    inspected: Outlines = ()  # around what was inspected; the rest is background, selvedge or masked
    camera_frame_id: int | None = None
    encoder: int | None = None
    media_time: float | None = None
    model: str | None = None  # the hash of the model that judged it
    shift: tuple[float, float] | None = None  # where measured: this frame's corner, in the previous frame, straightened
    heat: Any = field(default=None, compare=False, repr=False)  # where asked for: the detector's grid of scores
    encoder_range: int | None = None
    sensitivity: float | None = None  # that a model judged it with
    passed: tuple[Box, ...] = ()  # defects that the rules ignore or only log
    rules: RuleSet | None = None  # where there are defects: for the tracker to judge their whole extent
    article: str | None = None  # in the service: that it was judged as
    model_name: str | None = None  # in the service: of the file of `model`
    measured: WidthAndShade | None = None
    area: Rectangle | None = None  # around the user's region or mask

    @property
    def found(self) -> tuple[Box, ...]:
        """Every defect, the rejected ones first."""
        return self.boxes + self.passed

    @classmethod
    def of(cls, frame: Frame, **judged: Any) -> Self:
        """A verdict with the frame's own number, size and stamps."""
        return cls(
            frame=frame.number,
            time=frame.time,
            source=frame.source,
            width=frame.pixels.shape[1],
            height=frame.pixels.shape[0],
            camera_frame_id=frame.camera_frame_id,
            encoder=frame.encoder,
            encoder_range=frame.encoder_range,
            media_time=frame.media_time,
            **judged,
        )


def frame_message(verdict: Verdict, camera: str = DEFAULT_CAMERA) -> FrameMessage:
    return FrameMessage(
        camera=camera,
        time=moment(verdict.time),
        frame=verdict.frame,
        source=verdict.source,
        verdict=verdict.outcome,
        reason=verdict.reason,
        score=verdict.score,
        boxes=verdict.boxes,
        camera_frame_id=verdict.camera_frame_id,
    )


def loss_message(loss: Loss, camera: str = DEFAULT_CAMERA) -> FrameMessage | None:
    """The `uninspected` verdict of one lost frame, such as a damaged file. Longer losses show only as gaps."""
    if loss.count != 1:
        return None
    return frame_message(Verdict(loss.first_frame, loss.since, loss.source, "uninspected", 0, 0, loss.reason), camera)
