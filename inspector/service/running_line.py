"""What is in force on the line, and how a change reaches every camera."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel

from inspector.errors import InspectorError
from inspector.feed.messages import Alarm, SettingsEvent
from inspector.feed.server.feed import FeedServer
from inspector.service import losses
from inspector.service.articles import Articles, Choice, InForce
from inspector.service.calibrating import Calibrating
from inspector.service.protocol import WorkerConfig
from inspector.service.rolls import Rolls
from inspector.service.setting_up import TrialCounts
from inspector.service.supervisor import CameraSupervisor
from inspector.service.teaching import Teaching

ACK_SECONDS = 60.0  # long enough to open a camera again
CUT_SECONDS = 2.0  # for the frames that were taken before a roll ends; far more than they may wait in a queue
MODE_KEY = "mode"
UNFIT_ADVICE = f"{losses.UNFIT}; teach it again, or choose it again to undo that"

Send = Callable[[CameraSupervisor, WorkerConfig], None]


class SavedMode(BaseModel):
    """What is going on, so that the next run can say that it did not end."""

    teaching: str | None = None  # the article
    calibrating: str | None = None  # the camera


@dataclass
class RunningLine:
    """Call its methods with `changed` held. Each returns once every running camera has acknowledged the change."""

    articles: Articles
    rolls: Rolls
    cameras: Mapping[str, CameraSupervisor]
    feed: FeedServer
    changed: threading.Condition

    def __post_init__(self) -> None:
        self.paused = False
        self.teaching: Teaching | None = None
        self.calibrating: Calibrating | None = None
        self.trial = TrialCounts(self.cameras)
        self.takes_commands: bool | None = None  # None while the service starts

    def adopt(self, articles: Articles, *preparations: Send) -> None:
        """Bring these articles into force on every camera, or on none."""
        earlier, self.articles = self.articles, articles
        try:
            for send in (*preparations, CameraSupervisor.configure):
                self._configure(articles.choice, send)
        except InspectorError:
            self.articles = earlier
            with suppress(InspectorError):
                self._configure(earlier.choice)
            raise

    def send_or_revert(self, choice: Choice, send: Send) -> None:
        try:
            self._configure(choice, send)
        except InspectorError:
            with suppress(InspectorError):
                self._configure(self.articles.choice)
            raise

    def set_mode(
        self, *, paused: bool, teaching: Teaching | None = None, calibrating: Calibrating | None = None
    ) -> None:
        mode = SavedMode(teaching=teaching and teaching.article, calibrating=calibrating and calibrating.camera.name)
        changes: dict[str, Any] = {"paused": paused}
        changes |= {"teaching": mode.teaching} if teaching is not self.teaching else {}
        changes |= {"calibrating": mode.calibrating} if calibrating is not self.calibrating else {}
        self.paused, self.teaching, self.calibrating = paused, teaching, calibrating
        self.changed.notify_all()
        self.feed.submit(progress={MODE_KEY: mode.model_dump()})
        self._configure(self.articles.choice)
        self.feed.submit([SettingsEvent(camera=None, changes=changes)])

    @contextmanager
    def between_frames(self, choice: Choice) -> Iterator[None]:
        """Run the body after every frame captured so far has been entered, and before any that `choice` inspects."""
        cameras = self.cameras.values()
        try:
            for camera in cameras:
                camera.cut(self._config_for(choice, camera))
            self.changed.wait_for(
                lambda: all(camera.roll_change.is_at_cut or camera.is_stalled for camera in cameras), CUT_SECONDS
            )
            for camera in cameras:
                if not camera.roll_change.is_at_cut:
                    camera.journal.lose_time(losses.LATE)
            if not self.takes_commands:  # the service was told to stop meanwhile, and the cameras have ended
                raise InspectorError("the service is ending")
            yield
        finally:
            for camera in cameras:
                camera.roll_change.cross()

    def announce_article(self, cause: str | None = None) -> None:
        """Journal the article, its models and the set-up. The trial's counts start again."""
        articles, self.trial = self.articles, TrialCounts(self.cameras)
        changes = {
            "article": articles.choice.article,
            "sensitivity": articles.sensitivity,
            "sensitivities": articles.sensitivities(articles.choice),
            "models": {camera: model.hash for camera, model in articles.models.items()},
        }
        changes |= {"cause": cause} if cause else {}
        self.feed.submit([SettingsEvent(camera=None, changes=changes)], progress=articles.progress())

    def note_article_change(self, earlier: InForce) -> None:
        """An open roll's report must show that the article changed, or what it takes for a defect."""
        roll, now = self.rolls.current, self.articles.in_force
        changed = [key for key, value in earlier.settings.items() if now.settings.get(key, value) != value]
        if not roll or (now.article == earlier.article and not changed):
            return
        length = max(camera.journal.length_mm or 0.0 for camera in self.cameras.values())
        place = f" at {length / 1000:,.1f} m" if length else ""
        if now.article == earlier.article:
            text = f"the {', '.join(changed)} of {now.article!r} changed{place}"
        else:
            rules = f"the rules of {roll.article!r}" if roll.article else "the line's rules"
            text = f"changed to {now.article!r}{place}; the whole roll is graded by {rules}"
        self.feed.submit([Alarm(camera=None, kind="article", text=text, roll=roll.id)])

    def refuse_unless_running(self) -> None:
        if not self.takes_commands:
            raise InspectorError(f"the service is {'starting' if self.takes_commands is None else 'ending'}")

    def refuse_unless_taught(self) -> None:
        """Refuse while the article is being taught, or was taught with another picture."""
        self.refuse_while_teaching()
        if any(camera.config.unfit for camera in self.cameras.values()):
            raise InspectorError(UNFIT_ADVICE)

    def refuse_while_teaching(self) -> None:
        if self.teaching:
            article = self.teaching.article
            raise InspectorError(f"the article {article!r} is being taught; wait for it, or give up with resume")
        self.refuse_while_calibrating()

    def refuse_while_calibrating(self) -> None:
        if self.calibrating:
            name = self.calibrating.camera.name
            raise InspectorError(f"the camera {name!r} is being calibrated; wait for it, or give up with resume")

    def _config_for(self, choice: Choice, camera: CameraSupervisor) -> WorkerConfig:
        training = self.teaching.requests[camera.name] if self.teaching else None
        calibrating = self.calibrating.request if self.calibrating and self.calibrating.camera is camera else None
        config = self.articles.config(choice, camera.name)
        return replace(config, paused=self.paused, training=training, calibrating=calibrating)

    def _configure(self, choice: Choice, send: Send = CameraSupervisor.configure) -> None:
        cameras = self.cameras.values()
        for camera in cameras:
            send(camera, self._config_for(choice, camera))
        self.changed.wait_for(lambda: all(camera.ack for camera in cameras) or not self.takes_commands, ACK_SECONDS)
        for camera in cameras:
            if camera.ack is None or camera.ack.error:
                raise InspectorError(f"{camera.name}: {camera.ack.error if camera.ack else 'no answer'}")
