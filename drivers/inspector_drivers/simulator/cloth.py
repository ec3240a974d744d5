"""Plain-woven cloth as a function of the place on the roll, so that a stretch seen twice looks the same.

Drawing random numbers for every pixel would cost more than inspecting it. So each weft yarn is a stretch, chosen by
its number, of one long irregular yarn; and the warp is the sum of two loops whose lengths share no factor. A frame is
then three copies and two additions, and no two frames show the same cloth.
"""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

WHITE = 4080  # cloth is drawn in sixteenths of an 8-bit grey level

# Shares of the cloth's brightness, set by eye against line-scan pictures of shirting.
_CROWN = 0.34  # from the gap between yarns to the top of one
_UNDER = 0.45  # of a yarn's crown that is left where it passes under another
_SLUBS = 0.035  # a yarn's variation along its length
_YARNS = 0.012  # from one warp yarn to the next
_FIBRES = 0.018  # hairiness, from pixel to pixel
_SLUB_LENGTH = 2.0  # in yarn pitches
_SPOOL_REPEATS = 4096  # the long weft yarn's length, in repeats of the weave
_LOOP_REPEATS = (61, 89)  # the warp loops' lengths


def scramble(numbers: NDArray[np.int64], seed: int) -> NDArray[np.int64]:
    """A random-looking number below 2**32 for each of `numbers`: the SplitMix64 finaliser."""
    mixed = numbers.astype(np.uint64) + np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)
    mixed = (mixed ^ mixed >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray(mixed >> np.uint64(32), np.int64)


class Cloth:
    def __init__(self, width: int, pitch: int, level: float, seed: int) -> None:
        self._pitch, self._seed = pitch, seed
        article = np.random.default_rng(pitch)
        scale = level * WHITE
        spool = _spin_weft(article, pitch, width + 2 * pitch * (_SPOOL_REPEATS + 1))
        self._spool = sliding_window_view((scale * (1 + spool - spool.mean())).astype(np.int16), width, axis=1)
        loops = [_spin_warp(article, pitch, width, repeats) for repeats in _LOOP_REPEATS]
        self._loops = [(scale * (loop - loop.mean())).astype(np.int16) for loop in loops]
        self._loop_starts = scramble(np.arange(len(loops)), seed) * 2 * pitch

    def weave(self, rows: NDArray[np.int64]) -> NDArray[np.int16]:
        """The picture of the roll's `rows`."""
        yarn, phase = np.divmod(rows, self._pitch)
        start = (2 * (scramble(yarn, self._seed) % _SPOOL_REPEATS) + yarn % 2) * self._pitch
        picture: NDArray[np.int16] = self._spool[phase, start]
        for loop, loop_start in zip(self._loops, self._loop_starts, strict=True):
            done, row = 0, (rows[0] + loop_start) % len(loop)
            while done < len(rows):
                stretch = loop[row : row + len(rows) - done]
                picture[done : done + len(stretch)] += stretch
                done, row = done + len(stretch), 0
        return picture


def _crown(pitch: int) -> NDArray[np.float32]:
    """Brightness across one yarn."""
    return np.sin(np.pi * (np.arange(pitch, dtype=np.float32) + 0.5) / pitch)


def _rise(places: NDArray[np.int64], pitch: int) -> NDArray[np.float32]:
    """Brightness along a yarn, as it passes over and under the others."""
    wave = 0.5 + 0.5 * np.sin(np.pi * (places + 0.5) / pitch)
    return np.asarray(_UNDER + (1 - _UNDER) * wave, np.float32)


def _slubs(random: np.random.Generator, length: int, yarns: int, pitch: int) -> NDArray[np.float32]:
    """Smooth variation of unit deviation down each column, whose end joins its start."""
    response = np.exp(-2 * (np.pi * _SLUB_LENGTH * pitch * np.fft.rfftfreq(length)) ** 2)
    smooth = np.fft.irfft(np.fft.rfft(random.standard_normal((yarns, length))) * response, length).T
    return np.asarray(smooth / smooth.std(), np.float32)


def _spin_weft(random: np.random.Generator, pitch: int, length: int) -> NDArray[np.float32]:
    slubs = _slubs(random, cv2.getOptimalDFTSize(length), 1, pitch)[:length, 0]
    yarn = _crown(pitch)[:, None] * _rise(np.arange(length), pitch) * (_CROWN + 2 * _SLUBS * slubs)
    fibres = cv2.blur(random.standard_normal(yarn.shape, np.float32), (3, 1)) * np.float32(_FIBRES * 3**0.5)
    return np.asarray(yarn + fibres, np.float32)


def _spin_warp(random: np.random.Generator, pitch: int, width: int, repeats: int) -> NDArray[np.float32]:
    """One of the loops, with its share of the warp's brightness and variation."""
    length, yarns, share = 2 * pitch * repeats, -(-width // pitch), 1 / len(_LOOP_REPEATS)
    variation = _SLUBS * _slubs(random, length, yarns, pitch) + _YARNS * random.standard_normal(yarns, np.float32)
    rise = _rise(np.arange(length)[:, None] + pitch * (np.arange(yarns) + 1), pitch)
    along = rise * (_CROWN * share + 2 * share**0.5 * variation)
    return np.asarray((along[..., None] * _crown(pitch)).reshape(length, -1)[:, :width], np.float32)
