"""A recording's pixels: a lossless video whose pictures are written and found by their time stamps."""

from collections.abc import Generator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
from av.video.codeccontext import VideoCodecContext
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from inspector_drivers.errors import Unreadable
from inspector_drivers.frames import Frame
from inspector_drivers.pixels import Pixels
from inspector_drivers.recording.matroska import MatroskaWriter
from inspector_drivers.video.container import open_video
from inspector_drivers.video.pictures import fill_picture, lossless_format, to_pixels

NOMINAL_RATE = 25

_LEAST_SIDE = 16  # the codec needs a few rows and columns to predict from


class VideoWriter:
    """A video of one size and pixel format: that of `first`, or the size of `earlier` where that is larger.

    Frames of 8 bits are compressed with MagicYUV. Deeper ones are stored as they are: FFV1 takes fifteen times as long
    as inspecting them, and FFVHuff makes 16-bit grey larger than it was.
    """

    def __init__(self, path: Path, first: Frame, earlier: "VideoWriter | None" = None) -> None:
        encoder = av.CodecContext.create("magicyuv" if first.bit_depth == 8 else "rawvideo", "w")
        assert isinstance(encoder, VideoCodecContext)
        least = (earlier._encoder.height, earlier._encoder.width) if earlier else (_LEAST_SIDE, _LEAST_SIDE)
        encoder.height, encoder.width = map(max, least, first.pixels.shape[:2])
        encoder.pix_fmt = self._format = lossless_format(first.bit_depth, first.pixels.ndim == 3)
        encoder.time_base = Fraction(1, 1000)
        encoder.thread_count = 1  # with more, a picture's packet comes out only with a later picture
        encoder.options = {"pred": "gradient"} if first.bit_depth == 8 else {}
        encoder.open()
        self._encoder: VideoCodecContext = encoder
        self._picture = av.VideoFrame(encoder.width, encoder.height, self._format)
        self._file = MatroskaWriter(path, encoder)

    def fits(self, frame: Frame) -> bool:
        """A smaller frame fits, and so does a grey one in a colour video."""
        height, width = frame.pixels.shape[:2]
        formats = {lossless_format(frame.bit_depth, colour) for colour in (True, frame.pixels.ndim == 3)}
        return height <= self._encoder.height and width <= self._encoder.width and self._format in formats

    def write(self, pixels: Pixels, video_ms: int) -> int:
        """Returns the bytes that the picture takes."""
        fill_picture(self._picture, pixels)
        self._picture.pts = video_ms
        (packet,) = self._encoder.encode(self._picture)
        self._file.write(packet, video_ms)
        return packet.size

    def close(self) -> None:
        self._file.close()


class VideoReader:
    """Gives pictures by rising time stamp, and decodes only those. The side file tells what should be here."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._converter = VideoReformatter()
        self._packets = self._demux()
        self._next, self._after = next(self._packets, None), next(self._packets, None)

    @property
    def ended(self) -> bool:
        return self._next is None

    def read(self, video_ms: int) -> Pixels | None:
        while self._is_passed(video_ms):
            self._next, self._after = self._after, next(self._packets, None)
        if self._next is not None and self._next.pts == video_ms:
            with suppress(av.FFmpegError):
                for picture in self._next.decode():
                    return to_pixels(picture, self._converter)[0]
        return None

    def close(self) -> None:
        self._next = self._after = None
        self._packets.close()

    def _is_passed(self, video_ms: int) -> bool:
        """Whether the next packet is too early, or has a damaged time stamp: waiting for that would lose all others."""
        if self._next is None or (stamp := self._next.pts or 0) == video_ms:
            return False
        return stamp < video_ms or (self._after is not None and (self._after.pts or 0) <= stamp)

    def _demux(self) -> Generator["av.Packet[VideoStream]", None, None]:
        with suppress(Unreadable, av.FFmpegError):
            container, stream = open_video(self.path)
            with container:
                yield from (packet for packet in container.demux(stream) if packet.size)
