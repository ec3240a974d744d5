"""The array types of the detector, how its kernels are compiled, and the small operations that they share."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import cv2
import numba
import numpy as np
from numpy.typing import NDArray

Plane = NDArray[np.float32]
Pixels = NDArray[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile on first use, cache on disk, release the GIL, and let loops vectorise."""
    compiled = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")(function)
    return cast(_Function, compiled)


@kernel
def small_median(values: Plane) -> float:
    """By insertion, which for these few dozen values is quicker to compile and to run than a partition."""
    ordered = values.copy()
    for end in range(1, len(ordered)):
        value, place = ordered[end], end
        while place > 0 and ordered[place - 1] > value:
            ordered[place] = ordered[place - 1]
            place -= 1
        ordered[place] = value
    return float(ordered[len(ordered) // 2])


def resize(plane: Plane, shape: tuple[int, ...]) -> Plane:
    """Interpolate linearly to `shape`, (rows, columns)."""
    return cast(Plane, cv2.resize(plane, (shape[1], shape[0]), interpolation=cv2.INTER_LINEAR))


def blur(plane: Plane, size: int) -> Plane:
    """The mean over a square."""
    return cast(Plane, cv2.blur(plane, (size, size), borderType=cv2.BORDER_REFLECT))
