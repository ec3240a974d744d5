"""Follows the feed in a thread, so that the page's questions are answered from memory."""

import logging
import os
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from inspector.console.condition import condition
from inspector.console.roll_cache import RollCache
from inspector.console.views import notice
from inspector.errors import InspectorError
from inspector.feed.client import FeedClient, NoAnswerError, read_page
from inspector.feed.commands import Command, Describe, LineState, ReviewDefect
from inspector.feed.journal import Journal
from inspector.feed.journal.tables import FILE_NAME
from inspector.feed.keys import COMMAND_KEY
from inspector.feed.messages import Alarm, CameraEvent, Event, Gap, Message, RollEvent, SettingsEvent, Status
from inspector.feed.requests import ReplayRequest
from inspector.feed.subscriber import Expired, NewJournal, Subscriber
from inspector.folders import file_stamp
from inspector.reviews.deciding import review_without_service
from inspector.roll.stored import saved_positions

log = logging.getLogger(__name__)

SILENCE_SECONDS = 2.5  # two missed status messages
COMPARED_SECONDS = 3.5  # of status messages, so that a missed frame shows for long enough to be read
ASK_SECONDS = 0.5  # the feed waits meanwhile; it is asked again with the next status
COMMAND_SECONDS = 25.0  # a new article can mean opening the cameras again
BEHIND_EVENTS = 5000  # further behind than this, a grade would be shown from part of the roll
NOTICES = 20


