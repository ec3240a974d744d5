"""Rolls and reviews read from a state folder's journal, with no service running."""

from inspector.errors import InspectorError
from inspector.feed.journal import Journal
from inspector.roll.defects import DefectTable
from inspector.roll.ledger import Ledger, Roll

NAMED_IN_ERROR = 5


def read_roll(journal: Journal, roll_id: str | None) -> Roll:
    """The latest pass of a roll; by default, of the newest roll."""
    records = journal.rolls()
    if not records and roll_id is None:
        loose = Ledger(journal.events()).latest(None)
        if loose is None:
            raise InspectorError(f"the journal in {journal.state} holds no roll yet")
        return loose
    record = records[-1] if roll_id is None else next((record for record in records if record.roll == roll_id), None)
    if record is None:
        newest = ", ".join(repr(record.roll) for record in reversed(records[-NAMED_IN_ERROR:]))
        raise InspectorError(f"there is no roll {roll_id!r} in {journal.state}; the newest are: {newest or 'none'}")
    roll = Ledger(journal.events(record.roll)).latest(record.roll)
    if roll is None:
        raise InspectorError(f"the events of roll {record.roll!r} expired before it was graded")
    roll.expired |= journal.span().first_seq > (roll.first_seq or 0)  # a running service may have overtaken the reading
    return roll


def read_reviewed(journal: Journal) -> DefectTable:
    """Every reviewed defect that the journal still holds."""
    table = DefectTable()
    for review in journal.reviews():
        if review.id not in table.rows and (defect := journal.defect(review.id)):
            table.put(defect)
        if review.id in table.rows:
            table.review(review)
    return table
