"""Which stretch of the roll each frame shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Leg(NamedTuple):
    """A time of constant speed."""

    frames: int  # how long it lasts, in frames
    speed: float  # 1 is the normal speed, 0 a stop, and below 0 the line backs up


@dataclass(frozen=True, slots=True)
class View:
    edge: int  # where on the roll the frame's top edge lies, in pixels
    height: int
    backwards: bool  # a line-scan frame taken while the line backs up shows the roll upside down
    periods: float  # the time since the start, in frame periods at normal speed

    @property
    def first_row(self) -> int:
        return self.edge - self.height if self.backwards else self.edge

    @property
    def rows(self) -> NDArray[np.int64]:
        """The roll's rows in view, ascending."""
        return np.arange(self.first_row, self.first_row + self.height, dtype=np.int64)


def view_of(number: int, profile: Sequence[Leg], height: int, step: float | None) -> View:
    """The view of frame `number`. After `profile` the line runs at normal speed.

    An area-scan camera runs on its own clock, and the web moves `step` pixels a frame at normal speed. A line-scan
    camera (`step` is None) is triggered by the encoder: speed changes only its times, and a stop gives no frames.
    """
    edge = periods = 0.0
    for frames, speed in (*profile, Leg(number + 1, 1.0)):
        if step is None and speed == 0:
            periods += frames
            continue
        passed = min(number, frames)
        edge += passed * (height * (1 if speed > 0 else -1) if step is None else step * speed)
        periods += passed / abs(speed) if step is None else passed
        if number < frames:
            break
        number -= frames
    return View(round(edge), height, step is None and speed < 0, periods)
