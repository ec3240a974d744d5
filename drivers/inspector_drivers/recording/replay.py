"""Recordings as a source: the frames and losses that were written, with their names, times and encoder values."""

import time
import zlib
from collections.abc import Generator, Sequence
from contextlib import closing, suppress

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from inspector_drivers.base import BaseSource, Reading, Tally, renumber, span
from inspector_drivers.errors import Unreadable
from inspector_drivers.frames import Frame, Loss
from inspector_drivers.listing import printable
from inspector_drivers.marks import Mark
from inspector_drivers.pixels import Pixels
from inspector_drivers.recording.side_file import End, FrameEntry, GapEntry, read_entries, read_header, read_length
from inspector_drivers.video.container import open_video
from inspector_drivers.video.pictures import to_pixels


class Replay(BaseSource):
    """One recording, or several in order. A segment that is missing from a run is a loss."""

    def __init__(self, name: str, paths: Sequence[str]) -> None:
        super().__init__(name)
        self._segments = [(path, read_header(path)) for path in paths]
        motions = {header.motion for _, header in self._segments}
        self.motion = motions.pop() if len(motions) == 1 else None
        lengths = [length for path in paths if (length := read_length(path)) is not None]
        self.length = sum(lengths) if len(lengths) == len(paths) else None
        self._wanted = Mark()
        self._converter = VideoReformatter()
        self._began: float | None = None

    def skip_towards(self, mark: Mark) -> None:
        self._wanted = mark

    def _read(self) -> Reading:
        tally, run, offset = Tally(), None, 0
        for path, header in self._segments:
            whole = False
            with closing(_Packets(path)) as packets:
                for entry in read_entries(path):
                    if isinstance(entry, End):
                        whole = True
                        break
                    if header.run != run:
                        recorded = span(entry.loss)[0] if isinstance(entry, GapEntry) else entry.number
                        run, offset = header.run, (tally.following or 0) - recorded
                    if isinstance(entry, GapEntry):
                        taken: Frame | Loss | None = entry.loss
                    elif (taken := self._restore(entry, entry.number + offset, packets)) is None:
                        tally.following = entry.number + offset + 1
                        continue
                    assert taken is not None
                    yield from tally.fill(renumber(taken, offset), "the frames are missing from the recording")
            if not whole:
                ended = tally.time or time.time()
                yield Loss(tally.following or 0, None, ended, ended, "the recording is cut short", printable(path))

    def _restore(self, entry: FrameEntry, number: int, packets: "_Packets") -> Frame | Loss | None:
        """None for a frame that is not wanted, which is not decoded."""
        self._began = entry.time if self._began is None else self._began
        media_time = entry.time - self._began if entry.media_time is None else entry.media_time
        if number < self._wanted.frame or media_time < self._wanted.seconds - 1:
            return None
        packet = packets.at(entry.video_ms)
        pixels = None if packet is None else self._decode(packet, entry)
        if pixels is None:
            reason = "the recording is cut short" if packets.ended else "the recorded frame is damaged"
            return Loss(entry.number, 1, entry.time, entry.time, reason, printable(packets.path))
        return Frame(
            pixels,
            entry.bit_depth,
            entry.number,
            entry.time,
            entry.source,
            entry.camera_frame_id,
            entry.encoder,
            media_time,
        )

    def _decode(self, packet: "av.Packet", entry: FrameEntry) -> Pixels | None:
        with suppress(av.FFmpegError):
            for picture in packet.decode():
                assert isinstance(picture, av.VideoFrame)
                pixels = to_pixels(picture, self._converter)[0][: entry.shape[0], : entry.shape[1]]
                pixels = np.ascontiguousarray(pixels[..., 0] if pixels.ndim > len(entry.shape) else pixels)
                return pixels if zlib.crc32(pixels.data) == entry.crc32 else None
        return None


class _Packets:
    """A recording's pictures, still compressed, by rising time stamp."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._packets = self._demux()
        self._next = next(self._packets, None)

    @property
    def ended(self) -> bool:
        return self._next is None

    def at(self, video_ms: int) -> "av.Packet | None":
        while self._next is not None and (self._next.pts or 0) < video_ms:
            self._next = next(self._packets, None)
        return self._next if self._next is not None and self._next.pts == video_ms else None

    def close(self) -> None:
        self._packets.close()

    def _demux(self) -> Generator["av.Packet", None, None]:
        """The side file names every frame, so whatever cannot be read here is reported from there."""
        with suppress(Unreadable, av.FFmpegError):
            container, stream = open_video(self.path)
            with container:
                yield from (packet for packet in container.demux(stream) if packet.size)
