"""Keeps a camera's frames for its operator: the latest in memory, and those with a defect on the disk."""

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from inspector.feed.messages import moment
from inspector.feed.settings import MEGABYTE
from inspector.pipeline.depth import at_stored_depth, at_trained_depth
from inspector.pipeline.verdict import Verdict
from inspector.reviews.store import frame_name
from inspector.service import protocol
from inspector.service.worker.frame_writer import is_short_of_space
from inspector.service.worker.picture import to_jpeg
from inspector_drivers.frames import Frame
from inspector_models.crops import cut_crop
from inspector_models.store.atomic import write_atomically

# A flood of defects must not wear the disk out: after a burst, frames are written at this pace and the rest skipped.
BURST_BYTES, BYTES_PER_SECOND = 128 * MEGABYTE, MEGABYTE
# Memory that is used for the first time costs page faults, on a virtual machine as much as inspecting the frame. So the
# kept frames grow, and the disk's cache fills, only at this pace.
NEW_BYTES_PER_SECOND = 16 * MEGABYTE
SKIPPED_SHARE = 0.25  # of the memory, for the latest frames with a defect that were not written
JPEG_QUALITY = 95  # a missed defect is faint


class FrameKeeper:
    """Memory holds references, so keeping a frame copies nothing. Saving and answering have a thread each."""

    def __init__(self, storage: protocol.Storage, live: bool, send: Callable[[protocol.FrameAnswer], None]) -> None:
        self.bit_depth: int | None = None  # of the model, which settles that of frames whose own is unknown
        self.oldest: int | None = None  # the number of the oldest frame in memory
        self._storage, self._send = storage, send
        self._room = storage.recent_bytes if live else 0  # a file is inspected too fast for anyone to watch
        self._recent: deque[Frame] = deque()
        self._recent_bytes, self._began = 0, time.monotonic()
        self._unsaved: deque[Frame] = deque()
        self._skipped: deque[Frame] = deque()
        self._skipped_bytes = 0
        self._shown: deque[Frame] = deque(maxlen=protocol.SHOWN_FRAMES)
        self._allowance, self._allowance_at = float(BURST_BYTES), time.monotonic()
        self._saved: deque[tuple[Path, int]] | None = None  # the files and their sizes, the oldest first
        self._saved_bytes = 0
        self._saver, self._answerer = ThreadPoolExecutor(1, "saving"), ThreadPoolExecutor(1, "frames")
        self._closing = threading.Event()

    def add(self, frame: Frame, verdict: Verdict) -> None:
        if verdict.outcome == "uninspected" or verdict.items:
            return
        if verdict.found and not self._save_later(frame) and self._storage.frame_bytes:
            self._hold(frame)
        recent = self._recent
        recent.append(frame)
        self._recent_bytes += frame.pixels.nbytes
        grown = frame.pixels.nbytes + (1 + time.monotonic() - self._began) * NEW_BYTES_PER_SECOND
        room = min(self._room - self._skipped_bytes, grown)
        while recent and (
            self._recent_bytes > room
            or len(recent) > protocol.RECENT_FRAMES
            or frame.time - recent[0].time > self._storage.recent_seconds
        ):
            self._recent_bytes -= recent.popleft().pixels.nbytes
        self.oldest = recent[0].number if recent else None

    def before(self, latest: Frame, count: int) -> list[Frame]:
        """The frames in memory that came last before `latest`, the newest first."""
        return [frame for frame in reversed(self._recent.copy()) if frame.number < latest.number][:count]

    def save(self, name: str) -> None:
        """Put a near miss that is in memory on the disk, unless that would leave too little for frames with defects."""
        if frame := self._find(name):
            with suppress(RuntimeError):  # the process is ending
                self._save_later(frame, BURST_BYTES / 2)

    def answer(self, request: protocol.FrameRequest) -> None:
        with suppress(RuntimeError):  # the process is ending
            self._answerer.submit(self._answer, request)

    def close(self) -> None:
        self._closing.set()
        self._saver.shutdown()
        self._answerer.shutdown()

    def _find(self, name: str) -> Frame | None:
        number = int(name.rpartition("-")[2])
        frames = (*self._shown, *self._recent.copy(), *self._unsaved.copy(), *self._skipped.copy())
        return next((frame for frame in frames if frame.number == number and _name(frame) == name), None)

    def _hold(self, frame: Frame) -> None:
        """Keep a frame that was not written, until later ones of its kind need the room."""
        self._skipped.append(frame)
        self._skipped_bytes += frame.pixels.nbytes
        while self._skipped_bytes > SKIPPED_SHARE * self._room:
            self._skipped_bytes -= self._skipped.popleft().pixels.nbytes

    def _save_later(self, frame: Frame, reserve: float = 0) -> bool:
        now, size = time.monotonic(), frame.pixels.nbytes
        self._allowance = min(self._allowance + (now - self._allowance_at) * BYTES_PER_SECOND, BURST_BYTES)
        self._allowance_at = now
        if fits := self._allowance > reserve and size < self._storage.frame_bytes:
            self._allowance -= size
            self._unsaved.append(frame)
            self._saver.submit(self._save_next)
        return fits

    def _save_next(self) -> None:
        frame = self._unsaved[0]
        self._save(frame)
        self._unsaved.popleft()
        self._closing.wait(frame.pixels.nbytes / NEW_BYTES_PER_SECOND)

    def _save(self, frame: Frame) -> None:
        """Delete the oldest files until this one fits. If the disk refuses it, a review has the crop alone."""
        folder = self._storage.frames
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if self._saved is None:
                files = sorted((path.stat().st_mtime, path, path.stat().st_size) for path in folder.iterdir())
                self._saved = deque((path, size) for _, path, size in files)
                self._saved_bytes = sum(size for _, size in self._saved)
            room = self._storage.frame_bytes - frame.pixels.nbytes
            while self._saved and (self._saved_bytes > room or is_short_of_space(folder)):
                oldest, size = self._saved.popleft()
                self._saved_bytes -= size
                oldest.unlink(missing_ok=True)
            if not is_short_of_space(folder):
                path = folder / f"{_name(frame)}.npy"
                self._saved.append((path, frame.pixels.nbytes))
                self._saved_bytes += frame.pixels.nbytes
                np.save(draft := folder / "draft.npy", self._scaled(frame))  # not synced, which would slow the journal
                draft.replace(path)

    def _answer(self, request: protocol.FrameRequest) -> None:
        try:
            frame = self._find(request.name)
            pixels = self._scaled(frame) if frame else np.load(self._storage.frames / f"{request.name}.npy")
            if request.copy_to is None:
                if frame and all(shown is not frame for shown in self._shown):
                    self._shown.append(frame)
                image = to_jpeg(pixels, np.iinfo(pixels.dtype).max, JPEG_QUALITY)
            else:
                request.copy_to.parent.mkdir(parents=True, exist_ok=True)
                with write_atomically(request.copy_to) as file:
                    np.save(file, pixels)
                image = cv2.imencode(".png", cut_crop(pixels, *request.box))[1].tobytes()
        except FileNotFoundError:
            self._send(protocol.FrameAnswer(request.number, error=protocol.FRAME_GONE))
        except Exception as error:  # inspection matters more than a kept frame
            self._send(protocol.FrameAnswer(request.number, error=str(error)))
        else:
            self._send(protocol.FrameAnswer(request.number, image))

    def _scaled(self, frame: Frame) -> NDArray[Any]:
        """The pixels in 8 bits or 16, as crops are."""
        frame = at_trained_depth(frame, self.bit_depth) or frame
        return at_stored_depth(frame.pixels, frame.bit_depth)


def _name(frame: Frame) -> str:
    return frame_name(moment(frame.time), frame.number)
