"""Places in a source, as `--start` and `--end` give them."""

import re
from dataclasses import dataclass

from inspector_drivers.errors import SourceError

_TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+\.?\d*|\.\d+)s?", re.ASCII)


@dataclass(frozen=True, slots=True)
class Mark:
    """A frame number or a time. The other is 0."""

    frame: int = 0
    seconds: float = 0.0


def parse_mark(text: str | int) -> Mark:
    """`120` is a frame number; `12.5`, `12s`, `1:30` and `1:02:03.5` are times."""
    text = str(text).strip()
    match = _TIME.fullmatch(text)
    if match is None:
        raise SourceError(f"{text!r} is neither a frame number such as 120 nor a time such as 12.5s or 1:30")
    if text.isdigit():
        return Mark(frame=int(text))
    hours, minutes, seconds = (float(part or 0) for part in match.groups())
    return Mark(seconds=3600 * hours + 60 * minutes + seconds)
