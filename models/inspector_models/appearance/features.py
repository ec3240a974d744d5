"""Describes each patch of an image: by the network, and by its tones, to which the network is nearly blind."""

import cv2
import numpy as np

from inspector_models.appearance.images import Image, Plane, blurred, grey
from inspector_models.appearance.neighbours import rows_of
from inspector_models.appearance.network import Network
from inspector_models.appearance.weights import PATCH, WIDTH

TONES = 8
FEATURES = WIDTH + TONES  # of a patch; the network's come first
_SPOT_BLURS = (0.8, 2.0, 5.0)  # pixels; a spot is the difference between two of them
_DARK = 0.1  # of the bright level, added before the logarithm so that noise in the shadows stays small
_POSITION_AXES = 12  # nine hold nearly all of it
_NOISE_BLURS = (0.5, 1, 2, 3) * 2  # pixels, of each image of noise


def describe(network: Network, image: Image) -> Plane:
    """(rows, columns, FEATURES), of an image as `for_network` gives it."""
    return np.dstack([network.describe(image), tones(image)])


def tones(image: Image) -> Plane:
    """Each patch's brightness, two colour ratios, brightest and darkest spot at two sizes, and grain.

    All are ratios, so exposure does not change them, and a spot on a dark piece counts like one on a bright piece.
    """
    rows, columns = image.shape[0] // PATCH, image.shape[1] // PATCH

    def means(values: Image | Plane) -> Plane:
        return np.asarray(cv2.resize(values, (columns, rows), interpolation=cv2.INTER_AREA), np.float32)

    def highest(values: Plane) -> Plane:
        bands = values.reshape(rows, PATCH, -1).max(axis=1)
        return np.asarray(bands.reshape(rows, columns, PATCH).max(axis=2).clip(0))

    plane = grey(image)
    bright = float(np.percentile(plane[::4, ::4], 90)) + 1
    dark = _DARK * bright + 2
    logs = np.log((plane + dark) / bright)
    blue, green, red = np.log(means(image.astype(np.float32)) + dark).transpose(2, 0, 1)
    fine, middle, coarse = (blurred(logs, sigma) for sigma in _SPOT_BLURS)
    spots = [highest(spot) for spot in (fine - middle, middle - fine, middle - coarse, coarse - middle)]
    contrasts = np.sqrt([*spots, means(np.abs(logs - fine))])
    return np.dstack([means(logs), red - green, blue - (red + green) / 2, *contrasts])


def position_axes(network: Network, shape: tuple[int, ...]) -> Plane:
    """The directions, (FEATURES, axes), along which features tell where in an image of `shape` a patch lies.

    They hold a quarter of the features' variance. In images of noise, nothing else differs from place to place.
    """
    random = np.random.default_rng(0)
    noises = (cv2.GaussianBlur(random.integers(0, 255, shape, np.uint8), (0, 0), sigma) for sigma in _NOISE_BLURS)
    mean = rows_of(np.mean([network.describe(np.asarray(noise, np.uint8)) for noise in noises], axis=0))
    axes = np.linalg.eigh(np.cov(mean, rowvar=False))[1][:, -_POSITION_AXES:]
    return np.pad(axes, ((0, TONES), (0, 0))).astype(np.float32)
