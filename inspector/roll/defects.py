"""A roll's defects: the latest word on each, with their places in one array so that grading stays quick."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from sys import intern

import numpy as np
from numpy.typing import NDArray

from inspector.feed.messages import Action, Defect, Review
from inspector.names import Spellings, plain

UNLABELLED = "defect"

# The indexes into `DefectTable.columns`. The first four are millimetres, or NaN where those are not known.
ACROSS, ALONG, WIDTH, LENGTH, X, FRAME, CAMERA, LABEL, STANDING = range(9)
COUNTED, LOGGED, DISMISSED, IGNORED, MERGED = range(5)  # maps and pictures show those before IGNORED
_STANDINGS = {"reject": COUNTED, "log": LOGGED, "ignore": IGNORED}


@dataclass(slots=True)
class DefectEntry:
    """One defect, in a tenth of the memory that its message takes."""

    id: str
    camera: str
    time: datetime
    frame: int
    source: str
    box: tuple[int, int, int, int]
    score: float
    sensitivity: float | None
    label: str | None
    place: tuple[float, float, float, float] | None  # across, along, width, length
    media_time: float | None
    merged: bool
    action: Action
    marked: bool  # by an operator, where the model missed it
    decision: str | None = None
    given_label: str | None = None

    @property
    def name(self) -> str:
        """The operator's label, or else the classifier's."""
        return self.given_label or self.label or UNLABELLED

    @property
    def standing(self) -> int:
        """A defect that the rules let pass counts once an operator corrects the label that they went by."""
        if self.merged or self.decision == "dismissed":
            return MERGED if self.merged else DISMISSED
        is_corrected = self.label and self.given_label and plain(self.given_label) != plain(self.label)
        return COUNTED if is_corrected else _STANDINGS[self.action]


class DefectTable:
    """Rows are in order of first sight, and are never removed."""

    def __init__(self) -> None:
        self.entries: list[DefectEntry] = []
        self.rows: dict[str, int] = {}
        self.reviewed: set[str] = set()  # ids
        self.marks: set[int] = set()  # the rows that an operator has marked
        self.labels: dict[str, int] = {}
        self._spellings = Spellings()
        self._cameras: dict[str, int] = {}
        self._columns = np.empty((STANDING + 1, 16))

    @property
    def columns(self) -> NDArray[np.float64]:
        """Shape (9, defects). Each column is contiguous, which makes a pass over it several times faster."""
        return self._columns[:, : len(self.entries)]

    def __iter__(self) -> Iterator[DefectEntry]:
        """The defects that have not joined another, dismissed ones included."""
        return (entry for entry in self.entries if not entry.merged)

    def copy(self) -> "DefectTable":
        twin = DefectTable()
        vars(twin).update({name: part.copy() for name, part in vars(self).items()})
        return twin

    def put(self, defect: Defect, *, marked: bool = False) -> None:
        box, at = defect.box, defect.position
        entry = DefectEntry(
            defect.id,
            intern(defect.camera or ""),
            defect.time,
            defect.frame,
            intern(defect.source),
            (box.x, box.y, box.width, box.height),
            defect.score,
            defect.sensitivity,
            defect.label,
            (at.across_mm, at.along_mm, at.width_mm, at.length_mm) if at else None,
            defect.media_time,
            defect.merged_into is not None,
            defect.action,
            marked,
        )
        row = self.rows.setdefault(defect.id, len(self.entries))
        if marked:
            self.marks.add(row)
        if row == len(self.entries):
            self.entries.append(entry)
        else:
            earlier = self.entries[row]
            entry.decision, entry.given_label = earlier.decision, earlier.given_label
            self.entries[row] = entry
        self._store(row)

    def review(self, review: Review) -> None:
        self.reviewed.add(review.id)
        row = self.rows[review.id]
        entry = self.entries[row]
        self.entries[row] = replace(entry, decision=review.decision, given_label=review.label or entry.given_label)
        self._store(row)

    def _store(self, row: int) -> None:
        if row == self._columns.shape[1]:
            self._columns = np.hstack([self._columns, np.empty_like(self._columns)])
        entry = self.entries[row]
        self._columns[:, row] = (
            *(entry.place or (np.nan,) * 4),
            entry.box[0] + entry.box[2] / 2,
            entry.frame,
            self._cameras.setdefault(entry.camera, len(self._cameras)),
            self.labels.setdefault(self._spellings.of(entry.name), len(self.labels)),
            entry.standing,
        )
