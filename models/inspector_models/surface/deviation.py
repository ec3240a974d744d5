"""A fine picture of what one view saw in a window of cells, for outlining."""

from typing import NamedTuple

import cv2
import numpy as np

from inspector_models.surface.evidence import Baseline, Measurement, texture_distance
from inspector_models.surface.kernels import Plane, resize
from inspector_models.surface.peaks import line_peaks
from inspector_models.surface.pyramid import Pyramid
from inspector_models.surface.views import CELL, View

_LINE_CONTRAST = 3  # the power to which a line's strength weighs the tones beside it


class Deviation(NamedTuple):
    """Positive where material departs. Sample (row, column) covers pixels from (x + column * step, y + row * step)."""

    values: Plane
    x: float
    y: float
    step_x: float
    step_y: float


class Deviations:
    def __init__(self, pyramid: Pyramid, measurement: Measurement, baseline: Baseline) -> None:
        self._pyramid, self._measurement, self._baseline = pyramid, measurement, baseline
        self.shape = pyramid.shape

    def of(self, view: View, cells: tuple[int, int, int, int]) -> Deviation:
        """`cells` is left, top, right, bottom."""
        pyramid = self._pyramid
        if view.kind in ("tone", "line", "colour"):
            tones = pyramid.colours[view.axis] if view.kind == "colour" else pyramid.grey
            centre, surround = tones.pairs[view.level]
            window = self._window(centre, cells)
            values = (centre[window] - surround[window]) * (1 if view.side else -1)
            if view.kind == "colour":
                values = np.abs(values)
            elif view.kind == "line":
                values *= self._along_lines(view, window)
            return self._placed(values, centre, window)
        if view.kind == "streak":
            streaks = pyramid.streaks[view.axis]
            plane = streaks.repeat(max(self.shape[view.axis] // CELL // len(streaks), 1), axis=0).swapaxes(0, view.axis)
        elif view.kind == "texture":
            plane = self._measurement.textures[view.level]
        else:
            plane = self._measurement.wide
        window = self._window(plane, cells)
        values = plane[window]
        if view.kind == "texture":
            values = np.square(texture_distance(values, self._baseline.whiteners[view.level]))
        return self._placed(values, plane, window)

    def _window(self, plane: Plane, cells: tuple[int, int, int, int]) -> tuple[slice, slice]:
        (rows, columns), (left, top, right, bottom) = self._measurement.wide.shape, cells
        return (
            slice(top * plane.shape[0] // rows, -(-bottom * plane.shape[0] // rows)),
            slice(left * plane.shape[1] // columns, -(-right * plane.shape[1] // columns)),
        )

    def _placed(self, values: Plane, plane: Plane, window: tuple[slice, slice]) -> Deviation:
        step_y, step_x = self.shape[0] / plane.shape[0], self.shape[1] / plane.shape[1]
        x, y = window[1].start * step_x, window[0].start * step_y
        zoom = min(int(np.sqrt(8192 / values.size)), int(min(step_x, step_y)))  # small ones are outlined to the pixel
        if zoom > 1:
            values = resize(np.ascontiguousarray(values), (values.shape[0] * zoom, values.shape[1] * zoom))
            step_x, step_y = step_x / zoom, step_y / zoom
        return Deviation(values, x, y, step_x, step_y)

    def _along_lines(self, view: View, window: tuple[slice, slice]) -> Plane:
        """Near 1 on the strongest line through the window, traced from both ends, and small away from it."""
        plane, usual = self._pyramid.lines[view.level, view.axis]
        part = plane[window[::-1] if view.axis else window]
        down, up = (line_peaks(np.ascontiguousarray(rows), usual, 1)[..., view.side] for rows in (part, part[::-1]))
        strength = np.maximum(down + up[::-1], 0).swapaxes(0, view.axis)
        weights: Plane = (strength / (cv2.minMaxLoc(strength)[1] + 1e-9)) ** _LINE_CONTRAST
        return weights
