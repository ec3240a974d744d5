"""The console's rolls: the recent ones whole, and older ones as summaries until somebody opens them."""

import threading
from bisect import insort
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from inspector.feed.messages import CameraStatus, Event, Review
from inspector.feed.requests import RollRecord
from inspector.names import plain
from inspector.roll.defects import DefectTable
from inspector.roll.ledger import Ledger, Roll
from inspector.roll.parts import PartTable
from inspector.roll.readings import ReadingTable
from inspector.roll.summary import Assessment, assess, views_so_far
from inspector.roll.totals import Summary

RECORDS_IN_MEMORY = 300_000  # defects and gaps of ended rolls, at under a kilobyte each
ROLLS_IN_MEMORY = 200
ITEMS_SHOWN = 12

Replay = Callable[[str | None, int], Iterator[Event]]  # a roll's events after a `seq`


class UnknownRollError(LookupError):
    pass


class Opened(NamedTuple):
    roll: Roll
    assessment: Assessment


class Listed(NamedTuple):
    key: int
    summary: Summary


class RollCache:
    """A roll's key is the `seq` of its first event. One thread adds events while others read."""

    def __init__(self, replay: Replay) -> None:
        self._replay = replay
        self._lock = threading.RLock()
        self._ledger = Ledger(items_kept=ITEMS_SHOWN)
        self._rolls: dict[int, Roll] = {}
        self._whole: OrderedDict[int, Roll] = OrderedDict()  # the least recently used first
        self._summaries: dict[int, Summary] = {}  # of ended rolls, until an event changes them
        self._passes: dict[str, list[int]] = {}  # the keys of each roll id, in order
        self._on_line: str | None = None
        self._positions: Mapping[str, CameraStatus] = {}

    def add(self, event: Event) -> None:
        if isinstance(event, Review):
            for key in [key for key, roll in reversed(self._rolls.items()) if roll.id == event.roll]:
                self._reload(key)
                roll = self._rolls[key]
                if event.id in roll.defects.rows or (event.marked and roll.started <= event.marked.time):
                    break
        with self._lock:
            self._note(self._ledger.add(event))

    def recall(self, record: RollRecord) -> None:
        """List the passes of a roll of which only the closing grade is left."""
        with self._lock:
            known = {roll.ended for roll in self._rolls.values() if roll.id == record.roll and roll.closing}
            for graded in (*record.earlier_grades, record.graded):
                if record.expired and graded and graded.time not in known:
                    self._note(Ledger([graded]).latest(record.roll))

    def expire_before(self, seq: int) -> None:
        """The journal has lost its events before `seq`. Rolls that had some are graded as `report` grades them."""
        with self._lock:
            for key, roll in self._rolls.items():
                if key < seq and roll.id is not None and not roll.expired:
                    roll.expired = True
                    self._summaries.pop(key, None)

    def follow(self, roll: str | None, cameras: Mapping[str, CameraStatus]) -> None:
        """Take the roll on the line, and where each camera is on it.

        A position counts only when its camera has inspected more. Travel without that is a gap, which is announced
        later, and would pass for inspected material until then.
        """
        with self._lock:
            earlier = self._positions if roll == self._on_line else {}
            self._on_line = roll
            self._positions = {name: _settled(earlier.get(name), now) for name, now in cameras.items()}

    def stand_at(self, cameras: Mapping[str, CameraStatus]) -> None:
        """Take the positions that a service saved before it stopped."""
        with self._lock:
            self._on_line, self._positions = next((camera.roll for camera in cameras.values()), None), cameras

    def current(self) -> int | None:
        """The key of the roll on the line, or else of the last material that ran."""
        with self._lock:
            running = self._ledger.latest(self._on_line) if self._on_line else None
            return running.first_seq if running else max(self._rolls, default=None)

    def last_ended(self) -> Listed | None:
        with self._lock:
            key = max((key for key, roll in self._rolls.items() if roll.id is not None and roll.ended), default=None)
            return None if key is None else Listed(key, self._summary(key))

    def summaries(self, search: str, most: int) -> list[Listed]:
        """The rolls whose id or article holds `search`: those of that very id first, and then the newest."""
        search = plain(search)
        with self._lock:
            found = [
                (bool(search) and search == plain(roll.id), key)
                for key, roll in self._rolls.items()
                if search in plain(roll.id) or search in plain(roll.article)
            ]
            return [Listed(key, self._summary(key)) for _, key in sorted(found, reverse=True)[:most]]

    @contextmanager
    def open(self, key: int) -> Iterator[Opened]:
        """A roll, which no event changes until the block ends."""
        if key not in self._rolls:
            raise UnknownRollError
        while True:
            self._reload(key)
            with self._lock:
                if key in self._whole:
                    self._whole.move_to_end(key)
                    yield Opened(self._rolls[key], self._assess(key))
                    return

    def copy(self, key: int) -> Roll:
        """A roll that is the caller's own, for work as slow as a report."""
        with self.open(key) as (roll, _):
            twin = roll.copy()
            twin.views = views_so_far(roll, self._live(roll))
        if twin.item_totals:
            twin.items = self._read_back(roll).items
        return twin

    def _live(self, roll: Roll) -> Mapping[str, CameraStatus] | None:
        """Where the web is, if this is the roll on the line."""
        return self._positions if self._on_line == roll.id and not roll.ended else None

    def _summary(self, key: int) -> Summary:
        return self._summaries.get(key) or self._assess(key).summary

    def _assess(self, key: int) -> Assessment:
        roll = self._rolls[key]
        assessment = assess(roll, self._live(roll))
        if roll.ended:
            self._summaries[key] = assessment.summary
        return assessment

    def _note(self, roll: Roll | None) -> None:
        if roll is None or (key := roll.first_seq) is None:
            return
        if key not in self._rolls:
            self._evict_oldest()
            self._rolls[key] = self._whole[key] = roll
            if roll.id is not None:
                self._number_passes(roll.id, key)
        if key in self._whole:
            self._summaries.pop(key, None)

    def _number_passes(self, roll_id: str, new_key: int) -> None:
        """Passes of which only the grade is left are recalled after the later ones, whose numbers then move up."""
        keys = self._passes.setdefault(roll_id, [])
        insort(keys, new_key)
        for number, key in enumerate(keys, 1):
            self._rolls[key].pass_number = number
            if key in self._summaries:
                self._summaries[key] = self._summaries[key].model_copy(update={"pass_number": number})

    def _evict_oldest(self) -> None:
        """Keep only the summaries of the rolls used longest ago, until the rest fit in memory."""
        ended = [(key, roll) for key, roll in self._whole.items() if roll.ended]
        held = sum(_records(roll) for _, roll in ended)
        for key, roll in ended[:-1]:
            if held <= RECORDS_IN_MEMORY and len(self._whole) <= ROLLS_IN_MEMORY:
                return
            held -= _records(roll)
            self._assess(key)
            roll.defects, roll.parts, roll.readings, roll.gaps = DefectTable(), PartTable(), ReadingTable(), []
            roll.views = {camera: replace(view, last_gap=None) for camera, view in roll.views.items()}
            del self._whole[key]

    def _reload(self, key: int) -> None:
        """Read a evicted roll back from the journal. That takes seconds, so others may work meanwhile."""
        if key in self._whole:
            return
        roll = self._rolls[key]
        again = self._read_back(roll)
        with self._lock:
            if key not in self._whole:
                roll.defects, roll.gaps, roll.views = again.defects, again.gaps, again.views
                roll.parts, roll.readings, roll.expired = again.parts, again.readings, again.expired
                self._whole[key] = roll
                self._evict_oldest()

    def _read_back(self, roll: Roll) -> Roll:
        """The roll as far as the journal still holds it."""
        assert roll.first_seq is not None
        passes = [again for again in Ledger(self._replay(roll.id, roll.first_seq - 1)).rolls if again.id == roll.id]
        if passes and (passes[0].first_seq == roll.first_seq or passes[0].expired):
            passes[0].closing = roll.closing
            return passes[0]
        return Roll(
            roll.id, roll.started, roll.first_seq, roll.items, ended=roll.ended, closing=roll.closing, expired=True
        )


def _settled(earlier: CameraStatus | None, now: CameraStatus) -> CameraStatus:
    """`now`, with the earlier position unless the camera is running and has inspected more since."""
    if earlier is None or earlier.position_mm is None:
        return now
    if now.state == "running" and now.good + now.defective != earlier.good + earlier.defective:
        return now
    return now.model_copy(update=earlier.model_dump(include={"position_mm", "across_mm", "width_mm"}))


def _records(roll: Roll) -> int:
    return len(roll.defects.entries) + len(roll.parts) + len(roll.readings) + len(roll.gaps)
