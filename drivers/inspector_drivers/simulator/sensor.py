"""Light and sensor: from the cloth's picture to a camera's pixels."""

from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from inspector_drivers.base import BaseSource
from inspector_drivers.controls import Control
from inspector_drivers.errors import SourceError
from inspector_drivers.pixels import Pixels
from inspector_drivers.simulator.cloth import WHITE, scramble
from inspector_drivers.simulator.optics import Lens, TargetSheet
from inspector_drivers.simulator.scene import Scene

# Each row's noise is a stretch of this many prepared samples: far more than a row, and still in the cache.
_NOISE_SAMPLES = 2**17
# At these values the picture is as the scene describes it.
_CONTROLS = {"exposure": Control(1000.0, 10.0, 20_000.0, "us"), "gain": Control(0.0, 0.0, 24.0, "dB")}
_LOOKS_AT_A_PLACE, _FRAMES_AT_A_PLACE = 3, 24  # before the target is moved on: long enough to be seen lying still


class Sensor:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        channels = 3 if scene.colour else 1
        samples = np.random.default_rng(0).standard_normal(_NOISE_SAMPLES + scene.width * channels, np.float32)
        noise = np.rint(samples * (scene.noise * WHITE / 255)).astype(np.int16)
        self._noise = sliding_window_view(noise, scene.width * channels)
        self._shading = np.repeat(1 - scene.shading * np.linspace(-1, 1, scene.width, dtype=np.float32) ** 2, channels)
        self.controls = _CONTROLS
        self.lens = Lens(scene) if scene.distortion or scene.tilt or scene.pan else None
        self.target_looks: int | None = None  # see `BaseSource.show_target`

    @cached_property
    def _target(self) -> TargetSheet:
        return TargetSheet(self._scene)

    def expose(self, picture: NDArray[np.int16], number: int) -> Pixels:
        """Frame `number`'s pixels. `picture` is overwritten."""
        scene, controls = self._scene, self.controls
        if scene.target:
            self._target.lay_on(picture, number // _FRAMES_AT_A_PLACE, number)
        elif (looks := self.target_looks) is not None:
            self._target.lay_on(picture, looks // _LOOKS_AT_A_PLACE, number)
        if self.lens:
            picture = self.lens.bend(picture)
        light = scene.gain * controls["exposure"].value / _CONTROLS["exposure"].value
        lines = picture.reshape(scene.height, -1)
        if light != 1 or scene.shading:
            lines[...] = np.minimum(lines * (light * self._shading), 2 * WHITE)
        starts = scramble(np.arange(scene.height) + number * scene.height, ~scene.seed) % _NOISE_SAMPLES
        white = 2**scene.bit_depth - 1
        depth = cv2.CV_8U if scene.bit_depth == 8 else cv2.CV_16U
        weight = white / WHITE * 10 ** (controls["gain"].value / 20)  # gain raises the noise too
        pixels: Pixels = cv2.addWeighted(lines, weight, self._noise[starts], weight, 0, dtype=depth)
        if 8 < scene.bit_depth < 16:
            np.minimum(pixels, white, out=pixels)
        return pixels.reshape(picture.shape)


class SimulatedCamera(BaseSource):
    """A source with a `Sensor`, whose exposure and gain can be set."""

    _sensor: Sensor

    def show_target(self, looks: int | None) -> None:
        self._sensor.target_looks = looks

    def controls(self) -> dict[str, Control]:
        return self._sensor.controls

    def set_control(self, name: str, value: float) -> None:
        control = _CONTROLS[name]
        if not control.least <= value <= control.most:
            raise SourceError(f"{self.name}: the {name} takes {control.least:g} to {control.most:g} {control.unit}")
        self._sensor.controls = self._sensor.controls | {name: replace(control, value=value)}
