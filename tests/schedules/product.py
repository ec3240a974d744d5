"""Binds the product to the simulated world. Only this file and `bridge.py` name the product's classes.

The service, the cameras' workers, the journal and the ledger are the real ones. What stands in for a real part: the
clock and threads, the pipes and sockets, the camera, the detector, and the measurement of a shift.
"""

import dataclasses
import sqlite3
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from datetime import datetime
from functools import partial
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
from greenlet import GreenletExit

from inspector.errors import InspectorError
from inspector.feed import messages
from inspector.feed.journal import Journal, JournalWriter, writer
from inspector.feed.server.checker import JournalChecker
from inspector.feed.server.responder import Responder
from inspector.feed.server.sockets import bound_sockets
from inspector.pipeline.inspection import Inspector
from inspector.recipe.building import Recipe
from inspector.roll.ledger import Ledger
from inspector.roll.summary import assess
from inspector.service import protocol
from inspector.service.kept_models import KeptFile, keep_file
from inspector.service.process import CameraProcess
from inspector.service.service import Service
from inspector.service.worker import worker
from inspector.settings.line import LineSettings
from inspector_drivers.cameras.source import PING_SECONDS
from inspector_drivers.errors import CameraLost
from inspector_drivers.frames import Frame, Loss
from inspector_drivers.opening import open_source
from inspector_models.boxes.shapes import Region
from inspector_models.detector import Finding, Tuning
from inspector_models.motion import measure_shift
from tests.schedules import clock as simulated
from tests.schedules.clock import Event, Pipe, Process, clock, current_process
from tests.schedules.world import HEIGHT, SPEED, WIDTH, during

Refusal = InspectorError
ARTICLES = ("denim", "twill")
NO_ANSWER = "the camera does not answer"
MM_PER_COUNT = 0.25
ENCODER_START = 2**32 - 8000  # it wraps two metres into the run
_GREYS = [np.broadcast_to(np.uint8(grey), (HEIGHT, WIDTH)) for grey in range(256)]  # equal frames look frozen


class Pixels(np.ndarray):
    """A picture that carries its truth, in `shot`."""


class CameraSource:
    """Behaves like the GenICam driver. A dropped frame is known at once, but a dead link is only silent."""

    live = endless = True
    length = motion = None

    def __init__(self, name, options):
        self._name, self._closed, self._latest = name, Event(), clock.time()
        self._camera = next(camera for camera in current_process().plant.world.cameras if name.endswith(camera.name))
        self._ping()

    def __iter__(self):
        missed = 0
        for number, shot in enumerate([shot for shot in self._camera.shots if shot.time > clock.now]):
            if not self._await(shot):
                return
            if during(self._camera.unplugged, shot.time):
                missed += 1
                continue
            if missed:
                yield Loss(number - missed, missed, self._latest, clock.time(), "frames were dropped", self._name)
            since, self._latest, self.answered_at, missed = self._latest, clock.time(), clock.monotonic(), 0
            if during(self._camera.dropped, shot.time):
                yield Loss(number, 1, min(since, self._latest), self._latest, "the frame is incomplete", self._name)
            else:
                pixels = _GREYS[number % 256].view(Pixels)
                pixels.shot = shot
                encoder = (ENCODER_START + round(shot.first_row / MM_PER_COUNT)) % 2**32
                yield Frame(pixels, 8, number, self._latest, self._name, encoder=encoder)

    def close(self):
        self._closed.set()

    def controls(self):
        return {}

    def _await(self, shot):
        while (ping_in := self.answered_at + PING_SECONDS - clock.monotonic()) < shot.time - clock.now:
            if self._closed.wait(ping_in):
                return False
            self._ping()
        return not self._closed.wait(shot.time - clock.now)

    def _ping(self):
        if during(self._camera.unplugged, clock.now):
            raise CameraLost(NO_ANSWER)
        self.answered_at = clock.monotonic()


