"""The camera driver on scripted buffers: triggers, line scan, encoders, id wraps and odd producers."""

import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from types import SimpleNamespace

import pytest
from harvesters.core import Harvester
from hypothesis import given
from hypothesis import strategies as st

from inspector_drivers.cameras import Camera
from inspector_drivers.cameras import source as camera_source
from inspector_drivers.cameras.connection import _choose
from inspector_drivers.cameras.counting import LossCounter
from inspector_drivers.errors import CameraLost, SourceError
from tests.support.fake_camera import INCOMPLETE, FakeAcquirer, buffer
from tests.support.media import outline


@pytest.fixture
def fake(monkeypatch):
    fake = FakeAcquirer()
    monkeypatch.setattr(Harvester, "create", lambda *_: fake)
    return fake


@pytest.fixture
def camera(fake, viky):
    return lambda *features: Camera("genicam://0", [viky], features)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ([7, 8, 11], [0, 1, (2, 2), 4]),
        ([65534, 65535, 1], [0, 1, 2]),
        ([65534, 65535, 0, 1], [0, 1, 2, 3]),
        ([65534, 2], [0, (1, 2), 3]),
        ([65535, 65536], [0, 1]),
        ([2**32 - 1, 2], [0, (1, 1), 2]),
        ([500, 1], [0, (1, None), 1]),
        ([0, 0, 0], [0, 1, 2]),
        ([1, INCOMPLETE, 3], [0, (1, 1), 2]),
        ([1, INCOMPLETE, 5], [0, (1, 1), (2, 2), 4]),
        ([1, INCOMPLETE, INCOMPLETE], [0, (1, 1), (2, 1)]),
    ],
)
@pytest.mark.parametrize("counts_waiting", [True, False])
def test_ids_and_incomplete_buffers_become_gaps(fake, camera, script, expected, counts_waiting):
    fake.stream.counts_waiting = counts_waiting
    fake.script.extend(step if step == INCOMPLETE else buffer(step) for step in script)
    with camera() as source:
        assert outline(islice(source, len(expected))) == expected


@given(st.integers(1, 65535), st.lists(st.integers(1, 9000), max_size=40))
def test_skips_add_up_across_any_number_of_wraps(first, steps):
    counter, taken = LossCounter(), first
    counter.arrived(first)
    for step in steps:
        taken += step
        assert counter.arrived((taken - 1) % 65535 + 1) == step - 1


@pytest.mark.parametrize("next_id", [3, 6], ids=["ids hide the overrun", "ids show it too"])
def test_underruns_follow_the_waiting_frames_and_count_once(fake, camera, next_id):
    with camera() as source:
        fake.script.append(buffer(1))
        next(source)
        fake.script.append(buffer(2))
        fake.stream.num_underrun = 3
        assert outline(islice(source, 2)) == [1, (2, 3)]
        fake.script.append(buffer(next_id))
        assert outline([next(source)]) == [5]


def test_a_bad_buffer_is_a_loss_and_still_goes_back(fake, camera):
    fake.script.extend([buffer(1, height=3), buffer(2, pixel_format=0x81080001), buffer(3)])
    with camera() as source:
        taken = list(islice(source, 3))
    assert outline(taken) == [(0, 1), (1, 1), 2] and fake.stream.requeued == 3
    assert taken[2].pixels.tolist() == [[0, 1, 2, 3], [4, 5, 6, 7]]


def test_a_line_scan_camera_says_so_and_brings_its_encoder(fake, camera):
    fake.script.extend(buffer(n, height=0, delivered_image_height=2, encoder=100 * n) for n in (1, 2))
    with camera(("DeviceScanType", "Linescan")) as source:
        assert source.motion == "line-scan"
        assert [(frame.encoder, frame.pixels.shape) for frame in islice(source, 2)] == [(100, (2, 4)), (200, (2, 4))]


def test_features_are_set_in_order_on_a_continuous_camera(fake, camera):
    with pytest.raises(SourceError, match=r"OffsetY = 8 is refused: .* 0 to 0"):
        camera(("OffsetY", 8), ("Height", 32))
    with pytest.raises(SourceError, match="8 to 64 in steps of 4"):
        camera(("Height", 33))
    camera(("Height", "32"), ("OffsetY", 8), ("ReverseX", "true"), ("TriggerMode", True)).close()
    names = ("OffsetY", "ReverseX", "TriggerMode", "AcquisitionMode")
    assert [fake.nodes.get_node(name).value for name in names] == [8, True, "On", "Continuous"]


@pytest.mark.parametrize(
    "features",
    [
        [("TriggerSelector", "FrameStart"), ("TriggerMode", "On"), ("TriggerSelector", "AcquisitionStart")],
        [("DeviceScanType", "Linescan")],
    ],
)
def test_a_silent_triggered_camera_is_alive_until_it_stops_answering(fake, camera, features, monkeypatch):
    monkeypatch.setattr(camera_source, "PING_SECONDS", 0.01)
    monkeypatch.setattr(camera_source, "SILENT_SECONDS", 0)
    with ThreadPoolExecutor(1) as pool, camera(*features) as source:
        opened_at, waiting = source.answered_at, pool.submit(next, source)
        while fake.port.reads < 5 and not waiting.done():
            time.sleep(0.005)
        assert not waiting.done() and source.answered_at > opened_at
        fake.port.plugged = False
        with pytest.raises(CameraLost, match="does not answer"):
            waiting.result(60)
    # It never waited inside harvesters, which would stall other threads; and a failed stop did not end the clean-up.
    assert fake.calls == ["start", "stop", "destroy"]


def test_any_failure_of_a_vendor_s_producer_at_opening_is_a_lost_camera(viky, monkeypatch):
    monkeypatch.setattr(Harvester, "create", lambda *_: b"\xff".decode())
    with pytest.raises(CameraLost, match=r"cannot be opened.*utf-8"):
        Camera("genicam://0", [viky])


def test_a_camera_is_chosen_by_serial_before_name_and_through_a_producer_that_can_open_it():
    known = [("11", "22", 3), ("22", "left", 3), ("22", "left", 1), ("33", "twin", 1), ("44", "twin", 1)]
    keys = ("serial_number", "user_defined_name", "access_status")
    devices = [SimpleNamespace(property_dict=dict(zip(keys, values, strict=True))) for values in known]
    assert [_choose(devices, wanted) for wanted in ("11", "22", "left")] == [0, 2, 2]
    assert _choose(devices[3:4], "") == 0
    with pytest.raises(SourceError, match="several"):
        _choose(devices, "twin")
