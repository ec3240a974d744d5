"""Sources made of other sources: a part of one, one at a set pace, and several in a row."""

import math
import sys
import time
from collections.abc import Sequence
from dataclasses import replace

from inspector_drivers.base import BaseSource, Reading, renumber, span
from inspector_drivers.controls import Control
from inspector_drivers.errors import SourceError
from inspector_drivers.frames import Frame, Loss
from inspector_drivers.marks import Mark

# Times in a video are rounded by its container, to a millisecond in Matroska.
TIME_TOLERANCE = 5e-4


class Wrapper(BaseSource):
    def __init__(self, inner: BaseSource) -> None:
        super().__init__(inner.name)
        self.inner = inner
        self.live, self.endless, self.length, self.motion = inner.live, inner.endless, inner.length, inner.motion

    @property
    def answered_at(self) -> float | None:
        return self.inner.answered_at

    def show_target(self, looks: int | None) -> None:
        self.inner.show_target(looks)

    def controls(self) -> dict[str, Control]:
        return self.inner.controls()

    def set_control(self, name: str, value: float) -> None:
        self.inner.set_control(name, value)

    def close(self) -> None:
        super().close()
        self.inner.close()


class Limited(Wrapper):
    """The frames numbered from `first` to before `stop`. A loss that crosses either is cut there."""

    def __init__(self, inner: BaseSource, first: int, stop: int | None) -> None:
        super().__init__(inner)
        self._first, self._stop = first, sys.maxsize if stop is None else stop
        self.endless = inner.endless and stop is None
        if inner.length is not None or (inner.endless and stop is not None):
            self.length = max(min(self._stop, sys.maxsize if inner.length is None else inner.length) - first, 0)
        inner.skip_towards(Mark(frame=first))

    def _read(self) -> Reading:
        if self._first >= self._stop:
            return
        for taken in self.inner:
            first, stop = span(taken)
            if first < self._first and stop <= self._first:
                continue
            if isinstance(taken, Loss):
                first = max(first, self._first)
                taken = replace(taken, first_frame=first, count=taken.count and min(stop, self._stop) - first)
            yield taken
            if stop >= self._stop:
                return


class Excerpt(Wrapper):
    """The frames from `start` to before `end`, numbered from 0."""

    def __init__(self, inner: BaseSource, start: Mark, end: Mark | None) -> None:
        by_time = start.seconds or (end and end.seconds)
        if by_time and not inner.timed:
            raise SourceError(f"{inner.name}: images have no times, so give the start and end as frame numbers")
        if end and (end == Mark() or 0 < end.frame <= start.frame or 0 < end.seconds <= start.seconds):
            raise SourceError(f"{inner.name}: the end must come after the start")
        super().__init__(Limited(inner, start.frame, end.frame if end and end.frame else None))
        self._since, self._until = start.seconds, end.seconds if end and end.seconds else math.inf
        self.endless = inner.endless and end is None
        if by_time:
            self.length = None
        if not (end and end.frame):  # seeking by time loses count of the frames
            inner.skip_towards(start)

    def _read(self) -> Reading:
        origin = None
        for taken in self._in_time():
            origin = span(taken)[0] if origin is None else origin
            yield renumber(taken, -origin)
        if origin is None and not self._closed.is_set():
            raise SourceError(f"{self.name}: no frame lies between the start and the end that were asked for")

    def _in_time(self) -> Reading:
        began = None
        started = not self._since
        unplaced: list[Loss] = []  # a loss has no time in the video, so the next frame tells whether it came too early
        for taken in self.inner:
            if isinstance(taken, Loss) and not started:
                unplaced.append(taken)
                continue
            if isinstance(taken, Frame):
                began = taken.time if began is None else began
                seconds = (taken.time - began if taken.media_time is None else taken.media_time) + TIME_TOLERANCE
                started = started or seconds >= self._since
                if started:
                    yield from unplaced
                unplaced.clear()
                if seconds >= self._until:
                    return
            if started:
                yield taken
        yield from unplaced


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
        self.endless = any(source.endless for source in sources)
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
