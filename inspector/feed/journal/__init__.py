"""The journal: an SQLite file of events, crops and progress in the state folder."""

from inspector.feed.journal.reader import Journal
from inspector.feed.journal.writer import Entry, JournalWriter

__all__ = ["Entry", "Journal", "JournalWriter"]
