"""One calibration of a camera in the running service, and the scale that each camera has."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from inspector.calibration.mapping import Calibration
from inspector.errors import InspectorError
from inspector.feed.commands import Calibrate
from inspector.feed.setup import CalibrationFacts, CalibrationState, CameraScale
from inspector.service.protocol import CalibrationProgress, CalibrationRequest
from inspector.service.supervisor import CameraSupervisor, camera_named


@dataclass(frozen=True)
class Calibrating:
    """Call its methods with the cameras' lock held."""

    camera: CameraSupervisor
    request: CalibrationRequest

    @classmethod
    def of(cls, command: Calibrate, cameras: Mapping[str, CameraSupervisor]) -> Self:
        if command.camera is None and len(cameras) > 1:
            raise InspectorError(f"say which camera to calibrate; there are: {', '.join(cameras)}")
        camera = camera_named(cameras, command.camera or next(iter(cameras)))
        if camera.settings.calibration:
            raise InspectorError("calibration is given by line.toml or a flag; take it out there to calibrate here")
        return cls(camera, CalibrationRequest(uuid.uuid4().hex, command.square_mm))

    @property
    def result(self) -> Calibration | None:
        return self._progress.so_far if self._progress.is_done else None

    @property
    def failure(self) -> str | None:
        if self.result is None and self.camera.phase != "running":
            return f"{self.camera.name} stopped before the calibration was over"
        return self._progress.error

    def describe(self) -> CalibrationState:
        progress = self._progress
        figures = progress.so_far.model_dump(include={"views", "covered", "error_percent"}) if progress.so_far else {}
        return CalibrationState(camera=self.camera.name, advice=progress.advice, outlines=progress.outlines, **figures)

    @property
    def _progress(self) -> CalibrationProgress:
        report = self.camera.calibration_progress
        return report if report and report.request == self.request else CalibrationProgress(self.request)


def describe_scales(cameras: Mapping[str, CameraSupervisor]) -> dict[str, CameraScale]:
    """Of the cameras that have one."""
    scales = {}
    for name, camera in cameras.items():
        geometry = camera.config.geometry or camera.settings
        if geometry.mm_per_pixel:
            facts = CalibrationFacts(**geometry.calibration.model_dump()) if geometry.calibration else None
            scales[name] = CameraScale(mm_per_pixel=geometry.mm_per_pixel, calibration=facts)
    return scales
