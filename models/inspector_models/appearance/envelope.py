"""Checks a frame as a whole. Each patch of an empty belt, or of a soft image, may look like some good patch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans2, vq

from inspector_models.appearance.images import Image, Plane, grey
from inspector_models.errors import ModelError

# How far a frame may lie outside the range of the good images, as ratios.
_DARKER, _BRIGHTER, _FLATTER, _SOFTER = 0.4, 2.5, 0.35, 0.65
_SLACK = 0.8
_CLEAN_SHARE = 0.7  # of the sharpness; where less is left without the noise, the clean sharpness is unsteady
_BLACK, _CLIPPED = 15, 250  # grey levels
_COLOURED = 1.0  # grey levels; good images with less colour are as good as grey
_MEDIAN_SQUARE = 0.455  # of a standard normal variable
_NOISE_MARGIN = 1.2  # on its variance, since resizing leaves noise uneven, with a longer tail
_SECOND_DIFFERENCES = [
    np.array(kernel, np.float32)
    for kernel in ([[1, -2, 1]], [[1], [-2], [1]], np.diag([1, -2, 1]), np.diag([1, -2, 1])[::-1])
]
_IS_BLACK, _IS_BLANK = "the frame is black", "the frame is blank, or shows no part"

GROUPS = 12  # of like patches, such as belt, rim and print
_STEADY = 0.5  # a group is required if every good image has this much of its median share,
_LEAST_SHARE = 0.015  # and this share of its patches
_MISSING = 0.1  # of the least share in a good image


class Look(NamedTuple):
    """An image in seven numbers."""

    brightness: float
    contrast: float  # relative to the brightness
    sharpness: float  # the steepness of its strongest edges, relative to that at a quarter of the size
    clean_sharpness: float  # the same without the sensor's noise, which a defocused frame has too
    coarse_sharpness: float  # the steepness at half the size, where noise is weak, relative to the brightness
    even_sharpness: float  # of the whole frame in its softest direction, so motion counts and a few sharp dots do not
    colourfulness: float  # the mean difference between a pixel's channels, in grey levels

    @property
    def is_noisy(self) -> bool:
        """Whether the finest detail is mostly noise, or a weave that looks like it."""
        return self.clean_sharpness < _CLEAN_SHARE * self.sharpness

    @classmethod
    def of(cls, image: Image) -> Self:
        full = grey(image)
        half = np.asarray(cv2.pyrDown(full), np.float32)
        quarter = np.asarray(cv2.pyrDown(half), np.float32)
        brightness = float(np.percentile(quarter, 99)) + 1
        (fine, clean), (middle, _), (coarse, _) = map(_steepness, (full, half, quarter))
        contrast, coarse = float(quarter.std()) / brightness, coarse + 1e-3
        colourfulness = float(cv2.absdiff(image[::8, ::8, 1:], image[::8, ::8, :2]).mean())
        even = float((_curvatures(half) / _curvatures(np.asarray(cv2.pyrDown(quarter), np.float32))).min())
        return cls(brightness, contrast, fine / coarse, clean / coarse, middle / brightness, even, colourfulness)


def _curvatures(plane: Plane) -> NDArray[np.float64]:
    """The mean size of the second difference: across, down, and along each diagonal."""
    sums = [cv2.norm(cv2.filter2D(plane, -1, kernel), cv2.NORM_L1) for kernel in _SECOND_DIFFERENCES]
    return np.asarray(np.divide(sums, plane.size) + 1e-3)


def _steepness(plane: Plane) -> tuple[float, float]:
    """The fourth-power mean of the Laplacian, to which strong edges add most: as it is, and less the noise.

    The noise is measured by the Laplacian's own median size, since resizing and demosaicing change its spectrum.
    Gaussian noise of variance n adds 6 * n * s + 3 * n**2 to the mean fourth power of a signal of mean square s.
    """
    squares = np.square(cv2.Laplacian(plane, cv2.CV_32F, ksize=3))
    unclipped = squares[::3, ::3][(plane[::3, ::3] > 0) & (plane[::3, ::3] < _CLIPPED)]
    noise = _NOISE_MARGIN * float(np.median(unclipped)) / _MEDIAN_SQUARE if unclipped.size else 0
    fourth, signal = float(np.square(squares).mean()), max(float(squares.mean()) - noise, 0)
    return fourth**0.25, max(fourth - 6 * noise * signal - 3 * noise**2, 0) ** 0.25


@dataclass(frozen=True)
class Envelope:
    """The range of the good images' looks."""

    low: NDArray[np.float64]
    high: NDArray[np.float64]

    @classmethod
    def fit(cls, looks: Sequence[Look], trim: int = 0) -> Self:
        """Leaves out the `trim` lowest and highest values of each number."""
        ordered = np.sort(np.array(looks), axis=0)
        return cls(ordered[trim], ordered[-1 - trim])

    def fault(self, look: Look, lenient: bool = False) -> str | None:
        """Why the frame cannot be judged, if it cannot. `lenient` suits a range that was trimmed."""
        slack = _SLACK if lenient else 1
        low, high = Look(*self.low * slack), Look(*self.high / slack)
        if look.brightness < _DARKER * low.brightness:
            return _IS_BLACK if look.brightness < _BLACK else "the frame is far too dark"
        if look.contrast <= _FLATTER * low.contrast:
            return _IS_BLANK
        if look.brightness > _BRIGHTER * high.brightness:
            return "the frame is far too bright"
        if look.colourfulness == 0 and low.colourfulness > _COLOURED:
            return (
                "the frame is grey, but the model was trained in colour: take frames in colour, or train on grey ones"
            )
        if look.coarse_sharpness > high.coarse_sharpness:
            return None  # a soft stain on a plain surface lowers the other measures, but defocus adds no edges
        # A blank label is as soft at half the size, so that measure counts only where noise may hide the truth.
        if (
            look.sharpness < _SOFTER * low.sharpness
            or look.even_sharpness < _SOFTER * low.even_sharpness
            or (not low.is_noisy and look.clean_sharpness < _SOFTER * low.clean_sharpness)
            or (look.is_noisy and look.coarse_sharpness < _SOFTER * low.coarse_sharpness)
        ):
            is_noisier = look.is_noisy and not low.is_noisy
            return "the frame is defocused, or too noisy" if is_noisier else "the frame is defocused"
        return None


