"""Spreads the steps of training over a few cores. The kernels, NumPy and OpenCV all release the GIL."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

THREADS = 3  # each holds a frame's planes, so more would cost more memory than they save time

_In = TypeVar("_In")
_Out = TypeVar("_Out")


def map_on_threads(work: Callable[[_In], _Out], items: Iterable[_In]) -> list[_Out]:
    with ThreadPoolExecutor(THREADS, "training") as pool:
        return list(pool.map(work, items))
