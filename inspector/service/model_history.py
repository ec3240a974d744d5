"""Which model and classifier each camera uses for an article, and which it used before."""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from inspector.errors import InspectorError
from inspector.service.kept_models import KeptFile
from inspector.service.logs import log

MAX_VERSIONS = 100  # to roll back through; the files of older ones stay in the state folder

Files = dict[str, KeptFile]  # by kind: "model", "classifier"
Version = dict[str, Files]  # by camera


class ModelHistory(BaseModel, frozen=True):
    """Of one article. Each change gives a new history, so that a refused change leaves no trace."""

    configured: Version = {}  # what the settings' files held when they were last read
    versions: tuple[Version, ...] = ()  # the last is in force

    @property
    def current(self) -> Version:
        return self.versions[-1] if self.versions else {}

    def with_configured(self, configured: Version) -> Self:
        """Take each file that has changed since the settings were last read. A deployed model stays until then.

        So does that of a camera which the settings leave out, as when one camera is run alone.
        """
        version = dict(self.current)
        for camera, files in configured.items():
            before, in_force = self.configured.get(camera, {}), self.current.get(camera, {})
            unchanged = [kind for kind in files if kind in before and before[kind].hash == files[kind].hash]
            version[camera] = files | {kind: in_force[kind] for kind in unchanged if kind in in_force}
        return self._with_version(version).model_copy(update={"configured": self.configured | configured})

    def with_model(self, model: KeptFile, cameras: Iterable[str]) -> Self:
        return self._with_version(self.current | {name: self.current[name] | {"model": model} for name in cameras})

    def rolled_back(self) -> Self:
        if len(self.versions) < 2:
            raise InspectorError("there is no earlier model")
        if _kinds(self.versions[-2]) != _kinds(self.current):
            raise InspectorError("the earlier models are for other cameras or another kind of inspection")
        return self.model_copy(update={"versions": self.versions[:-1]})

    def without_missing(self, state: Path) -> Self:
        """Drop the versions whose files have been deleted from the state folder."""
        versions = []
        for version in self.versions:
            missing = [
                file for files in version.values() for file in files.values() if not (state / file.path).exists()
            ]
            if not missing:
                versions.append(version)
            elif version is self.current:
                log("the model in use is gone; the one in the settings is used", logging.WARNING, path=missing[0].path)
                return self.model_copy(update={"versions": tuple(versions), "configured": {}})
        return self.model_copy(update={"versions": tuple(versions)})

    def _with_version(self, version: Version) -> Self:
        if _hashes(version) == _hashes(self.current):
            return self
        return self.model_copy(update={"versions": (*self.versions, version)[-MAX_VERSIONS:]})


def _kinds(version: Version) -> Mapping[str, set[str]]:
    return {camera: set(files) for camera, files in version.items()}


def _hashes(version: Version) -> Mapping[tuple[str, str], str]:
    return {(camera, kind): file.hash for camera, files in version.items() for kind, file in files.items()}
