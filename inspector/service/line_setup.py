"""What has been set up from the page. It is kept in the journal, and holds wherever the settings are silent."""

import logging
from typing import Any, Self

from pydantic import BaseModel

from inspector.errors import InspectorError
from inspector.feed.setup import Step
from inspector.service.logs import log
from inspector.settings.cameras import Features
from inspector.settings.line import LineSettings
from inspector.tracking.geometry import Geometry
from inspector_drivers.controls import CONTROL_FEATURES

PICTURE_KEYS = (*CONTROL_FEATURES, "region")  # a model fits only the values that it was taught with

# Has a key once the page has set it. A region of None is the whole frame.
CameraValues = dict[str, float | tuple[int, int, int, int] | None]


class SetAside(BaseModel, frozen=True):
    """What was set up for one device, while another has its place."""

    geometry: dict[str, Any] = {}
    done: tuple[Step, ...] = ()


class LineSetup(BaseModel, frozen=True):
    """Each table is by camera. A change gives a new set-up, so that a refused change leaves no trace."""

    geometry: dict[str, dict[str, Any]] = {}  # keys of `Geometry`
    pictures: dict[str, CameraValues] = {}  # as last set
    taught_with: dict[str, dict[str, CameraValues]] = {}  # by article, and then by camera
    done: dict[str, tuple[Step, ...]] = {}
    tried: tuple[str, ...] = ()  # the hashes of the models whose trial was accepted
    devices: dict[str, str] = {}  # that `geometry` and `done` are for: an address without its settings
    set_aside: dict[str, dict[str, SetAside]] = {}  # by camera, and then by device

    def own_picture(self, article: str | None, camera: str) -> CameraValues:
        """The values that the article's model fits."""
        return self.pictures.get(camera, {}) | self.taught_with.get(article or "", {}).get(camera, {})

    def with_pictures(
        self,
        in_force: dict[str, CameraValues],
        camera: str,
        before: CameraValues,
        after: CameraValues,
        articles: tuple[str, ...],
    ) -> Self:
        """Change one camera from `before` to `after`. Articles that have run with `before` unrecorded keep it."""
        taught_with = dict(self.taught_with)
        for name in articles:
            own = taught_with.get(name, {})
            taught_with[name] = own | {camera: before | self.own_picture(name, camera)}
        pictures = self.pictures | in_force | {camera: in_force[camera] | after}
        return self.model_copy(update={"pictures": pictures, "taught_with": taught_with})

    def with_taught(self, article: str, in_force: dict[str, CameraValues]) -> Self:
        return self.model_copy(update={"taught_with": self.taught_with | {article: in_force}})

    def with_geometry(self, camera: str, changes: dict[str, Any]) -> Self:
        """None takes a key away. A typed scale replaces a calibration."""
        changes = {"calibration": None, **changes} if "mm_per_pixel" in changes else changes
        merged = {key: value for key, value in (self.geometry.get(camera, {}) | changes).items() if value is not None}
        return self.model_copy(update={"geometry": self.geometry | {camera: merged}})

    def with_done(self, camera: str, step: Step) -> Self:
        steps = tuple(dict.fromkeys((*self.done.get(camera, ()), step)))
        return self.model_copy(update={"done": self.done | {camera: steps}})

    def for_devices(self, settings: LineSettings) -> Self:
        """With each camera's own geometry and steps: the scale of the simulator, or of another camera, is wrong for it.

        A file is taken as a recording of the latest device.
        """
        setup = self.model_copy(deep=True)
        for camera, source in ((name, own.source) for name, own in settings.cameras.items() if "://" in own.source):
            device = source.partition("?")[0].lower()
            earlier, setup.devices[camera] = self.devices.get(camera, device), device
            if earlier != device:
                aside = setup.set_aside.setdefault(camera, {})
                aside[earlier] = SetAside(geometry=self.geometry.get(camera, {}), done=self.done.get(camera, ()))
                own = aside.pop(device, SetAside())
                setup.geometry[camera], setup.done[camera] = own.geometry, own.done
        return setup

    def fitting(self, settings: LineSettings) -> Self:
        """Without the geometry of each camera whose settings have come to contradict it."""
        setup = self
        for camera in settings.cameras:
            try:
                self.geometry_of(settings, camera)
            except InspectorError as error:
                log("the scale and motion from the page are dropped", logging.WARNING, camera=camera, reason=str(error))
                setup = setup.with_geometry(camera, dict.fromkeys(self.geometry[camera]))
        return setup

    def geometry_of(self, settings: LineSettings, camera: str) -> Geometry:
        """Raises InspectorError if the page's values do not fit the settings."""
        given, own = settings.cameras[camera].geometry.model_dump(exclude_defaults=True), self.geometry.get(camera, {})
        geometry = Geometry.of(**own | given)
        # Another source, whose motion they have no effect on, would otherwise keep the service from starting.
        if geometry.motion is None and own.keys() & {"mm_per_count", "mm_per_second", "enters"}:
            raise InspectorError("say whether the camera is line-scan or area-scan")
        return geometry


def fixed_keys(settings: LineSettings, camera: str) -> tuple[str, ...]:
    """The keys that line.toml or a flag gives this camera. The page cannot change them."""
    own = settings.cameras[camera]
    features: Features = sum((article.for_camera(camera).features for article in settings.articles.values()), ())
    named = {name.rpartition("/")[2] for name, _ in own.features + features}
    named |= {pair.partition("=")[0] for pair in own.source.partition("?")[2].split("&")}
    controls = [key for key, names in CONTROL_FEATURES.items() if own.is_genicam and named.intersection(names)]
    area = ["region"] if own.region or own.mask else []
    return *controls, *area, *own.geometry.model_dump(exclude_defaults=True)
