"""Sources made of other sources: a part of one, one at a set pace, and several in a row."""

import time
from collections.abc import Sequence
from dataclasses import replace

from inspector_drivers.base import BaseSource, Reading, renumber, span
from inspector_drivers.errors import SourceError
from inspector_drivers.frames import Frame, Loss
from inspector_drivers.marks import Mark

# Times in a video are rounded by its container, to a millisecond in Matroska.
TIME_TOLERANCE = 5e-4


class Wrapper(BaseSource):
    def __init__(self, inner: BaseSource) -> None:
        super().__init__(inner.name)
        self.inner = inner
        self.live, self.length, self.motion = inner.live, inner.length, inner.motion

    @property
    def answered_at(self) -> float | None:
        return self.inner.answered_at

    def close(self) -> None:
        super().close()
        self.inner.close()


class Limited(Wrapper):
    """The first `frames` frames, lost ones included."""

    def __init__(self, inner: BaseSource, frames: int) -> None:
        super().__init__(inner)
        self._frames = frames
        self.length = frames if inner.length is None else min(frames, inner.length)

    def _read(self) -> Reading:
        left = self._frames
        for taken in self.inner:
            first, stop = span(taken)
            yield replace(taken, count=left) if isinstance(taken, Loss) and stop - first > left else taken
            left -= stop - first
            if left <= 0:
                return


class Excerpt(Wrapper):
    """The frames from `start` to before `end`, numbered from 0."""

    def __init__(self, inner: BaseSource, start: Mark, end: Mark | None) -> None:
        super().__init__(inner)
        by_time = bool(start.seconds or (end and end.seconds))
        if by_time and not inner.timed:
            raise SourceError(f"{inner.name}: images have no times, so give the start and end as frame numbers")
        if end and (end == Mark() or 0 < end.frame <= start.frame or 0 < end.seconds <= start.seconds):
            raise SourceError(f"{inner.name}: the end must come after the start")
        self._start = start
        self._end_frame = end.frame if end and end.frame else None
        self._end_seconds = end.seconds if end and end.seconds else float("inf")
        stops = [stop for stop in (inner.length, self._end_frame) if stop is not None]
        self.length = max(min(stops) - start.frame, 0) if stops and not by_time else None
        inner.skip_towards(start)

    def _read(self) -> Reading:
        origin = None
        for taken in self._in_time():
            first, stop = span(taken)
            if first < self._start.frame and stop <= self._start.frame:
                continue
            first = max(first, self._start.frame)
            if self._end_frame is not None:
                if first >= self._end_frame:
                    break
                stop = min(stop, self._end_frame)
            if isinstance(taken, Loss):
                taken = replace(taken, first_frame=first, count=taken.count and stop - first)
            origin = first if origin is None else origin
            yield renumber(taken, -origin)
            if stop == self._end_frame:
                return
        if origin is None and not self._closed.is_set():
            raise SourceError(f"{self.name}: no frame lies between the start and the end that were asked for")

    def _in_time(self) -> Reading:
        began = None
        undecided: list[Loss] = []  # a loss has no time in the video, so the next frame places it
        for taken in self.inner:
            if isinstance(taken, Loss):
                undecided.append(taken)
            else:
                began = taken.time if began is None else began
                seconds = (taken.time - began if taken.media_time is None else taken.media_time) + TIME_TOLERANCE
                if self._start.seconds and seconds < self._start.seconds:
                    undecided.clear()
                    continue
                yield from undecided
                undecided.clear()
                if seconds >= self._end_seconds:
                    return
                yield taken
            if not self._start.seconds:
                yield from undecided
                undecided.clear()
        yield from undecided


class Paced(Wrapper):
    """A file or the simulator at `fps` frames a second, each stamped as a camera would: when it appears."""

    def __init__(self, inner: BaseSource, fps: float) -> None:
        super().__init__(inner)
        self.live = True
        self._period = 1 / fps

    def _read(self) -> Reading:
        due = None
        for taken in self.inner:
            due = time.monotonic() if due is None else due
            if self._closed.wait(max(due - time.monotonic(), 0)):
                return
            now = time.time()
            if isinstance(taken, Frame):
                yield replace(taken, time=now)
            else:
                yield replace(taken, since=now, until=now)
            due += self._period


class Chain(BaseSource):
    """Several sources in a row, numbered on."""

    def __init__(self, sources: Sequence[BaseSource]) -> None:
        super().__init__(sources[0].name)
        self._sources = sources
        self.live = any(source.live for source in sources)
        lengths = [source.length for source in sources if source.length is not None]
        self.length = sum(lengths) if len(lengths) == len(sources) else None
        motions = {source.motion for source in sources}
        self.motion = motions.pop() if len(motions) == 1 else None

    def _read(self) -> Reading:
        following = 0
        for source in self._sources:
            offset = None
            for taken in source:
                first, stop = span(taken)
                offset = following - first if offset is None else offset
                following = stop + offset
                yield renumber(taken, offset)

    def close(self) -> None:
        super().close()
        for source in self._sources:
            source.close()
