"""A camera's process. The main thread grabs, a pool inspects, one thread takes instructions, one sends heartbeats."""

import faulthandler
import gc
import os
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any

import cv2

from inspector.errors import InspectorError
from inspector.pipeline.tuning import make_tuning, rectangle_of
from inspector.pipeline.verdict import Verdict
from inspector.service import protocol
from inspector.service.channel import Channel
from inspector.service.worker.controls import ControlSetter
from inspector.service.worker.frame_keeper import FrameKeeper
from inspector.service.worker.frame_queue import FrameQueue
from inspector.service.worker.frame_writer import FrameWriter
from inspector.service.worker.live_calibrator import LiveCalibrator
from inspector.service.worker.live_trainer import LiveTrainer
from inspector.service.worker.mode import TRIAL_FRAMES, Mode, load_inspector
from inspector.service.worker.outbox import FILE_BATCH_SECONDS, LIVE_BATCH_SECONDS, Outbox, Outcome
from inspector.service.worker.pacing import drop_late_frames
from inspector.service.worker.picture import PictureSender
from inspector.service.worker.pool import InspectionPool, Task
from inspector.service.worker.region import region_fault
from inspector.training.blindness import BlindModelWarning, blind_model_text
from inspector_drivers.base import BaseSource, renumber
from inspector_drivers.errors import CameraLost, SourceError
from inspector_drivers.frames import Frame, Loss
from inspector_drivers.opening import open_source
from inspector_models.area import select_area
from inspector_models.errors import ModelError
from inspector_models.motion import load_motion_kernels

OPEN_SECONDS = 60.0  # a GigE discovery and the camera's description take a few
CAMERA_SILENT_SECONDS = 10.0  # the driver asks a silent camera for a sign of life each second
FRAME_SECONDS = 60.0  # the largest frame that is accepted takes a few
ORPHAN_SECONDS = 120.0  # the service kills a frozen process far sooner, so this ends only one that has no service
EXPECTED_ERRORS = (InspectorError, SourceError, ModelError, OSError)


def work(channel: Channel) -> None:
    """Run the camera that the first message describes, and send the service the reason when it ends."""
    instructions = iter(channel)
    if (setup := next(instructions, None)) is None:
        return
    cv2.setNumThreads(1)
    sys.setswitchinterval(0.001)
    try:
        Worker(sys.argv[1], setup, channel).run(instructions)
    except EXPECTED_ERRORS as error:
        channel.send(protocol.Ended(str(error), wrong_setting=not isinstance(error, CameraLost)))
    else:
        channel.send(protocol.Ended())


