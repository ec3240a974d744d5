"""From recordings to the messages that the service would publish for them."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

from inspector.archive.recordings import Inspected, Recording
from inspector.feed.messages import DEFAULT_CAMERA, Event, Message
from inspector.pipeline.inspection import Inspector
from inspector.pipeline.verdict import Verdict, frame_message, loss_message
from inspector.tracking.tracker import Tracker, default_roll
from inspector_drivers.frames import Loss


def inspect_here(
    recordings: Sequence[Recording], inspector: Inspector, threads: int | None = None
) -> Generator[Inspected, None, None]:
    for recording in recordings:
        with closing(recording.inspect(inspector, threads)) as results:
            yield Inspected(recording.specs[0], recording.geometry, results)


def tell(
    inspected: Iterable[Inspected],
    *,
    limit: int | None = None,
    camera: str = DEFAULT_CAMERA,
    article: str | None = None,
    grading: dict[str, Any] | None = None,
    keep_crop: Callable[[str, bytes], None] | None = None,
) -> Iterator[Message]:
    """Each recording is a roll. Frames are numbered on through all of them, up to `limit`.

    Ids depend on nothing but the input, so two runs, here or on a cluster, give the same messages but for their times.
    """
    numbering = _Numbering(limit)
    for index, (name, geometry, results) in enumerate(inspected, 1):
        roll = default_roll(index)
        tracker = Tracker(geometry, camera, id_prefix=f"{camera}-{roll}")

        def with_crops(events: list[Event], tracker: Tracker = tracker) -> list[Event]:
            if keep_crop:
                for id, png in tracker.crops.items():
                    keep_crop(id, png)
            return events

        yield from tracker.start_roll(roll, article, grading, source=name)
        for result in numbering.number_on(results):
            if isinstance(result, Verdict):
                yield frame_message(result, camera)
                yield from with_crops(tracker.observe(result))
            else:
                if message := loss_message(result, camera):
                    yield message
                yield from with_crops(tracker.lose(result))
        yield from with_crops(tracker.finish())
        if numbering.is_spent:
            return


class _Numbering:
    def __init__(self, limit: int | None) -> None:
        self._limit, self._next = limit, 0

    @property
    def is_spent(self) -> bool:
        return self._limit is not None and self._next >= self._limit

    def number_on(self, results: Iterable[Verdict | Loss]) -> Iterator[Verdict | Loss]:
        offset = self._next
        for result in results:
            if isinstance(result, Verdict):
                self._next = result.frame + offset + 1
                yield replace(result, frame=self._next - 1) if offset else result
            else:
                first, count = result.first_frame + offset, result.count
                if count and self._limit is not None:
                    count = min(count, self._limit - first)
                self._next = first + (count or 0)
                yield replace(result, first_frame=first, count=count)
            if self.is_spent:
                return
