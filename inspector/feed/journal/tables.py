"""The journal's file format."""

FILE_NAME = "journal.sqlite"
VERSION = 1
APPLICATION_ID = 0x494E5350  # "INSP", so that another program's database is never taken for ours
ROW_OVERHEAD = 150  # bytes of columns, indexes and page slack that a row takes beside its body

TABLES = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};

CREATE TABLE head (journal TEXT NOT NULL, last_seq INTEGER NOT NULL, event_bytes INTEGER, crop_bytes INTEGER);
CREATE TABLE events (seq INTEGER PRIMARY KEY, type TEXT NOT NULL, roll TEXT, id TEXT, body BLOB NOT NULL);
CREATE INDEX events_by_roll ON events (roll) WHERE roll IS NOT NULL;
CREATE INDEX defects_by_id ON events (id) WHERE type = 'defect';
CREATE INDEX reviews ON events (seq) WHERE type = 'review';
CREATE TABLE open_defects (id TEXT PRIMARY KEY, seq INTEGER NOT NULL);
CREATE TABLE crops (id TEXT NOT NULL UNIQUE, seq INTEGER NOT NULL, reviewed INTEGER NOT NULL, png BLOB NOT NULL);
CREATE INDEX crops_by_expiry ON crops (reviewed);
CREATE TABLE progress (name TEXT PRIMARY KEY, body TEXT NOT NULL);
-- A roll's latest `graded` event is copied here, where it never expires.
CREATE TABLE rolls (
    roll TEXT PRIMARY KEY, first_seq INTEGER NOT NULL, started_seq INTEGER NOT NULL, graded_seq INTEGER, graded BLOB
);

CREATE TRIGGER event_added AFTER INSERT ON events BEGIN
    UPDATE head SET last_seq = new.seq, event_bytes = event_bytes + length(new.body) + {ROW_OVERHEAD};
END;
CREATE TRIGGER event_removed AFTER DELETE ON events BEGIN
    UPDATE head SET event_bytes = event_bytes - length(old.body) - {ROW_OVERHEAD};
END;
CREATE TRIGGER crop_added AFTER INSERT ON crops BEGIN
    UPDATE head SET crop_bytes = crop_bytes + length(new.png) + {ROW_OVERHEAD};
END;
CREATE TRIGGER crop_removed AFTER DELETE ON crops BEGIN
    UPDATE head SET crop_bytes = crop_bytes - length(old.png) - {ROW_OVERHEAD};
END;
"""
