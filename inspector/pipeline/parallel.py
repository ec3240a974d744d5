"""Inspects frames on several threads, and gives the results back in order."""

import atexit
import os
import queue
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import chain
from typing import Any, TypeVar

from inspector_drivers.base import BaseSource
from inspector_drivers.frames import Frame, Loss

T = TypeVar("T")
Work = Callable[[Frame, Frame | None], T]

RESULTS_PER_THREAD = 4  # may wait in line, so that one slow frame does not stall the other threads
PIXELS_PER_THREAD = 100_000  # with less, the kernels are so short that threads mostly wait for the GIL
EXIT_SECONDS = 5.0  # how long an ending program waits for a read; a caller's own iterator may never return
_END = object()
_running: dict[threading.Thread, Callable[[], None]] = {}  # each with what makes it end


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def threads_for(first: Frame | Loss, pixels_per_thread: int = PIXELS_PER_THREAD) -> int:
    """As many as the cores allow, and as frames like `first` can keep busy."""
    if isinstance(first, Loss):
        return usable_cores()
    return min(usable_cores(), -(-first.pixels.size // pixels_per_thread))


def map_frames(
    work: Work[T], frames: Iterable[Frame | Loss], threads: int | None = None, before: Frame | None = None
) -> Generator[T | Loss, None, None]:
    """Yield `work(frame, previous)` for each frame, and each loss as it is, in order and as soon as each is ready.

    The threads take turns at reading `frames`, so reading overlaps with work, and at most one frame a thread is held.
    An error, of reading or of work, is raised in its place in the order. `before` is the first frame's previous.
    """
    pairs = _with_previous(frames, before)
    if threads is None:
        if (first := next(pairs, None)) is None:
            return
        threads, pairs = threads_for(first[0]), chain([first], pairs)
    if threads == 1:
        for taken, previous in pairs:
            yield taken if isinstance(taken, Loss) else work(taken, previous)
        return

    # Each frame gets a slot of its own, in reading order, which the thread that read it fills later.
    slots: queue.SimpleQueue[queue.SimpleQueue[Any]] = queue.SimpleQueue()
    room = threading.Semaphore(RESULTS_PER_THREAD * threads)
    reading, stopped = threading.Lock(), threading.Event()
    busy = [threading.Lock() for _ in range(threads)]

    def serve(working: threading.Lock) -> None:
        try:
            while room.acquire():
                slot: queue.SimpleQueue[Any] = queue.SimpleQueue()
                with reading:
                    if stopped.is_set():
                        return
                    slots.put(slot)
                    taken, previous = next(pairs)
                with working:
                    if not stopped.is_set():
                        slot.put(taken if isinstance(taken, Loss) else work(taken, previous))
        except BaseException as error:
            slot.put(_END if isinstance(error, StopIteration) else error)
        finally:
            del _running[threading.current_thread()]

    def stop() -> None:
        """Wait for the work in hand, but not for a read: one that waits for a camera ends with its source."""
        stopped.set()
        room.release(threads)
        for working in busy:
            with working:
                pass

    def end() -> None:
        stop()
        if isinstance(frames, BaseSource):
            frames.close()

    try:
        for working in busy:
            thread = threading.Thread(target=serve, args=(working,), name="inspection", daemon=True)
            _running[thread] = end
            thread.start()
        while (result := slots.get().get()) is not _END:
            if isinstance(result, BaseException):
                raise result
            room.release()
            yield result
    finally:
        if not stopped.is_set():
            stop()


@atexit.register
def _end_threads() -> None:
    """End the threads before the interpreter does, which aborts the process if one is then inside OpenCV."""
    running = _running.copy()
    for end in running.values():
        end()
    deadline = time.monotonic() + EXIT_SECONDS
    for thread in filter(threading.Thread.is_alive, running):
        thread.join(deadline - time.monotonic())


def _with_previous(
    frames: Iterable[Frame | Loss], previous: Frame | None
) -> Iterator[tuple[Frame | Loss, Frame | None]]:
    for taken in frames:
        yield taken, previous
        if isinstance(taken, Frame):
            previous = taken
