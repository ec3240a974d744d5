"""The parts of the product that are installed only where they are needed."""

from importlib.util import find_spec

from inspector.errors import InspectorError


def require_extra(extra: str, *packages: str) -> None:
    if not all(map(find_spec, packages)):
        raise InspectorError(f'this needs the {extra} extra: in the project\'s folder, pip install ".[{extra}]"')
