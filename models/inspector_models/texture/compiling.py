"""Shortens the first run after installing, in which numba compiles the kernels, and shows how far that has got.

numba compiles on one core. So while the program works through the kernels of a frame's first stages, a second process
compiles those of the later stages into numba's cache, where the program then finds them.
"""

import atexit
import gc
import subprocess
import sys
import time

import numpy as np
from numba.core import event

from inspector_models.kernels import KERNELS, f32
from inspector_models.shade import GRID, ShadeReference, cell_tones
from inspector_models.texture.channels import LINE_LEVELS, feature_channels
from inspector_models.texture.decision.evidence import Baseline, Measurement
from inspector_models.texture.decision.signature import typical_energy
from inspector_models.texture.decision.wide_stains import block_dips
from inspector_models.texture.features.laws import MASKS
from inspector_models.texture.features.lines import Lines
from inspector_models.texture.features.tones import Tones

# Kernels that training and inspection reach early, and that are compiled for one type only: so only in an empty cache.
_FIRST_KERNELS = ("remove_stripes", "search_window", "_take_logarithms")
_REPORT_SECONDS = 2.0


class _Watcher(event.Listener):  # type: ignore[misc]
    def __init__(self) -> None:
        self._helper: subprocess.Popen[bytes] | None = None
        self._reported = -_REPORT_SECONDS

    def on_start(self, compiling: event.Event) -> None:
        kernel = compiling.data["dispatcher"]
        if kernel not in KERNELS:
            return
        if self._helper is None and kernel.__name__ in _FIRST_KERNELS:
            self._helper = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,  # what it fails to compile, this process compiles
            )
            atexit.register(self._helper.wait)
            atexit.register(self._helper.kill)
        if sys.stderr and sys.stderr.isatty() and time.monotonic() - self._reported >= _REPORT_SECONDS:
            self._reported, ready = time.monotonic(), sum(bool(each.signatures) for each in KERNELS)
            print(f"Compiling for this processor, once: {ready} of {len(KERNELS)} kernels are ready.", file=sys.stderr)

    def on_end(self, _compiling: event.Event) -> None:
        pass


def watch_compiling() -> None:
    event.register("numba:compile", _Watcher())


def compile_later_stages() -> None:
    """Run the kernels from the tone channels to the shade on blank planes, in the order that training needs them."""
    channels = len(feature_channels(False))
    responses, textures = np.ones((channels, 8, 8), f32), np.ones((len(MASKS), 16, 16), f32)
    Tones(np.ones((64, 64), f32), 0, responses)
    Lines(tuple(np.ones((128 >> level, 128 >> level), f32) for level in LINE_LEVELS), responses)
    baseline = Baseline(np.ones((3, len(MASKS), len(MASKS)), f32), np.ones(channels, f32))
    baseline.evidence(Measurement.of_energies(responses, (textures,) * 3, False))
    typical_energy(textures)
    block_dips(textures[0])
    tones = cell_tones(np.ones((8, 8), np.uint8), 8, False)
    ShadeReference(tones, 0).compare(tones, np.ones((GRID, GRID), np.uint8))


if __name__ == "__main__":
    gc.disable()  # saves a tenth of the time
    compile_later_stages()
