"""The camera driver on a real GenTL producer."""

import _ctypes
import ctypes
import signal
import time
from itertools import islice
from types import SimpleNamespace

import psutil
import pytest
from genicam import genapi, gentl

from inspector_drivers.base import span
from inspector_drivers.cameras import Camera, chunks, list_cameras
from inspector_drivers.errors import CameraLost, SourceError
from inspector_drivers.frames import Frame, Loss
from inspector_drivers.opening import open_source
from inspector_drivers.options import SourceOptions
from tests.support.media import frames_in

FAST = {"Width": 100, "Height": 100, "AcquisitionFrameRate": 200}


@pytest.fixture
def camera(viky):
    return lambda serial=0, **features: Camera(f"genicam://{serial}", [viky], FAST | features)


def next_of(kind, source):
    return next(taken for taken in source if isinstance(taken, kind))


def test_cameras_are_listed_from_the_standard_path(viky, monkeypatch):
    monkeypatch.setenv("GENICAM_GENTL64_PATH", str(viky.parent))
    assert [(camera.address, camera.model) for camera in list_cameras()] == [(f"genicam://{n}", "Viky") for n in "012"]


def test_a_missing_or_false_producer_is_explained(tmp_path):
    (tmp_path / "text.cti").write_text("not a library")
    for producers, cause in [
        (None, "Install the camera maker's SDK"),
        ([tmp_path / "gone.cti"], "gone.cti: no such"),
        ([tmp_path / "text.cti"], "text.cti: .* cannot be loaded"),
        ([_ctypes.__file__], "not a GenTL producer"),
    ]:
        with pytest.raises(SourceError, match=cause):
            list_cameras(producers)


def test_the_red_ball_is_red_and_outlives_its_buffer(camera):
    with camera() as source:
        frames = frames_in(islice(source, 30))
    assert all((frame.pixels == (0, 0, 255)).all(axis=2).sum() >= 100 for frame in frames)
    assert (source.live, source.endless, source.motion, frames[0].source) == (True, True, None, "genicam://0")


def test_features_come_from_the_options_and_then_the_address(viky):
    options = SourceOptions(
        producers=[viky], features=[("Width", 300.0), ("Height", 150), ("AcquisitionMode", "Continuous")]
    )
    with open_source("genicam://VikyTL_DEV_blue?Height=101&PixelFormat=Mono8", options) as source:
        assert next_of(Frame, source).pixels.shape == (101, 300)


@pytest.mark.parametrize("name", ["StreamBufferHandlingMode", "Stream/StreamBufferHandlingMode"])
def test_stream_features_can_be_set(camera, name):
    with camera(**{name: "NewestOnly"}) as source:
        assert source.connection._stream.node_map.StreamBufferHandlingMode.value == "NewestOnly"


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("Width", 5, "Width = 5 is refused: .* 100 to 800"),
        ("Width", 200.5, "whole numbers"),
        ("Width", 10**30, "100 to 800"),
        ("AcquisitionFrameRate", "fast", "1 to 200 Hz"),
        ("AcquisitionFrameRate", float("nan"), "1 to 200 Hz"),
        ("PixelFormat", "Mono12", "RGBa8, Mono8"),
        ("ChunkModeActive", "maybe", "true or false"),
        ("AcquisitionMode", "SingleFrame", "fixed at Continuous"),
        ("Widht", 200, "no feature Widht; did you mean Width"),
        ("Stream/Width", 200, "no feature Stream/Width"),
    ],
)
def test_a_refused_feature_is_a_wrong_setting_and_frees_the_camera(camera, name, value, message):
    with pytest.raises(SourceError, match=f"genicam://0: .*{message}") as refusal:
        camera(**{name: value})
    assert not isinstance(refusal.value, CameraLost)
    camera().close()


def test_an_absent_or_busy_camera_is_lost_but_an_unnamed_one_is_a_wrong_setting(camera):
    with pytest.raises(CameraLost, match="those found are 0, 1, 2"):
        camera(7)
    with camera(), pytest.raises(CameraLost, match="another program"):
        camera()
    with pytest.raises(SourceError, match="several cameras") as refusal:
        camera("")
    assert not isinstance(refusal.value, CameraLost)


def test_listing_and_opening_others_leaves_a_running_camera_alone(camera, viky):
    with camera(0) as first:
        next_of(Frame, first)
        assert len(list_cameras([viky])) == 3
        with camera(1) as second:
            next_of(Frame, second)
        assert frames_in(islice(first, 20))


def test_ctrl_c_still_works(camera):
    before = signal.getsignal(signal.SIGINT)
    with camera():
        assert signal.getsignal(signal.SIGINT) is before


def test_a_slow_reader_gets_an_exact_gap(camera):
    with camera() as source:
        first = next_of(Frame, source)
        stream = source.connection._stream
        while stream.num_awaiting_delivery < source.connection.buffers - 1:
            time.sleep(0.01)
        time.sleep(0.1)  # the stall itself: twenty frames' time
        loss, after = next_of(Loss, source), next_of(Frame, source)
    assert span(loss)[1] == after.number
    assert after.number - first.number == after.camera_frame_id - first.camera_frame_id


