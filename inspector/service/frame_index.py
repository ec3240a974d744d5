"""Knows which frames a camera's process keeps, where each lay on the roll, and which came nearest to an alarm."""

from collections import deque
from pathlib import Path
from typing import Any, NamedTuple

from inspector.errors import InspectorError
from inspector.feed.messages import Interval, moment
from inspector.feed.requests import FrameQuery
from inspector.pipeline.verdict import Verdict
from inspector.reviews.store import frame_name
from inspector.service.protocol import FRAME_GONE, RECENT_FRAMES, SHOWN_FRAMES
from inspector.tracking.placement import FrameOnRoll

NEAR_MISSES = 50
NEAR_MISS_SECONDS = 8 * 3600  # a shift
WINDOW_SECONDS = 1.0  # gives one near miss at most, since overlapping frames show the same thing
TIME_TOLERANCE_SECONDS = 5.0  # between a time that is asked for and the nearest frame


class IndexedFrame(NamedTuple):
    verdict: Verdict
    place: FrameOnRoll

    @property
    def name(self) -> str:
        return frame_name(moment(self.verdict.time), self.verdict.frame)

    @property
    def nearness(self) -> float:
        """The score as a share of the threshold in force."""
        return (self.verdict.score or 0.0) * (self.verdict.sensitivity or 1.0)


class FrameIndex:
    """Call its methods with the cameras' lock held."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._recent: deque[IndexedFrame] = deque(maxlen=RECENT_FRAMES)
        self._shown: deque[IndexedFrame] = deque(maxlen=SHOWN_FRAMES)
        self._misses: list[IndexedFrame] = []  # the nearest first
        self._best: IndexedFrame | None = None  # of the good frames since `_window_start`
        self._window_start = 0.0

    def add(self, verdict: Verdict, place: FrameOnRoll) -> None:
        self._recent.append(frame := IndexedFrame(verdict, place))
        if not verdict.found and (self._best is None or frame.nearness > self._best.nearness):
            self._best = frame

    def update(self, oldest: int | None) -> str | None:
        """Forget the frames before `oldest`, which have left memory. Return the name of a new near miss, to save."""
        while self._recent and (oldest is None or self._recent[0].verdict.frame < oldest):
            self._recent.popleft()
        best = self._best
        if best is None or not self._recent:
            return None
        now = self._recent[-1].verdict.time
        if abs(now - self._window_start) < WINDOW_SECONDS:
            return None
        self._best, self._window_start = None, now
        held = [miss for miss in self._misses if now - miss.verdict.time < NEAR_MISS_SECONDS]
        self._misses = sorted([*held, best], key=lambda miss: -miss.nearness)[:NEAR_MISSES]
        return best.name if any(miss is best for miss in self._misses) else None

    def named(self, name: str) -> IndexedFrame:
        number = name.rpartition("-")[2]
        for frame in (*self._shown, *self._misses, *self._recent):
            if str(frame.verdict.frame) == number and frame.name == name:
                return frame
        raise InspectorError(FRAME_GONE)

    def find(self, query: FrameQuery) -> tuple[IndexedFrame, dict[str, Any]]:
        """The frame, and the facts for its picture."""
        recent = list(self._recent)
        oldest = recent[0].verdict.frame if recent else float("inf")
        misses = [m for m in self._misses if m.verdict.frame >= oldest or (self._folder / f"{m.name}.npy").exists()]
        frame = self._choose(query, recent, misses)
        if all(shown is not frame for shown in self._shown):
            self._shown.append(frame)
        verdict = frame.verdict
        on_roll = [kept for kept in recent if kept.place.stretch is recent[-1].place.stretch]
        spans = list(filter(None, (kept.place.along_mm for kept in on_roll[:1] + on_roll[-1:])))
        return frame, {
            "name": frame.name,
            "time": moment(verdict.time).isoformat(),
            "verdict": verdict.outcome,
            "boxes": [box.model_dump(mode="json") for box in verdict.found],
            "roll": frame.place.roll,
            "along_mm": frame.place.along_mm,
            **{
                name: getattr(verdict, name) for name in ("frame", "width", "height", "score", "sensitivity", "article")
            },
            "kept": {
                "frames": len(recent),
                "since": moment(recent[0].verdict.time).isoformat() if recent else None,
                "along_mm": (spans[0][0], spans[-1][1]) if spans else None,
                "near_misses": len(misses),
            },
        }

    def _choose(self, query: FrameQuery, recent: list[IndexedFrame], misses: list[IndexedFrame]) -> IndexedFrame:
        if query.near_miss is not None:
            if query.near_miss > len(misses):
                raise InspectorError(f"{len(misses)} near misses are kept")
            return misses[query.near_miss - 1]
        if query.name is not None and not query.step:
            return self.named(query.name)
        if not recent:
            raise InspectorError("no frame is kept: frames are kept while a model inspects a camera")
        if query.name is not None:
            wanted = self.named(query.name).verdict.frame
            beyond = [frame for frame in recent if (frame.verdict.frame - wanted) * query.step > 0]
            if not beyond:
                raise InspectorError(f"no {'later' if query.step > 0 else 'earlier'} frame is kept")
            return beyond[0] if query.step > 0 else beyond[-1]
        if query.time is not None:
            time = query.time.timestamp()
            nearest = min(recent + misses, key=lambda frame: abs(frame.verdict.time - time))
            if abs(nearest.verdict.time - time) > TIME_TOLERANCE_SECONDS:
                raise InspectorError("no frame is kept from that time")
            return nearest
        if query.along_mm is not None:
            roll = query.roll or recent[-1].place.roll
            return _showing(query.along_mm, _latest_pass(roll, recent + misses))
        return recent[-1]


def _latest_pass(roll: str | None, frames: list[IndexedFrame]) -> list[IndexedFrame]:
    on_roll = sorted((frame for frame in frames if frame.place.roll == roll), key=lambda frame: frame.verdict.frame)
    return [frame for frame in on_roll if frame.place.stretch is on_roll[-1].place.stretch]


def _showing(along_mm: float, frames: list[IndexedFrame]) -> IndexedFrame:
    """The frame that has this place nearest its middle."""
    spans: list[tuple[Interval, IndexedFrame]] = [(span, frame) for frame in frames if (span := frame.place.along_mm)]
    holding = [(abs(start + end - 2 * along_mm), frame) for (start, end), frame in spans if start <= along_mm <= end]
    if not holding:
        raise InspectorError("no frame is kept from that place")
    return min(holding, key=lambda pair: pair[0])[1]
