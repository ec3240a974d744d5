"""Calibrates from a source: images, a recording or a camera."""

import time
from collections.abc import Callable, Iterator

from inspector.calibration.calibrator import LOOK_SECONDS, Calibrator, pictures_of
from inspector.calibration.mapping import Calibration, Rectangle
from inspector.errors import InspectorError
from inspector_drivers.base import BaseSource
from inspector_drivers.frames import Frame, Loss

PATIENCE_SECONDS = 120.0  # that an endless source may go without a new view


def calibrate_from(
    source: BaseSource,
    *,
    line_scan: bool | None = None,
    square_mm: float | None = None,
    region: Rectangle | None = None,
    tell: Callable[[str], None] = lambda advice: None,
    on_loss: Callable[[Loss], None] = lambda loss: None,
) -> Calibration:
    """Use every image, or watch a recording or a camera until its views are enough. `tell` hears what to do next.

    Raises InspectorError, which says what was lacking, if the source ends before that.
    """
    are_images = source.motion == "parts" and not source.endless
    line_scan = source.motion == "line-scan" if line_scan is None else line_scan
    calibrator = Calibrator(line_scan=line_scan, only_still=not are_images, square_mm=square_mm, region=region)
    due, progress_at = -float("inf"), time.monotonic()

    def frames() -> Iterator[Frame]:
        for taken in source:
            if isinstance(taken, Loss):
                on_loss(taken)
            elif are_images or line_scan or _seconds(taken) >= due:
                yield taken

    source.show_target(0)
    for picture in pictures_of(frames(), line_scan):
        advice, fit, began = calibrator.advice, calibrator.fit, time.monotonic()
        calibrator.look(picture)
        source.show_target(calibrator.looks)
        due = _seconds(picture) + LOOK_SECONDS + (time.monotonic() - began if source.live else 0)
        progress_at = progress_at if calibrator.fit is fit else time.monotonic()
        if calibrator.result and not are_images:
            break
        if source.endless and time.monotonic() - progress_at > PATIENCE_SECONDS:
            break
        if source.live and calibrator.advice != advice:
            tell(calibrator.advice)
    try:
        return calibrator.finish()
    except InspectorError as error:
        raise InspectorError(f"{source.name}: {error}") from None


def _seconds(frame: Frame) -> float:
    return frame.time if frame.media_time is None else frame.media_time
