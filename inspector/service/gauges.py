"""A camera's rates and faults, as `status` gives them."""

import time
from collections import deque
from typing import NamedTuple

from inspector.feed.messages import CameraStatus
from inspector.service.station import Station

WINDOW = 4  # readings, a second apart


class Reading(NamedTuple):
    time: float
    inspected: int
    faults: int
    position_mm: float | None


class Gauge:
    def __init__(self, station: Station) -> None:
        self._station = station
        self._readings = deque([self._read()], maxlen=WINDOW)

    def step(self) -> None:
        """Call it once a second."""
        self._readings.append(self._read())

    @property
    def fault(self) -> str | None:
        """Why the camera is not doing its job just now."""
        station, old, new = self._station, self._readings[0], self._read()
        if station.phase in ("starting", "ready"):
            return "starting"
        if station.failure:
            return station.failure.error
        if station.is_stalled:
            return "its process does not answer"
        # One bad frame is a gap and no more. Two seconds in a row with some are a fault.
        recent = [reading.faults for reading in self._readings][-3:]
        if len(set(recent)) == 3 or (new.faults > old.faults and new.inspected == old.inspected):
            return f"frames are not being inspected: {station.account.last_fault}"
        return None

    def status(self) -> CameraStatus:
        account = self._station.account
        old, new = self._readings[max(-2, -len(self._readings))], self._readings[-1]
        seconds = max(new.time - old.time, 1e-3)
        moved = None if None in (old.position_mm, new.position_mm) else (new.position_mm or 0) - (old.position_mm or 0)
        return CameraStatus.model_validate(
            {
                "state": self._state(),
                "frames_per_second": round((new.inspected - old.inspected) / seconds, 2),
                **account.counts,
                "items": dict(account.items),
                "position_mm": account.progress.position_mm,
                "speed_mm_per_second": moved and round(moved / seconds, 1),
                "across_mm": account.progress.material_mm[0],
                "width_mm": account.progress.material_mm[1],
            }
        )

    def _state(self) -> str:
        station, orders = self._station, self._station.orders
        if station.phase == "ended":
            return "ended"
        if station.failure or station.is_stalled:
            return "lost"
        if station.phase != "running":
            return "starting"
        if orders.paused or orders.lesson:
            return "paused" if orders.paused else "teaching"
        return "running" if orders.recipe.model or orders.recipe.classifier else "setup"

    def _read(self) -> Reading:
        account = self._station.account
        inspected = account.counts["good"] + account.counts["defective"]
        return Reading(time.monotonic(), inspected, account.faults, account.progress.position_mm)
