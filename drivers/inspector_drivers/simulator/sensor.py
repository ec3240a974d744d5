"""Light and sensor: from the cloth's picture to a camera's pixels."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from inspector_drivers.pixels import Pixels
from inspector_drivers.simulator.cloth import WHITE, scramble
from inspector_drivers.simulator.scene import Scene

# Each row's noise is a stretch of this many prepared samples: far more than a row, and still in the cache.
_NOISE_SAMPLES = 2**17


class Sensor:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        channels = 3 if scene.colour else 1
        samples = np.random.default_rng(0).standard_normal(_NOISE_SAMPLES + scene.width * channels, np.float32)
        noise = np.rint(samples * (scene.noise * WHITE / 255)).astype(np.int16)
        self._noise = sliding_window_view(noise, scene.width * channels)
        light = scene.gain * (1 - scene.shading * np.linspace(-1, 1, scene.width, dtype=np.float32) ** 2)
        self._light = np.repeat(light, channels) if scene.gain != 1 or scene.shading else None

    def expose(self, picture: NDArray[np.int16], number: int) -> Pixels:
        """Frame `number`'s pixels. `picture` is overwritten."""
        scene = self._scene
        lines = picture.reshape(scene.height, -1)
        if self._light is not None:
            lines[...] = np.minimum(lines * self._light, 2 * WHITE)
        starts = scramble(np.arange(scene.height) + number * scene.height, ~scene.seed) % _NOISE_SAMPLES
        white = 2**scene.bit_depth - 1
        depth = cv2.CV_8U if scene.bit_depth == 8 else cv2.CV_16U
        pixels: Pixels = cv2.addWeighted(lines, white / WHITE, self._noise[starts], white / WHITE, 0, dtype=depth)
        if 8 < scene.bit_depth < 16:
            np.minimum(pixels, white, out=pixels)
        return pixels.reshape(picture.shape)
