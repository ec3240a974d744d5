"""A GenICam camera's exposure and gain."""

from typing import Any

from genicam import genapi

from inspector_drivers.cameras import features
from inspector_drivers.controls import AUTOMATIC_FEATURES, CONTROL_FEATURES, Control
from inspector_drivers.errors import SourceError


def read_controls(node_map: Any) -> dict[str, Control]:
    """Those that the camera has. Values are read past the cache, which knows nothing of the camera's automatic."""
    nodes = {name: _node(node_map, name) for name in CONTROL_FEATURES}
    return {
        name: Control(node.get_value(False, True), node.min, node.max, node.unit, _is_automatic(node_map, name))
        for name, node in nodes.items()
        if node is not None
    }


def write_control(node_map: Any, name: str, value: float) -> None:
    """Switch the camera's automatic off, and set the nearest value that the feature takes."""
    if (node := _node(node_map, name)) is None:
        raise SourceError(f"the camera has no {name}")
    node_maps = {features.CAMERA: node_map}
    if _is_automatic(node_map, name):
        features.set_feature(node_maps, AUTOMATIC_FEATURES[name], "Off")
    if isinstance(node, genapi.IInteger):
        value = node.min + round((value - node.min) / node.inc) * node.inc
    features.set_feature(node_maps, node.node.name, value)


def _node(node_map: Any, name: str) -> Any:
    node = features.readable(node_map, *CONTROL_FEATURES[name])
    return node if isinstance(node, genapi.IFloat | genapi.IInteger) else None


def _is_automatic(node_map: Any, name: str) -> bool:
    return features.read(node_map, AUTOMATIC_FEATURES[name]) not in (None, "Off", False)
