"""Writing a journal. One process at a time holds a state folder."""

import logging
import os
import sqlite3
import threading
import uuid
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from inspector.feed.bookmark import Bookmark
from inspector.feed.journal import files
from inspector.feed.journal.reader import Journal, id_field
from inspector.feed.journal.seal import Seal
from inspector.feed.journal.tables import FILE_NAME, FIRST_TABLES, ROW_OVERHEAD, migrate
from inspector.feed.messages import Alarm, Defect, Event, Review, RollEvent
from inspector.feed.settings import MEGABYTE, JournalLimits

log = logging.getLogger(__name__)

_STEP = 500  # rows expired in one transaction, so that a commit waits a few milliseconds at most
_SPARE_BYTES = 4 * MEGABYTE  # kept free inside the file while the disk is full: seconds of the busiest line
RESERVE_BYTES = 2 * MEGABYTE  # a file that is deleted when the disk fills: room for the alarm and a few thousand events
_KEPT_EVENTS = 10_000  # the newest, which a full disk never takes: subscribers may not have them yet
# The `graded` event that never expires takes the new summary. A pass is known by the time at which it started.
_REGRADE = """
    UPDATE grades SET body = CAST(json_set(CAST(body AS TEXT), '$.summary', json_extract(:new, '$.summary')) AS BLOB)
    WHERE roll = :roll
        AND json_extract(CAST(body AS TEXT), '$.summary.started') = json_extract(:new, '$.summary.started')"""


class Entry(NamedTuple):
    """An event ready for the journal. It is encoded at once, so a bad one fails its sender and not the journal."""

    event: Event
    fields: bytes  # the JSON object without `journal`, `seq` and its closing brace
    crop: bytes | None

    @classmethod
    def of(cls, event: Event, crop: bytes | None = None) -> "Entry":
        return cls(event, event.model_dump_json(exclude={"journal", "seq"}).encode()[:-1], crop)


