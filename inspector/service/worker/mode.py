"""What a camera's process does with each frame: inspect it, learn from it, or skip it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from inspector.errors import InspectorError
from inspector.pipeline.inspection import Inspector
from inspector.pipeline.previous import shift_from
from inspector.pipeline.verdict import Verdict
from inspector.recipe.building import Recipe, with_geometry
from inspector.service import losses
from inspector.service.protocol import WorkerConfig
from inspector.service.worker.live_trainer import LiveTrainer
from inspector.service.worker.region import region_fault
from inspector.settings.cameras import ArticleSettings, CameraSettings
from inspector.tracking.geometry import Geometry
from inspector_drivers.frames import Frame
from inspector_models.detector import Detector, Tuning

TRIAL_FRAMES, _LEAST_ALARMS = 6, 3  # on which a new model is tried; and of those that the old one passes


@dataclass(frozen=True)
class Mode:
    """A configuration with its files loaded. Each frame gets one as it is grabbed, so a change falls between frames."""

    config: WorkerConfig
    geometry: Geometry
    inspector: Inspector | None
    trainer: LiveTrainer | None

    @property
    def holds_files(self) -> bool:
        """Whether a source that can wait should, since its frames would only be thrown away."""
        return self.config.paused or bool(self.trainer and self.trainer.has_enough)

    @property
    def labels(self) -> tuple[str, ...]:
        return (
            tuple(map(str, self.inspector.classifier.classes_)) if self.inspector and self.inspector.classifier else ()
        )

    @cached_property
    def _names(self) -> dict[str, Any]:
        file = self.config.recipe.model or self.config.recipe.classifier
        return {"article": self.config.article, "model_name": file and file.name}

    def check_on(self, frames: Sequence[Frame], old: "Mode") -> None:
        """Refuse a model of another material: it cannot judge these frames, or alarms on all that the `old` one passes.

        The newest comes first. Their own verdicts would not do: during a pause they have none.
        """
        if self.inspector is None or old.inspector is None:
            return
        name, alarms = self._names["model_name"], 0
        for frame in frames:
            now = self.inspector.try_inspect(frame)
            if not (now.reason or now.found) or (before := old.inspector.try_inspect(frame)).reason:
                return
            if now.reason:
                raise InspectorError(f"{name} cannot inspect the material on the line: {now.reason}")
            alarms += not before.found
        if alarms >= _LEAST_ALARMS and not _share_good_images(self.inspector.detector, old.inspector.detector):
            raise InspectorError(
                f"{name} alarms on each of the last {len(frames)} frames, and seems to be for another material; "
                "if it is right, use --force"
            )

    def verdict(self, frame: Frame, previous: Frame | None) -> Verdict:
        """Inspect `frame`, or say why it is skipped. The web's motion is measured either way."""
        reason = self._reason_to_skip(frame)
        if self.inspector and reason is None:
            return replace(self.inspector.try_inspect(frame, previous), **self._names)
        shift = shift_from(previous, frame, self.geometry.measures_motion, self.geometry.calibration)
        return Verdict.of(frame, outcome="uninspected", reason=reason or losses.NO_MODEL, shift=shift)

    def _reason_to_skip(self, frame: Frame) -> str | None:
        config = self.config
        if self.trainer or config.paused:
            return losses.TEACHING if self.trainer else losses.PAUSED
        if config.calibrating or config.unfit:
            return losses.CALIBRATING if config.calibrating else losses.UNFIT
        return region_fault(config.region, frame.pixels.shape, self.geometry)


def _share_good_images(new: Detector | None, old: Detector | None) -> bool:
    """A model that was only taught may rightly alarm on every frame: at a streak that the old one missed, say."""
    return bool(new and old and all(map(np.array_equal, new.samples(1), old.samples(1))))


def load_inspector(
    article: ArticleSettings, camera: CameraSettings, geometry: Geometry, area: Tuning
) -> Inspector | None:
    """None where the article has nothing to inspect with. `area` holds the region in force, and the mask as read."""
    if article.model is None and article.classifier is None:
        return None
    region = area.region if article.model and area.region else camera.region
    inspector = replace(Recipe.of(article, camera), region=region, mask=area.mask).build(crops=True)
    return with_geometry(inspector, geometry)
