"""The bounded queue between the thread that grabs and the threads that inspect. Results leave it in frame order."""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from inspector.pipeline.verdict import Verdict
from inspector.service.losses import OVERLOAD, joined, loss_of
from inspector_drivers.frames import Frame, Loss

MAX_WAIT_SECONDS = 0.4  # rides out a hiccup, and leaves time to announce a dropped frame within a second
MAX_WAITING_BYTES = 256_000_000  # twice what a gigabit camera sends in a second
SLOTS_PER_THREAD = 4  # enough that no thread waits for the reader, or for a neighbour's slower frame


@dataclass(slots=True)
class Slot:
    """A frame on its way to a verdict, or a loss that keeps its place among them."""

    frame: Frame | None
    work: Callable[[], Verdict] | None = None
    result: Verdict | Loss | None = None
    since: float = field(default_factory=time.monotonic)


class Conveyor:
    """A full conveyor makes a file wait, and turns a live source's waiting frames into one loss.

    Dropping them all, rather than one at a time, leaves long inspected stretches between few gaps.
    """

    def __init__(self, deliver: Callable[[list[Slot]], None], *, live: bool, threads: int) -> None:
        self._deliver, self._live, self._depth = deliver, live, SLOTS_PER_THREAD * threads
        self._waiting: deque[Slot] = deque()
        self._waiting_bytes = 0
        self._taken: deque[Slot] = deque()
        self._closed = False
        self._lock = threading.Lock()
        self._work, self._room = threading.Condition(self._lock), threading.Condition(self._lock)
        self._delivering = threading.Lock()

    def put(self, frame: Frame, work: Callable[[], Verdict]) -> None:
        with self._lock:
            if not self._live:
                self._room.wait_for(lambda: len(self._waiting) < self._depth and not self._is_heavy(frame))
            elif self._is_stale() or self._is_heavy(frame):
                self._shed()
            self._waiting_bytes += frame.pixels.nbytes
            self._queue(Slot(frame, work))

    def lose(self, loss: Loss) -> None:
        with self._lock:
            if not self._live:
                self._room.wait_for(lambda: len(self._waiting) < self._depth)
            self._queue(Slot(None, result=loss))

    def tick(self) -> None:
        """Call several times a second, so that losses are announced even when no further frame comes."""
        with self._lock:
            if self._live and self._is_stale():
                self._shed()
        self._flush()

    def serve(self) -> None:
        """Work on frames until the conveyor is closed and empty. Each inspecting thread calls it."""
        while slot := self._take():
            if slot.work:
                slot.result, slot.work = slot.work(), None
            self._flush()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._work.notify_all()

    def stuck_seconds(self) -> float:
        """How long the oldest frame under inspection has been there."""
        with self._lock:
            return next((time.monotonic() - slot.since for slot in self._taken if slot.result is None), 0.0)

    def _take(self) -> Slot | None:
        with self._lock:
            self._work.wait_for(lambda: len(self._taken) < self._depth if self._waiting else self._closed)
            if not self._waiting:
                self._work.notify_all()
                return None
            slot = self._waiting.popleft()
            self._waiting_bytes -= slot.frame.pixels.nbytes if slot.frame else 0
            slot.since = time.monotonic()
            self._taken.append(slot)
            if len(self._waiting) <= self._depth // 2:  # waking the reader for each frame costs more than the frame
                self._room.notify()
            return slot

    def _flush(self) -> None:
        with self._delivering:
            with self._lock:
                was_full = len(self._taken) >= self._depth
                done = []
                while self._taken and self._taken[0].result is not None:
                    done.append(self._taken.popleft())
                if was_full and done:
                    self._work.notify_all()
            if done:
                self._deliver(done)

    def _queue(self, slot: Slot) -> None:
        self._waiting.append(slot)
        self._work.notify()

    def _is_stale(self) -> bool:
        return bool(self._waiting) and time.monotonic() - self._waiting[0].since > MAX_WAIT_SECONDS

    def _is_heavy(self, frame: Frame) -> bool:
        return self._waiting_bytes > 0 and self._waiting_bytes + frame.pixels.nbytes > MAX_WAITING_BYTES

    def _shed(self) -> None:
        for slot in self._waiting:
            loss = (
                loss_of(slot.frame.number, slot.frame.time, slot.frame.source, OVERLOAD) if slot.frame else slot.result
            )
            assert isinstance(loss, Loss)
            if self._taken and self._taken[-1].frame is None and (both := joined(self._taken[-1].result, loss)):
                self._taken[-1].result = both
            else:
                self._taken.append(Slot(None, result=loss))
        self._waiting.clear()
        self._waiting_bytes = 0
        self._work.notify_all()
