"""The thread that commits waiting events together, and then publishes them."""

import logging
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from inspector.errors import InspectorError
from inspector.feed.journal import Entry, JournalWriter, files
from inspector.feed.messages import Alarm, Defect, Event, Gap
from inspector.feed.settings import MEGABYTE

log = logging.getLogger(__name__)

MAX_WAITING_EVENTS = 50_000  # held in memory while the disk fails: about 150 MB
# Changes of state are never dropped: they are few, and the other events depend on them.
_LOSABLE = {"defect", "item", "part", "reading", "gap", "alarm"}
_MAX_WAITING_CROP_BYTES = 64 * MEGABYTE
_GROUP_EVENTS = 2000  # keeps one transaction, and the room that it needs on a full disk, to about a megabyte
_CAUSES = {sqlite3.SQLITE_FULL: "the disk is full", sqlite3.SQLITE_BUSY: "another program has locked it"}
_RETRY_SECONDS = 0.25
_STALL_SECONDS = 5.0  # no working disk takes this long over a commit


@dataclass
class _Lost:
    """The stretch of one camera and one roll whose events found no room in memory."""

    first: Event
    last: Event
    count: int = 0

    def gap(self) -> Gap:
        return Gap(
            camera=self.first.camera,
            first_frame=getattr(self.first, "frame", getattr(self.first, "first_frame", 0)),
            count=None,
            since=self.first.time,
            until=self.last.time,
            reason=f"{self.count} events were lost while the journal could not be written",
            roll=getattr(self.first, "roll", None),
        )


class Committer:
    """Commits events so that no sender waits. While the disk fails, they queue, or become a gap."""

    def __init__(self, journal: JournalWriter, publish: Callable[[Event, int, bytes], None]) -> None:
        self._journal = journal
        self._publish = publish
        self._changed = threading.Condition()
        self._waiting: deque[Entry] = deque()
        self._progress: dict[str, str] = {}
        self._crop_bytes = 0
        self._lost: dict[str | None, _Lost] = {}
        self._open_defects: set[str] = set()  # accepted, and without a final event so far
        self.submitted = self.committed = 0  # submissions; and how many, from the first, are committed and published
        self._busy_since: float | None = None
        self._failure: str | None = None
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name="journal", daemon=True)
        self._thread.start()

    @property
    def fault(self) -> str | None:
        since = self._busy_since
        if not (self._stopping or self._thread.is_alive()):
            return "the journal's thread has failed; restart the service"
        if self._failure is None and since is not None and time.monotonic() - since > _STALL_SECONDS:
            return "the journal's disk does not respond; events wait in memory"
        return self._failure

    @property
    def waiting(self) -> int:
        """How many events wait for the disk."""
        return len(self._waiting)

    def submit(self, entries: Sequence[Entry], progress: Mapping[str, str]) -> None:
        with self._changed:
            for entry in entries:
                self._accept(entry)
            self._progress.update(progress)
            self.submitted += 1
            self._changed.notify_all()

    def flush(self, timeout: float) -> bool:
        with self._changed:
            goal = self.submitted
            return self._changed.wait_for(lambda: self.committed >= goal, timeout)

    def stop(self) -> None:
        """Commit what waits, unless the disk still fails."""
        with self._changed:
            self._stopping = True
            self._changed.notify_all()
        self._thread.join()

    def _accept(self, entry: Entry) -> None:
        event = entry.event
        is_losable = event.camera and event.type in _LOSABLE
        is_full = bool(self._lost) or len(self._waiting) >= MAX_WAITING_EVENTS
        # The gap must lie among the events of its own roll: after the roll's end it would count for nothing.
        earlier = self._lost.get(event.camera)
        if earlier and (not is_losable or getattr(earlier.first, "roll", None) != getattr(event, "roll", None)):
            self._waiting.append(Entry.of(self._lost.pop(event.camera).gap()))
        if isinstance(event, Defect) and event.final and event.id in self._open_defects:
            self._open_defects.remove(event.id)
        elif is_losable and is_full:
            lost = self._lost.setdefault(event.camera, _Lost(event, event))
            lost.last = event
            lost.count += 1
            return
        elif isinstance(event, Defect) and not event.final:
            self._open_defects.add(event.id)
        if self._failure or self._crop_bytes > _MAX_WAITING_CROP_BYTES:
            entry = entry._replace(crop=None)
        self._crop_bytes += len(entry.crop or b"")
        self._waiting.append(entry)

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self.submitted > self.committed or self._stopping)
                if self.submitted == self.committed:
                    return
                group = [self._waiting.popleft() for _ in range(min(len(self._waiting), _GROUP_EVENTS))]
                self._crop_bytes -= sum(len(entry.crop or b"") for entry in group)
                # Saved progress implies that all events before it are saved, so it goes with the last of them.
                drained = not self._waiting and not self._lost
                progress, self._progress = (self._progress, {}) if drained else ({}, self._progress)
                reached = self.submitted if drained else self.committed
            if not self._commit(group, progress):
                log.error("%d events are lost: %s", len(group) + len(self._waiting), self._failure)
                return
            with self._changed:
                self._waiting.extend(Entry.of(lost.gap()) for lost in self._lost.values())
                self._lost.clear()
                self.committed = reached
                self._changed.notify_all()

    def _commit(self, group: list[Entry], progress: Mapping[str, str]) -> bool:
        """Commit and publish, trying again until it works. Return False if it still fails when the service stops."""
        while True:
            last_try = self._stopping and self._failure is not None
            self._busy_since = time.monotonic()
            try:
                stored = self._journal.append(group, progress)
                break
            except sqlite3.Error as error:
                self._announce(error)
                if last_try:
                    return False
                group = [entry._replace(crop=None) for entry in group]
                self._recover(error)
            finally:
                self._busy_since = None
        if self._failure:
            log.info("the journal is being written again")
            self._failure = None
        for entry, (seq, body) in zip(group, stored, strict=True):
            self._publish(entry.event, seq, body)
        return True

    def _announce(self, error: sqlite3.Error) -> None:
        if self._failure is None:
            cause = _CAUSES.get(files.result_code(error), f"the disk is full or failing ({error})")
            if files.is_damage(error):
                cause = str(files.DamagedJournalError(self._journal.path, error))
            self._failure = f"the journal cannot be written: {cause}; inspection goes on, and events wait in memory"
            log.error("%s", self._failure)
            alarm = Alarm(camera=None, kind="disk", text=self._failure)
            self.submit([Entry.of(alarm)], {})

    def _recover(self, error: sqlite3.Error) -> None:
        self._journal.release_reserve()
        with suppress(sqlite3.Error, InspectorError):
            self._journal.checkpoint()
        with suppress(sqlite3.Error, InspectorError):
            while files.result_code(error) == sqlite3.SQLITE_FULL and self._journal.make_room():
                pass
        time.sleep(_RETRY_SECONDS)
