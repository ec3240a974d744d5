"""The life cycle that all sources share."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import Self

from inspector_drivers.controls import Control
from inspector_drivers.errors import SourceError
from inspector_drivers.frames import Frame, Loss, Motion
from inspector_drivers.marks import Mark

Reading = Generator[Frame | Loss, None, None]


class BaseSource(ABC):
    """Yields every frame in order, each as a `Frame` or inside a `Loss`.

    It is read once. It is released when it ends, fails or is closed, and never during a read.
    """

    live = False  # whether frames come on their own clock, so that a slow reader loses some
    endless = False  # whether frames keep coming until it is closed
    length: int | None = None  # the number of frames to expect, where known
    motion: Motion | None = None  # how one frame relates to the next, where the source knows
    timed = True  # whether a part of it can be asked for by time

    def __init__(self, name: str) -> None:
        self.name = name
        self._closed = threading.Event()
        self._busy = threading.Lock()
        self._reading: Reading | None = None
        self._released = False
        self._answered_at: float | None = None

    @abstractmethod
    def _read(self) -> Reading:
        """Yield the frames. Whatever waits in here must also wake on `self._closed`."""

    def _release(self) -> None:  # noqa: B027 - most sources hold nothing outside `_read`
        """Free what the constructor acquired. Called once."""

    def skip_towards(self, mark: Mark) -> None:  # noqa: B027
        """Allow the source to skip the frames before `mark`. Call it before reading."""

    def controls(self) -> dict[str, Control]:
        """Its `exposure` and `gain`, if it has them. Any thread may ask."""
        return {}

    def set_control(self, name: str, value: float) -> None:
        """Set one of `controls`, from any thread. Frames that were taken before still have the old value."""
        raise SourceError(f"{self.name} has no {name}")

    def show_target(self, looks: int | None) -> None:  # noqa: B027 - under a real camera, a person lays the sheet
        """A calibration wants the target in view, and has had so many `looks` at it. None says that it has ended."""

    @property
    def answered_at(self) -> float | None:
        """The `time.monotonic()` at which a camera last proved to be alive, with or without a frame."""
        return self._answered_at

    def __iter__(self) -> Iterator[Frame | Loss]:
        return self

    def __next__(self) -> Frame | Loss:
        try:
            with self._busy:
                if self._closed.is_set():
                    raise StopIteration
                if self._reading is None:
                    self._reading = self._read()
                return next(self._reading)
        except BaseException:
            self._closed.set()
            raise
        finally:
            if self._closed.is_set():
                self.close()

    def close(self) -> None:
        """End the iteration and release the source. Safe to repeat, and to call from another thread."""
        self._closed.set()
        if not self._busy.acquire(blocking=False):
            return  # the reading thread releases the source on its way out
        try:
            if not self._released:
                self._released = True
                if self._reading is not None:
                    self._reading.close()
                self._release()
        finally:
            self._busy.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def span(taken: Frame | Loss) -> tuple[int, int]:
    """The first frame number that `taken` stands for, and the one after its last."""
    if isinstance(taken, Frame):
        return taken.number, taken.number + 1
    return taken.first_frame, taken.first_frame + (taken.count or 0)


def renumber(taken: Frame | Loss, offset: int) -> Frame | Loss:
    if not offset:
        return taken
    if isinstance(taken, Frame):
        return replace(taken, number=taken.number + offset)
    return replace(taken, first_frame=taken.first_frame + offset)


class GapFiller:
    """Inserts a loss wherever a run of frames and losses skips a frame number."""

    def __init__(self, next_number: int = 0) -> None:
        self.next_number = next_number
        self.time: float | None = None  # of the latest frame or loss

    def fill(self, taken: Frame | Loss, reason: str) -> Reading:
        """Yield a loss for any skipped numbers, then `taken`. `next_number` advances after each is consumed."""
        first, stop = span(taken)
        since, until = (taken.time, taken.time) if isinstance(taken, Frame) else (taken.since, taken.until)
        if first > self.next_number:
            yield Loss(self.next_number, first - self.next_number, self.time or since, since, reason, taken.source)
            self.next_number = first
        yield taken
        self.next_number, self.time = stop, until
