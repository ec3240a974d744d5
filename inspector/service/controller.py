"""The commands that change the line's roll, article, models and pause. Those of the set-up are handed on."""

import threading
from functools import partial
from typing import Any

from inspector.errors import InspectorError
from inspector.feed import commands
from inspector.feed.messages import Alarm
from inspector.feed.server.responder import NotJournalledError
from inspector.service.articles import Articles, Choice
from inspector.service.calibrating import describe_scales
from inspector.service.logs import log
from inspector.service.model_changes import ReadSettings, articles_after
from inspector.service.reviewer import Reviewer
from inspector.service.running_line import ACK_SECONDS, RunningLine
from inspector.service.setting_up import describe_camera
from inspector.service.setup_commands import SetupCommands
from inspector.service.supervisor import CameraSupervisor

COMMIT_SECONDS = 4.0  # less than a client waits by default


class LineController:
    """Carries out commands one at a time. Each returns once every running camera has acknowledged it."""

    def __init__(self, line: RunningLine, reviewer: Reviewer, read_settings: ReadSettings) -> None:
        self._line, self._reviewer, self._read_settings = line, reviewer, read_settings
        self._rolls, self._cameras, self._feed, self._changed = line.rolls, line.cameras, line.feed, line.changed
        self._commanding = threading.Lock()
        self.setup = SetupCommands(line, self._commanding)
        self._replaced_files: tuple[str, ...] = ()

    def describe(self) -> commands.LineState:
        articles, teaching = self._line.articles, self._line.teaching
        return commands.LineState(
            roll=self._rolls.current.id if self._rolls.current else None,
            roll_started=self._rolls.started,
            article=articles.choice.article,
            articles=articles.names,
            sensitivity=articles.sensitivity,
            sensitivities=articles.sensitivities(articles.choice),
            models=articles.models,
            earlier_models=len(articles.history.versions[:-1]),
            replaced_files=self._replaced_files,
            paused=self._line.paused,
            teaching=teaching and teaching.article,
            teaching_failed=self.setup.teaching_failed,
            cameras=tuple(self._cameras),
            labels=tuple(sorted({label for camera in self._cameras.values() for label in camera.labels})),
            setup={name: describe_camera(articles, camera, teaching) for name, camera in self._cameras.items()},
            trial=self._line.trial.describe(articles),
            scales=describe_scales(self._cameras),
            calibrating=self._line.calibrating.describe() if self._line.calibrating else None,
            calibration_failed=self.setup.calibration_failed,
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
            self._rolls.regrade(self._reviewer.review(command).roll)
            line.trial.note(command)
        elif isinstance(command, commands.MarkMiss):
            self._rolls.regrade(self._reviewer.mark(command).roll)
        else:
            line.refuse_unless_taught()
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
                self.setup.give_up()
                line.set_mode(paused=False)
            case commands.Teach():
                self.setup.teach(command)
            case commands.SetCamera(camera=camera, settings=settings, done=done):
                self.setup.set_camera(camera, {str(key): value for key, value in settings.items()}, done)
            case commands.Calibrate():
                self.setup.calibrate(command)
            case commands.EndTrial(accept=accept):
                self.setup.end_trial(accept)

    def _check_expected(self, command: commands.LineChange) -> None:
        state = self.describe()
        for name, expected in command.expect.items():
            if (actual := getattr(state, name)) != expected:
                now = f"the {name} is {actual!r}" if actual else f"there is no {name}"
                if name == "roll_started":
                    now = f"another pass of {state.roll!r} has started" if state.roll else "there is no roll"
                raise InspectorError(f"nothing was done, since the line has changed: {now}")

    def _change_models(self, articles: Articles, command: commands.ModelChange) -> None:
        """Have every camera load its new files while it inspects on, and then change them all."""
        articles.check(articles.choice)
        trial = not (isinstance(command, commands.Rollback) or command.force)
        for name, camera in self._cameras.items():
            is_new = articles.models.get(name) != self._line.articles.models.get(name)
            if trial and is_new and isinstance(command, commands.Deploy) and camera.phase != "running":
                raise InspectorError(f"{name} is not running, so the model cannot be tried; wait, or use --force")
        earlier = self._line.articles.in_force
        self._line.adopt(articles, partial(CameraSupervisor.prepare, trial=trial))
        self._line.announce_article(cause=command.action)
        self._line.note_article_change(earlier)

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
        earlier, line.articles.choice = line.articles.in_force, choice
        line.announce_article()
        line.note_article_change(earlier)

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
