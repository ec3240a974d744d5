"""Lost cameras, killed and hung processes, and overload."""

import os
import random
import signal
from itertools import pairwise
from pathlib import Path

import pytest

from inspector.feed.client import RefusedError
from tests.support.crashes import survive_kills
from tests.support.feed import wait_until
from tests.support.service import SMALL_CLOTH, account_for_frames, check_journal, is_gone, select

pytestmark = pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
FAULTS = Path(__file__).parents[2] / "support" / "faults"


def test_three_cameras_stream_and_one_is_lost_and_comes_back(line, model, viky):
    cameras = "\n".join(
        f"""cameras.cam{n} = {{ source = "genicam://{n}", producers = ['{viky}'], features = {{ Width = 128 }} }}"""
        for n in range(3)
    )
    articles = f"""
        [articles.usual]
        model = '{model}'
        features = {{ PixelFormat = "Mono8", Height = 128 }}
        [articles.tall]
        model = '{model}'
        features = {{ PixelFormat = "Mono8", Height = 128 }}
        cameras.cam2.features.Height = 200
        [articles.impossible]
        model = '{model}'
        features = {{ PixelFormat = "Mono8", Height = 128 }}
        cameras.cam2.features.Height = 9999
    """
    line.configure(cameras + articles, PYTHONPATH=str(FAULTS), CABLES=str(line.folder))
    for camera in ("cam0", "cam1", "cam2"):
        line.expect("frame", 3, camera=camera)

    (line.folder / "cam1").touch()
    lost = line.expect("camera", camera="cam1", state="lost")
    back = line.expect("camera", 2, camera="cam1", state="started")
    line.expect_next("frame", 3, camera="cam1")
    assert line.client.picture("cam1").facts["width"] == 128
    outage = line.heard("gap", camera="cam1", count=None)
    assert outage[0].since <= lost.time < outage[-1].until <= back.time

    with pytest.raises(RefusedError, match=r"cam2: .*Height.*800"):
        line.tell("article", article="impossible")
    line.tell("article", article="tall")
    wait_until(lambda: (picture := line.client.picture("cam2")) and picture.facts["height"] == 200)

    events = line.end(signal.SIGTERM)
    line.expect("camera", 3, state="ended")
    assert [event.state for event in select(events, "camera", camera="cam0")] == ["started", "ended"]
    for camera in ("cam0", "cam1", "cam2"):
        assert f"{camera}: {account_for_frames(line.messages, camera)} frames" in line.output
    # The camera's own count agrees with ours.
    delivered = line.heard("frame", camera="cam0", camera_frame_id=bool)
    assert len({frame.camera_frame_id - frame.frame for frame in delivered}) == 1


def test_kills_leave_subscribers_with_the_same_events_and_the_roll_whole(tmp_path, model):
    chance = random.Random(1)
    victims = ["service", "subscriber", "worker", "service"]
    _, events = survive_kills(tmp_path, model, victims, lambda: chance.uniform(0.1, 0.6))
    assert select(events, "gap", count=None, roll="R", reason=lambda text: "crash" in text)
    [ended] = select(events, "roll", state="ended")
    places = [defect.position.along_mm for defect in select(events, "defect", roll="R", final=True)]
    assert max(places) < ended.length_mm
    # Positions go on after each restart. Only defects within a frame or two of each other may swap.
    assert all(later > earlier - 200 for earlier, later in pairwise(places))


def test_a_hung_process_is_a_gap_and_is_replaced_and_none_outlives_the_service(line, cli, model):
    line.start(SMALL_CLOTH, "-m", model, "--fps", 50).expect("frame")
    (hung := line.workers()["cam0"]).suspend()
    gap = line.expect("gap", count=None)
    wait_until(lambda: not line.client.status().healthy)
    assert "cam0" in cli("health", "--state", line.state, status=1).stdout
    assert line.expect("camera", state="lost").seq > gap.seq
    line.expect_next("frame")
    assert is_gone(hung)

    (orphan := line.workers()["cam0"]).suspend()
    line.process.kill()
    wait_until(lambda: is_gone(orphan))


def test_a_file_goes_on_where_its_crashed_process_stopped(line, model):
    line.start(f"{SMALL_CLOTH}&frames=1500", "-m", model).expect("frame")
    line.workers()["cam0"].kill()
    events = line.end()
    line.expect("camera", state="ended")
    check_journal(events)
    assert select(events, "camera", state="lost")
    assert account_for_frames(line.messages) == 1500


def test_overload_becomes_gaps(line, model):
    line.start("sim://?width=1024&height=1024&frames=600", "-m", model, "--fps", 2000, "--threads", 1)
    events = line.end(status=1)
    line.expect("camera", state="ended")
    assert select(events, "gap", reason=lambda text: text.startswith("overload"))
    assert account_for_frames(line.messages) == 600
