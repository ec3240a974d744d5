"""The reasons for which the service itself leaves frames uninspected."""

from inspector_drivers.frames import Loss

OVERLOAD = "overload: frames came faster than they could be inspected"
PAUSED = "inspection was paused"
TEACHING = "a new article was being taught"
CALIBRATING = "the camera was being calibrated"
NO_MODEL = "no model"
UNFIT = "the exposure, gain or region has changed since the article was taught"
DELIBERATE = (PAUSED, TEACHING, CALIBRATING, NO_MODEL, UNFIT)
CHANGING = "the camera was being set up for another article"
STALLED = "the camera's process did not answer"
LATE = "frames were still being inspected when their roll ended"
SILENT = "the camera lost frames as the roll ended"
ENDED = "the camera's source had ended"
STOPPED = "the service was stopped"
CRASHED = "the service was down after a crash or a power cut"


def loss_of(frame: int, time: float, source: str, reason: str) -> Loss:
    return Loss(frame, 1, time, time, reason, source)
