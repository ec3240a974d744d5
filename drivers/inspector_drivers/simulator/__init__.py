"""Moving woven cloth with known defects."""

from inspector_drivers.simulator.defects import Defect
from inspector_drivers.simulator.scene import Scene, parse_scene
from inspector_drivers.simulator.source import Sighting, Simulator
from inspector_drivers.simulator.travel import Leg

__all__ = ["Defect", "Leg", "Scene", "Sighting", "Simulator", "parse_scene"]
