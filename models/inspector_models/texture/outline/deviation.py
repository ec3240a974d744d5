"""A fine picture of what one channel saw in a window of cells, for outlining."""

from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from inspector_models.boxes.score_map import ScoreMap
from inspector_models.boxes.threshold import TOLERANCE, iterative_threshold
from inspector_models.kernels import Plane
from inspector_models.texture.channels import CELL, FeatureChannel, feature_channels
from inspector_models.texture.decision.evidence import Baseline, Measurement, texture_distance
from inspector_models.texture.features.pyramid import Pyramid
from inspector_models.texture.planes import block_means, blur, resize

_MIN_PATCH = 0.02  # of the frame
_TWO_LEVELS = 5.0  # spreads of the common level between it and a patch; a ramp of light gives 3.5
_GRADUAL = 0.4  # of the patch: so much of the frame lies midway between the levels
_ZOOMED_SAMPLES = 8192  # a smaller map is enlarged towards this, so that a small defect is outlined to the pixel
_LINE_END = 0.5  # a line's strength at its ends, as a share of that in its middle
_ACROSS_LINE = 8.0  # how sharply tones beside a line's crest are discounted


def _without_border_leak(values: Plane) -> Plane:
    """Cap the two outermost lines at the third, unless the peak is there: padding lets the weave show in them."""
    column, row = cv2.minMaxLoc(values)[3]
    depths = row, len(values) - 1 - row, column, values.shape[1] - 1 - column
    for lines, depth in zip((values, values[::-1], values.T, values.T[::-1]), depths, strict=True):
        if len(lines) > 6 and depth >= 2:
            np.minimum(lines[:2], lines[2], out=lines[:2])
    return values


def _two_levels(greys: Plane) -> tuple[float, bool] | None:
    """The threshold between two clear grey levels, and whether the rarer one is the brighter.

    A gradual fall into a corner is the lens or the lamp.
    """
    darkest = cv2.minMaxLoc(greys)[0]
    threshold = iterative_threshold(greys.ravel() - darkest, TOLERANCE) + darkest
    bright = greys > threshold
    rare, common = sorted((greys[bright], greys[~bright]), key=len)
    if len(rare) < _MIN_PATCH * greys.size:
        return None
    mean, spread = (value.item() for value in cv2.meanStdDev(common))
    if (step := abs(cv2.mean(rare)[0] - mean)) <= _TWO_LEVELS * spread:
        return None
    rare_is_bright = bool(rare[0] > threshold)
    is_gradual = np.count_nonzero(np.abs(greys - threshold) < step / 4) > _GRADUAL * len(rare)
    is_vignette = is_gradual and not rare_is_bright and not bright[np.ix_((0, -1), (0, -1))].all()
    return None if is_vignette else (threshold, rare_is_bright)


class Deviations:
    """Fine maps of one frame's responses, positive where the material departs from good."""

    def __init__(self, pyramid: Pyramid, measurement: Measurement, baseline: Baseline) -> None:
        self._pyramid, self._measurement, self._baseline = pyramid, measurement, baseline
        self.shape = pyramid.shape

    def of(self, channel: FeatureChannel, cells: tuple[int, int, int, int]) -> ScoreMap:
        """The channel's map over a window of `cells`: left, top, right, bottom."""
        pyramid = self._pyramid
        if channel.kind in ("tone", "line", "colour"):
            tones = pyramid.colours[channel.axis] if channel.kind == "colour" else pyramid.grey
            centre, surround = tones.centres[channel.level], tones.surrounds[channel.level]
            window = self._window(centre, cells)
            values = (centre[window] - surround[window]) * (1 if channel.side else -1)
            if channel.kind == "colour":
                values = np.abs(values)
            elif channel.kind == "line":
                values *= self._along_lines(channel, window)
            return self._placed(_without_border_leak(values), centre, window)
        if channel.kind == "streak":
            streaks = pyramid.lines.streaks[channel.axis]
            plane = streaks.repeat(max(self.shape[channel.axis] // CELL // len(streaks), 1), axis=0).swapaxes(
                0, channel.axis
            )
        elif channel.kind == "texture":
            plane = np.square(
                texture_distance(self._measurement.textures[channel.level], self._baseline.whiteners[channel.level])
            )
        else:
            plane = self._measurement.wide
        window = self._window(plane, cells)
        return self._placed(plane[window], plane, window)

    def own_share(self, index: int, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Plane:
        """How much of a tone or colour channel's response lies in these cells. In a halo it is their surround's."""
        pyramid, channel = self._pyramid, feature_channels(True)[index]
        centre = (pyramid.colours[channel.axis] if channel.kind == "colour" else pyramid.grey).centres[channel.level]
        (_, tall, wide), side = pyramid.responses.shape, max(CELL >> max(channel.level, 1), 1)
        cells = centre[: tall * side, : wide * side].reshape(tall, side, wide, side)[rows, :, columns]
        own = np.abs(cells) if channel.kind == "colour" else cells if channel.side else -cells
        return np.asarray(own.max(axis=(1, 2)) / np.maximum(pyramid.responses[index, rows, columns], 1e-6))

    @cached_property
    def patches(self) -> ScoreMap | None:
        """1 on the rarer of two clear grey levels, if the frame has two. For patches too large for a channel."""
        shaded = self._pyramid.shaded
        if (levels := _two_levels(block_means(shaded, 3, 3))) is None:
            return None
        (threshold, rare_is_bright), plane = levels, blur(shaded, 3)
        values = ((plane > threshold) == rare_is_bright).astype(np.float32)
        return self._placed(values, plane, (slice(0, None), slice(0, None)))

    def _window(self, plane: Plane, cells: tuple[int, int, int, int]) -> tuple[slice, slice]:
        (rows, columns), (left, top, right, bottom) = self._measurement.wide.shape, cells
        return (
            slice(top * plane.shape[0] // rows, -(-bottom * plane.shape[0] // rows)),
            slice(left * plane.shape[1] // columns, -(-right * plane.shape[1] // columns)),
        )

    def _placed(self, values: Plane, plane: Plane, window: tuple[slice, slice]) -> ScoreMap:
        step_y, step_x = self.shape[0] / plane.shape[0], self.shape[1] / plane.shape[1]
        x, y = window[1].start * step_x, window[0].start * step_y
        zoom = min(int(np.sqrt(_ZOOMED_SAMPLES / values.size)), int(min(step_x, step_y)))
        if zoom > 1:
            values = resize(np.ascontiguousarray(values), values.shape[0] * zoom, values.shape[1] * zoom)
            step_x, step_y = step_x / zoom, step_y / zoom
        return ScoreMap(values, x, y, step_x, step_y)

    def _along_lines(self, channel: FeatureChannel, window: tuple[slice, slice]) -> Plane:
        """Near 1 on the strongest line through the window, traced from both ends, and small away from it."""
        strength = np.maximum(self._pyramid.lines.strength(channel.level, channel.axis, channel.side, window), 1e-9)
        crest = cv2.dilate(strength, np.ones((1, 13), np.uint8))
        weights: Plane = (
            np.exp(_ACROSS_LINE * (strength / crest - 1)) * np.minimum(crest / (_LINE_END * crest.max()), 1) ** 3
        )
        return weights.swapaxes(0, channel.axis)
