"""Fits one lens and one plane to all views of the target, and works out the error to expect."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

from inspector.calibration.chessboard import Places
from inspector.calibration.finding import Sheet
from inspector.calibration.mapping import (
    EDGE_POINTS,
    Calibration,
    Rectangle,
    centred,
    largest_rectangle,
    undistort,
    upright_turn,
)

# How far each term may be expected to lie from 0, and so how unsure a part of the frame is that no view has shown.
LENS_SPREAD = (0.1, 0.1, 0.25, 0.03, 0.012, 0.004, 0.002, 0.002)  # see `undistort`
# Inverting 1 + k r^2 gives higher terms of 3 k^2, 12 k^3 and 55 k^4, so a lens that bends more is less sure in them.
HIGHER_TERMS = (5, 30, 200)  # times those powers of the first radial term, and added to their spread
LENS = len(LENS_SPREAD)
PLANE_SPREAD = (0.3, 0.3, 1.0, 1.0, 1.0)  # two of perspective; the logarithms of the two scales; shear
FIXED = 1e-6  # the spread of a term that is to stay 0
CORNER_PIXELS = 0.04  # no corner is trusted further than this
INDEPENDENT_CORNERS = 40  # on a sheet; neighbours share the errors of the paper and the printer
FITTED_CORNERS = 160  # on a sheet; more only cost time
STRAY_FACTOR, STRAY_PIXELS = 5, 0.5  # times the median miss: a corner that dirt or glare has moved
RAISED_FACTOR = 1.5  # a view is left out if the others fit this much better without it
DRAWS, CONFIDENCE = 200, 95  # the error to expect is this percentile of so many fits that the views allow
NUDGE = 1e-3  # draws are scaled down by this, and their errors up: terms that cancel do so only near the fit

Terms = NDArray[np.float64]  # those of the lens, and then those of the plane


@dataclass(frozen=True)
class Layout:
    """The frames that are to be calibrated."""

    width: int
    height: int | None  # None for line-scan
    region: Rectangle | None = None

    @property
    def area(self) -> Rectangle:
        """The rectangle that matters. Of a line-scan camera's endless frame, a square stands for all."""
        x, y, width, height = self.region or (0, 0, self.width, self.height or 0)
        return (x, y, width, height) if self.height else (x, 0, width, width)

    def grid(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        x, y, width, height = self.area
        xs, ys = np.meshgrid(np.linspace(x, x + width, EDGE_POINTS), np.linspace(y, y + height, EDGE_POINTS))
        return xs, ys


@dataclass(frozen=True)
class Fit:
    calibration: Calibration
    used: list[Sheet]
    miss_percent: float  # of the view: how far the corners lie from where a flat sheet would have them, as RMS


def fit_views(sheets: Sequence[Sheet], layout: Layout, square_mm: float | None = None) -> Fit:
    """The calibration that `sheets` give, however poor. `square_mm` replaces the size that is printed on them."""
    sizes = [square_mm or sheet.square_mm or 1.0 for sheet in sheets]
    problem = _Problem(list(sheets), [_View.of(*pair) for pair in zip(sheets, sizes, strict=True)], layout).solve()
    problem = problem.without_stray_corners()
    while len(problem.views) > 2 and problem.miss > 2 * CORNER_PIXELS:
        others = problem.without_worst_view()
        if others.miss * RAISED_FACTOR > problem.miss:
            break
        problem = others
    return Fit(problem.calibration(sizes[0]), problem.sheets, 100 * problem.miss / max(layout.area[2:]))


@dataclass(frozen=True)
class _View:
    pixels: Places
    mm: NDArray[np.complex128]  # the same corners on the sheet

    @classmethod
    def of(cls, sheet: Sheet, square_mm: float) -> "_View":
        """A mirrored sheet is turned over, so that it can be laid on the plane by a turn and a shift."""
        chosen = np.random.default_rng(0).permutation(len(sheet.cells))[:FITTED_CORNERS]
        pixels, cells = sheet.pixels[chosen], sheet.cells[chosen]
        side = np.sign(np.linalg.det((cells - cells.mean(axis=0)).T @ pixels))
        return cls(pixels, square_mm * (cells[:, 0] + 1j * side * cells[:, 1]))


class _Problem:
    """Least squares over the lens and the plane. Each sheet's place on the plane follows from them in closed form."""

    def __init__(self, sheets: list[Sheet], views: list[_View], layout: Layout) -> None:
        self.sheets, self.views, self._layout = sheets, views, layout
        self._pixels = np.concatenate([view.pixels for view in views])
        self._counts = np.array([len(view.mm) for view in views])
        self._starts = np.cumsum(self._counts) - self._counts
        self._mm = self._centred(np.concatenate([view.mm for view in views]))
        spread = self._centred(self._pixels @ (1, 1j))
        self._mm_per_pixel = float(np.linalg.norm(self._mm) / np.linalg.norm(spread))
        self._radius = np.hypot(layout.width, layout.height or 0) / 2
        self._spread = np.array([*LENS_SPREAD, *PLANE_SPREAD])
        if layout.height is None:  # one line of pixels has no terms that depend on the row
            self._spread[[1, 6, 7, 9]] = FIXED
        self._terms: Terms = np.zeros(len(self._spread))
        self._covariance = np.diag(self._spread**2)
        self.miss = 0.0  # in pixels, as RMS

    def solve(self) -> "_Problem":
        """Fit with the lens centred, then freely, and then with the trust that the corners have earned."""
        trust = np.repeat(np.sqrt(np.minimum(INDEPENDENT_CORNERS / self._counts, 1)), self._counts)
        spread = self._spread.copy()
        self._descend(np.array([FIXED, FIXED, *spread[2:]]), trust / CORNER_PIXELS)
        spread[3:6] += min(abs(self._terms[2]), LENS_SPREAD[2]) ** np.arange(2, 5) * HIGHER_TERMS
        self._descend(spread, trust / CORNER_PIXELS)
        if self.miss > CORNER_PIXELS:
            self._descend(spread, trust / self.miss)
        return self

    def _descend(self, spread: Terms, weights: NDArray[np.float64]) -> None:
        def residuals(scaled: Terms) -> Any:
            misses = self._misses(scaled * spread) * weights
            return np.concatenate([misses.real, misses.imag, scaled])

        result = least_squares(residuals, self._terms / spread, method="lm", max_nfev=600)
        self._terms = result.x * spread
        self._covariance = np.linalg.inv(result.jac.T @ result.jac) * np.outer(spread, spread)
        self.miss = float(np.sqrt(np.mean(np.abs(self._misses(self._terms)) ** 2)))

    def without_stray_corners(self) -> "_Problem":
        by_view = np.split(np.abs(self._misses(self._terms)), self._starts[1:])
        kept = [misses <= max(STRAY_FACTOR * np.median(misses), STRAY_PIXELS) for misses in by_view]
        if all(keep.all() for keep in kept):
            return self
        views = [_View(view.pixels[keep], view.mm[keep]) for view, keep in zip(self.views, kept, strict=True)]
        return _Problem(self.sheets, views, self._layout).solve()

    def without_worst_view(self) -> "_Problem":
        worst = np.argmax(np.add.reduceat(np.abs(self._misses(self._terms)) ** 2, self._starts) / self._counts)
        kept = [index for index in range(len(self.views)) if index != worst]
        return _Problem([self.sheets[i] for i in kept], [self.views[i] for i in kept], self._layout).solve()

    def calibration(self, square_mm: float) -> Calibration:
        layout, (x, y, width, height) = self._layout, self._layout.area
        places, (left, top, right, bottom) = self._from_corner(self._terms)
        draws = np.random.default_rng(0).multivariate_normal(0 * self._terms, self._covariance, DRAWS, method="eigh")
        errors = [np.abs(self._from_corner(self._terms + NUDGE * draw)[0] - places).max() / NUDGE for draw in draws]
        error = float(np.percentile(errors, CONFIDENCE)) + 2 * self.miss * self._mm_per_pixel
        wide, long = max(right - left, self._mm_per_pixel), max(bottom - top, self._mm_per_pixel)
        scales = wide / width, long / height
        across, along = (float(np.sqrt(np.prod(scales))),) * 2 if layout.height else scales
        turn = self._upright(self._terms)
        upright = np.array([[turn.real, -turn.imag, 0], [turn.imag, turn.real, 0], [0, 0, 1]])
        to_pixels = np.array([[1 / across, 0, x - left / across], [0, 1 / along, y - top / along], [0, 0, 1]])
        return Calibration(
            width=layout.width,
            height=layout.height,
            region=layout.region,
            mm_per_pixel=(across, along),
            extent=(wide / across, long / along),
            lens=self._terms[:LENS].tolist(),
            plane=(to_pixels @ upright @ self._plane(self._terms)).ravel()[:8].tolist(),
            time=datetime.now(UTC).isoformat(timespec="seconds"),
            square_mm=square_mm,
            views=len(self.views),
            covered=round(self._covered(), 3),
            error_mm=round(error, 3),
            error_percent=round(100 * error / max(wide, long if layout.height else 0), 3),
        )

    def _plane(self, terms: Terms) -> NDArray[np.float64]:
        """The homography to millimetres."""
        g, h, wide, long, shear = terms[LENS:]
        size = self._mm_per_pixel * self._radius
        return np.array([[size * np.exp(wide), 0, 0], [size * shear, size * np.exp(long), 0], [g, h, 1]])

    def _on_plane(self, terms: Terms, x: Any, y: Any, sheared: bool = True) -> Any:
        """Pixel places in millimetres, as complex numbers. A line that is not square to the web shears the sheet."""
        u, v = undistort(*centred(x, y, self._layout.width, self._layout.height), terms[:LENS])
        (wide, _, _), (shear, long, _), (g, h, _) = self._plane(terms)
        depth = g * u + h * v + 1
        if self._layout.height:
            return (wide * u + 1j * (shear * u + long * v)) / depth
        return (wide + 1j * shear * sheared) * u / depth + 1j * long * y / self._radius

    def _upright(self, terms: Terms) -> complex:
        return upright_turn(partial(self._on_plane, terms), self._layout.width, self._layout.height, sideways=False)

    def _from_corner(self, terms: Terms) -> tuple[Any, tuple[float, float, float, float]]:
        """The grid in millimetres from the corner of the largest rectangle in view, and that rectangle's bounds."""
        places = self._on_plane(terms, *self._layout.grid(), sheared=False) * self._upright(terms)
        near, far = largest_rectangle(places)
        return places - near, (near.real, near.imag, far.real, far.imag)

    def _centred(self, places: Any) -> Any:
        """Each corner, from the middle of its own sheet."""
        return places - np.repeat(np.add.reduceat(places, self._starts) / self._counts, self._counts)

    def _misses(self, terms: Terms) -> Any:
        """From each corner to where its sheet has it, once the sheet is turned to fit best. In pixels."""
        seen = self._centred(self._on_plane(terms, *self._pixels.T))
        turns = np.add.reduceat(seen * self._mm.conj(), self._starts)
        return (seen - self._mm * np.repeat(turns / np.abs(turns), self._counts)) / self._mm_per_pixel

    def _covered(self) -> float:
        x, y, width, height = self._layout.area
        corners = np.concatenate([sheet.pixels for sheet in self.sheets])
        corners = np.clip(corners, (x, y), (x + width, y + height)).astype(np.float32)
        if self._layout.height is None:
            return float(np.ptp(corners[:, 0])) / width
        return float(cv2.contourArea(cv2.convexHull(corners))) / (width * height)