class JournalWriter(Journal):
    """Makes or opens the journal in a state folder, and locks the folder. Writes raise `sqlite3.Error`."""

    def __init__(self, state: str | Path, limits: JournalLimits | None = None) -> None:
        self.limits = limits or JournalLimits()
        self._writing = threading.Lock()
        path = Path(state) / FILE_NAME
        with ExitStack() as opened, files.explained_errors(path, "open"):
            opened.enter_context(files.locked(Path(state)))
            self._reserve = Path(state) / "reserve"
            self.release_reserve()
            opened.callback(self.release_reserve)
            if not path.exists():
                _create(path)
            self._seal = opened.enter_context(closing(Seal(Path(state))))
            self._seal.drop_foreign_log(path)
            self._writer = opened.enter_context(closing(files.connect(path, "mode=rw")))
            self._writer.execute("PRAGMA journal_mode = WAL")
            self._writer.execute("PRAGMA synchronous = FULL")
            self._writer.execute("PRAGMA secure_delete = FAST")
            self._writer.execute(f"PRAGMA journal_size_limit = {16 * MEGABYTE}")
            migrate(self._writer, read_only=False)
            self.notice: Alarm | None = self._seal.take_over(self._writer)  # for the service to journal
            super().__init__(state)
            self._identities = files.identities(path)
            opened.callback(self._put_back)
            opened.callback(super().close)  # before the writer, which as the last to close folds the log into the file
            self._opened = opened.pop_all()

    def close(self) -> None:
        with self._writing:
            self._opened.close()

    def append(self, entries: Sequence[Entry], progress: Mapping[str, str] | None = None) -> list[tuple[int, bytes]]:
        """Number the events and commit them, synced, with their crops and progress. Return each `seq` and its JSON."""
        with self._writing, self._writer as database:
            [(last,)] = database.execute("SELECT last_seq FROM head")
            stamp = id_field(self.id)
            rows = []
            for seq, (event, fields, _) in enumerate(entries, last + 1):
                body = b"%b%b%d}" % (fields, stamp, seq)
                rows.append((seq, event.type, getattr(event, "roll", None), getattr(event, "id", None), body))
            database.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?)", rows)
            first_of_roll = {roll: seq for seq, _, roll, _, _ in reversed(rows) if roll is not None}
            database.executemany(
                "INSERT OR IGNORE INTO rolls (roll, first_seq, started_seq) VALUES (?, ?, ?)",
                [(roll, seq, seq) for roll, seq in first_of_roll.items()],
            )
            for (seq, _, _, id, body), entry in zip(rows, entries, strict=True):
                self._index(seq, entry.event, body)
                if entry.crop and self.limits.crops_mb:
                    database.execute("DELETE FROM crops WHERE id = ?", [id])
                    database.execute("INSERT INTO crops VALUES (?, ?, 0, ?)", [id, seq, entry.crop])
            database.executemany("INSERT OR REPLACE INTO progress VALUES (?, ?)", (progress or {}).items())
        self._seal.note(Bookmark(self.id, last + len(rows)))
        return [(seq, body) for seq, _, _, _, body in rows]

    def skip_to(self, seq: int) -> None:
        """Number the next event `seq`, for a journal that is being rebuilt."""
        with self._writing, self._writer as database:
            database.execute("UPDATE head SET last_seq = ?", [seq - 1])

    def expire(self) -> bool:
        """Take one step towards the size limits. Return whether there was anything to do."""
        [(event_bytes, crop_bytes)] = self._query("SELECT event_bytes, crop_bytes FROM head")
        if (excess := crop_bytes - self.limits.crops_mb * MEGABYTE) > 0:
            return self._expire_crops(excess)
        if (excess := event_bytes - self.limits.events_mb * MEGABYTE) > 0:
            return self._expire_events(excess, keep=1)
        return False

    def make_room(self) -> bool:
        """Take one step towards room inside the file, for when it cannot grow: crops go first, then old events."""
        [(free,)] = self._query("SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size")
        lacking = _SPARE_BYTES - free
        return lacking > 0 and (self._expire_crops(lacking) or self._expire_events(lacking, keep=_KEPT_EVENTS))

    def hold_reserve(self) -> None:
        if not self._reserve.exists():
            self._reserve.write_bytes(os.urandom(RESERVE_BYTES))  # zeros would take no room on a compressing disk

    def release_reserve(self) -> None:
        with suppress(OSError):
            self._reserve.unlink()

    def checkpoint(self) -> None:
        """Fold the write-ahead log into the file, so that the log's space is used again."""
        with self._writing:
            self._writer.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    def is_in_place(self) -> bool:
        """Whether the state folder still holds the files that are being written."""
        return files.identities(self.path) == self._identities

    def _put_back(self) -> None:
        """Put a deleted or replaced journal back. Its open files stay readable until they are closed."""
        if self.is_in_place():
            return
        try:
            self.state.mkdir(parents=True, exist_ok=True)
            files.copy_database(self._writer, files.draft_of(self.path))
            self._writer.close()
            files.install(files.draft_of(self.path), self.path)
            log.warning("the journal %s was deleted or replaced while in use, and has been put back", self.path)
        except (sqlite3.Error, OSError) as error:
            log.error("the journal %s was deleted or replaced, and cannot be put back: %s", self.path, error)

    def _index(self, seq: int, event: Event, body: bytes) -> None:
        if isinstance(event, Defect) and event.final:
            self._writer.execute("DELETE FROM open_defects WHERE id = ?", [event.id])
        elif isinstance(event, Defect):
            self._writer.execute("INSERT OR REPLACE INTO open_defects VALUES (?, ?)", [event.id, seq])
        elif isinstance(event, Review):  # a reviewed crop is training data, so it is the last to expire
            self._writer.execute("UPDATE crops SET reviewed = 1, seq = ? WHERE id = ?", [seq, event.id])
        elif isinstance(event, RollEvent) and event.state == "started":
            self._writer.execute("UPDATE rolls SET started_seq = ? WHERE roll = ?", [seq, event.roll])
        elif isinstance(event, RollEvent) and event.state == "graded":
            self._writer.execute("INSERT INTO grades VALUES (?, ?, ?)", [seq, event.roll, body])
        elif isinstance(event, RollEvent) and event.state == "regraded":
            self._writer.execute(_REGRADE, {"roll": event.roll, "new": body.decode()})

    def _expire_crops(self, size: float) -> bool:
        with self._writing, self._writer as database:
            oldest = database.execute("SELECT rowid, length(png) FROM crops ORDER BY reviewed, rowid LIMIT ?", [_STEP])
            expired = _keys_to_free(oldest.fetchall(), size)
            database.executemany("DELETE FROM crops WHERE rowid = ?", zip(expired))
            return bool(expired)

    def _expire_events(self, size: float, keep: int) -> bool:
        with self._writing, self._writer as database:
            oldest = database.execute(
                """SELECT seq, length(body) FROM events
                   WHERE seq <= (SELECT last_seq - ? FROM head) ORDER BY seq LIMIT ?""",
                [keep, _STEP],
            )
            last = max(_keys_to_free(oldest.fetchall(), size), default=0)
            database.execute(
                "DELETE FROM crops WHERE seq <= :last AND id IN (SELECT id FROM events WHERE seq <= :last)",
                {"last": last},
            )
            database.execute("DELETE FROM open_defects WHERE seq <= ?", [last])
            return database.execute("DELETE FROM events WHERE seq <= ?", [last]).rowcount > 0


def _keys_to_free(rows: list[tuple[int, int]], size: float) -> list[int]:
    """The keys of as many rows as it takes for their sizes to add up to `size`."""
    sizes_before = accumulate((length + ROW_OVERHEAD for _, length in rows), initial=0)
    return [key for (key, _), before in zip(rows, sizes_before, strict=False) if before < size]


def _create(path: Path) -> None:
    """Create an empty journal under another name and then move it, so that a crash leaves no half of one."""
    draft = files.draft_of(path)
    files.remove(draft)
    with files.explained_errors(path, "create"), closing(sqlite3.connect(draft)) as database:
        database.executescript(f"BEGIN; {FIRST_TABLES} INSERT INTO head VALUES ('{uuid.uuid4()}', 0, 0, 0); COMMIT;")
    files.install(draft, path)
