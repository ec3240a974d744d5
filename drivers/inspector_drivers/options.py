"""How a source is to be opened."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from inspector_drivers.errors import SourceError

FeatureValue = bool | int | float | str
Features = Mapping[str, FeatureValue] | Sequence[tuple[str, FeatureValue]]


@dataclass(frozen=True, slots=True)
class SourceOptions:
    frames: int | None = None  # at most this many, lost ones included
    start: str | int | None = None  # a frame number, or a time such as "12.5s" or "1:30"
    end: str | int | None = None  # the first frame number or time that is left out
    skip: int = 0  # resume a file or the simulator at this frame number, and number on from there
    fps: float | None = None  # pace a file or the simulator, which makes it live
    producers: Sequence[str | Path] | None = None  # GenTL producers; by default those in GENICAM_GENTL64_PATH
    features: Features = ()  # GenICam features, set in order
    bit_depth: int | None = None  # of the values in 16-bit files; by default it is settled from a sample
    training: bool = False  # the frames are to be learnt as good, so the simulator adds no defects unasked

    def __post_init__(self) -> None:
        if self.frames is not None and self.frames < 1:
            raise SourceError(f"the number of frames must be at least 1, not {self.frames}")
        if self.fps is not None and not 0 < self.fps < float("inf"):
            raise SourceError(f"fps must be a number above 0, not {self.fps}")
        if self.bit_depth is not None and not 8 <= self.bit_depth <= 16:
            raise SourceError(f"the bit depth must be from 8 to 16, not {self.bit_depth}")
