"""Reading a journal, whether or not a service is writing it."""

import json
import shutil
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

from inspector.errors import InspectorError
from inspector.feed import wire
from inspector.feed.journal.tables import APPLICATION_ID, FILE_NAME, VERSION
from inspector.feed.messages import Defect, Event, Review
from inspector.feed.requests import PAGE_EVENTS, RollRecord, Span
from inspector.feed.settings import MEGABYTE

_FIRST_SEQ = "coalesce((SELECT min(seq) FROM events), (SELECT last_seq + 1 FROM head))"
_ALL_EVENTS = "SELECT seq, body FROM events WHERE seq > :after"
_EVENTS_OF_ROLL = f"""{_ALL_EVENTS} AND roll = :roll
    UNION ALL SELECT graded_seq, graded FROM rolls
    WHERE roll = :roll AND graded_seq > :after AND graded_seq < {_FIRST_SEQ}"""


class Journal:
    """The journal in a state folder, for reading. Threads may share it."""

    def __init__(self, state: str | Path) -> None:
        self.state = Path(state)
        self.path = self.state / FILE_NAME
        if not self.path.is_file():
            raise InspectorError(f"{self.state} holds no journal; give the --state folder of `inspector run`")
        self._reading = threading.Lock()
        self._reader = self._connect("ro")
        self.id = self.span().journal

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        with self._reading:
            self._reader.close()

    def span(self) -> Span:
        [(journal, first, last)] = self._query(f"SELECT journal, {_FIRST_SEQ}, last_seq FROM head")
        return Span(journal=journal, first_seq=first, last_seq=last)

    def page(self, after: int = 0, limit: int = PAGE_EVENTS, roll: str | None = None) -> tuple[Span, bytes]:
        """The next events after a `seq`, one a line as they were published, and what the journal held just then."""
        # SQLite joins the lines itself, so a replay holds Python's lock for no longer than one copy takes.
        [(journal, first, last, lines)] = self._query(
            f"""SELECT journal, {_FIRST_SEQ}, last_seq, (
                    SELECT CAST(group_concat(body, char(10)) AS BLOB)
                    FROM ({_ALL_EVENTS if roll is None else _EVENTS_OF_ROLL} ORDER BY seq LIMIT :limit)
                ) FROM head""",
            {"after": after, "limit": min(limit, PAGE_EVENTS), "roll": roll},
        )
        return Span(journal=journal, first_seq=first, last_seq=last), lines or b""

    def events(self, roll: str | None = None, after: int = 0) -> Iterator[Event]:
        """The events after a `seq`, in order: all, or one roll's, whose `graded` event never expires."""
        return wire.decode_pages(lambda seq: self.page(seq, roll=roll)[1].splitlines(), after)

    def defect(self, id: str) -> Defect | None:
        """The latest word on a defect."""
        rows = self._query("SELECT body FROM events WHERE type = 'defect' AND id = ? ORDER BY seq DESC LIMIT 1", [id])
        return Defect.model_validate_json(rows[0][0]) if rows else None

    def open_defects(self) -> list[Defect]:
        """The latest word on each defect that has no final event yet, as after a crash."""
        rows = self._query("SELECT body FROM open_defects JOIN events USING (seq) ORDER BY seq")
        return [Defect.model_validate_json(body) for (body,) in rows]

    def reviews(self) -> list[Review]:
        """Every review, the oldest first."""
        rows = self._query("SELECT body FROM events WHERE type = 'review' ORDER BY seq")
        return [Review.model_validate_json(body) for (body,) in rows]

    def crop(self, id: str) -> bytes | None:
        """The PNG of a defect or an item, unless it has expired."""
        rows = self._query("SELECT png FROM crops WHERE id = ?", [id])
        return rows[0][0] if rows else None

    def progress(self) -> dict[str, dict[str, Any]]:
        """The last progress committed under each name."""
        return {name: json.loads(body) for name, body in self._query("SELECT name, body FROM progress")}

    def rolls(self, limit: int | None = None) -> list[RollRecord]:
        """Every roll, or the latest `limit`, in the order in which they were last started."""
        rows = self._query(
            f"SELECT roll, first_seq, first_seq < {_FIRST_SEQ}, graded FROM rolls ORDER BY started_seq DESC LIMIT ?",
            [-1 if limit is None else limit],
        )
        return [
            RollRecord(roll=roll, first_seq=first, expired=expired, graded=json.loads(graded or "null"))
            for roll, first, expired, graded in reversed(rows)
        ]

    def _query(self, sql: str, values: Sequence[object] | dict[str, object] = ()) -> list[Any]:
        try:
            with self._reading:
                return self._reader.execute(sql, values).fetchall()
        except sqlite3.Error as error:
            raise InspectorError(f"cannot read the journal {self.path}: {error}") from error

    def _connect(self, mode: str) -> sqlite3.Connection:
        try:
            database = sqlite3.connect(f"{self.path.resolve().as_uri()}?mode={mode}", uri=True, check_same_thread=False)
            [(application, version)] = database.execute("SELECT * FROM pragma_application_id, pragma_user_version")
        except sqlite3.Error as error:
            cause = error if shutil.disk_usage(self.state).free > MEGABYTE else "its disk is full"
            raise InspectorError(f"cannot open the journal {self.path}: {cause}") from error
        if application != APPLICATION_ID:
            raise InspectorError(f"{self.path} is not a journal")
        if version > VERSION:
            raise InspectorError(f"the journal {self.path} is of a newer format ({version}); upgrade inspector")
        return database