def unusable(looks: Sequence[Look], most: int) -> dict[int, str]:
    """The faults of training images. Black and blank ones always count, and others only where there are `most` at most.

    More of those mean that the material itself varies. Raises ModelError if over half of the images have a fault.
    """

    def faults(indices: Sequence[int], trim: int) -> dict[int, str]:
        typical = Envelope.fit([looks[index] for index in indices], trim)
        return {index: fault for index in indices if (fault := typical.fault(looks[index], lenient=True))}

    against_median = faults(range(len(looks)), (len(looks) - 1) // 2)
    empty = {index: fault for index, fault in against_median.items() if fault in (_IS_BLACK, _IS_BLANK)}
    rest = [index for index in range(len(looks)) if index not in empty]
    others = faults(rest, len(rest) // 4) if rest else {}
    if len(every := empty | others) > len(looks) // 2:
        raise ModelError(f"the training images cannot be learnt: {next(iter(every.values()))}")
    return every if len(others) <= most else empty


def _shares(points: Plane, centres: Plane) -> Plane:
    return np.asarray(np.bincount(vq(points, centres)[0], minlength=len(centres)) / len(points), np.float32)


@dataclass(frozen=True)
class Contents:
    """The groups of patches that every good image shows."""

    centres: Plane  # (GROUPS, search axes)
    least: Plane  # each group's least share of a good image; 0 where it is not required

    @classmethod
    def fit(cls, points: Sequence[Plane]) -> Self:
        """From each good image's patches along the search axes."""
        every = np.concatenate(points)
        centres = kmeans2(every, every[np.random.default_rng(0).choice(len(every), GROUPS, replace=False)])[0]
        shares = np.array([_shares(each, centres) for each in points])
        least = shares.min(axis=0)
        return cls(centres, least * (least >= np.maximum(_STEADY * np.median(shares, axis=0), _LEAST_SHARE)))

    def fault(self, points: Plane) -> str | None:
        """Says so if a required group is absent."""
        if (_shares(points, self.centres) < _MISSING * self.least).any():
            return "the part is absent, or something that every good image shows is missing"
        return None
