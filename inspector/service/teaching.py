"""One teaching of an article, on every camera of the line."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from inspector.errors import InspectorError
from inspector.feed.commands import Teach
from inspector.feed.setup import TeachingProgress, TrainingFacts
from inspector.service.articles import Articles
from inspector.service.protocol import TrainingRequest, TrainingResult
from inspector.service.supervisor import CameraSupervisor


@dataclass(frozen=True)
class Teaching:
    """Call its methods with the cameras' lock held."""

    article: str
    requests: dict[str, TrainingRequest]  # by camera
    _cameras: Mapping[str, CameraSupervisor]

    @classmethod
    def of(cls, command: Teach, articles: Articles, cameras: Mapping[str, CameraSupervisor]) -> Self:
        models = articles.new_models(command.article)
        if absent := [name for name, camera in cameras.items() if camera.phase != "running"]:
            raise InspectorError(f"teaching needs every camera, and {absent[0]} is not running")
        requests = {name: TrainingRequest(command.frames, model, articles.weights) for name, model in models.items()}
        return cls(command.article, requests, cameras)

    @property
    def is_over(self) -> bool:
        return self.failure is not None or all(map(self._result, self._cameras))

    @property
    def failure(self) -> str | None:
        for name, camera in self._cameras.items():
            if (result := self._result(name)) and result.error:
                return f"{name}: {result.error}"
            if result is None and camera.phase != "running":
                return f"{name} stopped before the teaching was over"
        return None

    @property
    def models(self) -> dict[str, Path]:
        return {name: request.model for name, request in self.requests.items()}

    @property
    def learnt(self) -> dict[str, TrainingFacts]:
        return {name: result.learnt for name in self._cameras if (result := self._result(name)) and result.learnt}

    def progress(self, camera: str) -> TeachingProgress:
        report, request = self._cameras[camera].training_progress, self.requests[camera]
        if report is None or report.training != request:
            return TeachingProgress(frames=0, wanted=request.frames)
        step = "Learnt" if self._result(camera) else report.step
        return TeachingProgress(frames=report.frames, wanted=request.frames, step=step)

    def _result(self, camera: str) -> TrainingResult | None:
        result = self._cameras[camera].trained
        return result if result and result.training == self.requests[camera] else None