class Detector:
    """Finds exactly the true defects."""

    bit_depth_, blindness_, colour_, is_slow, area, repeat_size = 8, None, False, False, Tuning(), None

    def __init__(self, model):
        self.hash_ = model.name

    def facts(self):
        return {}

    def warm_up(self):
        pass

    warm_up_shade = warm_up

    def shade_reference(self):
        return SimpleNamespace(spread=0.0)

    def shade(self, pixels, bit_depth, finding):
        return ((0.0, 0.0, 0.0),) * 6

    def inspect(self, pixels, *settings, **options):
        shot, dice = pixels.shot, current_process().plant.world.dice
        clock.sleep(0.7 if during(shot.camera.overloaded, clock.now) else dice.uniform(0.002, 0.03))
        if shot.is_black:
            return Finding(None, fault="the frame is black")
        shot.camera.inspected.append(shot)
        regions = tuple(Region(x, y, w, h, w * h, (x + w / 2, y + h / 2, w, h, 0), 2.0) for x, y, w, h in shot.boxes())
        return Finding(2.0 if regions else 0.5, regions, edges=(0, WIDTH))


class WorkerProcess(Process):
    pid = 0

    def __init__(self, name, job, hear):
        super().__init__()
        self.plant = current_process().plant
        self.plant.workers[name] = self
        self._instructions, self._reports = Pipe(), Pipe()
        self.send = self._instructions.send
        self.send(job)
        self.start(self._work)
        current_process().start(self._listen, hear)

    def kill(self, reason=None):
        self._reports.send(protocol.Ended(reason or "the camera's process crashed", crashed=reason is None))
        super().kill()

    def _work(self):
        clock.sleep(self.plant.world.dice.uniform(0.05, 0.3))
        channel = type("Channel", (), {"send": self._reports.send, "__iter__": self._instructions.__iter__})
        worker.work(channel())
        self.kill()

    def _listen(self, hear):
        for report in self._reports:
            hear(report)
            if isinstance(report, protocol.Ended):
                return


class ServiceProcess(Process):
    """One run of the service. `handlers` and `journal` are set once it answers requests."""

    def __init__(self, plant):
        super().__init__()
        self.plant, self.handlers, self.journal, self._service = plant, None, None, None
        self.main = self.start(self._serve)

    def stop(self):
        if self._service:
            self._service.stop()

    def command(self, action, **fields):
        self.handlers.command({"action": action, **fields})

    def send(self, socket, body):
        if not self.dead:
            self.plant.send(socket, body)

    def _serve(self):
        """Without any camera the service refuses to start, and its service manager tries again."""
        while True:
            try:
                with Service(self.plant.settings) as self._service:
                    try:
                        return self._service.run()
                    finally:
                        self.handlers = self.journal = None
            except InspectorError as error:
                if NO_ANSWER not in str(error):
                    raise
            clock.sleep(0.5)


def settings_for(world, state):
    schedule = world.schedule
    motion, _, measure = schedule.motion.partition(" ")
    shared = {"motion": None if motion == "automatic" else motion, "mm_per_pixel": 1.0, "threads": 1}
    shared |= {"encoder": {"mm_per_count": MM_PER_COUNT}, "speed": {"mm_per_second": SPEED}}.get(measure, {})
    cameras = {
        camera.name: shared
        | {"source": f"genicam://{camera.name}", "offset_along_mm": camera.offset}
        | {"offset_across_mm": index * (WIDTH + schedule.strip_mm)}
        for index, camera in enumerate(world.cameras)
    }
    line = {"state": state, "cameras": cameras, "articles": {name: {"model": name} for name in ARTICLES}}
    # No number of defects fails a roll, so that only coverage decides its grade.
    line |= {"grading": {"limit": 1e9}, "limits": {"samples_mb": 0, "frames_mb": 0}}
    return LineSettings.model_validate(line, context={"models_exist": False})


