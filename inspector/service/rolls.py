"""Starts and ends rolls on every camera, grades those that have closed, and resumes the roll of an earlier run."""

import itertools
import logging
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from pydantic import BaseModel

from inspector.errors import InspectorError
from inspector.feed.messages import moment
from inspector.feed.server.feed import FeedServer
from inspector.roll.totals import Summary
from inspector.service.camera_journal import CameraJournal, OpenRoll, Progress, progress_key
from inspector.service.logs import log
from inspector.service.supervisor import CameraSupervisor
from inspector.tracking.tracker import default_roll

PROGRESS_KEY = "rolls"
FLUSH_SECONDS = 1.0


class Saved(BaseModel):
    current: OpenRoll | None = None
    started: str | None = None  # when it did, which tells one pass of a roll from the next
    ended: str | None = None  # the roll before, whose grade a crash may have cut short


class Rolls:
    """Call its methods with the cameras' lock held; `regrade` needs only that no other command runs."""

    def __init__(self, cameras: Mapping[str, CameraSupervisor], feed: FeedServer) -> None:
        self.current: OpenRoll | None = None
        self.started: str | None = None
        self.last_summary: Summary | None = None
        self._cameras, self._feed = cameras, feed
        self._grader = ThreadPoolExecutor(1, "grading")
        self._closing = False
        self._reviewed: set[str] = set()  # the rolls that wait to be graded again
        self._names: set[str] = set()  # of this run's rolls, which a failing disk may keep out of the journal

    def recover(self, progress: dict[str, dict[str, Any]]) -> None:
        """Close what an earlier run left open, announce the downtime, and go on with its roll."""
        saved = Saved.model_validate(progress.get(PROGRESS_KEY, {}))
        self.current, self.started = saved.current, saved.started
        self._feed.submit(defect.model_copy(update={"final": True}) for defect in self._feed.journal.open_defects())
        for key in filter(lambda key: key.startswith(progress_key("")), progress):
            name, earlier = key.removeprefix(progress_key("")), Progress.model_validate(progress[key])
            if name in self._cameras:
                self._cameras[name].journal.recover(earlier)
            elif earlier.roll or earlier.downtime:
                removed = CameraJournal(name, earlier.source, earlier.geometry, self._feed)
                removed.recover(earlier)
                removed.close(for_good=True)
        for camera in self._cameras.values():
            if camera.ready:
                camera.journal.use_geometry(camera.ready.geometry)
        if self.current and self.current.source:
            self.end()
        else:
            self._set_on_cameras()
        for roll in dict.fromkeys(filter(None, [*self._feed.journal.ungraded_rolls(), saved.ended])):
            self._grader.submit(self._grade, roll)

    def check_new(self, roll: str | None) -> None:
        if self.current and self.current.id == roll:
            raise InspectorError(f"the roll {roll!r} is open already")

    def start(self, roll: str | None, article: str | None, grading: dict[str, Any], source: str | None = None) -> None:
        if roll is None:
            used = {record.roll for record in self._feed.journal.rolls()} | self._names
            roll = next(name for name in map(default_roll, itertools.count(len(used) + 1)) if name not in used)
        self._names.add(roll)
        self._change(OpenRoll(id=roll, article=article, grading=grading, source=source))

    def end(self) -> None:
        if self.current:
            self._change(None)

    def regrade(self, roll: str | None) -> None:
        """Have a review of a roll that has ended change its closing grade too, which is all that never expires."""
        if roll and roll not in self._reviewed and not (self.current and self.current.id == roll):
            self._reviewed.add(roll)
            with suppress(RuntimeError):  # the service is ending
                self._grader.submit(self._grade, roll)

    def close(self) -> None:
        """Wait for the grades that are being worked out. Call it without the lock."""
        self._closing = True
        self._grader.shutdown()

    def _change(self, roll: OpenRoll | None) -> None:
        ended, self.current = self.current.id if self.current else None, roll
        self.started = moment(time.time()).isoformat() if roll else None
        saved = Saved(current=roll, started=self.started, ended=ended)
        # Saved first: after a crash, each camera's roll is set from it.
        self._feed.submit(progress={PROGRESS_KEY: saved.model_dump(mode="json")})
        self._set_on_cameras()
        if ended:
            self._grader.submit(self._grade, ended)

    def _set_on_cameras(self) -> None:
        for camera in self._cameras.values():
            if camera.phase != "ended":
                camera.journal.set_roll(self.current)
            elif self.current:
                camera.journal.miss_roll(self.current)

    def _grade(self, roll: str) -> None:
        from inspector.roll.summary import closing_events

        self._reviewed.discard(roll)
        try:
            while not self._feed.flush(FLUSH_SECONDS):  # however long the disk is full
                if self._closing and self._feed.fault:
                    raise InspectorError("its events are not in the journal")
            for event in closing_events(roll, self._feed.journal.events(roll=roll)):
                self._feed.submit([event])
                summary = Summary.of(event)
                if event.state == "graded":
                    self.last_summary = summary
                log(event.state, roll=roll, result=summary and summary.grade.result)
        except Exception as error:  # the next start tries again
            log("the roll could not be graded", logging.ERROR, roll=roll, reason=str(error))
