"""How far the material has moved between two overlapping frames."""

from inspector_models.motion.correlation import load_motion_kernels
from inspector_models.motion.shift import measure_shift

__all__ = ["load_motion_kernels", "measure_shift"]
