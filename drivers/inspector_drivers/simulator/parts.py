"""Single parts that arrive shifted and turned on a belt, and the truth about their defects."""

import itertools
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from inspector_drivers.base import Reading
from inspector_drivers.frames import Frame
from inspector_drivers.marks import Mark
from inspector_drivers.simulator.cloth import WHITE
from inspector_drivers.simulator.part_drawings import DRAW, KINDS, SIDE, Drawing
from inspector_drivers.simulator.scene import Scene, check_ranges
from inspector_drivers.simulator.sensor import Sensor, SimulatedCamera

NO_PART = "no-part"  # a kind of defect that any part can be asked for: the belt is empty
_RANGES = {"shift": (0, 32768), "turn": (0, 180), "scale": (0, 0.5), "defects": (0, 1)}
_BELT_LEVEL, _BELT_GRAIN, _BELT_GRAIN_SIZE = 62, 4, 5  # grey levels, grey levels and pixels
_FLICKER = 0.04  # the share by which the light varies from frame to frame
_VISIBLE = 16  # grey levels by which a pixel must change to count in a defect's box


@dataclass(frozen=True, slots=True)
class PartScene:
    """The camera, the part and its defects. Equal scenes give equal frames."""

    part: str = "label"  # or "ring"; it is drawn to suit the frame's size
    width: int = 640
    height: int = 480
    seed: int = 0
    frames: int | None = None  # endless by default
    colour: bool = False
    bit_depth: int = 8
    rate: float = 5.0  # frames a second, for `media_time` only
    noise: float = 2.0  # the sensor's standard deviation, in 8-bit grey levels
    gain: float = 1.0
    shading: float = 0.0  # the share of light lost at the frame's sides

    shift: float = 40.0  # pixels either way, across and down
    turn: float = 15.0  # degrees either way
    scale: float = 0.0  # the share by which a part may look larger or smaller

    defects: float = 0.2  # the share of parts that have one
    kinds: Sequence[str] = ()  # by default, all that this part can have

    def __post_init__(self) -> None:
        if self.part not in KINDS:
            raise ValueError(f"part must be one of {', '.join(KINDS)}")
        if not set(self.kinds) <= {*KINDS[self.part], NO_PART}:
            raise ValueError(f"kinds must be among {', '.join(KINDS[self.part])}, {NO_PART}")
        check_ranges(self, _RANGES)
        self.camera()

    def camera(self) -> Scene:
        """The settings that it shares with a scene of cloth, which checks them."""
        shared = ("width", "height", "seed", "frames", "colour", "bit_depth", "rate", "noise", "gain", "shading")
        return Scene(motion="parts", **{name: getattr(self, name) for name in shared})


class PartDefect(NamedTuple):
    """A defect, and the box of the pixels that it changes."""

    kind: str
    x: int
    y: int
    width: int
    height: int


class PartSimulator(SimulatedCamera):
    """Frames of a `PartScene`. Any frame, and the truth about it, can also be had by its number."""

    def __init__(self, scene: PartScene | None = None, name: str = "sim://?part=label") -> None:
        super().__init__(name)
        self.scene = scene = scene or PartScene()
        self.length, self.endless, self.motion = scene.frames, scene.frames is None, "parts"
        self._sensor = Sensor(scene.camera())
        self._first = 0

    def frame(self, number: int) -> Frame:
        scene = self.scene
        picture = self._picture(number, self._kind(number))
        if not scene.colour:
            picture = np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), np.uint8)
        light = 1 + self._random(number, "light").uniform(-_FLICKER, _FLICKER)
        pixels = self._sensor.expose((picture * np.float32(light * WHITE / 255)).astype(np.int16), number)
        return Frame(pixels, scene.bit_depth, number, time.time(), self.name, media_time=number / scene.rate)

    def truth(self, number: int) -> list[PartDefect]:
        """The defects in frame `number`."""
        if (kind := self._kind(number)) is None:
            return []
        change = cv2.absdiff(self._picture(number, kind), self._picture(number, None)).max(axis=2)
        x, y, width, height = cv2.boundingRect((change > _VISIBLE).astype(np.uint8))
        return [PartDefect(kind, x, y, width, height)] if width else []

    def skip_towards(self, mark: Mark) -> None:
        self._first = mark.frame

    def _read(self) -> Reading:
        for number in itertools.count(self._first) if self.length is None else range(self._first, self.length):
            yield self.frame(number)

    def _random(self, number: int, purpose: str) -> np.random.Generator:
        return np.random.default_rng([self.scene.seed, number, *purpose.encode()])

    def _kind(self, number: int) -> str | None:
        random, kinds = self._random(number, "kind"), self.scene.kinds or KINDS[self.scene.part]
        return kinds[int(random.integers(len(kinds)))] if random.random() < self.scene.defects else None

    def _picture(self, number: int, kind: str | None) -> NDArray[np.uint8]:
        scene, size = self.scene, (self.scene.width, self.scene.height)
        grains = (scene.height // _BELT_GRAIN_SIZE, scene.width // _BELT_GRAIN_SIZE)
        grain = self._random(number, "belt").normal(_BELT_LEVEL, _BELT_GRAIN, grains).astype(np.uint8)
        belt = cv2.cvtColor(cv2.resize(grain, size), cv2.COLOR_GRAY2BGR)
        if kind == NO_PART:
            return np.asarray(belt, np.uint8)
        *colours, opacity = cv2.split(self._place(DRAW[scene.part](self._random(number, "part"), kind), number))
        behind = cv2.multiply(belt, cv2.merge([255 - opacity] * 3), scale=1 / 255)
        return np.asarray(cv2.add(behind, cv2.merge(colours)), np.uint8)

    def _place(self, drawing: Drawing, number: int) -> Drawing:
        scene = self.scene
        across, down, turn, scale = self._random(number, "pose").uniform(-1, 1, 4)
        zoom = min(scene.width / PartScene().width, scene.height / PartScene().height) * (1 + scale * scene.scale)
        matrix = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), turn * scene.turn, zoom)
        matrix[:, 2] += (scene.width - SIDE) / 2 + across * scene.shift, (scene.height - SIDE) / 2 + down * scene.shift
        through_lens = cv2.GaussianBlur(drawing, (0, 0), 0.5 / min(zoom, 1))
        return np.asarray(cv2.warpAffine(through_lens, matrix, (scene.width, scene.height)), np.uint8)
