"""The supervisor's decisions. The test plays the camera's process, and is the clock."""

import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from inspector.feed.server import FeedServer
from inspector.feed.settings import FeedSettings
from inspector.pipeline.verdict import Verdict
from inspector.service import losses, protocol, supervisor, watchdog
from inspector.service.camera_journal import OpenRoll
from inspector.service.health import CameraHealth
from inspector.settings.cameras import ArticleSettings, CameraSettings
from tests.support.service import select

SETTINGS = CameraSettings(source="sim://", motion="line-scan", mm_per_pixel=1)
CONFIG = protocol.WorkerConfig(ArticleSettings())
CRASH = protocol.Ended("it crashed", crashed=True)


class Bench:
    def __init__(self, feed):
        self.feed, self.lock, self.now, self.launches, self.sent, self.kills = (
            feed,
            threading.Condition(),
            1.0,
            [],
            [],
            [],
        )
        setup = protocol.WorkerSetup(SETTINGS, CONFIG, protocol.Storage(Path(), 0, Path(), 0, 1, Path(), 0, 0, 1))
        self.camera = supervisor.CameraSupervisor("cam0", setup, feed, self.lock, self._launch)

    def _launch(self, name, setup, report):
        self.launches.append((self.now, setup.first_frame))
        self.report = report
        return SimpleNamespace(pid=1, send=self.sent.append, kill=self.kills.append)

    def ready(self, live=True):
        self.report(protocol.Ready(CONFIG, (), SETTINGS.geometry, live, live, None))

    def start(self, live=True):
        self.camera.launch()
        self.ready(live)
        self.camera.begin()

    def frames(self, *numbers):
        self.report(protocol.Results([Verdict(n, time.time(), "sim://", "good", 200, 100) for n in numbers]))

    def tick(self, count=1):
        for _ in range(count):
            self.now += watchdog.TICK_SECONDS
            self.camera.tick()

    def events(self, kind):
        assert self.feed.flush(60)
        return select(self.feed.journal.events(), kind)


@pytest.fixture
def bench(tmp_path, monkeypatch):
    with FeedServer(tmp_path, FeedSettings(endpoint="tcp://127.0.0.1:0")) as feed:
        bench = Bench(feed)
        monkeypatch.setattr(supervisor, "time", SimpleNamespace(monotonic=lambda: bench.now, time=time.time))
        with bench.lock:
            yield bench


def test_nothing_is_launched_or_journalled_until_asked(bench):
    assert not bench.launches
    bench.camera.launch()
    bench.ready()
    assert (bench.camera.phase, bench.sent, bench.events("camera")) == ("ready", [], [])
    bench.camera.begin()
    assert [type(sent) for sent in bench.sent] == [protocol.Start]
    assert [event.state for event in bench.events("camera")] == ["started"]


def test_a_silent_process_is_first_a_gap_and_then_killed(bench):
    bench.start()
    bench.tick(watchdog.STALL_TICKS - 1)
    assert not bench.events("gap")
    bench.tick()
    assert [gap.reason for gap in bench.events("gap")] == [losses.STALLED]
    bench.tick(watchdog.HUNG_TICKS - watchdog.STALL_TICKS)
    assert not bench.kills
    bench.tick()
    assert bench.kills == ["the camera's process hung"]


def test_a_process_that_ignores_a_stop_is_killed_in_spite_of_its_heartbeat(bench):
    bench.start()
    bench.camera.stop()
    bench.now += watchdog.STOP_SECONDS
    bench.report(protocol.Heartbeat())
    bench.tick()
    assert bench.kills == ["the camera's process did not stop"]


def test_replacements_go_on_from_the_next_frame_and_wait_ever_longer(bench):
    bench.start()
    bench.frames(0, 1, 2)
    for wait in (*watchdog.RETRY_SECONDS, watchdog.RETRY_SECONDS[-1]):
        crashed, launches = bench.now, len(bench.launches)
        bench.report(CRASH)
        while len(bench.launches) == launches:
            bench.tick()
        assert bench.launches[-1] == (pytest.approx(crashed + wait, abs=0.11), 3)
    bench.ready()
    assert [event.state for event in bench.events("camera")] == ["started", "lost", "started"]


def test_a_frame_of_a_file_that_crashes_the_process_is_stepped_over(bench):
    bench.start(live=False)
    bench.frames(0, 1)
    for _ in range(2):
        bench.report(CRASH)
        bench.tick()
        bench.ready(live=False)
    assert [first_frame for _, first_frame in bench.launches] == [0, 2, 3]
    assert [(gap.first_frame, gap.count) for gap in bench.events("gap")] == [(2, 1)]
    assert bench.camera.missed_frames


def test_a_frame_belongs_to_the_roll_in_which_it_was_captured(bench):
    camera = bench.camera
    bench.start()
    camera.journal.set_roll(OpenRoll(id="A"))
    camera.cut(CONFIG)
    bench.report(protocol.CutAt(number=1, frame=2))
    reporting = threading.Thread(target=bench.frames, args=range(5))
    reporting.start()
    assert bench.lock.wait_for(lambda: camera.roll_change.is_at_cut, 60)
    camera.journal.set_roll(OpenRoll(id="B"))
    camera.roll_change.cross()
    while reporting.is_alive():
        bench.lock.wait(0.01)
    camera.journal.set_roll(None)
    assert [(roll.roll, roll.frames) for roll in bench.events("roll") if roll.state == "ended"] == [("A", 2), ("B", 3)]


def test_on_a_slow_line_one_empty_frame_is_no_fault_and_two_in_a_row_are_one_that_ends(bench):
    bench.start()
    health = CameraHealth(bench.camera)

    def faults_after(number, outcome):
        """The fault in each of the five seconds until the next part."""
        reason = "the frame is blank" if outcome == "uninspected" else None
        bench.report(protocol.Results([Verdict(number, time.time(), "sim://", outcome, 200, 100, reason=reason)]))
        return [health.update() or health.fault for _ in range(5)]

    for number, outcome in enumerate(["good", "uninspected", "good", "uninspected"]):
        assert not any(faults_after(number, outcome))
    assert faults_after(4, "uninspected") == ["frames are not being inspected: the frame is blank"] * 3 + [None] * 2
    assert not any(faults_after(5, "good") + faults_after(6, "uninspected"))
