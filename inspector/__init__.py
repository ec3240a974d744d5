"""Real-time surface inspection.

    import inspector

    model = inspector.train("good/")
    for frame in inspector.inspect("today/", model):
        print(frame.source, frame.verdict, frame.boxes)

Each name is imported when it is first used, so that a subscriber never loads the numerics.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from inspector.errors import InspectorError

if TYPE_CHECKING:
    from inspector.api import calibrate, inspect, inspect_image, load_classifier, load_model, messages, train
    from inspector.feed.subscriber import Subscriber
    from inspector.tracking.geometry import Geometry
    from inspector.training.blindness import BlindModelWarning
    from inspector_drivers.errors import SourceError
    from inspector_models.errors import ModelError

__all__ = [
    "BlindModelWarning",
    "Geometry",
    "InspectorError",
    "ModelError",
    "SourceError",
    "Subscriber",
    "calibrate",
    "inspect",
    "inspect_image",
    "load_classifier",
    "load_model",
    "messages",
    "train",
]
_HOMES = {
    "BlindModelWarning": "inspector.training.blindness",
    "Geometry": "inspector.tracking.geometry",
    "ModelError": "inspector_models.errors",
    "SourceError": "inspector_drivers.errors",
    "Subscriber": "inspector.feed.subscriber",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(_HOMES.get(name, "inspector.api")), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
