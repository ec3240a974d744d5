"""Image folders, videos and damaged copies of them, for tests of the sources."""

import av
import cv2
import numpy as np

from inspector_drivers.frames import Frame, Loss
from inspector_drivers.opening import open_sources
from inspector_drivers.options import SourceOptions
from inspector_drivers.simulator import Scene, Simulator


def cloth(count, width=96, height=64, **scene):
    simulator = Simulator(Scene(width, height, **scene))
    return [simulator.frame(number).pixels for number in range(count)]


def read_all(*specs, **options):
    return list(open_sources(specs, SourceOptions(**options)))


def frames_in(taken):
    return [frame for frame in taken if isinstance(frame, Frame)]


def losses_in(taken):
    return [loss for loss in taken if isinstance(loss, Loss)]


def outline(taken):
    """A frame as its number, and a loss as (first, count)."""
    return [each.number if isinstance(each, Frame) else (each.first_frame, each.count) for each in taken]


def assert_pixels(taken, expected):
    assert len(taken) == len(expected), outline(taken)
    for frame, pixels in zip(taken, expected, strict=True):
        assert isinstance(frame, Frame), frame
        np.testing.assert_array_equal(frame.pixels, pixels, strict=True)


def write_images(folder, pictures, ending="png"):
    folder.mkdir(parents=True, exist_ok=True)
    for number, pixels in enumerate(pictures):
        assert cv2.imwrite(str(folder / f"f{number}.{ending}"), pixels)
    return folder


def write_video(path, pictures, codec="ffv1", stored="gray", given=None, stamps=None, sound_seconds=0, **options):
    """At 25 frames a second. `given` is the pixel format of `pictures`, where it differs from the `stored` one.

    A Matroska file named `live` is left without its size and duration, as a streaming writer leaves it.
    """
    muxing = {"movflags": "faststart"} if path.suffix == ".mp4" else {"live": "1"} if path.stem == "live" else {}
    with av.open(str(path), "w", options=muxing) as container:
        stream = container.add_stream(codec, 25, options)
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        stream.codec_context.pix_fmt = stored
        sound = container.add_stream("pcm_s16le", 8000, layout="mono") if sound_seconds else None
        for stamp, pixels in zip(stamps or range(len(pictures)), pictures, strict=True):
            picture = av.VideoFrame.from_ndarray(pixels, given or stored)
            picture.pts = stamp
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
        for second in range(sound_seconds):
            samples = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.int16), "s16", "mono")
            samples.sample_rate, samples.pts = 8000, 8000 * second
            container.mux(sound.encode(samples))
    return path


def cut(path, share):
    data = path.read_bytes()
    path.write_bytes(data[: int(len(data) * share)])
    return path


def overwrite(path, place, data):
    with path.open("r+b") as file:
        file.seek(place)
        file.write(data)


def packet_places(path):
    with av.open(str(path)) as container:
        return [packet.pos for packet in container.demux(video=0) if packet.size]
