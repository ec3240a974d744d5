"""The thread that keeps the journal within its limits, and watches the disk."""

import logging
import shutil
import sqlite3
import threading
from collections.abc import Callable

from inspector.errors import InspectorError
from inspector.feed.journal import JournalWriter
from inspector.feed.journal.writer import RESERVE_BYTES
from inspector.feed.messages import Alarm
from inspector.feed.settings import MEGABYTE

log = logging.getLogger(__name__)

_ROUND_SECONDS = 0.5
_PAUSE_SECONDS = 0.002  # between steps of expiry, so that commits get their turn
# Below the lesser of these the disk counts as full, while an alarm can still be journalled.
_LOW_BYTES, _LOW_SHARE = 64 * MEGABYTE, 0.05


class Housekeeper:
    def __init__(self, journal: JournalWriter, alarm: Callable[[Alarm], None]) -> None:
        self.disk_is_full = False
        self._journal = journal
        self._alarm = alarm
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="housekeeper", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """End after one more round, so that a short run also leaves the journal within its limits."""
        self._stopping.set()
        self._thread.join()

    def _run(self) -> None:
        stopping = False
        while not stopping:
            stopping = self._stopping.wait(_ROUND_SECONDS)
            try:
                self._watch_disk()
                if self.disk_is_full:
                    self._journal.checkpoint()
                while self._journal.expire() or (self.disk_is_full and self._journal.make_room()):
                    self._stopping.wait(_PAUSE_SECONDS)
            except (sqlite3.Error, InspectorError, OSError) as error:
                log.debug("housekeeping waits for the disk: %s", error)  # the committer announces a failing disk

    def _watch_disk(self) -> None:
        total, _, free = shutil.disk_usage(self._journal.state)
        low = min(_LOW_BYTES, _LOW_SHARE * total)
        plenty = 2 * low + RESERVE_BYTES  # well above `low`, so that the alarm does not come and go
        if free >= plenty:
            self.disk_is_full = False
            self._journal.hold_reserve()
        elif free < low and not self.disk_is_full:
            self.disk_is_full = True
            self._journal.release_reserve()
            text = f"the disk is full ({free // MEGABYTE} MB free): crops, then the oldest events, expire early"
            log.error("%s", text)
            self._alarm(Alarm(camera=None, kind="disk", text=text))
