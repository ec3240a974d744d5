"""Runs the service in a terminal or under a service manager: logging, signals, progress and the final summary."""

import gc
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from inspector.service.logs import configure_logs
from inspector.service.model_changes import ReadSettings
from inspector.service.service import Service
from inspector.service.watchdog import TICK_SECONDS

Progress = Callable[[Iterator[int], str, int | None], Iterator[int]]
Beside = Callable[[Path], AbstractContextManager[object]]  # what runs while the service has this state folder


def run_in_foreground(read_settings: ReadSettings, progress: Progress, beside: Beside) -> bool:
    """Run until the end, and print a summary. Return False if a finite source was not all inspected."""
    settings = read_settings()
    configure_logs(settings.log.format, settings.log.level)
    with stop_requests() as requests, Service(settings, requests, read_settings) as service, beside(settings.state):
        threading.Thread(target=_show_progress, args=(service, progress), name="progress", daemon=True).start()
        gc.freeze()  # keeps full collections, which hold up every verdict, short
        complete = service.run()
    if service.begun.is_set():
        print(*summarise(service), sep="\n")
    return complete


@contextmanager
def stop_requests() -> Iterator[list[int]]:
    """Catch Ctrl-C and SIGTERM, and add each signal's number to the list that is yielded."""
    caught: list[int] = []
    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGBREAK") if hasattr(signal, name)]
    before = {number: signal.signal(number, lambda number, _: caught.append(number)) for number in numbers}
    try:
        yield caught
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def summarise(service: Service) -> Iterator[str]:
    for name, camera in service.cameras.items():
        totals = camera.journal.totals
        counts, events = totals.frames, totals.events
        yield (
            f"{name}: {camera.journal.next_frame} frames ({counts['good']} good, {counts['defective']} defective, "
            f"{counts['uninspected']} uninspected); defects: {events['defect']}, gaps: {totals.gaps}"
        )
        if items := totals.items:
            yield f"{name}: {items.total()} items ({', '.join(f'{n} {label}' for label, n in items.most_common())})"
    if summary := service.rolls.last_summary:
        yield summary.in_words()


def _show_progress(service: Service, progress: Progress) -> None:
    service.begun.wait()
    cameras = service.cameras.values()
    lengths = [camera.ready.length for camera in cameras if camera.ready and camera.ready.length]

    def frames() -> Iterator[int]:
        shown = 0
        while not all(camera.phase == "ended" for camera in cameras):
            time.sleep(TICK_SECONDS)
            taken = sum(camera.journal.next_frame for camera in cameras)
            yield from range(shown, taken)
            shown = taken

    if len(lengths) == len(cameras):
        for _ in progress(frames(), "Inspecting", sum(lengths)):
            pass
