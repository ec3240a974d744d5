"""Writing one recording."""

import os
import uuid
from dataclasses import fields
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from inspector_drivers.base import GapFiller
from inspector_drivers.frames import Frame, Loss, Motion
from inspector_drivers.listing import side_path
from inspector_drivers.recording.side_file import (
    VERSION,
    End,
    FrameEntry,
    GapEntry,
    Header,
    checksum_of,
    line_of,
    part_path,
)
from inspector_drivers.recording.video_file import NOMINAL_RATE, VideoWriter

NOT_RECORDED = "the frames were not recorded"


class Recorder:
    """Writes frames and losses to `path` and its side file, replacing what is there.

    A video has one size and format, so a frame that does not fit continues the recording in `path.2`, and so on.
    `run` and `first`, the first frame's number, are for the segments of a longer recording.
    """

    def __init__(
        self, path: str | os.PathLike[str], motion: Motion | None = None, run: str | None = None, first: int = 0
    ) -> None:
        self.path = Path(path)
        self.size = 0  # about how many bytes are written
        self.pictures = 0
        self.parts = 0
        self._header = Header(
            type="recording", version=VERSION, run=run or uuid.uuid4().hex, first=first, motion=motion
        )
        self._filler = GapFiller(first)
        self._video: VideoWriter | None = None
        self._began: float | None = None
        self._video_ms = -1
        self._whole = True
        self.path.write_bytes(b"")  # fail now, and not at the first frame
        self._side = side_path(self.path).open("wb", buffering=0)
        self._write_entry(self._header)

    def fits(self, frame: Frame) -> bool:
        """Whether `frame` can be written without beginning another part."""
        return self._video is None or self._video.fits(frame)

    def write(self, taken: Frame | Loss) -> None:
        """Frame numbers that are passed over are recorded as a loss."""
        whole, self._whole = self._whole, False
        for each in self._filler.fill(taken, NOT_RECORDED):
            self._write_entry(self._write_frame(each) if isinstance(each, Frame) else GapEntry(loss=each))
        self._whole = whole

    def close(self) -> None:
        """Safe to repeat. After a failure, the recording is left marked as cut short."""
        whole, self._whole = self._whole, False
        with self._side:
            if self._video is not None:
                self._video.close()
            if whole:
                self._write_entry(End(frames=self._filler.next_number - self._header.first))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self._whole &= failure is None
        self.close()

    def _write_frame(self, frame: Frame) -> FrameEntry:
        if self._video is None or not self._video.fits(frame):
            earlier, self.parts = self._video, self.parts + 1
            self._video = VideoWriter(Path(part_path(self.path, self.parts)), frame, earlier)
            if earlier is not None:
                earlier.close()
        self._video_ms = max(self._video_ms + 1, round(1000 * self._seconds_into_video(frame)))
        self.size += self._video.write(frame.pixels, self._video_ms)
        self.pictures += 1
        return FrameEntry(
            **{field.name: getattr(frame, field.name) for field in fields(frame) if field.name != "pixels"},
            shape=frame.pixels.shape,
            part=self.parts,
            video_ms=self._video_ms,
            crc32=checksum_of(frame.pixels),
        )

    def _seconds_into_video(self, frame: Frame) -> float:
        """The frame's time stamp in the video: its true time, or a fixed rate for separate parts."""
        if self._header.motion == "parts" and frame.camera_frame_id is None:
            return self.pictures / NOMINAL_RATE
        seconds = frame.time if frame.media_time is None else frame.media_time
        self._began = seconds if self._began is None else self._began
        return seconds - self._began

    def _write_entry(self, entry: BaseModel) -> None:
        line = line_of(entry)
        self.size += len(line)
        while line:  # a disk that fills takes a part of it, and fails only at the next write
            line = line[self._side.write(line) :]
