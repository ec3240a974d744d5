"""What the commands that write a file have in common."""

import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from inspector.errors import InspectorError

if TYPE_CHECKING:
    from inspector_drivers.frames import Loss


def check_output(path: Path, inputs: Iterable[str | Path | None] = ()) -> None:
    """Before the work begins, refuse a path that cannot take a file, or at which an input would be lost."""
    if path.is_dir():
        raise InspectorError(f"{path} is a folder; name the file to write")
    if not path.exists():
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise InspectorError(f"cannot write {path}: {folder} is not a folder that can be written to")
    elif not path.is_file():
        raise InspectorError(f"{path} is a device or a pipe; name the file to write")
    elif any(Path(given).exists() and path.samefile(given) for given in inputs if given):
        raise InspectorError(f"{path} is part of the source, and would be lost; write to another file")


def tell_unread(losses: Sequence["Loss"]) -> int:
    """Report what could not be read, and return the exit status."""
    for loss in losses:
        print(f"not read: {loss.source}: {loss.reason}", file=sys.stderr)
    return 1 if losses else 0
