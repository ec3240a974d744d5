"""Wavelet moment invariants of a surface (Wu, Xu and Xu, 2009)."""

from typing import Any

import cv2
import numpy as np
import pywt
from numpy.typing import NDArray

WAVELET = "db2"
LEVELS = 3
MIN_SIDE = 32  # three levels of this wavelet need 24 pixels
SHRINKAGE = 0.5  # of the noise; the usual threshold of about 4 would erase the fine texture that tells classes apart
_HU_DEGREES = np.array([1, 2, 2, 2, 4, 3, 4])  # of each invariant, as a polynomial in the moments
_HU_ORDERS = np.array([1, 1.5, 1.5, 1.5, 4 / 3, 1.5])  # how the root of each later one grows with the first


def _spectrum_moments(component: NDArray[Any]) -> NDArray[Any]:
    amplitude = np.abs(np.fft.rfft2(component, norm="ortho"))
    # A whole spectrum is symmetric, so its odd moments are rounding noise. Folded into one quadrant, all seven count.
    rows = np.arange(len(amplitude) // 2)
    quadrant = amplitude[rows] + amplitude[-rows] + 1e-5
    roots = np.abs(cv2.HuMoments(cv2.moments(quadrant))[:, 0]) ** (1 / _HU_DEGREES)
    # All seven scale with the contrast. It is left in the first alone, or it would drown what the others say.
    return np.append(np.log(roots[0]), roots[1:] / roots[0] ** _HU_ORDERS)


def wavelet_moments(grey: NDArray[Any]) -> NDArray[Any]:
    """77 features: seven Hu moments of the amplitude spectrum of the image, of its approximation, and of each of its
    nine soft-thresholded detail bands."""
    grey = np.pad(grey.astype(np.float64), [(0, max(0, MIN_SIDE - side)) for side in grey.shape], mode="symmetric")
    approximation, *details = pywt.wavedec2(grey, WAVELET, level=LEVELS)
    noise = np.median(np.abs(details[-1][2])) / 0.6745  # the median absolute value of a unit normal
    bands = [np.sign(band) * np.maximum(np.abs(band) - SHRINKAGE * noise, 0) for level in details for band in level]
    components = [grey - grey.mean(), approximation - approximation.mean(), *bands]
    return np.concatenate([_spectrum_moments(component) for component in components])