class Worker:
    def __init__(self, name: str, setup: protocol.WorkerSetup, channel: Channel) -> None:
        self._setup, self._channel = setup, channel
        self._source: BaseSource | None = None
        self._queue = FrameQueue[Mode]()
        self._pool = InspectionPool(setup.camera.threads)
        self._outbox: Outbox | None = None
        self._keeper: FrameKeeper | None = None
        self._pictures = PictureSender(name, channel.send)
        self._advanced_at = time.monotonic()  # the last time that work advanced, or was not expected to
        self._grabbing = self._stopping = False
        self._next_frame = self._next_unassigned = setup.first_frame
        self._prepared: Mode | None = None
        self._calibrator: LiveCalibrator | None = None
        self._changed = threading.Condition()

    def run(self, instructions: Iterator[Any]) -> None:
        warnings.simplefilter("ignore", BlindModelWarning)  # `_prepare` makes it an alarm
        _start(self._send_heartbeats, "heartbeat")
        setup = self._setup
        source = self._source = self._open()
        try:
            self._controls = ControlSetter(source, setup.config.controls, self._channel.send)
            geometry = self._geometry = (setup.config.geometry or setup.camera.geometry).for_source(source.motion)
            self._pictures.finds_edges = geometry.motion != "parts"
            self._area = make_tuning(region=setup.camera.region, mask=setup.camera.mask)
            for article in setup.other_recipes:
                load_inspector(article, setup.camera, geometry, self._area)
            self._mode = self._prepare(setup.config, None)
            self._writer = FrameWriter(setup.storage, source, setup.camera.record, self._channel.send)
            self._keeper = keeper = FrameKeeper(setup.storage, source.live, self._channel.send)
            frames = self._numbered(source)
            if setup.camera.fps:
                frames = drop_late_frames(frames, setup.camera.fps)
            if not source.live:  # read one frame, so that a bad file is refused before the service starts
                frames = chain(list(islice(frames, 1)), frames)
            gc.freeze()  # a full collection of the libraries' objects would hold up a frame for tens of milliseconds
            labels = self._mode.labels
            self._channel.send(
                protocol.Ready(setup.config, labels, geometry, source.live, source.endless, source.length)
            )
            _start(partial(self._take_instructions, instructions, source, keeper), "instructions")
            with self._changed:
                self._changed.wait_for(lambda: self._grabbing or self._stopping)
            self._advanced_at = time.monotonic()
            self._inspect_all(frames, source.live)
            keeper.close()
        finally:
            source.close()

    def _open(self) -> BaseSource:
        camera, first = self._setup.camera, self._setup.first_frame
        options = camera.source_options(self._setup.config.recipe.features)
        if camera.is_genicam:
            return open_source(camera.source, replace(options, frames=options.frames and options.frames - first))
        return open_source(camera.source, replace(options, skip=first))

    def _numbered(self, source: BaseSource) -> Iterator[Frame | Loss]:
        """The frames, numbered on from those of the process that this one replaces."""
        offset = self._setup.first_frame if self._setup.camera.is_genicam else 0
        for taken in source:
            if isinstance(taken, Frame) and taken.number + offset == 0:
                select_area(taken.pixels.shape, self._area.region, self._area.mask)  # refuses one that does not fit
            last = taken.number if isinstance(taken, Frame) else taken.first_frame + (taken.count or 0) - 1
            self._next_frame = last + offset + 1
            yield renumber(taken, offset)

    def _inspect_all(self, frames: Iterator[Frame | Loss], live: bool) -> None:
        outbox = self._outbox = Outbox(self._deliver, LIVE_BATCH_SECONDS if live else FILE_BATCH_SECONDS)
        try:
            if live:
                self._grab_live(frames, partial(self._inspect, self._queue, outbox))
            else:
                self._inspect(self._when_wanted(frames), outbox)
        finally:
            self._grabbing = False
            outbox.send(at_once=True)
            self._writer.close()

    def _grab_live(self, frames: Iterator[Frame | Loss], inspect_queue: Callable[[], None]) -> None:
        inspecting = _start(inspect_queue, "results")
        try:
            for taken in frames:
                self._queue.put(self._assign(taken))
        finally:
            self._queue.close()
            inspecting.join()

    def _when_wanted(self, frames: Iterator[Frame | Loss]) -> Iterator[Task]:
        """A file's frames, held back during a pause or training."""
        for taken in frames:
            with self._changed:
                self._changed.wait_for(lambda: not self._mode.holds_files or self._stopping)
                if self._stopping:
                    return
                task = self._assign(taken)
            yield task

    def _assign(self, taken: Frame | Loss) -> Task:
        """Give a frame the mode that is in force."""
        if isinstance(taken, Loss):
            return taken
        with self._changed:
            mode, self._next_unassigned = self._mode, taken.number + 1
        if mode.trainer:
            mode.trainer.add(taken)
        if mode.config.calibrating and (calibrator := self._calibrator):
            calibrator.add(taken)
        return taken, mode

    def _inspect(self, tasks: Iterable[Task], outbox: Outbox) -> None:
        for outcome in self._pool.inspect(tasks):
            outbox.add(*outcome)
            if tasks is self._queue:
                outbox.send(at_once=self._queue.is_empty)
            else:
                outbox.send()
                self._advanced_at = time.monotonic()

    def _deliver(self, batch: list[Outcome]) -> None:
        assert self._keeper
        self._keeper.bit_depth = self._mode.inspector.bit_depth if self._mode.inspector else None
        for frame, result in batch:  # first, so that the service never hears of a frame that is not yet kept
            if frame and isinstance(result, Verdict):
                self._pictures.latest = frame, result
                self._keeper.add(frame, result)
        self._channel.send(protocol.Results(tuple(result for _, result in batch)))
        for frame, result in batch:
            self._writer.write(frame, result, self._mode.config.article)

    def _prepare(self, config: protocol.WorkerConfig, old: Mode | None) -> Mode:
        assert self._source
        area = replace(self._area, region=config.region) if config.region else self._area
        if old and config.region != old.config.region and (latest := self._pictures.latest):
            select_area(latest[0].pixels.shape, config.region)  # refuses one that does not fit
            if fault := region_fault(config.region, latest[0].pixels.shape, self._geometry):
                raise InspectorError(fault)
        if old and (old.config.article, old.config.recipe) == (config.article, config.recipe):
            inspector = old.inspector
        elif inspector := load_inspector(config.recipe, self._setup.camera, self._geometry, area):
            inspector.warm_up()
            if blindness := inspector.detector and inspector.detector.blindness_:
                self._channel.send(protocol.WorkerAlarm("model", blind_model_text(config.recipe.model, blindness)))
        else:
            self._pictures.warm_up()
            load_motion_kernels()
        trainer = old.trainer if old and old.config.training == config.training else None
        if config.training and trainer is None:
            trainer = LiveTrainer(config.training, area, self._source.live, self._channel.send)
        return Mode(config, self._geometry, inspector, trainer)

    def _take_instructions(self, instructions: Iterator[Any], source: BaseSource, keeper: FrameKeeper) -> None:
        for instruction in instructions:
            match instruction:
                case protocol.Start():
                    self._grabbing = True
                case protocol.Stop():
                    self._stopping = True
                    source.close()
                case protocol.SendPreview():
                    self._pictures.send_latest()
                    self._controls.report_automatic()
                case protocol.SaveFrame(name):
                    keeper.save(name)
                case protocol.FrameRequest():
                    keeper.answer(instruction)
                case protocol.WorkerConfig():
                    self._channel.send(self._apply(instruction))
                case protocol.Prepare(config, trial):
                    self._channel.send(self._load_ahead(config, trial))
                case protocol.Cut(config, number):
                    with self._changed:
                        self._channel.send(self._apply(config))
                        self._channel.send(protocol.CutAt(number, self._next_unassigned))
            with self._changed:
                self._changed.notify_all()
        # The service is gone. Close the camera, or the next service must wait until the camera's own timeout frees it.
        source.close()
        time.sleep(protocol.HEARTBEAT_SECONDS)
        os._exit(1)

    def _load_ahead(self, config: protocol.WorkerConfig, trial: bool) -> protocol.Prepared:
        try:
            self._prepared = self._prepare(config, self._mode)
            if trial and (latest := self._pictures.latest):
                earlier = self._keeper.before(latest[0], TRIAL_FRAMES - 1) if self._keeper else []
                self._prepared.check_on([latest[0], *earlier], self._mode)
        except EXPECTED_ERRORS as error:
            return protocol.Prepared(str(error))
        return protocol.Prepared()

    def _apply(self, config: protocol.WorkerConfig) -> protocol.ConfigAck:
        prepared, self._prepared = self._prepared, None
        try:
            mode = prepared if prepared and prepared.config == config else self._prepare(config, self._mode)
            self._controls.follow(config.controls)
        except EXPECTED_ERRORS as error:
            return protocol.ConfigAck(config, error=str(error))
        with self._changed:
            before, self._mode = self._mode.config.calibrating, mode
            if config.calibrating != before:
                self._follow_calibration(config)
        return protocol.ConfigAck(config, mode.labels)

    def _follow_calibration(self, config: protocol.WorkerConfig) -> None:
        assert self._source
        if self._calibrator:
            self._calibrator.stop()
        self._calibrator = None
        if request := config.calibrating:
            region = config.region or rectangle_of(self._area)
            self._calibrator = LiveCalibrator(request, self._source, self._geometry, region, self._channel.send)

    def _send_heartbeats(self) -> None:
        while True:
            # This timer needs no GIL, so it also ends a process that a producer's call has frozen.
            faulthandler.dump_traceback_later(ORPHAN_SECONDS, exit=True)
            for _ in range(50):
                answered_at = self._source.answered_at if self._source else None
                oldest = self._keeper.oldest if self._keeper else None
                self._channel.send(
                    protocol.Heartbeat(self._hang_reason(), (self._next_frame, time.monotonic()), answered_at, oldest)
                )
                self._queue.drop_if_overloaded()
                if self._outbox:
                    self._outbox.send(at_once=True)
                time.sleep(protocol.HEARTBEAT_SECONDS)

    def _hang_reason(self) -> str | None:
        now, source = time.monotonic(), self._source
        if source is None:
            return (
                f"the source did not open within {OPEN_SECONDS:.0f} s"
                if now - self._advanced_at > OPEN_SECONDS
                else None
            )
        if not self._grabbing or (not source.live and self._mode.holds_files):
            self._advanced_at = now
        if source.answered_at is not None and now - max(source.answered_at, self._advanced_at) > CAMERA_SILENT_SECONDS:
            return f"the camera has not answered for {CAMERA_SILENT_SECONDS:.0f} s"
        taken = self._pool.longest_seconds if source.live else now - self._advanced_at
        return f"one frame took more than {FRAME_SECONDS:.0f} s" if taken > FRAME_SECONDS else None


def _start(target: Callable[[], None], name: str) -> threading.Thread:
    def guarded() -> None:
        try:
            target()
        except BaseException:  # a process that lacks a thread is of no use, and the service replaces a dead one
            traceback.print_exc()
            os._exit(1)

    thread = threading.Thread(target=guarded, name=name, daemon=True)
    thread.start()
    return thread
