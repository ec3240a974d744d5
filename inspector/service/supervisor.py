"""Keeps one camera going: watches its process, replaces it, and turns what it reports into events."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Literal

from inspector.errors import InspectorError
from inspector.feed.messages import Alarm, CameraEvent
from inspector.feed.server.feed import FeedServer
from inspector.pipeline.verdict import Verdict
from inspector.service import losses, protocol, watchdog
from inspector.service.camera_journal import CameraJournal
from inspector.service.frame_index import FrameIndex
from inspector.service.logs import log
from inspector.service.process import CameraProcess
from inspector.service.roll_change import RollChange
from inspector.tracking.edge_pairs import EdgePairs
from inspector_drivers.controls import Control

MAX_JOURNAL_BACKLOG = 5000  # events that wait for the disk; past it, the reading of a file pauses

Phase = Literal["starting", "ready", "running", "away", "ended"]
Launch = Callable[[str, protocol.WorkerSetup, Callable[[protocol.Report], None]], CameraProcess]


class CameraSupervisor:
    """Call its methods with `changed` held. A process's reports take that lock themselves, and notify it."""

    def __init__(
        self,
        name: str,
        setup: protocol.WorkerSetup,
        feed: FeedServer,
        changed: threading.Condition,
        launch: Launch,
        edge_pairs: EdgePairs | None = None,
    ) -> None:
        self.name, self.settings, self.config = name, setup.camera, setup.config
        self.frames = FrameIndex(setup.storage.frames)
        self.journal = CameraJournal(
            name, setup.camera.source, setup.camera.geometry, feed, self.frames.add, edge_pairs
        )
        self.roll_change, self.restarts = RollChange(self.journal, changed), watchdog.Restarts()
        self.phase: Phase = "starting"
        self.ready: protocol.Ready | None = None  # from the latest process that got so far
        self.failure: protocol.Ended | None = None  # why the camera is away, or has ended early
        self.ack: protocol.ConfigAck | None = None  # of the latest config
        self.controls: dict[str, Control] = {}
        self.calibration_progress: protocol.CalibrationProgress | None = None
        self.training_progress: protocol.TrainingProgress | None = None
        self.trained: protocol.TrainingResult | None = None
        self.preview: protocol.Preview | None = None
        self.answers: dict[int, protocol.FrameAnswer] = {}  # by the number of the request
        self.labels: tuple[str, ...] = ()
        self.on_latency: Callable[[float], None] | None = None
        self._setup, self._feed, self._changed, self._launch = setup, feed, changed, launch
        self._begun = self._stopping = False
        self._process: CameraProcess | None = None
        self._watchdog = watchdog.Watchdog()
        self._away_for = ""  # the reason of the gaps while it is away

    @property
    def is_stalled(self) -> bool:
        return self.phase == "running" and self._watchdog.is_stalled

    @property
    def is_finite(self) -> bool:
        return self.ready is not None and not self.ready.endless

    @property
    def refusal(self) -> str | None:
        """The wrong setting that kept the very first process from giving a frame."""
        at_start = not self.restarts.count and not self.journal.next_frame
        return self.failure.error if self.failure and self.failure.wrong_setting and at_start else None

    @property
    def missed_frames(self) -> bool:
        totals = self.journal.totals
        lost_camera = self.failure or (self.settings.is_genicam and totals.events["gap"] and self.restarts.count)
        return bool(totals.frames["uninspected"] or totals.faults or lost_camera)

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    def launch(self) -> None:
        """Start a process, which opens the camera and reports `Ready`."""
        self._watchdog = watchdog.Watchdog()
        self._setup = replace(self._setup, config=self.config, first_frame=self.journal.next_frame)
        try:
            self._process = self._launch(self.name, self._setup, self._on_report)
        except OSError as error:
            self._on_end(protocol.Ended(f"the camera's process cannot be started: {error}"))
        self._setup = replace(self._setup, other_recipes=())

    def begin(self) -> None:
        """Start inspecting. Before this call nothing is journalled, so that a start that fails leaves no trace."""
        self._begun = True
        if self.phase == "ready":
            self._start()
        else:
            self._mark_away(self.failure or protocol.Ended("the camera is slow to open"))

    def configure(self, config: protocol.WorkerConfig) -> None:
        """Send a config. `ack` is set once it is in force, or refused, or waits for a camera that is away."""
        reopen = self._must_reopen(config)
        self.config, self.ack = config, None
        if self.phase != "running" or self._process is None:
            self.ack = protocol.ConfigAck(config, self.labels)
            self.restarts.due = 0.0
        elif reopen:  # most features are locked while a camera streams, and a fresh process is the one clean state
            self._ask_to_stop()
        else:
            self._process.send(config)

    def prepare(self, config: protocol.WorkerConfig, *, trial: bool = False) -> None:
        """Get ready for a `cut` with this config. `ack` is set as by `configure`. See `Prepare` for `trial`."""
        if self.phase != "running" or self._process is None or self._must_reopen(config):
            self.configure(replace(config, paused=True))
        else:
            self.ack = None
            self._process.send(protocol.Prepare(config, trial))

    def cut(self, config: protocol.WorkerConfig) -> None:
        """Follow `config` from the next frame on, and hold that frame's results back until the roll has changed."""
        if self.phase == "running" and self._process and not self._must_reopen(config):
            self.config = config
            self._process.send(protocol.Cut(config, self.roll_change.cut(has_link=self.settings.is_genicam)))
            return
        if self.phase == "away" and (self.ready is None or self.ready.live):
            self.journal.lose_time(self._away_for)
        if config != self.config:
            self.configure(config)

    def ask_for_preview(self) -> bool:
        self.preview = None
        return self.send_if_running(protocol.SendPreview())

    def send_if_running(self, instruction: protocol.Instruction) -> bool:
        if self.phase != "running" or self._process is None:
            return False
        self._process.send(instruction)
        return True

    def stop(self) -> None:
        self._stopping = True
        if self._process is None:
            self._end()
        elif self.phase == "running":
            self._ask_to_stop()
        else:
            self.kill()

    def kill(self) -> None:
        if self._process:
            self._process.kill(losses.STOPPED)

    def tick(self) -> None:
        """Kill a hung process, replace a dead one, and account for a live camera's time without frames."""
        now = time.monotonic()
        self.journal.tick()
        if self._process:
            self._watchdog.silent_ticks += not self.roll_change.is_holding
            busy = self.phase != "running" or bool(self.config.training or self.config.calibrating)
            if reason := self._watchdog.reason_to_kill(now, busy=busy):
                self._process.kill(reason)
        elif self.phase != "ended" and now >= self.restarts.due:
            self.restarts.count += self._begun
            self.launch()
        if self._begun and (self.ready is None or self.ready.live):
            if self.phase == "away" or self.is_stalled:
                self.journal.note_absence(self._away_for if self.phase == "away" else losses.STALLED)
            elif self.phase == "running" and self._watchdog.silent_ticks <= watchdog.RESPONSIVE_TICKS:
                self.journal.note_health()

    def _must_reopen(self, config: protocol.WorkerConfig) -> bool:
        if self.settings.is_genicam and config.recipe.features != self.config.recipe.features:
            return True
        # Frames that wait in the camera's buffers have the old exposure, and no model may judge those.
        return config.geometry != self.config.geometry or (config.inspects and config.controls != self.config.controls)

    def _ask_to_stop(self) -> None:
        if self._process and self._watchdog.stop_by is None:
            self._watchdog.stop_by = time.monotonic() + watchdog.STOP_SECONDS
            self._process.send(protocol.Stop())

    def _on_report(self, report: protocol.Report) -> None:
        while self.ready and not self.ready.live and self._journal_lags():
            self._watchdog.silent_ticks = 0
            time.sleep(0.01)
        with self._changed:
            self._watchdog.silent_ticks, boundary = 0, self.roll_change.boundary
            match report:
                case protocol.Results(results):
                    self.roll_change.enter(list(results))
                    if self.on_latency:
                        for verdict in (result for result in results if isinstance(result, Verdict)):
                            self.on_latency(time.time() - verdict.time)
                    return
                case protocol.Heartbeat(hung, taken, answered_at, oldest_kept):
                    if near_miss := self.frames.update(oldest_kept):
                        self.send_if_running(protocol.SaveFrame(near_miss))
                    if taken:
                        self.journal.note_idle(*taken)
                        if taken[0] <= self.journal.next_frame and boundary.is_idle(answered_at, taken[1]):
                            self.roll_change.end_doubt(frames_lost=False)
                    if hung and self._process:
                        self._process.kill(hung)
                    return
                case protocol.Ready():
                    self._on_ready(report)
                case protocol.ConfigAck(config, labels, error) if config == self.config:
                    self.ack, self.labels = report, self.labels if error else labels
                case protocol.Prepared(error):
                    self.ack = protocol.ConfigAck(self.config, self.labels, error)
                case protocol.CutAt(number, frame) if number == boundary.number:
                    boundary.frame = frame
                case protocol.Controls(controls):
                    self.controls = controls
                case protocol.TrainingProgress():
                    self.training_progress = report
                case protocol.CalibrationProgress():
                    self.calibration_progress = report
                case protocol.TrainingResult():
                    self.trained = report
                case protocol.Preview():
                    self.preview = report
                case protocol.FrameAnswer():
                    self.answers[report.number] = report
                case protocol.WorkerAlarm(kind, text):
                    log(text, logging.ERROR, camera=self.name)
                    self._feed.submit([Alarm(camera=self.name, kind=kind, text=text)])
                case protocol.Ended():
                    boundary.frame = 0
                    self.roll_change.end_doubt(frames_lost=True)
                    self._on_end(report)
            self._changed.notify_all()

    def _journal_lags(self) -> bool:
        return self._feed.committer.waiting > MAX_JOURNAL_BACKLOG and not self._feed.disk_is_full

    def _on_ready(self, ready: protocol.Ready) -> None:
        assert self._process
        if self._stopping:
            return
        if ready.config != self.config:  # it changed while the process was starting
            self._process.kill(losses.CHANGING)
            return
        self.ready, self.labels = ready, ready.labels
        if self._begun:
            if ready.live:
                self.journal.rejoin(self._away_for)
            self._start()
        else:
            self.phase = "ready"

    def _start(self) -> None:
        assert self._process and self.ready
        self.phase, self.failure, self.restarts.running_since = "running", None, time.monotonic()
        self.ack = protocol.ConfigAck(self.config, self.labels)
        self.journal.use_geometry(self.ready.geometry)
        self.journal.save(CameraEvent(camera=self.name, state="started"))
        self._process.send(protocol.Start())
        if self.restarts.count or self.journal.next_frame:
            log("the camera is back", camera=self.name, pid=self.pid)

    def _on_end(self, ended: protocol.Ended) -> None:
        """Decide whether a process that has gone is replaced, and when."""
        was_running, asked, self._process = self.phase == "running", self._watchdog.stop_by is not None, None
        if not self._begun and ended.crashed and not self._stopping and self.restarts.failures < watchdog.ATTEMPTS:
            self.phase, self.restarts.failures = "starting", self.restarts.failures + 1
        elif not self._begun:
            self.phase, self.failure = "ended" if self._stopping else "away", ended
            self.restarts.due = time.monotonic() + watchdog.RETRY_SECONDS[-1]
        elif self._stopping:
            self.failure = ended if ended.error and was_running else None
            self._end()
        elif not was_running and self._setup.config != self.config:
            self.restarts.due = 0.0
        elif ended.error is None and asked:
            self.phase, self._away_for, self.restarts.due = "away", losses.CHANGING, 0.0
        elif ended.error is None or self._has_all_frames():
            self._end()
        else:
            self.ack = self.ack or protocol.ConfigAck(self.config, error=ended.error if ended.wrong_setting else None)
            self._recover(ended, was_running)

    def _recover(self, ended: protocol.Ended, was_running: bool) -> None:
        """Plan the next launch after a failure, or give up on a file that keeps failing."""
        stuck = self.journal.next_frame == self._setup.first_frame
        is_file = self.is_finite and not self.settings.is_genicam
        if was_running and (is_file or time.monotonic() - self.restarts.running_since > watchdog.STEADY_SECONDS):
            self.restarts.failures = 0
        if is_file and (self.restarts.failures >= watchdog.ATTEMPTS or (ended.wrong_setting and was_running)):
            self.failure = ended
            self._end()
            return
        self._mark_away(ended)
        if is_file and was_running and stuck:  # skip the frame, which may be the cause of the crash
            frame = self.journal.next_frame
            self.journal.enter([losses.loss_of(frame, time.time(), self.settings.source, self._away_for)])

    def _mark_away(self, ended: protocol.Ended) -> None:
        if self.failure is None or self.failure.error != ended.error or not self._away_for:
            log("the camera is lost", logging.ERROR, camera=self.name, reason=ended.error)
            self._feed.submit([CameraEvent(camera=self.name, state="lost", reason=ended.error)])
        self.phase, self.failure, self._away_for = "away", ended, f"the camera was lost: {ended.error}"
        self.restarts.back_off(time.monotonic())

    def _has_all_frames(self) -> bool:
        return self.settings.frames is not None and self.journal.next_frame >= self.settings.frames

    def _end(self) -> None:
        if self.phase == "ended":
            return
        self.phase, self.ack = "ended", self.ack or protocol.ConfigAck(self.config, self.labels)
        if not self._begun:
            return
        reason = self.failure.error if self.failure else losses.STOPPED if self._stopping else None
        if self.failure and self.is_finite:
            self.journal.lose_time(f"the rest of the source was not read: {reason}")
        roll = self.journal.progress.roll
        self.journal.close(for_good=not self._stopping or bool(roll and roll.source))
        self._feed.submit([CameraEvent(camera=self.name, state="ended", reason=reason)])


def camera_named(cameras: Mapping[str, CameraSupervisor], name: str) -> CameraSupervisor:
    if name not in cameras:
        raise InspectorError(f"there is no camera {name!r}; there are: {', '.join(cameras)}")
    return cameras[name]
