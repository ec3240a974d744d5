"""The file format of models and classifiers: a ZIP of `.npy` arrays and one JSON header, with no pickle."""

import hashlib
import json
import os
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inspector_models.errors import ModelError

_HEADER = "header.json"
MAX_UNPACKED_BYTES = 4 << 30


def write_archive(
    path: str | Path, kind: str, version: int, header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
) -> None:
    """Write exactly `path`, atomically. Equal contents give equal bytes."""
    path = Path(path)
    if path.exists() and not path.is_file():
        raise ModelError(f"cannot write the {kind} {path}: a folder or device has that name")
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            with zipfile.ZipFile(file, "w") as archive:
                archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps({"kind": kind, "format": version, **header}))
                for name, array in arrays.items():
                    with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                        np.save(member, array, allow_pickle=False)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise ModelError(f"cannot write the {kind} {path}: {error.strerror}") from error
    finally:
        if partial.exists():
            partial.unlink()


class Archive:
    """An open file: its header, and arrays that are read when asked for."""

    def __init__(self, members: zipfile.ZipFile) -> None:
        self._members = members
        self.header: dict[str, Any] = json.loads(members.read(_HEADER))

    def __getitem__(self, name: str) -> NDArray[Any]:
        with self._members.open(f"{name}.npy") as member:
            return np.lib.format.read_array(member, allow_pickle=False)

    @property
    def names(self) -> list[str]:
        return [name.removesuffix(".npy") for name in self._members.namelist() if name != _HEADER]

    @property
    def hash(self) -> str:
        """Identifies the contents, from the members' checksums, without reading them."""
        checksums = [(member.filename, member.file_size, member.CRC) for member in self._members.infolist()]
        return hashlib.sha256(json.dumps([self.header, checksums]).encode()).hexdigest()[:16]


@contextmanager
def read_archive(path: str | Path, kind: str, newest_version: int) -> Iterator[Archive]:
    """Open a file of this kind. Whatever the block finds missing or malformed is reported as damage."""
    try:
        with zipfile.ZipFile(path) as members:
            if sum(member.file_size for member in members.infolist()) > MAX_UNPACKED_BYTES:
                raise ModelError(f"{path} unpacks to over {MAX_UNPACKED_BYTES >> 30} GB, the limit for a {kind}")
            archive = Archive(members)
            if archive.header["kind"] != kind:
                raise ModelError(f"{path} is a {archive.header['kind']}, not a {kind}")
            if archive.header["format"] > newest_version:
                raise ModelError(
                    f"{path} is a newer {kind} (format {archive.header['format']}; this program reads up to "
                    f"{newest_version}): upgrade the program"
                )
            yield archive
    except ModelError:
        raise
    except OSError as error:
        raise ModelError(f"cannot read the {kind} {path}: {error.strerror or error}") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise ModelError(f"{path} is damaged, or is not a {kind}: {error}") from error
