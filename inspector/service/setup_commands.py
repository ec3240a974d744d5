"""The commands that set a line up: a camera's keys, calibrating, teaching and the trial."""

import logging
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from inspector.calibration.mapping import Calibration
from inspector.errors import InspectorError
from inspector.feed import commands
from inspector.feed.messages import Alarm, SettingsEvent
from inspector.feed.setup import Step
from inspector.service.calibrating import Calibrating
from inspector.service.logs import log
from inspector.service.running_line import MODE_KEY, UNFIT_ADVICE, RunningLine, SavedMode
from inspector.service.setting_up import with_camera_settings
from inspector.service.supervisor import CameraSupervisor, camera_named
from inspector.service.teaching import Teaching

GIVEN_UP = "it was given up"
INTERRUPTED = "the service stopped before it was over"


class SetupCommands:
    """Call its methods with the cameras' lock held. A calibration or a teaching ends later, under `commanding`."""

    def __init__(self, line: RunningLine, commanding: threading.Lock) -> None:
        self._line, self._commanding = line, commanding
        self._cameras, self._feed, self._changed = line.cameras, line.feed, line.changed
        self.teaching_failed: str | None = None
        self.calibration_failed: str | None = None

    def recover(self, progress: dict[str, dict[str, Any]]) -> None:
        """Say what an earlier run left unfinished, since the model or scale from before would pass for its result."""
        saved = SavedMode.model_validate(progress.get(MODE_KEY, {}))
        if saved.teaching:
            self._fail_teaching(saved.teaching, INTERRUPTED)
        if saved.calibrating:
            self._fail_calibration(saved.calibrating, INTERRUPTED)
        self._feed.submit(progress={MODE_KEY: {}})
        for camera, device in self._line.articles.other_devices.items():
            text = f"the scale, motion and position were set up for {device}, and are not used; set this camera up"
            log(text, logging.WARNING, camera=camera)
            self._feed.submit([Alarm(camera=camera, kind="camera", text=text)])

    def give_up(self) -> None:
        """Tell whoever waits for the teaching or calibration in hand that it will have no result."""
        if self._line.teaching:
            self.teaching_failed = GIVEN_UP
        if self._line.calibrating:
            self.calibration_failed = GIVEN_UP

    def set_camera(self, name: str, changes: Mapping[str, Any], done: Step | None = None) -> None:
        """Change keys of a camera's picture or geometry, and note a step as done."""
        camera = camera_named(self._cameras, name)
        line, articles, was_unfit = self._line, self._line.articles, camera.config.unfit
        if changes:
            self._refuse_unless_free(camera)
            articles = with_camera_settings(articles, camera, changes)
        line.adopt(articles.with_setup(articles.setup.with_done(name, done)) if done else articles)
        if "mm_per_pixel" in changes:
            self.calibration_failed = None
        line.announce_article(cause="set-camera")
        if camera.config.unfit and not was_unfit:
            self._feed.submit([Alarm(camera=name, kind="model", text=f"nothing is inspected, since {UNFIT_ADVICE}")])

    def calibrate(self, command: commands.Calibrate) -> None:
        calibrating = Calibrating.of(command, self._cameras)
        self._refuse_unless_free(calibrating.camera)
        self.calibration_failed = None
        if command.forget:
            self._use_calibration(calibrating.camera, None)
            return
        threading.Thread(target=self._await_calibration, args=(calibrating, self._line.paused), daemon=True).start()
        self._line.set_mode(paused=False, calibrating=calibrating)

    def teach(self, command: commands.Teach) -> None:
        self._line.refuse_while_teaching()
        teaching = Teaching.of(command, self._line.articles, self._cameras)
        self.teaching_failed = None
        threading.Thread(target=self._await_teaching, args=(teaching,), daemon=True).start()
        self._line.set_mode(paused=False, teaching=teaching)

    def end_trial(self, accept: bool) -> None:
        line = self._line
        if accept:
            line.refuse_unless_taught()
            if not line.articles.models:
                raise InspectorError("there is no model to try; teach an article first")
            line.articles = line.articles.with_accepted_trial()
        line.announce_article(cause="end-trial")

    def _refuse_unless_free(self, camera: CameraSupervisor) -> None:
        self._line.refuse_while_teaching()
        if roll := self._line.rolls.current:
            raise InspectorError(f"the roll {roll.id!r} is open; end it before you change the set-up")
        if camera.phase != "running":
            raise InspectorError(f"{camera.name} is not running; wait until it is")

    def _await_calibration(self, calibrating: Calibrating, was_paused: bool) -> None:
        line, camera = self._line, calibrating.camera
        with self._changed:
            self._changed.wait_for(
                lambda: line.calibrating is not calibrating or calibrating.result or calibrating.failure
            )
        with self._commanding, self._changed, suppress(InspectorError):
            if line.calibrating is not calibrating or not line.takes_commands:
                return
            try:
                if calibrating.result is None:
                    raise InspectorError(calibrating.failure or f"{camera.name} was started again")
                self._use_calibration(camera, calibrating.result)
            except InspectorError as error:
                self._fail_calibration(camera.name, str(error))
            line.set_mode(paused=was_paused)

    def _use_calibration(self, camera: CameraSupervisor, calibration: Calibration | None) -> None:
        line, changes = self._line, {"calibration": calibration and calibration.model_dump(mode="json")}
        articles = with_camera_settings(line.articles, camera, changes)
        line.adopt(articles.with_setup(articles.setup.with_done(camera.name, "scale")) if calibration else articles)
        progress = {**line.articles.progress(), MODE_KEY: {}}
        self._feed.submit([SettingsEvent(camera=camera.name, changes=changes)], progress=progress)

    def _fail_calibration(self, camera: str, reason: str) -> None:
        self.calibration_failed = reason
        log(text := f"the calibration failed, and the scale stays as it was: {reason}", logging.ERROR)
        self._feed.submit([Alarm(camera=camera, kind="camera", text=text)])

    def _await_teaching(self, teaching: Teaching) -> None:
        line = self._line
        with self._changed:
            self._changed.wait_for(lambda: line.teaching is not teaching or teaching.is_over)
        with self._commanding, self._changed, suppress(InspectorError):
            if line.teaching is not teaching or not line.takes_commands:
                return
            if failure := teaching.failure or self._take_taught(teaching):
                self._fail_teaching(teaching.article, failure)
            line.set_mode(paused=False)

    def _take_taught(self, teaching: Teaching) -> str | None:
        """Change to the new article, or say why that failed. Inspection with it starts once the mode is set."""
        line, earlier = self._line, self._line.articles.in_force
        try:
            line.adopt(line.articles.with_taught(teaching.article, teaching.models, teaching.learnt))
        except InspectorError as error:
            return str(error)
        line.announce_article()
        self._feed.submit(progress={MODE_KEY: {}})
        line.note_article_change(earlier)
        log("taught", article=teaching.article)
        return None

    def _fail_teaching(self, article: str, reason: str) -> None:
        self.teaching_failed = reason
        log(text := f"teaching {article!r} failed, and the article stays as it was: {reason}", logging.ERROR)
        self._feed.submit([Alarm(camera=None, kind="teaching", text=text)])
