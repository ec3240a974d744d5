"""Video files: exact where they are lossless, and honest where they are damaged."""

from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest

from inspector_drivers.base import span
from inspector_drivers.opening import open_source
from tests.support.media import (
    assert_pixels,
    cloth,
    cut,
    frames_in,
    losses_in,
    outline,
    overwrite,
    packet_places,
    read_all,
    write_video,
)

CONTAINERS = [
    ("mkv", "ffv1", "gray"),
    ("avi", "ffv1", "gray"),
    ("avi", "mjpeg", "yuvj420p"),
    ("avi", "mpeg4", "yuv420p"),
    ("avi", "libx264", "yuv420p"),
    ("mp4", "libx264", "yuv420p"),
    ("mkv", "libx264", "yuv420p"),
]
STREAMS = [("ts", "libx264", "yuv420p"), ("h264", "libx264", "yuv420p"), ("wmv", "wmv2", "yuv420p")]


@pytest.mark.parametrize(
    ("stored", "given", "bit_depth"),
    [
        ("gray", None, 8),
        ("gray10le", None, 10),
        ("gray12le", None, 12),
        ("gray16le", None, 16),
        ("gray16le", None, 12),
        ("bgr0", "bgr24", 8),
        ("gbrp16le", "bgr48le", 16),
    ],
)
def test_ffv1_is_exact(tmp_path, stored, given, bit_depth):
    pictures = cloth(3, width=97, height=63, bit_depth=bit_depth, colour=given is not None)
    taken = read_all(write_video(tmp_path / "a.mkv", pictures, stored=stored, given=given))
    assert_pixels(taken, pictures)
    assert {frame.bit_depth for frame in taken} == {bit_depth}


def test_bit_depth_sees_past_a_dark_start(tmp_path):
    pictures = [pixels // (300 if number < 20 else 1) for number, pixels in enumerate(cloth(70, bit_depth=16))]
    assert read_all(write_video(tmp_path / "a.mkv", pictures, stored="gray16le"), frames=1)[0].bit_depth == 16


def test_grey_saved_as_colour_is_mono(tmp_path):
    pictures = cloth(3)
    assert_pixels(read_all(write_video(tmp_path / "a.mkv", pictures, stored="bgr0", given="gray")), pictures)


@pytest.mark.parametrize("stored", ["yuv420p", "yuvj420p", "yuv420p10le"])
@pytest.mark.parametrize("colour", [False, True])
def test_h264_keeps_its_brightness_and_colour(tmp_path, stored, colour):
    pictures = cloth(1, colour=colour, gain=1.3, shading=0.8)
    path = write_video(tmp_path / "a.mp4", pictures, "libx264", stored, "bgr24" if colour else "gray", crf="1")
    (frame,) = read_all(path)
    assert frame.pixels.shape == pictures[0].shape
    assert np.abs(frame.pixels * (255 / (2**frame.bit_depth - 1)) - pictures[0]).mean() < 2.5


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_rotation_is_as_opencv_shows_it(tmp_path, degrees):
    path = tmp_path / "a.mov"
    with av.open(str(path), "w") as container:
        stream = container.add_stream("png", 25, width=96, height=64, pix_fmt="rgb24")
        stream.set_display_rotation(degrees)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(cloth(1, colour=True)[0], "bgr24")))
        container.mux(stream.encode())
    (frame,) = read_all(path)
    assert frame.pixels.shape[:2] == ((64, 96) if degrees == 180 else (96, 64))
    assert_pixels([frame], [cv2.VideoCapture(str(path)).read()[1]])


def test_uneven_times_count_from_the_first_frame_and_are_no_loss(tmp_path):
    taken = read_all(write_video(tmp_path / "a.mkv", cloth(4), stamps=[50, 51, 60, 100]))
    assert [frame.media_time for frame in taken] == pytest.approx([0, 0.04, 0.4, 2])


def test_sound_that_runs_on_is_no_loss(tmp_path):
    assert outline(read_all(write_video(tmp_path / "a.mkv", cloth(3), sound_seconds=2))) == [0, 1, 2]


@pytest.mark.parametrize(("ending", "codec", "stored"), CONTAINERS + STREAMS)
def test_a_whole_video_and_a_stretch_by_time(tmp_path, ending, codec, stored):
    path = write_video(tmp_path / f"a.{ending}", cloth(80, 48, 32), codec, stored, "gray", g="10")
    whole, part = read_all(path), read_all(path, start="2.4s", end="0:02.6")
    assert outline(whole) == list(range(80))
    assert open_source(path).length in (80, None)
    assert [frame.camera_frame_id for frame in part] == [60, 61, 62, 63, 64]
    assert_pixels(part, [frame.pixels for frame in whole[60:65]])


@pytest.mark.parametrize(("ending", "codec", "stored"), CONTAINERS)
@pytest.mark.parametrize("frames_left", [29, 49])
def test_a_cut_video_says_so_after_its_sound_frames(tmp_path, ending, codec, stored, frames_left):
    path = write_video(tmp_path / f"a.{ending}", cloth(50), codec, stored, "gray")
    whole = read_all(path)
    path.write_bytes(path.read_bytes()[: packet_places(path)[frames_left] + 30])
    *frames, loss = read_all(path)
    assert "cut short" in loss.reason and span(loss) == (len(frames), 50)
    assert len(frames) > frames_left - 8  # B-frames wait for a later packet
    assert_pixels(frames, [frame.pixels for frame in whole[: len(frames)]])


