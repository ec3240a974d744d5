"""Reads a `sim://` address."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any
from urllib.parse import parse_qsl

from inspector_drivers.errors import SourceError
from inspector_drivers.simulator.parts import PartScene, PartSimulator
from inspector_drivers.simulator.scene import Scene
from inspector_drivers.simulator.source import Simulator
from inspector_drivers.simulator.travel import Leg
from inspector_drivers.simulator.variation import parse_curve


def _flag(text: str) -> bool:
    return {"": True, "1": True, "true": True, "0": False, "false": False}[text.lower()]


def _profile(text: str) -> tuple[Leg, ...]:
    return tuple(Leg(int(frames), float(speed)) for frames, speed in (leg.split(":") for leg in text.split(",")))


_PARSERS: dict[str, Callable[[str], Any]] = {
    "frames": int,
    "colour": _flag,
    "target": _flag,
    "blocked_screen": _flag,
    "profile": _profile,
    **dict.fromkeys(("shade", "shade_left", "shade_blue", "narrowing"), parse_curve),
    "kinds": lambda text: tuple(text.split(",")),
}
# A stretch that no small seed gives, so that `train sim://` does not learn the very frames that `run sim://` shows.
_TRAINING_SEED = 2**32


def parse_scene(address: str, training: bool = False) -> Scene | PartScene:
    """The scene of an address such as `sim://?defects=0&width=1024`, or `sim://?part=label` for single parts."""
    given = parse_qsl(address.partition("://")[2].lstrip("/?"), keep_blank_values=True)
    kind = PartScene if "part" in dict(given) else Scene
    parsers = {
        field.name: _PARSERS.get(field.name, type(field.default))
        for field in fields(kind)
        if field.name in _PARSERS or type(field.default) in (int, float, str)
    }
    settings: dict[str, Any] = {"defects": 0, "seed": _TRAINING_SEED} if training else {}
    for name, text in given:
        if name not in parsers:
            known = ", ".join(sorted({*parsers, "part"}))
            raise SourceError(f"{address}: the simulator has no setting {name!r}; it has {known}")
        try:
            settings[name] = parsers[name](text)
        except (ValueError, KeyError):
            raise SourceError(f"{address}: {text!r} is no value for {name}") from None
    try:
        return kind(**settings)
    except ValueError as error:
        raise SourceError(f"{address}: {error}") from None


def open_simulator(address: str, training: bool = False) -> Simulator | PartSimulator:
    """The source that shows the scene of `address`."""
    scene = parse_scene(address, training)
    return PartSimulator(scene, address) if isinstance(scene, PartScene) else Simulator(scene, address)
