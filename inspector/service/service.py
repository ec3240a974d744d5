"""The service's main loop: starts the cameras, ticks them, publishes the status, and shuts down."""

import logging
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Self

from inspector import folders
from inspector.errors import InspectorError
from inspector.feed.requests import FrameQuery
from inspector.feed.server.feed import FeedServer
from inspector.feed.server.responder import Handlers
from inspector.feed.settings import MEGABYTE
from inspector.reviews.deciding import store_journalled_reviews
from inspector.service.articles import Articles, Choice
from inspector.service.controller import LineController
from inspector.service.health import CameraHealth
from inspector.service.logs import log
from inspector.service.model_changes import ReadSettings
from inspector.service.process import CameraProcess
from inspector.service.protocol import Storage, WorkerSetup
from inspector.service.reviewer import Reviewer
from inspector.service.rolls import Rolls
from inspector.service.running_line import RunningLine
from inspector.service.supervisor import CameraSupervisor
from inspector.service.watchdog import TICK_SECONDS
from inspector.settings.line import LineSettings
from inspector.tracking.edge_pairs import EdgePairs

SLOW_CAMERA_SECONDS = 10.0  # how long the cameras that are ready wait for one that is not
PICTURE_SECONDS = 2.0
LAST_EVENTS_SECONDS = 0.5  # for subscribers to fetch the last events of a service that was told to stop


