"""A camera's rates and faults, as `status` gives them."""

import time
from collections import deque
from typing import NamedTuple

from inspector.feed.messages import CameraStatus, moment
from inspector.service.supervisor import CameraSupervisor

READINGS_KEPT = 4  # a second apart


class Reading(NamedTuple):
    time: float
    inspected: int
    faults: int
    skips: int
    roll: str | None
    position_mm: float | None
    position_time: float | None


class CameraHealth:
    def __init__(self, camera: CameraSupervisor) -> None:
        self._camera = camera
        self._readings = deque([self._read()], maxlen=READINGS_KEPT)
        self._last_inspection = self._readings[0]  # the first reading after the newest inspected frame
        self._rate = 0.0
        self._speed: float | None = None

    def update(self) -> None:
        """Take a reading, and from it the frame rate and the web's speed. Call it once a second."""
        old, new = self._readings[-1], self._read()
        self._readings.append(new)
        if new.inspected != old.inspected:
            self._last_inspection = new
        self._rate = round((new.inspected - old.inspected) / (new.time - old.time), 2)
        if old.roll != new.roll or old.position_mm is None or new.position_mm is None:
            return  # positions of different rolls say nothing of the speed, which stays as it was
        seconds = (new.position_time or 0) - (old.position_time or 0)
        self._speed = round((new.position_mm - old.position_mm) / seconds, 1) if seconds > 0 else 0.0

    @property
    def fault(self) -> str | None:
        """Why the camera is not doing its job just now."""
        camera, old, new = self._camera, self._readings[0], self._read()
        if camera.phase in ("starting", "ready"):
            return "starting"
        if camera.failure:
            return camera.failure.error
        if camera.is_stalled:
            return "its process does not answer"
        # One bad frame is only a gap, however slow the line. A fault is bad frames in two seconds in a row, or a
        # second bad frame with no inspected one between. It ends by itself, since the PLC may have stopped the line.
        recent = [reading.faults for reading in self._readings][-3:]
        in_a_row = new.faults - self._last_inspection.faults if new.inspected == old.inspected else 0
        if len(set(recent)) == 3 or (new.faults > old.faults and in_a_row > 1):
            what = "not all material is" if new.skips > old.skips else "frames are not"
            return f"{what} being inspected: {camera.journal.totals.last_fault}"
        return None

    def status(self) -> CameraStatus:
        journal, recipe, now = self._camera.journal, self._camera.config.recipe, self._read()
        return CameraStatus.model_validate(
            {
                "state": self._state(),
                "frames_per_second": self._rate,
                **journal.totals.frames,
                "deliberate": journal.totals.deliberate,
                "skips": journal.totals.skips,
                "items": dict(journal.totals.items),
                "roll": now.roll,
                "roll_frames": journal.progress.roll_frames,
                "position_mm": now.position_mm,
                "position_time": now.position_time and moment(now.position_time),
                "speed_mm_per_second": self._speed,
                "across_mm": journal.progress.material_mm[0],
                "width_mm": journal.progress.material_mm[1],
                "sensitivity": recipe.sensitivity if recipe.model else None,
            }
        )

    def _state(self) -> str:
        camera, config = self._camera, self._camera.config
        if camera.phase == "ended":
            return "ended"
        if camera.failure or camera.is_stalled:
            return "lost"
        if camera.phase != "running":
            return "starting"
        if config.paused or config.training:
            return "paused" if config.paused else "teaching"
        return "running" if config.inspects and not config.calibrating else "setup"

    def _read(self) -> Reading:
        journal = self._camera.journal
        totals, progress = journal.totals, journal.locate()
        inspected = totals.frames["good"] + totals.frames["defective"]
        roll = progress.roll.id if progress.roll else None
        position = progress.position_mm, journal.position_time
        return Reading(time.perf_counter(), inspected, totals.faults, totals.skips, roll, *position)
