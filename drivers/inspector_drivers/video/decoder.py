"""Decoding that notices damage, much of which FFmpeg patches up or passes over in silence."""

import zlib
from collections.abc import Iterator
from typing import Any

import av
from av.container import InputContainer
from av.video.frame import PictureType
from av.video.stream import VideoStream

from inspector_drivers.video.container import declared_end, has_true_times, is_cut

# Between Matroska's packets lie a few dozen bytes. More than this, and the reader has jumped over damage.
_SKIPPED_BYTES = 1024
# The other decoders, H.264's among them, patch up damage, and on several threads they sometimes fail to flag it.
_THREADED_CODECS = ("hevc", "vp8", "vp9", "libdav1d", "prores")
_MOST_B_FRAMES = 16  # in a row, in H.264 and H.265
_MIRRORED_BYTES = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))

Pictures = Iterator[av.VideoFrame | None]


class Decoder:
    def __init__(self, container: InputContainer, stream: VideoStream, period: float) -> None:
        self.cut_short = False  # known once all pictures are read
        self._reached = 0.0  # the latest time stamp, in seconds, at which a packet ended
        self._latest: float | None = None  # the time of the latest picture
        self._true_times = has_true_times(container, stream)
        self._container, self._stream, self._period = container, stream, period
        self._lossless = stream.codec_context.name == "ffv1"
        self._checksummed = False
        self._matroska = "matroska" in container.format.name
        self._next_byte: int | None = None
        if stream.codec_context.name in _THREADED_CODECS:
            stream.codec_context.thread_type = "AUTO"
        elif not self._lossless:
            stream.codec_context.thread_count = 1
        if stream.codec_context.name == "mjpeg":
            stream.codec_context.options = {"err_detect": "explode"}  # it flags nothing, but can be made to fail

    def pictures(self) -> Pictures:
        """The pictures that can be trusted, in order, with None wherever others were.

        Damage spreads to the next key frame, and back to the B-frames just before it.
        """
        held: list[av.VideoFrame] = []
        damaged = False
        for picture in self._decode():
            damaged = picture is None or picture.is_corrupt or (damaged and not picture.key_frame)
            if picture is None or damaged:
                held.clear()
                yield None
                continue
            held.append(picture)
            if picture.pict_type != PictureType.B or len(held) > _MOST_B_FRAMES:
                yield from held
                held.clear()
        yield from held

    def _decode(self) -> Pictures:
        for packet in self._whole_packets():
            yield from self._drain() if packet is None else self._feed(packet)
        declared = declared_end(self._container, self._stream) or 0
        seconds_short = declared - self._reached - self._period / 2
        self.cut_short = is_cut(self._container, self._stream, self._next_byte or 0, seconds_short)
        yield from self._drain() if self.cut_short else self._feed(None)

    def _whole_packets(self) -> Iterator[Any]:
        """The stream's packets, with None for damage. A jump spoils the packet before it, in which the damage began."""
        previous: list[Any] = []
        try:
            # To tell a jump from the packets of other streams, those are watched too.
            for packet in self._container.demux() if self._matroska else self._container.demux(self._stream):
                if packet.size and self._follow(packet):
                    previous = [None]
                if packet.size and packet.stream_index == self._stream.index:
                    yield from previous
                    previous = [packet if self._is_whole(packet) else None]
        except av.FFmpegError:
            previous.append(None)
        yield from previous

    def _feed(self, packet: Any) -> Pictures:
        try:
            for picture in self._stream.decode(packet):
                picture.time_base = self._stream.time_base  # PyAV 17 sets none on the pictures of a flush
                if not self._true_times:
                    picture.pts = None
                self._latest = picture.time
                yield picture
        except av.FFmpegError:
            yield None

    def _drain(self) -> Pictures:
        """After a cut or damage, yield the pictures left in the decoder, up to the first missing B-frame."""
        latest = self._latest
        for picture in self._feed(None):
            if picture is None or (self._stream.codec_context.has_b_frames and not self._follows(picture, latest)):
                break
            latest = picture.time
            yield picture
        self._stream.codec_context.flush_buffers()
        yield None

    def _follows(self, picture: av.VideoFrame, latest: float | None) -> bool:
        return picture.pts is not None and (latest is None or picture.time - latest < 1.5 * self._period)

    def _follow(self, packet: Any) -> bool:
        """Note how far the file has got, and say whether a stretch of it was jumped."""
        stamp = packet.dts if packet.pts is None else packet.pts
        reached = self._reached
        if stamp is not None and packet.time_base:
            lasts = max(float((packet.duration or 0) * packet.time_base), self._period)
            self._reached = max(reached, float(stamp * packet.time_base) + lasts)
        place = packet.pos or 0
        # The several packets of one block share its place.
        same_block = self._next_byte is not None and place < self._next_byte
        jumped = self._next_byte is not None and place - self._next_byte > _SKIPPED_BYTES
        self._next_byte = (self._next_byte or 0 if same_block else place) + packet.size
        return self._matroska and jumped and self._reached - reached > 1.5 * self._period

    def _is_whole(self, packet: Any) -> bool:
        if not self._lossless:
            return not packet.is_corrupt
        agrees = has_whole_slices(bytes(packet))
        self._checksummed |= agrees  # FFV1's checksums are optional
        return not packet.is_corrupt and (agrees or not self._checksummed)


def has_whole_slices(packet: bytes) -> bool:
    """Whether an FFV1 packet's checksums agree. The decoder only logs a mismatch, and returns a wrong picture.

    Each slice ends in a CRC-32 that makes its own, and so the whole packet's, zero. zlib has the same polynomial,
    with the bits mirrored and the ends inverted.
    """
    return zlib.crc32(packet.translate(_MIRRORED_BYTES), 0xFFFFFFFF) == 0xFFFFFFFF
