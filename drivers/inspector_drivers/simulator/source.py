"""The simulator as a source, and the truth about what it shows."""

import itertools
import time
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from inspector_drivers.base import Reading
from inspector_drivers.frames import Frame
from inspector_drivers.marks import Mark
from inspector_drivers.simulator.cloth import WHITE, Cloth
from inspector_drivers.simulator.defects import PRINT_KINDS, Defect, paint
from inspector_drivers.simulator.roll import SimulatedRoll
from inspector_drivers.simulator.scene import Scene
from inspector_drivers.simulator.sensor import Sensor, SimulatedCamera
from inspector_drivers.simulator.travel import Leg, View, view_of
from inspector_drivers.simulator.variation import dye

_DYE = (1.25, 1.0, 0.9)  # blue, green and red: a pale blue of about the mono cloth's luminance


@dataclass(frozen=True, slots=True)
class Sighting:
    """The part of a defect's box that one frame shows, in that frame's pixels."""

    defect: Defect
    x: int
    y: int
    width: int
    height: int


class Simulator(SimulatedCamera):
    """Frames of a `Scene`. Any frame, and the truth about it, can also be had by its number."""

    def __init__(self, scene: Scene | None = None, name: str = "sim://") -> None:
        super().__init__(name)
        self.scene = scene = scene or Scene()
        self.length, self.endless, self.motion = scene.frames, scene.frames is None, scene.motion
        self._profile = [Leg(*leg) for leg in scene.profile]
        self._cloth = Cloth(scene.width, scene.pitch, scene.level, scene.seed)
        self._roll = SimulatedRoll(scene)
        self._sensor = Sensor(scene)
        self._first = 0

    def frame(self, number: int) -> Frame:
        scene, view = self.scene, self._view(number)
        picture = self._cloth.weave(view.rows)
        if scene.colour:
            picture = np.asarray(cv2.merge([cv2.addWeighted(picture, gain, picture, 0, 0) for gain in _DYE]))
        sightings = self._sightings(view)
        if self._roll.print:
            of_print = [seen.defect for seen in sightings if seen.defect.kind in PRINT_KINDS]
            picture = (picture * self._roll.print.passed_light(view.rows, of_print)).astype(np.int16)
        for seen in (seen for seen in sightings if seen.defect.kind not in PRINT_KINDS):
            x, y, width, length = seen.defect.box(scene.mm_per_pixel)
            patch = picture[seen.y : seen.y + seen.height, seen.x : seen.x + seen.width]
            paint(patch, seen.defect, seen.x - x, view.first_row + seen.y - y, (width, length), scene.level * WHITE)
        if any(shades := (scene.shade, scene.shade_left, scene.shade_blue)):
            picture = dye(picture, view.rows * scene.mm_per_pixel / 1000, *shades)
        if scene.margin:
            self._cut_edges(picture, view)
        pixels = self._sensor.expose(picture[::-1].copy() if view.backwards else picture, number)
        encoder = round(view.edge * scene.mm_per_pixel * scene.encoder) if scene.encoder else None
        return Frame(pixels, scene.bit_depth, number, time.time(), self.name, None, encoder, view.periods / scene.rate)

    def truth(self, number: int) -> list[Sighting]:
        """The defects in frame `number`."""
        view = self._view(number)
        sightings = self._sightings(view)
        if view.backwards:
            sightings = [Sighting(s.defect, s.x, view.height - s.y - s.height, s.width, s.height) for s in sightings]
        if lens := self._sensor.lens:
            sightings = [Sighting(s.defect, *lens.box(s.x, s.y, s.width, s.height)) for s in sightings]
        return [sighting for sighting in sightings if sighting.width]

    @property
    def corner_mm(self) -> tuple[float, float]:
        """Where on the roll, across and along, the first frame's view begins. A lens or a tilt moves it from 0."""
        x, y = self._sensor.lens.corner if self._sensor.lens else (0, 0)
        return x * self.scene.mm_per_pixel, y * self.scene.mm_per_pixel

    def position_mm(self, number: int) -> float:
        """Where along the roll the top edge of frame `number` lies."""
        return self._view(number).edge * self.scene.mm_per_pixel

    def length_mm(self, frames: int) -> float:
        """How far along the roll the first `frames` frames reach."""
        return self._reach(frames) * self.scene.mm_per_pixel

    def defects(self, frames: int) -> list[Defect]:
        """Every defect that the first `frames` frames show, once each, in order along the roll."""
        return self._roll.defects_in(0, self._reach(frames))

    def edges(self, number: int) -> tuple[float, float]:
        """The columns at which the web begins and ends, in the middle row of frame `number`."""
        left, right = (float(side[self.scene.height // 2]) for side in self._roll.margins(self._view(number).rows))
        right, lens = self.scene.width - right, self._sensor.lens
        return (lens.column(left), lens.column(right)) if lens else (left, right)

    def skip_towards(self, mark: Mark) -> None:
        self._first = mark.frame

    def _read(self) -> Reading:
        for number in itertools.count(self._first) if self.length is None else range(self._first, self.length):
            yield self.frame(number)

    def _view(self, number: int) -> View:
        scene = self.scene
        step = scene.height * (1 - scene.overlap) if scene.motion == "area-scan" else None
        return view_of(number, self._profile, scene.height, step)

    def _reach(self, frames: int) -> int:
        return max(self._view(number).first_row for number in range(frames)) + self.scene.height

    def _sightings(self, view: View) -> list[Sighting]:
        """With rows in the roll's order."""
        sightings = []
        for defect in self._roll.defects_in(view.first_row, view.first_row + view.height):
            x, y, width, length = defect.box(self.scene.mm_per_pixel)
            left, right = max(x, 0), min(x + width, self.scene.width)
            top, bottom = max(y - view.first_row, 0), min(y + length - view.first_row, view.height)
            if left < right:
                sightings.append(Sighting(defect, left, top, right - left, bottom - top))
        return sightings

    def _cut_edges(self, picture: NDArray[np.int16], view: View) -> None:
        scene = self.scene
        left, right = (side.astype(np.float32)[:, None] for side in self._roll.margins(view.rows))
        reach = max(scene.margin + scene.wander, int(max(left.max(), right.max()))) + 1
        inwards = np.arange(1, reach + 1, dtype=np.float32)
        background = np.float32(scene.background * WHITE)
        for side, edge in ((picture[:, :reach], left), (picture[:, : -reach - 1 : -1], right)):
            cover = np.clip(inwards - edge, 0, 1)
            side[...] = background + (side - background) * (cover[..., None] if scene.colour else cover)
