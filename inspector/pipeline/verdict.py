"""What inspection says of one frame."""

from dataclasses import dataclass

from inspector.feed.messages import Box, Outcome


@dataclass(frozen=True, slots=True)
class Verdict:
    """Holds no frame, so it is cheap to pass between processes."""

    frame: int
    time: float
    source: str
    outcome: Outcome
    width: int
    height: int
    reason: str | None = None
    score: float | None = None  # 1 is the trained threshold
    boxes: tuple[Box, ...] = ()  # defects
    items: tuple[Box, ...] = ()  # graded items, with a classifier and no gate
    crops: tuple[bytes, ...] = ()  # where asked for: a PNG for each of `boxes` or `items`
    edges: tuple[int, int] | None = None  # the columns between which material was inspected
    camera_frame_id: int | None = None
    encoder: int | None = None
    media_time: float | None = None
