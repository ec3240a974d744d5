"""What the previous frame tells of a frame: how far the web has moved, and whether the camera is frozen."""

import numpy as np

from inspector.calibration.mapping import Calibration
from inspector.calibration.strips import straight_shift
from inspector_drivers.frames import Frame
from inspector_models.motion import measure_shift

FROZEN = "the camera is frozen: the picture is the same as the one before, in every pixel"


def shift_from(
    previous: Frame | None,
    frame: Frame,
    measures_motion: bool,
    calibration: Calibration | None = None,
    repeat: tuple[int, int] | None = None,
) -> tuple[float, float] | None:
    """The shift, where it gives the position or checks an encoder that stands still."""
    if previous and (measures_motion or (frame.encoder is not None and frame.encoder == previous.encoder)):
        if calibration:
            return straight_shift(previous.pixels, frame.pixels, calibration, repeat)
        return measure_shift(previous.pixels, frame.pixels, repeat)
    return None


def is_frozen(frame: Frame, previous: Frame, always_moves: bool) -> bool:
    """Whether every pixel repeats, where it cannot. One row is compared first, which settles most frames.

    A file may repeat a picture of a line at rest. A camera cannot, since its sensor has noise.
    """
    if not (always_moves or frame.encoder != previous.encoder or frame.source.startswith("genicam://")):
        return False
    now, before, middle = frame.pixels, previous.pixels, len(frame.pixels) // 2
    return now.shape == before.shape and np.array_equal(now[middle], before[middle]) and np.array_equal(now, before)