def test_a_video_that_cannot_be_opened_is_a_loss(tmp_path):
    good = write_video(tmp_path / "b.mkv", cloth(2))
    taken = read_all(cut(write_video(tmp_path / "a.mp4", cloth(9), "libx264", "yuv420p", "gray"), 0.01), good)
    assert outline(taken) == [(0, None), 0, 1]
    assert taken[0].source.endswith("a.mp4") and "cannot be opened" in taken[0].reason


def test_a_failed_checksum_loses_frames_up_to_the_next_key_frame(tmp_path):
    pictures = cloth(12)
    path = write_video(tmp_path / "a.mkv", pictures, level="3", g="4")
    overwrite(path, packet_places(path)[5] + 500, b"\x55" * 4)
    taken = read_all(path)
    assert outline(taken) == [0, 1, 2, 3, 4, (5, 3), 8, 9, 10, 11]
    assert_pixels(frames_in(taken), pictures[:5] + pictures[8:])


@pytest.mark.parametrize(("codec", "stored"), [("ffv1", "gray"), ("libx264", "yuv420p")])
def test_a_stretch_that_the_reader_jumps_is_a_loss(tmp_path, codec, stored):
    path = write_video(
        tmp_path / "a.mkv", cloth(60), codec, stored, "gray", g="10", **{"qp": "5"} if stored != "gray" else {}
    )
    whole = read_all(path)
    overwrite(path, packet_places(path)[23] - 10, bytes(40))
    taken = read_all(path)
    assert len(losses_in(taken)) == 1 and taken[-1].number == 59
    assert_pixels(frames_in(taken), [whole[frame.number].pixels for frame in frames_in(taken)])


def test_a_cut_video_that_never_knew_its_length_says_so(tmp_path):
    path = write_video(tmp_path / "live.mkv", cloth(10))
    assert outline(read_all(path)) == list(range(10))
    assert outline(read_all(cut(path, 0.35))) == [0, 1, 2, (3, None)]


def test_a_broken_motion_jpeg_frame_is_a_loss(tmp_path):
    path = write_video(tmp_path / "a.avi", cloth(4, 320, 240), "mjpeg", "yuvj420p", "gray")
    overwrite(path, packet_places(path)[2] + 2000, b"\xff\x00" * 200)
    assert outline(read_all(path)) == [0, 1, (2, 1), 3]


@pytest.mark.parametrize("ticks_dropped", [3 * 512, 2 * 512 + 100, 2 * 512 + 400])
def test_an_mp4_trimmed_without_encoding_is_whole(tmp_path, ticks_dropped):
    whole = write_video(tmp_path / "whole.mp4", cloth(12), "libx264", "yuv420p", "gray")
    with av.open(str(whole)) as given, av.open(str(tmp_path / "a.mp4"), "w") as trimmed:
        stream = trimmed.add_stream_from_template(given.streams.video[0])
        for packet in (packet for packet in given.demux() if packet.size):
            packet.pts, packet.dts, packet.stream = packet.pts - ticks_dropped, packet.dts - ticks_dropped, stream
            trimmed.mux(packet)
    assert_pixels(read_all(tmp_path / "a.mp4"), [frame.pixels for frame in read_all(whole)[3:]])
    assert open_source(tmp_path / "a.mp4").length == 9


def test_an_avi_written_to_a_pipe_promises_no_frames(tmp_path):
    path = tmp_path / "a.avi"
    with path.open("wb") as file, av.open(SimpleNamespace(write=file.write), "w", "avi") as container:
        stream = container.add_stream("ffv1", 25, width=96, height=64, pix_fmt="gray")
        for pixels in cloth(4):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "gray")))
    assert_pixels(read_all(path), cloth(4))
    assert open_source(path).length is None
    assert outline(read_all(cut(path, 0.7))) == [0, 1, (2, None)]


def test_a_second_video_stream_is_a_gap(tmp_path):
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        for stream in [container.add_stream("ffv1", 25, width=96, height=64, pix_fmt="gray") for _ in range(2)]:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(cloth(1)[0], "gray")))
    _, loss = read_all(tmp_path / "a.mkv")
    assert "2 video streams" in loss.reason


@pytest.mark.parametrize(("ending", "codec"), [("ts", "libx264"), ("y4m", "wrapped_avframe")])
def test_a_format_without_a_length_has_a_gap_when_cut_inside_a_frame(tmp_path, ending, codec):
    path = write_video(tmp_path / f"a.{ending}", cloth(12), codec, "yuv420p", "gray")
    assert outline(read_all(path)) == list(range(12))
    path.write_bytes(path.read_bytes()[:-100])
    *frames, (_, count) = outline(read_all(path))
    assert frames == list(range(len(frames))) and count is None


def test_a_tag_that_is_not_utf_8_does_no_harm(tmp_path):
    path = write_video(tmp_path / "old.mkv", [np.full((32, 32), 128, np.uint8)] * 3)
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"L\xe4vf"))
    assert len(frames_in(read_all(path))) == 3
