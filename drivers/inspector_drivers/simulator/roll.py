"""Where on the roll the defects and the web's edges lie."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from inspector_drivers.simulator.defects import PRINT_KINDS, Defect, Kind
from inspector_drivers.simulator.printing import Print
from inspector_drivers.simulator.scene import Scene
from inspector_drivers.simulator.variation import curve_at

# The least and greatest width and length of random defects, in pixels.
_SIZES: dict[Kind, tuple[tuple[int, int], tuple[int, int]]] = {
    "spot": ((10, 22), (10, 22)),
    "hole": ((12, 30), (12, 30)),
    "stain": ((40, 80), (40, 80)),
    "tint": ((40, 80), (40, 80)),
    "line": ((20, 110), (40, 110)),
    "thread": ((5, 6), (150, 400)),
}
_LONGEST = max(length[1] for _, length in _SIZES.values())
_ROLLER_MARK = 14  # pixels
_CLEARANCE = 8  # pixels between a random defect and the web's edge


class SimulatedRoll:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self.print = Print(scene) if scene.print else None
        self._placed = np.array([defect.box(scene.mm_per_pixel) for defect in scene.placed], np.int64).reshape(-1, 4)
        self._draw = lru_cache(maxsize=1024)(self._draw_defect)

    def defects_in(self, first_row: int, stop_row: int) -> list[Defect]:
        """Every defect that touches these rows, in order along the roll."""
        scene = self._scene
        tops, lengths = self._placed[:, 1], self._placed[:, 3]
        near = [scene.placed[int(i)] for i in np.flatnonzero((tops < stop_row) & (tops + lengths > first_row))]
        if scene.defects:
            moved = self.print.repeat if self.print else 0  # a defect of the print moves to the nearest motif
            near += map(self._draw, _slots(first_row - moved, stop_row + moved, scene.height / scene.defects))
        if self.print and scene.blocked_screen:
            near += self.print.blocked_spots(first_row, stop_row)
        if scene.repeat_mm:
            size = _ROLLER_MARK * scene.mm_per_pixel
            across = (scene.margin + (scene.width - 2 * scene.margin) // 3) * scene.mm_per_pixel
            for turn in _slots(first_row, stop_row, scene.repeat_mm / scene.mm_per_pixel):
                near.append(Defect("spot", across, (turn + 0.5) * scene.repeat_mm, size, size))
        boxes = ((defect, defect.box(scene.mm_per_pixel)) for defect in near)
        touching = [defect for defect, (_, top, _, length) in boxes if first_row - length < top < stop_row]
        return sorted(touching, key=lambda defect: defect.along_mm)

    def margins(self, rows: NDArray[np.int64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The pixels of background to the left and to the right of the web, in each row."""
        scene, sideways = self._scene, self._scene.sideways(rows)
        margin = scene.margin + curve_at(scene.narrowing, rows * scene.mm_per_pixel / 1000, 0) / scene.mm_per_pixel / 2
        return margin + sideways, margin - sideways

    def _draw_defect(self, slot: int) -> Defect:
        """The one random defect of a stretch. It keeps to the stretch's middle, so that defects stay apart."""
        scene = self._scene
        random = np.random.default_rng((scene.seed, slot))
        kind = scene.kinds[int(random.integers(len(scene.kinds)))]
        width, length = (int(random.integers(*limits, endpoint=True)) for limits in _SIZES.get(kind, _SIZES["spot"]))
        side = min(scene.margin + scene.wander + _CLEARANCE, scene.width // 2 - 4)
        width = min(width, scene.width - 2 * side)
        x = int(random.integers(side, scene.width - side - width, endpoint=True))
        y = round((slot + random.uniform(0.25, 0.75)) * scene.height / scene.defects)
        across, along, wide, long = (pixels * scene.mm_per_pixel for pixels in (x, y, width, length))
        defect = Defect(kind, across, along, wide, long, mirrored=bool(random.integers(2)))
        return self.print.on_motif(defect) if self.print and kind in PRINT_KINDS else defect


def _slots(first_row: int, stop_row: int, spacing: float) -> range:
    """The stretches of `spacing` rows whose defect may reach into these rows."""
    return range(max(math.floor((first_row - _LONGEST) / spacing), 0), math.floor(stop_row / spacing) + 1)
