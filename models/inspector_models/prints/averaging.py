"""Averages good images into one picture of the repeat, and measures how far they stray from it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from inspector_models.kernels import Pixels, Plane
from inspector_models.prints.lattice import Lattice
from inspector_models.prints.light import Light, coarse_contrast, measure_light, printed_span
from inspector_models.prints.registration import Registration, fit_warp, register, say_of
from inspector_models.prints.removal import LEVEL, remove_print
from inspector_models.prints.repeat import BLOCK, DARK, Repeat, blur_around, coarse_image
from inspector_models.prints.warp import fold, misfits

# The middle of an image is learnt from: the larger of so many pixels and so many repeats.
_LEARNT_SIDE, _LEARNT_REPEATS = 768, 3
_FIRST_SIDE = 64  # pixels, at least, that give the first picture
_FIRST_MATCH = 0.5  # is expected of it
_LEAST_SHARE = 0.8  # of the median match: an image under this is not learnt from
_SMOOTHINGS = (1.4, 1.0, 0.7)  # blocks; the first that follows the training images is taken
_MAX_MISFIT, _MAX_WORST = 0.15, 0.35  # pixels
_TIMES_LEAST = 1.75  # the worst misfit of the supplest warp, which is mostly noise, may be passed by so much
_POORER = 0.8  # a quantile of the images
_MEASURED, _SURE = 2.0, 40.0  # certainties, in 1 / square pixels: of a block with a piece of a motif, and a clear one
_MAX_SPREAD = 1.4  # times the smoothings, where the motifs lie far apart
_EDGE_SLACK = 0.25  # pixels by which an edge of the print may lie off, besides what training shows
_LEAST_STRAY = 0.012  # as a contrast: less is under the texture detector's floors, and need not be scaled down
_KNEE, _MAX_KNEE = 4.0, 0.15  # times what good material strays by; and as a contrast, since a weave is no edge


class View(NamedTuple):
    """One image with the print laid over it."""

    pixels: Pixels
    found: Registration
    light: Light

    def printed_blocks(self) -> Plane:
        """1 for the blocks to learn from."""
        on_print, used = self.light.on_print, np.zeros_like(self.light.on_print)
        printed = printed_span(self.found, on_print, 1), printed_span(self.found, on_print, 0)
        used[printed] = on_print[printed]
        return used

    def residue(self, white: float, repeat: Repeat) -> Plane:
        """The image less the print, in shares of white under the light of training: (rows, columns, channels)."""
        scale = float(repeat.picture.max())
        plain = remove_print(self.pixels, white, self.found.warp, self.light, _with_scale(repeat, scale))
        return np.asarray((np.atleast_3d(plain) / self.light.over(plain.shape, BLOCK) - LEVEL) * (scale / LEVEL))


def middle(image: Pixels, width: float, height: float) -> Pixels:
    left, top = max(image.shape[1] - int(width), 0) // 2, max(image.shape[0] - int(height), 0) // 2
    return image[top : top + int(height), left : left + int(width)]


def views_of(images: Sequence[Pixels], white: float, repeat: Repeat) -> list[View]:
    """The images that match about as well as most do. Their median contrast is taken as 1."""
    parts = [middle(image, *np.maximum(_LEARNT_REPEATS * repeat.extent, _LEARNT_SIDE)) for image in images]
    laid = [register(coarse_image(pixels, white), pixels.shape, repeat) for pixels in parts]
    least, lit = _LEAST_SHARE * np.median([found.match for found in laid]), with_usual_contrast(repeat, laid)
    return [
        View(pixels, found, measure_light(found, lit))
        for pixels, found in zip(parts, laid, strict=True)
        if found.match >= least
    ]


def with_usual_contrast(repeat: Repeat, laid: Sequence[Registration]) -> Repeat:
    return replace(repeat, usual_contrast=float(np.median([coarse_contrast(found, repeat) for found in laid])))


def _with_scale(repeat: Repeat, scale: float) -> Repeat:
    return repeat if (repeat.scale == scale).all() else replace(repeat, scale=np.full_like(repeat.picture, scale))


def _tile_means(sums: Plane) -> Plane:
    """A place that no sample fell on takes the mean of those around it."""
    sums = sums + 0.01 * blur_around(sums, 1.5) + 1e-6 * sums.mean(axis=(0, 1))
    return np.asarray(sums[..., :-1] / (sums[..., -1:] + 1e-12))


def _new_sums(tile: Plane) -> Plane:
    return np.zeros((*tile.shape[:2], tile.shape[2] + 1), np.float32)


def first_repeat(image: Pixels, white: float, lattice: Lattice) -> Repeat:
    """From the middle of the image in which the lattice was found, as if that were not distorted."""
    part = np.atleast_3d(middle(image, *np.maximum(np.abs(lattice.steps).sum(axis=1), _FIRST_SIDE)))
    columns, rows = np.rint(np.hypot(*lattice.steps)).astype(int)
    sums = np.zeros((1 if lattice.striped else rows, columns, part.shape[2] + 1), np.float32)
    grid = -(-np.array(part.shape[:2]) // BLOCK)
    samples, inverse = np.ascontiguousarray(part / white, np.float32), np.asarray(np.linalg.inv(lattice.steps), float)
    fold(samples, 1, 0.0, np.zeros((*grid + 1, 2)), inverse, np.ones(grid, np.float32), sums)
    picture = _tile_means(sums)
    return _with_scale(Repeat(lattice.steps, picture, picture, _SMOOTHINGS[1], _FIRST_MATCH), float(picture.max()))


def refined(views: Sequence[View], white: float, repeat: Repeat) -> Repeat:
    """The picture plus the images' mean residue, and the steps as the images show them on average."""
    sums, slopes = _new_sums(repeat.picture), []
    for view in views:
        warp = view.found.warp
        fold(view.residue(white, repeat), 1, 0.0, warp, repeat.geometry.inverse, view.printed_blocks(), sums)
        slopes.append([np.median(np.diff(warp, axis=axis), axis=(0, 1)) / BLOCK for axis in (1, 0)])
    steps = np.linalg.solve(np.eye(2) + np.mean(slopes, axis=0).T, repeat.steps)
    picture = (repeat.picture + _tile_means(sums)).clip(1e-3, 2)
    match = float(np.median([view.found.match for view in views]))
    return _with_scale(Repeat(steps, picture, picture, _smoothing(views), match), float(picture.max()))


