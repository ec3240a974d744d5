"""The settings that decide a frame's verdict, and the one place where they become an `Inspector`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from inspector.errors import InspectorError

if TYPE_CHECKING:  # the service's own process merges recipes, and loads neither OpenCV nor a model
    from inspector.pipeline.inspection import Inspector
    from inspector.pipeline.rules import Rule
    from inspector.pipeline.tolerances import Tolerances
    from inspector.pipeline.tuning import Mask
    from inspector.settings.cameras import ArticleSettings, CameraSettings
    from inspector.tracking.geometry import Geometry
    from inspector_models.classifier import Classifier
    from inspector_models.detector import Detector


@dataclass(frozen=True, slots=True)
class Recipe:
    """How frames are inspected. None means not given: line.toml decides, or else the default."""

    model: Detector | str | PathLike[str] | None = None
    classifier: Classifier | str | PathLike[str] | None = None
    sensitivity: float | None = None
    min_size: int | None = None
    region: str | Sequence[int] | None = None
    mask: Mask | None = None
    accept: Sequence[str] | None = None
    rules: tuple[Rule, ...] = ()
    tolerances: Tolerances | None = None

    @classmethod
    def of(cls, article: ArticleSettings, camera: CameraSettings) -> Recipe:
        """The recipe of one camera for one article of a line."""
        return cls(
            model=article.model,
            classifier=article.classifier,
            sensitivity=article.sensitivity,
            min_size=article.min_size,
            region=camera.region,
            mask=camera.mask,
            accept=article.accept or None,
            rules=article.rules,
            tolerances=article.tolerances,
        )

    @property
    def files(self) -> list[Path]:
        """The files that `build` reads."""
        return [Path(part) for part in (self.model, self.classifier, self.mask) if isinstance(part, str | PathLike)]

    def build(self, *, crops: bool = False) -> Inspector:
        """Load the files and check that every setting has an effect. With `crops`, verdicts carry a PNG of each box."""
        from inspector.pipeline.inspection import ACCEPTED_LABELS, Inspector
        from inspector.pipeline.rules import RuleSet
        from inspector.pipeline.tuning import make_tuning
        from inspector.training.blindness import load_checked

        tuning, classifier = make_tuning(self.sensitivity, self.min_size, self.region, self.mask), self.classifier
        detector = load_checked(self.model) if isinstance(self.model, str | PathLike) else self.model
        if isinstance(classifier, str | PathLike):
            from inspector_models.classifier import Classifier

            classifier = Classifier.load(Path(classifier))
        accept = ACCEPTED_LABELS if self.accept is None else self.accept
        rules = RuleSet(self.rules) if self.rules else None
        return Inspector(
            detector, classifier, tuning, crops=crops, accept=accept, rules=rules, tolerances=self.tolerances
        )


def with_geometry(inspector: Inspector, geometry: Geometry) -> Inspector:
    """`inspector` for frames that lie on the material in this way."""
    from inspector.pipeline.narrow import learnt_web_size
    from inspector.pipeline.tolerances import Tolerances

    if rules := inspector.rules:
        if geometry.measures_motion and geometry.enters is None and any(rule.across_mm for rule in rules.rules):
            raise InspectorError("a rule with across_mm needs the web's direction: set the camera's `enters`")
        rules = replace(
            rules,
            mm_per_pixel=geometry.mm_per_pixel,
            offset_across_mm=geometry.offset_across_mm,
            runs_sideways=geometry.runs_sideways,
            calibration=geometry.calibration,
            is_parts=geometry.motion == "parts",
        )
    detector, tolerances = inspector.detector, inspector.tolerances or Tolerances()
    return replace(
        inspector,
        limits=tolerances.limits(detector.shade_reference().spread) if detector else None,
        measure_motion=geometry.measures_motion,
        check_speed=geometry.mm_per_second is not None,
        always_moves=geometry.always_moves,
        rules=rules,
        calibration=geometry.calibration,
        web_size=None if geometry.motion == "parts" else learnt_web_size(inspector.detector),
    )
