"""The second process of the first run compiles what inspection will look for."""

import numpy as np

from inspector_models.detector import Detector
from inspector_models.kernels import KERNELS
from inspector_models.texture.compiling import compile_later_stages
from tests.support.archives import STORED


def test_the_later_stages_are_compiled_for_the_types_that_inspection_uses():
    detector = Detector.load(STORED / "model-1")
    assert detector.inspect(np.asarray(detector.samples()[0])).fault is None
    detector.shade_reference()
    used = [list(kernel.signatures) for kernel in KERNELS]
    compile_later_stages()
    assert [kernel.signatures for kernel in KERNELS] == used