def _smoothing(views: Sequence[View]) -> float:
    """The stiffest warp that follows the good images. A stiff one is better at showing a motif that is out of place.

    It must also bridge the bare ground between motifs, where nothing is measured.
    """
    measured = np.median([np.mean(view.found.certainties[..., ::2].sum(axis=2) > _MEASURED) for view in views])
    spread = min(max(float(measured), 1e-3) ** -0.5, _MAX_SPREAD)
    usual, worst = np.transpose([_misfit(views, spread * each) for each in _SMOOTHINGS])
    follows = (usual <= _MAX_MISFIT) & (worst <= max(_MAX_WORST, _TIMES_LEAST * worst[-1]))
    return spread * _SMOOTHINGS[int(follows.argmax()) if follows.any() else -1]


def _misfit(views: Sequence[View], smoothing: float) -> tuple[float, float]:
    """The pixels by which such a warp misses the blocks: on average, and at the worst block of a poorer image."""
    means, worst = [], []
    for _, (warp, shifts, certainties, *_), _ in views:
        fitted = fit_warp(shifts, certainties, say_of(warp, shifts, certainties), smoothing)
        squares, weights = misfits(fitted, shifts, certainties), certainties[..., 0] + certainties[..., 2] + 1e-9
        means.append(np.average(squares, weights=weights))
        worst.append(np.max(squares * np.minimum(weights / _SURE, 1)))
    return float(np.median(means)) ** 0.5, float(np.quantile(worst, _POORER)) ** 0.5


def with_learnt_scale(views: Sequence[View], white: float, repeat: Repeat) -> Repeat:
    """The scale is the print's tone, raised where good material strays more than elsewhere: mostly at edges."""
    sums = _new_sums(repeat.picture)
    for view in views:
        sizes = np.atleast_3d(np.abs(cv2.GaussianBlur(view.residue(white, repeat), (0, 0), 1)))
        fold(sizes, 1, 0.0, view.found.warp, repeat.geometry.inverse, view.printed_blocks(), sums)
    picture, strays = repeat.picture, blur_around(_tile_means(sums), 0.7) + 1e-3 * repeat.means
    slopes = np.hypot(*((np.roll(picture, 1, axis) - np.roll(picture, -1, axis)) / 2 for axis in (0, 1)))
    level = (picture + DARK * repeat.means) / (1 + DARK)
    usual = np.median(strays / level, axis=(0, 1)).clip(_LEAST_STRAY)
    strays = np.hypot(strays, _EDGE_SLACK * blur_around(blur_around(slopes, 0.7) ** 2, 0.7) ** 0.5)
    scale = np.asarray(np.maximum(level, strays / usual), np.float32)
    return replace(repeat, scale=scale, knee=min(_KNEE * float(usual.mean()), _MAX_KNEE))