class LineWatch(threading.Thread):
    """While the service is away, the rolls come from the journal in `folder`, its state folder."""

    def __init__(self, feed: Subscriber, client: FeedClient, folder: Path | None) -> None:
        super().__init__(name="console-watch", daemon=True)
        self.client = client
        self._feed, self._folder = feed, folder
        self._stopping = threading.Event()
        self._reviewing = threading.Lock()
        self._line = LineState()
        self._line_is_stale = True
        self._can_command: bool | None = None  # None until the service has said
        self._folder_stamp: object = None  # of the journal's files, if they were read since the service was last heard
        self._heard = 0.0
        self._recent: tuple[Status, ...] = ()
        self._forget(None)

    def _forget(self, journal: str | None) -> None:
        self.cache = RollCache(self._replay)
        self._journal = journal
        self._seq = 0
        self._last_seq: int | None = None  # of the journal, once that is known
        self._missed_events = False
        # Other threads read these and `_recent`, so they are replaced and never changed.
        self._notices: tuple[dict[str, Any], ...] = ()
        self._reasons: dict[str, str] = {}

    def run(self) -> None:
        with self._feed:
            while not self._stopping.is_set():
                try:
                    if delivery := self._feed.receive(timeout=0.2):
                        self._take(delivery.message)
                    elif self._feed.silence > SILENCE_SECONDS and self._has_journal():
                        self._follow_folder()
                except InspectorError as error:
                    log.warning("%s", error)

    def stop(self) -> None:
        self._stopping.set()
        self.join()

    @property
    def connected(self) -> bool:
        recent = self._recent
        return bool(recent) and not recent[-1].ended and time.monotonic() - self._heard < SILENCE_SECONDS

    @property
    def progress(self) -> float | None:
        """The share of the journal that has been read, where that is not nearly all."""
        last_seq = self._last_seq
        if last_seq is None:
            return 0.0
        return self._seq / last_seq if last_seq - self._seq > BEHIND_EVENTS else None

    @property
    def journal_folder(self) -> Path | None:
        """The state folder, if it holds a journal that may be read."""
        return self._folder if self._has_journal() else None

    @contextmanager
    def history(self) -> Iterator[FeedClient | Journal]:
        """Whichever can give past events and crops: the service, or while it is away, the journal's file."""
        if self.connected or not self._has_journal():
            yield self.client
            return
        assert self._folder is not None
        with Journal(self._folder) as journal:
            if journal.id != self._journal:
                raise NoAnswerError(f"{self._folder} holds another journal")
            yield journal

    def command(self, command: Command) -> LineState:
        try:
            self.client.status()  # without a service this fails in seconds, where the command would wait far longer
        except NoAnswerError:
            if not (isinstance(command, ReviewDefect) and self._can_review_in_folder()):
                raise
            assert self._folder is not None
            with self._reviewing:
                review_without_service(self._folder, command)
            return self._line
        return self._send(command, COMMAND_SECONDS)

    def _can_review_in_folder(self) -> bool:
        """It takes the key, as a command does, and leave to write."""
        folder = self._folder
        return bool(folder and os.access(folder / COMMAND_KEY, os.R_OK) and os.access(folder / FILE_NAME, os.W_OK))

    def state(self) -> dict[str, Any]:
        """What the page shows apart from the roll."""
        recent, cache, connected, progress = self._recent, self.cache, self.connected, self.progress
        status = recent[-1] if recent else None
        last_ended = cache.last_ended() if progress is None else None
        return {
            "connected": connected,
            "can_command": self._can_command,
            "can_review": bool(self._can_command) if connected else self._can_review_in_folder(),
            "ended": status is not None and status.ended,
            "heard": status and status.time,
            "condition": condition(recent, connected, self._reasons)._asdict(),
            "line": self._line,
            "cameras": status.cameras if status else {},
            "roll": cache.current() if progress is None else None,
            "last_ended": last_ended and last_ended._asdict(),
            "catching_up": None if self._last_seq is None else progress,
            "notices": self._notices,
        }

    def _send(self, command: Command, timeout: float) -> LineState:
        self._line = LineState.model_validate(self.client.command(command, timeout), extra="ignore")
        return self._line

    def _has_journal(self) -> bool:
        return self._folder is not None and (self._folder / FILE_NAME).is_file()

    def _replay(self, roll: str | None, after: int) -> Iterator[Event]:
        with self.history() as history:
            yield from history.events(roll, after)

    def _follow_folder(self) -> None:
        """Read the journal whenever it has changed: a review, `restore` and `salvage` need no service."""
        assert self._folder is not None
        stamp = [file_stamp(self._folder / name) for name in (FILE_NAME, f"{FILE_NAME}-wal")]
        if stamp == self._folder_stamp:
            return
        self._folder_stamp = stamp
        with Journal(self._folder) as journal:
            span = journal.span()
            if journal.id != self._journal or span.last_seq < self._seq:  # a backup has the id until the next start
                self._forget(journal.id)
            self._last_seq = span.last_seq
            self._missed_events |= span.first_seq > self._seq + 1
            for event in journal.events(after=self._seq):
                if self._stopping.is_set():
                    return
                self._take_event(event)
            self._note_expiry(span.first_seq, journal)
            self.cache.stand_at(saved_positions(journal))

    def _take(self, message: Message) -> None:
        match message:
            case NewJournal():
                self._forget(message.journal)
            case Status() | Event() | Expired() if message.journal != self._journal:
                self._forget(message.journal)
        match message:
            case Status():
                self._take_status(message)
            case Expired():
                self._missed_events = True
                self.cache.expire_before(message.last_seq + 1)
            case Event() if (message.seq or 0) > self._seq:  # earlier ones were read from the folder
                self._take_event(message)

    def _take_status(self, status: Status) -> None:
        earlier = [e for e in self._recent if 0 <= (status.time - e.time).total_seconds() < COMPARED_SECONDS]
        if not earlier or status.uptime_seconds < earlier[-1].uptime_seconds:  # the service may have restarted
            earlier, self._line_is_stale = [], True
        self._recent, self._heard = (*earlier, status), time.monotonic()
        self._last_seq, self._folder_stamp = status.last_seq, None
        if status.roll or any(camera.state != "starting" for camera in status.cameras.values()):
            self.cache.follow(status.roll, status.cameras)  # a service that starts has yet to take up its open roll
        if status.ended:
            return
        is_stale = self._line_is_stale or _changes_without_events(self._line)
        if is_stale or (status.roll, status.article) != (self._line.roll, self._line.article):
            self._describe(status)
        if self._feed.caught_up:
            with suppress(NoAnswerError):
                page = read_page(*self.client.ask(ReplayRequest(after=status.last_seq, limit=1), ASK_SECONDS))
                self._note_expiry(page.span.first_seq, self.client)

    def _describe(self, status: Status) -> None:
        try:
            self._send(Describe(), ASK_SECONDS)
            self._line_is_stale, self._can_command = False, True
        except InspectorError as error:  # without the key, the page still shows what the feed says
            log.debug("%s", error)
            self._can_command = self._can_command if isinstance(error, NoAnswerError) else False
            self._line = self._line.model_copy(update={"roll": status.roll, "article": status.article})

    def _note_expiry(self, first_seq: int, history: FeedClient | Journal) -> None:
        self.cache.expire_before(first_seq)
        if self._missed_events:
            for record in history.rolls():
                self.cache.recall(record)
            self._missed_events = False

    def _take_event(self, event: Event) -> None:
        self._seq = event.seq or self._seq
        match event:
            case SettingsEvent() | RollEvent():
                self._line_is_stale = True
            case Gap(camera=str(camera), reason=reason) | CameraEvent(camera=str(camera), reason=str(reason)):
                self._reasons = self._reasons | {camera: reason}
        match event:
            case CameraEvent(state="lost") | Alarm(roll=None):
                self._notices = tuple(deque((*self._notices, notice(event)), NOTICES))
        self.cache.add(event)


def _changes_without_events(line: LineState) -> bool:
    controls = (control for camera in line.setup.values() for control in camera.controls.values())
    return bool(line.teaching or line.calibrating) or any(control.automatic for control in controls)
