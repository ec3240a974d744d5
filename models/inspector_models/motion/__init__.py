"""How far the material has moved between two overlapping frames."""

from inspector_models.motion.shift import measure_shift

__all__ = ["measure_shift"]
