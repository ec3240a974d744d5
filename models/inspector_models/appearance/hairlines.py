"""Finds lines that are too faint for any one of their pixels to stand out."""

import cv2
import numpy as np

from inspector_models.appearance.images import Plane

_SURROUNDINGS = 5  # pixels a side; a line is measured against their mean, so uneven light does not count
_LENGTH = 11  # pixels over which a line is averaged. OpenCV takes a far slower way for longer kernels
_DIRECTIONS = 12
_MOST = 6.0  # tolerances that one pixel may add, so that a speck or a glint makes no line


def _kernel(angle: float) -> Plane:
    step = np.array([np.sin(angle), np.cos(angle)])
    places = np.outer(np.arange(_LENGTH) - _LENGTH // 2, step / np.abs(step).max()) + _LENGTH // 2
    kernel = np.zeros((_LENGTH, _LENGTH), np.float32)
    kernel[tuple(np.rint(places).astype(int).T)] = 1 / _LENGTH
    return kernel


_KERNELS = [_kernel(np.pi * index / _DIRECTIONS) for index in range(_DIRECTIONS)]


def thin_detail(plane: Plane) -> Plane:
    """What is thin in a slightly blurred grey image, at half its size."""
    half = plane[::2, ::2].copy()
    return np.asarray(half - cv2.blur(half, (_SURROUNDINGS, _SURROUNDINGS)), np.float32)


def line_strength(differences: Plane) -> Plane:
    """The largest mean of signed `differences`, in tolerances, along a short line through each pixel."""
    clipped, strength = differences.clip(-_MOST, _MOST), np.zeros_like(differences)
    for kernel in _KERNELS:
        np.maximum(strength, np.abs(cv2.filter2D(clipped, -1, kernel)), out=strength)
    return strength
