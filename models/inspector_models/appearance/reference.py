"""Compares an aligned part with the mean of the good ones, within a tolerance learnt for each pixel."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import cv2
import numpy as np

from inspector_models.appearance.alignment import Aligner
from inspector_models.appearance.hairlines import line_strength, thin_detail
from inspector_models.appearance.images import Image, Matrix, Plane, blurred, grey, resized, stretched

MIN_LIKENESS = 0.75  # of a good part's edges to the reference's; under it the part has not been aligned
_ALIGNED_SHARE = 0.9  # of the good images must align
_REFERENCE_TRIES = 3
_FINE_BLUR, _COARSE_BLUR = 1.0, 1.5  # pixels; the coarse view is of half the size
_LEAST_SPREADS = (0.015, 0.015, 0.0005)  # of the part's bright level, added to each pixel's tolerance in each view
_DARK_LEVEL = 33  # grey levels added to that bright level, since a dark part has noise too
_SPREAD_BLUR = 1.5  # pixels over which variances are pooled, since twenty images give only a rough one
_SEEN_SHARE = 0.6  # of the good images must show a pixel, or it is not compared
_BORDER = 4  # pixels along the frame's sides, where filters see what is not there

Views = tuple[Plane, Plane, Plane]  # brightness; and at half the size, blue, green and red; and thin detail


class Deviations(NamedTuple):
    """How far each pixel lies from the good parts' mean, in tolerances."""

    spots: Plane
    lines: Plane


def _views(image: Image, matrix: Matrix, target: Plane) -> tuple[Views, Views]:
    """The part in the pose and the light of the grey image `target`, and where the frame shows it."""
    size, flags = target.shape[::-1], cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    aligned = np.asarray(
        cv2.warpAffine(image, matrix[:2], size, flags=flags, borderMode=cv2.BORDER_REPLICATE), np.uint8
    )
    inner = np.pad(np.ones(np.subtract(target.shape, 2 * _BORDER), np.uint8), _BORDER)
    shown = (cv2.warpAffine(inner, matrix[:2], size, flags=flags) * inner).astype(np.float32)
    fine = blurred(grey(aligned), _FINE_BLUR)
    coarse = blurred(cv2.pyrDown(aligned).astype(np.float32), _COARSE_BLUR)

    seen, wanted = (each[::8, ::8][shown[::8, ::8] > 0] for each in (fine, target))
    bright = wanted >= wanted.mean() if wanted.size else wanted.astype(bool)
    gain = float(np.median((wanted[bright] + 1) / (seen[bright] + 1)).clip(0.5, 2)) if bright.any() else 1.0
    fine, half_shown = fine * gain, shown[::2, ::2]
    return (fine, coarse * gain, thin_detail(fine)), (shown, half_shown[..., None], half_shown)


def _tolerance(variance: Plane, enough: Plane, least: float) -> Plane:
    """One over each pixel's tolerance, and 0 where too few images show it."""
    spread = np.sqrt(np.maximum(blurred(np.maximum(variance, 0), _SPREAD_BLUR), variance))
    return np.asarray(enough / (spread + least), np.float32)


def _spots(views: Views, shown: Views, means: Sequence[Plane], weights: Sequence[Plane]) -> Plane:
    """Each pixel's largest difference from the mean, in tolerances."""
    fine, coarse = (cv2.absdiff(views[view], means[view]) * weights[view] for view in range(2))
    colour = np.maximum(np.maximum(coarse[..., 0], coarse[..., 1]), coarse[..., 2])
    return np.asarray(np.maximum(blurred(fine, _FINE_BLUR), stretched(colour, fine.shape)) * shown[0], np.float32)


def _lines(views: Views, shown: Views, means: Sequence[Plane], weights: Sequence[Plane]) -> Plane:
    """The same, as a mean along a line."""
    return stretched(line_strength((views[2] - means[2]) * weights[2] * shown[2]), shown[0].shape) * shown[0]


