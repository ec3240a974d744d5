"""The service's own copies of models and classifiers, so that a file which is replaced never goes live by itself."""

import shutil
import sys
from pathlib import Path

from pydantic import BaseModel

from inspector import folders
from inspector.errors import InspectorError
from inspector_models.errors import ModelError
from inspector_models.store.archive import read_archive
from inspector_models.store.atomic import write_atomically


class KeptFile(BaseModel, frozen=True):
    hash: str  # as in the `model` field of a defect
    path: str  # inside the state folder; it ends with the name of the original

    @property
    def name(self) -> str:
        return Path(self.path).name


def keep_file(state: Path, original: Path, kind: str) -> KeptFile:
    """Check a "model" or "classifier", and copy it into the state folder unless it is there already."""
    identity = _checked_hash(original, kind)
    copy = state / folders.MODELS / identity / original.name.encode(errors="replace").decode().lstrip(".")
    if not _is_whole(copy, kind, identity):
        try:
            copy.parent.mkdir(parents=True, exist_ok=True)
            with original.open("rb") as source, write_atomically(copy) as target:
                shutil.copyfileobj(source, target)
        except OSError as error:
            raise InspectorError(f"cannot keep a copy of {original} in {state}: {error.strerror}") from error
        if not _is_whole(copy, kind, identity):
            raise InspectorError(f"{original} changed while it was read; try again")
    return KeptFile(hash=identity, path=copy.relative_to(state).as_posix())


def _checked_hash(path: Path, kind: str) -> str:
    if not path.is_file():
        raise InspectorError(f"the service finds no file {path}")
    try:
        with read_archive(path, kind, newest_version=sys.maxsize) as archive:  # the camera's process checks the format
            return archive.hash
    except ModelError as error:
        raise InspectorError(str(error)) from error


def _is_whole(path: Path, kind: str, identity: str) -> bool:
    try:
        return _checked_hash(path, kind) == identity
    except InspectorError:
        return False
