"""Copying a state folder while its service runs, and putting the copy back."""

import shutil
import tempfile
from contextlib import closing
from pathlib import Path

from inspector import folders
from inspector.errors import InspectorError
from inspector.feed import keys
from inspector.feed.journal import files, seal
from inspector.feed.journal.reader import SPAN
from inspector.feed.journal.tables import FILE_NAME
from inspector.feed.requests import Span
from inspector.reviews.store import is_later
from inspector_models.store.atomic import write_atomically

# Recordings, samples and frames without a review are large, expire by themselves, and are no part of the record.
_KEPT_FOLDERS = (f"{folder}/**/[!.]*" for folder in (folders.TAUGHT, folders.MODELS, folders.REVIEWS))
_KEPT = (*_KEPT_FOLDERS, keys.COMMAND_KEY, f"{keys.SERVER}.*", f"{keys.LOCAL_CLIENT}.*")


def back_up(state: Path, output: Path) -> Span:
    """Write a state folder of its own at `output`, whole or not at all. Return what its journal holds."""
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise InspectorError(f"{output} is not empty; give a new folder")
    files.journal_in(state)
    output.mkdir(parents=True, exist_ok=True)
    # Inside `output`, which may be a mount point. The journal moves last, so a folder that has one is whole.
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=output) as scratch:
        draft = Path(scratch)
        span = _copy_journal(state, draft / FILE_NAME, output)
        _copy_files(state, draft)  # after the journal, so that every model which it names is there
        seal.mark_as_copy(draft)
        for part in sorted(draft.iterdir(), key=lambda part: part.name == FILE_NAME):
            part.replace(output / part.name)
    files.sync_folder(output)
    return span


def restore(backup: Path, state: Path) -> tuple[Span, Path | None]:
    """Put a backup into `state`. Return what its journal holds, and the folder to which the old journal has moved."""
    files.journal_in(backup)
    if state.exists() and state.samefile(backup):
        raise InspectorError(f"{backup} is the state folder itself; give another --state")
    path = state / FILE_NAME
    with files.locked(state):
        try:
            span = _copy_journal(backup, files.draft_of(path), state)
            _copy_files(backup, state)
            seal.mark_as_copy(state)
            return span, files.install(files.draft_of(path), path)
        finally:
            files.remove(files.draft_of(path))


def _copy_journal(state: Path, copy: Path, disk: Path) -> Span:
    """Copy the journal without changing its version, check the copy, and return what it holds."""
    path = state / FILE_NAME
    with files.explained_errors(path, "copy", disk):
        with files.reading(path) as database:
            files.copy_database(database, copy)
        with closing(files.connect(copy, "immutable=1")) as database:
            files.check(database, path)
            [(journal, first, last)] = database.execute(SPAN)
    return Span(journal=journal, first_seq=first, last_seq=last)


def _copy_files(source: Path, target: Path) -> None:
    for path in (path for pattern in _KEPT for path in source.glob(pattern) if path.is_file()):
        copy = target / path.relative_to(source)
        if path.parent == source / folders.REVIEWS and is_later(copy, path):
            continue
        copy.parent.mkdir(parents=True, exist_ok=True)
        mode = path.stat().st_mode & 0o666 | 0o200
        with path.open("rb") as original, write_atomically(copy, mode) as file:
            shutil.copyfileobj(original, file)
