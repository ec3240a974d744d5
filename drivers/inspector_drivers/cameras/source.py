"""A GenICam camera as a source."""

import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any
from urllib.parse import parse_qsl, unquote

from inspector_drivers.base import BaseSource, Reading
from inspector_drivers.cameras.buffers import copy_picture
from inspector_drivers.cameras.connection import connect
from inspector_drivers.cameras.counting import LossCounter
from inspector_drivers.cameras.discovery import Producers
from inspector_drivers.cameras.native import NATIVE_ERRORS, brief, optional
from inspector_drivers.errors import CameraLost, SourceError
from inspector_drivers.frames import Frame, Loss
from inspector_drivers.options import Features

POLL_SECONDS = 0.001  # adds at most this to a frame's latency, for about 2% of a core
PING_SECONDS = 1.0
# A free-running camera has hung once it is silent for both of these.
SILENT_SECONDS = 3.0
SILENT_FRAMES = 5

_INCOMPLETE = "the frame arrived incomplete; check the cable, the packet size and the link's bandwidth"
_DROPPED = "frames were dropped between the camera and the driver"
_RESTARTED = "the camera's frame ids began again"


class Camera(BaseSource):
    """`genicam://SERIAL?Feature=value`. It is opened and set up at once, and starts at the first read."""

    live = True
    endless = True

    def __init__(self, address: str, producers: Producers = None, features: Features = ()) -> None:
        name, _, query = address.partition("?")
        super().__init__(name)
        settings = [
            *(features.items() if isinstance(features, Mapping) else features),
            *parse_qsl(query, keep_blank_values=True),
        ]
        with self._naming_errors(), ExitStack() as opening:
            wanted = unquote(name.partition("://")[2].strip("/"))
            self._connection = opening.enter_context(connect(wanted, producers))
            self._connection.configure(settings)
            self.motion = "line-scan" if self._connection.line_scan else None
            period = self._connection.frame_period
            self._open = opening.pop_all()
        self._patience = float("inf") if period is None else max(SILENT_SECONDS, SILENT_FRAMES * period)
        self._answered_at = time.monotonic()
        self._counter = LossCounter()
        self._number = 0
        self._latest = time.time()  # of the last frame or loss

    @property
    def answered_at(self) -> float:
        return self._answered_at

    def _release(self) -> None:
        self._open.close()

    def _read(self) -> Reading:
        camera = self._connection
        with self._naming_errors():
            camera.start()
            self._latest, delivered_at = time.time(), time.monotonic()
            incomplete = 0
            # An underrun is reported once the frames that were waiting when it was counted have gone before it.
            underruns: deque[int] = deque(maxlen=camera.buffers + 1)
            while not self._closed.is_set():
                underruns.append(camera.underruns)
                with camera.fetch() as buffer:
                    taken = [] if buffer is None else self._take(buffer)
                for _ in range(incomplete, incomplete := camera.incomplete):
                    self._counter.incomplete()
                    taken.append(self._lose(1, _INCOMPLETE))
                silent = not taken
                if lost := self._counter.underruns(underruns[-1] if silent else underruns[0]):
                    taken.append(self._lose(lost, _DROPPED))
                if silent:
                    self._check_silence(time.monotonic() - delivered_at)
                    time.sleep(POLL_SECONDS)
                else:
                    self._answered_at = delivered_at = time.monotonic()
                yield from taken

    def _take(self, buffer: Any) -> list[Frame | Loss]:
        frame_id = optional(buffer, "frame_id")
        lost = self._counter.arrived(frame_id)
        taken: list[Frame | Loss] = [] if lost == 0 else [self._lose(lost, _DROPPED if lost else _RESTARTED)]
        now = time.time()
        try:
            pixels, bit_depth = copy_picture(buffer)
        except (ValueError, *NATIVE_ERRORS) as error:  # a camera that has gone raises again at the requeue
            return [*taken, self._lose(1, brief(error))]
        frame = Frame(pixels, bit_depth, self._number, now, self.name, frame_id, self._connection.encoder)
        self._number, self._latest = self._number + 1, max(now, self._latest)
        return [*taken, frame]

    def _lose(self, count: int | None, reason: str) -> Loss:
        loss = Loss(self._number, count, self._latest, time.time(), reason, self.name)
        self._number, self._latest = self._number + (count or 0), loss.until
        return loss

    def _check_silence(self, seconds: float) -> None:
        if seconds > self._patience:
            raise CameraLost(
                f"the camera runs freely, yet sent nothing for {seconds:.0f} s; check the packet size and the firewall"
            )
        if time.monotonic() - self._answered_at > PING_SECONDS:
            self._connection.ping()
            self._answered_at = time.monotonic()

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except NATIVE_ERRORS as error:
            raise CameraLost(f"{self.name}: the camera does not answer: {brief(error)}") from error
        except SourceError as error:
            raise type(error)(f"{self.name}: {error}") from error
