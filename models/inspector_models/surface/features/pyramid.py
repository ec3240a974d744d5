"""A patch of material as a pyramid of light-corrected planes with their Laws energies, and each view's response."""

from typing import cast

import cv2
import numpy as np

from inspector_models.surface.features.laws import BLOCK, laws_level
from inspector_models.surface.features.light import block_means, remove_shading
from inspector_models.surface.features.peaks import contrast_peaks, line_peaks, usual_ridge
from inspector_models.surface.kernels import Pixels, Plane, blur, resize
from inspector_models.surface.material.layout import grey_of
from inspector_models.surface.views import CELL_LEVEL, COLOUR_LEVELS, LINE_LEVELS, TEXTURE_LEVELS, TONE_LEVELS

_RANGE_SIGMA = 0.08  # of the mean grey level: the bilateral filter smooths noise, and keeps the weave
_DARK = 0.1  # of the mean grey level, added before the logarithm so that noise in the blacks stays small
_SURROUND_LEVELS = 3  # a tone is compared with the level this much coarser
_TOP_LEVEL = 7
_STREAK_SAMPLES = 128  # a streak is averaged over at least this many half-size rows, or all of them
_LEFT_BY_SHADING = {2: 0.1, 3: 0.25, 4: 0.3, 5: 0.3}  # of uneven light, what the polynomial may miss at a level
_LEAST_ENERGY = 1e-3  # about the rounding noise of 8 bits, in logarithmic units


def _smooth(plane: Plane) -> Plane:
    """The LL mask."""
    return cast(Plane, cv2.GaussianBlur(plane, (5, 5), 0, borderType=cv2.BORDER_REFLECT))


def _half(shape: tuple[int, ...]) -> tuple[int, int]:
    return max(shape[0] // 2, 1), max(shape[1] // 2, 1)


def first_level(pixels: Pixels) -> tuple[Plane, Plane, float]:
    """Full-size Laws energies relative to the local grey level; the half-size logarithmic plane; and the mean."""
    grey = grey_of(pixels)
    mean = cv2.mean(grey[:: 1 + len(grey) // 64])[0] + 1e-3
    energies, plane = laws_level(grey, _RANGE_SIGMA * mean)
    plane += _DARK * mean
    energies /= block_means(plane, BLOCK // 2, BLOCK // 2)[..., None]
    return energies, np.log(plane, out=plane), mean


class Tones:
    """One plane at every scale. `pairs[level]` holds its LL response and the surround that it is compared with."""

    def __init__(self, plane: Plane, levels: tuple[int, ...]) -> None:
        self.planes, smooth = {1: plane}, {}
        for level in range(1, _TOP_LEVEL + 1):
            smooth[level] = _smooth(self.planes[level])
            self.planes[level + 1] = resize(smooth[level], _half(smooth[level].shape))
        self.pairs: dict[int, tuple[Plane, Plane]] = {}
        for level in filter(None, levels):
            centre = smooth[level] if level <= CELL_LEVEL else resize(smooth[level], smooth[CELL_LEVEL].shape)
            self.pairs[level] = centre, resize(smooth[min(level + _SURROUND_LEVELS, _TOP_LEVEL)], centre.shape)
        self.pairs[0] = plane, self.pairs[1][1]  # the half-size plane is the LL response of the full-size one

    def peaks(self, level: int) -> Plane:
        return contrast_peaks(*self.pairs[level], 1 << CELL_LEVEL - min(max(level, 1), CELL_LEVEL))


def _chroma(pixels: Pixels, shape: tuple[int, ...], dark: float) -> list[Plane]:
    """Red against green, and blue against both, as logarithmic half-size planes."""
    half = cv2.resize(pixels[: 2 * shape[0], : 2 * shape[1]], (shape[1], shape[0]), interpolation=cv2.INTER_AREA)
    blue, green, red = (np.add(channel, dark, dtype=np.float32) for channel in cv2.split(half))
    blue /= red + green
    blue *= 2
    red /= green
    return [np.log(red, out=red), np.log(blue, out=blue)]


def _streaks(plane: Plane) -> Plane:
    """How far long column means depart from their neighbours: one row for each stretch of rows."""
    means = block_means(plane, len(plane) // max(len(plane) // _STREAK_SAMPLES, 1), 1)
    return cast(Plane, np.abs(means - cv2.blur(means, (9, 1), borderType=cv2.BORDER_REFLECT)))


class Pyramid:
    """`responses` holds the views that need no model, (rows, columns, views); `energies` feeds the others."""

    def __init__(self, pixels: Pixels, pattern: Plane | None = None) -> None:
        energies, plane, self.mean = first_level(pixels)
        if pattern is not None:
            plane -= pattern
        self.shaded = block_means(plane, 2, 2)  # for defects so large that they pass for shading
        self.unevenness = remove_shading(plane)
        self.shape = pixels.shape[:2]
        self.grey = Tones(plane, TONE_LEVELS)
        levels = [laws_level(self.grey.planes[level])[0] if level else energies for level in TEXTURE_LEVELS]
        self.energies = [np.log(blur(level, 2) + _LEAST_ENERGY) for level in levels]
        self.lines = {
            (level, axis): (turned, usual_ridge(turned))
            for level in LINE_LEVELS
            for axis, turned in enumerate(
                (self.grey.planes[level], cast(Plane, cv2.transpose(self.grey.planes[level])))
            )
        }
        self.streaks = [_streaks(self.lines[1, axis][0]) for axis in (0, 1)]
        self.colours: list[Tones] = []
        self.hue: list[float] = []
        for chroma in _chroma(pixels, plane.shape, _DARK * self.mean) if pixels.ndim == 3 else ():
            self.hue.append(cv2.mean(chroma[::4])[0])
            remove_shading(chroma)
            self.colours.append(Tones(chroma, COLOUR_LEVELS))
        self.responses = self._respond()

    def _respond(self) -> Plane:
        stack = [self.grey.peaks(level) for level in TONE_LEVELS]
        for level, share in _LEFT_BY_SHADING.items():
            stack[TONE_LEVELS.index(level)] -= share * self.unevenness
        grid = stack[0].shape[:2]
        for (level, axis), (plane, usual) in self.lines.items():
            stack.append(line_peaks(plane, usual, 1 << CELL_LEVEL - level).swapaxes(0, axis))
        for axis, streaks in enumerate(self.streaks):
            cells = np.maximum.reduceat(streaks, np.arange(grid[1 - axis]) << CELL_LEVEL - 1, axis=1)
            stack.append(cells[np.arange(grid[axis]) * len(cells) // grid[axis], :, None].swapaxes(0, axis))
        for tones in self.colours:
            for level in COLOUR_LEVELS:
                peaks = tones.peaks(level)
                stack.append(np.maximum(peaks[..., :1], peaks[..., 1:]))
        return np.concatenate(stack, axis=2)
