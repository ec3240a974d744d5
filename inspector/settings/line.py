"""The settings of a whole line: cameras, articles, the feed and the limits."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    ValidationInfo,
    field_validator,
    model_validator,
)

from inspector.addresses import Address
from inspector.errors import InspectorError
from inspector.feed.commands import Name
from inspector.feed.endpoints import Endpoint
from inspector.feed.settings import FeedSettings, JournalLimits
from inspector.roll.grading import GradingRules
from inspector.settings.cameras import ArticleSettings, CameraSettings, Table
from inspector.settings.paths import Folder, locate

MAX_CAMERAS = 64  # each is a process
_NEEDS_SCALE = "millimetres need cameras.{}.mm_per_pixel; if the line is calibrated, a rough one will do"


def _check_camera_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w .-]{0,63}", name) or name.endswith((" ", ".")):
        raise ValueError("a camera's name takes up to 64 letters, digits, spaces, dots, hyphens and underscores")
    return name


def _metrics_address(text: str) -> str:
    """[HOST:]PORT as HOST:PORT, on loopback by default."""
    try:
        return str(Address.parse(re.sub(r"^:?(?=[0-9]+$)", "127.0.0.1:", text)))
    except InspectorError:
        raise ValueError(f"{text!r} should be PORT or HOST:PORT") from None


def _check_tolerances(place: str, recipe: ArticleSettings, name: str, camera: CameraSettings) -> None:
    if recipe.model is None:
        raise ValueError(f"{place}: has no effect without a model")
    if recipe.tolerances is None or recipe.tolerances.width_mm is None:
        return
    if camera.motion == "parts":
        raise ValueError(f"{place}.width_mm: has no effect on separate parts")
    if camera.mm_per_pixel is None:
        raise ValueError(f"{place}.width_mm: {_NEEDS_SCALE.format(name)}")


class Article(ArticleSettings):
    """A product that the line makes. `cameras` holds what differs from one camera to the next."""

    cameras: dict[str, ArticleSettings] = Field(default_factory=dict)
    grading: GradingRules | None = None

    def for_camera(self, camera: str) -> ArticleSettings:
        """The shared settings, with this camera's own over them."""
        own = self.cameras.get(camera, ArticleSettings())
        shared = {name: getattr(self, name) for name in ArticleSettings.model_fields}
        differing = {name: getattr(own, name) for name in own.model_fields_set}
        return ArticleSettings().model_copy(update=shared | differing | {"features": self.features + own.features})


class Limits(JournalLimits, Table):
    recordings_mb: PositiveFloat = 20_000  # for all cameras together
    samples_mb: NonNegativeFloat = 500  # likewise
    sample_seconds: PositiveFloat = 60  # between two passed frames that are kept
    frames_mb: NonNegativeFloat = 2000  # of frames with a defect, and near misses, on the disk; for all cameras
    recent_mb: NonNegativeFloat = 500  # of the latest frames, in memory; likewise
    recent_seconds: PositiveFloat = 300  # for which a frame stays in memory at most


class LogSettings(Table):
    format: Literal["text", "json"] = "text"
    level: Literal["debug", "info", "warning", "error"] = "info"


class LineSettings(Table):
    state: Folder = Field(default="inspector-state", validate_default=True)
    article: Name | None = None  # the one to start with; by default the first
    metrics: Annotated[str, AfterValidator(_metrics_address)] | None = None
    catch_up_seconds: NonNegativeFloat = 3.0  # that subscribers get after a finite source has ended
    weights: Folder | None = None  # of the appearance detector's network, for `teach`; by default it is downloaded
    feed: FeedSettings = FeedSettings()
    limits: Limits = Limits()
    log: LogSettings = LogSettings()
    grading: GradingRules = GradingRules()
    cameras: dict[Annotated[str, AfterValidator(_check_camera_name)], CameraSettings] = Field(
        default_factory=dict, max_length=MAX_CAMERAS
    )
    articles: dict[Name, Article] = Field(default_factory=dict)

    @field_validator("feed", mode="before")
    @classmethod
    def _locate_keys(cls, feed: Any, info: ValidationInfo) -> Any:
        if isinstance(feed, dict) and isinstance(feed.get("allowed_clients"), list):
            return feed | {"allowed_clients": [locate(path, info) for path in feed["allowed_clients"]]}
        return feed

    @field_validator("feed")
    @classmethod
    def _check_endpoint(cls, feed: FeedSettings) -> FeedSettings:
        try:
            Endpoint.parse(feed.endpoint)
        except InspectorError as error:
            raise ValueError(str(error)) from None
        return feed

    @model_validator(mode="after")
    def _parts_fit_together(self, info: ValidationInfo) -> Self:
        if self.article is not None and self.article not in self.articles:
            raise ValueError(f"article: there is no [articles.{self.article}]")
        if "recordings_mb" in self.limits.model_fields_set and not any(c.record for c in self.cameras.values()):
            raise ValueError("limits.recordings_mb: has no effect, since no camera has record = true")
        devices = [camera.source for camera in self.cameras.values() if camera.is_genicam]
        if twice := next((source for source in devices if devices.count(source) > 1), None):
            raise ValueError(f"cameras: two of them have the source {twice}")
        for name, article in self.articles.items():
            self._check_article(f"articles.{name}", article, (info.context or {}).get("running") or self.cameras)
        for camera in self.cameras:
            self._check_features(camera)
        return self

    def _check_article(self, place: str, article: Article, running: Iterable[str]) -> None:
        for camera, own in article.cameras.items():
            if camera not in self.cameras:
                raise ValueError(f"{place}.cameras.{camera}: there is no such camera")
            if own.features and not self.cameras[camera].is_genicam:
                raise ValueError(f"{place}.cameras.{camera}.features: has no effect, since it is no genicam:// camera")
        if article.features and not any(camera.is_genicam for camera in self.cameras.values()):
            raise ValueError(f"{place}.features: has no effect, since no source is a genicam:// camera")
        for camera in running:
            recipe = article.for_camera(camera)
            if recipe.model is None and recipe.classifier is None:
                raise ValueError(f"{place}: needs a model or a classifier for the camera {camera}")
            if recipe.model is None and recipe.sensitivity != 1:
                raise ValueError(f"{place}.sensitivity: has no effect without a model")
            if recipe.model is not None and recipe.accept is not None:
                raise ValueError(f"{place}.accept: has no effect with a model, since it is for grading items")
            if recipe.model is None and recipe.rules:
                raise ValueError(f"{place}.rules: has no effect without a model; to grade items, use accept")
            if self.cameras[camera].mm_per_pixel is None and any(rule.needs_scale for rule in recipe.rules):
                raise ValueError(f"{place}.rules: {_NEEDS_SCALE.format(camera)}")
            if recipe.tolerances:
                _check_tolerances(f"{place}.tolerances", recipe, camera, self.cameras[camera])

    def _check_features(self, camera: str) -> None:
        """Refuse a feature that only some articles set, since a camera keeps it until it is set again."""
        if not self.cameras[camera].is_genicam:
            return
        own = {feature for feature, _ in self.cameras[camera].features}
        asked = {name: dict(article.for_camera(camera).features).keys() for name, article in self.articles.items()}
        every = set().union(*asked.values())
        for name, features in asked.items():
            if unset := sorted(every - own - features):
                raise ValueError(
                    f"articles.{name}: would inherit {unset[0]} from whichever article ran before; "
                    f"set it here too, or in cameras.{camera}.features"
                )

    @property
    def first_article(self) -> str | None:
        return self.article or next(iter(self.articles), None)

    def folder(self, *names: str) -> Path:
        return self.state.joinpath(*names)