def read_rolls(state):
    """For each roll by name: every grade that a user may be shown, and the latest word on each of its defects."""
    with Journal(state) as journal:
        events = list(journal.events())
    rolls = {}
    for roll in Ledger(events).rolls:
        results = {assess(roll).summary.grade.result, *([roll.closing.grade.result] if roll.closing else [])}
        defects = {event.id: event for event in events if event.type == "defect" and event.roll == roll.id}
        earlier = rolls[roll.id].results if roll.id in rolls else set()
        rolls[roll.id] = SimpleNamespace(results=results | earlier, defects=list(defects.values()))
    return rolls


def _sockets(settings, state):
    process = current_process()
    feed = SimpleNamespace(send_multipart=lambda parts: process.send("feed", parts[1]))
    return nullcontext(SimpleNamespace(feed=feed, requests=None, endpoint="tcp://127.0.0.1:5555", encrypted=False))


def _responder(socket, journal, key, status, handlers):
    process = current_process()
    process.journal, process.handlers = journal, handlers
    return SimpleNamespace(last_replay=0.0, stop=lambda: None, send_coverage=partial(process.send, "coverage"))


def _append(journal, *entries, append=JournalWriter.append, **options):
    """A commit takes a while, and a crash may come just before or just after it."""
    world = current_process().plant.world
    clock.sleep(world.dice.uniform(0.001, 0.01))
    while during(world.schedule.times("journal stall"), clock.now):
        clock.sleep(0.1)
    if during(world.schedule.times("disk fault"), clock.now):
        raise sqlite3.OperationalError("disk I/O error")
    stored = append(journal, *entries, **options)
    clock.sleep(0.002)
    return stored


def _build(recipe, crops):
    return Inspector(Detector(recipe.model))


def _exit(status):
    if not current_process().dead and sys.exception():
        raise  # a thread of the worker has failed
    current_process().kill()
    raise GreenletExit


@contextmanager
def simulated_surroundings():
    threads = {name: getattr(simulated, name) for name in ("Thread", "Lock", "Condition", "Event")}
    stand_ins = {
        id(time): clock,
        id(threading): SimpleNamespace(RLock=simulated.Lock, **threads),
        id(ThreadPoolExecutor): simulated.Executor,
        id(CameraProcess): WorkerProcess,
        id(bound_sockets): _sockets,
        id(Responder): _responder,
        id(JournalChecker): lambda *_: SimpleNamespace(fault=None, stop=lambda: None),  # no schedule damages the file
        id(keep_file): lambda state, path, kind: KeptFile(hash=path.name, path=path.name),
        id(open_source): CameraSource,
        id(measure_shift): lambda before, now, *_: now.shot.shift_from(before.shot),
    }
    with pytest.MonkeyPatch.context() as patch:
        for module in [module for name, module in sys.modules.items() if name.startswith("inspector.")]:
            for name, value in list(vars(module).items()):
                if id(value) in stand_ins:
                    patch.setattr(module, name, stand_ins[id(value)])
                elif dataclasses.is_dataclass(value):  # a field's default may be the time
                    for cell in value.__init__.__closure__ or ():
                        if cell.cell_contents is time.monotonic:
                            patch.setattr(cell, "cell_contents", clock.monotonic)
        dates = SimpleNamespace(fromtimestamp=datetime.fromtimestamp, now=lambda _: messages.moment(clock.time()))
        patch.setattr(messages, "datetime", dates)
        for name in ("cv2", "faulthandler", "gc", "traceback"):  # what a worker does to its own process
            patch.setattr(worker, name, Mock())
        patch.setattr(worker, "sys", Mock(argv=["worker", "camera"]))
        patch.setattr(worker, "os", Mock(_exit=_exit))
        patch.setattr(writer, "RESERVE_BYTES", 1)
        patch.setattr(JournalWriter, "append", _append)
        patch.setattr(Recipe, "build", _build)
        yield
