"""Keeps a source's exposure and gain at the values that the service asks for."""

from collections.abc import Callable
from contextlib import suppress

from inspector.service.protocol import Controls, WorkerAlarm
from inspector_drivers.base import BaseSource
from inspector_drivers.errors import CameraLost, SourceError


class ControlSetter:
    def __init__(
        self, source: BaseSource, saved: dict[str, float], report: Callable[[Controls | WorkerAlarm], None]
    ) -> None:
        """Set the `saved` values. They may be of another source, and must not keep this one from being set up."""
        self._source, self._report = source, report
        self._asked = saved
        for name in filter(source.controls().__contains__, saved):
            try:
                source.set_control(name, saved[name])
            except CameraLost:
                raise
            except SourceError as error:
                report(WorkerAlarm("camera", f"the saved {name} cannot be set, so set it and teach again: {error}"))
        self._tell()

    def report_automatic(self) -> None:
        """Give the values that the camera's automatic has come to, since they are kept from there."""
        with suppress(SourceError):  # the thread that reads frames reports a lost camera
            if any(control.automatic for control in self._reported.values()):
                self._tell()

    def follow(self, asked: dict[str, float]) -> None:
        """Set what has changed. Raises SourceError for a value that is refused."""
        for name, value in asked.items():
            if value != self._asked.get(name):
                self._source.set_control(name, value)
                self._tell()
        self._asked = asked

    def _tell(self) -> None:
        self._reported = self._source.controls()
        self._report(Controls(self._reported))
