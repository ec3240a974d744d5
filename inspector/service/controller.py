"""The commands that change the line's roll, article, models, set-up, pause and teaching."""

import logging
import threading
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from inspector.calibration.mapping import Calibration
from inspector.errors import InspectorError
from inspector.feed import commands
from inspector.feed.messages import Alarm, SettingsEvent
from inspector.feed.server.responder import NotJournalledError
from inspector.feed.setup import Step
from inspector.service import losses
from inspector.service.articles import Articles, Choice
from inspector.service.calibrating import Calibrating, describe_scales
from inspector.service.logs import log
from inspector.service.model_changes import ReadSettings, articles_after
from inspector.service.reviewer import Reviewer
from inspector.service.running_line import ACK_SECONDS, RunningLine
from inspector.service.setting_up import describe_camera, with_camera_settings
from inspector.service.supervisor import CameraSupervisor
from inspector.service.teaching import Teaching

COMMIT_SECONDS = 4.0  # less than a client waits by default
_UNFIT_ADVICE = f"{losses.UNFIT}; teach it again, or choose it again to undo that"


class LineController:
    """Carries out commands one at a time. Each returns once every running camera has acknowledged it."""

    def __init__(self, line: RunningLine, reviewer: Reviewer, read_settings: ReadSettings) -> None:
        self._line, self._reviewer, self._read_settings = line, reviewer, read_settings
        self._rolls, self._cameras, self._feed, self._changed = line.rolls, line.cameras, line.feed, line.changed
        self._teaching_failed: str | None = None
        self._calibration_failed: str | None = None
        self._commanding = threading.Lock()
        self._replaced_files: tuple[str, ...] = ()

    def describe(self) -> commands.LineState:
        articles, teaching = self._line.articles, self._line.teaching
        return commands.LineState(
            roll=self._rolls.current.id if self._rolls.current else None,
            article=articles.choice.article,
            articles=articles.names,
            sensitivity=articles.sensitivity,
            sensitivities=articles.sensitivities(articles.choice),
            models=articles.models,
            earlier_models=len(articles.history.versions[:-1]),
            replaced_files=self._replaced_files,
            paused=self._line.paused,
            teaching=teaching and teaching.article,
            teaching_failed=self._teaching_failed,
            cameras=tuple(self._cameras),
            labels=tuple(sorted({label for camera in self._cameras.values() for label in camera.labels})),
            setup={name: describe_camera(articles, camera, teaching) for name, camera in self._cameras.items()},
            trial=self._line.trial.describe(articles),
            scales=describe_scales(self._cameras),
            calibrating=self._line.calibrating.describe() if self._line.calibrating else None,
            calibration_failed=self._calibration_failed,
        )

    def execute(self, payload: dict[str, Any]) -> dict[str, Any]:
        command = commands.COMMAND.validate_python(payload)
        with self._commanding:
            with self._changed:
                self._changed.wait_for(lambda: self._line.takes_commands is not None, ACK_SECONDS)
            if not isinstance(command, commands.Describe):
                self._carry_out(command)
                log("command", **command.model_dump())
            self._note_replaced_files()
            with self._changed:
                state = self.describe()
        if not isinstance(command, commands.Describe) and (not self._feed.flush(COMMIT_SECONDS) or self._feed.fault):
            raise NotJournalledError(
                f"{command.action} took effect, but a restart may undo it: "
                f"{self._feed.fault or 'the disk of the journal is slow'}"
            )
        return state.model_dump(mode="json")

    def _carry_out(self, command: commands.Command) -> None:
        """Files are read and written without the cameras' lock, so that no verdict waits for the disk."""
        line = self._line
        with self._changed:
            line.refuse_unless_running()
            if isinstance(command, commands.LineChange):
                self._check_expected(command)
            if not isinstance(command, commands.ModelChange | commands.ReviewDefect | commands.MarkMiss):
                self._dispatch(command)
                return
        if isinstance(command, commands.ReviewDefect):
            self._reviewer.review(command)
            line.trial.note(command)
        elif isinstance(command, commands.MarkMiss):
            self._reviewer.mark(command)
        else:
            self._refuse_unless_taught()
            articles = articles_after(command, line.articles, self._read_settings)
            with self._changed:
                line.refuse_unless_running()
                self._change_models(articles, command)

    def _dispatch(self, command: commands.Command) -> None:
        line, choice = self._line, self._line.articles.choice
        match command:
            case commands.StartRoll(roll=roll, article=article):
                self._start_roll(roll, article)
            case commands.EndRoll():
                if self._rolls.current is None:
                    raise InspectorError("no roll is open")
                with line.between_frames(choice):
                    self._rolls.end()
            case commands.ChangeArticle(article=article):
                self._choose(Choice(article=article))
            case commands.SetSensitivity(sensitivity=sensitivity):
                self._tune(choice.model_copy(update={"sensitivity": sensitivity, "step": 0.0}))
            case commands.StepSensitivity(by=by):
                self._tune(choice.model_copy(update={"step": choice.step + by}))
            case commands.Pause():
                line.refuse_while_teaching()
                line.set_mode(paused=True)
            case commands.Resume():
                line.set_mode(paused=False)
            case commands.Teach():
                self._teach(command)
            case commands.SetCamera(camera=camera, settings=settings, done=done):
                self._set_camera(camera, {str(key): value for key, value in settings.items()}, done)
            case commands.Calibrate():
                self._calibrate(command)
            case commands.EndTrial(accept=accept):
                self._end_trial(accept)

    def _check_expected(self, command: commands.LineChange) -> None:
        state = self.describe()
        for name, expected in command.expect.items():
            if (actual := getattr(state, name)) != expected:
                now = f"the {name} is {actual!r}" if actual else f"there is no {name}"
                raise InspectorError(f"nothing was done, since the line has changed: {now}")

    def _refuse_unless_taught(self) -> None:
        """Refuse while the article is being taught, or was taught with another picture."""
        self._line.refuse_while_teaching()
        if any(camera.config.unfit for camera in self._cameras.values()):
            raise InspectorError(_UNFIT_ADVICE)

    def _change_models(self, articles: Articles, command: commands.ModelChange) -> None:
        """Have every camera load its new files while it inspects on, and then change them all."""
        articles.check(articles.choice)
        trial = not (isinstance(command, commands.Rollback) or command.force)
        for name, camera in self._cameras.items():
            is_new = articles.models.get(name) != self._line.articles.models.get(name)
            if trial and is_new and isinstance(command, commands.Deploy) and camera.phase != "running":
                raise InspectorError(f"{name} is not running, so the model cannot be tried; wait, or use --force")
        self._line.adopt(articles, partial(CameraSupervisor.prepare, trial=trial))
        self._line.announce_article(cause=command.action)

    def _note_replaced_files(self) -> None:
        known, self._replaced_files = self._replaced_files, self._line.articles.replaced_files()
        texts = (commands.replaced_notice(path) for path in self._replaced_files if path not in known)
        if self._line.takes_commands:
            self._feed.submit(Alarm(camera=None, kind="model", text=text) for text in texts)

    def _tune(self, choice: Choice) -> None:
        if not self._line.articles.sensitivities(choice):
            raise InspectorError("the sensitivity has no effect without a model")
        self._choose(choice)

    def _choose(self, choice: Choice) -> None:
        line = self._line
        line.refuse_while_teaching()
        line.articles.check(choice)
        line.send_or_revert(choice, CameraSupervisor.configure)
        earlier, line.articles.choice = line.articles.choice, choice
        line.announce_article()
        line.note_article_change(earlier.article)

    def _start_roll(self, roll: str | None, article: str | None) -> None:
        self._rolls.check_new(roll)
        self._line.refuse_while_calibrating()
        line, choice = self._line, self._line.articles.choice
        if article not in (None, choice.article):
            choice = Choice(article=article)
            line.refuse_while_teaching()
            line.articles.check(choice)
            line.send_or_revert(choice, CameraSupervisor.prepare)
        with line.between_frames(choice):
            if choice != line.articles.choice:
                line.articles.choice = choice
                line.announce_article()
            self._rolls.start(roll, choice.article, line.articles.grading)

    def _set_camera(self, name: str, changes: Mapping[str, Any], done: Step | None = None) -> None:
        """Change keys of a camera's picture or geometry, and note a step as done."""
        if (camera := self._cameras.get(name)) is None:
            raise InspectorError(f"there is no camera {name!r}; there are: {', '.join(self._cameras)}")
        line, articles, was_unfit = self._line, self._line.articles, camera.config.unfit
        if changes:
            self._refuse_unless_free(camera)
            articles = with_camera_settings(articles, camera, changes)
        line.adopt(articles.with_setup(articles.setup.with_done(name, done)) if done else articles)
        line.announce_article(cause="set-camera")
        if camera.config.unfit and not was_unfit:
            self._feed.submit([Alarm(camera=name, kind="model", text=f"nothing is inspected, since {_UNFIT_ADVICE}")])

    def _refuse_unless_free(self, camera: CameraSupervisor) -> None:
        self._line.refuse_while_teaching()
        if roll := self._rolls.current:
            raise InspectorError(f"the roll {roll.id!r} is open; end it before you change the set-up")
        if camera.phase != "running":
            raise InspectorError(f"{camera.name} is not running; wait until it is")

    def _calibrate(self, command: commands.Calibrate) -> None:
        calibrating = Calibrating.of(command, self._cameras)
        self._refuse_unless_free(calibrating.camera)
        self._calibration_failed = None
        if command.forget:
            self._use_calibration(calibrating.camera, None)
            return
        threading.Thread(target=self._await_calibration, args=(calibrating, self._line.paused), daemon=True).start()
        self._line.set_mode(paused=False, calibrating=calibrating)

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
                self._calibration_failed = str(error)
                log(text := f"the calibration failed, and the scale stays as it was: {error}", logging.ERROR)
                self._feed.submit([Alarm(camera=camera.name, kind="camera", text=text)])
            line.set_mode(paused=was_paused)

    def _use_calibration(self, camera: CameraSupervisor, calibration: Calibration | None) -> None:
        changes = {"calibration": calibration and calibration.model_dump(mode="json")}
        articles = with_camera_settings(self._line.articles, camera, changes)
        self._line.adopt(
            articles.with_setup(articles.setup.with_done(camera.name, "scale")) if calibration else articles
        )
        self._feed.submit([SettingsEvent(camera=camera.name, changes=changes)], progress=self._line.articles.progress())

    def _end_trial(self, accept: bool) -> None:
        line = self._line
        if accept:
            self._refuse_unless_taught()
            if not line.articles.models:
                raise InspectorError("there is no model to try; teach an article first")
            line.articles = line.articles.with_accepted_trial()
        line.announce_article(cause="end-trial")

    def _teach(self, command: commands.Teach) -> None:
        self._line.refuse_while_teaching()
        teaching = Teaching.of(command, self._line.articles, self._cameras)
        self._teaching_failed = None
        threading.Thread(target=self._await_teaching, args=(teaching,), daemon=True).start()
        self._line.set_mode(paused=False, teaching=teaching)

    def _await_teaching(self, teaching: Teaching) -> None:
        line = self._line
        with self._changed:
            self._changed.wait_for(lambda: line.teaching is not teaching or teaching.is_over)
        with self._commanding, self._changed, suppress(InspectorError):
            if line.teaching is not teaching or not line.takes_commands:
                return
            self._teaching_failed = teaching.failure or self._take_taught(teaching)
            if self._teaching_failed:
                text = f"teaching {teaching.article!r} failed, and the article stays as it was: {self._teaching_failed}"
                log(text, logging.ERROR)
                self._feed.submit([Alarm(camera=None, kind="teaching", text=text)])
            line.set_mode(paused=False)

    def _take_taught(self, teaching: Teaching) -> str | None:
        """Change to the new article, or say why that failed. Inspection with it starts once the mode is set."""
        line, earlier = self._line, self._line.articles.choice.article
        try:
            line.adopt(line.articles.with_taught(teaching.article, teaching.models, teaching.lessons))
        except InspectorError as error:
            return str(error)
        line.announce_article()
        line.note_article_change(earlier)
        log("taught", article=teaching.article)
        return None
