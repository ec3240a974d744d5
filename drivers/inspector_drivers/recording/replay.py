"""Recordings as a source: the frames and losses that were written, with their names, times and encoder values."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from inspector_drivers.base import BaseSource, GapFiller, Reading, renumber, span
from inspector_drivers.errors import Unreadable
from inspector_drivers.frames import Frame, Loss
from inspector_drivers.listing import printable, side_path
from inspector_drivers.marks import Mark
from inspector_drivers.recording.side_file import (
    End,
    FrameEntry,
    GapEntry,
    checksum_of,
    part_path,
    read_entries,
    read_header,
    read_length,
)
from inspector_drivers.recording.video_file import VideoReader

_CUT_SHORT = "the recording is cut short"
_MISSING = "the frames are missing from the recording"
_DAMAGED_SIDE_FILE = "the side file is damaged; without it, the video can be read alone"


class Replay(BaseSource):
    """One recording, or several in order. A segment that is missing from a run, or unreadable, is a loss."""

    def __init__(self, name: str, paths: Sequence[str]) -> None:
        super().__init__(name)
        self._segments = [(path, read_header(path)) for path in paths]
        motions = {header.motion for _, header in self._segments if header}
        if not motions:
            raise Unreadable(str(side_path(paths[0])), _DAMAGED_SIDE_FILE)
        self.motion = motions.pop() if len(motions) == 1 else None
        lengths = [length for path, header in self._segments if header and (length := read_length(path)) is not None]
        self.length = sum(lengths) if len(lengths) == len(paths) else None
        self._wanted = Mark()
        self._video: VideoReader | None = None
        self._began: float | None = None

    def skip_towards(self, mark: Mark) -> None:
        self._wanted = mark

    def _release(self) -> None:
        if self._video is not None:
            self._video.close()

    def _read(self) -> Reading:
        return _join_cut_frames(self._replay())

    def _replay(self) -> Reading:
        filler, run, offset = GapFiller(), None, 0
        for path, header in self._segments:
            if header is None:
                yield _loss(filler, None, _DAMAGED_SIDE_FILE, path)
                continue
            if header.run != run:
                run, offset = header.run, filler.next_number - header.first
            for entry in read_entries(path):
                if isinstance(entry, End):
                    if (missing := header.first + entry.frames + offset - filler.next_number) > 0:
                        yield from filler.fill(_loss(filler, missing, _MISSING, path), _MISSING)
                    break
                if isinstance(entry, FrameEntry) and self._is_unwanted(entry, offset):
                    filler.next_number = entry.number + offset + 1
                    continue
                taken = entry.loss if isinstance(entry, GapEntry) else self._restore(entry, path)
                yield from filler.fill(renumber(taken, offset), _MISSING)
            else:
                yield _loss(filler, None, _CUT_SHORT, path)

    def _media_time(self, entry: FrameEntry) -> float:
        self._began = entry.time if self._began is None else self._began
        return entry.time - self._began if entry.media_time is None else entry.media_time

    def _is_unwanted(self, entry: FrameEntry, offset: int) -> bool:
        early = self._media_time(entry) + 1 < self._wanted.seconds
        return early or entry.number + offset < self._wanted.frame

    def _restore(self, entry: FrameEntry, recording: str) -> Frame | Loss:
        path = part_path(recording, entry.part)
        if self._video is None or self._video.path != path:
            self._release()
            self._video = VideoReader(path)
        pixels = self._video.read(entry.video_ms)
        if pixels is not None:
            pixels = pixels[: entry.shape[0], : entry.shape[1]]
            pixels = np.ascontiguousarray(pixels[..., 0] if pixels.ndim > len(entry.shape) else pixels)
        if pixels is None or checksum_of(pixels) != entry.crc32:
            reason = _CUT_SHORT if self._video.ended else "the recorded frame is damaged"
            return Loss(entry.number, 1, entry.time, entry.time, reason, printable(path))
        stamps = (entry.camera_frame_id, entry.encoder, self._media_time(entry), entry.encoder_range)
        return Frame(pixels, entry.bit_depth, entry.number, entry.time, entry.source, *stamps, entry.depth_guessed)


def _loss(filler: GapFiller, count: int | None, reason: str, path: str) -> Loss:
    """The loss of the frames that should come next."""
    latest = filler.time or time.time()
    return Loss(filler.next_number, count, latest, latest, reason, printable(path))


def _join_cut_frames(replayed: Reading) -> Reading:
    """Join the frames past the end of a cut video into one loss. There could be thousands."""
    cut: Loss | None = None
    for taken in replayed:
        is_cut = isinstance(taken, Loss) and taken.reason == _CUT_SHORT and taken.count is not None
        if cut is not None and not (is_cut and taken.source == cut.source):
            yield cut
            cut = None
        if isinstance(taken, Loss) and is_cut:
            cut = replace(cut, count=span(taken)[1] - cut.first_frame, until=taken.until) if cut else taken
        else:
            yield taken
    if cut is not None:
        yield cut
