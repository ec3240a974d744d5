"""Reading and setting GenICam features, with refusals that a user can act on."""

import difflib
from collections.abc import Mapping
from typing import Any

from genicam import genapi

from inspector_drivers.cameras.native import brief
from inspector_drivers.errors import SourceError
from inspector_drivers.options import FeatureValue

CAMERA = "Camera"
_TRUTH = {"true": True, "on": True, "1": True, "false": False, "off": False, "0": False}
# Anything else that a write raises means that the camera has gone, and not that the value is wrong.
_REFUSALS = (
    ValueError,
    TypeError,
    OverflowError,
    genapi.OutOfRangeException,
    genapi.InvalidArgumentException,
    genapi.AccessException,
)


def readable(node_map: Any, *names: str) -> Any:
    """The node of the first of `names` that can be read now, or None. Vendors name some features differently."""
    nodes = (node_map.get_node(name) for name in names if node_map.has_node(name))
    return next((node for node in nodes if genapi.is_readable(node)), None)


def read(node_map: Any, *names: str) -> Any:
    node = readable(node_map, *names)
    return None if node is None else node.value


def set_feature(node_maps: Mapping[str, Any], name: str, value: FeatureValue) -> None:
    """Set `name` in the first of `node_maps` that has it, or in the one that it names, as in `Stream/Width`."""
    node = _find(node_maps, name)
    try:
        if isinstance(node, genapi.ICommand):
            if _to_bool(value):
                node.execute()
            return
        wanted = _convert(node, value)
        if genapi.is_writable(node):
            node.value = wanted
        elif not genapi.is_readable(node):
            raise SourceError(f"{name} is not available now; set the feature that enables it first")
        elif node.value != wanted:
            raise SourceError(f"{name} = {value} is refused: it is fixed at {node.value}, or locked by another feature")
    except _REFUSALS as error:
        raise SourceError(f"{name} = {value} is refused: {_allowed(node) or brief(error)}") from None


def is_triggered(node_map: Any) -> bool:
    """Whether any trigger is on. `TriggerMode` speaks only of the trigger that is selected."""
    selector = readable(node_map, "TriggerSelector")
    if selector is None or not genapi.is_writable(selector):
        return bool(read(node_map, "TriggerMode") == "On")
    selected = selector.value
    try:
        for trigger in selector.symbolics:
            selector.value = trigger
            if read(node_map, "TriggerMode") == "On":
                return True
        return False
    finally:
        selector.value = selected


def _find(node_maps: Mapping[str, Any], name: str) -> Any:
    module, _, feature = name.rpartition("/")
    searched = [node_map for key, node_map in node_maps.items() if node_map is not None and module in ("", key)]
    for node_map in searched:
        if feature and node_map.has_node(feature):
            return node_map.get_node(feature)
    known = [node.node.name for node_map in searched for node in node_map.nodes if node.node.is_feature()]
    close = difflib.get_close_matches(feature, known, 1, cutoff=0.75)
    raise SourceError(f"the camera has no feature {name}" + (f"; did you mean {close[0]}?" if close else ""))


def _convert(node: Any, value: FeatureValue) -> FeatureValue:
    """GenApi takes only the exact type, while users write 200.0 for 200, and an address holds only text."""
    if isinstance(node, genapi.IBoolean):
        return _to_bool(value)
    if isinstance(node, genapi.IFloat):
        return float(str(value))
    if isinstance(node, genapi.IInteger):
        number = float(str(value))
        if not number.is_integer():
            raise ValueError(value)
        return value if isinstance(value, int) else int(number)
    if isinstance(node, genapi.IEnumeration) and isinstance(value, bool):
        return "On" if value else "Off"
    if isinstance(node, genapi.IEnumeration | genapi.IString):
        return str(value)
    raise TypeError("it is not a feature that takes a value")


def _to_bool(value: FeatureValue) -> bool:
    if str(value).lower() not in _TRUTH:
        raise ValueError("it takes true or false")
    return _TRUTH[str(value).lower()]


def _allowed(node: Any) -> str | None:
    if isinstance(node, genapi.IInteger):
        steps = f" in steps of {node.inc}" if node.inc > 1 else ""
        return f"it takes whole numbers from {node.min} to {node.max}{steps}"
    if isinstance(node, genapi.IFloat):
        return f"it takes {node.min:g} to {node.max:g} {node.unit}".rstrip()
    if isinstance(node, genapi.IEnumeration):
        return f"it takes {', '.join(node.symbolics)}"
    return None
