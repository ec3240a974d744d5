"""What `set-camera` makes of the line's articles, the counts of a trial, and the state of the set-up."""

import time
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from pydantic import TypeAdapter, ValidationError

from inspector.errors import InspectorError
from inspector.feed import commands
from inspector.feed.messages import moment
from inspector.feed.setup import CameraSetup, ControlState, TrialState
from inspector.service.articles import Articles
from inspector.service.line_setup import PICTURE_KEYS, CameraValues, fixed_keys
from inspector.service.supervisor import CameraSupervisor
from inspector.service.teaching import Teaching

_NUMBER, _REGION = TypeAdapter(float), TypeAdapter[tuple[int, int, int, int] | None](tuple[int, int, int, int] | None)


def with_camera_settings(articles: Articles, camera: CameraSupervisor, changes: Mapping[str, Any]) -> Articles:
    """Check the changes, and return the articles as they would be. The camera's process checks the region."""
    if fixed := [key for key in changes if key in fixed_keys(articles.settings, camera.name)]:
        raise InspectorError(f"{fixed[0]} is given by line.toml or a flag; take it out there to set it here")
    setup = articles.setup.with_geometry(camera.name, {k: v for k, v in changes.items() if k not in PICTURE_KEYS})
    if "motion" in changes and (calibration := setup.geometry[camera.name].get("calibration")):
        is_line_scan = calibration["height"] is None
        if changes["motion"] and (changes["motion"] == "line-scan") != is_line_scan:
            kind = "a line-scan" if is_line_scan else "an area"
            raise InspectorError(f"the camera is calibrated as {kind} camera; forget that calibration, or type a scale")
    setup.geometry_of(articles.settings, camera.name)
    after = {key: _checked(camera, key, value) for key, value in changes.items() if key in PICTURE_KEYS}
    if not after:
        return articles.with_setup(setup)
    before: CameraValues = {key: None if key == "region" else camera.controls[key].value for key in after}
    setup = setup.with_pictures(articles.pictures(articles.choice), camera.name, before, after, articles.names)
    return articles.with_setup(setup, adjusted=True)


def _checked(camera: CameraSupervisor, key: str, value: Any) -> float | tuple[int, int, int, int] | None:
    try:
        if key == "region":
            return _REGION.validate_python(value)
        number = _NUMBER.validate_python(value)
    except ValidationError:
        raise InspectorError(f"{key} should be {'[x, y, width, height]' if key == 'region' else 'a number'}") from None
    if (control := camera.controls.get(key)) is None:
        raise InspectorError(f"{camera.name} has no {key} that can be set")
    if not control.least <= number <= control.most:
        raise InspectorError(f"the {key} takes {control.least:g} to {control.most:g} {control.unit}".rstrip())
    return number


def describe_camera(articles: Articles, camera: CameraSupervisor, teaching: Teaching | None) -> CameraSetup:
    name = camera.name
    geometry = camera.ready.geometry if camera.ready else articles.setup.geometry_of(articles.settings, name)
    region, calibration = camera.config.region or camera.settings.region, geometry.calibration
    return CameraSetup(
        done=articles.setup.done.get(name, ()),
        controls={key: ControlState(**asdict(control)) for key, control in camera.controls.items()},
        region=region,
        geometry=geometry.model_dump(mode="json"),
        fixed=fixed_keys(articles.settings, name),
        changed=articles.changed_keys(articles.choice, name),
        calibration_fault=calibration.misses(region) if calibration and not camera.settings.mask else None,
        learnt=articles.learnt.get(name),
        progress=teaching and teaching.progress(name),
    )


class TrialCounts:
    """Counts from the moment at which it is made."""

    def __init__(self, cameras: Mapping[str, CameraSupervisor]) -> None:
        self._since = moment(time.time())
        self._before = {name: dict(camera.journal.totals.frames) for name, camera in cameras.items()}
        self._dismissed: set[str] = set()

    def note(self, review: commands.ReviewDefect) -> None:
        if review.decision == "dismissed":
            self._dismissed.add(review.id)
        elif review.decision == "confirmed":
            self._dismissed.discard(review.id)

    def describe(self, articles: Articles) -> TrialState:
        hashes = {model.hash for model in articles.models.values()}
        accepted = bool(hashes) and hashes <= set(articles.setup.tried)
        return TrialState(
            since=self._since, frames_before=self._before, dismissed=len(self._dismissed), accepted=accepted
        )