@dataclass
class Reference:
    """The good part, pixel by pixel."""

    target: Plane  # the grey image to which parts are aligned
    means: Sequence[Plane]  # of each view
    weights: Sequence[Plane]  # one over the tolerance
    always_aligns: bool  # if a good image did not, then failing to align is no sign of a defect
    line_weight: float = 0  # on lines, which gives them the threshold of spots; 0 where parts are too unlike
    _aligner: Aligner = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self._aligner = Aligner(self.target)

    @classmethod
    def fit(cls, images: Sequence[Image]) -> tuple[Self, list[Deviations | None]] | None:
        """The reference, and each image's deviation from the others, where it aligns. None if too few align."""
        if (found := _align(images)) is None:
            return None
        target, poses = found
        aligned = {
            index: _views(resized(images[index], *target.shape), matrix, target) for index, matrix in poses.items()
        }
        # For each view: how many images show each pixel, and the sum of their values and of their squares.
        sums = [
            [sum(views[view] ** power * shown[view] for views, shown in aligned.values()) for power in range(3)]
            for view in range(len(_LEAST_SPREADS))
        ]
        bright = float(np.percentile(target[::4, ::4], 95)) + _DARK_LEVEL

        def statistics(without: int | None) -> tuple[list[Plane], list[Plane]]:
            means, weights = [], []
            for view, totals in enumerate(sums):
                count, total, squares = (
                    each if without is None else each - aligned[without][0][view] ** power * aligned[without][1][view]
                    for power, each in enumerate(totals)
                )
                means.append(mean := np.asarray(total / np.maximum(count, 1), np.float32))
                variance = np.asarray((squares - total * mean) / np.maximum(count - 1, 1), np.float32)
                enough = np.asarray(count >= _SEEN_SHARE * len(aligned), np.float32)
                weights.append(_tolerance(variance, enough, _LEAST_SPREADS[view] * bright))
            return means, weights

        def held_out(index: int) -> Deviations:
            compared = (*aligned[index], *statistics(index))
            return Deviations(*(_to_frame(each(*compared), poses[index], images[index]) for each in (_spots, _lines)))

        deviations = [held_out(index) if index in poses else None for index in range(len(images))]
        return cls(target, *statistics(None), len(poses) == len(images)), deviations

    def compare(self, image: Image) -> Plane:
        """The deviation of each pixel of `image`, in tolerances."""
        sized = resized(image, *self.target.shape)
        matrix, likeness = self._aligner.locate(grey(sized))
        if likeness < MIN_LIKENESS and not self.always_aligns:
            return np.zeros(image.shape[:2], np.float32)
        compared = (*_views(sized, matrix, self.target), self.means, self.weights)
        deviations = _spots(*compared)
        if self.line_weight:
            deviations = np.maximum(deviations, _lines(*compared) * self.line_weight)
        return _to_frame(deviations, matrix, image)


def _to_frame(deviation: Plane, matrix: Matrix, image: Image) -> Plane:
    return stretched(np.asarray(cv2.warpAffine(deviation, matrix[:2], deviation.shape[::-1]), np.float32), image.shape)


def _align(images: Sequence[Image]) -> tuple[Plane, dict[int, Matrix]] | None:
    """A typical image, and the pose of each image that aligns with it. None if too few do."""
    thumbnails = np.stack([grey(resized(image, 32, 32)) for image in images])
    oddness = np.abs(thumbnails - np.median(thumbnails, axis=0)).mean(axis=(1, 2))
    for choice in np.argsort(oddness, kind="stable")[:_REFERENCE_TRIES]:
        target = grey(images[choice])
        aligner, poses = Aligner(target), dict[int, Matrix]()
        for index, image in enumerate(images):
            pose = aligner.locate(grey(resized(image, *target.shape)))
            if pose.likeness >= MIN_LIKENESS:
                poses[index] = pose.matrix
            elif len(images) - (index + 1 - len(poses)) < _ALIGNED_SHARE * len(images):
                break
        else:
            return target, poses
    return None
