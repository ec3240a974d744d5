"""Searches good images for the print's repeat: tries the lattices that they suggest, and takes the one that fits."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from inspector_models.kernels import Pixels, Plane
from inspector_models.prints.averaging import View, first_repeat, middle, refined, views_of
from inspector_models.prints.lattice import NEAR_BEST, Lattice, autocorrelation, find_lattice, short_lags
from inspector_models.prints.light import measure_light, printed_span
from inspector_models.prints.registration import match_of, register
from inspector_models.prints.removal import LEVEL
from inspector_models.prints.repeat import BLOCK, STEP, Repeat, blur_around, coarse_image
from inspector_models.threads import map_on_threads

_MIN_MATCH = 0.5
_MIN_CONTRAST = 0.08  # between the darkest and the lightest of the blurred print; less does not trouble plain texture
# What is left may reach these shares of the print's contrast and of its lightest tone. More is a part that lies on it.
_MAX_LEFT, _GRAIN = 0.4, 0.15
_MIN_LONG_MATCH, _MAX_LONG_LEFT = 0.85, 0.2  # the same, for a repeat that is nearly as long as the frame
_MIN_ROUGH_MATCH = 0.3  # of a long repeat before it is refined; true ones have reached 0.55 or more
_FAR_NEAR_BEST = 0.7  # stretch lowers a wide overlap's peak, so that of a step can lie far under that of two
_MIN_REPEATS = 1.5  # in a frame, by area; one part alone in each frame is no print
_MIN_PRINTED = 0.4  # of the image
# Background varies along the web by less than this share of what the print does, and differs from it by this contrast.
_BACKGROUND_SPREAD, _BACKGROUND_CONTRAST = 0.25, 0.2
_BETTER = 0.7  # a larger repeat is taken if its strongest residues are under this share of the smaller one's


class _Trial(NamedTuple):
    """A lattice, fitted to a few images. The figures are those of the median image."""

    repeat: Repeat
    residue: Plane  # of the image in which the lattice was found
    worst: float  # the size of the strongest blurred residues
    match: float  # between the web's margins; see `Registration.match`
    printed: float  # the share of the image that shows the print

    def explains(self, least_match: float, most_left: float) -> bool:
        blurred = blur_around(self.repeat.picture, 2)
        span, lightest = np.ptp(blurred, axis=(0, 1)).max(), blurred.max()
        fits = self.match >= least_match and self.worst <= max(most_left * span, _GRAIN * lightest)
        return bool(fits and self.printed >= _MIN_PRINTED and span >= _MIN_CONTRAST * lightest)

    def beats(self, other: "_Trial") -> bool:
        """Whether it matches better, and either that or what it leaves is clearly better."""
        mismatch = (1 - self.match) / max(1 - other.match, 1e-3)
        return mismatch < 1 and (self.worst <= _BETTER * other.worst or mismatch <= _BETTER**2)


def _try(lattice: Lattice, images: Sequence[Pixels], white: float) -> _Trial:
    """The lattice was found in the first of `images`."""
    repeat = first_repeat(images[0], white, lattice)
    for _ in range(2):
        repeat = refined(views_of(images, white, repeat), white, repeat)
    residues, figures = [], []
    for image in images:
        found = register(coarse_image(image, white), image.shape, repeat)
        view = View(image, found, measure_light(found, repeat))
        printed = cv2.resize(view.printed_blocks(), None, fx=BLOCK, fy=BLOCK, interpolation=cv2.INTER_NEAREST)
        residues.append(view.residue(white, repeat) * printed[: image.shape[0], : image.shape[1], None])
        worst = np.quantile(np.abs(coarse_image(residues[-1], 1))[1:-1, 1:-1], 0.999)
        match = match_of(found.statistics[:, printed_span(found, view.light.on_print, 0)].copy())
        figures.append((worst, match, printed.mean()))
    return _Trial(repeat, residues[0], *np.median(figures, axis=0).tolist())


def _lattices(correlations: Iterable[Plane], near_best: float = NEAR_BEST) -> list[tuple[Lattice, int]]:
    """From small to large, each with the index of its image; none unless most images show one."""
    each = [find_lattice(correlation, near_best) for correlation in correlations]
    found = sorted(((lattice, index) for index, lattice in enumerate(each) if lattice), key=lambda one: one[0].area)
    return found if 2 * len(found) > len(each) else []


class _Search:
    """In images of one size. Every second one suggests a lattice."""

    def __init__(self, images: Sequence[Pixels], white: float) -> None:
        self._images, self._white = images, white
        self._correlations = map_on_threads(autocorrelation, images[::2])

    def _try(self, lattice: Lattice, index: int) -> _Trial:
        return _try(lattice, [*self._images[2 * index :], *self._images[: 2 * index]], self._white)

    def _roughly_fits(self, lattice: Lattice, index: int) -> bool:
        """Whether another image is like this one's repeat. A whole trial of a chance lattice can take seconds."""
        repeat, count = first_repeat(self._images[2 * index], self._white, lattice), len(self._images)
        others = (self._images[(2 * index + step) % count] for step in (1, 2))
        matches = (register(coarse_image(image, self._white), image.shape, repeat).match for image in others)
        return any(match >= _MIN_ROUGH_MATCH for match in matches)

    def short(self) -> _Trial | None:
        """The repeat, if the images hold about one and a half each way."""
        if not (found := _lattices(map(short_lags, self._correlations))):
            return None
        lattice, index = found[len(found) // 2]
        best = self._try(lattice, index)
        # A small motif on a strong ground hardly lowers the ground's peaks. But it repeats in the residue.
        while True:
            left_over = autocorrelation((best.residue / best.repeat.means + 1).clip(0) * LEVEL)
            larger = find_lattice(short_lags(np.minimum(left_over, self._correlations[index])))
            if larger is None or (trial := self._try(larger, index)).worst > _BETTER * best.worst:
                return best if best.explains(_MIN_MATCH, _MAX_LEFT) else None
            best = trial

    def long(self, best: _Trial | None) -> _Trial | None:
        """`best`, or a repeat nearly as long as the images. It must fit well: narrow overlaps match by chance."""
        rows, columns = self._images[0].shape[:2]
        found = _lattices(self._correlations)
        for lattice, index in found if best else found + _lattices(self._correlations, _FAR_NEAR_BEST):
            # A plain web between two backgrounds would pass for one wide stripe.
            possible = not lattice.striped and _MIN_REPEATS * lattice.area <= rows * columns
            if possible and not (best and lattice.lies_on(best.repeat.steps)) and self._roughly_fits(lattice, index):
                trial = self._try(lattice, index)
                if trial.explains(_MIN_LONG_MATCH, _MAX_LONG_LEFT) and (best is None or trial.beats(best)):
                    best = trial
        return best


def _web_span(coarse: Sequence[Plane], axis: int) -> slice:
    """The columns (`axis` 0) or rows of pixels within a plain background, on each side where most images show one."""
    tones, spreads = np.mean(coarse, axis=(axis + 1, 3)), np.std(coarse, axis=axis + 1).max(axis=2)
    inner = np.s_[:, tones.shape[1] // 3 : -(tones.shape[1] // 3)]
    tone = np.median(tones[inner])
    plain = spreads < _BACKGROUND_SPREAD * spreads[inner].mean()
    background = plain & (abs(tones - tone) > _BACKGROUND_CONTRAST * tone)
    depths = (background[:, ::way].argmin(axis=1) for way in (1, -1))
    first, last = (STEP * (min(int(each.max()) + 2, inner[1].start)) if np.median(each) else 0 for each in depths)
    return slice(first or None, -last or None)


def _without_background(images: Sequence[Pixels], white: float) -> Sequence[Pixels]:
    """Images of a web, cut to its edges, which would outweigh the print. Those of a part stay whole."""
    coarse = [coarse_image(image, white) for image in images]
    columns, rows = (_web_span(coarse, axis) for axis in (0, 1))
    cut = [image[rows, columns] for image in images]
    return cut if (rows == slice(None)) != (columns == slice(None)) and min(cut[0].shape[:2]) >= BLOCK else images


def _best_trial(images: Sequence[Pixels], white: float) -> _Trial | None:
    whole, (height, width) = _Search(images, white), images[0].shape[:2]
    # A patterned background is still in view, so the middle half is searched as well.
    sizes = (size for size in ((width // 2, height), (width, height // 2)) if min(size) >= BLOCK)
    halves = (_Search([middle(image, *size) for image in images], white).short() for size in sizes)
    return whole.long(whole.short() or next(filter(None, halves), None))


def find_repeat(images: Sequence[Pixels], white: float) -> Repeat | None:
    """A first picture of the repeat, from a few images of one size."""
    best = _best_trial(web := _without_background(images, white), white)
    # One that fits only roughly may be a part on a patterned holder, such as rows of holes. It must show uncut too.
    is_doubtful = best and web is not images and not best.explains(_MIN_LONG_MATCH, _MAX_LONG_LEFT)
    return None if best is None or (is_doubtful and _best_trial(images, white) is None) else best.repeat
