"""A GenICam camera as a source."""

import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from typing import Any
from urllib.parse import parse_qsl, unquote

from inspector_drivers.base import BaseSource, Reading
from inspector_drivers.cameras.buffers import copy_picture
from inspector_drivers.cameras.chunks import ChunkValues
from inspector_drivers.cameras.clock import CameraClock
from inspector_drivers.cameras.connection import connect
from inspector_drivers.cameras.discovery import Producers
from inspector_drivers.cameras.losses import LossCounter
from inspector_drivers.cameras.native import NATIVE_ERRORS, optional, short_message
from inspector_drivers.controls import Control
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
            self.connection = opening.enter_context(connect(wanted, producers))
            self.connection.configure(settings)
            self.chunks = opening.enter_context(closing(self.connection.open_chunks()))
            self.motion = "line-scan" if self.connection.line_scan else None
            self.frame_period = self.connection.frame_period
            self.connection.ping()  # the reads above take a silent camera for one without the feature
            self._open = opening.pop_all()
        self._adjusting = threading.Lock()  # keeps the camera open while another thread uses its features
        self._answered_at: float = time.monotonic()
        self._counter = LossCounter()
        self._ids_from_chunks: bool | None = None  # decided once, since the two kinds count from different starts
        self.time_source: str | None = None  # what the latest frame's time came from
        self._clocks: dict[tuple[str, float | None], CameraClock] = {}
        self._empty_at = time.monotonic()  # when no buffer was last seen waiting
        self._number = 0
        self._latest = time.time()  # of the last frame or loss

    def controls(self) -> dict[str, Control]:
        with self._while_open():
            return self.connection.controls()

    def set_control(self, name: str, value: float) -> None:
        with self._while_open():
            self.connection.set_control(name, value)
            if self.frame_period:  # a long exposure slows a camera that runs freely
                self.frame_period = self.connection.frame_period

    @contextmanager
    def _while_open(self) -> Iterator[None]:
        with self._adjusting, self._naming_errors():
            if self._released:
                raise CameraLost("the camera is closed")
            yield

    def _release(self) -> None:
        with self._adjusting:
            self._open.close()

    def _read(self) -> Reading:
        camera = self.connection
        with self._naming_errors():
            self._empty_at = time.monotonic()
            buffers = camera.start()
            self._latest, delivered_at = time.time(), time.monotonic()
            incomplete = 0
            # An underrun is reported once the frames that were waiting when it was counted have gone before it.
            underruns: deque[int] = deque(maxlen=buffers + 1)
            while not self._closed.is_set():
                underruns.append(camera.underruns)
                asked_at = time.monotonic()
                with camera.fetch() as buffer:
                    taken = [] if buffer is None else self._take(buffer)
                for _ in range(incomplete, incomplete := camera.incomplete.count):
                    self._counter.incomplete()
                    taken.append(self._loss(1, camera.with_advice(_INCOMPLETE)))
                silent = not taken
                if lost := self._counter.underruns(underruns[-1] if silent else underruns[0]):
                    taken.append(self._loss(lost, _DROPPED))
                if silent:
                    self._empty_at = asked_at
                    self._check_silence(time.monotonic() - delivered_at)
                    time.sleep(POLL_SECONDS)
                else:
                    self._answered_at = delivered_at = time.monotonic()
                yield from taken

    def _take(self, buffer: Any) -> list[Frame | Loss]:
        fetched_at = time.monotonic()
        chunks = self.chunks.read(buffer)
        frame_id = self._frame_id(buffer, chunks)
        lost = self._counter.arrived(frame_id)
        taken_at = self._capture_time(buffer, chunks, self._number + (lost or 0), fetched_at)
        when = time.time() - (time.monotonic() - taken_at)
        taken: list[Frame | Loss] = [] if lost == 0 else [self._loss(lost, _DROPPED if lost else _RESTARTED, when)]
        stated = self.connection.format
        stated = stated._replace(width=chunks.width or stated.width, height=chunks.height or stated.height)
        try:
            pixels, bit_depth = copy_picture(buffer, stated)
        except (ValueError, *NATIVE_ERRORS) as error:  # a camera that has gone raises again at the requeue
            return [*taken, self._loss(1, short_message(error), when)]
        frame = Frame(
            pixels,
            bit_depth,
            self._number,
            when,
            self.name,
            frame_id,
            chunks.encoder,
            encoder_range=chunks.encoder_range,
        )
        self._number, self._latest = self._number + 1, when
        return [*taken, frame]

    def _frame_id(self, buffer: Any, chunks: ChunkValues) -> int | None:
        frame_id: int | None = optional(buffer, "frame_id")
        if self._ids_from_chunks is None and (frame_id is not None or chunks.frame_id is not None):
            self._ids_from_chunks = not frame_id and chunks.frame_id is not None  # a producer without ids may give 0
        return chunks.frame_id if self._ids_from_chunks else frame_id

    def _capture_time(self, buffer: Any, chunks: ChunkValues, number: int, fetched_at: float) -> float:
        """When the frame was taken, on the monotonic clock, by the best evidence that came with it."""
        exact = self.motion != "line-scan"
        rate: float | None
        if ticks := optional(buffer, "timestamp_ns"):
            self.time_source, rate = "timestamp in nanoseconds", 1e9
        elif ticks := optional(buffer, "timestamp"):
            self.time_source, rate = "timestamp in ticks", self.connection.tick_rate
        elif ticks := chunks.timestamp:
            self.time_source, rate = "timestamp chunk", self.connection.tick_rate
        elif self.frame_period:
            self.time_source, ticks, rate, exact = "frame count", number, 1 / self.frame_period, False
        else:
            self.time_source = "arrival"
            return fetched_at
        if (key := (self.time_source, rate)) not in self._clocks:
            self._clocks[key] = CameraClock(rate, exact)
        return self._clocks[key].time_of(ticks, self._empty_at, fetched_at)

    def _loss(self, count: int | None, reason: str, until: float | None = None) -> Loss:
        until = time.time() if until is None else until
        loss = Loss(self._number, count, min(self._latest, until), until, reason, self.name)
        self._number, self._latest = self._number + (count or 0), loss.until
        return loss

    def _check_silence(self, seconds: float) -> None:
        if self.frame_period and seconds > max(SILENT_SECONDS, SILENT_FRAMES * self.frame_period):
            fault = f"the camera runs freely, yet sent nothing for {seconds:.0f} s"
            raise CameraLost(self.connection.with_advice(f"{fault}; check the packet size and the firewall"))
        if time.monotonic() - self._answered_at > PING_SECONDS:
            self.connection.ping()
            self._answered_at = time.monotonic()

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except NATIVE_ERRORS as error:
            raise CameraLost(f"{self.name}: the camera does not answer: {short_message(error)}") from error
        except SourceError as error:
            raise type(error)(f"{self.name}: {error}") from error