class Service:
    """Making one takes the state folder and ports. Entering it starts the cameras' processes. Use it on one thread."""

    def __init__(
        self, settings: LineSettings, stop_requests: list[int] | None = None, read_settings: ReadSettings | None = None
    ) -> None:
        self._settings = settings
        self._changed = threading.Condition()
        self.begun = threading.Event()
        self._stop_requests = [] if stop_requests is None else stop_requests  # each entry counts as a call of `stop`
        self._status_at = 0.0
        self._metrics: str | None = None
        with ExitStack() as opened:
            self.feed = opened.enter_context(FeedServer(settings.state, settings.feed, settings.limits))
            try:
                store_journalled_reviews(self.feed.journal)
            except InspectorError as error:  # inspection matters more, and the next start tries again
                log(str(error), logging.ERROR)
            self._progress = self.feed.journal.progress()
            articles = Articles(settings, self._progress)
            pairs = EdgePairs() if len(settings.cameras) > 1 else None
            self.cameras = {
                name: CameraSupervisor(
                    name, self._setup(name, articles), self.feed, self._changed, CameraProcess, pairs
                )
                for name in settings.cameras
            }
            opened.callback(self._kill_cameras)
            self.rolls = Rolls(self.cameras, self.feed)
            opened.callback(self.rolls.close)
            self._reviewer = Reviewer(self.cameras, self.feed, self._changed)
            self._line = RunningLine(articles, self.rolls, self.cameras, self.feed, self._changed)
            self._controller = LineController(self._line, self._reviewer, read_settings or (lambda: settings))
            self._health = {name: CameraHealth(camera) for name, camera in self.cameras.items()}
            if settings.metrics:
                from inspector.service.metrics import serve_metrics

                serving = serve_metrics(settings.metrics, self.cameras, self.feed, self._changed)
                self._metrics = opened.enter_context(serving)
            self._opened = opened.pop_all()

    def __enter__(self) -> Self:
        with self._changed:
            for camera in self.cameras.values():
                camera.launch()
        return self

    def __exit__(self, *exception: object) -> None:
        with self._changed:
            self._line.takes_commands = False
            self._changed.notify_all()
        self._opened.close()

    def stop(self) -> None:
        """Drain and end; asked twice, do not drain. Any thread or signal handler may call it."""
        self._stop_requests.append(0)

    def run(self) -> bool:
        """Work until every source has ended, or until `stop`.

        Return False if a finite source was not all inspected, or if the journal lacks events or is damaged.
        """
        sys.setswitchinterval(0.001)  # a verdict must not wait long behind a replay or a roll's grading
        with self._changed:
            self._publish_status()
        self.feed.start(Handlers(picture=self._picture, command=self._command))
        with self._changed:
            if not self._await_cameras():
                self._close_feed(LAST_EVENTS_SECONDS)
                return True
            self._begin()
            self._work_until(lambda: bool(self._stop_requests or self._all_ended() or self._refusal()))
            stopped, refusal = not self._all_ended(), self._refusal()
            self._finish()
        if refusal:
            raise InspectorError(refusal)
        self.rolls.close()
        self._close_feed(LAST_EVENTS_SECONDS if stopped else self._settings.catch_up_seconds)
        complete = stopped or not any(camera.missed_frames for camera in self.cameras.values())
        return complete and self.feed.flush(LAST_EVENTS_SECONDS) and not self.feed.fault

    def _setup(self, name: str, articles: Articles) -> WorkerSetup:
        settings = self._settings
        cameras, limits = settings.cameras, settings.limits
        storage = Storage(
            settings.folder(folders.RECORDINGS, name),
            int(limits.recordings_mb * MEGABYTE / max(1, sum(camera.record for camera in cameras.values()))),
            settings.folder(folders.SAMPLES, name),
            int(limits.samples_mb * MEGABYTE / len(cameras)),
            limits.sample_seconds,
            settings.folder(folders.FRAMES, name),
            int(limits.frames_mb * MEGABYTE / len(cameras)),
            int(limits.recent_mb * MEGABYTE / len(cameras)),
            limits.recent_seconds,
        )
        config = articles.config(articles.choice, name)
        others = (articles.recipe(Choice(article=a), name) for a in settings.articles if a != config.article)
        return WorkerSetup(cameras[name], config, storage, other_recipes=tuple(dict.fromkeys(others)))

    def _await_cameras(self) -> bool:
        """Wait for the cameras to open; one absent among several may come later. Return False if stopped first."""
        cameras = self.cameras.values()

        def is_over() -> bool:
            return bool(self._stop_requests or self._refusal()) or all(camera.phase != "starting" for camera in cameras)

        self._work_until(lambda: is_over() or any(camera.phase == "ready" for camera in cameras))
        deadline = time.monotonic() + SLOW_CAMERA_SECONDS
        self._work_until(lambda: is_over() or time.monotonic() > deadline)
        if refusal := self._refusal(even_if_absent=all(camera.failure for camera in cameras)):
            raise InspectorError(refusal)
        for camera in cameras:
            if camera.ready and not (camera.ready.live or camera.ready.endless or self._line.articles.choice.article):
                raise InspectorError("give a model (-m), a classifier (--classifier) or both")
        return not self._stop_requests

    def _refusal(self, even_if_absent: bool = False) -> str | None:
        for name, camera in self.cameras.items():
            if error := camera.failure.error if even_if_absent and camera.failure else camera.refusal:
                return f"{name}: {error}" if len(self.cameras) > 1 else error
        return None

    def _begin(self) -> None:
        articles, cameras = self._line.articles, self.cameras.values()
        pids = {camera.name: camera.pid for camera in cameras}
        state = str(self._settings.state)
        log(
            "started",
            feed=self.feed.endpoint,
            state=state,
            article=articles.choice.article,
            models={camera: f"{model.name} {model.hash}" for camera, model in articles.models.items()},
            metrics=self._metrics,
            cameras=pids,
        )
        if articles.choice.article is None:
            page = f"`run --console`, or `inspector console --state {state}`"
            log(f"there is no model, so no frame is inspected; teach one on the page of {page}", logging.WARNING)
        self.rolls.recover(self._progress)
        self._line.announce_article()
        self._line.note_article_change(articles.before_start)
        self._controller.setup.recover(self._progress)
        if self.rolls.current is None and all(camera.is_finite for camera in cameras):
            source = ", ".join(camera.settings.source for camera in cameras)
            self.rolls.start(None, articles.choice.article, articles.grading, source)
        for camera in cameras:
            camera.journal.neighbours = [other.journal for other in cameras if other is not camera]
            camera.begin()
        self._line.takes_commands = True
        self.begun.set()
        self._changed.notify_all()
        self._publish_status()

    def _finish(self) -> None:
        self._line.takes_commands = False
        self._changed.notify_all()
        for camera in self.cameras.values():
            camera.stop()
        self._work_until(lambda: len(self._stop_requests) > 1 or self._all_ended())
        self._kill_cameras()
        self._work_until(self._all_ended)
        if not any(camera.journal.progress.roll for camera in self.cameras.values()):
            self.rolls.end()
        self._publish_status()

    def _close_feed(self, catch_up: float) -> None:
        """Serve replays for as long as subscribers need them, but only briefly once told to stop."""
        ending = threading.Thread(target=self.feed.end, args=[catch_up], name="closing feed", daemon=True)
        ending.start()
        while ending.is_alive() and not self._stop_requests:
            ending.join(TICK_SECONDS)
        ending.join(2 * LAST_EVENTS_SECONDS)

    def _work_until(self, done: Callable[[], bool]) -> None:
        while not self._changed.wait_for(done, TICK_SECONDS):
            for camera in self.cameras.values():
                camera.tick()
            if time.monotonic() >= self._status_at:
                self._status_at = max(self._status_at + 1, time.monotonic() + 0.5)
                for name, camera in self.cameras.items():
                    if self._line.takes_commands and camera.phase != "ended":
                        camera.journal.save()
                    self._health[name].update()
                self._publish_status()

    def _all_ended(self) -> bool:
        return all(camera.phase == "ended" for camera in self.cameras.values())

    def _kill_cameras(self) -> None:
        for camera in self.cameras.values():
            camera.kill()

    def _publish_status(self) -> None:
        faults = [f"{name}: {fault}" for name, health in self._health.items() if (fault := health.fault)]
        if self.feed.disk_is_full and not self.feed.fault:  # the feed adds its own fault, which names the cause
            faults.append("the disk is full")
        self.feed.publish_status(
            healthy=not faults,
            faults=faults,
            roll=self.rolls.current.id if self.rolls.current else None,
            article=self._line.articles.choice.article,
            cameras={name: health.status() for name, health in self._health.items()},
        )

    def _picture(self, name: str, options: dict[str, Any]) -> tuple[dict[str, Any], bytes] | None:
        if "kept" in options:
            return self._reviewer.picture(name, FrameQuery.model_validate(options["kept"]))
        with self._changed:
            camera = self.cameras.get(name)
            if camera is None or not camera.ask_for_preview():
                return None
            picture = self._changed.wait_for(lambda: camera.preview, PICTURE_SECONDS)
        if picture and picture.error:
            raise InspectorError(f"the picture cannot be drawn: {picture.error}")
        return (picture.facts, picture.jpeg) if picture and picture.facts else None

    def _command(self, payload: dict[str, Any]) -> dict[str, Any]:
        try:
            return self._controller.execute(payload)
        finally:
            with self._changed:
                self._publish_status()  # whoever gave the command sees its effect at once
