"""Writes a camera's recording and its sample of passed frames, on a thread that live inspection never waits for."""

import math
import shutil
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import cv2

from inspector.feed.messages import moment
from inspector.feed.settings import MEGABYTE
from inspector.folders import folder_name
from inspector.pipeline.depth import at_stored_depth
from inspector.pipeline.verdict import Verdict
from inspector.service.protocol import Storage, WorkerAlarm
from inspector_drivers.base import BaseSource
from inspector_drivers.frames import Frame, Loss
from inspector_drivers.listing import side_path
from inspector_models.store.atomic import write_atomically

MAX_WAITING_BYTES = 128 * MEGABYTE
MAX_WAITING = 256
SAMPLES_KEPT = 100  # of each article: more than training needs, and over an hour of the line at the default pace
# With less free space than the lesser of these, old recordings are deleted, so that the journal always has room.
RESERVE_BYTES, RESERVE_SHARE = 256 * MEGABYTE, 0.15
DISK_CHECK_SECONDS = 0.2
REPEAT_SECONDS = 600.0  # before the same trouble is reported again


class FrameWriter:
    def __init__(
        self, storage: Storage, source: BaseSource, record: bool, report: Callable[[WorkerAlarm], None]
    ) -> None:
        self._storage, self._live, self._report = storage, source.live, report
        self._recorder = None
        if record:
            from inspector_drivers.recording import SegmentedRecorder

            self._recorder = SegmentedRecorder(storage.recordings, source.motion, limit_bytes=storage.recording_bytes)
        self._waiting = self._bytes = 0
        self._changed = threading.Condition()
        self._sampled = self._disk_checked = -math.inf
        self._had_room = True
        self._reported: dict[str, float] = {}
        self._executor = ThreadPoolExecutor(1, "writer")

    def write(self, frame: Frame | None, result: Verdict | Loss, article: str | None) -> None:
        """Queue the frame for the recording and, if it passed and one is due, as a sample. Call it in frame order."""
        size = frame.pixels.nbytes if frame else 0
        taken = result if isinstance(result, Loss) else frame
        if self._recorder and taken and not self._add(partial(self._recorder.write, taken), size):
            self._warn("recording", "the recording cannot keep up, and has gaps; inspection is not affected")
        due = self._storage.sample_bytes and time.monotonic() - self._sampled >= self._storage.sample_seconds
        if due and frame and article and isinstance(result, Verdict) and result.outcome == "good" and not result.passed:
            self._sampled = time.monotonic()
            self._add(partial(self._save_sample, frame, article), size)

    def close(self) -> None:
        self._executor.shutdown()
        if self._recorder:
            self._attempt(self._recorder.close)

    def _add(self, write: Callable[[], None], size: int) -> bool:
        """Queue a write. When the queue is full, a file waits, and a live source gets False."""

        def fits() -> bool:
            return not self._waiting or (self._bytes + size <= MAX_WAITING_BYTES and self._waiting < MAX_WAITING)

        with self._changed:
            if has_room := self._changed.wait_for(fits, 0 if self._live else None):
                self._waiting, self._bytes = self._waiting + 1, self._bytes + size
                self._executor.submit(self._run, write, size)
            return has_room

    def _run(self, write: Callable[[], None], size: int) -> None:
        with self._changed:
            self._waiting, self._bytes = self._waiting - 1, self._bytes - size
            self._changed.notify_all()
        self._attempt(partial(self._write_if_room, write))

    def _attempt(self, write: Callable[[], None]) -> None:
        try:
            write()
        except Exception as error:  # inspection goes on without its files
            self._warn("disk", f"a recording or a sample cannot be written: {error}; inspection goes on")

    def _write_if_room(self, write: Callable[[], None]) -> None:
        if time.monotonic() - self._disk_checked > DISK_CHECK_SECONDS:
            self._had_room, self._disk_checked = self._make_room(), time.monotonic()
        if self._had_room:
            write()

    def _make_room(self) -> bool:
        while is_short_of_space(self._storage.recordings.parents[1]):
            self._warn("disk", "the disk is nearly full: recordings expire early, and no samples are kept")
            if self._recorder is None:
                return False
            videos = sorted(self._storage.recordings.glob("*.mkv"))
            if len(videos) <= 1:
                self._recorder.close()
            if not videos:
                return False
            videos[0].unlink()
            side_path(videos[0]).unlink(missing_ok=True)
        return True

    def _save_sample(self, frame: Frame, article: str) -> None:
        folder = self._storage.samples / folder_name(article)
        folder.mkdir(parents=True, exist_ok=True)
        pixels = at_stored_depth(frame.pixels, frame.bit_depth)
        with write_atomically(folder / f"{moment(time.time()):%Y%m%dT%H%M%S.%fZ}.png") as file:
            file.write(cv2.imencode(".png", pixels)[1].tobytes())
        for old in sorted(folder.glob("*.png"))[:-SAMPLES_KEPT]:
            old.unlink()
        room = self._storage.sample_bytes
        for sample in sorted(self._storage.samples.glob("*/*.png"), key=lambda path: path.name, reverse=True):
            with suppress(FileNotFoundError):
                if (room := room - sample.stat().st_size) < 0:
                    sample.unlink()

    def _warn(self, kind: str, text: str) -> None:
        if time.monotonic() - self._reported.get(kind, -math.inf) > REPEAT_SECONDS:
            self._reported[kind] = time.monotonic()
            self._report(WorkerAlarm(kind, text))


def is_short_of_space(folder: Path) -> bool:
    total, _, free = shutil.disk_usage(folder)
    return free < min(RESERVE_BYTES, RESERVE_SHARE * total)
