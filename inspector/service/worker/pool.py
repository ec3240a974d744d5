"""Gives each frame its verdict, on as many threads as its size and its model can keep busy."""

import time
from collections.abc import Iterable, Iterator
from itertools import groupby

from inspector.pipeline.parallel import map_frames, threads_for
from inspector.service.worker.mode import Mode
from inspector.service.worker.outbox import Outcome
from inspector_drivers.frames import Frame, Loss

MAX_DEFAULT_THREADS = 8  # past this, Python's share of each frame leaves further threads waiting
PIXELS_PER_THREAD = 400_000  # in smaller frames, threads lose more by handing over the GIL than they gain

Task = tuple[Frame, Mode] | Loss


class InspectionPool:
    """A change to a slower or quicker model starts other threads, unless the user has set their number."""

    def __init__(self, threads: int | None) -> None:
        self._set_threads, self._for_size, self._wanted = threads, 0, 1
        self._modes: dict[int, Mode] = {}  # by frame number
        self._in_work: dict[int, float] = {}  # since when, by frame number
        self._latest: Frame | None = None

    @property
    def longest_seconds(self) -> float:
        """How long the oldest unfinished frame has taken so far. Any thread may ask."""
        now = time.monotonic()
        return now - min(self._in_work.copy().values(), default=now)

    def inspect(self, tasks: Iterable[Task]) -> Iterator[Outcome]:
        for threads, run in groupby(tasks, self._threads_for):
            for done in map_frames(self._judge, map(self._unpack, run), threads, self._latest):
                yield (None, done) if isinstance(done, Loss) else done

    def _threads_for(self, task: Task) -> int:
        if not isinstance(task, Loss):
            frame, mode = task
            self._for_size = self._for_size or threads_for(frame, PIXELS_PER_THREAD)
            self._wanted = (mode.inspector and mode.inspector.threads) or self._for_size
        return self._set_threads or min(self._wanted, MAX_DEFAULT_THREADS)

    def _unpack(self, task: Task) -> Frame | Loss:
        if isinstance(task, Loss):
            return task
        self._latest, self._modes[task[0].number] = task
        return task[0]

    def _judge(self, frame: Frame, previous: Frame | None) -> Outcome:
        self._in_work[frame.number] = time.monotonic()
        verdict = self._modes.pop(frame.number).verdict(frame, previous)
        del self._in_work[frame.number]
        return frame, verdict
