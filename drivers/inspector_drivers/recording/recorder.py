"""Writing one recording."""

import os
import uuid
import zlib
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import numpy as np
from av.video.stream import VideoStream
from pydantic import BaseModel

from inspector_drivers.base import Tally, span
from inspector_drivers.errors import SourceError
from inspector_drivers.frames import Frame, Loss, Motion
from inspector_drivers.listing import side_path
from inspector_drivers.recording.side_file import VERSION, End, FrameEntry, GapEntry, Header
from inspector_drivers.video.pictures import lossless_format, to_picture

NOT_RECORDED = "the frames were not recorded"

_MILLISECOND = Fraction(1, 1000)
_PARTS_RATE = 25  # separate images have no pace of their own, so a player shows this many a second
# Every frame stands alone, with checksums, and goes to the file at once: damage or a crash then costs one frame.
_ENCODER_OPTIONS = {"level": "3", "g": "1", "slicecrc": "1"}
_CONTAINER_OPTIONS = {"cluster_size_limit": "1", "flush_packets": "1"}
_LEAST_SIDE = 16  # FFV1 cannot cut a smaller picture into slices


class Recorder:
    """Writes frames and losses to `path` and its side file, replacing what is there."""

    def __init__(self, path: str | os.PathLike[str], motion: Motion | None = None, run: str | None = None) -> None:
        self.path = Path(path)
        self.size = 0  # about how many bytes are written
        self._motion = motion
        self._tally = Tally()
        self._stream: VideoStream | None = None
        self._began = 0.0
        self._video_ms = -1
        self.length = 0  # frames written, lost ones included
        self._whole = True
        with ExitStack() as files:
            self.path.write_bytes(b"")  # fail now, and not at the first frame
            self._side = files.enter_context(side_path(self.path).open("w", encoding="utf-8", buffering=1))
            self._video = files.enter_context(av.open(str(self.path.absolute()), "w", "matroska", _CONTAINER_OPTIONS))
            self._note(Header(type="recording", version=VERSION, run=run or uuid.uuid4().hex, motion=motion))
            self._files = files.pop_all()

    def fits(self, frame: Frame) -> bool:
        """Whether the video, whose size and format the first frame settled, can hold `frame` exactly."""
        stream = self._stream
        if stream is None:
            return True
        height, width = frame.pixels.shape[:2]
        formats = {lossless_format(frame.bit_depth, colour) for colour in (True, frame.pixels.ndim == 3)}
        return height <= stream.height and width <= stream.width and stream.pix_fmt in formats

    def write(self, taken: Frame | Loss) -> None:
        """Frame numbers that are passed over are recorded as a loss."""
        if isinstance(taken, Frame) and not self.fits(taken):
            assert self._stream is not None
            height, width = taken.pixels.shape[:2]
            raise SourceError(
                f"{taken.source}: frame {taken.number} ({width}x{height}, "
                f"{lossless_format(taken.bit_depth, taken.pixels.ndim == 3)}) does not fit a recording that began with "
                f"{self._stream.width}x{self._stream.height}, {self._stream.pix_fmt}; record each size and depth alone"
            )
        self._whole = False
        for part in self._tally.fill(taken, NOT_RECORDED):
            if isinstance(part, Frame):
                self._write_frame(part)
            else:
                self._note(GapEntry(loss=part))
            first, stop = span(part)
            self.length += stop - first
        self._whole = True

    def close(self) -> None:
        """Safe to repeat. After a failure, the recording is left marked as cut short."""
        with self._files:
            whole, self._whole = self._whole, False
            if whole:
                self._video.close()
                self._note(End(frames=self.length))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self._whole &= failure is None
        self.close()

    def _write_frame(self, frame: Frame) -> None:
        seconds = frame.time if frame.media_time is None else frame.media_time
        if self._stream is None:
            self._stream, self._began = self._add_stream(frame), seconds
        elapsed = self.length / _PARTS_RATE if self._motion == "parts" else seconds - self._began
        self._video_ms = max(self._video_ms + 1, round(1000 * elapsed))
        picture = to_picture(frame.pixels, self._stream.width, self._stream.height, self._stream.format.name)
        picture.pts, picture.time_base = self._video_ms, _MILLISECOND
        for packet in self._stream.encode(picture):
            self.size += packet.size
            self._video.mux(packet)
        self._note(
            FrameEntry(
                number=frame.number,
                time=frame.time,
                source=frame.source,
                camera_frame_id=frame.camera_frame_id,
                encoder=frame.encoder,
                media_time=frame.media_time,
                bit_depth=frame.bit_depth,
                shape=frame.pixels.shape,
                video_ms=self._video_ms,
                crc32=zlib.crc32(np.ascontiguousarray(frame.pixels).data),
            )
        )

    def _add_stream(self, frame: Frame) -> VideoStream:
        stream = self._video.add_stream("ffv1", _PARTS_RATE, _ENCODER_OPTIONS)
        assert isinstance(stream, VideoStream)
        stream.height, stream.width = (max(side, _LEAST_SIDE) for side in frame.pixels.shape[:2])
        stream.pix_fmt = lossless_format(frame.bit_depth, frame.pixels.ndim == 3)
        stream.time_base = stream.codec_context.time_base = _MILLISECOND
        return stream

    def _note(self, entry: BaseModel) -> None:
        self.size += self._side.write(entry.model_dump_json() + "\n")