def test_incomplete_buffers_are_reported_at_once_and_counted_once(camera, monkeypatch):
    with camera() as source:
        first = next_of(Frame, source)
        with monkeypatch.context() as patch:
            patch.setattr(gentl.Buffer, "is_complete", lambda _: False)
            assert all("packet size" in loss.reason for loss in islice(source, 5))
        after = next_of(Frame, source)
    assert after.number - first.number == after.camera_frame_id - first.camera_frame_id


def test_an_unsupported_pixel_format_is_refused_at_once(camera):
    with pytest.raises(SourceError, match="Coord3D_ABC32f_Planar is not supported"):
        camera(ComponentSelector="Range")


def test_a_payload_that_is_no_image_is_a_loss(camera):
    with camera(GenDCStreamingMode="On") as source:
        assert "GenDC" in next(source).reason


def test_a_pulled_cable_is_a_loss_of_the_camera_which_can_then_be_reopened(camera):
    with camera() as source:
        next_of(Frame, source)
        source.connection._acquirer.device.close()
        with pytest.raises(CameraLost, match="genicam://0: the camera does not answer"):
            list(source)
    with camera() as source:
        assert next_of(Frame, source).pixels.shape == (100, 100, 3)


def test_a_free_running_camera_that_falls_silent_has_hung(camera, monkeypatch):
    with camera() as source:
        next_of(Frame, source)
        monkeypatch.setattr("inspector_drivers.cameras.source.SILENT_SECONDS", 0.1)
        source.frame_period = 0.01
        source.connection._nodes.AcquisitionStop.execute()
        with pytest.raises(CameraLost, match="sent nothing"):
            list(source)


def test_reopening_leaves_no_buffers_behind(camera):
    def resident_after(rounds):
        for _ in range(rounds):
            with camera() as source:
                list(islice(source, 14))
        return psutil.Process().memory_info().rss

    assert -resident_after(1) + resident_after(4) < 100e6


def refuse(error):
    def refusing(*_):
        raise error("refused")

    return refusing


@pytest.mark.parametrize("error", [gentl.GenericException, gentl.NotImplementedException, gentl.InvalidHandleException])
def test_a_producer_that_refuses_a_buffer_s_details_still_gives_frames(camera, monkeypatch, error):
    for name in ("width", "height", "delivered_image_height", "pixel_format", "frame_id", "timestamp", "padding_x"):
        monkeypatch.setattr(gentl.Buffer, name, property(refuse(error)))
    with camera(Width=120) as source:
        frames = list(islice(source, 3))
    assert [frame.pixels.shape for frame in frames] == [(100, 120, 3)] * 3
    assert all((frame.pixels == (0, 0, 255)).all(axis=2).any() for frame in frames)


def test_a_parser_s_error_does_not_stop_the_frames(camera, monkeypatch):
    monkeypatch.setattr(genapi.ChunkAdapterGeneric, "attach_buffer", refuse(genapi.RuntimeException))
    with camera() as source:
        assert len(frames_in(islice(source, 12))) > 0
        assert source.chunks.problem == "refused"


def test_chunks_are_found_through_the_producer_s_list(camera, monkeypatch):
    monkeypatch.setattr(chunks, "_ENCODERS", ("ChunkNrBounces",))
    with camera() as source:
        assert isinstance(next_of(Frame, source).encoder, int)


def test_a_write_that_the_producer_refuses_is_a_wrong_setting(camera, monkeypatch):
    monkeypatch.setattr(gentl.Port, "write", refuse(gentl.AccessDeniedException))
    with pytest.raises(SourceError, match="Width = 100 is refused by the camera") as refusal:
        camera()
    assert not isinstance(refusal.value, CameraLost)


def test_a_broken_producer_does_not_hide_the_others(viky, tmp_path, caplog):
    (tmp_path / "broken.cti").write_text("not a library")
    assert len(list_cameras([tmp_path, viky])) == 3
    assert "broken.cti: the GenTL producer cannot be loaded" in caplog.text
    with pytest.raises(CameraLost, match=r"no such camera.*broken\.cti"):
        Camera("genicam://7", [tmp_path, viky])


def test_a_failing_port_does_not_hide_the_others(viky, monkeypatch, caplog):
    ports = gentl.System.interface_info_list.fget
    broken = SimpleNamespace(id_="eth9", create_interface=refuse(gentl.IoException))
    monkeypatch.setattr(gentl.System, "interface_info_list", property(lambda system: [broken, *ports(system)]))
    assert len(list_cameras([viky])) == 3
    assert "the port eth9 failed: refused" in caplog.text


def test_a_failing_producer_is_named_and_can_be_tried_again(camera, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(gentl.System, "update_interface_info_list", refuse(gentl.IoException))
        with pytest.raises(CameraLost, match=r"viky\.cti: the GenTL producer failed: refused"):
            camera()
    camera().close()


def test_a_port_without_a_description_still_leads_to_its_cameras(camera, monkeypatch):
    for module in (gentl.System, gentl.Interface):
        monkeypatch.setattr(module, "port", property(lambda _: SimpleNamespace(url_info_list=[])))
    with camera() as source:
        assert next_of(Frame, source).pixels.shape == (100, 100, 3)


def test_windows_is_told_to_search_path_for_a_producer_s_libraries(viky, monkeypatch):
    load, modes = ctypes.CDLL, []
    monkeypatch.setattr(ctypes, "CDLL", lambda path, winmode=None: modes.append(winmode) or load(path))
    list_cameras([viky])
    assert modes == [0x8]  # LOAD_WITH_ALTERED_SEARCH_PATH
